// The numbers that the code spells out.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { writtenValueOf } from '../../../src/mcp/constants.js';

/** A literal, a product of literals, or a constant that is set to one. NaN for anything else. */
export function numberOf(node: ts.Node): number {
  const value = writtenValueOf(node);
  if (ts.isNumericLiteral(value)) return Number(value.text);
  return ts.isBinaryExpression(value) && value.operatorToken.kind === ts.SyntaxKind.AsteriskToken
    ? numberOf(value.left) * numberOf(value.right)
    : NaN;
}
