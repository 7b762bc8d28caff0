// Where nothing needs a session, the code that keeps them goes, and any instance can answer any request.
import { defineMessages } from '../../../src/engine/messages.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains, excerpt } from '../../../src/engine/syntax/nodes.js';
import { fixed, manual, review, type Observation } from '../../../src/engine/transform.js';
import { commentFor } from '../../../src/mcp/decisions.js';
import { programOf } from '../../../src/mcp/program.js';
import type { Migration, Settings } from '../../../src/mcp/settings.js';
import { migratableHostsOf } from '../facts/blockers.js';
import type { Host } from '../facts/endpoints.js';
import { sessionSignsOf } from '../facts/session-signs.js';
import { DeadCode } from './facts/dead-code.js';
import { gaugesOf } from './facts/gauges.js';
import type { UnsafeStep } from './facts/unsafe-steps.js';
import { isBesideTransport, messageLogsOf } from './facts/message-logs.js';
import { unsafeOpeningStepsOf } from './facts/opening-code.js';
import { openingLimitsOf } from './facts/package-callbacks.js';
import { transportMocksOf } from '../facts/transport-mocks.js';
import { sessionCachesOf, sessionNeedOf, type SessionNeed } from './facts/session-needs.js';
import { escapingValueOf } from './facts/remaining-uses.js';
import { otherAnswerOf } from './facts/session-routes.js';
import { nameOfState } from './facts/session-state.js';
import { sessionLimitsOf } from './facts/store-reads.js';
import { logEdits, pruningEdits } from './http-sessions-edits.js';
import { methodEdits, refusalFor } from './http-sessions-methods.js';

const STORE_READS = {
  count: 'counted the open sessions. The server no longer has sessions, so it is always 0.',
  empty: 'stored the open sessions. The server no longer has sessions, so it stays empty.',
  sse: 'stored the open sessions. It now contains only those of HTTP+SSE.',
};

const DECISION = `If it is harmless to repeat, put ${commentFor('safe-to-repeat')} above it.`;

const MESSAGES = defineMessages({
  removed: '`mcp-migrate` removed the session code, because nothing needs it. Any instance can now answer any request.',
  kept: (because: string, legacy: Settings['legacy']) =>
    legacy === 'drop'
      ? `The server no longer opens sessions, but the session code stays, because ${because}.`
      : `Old clients keep their sessions, because ${because}. With several instances, route their requests by \`Mcp-Session-Id\`.`,
  'reads-store': (read: ts.Node, what: keyof typeof STORE_READS) => `${excerpt(read)} ${STORE_READS[what]}`,
  'read-again': (read: ts.Node) =>
    `The server reads ${excerpt(read)} only when a session opens, so old clients keep their sessions. A 2026-07-28 client has to send it with every request.`,
  'per-request': (work: ts.Node) =>
    `${excerpt(work)} ran once for each session, and now also runs for every request of a 2026-07-28 client. Old clients keep their sessions, because it may not be safe to repeat. ${DECISION}`,
  'unknown-effect': (work: ts.Node) =>
    `${excerpt(work)} ran once for each session, and may have a side effect. 2026-07-28 clients have no session, so it now runs for each of their requests. Move it to start-up, or run it once for each signed-in user. ${DECISION}`,
  'opening-effect': (effect: ts.Node) =>
    `${excerpt(effect)} has a lasting side effect, and ran once for each session. 2026-07-28 clients have no session, so it now runs for each of their requests. Make it safe to repeat, or run it once for each signed-in user.`,
  cache: (caches: readonly ts.Node[]) =>
    `Each session has its own cache in ${caches.map(excerpt).join(', ')}, so old clients keep their sessions. Every request of a 2026-07-28 client starts with an empty cache. If that costs too much, move the cache to module level, and key it by the signed-in user.`,
  'session-limit': (limit: ts.Node) =>
    `${excerpt(limit)} limits the number of sessions. 2026-07-28 clients open none, so this limit does not apply to them. Add a limit on requests or users.`,
  'opening-limit': (limit: ts.Node) =>
    `${excerpt(limit)} limits how often a session opens. 2026-07-28 clients have no session, so it counts each of their requests and may soon block them. Replace it with a limit that suits requests.`,
  'message-log': () =>
    'This log line no longer prints the request. It used to print only `initialize`, and would now have printed the arguments of every call.',
  unused: (idle: ts.Node) =>
    `Only the session code used ${excerpt(idle)}. Delete it, unless code outside this project uses it.`,
});

/** The options have to be written out, for the id generator to be taken from them. */
function hiddenOptions(host: Host): SessionNeed | undefined {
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
  return (
    hidden && { node: hidden.made, because: 'the options of this transport are not written out as an object literal' }
  );
}

/** What new clients meet on the way that opens a session. Each effect is named, and the first of any other kind. */
function remarksOnOpening(host: Host, unsafeSteps: readonly UnsafeStep[]): Observation[] {
  const rates = openingLimitsOf(host);
  const ofKind = (kind: UnsafeStep['kind'], isHarmless = false): ts.Node[] =>
    unsafeSteps
      .filter((unsafeStep) => unsafeStep.kind === kind && (unsafeStep.isHarmless ?? false) === isHarmless)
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
    ...ofKind('request').map((read) => review(read, MESSAGES['read-again'](read))),
  ];
}

