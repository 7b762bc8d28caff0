// Servers that store their client's roots, as opposed to asking for them each time.
import { memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { bodyOf, contains, descendants, ownerOf } from '../engine/syntax/nodes.js';
import { functionsIn, isAwaited, reachOfHooks } from './call-graph.js';
import { ROOTS_CHANGED, handlerOf, hookFunctionsOf, hooksNear, serverHandlersOf } from './hooks.js';
import { originsOf } from './origins.js';
import { changesProcess } from './process-state.js';
import type { Program } from './program.js';
import { requestsOf } from './question-sites.js';
import { Region } from './region.js';
import { callPathsOf } from './call-paths.js';

export const handlesRootsChanged = (program: Program, near: ts.Node): boolean =>
  hooksNear(program, near).some(({ name }) => name === ROOTS_CHANGED);

const rewrittenAsksOf = (program: Program): ts.Node[] =>
  program.callsOfFunction('keptRoots').filter((call) => !program.inTest(call));

/** The calls of `listRoots`, and of the helper that takes its place. */
const asksOf = memoize((program: Program): ts.Node[] => [
  ...requestsOf(program).flatMap(({ name, node }) => (name === 'listRoots' ? node : [])),
  ...rewrittenAsksOf(program),
]);

/** Where a server asks for the roots, if it does so in a hook or handles changes to them. */
export function keptRootsNear(program: Program, near: ts.Node): ts.Node[] {
  const asks = asksOf(program).filter((ask) => program.inGroupOf(near, ask));
  const areKept =
    asks.some((ask) => callPathsOf(program)(ask).inHook ?? rewrittenAsksOf(program).includes(ask)) ||
    handlesRootsChanged(program, near);
  return areKept ? asks : [];
}

/** Whether a `catch` in the same function takes the failure of an awaited call, and goes on. */
const isAwaitedAndCaught = (call: ts.Node): boolean =>
  isAwaited(call) &&
  ts.findAncestor(call, (outer) => {
    if (ts.isFunctionLike(outer)) return 'quit';
    const handler = ts.isTryStatement(outer) && contains(outer.tryBlock, call) ? outer.catchClause : undefined;
    return handler !== undefined && (descendants(handler, true).some(ts.isThrowStatement) ? 'quit' : true);
  }) !== undefined;

/**
 * The handlers for lists of tools and prompts that ask for the roots, go on without them, and keep nothing.
 * Such a list can answer as for a client that has none, with no effect on later calls.
 */
export const listsWithoutRootsOf = memoize((program: Program): ts.Node[] => {
  const asks = asksOf(program);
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
        own.every(isAwaitedAndCaught) &&
        ![...region.nodes].some((node) => changesProcess(program, node, region, region.nodes)) &&
        !originsOf(program, [bodyOf(fn)!], [], new Set()).writes.some(
          (write) => !region.nodes.has(write) && keepsRoots(write),
        )
      );
    });
});
