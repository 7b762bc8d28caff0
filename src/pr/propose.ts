// Commits a plan, pushes it and opens its pull request, unless that would undo what a person did.
import type { PullRequest } from '../forge/forge.js';
import type { Git } from '../git/git.js';
import { isPushRejected, type Branch, type Heads, type Remote } from '../git/remote.js';
import { readOwnCommit } from '../git/sealed-commits.js';
import { DEFAULT_BRANCH } from '../report/proposal.js';
import type { CommitOptions, Commits, Conventions, Proposal, ChangeStatus } from '../report/proposal.js';
import { CHOOSE_ANOTHER_BRANCH, assertMayCommitTo, assertNameIsFree, belongsToOthers } from './branch.js';
import { isCheckedOut, localTipOf, preferEarlier, setLocalTip, wasMergedAt } from './branch.js';
import { roomForReport } from './description.js';
import type { EarlierRun } from './dropped-packages.js';
import { findPullRequest, openPullRequest, referenceTo, updatePullRequest } from './pull-request.js';
import type { ProposalResult, PullRequestTarget } from './pull-request.js';

/** Limits how many pull requests are opened. */
export interface Quota {
  isLeft(): boolean;
  /** Resolves to undefined, and does not open it, if none is left. */
  spendOn(open: () => Promise<ProposalResult>): Promise<ProposalResult | undefined>;
}

export interface Destination {
  remote: Pick<Remote, 'fetch' | 'fetchCommit' | 'push'>;
  /** The remote's branches when the run began. */
  heads: Heads;
  /** Undefined where the remote is on neither GitHub nor GitLab. */
  target: PullRequestTarget | undefined;
}

export interface ProposalContext {
  git: Git;
  base: Branch;
  /** Whether the user named the base. */
  isBaseChosen: boolean;
  conventions: Conventions;
  /** Undefined to stop at the local branch. */
  destination: Destination | undefined;
  changeStatus: ChangeStatus;
  commit(options: CommitOptions): Promise<Commits>;
  /** The paths of the packages that an earlier run migrated and this one leaves out. A batch leaves none out. */
  packagesDroppedFrom?(earlier: EarlierRun): Promise<string[]>;
  /** Finds an open pull request that a new one would duplicate. */
  findDuplicate?(target: PullRequestTarget): Promise<PullRequest | undefined>;
  quota?: Quota | undefined;
}

const UNLIMITED: Quota = { isLeft: () => true, spendOn: (open) => open() };

const nounOf = ({ destination }: ProposalContext): string => destination?.target?.forge.host.noun ?? 'pull request';

const remoteTipOf = ({ destination, conventions }: ProposalContext): string | undefined =>
  destination?.heads.branches.get(conventions.branch);

const deferred = (context: ProposalContext): ProposalResult => ({
  state: 'deferred',
  message: `No ${nounOf(context)} was opened yet, because --max-prs is reached.`,
});

const leftAlone = (message: string, pull: PullRequest | undefined): ProposalResult => ({
  state: 'left-alone',
  message,
  ...(pull && referenceTo(pull)),
});

async function packagesDroppedAt(context: ProposalContext, tip: string): Promise<string[]> {
  const { git, destination } = context;
  const own = await readOwnCommit(git, tip);
  if (!own || !context.packagesDroppedFrom) return [];
  // A shallow clone may have the branch without the commit that it started from.
  if (!(await git.commitAt(own.base))) await destination?.remote.fetchCommit(own.base);
  return context.packagesDroppedFrom({ base: own.base, tip });
}

async function reasonToLeaveAlone(
  context: ProposalContext,
  pull: PullRequest | undefined,
  localTip: string | undefined,
): Promise<string | undefined> {
  const { git, base, isBaseChosen, destination } = context;
  const [name, noun] = [context.conventions.branch, nounOf(context)];
  if (pull?.state === 'closed') return `The ${noun} was closed, so nothing was changed. Reopen it to have it updated.`;
  if (pull?.state === 'open' && pull.base !== base.name && !isBaseChosen)
    return `The ${noun} targets \`${pull.base}\`, so nothing was changed. Pass --base to say which branch it should target.`;
  const advice = name === DEFAULT_BRANCH ? 'Delete the branch to start again.' : CHOOSE_ANOTHER_BRANCH;
  const reasonAt = async (commit: string, branch: string): Promise<string | undefined> => {
    if (await belongsToOthers(git, { name, commit }, base, pull))
      return `A person has committed to ${branch}, so nothing was changed. ${advice}`;
    const dropped = wasMergedAt(commit, pull) ? [] : await packagesDroppedAt(context, commit);
    if (dropped.length === 0) return undefined;
    const paths = dropped.map((path) => `\`${path}\``).join(', ');
    return `This run would drop the migration of ${paths} from ${branch}, so nothing was changed. Pass the paths of both runs together, or pass another --branch.`;
  };
  const remoteTip = remoteTipOf(context);
  if (remoteTip !== undefined) {
    await destination!.remote.fetch({ name, commit: remoteTip });
    const reason = await reasonAt(remoteTip, `\`${name}\` on the remote`);
    if (reason !== undefined) return reason;
  }
  return localTip === undefined || localTip === remoteTip
    ? undefined
    : reasonAt(localTip, `the local branch \`${name}\``);
}

