// Whether a step got worse, and what that means for the plan.
import type { Level } from '../engine/plan.js';
import { lastLinesOf } from '../engine/processes.js';
import { newFailureIn } from './failures.js';
import type { FormatFailure } from './formatters.js';
import { ServerUnavailable, type Check, type Step, type StepResult, type Verification } from './results.js';

export interface Run {
  result: StepResult;
  output: string;
}

export interface Judgement extends Pick<Step, 'before' | 'after' | 'isWorse' | 'unasked' | 'output'> {
  remarks: { reason: string; level: Level; message: string }[];
}

export function judgeRun(label: string, before: Run, after: Run): Judgement {
  const grown = newFailureIn(before.output, after.output);
  const isWorse = after.result === 'failed' && (before.result === 'passed' || grown !== undefined);
  const results = { before: before.result, after: after.result, isWorse };
  if (isWorse) {
    const message =
      before.result === 'passed'
        ? `${label} passed before the migration, and fails after it.`
        : `${label} failed before the migration too, but after it counts more ${grown}.`;
    return {
      ...results,
      output: lastLinesOf(after.output),
      remarks: [{ reason: 'got-worse', level: 'manual', message }],
    };
  }
  const message = `${label} fails both before and after the migration, so it proves little.`;
  return {
    ...results,
    remarks: after.result === 'failed' ? [{ reason: 'failed-before', level: 'review', message }] : [],
  };
}

export function judgeFormatter(name: string, failure: FormatFailure | undefined): Judgement {
  const after: Run = failure ? { result: 'failed', output: failure.output } : { result: 'passed', output: '' };
  const before: Run = failure?.isNew ? { result: 'passed', output: '' } : after;
  return { output: failure?.output, ...judgeRun(`\`${name}\``, before, after) };
}

export function judgeUnstarted(entry: string, { message: unasked, output }: ServerUnavailable): Judgement {
  const advice = 'Give it what it needs in the environment, or say how to reach it with --start and --url.';
  const message = `${entry} could not be recorded before the migration, so nothing of it was compared. ${unasked} ${advice}`;
  const remarks: Judgement['remarks'] = [{ reason: 'not-compared', level: 'review', message }];
  return { before: 'failed', after: 'skipped', isWorse: false, unasked, output, remarks };
}

export function judgeUnasked(entry: string, isGiven: boolean): Judgement {
  const unasked = isGiven
    ? 'With --start or --url, only that server is asked.'
    : 'No command of its package is known to start it.';
  const message = `${entry} was not asked. ${unasked} To ask it, run --dry-run --verify with --start and its command.`;
  const remarks: Judgement['remarks'] = [{ reason: 'not-asked', level: 'review', message }];
  return { before: 'skipped', after: 'skipped', isWorse: false, unasked, remarks };
}

export function judgeServer(
  entry: string,
  before: readonly Check[],
  after: Verification | ServerUnavailable,
): Judgement {
  if (after instanceof ServerUnavailable) {
    const message = `${entry} answered before the migration, and does not after it. ${after.message}`;
    return {
      before: 'passed',
      after: 'failed',
      isWorse: true,
      output: after.output,
      remarks: [{ reason: 'got-worse', level: 'manual', message }],
    };
  }
  const remarks = after.checks.flatMap(({ id, remarks: found }) =>
    found.flatMap(({ status, message: text }): Judgement['remarks'] => {
      const wasThere = before.some((check) => check.id === id && check.status === status);
      const message = `The check \`${id}\` of ${entry}: ${text}`;
      // To lack this check is worth a warning. To have lost it is a fault of the migration.
      const isLost = id === 'origin' && before.some((check) => check.id === id && check.status === 'passed');
      if (status === 'warning' && isLost) return [{ reason: 'got-worse', level: 'manual', message }];
      if (status === 'warning') return wasThere ? [] : [{ reason: 'warning', level: 'review', message }];
      if (status !== 'failed') return [];
      if (!wasThere) return [{ reason: 'got-worse', level: 'manual', message }];
      return id === 'discover'
        ? [{ reason: 'old-protocol', level: 'manual', message }]
        : [{ reason: 'failed-before', level: 'review', message: `${message} It failed before the migration too.` }];
    }),
  );
  const isWorse = remarks.some(({ reason }) => reason === 'got-worse');
  const output = isWorse ? after.stderr : undefined;
  return { before: 'passed', after: after.passed ? 'passed' : 'failed', isWorse, output, remarks };
}
