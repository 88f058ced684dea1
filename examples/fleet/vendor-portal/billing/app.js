const { App, Stack, aws_sqs: sqs } = require('aws-cdk-lib');

new sqs.Queue(new Stack(new App(), 'Billing'), 'Invoices');
