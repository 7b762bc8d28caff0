// The proof that a value is made anew by each run of some code: each step on its way belongs to that run.
import type { Cell } from '../../../src/analysis/flow/cells.js';
import { feedersOf } from '../../../src/analysis/sources.js';
import { closure } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  descendants,
  isAccess,
  isInvocation,
  keyOf,
  methodCall,
  parametersOf,
  returnedBy,
} from '../../../src/engine/syntax/nodes.js';
import { calleesOf, callersOf } from '../../../src/mcp/call-graph.js';
import type { Program } from '../../../src/mcp/program.js';
import type { Region } from '../../../src/mcp/region.js';
import { isServer } from '../../../src/mcp/sdk/roles.js';
import { isStandIn } from '../../../src/mcp/serving.js';
import { neverRuns } from './never-runs.js';

/** The code that runs each time that a value is wanted. */
type Run = Pick<Region, 'nodes'>;

/** The expressions that also have to be fresh for one step to be fresh. Undefined if the step may outlive the run. */
type Premises = ts.Node[] | undefined;

/** The objects that a method was called on. Undefined where that is not known. */
function receiversOf(program: Program, self: ts.Node, setUp: Run): Premises {
  const member = ts.findAncestor(self, (outer) => ts.isClassElement(outer) || ts.isObjectLiteralElement(outer));
  if (!member) return undefined;
  const fn = ts.isPropertyDeclaration(member) ? member.initializer! : member;
  if (!ts.isFunctionLike(fn) || ts.isConstructorDeclaration(fn)) return [];
  const receivers = callersOf(program, fn)
    .filter((call) => setUp.nodes.has(call))
    .map((call) => methodCall(call)?.receiver);
  return receivers.length > 0 && receivers.every(Boolean) ? (receivers as ts.Node[]) : undefined;
}

const callsBuiltin = ({ flow }: Program, call: ts.Node): boolean =>
  ts.isCallExpression(call) && flow.valuesOf(call.expression).some(({ kind }) => kind === 'builtin');

function premisesOfCall(program: Program, call: ts.CallExpression, setUp: Run): Premises {
  const { flow } = program;
  const method = methodCall(call);
  if (method && /^(then|catch|finally)$/.test(method.name)) {
    // The flow analysis leaves out what a promise falls back on.
    const fallbacks = method.name === 'finally' ? [] : call.arguments.slice(method.name === 'then' ? 1 : 0);
    return fallbacks.flatMap((fallback) => flow.functionsOf(fallback)).flatMap(returnedBy);
  }
  const callees = calleesOf(program, [call]);
  if (callsBuiltin(program, call) || callees.length + flow.valuesOf(call.expression).length === 0) return undefined;
  // Such as `Object.values` and `Reflect.get`, which give a part of what they are given.
  if (callees.length === 0) return call.arguments.filter((argument) => mayHoldServer(program, argument));
  // A closure keeps the variables of the call that made it, which may have been an earlier one.
  return callees.some((fn) => setUp.nodes.has(fn)) ? [call.expression] : [];
}

function premisesOfParameter(program: Program, { parent: fn }: ts.ParameterDeclaration): Premises {
  const calls = callersOf(program, fn);
  const isKnown =
    calls.length > 0 ? !calls.some((call) => callsBuiltin(program, call)) : neverRuns(program, bodyOf(fn)!);
  return isKnown ? [] : undefined;
}

function spreadsOf(node: ts.Node): ts.Node[] {
  if (ts.isObjectLiteralExpression(node))
    return node.properties.filter(ts.isSpreadAssignment).map(({ expression }) => expression);
  return ts.isArrayLiteralExpression(node)
    ? node.elements.filter(ts.isSpreadElement).map(({ expression }) => expression)
    : [];
}

export function mayHoldServer({ flow }: Program, node: ts.Node): boolean {
  const held = closure(flow.valuesOf(node), ({ contents, bases }) => [...contents.values, ...bases.values]);
  return [...held].some(isServer);
}

