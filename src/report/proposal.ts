// What is proposed to a repository's maintainers, and what became of it.
export const BRANCH = 'mcp-migrate/2026-07-28';

/** Whether a plan has anything to commit. `--verify` may have refused it. */
export type Prospect = 'changes' | 'nothing' | 'refused';

export interface Commits {
  tip: string;
  body: string;
  isManual: boolean;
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
