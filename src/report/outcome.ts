// What became of a plan, which each format tells beside the plan itself.
import { groupBy } from '../engine/collections.js';
import { join, relative } from '../engine/paths.js';
import type { Finding, Plan, Position } from '../engine/plan.js';
import type { Invocation } from './command-line.js';
import { listEntries, type Entry } from './manual.js';
import type { Proposal } from './proposal.js';
import { describeEntry, type Step, type Trial } from '../verify/results.js';
import { atLevel, count } from './text.js';

export interface Outcome {
  isWritten: boolean;
  /** What the user still has to run, and where, to install the new dependencies. */
  installs: readonly { command: string; dir: string }[];
  /** The top of the work tree, from which git and GitHub read paths. */
  root: string;
  /** What `--verify` found. */
  trial?: Trial | undefined;
  /** What `pr` did with it. */
  proposal?: Proposal | undefined;
  /** The run's options, which the brief repeats in its commands. */
  invocation?: Invocation | undefined;
}

/** The place in the file as it now is on disk. */
export const positionOf = (finding: Finding, { isWritten }: Outcome): Position =>
  isWritten ? finding.migrated : finding;

export const pathFromRoot = ({ cwd }: Plan, { root }: Outcome, file: string): string => relative(root, join(cwd, file));

/** What CI should point at. A fix counts until it is written, unless its file does not exist yet. */
export function openFindings({ files, findings }: Plan, { isWritten }: Outcome): Finding[] {
  const added = new Set(files.filter(({ before }) => before === undefined).map(({ path }) => path));
  return findings.filter(({ level, file }) => level !== 'fixed' || !(isWritten || added.has(file)));
}

export function headlineOf(plan: Plan, { isWritten, trial }: Outcome): string {
  const { verdict, files, ignoredMcpFiles: ignored = [] } = plan;
  if (ignored.length > 0 && (verdict === 'up-to-date' || verdict === 'no-server'))
    return `Nothing to change, but ${count(ignored.length, 'file')} with MCP code ${ignored.length === 1 ? 'is' : 'are'} ignored, and may still need the migration.`;
  if (verdict === 'no-server') return 'No MCP server was found here, so there is nothing to migrate.';
  if (verdict === 'up-to-date') return 'Up to date: there is nothing to change.';
  if (trial?.isWorse)
    return 'Refused. The migrated copy has failures that the original does not, so nothing was written.';
  const [manual, review] = [atLevel(plan, 'manual').length, atLevel(plan, 'review').length];
  const changed =
    files.length === 0
      ? 'No files changed'
      : `${count(files.length, 'file')} ${isWritten ? 'changed' : 'would change'}`;
  const caveat = plan.skipsTypeCheck && files.length > 0 ? ' Types were not checked.' : '';
  if (verdict === 'manual')
    return `Not done. ${changed}, and ${count(manual, 'place')} ${manual === 1 ? 'needs' : 'need'} manual work.${caveat}`;
  return `${isWritten ? 'Done' : 'Ready'}. ${changed}${review > 0 ? `, with ${count(review, 'finding')} to review` : ''}.${caveat}`;
}

/** The transforms that rewrote something, in the order in which they ran. */
export function routineChangesOf(plan: Plan): (Entry & { amount: number })[] {
  const fixes = groupBy(atLevel(plan, 'fixed'), ({ transform }) => transform);
  return listEntries().flatMap((entry) =>
    fixes.has(entry.id) ? { ...entry, amount: fixes.get(entry.id)!.length } : [],
  );
}

export const installCommandsOf = ({ installs }: Outcome): string =>
  installs.map(({ command, dir }) => `\`${command}\`${dir === '.' ? '' : ` in \`${dir}\``}`).join(' and ');

export function describeStep(step: Step): string {
  const { name, dir, before, after, unasked } = step;
  const subject = name === 'server' || name === 'format' ? `${name} ${describeEntry(step)}` : name;
  const result = before === after ? `${after} before and after` : `${before} before, ${after} after`;
  return `${subject}${dir === '.' ? '' : ` in \`${dir}\``}: ${unasked === undefined ? result : `not checked. ${unasked}`}`;
}

export const describeProposal = ({ message, url }: Proposal): string => (url ? `${message} ${url}` : message);

/** Only a web address becomes a link. */
export const linkOf = (proposal: Proposal | undefined): string | undefined =>
  proposal?.url && /^https?:\/\/[\w.:/%~-]+$/.test(proposal.url) ? proposal.url : undefined;
