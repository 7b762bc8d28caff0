// A blocker keeps the later stages from a server. A forecast says what they will find once it is fixed.
import { withFindings, type Finding, type Plan } from './plan.js';
import type { Project } from './project.js';
import type { Stage } from './transform.js';

export interface Forecast<Settings> {
  /** They run as if every blocker were fixed. Only their manual findings are kept. */
  stages: readonly Stage<Settings>[];
  /** Whether a finding only shows that the blocker is still there. The project is as it was read. */
  isCausedBy(finding: Finding, blocker: Finding, project: Project): boolean;
}

export interface ForecastResult {
  findings: Finding[];
  /** False if a stage failed, so that the later ones did not run. */
  isComplete: boolean;
}

const INCOMPLETE = ' Could not look past this, so the next run may find more work.';

const isAlike = (one: Finding, other: Finding): boolean =>
  one.file === other.file &&
  one.line === other.line &&
  one.transform === other.transform &&
  one.reason === other.reason;

/** Adds the forecast's findings that the plan does not have yet, and that no blocker causes. */
export function withForecasts<Settings>(
  plan: Plan,
  { findings: ahead, isComplete }: ForecastResult,
  { isCausedBy }: Forecast<Settings>,
  project: Project,
): Plan {
  const reported = plan.findings.filter(({ level }) => level === 'manual');
  const fresh = ahead
    .filter((finding) => !reported.some((other) => isAlike(finding, other)))
    // A stage that takes several passes meets a blocker in each.
    .filter(
      (finding, index, all) =>
        all.findIndex((other) => isAlike(finding, other) && finding.message === other.message) === index,
    )
    // An earlier stage's blocker may cause a later one, and never the other way round.
    .filter(
      (finding, index, all) =>
        ![...reported, ...all.slice(0, index)].some((other) => other.blocks && isCausedBy(finding, other, project)),
    );
  const findings = plan.findings.map((finding) =>
    finding.blocks && !isComplete ? { ...finding, message: finding.message + INCOMPLETE } : finding,
  );
  return withFindings(
    { ...plan, findings },
    fresh.map((finding) => ({
      ...finding,
      message: `Once the blockers are fixed: ${finding.message}`,
      isForecast: true,
    })),
  );
}
