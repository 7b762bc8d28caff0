// One repository of a batch, from the list's entry to its stored result.
import fs from 'node:fs';
import path from 'node:path';
import { CONFIG_FILE, configFileIn, readConfig } from '../config/files.js';
import type { Config } from '../config/keys.js';
import { ProgramError, explanationOf } from '../engine/errors.js';
import { join } from '../engine/paths.js';
import { TimeLimit } from '../engine/time-limit.js';
import type { Forges, Location } from '../forge/forges.js';
import { Git } from '../git/git.js';
import { Remote, baseAmong, type Branch, type Heads } from '../git/remote.js';
import { propose, type Quota } from '../pr/propose.js';
import { findOpenMigration, type PullRequestTarget } from '../pr/pull-request.js';
import { fetchSubmodules } from '../pr/submodules.js';
import type { Conventions, Submodule } from '../report/proposal.js';
import type { Entry } from './list.js';
import { OUTPUT_FILES, type RepoResult } from './results.js';
import { removeQuietly } from './scratch.js';
import { sourceOf, type Source } from './source.js';
import type { Store } from './store.js';
import { Worker, type WorkerSettings } from './worker-process.js';

/** What a repository's own config file may change. */
export interface RepositoryOptions {
  conventions: Conventions;
  settings: WorkerSettings;
}

export interface OwnConfigs {
  /** The options that flags have set, which no file changes. */
  givenFlags: string[];
  optionsWith(config: Config): RepositoryOptions;
}

export interface Context extends RepositoryOptions {
  store: Store;
  run: string;
  scratch: string;
  forges: Forges;
  /** Undefined if the repositories' config files are not read. */
  ownConfigs: OwnConfigs | undefined;
  /** A digest of the tool's version and of every option that affects a result. */
  digest: string;
  base: string | undefined;
  timeoutMs: number;
  /** Undefined in a dry run. */
  quotaFor: ((repo: string, branch: string) => Quota) | undefined;
}

export interface Handled {
  result: RepoResult;
  isReused: boolean;
}

type Examined = Omit<RepoResult, 'repo' | 'outputs'>;

/** Whether a later run may get a better result, though the repository and the options are the same. */
const isWorthRetrying = ({ status, pullRequest, blockers = [] }: RepoResult): boolean =>
  status === 'failed' ||
  pullRequest?.state === 'deferred' ||
  pullRequest?.state === 'left-alone' ||
  blockers.some(({ reason }) => reason === 'not-refreshed' || reason === 'not-pushed');

/** The HTML report is named after the folder. */
const folderNameOf = (url: string): string => /([a-z\d][\w.-]*?)(?:\/?\.git)?\/?$/i.exec(url)?.[1] ?? 'project';

/** The pull request goes to the repository that the list names, also if that is a fork. */
async function targetAt(forges: Forges, { host, fullName }: Location): Promise<PullRequestTarget> {
  const forge = await forges.clientOf(host);
  const repository = await forge.repository(fullName);
  return { forge, route: { source: repository, target: repository } };
}

class RepositoryRun {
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

  private async examine(reusable: RepoResult | undefined): Promise<Examined> {
    const { store, forges, conventions, quotaFor } = this.context;
    const source = await sourceOf(this.entry, this.git, forges, quotaFor !== undefined);
    const remote = new Remote(this.git, source.url, forges.logins);
    const heads = await remote.heads(conventions.branch);
    const base = heads.default || heads.branches.size > 0 ? baseAmong(heads, this.context.base) : undefined;
    if (reusable && reusable.commit === base?.commit) return reusable;

    const outputDir = store.clear(this.entry.repo);
    if (!base) return { status: 'no-server' };
    const checkout = this.git.in(join(this.home, 'clone', folderNameOf(source.url)));
    await remote.cloneInto(checkout.dir, base.name);
    // The branch may have moved since it was listed.
    const commit = await checkout.run(['rev-parse', 'HEAD']);
    const options = this.optionsIn(checkout);
    const { branch } = options.conventions;
    const withBranch = branch === conventions.branch ? heads : await remote.heads(branch);
    return this.migrate(checkout, { ...base, commit }, source, withBranch, path.resolve(outputDir), options);
  }

  private optionsIn({ dir }: Git): RepositoryOptions {
    const { ownConfigs } = this.context;
    const file = ownConfigs && configFileIn(dir);
    return file ? ownConfigs.optionsWith(readConfig(file, CONFIG_FILE)) : this.context;
  }

  private async migrate(
    checkout: Git,
    base: Branch,
    source: Source,
    heads: Heads,
    outputDir: string,
    { settings, conventions }: RepositoryOptions,
  ): Promise<Examined> {
    const { store, forges, quotaFor, ownConfigs } = this.context;
    const { repo } = this.entry;
    const worker = new Worker(this.home, this.limit);
    try {
      let progress = await worker.ask({
        step: 'plan',
        job: { ...settings, checkout: checkout.dir, readsConfigs: ownConfigs !== undefined, outputDir },
      });
      if (!quotaFor) return { ...progress.assessment, commit: base.commit };

      const origin = new Remote(checkout, 'origin', forges.logins);
      let submodules: Submodule[] | undefined;
      const pullRequest = await propose({
        git: checkout,
        base,
        isBaseChosen: this.context.base !== undefined,
        conventions,
        destination: {
          remote: {
            fetch: (branch) => origin.fetch(branch, ['--depth=1']),
            fetchCommit: (commit) => origin.fetchCommit(commit),
            push: (...args) => origin.push(...args),
          },
          heads,
          target:
            source.location && progress.changeStatus === 'changes'
              ? await targetAt(forges, source.location)
              : undefined,
        },
        changeStatus: progress.changeStatus,
        commit: async (options) => {
          submodules ??= await fetchSubmodules({ git: checkout, url: source.url }, forges.logins, this.home);
          progress = await worker.ask({ step: 'commit', options, submodules });
          return progress.commits!;
        },
        findDuplicate: (target) => findOpenMigration(target, base.name, store.openedBranches(repo)),
        quota: quotaFor(repo, conventions.branch),
      });
      return { ...progress.assessment, commit: base.commit, pullRequest };
    } finally {
      await worker.stop();
    }
  }

  private failure(error: unknown): Examined {
    const dir = this.context.store.clear(this.entry.repo);
    if (error instanceof ProgramError && error.output !== '')
      fs.writeFileSync(path.join(dir, OUTPUT_FILES.log), `${error.output}\n`);
    const cause = explanationOf(error).replaceAll(`${this.home}/clone/`, '');
    return { status: 'failed', cause };
  }
}

export const handleRepository = (entry: Entry, context: Context): Promise<Handled> =>
  new RepositoryRun(entry, context).handle();
