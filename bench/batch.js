// `batch` on 200 local repositories, ten of them broken: once straight through, and once killed and resumed.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import readline from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { createRepositories, releaseHung } from './fleet-repositories.js';

const [TOTAL, BROKEN, KILL_AFTER, TIMEOUT_SECONDS] = [200, 10, 110, 10];
const BIN = path.join(path.dirname(fileURLToPath(import.meta.url)), '../bin/mcp-migrate.js');

const root = fs.mkdtempSync(path.join(os.tmpdir(), 'mcp-migrate-bench-'));
const read = (...names) => fs.readFileSync(path.join(root, ...names), 'utf8');

/** Resident memory in MiB: of the process, and of it with all below it. */
async function memoryOf(pid) {
  const { stdout } = await promisify(execFile)('ps', ['-A', '-o', 'pid=,ppid=,rss=']);
  const rows = stdout.split('\n').map((line) => line.trim().split(/\s+/).map(Number));
  const own = (id) => (rows.find((row) => row[0] === id)?.[2] ?? 0) / 1024;
  const tree = (id) => rows.filter((row) => row[1] === id).reduce((sum, row) => sum + tree(row[0]), own(id));
  return { own: own(pid), tree: tree(pid) };
}

async function batch(label, out, killAfter = Infinity) {
  const started = process.hrtime.bigint();
  const child = spawn(process.execPath, [BIN, 'batch', 'list.txt', '--out', out, `--timeout=${TIMEOUT_SECONDS}`], {
    cwd: root,
    env: { ...process.env, GIT_TRACE: path.join(root, `${label}.trace`) },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const closed = once(child, 'close');
  const finished = [];
  readline.createInterface(child.stderr).on('line', (line) => {
    const [, repo] = /^\[ *\d+\/\d+\] \S+ +(\S+)/.exec(line) ?? [];
    if (repo && finished.push(repo) === killAfter) child.kill('SIGKILL');
  });
  const peak = { own: 0, tree: 0 };
  while (child.exitCode === null && child.signalCode === null) {
    const [now] = await Promise.all([memoryOf(child.pid), sleep(200)]);
    for (const key of Object.keys(peak)) peak[key] = Math.max(peak[key], now[key]);
  }
  const [status] = await closed;
  // Git's own record, so that the count does not rest on what the batch says.
  const cloned = Array.from(read(`${label}.trace`).matchAll(/git clone .*\/(server-\d+)$/gm), ([, repo]) => repo);
  return { status, finished, cloned, peak, seconds: Number(process.hrtime.bigint() - started) / 1e9 };
}

const resultsIn = (out) =>
  JSON.parse(read(out, 'summary.json')).repos.map((result) => ({
    ...result,
    outputs: Object.entries(result.outputs).map(([kind, name]) => (kind === 'log' ? name : read(out, name))),
  }));

const names = createRepositories(root, TOTAL, BROKEN);
try {
  fs.writeFileSync(path.join(root, 'list.txt'), names.join('\n'));
  const whole = await batch('whole', 'whole');
  const killed = await batch('killed', 'resumed', KILL_AFTER);
  const resumed = await batch('resumed', 'resumed');
  const again = await batch('again', 'resumed');

  const results = resultsIn('resumed');
  assert.deepEqual([whole.status, killed.status, resumed.status], [2, null, 2]);
  assert.deepEqual(
    results.map(({ repo, status }) => [repo, status === 'failed']),
    names.map((name) => [name, name.startsWith('broken')]),
  );
  assert.deepEqual(results, resultsIn('whole'), 'The kill changed a result, a patch or a report.');
  assert.equal(whole.cloned.length, TOTAL - BROKEN);
  const repeated = resumed.cloned.filter((repo) => killed.finished.includes(repo));
  assert.deepEqual([...repeated, ...again.cloned], [], 'These were done twice.');

  const interrupted = resumed.cloned.filter((repo) => killed.cloned.includes(repo));
  const [seconds, mib] = [({ seconds }) => `${seconds.toFixed(0)} s`, (amount) => `${amount.toFixed(0)} MiB`];
  console.log(`${TOTAL} repositories, ${BROKEN} broken, on ${os.availableParallelism()} cores.`);
  console.log(`Straight through: ${seconds(whole)}, or ${((TOTAL * 60) / whole.seconds).toFixed(0)} a minute.`);
  console.log(`Peak memory: ${mib(whole.peak.tree)} in all, and ${mib(whole.peak.own)} in the batch's own process.`);
  console.log(`Killed after ${killed.finished.length} and ${seconds(killed)}, and resumed in ${seconds(resumed)}.`);
  console.log(`None was lost or finished twice. Under way at the kill, and redone: ${interrupted.length}.`);
  console.log(`Once more, with nothing changed: ${seconds(again)}.`);
} finally {
  releaseHung(root, names);
  fs.rmSync(root, { recursive: true, force: true });
}
