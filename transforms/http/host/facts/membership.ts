// Tests of whether a name is on a list, and the code that each outcome leads to.
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  isEquality,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  unwrap,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { callersOf } from '../../../../src/mcp/call-graph.js';
import { isInLogCall } from '../../../../src/mcp/logging.js';
import { alwaysLeaves } from '../../../../src/mcp/origins.js';
import type { Program } from '../../../../src/mcp/program.js';

const { SyntaxKind: Kind } = ts;

export interface MembershipTest {
  /** An expression, or a `case`. */
  node: ts.Node;
  subject: ts.Node;
  /** A collection, a pattern, or one name. */
  names: ts.Node;
  /** Whether the start of the subject is enough. */
  isByPrefix?: boolean;
}

/** Each way in which a node can be read as such a test. */
export function membershipTestsAt(node: ts.Node): MembershipTest[] {
  const test = (subject: ts.Node, names: ts.Node): MembershipTest => ({ node, subject, names });
  if (ts.isCaseClause(node)) return [test(node.parent.parent.expression, node.expression)];
  if (ts.isElementAccessExpression(node))
    return keyOf(node) === undefined && !isWritten(node) ? [test(node.argumentExpression, node.expression)] : [];
  if (ts.isBinaryExpression(node)) {
    if (node.operatorToken.kind === Kind.InKeyword) return [test(node.left, node.right)];
    return isEquality(node) ? [test(node.left, node.right), test(node.right, node.left)] : [];
  }
  const method = methodCall(node);
  const [first, second] = method?.call.arguments ?? [];
  if (!method || !first) return [];
  const { name, receiver } = method;
  if (second) return /\bhasOwn(Property\.call)?$/.test(method.access.getText()) ? [test(second, first)] : [];
  return [
    ...(/^(has|includes|indexOf|get|hasOwnProperty|test|exec|safeParse)$/.test(name) ? [test(first, receiver)] : []),
    ...(/^(startsWith|endsWith|includes|match)$/.test(name) ? [{ ...test(receiver, first), isByPrefix: true }] : []),
  ];
}

/** A place where the outcome of a test chooses what runs. */
export interface Choice {
  condition: ts.Node;
  /** What being on the list can lead to, and what not being on it can. Code that runs either way is in neither. */
  listed: ts.Node[];
  others: ts.Node[];
}

const statementsOf = (statement: ts.Statement | undefined): ts.Statement[] =>
  !statement ? [] : ts.isBlock(statement) ? [...statement.statements] : [statement];

/** What runs after a statement, in its function. */
function statementsAfter(statement: ts.Node): ts.Statement[] {
  const { parent } = statement;
  if (!parent || ts.isFunctionLike(parent) || ts.isIterationStatement(parent, false)) return [];
  const later = ts.isBlock(parent) ? parent.statements.filter(({ pos }) => pos >= statement.end) : [];
  return alwaysLeaves(later.at(-1)) ? later : [...later, ...statementsAfter(parent)];
}

/** Two arms of a statement. Where only one of them leaves, what follows belongs to the other. */
function armsOf(statement: ts.Node, ...arms: [ts.Statement[], ts.Statement[]]): ts.Statement[][] {
  const leaves = (arm: ts.Statement[]): boolean => alwaysLeaves(arm.at(-1));
  return arms.map((arm) => (!leaves(arm) && arms.some(leaves) ? [...arm, ...statementsAfter(statement)] : arm));
}

function armsOfCase(clause: ts.CaseClause): ts.Statement[][] {
  const { clauses } = clause.parent;
  const from = (start: number): ts.Statement[] => {
    const statements = start < 0 ? [] : clauses.slice(start).flatMap((next) => next.statements.flatMap(statementsOf));
    const end = statements.findIndex(alwaysLeaves);
    return end < 0 ? statements : statements.slice(0, ts.isBreakStatement(statements[end]!) ? end : end + 1);
  };
  return armsOf(clause.parent.parent, from(clauses.indexOf(clause)), from(clauses.findIndex(ts.isDefaultClause)));
}

/** Whether a comparison has the truth of its left side, as `index >= 0` and `found !== undefined` do, or the opposite. */
function keepsTruth({ operatorToken, right }: ts.BinaryExpression): boolean | undefined {
  const rest = `${operatorToken.getText().slice(0, 2)} ${right.getText()}`;
  if (/^(!= (-1|undefined|null|false)|== true|>= 0|> -1)$/.test(rest)) return true;
  return /^(== (-1|undefined|null|false)|!= true|< 0)$/.test(rest) ? false : undefined;
}

