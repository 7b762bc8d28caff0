// What the frameworks in a manifest ask of its other entries.
import { modulesNamedIn } from '../../src/analysis/named-modules.js';
import { rangeOf, specifierIn } from '../../src/analysis/versions.js';
import { unique } from '../../src/engine/collections.js';
import { dependencyNames, packageNameOf, sectionsDeclaring } from '../../src/engine/manifest.js';
import { isCode, isWithin, join } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { manual, type Observation } from '../../src/engine/transform.js';
import type { Package } from '../../src/engine/workspace.js';
import { helpersFor, namesOfHelpers } from '../../src/mcp/helper-library.js';
import { releasedHelpers } from '../../src/mcp/helper-releases.js';
import { packageUsesOf } from '../../src/mcp/package-uses.js';
import { agentsUsesOf, mayPinSdk, modulesUnder } from '../../src/mcp/sdk/agents-package.js';
import { isReleaseForV2 } from '../../src/mcp/sdk/framework-releases.js';
import { AGENTS, FRAMEWORKS, HONO_MCP, MCP_ADAPTER, MCP_HANDLER } from '../../src/mcp/sdk/frameworks.js';
import { CLIENT, SERVER, V1, V2_VERSIONS, isSdk, isV2 } from '../../src/mcp/sdk/routes.js';
import { MESSAGES } from './dependencies-messages.js';

/** What releases of `agents` installed, and a project could load without declaring it. */
const INSTALLED_BY_AGENTS = [
  V1,
  '@cloudflare/workers-types',
  'ai',
  'cron-schedule',
  'mimetext',
  'nanoid',
  'partyserver',
  'partysocket',
  'react',
  'yaml',
];

/** Whether the migration took away the last use of `agents`. */
function dropsAgents(project: Project, home: Package): boolean {
  if (
    !specifierIn(home, AGENTS) ||
    agentsUsesOf(project, home).length > 0 ||
    agentsUsesOf(project, home, project.original).length === 0
  )
    return false;
  const isUndeclared = (file: string, name: string): boolean => !rangeOf(project, project.packageOf(file), name);
  return !modulesUnder(project, home).some(
    ({ file, name }) => INSTALLED_BY_AGENTS.includes(name) && isUndeclared(file, name),
  );
}

/** Makers of ids and stores that sessions used. No package asks for these as a peer without the project naming them. */
const SESSION_PACKAGES = [
  'uuid',
  'nanoid',
  'ulid',
  'cuid',
  '@paralleldrive/cuid2',
  'short-uuid',
  'ms',
  'lru-cache',
  'node-cache',
  'quick-lru',
  'ioredis',
  'redis',
];

/** Whether neither the package's code nor a script names a dependency. */
function isUnused(project: Project, home: Package, name: string): boolean {
  const isNamed = [...project.texts, ...[...project.unreadable].map(([file, { text }]) => [file, text] as const)].some(
    ([file, text]) =>
      isCode(file) &&
      isWithin(file, home.dir) &&
      [`'`, '"', '`'].some((quote) => text.includes(`${quote}${name}${quote}`) || text.includes(`${quote}${name}/`)),
  );
  const isRun = new RegExp(`[\\s"]${name}\\b`).test(JSON.stringify(Object.values(home.manifest['scripts'] ?? {})));
  return !isNamed && !isRun;
}

const dropsLastUse = (project: Project, home: Package, name: string): boolean =>
  isUnused(project, home, name) &&
  [...project.original].some(
    ([file, text]) =>
      isCode(file) && isWithin(file, home.dir) && modulesNamedIn(text).some((module) => packageNameOf(module) === name),
  );

/** The SDK's packages that an earlier migration declared for nothing. Another package for MCP may need them as peers. */
function unusedSdkPackagesOf(project: Project, home: Package): string[] {
  const declared = dependencyNames(home.manifest);
  const mayBePeers = declared.some((name) => !isSdk(name) && (FRAMEWORKS.has(name) || /mcp|modelcontext/i.test(name)));
  if (mayBePeers || !packageUsesOf(project)(home).isChanged) return [];
  return declared.filter(
    (name) =>
      isV2(name) &&
      name !== SERVER &&
      !sectionsDeclaring(home.manifest, name).includes('peerDependencies') &&
      isUnused(project, home, name),
  );
}

/** Frameworks and the SDK's other packages ask for these as peers. */
const PEERS = ['zod', SERVER, CLIENT];

/** What a migration adds: the SDK's packages, and those that the helpers of any release import. */
const addedPackages = (): string[] =>
  unique([
    ...Object.keys(V2_VERSIONS),
    ...helpersFor(namesOfHelpers(() => true)).flatMap(({ imports }) =>
      imports.map(({ module }) => packageNameOf(module)),
    ),
    ...[...releasedHelpers().values()].flat().flatMap(({ packages = [] }) => packages),
  ]).filter((name) => !PEERS.includes(name));

/** The entries of a manifest whose last use the migration took away, with their types. */
export const droppedDependenciesOf = (project: Project, home: Package): string[] => [
  ...(dropsAgents(project, home) ? [AGENTS] : []),
  ...unusedSdkPackagesOf(project, home),
  ...[HONO_MCP, ...SESSION_PACKAGES, ...addedPackages()]
    .filter((name) => specifierIn(home, name) && dropsLastUse(project, home, name))
    .flatMap((name) => [name, ...(specifierIn(home, `@types/${name}`) ? [`@types/${name}`] : [])]),
];

const isForV2 = (project: Project, { dir }: Package, name: string): boolean =>
  isReleaseForV2(project, join(dir, 'package.json'), name);

const isPinned = (project: Project, home: Package): boolean => mayPinSdk(project, home) && !dropsAgents(project, home);

/** Whether a framework may have SDK v1 as a peer. For `agents` that began with its releases for v2. */
export const frameworkNeedsV1 = (project: Project, home: Package): boolean =>
  isPinned(project, home) ||
  dependencyNames(home.manifest).some(
    (name) =>
      FRAMEWORKS.has(name) &&
      name !== AGENTS &&
      !droppedDependenciesOf(project, home).includes(name) &&
      !isForV2(project, home, name === MCP_ADAPTER ? MCP_HANDLER : name),
  );

/** For a manifest that has been given the SDK's server or client package. */
export function pinnedSdkFindings(project: Project, home: Package): Observation[] {
  const file = join(home.dir, 'package.json');
  return isPinned(project, home)
    ? [manual({ file, offset: project.texts.get(file)!.indexOf(`"${AGENTS}"`) }, MESSAGES['pinned-sdk']())]
    : [];
}
