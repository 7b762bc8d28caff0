// Tests in the user's code, and the code that they guard.
import { ts } from '../engine/syntax/compiler.js';
import { outermost } from '../engine/syntax/nodes.js';

export const isInstanceOf = (node: ts.Node): node is ts.BinaryExpression =>
  ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.InstanceOfKeyword;

/** The code that runs only when the test is true. */
export function guardedBy(test: ts.Node): ts.Node[] {
  const outer = outermost(test);
  const { parent } = outer;
  if (ts.isIfStatement(parent)) return [parent.thenStatement];
  if (ts.isConditionalExpression(parent) && parent.condition === outer) return [parent.whenTrue];
  if (!ts.isBinaryExpression(parent) || parent.operatorToken.kind !== ts.SyntaxKind.AmpersandAmpersandToken) return [];
  return [...(parent.left === outer ? [parent.right] : []), ...guardedBy(parent)];
}
