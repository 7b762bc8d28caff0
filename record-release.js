// Records the helpers of a release, so that later ones know an unedited copy. Run it after a build:
//   node record-release.js [COMMIT]
import fs from 'node:fs';
import path from 'node:path';
import { execFileSync } from 'node:child_process';
import { indexHelpers } from './dist/src/mcp/helper-index.js';
import { RELEASES_FOLDER, recordOf } from './dist/src/mcp/helper-releases.js';

const [commit = 'HEAD'] = process.argv.slice(2);
const git = (...args) => execFileSync('git', args, { encoding: 'utf8' });
const read = (file) => git('show', `${commit}:${file}`);

const files = git('ls-tree', '--name-only', commit, 'runtime/')
  .split('\n')
  .filter((file) => file.endsWith('.ts'));
const helpers = recordOf(indexHelpers(new Map(files.map((file) => [file, read(file)]))));
const file = path.join(RELEASES_FOLDER, `${JSON.parse(read('package.json')).version}.json`);
// Projects hold what a release wrote, whatever became of `runtime/` since.
fs.writeFileSync(file, `[\n${helpers.map((helper) => JSON.stringify(helper)).join(',\n')}\n]\n`, { flag: 'wx' });
