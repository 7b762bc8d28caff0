// The report of `verify`.
import { VERSION } from '../engine/own-package.js';
import type { Check, Status, Verification } from '../verify/results.js';
import type { Colors } from './terminal.js';
import { asJson, count, logSafe, quotedOutput } from './text.js';

const MARKS: Record<Status, [word: string, color: 'green' | 'yellow' | 'red' | 'dim']> = {
  passed: ['ok', 'green'],
  warning: ['warn', 'yellow'],
  failed: ['FAIL', 'red'],
  skipped: ['skip', 'dim'],
};

function linesOf({ id, status, remarks }: Check, width: number, colors: Colors): string[] {
  return remarks
    .filter((remark) => status === 'passed' || remark.status !== 'passed')
    .map((remark) => {
      const [word, color] = MARKS[remark.status];
      return `${colors[color](word.padEnd(4))}  ${id.padEnd(width)}  ${logSafe(remark.message)}`;
    });
}

export function formatVerification({ passed, checks, stderr }: Verification, colors: Colors): string {
  const width = Math.max(...checks.map(({ id }) => id.length));
  const having = (wanted: Status): number => checks.filter(({ status }) => status === wanted).length;
  const totals = `${having('passed')} passed, ${having('warning')} with a warning, ${having('skipped')} skipped.`;
  return [
    ...checks.flatMap((check) => linesOf(check, width, colors)),
    ...(stderr === '' ? [] : ['', "The end of the server's stderr:", ...quotedOutput(stderr)]),
    '',
    colors.bold(passed ? `Verified: ${totals}` : `${count(having('failed'), 'check')} failed; ${totals}`),
    '',
  ].join('\n');
}

export const formatVerificationJson = (verification: Verification): string =>
  asJson({ schemaVersion: 1, toolVersion: VERSION, ...verification });
