// The transport that a connection uses.
import type { Value } from '../../../src/analysis/flow/cells.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { isAssignment, isWritten, outermost, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { soleStatementOf } from '../../../src/mcp/lifting.js';
import type { Program } from '../../../src/mcp/program.js';
import { isStdioTransport, type Connection } from '../../../src/mcp/serving.js';

const HOOKS = ['onmessage', 'onerror', 'onclose'];

const isOnStdio = ({ flow }: Program, transport: Value): boolean =>
  flow.lineageOf(flow.holding(transport)).some(isStdioTransport);

export const takesOtherTransports = (program: Program, { transports }: Connection): boolean =>
  transports.some((transport) => !isOnStdio(program, transport));

/** `new StdioServerTransport()` that nothing but this connection sees, with the statement that names it. */
export function plainTransport(
  program: Program,
  { transport }: Connection,
): { made: ts.NewExpression; statement: ts.Node | undefined } | undefined {
  const statement = bindingOf(transport)?.references.length === 1 ? soleStatementOf(transport) : undefined;
  const made = statement?.declarationList.declarations[0]!.initializer ?? transport;
  return ts.isNewExpression(made) &&
    !made.arguments?.length &&
    program.sdkNameOf(made.expression) === 'StdioServerTransport'
    ? { made, statement }
    : undefined;
}

/** The hooks that may be on the transport when it is connected. `connect` keeps them, and `serveStdio` does not. */
export function transportHooksOf(program: Program, { call, transports }: Connection): ts.Node[] {
  const assigned = program
    .readsOf(...HOOKS)
    .filter(
      ({ node, receiver }) =>
        isWritten(node) &&
        !program.inTest(node) &&
        program.flow.lineageOf(receiver).some((value) => transports.includes(value) && isOnStdio(program, value)),
    )
    .map(({ node }) => outermost(node).parent)
    .filter((write) => ownerOf(write) !== ownerOf(call) || write.pos < call.pos)
    .map((write) => (isAssignment(write) ? write.right : write));
  const declaring = transports.filter(
    (value) => isOnStdio(program, value) && HOOKS.some((hook) => value.declared.has(hook)),
  );
  return [...assigned, ...declaring.flatMap(({ node }) => node ?? [])];
}
