// Servers that keep their client's roots, where others ask each time.
import { isAsync } from '../../../src/analysis/downlevel.js';
import { memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  keyOf,
  literalText,
  methodCall,
  ownerOf,
  valueUnder,
} from '../../../src/engine/syntax/nodes.js';
import {
  calleesOf,
  eagerNodesOf,
  functionsIn,
  isAwaited,
  isDiscarded,
  reachOfHooks,
} from '../../../src/mcp/call-graph.js';
import { changesProcess } from '../../../src/mcp/hook-barriers.js';
import { ROOTS_CHANGED, handlerOf, hookFunctionsOf, hooksNear, serverHandlersOf } from '../../../src/mcp/hooks.js';
import { originsOf } from '../../../src/mcp/origins.js';
import type { Program } from '../../../src/mcp/program.js';
import { requestsOf } from '../../../src/mcp/question-sites.js';
import { Region } from '../../../src/mcp/region.js';
import { canAsk, sitesByHandlerOf, waysOf } from '../../../src/mcp/ways.js';

const hearsOfRootChanges = (program: Program, near: ts.Node): boolean =>
  hooksNear(program, near).some(({ name }) => name === ROOTS_CHANGED);

/** The calls of `listRoots` of a server that makes one in a hook, or that hears of changes to the roots. */
export function keptRootsNear(program: Program, near: ts.Node): ts.Node[] {
  const asks = requestsOf(program).filter(({ name, node }) => name === 'listRoots' && program.inGroupOf(near, node));
  const areKept = asks.some(({ node }) => waysOf(program)(node).inHook) || hearsOfRootChanges(program, near);
  return areKept ? asks.map(({ node }) => node) : [];
}

/** Work that a hook starts and does not await, and that may be what applies the roots. */
export function looseStepOf(program: Program, asks: readonly ts.Node[]): ts.Node | undefined {
  const ways = asks.map(waysOf(program)).filter(({ inHook }) => inHook);
  const isLoose = (node: ts.Node): boolean =>
    ts.isCallExpression(node) &&
    isDiscarded(node) &&
    (methodCall(node)?.name === 'then' || calleesOf(program, [node]).some(isAsync));
  const hooks = ways.map(({ inHook }) => ownerOf(inHook!));
  return (
    ways.flatMap(({ unawaited }) => [...unawaited])[0] ??
    [...reachOfHooks(program, hooks)].flatMap(eagerNodesOf).find(isLoose)
  );
}

/** Roots that are asked for in another way than `listRoots`, by a server that expects to hear when they change. */
export const rootsByHandOf = (program: Program): ts.Node[] =>
  requestsOf(program)
    .filter(({ name, methods }) => name !== 'listRoots' && methods.includes('roots/list'))
    .map(({ node }) => node)
    .filter((node) => hearsOfRootChanges(program, node));

/** A `server.request` that sends just what `listRoots` does, and checks the answer with the SDK's own schema. */
export function isListRootsByHand(program: Program, node: ts.Node): node is ts.CallExpression {
  const method = methodCall(node);
  const [request, schema] = method?.call.arguments ?? [];
  const isSdkSchema = /^ListRootsResult(Schema)?$/.test((schema && program.sdkNameOf(schema)) ?? '');
  return (
    method?.name === 'request' &&
    program.withRole(method.receiver, 'server').length > 0 &&
    isSdkSchema &&
    ts.isObjectLiteralExpression(request!) &&
    request.properties.length === 1 &&
    literalText(valueUnder(request, 'method')) === 'roots/list'
  );
}

const completersOf = (program: Program): ts.Node[] =>
  [
    ...program.callsOfFunction('completable').flatMap((call) => call.arguments[1] ?? []),
    ...program.nodes
      .filter((node) => ts.isPropertyAssignment(node) && keyOf(node) === 'complete')
      .flatMap((member) => program.flow.valuesOf((member as ts.PropertyAssignment).initializer))
      .map(({ contents }) => contents),
  ].flatMap((holder) => program.flow.functionsOf(holder));

/** Whether a `catch` in the same function takes the failure of an awaited call, and goes on. */
const isCaught = (call: ts.Node): boolean =>
  isAwaited(call) &&
  ts.findAncestor(call, (outer) => {
    if (ts.isFunctionLike(outer)) return 'quit';
    const handler = ts.isTryStatement(outer) && contains(outer.tryBlock, call) ? outer.catchClause : undefined;
    return handler !== undefined && (descendants(handler, true).some(ts.isThrowStatement) ? 'quit' : true);
  }) !== undefined;

/**
 * The handlers for lists of tools and prompts that ask for the roots, go on without them, and keep nothing.
 * Such a list can answer as for a client that has none, and no call is the worse for it.
 */
export const listsWithoutRootsOf = memoize((program: Program): ts.Node[] => {
  const asks: ts.Node[] = requestsOf(program).flatMap(({ name, node }) => (name === 'listRoots' ? node : []));
  const inHooks = reachOfHooks(program, hookFunctionsOf(program));
  const keepsRoots = (write: ts.Node): boolean =>
    inHooks.has(ownerOf(write)) &&
    originsOf(program, [write], [], new Set()).nodes.some((origin) => asks.includes(origin));
  return (asks.length > 0 ? serverHandlersOf(program, 'tools/list', 'prompts/list') : [])
    .flatMap((found) => functionsIn(program, handlerOf(found)))
    .filter((fn) => {
      if (!bodyOf(fn)) return false;
      const region = new Region(program, [bodyOf(fn)!]);
      const own = asks.filter((ask) => region.nodes.has(ask));
      return (
        own.length > 0 &&
        own.every(isCaught) &&
        ![...region.nodes].some((node) => changesProcess(program, node, region, region.nodes)) &&
        !originsOf(program, [bodyOf(fn)!], [], new Set()).writes.some(
          (write) => !region.nodes.has(write) && keepsRoots(write),
        )
      );
    });
});

/** A handler that cannot ask, and that depends on the roots. It would answer before any call has brought them. */
export function earlyUserOf(program: Program, asks: readonly ts.Node[]): ts.Node | undefined {
  const handlers = [...sitesByHandlerOf(program)].flatMap(([fn, sites]) =>
    sites.every((site) => canAsk(program, site)) || hookFunctionsOf(program).has(fn) ? [] : fn,
  );
  return [...handlers, ...completersOf(program)].find(
    (fn) =>
      program.inGroupOf(asks[0]!, fn) &&
      bodyOf(fn) &&
      !listsWithoutRootsOf(program).includes(fn) &&
      originsOf(program, [bodyOf(fn)!], [], new Set()).nodes.some((node) => asks.includes(node)),
  );
}
