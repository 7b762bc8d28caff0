// The report for a person at a terminal.
import type picocolors from 'picocolors';
import { groupBy } from '../engine/collections.js';
import type { FileChange, Finding, Plan } from '../engine/plan.js';
import { hunkHeader, hunksOf } from './patch.js';

export type Colors = ReturnType<typeof picocolors.createColors>;

export interface Outcome {
  isDryRun: boolean;
  /** What the user still has to run, and where, to install the new dependencies. */
  installs: readonly { command: string; dir: string }[];
}

/** Text from the project, with nothing left in it that a terminal would act on. */
export const inert = (text: string): string =>
  text.replace(
    /(?!\t)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu,
    (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? '' : 's'}`;

function diffOf(file: FileChange, colors: Colors): string {
  const paint = (line: string): string =>
    (line[0] === '+' ? colors.green : line[0] === '-' ? colors.red : String)(inert(line.replace(/\r$|\uFEFF/g, '')));
  const title = colors.bold(inert(file.path)) + (file.before === undefined ? ' (new)' : '');
  return [title, ...hunksOf(file).flatMap((hunk) => [colors.cyan(hunkHeader(hunk)), ...hunk.lines.map(paint)])].join(
    '\n',
  );
}

function findingOf(finding: Finding, { isDryRun }: Outcome, colors: Colors): string {
  const { line, column } = isDryRun ? finding : finding.migrated;
  const level = (finding.level === 'manual' ? colors.red : colors.yellow)(finding.level);
  return `${inert(finding.file)}:${line}:${column}  ${level}  ${finding.transform}\n  ${inert(finding.message)}`;
}

function changesOf({ files, findings }: Plan, { isDryRun }: Outcome, colors: Colors): string[] {
  if (files.length === 0) return [];
  const fixes = groupBy(
    findings.filter(({ level }) => level === 'fixed'),
    ({ transform }) => transform,
  );
  const outside = files.filter(({ outsidePaths }) => outsidePaths).map(({ path }) => inert(path));
  return [
    ...(fixes.size > 0
      ? [
          `${colors.green('fixed')}  ${[...fixes]
            .map(([id, found]) => `${id} ${found.length}`)
            .sort()
            .join(', ')}`,
        ]
      : []),
    ...(outside.length > 0
      ? [
          `Outside the given paths, ${isDryRun ? 'these would change' : 'these changed'} with their package: ${outside.join(', ')}`,
        ]
      : []),
  ];
}

function verdictOf({ verdict, files, findings }: Plan, { isDryRun }: Outcome): string {
  if (verdict === 'no-server') return 'No MCP server was found here, so there is nothing to migrate.';
  if (verdict === 'up-to-date') return 'Up to date: there is nothing to change.';
  const [manual, review] = (['manual', 'review'] as const).map(
    (level) => findings.filter((finding) => finding.level === level).length,
  ) as [number, number];
  const changed =
    files.length === 0 ? 'No file changes' : `${count(files.length, 'file')} ${isDryRun ? 'would change' : 'changed'}`;
  if (verdict === 'manual')
    return `Not done. ${changed}, and ${count(manual, 'place')} ${manual === 1 ? 'needs' : 'need'} manual work.`;
  return `${isDryRun ? 'Ready' : 'Done'}. ${changed}${review > 0 ? `, with ${count(review, 'thing')} to review` : ''}.`;
}

function nextStepOf({ verdict, files }: Plan, { isDryRun, installs }: Outcome): string[] {
  if (files.length === 0) return verdict === 'manual' ? ['Next: see to what is marked manual, and run again.'] : [];
  if (isDryRun) return ['Next: run again without --dry-run.'];
  const commands = installs.map(({ command, dir }) => `\`${command}\`${dir === '.' ? '' : ` in ${inert(dir)}`}`);
  const steps = [
    ...(commands.length > 0 ? [`the lockfile needs an install, so run ${commands.join(' and ')}`] : []),
    ...(verdict === 'manual' ? ['see to what is marked manual'] : []),
    'build and test',
  ];
  return [`Next: ${steps.join('; then ')}.`];
}

export function formatSummary(plan: Plan, outcome: Outcome, colors: Colors): string {
  const findings = plan.findings
    .filter(({ level }) => level !== 'fixed')
    .map((finding) => findingOf(finding, outcome, colors));
  const sections = [
    ...findings,
    changesOf(plan, outcome, colors).join('\n'),
    [colors.bold(verdictOf(plan, outcome)), ...nextStepOf(plan, outcome)].join('\n'),
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}

export const formatDiffs = (plan: Plan, colors: Colors): string =>
  plan.files.map((file) => `${diffOf(file, colors)}\n\n`).join('');
