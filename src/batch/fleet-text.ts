// Wording that the fleet's reports share.
import { groupBy } from '../engine/collections.js';
import { count } from '../report/text.js';
import { STATUSES, type Fleet, type RepoResult, type Status } from './results.js';

export const FLEET_TITLE = 'Migration of the fleet to MCP 2026-07-28';

export const MEANINGS: Readonly<Record<Status, string>> = {
  'no-server': 'No MCP server was found',
  'up-to-date': 'Nothing to change',
  ready: 'Migrates with no hand edit',
  review: 'Migrates, with things to review',
  manual: 'Manual work remains',
  failed: 'Could not be handled',
};

export const WORST_FIRST: readonly Status[] = [...STATUSES].reverse();

export const repositories = (amount: number): string => `${amount} ${amount === 1 ? 'repository' : 'repositories'}`;

export function headlineOfFleet({ totals, repos }: Fleet): string {
  const parts = WORST_FIRST.filter((status) => totals[status] > 0).map((status) => `${totals[status]} ${status}`);
  return `${repositories(repos.length)}${parts.length > 0 ? ': ' : ''}${parts.join(', ')}.`;
}

/** Undefined after a dry run. */
export function headlineOfProposals({ repos }: Fleet): string | undefined {
  const proposals = repos.flatMap(({ pullRequest }) => pullRequest ?? []).filter(({ state }) => state !== 'not-needed');
  const parts = [...groupBy(proposals, ({ state }) => state)].map(([state, alike]) => `${alike.length} ${state}`);
  const advice = proposals.some(({ state }) => state === 'deferred') ? ' Raise --max-prs to open more.' : '';
  return parts.length > 0 ? `Pull requests: ${parts.join(', ')}.${advice}` : undefined;
}

/** One sentence or a few, which may quote code. */
export function detailOf({ cause, files = 0, findings, blockers = [], pullRequest }: RepoResult): string {
  const kinds = blockers.map(({ transform, reason }) => `\`${transform} ${reason}\``);
  return [
    cause,
    files > 0 && `${count(files, 'file')} to change.`,
    findings?.review && `${findings.review} to review.`,
    kinds.length > 0 && `Blocked by ${kinds.join(', ')}.`,
    pullRequest?.state !== 'not-needed' && pullRequest?.message,
  ]
    .filter(Boolean)
    .join(' ');
}
