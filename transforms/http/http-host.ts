// An HTTP transport of the SDK speaks only the old protocol. `createMcpHandler` speaks both.
import { barrierOf } from './facts/barriers.js';
import { frontsOf, hostsOf, type Host } from './facts/endpoints.js';
import { transportMocksOf } from './facts/session-needs.js';
import { programOf } from '../../src/mcp/program.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { manual, review, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';
import { withHandler } from './http-host-handler.js';
import { withTransports } from './http-host-transport.js';
import { MESSAGES } from './http-host-messages.js';

function migrate(project: Project, host: Host): Observation[] {
  const fronts = frontsOf(host);
  if (fronts.length === 0) return [];
  const barrier = barrierOf(host);
  if (barrier) return [manual(barrier.node, MESSAGES['old-protocol'](barrier.because))];
  const pending = fronts.filter(({ kind, isMigrated }) => kind !== 'sse' && !isMigrated);
  const handlers = new Map(
    pending.map((endpoint) => [endpoint, withHandler(project, host, endpoint, pending.indexOf(endpoint))]),
  );
  const rest = pending.filter((endpoint) => !handlers.get(endpoint));
  const mocks = pending.length > 0 ? transportMocksOf(host) : [];
  return [
    ...[...handlers.values()].flatMap((change) => change ?? []),
    ...(rest.length > 0 ? withTransports(project, host, rest) : []),
    ...mocks.map((mock) => manual(mock, MESSAGES['mocked-transport']())),
  ];
}

export const httpHost: Migration = {
  id: 'http-host',
  after: ['http-sessions'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const apps = program
      .callsOfFunction('createMcpExpressApp')
      .filter((call: ts.Node) => !program.inTest(call) && project.original.get(fileOf(call))?.includes('/sdk/'));
    return [
      ...hostsOf(program).flatMap((host) => migrate(project, host)),
      ...apps.map((call) => review(call, MESSAGES['origin-check']())),
    ];
  },
};
