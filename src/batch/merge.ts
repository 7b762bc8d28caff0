// Joins the folders of several batches.
import fs from 'node:fs';
import { unique } from '../engine/collections.js';
import { MigrationError } from '../engine/errors.js';
import { shardOf } from './list.js';
import type { Fleet, RepoResult } from './results.js';
import { Store, type State, type StoredResult } from './store.js';
import { writeSummary } from './summary.js';

interface Part {
  store: Store;
  state: State;
  repos: ReadonlySet<string>;
}

function partAt(dir: string, out: string): Part {
  const store = new Store(dir);
  const state = store.readState();
  if (!state) throw new MigrationError(`${dir} has no state.json, so it is not the --out folder of a batch.`);
  if (fs.existsSync(out) && fs.realpathSync.native(out) === fs.realpathSync.native(dir))
    throw new MigrationError(
      `${dir} is one of the folders to merge, so it cannot be --out too. Choose another folder.`,
    );
  return { store, state, repos: new Set(state.repos) };
}

const isIn = ({ state: { shard }, repos }: Part, repo: string): boolean =>
  repos.has(repo) && (!shard || shardOf(repo, shard.count) === shard.index);

/** If several folders have a result, the one that was given last wins. */
function findResult(parts: readonly Part[], repo: string): { from: Store; stored: StoredResult } | undefined {
  for (const { store, state } of parts.filter((part) => isIn(part, repo)).reverse()) {
    const stored = store.readResult(repo);
    if (stored?.run === state.run) return { from: store, stored };
  }
  return undefined;
}

function causeOfGap(parts: readonly Part[], repo: string): string {
  const owner = parts.find((part) => isIn(part, repo));
  if (owner) return `The batch in ${owner.store.dir} has no complete result for this repository. Run that batch again.`;
  const { count } = parts.find(({ repos }) => repos.has(repo))!.state.shard!;
  return `This repository is in shard ${shardOf(repo, count)}/${count}, which has no results here. Run that shard, and merge its folder too.`;
}

/** Every repository of the lists is in the result: one that no folder has is `failed`. */
export function mergeBatches(dirs: readonly string[], out: string): Fleet {
  const parts = dirs.map((dir) => partAt(dir, out));
  const repos = unique(parts.flatMap(({ state }) => state.repos));
  const store = new Store(out);
  const run = store.begin(repos);
  const results = repos.map((repo): RepoResult => {
    const found = findResult(parts, repo);
    const result = found?.stored.result ?? { repo, status: 'failed', cause: causeOfGap(parts, repo), outputs: {} };
    store.clear(repo);
    for (const name of Object.values(result.outputs)) fs.copyFileSync(found!.from.pathOf(name), store.pathOf(name));
    const opened = parts.flatMap((part) => (isIn(part, repo) ? part.store.openedBranches(repo) : []));
    store.setOpenedBranches(repo, unique([...store.openedBranches(repo), ...opened]));
    store.writeResult({ run, settings: found?.stored.settings, result });
    return result;
  });
  return writeSummary(store, results);
}
