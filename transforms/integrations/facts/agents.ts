// The subclasses of Cloudflare's `McpAgent`, and where they are served.
import { memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { bodyOf, fileOf, hasModifier, invocationOf, keyOf, type Invocation } from '../../../src/engine/syntax/nodes.js';
import type { Cell, Value } from '../../../src/analysis/flow/cells.js';
import { read } from '../../../src/analysis/flow/members.js';
import { HELPERS } from '../../../src/mcp/helper-module.js';
import type { Program } from '../../../src/mcp/program.js';
import { Region } from '../../../src/mcp/region.js';
import { hostNameOf } from '../../../src/mcp/sdk/frameworks.js';
import { serversIn } from '../../../src/mcp/serving.js';
import { constantTextOf } from '../../../src/analysis/sources.js';
import { optionsIn } from './options.js';
import { durableBindingsOf, type DurableBinding } from './wrangler.js';

export interface AgentRoute {
  /** The read of `serve`, `serveSSE` or `mount`. */
  node: ts.Node;
  call: Invocation | undefined;
  isSse: boolean;
}

export interface Agent {
  node: ts.ClassLikeDeclaration;
  /** The class itself, then the project's classes that it extends. */
  lineage: ts.ClassLikeDeclaration[];
  routes: AgentRoute[];
  /** What its `server` can hold. */
  cell: Cell;
  servers: Value[];
}

export const ROUTE_METHODS = ['serve', 'serveSSE', 'mount'];

export const baseOf = ({ heritageClauses }: ts.ClassLikeDeclaration): ts.ExpressionWithTypeArguments | undefined =>
  heritageClauses?.find(({ token }) => token === ts.SyntaxKind.ExtendsKeyword)?.types[0];

export const isStatic = (member: ts.Node): boolean => hasModifier(member, ts.SyntaxKind.StaticKeyword);

export const agentsOf = memoize((program: Program): Agent[] => {
  const { flow } = program;
  return program.nodes.filter(ts.isClassLike).flatMap((node): Agent[] => {
    const bases = flow.lineageOf(node);
    if (program.inTest(node) || !bases.some((base) => hostNameOf(base) === 'McpAgent')) return [];
    const routes = program
      .readsOf(...ROUTE_METHODS)
      .filter((found) => found.receiver.values.has(flow.madeBy(node, 'class')) && !program.inTest(found.node))
      .map(({ node: access, key }) => ({ node: access, call: invocationOf(access), isSse: key !== 'serve' }));
    const cell = read(flow, flow.holding(flow.madeBy(node, 'instance')), 'server');
    flow.settle();
    const lineage = bases.flatMap((base) => (base.kind === 'class' ? [base.node as ts.ClassLikeDeclaration] : []));
    return [{ node, lineage, routes, cell, servers: serversIn(program, cell) }];
  });
});

export const membersOf = ({ lineage }: Agent): ts.ClassElement[] => lineage.flatMap(({ members }) => [...members]);

/** The code that runs before an instance serves its first request. */
export function setUpOf(program: Program, agent: Agent, others: readonly ts.Node[] = []): Region {
  const roots = membersOf(agent).flatMap((member): ts.Node[] => {
    if (isStatic(member)) return [];
    const runs = ts.isConstructorDeclaration(member) || ['init', 'server'].includes(keyOf(member) ?? '');
    if (!ts.isPropertyDeclaration(member)) return runs && bodyOf(member) ? [bodyOf(member)!] : [];
    return [member, ...(runs && member.initializer ? [bodyOf(member.initializer) ?? []].flat() : [])];
  });
  const region = new Region(program, [...roots, ...others]);
  for (const made of agent.lineage) region.classes.add(made);
  return region;
}

/** The routes for HTTP+SSE, of an `McpAgent` or of the helper that has taken its place. */
export const sseRoutesOf = (program: Program): ts.Node[] =>
  program
    .readsOf('serveSSE', 'mount')
    .filter(
      ({ node, receiver }) =>
        !program.inTest(node) &&
        program.flow
          .lineageOf(receiver)
          .some((base) => hostNameOf(base) === 'McpAgent' || (base.module === HELPERS && base.path[0] === 'SseAgent')),
    )
    .map(({ node }) => node);

/** The names of the bindings through which its routes reach a Durable Object. */
export const bindingNamesOf = (program: Program, { routes }: Agent): string[] =>
  routes.map(
    ({ call }) => constantTextOf(program, optionsIn(program, call?.arguments?.[1])?.get('binding')) ?? 'MCP_OBJECT',
  );

/** The bindings that name the class, or that its routes use, in the packages that declare or serve it. */
export function bindingsOf(program: Program, agent: Agent): DurableBinding[] {
  const { project } = program;
  const owners = [agent, ...agent.routes].map(({ node }) => project.packageOf(fileOf(node)));
  return durableBindingsOf(project).filter(
    ({ at, name, className }) =>
      owners.includes(project.packageOf(at.file)) &&
      (className === keyOf(agent.node) || bindingNamesOf(program, agent).includes(name)),
  );
}
