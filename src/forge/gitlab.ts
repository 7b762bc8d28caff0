// GitLab, through Gitbeaker.
import { Groups, MergeRequests, Projects, Users, type EditMergeRequestOptions } from '@gitbeaker/core';
import { ForgeError, apiCallerFor, type ApiCaller } from './errors.js';
import { missingFrom } from './forge.js';
import type { Edit, Forge, NewPullRequest, PullRequest, Repository, Route } from './forge.js';
import { failureOf, requesterFor } from './gitlab-requester.js';
import type { Host } from './hosts.js';
import { pacedFetch } from './pacing.js';

interface ProjectJson {
  id: number;
  path_with_namespace: string;
  ssh_url_to_repo?: string;
  archived?: boolean;
  marked_for_deletion_on?: string | null;
  repository_access_level?: string;
  mirror?: boolean;
  /** Only there if the token may see that project. */
  forked_from_project?: { path_with_namespace: string } | null;
  mr_default_target_self?: boolean;
}

interface MergeRequestJson {
  id: number;
  iid: number;
  web_url: string;
  state: string;
  title: string;
  description: string | null;
  source_project_id: number;
  source_branch: string;
  target_branch: string;
  sha: string;
  author?: { username: string } | null;
  labels?: string[];
  reviewers?: { username: string }[] | null;
}

/** The title is what makes a merge request a draft. */
const DRAFT_PREFIX = /^(?:(?:\[draft\]|\(draft\)|draft:)\s*)+/i;