async function publish(
  context: ProposalContext,
  commits: Commits,
  open: PullRequest | undefined,
): Promise<ProposalResult> {
  const { base, conventions, destination, quota = UNLIMITED } = context;
  const name = conventions.branch;
  if (!destination) return { state: 'committed', message: `Committed to \`${name}\`, and pushed nothing.` };
  const [{ remote, target }, seen] = [destination, remoteTipOf(context)];
  const push = async (): Promise<void> => {
    if (commits.tip !== seen) await remote.push({ name, commit: commits.tip }, seen);
  };
  const submission = target && { ...target, base: base.name, commits, conventions };
  if (submission && !open)
    return (await quota.spendOn(() => push().then(() => openPullRequest(submission)))) ?? deferred(context);
  await push();
  if (submission && open) {
    // A person may have edited it while the lockfile was refreshed.
    const current = await findPullRequest(submission, name);
    return updatePullRequest(submission, current ?? open, commits.tip !== seen);
  }
  return {
    state: 'pushed',
    message: `Pushed \`${name}\`. Open the request yourself, or name the host: GITLAB_URL and GITLAB_TOKEN for GitLab, GITHUB_API_URL for GitHub Enterprise.`,
  };
}

async function commitAndPublish(
  context: ProposalContext,
  open: PullRequest | undefined,
  localTip: string | undefined,
  omitsWorkflows = false,
): Promise<ProposalResult> {
  const { git, base, conventions, destination } = context;
  const { branch: name, commitMessage: message } = conventions;
  const host = destination?.target?.forge.host;
  const maxBodyBytes = host && roomForReport(host.maxBodyBytes, open?.body);
  const commits = await context.commit({ message, maxBodyBytes, omitsWorkflows });
  if (commits.tip === base.commit && omitsWorkflows)
    return { state: 'refused', message: 'Only workflows have to change, and the remote refused them from this token.' };
  const tip = await preferEarlier(git, commits.tip, [remoteTipOf(context), localTip]);
  if (tip !== localTip) {
    if (await isCheckedOut(git, name))
      return leftAlone(`\`${name}\` is checked out, so nothing was changed. Switch to another branch first.`, open);
    await setLocalTip(git, { name, commit: tip }, localTip);
  }
  try {
    return await publish(context, { ...commits, tip }, open);
  } catch (error) {
    // Only the push shows whether this token may change a workflow.
    if (!commits.changesWorkflows || !isPushRejected(error)) throw error;
    const result = await commitAndPublish(context, open, tip, true);
    if (result.state === 'refused') return result;
    return {
      ...result,
      message: `${result.message} The remote refused the changes in \`.github/workflows\`, so they are left out.`,
    };
  }
}

async function decide(context: ProposalContext): Promise<ProposalResult> {
  const { git, base, conventions, destination, changeStatus, quota = UNLIMITED } = context;
  if (changeStatus === 'refused')
    return {
      state: 'refused',
      message: 'Nothing was committed, because --verify found that the migration makes something worse.',
    };
  if (changeStatus === 'nothing') return { state: 'not-needed', message: 'There is nothing to commit.' };

  assertMayCommitTo(conventions.branch, base, destination?.heads.default);
  await assertNameIsFree(git, conventions.branch, destination?.heads.branches.keys());
  const target = destination?.target;
  const pull = target && (await findPullRequest(target, conventions.branch));
  const localTip = await localTipOf(git, conventions.branch);
  const reason = await reasonToLeaveAlone(context, pull, localTip);
  if (reason !== undefined) return leftAlone(reason, pull);
  const open = pull?.state === 'open' ? pull : undefined;
  const duplicate = target && !open ? await context.findDuplicate?.(target) : undefined;
  if (duplicate)
    return leftAlone(
      `The migration already has an open ${nounOf(context)} from \`${duplicate.branch}\`, so no second one was opened. Pass that name to --branch to update it, or close it first.`,
      duplicate,
    );
  if (target && !open && !quota.isLeft()) return deferred(context);
  return commitAndPublish(context, open, localTip);
}

export async function propose(context: ProposalContext): Promise<Proposal> {
  const { state, ...rest } = await decide(context);
  return { state, branch: context.conventions.branch, base: context.base.name, ...rest };
}
