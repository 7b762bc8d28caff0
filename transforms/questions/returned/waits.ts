// Where a function waits for an answer, and whether a `return` can go in front of the code that uses it.
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  isAccess,
  isAssignment,
  isInvocation,
  isRepeatable,
  isWritten,
  ownerOf,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { triesAround } from '../../../src/mcp/precursors.js';

export interface Wait {
  call: ts.CallExpression;
  /** The call with its `await`, if it has one. */
  value: ts.Expression;
  /** The statement that begins by waiting, or the expression that is the body of an arrow function. */
  statement: ts.Node;
  /** The `&&` in the condition of that statement, if only what follows it waits. */
  guard: ts.BinaryExpression | undefined;
}

export const isReturned = (value: ts.Node): boolean =>
  ts.isReturnStatement(value.parent) || bodyOf(value.parent) === value;

/** Code that gives the same after the wait as before it. */
function isSettled(code: ts.Node): boolean {
  const mayChange = (node: ts.Node): boolean =>
    bindingOf(node)?.references.some((use) => isWritten(use) && ownerOf(use) !== ownerOf(node)) ?? false;
  return !descendants(code, true).some(
    (node) =>
      isInvocation(node) ||
      isAccess(node) ||
      isWritten(node) ||
      mayChange(node) ||
      ts.isAwaitExpression(node) ||
      ts.isSpreadElement(node) ||
      ts.isSpreadAssignment(node) ||
      ts.isTaggedTemplateExpression(node),
  );
}

/** Whether the parent always evaluates this part, and could do so first. */
function canComeFirst(part: ts.Node): boolean {
  const { parent } = part;
  if (ts.isVariableDeclaration(parent)) return parent.initializer === part;
  if (ts.isVariableDeclarationList(parent)) return parent.declarations.length === 1;
  if (ts.isConditionalExpression(parent)) return parent.condition === part;
  if (ts.isOptionalChain(parent)) return parent.expression === part;
  if (ts.isIfStatement(parent) || ts.isSwitchStatement(parent)) return parent.expression === part;
  if (ts.isStatement(parent))
    return [ts.isExpressionStatement, ts.isVariableStatement, ts.isReturnStatement, ts.isThrowStatement].some((is) =>
      is(parent),
    );
  if (ts.isBinaryExpression(parent) && parent.right === part) {
    const operator = parent.operatorToken.getText();
    if (isAssignment(parent)) return operator === '=' && isRepeatable(parent.left);
    if (/^(&&|\|\||\?\?)$/.test(operator)) return false;
  }
  if (!ts.isExpression(parent) && !ts.isObjectLiteralElement(parent) && !ts.isTemplateSpan(parent)) return false;
  const callee = isInvocation(parent) && isRepeatable(parent.expression) ? parent.expression : undefined;
  return !ts.forEachChild(parent, (sibling) => sibling.end <= part.pos && sibling !== callee && !isSettled(sibling));
}

const isAnd = (node: ts.Node): node is ts.BinaryExpression =>
  ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.AmpersandAmpersandToken;

/** The `if` with no `else` that can be split in two at this `&&`. */
function ifSplitBy(and: ts.Node): ts.IfStatement | undefined {
  const { parent } = and;
  if (ts.isIfStatement(parent)) return parent.elseStatement ? undefined : parent;
  return isAnd(parent) && parent.left === and ? ifSplitBy(parent) : undefined;
}

function placeOf(part: ts.Node): Pick<Wait, 'statement' | 'guard'> | undefined {
  const { parent } = part;
  if (ts.isStatement(part)) return ts.isLabeledStatement(parent) ? undefined : { statement: part, guard: undefined };
  if (bodyOf(parent) === part) return { statement: part, guard: undefined };
  if (!isAnd(parent) || parent.right !== part) return canComeFirst(part) ? placeOf(parent) : undefined;
  const statement = ifSplitBy(parent);
  return statement && { statement, guard: parent };
}

/** `given ?? (await ask())` or `known ? value : await ask()`: where the wait runs, its result is that of the whole. */
function choiceEndingIn(value: ts.Expression): ts.Expression | undefined {
  const { parent } = value;
  if (ts.isParenthesizedExpression(parent)) return choiceEndingIn(parent);
  const isLast = ts.isConditionalExpression(parent)
    ? parent.condition !== value
    : ts.isBinaryExpression(parent) &&
      parent.right === value &&
      /^(&&|\|\||\?\?)$/.test(parent.operatorToken.getText());
  // Another wait in it may be for a question too.
  const waitsOnce = descendants(parent, true)
    .filter(ts.isAwaitExpression)
    .every((wait) => contains(value, wait));
  return isLast && waitsOnce ? (choiceEndingIn(parent as ts.Expression) ?? (parent as ts.Expression)) : undefined;
}

/** Where a function waits for a call of its own that may return `input_required`. */
export function waitForCallee(call: ts.CallExpression): Wait | undefined {
  const choice = choiceEndingIn(ts.isAwaitExpression(call.parent) ? call.parent : call);
  return waitAt(call) ?? (choice && waitAt(call, choice));
}

export function waitAt(
  call: ts.CallExpression,
  value: ts.Expression = ts.isAwaitExpression(call.parent) ? call.parent : call,
): Wait | undefined {
  // A `catch` does not see a promise that is returned fail, and a `finally` does not wait for it.
  if (!ts.isAwaitExpression(call.parent) && (!isReturned(value) || triesAround(call).length > 0)) return undefined;
  // A `finally` that returns would replace the result, and one that asks would run on the way out.
  const finals = triesAround(call).flatMap(({ finallyBlock }) => finallyBlock ?? []);
  if (finals.some((block) => contains(block, call) || descendants(block, true).some(ts.isReturnStatement)))
    return undefined;
  const place = placeOf(value);
  return place && { call, value, ...place };
}
