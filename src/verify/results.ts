// What `verify` and `--verify` find.
import { ProgramError } from '../engine/errors.js';
import type { TransportName } from '../migration.js';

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

export const orUnavailable = <Value>(work: Promise<Value>): Promise<Value | ServerUnavailable> =>
  work.catch((error: unknown) => (error instanceof ServerUnavailable ? error : Promise.reject(error)));

export type StepResult = 'passed' | 'failed' | 'skipped';

/** One thing that `--verify` does on both sides of the migration. */
export interface Step {
  name: 'install' | 'build' | 'typecheck' | 'test' | 'format' | 'lint' | 'server';
  dir: string;
  /** Undefined for a server that no command is known to start. */
  command?: string | undefined;
  transport?: TransportName | undefined;
  /** The path of a server on HTTP. */
  route?: string | undefined;
  /** Where a server's transport is made. */
  file?: string | undefined;
  before: StepResult;
  after: StepResult;
  isWorse: boolean;
  /** Why a server could not be asked. */
  unasked?: string | undefined;
  /** The end of what it printed, if it got worse or the server did not start. */
  output?: string | undefined;
}

export interface Trial {
  steps: Step[];
  isWorse: boolean;
}

const OVER: Record<TransportName, string> = { stdio: 'on stdio', http: 'over HTTP', sse: 'over HTTP+SSE' };

export const describeEntry = ({ command, file, transport, route }: Partial<Step>): string =>
  [(command ?? file) && `\`${command ?? file}\``, transport && OVER[transport], route && `at ${route}`]
    .filter(Boolean)
    .join(' ');
