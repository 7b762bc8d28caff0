// The calls that we make to GitHub.
import { Octokit } from '@octokit/core';
import { paginateRest } from '@octokit/plugin-paginate-rest';
import { retry } from '@octokit/plugin-retry';
import { MigrationError, messageOf } from '../engine/errors.js';
import { valueAt } from '../engine/manifest.js';
import { VERSION } from '../engine/own-package.js';
import { concealToken } from '../git/token.js';
import type { Host } from './host.js';
import { pacedFetch } from './pacing.js';

export interface Repository {
  full_name: string;
  clone_url?: string | undefined;
  ssh_url?: string | undefined;
  archived?: boolean | undefined;
}

export interface PullRequest {
  number: number;
  node_id: string;
  html_url: string;
  state: string;
  draft?: boolean | undefined;
  body: string | null;
  merged_at: string | null;
  head: { ref: string; sha: string };
  base: { ref: string };
}

export class GitHubError extends MigrationError {
  constructor(
    message: string,
    readonly status: number | undefined,
  ) {
    super(message);
  }
}

const Client = Octokit.plugin(paginateRest, retry);

const ADVICE: Readonly<Record<number, string>> = {
  401: ' Check GITHUB_TOKEN: it is wrong or has expired.',
  403: ' The token needs write access to contents and pull requests.',
  404: ' Either it does not exist, or GITHUB_TOKEN may not see it.',
};

const partsOf = (fullName: string): { owner: string; repo: string } => {
  const [owner = '', repo = ''] = fullName.split('/');
  return { owner, repo };
};

/** GitHub gives a general message, and the details beside it. */
function wordsOf(error: unknown): string {
  const data = valueAt(error, 'response', 'data');
  const details = valueAt(data, 'errors');
  const words = [data, ...(Array.isArray(details) ? details : [])].flatMap((part: unknown) =>
    typeof part === 'string' ? part : (valueAt(part, 'message') ?? valueAt(part, 'field') ?? []),
  );
  return (words.join(': ') || messageOf(error)).replace(/\.$/, '');
}

export class GitHub {
  private readonly client: InstanceType<typeof Client>;
  /** After a 401, asking again could get the user's address blocked. */
  private refusal: GitHubError | undefined;

  constructor(
    readonly host: Host,
    onWait: (notice: string) => void,
  ) {
    const fetch = pacedFetch(onWait);
    this.client = new Client({
      baseUrl: host.apiUrl,
      auth: host.token,
      userAgent: `mcp-migrate/${VERSION}`,
      request: { fetch },
      // Rate limits are waited out below the retries, by `fetch`.
      retry: { doNotRetry: [400, 401, 403, 404, 409, 410, 422, 429, 451] },
    });
    // The link to the next page comes from the answer. `fetch` itself drops the token at a redirect to another origin.
    this.client.hook.before('request', ({ url }) => {
      if (new URL(url, host.apiUrl).origin !== new URL(host.apiUrl).origin)
        throw new Error('its answer links to another host, which may not see the token');
    });
  }

  repositoriesOf(org: string): Promise<Repository[]> {
    return this.call(`list the repositories of ${org}`, () =>
      this.client.paginate('GET /orgs/{org}/repos', { org, sort: 'full_name', per_page: 100 }),
    );
  }

  /** It has its present name, if it has moved. */
  repository(fullName: string): Promise<Repository> {
    return this.call(
      `find ${fullName}`,
      async () => (await this.client.request('GET /repos/{owner}/{repo}', partsOf(fullName))).data,
    );
  }

  /** The open one, or else the newest. */
  pullRequestFrom(fullName: string, branch: string): Promise<PullRequest | undefined> {
    return this.call(`list the pull requests of ${fullName}`, async () => {
      const parts = partsOf(fullName);
      const query = { ...parts, head: `${parts.owner}:${branch}`, state: 'all', per_page: 100 } as const;
      const all = await this.client.paginate('GET /repos/{owner}/{repo}/pulls', query);
      const ours = all.filter(({ head }) => head.ref === branch).sort((a, b) => b.number - a.number);
      return ours.find(({ state }) => state === 'open') ?? ours[0];
    });
  }

  open(
    fullName: string,
    fields: { title: string; head: string; base: string; body: string; draft: boolean },
  ): Promise<PullRequest> {
    return this.call(
      `open a pull request in ${fullName}`,
      async () =>
        (await this.client.request('POST /repos/{owner}/{repo}/pulls', { ...partsOf(fullName), ...fields })).data,
    );
  }

  async edit(fullName: string, { number }: PullRequest, fields: { body?: string; base?: string }): Promise<void> {
    const params = { ...partsOf(fullName), pull_number: number, ...fields };
    await this.call(`update pull request ${number} of ${fullName}`, () =>
      this.client.request('PATCH /repos/{owner}/{repo}/pulls/{pull_number}', params),
    );
  }

  /** The REST API cannot. */
  async setDraft({ node_id: id, number }: PullRequest, isDraft: boolean): Promise<void> {
    const mutation = isDraft ? 'convertPullRequestToDraft' : 'markPullRequestReadyForReview';
    await this.call(`mark pull request ${number} as ${isDraft ? 'a draft' : 'ready'}`, () =>
      this.client.graphql(`mutation ($id: ID!) { ${mutation}(input: { pullRequestId: $id }) { clientMutationId } }`, {
        id,
      }),
    );
  }

  private async call<Result>(purpose: string, request: () => Promise<Result>): Promise<Result> {
    if (this.refusal) throw this.refusal;
    try {
      return await request();
    } catch (error) {
      const status = valueAt(error, 'response', 'status') as number | undefined;
      const words = concealToken(wordsOf(error), this.host.token).slice(0, 500);
      const advice = /rate limit/i.test(words) ? '' : (ADVICE[status ?? 0] ?? '');
      const message = `GitHub could not ${purpose} (${status === undefined ? '' : `${status} `}${words}).${advice}`;
      const failure = new GitHubError(message, status);
      if (status === 401) this.refusal = failure;
      throw failure;
    }
  }
}
