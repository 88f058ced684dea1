const { App, Fn, Stack, aws_ssm: ssm } = require('aws-cdk-lib');

const env = { account: '111111111111', region: 'eu-west-1' };
const reports = new Stack(new App(), 'Reports', { env });
new ssm.StringParameter(reports, 'OrderSource', { stringValue: Fn.importValue('orders-queue-arn') });
new ssm.StringParameter(reports, 'LedgerSource', { stringValue: Fn.importValue('ledger-table-arn') });
