// How a server applies the roots that it keeps, and the code that needs them before a new client has sent any.
import { isAsync } from '../../../src/analysis/downlevel.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  keyOf,
  literalText,
  methodCall,
  ownerOf,
  valueUnder,
} from '../../../src/engine/syntax/nodes.js';
import { calleesOf, callsLeadingTo, eagerNodesOf, isDiscarded, reachOfHooks } from '../../../src/mcp/call-graph.js';
import { hookRegistrationsOf } from '../../../src/mcp/catalogue.js';
import { hookFunctionsOf } from '../../../src/mcp/hooks.js';
import { originsOf } from '../../../src/mcp/origins.js';
import type { Program } from '../../../src/mcp/program.js';
import { requestsOf } from '../../../src/mcp/question-sites.js';
import { handlesRootsChanged, listsWithoutRootsOf } from '../../../src/mcp/roots.js';
import { canAsk, sitesByHandlerOf, callPathsOf } from '../../../src/mcp/call-paths.js';

export const isKeptRootsCall = (program: Program, ask: ts.Node): boolean =>
  ts.isCallExpression(ask) && program.sdkNameOf(ask.expression) === 'keptRoots';

export const isPlainListRoots = (ask: ts.Node): ask is ts.CallExpression =>
  methodCall(ask)?.name === 'listRoots' && !ts.isOptionalChain(ask);

/** Work that a hook starts and does not await, and that may be what applies the roots. */
export function unawaitedStepOf(program: Program, asks: readonly ts.Node[]): ts.Node | undefined {
  const ways = asks.map(callPathsOf(program)).filter(({ inHook }) => inHook);
  const isUnawaited = (node: ts.Node): boolean =>
    ts.isCallExpression(node) &&
    isDiscarded(node) &&
    (methodCall(node)?.name === 'then' || calleesOf(program, [node]).some(isAsync));
  const hooks = ways.map(({ inHook }) => ownerOf(inHook!));
  return (
    ways.flatMap(({ unawaited }) => [...unawaited])[0] ??
    [...reachOfHooks(program, hooks)].flatMap(eagerNodesOf).find(isUnawaited)
  );
}

/** Roots that are asked for in another way than `listRoots`, by a server that expects to hear when they change. */
export const rootsByHandOf = (program: Program): ts.Node[] =>
  requestsOf(program)
    .filter(({ name, methods }) => name !== 'listRoots' && methods.includes('roots/list'))
    .map(({ node }) => node)
    .filter((node) => handlesRootsChanged(program, node));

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

/** A handler that cannot ask, and that depends on the roots. It would answer before any call has brought them. */
export function handlerNeedingRootsOf(program: Program, asks: readonly ts.Node[]): ts.Node | undefined {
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

/** A change to a list that a hook makes once it has the roots. A new client lists before any call has brought them. */
export function registrationAfter(program: Program, asks: readonly ts.Node[]): ts.Node | undefined {
  const steps = asks.map(callPathsOf(program)).flatMap(({ steps, unawaited }) =>
    [...steps].flatMap((step) => {
      if (!unawaited.has(step)) return { owner: ownerOf(step), end: step.end };
      // What follows a step that nothing awaits does not wait for it, unless it is chained to it.
      const chained = methodCall(step.parent.parent ?? step)?.call.arguments ?? [];
      return chained.flatMap((next) => program.flow.functionsOf(next)).map((owner) => ({ owner, end: 0 }));
    }),
  );
  const waitsForRoots = (call: ts.Node): boolean =>
    steps.some(({ owner, end }) => contains(owner, call) && end <= call.end && !ts.isSourceFile(owner));
  return hookRegistrationsOf(program).find(
    (change) => program.inGroupOf(asks[0]!, change) && [...callsLeadingTo(program, [change])].some(waitsForRoots),
  );
}
