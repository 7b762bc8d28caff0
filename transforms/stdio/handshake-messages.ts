// A listener that looks for the handshake among a transport's messages is shown one for a new client too.
import { ts } from '../../src/engine/syntax/compiler.js';
import { wrapInCall } from '../../src/engine/syntax/rewrite.js';
import { fixed, type Observation } from '../../src/engine/transform.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import type { Program } from '../../src/mcp/program.js';
import { MESSAGES } from './messages.js';

const HELPER = 'withHandshakeMessages';

export function showHandshake(program: Program, listener: ts.Expression): Observation[] {
  if (ts.isCallExpression(listener) && program.sdkNameOf(listener.expression) === HELPER) return [];
  const helper = requestHelper(program.project, listener, HELPER);
  return [fixed(listener, MESSAGES.listener(), [helper, ...wrapInCall(listener, helper.local)])];
}
