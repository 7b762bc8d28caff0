// Most checks of the protocol look only at servers that serve 2026-07-28. A forecast shows them the blocked ones too.
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { placeOf, type Observation, type Stage } from '../../src/engine/transform.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { plansOf, type ServerPlan } from '../../src/mcp/server-plan.js';
import { isV2 } from '../../src/mcp/sdk/routes.js';
import { connectionsOf, isStdioTransport, type Connection } from '../../src/mcp/serving.js';
import type { Migration, Settings } from '../../src/mcp/settings.js';
import { migratableHostsOf, stateOfEveryTool } from '../http/facts/blockers.js';
import { endpointsToMigrateOf, hostsOf, type Host } from '../http/facts/endpoints.js';
import { forecastRoutes, sseHost } from '../http/handler/sse-host.js';
import { hostsServing, servedHostsOf } from '../http/host/facts/served-hosts.js';
import { forecastOpening, httpSessions } from '../http/sessions/http-sessions.js';
import { handshakeBlockersOf } from '../lifecycle/facts/blockers.js';
import { serveStdio } from '../stdio/serve-stdio.js';

const unservedHostsOf = (program: Program): Host[] =>
  hostsOf(program).filter(
    (host) => endpointsToMigrateOf(host).length > 0 && !host.endpoints.some(({ isMigrated }) => isMigrated),
  );

const blockedHostsOf = (program: Program, settings: Settings): Host[] =>
  unservedHostsOf(program).filter((host) => !migratableHostsOf(program, settings).includes(host));

/** The features fill this plan in as they do any other, but no transform writes it. */
function planFor({ call, receiver, servers }: Connection, isHttp: boolean): ServerPlan {
  const name = isHttp ? 'createMcpHandler' : 'serveStdio';
  return {
    entry: { call, name, served: receiver, isFactory: false, isHttp, servers },
    serving: { callee: name, served: receiver.getText(), wrappers: [], otherArguments: [], options: [] },
  };
}

const httpPlansFor = (host: Host): ServerPlan[] =>
  endpointsToMigrateOf(host).flatMap(({ connections }) => connections.slice(0, 1).map((found) => planFor(found, true)));

const assumedPlans: Migration = {
  id: 'assumed-plans',
  messages: {},
  run(project, settings) {
    const program = programOf(project);
    const plans = plansOf(program);
    const onStdio = connectionsOf(program).filter(
      ({ call, owners, transports }) =>
        transports.some(isStdioTransport) &&
        owners.every(({ module }) => isV2(module)) &&
        !plans.some(({ entry }) => !entry.isHttp && program.inGroupOf(entry.call, call)),
    );
    plans.push(
      ...blockedHostsOf(program, settings).flatMap(httpPlansFor),
      ...onStdio.map((found) => planFor(found, false)),
    );
    return [];
  },
};

/** If the handshake or session state blocks the host, its fix rewrites the set-up, so only findings in the route's file count. */
function openingFindingsOf(host: Host): Observation[] {
  const isRewritten = stateOfEveryTool(host) || handshakeBlockersOf(host.program).some(({ node }) => host.has(node));
  const routes = endpointsToMigrateOf(host).map(({ made }) => fileOf(made));
  return forecastOpening(host).filter(({ at }) => !isRewritten || routes.includes(placeOf(at).file));
}

const assumedOpenings: Migration = {
  ...httpSessions,
  run: (project, settings) => blockedHostsOf(programOf(project), settings).flatMap(openingFindingsOf),
};

const assumedRoutes: Migration = {
  ...sseHost,
  run: (project, settings) => blockedHostsOf(programOf(project), settings).flatMap(forecastRoutes),
};

const assumedHosts: Migration = {
  id: 'assumed-hosts',
  messages: {},
  run(project) {
    const program = programOf(project);
    const served = servedHostsOf(program);
    const assumed = unservedHostsOf(program)
      .flatMap(httpPlansFor)
      .flatMap(({ entry }) => (served.some(({ has }) => has(entry.call)) ? [] : entry));
    served.push(...hostsServing(program, assumed));
    return [];
  },
};

/** The stages of the protocol, in which a server that stays on the old one counts as served. */
export function assumingServed(stages: readonly Stage<Settings>[]): Stage<Settings>[] {
  const serving = stages.findIndex((stage) => stage.includes(serveStdio));
  return stages.map((stage, index) => {
    if (index !== serving) return index < serving ? stage : [assumedHosts, ...stage];
    return stage.flatMap((transform) =>
      transform === serveStdio ? [transform, assumedPlans, assumedOpenings, assumedRoutes] : transform,
    );
  });
}
