// A server that cannot be built in a factory is served as the one instance that it is.
import type { Value } from '../../src/analysis/flow/cells.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import type { Program } from '../../src/mcp/program.js';
import { loadsTwoCopies } from '../../src/mcp/lifting.js';
import { hasRole } from '../../src/mcp/sdk/roles.js';
import { SERVER_STDIO } from '../../src/mcp/sdk/routes.js';
import { isStdioTransport, type Connection } from '../../src/mcp/serving.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import { excerpt, fileOf, isRepeatable } from '../../src/engine/syntax/nodes.js';
import { replaceRange, wrap } from '../../src/engine/syntax/rewrite.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';

export const isOnStdio = ({ flow }: Program, transport: Value): boolean =>
  flow.lineageOf(flow.holding(transport)).some(isStdioTransport);

export const takesOtherTransports = (program: Program, { transports }: Connection): boolean =>
  transports.some((transport) => !isOnStdio(program, transport));

export function withInstance(project: Project, program: Program, connection: Connection): Observation {
  const { call, receiver, transport, owners } = connection;
  const isSuper = receiver.kind === ts.SyntaxKind.SuperKeyword;
  const isOverridden = program.flow
    .lineageOf(isSuper ? program.flow.slot('this', ts.findAncestor(call, ts.isClassLike)!) : receiver)
    .some(({ kind, declared, node }) => kind === 'instance' && declared.has('connect') && !program.inTest(node!));
  const isShared = takesOtherTransports(program, connection);
  if (
    ts.isOptionalChain(call) ||
    call.arguments.length > 1 ||
    (isOverridden && !(isSuper && owners.every((owner) => hasRole(owner, 'mcp-server')))) ||
    (isShared && !(isRepeatable(receiver) && isRepeatable(transport) && !loadsTwoCopies(program, fileOf(call))))
  )
    return manual(
      call,
      'unclear-connection',
      `${excerpt(call)} cannot be replaced as it stands, so the server speaks only the old protocol. Give stdio a plain \`server.connect(transport)\` of its own, and run again.`,
    );

  const helper = requestHelper(project, call, 'serveInstance');
  const server = isSuper ? 'this.server' : receiver.getText();
  const message = 'The one instance of the server now serves clients of both eras.';
  if (!isShared)
    return fixed(call, 'instance', message, [
      helper,
      ...wrap(call, `${helper.local}(`, ''),
      replaceRange(
        call,
        isSuper ? receiver.getStart() : receiver.end,
        call.arguments.pos,
        isSuper ? `${server}, ` : ', ',
      ),
    ]);
  const stdio = requestImport(call, SERVER_STDIO, 'StdioServerTransport');
  const choice = `${transport.getText()} instanceof ${stdio.local} ? ${helper.local}(${server}, ${transport.getText()}) : `;
  return fixed(call, 'instance', message, [
    helper,
    stdio,
    ...(ts.isReturnStatement(call.parent) || ts.isExpressionStatement(call.parent)
      ? wrap(call, choice, '')
      : wrap(call, `(${choice}`, ')')),
  ]);
}
