// Code of a route that only passes a request along, or keeps track of it.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { methodCall, rootOf } from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { isInLogCall } from '../../../src/mcp/logging.js';
import { onlyReads } from '../../../src/mcp/only-reads.js';
import { hasRole } from '../../../src/mcp/sdk/roles.js';
import { isTimerStart, isTimerStop } from '../sessions/facts/session-upkeep.js';
import type { Host } from './endpoints.js';
import { sessionSignsOf } from './session-signs.js';

/** Whether an object is the request, the response or something else that a framework handed in. */
export const isHandedIn = ({ program, endpoints }: Host, node: ts.Node): boolean =>
  bindingOf(rootOf(node))?.declarations.some((declaration) => {
    const parameter = ts.findAncestor(declaration, (outer) =>
      ts.isFunctionLike(outer) ? 'quit' : ts.isParameter(outer),
    );
    return (
      parameter &&
      (program.flow.handedOut.has(parameter.parent) ||
        endpoints.some(({ receivers }) => receivers.has(parameter.parent)) ||
        program.flow.valuesOf(parameter).some((value) => value.kind === 'opaque' && value.node))
    );
  }) ?? false;

/** A call of another package's that does no more than keep track of a request or a session. */
export function isBookkeeping(host: Host, call: ts.CallExpression | ts.NewExpression): boolean {
  const { program } = host;
  const method = methodCall(call);
  const isOfSdk = program.flow.valuesOf(call.expression).some((callee) => hasRole(callee, 'member'));
  const receiver = method?.receiver;
  return (
    isInLogCall(call) ||
    onlyReads(program, call) ||
    isTimerStart(call) ||
    isTimerStop(call) ||
    call.expression.getText() === 'AbortSignal.timeout' ||
    /^(then|catch|finally|unref|refresh|delete|splice)$/.test(method?.name ?? '') ||
    (isOfSdk && /^(close|handleRequest|handlePostMessage)$/.test(method?.name ?? '')) ||
    (receiver !== undefined && sessionSignsOf(host).storesIn(receiver).length > 0) ||
    isHandedIn(host, call)
  );
}
