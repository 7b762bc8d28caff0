// GitHub, through Octokit.
import { Octokit } from '@octokit/core';
import { paginateRest } from '@octokit/plugin-paginate-rest';
import { retry } from '@octokit/plugin-retry';
import { messageOf } from '../engine/errors.js';
import { valueAt } from '../engine/manifest.js';
import { VERSION } from '../engine/own-package.js';
import { ForgeError, apiCallerFor, isRefusedWith, type ApiCaller, type ApiFailure } from './errors.js';
import { missingFrom } from './forge.js';
import type { Edit, Forge, NewPullRequest, PullRequest, Repository, Route } from './forge.js';
import type { Host } from './hosts.js';
import { pacedFetch } from './pacing.js';

interface RepositoryJson {
  id: number | bigint;
  full_name: string;
  clone_url?: string;
  ssh_url?: string;
  archived?: boolean;
  disabled?: boolean;
  mirror_url?: string | null;
  fork?: boolean;
  parent?: { full_name: string };
}

interface PullRequestJson {
  number: number;
  node_id: string;
  html_url: string;
  state: string;
  draft?: boolean;
  title: string;
  body: string | null;
  merged_at: string | null;
  head: { ref: string; sha: string };
  base: { ref: string };
  user?: { login: string } | null;
  labels?: { name: string }[];
  requested_reviewers?: { login: string }[] | null;
  requested_teams?: { slug: string }[] | null;
}

const Client = Octokit.plugin(paginateRest, retry);

/** GitHub asks for this much between two writes. */
const WRITE_GAP_MS = 1000;

/** Added to the title where GitHub's pricing plan allows no drafts in private repositories. */
const DRAFT_SUFFIX = ' (manual work remains)';

function partsOf(fullName: string): { owner: string; repo: string } {
  const [owner = '', repo = ''] = fullName.split('/');
  return { owner, repo };
}

const isTeam = (reviewer: string): boolean => reviewer.includes('/');

/** GitHub gives a general message, and the details beside it. */
function failureOf(error: unknown): ApiFailure {
  const data = valueAt(error, 'response', 'data');
  const details = valueAt(data, 'errors');
  const messages = [data, ...(Array.isArray(details) ? details : [])].flatMap((part: unknown) =>
    typeof part === 'string' ? part : (valueAt(part, 'message') ?? valueAt(part, 'field') ?? []),
  );
  const status = valueAt(error, 'response', 'status') as number | undefined;
  return { status, detail: messages.join(': ') || messageOf(error) };
}

const repositoryOf = (json: RepositoryJson, { baseUrl }: Host): Repository => ({
  id: Number(json.id),
  fullName: json.full_name,
  cloneUrl: json.clone_url ?? `${baseUrl}/${json.full_name}.git`,
  sshUrl: json.ssh_url,
  readOnly: json.archived ? 'archived' : json.disabled ? 'disabled' : json.mirror_url ? 'mirror' : undefined,
  isFork: Boolean(json.fork),
  upstream: json.parent?.full_name,
});

const pullRequestOf = (json: PullRequestJson, { target }: Route): PullRequest => ({
  number: json.number,
  globalId: json.node_id,
  url: json.html_url,
  state: json.state === 'open' ? 'open' : json.merged_at ? 'merged' : 'closed',
  isDraft: Boolean(json.draft),
  title: json.title.replace(DRAFT_SUFFIX, ''),
  body: json.body ?? '',
  branch: json.head.ref,
  base: json.base.ref,
  headCommit: json.head.sha,
  author: json.user?.login,
  labels: json.labels?.map(({ name }) => name) ?? [],
  reviewers: [
    ...(json.requested_reviewers ?? []).map(({ login }) => login),
    ...(json.requested_teams ?? []).map(({ slug }) => `${partsOf(target.fullName).owner}/${slug}`),
  ],
});

export class GitHub implements Forge {
  private readonly client: InstanceType<typeof Client>;
  private readonly call: ApiCaller;

  constructor(
    readonly host: Host,
    onWait: (notice: string) => void,
  ) {
    this.call = apiCallerFor(host, failureOf);
    this.client = new Client({
      baseUrl: host.apiUrl,
      auth: host.token,
      userAgent: `mcp-migrate/${VERSION}`,
      request: { fetch: pacedFetch({ hostName: host.name, writeGapMs: WRITE_GAP_MS, onWait }) },
      // `pacedFetch` waits out rate limits, so Octokit need not retry them.
      retry: { doNotRetry: [400, 401, 403, 404, 409, 410, 422, 429, 451] },
    });
    // The link to the next page comes from the answer. `fetch` itself drops the token at a redirect to another origin.
    this.client.hook.before('request', ({ url }) => {
      if (new URL(url, host.apiUrl).origin !== new URL(host.apiUrl).origin)
        throw new Error('its answer links to another host, which may not see the token');
    });
  }

  repositoriesOf(org: string): Promise<Repository[]> {
    return this.call(`list the repositories of ${org}`, async () => {
      const all = await this.client.paginate('GET /orgs/{org}/repos', { org, sort: 'full_name', per_page: 100 });
      return all.map((json) => repositoryOf(json, this.host));
    });
  }

  repository(fullName: string): Promise<Repository> {
    return this.call(`find ${fullName}`, async () =>
      repositoryOf((await this.client.request('GET /repos/{owner}/{repo}', partsOf(fullName))).data, this.host),
    );
  }

