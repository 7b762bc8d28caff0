// Where a function waits for an answer, and whether a `return` can go in front of the code that uses it.
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  inTypeScript,
  invocationOf,
  isAccess,
  isAssignment,
  isInvocation,
  isRepeatable,
  ownerOf,
} from '../../../src/engine/syntax/nodes.js';
import { triesAround } from '../../../src/mcp/preceding-code.js';
import type { Program } from '../../../src/mcp/program.js';
import { isAssignedElsewhere, isReorderable } from './reorderable.js';

/** A place that awaits a question, or a call that leads to one. */
export interface Wait {
  call: ts.CallExpression;
  /** The call with its `await`, if it has one. */
  value: ts.Expression;
  /** The statement that begins by waiting, or the expression that is the body of an arrow function. */
  statement: ts.Node;
  /** The `&&` in the condition of that statement, if only what follows it waits. */
  guard: ts.BinaryExpression | undefined;
  /** The `||`, `&&` or `??=` whose left side decides whether the call runs, and is read again after it. */
  condition?: ts.BinaryExpression;
}

export const isReturned = (value: ts.Node): boolean =>
  ts.isReturnStatement(value.parent) || bodyOf(value.parent) === value;

export const isSoleConstant = ({ parent }: ts.VariableDeclaration): boolean =>
  ts.isVariableDeclarationList(parent) && parent.declarations.length === 1 && (parent.flags & ts.NodeFlags.Const) !== 0;

const isOwnVariable = (node: ts.Node): boolean => ts.isIdentifier(node) && !isAssignedElsewhere(node);

/** Whether the parent always evaluates this part, and could do so first. */
function canComeFirst(program: Program, part: ts.Node): boolean {
  const { parent } = part;
  if (ts.isVariableDeclaration(parent)) return parent.initializer === part;
  if (ts.isVariableDeclarationList(parent)) return parent.declarations[0] === part;
  if (ts.isConditionalExpression(parent)) return parent.condition === part;
  if (ts.isOptionalChain(parent)) return parent.expression === part;
  if (ts.isIfStatement(parent) || ts.isSwitchStatement(parent)) return parent.expression === part;
  if (ts.isStatement(parent))
    return [ts.isExpressionStatement, ts.isVariableStatement, ts.isReturnStatement, ts.isThrowStatement].some((is) =>
      is(parent),
    );
  if (ts.isBinaryExpression(parent) && parent.right === part) {
    const operator = parent.operatorToken.getText();
    if (/^(&&|\|\||\?\?)=?$/.test(operator)) return false;
    if (isAssignment(parent)) return operator === '=' ? isRepeatable(parent.left) : isOwnVariable(parent.left);
  }
  if (!ts.isExpression(parent) && !ts.isObjectLiteralElement(parent) && !ts.isTemplateSpan(parent)) return false;
  const callee = isInvocation(parent) && isRepeatable(parent.expression) ? parent.expression : undefined;
  return !ts.forEachChild(
    parent,
    (sibling) => sibling.end <= part.pos && sibling !== callee && !isReorderable(program, sibling),
  );
}

const isAnd = (node: ts.Node): node is ts.BinaryExpression =>
  ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.AmpersandAmpersandToken;

/** The `if` with no `else` that can be split in two at this `&&`. */
function ifSplitBy(and: ts.Node): ts.IfStatement | undefined {
  const { parent } = and;
  if (ts.isIfStatement(parent)) return parent.elseStatement ? undefined : parent;
  return isAnd(parent) && parent.left === and ? ifSplitBy(parent) : undefined;
}

function placeOf(program: Program, part: ts.Node): Pick<Wait, 'statement' | 'guard'> | undefined {
  const { parent } = part;
  if (ts.isStatement(part)) return ts.isLabeledStatement(parent) ? undefined : { statement: part, guard: undefined };
  if (bodyOf(parent) === part) return { statement: part, guard: undefined };
  if (!isAnd(parent) || parent.right !== part)
    return canComeFirst(program, part) ? placeOf(program, parent) : undefined;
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

/** `!id || !(await confirm(id))` or `name ??= await ask()`: the result is used in a way that takes any type. */
function conditionOn(program: Program, part: ts.Node): ts.BinaryExpression | undefined {
  const { parent } = part;
  const isNot = ts.isPrefixUnaryExpression(parent) && parent.operator === ts.SyntaxKind.ExclamationToken;
  if (isNot || ts.isParenthesizedExpression(parent)) return conditionOn(program, parent);
  if (!ts.isBinaryExpression(parent)) return undefined;
  const operator = parent.operatorToken.getText();
  if (/^[!=]==?$/.test(operator) && parent.left === part && isReorderable(program, parent.right))
    return conditionOn(program, parent);
  if (parent.right !== part) return undefined;
  if (/^(&&|\|\||\?\?)=$/.test(operator)) return isOwnVariable(parent.left) ? parent : undefined;
  const isReadOnly = !descendants(parent.left).some(isInvocation) && isReorderable(program, parent.left);
  return /^(&&|\|\|)$/.test(operator) && isReadOnly ? parent : undefined;
}

/** A constant that holds a condition narrows the variables in it, but not their members. */
const narrowsMember = (choice: ts.Node): boolean =>
  inTypeScript(choice) &&
  ts.isBinaryExpression(choice) &&
  (ts.isIfStatement(choice.parent) || ts.isConditionalExpression(choice.parent)) &&
  descendants(choice.left).some(
    (tested) =>
      isAccess(tested) &&
      !invocationOf(tested) &&
      descendants(ownerOf(choice)).some(
        (later) => later.pos >= choice.end && isAccess(later) && later.getText() === tested.getText(),
      ),
  );

/** Whether a `return` at this call would leave its function as the wait does. */
function canReturnAt(call: ts.CallExpression, value: ts.Node): boolean {
  // A `catch` does not see the rejection of a returned promise, and a `finally` does not wait for it.
  if (!ts.isAwaitExpression(call.parent) && (!isReturned(value) || triesAround(call).length > 0)) return false;
  // A `finally` that returns would replace the result, and one that asks would run on the way out.
  const finals = triesAround(call).flatMap(({ finallyBlock }) => finallyBlock ?? []);
  return !finals.some((block) => contains(block, call) || descendants(block, true).some(ts.isReturnStatement));
}

const withAwait = (call: ts.CallExpression): ts.Expression => (ts.isAwaitExpression(call.parent) ? call.parent : call);

export function waitAt(program: Program, call: ts.CallExpression, value = withAwait(call)): Wait | undefined {
  const place = canReturnAt(call, value) ? placeOf(program, value) : undefined;
  return place && { call, value, ...place };
}

function waitUnderCondition(program: Program, call: ts.CallExpression): Wait | undefined {
  const value = withAwait(call);
  const condition = canReturnAt(call, value) ? conditionOn(program, value) : undefined;
  const place = condition && placeOf(program, condition);
  return place && { call, value, condition, ...place };
}

/** Where a function waits for a call of its own that may return `input_required`. */
export function waitForCallee(program: Program, call: ts.CallExpression): Wait | undefined {
  const choice = choiceEndingIn(withAwait(call));
  return (
    waitAt(program, call) ??
    (choice && !narrowsMember(choice) ? waitAt(program, call, choice) : undefined) ??
    waitUnderCondition(program, call)
  );
}
