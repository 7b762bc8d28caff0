// Where nothing needs a session, the code that keeps them goes, and any instance can answer any request.
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { clearHostsOf } from './facts/barriers.js';
import { DeadCode } from './facts/dead-code.js';
import type { Host } from './facts/endpoints.js';
import { readOnOpeningOf } from './facts/opening-request.js';
import { repeatedCallOf } from './facts/repetition.js';
import { sessionNeedOf, transportMocksOf, type Need } from './facts/session-needs.js';
import { sessionSignsOf } from './facts/session-signs.js';
import { programOf } from '../../src/mcp/program.js';
import { defineMessages } from '../../src/engine/messages.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';
import { replace } from '../../src/engine/syntax/rewrite.js';
import { fixed, review, type Fix, type Observation } from '../../src/engine/transform.js';
import { repeatedPerRequest } from '../../src/mcp/per-request.js';
import type { Migration, Settings } from '../../src/mcp/settings.js';
import { pruningEdits } from './http-sessions-edits.js';
import { canRemoveRoute, methodEdits } from './http-sessions-methods.js';

const STORE_READS = {
  count: 'counted sessions. There are none now, so it is 0.',
  empty: 'held the sessions. It now stays empty.',
  sse: 'held the sessions. Only those of HTTP+SSE are left in it.',
};

const MESSAGES = defineMessages({
  removed: 'The code that kept sessions is gone. Any instance can answer any request.',
  kept: (because: string, legacy: Settings['legacy']) =>
    legacy === 'drop'
      ? `No session is opened any more. Their code stays, because ${because}.`
      : `Old clients keep their sessions, because ${because}. They have to reach the same instance each time.`,
  'reads-store': (read: ts.Node, what: keyof typeof STORE_READS) => `${excerpt(read)} ${STORE_READS[what]}`,
  'read-again': (read: ts.Node) =>
    `${excerpt(read)} was read once, as a session opened, and is now read from each request. A client has to send the same with every one, as those of the SDKs do.`,
  'per-request': repeatedPerRequest,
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

function repeatedWork(host: Host): Observation[] {
  const work = repeatedCallOf(host);
  return work ? [review(work, MESSAGES['per-request'](work))] : [];
}

function readAgain(host: Host): Observation[] {
  const read = readOnOpeningOf(host);
  return read ? [review(read, MESSAGES['read-again'](read))] : [];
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
    ...[...leftovers.idleImports].map((idle) => review(idle, MESSAGES.unused(idle))),
  ];
}

function migrate(project: Project, host: Host, { legacy }: Settings): Observation[] {
  const { endpoints } = sessionSignsOf(host);
  const mock = transportMocksOf(host)[0];
  const stated =
    legacy === 'drop'
      ? undefined
      : (sessionNeedOf(host) ?? (mock && { node: mock, because: 'this test stands in for the transport' }));
  const need = stated ?? hiddenOptions(host);
  const dead = need ? undefined : new DeadCode(host, (route, all) => !canRemoveRoute(host, route, all));
  const obstacle =
    need ?? (dead!.loose && { node: dead!.loose, because: `${excerpt(dead!.loose)} cannot be taken out` });
  if (obstacle) return [review(obstacle.node, MESSAGES.kept(obstacle.because, legacy)), ...repeatedWork(host)];
  const renames = endpoints
    .filter(({ isMigrated }) => isMigrated)
    .flatMap(({ made, kind }): Fix => {
      const helper = requestHelper(project, made, kind === 'web' ? 'WebStatelessTransport' : 'StatelessTransport');
      return [helper, replace(made.expression, helper.local)];
    });
  const fix = [...pruningEdits(dead!), ...methodEdits(host, dead!), ...renames];
  return [
    fixed(endpoints[0]!.made, MESSAGES.removed(), fix),
    ...remarksOn(host, dead!),
    ...readAgain(host),
    ...repeatedWork(host),
  ];
}

export const httpSessions: Migration = {
  id: 'http-sessions',
  after: ['session-state', 'shared-server'],
  messages: MESSAGES,
  run: (project, settings) =>
    clearHostsOf(programOf(project))
      .filter((host) => sessionSignsOf(host).endpoints.length > 0)
      .flatMap((host) => migrate(project, host, settings)),
};
