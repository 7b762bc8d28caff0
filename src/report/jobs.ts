// The manual findings as jobs, in the order in which to do them.
import { groupBy, unique } from '../engine/collections.js';
import type { Finding, Plan } from '../engine/plan.js';
import { listEntries } from './manual.js';
import { exampleOf, nameOfReason, type Example } from './reasons.js';
import { atLevel } from './text.js';

/** The findings that one kind of change settles. */
export interface Job {
  /** Each as `explain` takes it. */
  reasons: string[];
  findings: Finding[];
  example: Example | undefined;
}

/** Causes come before their consequences. A finding is in the last of these stages that it matches. */
const STAGES: readonly ((finding: Finding) => boolean)[] = [
  ({ blocks, transform, reason }) => blocks === 'sdk' || transform === 'left-alone' || reason === 'left-out',
  ({ blocks }) => blocks === 'protocol',
  ({ blocks, transform, reason }) => !blocks && transform !== 'left-alone' && reason !== 'left-out',
  // These sum up what the others cause.
  ({ blocks, reason }) => blocks !== 'sdk' && reason.endsWith('old-protocol'),
  ({ transform }) => transform === 'type-check',
  ({ checkedBy }) => checkedBy === 'tests',
  ({ transform }) => transform === 'lockfile' || transform === 'verify',
];

const stageOf = (finding: Finding): number => STAGES.findLastIndex((matches) => matches(finding));

/** Reasons that share an example make one job. Forecasts come last. Within a stage, jobs follow the order of the transforms. */
export function jobsOf(plan: Plan): Job[] {
  const ids = listEntries().map(({ id }) => id);
  const ordered = atLevel(plan, 'manual').sort(
    (a, b) =>
      Number(a.isForecast ?? false) - Number(b.isForecast ?? false) ||
      stageOf(a) - stageOf(b) ||
      ids.indexOf(a.transform) - ids.indexOf(b.transform),
  );
  return [...groupBy(ordered, (finding) => exampleOf(finding) ?? nameOfReason(finding)).values()].map((findings) => ({
    reasons: unique(findings.map(nameOfReason)),
    findings,
    example: exampleOf(findings[0]!),
  }));
}
