// The migration's branch, here and on the remote, and whether it is ours to replace.
import { MigrationError } from '../engine/errors.js';
import type { PullRequest } from '../forge/forge.js';
import type { Git } from '../git/git.js';
import type { Branch } from '../git/remote.js';
import { readOwnCommit } from '../git/sealed-commits.js';
import { DEFAULT_BRANCH } from '../report/proposal.js';

export const localTipOf = (git: Git, name: string): Promise<string | undefined> => git.commitAt(`refs/heads/${name}`);

export const isCheckedOut = async (git: Git, name: string): Promise<boolean> =>
  (await git.run(['worktree', 'list', '--porcelain'])).split('\n').includes(`branch refs/heads/${name}`);

export const CHOOSE_ANOTHER_BRANCH = 'Choose another name with --branch, or with "branch" in the config file.';

export function assertMayCommitTo(name: string, base: Branch, defaultBranch?: Branch): void {
  const role = name === base.name ? 'the base' : name === defaultBranch?.name ? 'the default branch' : undefined;
  if (role)
    throw new MigrationError(`\`${name}\` is ${role}, so the migration cannot go there. ${CHOOSE_ANOTHER_BRANCH}`);
}

/** git treats the name of a branch as a path, so `a` and `a/b` cannot both exist. */
export async function assertNameIsFree(git: Git, name: string, onRemote: Iterable<string> = []): Promise<void> {
  const local = (await git.run(['for-each-ref', '--format=%(refname:lstrip=2)', 'refs/heads'])).split('\n');
  const clashes = (other: string): boolean => name.startsWith(`${other}/`) || other.startsWith(`${name}/`);
  const remote = [...onRemote].find(clashes);
  const other = remote ?? local.find(clashes);
  if (other !== undefined)
    throw new MigrationError(
      `git allows no branch \`${name}\` beside the ${remote ? "remote's" : 'local'} branch \`${other}\`. ${CHOOSE_ANOTHER_BRANCH}`,
    );
}

export const wasMergedAt = (commit: string, pull: PullRequest | undefined): pull is PullRequest =>
  pull?.state === 'merged' && pull.headCommit === commit;

/** Whether replacing it would lose a person's work, or take over a branch that people use. */
export async function belongsToOthers(
  git: Git,
  { name, commit }: Branch,
  base: Branch,
  pull: PullRequest | undefined,
): Promise<boolean> {
  if (await readOwnCommit(git, commit)) return false;
  const wasMerged = wasMergedAt(commit, pull);
  // A name that the user chose may be that of a release branch, whose commits the base has too.
  if (name !== DEFAULT_BRANCH) return !(wasMerged && pull.body.includes('mcp-migrate'));
  return !wasMerged && (await git.ask(['merge-base', '--is-ancestor', commit, base.commit])) === undefined;
}

/** An earlier run's commits stay if they have the same tree, base and message, so that checks and approvals on them stay too. */
export async function preferEarlier(git: Git, tip: string, earlier: readonly (string | undefined)[]): Promise<string> {
  const now = await readOwnCommit(git, tip);
  for (const commit of earlier) {
    const then = commit === undefined ? undefined : await readOwnCommit(git, commit);
    if (then && then.tree === now?.tree && then.base === now.base && then.message === now.message) return commit!;
  }
  return tip;
}

/** Fails if the branch has moved since it was `seen`. */
export async function setLocalTip(git: Git, { name, commit }: Branch, seen: string | undefined): Promise<void> {
  await git.run(['update-ref', '-m', 'mcp-migrate pr', `refs/heads/${name}`, commit, seen ?? '']);
}
