// What runs when: which functions a piece of code calls before it returns, and which ones run later.
import { CallWalk, edgesAt } from '../analysis/callbacks.js';
import { isAsync } from '../analysis/downlevel.js';
import { closure, closureInRounds, getOrCreate, groupBy, memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { bodyOf, descendants, isAccess, methodCall, outermost, ownerOf } from '../engine/syntax/nodes.js';
import { isUseOfBinding } from '../engine/syntax/scopes.js';
import { hookFunctionsOf, messageHooksOf } from './hooks.js';
import type { Program } from './program.js';
import { TASK_WRAPPERS, wrappedBy } from './sdk/handlers.js';
import { hasRole } from './sdk/roles.js';

/** The code that runs when a function is called or a class is constructed, without the functions that it only creates. */
export const eagerNodesOf = memoize((fn: ts.Node): ts.Node[] => {
  const body = bodyOf(fn);
  if (!body) return descendants(fn, true);
  return [...(fn as ts.SignatureDeclaration).parameters, body].flatMap((part) => descendants(part, true));
});

/** The functions behind an expression, seen through `withFlatContext`. */
export function functionsIn(
  { flow }: Program,
  source: Parameters<Program['flow']['valuesOf']>[0],
): ts.FunctionLikeDeclaration[] {
  const wrapped = flow
    .valuesOf(source)
    .flatMap((value) => (hasRole(value, 'flat-handler') ? (wrappedBy(value.node as ts.CallExpression) ?? []) : []));
  return [source, ...wrapped].flatMap((part) => flow.functionsOf(part));
}

export const calleesOf = ({ flow }: Program, nodes: readonly ts.Node[]): ts.Node[] =>
  nodes.flatMap((node) => [...(flow.callees.get(node) ?? [])].filter(bodyOf));

/** The classes that a `new` constructs, with those that they extend. */
export const classesMadeBy = ({ flow }: Program, node: ts.Node): ts.ClassLikeDeclaration[] =>
  (ts.isNewExpression(node) ? flow.lineageOf(node.expression) : []).flatMap((value) =>
    value.kind === 'class' ? [value.node as ts.ClassLikeDeclaration] : [],
  );

/** The functions, and all that they call. */
export const reachOf = (program: Program, functions: Iterable<ts.Node>): Set<ts.Node> =>
  closure(functions, (fn) => calleesOf(program, eagerNodesOf(fn)));

const deepCalleesIn = memoize((program: Program) =>
  memoize((fn: ts.Node): ts.Node[] => [...calleesOf(program, eagerNodesOf(fn)), ...eagerNodesOf(fn).filter(bodyOf)]),
);

const stepsIn = memoize((program: Program) =>
  memoize((fn: ts.Node) => ({
    edges: eagerNodesOf(fn).flatMap((node) => edgesAt(program, node)),
    created: eagerNodesOf(fn).filter(bodyOf),
  })),
);

/**
 * Like `reachOf`, with the callbacks that the functions create, and without those that only other code passes. It does
 * not enter `avoided`.
 */
export function deepReachOf(program: Program, functions: Iterable<ts.Node>, avoided?: ts.Node): Set<ts.Node> {
  const starts = [...functions];
  const walk = new CallWalk(program, starts);
  const isOpen = (fn: ts.Node): boolean => fn !== avoided;
  const next = (fn: ts.Node): ts.Node[] => {
    const { edges, created } = stepsIn(program)(fn);
    for (const inner of created) walk.create(inner);
    return [...edges.filter((edge) => walk.follow(edge)).map(({ callee }) => callee), ...created].filter(isOpen);
  };
  return closureInRounds(starts, next, () => walk.callbacks().filter(isOpen));
}

/** The calls of a function, leaving out those that only tests make. */
export const callersOf = (program: Program, fn: ts.Node): ts.Node[] =>
  [...(program.flow.callers.get(fn) ?? [])].filter((call) => !program.inTest(call));

/** For each function, the expressions outside tests that stand for it. */
export const mentionsOf = memoize((program: Program): Map<ts.Node, ts.Node[]> => {
  const found = new Map<ts.Node, ts.Node[]>();
  for (const node of program.nodes) {
    const isMention = isAccess(node) || ts.isCallExpression(node) || isUseOfBinding(node);
    if (isMention && !program.inTest(node))
      for (const fn of program.flow.functionsOf(node)) getOrCreate(found, fn, () => []).push(node);
  }
  return found;
});

/** A named function that nothing mentions. */
export const isUnused = (program: Program, fn: ts.Node): boolean =>
  (ts.isFunctionDeclaration(fn) || ts.isClassLike(fn.parent) || ts.isVariableDeclaration(fn.parent)) &&
  !mentionsOf(program).has(fn);

/** The node, and every call on the way to it. */
export const callsLeadingTo = (program: Program, nodes: Iterable<ts.Node>): Set<ts.Node> =>
  closure(nodes, (node) => callersOf(program, ownerOf(node)));

/** The functions that the SDK calls to answer a request. */
const handlersOf = memoize((program: Program): ts.Node[] =>
  program.model.handlerSites.flatMap(({ cell }) => functionsIn(program, cell)).filter((fn) => !program.inTest(fn)),
);

export const taskCallsOf = (program: Program): ts.CallExpression[] =>
  TASK_WRAPPERS.flatMap((name) => program.callsOfFunction(name));

/** What hooks run, now or later, without the handlers that they register. */
export function reachOfHooks(program: Program, hooks: Iterable<ts.Node>): Set<ts.Node> {
  const ofTasks = taskCallsOf(program)
    .flatMap(({ arguments: [given] }) => (given ? program.flow.valuesOf(given) : []))
    .flatMap(({ members }) => [...members.values()].flatMap((member) => program.flow.functionsOf(member)));
  const handlers = new Set([...handlersOf(program), ...ofTasks]);
  return closure(hooks, (fn) => deepCalleesIn(program)(fn).filter((next) => !handlers.has(next)));
}

/** The functions that run for a client, and all that they call. */
export const requestCodeOf = memoize((program: Program): Set<ts.Node> =>
  reachOf(program, [...handlersOf(program), ...hookFunctionsOf(program)]),
);

export function isDiscarded(call: ts.Node): boolean {
  const { parent } = outermost(call);
  if (/^(then|catch|finally)$/.test(methodCall(parent.parent)?.name ?? '')) return isDiscarded(parent.parent);
  return ts.isExpressionStatement(parent) || ts.isVoidExpression(parent);
}

/** Whether `await` stands directly before the call. */
export const isAwaited = (call: ts.Node): boolean => ts.isAwaitExpression(outermost(call).parent);

/** Whether nothing uses a call's result, awaited or not. */
export const isMadeForEffect = (call: ts.Node): boolean => isDiscarded(isAwaited(call) ? outermost(call).parent : call);

/** Functions that start at a time of their own: handlers, callbacks of other packages, and work that nobody awaits. */
export const laterFunctionsOf = memoize((program: Program): Set<ts.Node> => {
  const { flow } = program;
  const unawaited = program.invocations
    .filter(isDiscarded)
    .flatMap((call) => calleesOf(program, [call]).filter((fn) => isAsync(fn) || methodCall(call)?.name === 'then'));
  const handedOut = [...flow.handedOut]
    .filter(([, { call }]) => !(ts.isNewExpression(call) && call.expression.getText() === 'Promise'))
    .map(([fn]) => fn);
  return new Set(
    [
      ...handlersOf(program),
      ...hookFunctionsOf(program),
      ...messageHooksOf(program),
      ...handedOut,
      ...unawaited,
    ].filter((fn) => !program.inTest(fn)),
  );
});

export const gettersOf = memoize((program: Program): Map<string, ts.GetAccessorDeclaration[]> =>
  groupBy(program.nodes.filter(ts.isGetAccessor), ({ name }) => name.getText()),
);
