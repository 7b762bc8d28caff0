// Where nothing needs a session, the code that keeps them goes, and any instance can answer any request.
import { defineMessages } from '../../../src/engine/messages.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains, excerpt } from '../../../src/engine/syntax/nodes.js';
import { fixed, manual, review, type Observation } from '../../../src/engine/transform.js';
import { commentFor } from '../../../src/mcp/decisions.js';
import { programOf } from '../../../src/mcp/program.js';
import type { Migration, Settings } from '../../../src/mcp/settings.js';
import { clearHostsOf } from '../facts/barriers.js';
import type { Host } from '../facts/endpoints.js';
import { sessionSignsOf } from '../facts/session-signs.js';
import { DeadCode } from './facts/dead-code.js';
import { gaugesOf } from './facts/gauges.js';
import type { Hazard } from './facts/hazards.js';
import { isBesideTransport, messageLogsOf } from './facts/message-logs.js';
import { openingHazardsOf } from './facts/opening-code.js';
import { openingLimitsOf } from './facts/package-callbacks.js';
import { transportMocksOf } from '../facts/transport-mocks.js';
import { sessionCachesOf, sessionNeedOf, type Need } from './facts/session-needs.js';
import { escapingValueOf } from './facts/session-remnants.js';
import { otherAnswerOf } from './facts/session-routes.js';
import { nameOfState } from './facts/session-state.js';
import { sessionLimitsOf } from './facts/store-reads.js';
import { logEdits, pruningEdits } from './http-sessions-edits.js';
import { methodEdits, refusalFor } from './http-sessions-methods.js';

const STORE_READS = {
  count: 'counted sessions. There are none now, so it is 0.',
  empty: 'held the sessions. It now stays empty.',
  sse: 'held the sessions. Only those of HTTP+SSE are left in it.',
};

const DECISION = `If it may run for each request, put ${commentFor('safe-to-repeat')} above it.`;

const MESSAGES = defineMessages({
  removed: 'The code that kept sessions is gone. Any instance can answer any request.',
  kept: (because: string, legacy: Settings['legacy']) =>
    legacy === 'drop'
      ? `No session is opened any more. Their code stays, because ${because}.`
      : `Old clients keep their sessions, because ${because}. They have to reach the same instance each time.`,
  'reads-store': (read: ts.Node, what: keyof typeof STORE_READS) => `${excerpt(read)} ${STORE_READS[what]}`,
  'read-again': (read: ts.Node) =>
    `${excerpt(read)} is read only when a session opens, so old clients keep their sessions. A new client has to send it with every request.`,
  'per-request': (work: ts.Node) =>
    `${excerpt(work)} runs when a session opens and is not known to be safe to repeat, so old clients keep their sessions. It now also runs for every request of a new client. ${DECISION}`,
  'unknown-effect': (work: ts.Node) =>
    `${excerpt(work)} ran once for each session, and may have an effect. Old clients keep their sessions, but a new client has none, so it runs for each of its requests. Do it once at start-up, or once for each signed-in user. ${DECISION}`,
  'opening-effect': (effect: ts.Node) =>
    `${excerpt(effect)} has a lasting effect, and ran once for each session. Old clients keep their sessions, but a new client has none, so it runs for each of its requests. Make it safe to repeat, or do it once for each signed-in user.`,
  cache: (caches: readonly ts.Node[]) =>
    `Each session caches reads in ${caches.map(excerpt).join(', ')}, so old clients keep their sessions. A new client's request starts with nothing cached, and reads again. If that costs too much, keep the cache for the process, by the signed-in user.`,
  'session-limit': (limit: ts.Node) =>
    `${excerpt(limit)} limits sessions. Old clients keep theirs, but a new client has none and is not counted. Limit requests or users as well.`,
  'opening-limit': (limit: ts.Node) =>
    `${excerpt(limit)} limits how often a session opens. Old clients keep their sessions, but a new client has none, so each of its requests counts. Give new clients a limit of their own.`,
  'message-log': () =>
    "This log line printed the request that opens a session. It would now print each call's arguments, so the request is no longer logged.",
  unused: (idle: ts.Node) => `${excerpt(idle)} served only sessions. Delete it, unless other code uses it.`,
});

/** The options have to be written out, for the id generator to be taken from them. */
function hiddenOptions(host: Host): Need | undefined {
  const { endpoints, options } = sessionSignsOf(host);
  const hidden = endpoints.find(
    (endpoint) =>
      endpoint.options.some(({ kind }) => kind !== 'object' && kind !== 'primitive') ||
      !options.some(
        (member) =>
          member.name?.getText() === 'sessionIdGenerator' &&
          endpoint.options.some(({ node }) => node === member.parent),
      ),
  );
  return hidden && { node: hidden.made, because: 'the options of this transport are not all written out' };
}

/** What new clients meet on the way that opens a session. Each effect is named, and the first of any other kind. */
function remarksOnOpening(host: Host, hazards: readonly Hazard[]): Observation[] {
  const rates = openingLimitsOf(host);
  const ofKind = (kind: Hazard['kind'], isHarmless = false): ts.Node[] =>
    hazards
      .filter((hazard) => hazard.kind === kind && (hazard.isHarmless ?? false) === isHarmless)
      .flatMap(({ node }) => (rates.some((limit) => contains(limit, node)) ? [] : node));
  const effects = [...ofKind('lasting'), ...ofKind('unproven')];
  return [
    ...sessionLimitsOf(host).map((limit) => manual(limit, MESSAGES['session-limit'](limit))),
    ...rates.map((limit) => manual(limit, MESSAGES['opening-limit'](limit))),
    ...ofKind('lasting').map((effect) => manual(effect, MESSAGES['opening-effect'](effect))),
    ...ofKind('unproven')
      .filter((work) => !effects.some((outer) => outer !== work && contains(outer, work)))
      .map((work) => manual(work, MESSAGES['unknown-effect'](work))),
    ...ofKind('unproven', true)
      .slice(0, 1)
      .map((work) => review(work, MESSAGES['per-request'](work))),
    ...ofKind('request')
      .slice(0, 1)
      .map((read) => review(read, MESSAGES['read-again'](read))),
  ];
}

