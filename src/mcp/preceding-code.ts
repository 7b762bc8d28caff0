// What runs before a piece of code in its own function, and what catches its errors.
import { ts } from '../engine/syntax/compiler.js';
import { descendants, methodCall } from '../engine/syntax/nodes.js';
import { alwaysLeaves, clausesFallingInto } from './origins.js';

/** The parts of a statement that can run when the one after it does. */
function passedParts(node: ts.Node): ts.Node[] {
  if (ts.isBlock(node)) return node.statements.flatMap(passedParts);
  if (!ts.isIfStatement(node)) return [node];
  const branches = [node.thenStatement, node.elseStatement ?? []].flat().filter((branch) => !alwaysLeaves(branch));
  return [node.expression, ...branches.flatMap(passedParts)];
}

function partsBefore(child: ts.Node): ts.Node[] {
  const { parent } = child;
  if (ts.isIterationStatement(parent, false)) return [parent];
  if (ts.isIfStatement(parent)) return [parent.expression];
  if (ts.isConditionalExpression(parent)) return [parent.condition];
  if (ts.isTryStatement(parent))
    return [parent.tryBlock, child === parent.finallyBlock ? (parent.catchClause ?? []) : []].flat();
  if (ts.isCaseBlock(parent))
    return [
      ...parent.clauses.filter(ts.isCaseClause).map(({ expression }) => expression),
      ...clausesFallingInto(child as ts.CaseOrDefaultClause),
    ];
  const earlier: ts.Node[] = [];
  ts.forEachChild(parent, (sibling) => void (sibling.end <= child.pos && earlier.push(sibling)));
  return earlier.flatMap(passedParts);
}

/** The code of its own function that can run before a node does. */
export function precedingCodeOf(node: ts.Node): ts.Node[] {
  const parts: ts.Node[] = [];
  for (let child = node; !ts.isFunctionLike(child) && child.parent; child = child.parent)
    parts.push(...partsBefore(child).filter((part) => part !== child));
  return parts.flatMap((part) => descendants(part, true));
}

export const ancestorsInFunction = (node: ts.Node): ts.Node[] =>
  !node.parent || ts.isFunctionLike(node.parent) ? [] : [node.parent, ...ancestorsInFunction(node.parent)];

/** The `try` statements of its own function that a node is in. */
export const triesAround = (node: ts.Node): ts.TryStatement[] => ancestorsInFunction(node).filter(ts.isTryStatement);

export function isCaught(step: ts.Node): boolean {
  return ancestorsInFunction(step).some((outer) => {
    const method = methodCall(outer);
    if (ts.isTryStatement(outer)) return outer.catchClause !== undefined;
    return /^(catch|allSettled)$/.test(method?.name ?? '') || (method?.name === 'then' && method.call.arguments[1]);
  });
}
