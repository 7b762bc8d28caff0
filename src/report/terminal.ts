// The report for a person at a terminal.
import type picocolors from 'picocolors';
import { groupBy } from '../engine/collections.js';
import type { FileChange, Finding, Plan } from '../engine/plan.js';
import { describeProposal, describeStep, headlineOf, installCommandsOf, positionOf, type Outcome } from './outcome.js';
import { hunkHeader, hunksOf } from './patch.js';
import { exampleOf, nameOfReason } from './reasons.js';
import { supportCodeOf } from './support-code.js';
import { atLevel, logSafe, quotedOutput } from './text.js';

export type Colors = ReturnType<typeof picocolors.createColors>;

const BRIEF_HINT = 'To hand the manual work to a colleague or a coding agent, add --format brief.';

function diffOf(file: FileChange, colors: Colors): string {
  const paint = (line: string): string =>
    (line[0] === '+' ? colors.green : line[0] === '-' ? colors.red : String)(logSafe(line.replace(/\r$|\uFEFF/g, '')));
  const title =
    colors.bold(logSafe(file.path)) + (file.before === undefined ? ' (new)' : file.isDeleted ? ' (deleted)' : '');
  return [title, ...hunksOf(file).flatMap((hunk) => [colors.cyan(hunkHeader(hunk)), ...hunk.lines.map(paint)])].join(
    '\n',
  );
}

function findingOf(finding: Finding, showsExample: boolean, outcome: Outcome, colors: Colors): string {
  const { line, column } = positionOf(finding, outcome);
  const level = (finding.level === 'manual' ? colors.red : colors.yellow)(finding.level);
  return [
    `${logSafe(`${finding.file}:${line}:${column}`)}  ${level}  ${nameOfReason(finding)}`,
    logSafe(finding.message),
    ...(showsExample ? [colors.dim(`For a before and after, run: mcp-migrate explain ${nameOfReason(finding)}`)] : []),
  ].join('\n  ');
}

/** The first manual finding of each reason points to the example. */
function findingsOf(plan: Plan, outcome: Outcome, colors: Colors): string[] {
  const firsts = [...groupBy(atLevel(plan, 'manual'), nameOfReason).values()].map(([first]) => first!);
  const withExample = new Set(firsts.filter(exampleOf));
  return plan.findings
    .filter(({ level }) => level !== 'fixed')
    .map((finding) => findingOf(finding, withExample.has(finding), outcome, colors));
}

function supportOf(plan: Plan): string[] {
  const support = supportCodeOf(plan);
  return support ? [logSafe(support.summary), ...support.purposes.map((purpose) => `  ${purpose}`)] : [];
}

function changesOf(plan: Plan, { isWritten }: Outcome, colors: Colors): string[] {
  if (plan.files.length === 0) return [];
  const fixes = [...groupBy(atLevel(plan, 'fixed'), ({ transform }) => transform)]
    .map(([id, found]) => `${id} ${found.length}`)
    .sort();
  const outside = plan.files.filter(({ outsidePaths }) => outsidePaths).map(({ path }) => logSafe(path));
  return [
    ...(fixes.length > 0 ? [`${colors.green('fixed')}  ${fixes.join(', ')}`] : []),
    ...(outside.length > 0
      ? [
          `These files are outside the given paths, but ${isWritten ? 'changed' : 'would change'} because their package needs it: ${outside.join(', ')}`,
        ]
      : []),
  ];
}

const trialOf = ({ trial }: Outcome, colors: Colors): string[] =>
  trial?.steps.flatMap((step) => [
    `${(step.isWorse ? colors.red : step.after === 'passed' ? colors.green : colors.yellow)('verify')}  ${logSafe(describeStep(step))}`,
    ...(step.output ? quotedOutput(step.output) : []),
  ]) ?? [];

function nextStepOf({ verdict, files }: Plan, outcome: Outcome): string[] {
  if (outcome.proposal) return [logSafe(describeProposal(outcome.proposal))];
  if (outcome.trial?.isWorse) return ['Next: fix what got worse, or migrate without --verify and fix it afterwards.'];
  if (files.length === 0) return verdict === 'manual' ? ['Next: fix the manual findings, commit, and run again.'] : [];
  if (!outcome.isWritten) return ['Next: to write the changes, run again without --dry-run or --check.'];
  const steps = [
    ...(outcome.installs.length > 0 ? [`run ${installCommandsOf(outcome)} to update the lockfile`] : []),
    ...(verdict === 'manual' ? ['fix the manual findings'] : []),
    'build and test',
  ];
  return [logSafe(`Next: ${steps.join('; then ')}.`)];
}

export function formatSummary(plan: Plan, outcome: Outcome, colors: Colors, hasBrief = false): string {
  const sections = [
    supportOf(plan).join('\n'),
    ...findingsOf(plan, outcome, colors),
    changesOf(plan, outcome, colors).join('\n'),
    trialOf(outcome, colors).join('\n'),
    [
      colors.bold(headlineOf(plan, outcome)),
      ...nextStepOf(plan, outcome),
      ...(plan.verdict === 'manual' && !hasBrief ? [BRIEF_HINT] : []),
    ].join('\n'),
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}

export const formatDiffs = (plan: Plan, colors: Colors): string =>
  plan.files.map((file) => `${diffOf(file, colors)}\n\n`).join('');

export const formatFileList = ({ files }: Plan): string =>
  files.map(({ path }, index) => `would change  ${logSafe(path)}\n${index === files.length - 1 ? '\n' : ''}`).join('');
