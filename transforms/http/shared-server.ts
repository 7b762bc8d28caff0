// An instance serves one client. One that cannot be built anew gets a stand-in for each.
import type { ts } from 'ts-morph';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { clearHostsOf } from './facts/barriers.js';
import type { Host } from './facts/endpoints.js';
import { sharedConnectionsOf } from './facts/freshness.js';
import { announcersOf } from '../../src/mcp/announcements.js';
import { programOf } from '../../src/mcp/program.js';
import type { Connection } from '../../src/mcp/serving.js';
import { defineMessages } from '../../src/engine/messages.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';
import { wrap } from '../../src/engine/syntax/rewrite.js';
import { fixed, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';

const MESSAGES = defineMessages({
  'stand-in': (receiver: ts.Node) =>
    `${excerpt(receiver)} stays one instance, with all its state. Each client reaches it through a stand-in.`,
});

function standIn(host: Host, connection: Connection): Observation {
  const { program, endpoints } = host;
  const { receiver } = connection;
  // A server that was connected from the start could send at any time. A stand-in connects it only for a client.
  const sendsEarly =
    endpoints.some(({ setUp, connections }) => !setUp && connections.includes(connection)) &&
    announcersOf(program).some(({ call }) => host.has(call));
  const helpers = ['standInFor', ...(sendsEarly ? ['keepConnected'] : [])].map((name) =>
    requestHelper(program.project, receiver, name),
  );
  return fixed(receiver, MESSAGES['stand-in'](receiver), [
    ...helpers,
    ...wrap(receiver, helpers.map(({ local }) => `${local}(`).join(''), ')'.repeat(helpers.length)),
  ]);
}

export const sharedServer: Migration = {
  id: 'shared-server',
  after: ['shared-stdio'],
  role: 'needed',
  messages: MESSAGES,
  run: (project) =>
    clearHostsOf(programOf(project)).flatMap((host) =>
      sharedConnectionsOf(host).map((connection) => standIn(host, connection)),
    ),
};
