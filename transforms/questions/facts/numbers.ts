// The numbers that the code spells out.
import { startsOf } from '../../../src/analysis/sources.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { isAccess, isWritten } from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { changesWhileServing, writtenValueOf } from '../../../src/mcp/constants.js';
import type { Program } from '../../../src/mcp/program.js';

/** A literal, a product of literals, or a constant that is set to one. NaN for anything else. */
export function numberOf(node: ts.Node): number {
  const value = writtenValueOf(node);
  if (ts.isNumericLiteral(value)) return Number(value.text);
  return ts.isBinaryExpression(value) && value.operatorToken.kind === ts.SyntaxKind.AsteriskToken
    ? numberOf(value.left) * numberOf(value.right)
    : NaN;
}

/**
 * The expressions that a value is set to, across files, without looking inside an operation, a list or a call.
 * Empty if it can change.
 */
export function writtenStartsOf(program: Program, node: ts.Node): ts.Node[] {
  const starts = startsOf(
    program,
    node,
    (start) => ts.isBinaryExpression(start) || ts.isCallExpression(start) || ts.isArrayLiteralExpression(start),
  );
  const isReassigned = ({ parent }: ts.Node): boolean =>
    ts.isVariableDeclaration(parent) && (bindingOf(parent.name)?.references.some(isWritten) ?? false);
  const changes = [node, ...(isAccess(node) ? [node.expression] : [])].some((part) =>
    changesWhileServing(program, part),
  );
  return changes || starts.some(isReassigned) ? [] : starts;
}
