// Hooks that only log the handshake. A new client makes no handshake, so they need not run for it.
import { recurse } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { bodyOf, isInvocation, isWritten } from '../../../src/engine/syntax/nodes.js';
import { calleesOf, eagerNodesOf } from '../../../src/mcp/call-graph.js';
import { ROOTS_CHANGED, clientReadsOf, hooksNear, type Hook } from '../../../src/mcp/hooks.js';
import { isLogCall } from '../../../src/mcp/logging.js';
import { onlyReads } from '../../../src/mcp/only-reads.js';
import type { Program } from '../../../src/mcp/program.js';
import { keptRootsNear } from '../../../src/mcp/roots.js';

const onlyLogs = (program: Program, hook: ts.Node): boolean =>
  recurse<ts.Node, boolean>(hook, false, (fn, alsoOnlyLogs) => {
    const isHarmless = (node: ts.Node): boolean => {
      if (!isInvocation(node))
        return !isWritten(node) && !bodyOf(node) && !ts.isThrowStatement(node) && !ts.isTaggedTemplateExpression(node);
      const callees = calleesOf(program, [node]);
      if (callees.length > 0) return callees.every(alsoOnlyLogs);
      return (
        onlyReads(program, node) ||
        clientReadsOf(program).some((read) => read.node === node.expression) ||
        isLogCall(node)
      );
    };
    return bodyOf(fn) !== undefined && eagerNodesOf(fn).every(isHarmless);
  });

/** The hooks of the handshake in a group of files, by whether a new client needs them. It needs all, or none. */
export function hooksByNeed(program: Program, near: ts.Node): { needed: Hook[]; logging: Hook[] } {
  const all = hooksNear(program, near);
  if (keptRootsNear(program, near).length > 0) return { needed: all, logging: [] };
  const hooks = all.filter(({ name }) => name !== ROOTS_CHANGED);
  const isIdle = hooks.every(({ functions }) => functions.length > 0 && functions.every((fn) => onlyLogs(program, fn)));
  return isIdle ? { needed: [], logging: hooks } : { needed: hooks, logging: [] };
}
