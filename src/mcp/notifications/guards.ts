// The tests and loops of its own function that decide whether a call runs.
import { ts } from '../../engine/syntax/compiler.js';
import { descendants, methodCall, unwrap } from '../../engine/syntax/nodes.js';
import { contextOwnerOf } from '../context-passing/signatures.js';
import { isJump } from '../origins.js';

/** The call runs only if `node` is truthy or, with `isNegated`, falsy. */
export interface Term {
  node: ts.Node;
  isNegated: boolean;
}

export interface Guard {
  /** The `if`, the loop, or the expression that holds the call. An early exit comes before the call. */
  node: ts.Node;
  terms: Term[];
  /** What a loop goes over. */
  iterable?: ts.Node;
  /** The code that the guard decides on. */
  guarded: readonly ts.Node[];
}

const { AmpersandAmpersandToken, BarBarToken } = ts.SyntaxKind;

function termsOf(test: ts.Node, isNegated: boolean): Term[] {
  const node = unwrap(test);
  return ts.isBinaryExpression(node) && node.operatorToken.kind === (isNegated ? BarBarToken : AmpersandAmpersandToken)
    ? [node.left, node.right].flatMap((side) => termsOf(side, isNegated))
    : [{ node, isNegated }];
}

/** The statements before `child` that may leave its block. */
function exitsBefore(child: ts.Node, { statements }: ts.BlockLike): Guard[] {
  const index = statements.indexOf(child as ts.Statement);
  return statements
    .slice(0, index)
    .flatMap((node, position): Guard[] =>
      ts.isIfStatement(node) && descendants(node.thenStatement, true).some(isJump)
        ? [{ node, terms: termsOf(node.expression, true), guarded: statements.slice(position + 1) }]
        : [],
    )
    .reverse();
}

/** The list whose elements a callback takes, if it is one of `forEach`, `Array.from` and their kin. */
export function iteratedFor({ parent }: ts.Node): ts.Node | undefined {
  const method = methodCall(parent);
  return method?.access.getText() === 'Array.from' ? method.call.arguments[0] : method?.receiver;
}

function guardsOn(child: ts.Node): Guard[] {
  const node = child.parent;
  const tested = (test: ts.Node, isNegated: boolean): Guard[] =>
    test === child ? [] : [{ node, terms: termsOf(test, isNegated), guarded: [child] }];
  if (ts.isBlock(node) || ts.isCaseOrDefaultClause(node)) {
    const choice = ts.isBlock(node) ? [] : [{ node, terms: [{ node, isNegated: false }], guarded: node.statements }];
    return [...exitsBefore(child, node), ...choice];
  }
  if (ts.isIfStatement(node)) return tested(node.expression, child === node.elseStatement);
  if (ts.isConditionalExpression(node)) return tested(node.condition, child === node.whenFalse);
  if (ts.isBinaryExpression(node) && [AmpersandAmpersandToken, BarBarToken].includes(node.operatorToken.kind))
    return tested(node.left, node.operatorToken.kind === BarBarToken);
  if (ts.isIterationStatement(node, false) && node.statement === child) {
    const iterable = ts.isForOfStatement(node) || ts.isForInStatement(node) ? node.expression : node;
    return [{ node, terms: [], iterable, guarded: [child] }];
  }
  const iterable = ts.isFunctionLike(child) ? iteratedFor(child) : undefined;
  return iterable ? [{ node, terms: [], iterable, guarded: [child] }] : [];
}

/** From the inside out, and through the callbacks of `forEach` and its kin. */
export function guardsOf(call: ts.Node): Guard[] {
  const owner = contextOwnerOf(call);
  const found: Guard[] = [];
  for (let child = call; child.parent !== owner; child = child.parent) found.push(...guardsOn(child));
  return found;
}
