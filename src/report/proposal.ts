// What is proposed to a repository's maintainers, and what became of it.
export const DEFAULT_BRANCH = 'mcp-migrate/2026-07-28';

/** How a team wants the branch, the commits and the pull request to look. */
export interface Conventions {
  branch: string;
  commitMessage: string | undefined;
  title: string | undefined;
  labels: readonly string[];
  reviewers: readonly string[];
}

/** Whether a plan has anything to commit. `--verify` may have refused it. */
export type ChangeStatus = 'changes' | 'nothing' | 'refused';

export interface CommitOptions {
  message: string | undefined;
  maxBodyBytes: number | undefined;
  /** Set once the remote has refused a change in `.github/workflows`. */
  omitsWorkflows: boolean;
}

/** A git submodule that a lockfile depends on. The paths are absolute. */
export interface Submodule {
  /** Its place in the checkout. */
  dir: string;
  /** The folders of those lockfiles. */
  neededBy: string[];
  /** A folder that has its files. Undefined if it could not be fetched. */
  copy: string | undefined;
}

export interface Commits {
  tip: string;
  body: string;
  isManual: boolean;
  changesWorkflows: boolean;
}

export type ProposalState =
  'opened' | 'updated' | 'unchanged' | 'pushed' | 'committed' | 'left-alone' | 'deferred' | 'not-needed' | 'refused';

/** As JSON reports and batch results give it. */
export interface Proposal {
  state: ProposalState;
  branch: string;
  base: string;
  /** What happened, for a person. */
  message: string;
  number?: number;
  url?: string;
  draft?: boolean;
}
