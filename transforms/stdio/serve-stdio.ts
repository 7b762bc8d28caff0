// `server.connect(transport)` speaks only the old protocol. `serveStdio` speaks both.
import { needsListensNear } from '../questions/facts/needs.js';
import { handshakeListenersOf } from './facts/taps.js';
import { loadsOf } from '../../src/analysis/loads.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { liftFor, soleStatementOf } from '../../src/mcp/lifting.js';
import { obstaclesOf } from '../questions/facts/obstacles.js';
import { SERVER_STDIO, isSdk, isV2 } from '../../src/mcp/sdk/routes.js';
import {
  connectionsOf,
  entriesOf,
  isHttpTransport,
  isStdioTransport,
  pinnedEntriesOf,
  serversOf,
  type Connection,
} from '../../src/mcp/serving.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import { excerpt, fileOf, isAccess, keyOf, methodCall, parametersOf, unwrap } from '../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../src/engine/syntax/parse.js';
import { commentsWithin, removeStatement, replace } from '../../src/engine/syntax/rewrite.js';
import { bindingOf, scopesOf, usesArguments } from '../../src/engine/syntax/scopes.js';
import { fixed, manual, type Fix, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';
import { showHandshake } from './handshake-messages.js';
import { factoryFor } from './serve-stdio-factory.js';
import { isOnStdio, takesOtherTransports, withInstance } from './serve-stdio-instance.js';

/** `new StdioServerTransport()` that nothing but this connection sees, with the statement that names it. */
function plainTransport(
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

/** `serveStdio`, loaded the way that the transport was. */
function serveStdioFor({ expression }: ts.NewExpression, site: ts.Node): { name: string; fix: Fix } {
  const binding = bindingOf(isAccess(expression) ? expression.expression : expression);
  const declaration = binding?.declarations[0];
  if (
    isAccess(expression) &&
    declaration &&
    !ts.findAncestor(declaration, ts.isBlock) &&
    !ts.isImportSpecifier(declaration) &&
    loadsOf(site.getSourceFile()).some(
      ({ module, node }) =>
        module === SERVER_STDIO &&
        ts.findAncestor(node, ts.isStatement) === ts.findAncestor(declaration, ts.isStatement),
    )
  )
    return { name: `${expression.expression.getText()}.serveStdio`, fix: [] };
  const isLazy =
    declaration &&
    ts.isBindingElement(declaration) &&
    binding.references.length === 1 &&
    ts.findAncestor(declaration, ts.isStatement)!.getText().includes(SERVER_STDIO);
  if (isLazy && !scopesOf(site.getSourceFile()).names.has('serveStdio'))
    return { name: 'serveStdio', fix: [replace(declaration, 'serveStdio')] };
  const request = requestImport(site, SERVER_STDIO, 'serveStdio');
  return { name: request.local, fix: [request] };
}

function withFactory(program: Program, connection: Connection): Observation | undefined {
  const { call, receiver } = connection;
  const whole = ts.isAwaitExpression(call.parent) || ts.isVoidExpression(call.parent) ? call.parent : call;
  const isChained = /^(then|catch|finally)$/.test(methodCall(call.parent.parent)?.name ?? '');
  const transport = plainTransport(program, connection);
  const lift =
    transport && (isChained || ts.isExpressionStatement(whole.parent)) && commentsWithin(whole).length === 0
      ? liftFor(program, connection)
      : undefined;
  if (!transport || !lift) return undefined;
  const builders = ts.isCallExpression(lift.build) ? program.flow.functionsOf(lift.build.expression) : [];
  const factory = factoryFor(
    lift,
    unwrap(receiver),
    builders.every((builder) => parametersOf(builder).length === 0 && !usesArguments(builder)),
  );
  const serve = serveStdioFor(transport.made, call);
  const served = `${serve.name}(${factory.text})`;
  const fix = [
    ...factory.edits,
    ...serve.fix,
    replace(whole, isChained ? `Promise.resolve(${served})` : served),
    ...(transport.statement ? [removeStatement(transport.statement)] : []),
  ];
  return fixed(
    call,
    lift.statements.length > 1 ? 'lifted' : 'factory',
    'The server is built by a factory, and serves clients of both eras.',
    fix,
  );
}

/** Tests that mock the SDK and watch this very connection. */
function watchingTests(program: Program, connection: Connection): Observation[] {
  const { graph } = program;
  const { call, transports } = connection;
  // Any other transport is still connected as before, so a test meets the change only if it can make one for stdio.
  const mayMeetStdio = ({ fileName }: ts.SourceFile): boolean =>
    !takesOtherTransports(program, connection) ||
    transports.some(
      (value) => isOnStdio(program, value) && (!value.node || graph.reach(fileName).has(fileOf(value.node))),
    );
  return graph.sources
    .filter((source) => graph.isTest(source.fileName) && graph.reach(source.fileName).has(fileOf(call)))
    .filter(mayMeetStdio)
    .flatMap((source) => {
      const mocksSdk = loadsOf(source).some(({ kind, module }) => kind === 'mock' && isSdk(module));
      const watches = (node: ts.Node): boolean =>
        keyOf(node) === 'connect' &&
        (isAccess(node)
          ? /^(expect|vi\.mocked|jest\.mocked)$/.test(
              ts.isCallExpression(node.parent) ? node.parent.expression.getText() : '',
            )
          : mocksSdk && !ts.isVariableDeclaration(node));
      const watched =
        nodesOf(source).find(watches) ??
        loadsOf(source).find(({ kind, module }) => kind === 'mock' && module === SERVER_STDIO)?.node;
      return watched
        ? [
            manual(
              watched,
              'mocked-connection',
              'This test stands in for the connection to stdio, which `serveStdio` or `serveInstance` now makes. If it runs that code, have it mock that function.',
            ),
          ]
        : [];
    });
}

function migrate(project: Project, program: Program, connection: Connection): Observation[] {
  const { call, transport, transports, owners } = connection;
  const group = program.graph.groupOf(fileOf(call));
  const isDone =
    ts.isConditionalExpression(call.parent) && entriesOf(program).some((entry) => entry.call.parent === call.parent);
  if (isDone || !owners.every(({ module }) => isV2(module))) return [];
  if (!transports.some(isStdioTransport)) {
    const isAccountedFor = transports.some((value) => isHttpTransport(value) || isSdk(value.module));
    return isAccountedFor
      ? []
      : [
          manual(
            transport,
            'unknown-transport',
            `${excerpt(transport)} is not a transport of the SDK that can be traced, so the server speaks only the old protocol over it. On stdio, use \`serveStdio\`.`,
          ),
        ];
  }
  const obstacles = obstaclesOf(program).filter(({ node }) => group.includes(fileOf(node)));
  const listeners = plainTransport(program, connection) ? [] : handshakeListenersOf(program, connection);
  if (obstacles.length > 0 || !listeners) {
    const names =
      obstacles.length === 0 ? ['the `initialize` message'] : [...new Set(obstacles.map(({ name }) => `\`${name}\``))];
    return [
      manual(
        call,
        'old-protocol',
        `This server stays on the old protocol, because it relies on ${names.join(', ')}. New clients would see it behave differently. Settle that, and run again.`,
      ),
    ];
  }
  // Only `serveInstance` sees what a client listens to.
  const lifted = needsListensNear(program, call) ? undefined : withFactory(program, connection);
  const change = lifted ?? withInstance(project, program, connection);
  return change.fix
    ? [
        change,
        ...listeners.flatMap((listener) => showHandshake(program, listener)),
        ...watchingTests(program, connection),
      ]
    : [change];
}

function unserved(program: Program): Observation[] {
  const served = [...connectionsOf(program), ...entriesOf(program), ...pinnedEntriesOf(program)];
  const elsewhere = served.filter(({ servers }) => servers.length === 0).map(({ call }) => call);
  return serversOf(program)
    .filter((server) => isV2(server.module) && !served.some(({ servers }) => servers.includes(server)))
    .filter(({ node }) => !elsewhere.some((call) => program.inGroupOf(call, node!)))
    .map(({ node }) =>
      manual(
        node!,
        'not-served',
        'Nothing here connects this server, so it speaks only the old protocol. Have the code that hosts it use `serveStdio` or `createMcpHandler`.',
      ),
    );
}

/** A relay starts the transport itself, and hands its messages on. */
function relays(program: Program): Observation[] {
  const serving = new Set([...connectionsOf(program), ...entriesOf(program)].map(({ call }) => fileOf(call)));
  return program
    .callsOfMethod(['start'], 'transport')
    .filter(({ call, owners }) => owners.some(isStdioTransport) && !program.inTest(call))
    .filter(({ call }) => !program.graph.groupOf(fileOf(call)).some((file) => serving.has(file)))
    .map(({ call }) =>
      manual(
        call,
        'raw-transport',
        'This code takes messages from stdio itself, with no server of the SDK. Check that it answers or passes on the requests of 2026-07-28, which come with no handshake.',
      ),
    );
}

export const serveStdio: Migration = {
  id: 'serve-stdio',
  after: ['server-factory'],
  run(project) {
    const program = programOf(project);
    return [
      ...connectionsOf(program).flatMap((connection) => migrate(project, program, connection)),
      ...unserved(program),
      ...relays(program),
    ];
  },
};
