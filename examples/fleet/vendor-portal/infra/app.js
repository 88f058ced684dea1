const { App, DefaultStackSynthesizer, Stack, aws_ecr_assets: images, aws_s3_assets: files } = require('aws-cdk-lib');

const portal = new Stack(new App(), 'Portal', {
  env: { account: '222222222222', region: 'eu-west-1' },
  synthesizer: new DefaultStackSynthesizer({ fileAssetsBucketName: 'vendor-drop-box' }),
});
new files.Asset(portal, 'Site', { path: `${__dirname}/site` });
new images.DockerImageAsset(portal, 'Image', {
  directory: `${__dirname}/image`,
  buildSecrets: { key: 'src=/run/secrets/deploy-key' },
});
