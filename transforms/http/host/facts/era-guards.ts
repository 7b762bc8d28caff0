// Code that a test of the era keeps new clients away from.
import { definitionOf } from '../../../../src/analysis/forwarding.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { contains } from '../../../../src/engine/syntax/nodes.js';
import { guardsOf, type Term } from '../../../../src/mcp/notifications/guards.js';
import { alwaysLeaves } from '../../../../src/mcp/origins.js';
import type { Program } from '../../../../src/mcp/program.js';
import { eraTestedBy } from '../../facts/endpoints.js';

function holdsOnlyForOldClients(program: Program, { node: written, isNegated }: Term): boolean {
  const node = definitionOf(written);
  if (ts.isPrefixUnaryExpression(node) && node.operator === ts.SyntaxKind.ExclamationToken)
    return holdsOnlyForOldClients(program, { node: node.operand, isNegated: !isNegated });
  return eraTestedBy(program, node) === (isNegated ? 'modern' : 'legacy');
}

export const runsOnlyForOldClients = (program: Program, code: ts.Node): boolean =>
  guardsOf(code).some(
    ({ node, terms }) =>
      (contains(node, code) || (ts.isIfStatement(node) && alwaysLeaves(node.thenStatement))) &&
      terms.some((term) => holdsOnlyForOldClients(program, term)),
  );
