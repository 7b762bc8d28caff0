// Servers that keep their client's roots, where others ask each time.
import { ts } from '../../engine/syntax/compiler.js';
import { bodyOf, keyOf, methodCall, ownerOf } from '../../engine/syntax/nodes.js';
import { calleesOf, eagerNodesOf, isDiscarded, reachOfHooks } from '../call-graph.js';
import { isAsync } from '../downlevel.js';
import { originsOf } from '../origins.js';
import type { Program } from '../program.js';
import { requestsOf } from '../questions/sites.js';
import { canAsk, sitesByHandlerOf, waysOf } from '../questions/ways.js';
import { ROOTS_CHANGED, hookFunctionsOf, hooksNear } from './hooks.js';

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

const completersOf = (program: Program): ts.Node[] =>
  [
    ...program.callsOfFunction('completable').flatMap((call) => call.arguments[1] ?? []),
    ...program.nodes
      .filter((node) => ts.isPropertyAssignment(node) && keyOf(node) === 'complete')
      .flatMap((member) => program.flow.valuesOf((member as ts.PropertyAssignment).initializer))
      .map(({ contents }) => contents),
  ].flatMap((holder) => program.flow.functionsOf(holder));

/** A handler that cannot ask, and that depends on the roots. It would answer before any call has brought them. */
export function earlyUserOf(program: Program, asks: readonly ts.Node[]): ts.Node | undefined {
  const handlers = [...sitesByHandlerOf(program)].flatMap(([fn, sites]) =>
    sites.every((site) => canAsk(program, site)) || hookFunctionsOf(program).has(fn) ? [] : fn,
  );
  return [...handlers, ...completersOf(program)].find(
    (fn) =>
      program.inGroupOf(asks[0]!, fn) &&
      bodyOf(fn) &&
      originsOf(program, [bodyOf(fn)!], [], new Set()).nodes.some((node) => asks.includes(node)),
  );
}
