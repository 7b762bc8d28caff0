// `server.connect(transport)` speaks only the old protocol. `serveStdio` speaks both.
import { unique } from '../../src/engine/collections.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { contains, fileOf, isRepeatable } from '../../src/engine/syntax/nodes.js';
import { manual, type Observation } from '../../src/engine/transform.js';
import { protocolBlocker } from '../../src/mcp/hold.js';
import { loadsTwoCopies } from '../../src/mcp/lifting.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { hasRole } from '../../src/mcp/sdk/roles.js';
import { isSdk, isV2 } from '../../src/mcp/sdk/routes.js';
import { connectionsOf, entriesOf, isHttpTransport, isStdioTransport, type Connection } from '../../src/mcp/serving.js';
import type { Migration } from '../../src/mcp/settings.js';
import { oldProtocolNeedsOf } from '../lifecycle/facts/blockers.js';
import { buildOf } from './facts/build.js';
import { isShortCall } from './facts/movable.js';
import { Blocker } from './facts/blocker.js';
import { statementOf } from './facts/start-up.js';
import { handshakeListenersOf } from './facts/message-listeners.js';
import { plainTransport, takesOtherTransports } from './facts/transport.js';
import { passHandshakeTo } from './handshake-listeners.js';
import { MESSAGES } from './messages.js';
import { serveFactory } from './serve-factory.js';
import { serveInstance } from './serve-instance.js';
import { reportRelays, reportUnserved } from './unserved.js';

/** Whether the call is the other branch of a choice that serves stdio. */
function isForOtherTransports(program: Program, call: ts.Node): boolean {
  const choice = ts.findAncestor(call, (outer) => ts.isConditionalExpression(outer) || ts.isIfStatement(outer));
  const [test, branch] = !choice
    ? []
    : ts.isIfStatement(choice)
      ? [choice.expression, choice.thenStatement]
      : [(choice as ts.ConditionalExpression).condition, (choice as ts.ConditionalExpression).whenTrue];
  return (
    test !== undefined &&
    ts.isBinaryExpression(test) &&
    program.sdkNameOf(test.right) === 'StdioServerTransport' &&
    !contains(branch!, call) &&
    entriesOf(program).some((entry) => contains(branch!, entry.call))
  );
}

function canBeReplaced(program: Program, connection: Connection): boolean {
  const { call, receiver, transport, owners } = connection;
  const isSuper = receiver.kind === ts.SyntaxKind.SuperKeyword;
  const isOverridden = program.flow
    .lineageOf(isSuper ? program.flow.slot('this', ts.findAncestor(call, ts.isClassLike)!) : receiver)
    .some(({ kind, declared, node }) => kind === 'instance' && declared.has('connect') && !program.inTest(node!));
  return (
    !ts.isOptionalChain(call) &&
    call.arguments.length === 1 &&
    (!isOverridden || (isSuper && owners.every((owner) => hasRole(owner, 'mcp-server')))) &&
    (!takesOtherTransports(program, connection) ||
      ((isRepeatable(receiver) || isShortCall(statementOf(call))) &&
        isRepeatable(transport) &&
        !loadsTwoCopies(program, fileOf(call))))
  );
}

function serve(program: Program, connection: Connection): Observation {
  const { project } = program;
  const build = buildOf(program, connection, takesOtherTransports(program, connection));
  if (build instanceof Blocker) return serveInstance(program, connection, build);
  const served = serveFactory(program, connection, build);
  const needsOtherFiles = served.fix!.some(({ file }) => project.isIgnored(file) || !project.packageOf(file).selected);
  return needsOtherFiles ? serveInstance(program, connection, new Blocker('left-alone', build.server)) : served;
}

function migrate(program: Program, connection: Connection): Observation[] {
  const { call, transport, transports, owners } = connection;
  if (!owners.every(({ module }) => isV2(module)) || isForOtherTransports(program, call)) return [];
  if (!transports.some(isStdioTransport)) {
    const isAccountedFor = transports.some((value) => isHttpTransport(value) || isSdk(value.module));
    return isAccountedFor ? [] : [manual(transport, MESSAGES['unknown-transport'](transport))];
  }
  const relied = unique(
    oldProtocolNeedsOf(program).flatMap(({ node, name }) => (program.inGroupOf(call, node) ? `\`${name}\`` : [])),
  );
  const listeners = plainTransport(program, connection) ? [] : handshakeListenersOf(program, connection);
  if (relied.length > 0 || !listeners)
    return [protocolBlocker(call, MESSAGES['old-protocol'](relied.length > 0 ? relied : ['the `initialize` message']))];
  if (!canBeReplaced(program, connection)) return [protocolBlocker(call, MESSAGES['unclear-connection'](call))];
  return [serve(program, connection), ...listeners.flatMap((listener) => passHandshakeTo(program, listener))];
}

const isSharedWithHttp = ({ transports }: Connection): boolean =>
  transports.some(isStdioTransport) && transports.some(isHttpTransport);

/** A `connect` that takes HTTP transports too gets its branch for stdio first, as HTTP then rewrites the other. */
export const sharedStdio: Migration = {
  id: 'serve-stdio',
  step: 'shared-stdio',
  after: ['server-factory'],
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return connectionsOf(program)
      .filter(isSharedWithHttp)
      .flatMap((connection) => migrate(program, connection));
  },
};

export const serveStdio: Migration = {
  id: 'serve-stdio',
  after: ['http-sessions'],
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return [
      ...connectionsOf(program)
        .filter((connection) => !isSharedWithHttp(connection))
        .flatMap((connection) => migrate(program, connection)),
      ...reportUnserved(program),
      ...reportRelays(program),
    ];
  },
};
