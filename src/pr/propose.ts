// From a plan to a pull request, unless a person has had a say.
import type { Git } from '../git/git.js';
import type { Branch, Remote } from '../git/remote.js';
import type { PullRequest } from '../github/api.js';
import type { Forge } from '../github/locate.js';
import { holdsOthersWork, isCheckedOut, localTipOf, preferEarlier, setLocalTip } from './branch.js';
import { BRANCH, type Commits, type Proposal, type Prospect } from '../report/proposal.js';
import { openPullRequest, placeOf, underPresentName, updatePullRequest, type Told } from './pull-request.js';

/** Limits how many pull requests are opened. */
export interface Allowance {
  isLeft(): boolean;
  /** Resolves to undefined, and does not open it, if none is left. */
  spendOn(open: () => Promise<Told>): Promise<Told | undefined>;
}

export interface Destination {
  remote: Pick<Remote, 'fetch' | 'push'>;
  /** Where the branch was on the remote when the run began. */
  tip: string | undefined;
  /** Undefined where the remote is not on GitHub. */
  forge: Forge | undefined;
}

export interface Proposing {
  git: Git;
  base: Branch;
  /** Whether the user named the base. */
  isBaseChosen: boolean;
  /** Undefined to stop at the local branch. */
  destination: Destination | undefined;
  prospect: Prospect;
  commit(): Promise<Commits>;
  allowance?: Allowance | undefined;
}

const UNLIMITED: Allowance = { isLeft: () => true, spendOn: (open) => open() };

const DEFERRED: Told = { state: 'deferred', message: 'No pull request yet, as --max-prs is reached.' };

async function objectionTo(
  { git, base, isBaseChosen, destination }: Proposing,
  pull: PullRequest | undefined,
  localTip: string | undefined,
): Promise<string | undefined> {
  if (pull?.state === 'closed' && pull.merged_at === null)
    return 'The pull request was closed, so it is left alone. Reopen it to have it updated.';
  if (pull?.state === 'open' && pull.base.ref !== base.name && !isBaseChosen)
    return `The pull request is against \`${pull.base.ref}\`, so it is left alone. Name a base with --base.`;
  if (destination?.tip !== undefined) await destination.remote.fetch({ name: BRANCH, commit: destination.tip });
  const merged = pull?.merged_at ? pull.head.sha : undefined;
  if (await holdsOthersWork(git, destination?.tip, base, merged))
    return `A person has committed to \`${BRANCH}\` on the remote, so it is left alone.`;
  if (await holdsOthersWork(git, localTip, base, merged))
    return `A person has committed to the local branch \`${BRANCH}\`, so it is left alone.`;
  return undefined;
}

async function publish(
  proposing: Proposing,
  commits: Commits,
  forge: Forge | undefined,
  open: PullRequest | undefined,
): Promise<Told> {
  const { base, destination, allowance = UNLIMITED } = proposing;
  if (!destination) return { state: 'committed', message: `Committed to \`${BRANCH}\`, and pushed nothing.` };
  const { remote, tip: seen } = destination;
  const push = async (): Promise<void> => {
    if (commits.tip !== seen) await remote.push({ name: BRANCH, commit: commits.tip }, seen);
  };
  if (forge && !open)
    return (await allowance.spendOn(() => push().then(() => openPullRequest(forge, base.name, commits)))) ?? DEFERRED;
  await push();
  if (forge && open) return updatePullRequest(forge, open, base.name, commits, commits.tip !== seen);
  return { state: 'pushed', message: `Pushed \`${BRANCH}\`. The remote is not on GitHub, so open the request there.` };
}

async function decide(proposing: Proposing): Promise<Told> {
  const { git, destination, prospect, allowance = UNLIMITED } = proposing;
  if (prospect === 'refused') return { state: 'refused', message: 'Nothing was committed, as --verify refused it.' };
  if (prospect === 'nothing') return { state: 'not-needed', message: 'There is nothing to commit.' };

  const forge = destination?.forge && (await underPresentName(destination.forge));
  const pull = await forge?.github.pullRequestFrom(forge.fullName, BRANCH);
  const leftAlone = (message: string): Told => ({ state: 'left-alone', message, ...(pull && placeOf(pull)) });
  const localTip = await localTipOf(git);
  const objection = await objectionTo(proposing, pull, localTip);
  if (objection !== undefined) return leftAlone(objection);
  const open = pull?.state === 'open' ? pull : undefined;
  if (forge && !open && !allowance.isLeft()) return DEFERRED;

  const commits = await proposing.commit();
  const tip = await preferEarlier(git, commits.tip, [destination?.tip, localTip]);
  if (tip !== localTip) {
    if (await isCheckedOut(git))
      return leftAlone(`\`${BRANCH}\` is checked out, so it is left alone. Switch to another branch.`);
    await setLocalTip(git, tip, localTip);
  }
  return publish(proposing, { ...commits, tip }, forge, open);
}

export async function propose(proposing: Proposing): Promise<Proposal> {
  const { state, ...rest } = await decide(proposing);
  return { state, branch: BRANCH, base: proposing.base.name, ...rest };
}