function remarksOn(host: Host, dead: DeadCode): Observation[] {
  const { leftovers, counts } = dead;
  const signs = sessionSignsOf(host);
  const readers = host.nodes.filter(
    (node) =>
      (ts.isPropertyAccessExpression(node) ||
        (ts.isIdentifier(node) && (node.parent as ts.NamedDeclaration).name !== node)) &&
      signs.storesIn(node).some(({ holdsTransports }) => holdsTransports) &&
      !leftovers.isGone(node) &&
      !dead.isUnreached(node),
  );
  const isEmpty = readers[0] && signs.storesIn(readers[0]).every(({ isForSessionsOnly }) => isForSessionsOnly);
  return [
    ...[...counts, ...gaugesOf(signs).map(({ declaration }) => (declaration as ts.NamedDeclaration).name!)]
      .filter((count) => !leftovers.isGone(count))
      .map((count) => review(count, MESSAGES['reads-store'](count, 'count'))),
    ...readers.slice(0, 1).map((reader) => review(reader, MESSAGES['reads-store'](reader, isEmpty ? 'empty' : 'sse'))),
    ...[...leftovers.idleImports]
      .filter((idle) => !leftovers.isGone(idle))
      .map((idle) => review(idle, MESSAGES.unused(idle))),
  ];
}

/** Why the sessions stay, apart from what `remarksOnOpening` says. */
function needOf(host: Host, hazards: readonly Hazard[]): Need | undefined {
  const mock = transportMocksOf(host.program, host.endpoints[0]!.made)[0]?.node;
  const [snapshot, held] = ['varying', 'held'].map((wanted) => hazards.find(({ kind }) => kind === wanted)?.node);
  return (
    sessionNeedOf(host) ??
    (snapshot && {
      node: snapshot,
      because: `${excerpt(snapshot)} is read when one opens, and may be different later`,
    }) ??
    (held && { node: held, because: `${excerpt(held)} changes what lasts as long as one` }) ??
    (mock && { node: mock, because: 'this test stands in for the transport' }) ??
    hiddenOptions(host)
  );
}

/** What would be left broken, or lost, if the dead code went. */
function remnantOf(host: Host, dead: DeadCode): Need | undefined {
  const { loose } = dead;
  const doubt = openingHazardsOf(host, 'possible', dead.leftovers.gone)[0]?.node;
  const escaping = escapingValueOf(host, dead);
  const answer = dead.deadRoutes.map((route) => otherAnswerOf(host, route)).find(Boolean);
  return (
    (doubt && {
      node: doubt,
      because: `${excerpt(doubt)} may run only when one opens, and is not known to be safe to repeat`,
    }) ??
    (escaping && {
      node: escaping,
      because: `${excerpt(escaping)} depends on them, and code that stays would still act on it`,
    }) ??
    (loose && {
      node: loose,
      because: sessionSignsOf(host).handshakeTests.has(loose)
        ? `${excerpt(loose)} would still set \`initialize\` apart from other requests`
        : `${excerpt(loose)} would be left unused without them, and deleting it may lose an effect`,
    }) ??
    (answer && {
      node: answer,
      because: `${excerpt(answer)} answers a request that has none, where an old client needs 405`,
    })
  );
}

function migrate(host: Host, { legacy }: Settings): Observation[] {
  const dead = new DeadCode(host, (route) => !refusalFor(host, route));
  const hazards = openingHazardsOf(host, 'certain', dead.leftovers.gone);
  const caches = sessionCachesOf(host).map(nameOfState);
  const remarks = [
    ...remarksOnOpening(host, hazards),
    ...caches.slice(0, 1).map((first) => review(first, MESSAGES.cache(caches))),
  ];
  const need = needOf(host, hazards) ?? (remarks.length === 0 ? remnantOf(host, dead) : undefined);
  const logs = messageLogsOf(host);
  if (need || remarks.length > 0) {
    const met = logs.filter((log) => !isBesideTransport(host, log));
    return [
      ...(need ? [review(need.node, MESSAGES.kept(need.because, legacy))] : []),
      ...remarks,
      ...met.slice(0, 1).map((log) => review(log, MESSAGES['message-log'](), logEdits(host, met))),
    ];
  }
  const fix = [...pruningEdits(dead), ...methodEdits(host, dead)];
  return [
    fixed(sessionSignsOf(host).endpoints[0]!.made, MESSAGES.removed(), fix),
    ...remarksOn(host, dead),
    ...logs.map((log) => review(log, MESSAGES['message-log'](), [])),
  ];
}

export const httpSessions: Migration = {
  id: 'http-sessions',
  after: ['shared-server'],
  messages: MESSAGES,
  run: (project, settings) =>
    clearHostsOf(programOf(project), settings)
      .filter(
        (host) => sessionSignsOf(host).endpoints.length > 0 && !host.endpoints.some(({ isMigrated }) => isMigrated),
      )
      .flatMap((host) => migrate(host, settings)),
};
