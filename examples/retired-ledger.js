// A stack that the orders app once built. Synthesizing it first leaves its template behind, as a real deletion does.
const { App, CfnOutput, Stack, aws_dynamodb: dynamodb } = require('aws-cdk-lib');

const env = { account: '111111111111', region: 'eu-west-1' };
const ledger = new Stack(new App(), 'Ledger', { env });
const table = new dynamodb.Table(ledger, 'LedgerTable', {
  partitionKey: { name: 'entry', type: dynamodb.AttributeType.STRING },
});
new CfnOutput(ledger, 'TableArn', { value: table.tableArn, exportName: 'ledger-table-arn' });
