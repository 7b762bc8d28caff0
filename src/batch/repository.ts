// One repository of a batch, from the list's entry to its stored result.
import fs from 'node:fs';
import path from 'node:path';
import { ProgramError, explanationOf } from '../engine/errors.js';
import { join } from '../engine/paths.js';
import { TimeLimit } from '../engine/time-limit.js';
import { Git } from '../git/git.js';
import { Remote, baseAmong, type Branch } from '../git/remote.js';
import type { GitHub } from '../github/api.js';
import { BRANCH } from '../report/proposal.js';
import { propose, type Allowance, type Destination } from '../pr/propose.js';
import type { Entry } from './list.js';
import { OUTPUT_FILES, type RepoResult } from './results.js';
import { removeQuietly } from './scratch.js';
import { sourceOf } from './source.js';
import type { Store } from './store.js';
import { Worker, type Settings } from './worker-process.js';

export interface Context {
  store: Store;
  run: string;
  scratch: string;
  github: GitHub;
  settings: Settings;
  /** Of the tool's version and of every option that bears on a result. */
  digest: string;
  base: string | undefined;
  timeoutMs: number;
  /** Undefined in a dry run. */
  allowanceFor: ((repo: string) => Allowance) | undefined;
}

export interface Handled {
  result: RepoResult;
  isReused: boolean;
}

type Found = Omit<RepoResult, 'repo' | 'outputs'>;

/** What may go better next time with nothing changed. */
const isWorthRetrying = ({ status, pullRequest, blockers = [] }: RepoResult): boolean =>
  status === 'failed' || pullRequest?.state === 'deferred' || blockers.some(({ reason }) => reason === 'not-refreshed');

/** The HTML report is named after the folder. */
const folderNameOf = (url: string): string => /([a-z\d][\w.-]*?)(?:\/?\.git)?\/?$/i.exec(url)?.[1] ?? 'project';

class Visit {
  private readonly home: string;
  private readonly limit: TimeLimit;
  private readonly git: Git;

  constructor(
    private readonly entry: Entry,
    private readonly context: Context,
  ) {
    this.home = fs.mkdtempSync(join(context.scratch, 'r'));
    this.limit = new TimeLimit(context.timeoutMs);
    this.git = new Git(this.home, { limit: this.limit });
  }

  async handle(): Promise<Handled> {
    const { store, run, digest } = this.context;
    const { repo } = this.entry;
    const earlier = store.readResult(repo);
    const reusable = earlier?.settings === digest ? earlier.result : undefined;
    const found = await this.examine(reusable)
      .catch((error: unknown) => this.failure(error))
      .finally(() => removeQuietly(this.home));
    const result = { repo, ...found, outputs: store.outputsOf(repo) };
    store.writeResult({ run, settings: isWorthRetrying(result) ? undefined : digest, result });
    return { result, isReused: found === reusable };
  }

  private async examine(reusable: RepoResult | undefined): Promise<Found> {
    const { store, github, allowanceFor } = this.context;
    const { url, forge } = await sourceOf(this.entry, this.git, github, allowanceFor !== undefined);
    const remote = new Remote(this.git, url, github.host);
    const heads = await remote.heads();
    const base = heads.default || heads.branches.size > 0 ? baseAmong(heads, this.context.base) : undefined;
    if (reusable && reusable.commit === base?.commit) return reusable;

    const outputDir = store.clear(this.entry.repo);
    if (!base) return { status: 'no-server' };
    const checkout = this.git.in(join(this.home, 'clone', folderNameOf(url)));
    await remote.cloneInto(checkout.dir, base.name);
    const origin = new Remote(checkout, 'origin', github.host);
    const destination: Destination = {
      remote: { fetch: (branch) => origin.fetch(branch, ['--depth=1']), push: (...args) => origin.push(...args) },
      tip: heads.branches.get(BRANCH),
      forge,
    };
    // The branch may have moved since it was listed.
    const commit = await checkout.run(['rev-parse', 'HEAD']);
    return this.migrate(checkout, { ...base, commit }, destination, path.resolve(outputDir));
  }

  private async migrate(checkout: Git, base: Branch, destination: Destination, outputDir: string): Promise<Found> {
    const { settings, allowanceFor } = this.context;
    const worker = new Worker(this.home, this.limit);
    try {
      let progress = await worker.ask({ step: 'plan', job: { ...settings, checkout: checkout.dir, outputDir } });
      const pullRequest =
        allowanceFor &&
        (await propose({
          git: checkout,
          base,
          isBaseChosen: this.context.base !== undefined,
          destination,
          prospect: progress.prospect,
          commit: async () => (progress = await worker.ask({ step: 'commit' })).commits!,
          allowance: allowanceFor(this.entry.repo),
        }));
      return { ...progress.assessment, commit: base.commit, ...(pullRequest && { pullRequest }) };
    } finally {
      await worker.stop();
    }
  }

  private failure(error: unknown): Found {
    const dir = this.context.store.clear(this.entry.repo);
    if (error instanceof ProgramError && error.output !== '')
      fs.writeFileSync(path.join(dir, OUTPUT_FILES.log), `${error.output}\n`);
    const cause = explanationOf(error).replaceAll(`${this.home}/clone/`, '');
    return { status: 'failed', cause };
  }
}

export const handleRepository = (entry: Entry, context: Context): Promise<Handled> =>
  new Visit(entry, context).handle();
