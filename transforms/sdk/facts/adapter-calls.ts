// The calls of the zod adapters that an earlier run wrote, and the zod of the schemas that they are given.
import semver from 'semver';
import { lockedVersionOf, rangeOf } from '../../../src/analysis/versions.js';
import { memoize } from '../../../src/engine/collections.js';
import type { Project } from '../../../src/engine/project.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains, fileOf } from '../../../src/engine/syntax/nodes.js';
import type { Package } from '../../../src/engine/workspace.js';
import { copiesIn, type Copy } from '../../../src/mcp/helper-copies.js';
import type { Program } from '../../../src/mcp/program.js';
import { registrationsOf } from '../../../src/mcp/sdk/registrations.js';
import { isZod } from '../../../src/mcp/sdk/roles.js';
import {
  flavourOfModule,
  isForeignPart,
  packagesUsedBy,
  schemaPartsOf,
  zodModulesAround,
  zodOf,
} from '../../../src/mcp/zod.js';
import { schemasInConfig, type Site } from './schema-sites.js';

/** Release 0.1 wrote those that take a whole configuration. */
export const ZOD3_ADAPTERS = [
  'fromZod3',
  'fromShape',
  'fromAnyZod3',
  'fromClosedZod3',
  'fromZod3Prompt',
  'withZod3Schemas',
];
const ZOD4_ADAPTERS = ['fromZod4', 'withZod4Schemas'];

export interface AdapterCall {
  /** Of the adapter, or of the helper that is passed it. */
  call: ts.CallExpression;
  name: string;
  /** The adapter, where it is the second argument of `adaptSchemas` or `adaptGeneric`. */
  passed: ts.Expression | undefined;
  /** Its `call` is the registration around it, or the adapter's own where there is none. */
  site: Site;
}

export const isInCopy = (node: ts.Node): boolean =>
  [...copiesIn(node.getSourceFile()).values()].some(({ statements }) => statements.some((at) => contains(at, node)));

function adapterCall(program: Program, call: ts.CallExpression, name: string, passed?: ts.Expression): AdapterCall[] {
  const [node] = call.arguments;
  if (!node || ts.isSpreadElement(node) || isInCopy(call)) return [];
  const isConfig = /Schemas$/.test(program.sdkNameOf(call.expression)!);
  const around = registrationsOf(program).find(({ inputs: given }) => given[1] && contains(given[1], call));
  const site: Site = {
    call: around?.call ?? call,
    node,
    isConfig,
    schemas: isConfig ? schemasInConfig(program, node) : [node],
    isPrompt: around?.kind !== 'tool',
    // The adapters type a handler's arguments as SDK v1 did.
    wasV1: true,
    isOnEarlyV1: false,
    closesEmptyShape: false,
  };
  return [{ call, name, passed, site }];
}

export const adapterCallsOf = memoize((program: Program): AdapterCall[] => {
  const names = [...ZOD3_ADAPTERS, ...ZOD4_ADAPTERS];
  return [
    ...names.flatMap((name) => program.callsOfFunction(name).flatMap((call) => adapterCall(program, call, name))),
    ...['adaptSchemas', 'adaptGeneric']
      .flatMap((name) => program.callsOfFunction(name))
      .flatMap((call) => {
        const passed = call.arguments[1];
        const name = passed && program.sdkNameOf(passed);
        return name && names.includes(name) ? adapterCall(program, call, name, passed) : [];
      }),
  ];
});

/** The copies of a helper that a call can mean. */
export const copiesFor = ({ project, graph }: Program, near: ts.Node, name: string): Copy[] =>
  [...graph.reach(fileOf(near))].flatMap((file) => {
    const source = project.sources.get(file);
    return (source && copiesIn(source).get(name)) ?? [];
  });

/** The zod that a package surely has, by its lockfile or its range. */
export function minimumZodOf(project: Project, owner: Package): string | undefined {
  const range = rangeOf(project, owner, 'zod');
  if (range === undefined) return undefined;
  return lockedVersionOf(project, owner, 'zod') ?? semver.minVersion(range)?.version;
}

/** The oldest zod that may have made an adapter's schemas, and their entry point. Undefined unless it is zod 4's main one. */
export function zod4Of(program: Program, { site }: AdapterCall): { version: string; module: string } | undefined {
  const { project } = program;
  const owner = project.packageOf(fileOf(site.node));
  const owners = packagesUsedBy(project, owner).filter((used) => rangeOf(project, used, 'zod'));
  const [version] = semver.sort(owners.map((used) => minimumZodOf(project, used) ?? '0.0.0'));
  if (version === undefined || semver.major(version) < 4) return undefined;
  const parts = site.schemas.flatMap((schema) => schemaPartsOf(program, schema));
  const seen = parts.flatMap(({ module }) => (isZod(module) ? module! : []));
  const modules = seen.length > 0 ? seen : zodModulesAround(program, fileOf(site.node));
  const isNative = modules.every((module) => flavourOfModule(module, zodOf(project, owner)) === 'native');
  return isNative && !parts.some(isForeignPart) ? { version, module: modules[0] ?? 'zod' } : undefined;
}
