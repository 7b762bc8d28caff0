// A listener that looks for the handshake among a transport's messages is shown one for a new client too.
import { requestHelper } from '../../src/mcp/helper-imports.js';
import type { Program } from '../../src/mcp/program.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { wrapInCall } from '../../src/engine/syntax/rewrite.js';
import { fixed, type Observation } from '../../src/engine/transform.js';

const HELPER = 'withHandshakeMessages';

export function showHandshake(program: Program, listener: ts.Expression): Observation[] {
  if (ts.isCallExpression(listener) && program.sdkNameOf(listener.expression) === HELPER) return [];
  const helper = requestHelper(program.project, listener, HELPER);
  const message = "Before a new client's first request, this is given an `initialize` with what that request declares.";
  return [fixed(listener, 'listener', message, [helper, ...wrapInCall(listener, helper.local)])];
}