function constantReturnedBy(arm: readonly ts.Node[]): boolean | undefined {
  const [only, ...more] = arm;
  const text = only && more.length === 0 && ts.isReturnStatement(only) ? only.expression?.getText() : undefined;
  return text === 'true' ? true : text === 'false' ? false : undefined;
}

class Outcome {
  readonly choices: Choice[] = [];
  /** Whether it also goes where it cannot be followed. */
  escapes = false;
  private readonly seen = new Set<ts.Node>();

  constructor(private readonly program: Program) {}

  /** With `isListed`, being on the list makes the expression true. Otherwise it makes it false. */
  follow(node: ts.Node, isListed: boolean): void {
    const outer = outermost(node);
    const { parent } = outer;
    if (this.seen.has(node) || isInLogCall(node)) return;
    this.seen.add(node);
    if (ts.isPrefixUnaryExpression(parent) && parent.operator === Kind.ExclamationToken) this.follow(parent, !isListed);
    else if (ts.isAwaitExpression(parent) || (ts.isCallExpression(parent) && parent.expression.getText() === 'Boolean'))
      this.follow(parent, isListed);
    else if (ts.isBinaryExpression(parent)) this.followOperand(parent, outer, isListed);
    else if (ts.isIfStatement(parent))
      this.choose(
        outer,
        isListed,
        armsOf(parent, statementsOf(parent.thenStatement), statementsOf(parent.elseStatement)),
      );
    else if (ts.isConditionalExpression(parent) && parent.condition === outer)
      this.choose(outer, isListed, [[parent.whenTrue], [parent.whenFalse]]);
    else if (ts.isConditionalExpression(parent)) this.follow(parent, isListed);
    else if (ts.isReturnStatement(parent) || bodyOf(parent) === outer) this.followResult(ownerOf(outer), isListed);
    else if (ts.isVariableDeclaration(parent) && bindingOf(parent.name))
      for (const reference of bindingOf(parent.name)!.references) this.follow(reference, isListed);
    else this.escapes = true;
  }

  choose(condition: ts.Node, isListed: boolean, [whenTrue = [], whenFalse = []]: ts.Node[][]): void {
    const [listed, others] = isListed ? [whenTrue, whenFalse] : [whenFalse, whenTrue];
    const [forListed, forOthers] = [listed, others].map(constantReturnedBy);
    const result = forListed ?? (forOthers === undefined ? undefined : !forOthers);
    if (result === undefined) this.choices.push({ condition, listed, others });
    else this.followResult(ownerOf(condition), result);
  }

  private followOperand(operation: ts.BinaryExpression, operand: ts.Node, isListed: boolean): void {
    const operator = operation.operatorToken.getText();
    const keeps = /^(&&|\|\||\?\?)$/.test(operator) || keepsTruth(operation);
    if (keeps === undefined) this.escapes = true;
    else if (!ts.isExpressionStatement(operation.parent)) this.follow(operation, isListed === keeps);
    else this.choose(operand, isListed === (operator === '&&'), [[operation.right], []]);
  }

  private followResult(fn: ts.Node, isListed: boolean): void {
    const calls = callersOf(this.program, fn);
    // The middleware of other packages takes the requests that it is to pass over as `skip`.
    if (calls.length === 0 && keyOf(ts.isMethodDeclaration(fn) ? fn : fn.parent) === 'skip')
      this.choose(fn, isListed, [[], [fn]]);
    else if (calls.length === 0) this.escapes = true;
    for (const call of calls)
      if (methodCall(call)?.name === 'filter') this.choose(call, isListed, [[call], []]);
      else if (/^(map|flatMap|forEach|reduce)$/.test(methodCall(call)?.name ?? '')) this.escapes = true;
      else this.follow(call, isListed);
  }
}

/** Undefined if the outcome goes where it cannot be followed. */
export function choicesBy(program: Program, test: ts.Node): Choice[] | undefined {
  const outcome = new Outcome(program);
  const isNegated = ts.isBinaryExpression(test) && test.operatorToken.getText().startsWith('!');
  if (ts.isCaseClause(test)) outcome.choose(test.parent.parent.expression, true, armsOfCase(test));
  else
    outcome.follow(
      methodCall(test)?.name === 'safeParse' && keyOf(test.parent) ? test.parent : unwrap(test),
      !isNegated,
    );
  return outcome.escapes ? undefined : outcome.choices;
}
