// The limit of --max-prs. It is counted on disk, so that the count survives a killed run.
import { ProgramError } from '../engine/errors.js';
import { ForgeError } from '../forge/errors.js';
import type { Quota } from '../pr/propose.js';
import type { Store } from './store.js';

/** After any other error the pull request may exist. */
const surelyOpenedNone = (error: unknown): boolean =>
  error instanceof ProgramError || (error instanceof ForgeError && (error.status ?? 500) < 500);

export function quotasFor(store: Store, repos: readonly string[], max: number): (repo: string) => Quota {
  const holders = new Set(repos.filter((repo) => store.hasOpened(repo)));
  return (repo) => {
    const isLeft = (): boolean => holders.size - Number(holders.has(repo)) < max;
    return {
      isLeft,
      async spendOn(open) {
        if (!isLeft()) return undefined;
        holders.add(repo);
        store.setOpened(repo, true);
        return open().catch((error: unknown) => {
          if (surelyOpenedNone(error)) {
            holders.delete(repo);
            store.setOpened(repo, false);
          }
          throw error;
        });
      },
    };
  };
}
