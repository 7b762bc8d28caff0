// The remaining jobs, for a colleague or a coding agent who has nothing else to go on.
import { groupBy, unique } from '../engine/collections.js';
import { VERSION } from '../engine/own-package.js';
import { basename, relative } from '../engine/paths.js';
import type { Finding, Plan } from '../engine/plan.js';
import { checkOf, lastCommandsOf, migrationCommandsOf, shell } from './brief-checks.js';
import { commandFor } from './command-line.js';
import { toolOrderNoteOf } from './consequences.js';
import { excerptOf } from './excerpt.js';
import { jobsOf, type Job } from './jobs.js';
import { code, fenced, inline } from './markdown-text.js';
import { headlineOf, installCommandsOf, routineChangesOf, type Outcome } from './outcome.js';
import type { ProposalState } from './proposal.js';
import { descriptionOf, nameOfReason } from './reasons.js';
import { supportCodeOf } from './support-code.js';
import { atLevel, count } from './text.js';

const BACKGROUND = `\`mcp-migrate\` moves an MCP server from \`@modelcontextprotocol/sdk\` (SDK v1) to \`@modelcontextprotocol/server\` and its sibling packages (SDK v2), so that it serves clients of protocol revision 2026-07-28 beside its old ones, which the SDK calls legacy clients. The new clients send no \`initialize\` and have no session. Over HTTP, each of their requests gets a new server from a factory.`;

const RULES = [
  'Change only what a job asks for. `mcp-migrate` rewrites the imports, the registrations and the serving code itself.',
  'Each example shows the kind of change. Adapt it to the names and the behaviour of this project.',
  'Add a `// mcp-migrate` comment only where a job offers one, and only once you have checked that what it claims is true. Put it above the line that is marked with `>`.',
  'Delete a `// mcp-migrate-manual` comment only once its job is done.',
  'If you choose a flag that a job offers, add it to every `mcp-migrate` command below.',
  '`--check` exits with status 1 until the whole migration is done. For a single job, go by the findings that it lists.',
];

const ON_BRANCH: readonly ProposalState[] = ['opened', 'updated', 'unchanged', 'pushed', 'committed'];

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
    ...toolOrderNoteOf(plan).map(inline),
    ...(support ? [inline(support.summary), bulleted(support.purposes.map(inline))] : []),
  ];
}

function preparation(plan: Plan, outcome: Outcome): string[] {
  const { root, proposal, isWritten, installs, invocation } = outcome;
  const folder = relative(root, plan.cwd);
  const isOnBranch = isWritten && proposal !== undefined && ON_BRANCH.includes(proposal.state);
  const isPending = plan.files.length > 0 && (proposal ? !isOnBranch : !isWritten);
  return [
    '## Before you start',
    `You need \`mcp-migrate\` ${VERSION} or later. Paths and commands start from ${folder === '' ? 'the top' : `the folder ${code(folder)}`} of ${code(basename(root))}.`,
    ...(isOnBranch ? [`Check out the branch ${code(proposal.branch)}.`] : []),
    ...(isPending
      ? [
          plan.verdict === 'manual'
            ? 'Apply the migration first, because the line numbers and the code below are those of the migrated files. It changes nothing if it has been applied already, and exits with status 1 while jobs remain.'
            : 'Apply the migration. It changes nothing if it has been applied already.',
          shell(commandFor(invocation)),
        ]
      : []),
    ...(installs.length > 0 ? [inline(`Run ${installCommandsOf(outcome)} to install the new dependencies.`)] : []),
    ...(plan.verdict === 'manual' ? ['While you work:', bulleted(RULES)] : []),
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

function jobSection(plan: Plan, outcome: Outcome, job: Job, number: number): string[] {
  const { findings, example } = job;
  const meanings = unique(findings.flatMap((finding) => descriptionOf(finding)?.meaning ?? []));
  return [
    `## Job ${number}: ${namesOf(job)}`,
    ...(isOnV1(job)
      ? ['This job keeps the server on SDK v1. Do it with the API of v1, which `mcp-migrate` then converts.']
      : []),
    ...(meanings.length > 0 ? [`**Why:** ${meanings.join(' ')}`] : []),
    ...placesOf(plan, findings),
    ...(example ? [`**What to do:** ${example.advice}`, fenced(example.diff, 'diff')] : []),
    ...checkOf(job, plan, outcome),
  ];
}

const isOnV1 = ({ findings }: Job): boolean =>
  findings.some(({ blocks, isForecast }) => blocks === 'sdk' && !isForecast);

/** The jobs after the blockers are about migrated code, so the migration runs in between. */
function jobSections(plan: Plan, outcome: Outcome, jobs: readonly Job[]): string[] {
  const firstOnV2 = jobs.findLastIndex(isOnV1) + 1;
  const migration = [
    '## Run the migration',
    'The server can now move to SDK v2. The line numbers of the next jobs are from before this step, so take the new ones from its output.',
    migrationCommandsOf(plan, outcome),
  ];
  return jobs.flatMap((job, index) => [
    ...(index > 0 && index === firstOnV2 ? migration : []),
    ...jobSection(plan, outcome, job, index + 1),
  ]);
}

const lastSteps = (plan: Plan, outcome: Outcome): string[] => [
  '## Finish',
  ...(plan.verdict === 'manual'
    ? [
        'Run the migration again, which rewrites the code that the jobs were holding back. It may uncover more jobs: add `--format brief` to get them in this form.',
        migrationCommandsOf(plan, outcome),
      ]
    : []),
  "The migration is complete when `--check` exits with status 0, and the project's build and tests have no new failure.",
  lastCommandsOf(plan, outcome),
  'To check the running server with both old and new clients, use `mcp-migrate verify -- <command that starts it>` for stdio, or `mcp-migrate verify --url <endpoint>` for HTTP.',
];

function reviewSection(plan: Plan): string[] {
  const items = atLevel(plan, 'review').map(
    (finding) => `${placeOf(finding)} (${code(nameOfReason(finding))}): ${inline(finding.message)}`,
  );
  return items.length > 0 ? ['## To review', 'These are not jobs: the code works as it is.', bulleted(items)] : [];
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
    ...jobSections(plan, outcome, jobs),
    ...(hasWork ? lastSteps(plan, outcome) : []),
    ...reviewSection(plan),
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}
