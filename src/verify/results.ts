// What `verify` and `--verify` find.
import { ProgramError } from '../engine/errors.js';

export type Status = 'passed' | 'warning' | 'failed' | 'skipped';

export interface Remark {
  status: Status;
  message: string;
}

export interface Check {
  id: string;
  /** The worst among its remarks. */
  status: Status;
  remarks: Remark[];
}

export interface Verification {
  passed: boolean;
  checks: Check[];
  /** The end of what the server wrote there, if a check failed. */
  stderr: string;
}

const remark =
  (status: Status) =>
  (message: string): Remark => ({ status, message });

export const passed = remark('passed');
export const warning = remark('warning');
export const failed = remark('failed');
export const skipped = remark('skipped');

/** The problems, or else what was shown to hold. */
export const orPassed = (problems: Remark[], message: string): Remark[] =>
  problems.length > 0 ? problems : [passed(message)];

const WORST_FIRST: Status[] = ['failed', 'warning', 'passed'];

export const checkOf = (id: string, remarks: Remark[]): Check => ({
  id,
  status: WORST_FIRST.find((worst) => remarks.some(({ status }) => status === worst)) ?? 'skipped',
  remarks,
});

/** The server did not start, or did not answer in time. */
export class ServerUnavailable extends ProgramError {}

export type StepResult = 'passed' | 'failed' | 'skipped';

/** One thing that `--verify` does on both sides of the migration. */
export interface Step {
  name: 'install' | 'build' | 'typecheck' | 'test' | 'server';
  dir: string;
  before: StepResult;
  after: StepResult;
  isWorse: boolean;
  /** The end of what it printed, if it got worse or the server did not start. */
  output?: string | undefined;
}

export interface Trial {
  steps: Step[];
  isWorse: boolean;
}
