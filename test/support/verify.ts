import path from 'node:path';
import picocolors from 'picocolors';
import { readServerFlags } from '../../dist/src/cli/verify.js';
import { formatVerification } from '../../dist/src/report/verification.js';
import { readBaseline } from '../../dist/src/verify/baseline.js';
import { verify } from '../../dist/src/verify/verify.js';
import { freePort } from './http.js';
import { ROOT, createProject, start } from './projects.js';

export const FAULTY = path.join(ROOT, 'test/support/faulty-server.js');

export const WEATHER = { tool: 'weather', arguments: { city: 'Oslo' } };
export const SHRED = { tool: 'shred', answers: [{ action: 'accept', content: { sure: true } }] };
export const SLOW = { tool: 'slow', cancelAfterMs: 50 };

export const callsFile = (calls: unknown) =>
  path.join(createProject({ 'calls.json': JSON.stringify(calls) }), 'calls.json');

/** Runs `verify` on the faulty server. */
export async function askFaulty(faults: string, { http = false, calls = undefined, args = [], env = {} } = {}) {
  const url = http ? ['--url', `http://127.0.0.1:${await freePort()}/mcp`] : [];
  const flags = [...url, ...(calls ? ['--calls', callsFile(calls)] : []), ...args];
  const command = [process.execPath, FAULTY, ...(http ? ['--http'] : [])];
  return start(ROOT, ['verify', ...flags, '--', ...command], { FAULTS: faults, ...env });
}

/** The same within this process, which is quicker, for tests of the checks alone. */
export async function checkFaulty(faults: string, { http = false, calls, header, baseline, timeout = 15, env } = {}) {
  const url = http ? [`http://127.0.0.1:${await freePort()}/mcp`] : [];
  const { script, ...endpoint } = readServerFlags({ url, header, calls: calls && callsFile(calls) });
  const args = [FAULTY, ...(http ? ['--http'] : [])];
  const command = { program: process.execPath, args, env: { FAULTS: faults, ...env } };
  const verification = await verify(
    { ...endpoint, command, timeoutMs: timeout * 1000 },
    { script, baseline: baseline && readBaseline(baseline), legacy: 'keep' },
  );
  return { passed: verification.passed, stdout: formatVerification(verification, picocolors.createColors(false)) };
}

/** The lines of a text report that have this mark, as the check's id and the message. */
export const marked = (mark: string, { stdout }) =>
  [...stdout.matchAll(new RegExp(`^${mark} +(\\S+) +(.*)$`, 'gm'))].map(([, id, message]) => `${id}: ${message}`);

export const idsMarked = (mark: string, result) => [...new Set(marked(mark, result).map((line) => line.split(':')[0]))];
