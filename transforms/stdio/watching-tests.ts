import { loadsOf } from '../../src/analysis/loads.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf, isAccess, keyOf } from '../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../src/engine/syntax/parse.js';
import { manual, type Observation } from '../../src/engine/transform.js';
import type { Program } from '../../src/mcp/program.js';
import { SERVER_STDIO, isSdk } from '../../src/mcp/sdk/routes.js';
import type { Connection } from '../../src/mcp/serving.js';
import { isOnStdio, takesOtherTransports } from './facts/transport.js';
import { MESSAGES } from './messages.js';

/** Tests that mock the SDK and watch this very connection. */
export function watchingTests(program: Program, connection: Connection): Observation[] {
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
      return watched ? [manual(watched, MESSAGES['mocked-connection']())] : [];
    });
}
