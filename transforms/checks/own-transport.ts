// No rewrite reaches into a transport that the project wrote.
import { programOf, type Program } from '../../src/mcp/program.js';
import { ownTransportsOf, type OwnTransport, type Use } from './facts/own-transports.js';
import { isSdk } from '../../src/mcp/sdk/routes.js';
import { connectionsOf, isHttpTransport } from '../../src/mcp/serving.js';
import { defineMessages } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { keyOf } from '../../src/engine/syntax/nodes.js';
import { review } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';

const NO_HANDSHAKE = 'Check that it works without `initialize` and without a session, and that it passes `_meta` on.';

const about =
  (advice: string) =>
  (name: string | undefined): string =>
    `${name ? `\`${name}\`` : 'This'} is your own transport, ${advice}`;

const MESSAGES = defineMessages({
  'old-protocol': about(
    'and the server speaks only the old protocol over it. To serve new clients too, pass it to `serveStdio(factory, { transport })`.',
  ),
  'new-requests': about(`and it now carries the requests of new clients too. ${NO_HANDSHAKE}`),
  'client-transport': about(
    `and it has to support protocol 2026-07-28 before you set \`versionNegotiation\` on the client. ${NO_HANDSHAKE} Over HTTP it must also send \`Mcp-Method\` and \`Mcp-Name\`.`,
  ),
  unconnected: about(
    `and no code here connects it. To serve new clients over it, pass it to \`serveStdio(factory, { transport })\`. ${NO_HANDSHAKE}`,
  ),
});

const REASON_OF_USE: Readonly<Record<Use, keyof typeof MESSAGES>> = {
  'old-era': 'old-protocol',
  'both-eras': 'new-requests',
  client: 'client-transport',
};

/** `serve-stdio` reports a connection that no transport of the SDK can account for. */
const isReported = (program: Program, { node }: OwnTransport): boolean =>
  connectionsOf(program).some(
    ({ transports }) =>
      transports.some((value) => value.node === node) &&
      !transports.some((value) => isHttpTransport(value) || isSdk(value.module)),
  );

export const ownTransport: Migration = {
  id: 'own-transport',
  after: ['notifications'],
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return ownTransportsOf(program)
      .filter((transport) => !isReported(program, transport))
      .map(({ node, uses }) => {
        const use = (['old-era', 'both-eras', 'client'] as const).find((kind) => uses.includes(kind));
        const name = keyOf(ts.isVariableDeclaration(node.parent) ? node.parent : node);
        return review(node, MESSAGES[use ? REASON_OF_USE[use] : 'unconnected'](name));
      });
  },
};
