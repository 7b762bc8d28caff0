// The program that worker-process.ts starts.
import fs from 'node:fs';
import path from 'node:path';
import { ProgramError, explanationOf } from '../engine/errors.js';
import { Git } from '../git/git.js';
import { CheckoutMigration } from '../pr/checkout-migration.js';
import { formatReport } from '../report/formats.js';
import { NO_CALLS } from '../verify/calls-file.js';
import { otherServersIn, type OtherServer } from './other-languages.js';
import { OUTPUT_FILES, assess, type OutputKind } from './results.js';
import type { WorkerJob, Progress, Reply, Request } from './worker-process.js';

let current: { job: WorkerJob; migration: CheckoutMigration; otherServers: OtherServer[] };

function open({ checkout, migration, trial, lockfileTimeoutMs }: WorkerJob): Promise<CheckoutMigration> {
  const defaults = { paths: [], urls: [], headers: {}, script: NO_CALLS, onProgress: (): void => {} };
  return CheckoutMigration.open(new Git(checkout), {
    migration: { ...migration, cwd: checkout },
    trial: trial && { ...defaults, ...trial },
    lockfileTimeoutMs,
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
