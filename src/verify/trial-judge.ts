// Whether a step got worse, and what that means for the plan.
import type { Level } from '../engine/plan.js';
import { lastLinesOf } from '../engine/processes.js';
import { ServerUnavailable, type Check, type Step, type StepResult, type Verification } from './results.js';

export interface Run {
  result: StepResult;
  output: string;
}

export interface Judgement extends Omit<Step, 'name' | 'dir'> {
  remarks: { reason: string; level: Level; message: string }[];
}

/** The totals of the common test runners, and the compiler's errors. */
function failuresIn(output: string): number {
  const totals = output.matchAll(/^(?:#|ℹ) fail (\d+)$|\b(\d{1,6}) (?:failed|failing)\b/gm);
  return [...totals].reduce((sum, [, a, b]) => sum + Number(a ?? b), output.match(/\berror TS\d+/g)?.length ?? 0);
}

export function judgeRun(label: string, before: Run, after: Run): Judgement {
  const [was, now] = [failuresIn(before.output), failuresIn(after.output)];
  const isWorse = after.result === 'failed' && (before.result === 'passed' || now > was);
  const results = { before: before.result, after: after.result, isWorse };
  if (isWorse) {
    const message =
      before.result === 'passed'
        ? `${label} passed before the migration, and fails after it.`
        : `${label} failed before the migration too, but counts more failures after it: ${now} against ${was}.`;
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

export function judgeUnstarted({ message, output }: ServerUnavailable): Judgement {
  const advice = 'Give it what it needs in the environment, or say how to reach it with --start and --url.';
  return {
    before: 'failed',
    after: 'skipped',
    isWorse: false,
    output,
    remarks: [
      {
        reason: 'not-compared',
        level: 'review',
        message: `The server could not be recorded before the migration, so nothing of it was compared. ${message} ${advice}`,
      },
    ],
  };
}

export function judgeServer(before: readonly Check[], after: Verification | ServerUnavailable): Judgement {
  if (after instanceof ServerUnavailable) {
    const message = `The server answered before the migration, and does not after it. ${after.message}`;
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
      const message = `The check \`${id}\`: ${text}`;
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
