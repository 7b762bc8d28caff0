// What the type check adds to a dry run, beside the project's own `tsc --noEmit` and the native compiler.
// The arguments are folders of installed projects on SDK v1 that compile. Exits 1 if the target is missed.
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { writeManyFiles, writeOneFile } from './generated-projects.js';
import { BIN, ROOT, ROUNDS, scratch, timesOf } from './timing.js';

const MAX_RATIO = 1.5;
const NO_OUTPUT = ['--noEmit', '--incremental', 'false', '--composite', 'false'];

execFileSync('npm', ['install', '--silent', '--ignore-scripts', '--prefix', scratch, 'typescript@7']);
const NATIVE = [path.join(scratch, 'node_modules/typescript/bin/tsc'), ...NO_OUTPUT];

function generated(write) {
  const dir = fs.mkdtempSync(path.join(scratch, 'generated-'));
  write(dir);
  fs.symlinkSync(path.join(ROOT, 'node_modules'), path.join(dir, 'node_modules'));
  return dir;
}

/** The error with which the native compiler refuses the project, if it does. */
function refusalIn(cwd) {
  const { status, stdout } = spawnSync(process.execPath, NATIVE, { cwd, encoding: 'utf8' });
  return status === 0 ? undefined : `fails with ${/TS\d+/.exec(stdout)?.[0]}`;
}

function ratioFor(label, dir) {
  const refusal = refusalIn(dir);
  const [checked, unchecked, own, native] = timesOf(dir, [
    [BIN, '--dry-run'],
    [BIN, '--dry-run', '--no-type-check'],
    ['node_modules/typescript/bin/tsc', ...NO_OUTPUT],
    ...(refusal ? [] : [NATIVE]),
  ]);
  const ratio = (checked.seconds - unchecked.seconds) / own.seconds;
  const times = [checked, unchecked, own].map(({ seconds }) => `${seconds.toFixed(1)} s`);
  const columns = [...times, ratio.toFixed(2), `${checked.megabytes.toFixed(0)} MB`];
  console.log(label.padEnd(44), ...columns.map((text) => text.padEnd(10)), refusal ?? `${native.seconds.toFixed(1)} s`);
  return ratio;
}

console.log(`Node ${process.version}. Median time of ${ROUNDS} runs.`);
console.log(
  ''.padEnd(44),
  ...['run', 'unchecked', 'tsc', 'check/tsc', 'memory', 'native'].map((text) => text.padEnd(10)),
);
const projects = [
  ['One file with 50 tools', generated((dir) => writeOneFile(dir, 50))],
  ['200 files: 20 use the SDK, and load 80', generated((dir) => writeManyFiles(dir, 200, 4))],
  ...process.argv.slice(2).map((dir) => [dir, dir]),
];
const isMet = projects.map(([label, dir]) => ratioFor(label, dir)).every((ratio) => ratio <= MAX_RATIO);
console.log(isMet ? 'met   ' : 'MISSED', `The check takes at most ${MAX_RATIO} times as long as tsc`);
process.exitCode = isMet ? 0 : 1;
