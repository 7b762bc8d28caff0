// What the command line has said, once it is parsed.
import type { Shard } from '../batch/list.js';
import type { Format } from '../report/formats.js';

export interface PlanFlags {
  only?: string[];
  skip?: string[];
  ignore?: string[];
  transform?: string[];
  ttlMs?: number;
  cacheScope?: 'public' | 'private';
  toolOrder?: 'name' | 'source';
  legacy?: 'keep' | 'drop';
  sessionState?: 'refuse' | 'handle';
  typeCheck?: boolean;
  addTest?: boolean;
  /** `false` for --no-config. */
  config?: string | false;
  /** The config file that was read. No flag sets it. */
  configFile?: string;
  /** The folder of the config file that `ignore` comes from. No flag sets it. */
  ignoreFrom?: string;
}

export interface ReportFlags {
  dryRun?: boolean;
  check?: boolean;
  format?: Format;
  output?: string;
}

/** How to reach a server, and what to ask it. */
export interface ServerFlags {
  url?: string[];
  sseUrl?: string;
  header?: string[];
  calls?: string;
  legacy?: 'keep' | 'drop';
}

export interface TrialFlags extends ServerFlags {
  verify?: boolean;
  start?: string;
  serverTimeout: number;
  stepTimeout: number;
}

export interface Flags extends PlanFlags, ReportFlags, TrialFlags {
  allowDirty?: boolean;
  install?: boolean;
}

export interface ProposalFlags {
  branch?: string;
  commitMessage?: string;
  title?: string;
  label?: string[];
  reviewer?: string[];
}

export interface PullRequestFlags extends PlanFlags, ReportFlags, TrialFlags, ProposalFlags {
  remote?: string;
  intoFork?: boolean;
  base?: string;
  push: boolean;
}

export interface BatchFlags extends PlanFlags, TrialFlags, ProposalFlags {
  org?: string;
  group?: string;
  forks?: boolean;
  out: string;
  pr?: boolean;
  maxPrs?: number;
  base?: string;
  concurrency?: number;
  timeout: number;
  shard?: Shard;
}

export interface VerifyFlags extends ServerFlags {
  legacy: 'keep' | 'drop';
  record?: string;
  baseline?: string;
  timeout: number;
  format?: 'text' | 'json';
  output?: string;
}

/** Each resolves to the exit status. */
export interface Actions {
  migrate(paths: string[], flags: Flags): Promise<number>;
  pullRequest(paths: string[], flags: PullRequestFlags): Promise<number>;
  batch(list: string | undefined, flags: BatchFlags): Promise<number>;
  merge(dirs: string[], out: string): Promise<number>;
  verify(command: string[], flags: VerifyFlags): Promise<number>;
  list(format: 'text' | 'json'): Promise<number>;
  explain(id: string): Promise<number>;
}
