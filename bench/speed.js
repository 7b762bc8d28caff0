// Dry runs of this tool and of the official codemod, as whole processes. Exits 1 if a target is missed.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { writeManyFiles, writeOneFile, writeWithoutMcp } from './generated-projects.js';
import { BIN, ROOT, ROUNDS, scratch, timesOf } from './timing.js';

// The official codemod checks no types.
const OURS = [BIN, '--no-type-check'];
const DEFAULT = [BIN];
const OFFICIAL = [path.join(ROOT, 'node_modules/@modelcontextprotocol/codemod/dist/cli.mjs'), 'v1-to-v2'];
const ALL = [OURS, DEFAULT, OFFICIAL];

/** Each with the folder of its code. */
const PUBLISHED = {
  'tavily-mcp@0.2.22': 'build',
  '@modelcontextprotocol/server-filesystem@2026.8.31': 'dist',
  'mcp-server-kubernetes@4.1.7': 'dist',
  '@xeroapi/xero-mcp-server@0.0.16': 'dist',
  '@azure-devops/mcp@2.9.0': 'dist',
};

function measure(label, cwd, ...commands) {
  const [ours, checked, official] = timesOf(cwd, commands);
  const shown = (found) => `${found.seconds.toFixed(2)} s, ${found.megabytes.toFixed(0)} MB`.padEnd(18);
  const gain = official && official.seconds / ours.seconds;
  const others = [checked, official].flatMap((found) => (found ? shown(found) : []));
  console.log(label.padEnd(52), shown(ours), ...others, gain ? `${gain.toFixed(1)}x` : '');
  return { ...ours, gain };
}

const dryRunsOf = (folder, ...tools) => tools.map((tool) => [...tool, folder, '--dry-run']);

function generated(label, write, ...tools) {
  const dir = fs.mkdtempSync(path.join(scratch, 'generated-'));
  write(dir);
  return measure(label, dir, ...dryRunsOf('src', ...tools));
}

function published(name, folder) {
  const dir = fs.mkdtempSync(path.join(scratch, 'published-'));
  const options = { cwd: dir, encoding: 'utf8' };
  const tarball = execFileSync('npm', ['pack', '--silent', '--ignore-scripts', name], options).trim();
  execFileSync('tar', ['-xzf', tarball], options);
  // The official codemod passes over folders with the names of build output.
  fs.renameSync(path.join(dir, 'package', folder), path.join(dir, 'package/src'));
  return measure(name, path.join(dir, 'package'), ...dryRunsOf('src', ...ALL));
}

console.log(
  `Node ${process.version}, ${os.availableParallelism()} cores. Median time and peak memory of ${ROUNDS} runs.`,
);
console.log(''.padEnd(52), '--no-type-check'.padEnd(18), 'default run'.padEnd(18), 'official codemod');
measure('Floor: Node, loading ts-morph', ROOT, ['--eval', "require('ts-morph')"]);
measure('--help', ROOT, [...OURS, '--help']);
generated('200 files with no MCP code', (dir) => writeWithoutMcp(dir, 200), ...ALL);
const few = generated('200 files: 20 use the SDK, and load 20', (dir) => writeManyFiles(dir, 200, 1), ...ALL);
const files = generated('200 files: 20 use the SDK, and load 80', (dir) => writeManyFiles(dir, 200, 4), ...ALL);
const moreFiles = generated(
  '2,000 files: 200 use the SDK, and load 800',
  (dir) => writeManyFiles(dir, 2000, 4),
  OURS,
  DEFAULT,
);
const tools = generated('One file with 50 tools', (dir) => writeOneFile(dir, 50), ...ALL);
const moreTools = generated('One file with 500 tools', (dir) => writeOneFile(dir, 500), OURS, DEFAULT);
const packages = Object.entries(PUBLISHED).map(([name, folder]) => published(name, folder));

const targets = {
  '2.5 times as fast on 200 files, of which the SDK code loads 20': few.gain >= 2.5,
  '2.5 times as fast on 200 files, of which it loads 80': files.gain >= 2.5,
  'Seven times as fast on 50 tools': tools.gain >= 7,
  'At least as fast on each published package': packages.every(({ gain }) => gain >= 1),
  'Ten times the files take at most ten times as long': moreFiles.seconds <= 10 * files.seconds,
  'Ten times the tools take at most ten times as long': moreTools.seconds <= 10 * tools.seconds,
  '2,000 files need under 500 MB': moreFiles.megabytes < 500,
};
console.log();
for (const [target, isMet] of Object.entries(targets)) console.log(isMet ? 'met   ' : 'MISSED', target);
process.exitCode = Object.values(targets).every(Boolean) ? 0 : 1;
