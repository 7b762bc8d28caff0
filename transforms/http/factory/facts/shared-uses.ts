// What other code does with the shared server. Once each client has its own server, that code reaches no client.
import { recurse } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  contains,
  hasModifier,
  invocationOf,
  isArgument,
  isEquality,
  isInlineFunction,
  isWritten,
  keyOf,
  ownerOf,
  parametersOf,
  type Access,
  type Invocation,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf, callersOf } from '../../../../src/mcp/call-graph.js';
import { Program } from '../../../../src/mcp/program.js';
import { siblingsOf, statementOf, statementsAround } from '../../../stdio/facts/start-up.js';
import { endsFunction } from '../../../stdio/facts/steps.js';
import { serverExpressionAround } from './server-expression.js';
import { isExport } from './shared-variable.js';

/** The branches that are taken on the way to a node, in its function and in those that call it. */
const choicesOf = (program: Program, start: ts.Node): ts.Node[] =>
  recurse<ts.Node, ts.Node[]>(start, [], (node, choicesAt) => {
    const fn = ownerOf(node);
    const callers = ts.isSourceFile(fn) ? [] : callersOf(program, fn);
    const ways = callers.length === 0 && isInlineFunction(fn) && program.flow.handedOut.has(fn) ? [fn] : callers;
    // A function that calls itself was first called from elsewhere.
    const [first = [], ...others] = ways.filter((way) => way === fn || !contains(fn, way)).map(choicesAt);
    return [node, ...first.filter((found) => others.every((other) => other.includes(found)))];
  });

function areInOtherBranches(one: ts.Node, other: ts.Node): boolean {
  const choice = ts.findAncestor(one, (outer) => contains(outer, other));
  if (
    !choice ||
    ownerOf(one) !== ownerOf(other) ||
    ts.findAncestor(choice, (outer) => ts.isIterationStatement(outer, false))
  )
    return false;
  if (ts.isIfStatement(choice)) return !contains(choice.expression, one) && !contains(choice.expression, other);
  if (ts.isConditionalExpression(choice)) return !contains(choice.condition, one) && !contains(choice.condition, other);
  const [earlier] = [one, other].sort((a, b) => a.pos - b.pos) as [ts.Node];
  return statementsAround(earlier).some((statement) => {
    const { parent } = statement;
    const last = siblingsOf(statement).at(-1)!;
    const ends = endsFunction(last) || (ts.isCaseBlock(choice) && ts.isBreakStatement(last));
    return parent !== choice && contains(choice, parent) && ends;
  });
}

/** Whether a process that gets to `node` never gets to any of the connections. */
export function isExclusiveWith(program: Program, node: ts.Node, connects: readonly ts.Node[]): boolean {
  const own = choicesOf(program, node);
  return connects.every((call) =>
    choicesOf(program, call).some((theirs) => own.some((ours) => areInOtherBranches(ours, theirs))),
  );
}

function isTested(node: ts.Node): boolean {
  const { parent } = node;
  if (ts.isBinaryExpression(parent) && parent.operatorToken.getText() === '&&')
    return parent.left === node || isTested(parent);
  return (
    ts.isIfStatement(parent) ||
    ts.isPrefixUnaryExpression(parent) ||
    ts.isTypeOfExpression(parent) ||
    ts.isExpressionStatement(parent) ||
    ts.isVoidExpression(parent) ||
    isEquality(parent)
  );
}

/** The variables and parameters that a value is given to. Undefined if it goes anywhere else. */
function namesGiven(program: Program, value: ts.Node): ts.Node[] | undefined {
  const { parent } = value;
  if (ts.isVariableDeclaration(parent))
    return hasModifier(statementOf(parent), ts.SyntaxKind.ExportKeyword) ? undefined : [parent.name];
  const callees = isArgument(value) ? calleesOf(program, [parent]) : [];
  const parameters = callees.flatMap(
    (fn) => parametersOf(fn)[(parent as Invocation).arguments!.indexOf(value as ts.Expression)] ?? [],
  );
  return callees.length > 0 && parameters.every(({ modifiers, dotDotDotToken }) => !modifiers && !dotDotDotToken)
    ? parameters.map(({ name }) => name)
    : undefined;
}

/** The members that are used through a reference, there or where it is passed. Undefined if that cannot be followed. */
export function membersUsedBy(program: Program, reference: ts.Node, seen = new Set<ts.Node>()): Access[] | undefined {
  const whole = serverExpressionAround(program, reference);
  const access = accessOn(whole);
  // A promise of the server still resolves to the server after `.catch(…)`.
  if (access && keyOf(access) === 'catch' && invocationOf(access))
    return membersUsedBy(program, invocationOf(access)!, seen);
  if (access) return [access];
  if (
    seen.has(reference) ||
    isWritten(whole) ||
    isTested(whole) ||
    isExport(reference) ||
    ts.findAncestor(reference, ts.isTypeNode)
  )
    return [];
  seen.add(reference);

  const copies = namesGiven(program, whole);
  const isResult = ts.isReturnStatement(whole.parent) && !program.flow.handedOut.has(ownerOf(whole));
  const next = isResult
    ? callersOf(program, ownerOf(whole))
    : copies?.every(ts.isIdentifier)
      ? copies.flatMap((name) => bindingOf(name)!.references)
      : undefined;
  const found = next?.map((node) => membersUsedBy(program, node, seen));
  return found?.every((members) => members !== undefined) ? found.flat() : undefined;
}
