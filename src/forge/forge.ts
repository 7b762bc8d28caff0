// What `pr` and `batch` need of GitHub and GitLab. A merge request is a `PullRequest` here too.
import type { Host } from './hosts.js';

export interface Repository {
  id: number;
  /** `owner/name`, or on GitLab `group/subgroup/name`. It is the present one, if the repository has moved. */
  fullName: string;
  cloneUrl: string;
  sshUrl: string | undefined;
  /** Why it takes no pull request. */
  readOnly: 'archived' | 'disabled' | 'mirror' | undefined;
  isFork: boolean;
  /** The full name of the repository that a fork contributes to. A listing may not have it. */
  upstream: string | undefined;
}

/** The branch is in `source`, and the pull request in `target`. They differ for a fork. */
export interface Route {
  source: Repository;
  target: Repository;
}

export interface PullRequest {
  number: number;
  /** For the calls that do not take its number. */
  globalId: string;
  url: string;
  state: 'open' | 'closed' | 'merged';
  isDraft: boolean;
  /** Without the prefix that marks a draft on GitLab. */
  title: string;
  body: string;
  branch: string;
  base: string;
  headCommit: string;
  author: string | undefined;
  labels: string[];
  /** The users and teams whose review is requested at present. */
  reviewers: string[];
}

export interface NewPullRequest {
  branch: string;
  base: string;
  title: string;
  body: string;
  isDraft: boolean;
  labels: readonly string[];
}

export type Edit = Partial<Pick<PullRequest, 'title' | 'body' | 'base'>>;

export interface Forge {
  readonly host: Host;
  /** Lists the repositories of an organization, or of a group and its subgroups. */
  repositoriesOf(owner: string): Promise<Repository[]>;
  repository(fullName: string): Promise<Repository>;
  /** Includes closed and merged ones. */
  pullRequestsFrom(route: Route, branch: string): Promise<PullRequest[]>;
  /** Only those from a branch of the route's source. */
  openPullRequestsInto(route: Route, base: string): Promise<PullRequest[]>;
  /** The body as it has to be sent, so that the host takes none of it for a command. */
  escapeBody(body: string): string;
  /** The result may lack the draft state or the labels, if the host cannot set them in this call. */
  open(route: Route, fields: NewPullRequest): Promise<PullRequest>;
  edit(route: Route, pull: PullRequest, fields: Edit): Promise<PullRequest>;
  setDraft(route: Route, pull: PullRequest, isDraft: boolean): Promise<void>;
  addLabels(route: Route, pull: PullRequest, labels: readonly string[]): Promise<void>;
  /** Resolves to false if they have all reviewed it already. One name that is refused does not stop the others. */
  addReviewers(route: Route, pull: PullRequest, names: readonly string[]): Promise<boolean>;
}

/** Both hosts ignore letter case in labels and user names. */
export const missingFrom = (present: readonly (string | undefined)[], wanted: readonly string[]): string[] =>
  wanted.filter((name) => !present.some((other) => other?.toLowerCase() === name.toLowerCase()));
