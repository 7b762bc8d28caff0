// The commands of a brief that show when a job, or the whole migration, is done.
import { join, quote } from 'shlex';
import { unique } from '../engine/collections.js';
import type { Finding, Plan, ProjectCheck, ProjectCommand } from '../engine/plan.js';
import { commandFor, trialCommandFor } from './command-line.js';
import type { Job } from './jobs.js';
import { code, fenced, inline } from './markdown-text.js';
import { describeStep, type Outcome } from './outcome.js';

const PROJECT_CHECKS: Record<ProjectCheck, { condition: string; commands: ProjectCommand['name'][] }> = {
  install: { condition: 'the install succeeds', commands: ['install'] },
  build: { condition: "the project's build passes", commands: ['build', 'typecheck'] },
  lint: { condition: "the project's linter passes", commands: ['lint'] },
  tests: { condition: "the project's tests pass", commands: ['test'] },
};

export const shell = (...commands: string[]): string => fenced(commands.join('\n'), 'sh');

const lineOf = ({ dir, words }: ProjectCommand): string =>
  dir === '.' ? join(words) : `(cd ${quote(`./${dir}`)} && ${join(words)})`;

const projectCommandsOf = ({ commands = [] }: Plan, names: readonly ProjectCommand['name'][]): string[] =>
  commands.filter(({ name }) => names.includes(name)).map(lineOf);

/** `--verify` compares the migrated code with the original, so it has nothing to try once the migration is written. */
const trialCheckOf = ({ trial, invocation }: Outcome): string[] => [
  ...(trial?.steps ?? [])
    .filter(({ isWorse }) => isWorse)
    .flatMap((step) => [inline(describeStep(step)), ...(step.output ? [fenced(step.output, 'text')] : [])]),
  '**Done when** the step that the finding names passes in the migrated project. On the code from before the migration, this command repeats the comparison. Add the `--url`, `--header` and `--calls` flags that the server needs.',
  shell(trialCommandFor(invocation, '--dry-run')),
];

export function checkOf({ reasons, findings }: Job, plan: Plan, outcome: Outcome): string[] {
  const [{ transform }] = findings as [Finding];
  if (transform === 'verify') return trialCheckOf(outcome);
  const checks = unique(
    findings.flatMap(({ checkedBy = transform === 'lockfile' ? 'install' : undefined }) =>
      checkedBy ? PROJECT_CHECKS[checkedBy] : [],
    ),
  );
  const conditions = [
    ...checks.map(({ condition }) => condition),
    `\`--check\` no longer lists ${reasons.map(code).join(' or ')}`,
  ];
  const warning =
    checks.length > 0 ? ' `--check` alone cannot tell, because it does not see this job in migrated code.' : '';
  const names = checks.flatMap(({ commands }) => commands);
  return [
    `**Done when** ${conditions.join(' and ')}.${warning}`,
    shell(...projectCommandsOf(plan, names), commandFor(outcome.invocation, '--check')),
  ];
}

/** It has `--allow-dirty`, because the reader has edited files by then. */
export const migrationCommandsOf = (plan: Plan, { invocation }: Outcome): string =>
  shell(commandFor(invocation, '--allow-dirty'), ...projectCommandsOf(plan, ['install']));

export const lastCommandsOf = (plan: Plan, { invocation }: Outcome): string =>
  shell(
    ...projectCommandsOf(plan, ['build', 'typecheck', 'test', 'format', 'lint']),
    commandFor(invocation, '--check'),
  );
