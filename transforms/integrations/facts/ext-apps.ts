// What a package takes from `ext-apps`, and what keeps it from that package's next major.
import semver from 'semver';
import { loadsOf, type Load } from '../../../src/analysis/loads.js';
import { overrideOf } from '../../../src/analysis/overrides.js';
import { providersOf, specifierIn } from '../../../src/analysis/versions.js';
import { sectionsDeclaring } from '../../../src/engine/manifest.js';
import { basename, isWithin, join } from '../../../src/engine/paths.js';
import type { Project } from '../../../src/engine/project.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { fileOf, isAccess, isAssignment, keyOf, parametersOf } from '../../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../../src/engine/syntax/parse.js';
import { shown, type Package } from '../../../src/engine/workspace.js';
import { moduleGraphOf } from '../../../src/mcp/module-graph.js';
import { APPS_SERVER } from '../../../src/mcp/sdk/ext-apps.js';
import { releaseOf } from '../../../src/mcp/sdk/framework-releases.js';
import { EXT_APPS } from '../../../src/mcp/sdk/frameworks.js';
import { isV2 } from '../../../src/mcp/sdk/routes.js';
import { zodOf } from '../../../src/mcp/zod.js';

/** The types of handlers, whose context is that of SDK v1. */
const HANDLER_TYPES = /\b(ToolCallback|(McpUi)?ReadResourceCallback)\b/;

/** Whether what this loads of `ext-apps` 1 works with a server of SDK v2, so that the package does not have to be upgraded. */
export const worksOnV2 = (project: Project, { node, module }: Load): boolean =>
  module === APPS_SERVER &&
  !semver.intersects(releaseOf(project, fileOf(node), EXT_APPS), '<1.0.0-0') &&
  !HANDLER_TYPES.test(node.getText());

/** The package whose manifest gives a file its `ext-apps`. */
export const appsHomeOf = (project: Project, file: string): Package | undefined =>
  providersOf(project, project.packageOf(file)).find((provider) => specifierIn(provider, EXT_APPS));

/** Whether this run has taken a file's group to SDK v2. An export that v2 lacks may still come from v1. */
export function hasMoved(project: Project, file: string): boolean {
  const graph = moduleGraphOf(project);
  const isChanged = (other: string): boolean => project.texts.get(other) !== project.original.get(other);
  return graph.groupOf(file).some((other) => isChanged(other) && graph.modulesNamedBy(other).some(isV2));
}

/** What `ext-apps` 2 drops, or gives other arguments or errors. */
const CHANGED_EXPORTS = /^(ProtocolWithEvents|App(Request|Notification|Result|Bridge))$/;
const CHANGED_MEMBERS =
  /^(set(Request|Notification)Handler|fallback\w+Handler|request|requestStream|(get|list|cancel)Task\w*|registerTool|registerCapabilities|modelContext)$/;
const HANDLERS = /^on(calltool|listtools|teardown)$/;

function isChangedInView(node: ts.Node): boolean {
  if (ts.isIdentifier(node)) return CHANGED_EXPORTS.test(node.text);
  if (ts.isHeritageClause(node)) return /^extends App\b/.test(node.getText());
  if (!isAccess(node) && !ts.isBindingElement(node)) return false;
  const key = keyOf(node) ?? '';
  // Its type is `unknown` now.
  if (key === 'structuredContent') return !ts.isAsExpression(node.parent) && !/\.[cm]?jsx?$/.test(fileOf(node));
  if (!HANDLERS.test(key)) return CHANGED_MEMBERS.test(key);
  // A second parameter is the context, which has another layout.
  const handler = isAssignment(node.parent) ? node.parent.right : undefined;
  return !handler || !ts.isFunctionLike(handler) || parametersOf(handler).length > 1;
}

/** Whether a load may give more than a constant to code that runs in the browser. */
const loadsView = ({ node, module = '' }: Load): boolean =>
  module.startsWith(EXT_APPS) &&
  module !== APPS_SERVER &&
  !/^import\s*\{(\s*RESOURCE_\w+,?)+\s*\}/.test(node.getText());

export type NotUpgraded =
  { reason: 'zod' | 'manifest' } | { reason: 'other-file'; file: string } | { reason: 'changed-api'; node: ts.Node };

/** A catalog, an override or a patch may be there for other packages too, and a peer is for the package's users to choose. */
function isPlainEntry(project: Project, home: Package): boolean {
  const isPatch = (file: string): boolean => /ext-apps.*\.patch$/.test(basename(file));
  return (
    semver.validRange(specifierIn(home, EXT_APPS)) !== null &&
    !sectionsDeclaring(home.manifest, EXT_APPS).includes('peerDependencies') &&
    !project.isIgnored(join(home.dir, 'package.json')) &&
    !overrideOf(project, home.installRoot, EXT_APPS) &&
    ![...project.texts.keys()].some((file) => isPatch(file) && isWithin(file, home.installRoot))
  );
}

/** `loads` are all that get the package from this manifest. */
export function whyNotUpgraded(project: Project, home: Package, loads: readonly Load[]): NotUpgraded | undefined {
  const graph = moduleGraphOf(project);
  const zod = zodOf(project, home);
  if (zod.isAmbiguous || semver.major(zod.version) < 4) return { reason: 'zod' };
  if (!isPlainEntry(project, home)) return { reason: 'manifest' };
  const stuck = [
    ...loads
      .map(({ node }) => fileOf(node))
      .filter((file) => (graph.usesV1(file) && !hasMoved(project, file)) || !project.packageOf(file).selected),
    ...[...project.unreadable].flatMap(([file, { text }]) =>
      text.includes(EXT_APPS) && appsHomeOf(project, file) === home ? file : [],
    ),
  ][0];
  if (stuck) return { reason: 'other-file', file: shown(project, stuck) };
  const views = new Set(loads.filter(loadsView).flatMap(({ node }) => [...graph.reach(fileOf(node))]));
  const node = [...views]
    .flatMap((file) => project.sources.get(file) ?? [])
    .flatMap(nodesOf)
    .find(isChangedInView);
  return node && { reason: 'changed-api', node };
}

export const appsLoadsOf = (project: Project): Load[] =>
  [...project.sources.values()]
    .filter(({ text }) => text.includes(EXT_APPS))
    .flatMap(loadsOf)
    .filter(({ module }) => module?.startsWith(EXT_APPS));
