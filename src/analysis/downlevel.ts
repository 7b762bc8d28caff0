// For targets before ES2017, compilers turn an async function into `helper(this, arguments, …, function* () { … })`.
import { ts } from '../engine/syntax/compiler.js';
import { hasModifier, returnedBy } from '../engine/syntax/nodes.js';

/** The generator that is the body of a compiled async function, if this call runs one. */
export function asyncBodyRunBy(node: ts.Node): ts.FunctionExpression | undefined {
  if (!ts.isCallExpression(node) || node.arguments.length < 3) return undefined;
  const [receiver, body] = [node.arguments[0]!, node.arguments.at(-1)!];
  const { ThisKeyword, VoidExpression, NullKeyword } = ts.SyntaxKind;
  const isWholeFunction = ts.isReturnStatement(node.parent) || ts.isArrowFunction(node.parent);
  return isWholeFunction &&
    [ThisKeyword, VoidExpression, NullKeyword].includes(receiver.kind) &&
    ts.isFunctionExpression(body) &&
    body.asteriskToken
    ? body
    : undefined;
}

/** Whether a function is async, as written or as compiled. */
export const isAsync = (fn: ts.Node): boolean =>
  hasModifier(fn, ts.SyntaxKind.AsyncKeyword) || returnedBy(fn).some(asyncBodyRunBy);
