// The migration's branch, here and on the remote, and whether it is ours to replace.
import type { Git } from '../git/git.js';
import type { Branch } from '../git/remote.js';
import { readOwnCommit } from '../git/sealed-commits.js';
import { BRANCH } from '../report/proposal.js';

const REF = `refs/heads/${BRANCH}`;

export const localTipOf = (git: Git): Promise<string | undefined> => git.commitAt(REF);

export const isCheckedOut = async (git: Git): Promise<boolean> =>
  (await git.run(['worktree', 'list', '--porcelain'])).split('\n').includes(`branch ${REF}`);

/** Whether replacing it would lose a person's work. `merged` is the last commit of a merged pull request. */
export async function holdsOthersWork(
  git: Git,
  tip: string | undefined,
  base: Branch,
  merged: string | undefined,
): Promise<boolean> {
  if (tip === undefined || tip === merged || (await readOwnCommit(git, tip))) return false;
  return (await git.ask(['merge-base', '--is-ancestor', tip, base.commit])) === undefined;
}

/** An earlier run's commits stay if they say the same, so that checks and approvals on them stay too. */
export async function preferEarlier(git: Git, tip: string, earlier: readonly (string | undefined)[]): Promise<string> {
  const now = await readOwnCommit(git, tip);
  for (const commit of earlier) {
    const then = commit === undefined ? undefined : await readOwnCommit(git, commit);
    if (then && then.tree === now?.tree && then.base === now.base) return commit!;
  }
  return tip;
}

/** Fails if the branch has moved since it was `seen`. */
export async function setLocalTip(git: Git, tip: string, seen: string | undefined): Promise<void> {
  await git.run(['update-ref', '-m', 'mcp-migrate pr', REF, tip, seen ?? '']);
}
