// The remaining jobs, for a colleague or a coding agent who has nothing else to go on.
import { groupBy, unique } from '../engine/collections.js';
import { VERSION } from '../engine/own-package.js';
import { basename, relative } from '../engine/paths.js';
import type { Plan } from '../engine/plan.js';
import { commandFor, trialCommandFor } from './command-line.js';
import { excerptOf } from './excerpt.js';
import { jobsOf, type Finding, type Job } from './jobs.js';
import { code, fenced, inline } from './markdown-text.js';
import { describeStep, headlineOf, installCommandsOf, routineChangesOf, type Outcome } from './outcome.js';
import { descriptionOf, nameOfReason } from './reasons.js';
import { supportCodeOf } from './support-code.js';
import { atLevel, count } from './text.js';

const BACKGROUND = `\`mcp-migrate\` moves an MCP server from \`@modelcontextprotocol/sdk\` (SDK v1) to \`@modelcontextprotocol/server\` and its sibling packages (SDK v2), so that it serves clients of protocol revision 2026-07-28 beside its old ones. These new clients send no \`initialize\` and have no session. Over HTTP, each of their requests gets a new server from a factory.`;

const RULES = [
  'Change only what a job asks for. `mcp-migrate` rewrites the imports, the registrations and the serving code itself.',
  'Each example shows the kind of change. Adapt it to the names and the behaviour of this project.',
  'Add a `// mcp-migrate` comment only where a job offers one, and only once you have checked that what it claims is true.',
];

const shell = (command: string): string => fenced(command, 'sh');

const bulleted = (items: readonly string[]): string => items.map((item) => `- ${item}`).join('\n');

const placeOf = ({ file, migrated }: Finding): string => code(`${file}:${migrated.line}`);

const namesOf = ({ reasons }: Job): string => reasons.map(code).join(', ');

function sizeOf(findings: readonly Finding[]): string {
  const files = unique(findings.map(({ file }) => file));
  return `${count(findings.length, 'place')} in ${files.length === 1 ? code(files[0]!) : count(files.length, 'file')}`;
}

function workDone(plan: Plan, { isWritten }: Outcome): string[] {
  if (plan.files.length === 0) return [];
  const support = supportCodeOf(plan);
  return [
    `## What \`mcp-migrate\` ${isWritten ? 'did' : 'does for you'}`,
    bulleted(routineChangesOf(plan).map(({ summary, amount }) => `${summary} (${count(amount, 'change')}).`)),
    ...(support ? [inline(support.summary), bulleted(support.purposes.map(inline))] : []),
  ];
}

function preparation(plan: Plan, outcome: Outcome): string[] {
  const { root, proposal, isWritten, installs, invocation } = outcome;
  const folder = relative(root, plan.cwd);
  const isPending = !isWritten && plan.files.length > 0;
  return [
    '## Before you start',
    `You need \`mcp-migrate\` ${VERSION} or later. Paths and commands start from ${folder === '' ? 'the top' : `the folder ${code(folder)}`} of ${code(basename(root))}.`,
    ...(proposal && isWritten ? [`Check out the branch ${code(proposal.branch)}.`] : []),
    ...(isPending
      ? [
          'Apply the migration first, because the line numbers and the code below are those of the migrated files. It exits with status 1 while jobs remain.',
          shell(commandFor(invocation)),
        ]
      : []),
    ...(installs.length > 0 ? [inline(`Run ${installCommandsOf(outcome)} to install the new dependencies.`)] : []),
    bulleted(RULES),
  ];
}

const placesOf = (plan: Plan, findings: readonly Finding[]): string[] =>
  [...groupBy(findings, ({ message }) => message)].flatMap(([message, alike]) => [
    `**Finding:** ${inline(message)}`,
    ...alike.flatMap((finding) => {
      const excerpt = excerptOf(plan, finding);
      return [placeOf(finding), ...(excerpt === undefined ? [] : [fenced(excerpt, 'text')])];
    }),
  ]);

