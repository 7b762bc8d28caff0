// Code that polls for the client's name, and then sets what handlers read. A new client's first request comes before that.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { isAccess, isArgument, isWritten, keyOf, outermost, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { calleesOf, eagerNodesOf, reachOf, requestCodeOf } from '../../../src/mcp/call-graph.js';
import type { Program } from '../../../src/mcp/program.js';
import { callPathsOf } from '../../../src/mcp/call-paths.js';

/** The loop, or the callback of `setInterval`, that repeats a read. */
function pollAround(read: ts.Node): ts.Node | undefined {
  const owner = ownerOf(read);
  const poll = ts.findAncestor(read, (outer) => outer === owner || ts.isIterationStatement(outer, false));
  if (poll !== owner) return poll;
  const timer = !ts.isSourceFile(owner) && isArgument(owner) ? outermost(owner).parent : undefined;
  return timer && (timer as ts.CallExpression).expression.getText() === 'setInterval' ? owner : undefined;
}

export function isPolledForHandlers(program: Program, read: ts.Node): boolean {
  const { outside, steps } = callPathsOf(program)(read);
  const poll = outside && pollAround(read);
  if (!poll) return false;
  const awaited = [...steps].filter((step) => step !== read && ts.isAwaitExpression(outermost(step).parent));
  const following = [
    ...eagerNodesOf(ownerOf(read)).filter((node) => node.pos >= poll.pos),
    ...awaited.flatMap((step) => eagerNodesOf(ownerOf(step)).filter((node) => node.pos >= step.end)),
  ];
  const usesOf = (target: ts.Node): readonly ts.Node[] =>
    isAccess(target)
      ? program.readsOf(keyOf(target) ?? '').map(({ node }) => node)
      : (bindingOf(target)?.references ?? []);
  return [...following, ...[...reachOf(program, calleesOf(program, following))].flatMap(eagerNodesOf)]
    .filter(isWritten)
    .flatMap(usesOf)
    .some((use) => requestCodeOf(program).has(ownerOf(use)));
}
