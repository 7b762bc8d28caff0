// Times whole processes.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = path.join(path.dirname(fileURLToPath(import.meta.url)), '..');
export const BIN = path.join(ROOT, 'bin/mcp-migrate.js');
export const ROUNDS = Number(process.env.ROUNDS ?? 5);

export const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'mcp-migrate-bench-'));
process.on('exit', () => fs.rmSync(scratch, { recursive: true }));

const PEAK_REPORTER = path.join(scratch, 'peak.cjs');
fs.writeFileSync(
  PEAK_REPORTER,
  "process.on('exit', () => require('node:fs').writeSync(3, String(process.resourceUsage().maxRSS)));",
);

function runOnce(cwd, args) {
  const started = process.hrtime.bigint();
  const { status, output } = spawnSync(process.execPath, ['--require', PEAK_REPORTER, ...args], {
    cwd,
    stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
    encoding: 'utf8',
  });
  if (status !== 0) throw new Error(`${args.join(' ')} exited with status ${status} in ${cwd}:\n${output[2]}`);
  return { seconds: Number(process.hrtime.bigint() - started) / 1e9, megabytes: (Number(output[3]) * 1024) / 1e6 };
}

/** The median time and the peak memory of each. They take turns, so that a slow spell of the machine falls on all of them. */
export function timesOf(cwd, commands) {
  const rounds = Array.from({ length: ROUNDS }, () => commands.map((args) => runOnce(cwd, args)));
  return commands.map((_, index) => ({
    seconds: rounds.map((round) => round[index].seconds).sort((a, b) => a - b)[ROUNDS >> 1],
    megabytes: Math.max(...rounds.map((round) => round[index].megabytes)),
  }));
}
