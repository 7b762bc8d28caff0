// A server that keeps its client's roots gets them from a middleware, which asks with each call.
import type { ts } from '../../src/engine/syntax/compiler.js';
import { methodCall } from '../../src/engine/syntax/nodes.js';
import { indentOf, startsLine } from '../../src/engine/syntax/style.js';
import { fixed, type Observation } from '../../src/engine/transform.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { ROOTS_CHANGED, serverHandlersOf } from '../../src/mcp/hooks.js';
import type { Program } from '../../src/mcp/program.js';
import { keptRootsNear } from '../../src/mcp/roots.js';
import { isPlainListRoots } from './facts/roots.js';
import { MESSAGES } from './handshake-messages.js';
import { asFunctionCall } from './handshake-reads.js';

const hasLineForEach = ({ arguments: [first] }: ts.CallExpression): boolean => first !== undefined && startsLine(first);

/** The server becomes the first argument, and gets a line of its own if the others have one. */
const openingOf = (call: ts.CallExpression, callee: string): string =>
  hasLineForEach(call) ? `${callee}(\n${indentOf(call.arguments[0]!)}` : `${callee}(`;

const separatorIn = (call: ts.CallExpression): string =>
  call.arguments.length === 0 ? '' : hasLineForEach(call) ? ',' : ', ';

export function rewriteRoots(program: Program, near: ts.Node): Observation[] {
  const asks = keptRootsNear(program, near);
  const handlers = serverHandlersOf(program, ROOTS_CHANGED).filter(({ call }) => program.inGroupOf(near, call));
  return [
    ...asks.filter(isPlainListRoots).map((ask) => {
      const helper = requestHelper(program.project, ask, 'keptRoots');
      const edits = asFunctionCall(
        methodCall(ask)!.receiver,
        openingOf(ask, helper.local),
        ask.arguments.pos,
        separatorIn(ask),
      );
      return fixed(ask, MESSAGES.roots('ask'), [helper, ...edits]);
    }),
    ...(asks.length > 0 ? handlers : []).map(({ call, key, receiver }) => {
      const helper = requestHelper(program.project, call, 'onRootsChanged');
      return fixed(key, MESSAGES.roots('handler'), [
        helper,
        ...asFunctionCall(receiver, openingOf(call, helper.local), key.end, ''),
      ]);
    }),
  ];
}
