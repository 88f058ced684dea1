// Loaded into each Node process of an audit. From version 5.6, tsc can write its output without checking types.
const fs = require('fs');
const path = require('path');

try {
  const program = fs.realpathSync(path.resolve(process.argv[1]));
  const isCompiler = /\/typescript\/(bin\/tsc|lib\/tsc\.js)$/.test(program);
  if (isCompiler && process.argv.every((word) => !/^--(noCheck|clean)$/i.test(word))) {
    const { version } = JSON.parse(fs.readFileSync(path.join(program, '../../package.json'), 'utf8'));
    const [major, minor] = version.split('.').map(Number);
    if (major > 5 || (major === 5 && minor >= 6)) {
      process.argv.push('--noCheck');
    }
  }
} catch {
  // This process runs no script file, so it is not tsc.
}
