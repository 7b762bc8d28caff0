// The v2 module that a file should import a v1 export from.
import semver from 'semver';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { memoize } from '../../../src/engine/collections.js';
import type { Project } from '../../../src/engine/project.js';
import { fileOf } from '../../../src/engine/syntax/nodes.js';
import type { Package } from '../../../src/engine/workspace.js';
import { helperSpecifierFor } from '../../../src/mcp/helper-imports.js';
import { moduleGraphOf } from '../../../src/mcp/module-graph.js';
import { versionOrRangeOf } from '../../../src/analysis/versions.js';
import { CLIENT, SCOPE, SERVER, V1, isSdk, isExperimental, routesOf, type Route } from '../../../src/mcp/sdk/routes.js';

const clientOnlyPackages = memoize((project: Project): Set<Package> => {
  const graph = moduleGraphOf(project);
  const using = (side: RegExp): Package[] =>
    graph.sources
      .filter(({ fileName }) => graph.modulesNamedBy(fileName).some((module) => isSdk(module) && side.test(module)))
      .map(({ fileName }) => project.packageOf(fileName));
  const servers = new Set(using(/\/server\b/));
  return new Set(using(/\/client\b/).filter((owner) => !servers.has(owner)));
});

/** Both packages export the protocol's types. One package keeps to one of them, as their classes are distinct. */
export const sharedEntryOf = (project: Project, near: ts.Node): string =>
  clientOnlyPackages(project).has(project.packageOf(fileOf(near))) ? CLIENT : SERVER;

export interface Destination extends Omit<Route, 'home'> {
  module: string;
}

/** Before SDK 1.25, `JSONRPCResponse` and its schema stood for a result. Since then they stand for an error too. */
function meansResultOnly(project: Project, near: ts.Node, name: string): boolean {
  if (!/^JSONRPCResponse(Schema)?$/.test(name)) return false;
  const owner = project.packageOf(fileOf(near));
  return !semver.intersects(versionOrRangeOf(project, owner, V1) ?? '*', '>=1.25.0');
}

/** Undefined for an export that v2 does not have. */
export function destinationOf(
  project: Project,
  near: ts.Node,
  v1Module: string,
  name: string,
): Destination | undefined {
  const route = routesOf(v1Module).get(name);
  if (!route || route.home === 'none') return undefined;
  const module =
    route.home === 'either'
      ? sharedEntryOf(project, near)
      : route.home === 'helpers'
        ? helperSpecifierFor(project, near.getSourceFile(), route.name)
        : `${SCOPE}/${route.home}`;
  const newName = meansResultOnly(project, near, name) ? name.replace('Response', 'ResultResponse') : route.name;
  return { module, name: newName, isType: route.isType };
}

/** A type that SDK v1 does not have either, in code that no compiler checks, is no reason to keep v1 installed. */
export function destinationOfUnknownType(
  project: Project,
  member: ts.Node,
  v1Module: string,
  name: string,
): Destination | undefined {
  if (!ts.isTypeOnlyImportDeclaration(member) || isExperimental(v1Module) || routesOf(v1Module).has(name))
    return undefined;
  // An earlier release may have had it.
  const release = versionOrRangeOf(project, project.packageOf(fileOf(member)), V1) ?? '*';
  const module = semver.subset(release, '>=1.25.0') ? mainDestinationOf(project, member, v1Module) : undefined;
  return module === undefined ? undefined : { module, name, isType: true };
}

/** Where a v1 module as a whole went: the home of its first value, or else of its first type. */
export function mainDestinationOf(project: Project, near: ts.Node, v1Module: string): string | undefined {
  const names = [...routesOf(v1Module)]
    .filter(([, { home }]) => home !== 'helpers')
    .sort(([, a], [, b]) => Number(a.isType) - Number(b.isType));
  return names.map(([name]) => destinationOf(project, near, v1Module, name)).find(Boolean)?.module;
}
