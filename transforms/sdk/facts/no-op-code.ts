// Code around the SDK's methods that has no effect on SDK v1.
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  descendants,
  hasModifier,
  invocationOf,
  isAccess,
  isInvocation,
  isRepeatable,
  isWritten,
  keyOf,
  outermost,
  unwrap,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';

/** Whether evaluating an expression only reads. */
export const onlyReadsValues = (expression: ts.Node): boolean =>
  !descendants(expression, true).some(
    (node) =>
      isInvocation(node) ||
      isWritten(node) ||
      ts.isAwaitExpression(node) ||
      ts.isYieldExpression(node) ||
      ts.isTaggedTemplateExpression(node),
  );

/** The statement `const name = server.method.bind(server)`, if nothing uses that name. */
export function unusedBindingOf(method: ts.Node): ts.VariableStatement | undefined {
  if (!isAccess(method) || !isRepeatable(unwrap(method.expression))) return undefined;
  const bind = accessOn(method);
  const value = (bind && keyOf(bind) === 'bind' && invocationOf(bind)) || method;
  const { parent } = outermost(value);
  if (!ts.isVariableDeclaration(parent) || bindingOf(parent.name)?.references.length !== 0) return undefined;
  const statement = parent.parent.parent;
  const isAlone = ts.isVariableStatement(statement) && statement.declarationList.declarations.length === 1;
  const isPlain = !isInvocation(value) || (value.arguments ?? []).every(onlyReadsValues);
  return isAlone && isPlain && !hasModifier(statement, ts.SyntaxKind.ExportKeyword) ? statement : undefined;
}

/** A method that is there to forbid its use. */
export function onlyThrows(method: ts.Node): boolean {
  const body = bodyOf(method);
  return (
    body !== undefined && ts.isBlock(body) && body.statements.length === 1 && ts.isThrowStatement(body.statements[0]!)
  );
}
