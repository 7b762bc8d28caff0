// The expressions that stand for one server, with or without the low-level server inside it.
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { isAccess, keyOf, outermost, unwrap, type Access } from '../../../../src/engine/syntax/nodes.js';
import type { Program } from '../../../../src/mcp/program.js';

/** An expression without its parentheses, casts and `await`. */
export function unwrapAwait(expression: ts.Node): ts.Node {
  const node = unwrap(expression);
  return ts.isAwaitExpression(node) ? unwrapAwait(node.expression) : node;
}

const isInnerServer = (program: Program, node: ts.Node): node is Access =>
  isAccess(node) &&
  keyOf(node) === 'server' &&
  program.withRole(node.expression, 'mcp-server').length > 0 &&
  program.withRole(node, 'mcp-server').length === 0;

/** The `McpServer` of an expression that picks the low-level server from it. */
export function withoutInnerServer(program: Program, expression: ts.Node): ts.Node {
  const node = unwrapAwait(expression);
  return isInnerServer(program, node) ? unwrapAwait(node.expression) : node;
}

/** The whole expression that stands for the server, or for the low-level server inside it. */
export function serverExpressionAround(program: Program, reference: ts.Node): ts.Node {
  const node = outermost(reference);
  return ts.isAwaitExpression(node.parent) || isInnerServer(program, node.parent)
    ? serverExpressionAround(program, node.parent)
    : node;
}
