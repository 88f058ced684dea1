const { App, CfnOutput, Stack, aws_sqs: sqs } = require('aws-cdk-lib');

const env = { account: '111111111111', region: 'eu-west-1' };
const orders = new Stack(new App(), 'Orders', { env });
const queue = new sqs.Queue(orders, 'OrderQueue');
new CfnOutput(orders, 'QueueArn', { value: queue.queueArn, exportName: 'orders-queue-arn' });
