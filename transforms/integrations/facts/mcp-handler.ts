// What a route of `mcp-handler` 1 does that version 2 does not.
import semver from 'semver';
import { closure } from '../../../src/engine/collections.js';
import { relative } from '../../../src/engine/paths.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  descendants,
  fileOf,
  isAccess,
  isAssignment,
  keyOf,
  literalText,
  ownerOf,
} from '../../../src/engine/syntax/nodes.js';
import { callsLeadingTo, deepReachOf } from '../../../src/mcp/call-graph.js';
import type { Value } from '../../../src/analysis/flow/cells.js';
import { insertionAt } from '../../http/facts/session-signs.js';
import type { Program } from '../../../src/mcp/program.js';
import { askingPlacesOf } from '../../../src/mcp/question-sites.js';
import { Region } from '../../../src/mcp/region.js';
import { MCP_HANDLER } from '../../../src/mcp/sdk/frameworks.js';
import { constantTextOf } from '../../../src/analysis/sources.js';
import { sessionBlockersOf, setUpBlockersOf, type Blocker } from './lifetime.js';
import { isUndefined, optionsIn } from './options.js';
import { releaseOf } from '../../../src/mcp/sdk/framework-releases.js';
import { MESSAGES } from '../frameworks-messages.js';

export interface HandlerRoute {
  call: ts.CallExpression;
  server: Value;
  /** The third argument. Undefined if it cannot be read. */
  config: Map<string, ts.Node> | undefined;
  /** The one path that it answers, if that is a constant. */
  path: string | undefined;
  /** The one path that can get to it, if that is known. */
  routedPath: string | undefined;
}

/** The path of a route file of Next.js that has no dynamic segment, and that no other file loads. */
function routedPathOf({ project, graph }: Program, file: string): string | undefined {
  const folder = /^(?:src\/)?app((?:\/[\w.()-]+)+)\/route\.[jt]s$/.exec(relative(project.packageOf(file).dir, file));
  const isLoaded = graph
    .groupOf(file)
    .some((other) => other !== file && !graph.isTest(other) && graph.reach(other).has(file));
  return isLoaded ? undefined : folder?.[1]!.replace(/\/\([^/]*\)/g, '');
}

export function handlerRouteOf(program: Program, server: Value): HandlerRoute {
  const call = server.node as ts.CallExpression;
  const config = call.arguments.some(ts.isSpreadElement) ? undefined : optionsIn(program, call.arguments[2]);
  const [base, endpoint] = [config?.get('basePath'), config?.get('streamableHttpEndpoint')];
  const path = base
    ? constantTextOf(program, base)?.replace(/\/?$/, '/mcp')
    : endpoint
      ? constantTextOf(program, endpoint)
      : '/mcp';
  return { call, server, config, path, routedPath: routedPathOf(program, fileOf(call)) };
}

/** What turns HTTP+SSE on: `redisUrl`, or with no third argument the call itself, which then looks in the environment. */
export function sseSwitchOf({ call, config, path, routedPath }: HandlerRoute): ts.Node | undefined {
  if ((path && path === routedPath) || config?.get('disableSse')?.kind === ts.SyntaxKind.TrueKeyword) return undefined;
  if (isUndefined(call.arguments[2])) return call;
  return isUndefined(config?.get('redisUrl')) ? undefined : config!.get('redisUrl');
}

/** The first release that builds a server for each request. Earlier ones kept one for each handler. */
const FIRST_PER_REQUEST = '1.1.0';

/** Whether the handler can outlast the request that made it. */
function isLasting(program: Program, call: ts.CallExpression): boolean {
  const sites = callsLeadingTo(program, [call]);
  const isStored = (site: ts.Node): boolean =>
    ts.findAncestor(site, (outer) =>
      ts.isFunctionLike(outer) ? 'quit' : isAssignment(outer) || ts.isPropertyDeclaration(outer),
    ) !== undefined;
  const stored = program.nodes.flatMap((node) => insertionAt(node)?.value ?? (isAssignment(node) ? node.right : []));
  const feeders = closure(
    stored.map((value) => program.flow.cell(value)),
    ({ sources }) => sources,
  );
  return [...sites].some(
    (site) => ts.isSourceFile(ownerOf(site)) || isStored(site) || feeders.has(program.flow.cell(site)),
  );
}

/** The set-up, if it may have run only once. */
export function sharedSetUpOf(program: Program, { call }: HandlerRoute): Region | undefined {
  const release = releaseOf(program.project, fileOf(call), MCP_HANDLER);
  const mayBeShared = semver.intersects(release, `<${FIRST_PER_REQUEST}`) && isLasting(program, call);
  return mayBeShared ? new Region(program, [call]) : undefined;
}

const LOST_FROM_EVENTS = /^(SESSION_(STARTED|ENDED)|sessionId|requestId|result|transport|clientInfo)$/;

function inEvents(program: Program, listener: ts.Node | undefined): Blocker[] {
  const nodes = listener
    ? [...deepReachOf(program, program.flow.functionsOf(listener))].flatMap((fn) => descendants(fn))
    : [];
  const lost = nodes.find((node) =>
    LOST_FROM_EVENTS.test((isAccess(node) || ts.isBindingElement(node) ? keyOf(node) : literalText(node)) ?? ''),
  );
  return lost ? [{ node: lost, message: MESSAGES['lost-events'](lost) }] : [];
}

export function handlerBlockersOf(program: Program, route: HandlerRoute): Blocker[] {
  const { call, server, config } = route;
  const [, , given] = call.arguments;
  if (!config || !isUndefined(config.get('sessionIdGenerator')) || !call.arguments[0])
    return [
      {
        node: given ?? call,
        message: MESSAGES.options('mcp-handler'),
      },
    ];
  const setUp = sharedSetUpOf(program, route);
  // With one server for all, an old client's answer could find the handler that waited for it.
  const asked = setUp
    ? sessionBlockersOf(program, [server], call).filter(({ node }) => askingPlacesOf(program).includes(node))
    : [];
  return [
    ...inEvents(program, config.get('onEvent')),
    ...(setUp ? setUpBlockersOf(program, [server], setUp) : []),
    ...asked,
  ];
}
