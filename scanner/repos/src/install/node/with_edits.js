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

// Yarn writes its own name for the public registry into lockfiles, and this machine may not know that name.
const yarnAddress = /https?:\/\/registry\.yarnpkg\.com\b/g;
const machineRegistry = process.env.YARN_REGISTRY;
if (edits.lockfile && machineRegistry) edit(edits.lockfile, (text) => text.replace(yarnAddress, machineRegistry));

// As with npm, a repository's own registry counts unless this machine has a mirror.
const namesRegistry = (file) =>
  fs.existsSync(file) &&
  /^\uFEFF?"?(registry|npmRegistryServer)"?[\s=:]+["']?http/m.test(fs.readFileSync(file, 'utf8').replace(yarnAddress, ''));
if (!process.env.npm_config_registry) {
  if (['.npmrc', '.yarnrc'].some(namesRegistry)) delete process.env.YARN_REGISTRY;
  if (namesRegistry('.yarnrc.yml')) delete process.env.YARN_NPM_REGISTRY_SERVER;
}

const { status } = spawnSync(process.argv[2], { shell: true, stdio: 'inherit' });
for (const [file, original] of originals) fs.writeFileSync(file, original);
process.exit(status === null ? 137 : status);
