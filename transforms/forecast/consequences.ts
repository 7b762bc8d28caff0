// Findings that a forecast meets only because a blocker is still in the code. They go when it is fixed.
import { loadsOf } from '../../src/analysis/loads.js';
import { join } from '../../src/engine/paths.js';
import type { Finding } from '../../src/engine/plan.js';
import type { Project } from '../../src/engine/project.js';
import { isExperimental } from '../../src/mcp/sdk/routes.js';

/** The findings that say that nothing serves a server, or that its transport is not known. */
const UNTRACED = ['serve-stdio/not-served', 'serve-stdio/unknown-transport'];

/** The findings that each blocker causes. A key is the blocker's `transform/reason`, or its transform. */
const CONSEQUENCES: Readonly<Record<string, readonly string[]>> = {
  frameworks: ['serve-stdio/unknown-transport', 'http-host/old-protocol', 'http-host/untraced-route'],
  'frameworks/pinned-sdk': ['dependencies/pinned-sdk'],
  'left-alone': UNTRACED,
  'v1-only/decorator': UNTRACED,
  'v1-only/framework': [...UNTRACED, 'other-servers/framework'],
  'v1-only/handed-to-unread': UNTRACED,
  'v1-only/private-member': ['sdk-internals/handshake-member'],
  'serve-stdio/old-protocol': ['handshake/handshake-handler'],
  'http-host': ['handshake/handshake-handler', 'handshake/kept-for-all'],
};

const kindOf = ({ transform, reason }: Finding): string => `${transform}/${reason}`;

function isInImportOfTasks({ file, line, column }: Finding, { cwd, sources }: Project): boolean {
  const source = sources.get(join(cwd, file))!;
  const offset = source.getPositionOfLineAndCharacter(line - 1, 0) + column - 1;
  return loadsOf(source).some(
    ({ node, module = '' }) => isExperimental(module) && node.pos <= offset && offset < node.end,
  );
}

export function isCausedBy(finding: Finding, blocker: Finding, project: Project): boolean {
  const kind = kindOf(finding);
  if (finding.file === blocker.file && finding.line === blocker.line) return finding.transform !== blocker.transform;
  if (blocker.transform === 'tasks' && kind === 'imports/removed') return isInImportOfTasks(finding, project);
  const [own, other] = [finding, blocker].map(({ file }) => project.packageOf(join(project.cwd, file)));
  return own === other && [kindOf(blocker), blocker.transform].some((key) => CONSEQUENCES[key]?.includes(kind));
}
