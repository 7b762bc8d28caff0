// The limit of --max-prs. It is counted on disk, so that the count survives a killed run.
import { unique } from '../engine/collections.js';
import { ProgramError } from '../engine/errors.js';
import { ForgeError } from '../forge/errors.js';
import type { Quota } from '../pr/propose.js';
import type { Store } from './store.js';

/** After any other error the pull request may exist. */
const surelyOpenedNone = (error: unknown): boolean =>
  error instanceof ProgramError || (error instanceof ForgeError && (error.status ?? 500) < 500);

/** Each branch of a repository counts once, so that a run which resumes does not pay for it again. */
export function quotasFor(
  store: Store,
  repos: readonly string[],
  max: number,
): (repo: string, branch: string) => Quota {
  let spent = repos.flatMap((repo) => store.openedBranches(repo)).length;
  return (repo, branch) => {
    const earlier = store.openedBranches(repo);
    const withBranch = unique([...earlier, branch]);
    const cost = withBranch.length - earlier.length;
    const isLeft = (): boolean => spent + cost <= max;
    return {
      isLeft,
      async spendOn(open) {
        if (!isLeft()) return undefined;
        spent += cost;
        store.setOpenedBranches(repo, withBranch);
        return open().catch((error: unknown) => {
          if (surelyOpenedNone(error)) {
            spent -= cost;
            store.setOpenedBranches(repo, earlier);
          }
          throw error;
        });
      },
    };
  };
}
