// Opens the pull request for a branch that has been pushed, or brings the open one up to date.
import { GitHubError, type PullRequest } from '../github/api.js';
import type { Forge } from '../github/locate.js';
import { MANUAL_HEADING } from '../report/markdown.js';
import { BRANCH, type Commits, type Proposal } from '../report/proposal.js';

export type Told = Omit<Proposal, 'branch' | 'base'>;

const TITLE = 'Migrate to MCP 2026-07-28';

export const placeOf = ({ number, html_url: url, draft = false }: PullRequest): Omit<Told, 'state' | 'message'> => ({
  number,
  url,
  draft,
});

/** Pull requests are looked up by their branch's owner, who changes when a repository moves. */
export const underPresentName = async ({ github, fullName }: Forge): Promise<Forge> => ({
  github,
  fullName: (await github.repository(fullName)).full_name,
});

const isRefusedWith = (error: unknown, words: RegExp): boolean =>
  error instanceof GitHubError && error.status === 422 && words.test(error.message);

/** A person who ticks a box changes the body, and a browser changes its line endings. */
const unticked = (body: string | null): string =>
  (body ?? '')
    .replaceAll('\r\n', '\n')
    .replace(/^- \[x\]/gim, '- [ ]')
    .trim();

export async function updatePullRequest(
  { github, fullName }: Forge,
  pull: PullRequest,
  base: string,
  { body, isManual }: Commits,
  hasPushed: boolean,
): Promise<Told> {
  // While the verdict is the same, a person's choice between draft and ready stands.
  const wasManual = unticked(pull.body).includes(`### ${MANUAL_HEADING}\n`);
  const draft = wasManual === isManual ? Boolean(pull.draft) : isManual;
  let failure = '';
  if (draft !== Boolean(pull.draft))
    await github.setDraft(pull, draft).catch((error: GitHubError) => (failure = ` ${error.message}`));
  const fields = { ...(unticked(pull.body) !== unticked(body) && { body }), ...(pull.base.ref !== base && { base }) };
  const isEdited = Object.keys(fields).length > 0;
  if (isEdited) await github.edit(fullName, pull, fields);
  const place = placeOf(failure ? pull : { ...pull, draft });
  return hasPushed || isEdited
    ? { ...place, state: 'updated', message: `Updated the ${place.draft ? 'draft ' : ''}pull request.${failure}` }
    : { ...place, state: 'unchanged', message: 'The pull request already has these changes.' };
}

export async function openPullRequest(forge: Forge, base: string, commits: Commits): Promise<Told> {
  const { github, fullName } = forge;
  const fields = { title: TITLE, head: BRANCH, base, body: commits.body, draft: commits.isManual };
  try {
    const pull = await github.open(fullName, fields).catch((error: unknown) => {
      // Some plans have no drafts in private repositories.
      if (!isRefusedWith(error, /draft pull requests are not supported/i)) throw error;
      return github.open(fullName, { ...fields, title: `${TITLE} (manual work remains)`, draft: false });
    });
    const remark = commits.isManual && !pull.draft ? ' It is no draft, as the repository cannot have any.' : '';
    return {
      ...placeOf(pull),
      state: 'opened',
      message: `Opened a ${pull.draft ? 'draft ' : ''}pull request.${remark}`,
    };
  } catch (error) {
    // Another run was faster, or our own request got through and its answer was lost.
    const pull = isRefusedWith(error, /already exists/i) ? await github.pullRequestFrom(fullName, BRANCH) : undefined;
    if (pull?.state !== 'open') throw error;
    return updatePullRequest(forge, pull, base, commits, true);
  }
}