function premisesOf(program: Program, node: ts.Node, setUp: Run): Premises {
  const isParameter = ts.isParameter(node) && bodyOf(node.parent) !== undefined;
  const runs = isParameter || ts.isExpression(node) || ts.isVariableDeclaration(node) || ts.isFunctionDeclaration(node);
  if (runs && !setUp.nodes.has(node)) return undefined;
  if (isParameter) return premisesOfParameter(program, node);
  if (isAccess(node)) return [node.expression];
  if (ts.isBindingElement(node)) return [node.parent];
  if (node.kind === ts.SyntaxKind.ThisKeyword || node.kind === ts.SyntaxKind.SuperKeyword)
    return receiversOf(program, node, setUp);
  if (ts.isVariableDeclaration(node))
    return ts.isForOfStatement(node.parent.parent) ? [node.parent.parent.expression] : [];
  if (ts.isCallExpression(node)) return premisesOfCall(program, node, setUp);
  // A constructor can return an earlier object in place of the new one.
  if (ts.isNewExpression(node)) return calleesOf(program, [node]).flatMap(returnedBy);
  return spreadsOf(node).filter((spread) => mayHoldServer(program, spread));
}

const holdsObject = ({ values }: Cell): boolean =>
  [...values].some(({ kind }) => kind !== 'string' && kind !== 'primitive');

/** A variable may be filled out of sight, and an expression with no known value may have any. */
const matters = (cell: Cell): boolean =>
  holdsObject(cell) ||
  (cell.node !== undefined &&
    (ts.isVariableDeclaration(cell.node) || (cell.values.size === 0 && ts.isExpression(cell.node))));

/** The arguments that a parameter gets only from calls that are no part of `setUp`. */
function argumentsFromElsewhere(program: Program, { node }: Cell, setUp: Run): Cell[] {
  if (!node || !ts.isParameter(node) || !bodyOf(node.parent)) return [];
  const position = parametersOf(node.parent).indexOf(node);
  const calls = callersOf(program, node.parent).filter(isInvocation);
  const own = calls.filter((call) => setUp.nodes.has(call)).flatMap((call) => descendants(call));
  const isOwn = (cell: Cell): boolean =>
    [...own, ...descendants(node)].some((part) => ts.isExpression(part) && program.flow.cell(part) === cell);
  return own.length === 0
    ? []
    : calls
        .flatMap((call) => call.arguments?.[position] ?? [])
        .map((argument) => program.flow.cell(argument))
        .filter((cell) => !isOwn(cell));
}

/** Like `argumentsFromElsewhere`, for one property of a destructured parameter. */
function optionsFromElsewhere(program: Program, { node }: Cell, setUp: Run): Cell[] {
  const { flow } = program;
  const key = node && ts.isBindingElement(node) && !node.dotDotDotToken ? keyOf(node) : undefined;
  if (key === undefined || !ts.isParameter(node!.parent.parent)) return [];
  return argumentsFromElsewhere(program, flow.cell(node!.parent.parent), setUp).flatMap(({ node: given }) =>
    given && ts.isObjectLiteralExpression(given) ? flow.member(flow.madeBy(given, 'object'), key) : [],
  );
}

/** True if the value is made while `setUp` runs, and nothing that outlives `setUp` lies on its way here. */
export function isFresh(program: Program, expression: ts.Node, setUp: Run | undefined): boolean {
  const { flow } = program;
  if (!setUp) return false;
  let isProven = true;
  const stepsBefore = (cell: Cell): Cell[] => {
    if (!isProven || (cell.node && isStandIn(program, cell.node))) return [];
    const premises = cell.node ? premisesOf(program, cell.node, setUp) : [];
    const isLasting = [...cell.values].some(({ kind }) => ['class', 'module', 'external', 'opaque'].includes(kind));
    if (!premises || isLasting) isProven = false;
    const foreign = [...argumentsFromElsewhere(program, cell, setUp), ...optionsFromElsewhere(program, cell, setUp)];
    return [
      ...feedersOf(program, cell).filter((feeder) => matters(feeder) && !foreign.includes(feeder)),
      ...(premises ?? []).map((premise) => flow.cell(premise)),
    ];
  };
  closure([flow.cell(expression)], stepsBefore);
  return isProven;
}
