// How much support code a plan adds, and why. The page of `helpers` has each helper's purpose.
import { codeList } from '../engine/messages.js';
import type { Plan } from '../engine/plan.js';
import { codeSpansIn, readPage, tableRowsIn } from './manual.js';
import { count } from './text.js';

export interface Purpose {
  helpers: string[];
  why: string;
}

export const listPurposes = (): Purpose[] =>
  tableRowsIn(readPage('helpers'), 'Helper').map((row) => ({ helpers: codeSpansIn(row['Helper']!), why: row['Why']! }));

/** The purposes of the helpers that the plan adds and the project's code calls. */
export function purposesOf({ supportCode }: Plan): Purpose[] {
  if (!supportCode) return [];
  return listPurposes()
    .map(({ helpers, why }) => ({ helpers: helpers.filter((name) => supportCode.helpers.includes(name)), why }))
    .filter(({ helpers }) => helpers.length > 0);
}

/** Sentences with code in backticks. Undefined if the plan adds no helper. */
export function supportCodeOf(plan: Plan): { summary: string; purposes: string[] } | undefined {
  if (!plan.supportCode) return undefined;
  const { lines, files } = plan.supportCode;
  const place = files.length > 2 ? count(files.length, 'file') : codeList(files, ' and ');
  return {
    summary: `The migration adds ${count(lines, 'line')} of support code to ${place}, for what the SDK does not provide.`,
    purposes: purposesOf(plan).map(({ helpers, why }) => `${codeList(helpers)}: ${why}.`),
  };
}
