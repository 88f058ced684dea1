const { App, CfnOutput, Stack, aws_ec2: ec2, aws_sns: sns } = require('aws-cdk-lib');

const env = { account: '111111111111', region: 'eu-west-1' };
const warehouse = new Stack(new App(), 'Warehouse', { env });
const vpc = ec2.Vpc.fromLookup(warehouse, 'Vpc', { vpcName: 'shared' });
new ec2.SecurityGroup(warehouse, 'Loaders', { vpc });
const alarms = new sns.Topic(warehouse, 'Alarms');
new CfnOutput(warehouse, 'AlarmTopic', { value: alarms.topicArn, exportName: 'alarm-topic-arn' });
