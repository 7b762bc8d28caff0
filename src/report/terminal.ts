// The report for a person at a terminal.
import type picocolors from 'picocolors';
import { groupBy } from '../engine/collections.js';
import type { FileChange, Finding, Plan } from '../engine/plan.js';
import { describeProposal, describeStep, headlineOf, installCommandsOf, positionOf, type Outcome } from './outcome.js';
import { hunkHeader, hunksOf } from './patch.js';
import { atLevel, inert, quotedOutput } from './text.js';

export type Colors = ReturnType<typeof picocolors.createColors>;

function diffOf(file: FileChange, colors: Colors): string {
  const paint = (line: string): string =>
    (line[0] === '+' ? colors.green : line[0] === '-' ? colors.red : String)(inert(line.replace(/\r$|\uFEFF/g, '')));
  const title =
    colors.bold(inert(file.path)) + (file.before === undefined ? ' (new)' : file.isDeleted ? ' (deleted)' : '');
  return [title, ...hunksOf(file).flatMap((hunk) => [colors.cyan(hunkHeader(hunk)), ...hunk.lines.map(paint)])].join(
    '\n',
  );
}

function findingOf(finding: Finding, outcome: Outcome, colors: Colors): string {
  const { line, column } = positionOf(finding, outcome);
  const level = (finding.level === 'manual' ? colors.red : colors.yellow)(finding.level);
  return `${inert(`${finding.file}:${line}:${column}`)}  ${level}  ${finding.transform}\n  ${inert(finding.message)}`;
}

function changesOf(plan: Plan, { isWritten }: Outcome, colors: Colors): string[] {
  if (plan.files.length === 0) return [];
  const fixes = [...groupBy(atLevel(plan, 'fixed'), ({ transform }) => transform)]
    .map(([id, found]) => `${id} ${found.length}`)
    .sort();
  const outside = plan.files.filter(({ outsidePaths }) => outsidePaths).map(({ path }) => inert(path));
  return [
    ...(fixes.length > 0 ? [`${colors.green('fixed')}  ${fixes.join(', ')}`] : []),
    ...(outside.length > 0
      ? [
          `Outside the given paths, ${isWritten ? 'these changed' : 'these would change'} with their package: ${outside.join(', ')}`,
        ]
      : []),
  ];
}

const trialOf = ({ trial }: Outcome, colors: Colors): string[] =>
  trial?.steps.flatMap((step) => [
    `${(step.isWorse ? colors.red : step.after === 'passed' ? colors.green : colors.yellow)('verify')}  ${inert(describeStep(step))}`,
    ...(step.output ? quotedOutput(step.output) : []),
  ]) ?? [];

function nextStepOf({ verdict, files }: Plan, outcome: Outcome): string[] {
  if (outcome.proposal) return [inert(describeProposal(outcome.proposal))];
  if (outcome.trial?.isWorse) return ['Next: see to the cause, or migrate without --verify and mend it afterwards.'];
  if (files.length === 0) return verdict === 'manual' ? ['Next: see to what is marked manual, and run again.'] : [];
  if (!outcome.isWritten) return ['Next: run again without --dry-run or --check.'];
  const steps = [
    ...(outcome.installs.length > 0 ? [`the lockfile needs an install, so run ${installCommandsOf(outcome)}`] : []),
    ...(verdict === 'manual' ? ['see to what is marked manual'] : []),
    'build and test',
  ];
  return [inert(`Next: ${steps.join('; then ')}.`)];
}

export function formatSummary(plan: Plan, outcome: Outcome, colors: Colors): string {
  const findings = plan.findings
    .filter(({ level }) => level !== 'fixed')
    .map((finding) => findingOf(finding, outcome, colors));
  const sections = [
    ...findings,
    changesOf(plan, outcome, colors).join('\n'),
    trialOf(outcome, colors).join('\n'),
    [colors.bold(headlineOf(plan, outcome)), ...nextStepOf(plan, outcome)].join('\n'),
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}

export const formatDiffs = (plan: Plan, colors: Colors): string =>
  plan.files.map((file) => `${diffOf(file, colors)}\n\n`).join('');

export const formatFileList = ({ files }: Plan): string =>
  files.map(({ path }, index) => `would change  ${inert(path)}\n${index === files.length - 1 ? '\n' : ''}`).join('');
