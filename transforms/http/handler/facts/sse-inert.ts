// Code in front of a route that can turn no request away: it logs, sets headers of the response, or parses JSON.
import { startsOf } from '../../../../src/analysis/sources.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  descendants,
  isAccess,
  isInvocation,
  isWritten,
  keyOf,
  methodCall,
  parametersOf,
  unwrap,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf, eagerNodesOf, reachOf } from '../../../../src/mcp/call-graph.js';
import { isInLogCall, isLogCall } from '../../../../src/mcp/logging.js';
import { isExit } from '../../../../src/mcp/origins.js';
import type { Program } from '../../../../src/mcp/program.js';

const HARMLESS_METHOD = /^(setHeader|header|startsWith|endsWith|includes|toLowerCase|now|toISOString|stringify)$/;

/** Whether a `throw` of the project's is in some code, or in what it calls. */
export function mayThrow(program: Program, code: ts.Node): boolean {
  const nodes = descendants(code, true);
  return [...nodes, ...[...reachOf(program, calleesOf(program, nodes))].flatMap(eagerNodesOf)].some(
    ts.isThrowStatement,
  );
}

/** A call of a package that computes, and is made because it throws on bad input. */
export const isValidation = ({ expression }: ts.CallExpression | ts.NewExpression): boolean =>
  /(^|\.)(assert|parse|validate|verify)/.test(expression.getText()) && !/^url\./.test(expression.getText());

/** A call of a logger, or of a function of the project that does nothing but call one. */
export function onlyLogs(program: Program, call: ts.Node, seen: readonly ts.Node[] = []): boolean {
  if (isLogCall(call)) return true;
  const callees = calleesOf(program, [call]);
  const isLogger = (fn: ts.Node): boolean => {
    const body = bodyOf(fn)!;
    const steps = ts.isBlock(body)
      ? body.statements.map((step) => ts.isExpressionStatement(step) && step.expression)
      : [body];
    return !seen.includes(fn) && steps.every((step) => step && onlyLogs(program, step, [...seen, fn]));
  };
  return callees.length > 0 && callees.every(isLogger);
}

const makesParser = (program: Program, node: ts.Node): boolean =>
  ts.isCallExpression(node) &&
  !program.flow.callees.has(node) &&
  /^(json|urlencoded)$/.test(keyOf(node.expression) ?? node.expression.getText()) &&
  program.flow.valuesOf(node.expression).some(({ module }) => /^(express|body-parser)$/.test(module ?? '')) &&
  !bindingOf(methodCall(node)?.receiver ?? node)?.declarations.some(ts.isParameter) &&
  !isInvocation(methodCall(node)?.receiver ?? node.expression);

function isParser(program: Program, node: ts.Node): boolean {
  const starts = startsOf(program, node, isInvocation);
  return starts.length > 0 && starts.every((start) => makesParser(program, start));
}

function isHarmless(program: Program, node: ts.Node): boolean {
  if (isInLogCall(node)) return true;
  if (isAccess(node) || ts.isIdentifier(node)) return !isWritten(node);
  if (!isInvocation(node)) return !ts.isThrowStatement(node);
  const isForeign = !program.flow.callees.has(node);
  return (
    onlyLogs(program, node) ||
    (isForeign && (HARMLESS_METHOD.test(methodCall(node)?.name ?? '') || node.expression.getText() === 'Date'))
  );
}

/** Whether it makes no difference to a request that a statement runs. */
export const isInert = (program: Program, code: ts.Node): boolean =>
  descendants(code, true).every((node) => !isExit(node) && isHarmless(program, node));

/** Whether middleware ends in `next()` or a parser of JSON on each of its paths, and does nothing else of note. */
export function alwaysPassesOn(program: Program, fn: ts.Node): boolean {
  const [body, next] = [bodyOf(fn), ts.isFunctionLike(fn) ? parametersOf(fn)[2] : undefined];
  if (!body || !next) return false;
  const isNext = (node: ts.Node): boolean => bindingOf(node)?.declarations[0] === next;
  const handsOver = (node: ts.Node): boolean =>
    ts.isCallExpression(node) &&
    (isNext(node.expression)
      ? node.arguments.length === 0
      : isParser(program, node.expression) && node.arguments.some(isNext));
  const allPass = (steps: readonly ts.Node[], restPasses: boolean): boolean =>
    steps.reduceRight((laterPass, step) => passes(step, laterPass), restPasses);
  /** `restPasses` says whether the code after the step calls `next`. */
  const passes = (node: ts.Node | undefined, restPasses: boolean): boolean => {
    const step = node && unwrap(node);
    if (!step) return restPasses;
    if (ts.isBlock(step)) return allPass(step.statements, restPasses);
    if (ts.isIfStatement(step)) return [step.thenStatement, step.elseStatement].every((arm) => passes(arm, restPasses));
    if (ts.isConditionalExpression(step))
      return [step.whenTrue, step.whenFalse].every((arm) => passes(arm, restPasses));
    if (ts.isReturnStatement(step)) return passes(step.expression, false);
    if (ts.isExpressionStatement(step)) return passes(step.expression, restPasses);
    return handsOver(step) || (!descendants(step, true).some(isExit) && restPasses);
  };
  return (
    passes(body, false) &&
    descendants(body, true).every((node) => handsOver(node) || makesParser(program, node) || isHarmless(program, node))
  );
}
