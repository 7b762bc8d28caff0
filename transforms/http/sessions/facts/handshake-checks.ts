// A test for the handshake often checks the message's shape as well. With no sessions, the SDK does that for every message.
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { bodyOf, conjunctsOf, contains, returnedBy, squeezed, unwrap } from '../../../../src/engine/syntax/nodes.js';
import { calleesOf } from '../../../../src/mcp/call-graph.js';
import type { Reachability } from '../../facts/reachability.js';
import { messageTestedBy } from '../../facts/session-signs.js';

function checksShape(check: ts.Node, message: string): boolean {
  const text = squeezed(check)
    .replace(/\?\./g, '.')
    .replace(/["`]/g, "'")
    .replace(/([=!])==/g, '$1=')
    .replace(/\((\w+(?:\.\w+)*)as\w+\)/g, '$1');
  return [
    message,
    `!!${message}`,
    `${message}!=null`,
    `typeof${message}=='object'`,
    `'method'in${message}`,
    `${message}.jsonrpc=='2.0'`,
  ].includes(text);
}

/** The outcome of a test with no session, where only such checks of shape leave it open. */
export function truthOfHandshakeCheck(reachability: Reachability, test: ts.Node): boolean | undefined {
  const { program, handshakeTests } = reachability.signs;
  const node = unwrap(test);
  if (ts.isPrefixUnaryExpression(node) && node.operator === ts.SyntaxKind.ExclamationToken) {
    const truth = truthOfHandshakeCheck(reachability, node.operand);
    return truth === undefined ? undefined : !truth;
  }
  const callees = calleesOf(program, [node]);
  const isOneLine = (fn: ts.Node): boolean =>
    !ts.isBlock(bodyOf(fn)!) || (bodyOf(fn) as ts.Block).statements.length === 1;
  if (
    callees.length === 1 &&
    isOneLine(callees[0]!) &&
    !contains(callees[0]!, node) &&
    returnedBy(callees[0]!).length === 1
  )
    return truthOfHandshakeCheck(reachability, returnedBy(callees[0]!)[0]!);
  const conjuncts = conjunctsOf(node);
  if (conjuncts.length < 2) return undefined;
  const handshake = conjuncts.find((conjunct) => handshakeTests.has(conjunct));
  const message = handshake && messageTestedBy(program, handshake)?.replace(/\s+/g, '');
  const holds = (conjunct: ts.Node): boolean =>
    reachability.truthOf(conjunct) ??
    truthOfHandshakeCheck(reachability, conjunct) ??
    (message !== undefined && checksShape(conjunct, message));
  return conjuncts.every(holds) || undefined;
}
