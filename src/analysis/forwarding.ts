// Wrappers that give back what the function which they are given returns. The flow analysis mixes up all that they wrap.
import { ts } from '../engine/syntax/compiler.js';
import { bodyOf, isInlineFunction, parametersOf, returnedBy, unwrap } from '../engine/syntax/nodes.js';
import { bindingOf, usesArguments, type Binding } from '../engine/syntax/scopes.js';
import type { Analysed } from './analysed.js';

/** Wrappers are nested two or three deep. The limit ends a recursion. */
const MAX_DEPTH = 6;

/** The expression behind `await`, and behind a constant that only passes it on. */
export function definitionOf(expression: ts.Node): ts.Node {
  const node = unwrap(expression);
  if (ts.isAwaitExpression(node)) return definitionOf(node.expression);
  const declaration = bindingOf(node)?.declarations[0];
  const isConstant =
    declaration && ts.isVariableDeclaration(declaration) && declaration.parent.flags & ts.NodeFlags.Const;
  return isConstant && declaration.initializer && declaration.end <= node.pos
    ? definitionOf(declaration.initializer)
    : node;
}

/** The argument of a call for whose parameter every `return` of every callee passes the test. */
function argumentBehind(
  { flow }: Analysed,
  call: ts.Node,
  test: (returned: ts.Node, parameter: Binding) => boolean,
): ts.Node | undefined {
  if (!ts.isCallExpression(call) || call.arguments.some(ts.isSpreadElement)) return undefined;
  const callees = flow.functionsOf(call.expression);
  if (callees.length === 0 || flow.valuesOf(call.expression).some(({ kind }) => kind !== 'function')) return undefined;
  return call.arguments.find(
    (argument, index) =>
      flow.functionsOf(argument).length > 0 &&
      callees.every((callee) => {
        const name = parametersOf(callee)[index]?.name;
        const [parameter, returned] = [name && bindingOf(name), returnedBy(callee)];
        return parameter && returned.length > 0 && returned.every((value) => test(value, parameter));
      }),
  );
}

/** Whether an expression is the result of calling a parameter. */
function isResultOf(program: Analysed, expression: ts.Node, parameter: Binding, depth: number): boolean {
  const node = definitionOf(expression);
  if (!ts.isCallExpression(node) || depth > MAX_DEPTH) return false;
  if (bindingOf(unwrap(node.expression)) === parameter) return true;
  const called = argumentBehind(program, node, (returned, inner) => isResultOf(program, returned, inner, depth + 1));
  return called !== undefined && behavesAs(program, called, parameter, depth + 1);
}

/** Whether an expression is a function that returns what a parameter returns. */
function behavesAs(program: Analysed, expression: ts.Node, parameter: Binding, depth: number): boolean {
  const node = definitionOf(expression);
  if (!isInlineFunction(node)) return bindingOf(node) === parameter;
  const returned = returnedBy(node);
  return returned.length > 0 && returned.every((value) => isResultOf(program, value, parameter, depth));
}

/** A function that uses no parameter gives the same result whatever calls it. */
export const ignoresCaller = (fn: ts.Node): boolean =>
  !usesArguments(fn) && parametersOf(fn).every(({ name }) => bindingOf(name)?.references.length === 0);

/** The `handler` of `logged(timed(handler))`. */
export function unwrappedFunction(program: Analysed, expression: ts.Node): ts.Node {
  const call = definitionOf(expression);
  const inner = argumentBehind(program, call, (returned, parameter) => behavesAs(program, returned, parameter, 0));
  return inner ? unwrappedFunction(program, inner) : expression;
}

/** For a function that does nothing but `return retried(() => tools)`, the inner function. */
export function forwardedFunction(program: Analysed, fn: ts.Node): ts.Node {
  const body = bodyOf(fn);
  const [value] = body && (!ts.isBlock(body) || body.statements.length === 1) ? returnedBy(fn) : [];
  const isAlone = value !== undefined && (value === body || value.parent.parent === body);
  const called =
    isAlone &&
    argumentBehind(program, definitionOf(value), (returned, parameter) => isResultOf(program, returned, parameter, 0));
  return called && isInlineFunction(unwrap(called)) ? forwardedFunction(program, unwrap(called)) : fn;
}
