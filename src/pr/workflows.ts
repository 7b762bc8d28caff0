// Leaves GitHub's workflows out of a plan, for a token that may not push them.
import { join, relative } from '../engine/paths.js';
import { findingAtTopOf, withFindings, type Plan } from '../engine/plan.js';

const MESSAGE =
  'This file has to change, but the remote refused that from the token, so CI still runs the old version. Run `mcp-migrate` on this branch and push with your own login, or use a token that may change workflows.';

/** `top` is the top folder of the repository. */
export const workflowsIn = ({ cwd, files }: Plan, top: string): string[] =>
  files.map(({ path }) => path).filter((path) => relative(top, join(cwd, path)).startsWith('.github/workflows/'));

export function withoutWorkflows(plan: Plan, top: string): Plan {
  const workflows = workflowsIn(plan, top);
  const rest = {
    ...plan,
    files: plan.files.filter(({ path }) => !workflows.includes(path)),
    findings: plan.findings.filter(({ file, level }) => level !== 'fixed' || !workflows.includes(file)),
  };
  return withFindings(
    rest,
    workflows.map((file) => {
      const changes = plan.findings.filter((finding) => finding.file === file && finding.level === 'fixed');
      const message = [MESSAGE, ...changes.slice(0, 1).map((change) => `The change: ${change.message}`)].join(' ');
      return findingAtTopOf(file, { transform: 'workflows', reason: 'not-pushed', level: 'manual', message });
    }),
  );
}
