// Runs an install command on edited manifests, and then puts the repository's files back.
// `edits` is defined above this text.
const fs = require('fs');
const { spawnSync } = require('child_process');

const originals = new Map();
function edit(file, change) {
  const original = fs.readFileSync(file);
  originals.set(file, original);
  fs.writeFileSync(file, change(original.toString().replace(/^\uFEFF/, '')));
}

for (const [directory, names] of Object.entries(edits.leftOut)) {
  edit(`${directory}/package.json`, (text) => {
    const manifest = JSON.parse(text);
    for (const section of ['dependencies', 'devDependencies', 'optionalDependencies', 'peerDependencies']) {
      for (const name of names) delete (manifest[section] || {})[name];
    }
    return JSON.stringify(manifest, null, 2);
  });
}

// A lockfile can hold the addresses of the public registry, which this machine may reach only through its own.
if (edits.lockfile) {
  const { npm_config_registry, YARN_REGISTRY } = process.env;
  const registry = (npm_config_registry || YARN_REGISTRY || 'https://registry.npmjs.org').replace(/\/?$/, '/');
  const isYarn = edits.lockfile == 'yarn.lock';
  const address = isYarn ? /https?:\/\/registry\.(yarnpkg\.com|npmjs\.org)\//g : /https?:\/\/registry\.yarnpkg\.com\//g;
  edit(edits.lockfile, (text) => text.replace(address, registry));
}

const { status } = spawnSync(process.argv[2], { shell: true, stdio: 'inherit' });
for (const [file, original] of originals) fs.writeFileSync(file, original);
process.exit(status === null ? 137 : status);
