// Objects that a mere read changes, or that run code for it.
import { startsOf } from '../../../src/analysis/sources.js';
import { memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { accessOn, methodCall, outermost } from '../../../src/engine/syntax/nodes.js';
import { isGlobal } from '../../../src/engine/syntax/scopes.js';
import { calleesOf } from '../../../src/mcp/call-graph.js';
import type { Program } from '../../../src/mcp/program.js';

const isProxy = (node: ts.Node): boolean =>
  ts.isNewExpression(node) && isGlobal(node.expression) && node.expression.text === 'Proxy';

const hasProxy = memoize((program: Program): boolean => program.nodes.some(isProxy));

function makesIterator(program: Program, node: ts.Node): boolean {
  const method = methodCall(node);
  if (method?.call.arguments.length === 0 && /^(keys|values|entries)$/.test(method.name))
    return !program.flow.callees.has(node);
  return (
    method?.name === 'matchAll' ||
    calleesOf(program, [node]).some((fn) => (fn as ts.FunctionDeclaration).asteriskToken !== undefined)
  );
}

function isIterated(node: ts.Node): boolean {
  const outer = outermost(node);
  const { parent } = outer;
  if (ts.isVariableDeclaration(parent)) return parent.initializer === outer && ts.isArrayBindingPattern(parent.name);
  return ts.isSpreadElement(parent) || (ts.isForOfStatement(parent) && parent.expression === outer);
}

/** Whether the use of an expression runs a proxy's trap, or advances an iterator, that was made outside `repeated`. */
export function hasHiddenEffect(program: Program, node: ts.Node, repeated: ReadonlySet<ts.Node>): boolean {
  if (!ts.isExpression(node)) return false;
  const comesFrom = (isMaker: (start: ts.Node) => boolean): boolean =>
    startsOf(program, node, isMaker).some((start) => isMaker(start) && !repeated.has(start));
  return (
    (isIterated(node) && comesFrom((start) => makesIterator(program, start))) ||
    (accessOn(node) !== undefined && hasProxy(program) && comesFrom(isProxy))
  );
}
