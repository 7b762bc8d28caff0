// Which release of a framework a package has, and so which SDK.
import semver from 'semver';
import { groupBy, memoize } from '../../engine/collections.js';
import { packageNameOf } from '../../engine/manifest.js';
import { isCode } from '../../engine/paths.js';
import type { Project } from '../../engine/project.js';
import type { Package } from '../../engine/workspace.js';
import { loadsOf } from '../../analysis/loads.js';
import { modulesNamedIn } from '../../analysis/named-modules.js';
import { AGENTS_MCP, FRAMEWORKS, MCP_ADAPTER, MCP_HANDLER, isFramework, isMcpHandler } from './frameworks.js';
import { SERVER, V1 } from './routes.js';
import { withCurrentManifests, providersOf, rangeOf, specifierIn, versionOrRangeOf } from '../../analysis/versions.js';

/** The locked version that a file gets, or else the range. */
export const releaseOf = (project: Project, file: string, name: string): string =>
  versionOrRangeOf(withCurrentManifests(project), withCurrentManifests(project).packageOf(file), name) ?? '*';

export function isReleaseForV2(project: Project, file: string, name: string): boolean {
  const framework = FRAMEWORKS.get(name);
  if (!framework || !('firstOnV2' in framework)) return false;
  const release = releaseOf(project, file, name);
  if (!semver.intersects(release, `>=${framework.firstOnV2}`)) return false;
  // A range such as `latest` allows both. Only a project that has moved declares SDK v2.
  return (
    !semver.intersects(release, `<${framework.firstOnV2}-0`) ||
    rangeOf(project, project.packageOf(file), SERVER) !== undefined
  );
}

/** Whether an installed package asks for SDK v1. The project's own come first in a lockfile, or are marked. */
export function othersNeedV1(lockfile = ''): boolean {
  const installed = lockfile
    .slice(Math.max(0, lockfile.search(/"node_modules\/|^packages:|^ {2}"packages": \{\r?\n {4}"[^"]/m)))
    .replace(/^"[^"\n]*@workspace:.*\r?\n( .*\r?\n)*/gm, '');
  return new RegExp(`\\s['"]${V1}['"]:? ['"]?[\\^~>\\d*n]`).test(installed);
}

/** What `agents` keeps on SDK v1 in its releases for v2. */
const V1_IN_AGENTS = /\b(McpAgent|WorkerTransport|createLegacyMcpHandler|experimental_createMcpHandler)\b/;

/** Whether a module that a file loads is a framework on SDK v1. */
export function isFrameworkOnV1(project: Project, file: string, module: string | undefined): boolean {
  if (!isFramework(module)) return false;
  const source = module === AGENTS_MCP ? project.sources.get(file) : undefined;
  const usesOldPart = source && loadsOf(source).some(({ node }) => V1_IN_AGENTS.test(node.getText()));
  return usesOldPart || !isReleaseForV2(project, file, packageNameOf(module!));
}

/** The package whose manifest gives a file its `mcp-handler`. */
export const mcpHandlerHomeOf = (project: Project, file: string): Package =>
  providersOf(project, project.packageOf(file)).find(
    (provider) => specifierIn(provider, MCP_HANDLER) ?? specifierIn(provider, MCP_ADAPTER),
  ) ?? project.packageOf(file);

/** For each manifest, the files that load its `mcp-handler` 1. They can only move together. */
const mcpHandlerUsersOf = memoize((project: Project): Map<Package, string[]> => {
  const texts = [...project.texts, ...[...project.unreadable].map(([file, { text }]) => [file, text] as const)];
  const users = texts.filter(([file, text]) => {
    if (!isCode(file) || !(text.includes(MCP_HANDLER) || text.includes(MCP_ADAPTER))) return false;
    const source = project.sources.get(file);
    const modules = source ? loadsOf(source).map(({ module }) => module) : modulesNamedIn(text);
    return modules.some((module) => isMcpHandler(module) && isFrameworkOnV1(project, file, module));
  });
  return groupBy(
    users.map(([file]) => file),
    (file) => mcpHandlerHomeOf(project, file),
  );
});

export const filesMovingWith = (project: Project, file: string): string[] =>
  [...mcpHandlerUsersOf(project).values()].find((users) => users.includes(file)) ?? [];

/** Which framework keeps a file on SDK v1, and what its author can do. */
export function adviceOn(module: string): string {
  const name = packageNameOf(module);
  const framework = FRAMEWORKS.get(name)!;
  return 'firstOnV2' in framework
    ? `This version of \`${name}\` uses SDK v1, so the server speaks only the old protocol. Upgrade it to ${framework.firstOnV2} or later, which uses SDK v2.`
    : `\`${name}\` still uses SDK v1 as of ${framework.latestOnV1}, so the server speaks only the old protocol. Wait for a release for SDK v2, or move your tools to the SDK's own \`McpServer\`.`;
}
