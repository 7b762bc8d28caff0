// The body of a pull request.
import { VERSION } from '../engine/own-package.js';
import type { Finding, Plan } from '../engine/plan.js';
import { ROLLING_BACK, differencesForOldClients, isSetting, stepsBeforeDeploying } from './consequences.js';
import { jobsOf, type Job } from './jobs.js';
import { code, fenced, inline } from './markdown-text.js';
import { describeStep, headlineOf, pathFromRoot, positionOf, routineChangesOf, type Outcome } from './outcome.js';
import { lineCountsOf } from './patch.js';
import { nameOfReason } from './reasons.js';
import { supportCodeOf } from './support-code.js';
import { atLevel, count } from './text.js';

/** GitHub refuses a longer body. */
const MAX_BYTES = 65_536;

export const MANUAL_HEADING = 'Needs a person';

const BRIEF_HINT = '`mcp-migrate --check --format brief` writes these jobs out for a colleague or a coding agent.';

function render(plan: Plan, outcome: Outcome, maxItems: number): string {
  const list = (items: readonly string[], mark = '-'): string =>
    [
      ...items.slice(0, maxItems).map((item) => `${mark} ${item}`),
      ...(items.length > maxItems ? [`- And ${items.length - maxItems} more. \`--format html\` lists them all.`] : []),
    ].join('\n');
  const section = (title: string, items: readonly string[], mark?: string): string[] =>
    items.length > 0 ? [`### ${title}`, list(items, mark)] : [];
  const placed = (finding: Finding): string => {
    const place = `${pathFromRoot(plan, outcome, finding.file)}:${positionOf(finding, outcome).line}`;
    return `${code(place)} (${nameOfReason(finding)}): ${inline(finding.message)}`;
  };
  const jobOf = ({ reasons, findings, example }: Job, index: number): string[] => {
    const places = list(findings.map(placed), '- [ ]');
    if (!example) return [places];
    if (index >= maxItems) return [places, `\`mcp-migrate explain ${reasons[0]}\` shows a before and after.`];
    return [places, `**How to fix ${reasons.map(code).join(', ')}:** ${example.advice}`, fenced(example.diff, 'diff')];
  };

  const reviews = atLevel(plan, 'review');
  const jobs = jobsOf(plan);
  const support = supportCodeOf(plan);
  const aboutChanges = [
    ...section('What old clients will see differently', differencesForOldClients(plan).map(inline)),
    ...section(
      'Before deploying',
      [...reviews.filter(isSetting).map(placed), ...stepsBeforeDeploying(plan, outcome).map(inline)],
      '- [ ]',
    ),
    '### Rolling back',
    inline(ROLLING_BACK),
    `<details>\n<summary>Routine changes in ${count(plan.files.length, 'file')}</summary>`,
    routineChangesOf(plan)
      .map(({ id, summary, amount }) => `- **${id}** (${amount}): ${summary}`)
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
    ...(support ? [inline(support.summary), list(support.purposes.map(inline))] : []),
    ...(jobs.length > 0 ? [`### ${MANUAL_HEADING}`, ...jobs.flatMap(jobOf), BRIEF_HINT] : []),
    ...section('To review', toReview.map(placed)),
    ...section(
      'Checks before and after the migration',
      outcome.trial?.steps.map((step) => inline(describeStep(step))) ?? [],
    ),
    ...(hasChanges ? aboutChanges : []),
    `Written by mcp-migrate ${VERSION}. \`mcp-migrate explain <transform>/<reason>\` explains a finding.`,
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

/** Long lists, and the examples of the last jobs, are cut until the body fits, so that no section is lost. */
export function formatMarkdown(plan: Plan, outcome: Outcome, maxBytes: number = MAX_BYTES): string {
  for (let maxItems = 1024; ; maxItems >>= 1) {
    const body = render(plan, outcome, maxItems);
    if (Buffer.byteLength(body) <= maxBytes || maxItems === 0) return body;
  }
}
