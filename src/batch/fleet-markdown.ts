// The fleet's summary, for a CI job's page.
import { VERSION } from '../engine/own-package.js';
import { code, inline } from '../report/markdown-text.js';
import { linkOf } from '../report/outcome.js';
import {
  FLEET_TITLE,
  MEANINGS,
  WORST_FIRST,
  detailOf,
  headlineOfFleet,
  headlineOfLanguages,
  headlineOfProposals,
  repositories,
  titleOf,
} from './fleet-text.js';
import type { Fleet, RepoResult } from './results.js';

/** GitHub drops a larger job summary. */
const MAX_BYTES = 1024 * 1024;

function lineOf(result: RepoResult): string {
  const [detail, link] = [detailOf(result, { quotesPaths: true }), linkOf(result.pullRequest)];
  const brief = result.outputs.brief ? ` [Brief](${result.outputs.brief})` : '';
  return `- ${code(result.repo)}${detail && `: ${inline(detail)}`}${brief}${link ? ` <${link}>` : ''}`;
}

function render(fleet: Fleet, maxItems: number): string {
  const list = <Item>(items: readonly Item[], format: (item: Item, index: number) => string): string =>
    items.slice(0, maxItems).map(format).join('\n') +
    (items.length > maxItems ? `\n\nAnd ${items.length - maxItems} more, which summary.html shows.` : '');
  const present = WORST_FIRST.filter((status) => fleet.totals[status] > 0);
  const blockers = list(
    fleet.blockers,
    (blocker, index) =>
      `${index + 1}. **${inline(titleOf(blocker))}** (${code(`${blocker.transform}/${blocker.reason}`)}): ${repositories(blocker.repos.length)}. For example: ${inline(blocker.message)}`,
  );
  const blocks = [
    `## ${FLEET_TITLE}`,
    `**${headlineOfFleet(fleet)}**`,
    inline(headlineOfLanguages(fleet) ?? ''),
    headlineOfProposals(fleet),
    blockers && `### Most common blockers\n\n${blockers}`,
    ...present.map((status) => {
      const members = fleet.repos.filter((result) => result.status === status);
      const isOpen = status === 'failed' || status === 'manual';
      const summary = `<summary><b>${status}</b> (${members.length}): ${MEANINGS[status]}</summary>`;
      return `<details${isOpen ? ' open' : ''}>\n${summary}\n\n${list(members, lineOf)}\n\n</details>`;
    }),
    `Written by mcp-migrate ${VERSION}. \`mcp-migrate explain <id>\` describes each transform.`,
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

export function formatFleetMarkdown(fleet: Fleet): string {
  for (let maxItems = 2048; ; maxItems >>= 1) {
    const text = render(fleet, maxItems);
    if (Buffer.byteLength(text) <= MAX_BYTES) return text;
  }
}