/** GitLab looks for these in the raw description, code included, and closes the issue on merging. */
const CLOSING_WORD =
  /\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?)(?=:? +(?:issues? +)?(?:\S*#\d|https?:|\[\w+:|\w+-\d))/gi;

const WORD_JOINER = '\u2060';

const titleOf = (title: string, isDraft: boolean): string =>
  isDraft ? `Draft: ${title.replace(DRAFT_PREFIX, '')}` : title;

function readOnlyOf(json: ProjectJson): Repository['readOnly'] {
  if (json.archived) return 'archived';
  if (json.marked_for_deletion_on || json.repository_access_level === 'disabled') return 'disabled';
  return json.mirror ? 'mirror' : undefined;
}

function repositoryOf(json: ProjectJson, { baseUrl }: Host): Repository {
  // A fork can be set to take its own merge requests.
  const upstream = json.mr_default_target_self ? undefined : json.forked_from_project?.path_with_namespace;
  return {
    id: json.id,
    fullName: json.path_with_namespace,
    // The clone URL that GitLab gives may name another host, which must not get the token.
    cloneUrl: `${baseUrl}/${json.path_with_namespace}.git`,
    sshUrl: json.ssh_url_to_repo,
    readOnly: readOnlyOf(json),
    isFork: upstream !== undefined,
    upstream,
  };
}

const pullRequestOf = (json: MergeRequestJson): PullRequest => ({
  number: json.iid,
  globalId: String(json.id),
  url: json.web_url,
  // `locked` lasts while it is being merged.
  state: json.state === 'closed' || json.state === 'merged' ? json.state : 'open',
  isDraft: DRAFT_PREFIX.test(json.title),
  title: json.title.replace(DRAFT_PREFIX, ''),
  body: json.description ?? '',
  branch: json.source_branch,
  base: json.target_branch,
  headCommit: json.sha,
  author: json.author?.username,
  labels: json.labels ?? [],
  reviewers: json.reviewers?.map(({ username }) => username) ?? [],
});

export class GitLab implements Forge {
  private readonly api: { groups: Groups; projects: Projects; mergeRequests: MergeRequests; users: Users };
  private readonly call: ApiCaller;
  private readonly userIds = new Map<string, number | undefined>();

  constructor(
    readonly host: Host,
    onWait: (notice: string) => void,
  ) {
    this.call = apiCallerFor(host, failureOf);
    const requesterFn = requesterFor(pacedFetch({ hostName: host.name, writeGapMs: 0, onWait }));
    const options = { host: host.baseUrl, requesterFn, ...(host.token !== undefined && { token: host.token }) };
    this.api = {
      groups: new Groups(options),
      projects: new Projects(options),
      mergeRequests: new MergeRequests(options),
      users: new Users(options),
    };
  }

  repositoriesOf(group: string): Promise<Repository[]> {
    return this.call(`list the projects of ${group}`, async () => {
      // By default, GitLab adds the projects of other groups that are shared with this one.
      const query = { includeSubgroups: true, withShared: false, orderBy: 'id', sort: 'asc', perPage: 100 } as const;
      const all = (await this.api.groups.allProjects(group, query)) as ProjectJson[];
      return all.map((json) => repositoryOf(json, this.host));
    });
  }

  repository(fullName: string): Promise<Repository> {
    return this.call(`find ${fullName}`, async () =>
      repositoryOf((await this.api.projects.show(fullName)) as ProjectJson, this.host),
    );
  }

  pullRequestsFrom(route: Route, branch: string): Promise<PullRequest[]> {
    return this.list(route, { sourceBranch: branch });
  }

  openPullRequestsInto(route: Route, base: string): Promise<PullRequest[]> {
    return this.list(route, { targetBranch: base, state: 'opened' });
  }

  private list(
    { source, target }: Route,
    filter: { sourceBranch: string } | { targetBranch: string; state: 'opened' },
  ): Promise<PullRequest[]> {
    return this.call(`list the merge requests of ${target.fullName}`, async () => {
      const query = { projectId: target.id, ...filter, perPage: 100 };
      const all = (await this.api.mergeRequests.all(query)) as MergeRequestJson[];
      // Anyone's fork can have a branch of the same name.
      return all.filter((json) => json.source_project_id === source.id).map(pullRequestOf);
    });
  }

  /** GitLab runs a line that starts with a slash as a quick action, such as `/merge`. */
  escapeBody(body: string): string {
    return body.replaceAll('\r', '').replace(/^\//gm, ' /').replace(CLOSING_WORD, `$&${WORD_JOINER}`);
  }

  open(
    { source, target }: Route,
    { branch, base, title, body, isDraft, labels }: NewPullRequest,
  ): Promise<PullRequest> {
    return this.call(`open a merge request in ${target.fullName}`, async () => {
      // The labels are set at once, since the rules of its first pipeline may read them.
      const more = {
        targetProjectId: target.id,
        description: body,
        ...(labels.length > 0 && { labels: labels.join() }),
      };
      const json = await this.api.mergeRequests.create(source.id, branch, base, titleOf(title, isDraft), more);
      return pullRequestOf(json as MergeRequestJson);
    });
  }

  async edit(route: Route, pull: PullRequest, { title: given, body, base }: Edit): Promise<PullRequest> {
    // A prefix in the given title would turn a merge request that is ready back into a draft.
    const title = given?.replace(DRAFT_PREFIX, '') || pull.title;
    const fields = {
      ...(title !== pull.title && { title: titleOf(title, pull.isDraft) }),
      ...(body !== undefined && { description: body }),
      ...(base !== undefined && { targetBranch: base }),
    };
    if (Object.keys(fields).length === 0) return pull;
    return this.update(`update merge request ${pull.number} of ${route.target.fullName}`, route, pull, fields);
  }

  async setDraft(route: Route, pull: PullRequest, isDraft: boolean): Promise<void> {
    const purpose = `mark merge request ${pull.number} as ${isDraft ? 'a draft' : 'ready'}`;
    await this.update(purpose, route, pull, { title: titleOf(pull.title, isDraft) });
  }

  async addLabels(route: Route, pull: PullRequest, labels: readonly string[]): Promise<void> {
    const updated = await this.update('add the labels', route, pull, { addLabels: labels.join() });
    const dropped = missingFrom(updated.labels, labels);
    if (dropped.length > 0)
      throw new ForgeError(`GitLab did not add the label ${dropped.join(', ')}. The token's role may not allow it.`);
  }

  async addReviewers(route: Route, pull: PullRequest, names: readonly string[]): Promise<boolean> {
    // GitLab replaces the whole list, so the present reviewers are sent again.
    const reviewerIds: number[] = [];
    for (const name of [...pull.reviewers, ...names]) {
      if (!this.userIds.has(name)) this.userIds.set(name, await this.userIdOf(name));
      const id = this.userIds.get(name);
      if (id !== undefined) reviewerIds.push(id);
    }
    const isLonger = reviewerIds.length > pull.reviewers.length;
    const updated = isLonger ? await this.update('add the reviewers', route, pull, { reviewerIds }) : pull;
    const dropped = missingFrom(updated.reviewers, names);
    if (dropped.length === 0) return true;
    throw new ForgeError(
      `GitLab did not add ${dropped.join(', ')} as a reviewer. A reviewer must be a user who can see the project, and GitLab Free allows only one.`,
    );
  }

  private userIdOf(username: string): Promise<number | undefined> {
    return this.call(`find the user ${username}`, async () => (await this.api.users.all({ username }))[0]?.id);
  }

  private update(
    purpose: string,
    { target }: Route,
    { number }: PullRequest,
    fields: EditMergeRequestOptions,
  ): Promise<PullRequest> {
    return this.call(purpose, async () =>
      pullRequestOf((await this.api.mergeRequests.edit(target.id, number, fields)) as MergeRequestJson),
    );
  }
}