  async pullRequestsFrom(route: Route, branch: string): Promise<PullRequest[]> {
    const head = `${partsOf(route.source.fullName).owner}:${branch}`;
    return (await this.list(route, { head, state: 'all' })).filter((pull) => pull.branch === branch);
  }

  openPullRequestsInto(route: Route, base: string): Promise<PullRequest[]> {
    return this.list(route, { base, state: 'open' });
  }

  private list(route: Route, filter: { head?: string; base?: string; state: 'all' | 'open' }): Promise<PullRequest[]> {
    const { source, target } = route;
    return this.call(`list the pull requests of ${target.fullName}`, async () => {
      const query = { ...partsOf(target.fullName), ...filter, per_page: 100 };
      const all = await this.client.paginate('GET /repos/{owner}/{repo}/pulls', query);
      // One owner can have a repository and its fork. `repo` is null once that is deleted.
      return all
        .filter(({ head }) => (head.repo?.full_name ?? source.fullName) === source.fullName)
        .map((json) => pullRequestOf(json, route));
    });
  }

  escapeBody(body: string): string {
    return body;
  }

  async open(route: Route, { branch, base, title, body, isDraft }: NewPullRequest): Promise<PullRequest> {
    const [source, target] = [partsOf(route.source.fullName), partsOf(route.target.fullName)];
    const isFromFork = route.source.fullName !== route.target.fullName;
    const head = {
      head: isFromFork ? `${source.owner}:${branch}` : branch,
      ...(isFromFork && source.owner === target.owner && { head_repo: route.source.fullName }),
    };
    const send = (fields: { title: string; draft: boolean; maintainer_can_modify?: false }): Promise<PullRequest> =>
      this.call(`open a pull request in ${route.target.fullName}`, async () => {
        const params = { ...target, ...head, base, body, ...fields };
        return pullRequestOf((await this.client.request('POST /repos/{owner}/{repo}/pulls', params)).data, route);
      }).catch((error: unknown) => {
        if (fields.draft && isRefusedWith(error, /draft pull requests are not supported/i))
          return send({ ...fields, title: title + DRAFT_SUFFIX, draft: false });
        // Not every token may let the upstream's maintainers push to the fork.
        if (fields.maintainer_can_modify !== false && isRefusedWith(error, /fork.collab/i))
          return send({ ...fields, maintainer_can_modify: false });
        throw error;
      });
    return send({ title, draft: isDraft });
  }

  edit(route: Route, { number }: PullRequest, fields: Edit): Promise<PullRequest> {
    const params = { ...partsOf(route.target.fullName), pull_number: number, ...fields };
    return this.call(`update pull request ${number} of ${route.target.fullName}`, async () =>
      pullRequestOf((await this.client.request('PATCH /repos/{owner}/{repo}/pulls/{pull_number}', params)).data, route),
    );
  }

  /** Uses GraphQL, because the REST API cannot change the draft state. */
  async setDraft(_route: Route, { globalId: id, number }: PullRequest, isDraft: boolean): Promise<void> {
    const mutation = isDraft ? 'convertPullRequestToDraft' : 'markPullRequestReadyForReview';
    await this.call(`mark pull request ${number} as ${isDraft ? 'a draft' : 'ready'}`, () =>
      this.client.graphql(`mutation ($id: ID!) { ${mutation}(input: { pullRequestId: $id }) { clientMutationId } }`, {
        id,
      }),
    );
  }

  async addLabels({ target }: Route, { number }: PullRequest, labels: readonly string[]): Promise<void> {
    const params = { ...partsOf(target.fullName), issue_number: number, labels: [...labels] };
    await this.call('add the labels', () =>
      this.client.request('POST /repos/{owner}/{repo}/issues/{issue_number}/labels', params),
    );
  }

  async addReviewers({ target }: Route, { number }: PullRequest, names: readonly string[]): Promise<boolean> {
    const place = { ...partsOf(target.fullName), pull_number: number };
    // A review takes its author, and the author's team, off the list of those who are asked.
    const reviews = await this.call('list the reviews', () =>
      this.client.paginate('GET /repos/{owner}/{repo}/pulls/{pull_number}/reviews', { ...place, per_page: 100 }),
    );
    const done = [...reviews.map(({ user }) => user?.login), ...(reviews.length > 0 ? names.filter(isTeam) : [])];
    const request = (some: readonly string[]): Promise<unknown> =>
      this.call(`ask ${some.join(', ')} for a review`, () =>
        this.client.request('POST /repos/{owner}/{repo}/pulls/{pull_number}/requested_reviewers', {
          ...place,
          reviewers: some.filter((name) => !isTeam(name)),
          team_reviewers: some.filter(isTeam).map((team) => partsOf(team).repo),
        }),
      );
    const wanted = missingFrom(done, names);
    if (wanted.length === 0) return false;
    await request(wanted).catch(async (error: ForgeError) => {
      if (error.status !== 422 || wanted.length === 1) throw error;
      // GitHub refuses the whole list for one name that is not a collaborator's.
      const failures: string[] = [];
      for (const name of wanted) await request([name]).catch(({ message }: ForgeError) => failures.push(message));
      if (failures.length > 0) throw new ForgeError(failures.join(' '));
    });
    return true;
  }
}
