// Functions that judge a session by its id. A request with none may skip a test of expiry, and not a limit on requests.
import { recurse, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  descendants,
  isAssignment,
  isWritten,
  methodCall,
  returnedBy,
  unwrap,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { eagerNodesOf } from '../../../../src/mcp/call-graph.js';
import type { SessionSigns } from '../../facts/session-signs.js';

/** The nodes of an expression, and those of the function's own constants that it names. */
const expanded = (expression: ts.Node, own: readonly ts.Node[]): ts.Node[] =>
  recurse<ts.Node, ts.Node[]>(expression, [], (code, nodesOf) =>
    unique(
      descendants(code).flatMap((node) => {
        const [declaration] = bindingOf(node)?.declarations ?? [];
        const isOwn = declaration && declaration.end <= node.pos && own.includes(declaration);
        return isOwn && ts.isVariableDeclaration(declaration) && declaration.initializer
          ? nodesOf(declaration.initializer)
          : node;
      }),
    ),
  );

const comparesSize = (node: ts.Node): boolean =>
  ts.isBinaryExpression(node) && /^[<>]=?$/.test(node.operatorToken.getText());

/** Whether it counts something, and compares an amount. */
export function limitsUse(fn: ts.Node): boolean {
  const counts = (node: ts.Node): boolean =>
    methodCall(node)?.name === 'push' ||
    ((ts.isPrefixUnaryExpression(node) || ts.isPostfixUnaryExpression(node)) && isWritten(node.operand)) ||
    (isAssignment(node) &&
      (node.operatorToken.getText() !== '=' || node.right.getText().includes(node.left.getText())));
  return eagerNodesOf(fn).some(counts) && eagerNodesOf(fn).some(comparesSize);
}

/** Whether its answer turns only on a missing record, and on an age at which it deletes the record. */
export function testsExpiry(signs: SessionSigns, fn: ts.Node): boolean {
  const nodes = eagerNodesOf(fn);
  const callsOnStore = (node: ts.Node, method: RegExp): boolean => {
    const found = methodCall(node);
    return found !== undefined && method.test(found.name) && signs.storesIn(found.receiver).length > 0;
  };
  const isMiss = ({ expression }: ts.IfStatement): boolean =>
    ts.isPrefixUnaryExpression(expression) &&
    callsOnStore(expanded(unwrap(expression.operand), nodes)[0]!, /^(get|has)$/);
  const isTooOld = ({ expression, thenStatement }: ts.IfStatement): boolean =>
    comparesSize(expression) &&
    expanded(expression, nodes).some((node) => ts.isIdentifier(node) && node.text === 'Date') &&
    descendants(thenStatement, true).some((node) => callsOnStore(node, /^delete$/));
  const tests = nodes.filter(ts.isIfStatement);
  return (
    tests.length > 0 &&
    tests.every((test) => isMiss(test) || isTooOld(test)) &&
    !nodes.some((node) => ts.isThrowStatement(node) || ts.isSwitchStatement(node) || ts.isTryStatement(node)) &&
    returnedBy(fn).every((result) => /^(true|false)$/.test(result.getText()))
  );
}
