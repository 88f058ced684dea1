const { App, CfnOutput, Stack, aws_sns: sns } = require('aws-cdk-lib');

const env = { account: '111111111111', region: 'eu-west-1' };
const monitoring = new Stack(new App(), 'Monitoring', { env });
const alarms = new sns.Topic(monitoring, 'Alarms');
new CfnOutput(monitoring, 'AlarmTopic', { value: alarms.topicArn, exportName: 'alarm-topic-arn' });
