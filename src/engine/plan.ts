/** `fixed`: rewritten. `review`: works, and is worth a look. `manual`: work remains for a person. */
export type Level = 'fixed' | 'review' | 'manual';

export type Verdict = 'no-server' | 'up-to-date' | 'ready' | 'review' | 'manual';

/** Both numbers count from 1. */
export interface Position {
  line: number;
  column: number;
}

/** The lines of an edit in a file as it was read, both ends included. */
export interface Lines {
  file: string;
  first: number;
  last: number;
  /** The names that the edit brought in. A later edit may have taken them out again. */
  words: string[];
  /** It imports its one word. */
  isImport?: true;
}

/** The step that a server cannot take until a finding is fixed: the move to SDK v2, or to the new protocol. */
export type Blocked = 'sdk' | 'protocol';

/** One of the project's own commands. */
export type ProjectCheck = 'install' | 'build' | 'lint' | 'tests';

/** `line` and `column` are in the file as it was read; `migrated` is the same place in its new text. */
export interface Finding extends Position {
  transform: string;
  reason: string;
  level: Level;
  message: string;
  file: string;
  migrated: Position;
  /** Where its fix changes the project. */
  edits: Lines[];
  blocks?: Blocked;
  /** A later run will report it, once the findings that block its server are fixed. */
  isForecast?: true;
  /** Set if a later run cannot see whether the work is done, and this command can. */
  checkedBy?: ProjectCheck;
}

export interface FileChange {
  path: string;
  /** Undefined for a new file. */
  before: string | undefined;
  /** Empty for a file that is deleted. */
  after: string;
  isDeleted: boolean;
  /** The file is outside the given paths, and changes because its package would not build otherwise. */
  outsidePaths: boolean;
}

/** The helpers that a plan copies into the project. */
export interface SupportCode {
  lines: number;
  files: string[];
  /** Those that the project's own code names. */
  helpers: string[];
}

/** The project's install, or one of the scripts that check it. */
export interface ProjectCommand {
  name: 'install' | 'build' | 'typecheck' | 'test' | 'format' | 'lint';
  dir: string;
  words: string[];
}

/** Everything that a run would do. Paths are relative to `cwd`, with forward slashes. */
export interface Plan {
  cwd: string;
  verdict: Verdict;
  files: FileChange[];
  /** Worst first. Within a level, blockers come first and forecasts last, and then the place decides. */
  findings: Finding[];
  /** The folders in which the package manager has to run once the plan is written. */
  installIn: string[];
  /** Set if the user asked for no type check. */
  skipsTypeCheck?: boolean;
  supportCode?: SupportCode | undefined;
  /** The files with MCP code that the user's globs cover. The plan does not say whether they are up to date. */
  ignoredMcpFiles?: string[];
  /** For whoever does the manual work, if there is any. */
  commands?: ProjectCommand[];
  /** The files that have manual findings and do not change, so that a report can quote them. */
  unchangedFiles?: { path: string; text: string }[];
}

const LEVELS: Level[] = ['manual', 'review', 'fixed'];

export const byCodeUnit = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0);

const priorityOf = ({ blocks, isForecast }: Finding): number => (isForecast ? 2 : 0) + (blocks ? 0 : 1);

export const worstFirst = (a: Finding, b: Finding): number =>
  LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level) ||
  priorityOf(a) - priorityOf(b) ||
  byCodeUnit(a.file, b.file) ||
  a.line - b.line ||
  a.column - b.column;

export function verdictOf(files: FileChange[], findings: Finding[]): Verdict {
  if (findings.some(({ level }) => level === 'manual')) return 'manual';
  if (files.length === 0) return 'up-to-date';
  return findings.some(({ level }) => level === 'review') ? 'review' : 'ready';
}

export function withFindings(plan: Plan, more: readonly Finding[]): Plan {
  if (more.length === 0) return plan;
  const findings = [...plan.findings, ...more].sort(worstFirst);
  return { ...plan, findings, verdict: verdictOf(plan.files, findings) };
}

/** A finding about a file as a whole. */
export function findingAtTopOf(
  file: string,
  remark: Pick<Finding, 'transform' | 'reason' | 'level' | 'message'>,
): Finding {
  const top = { line: 1, column: 1 };
  return { ...remark, file, ...top, migrated: top, edits: [] };
}
