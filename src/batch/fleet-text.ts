// Wording that the fleet's reports share.
import { groupBy } from '../engine/collections.js';
import { count } from '../report/text.js';
import { wordsFor } from './fleet-blockers.js';
import { STATUSES, type Blocker, type Fleet, type RepoResult, type Status } from './results.js';

export const FLEET_TITLE = 'Migration of the fleet to MCP 2026-07-28';

export const MEANINGS: Readonly<Record<Status, string>> = {
  'no-server': 'No MCP server in JavaScript or TypeScript was found',
  'up-to-date': 'Nothing to change',
  ready: 'Migrates with no hand edit',
  review: 'Migrates, with things to review',
  manual: 'Manual work remains',
  failed: 'Could not be handled',
};

export const WORST_FIRST: readonly Status[] = [...STATUSES].reverse();

/** A kind of manual work as a heading. */
export const titleOf = (blocker: Blocker): string => wordsFor(blocker).replace(/^./, (first) => first.toUpperCase());

export const repositories = (amount: number): string => `${amount} ${amount === 1 ? 'repository' : 'repositories'}`;

export function headlineOfFleet({ totals, repos }: Fleet): string {
  const parts = WORST_FIRST.filter((status) => totals[status] > 0).map((status) => `${totals[status]} ${status}`);
  return `${repositories(repos.length)}${parts.length > 0 ? ': ' : ''}${parts.join(', ')}.`;
}

/** Undefined if every server is in JavaScript or TypeScript. */
export function headlineOfLanguages({ repos }: Fleet): string | undefined {
  const found = repos.filter(({ otherServers }) => otherServers);
  const byLanguage = groupBy(
    found.flatMap(({ otherServers }) => otherServers!),
    ({ language }) => language,
  );
  const parts = [...byLanguage].map(([language, alike]) => `${alike.length} in ${language}`);
  return found.length > 0
    ? `${repositories(found.length)} ${found.length === 1 ? 'has' : 'have'} a server in another language, which mcp-migrate cannot migrate: ${parts.join(', ')}.`
    : undefined;
}

/** Undefined if no repository needed a pull request, and after a dry run. */
export function headlineOfProposals({ repos }: Fleet): string | undefined {
  const proposals = repos.flatMap(({ pullRequest }) => pullRequest ?? []).filter(({ state }) => state !== 'not-needed');
  const parts = [...groupBy(proposals, ({ state }) => state)].map(([state, alike]) => `${alike.length} ${state}`);
  const advice = proposals.some(({ state }) => state === 'deferred') ? ' Raise --max-prs to open more.' : '';
  const isOnGitLab = proposals.flatMap(({ url }) => url?.includes('/-/merge_requests/') ?? []);
  const kinds = !isOnGitLab.includes(true) ? 'Pull' : isOnGitLab.includes(false) ? 'Pull and merge' : 'Merge';
  return parts.length > 0 ? `${kinds} requests: ${parts.join(', ')}.${advice}` : undefined;
}

const MAX_NAMED_BLOCKERS = 3;

/** Kinds that have the same words are named once. */
function sentenceOf(opening: string, blockers: readonly Blocker[], quote: string): string | undefined {
  const named = [...groupBy(blockers, wordsFor)].map(([words, [first]]) =>
    first!.place ? `${words} (${quote}${first!.place.file}:${first!.place.line}${quote})` : words,
  );
  const rest = named.length > MAX_NAMED_BLOCKERS ? [`and ${named.length - MAX_NAMED_BLOCKERS} more`] : [];
  return named.length > 0 ? `${opening}: ${[...named.slice(0, MAX_NAMED_BLOCKERS), ...rest].join('; ')}.` : undefined;
}

/** One sentence or a few, which may quote code. */
export function detailOf(result: RepoResult, { quotesPaths = false } = {}): string {
  const quote = quotesPaths ? '`' : '';
  const { cause, files = 0, findings, blockers = [], otherServers = [], pullRequest } = result;
  const byTurn = groupBy(blockers, ({ forecast, blocks }) => (forecast ? 'later' : blocks ? 'first' : 'now'));
  return [
    cause,
    files > 0 && `${count(files, 'file')} to change.`,
    findings?.review && `${findings.review} to review.`,
    sentenceOf('Blocked', byTurn.get('first') ?? [], quote),
    sentenceOf('Manual work', byTurn.get('now') ?? [], quote),
    sentenceOf('After that', byTurn.get('later') ?? [], quote),
    ...otherServers.map(({ language, file }) => `It has a server in ${language} (${quote}${file}${quote}).`),
    pullRequest?.state !== 'not-needed' && pullRequest?.message,
  ]
    .filter(Boolean)
    .join(' ');
}
