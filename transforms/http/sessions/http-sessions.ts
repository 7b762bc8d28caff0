// Where nothing needs a session, the code that keeps them goes, and any instance can answer any request.
import { defineMessages } from '../../../src/engine/messages.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { excerpt } from '../../../src/engine/syntax/nodes.js';
import { fixed, manual, review, type Observation } from '../../../src/engine/transform.js';
import { programOf } from '../../../src/mcp/program.js';
import type { Migration, Settings } from '../../../src/mcp/settings.js';
import { clearHostsOf } from '../facts/barriers.js';
import type { Host } from '../facts/endpoints.js';
import { sessionSignsOf } from '../facts/session-signs.js';
import { DeadCode } from './facts/dead-code.js';
import type { Hazard } from './facts/hazards.js';
import { openingHazardsOf } from './facts/opening-code.js';
import { sessionNeedOf, transportMocksOf, type Need } from './facts/session-needs.js';
import { escapingValueOf } from './facts/session-remnants.js';
import { otherAnswerOf } from './facts/session-routes.js';
import { sessionLimitsOf } from './facts/store-reads.js';
import { pruningEdits } from './http-sessions-edits.js';
import { methodEdits, refusalFor } from './http-sessions-methods.js';

const STORE_READS = {
  count: 'counted sessions. There are none now, so it is 0.',
  empty: 'held the sessions. It now stays empty.',
  sse: 'held the sessions. Only those of HTTP+SSE are left in it.',
};

const DECISION = 'If that is harmless, a `mcp-migrate-ignore session-state` comment on it says so.';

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
  'opening-effect': (effect: ts.Node) =>
    `${excerpt(effect)} has a lasting effect, and ran once for each session. Old clients keep their sessions, but a new client has none, so it runs for each of its requests. Make it safe to repeat, or do it once for each signed-in user.`,
  'session-limit': (limit: ts.Node) =>
    `${excerpt(limit)} limits sessions. Old clients keep theirs, but a new client has none and is not counted. Limit requests or users as well.`,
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

/** What new clients meet on the way that opens a session. Each lasting effect is named, and the first of any other kind. */
function remarksOnOpening(hazards: readonly Hazard[], limits: readonly ts.Node[]): Observation[] {
  const ofKind = (kind: Hazard['kind']): ts.Node[] =>
    hazards.flatMap((hazard) => (hazard.kind === kind ? hazard.node : []));
  return [
    ...limits.map((limit) => manual(limit, MESSAGES['session-limit'](limit))),
    ...ofKind('lasting').map((effect) => manual(effect, MESSAGES['opening-effect'](effect))),
    ...ofKind('unproven')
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
    ...counts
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
  const [mock] = transportMocksOf(host);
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
      because: `${excerpt(escaping)} would be different with none, and other code takes it`,
    }) ??
    (loose && { node: loose, because: `${excerpt(loose)} cannot be taken out` }) ??
    (answer && {
      node: answer,
      because: `${excerpt(answer)} answers a request that has none, where an old client needs 405`,
    })
  );
}

function migrate(host: Host, { legacy }: Settings): Observation[] {
  const dead = new DeadCode(host, (route) => !refusalFor(host, route));
  const hazards = openingHazardsOf(host, 'certain', dead.leftovers.gone);
  const remarks = remarksOnOpening(hazards, sessionLimitsOf(host));
  const need = needOf(host, hazards) ?? (remarks.length === 0 ? remnantOf(host, dead) : undefined);
  if (need) return [review(need.node, MESSAGES.kept(need.because, legacy)), ...remarks];
  if (remarks.length > 0) return remarks;
  const fix = [...pruningEdits(dead), ...methodEdits(host, dead)];
  return [fixed(sessionSignsOf(host).endpoints[0]!.made, MESSAGES.removed(), fix), ...remarksOn(host, dead)];
}

export const httpSessions: Migration = {
  id: 'http-sessions',
  after: ['shared-server'],
  messages: MESSAGES,
  run: (project, settings) =>
    clearHostsOf(programOf(project))
      .filter(
        (host) => sessionSignsOf(host).endpoints.length > 0 && !host.endpoints.some(({ isMigrated }) => isMigrated),
      )
      .flatMap((host) => migrate(host, settings)),
};
