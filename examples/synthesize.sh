#!/usr/bin/env bash
# Rebuilds every cdk.out in fleet/ with the real CDK, then does the damage that README.md describes.
set -euo pipefail
cd "$(dirname "$0")"
[ -d node_modules ] || npm ci --ignore-scripts

# The apps are run directly, with the context that the CLI would give, so nothing asks AWS for anything.
export CDK_OUTDIR=cdk.out
export CDK_CONTEXT_JSON='{"aws:cdk:enable-path-metadata": true, "aws:cdk:enable-asset-metadata": true,
  "@aws-cdk/core:failSynthOnValidationErrors": false}'

find fleet -name cdk.out -type d -prune -exec rm -r {} +
(cd fleet/shop/services/orders && node ../../../../retired-ledger.js)
find fleet -name cdk.json | sort | while read -r settings; do
  (cd "$(dirname "$settings")" && node app.js)
done
# Stack traces record this checkout's path.
find fleet -path '*/cdk.out/*' -name '*.json' -exec perl -pi -e 's{\Q$ENV{PWD}\E(/fleet)?}{/src}g' {} +

rm fleet/vendor-portal/billing/cdk.out/manifest.json
node --eval '
  const fs = require("node:fs"), file = "fleet/vendor-portal/infra/cdk.out/Portal.assets.json";
  fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace(/"path": "asset\.\w+"/, `"path": "../../../../.aws"`));
'
