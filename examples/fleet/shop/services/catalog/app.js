const { App, NestedStack, Stack, Stage, aws_dynamodb: dynamodb, aws_lambda: lambda, aws_sns: sns } = require('aws-cdk-lib');

class Catalog extends Stage {
  constructor(scope, id, account) {
    super(scope, id, { env: { account, region: 'eu-west-1' } });
    const products = new dynamodb.Table(new Stack(this, 'Data'), 'Products', {
      partitionKey: { name: 'sku', type: dynamodb.AttributeType.STRING },
    });

    const api = new Stack(this, 'Api');
    new lambda.Function(api, 'Lookup', {
      runtime: lambda.Runtime.NODEJS_24_X,
      handler: 'index.handler',
      code: lambda.Code.fromAsset(`${__dirname}/lookup`),
      environment: { TABLE: products.tableName },
    });
    new sns.Topic(new NestedStack(api, 'Alerts'), 'Topic');
  }
}

const app = new App();
new Catalog(app, 'Staging', '222222222222');
new Catalog(app, 'Prod', '111111111111');
