// The body of a pull request.
import { groupBy } from '../engine/collections.js';
import { VERSION } from '../engine/own-package.js';
import type { Finding, Plan } from '../engine/plan.js';
import { ROLLING_BACK, differencesForOldClients, isSetting, stepsBeforeDeploying } from './consequences.js';
import { listEntries } from './manual.js';
import { code, inline } from './markdown-text.js';
import { describeStep, headlineOf, pathFromRoot, positionOf, type Outcome } from './outcome.js';
import { lineCountsOf } from './patch.js';
import { atLevel, count } from './text.js';

/** GitHub refuses a longer body. */
const MAX_LENGTH = 65_536;

export const MANUAL_HEADING = 'Needs a person';

function render(plan: Plan, outcome: Outcome, maxItems: number): string {
  const list = (items: readonly string[], mark = '-'): string =>
    [
      ...items.slice(0, maxItems).map((item) => `${mark} ${item}`),
      ...(items.length > maxItems ? [`- And ${items.length - maxItems} more, which \`--format html\` shows.`] : []),
    ].join('\n');
  const section = (title: string, items: readonly string[], mark?: string): string[] =>
    items.length > 0 ? [`### ${title}`, list(items, mark)] : [];
  const placed = (finding: Finding): string => {
    const place = `${pathFromRoot(plan, outcome, finding.file)}:${positionOf(finding, outcome).line}`;
    return `${code(place)} (${finding.transform}): ${inline(finding.message)}`;
  };

  const reviews = atLevel(plan, 'review');
  const fixes = groupBy(atLevel(plan, 'fixed'), ({ transform }) => transform);
  const aboutChanges = [
    ...section('What old clients will see differently', differencesForOldClients(plan).map(inline)),
    ...section(
      'Before deploying',
      [...reviews.filter(isSetting).map(placed), ...stepsBeforeDeploying(plan, outcome).map(inline)],
      '- [ ]',
    ),
    '### Rolling back',
    ROLLING_BACK,
    `<details>\n<summary>Routine changes in ${count(plan.files.length, 'file')}</summary>`,
    listEntries()
      .filter(({ id }) => fixes.has(id))
      .map(({ id, summary }) => `- **${id}** (${fixes.get(id)!.length}): ${summary}`)
      .join('\n'),
    'Files:',
    list(
      plan.files.map((file) => {
        const { added, removed } = lineCountsOf(file);
        return `${code(pathFromRoot(plan, outcome, file.path))} +${added} −${removed}${file.before === undefined ? ', new' : file.isDeleted ? ', deleted' : ''}`;
      }),
    ),
    '</details>',
  ];
  const hasChanges = plan.files.length > 0;
  const toReview = reviews.filter((finding) => !hasChanges || !isSetting(finding));
  const blocks = [
    '## Migration to MCP 2026-07-28',
    `**${headlineOf(plan, outcome)}**`,
    ...section(MANUAL_HEADING, atLevel(plan, 'manual').map(placed), '- [ ]'),
    ...section('Worth a look', toReview.map(placed)),
    ...section('Tried in a copy', outcome.trial?.steps.map((step) => inline(describeStep(step))) ?? []),
    ...(hasChanges ? aboutChanges : []),
    `Written by mcp-migrate ${VERSION}. \`mcp-migrate explain <id>\` describes each transform.`,
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

/** Long lists are cut until the body fits, so that no section is lost. */
export function formatMarkdown(plan: Plan, outcome: Outcome): string {
  for (let maxItems = 1024; ; maxItems >>= 1) {
    const body = render(plan, outcome, maxItems);
    if (body.length <= MAX_LENGTH || maxItems === 0) return body;
  }
}
