// What becomes of the error that a question throws for a client without the capability.
import { closure } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { accessOn, contains, descendants, isArgument, keyOf, outermost } from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { contextOwnerOf } from '../../../src/mcp/context-passing/signatures.js';
import type { ReturnedQuestion } from './returnable.js';

function catchesAround(step: ts.Node): ts.CatchClause[] {
  const clauses: ts.CatchClause[] = [];
  for (let outer = step; outer !== contextOwnerOf(step); outer = outer.parent)
    if (ts.isTryStatement(outer) && outer.catchClause && contains(outer.tryBlock, step))
      clauses.push(outer.catchClause);
  return clauses;
}

const mayThrow = (clause: ts.CatchClause): boolean => descendants(clause, true).some(ts.isThrowStatement);

/** Whether it may tell the SDK's errors from others, or by their codes. */
function classifies({ variableDeclaration }: ts.CatchClause): boolean {
  const references = variableDeclaration ? bindingOf(variableDeclaration.name)?.references : [];
  const isTested = (use: ts.Node): boolean => {
    const { parent } = outermost(use);
    if (ts.isBinaryExpression(parent) && parent.operatorToken.kind === ts.SyntaxKind.InstanceOfKeyword)
      return parent.right.getText() !== 'Error';
    const access = accessOn(use);
    if (access) return !/^(message|stack)$/.test(keyOf(access) ?? '');
    return (
      isArgument(outermost(use)) && !ts.isExpressionStatement(parent.parent) && !/^String\(/.test(parent.getText())
    );
  };
  return references?.some(isTested) ?? true;
}

/**
 * `uncaught`: the SDK's own check is enough. `caught`: the error has to be the one of v1. `both`: it has to be thrown
 * for a `catch` that takes any error, and may also reach the client.
 */
export function catchingOf({ node, signatures }: ReturnedQuestion): 'uncaught' | 'caught' | 'both' {
  const passesOn = (step: ts.Node): boolean => catchesAround(step).every(mayThrow);
  const callsOf = (step: ts.Node): readonly ts.Node[] =>
    signatures.find(({ fn }) => fn === contextOwnerOf(step))?.calls ?? [];
  const reached = [...closure<ts.Node>([node], (step) => (passesOn(step) ? callsOf(step) : []))];
  const clauses = reached.flatMap(catchesAround);
  if (clauses.length === 0) return 'uncaught';
  const escapes = reached.some((step) => passesOn(step) && callsOf(step).length === 0);
  return escapes && !clauses.some(classifies) ? 'both' : 'caught';
}
