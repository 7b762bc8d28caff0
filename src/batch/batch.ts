// Many repositories, side by side.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import pLimit from 'p-limit';
import { MigrationError, messageOf } from '../engine/errors.js';
import { VERSION } from '../engine/own-package.js';
import type { Forges } from '../forge/forges.js';
import type { Host } from '../forge/hosts.js';
import type { Conventions } from '../report/proposal.js';
import { quotasFor } from './quota.js';
import { shardOf, type Entry, type Shard } from './list.js';
import { handleRepository, type Handled, type OwnConfigs } from './repository.js';
import type { Fleet } from './results.js';
import { inScratchFor } from './scratch.js';
import { Store } from './store.js';
import { writeSummary } from './summary.js';
import type { WorkerSettings } from './worker-process.js';

export interface BatchOptions {
  out: string;
  shard: Shard | undefined;
  forges: Forges;
  conventions: Conventions;
  settings: WorkerSettings;
  ownConfigs: OwnConfigs | undefined;
  base: string | undefined;
  isProposing: boolean;
  maxPullRequests: number;
  concurrency: number;
  timeoutMs: number;
  onResult(handled: Handled, done: number, total: number): void;
}

function textOfCodemod(file: string): string {
  try {
    return fs.readFileSync(file, 'utf8');
  } catch (error) {
    throw new MigrationError(`The codemod ${file} cannot be read (${messageOf(error)}).`);
  }
}

function digestOf({ settings, base, isProposing, forges, conventions, ownConfigs }: BatchOptions): string {
  const codemods = settings.migration.codemods?.map(textOfCodemod);
  const hosts = Object.values(forges.hosts).map(({ apiUrl, isSetUp }: Host) => isSetUp && apiUrl);
  const inputs = [VERSION, settings.migration, settings.trial, codemods, base, isProposing && [hosts, conventions]];
  return createHash('sha256')
    .update(JSON.stringify([...inputs, ownConfigs?.givenFlags]))
    .digest('hex');
}

export function runBatch(all: readonly Entry[], options: BatchOptions): Promise<Fleet> {
  const { out, shard, isProposing, maxPullRequests } = options;
  const entries = all.filter(({ repo }) => !shard || shardOf(repo, shard.count) === shard.index);
  const [store, digest, repos] = [new Store(out), digestOf(options), all.map(({ repo }) => repo)];
  return inScratchFor(out, async (scratch) => {
    const run = store.begin(repos, shard);
    const quotaFor = isProposing ? quotasFor(store, repos, maxPullRequests) : undefined;
    const context = { ...options, store, run, scratch, digest, quotaFor };
    const inTurn = pLimit(options.concurrency);
    let done = 0;
    const results = await inTurn
      .map(entries, async (entry) => {
        const handled = await handleRepository(entry, context);
        options.onResult(handled, ++done, entries.length);
        return handled.result;
      })
      // Only a result that cannot be stored gets here, and the next would fare no better.
      .finally(() => inTurn.clearQueue());
    return writeSummary(store, results, shard);
  });
}
