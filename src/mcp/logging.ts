// Code whose only job is to tell an operator what happens.
import { ts } from '../engine/syntax/compiler.js';
import {
  descendants,
  isArgument,
  isAssignment,
  isInvocation,
  keyOf,
  methodCall,
  outermost,
  parametersOf,
  unwrap,
} from '../engine/syntax/nodes.js';
import { bindingOf } from '../engine/syntax/scopes.js';
import { calleesOf } from './call-graph.js';
import type { Program } from './program.js';

const LEVEL = /^(log|trace|debug|verbose|info|notice|warn|warning|error)$/;

/** Loggers have no common type. They are called by the name of a level, and nothing uses their result. */
export function isLogCall(node: ts.Node): node is ts.CallExpression {
  if (!ts.isCallExpression(node)) return false;
  const callee = unwrap(node.expression);
  const name = ts.isIdentifier(callee) ? callee.text : (keyOf(callee) ?? '');
  const { parent } = outermost(node);
  const isUnused = ts.isExpressionStatement(parent) || ts.isVoidExpression(parent) || ts.isArrowFunction(parent);
  return isUnused && (LEVEL.test(name) || /^process\.std(out|err)\.write$/.test(callee.getText()));
}

export const isInLogCall = (node: ts.Node): boolean => ts.findAncestor(node, isLogCall) !== undefined;

const SHORTENS = /^(slice|substring|toString|toFixed|toISOString)$/;

const isPlainChoice = ({ whenTrue, whenFalse }: ts.ConditionalExpression): boolean =>
  [whenTrue, whenFalse]
    .flatMap((arm) => descendants(arm))
    .every((node) => !isAssignment(node) && (!isInvocation(node) || SHORTENS.test(methodCall(node)?.name ?? '')));

/** Whether a value ends up in log lines, and nowhere else. */
export function isOnlyLogged(program: Program, node: ts.Node, seen: Set<ts.Node> = new Set()): boolean {
  if (seen.has(node)) return true;
  seen.add(node);
  const allLogged = (name: ts.Node): boolean =>
    bindingOf(name)?.references.every((reference) => isOnlyLogged(program, reference, seen)) ?? false;
  if (ts.isBindingElement(node)) return allLogged(node.name);
  const statement = ts.findAncestor(
    node,
    (outer) => ts.isStatement(outer) || ts.isFunctionLike(outer) || isLogCall(outer),
  );
  if (statement && isLogCall(statement)) return true;
  const outer = outermost(node);
  const { parent } = outer;
  if (ts.isVariableDeclaration(parent))
    return !(ts.getCombinedModifierFlags(parent) & ts.ModifierFlags.Export) && allLogged(parent.name);
  if (isInvocation(parent) && isArgument(node)) {
    const position = parent.arguments!.indexOf(outer as ts.Expression);
    if (keyOf(parent.expression) === 'sendLoggingMessage') return position === 1;
    if (program.sdkNameOf(parent.expression) === 'sendLog') return position === 3;
    const parameters = calleesOf(program, [parent]).map((callee) => parametersOf(callee)[position]);
    return parameters.length > 0 && parameters.every((parameter) => !parameter || allLogged(parameter.name));
  }
  // The fields of a log line may be gathered first.
  if (ts.isShorthandPropertyAssignment(parent) || (ts.isPropertyAssignment(parent) && parent.initializer === outer))
    return isOnlyLogged(program, parent.parent, seen);
  const isPart =
    ts.isSpreadAssignment(parent) ||
    ts.isPrefixUnaryExpression(parent) ||
    (ts.isConditionalExpression(parent) && isPlainChoice(parent));
  if (isPart) return isOnlyLogged(program, ts.isSpreadAssignment(parent) ? parent.parent : parent, seen);
  const method = methodCall(parent.parent ?? parent);
  if (method?.receiver === outer && SHORTENS.test(method.name)) return isOnlyLogged(program, method.call, seen);
  const buildsText = ts.isBinaryExpression(parent) && /^([-+/]|\?\?|\|\|)$/.test(parent.operatorToken.getText());
  return (
    (buildsText || ts.isTemplateSpan(parent) || ts.isTemplateExpression(parent)) && isOnlyLogged(program, parent, seen)
  );
}
