// The command `verify`.
import picocolors from 'picocolors';
import { MigrationError } from '../engine/errors.js';
import { count, logSafe } from '../report/text.js';
import { formatVerification, formatVerificationJson } from '../report/verification.js';
import { formatBaseline, readBaseline } from '../verify/baseline.js';
import { NO_CALLS, readCalls, type CallsFile } from '../verify/calls-file.js';
import { describeOffer } from '../verify/checks-visits.js';
import { parseHeaders, parseUrl, type Endpoint } from '../verify/endpoint.js';
import { failureOf, labelOf } from '../verify/subjects.js';
import { record, verify, type Target } from '../verify/verify.js';
import type { ServerFlags, VerifyFlags } from './flags.js';
import { assertWritable, colorsFor, formatFor, save } from './output.js';

export function readServerFlags({
  url = [],
  sseUrl,
  header = [],
  calls,
}: ServerFlags): Endpoint & { script: CallsFile } {
  if (sseUrl !== undefined && url.length === 0) throw new MigrationError('--sse-url goes with --url.');
  return {
    headers: parseHeaders(header),
    urls: url.map(parseUrl),
    sseUrl: sseUrl === undefined ? undefined : parseUrl(sseUrl),
    script: calls === undefined ? NO_CALLS : readCalls(calls),
  };
}

async function saveBaseline(file: string, target: Target, script: CallsFile): Promise<void> {
  const baseline = await record(target, script);
  save(file, formatBaseline(baseline));
  const { calls } = baseline.first;
  const lines = [
    ...calls
      .filter((call) => failureOf(call) !== undefined)
      .map((call) => `Note that ${labelOf(call)} fails: ${failureOf(call)}`),
    `Recorded ${describeOffer(baseline.first)} and ${count(calls.length, 'call')} in ${file}.`,
    `Next: migrate, build, and run verify again with --baseline ${file}.`,
  ];
  process.stdout.write(lines.map((line) => `${logSafe(line)}\n`).join(''));
}

/** Returns the exit status. */
export async function verifyServer([program, ...args]: readonly string[], flags: VerifyFlags): Promise<number> {
  const { script, ...endpoint } = readServerFlags(flags);
  if (!program && endpoint.urls.length === 0)
    throw new MigrationError(
      'Name the server, as in `verify -- node dist/index.js` or `verify --url http://localhost:3000/mcp`.',
    );
  if (flags.header && endpoint.urls.length === 0) throw new MigrationError('--header goes with --url.');
  const target = {
    ...endpoint,
    command: program ? { program, args } : undefined,
    timeoutMs: Math.ceil(flags.timeout * 1000),
  };
  const file = flags.record ?? flags.output;
  if (file !== undefined) assertWritable(file, [flags.calls, flags.baseline]);
  if (flags.record !== undefined) return saveBaseline(flags.record, target, script).then(() => 0);

  const baseline = flags.baseline === undefined ? undefined : readBaseline(flags.baseline);
  const verification = await verify(target, { script, baseline, legacy: flags.legacy });
  const json = (flags.format ?? formatFor(file)) === 'json' ? formatVerificationJson(verification) : undefined;
  if (file !== undefined) save(file, json ?? formatVerification(verification, picocolors.createColors(false)));
  process.stdout.write(file === undefined && json ? json : formatVerification(verification, colorsFor(process.stdout)));
  return verification.passed ? 0 : 1;
}
