// An HTTP transport of the SDK speaks only the old protocol. `createMcpHandler` speaks both.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { fileOf } from '../../../src/engine/syntax/nodes.js';
import { fixed, review, type Observation } from '../../../src/engine/transform.js';
import { protocolBlocker } from '../../../src/mcp/hold.js';
import { programOf } from '../../../src/mcp/program.js';
import { plansOf } from '../../../src/mcp/server-plan.js';
import type { Migration, Settings } from '../../../src/mcp/settings.js';
import { hostBlockersOf, sharesServer } from '../facts/blockers.js';
import { endpointsToMigrateOf, hostsOf, type Host } from '../facts/endpoints.js';
import { transportMocksOf } from '../facts/transport-mocks.js';
import { isSkippedFrom } from './facts/before-branch.js';
import { branchesOf, type Branch } from './facts/branches.js';
import { replacementOf } from './facts/replacement.js';
import { namer } from './handler-code.js';
import { withBranches } from './http-host-branch.js';
import { MESSAGES } from './http-host-messages.js';
import { replaceInRoute } from './http-host-replace.js';
import { serveFromStart } from './http-host-start.js';
import { growingStores } from './http-host-stores.js';
import { mockedTransport } from './mocked-transport.js';

function migrate(host: Host, { legacy, sessionState }: Settings): Observation[] {
  const { program } = host;
  const toMigrate = endpointsToMigrateOf(host);
  if (toMigrate.length === 0) return [];
  const blockers = hostBlockersOf(host, sessionState);
  if (blockers.length > 0)
    return blockers.map(({ reason, node, because }) => protocolBlocker(node, MESSAGES[reason](because)));
  const pending = toMigrate.filter(({ kind, isMigrated }) => kind !== 'sse' && !isMigrated);
  if (pending.length === 0 || sharesServer(host)) return [];

  const nameFor = namer();
  const replacements = pending.flatMap((endpoint) => (endpoint.setUp && replacementOf(host, endpoint)) ?? []);
  const kept = pending.filter(
    (endpoint) => endpoint.setUp && !replacements.some((found) => found.endpoint === endpoint),
  );
  const branched = withBranches(
    host,
    kept.flatMap((endpoint) => branchesOf(host, endpoint) as Branch[]),
    nameFor,
  );
  const fromStart = pending
    .filter(({ setUp }) => !setUp)
    .map((endpoint) => ({ endpoint, ...serveFromStart(host, endpoint, nameFor, legacy === 'keep') }));
  const rewrites = [...replacements.map((found) => replaceInRoute(host, found, nameFor)), branched, ...fromStart];
  const hasSessions = pending.some((endpoint) => endpoint.hasSessions);
  const message = hasSessions || kept.length > 0 ? MESSAGES.transport(hasSessions) : MESSAGES.handler();
  // An empty fix keeps a finding when the stage runs again and its cause is gone.
  return [
    {
      ...fixed(
        pending[0]!.made,
        message,
        rewrites.flatMap(({ fix }) => fix),
      ),
      stillApplies: (final) =>
        kept.length === 0 || [...final.sources.values()].some(({ text }) => /isLegacy(Node)?Request/.test(text)),
      onTaken: () => plansOf(program).push(...rewrites.flatMap(({ plans }) => plans)),
    },
    ...fromStart
      .filter(({ isIdle }) => isIdle)
      .map(({ endpoint }) => review(endpoint.made, MESSAGES['unused-transport'](), [])),
    ...(hasSessions ? growingStores(host, (site) => isSkippedFrom(host, branched.points, site)) : []),
    ...transportMocksOf(program, pending[0]!.made).flatMap((mock) =>
      mockedTransport(mock, kept.length === pending.length && legacy === 'keep' ? branched.fix : undefined),
    ),
  ];
}

export const httpHost: Migration = {
  id: 'http-host',
  after: ['http-sessions'],
  role: 'needed',
  messages: MESSAGES,
  run(project, settings) {
    const program = programOf(project);
    const apps = program
      .callsOfFunction('createMcpExpressApp')
      .filter((call: ts.Node) => !program.inTest(call) && project.original.get(fileOf(call))?.includes('/sdk/'));
    return [
      ...hostsOf(program).flatMap((host) => migrate(host, settings)),
      ...apps.map((call) => review(call, MESSAGES['origin-check']())),
    ];
  },
};
