// Code that the project itself runs for each client over HTTP. That shows that it may run more than once.
import { closure, memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  contains,
  isAssignment,
  isInvocation,
  keyOf,
  ownerOf,
  parametersOf,
  squeezed,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { calleesOf, callsLeadingTo, eagerNodesOf } from '../../../src/mcp/call-graph.js';
import type { Program } from '../../../src/mcp/program.js';
import { methodHandlersOf, registrationsOf } from '../../../src/mcp/sdk/registrations.js';
import { constructionsOf, entriesOf, pinnedEntriesOf, serversOf } from '../../../src/mcp/serving.js';

const ROUTING = /^(get|post|all|use|createServer)$/;

/** The handlers of routes, and the factories that are served over HTTP. */
function perRequestFunctionsOf(program: Program): ts.Node[] {
  const entries = [...entriesOf(program), ...pinnedEntriesOf(program)].filter(({ isHttp }) => isHttp);
  const routes = [...program.flow.handedOut].filter(
    ([fn, { call, callee }]) =>
      isInvocation(call) &&
      ROUTING.test(keyOf(call.expression) ?? callee.path.at(-1) ?? '') &&
      parametersOf(fn).length > 0 &&
      !program.inTest(call),
  );
  return [...entries.flatMap(({ served }) => program.flow.functionsOf(served)), ...routes.map(([fn]) => fn)];
}

/** The callees of a function, except those that may fill a cache and so run only for the first request. */
function repeatedCalleesOf(program: Program, fn: ts.Node): ts.Node[] {
  const nodes = eagerNodesOf(fn);
  const outlives = (target: ts.Node): boolean =>
    !ts.isElementAccessExpression(target) &&
    !bindingOf(target)?.declarations.every((declared) => contains(fn, declared));
  const stores = nodes.filter(isAssignment).filter(({ left }) => outlives(left));
  const guards = nodes
    .filter(ts.isIfStatement)
    .filter(({ expression }) => stores.some(({ left }) => squeezed(expression).includes(squeezed(left))));
  const isRepeated = (node: ts.Node): boolean =>
    !stores.some((store) => contains(store, node)) &&
    !guards.some((guard) => contains(guard.parent, node) && node.pos >= guard.pos);
  return calleesOf(program, nodes.filter(isRepeated));
}

/**
 * The functions that run for each HTTP request, and build a server or register on one. Other shared helpers prove
 * nothing.
 */
export const perClientBuildersOf = memoize((program: Program): Set<ts.Node> => {
  const building = [
    ...serversOf(program).flatMap((server) => constructionsOf(program, server)),
    ...[...registrationsOf(program), ...methodHandlersOf(program)].map(({ call }) => call),
  ];
  const builders = new Set([...callsLeadingTo(program, building)].map(ownerOf));
  return new Set(
    [...closure(perRequestFunctionsOf(program), (fn) => repeatedCalleesOf(program, fn))].filter((fn) =>
      builders.has(fn),
    ),
  );
});