/** `--verify` compares the migrated code with the original, so it has nothing to try once the migration is written. */
const trialCheckOf = ({ trial, invocation }: Outcome): string[] => [
  ...(trial?.steps ?? [])
    .filter(({ isWorse }) => isWorse)
    .flatMap((step) => [inline(describeStep(step)), ...(step.output ? [fenced(step.output, 'text')] : [])]),
  '**Done when** the step that the finding names passes in the migrated project. On the code from before the migration, this command repeats the comparison. Add the `--url`, `--header` and `--calls` flags that the server needs.',
  shell(trialCommandFor(invocation, '--dry-run')),
];

const UNSEEN_BY_CHECK = {
  build: "the project's build passes",
  tests: "the project's tests pass",
  lint: "the project's linter passes",
  install: 'the install succeeds',
};

function checkOf(job: Job, outcome: Outcome): string[] {
  const { findings } = job;
  const [{ transform }] = findings as [Finding];
  if (transform === 'verify') return trialCheckOf(outcome);
  if (transform === 'lockfile') return ['**Done when** the install succeeds, and you have committed what it changed.'];
  const unseen = unique(findings.flatMap(({ checkedBy }) => (checkedBy ? UNSEEN_BY_CHECK[checkedBy] : [])));
  const conditions = findings.every(({ checkedBy }) => checkedBy)
    ? `${unseen.join(' and ')}. Once the migration is written, \`--check\` no longer sees this job, and shows only that you added no other`
    : [...unseen, `this command no longer lists ${namesOf(job)}`].join(' and ');
  return [`**Done when** ${conditions}:`, shell(commandFor(outcome.invocation, '--check'))];
}

function jobSection(plan: Plan, outcome: Outcome, job: Job, number: number): string[] {
  const { findings, example } = job;
  const meanings = unique(findings.flatMap((finding) => descriptionOf(finding)?.meaning ?? []));
  return [
    `## Job ${number}: ${namesOf(job)}`,
    ...(meanings.length > 0 ? [`**Why:** ${meanings.join(' ')}`] : []),
    ...placesOf(plan, findings),
    ...(example ? [`**What to do:** ${example.advice}`, fenced(example.diff, 'diff')] : []),
    ...checkOf(job, outcome),
  ];
}

const lastSteps = ({ invocation }: Outcome): string[] => [
  '## Finish',
  'Run the migration again. It rewrites the code that the jobs were holding back, and says if you need to install anything. If it lists new jobs, add `--format brief` to get them in this form.',
  shell(commandFor(invocation, '--allow-dirty')),
  "The migration is complete when the project's build and tests pass, and this command exits with status 0:",
  shell(commandFor(invocation, '--check')),
  'To check the running server with clients of both revisions, use `mcp-migrate verify -- <command that starts it>`, or `mcp-migrate verify --url <endpoint>` for HTTP.',
];

function reviewSection(plan: Plan): string[] {
  const items = atLevel(plan, 'review').map(
    (finding) => `${placeOf(finding)} (${code(nameOfReason(finding))}): ${inline(finding.message)}`,
  );
  return items.length > 0 ? ['## Worth a look', 'These are not jobs: the code works as it is.', bulleted(items)] : [];
}

export function formatBrief(plan: Plan, outcome: Outcome): string {
  const jobs = jobsOf(plan);
  const overview = jobs.map((job, index) => `${index + 1}. ${namesOf(job)}: ${sizeOf(job.findings)}`);
  const hasWork = jobs.length > 0 || plan.files.length > 0;
  const blocks = [
    '# Finish the migration to MCP 2026-07-28',
    BACKGROUND,
    `**${headlineOf(plan, outcome)}**`,
    ...(jobs.length > 0 ? ['Do the jobs in this order:', overview.join('\n')] : ['There are no jobs to do by hand.']),
    ...workDone(plan, outcome),
    ...(hasWork ? preparation(plan, outcome) : []),
    ...jobs.flatMap((job, index) => jobSection(plan, outcome, job, index + 1)),
    ...(jobs.length > 0 ? lastSteps(outcome) : []),
    ...reviewSection(plan),
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}
