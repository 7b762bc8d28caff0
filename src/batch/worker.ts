// The program that worker-process.ts starts.
import fs from 'node:fs';
import path from 'node:path';
import { configFileIn } from '../config/files.js';
import { unusedConfigFile } from '../config/unused.js';
import { MigrationError, ProgramError, explanationOf } from '../engine/errors.js';
import { basename } from '../engine/paths.js';
import { Git } from '../git/git.js';
import type { Migration } from '../migration.js';
import { CheckoutMigration } from '../pr/checkout-migration.js';
import { formatReport } from '../report/formats.js';
import { NO_CALLS } from '../verify/calls-file.js';
import { otherServersIn, type OtherServer } from './other-languages.js';
import { OUTPUT_FILES, assess, type OutputKind } from './results.js';
import type { WorkerJob, Progress, Reply, Request } from './worker-process.js';

let current: { job: WorkerJob; migration: CheckoutMigration; otherServers: OtherServer[] };

/** A repository gets one pull request, so it has one config: that at its top. */
function assertOneConfig(migration: Migration): void {
  const own = configFileIn(migration.plan.cwd);
  const unused = unusedConfigFile(migration, own && basename(own));
  if (unused === undefined) return;
  throw new MigrationError(
    `The migration would reach files that belong to the config ${unused}, and \`batch\` reads only the one at the top of a repository. Move its options there, or run \`mcp-migrate pr\` for each package, or pass --no-config.`,
  );
}

function open({ checkout, readsConfigs, migration, trial, lockfileTimeoutMs }: WorkerJob): Promise<CheckoutMigration> {
  const defaults = { paths: [], urls: [], headers: {}, script: NO_CALLS, onProgress: (): void => {} };
  return CheckoutMigration.open(new Git(checkout), {
    migration: { ...migration, cwd: checkout },
    trial: trial && { ...defaults, ...trial },
    lockfileTimeoutMs,
    ...(readsConfigs && { onPlanned: assertOneConfig }),
  });
}

function saveOutputs(dir: string, { plan, outcome, lockfileOutput }: CheckoutMigration): void {
  const save = (kind: OutputKind, text: string): void => fs.writeFileSync(path.join(dir, OUTPUT_FILES[kind]), text);
  if (plan.files.length > 0) save('patch', formatReport(plan, 'diff', outcome));
  for (const format of ['json', 'markdown', 'html'] as const) save(format, formatReport(plan, format, outcome));
  // Its reader may start from the base branch, since it is not known yet whether the commits get pushed.
  if (plan.verdict === 'manual') save('brief', formatReport(plan, 'brief', { ...outcome, isWritten: false }));
  if (lockfileOutput !== '') save('log', `${lockfileOutput}\n`);
}

async function answer(request: Request): Promise<Progress> {
  if (request.step === 'plan') {
    const { job } = request;
    current = { job, migration: await open(job), otherServers: otherServersIn(job.checkout) };
  }
  const { job, migration, otherServers } = current;
  const commits =
    request.step === 'commit' ? { commits: await migration.commit(request.options, request.submodules) } : {};
  saveOutputs(job.outputDir, migration);
  return { assessment: assess(migration.plan, otherServers), changeStatus: migration.changeStatus, ...commits };
}

const failureOf = (error: unknown): Reply => ({
  failure: explanationOf(error),
  output: error instanceof ProgramError ? error.output : '',
});

process.on('message', async (request: Request) => process.send!(await answer(request).catch(failureOf)));
process.on('disconnect', () => process.exit());
