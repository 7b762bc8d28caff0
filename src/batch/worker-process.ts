// The process in which one repository is planned and committed. It has no token, and talks to no remote.
import { ProgramError } from '../engine/errors.js';
import { shippedFile } from '../engine/own-package.js';
import { Running, lastLinesOf } from '../engine/processes.js';
import type { TimeLimit } from '../engine/time-limit.js';
import type { MigrationOptions } from '../migration.js';
import type { CommitOptions, Commits, ChangeStatus, Submodule } from '../report/proposal.js';
import type { TrialOptions } from '../verify/trial.js';
import type { Assessment } from './results.js';

/** What is the same for every repository. */
export interface WorkerSettings {
  migration: Omit<MigrationOptions, 'cwd' | 'paths' | 'onProgress'>;
  trial: Pick<TrialOptions, 'start' | 'legacy' | 'timeoutMs' | 'stepTimeoutMs'> | undefined;
  lockfileTimeoutMs: number;
}

export interface WorkerJob extends WorkerSettings {
  checkout: string;
  /** False with --no-config. */
  readsConfigs: boolean;
  /** The folder for its patch and reports. */
  outputDir: string;
}

export type Request =
  { step: 'plan'; job: WorkerJob } | { step: 'commit'; options: CommitOptions; submodules: Submodule[] };

export interface Progress {
  assessment: Assessment;
  changeStatus: ChangeStatus;
  commits?: Commits;
}

export type Reply = Progress | { failure: string; output: string };

export class Worker {
  private readonly running: Running;

  /** The worker keeps its temporary files in `tmp`, which the caller removes even if the worker is killed. */
  constructor(
    tmp: string,
    private readonly limit: TimeLimit,
  ) {
    const args = [shippedFile('dist/programs/batch/worker.js')];
    this.running = new Running({ program: process.execPath, args, env: { TMPDIR: tmp }, hasChannel: true });
    this.running.keep(this.running.child.stdout);
  }

  async ask(request: Request): Promise<Progress> {
    const { child, ended } = this.running;
    const answered = new Promise<Reply>((resolve) => child.once('message', resolve));
    const crashed = ended.then((ending): Reply => {
      const { output } = this.running;
      const failure = /heap out of memory/.test(output) ? 'ran out of memory' : ending;
      return { failure: `The process that migrates this repository ${failure}.`, output: lastLinesOf(output) };
    });
    // A process that is gone shows in `crashed`.
    child.send(request, () => {});
    const reply = await this.limit.spend(`the ${request.step}`, Promise.race([answered, crashed]));
    if ('failure' in reply) throw new ProgramError(reply.failure, reply.output);
    return reply;
  }

  stop(): Promise<void> {
    if (this.running.child.connected) this.running.child.disconnect();
    return this.running.stop();
  }
}
