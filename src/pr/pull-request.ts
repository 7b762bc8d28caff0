// Opens the pull request for a branch that has been pushed, or brings the open one up to date.
import { ForgeError, isRefusedWith } from '../forge/errors.js';
import { missingFrom, type Forge, type PullRequest, type Route } from '../forge/forge.js';
import { MANUAL_HEADING } from '../report/markdown.js';
import type { Commits, Conventions, Proposal } from '../report/proposal.js';
import { describeWith, reportIn } from './description.js';

export type ProposalResult = Omit<Proposal, 'branch' | 'base'>;

/** Where the pull request goes. */
export interface PullRequestTarget {
  forge: Forge;
  route: Route;
}

export interface Submission extends PullRequestTarget {
  base: string;
  commits: Commits;
  conventions: Conventions;
}

const TITLE = 'Migrate to MCP 2026-07-28';

export const referenceTo = ({ number, url, isDraft }: PullRequest): Pick<Proposal, 'number' | 'url' | 'draft'> => ({
  number,
  url,
  draft: isDraft,
});

/** Finds an open pull request of ours on whichever branch, by its report or by being on one of `ownBranches`. */
export async function findOpenMigration(
  { forge, route }: PullRequestTarget,
  base: string,
  ownBranches: readonly string[],
): Promise<PullRequest | undefined> {
  const all = await forge.openPullRequestsInto(route, base);
  return all.find(({ branch, body }) => ownBranches.includes(branch) || reportIn(body) !== '');
}

/** The open one, or else the newest. */
export async function findPullRequest(
  { forge, route }: PullRequestTarget,
  branch: string,
): Promise<PullRequest | undefined> {
  const all = (await forge.pullRequestsFrom(route, branch)).sort((a, b) => b.number - a.number);
  return all.find(({ state }) => state === 'open') ?? all[0];
}

/** The `remark` has a space before it. Only the report is escaped, so that a person's "Closes #1" still works. */
function updatedBody({ forge, commits }: Submission, { body }: PullRequest): { body: string; remark: string } {
  const { text, keepsEarlierReport } = describeWith(forge.escapeBody(commits.body), body);
  if (text !== body && Buffer.byteLength(text) > forge.host.maxBodyBytes)
    return { body, remark: ' Its description has no room for the new report, so it is out of date. Shorten it.' };
  const remark = keepsEarlierReport ? ' The earlier report may have your notes, so it is kept below the new one.' : '';
  return { body: text, remark };
}

/** Steps such as adding labels, whose failure is reported but does not fail the run. */
class OptionalSteps {
  hasChanged = false;
  /** Each sentence has a space before it. */
  failures = '';

  /** `step` may resolve to false to say that it had nothing to do. */
  async run(step: Promise<boolean | void>): Promise<boolean> {
    try {
      if ((await step) !== false) this.hasChanged = true;
      return true;
    } catch (error) {
      if (!(error instanceof ForgeError)) throw error;
      this.failures += ` ${error.message}`;
      return false;
    }
  }
}

/** It only adds, so the labels and reviewers that people have set stay. */
async function addLabelsAndReviewers(submission: Submission, pull: PullRequest, steps: OptionalSteps): Promise<void> {
  const { forge, route, conventions } = submission;
  const labels = missingFrom(pull.labels, conventions.labels);
  if (labels.length > 0) await steps.run(forge.addLabels(route, pull, labels));
  // The team's list may include whoever runs the command.
  const reviewers = missingFrom([...pull.reviewers, pull.author], conventions.reviewers);
  if (reviewers.length > 0) await steps.run(forge.addReviewers(route, pull, reviewers));
}

const kindOf = ({ host }: Forge, { isDraft }: PullRequest): string => (isDraft ? `draft ${host.noun}` : host.noun);

export async function updatePullRequest(
  submission: Submission,
  found: PullRequest,
  hasPushed: boolean,
): Promise<ProposalResult> {
  const { forge, route, base, commits, conventions } = submission;
  const [steps, { body, remark }, { title }] = [new OptionalSteps(), updatedBody(submission, found), conventions];
  let pull = found;
  // While the verdict is the same, a person's choice between draft and ready stands.
  const wasManual = reportIn(pull.body).includes(`\n### ${MANUAL_HEADING}`);
  const isDraft = wasManual === commits.isManual ? pull.isDraft : commits.isManual;
  if (isDraft !== pull.isDraft && (await steps.run(forge.setDraft(route, pull, isDraft)))) pull = { ...pull, isDraft };
  const fields = {
    ...(title !== undefined && title !== pull.title && { title }),
    ...(pull.body !== body && { body }),
    ...(pull.base !== base && { base }),
  };
  if (Object.keys(fields).length > 0) pull = await forge.edit(route, pull, fields);
  const isEdited = (['title', 'body', 'base', 'isDraft'] as const).some((field) => pull[field] !== found[field]);
  await addLabelsAndReviewers(submission, pull, steps);
  const [state, summary] =
    hasPushed || isEdited || steps.hasChanged
      ? (['updated', `Updated the ${kindOf(forge, pull)}.`] as const)
      : (['unchanged', `The ${forge.host.noun} already has these changes.`] as const);
  return { ...referenceTo(pull), state, message: summary + remark + steps.failures };
}

export async function openPullRequest(submission: Submission): Promise<ProposalResult> {
  const { forge, route, base, commits, conventions } = submission;
  const { branch, title = TITLE, labels } = conventions;
  const body = describeWith(forge.escapeBody(commits.body)).text;
  const fields = { branch, base, title, labels, body, isDraft: commits.isManual };
  const isFromFork = route.source.fullName !== route.target.fullName;
  let pull: PullRequest;
  try {
    pull = await forge.open(route, fields);
  } catch (error) {
    if (isFromFork && error instanceof ForgeError && error.status === 403)
      throw new ForgeError(`${error.message} To open it in ${route.source.fullName} instead, pass --into-fork.`, 403);
    // Another run was faster, or our own request got through and its answer was lost.
    const other = isRefusedWith(error, /already exists/i) ? await findPullRequest(submission, branch) : undefined;
    if (other?.state !== 'open') throw error;
    return updatePullRequest(submission, other, true);
  }
  const steps = new OptionalSteps();
  await addLabelsAndReviewers(submission, pull, steps);
  const place = isFromFork ? ` in ${route.target.fullName}, from the fork ${route.source.fullName}` : '';
  const remark = commits.isManual && !pull.isDraft ? ' Manual work remains, but this repository has no drafts.' : '';
  const message = `Opened a ${kindOf(forge, pull)}${place}.${remark}${steps.failures}`;
  return { ...referenceTo(pull), state: 'opened', message };
}