function remarksOn(host: Host, dead: DeadCode): Observation[] {
  const { unusedCode, counts } = dead;
  const signs = sessionSignsOf(host);
  const readers = host.nodes.filter(
    (node) =>
      (ts.isPropertyAccessExpression(node) ||
        (ts.isIdentifier(node) && (node.parent as ts.NamedDeclaration).name !== node)) &&
      signs.storesIn(node).some(({ holdsTransports }) => holdsTransports) &&
      !unusedCode.isGone(node) &&
      !dead.isUnreached(node),
  );
  const isEmpty = readers[0] && signs.storesIn(readers[0]).every(({ isForSessionsOnly }) => isForSessionsOnly);
  return [
    ...[...counts, ...gaugesOf(signs).map(({ declaration }) => (declaration as ts.NamedDeclaration).name!)]
      .filter((count) => !unusedCode.isGone(count))
      .map((count) => review(count, MESSAGES['reads-store'](count, 'count'))),
    ...readers.slice(0, 1).map((reader) => review(reader, MESSAGES['reads-store'](reader, isEmpty ? 'empty' : 'sse'))),
    ...[...unusedCode.unusedImports]
      .filter((idle) => !unusedCode.isGone(idle))
      .map((idle) => review(idle, MESSAGES.unused(idle))),
  ];
}

/** Why the sessions stay, apart from what `remarksOnOpening` says. */
function needOf(host: Host, unsafeSteps: readonly UnsafeStep[]): SessionNeed | undefined {
  const mock = transportMocksOf(host.program, host.endpoints[0]!.made)[0]?.node;
  const [snapshot, held] = ['varying', 'held'].map((wanted) => unsafeSteps.find(({ kind }) => kind === wanted)?.node);
  return (
    sessionNeedOf(host) ??
    (snapshot && {
      node: snapshot,
      because: `the server reads ${excerpt(snapshot)} when a session opens, and it may be different later`,
    }) ??
    (held && { node: held, because: `${excerpt(held)} changes state that belongs to one session` }) ??
    (mock && { node: mock, because: 'this test mocks the transport' }) ??
    hiddenOptions(host)
  );
}

/** What would be left broken, or lost, if the dead code went. */
function remainingUseOf(host: Host, dead: DeadCode): SessionNeed | undefined {
  const { danglingUse } = dead;
  const doubt = unsafeOpeningStepsOf(host, 'possible', dead.unusedCode.gone)[0]?.node;
  const escaping = escapingValueOf(host, dead);
  const answer = dead.deadRoutes.map((route) => otherAnswerOf(host, route)).find(Boolean);
  return (
    (doubt && {
      node: doubt,
      because: `${excerpt(doubt)} may run only when a session opens, and may not be safe to repeat`,
    }) ??
    (escaping && {
      node: escaping,
      because: `${excerpt(escaping)} depends on the session, and other code acts on it`,
    }) ??
    (danglingUse && {
      node: danglingUse,
      because: sessionSignsOf(host).handshakeTests.has(danglingUse)
        ? `${excerpt(danglingUse)} treats \`initialize\` differently from other requests`
        : `only the session code uses ${excerpt(danglingUse)}, and deleting it may remove a side effect`,
    }) ??
    (answer && {
      node: answer,
      because: `${excerpt(answer)} answers a request with no session, where an old client would need a 405 response`,
    })
  );
}

function migrate(host: Host, { legacy }: Settings): Observation[] {
  const dead = new DeadCode(host, (route) => !refusalFor(host, route));
  const unsafeSteps = unsafeOpeningStepsOf(host, 'certain', dead.unusedCode.gone);
  const caches = sessionCachesOf(host).map(nameOfState);
  const remarks = [
    ...remarksOnOpening(host, unsafeSteps),
    ...caches.slice(0, 1).map((first) => review(first, MESSAGES.cache(caches))),
  ];
  const need = needOf(host, unsafeSteps) ?? (remarks.length === 0 ? remainingUseOf(host, dead) : undefined);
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

/** What `migrate` will say of the code that opens a session, once nothing keeps the host on the old protocol. */
export function forecastOpening(host: Host): Observation[] {
  if (sessionSignsOf(host).endpoints.length === 0) return [];
  const { gone } = new DeadCode(host, (route) => !refusalFor(host, route)).unusedCode;
  return remarksOnOpening(host, unsafeOpeningStepsOf(host, 'certain', gone));
}

export const httpSessions: Migration = {
  id: 'http-sessions',
  after: ['shared-server'],
  messages: MESSAGES,
  run: (project, settings) =>
    migratableHostsOf(programOf(project), settings)
      .filter(
        (host) => sessionSignsOf(host).endpoints.length > 0 && !host.endpoints.some(({ isMigrated }) => isMigrated),
      )
      .flatMap((host) => migrate(host, settings)),
};
