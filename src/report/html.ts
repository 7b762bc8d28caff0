// The report for a reviewer: the findings, and the diff side by side with the reason for each hunk.
import type { StructuredPatchHunk } from 'diff';
import { groupBy } from '../engine/collections.js';
import { VERSION } from '../engine/own-package.js';
import { basename, join } from '../engine/paths.js';
import type { FileChange, Finding, Level, Plan } from '../engine/plan.js';
import { ROLLING_BACK, differencesForOldClients, isSetting, stepsBeforeDeploying } from './consequences.js';
import { markup, page, withCode, type Markup } from './html-page.js';
import { hunkReasonsOf, type HunkReason } from './hunk-reasons.js';
import { jobsOf, type Job } from './jobs.js';
import { describeStep, headlineOf, positionOf, type Outcome } from './outcome.js';
import { hunksOf, lineCountsOf } from './patch.js';
import { rowsOf, type Cell, type Row } from './side-by-side.js';
import { supportCodeOf } from './support-code.js';
import { atLevel } from './text.js';

const LEVELS: Level[] = ['manual', 'review', 'fixed'];

/** How many messages of one kind a hunk shows. */
const MAX_REASONS = 4;

const reasonOf = ({ level, transform, message }: HunkReason, after?: Markup): Markup =>
  markup`<li data-level="${level}" data-transform="${transform}"><span class="level ${level}">${level}</span> <b>${transform}</b> <span>${withCode(message)}${after}</span></li>\n`;

/** Shows each message once, so that fifty rewritten registrations do not take fifty lines. */
const reasonsOf = (reasons: readonly HunkReason[]): Markup[] =>
  [...groupBy(reasons, ({ level, transform, reason }) => [level, transform, reason].join()).values()].flatMap(
    (alike) => {
      const distinct = [...groupBy(alike, ({ message }) => message).values()].map(([first]) => first!);
      const rest = distinct.length - MAX_REASONS;
      const more = rest > 0 ? markup` <i>And ${rest} more of this kind.</i>` : undefined;
      return distinct
        .slice(0, MAX_REASONS)
        .map((reason, index) => reasonOf(reason, index === MAX_REASONS - 1 ? more : undefined));
    },
  );

function cellOf(cell: Cell | undefined, change: string): Markup {
  if (!cell) return markup`<td class="number empty"></td><td class="empty"></td>`;
  const words = cell.words.map(({ text, isChanged }) => (isChanged ? markup`<mark>${text}</mark>` : text));
  return markup`<td class="number ${change}">${cell.number}</td><td class="${change}">${words}</td>`;
}

const rowOf = ({ kind, before, after }: Row, isNewFile: boolean): Markup =>
  markup`<tr>${!isNewFile && cellOf(before, kind === 'changed' ? 'removed' : kind)}${cellOf(after, kind === 'changed' ? 'added' : kind)}</tr>\n`;

function fileOf(file: FileChange, reasonsFor: (hunk: StructuredPatchHunk) => HunkReason[]): Markup {
  const isNew = file.before === undefined;
  const { added, removed } = lineCountsOf(file);
  const hunks = hunksOf(file).map(
    (hunk) => markup`<div class="hunk filtered">
<ul class="reasons">${reasonsOf(reasonsFor(hunk))}</ul>
<table>${rowsOf(hunk).map((row) => rowOf(row, isNew))}</table>
</div>\n`,
  );
  return markup`<details class="file filtered"${!isNew && markup` open`}>
<summary><code>${file.path}</code> <small>${isNew && 'new, '}${file.isDeleted && 'deleted, '}+${added} −${removed}</small></summary>
${hunks}</details>\n`;
}

function filtersOf(plan: Plan): Markup {
  const transforms = [...groupBy(plan.findings, ({ transform }) => transform)].sort(([a], [b]) => a.localeCompare(b));
  return markup`<form id="filters">
<fieldset><legend>Level</legend>${LEVELS.map(
    (level) =>
      markup`<label><input type="checkbox" name="level" value="${level}" checked> <span class="level ${level}">${level}</span> ${atLevel(plan, level).length}</label>`,
  )}</fieldset>
<label>Transform <select name="transform"><option value="">all</option>${transforms.map(
    ([id, found]) => markup`<option value="${id}">${id} (${found.length})</option>`,
  )}</select></label>
</form>
<p id="nothing" hidden>Nothing matches these filters.</p>`;
}

const listOf = (items: readonly string[]): Markup =>
  markup`<ul>${items.map((item) => markup`<li>${withCode(item)}</li>`)}</ul>`;

const noteOf = (title: string, items: readonly string[]): Markup =>
  markup`<details><summary>${title}</summary>${listOf(items)}</details>\n`;

function beforeAndAfterOf({ reasons, findings, example }: Job): Markup[] {
  if (!example) return [];
  const lines = example.diff
    .split('\n')
    .map(
      (line) =>
        markup`<span class="${line[0] === '+' ? 'added' : line[0] === '-' ? 'removed' : 'same'}">${line}\n</span>`,
    );
  return [
    markup`<li class="example" data-level="manual" data-transform="${findings[0]!.transform}"><div><b>How to fix ${reasons.join(', ')}:</b> ${withCode(example.advice)}<pre><code>${lines}</code></pre></div></li>\n`,
  ];
}

export function formatHtml(plan: Plan, outcome: Outcome): string {
  const title = `Migration of ${basename(join(plan.cwd, plan.installIn.length === 1 ? plan.installIn[0]! : '.'))} to MCP 2026-07-28`;
  const reasonsFor = hunkReasonsOf(plan);
  const placed = (finding: Finding): Markup =>
    reasonOf(finding, markup`<code class="place">${finding.file}:${positionOf(finding, outcome).line}</code>`);
  const openItems = [
    ...jobsOf(plan).flatMap((job) => [...job.findings.map(placed), ...beforeAndAfterOf(job)]),
    ...atLevel(plan, 'review').map(placed),
  ];
  const support = supportCodeOf(plan);
  const notes = [
    ...(outcome.trial ? [noteOf('Checks before and after the migration', outcome.trial.steps.map(describeStep))] : []),
    noteOf('What old clients will see differently', differencesForOldClients(plan)),
    noteOf('Before deploying', [
      ...plan.findings.filter(isSetting).map(({ message }) => message),
      ...stepsBeforeDeploying(plan, outcome),
    ]),
    noteOf('Rolling back', [ROLLING_BACK]),
  ];
  const hasChanges = plan.files.length > 0;
  return page(
    title,
    markup`<header>
<h1>${title}</h1>
<p class="verdict ${plan.verdict}">${headlineOf(plan, outcome)}</p>
${support && markup`<div id="support">${withCode(support.summary)}${listOf(support.purposes)}</div>`}
${hasChanges && notes}</header>
<main>
${plan.findings.length > 0 && filtersOf(plan)}
${openItems.length > 0 && markup`<section id="findings" class="filtered"><h2>To fix and to review</h2><ul class="reasons">${openItems}</ul></section>`}
${hasChanges && markup`<section id="changes" class="filtered"><h2>Changes <small>Blue lines differ only in indentation.</small></h2>\n${plan.files.map((file) => fileOf(file, reasonsFor))}</section>`}
</main>
<footer>Written by mcp-migrate ${VERSION}. <code>mcp-migrate explain &lt;transform&gt;</code> describes each transform.</footer>`,
    { style: 'report.css', script: 'report.js' },
  );
}
