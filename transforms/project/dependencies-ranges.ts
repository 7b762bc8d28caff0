// The packages of SDK v2 need ranges that move together, or a later install finds no set of versions that fits.
import semver from 'semver';
import { catalogOf, lockedVersionOf, plainSpecifier, rangeOf, specifierIn } from '../../src/analysis/versions.js';
import { memoize } from '../../src/engine/collections.js';
import type { DataFiles } from '../../src/engine/data-edits.js';
import { sectionsDeclaring } from '../../src/engine/manifest.js';
import { join } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf, literalText, methodCall } from '../../src/engine/syntax/nodes.js';
import { allNodesOf, isPasted } from '../../src/engine/syntax/parse.js';
import type { Package } from '../../src/engine/workspace.js';
import { isHelperModule } from '../../src/mcp/helper-module.js';
import { moduleGraphOf } from '../../src/mcp/module-graph.js';
import { programOf } from '../../src/mcp/program.js';
import { usesInternalsOf } from '../../src/mcp/sdk/private-uses.js';
import { METHOD_OF_SCHEMA, SCOPE, SERVER, V1, V2_VERSIONS } from '../../src/mcp/sdk/routes.js';

/** What a minor release of the SDK may change. */
export type UnstableApi = 'middleware' | 'private-members';

/** Their patch releases raise their peer range on `server`, so `~` does not keep them in step with it. */
export const WITH_PEER_RANGE = [`${SCOPE}/express`, `${SCOPE}/node`];

const METHODS = new Set(METHOD_OF_SCHEMA.values());

/** The calls of a server's `use(method, middleware)`. Web frameworks have a `use()` too, which takes a path. */
const middlewareCallsOf = memoize((project: Project): ts.Node[] => {
  const graph = moduleGraphOf(project);
  return [...project.sources.values()]
    .filter(({ fileName, text }) => /\.use(\?\.)?\(/.test(text) && !graph.isTest(fileName))
    .flatMap(allNodesOf)
    .filter((node) => {
      const found = methodCall(node);
      if (found?.name !== 'use' || found.call !== node || found.call.arguments.length !== 2) return false;
      const method = literalText(found.call.arguments[0]) ?? '';
      if (METHODS.has(method) || isHelperModule(node.getSourceFile()) || isPasted(node)) return true;
      if (method.startsWith('/') || !graph.loadsSdk(fileOf(node))) return false;
      return programOf(project).withRole(found.receiver, 'server', 'client').length > 0;
    });
});

export function unstableApiOf(project: Project, home: Package): UnstableApi | undefined {
  if (middlewareCallsOf(project).some((call) => project.packageOf(fileOf(call)).installRoot === home.installRoot))
    return 'middleware';
  return Object.keys(V2_VERSIONS).some((name) => usesInternalsOf(project, home, name)) ? 'private-members' : undefined;
}

function staysOnOneMinor(project: Project, home: Package, name: string): boolean {
  const range = rangeOf(project, home, name);
  const oldest = range && semver.minVersion(range);
  return Boolean(oldest && semver.subset(range, `~${oldest.version}`));
}

const narrowPrefixFor = (name: string): string => (WITH_PEER_RANGE.includes(name) ? '' : '~');

/** For a package of SDK v2 that is to be declared. */
export function rangePrefixFor(project: Project, home: Package, name: string): string {
  if (semver.valid(rangeOf(project, home, V1))) return '';
  const isNarrow = unstableApiOf(project, home) || [V1, SERVER].some((sdk) => staysOnOneMinor(project, home, sdk));
  return isNarrow ? narrowPrefixFor(name) : '^';
}

/** Narrows the packages of SDK v2 that a manifest declared already, if its code calls for that. Returns their names. */
export function narrowRanges(project: Project, files: DataFiles, home: Package): string[] {
  const declared = Object.keys(V2_VERSIONS).filter((name) => specifierIn(home, name));
  if (declared.length === 0 || !unstableApiOf(project, home)) return [];
  return declared.filter((name) => {
    const specifier = specifierIn(home, name)!;
    const catalog = catalogOf(project, home, specifier);
    const range = semver.validRange(plainSpecifier(project, home, name, specifier));
    if (!range) return false;
    const floors = [V2_VERSIONS[name], semver.minVersion(range)?.version, lockedVersionOf(project, home, name)];
    const narrow = narrowPrefixFor(name) + semver.rsort(floors.filter((floor) => floor !== undefined))[0]!;
    if (semver.subset(range, narrow)) return false;
    if (catalog) files.get(catalog.file).set(catalog.path, name, narrow);
    else
      for (const section of sectionsDeclaring(home.manifest, name))
        files.get(join(home.dir, 'package.json')).set([section], name, narrow);
    return true;
  });
}
