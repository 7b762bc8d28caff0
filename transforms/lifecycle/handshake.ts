// Revision 2026-07-28 has no handshake. A helper does what hung on it before a client's first request.
import { unique } from '../../src/engine/collections.js';
import { defineMessages } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { excerpt, fileOf, invocationOf } from '../../src/engine/syntax/nodes.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, review, type Observation } from '../../src/engine/transform.js';
import { hookRegistrationsOf } from '../../src/mcp/catalogue.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { clientKeptForAll } from '../../src/mcp/hook-barriers.js';
import { ROOTS_CHANGED, clientReadsOf, hooksNear, hooksOf, serverHandlersOf } from '../../src/mcp/hooks.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { methodHandlersOf } from '../../src/mcp/sdk/registrations.js';
import { helperCallsFor, markHandler, wrapServed } from '../../src/mcp/served-wrapper.js';
import { entriesOf, type Entry } from '../../src/mcp/serving.js';
import type { Migration } from '../../src/mcp/settings.js';
import { waysOf } from '../../src/mcp/ways.js';
import { setUpAt } from '../http/facts/endpoints.js';
import { handshakeUsesNear } from '../questions/facts/needs.js';
import { obstaclesOf } from '../questions/facts/obstacles.js';
import { keptRootsNear, listsWithoutRootsOf, looseStepOf } from '../questions/facts/roots.js';

const SETTLE_MS = 1000;

const FIRST_REQUEST = "A new client's first request stands for the handshake, and each request says who is calling.";

const MESSAGES = defineMessages({
  'first-request': FIRST_REQUEST,
  roots: (at: 'served' | 'handler') =>
    at === 'served'
      ? `${FIRST_REQUEST} It is asked for its roots before each call.`
      : "This also runs when a new client's roots differ.",
  'per-request': (hook: string) =>
    `Over HTTP, \`${hook}\` runs for each request of a new client. Guard what is slow, or must happen once.`,
  'varying-list':
    'This changes a list after the handshake. It still happens for new clients, but in 2026-07-28 a list should not depend on the client. In time, offer it to all, and check in the handler.',
  'read-early': (node: ts.Node) => `${excerpt(node)} gives undefined for a new client until its first request.`,
  'roots-not-awaited': (step: ts.Node) =>
    `Nothing waits for ${excerpt(step)}, so a new client's call is held for ${SETTLE_MS} ms after new roots. Await it, and remove \`settleMs\`.`,
  'kept-for-all': (shared: ts.Node) =>
    `${excerpt(shared)} keeps what one client declared for the whole process, so its hook is not run for new clients. Keep it in the function that builds the server, and run again.`,
  'list-without-roots':
    'This list asks for the roots, and a 2026-07-28 client gives them only within a call. So it may get the list of a client that has none, while its calls do use its roots. Take what the list needs from settings, or accept this with a `mcp-migrate-ignore handshake` comment.',
  'removed-method': (name: string) =>
    `A 2026-07-28 client never sends \`${name}\`, and no helper can be given this handler's server. Keep the server in a variable.`,
  'roots-too-late':
    'This handler depends on the roots, and a 2026-07-28 client gives them only within a call. Before that it would answer without them. Make it a tool, or take the folders from settings.',
  'roots-by-hand':
    "A 2026-07-28 client does not say when its roots change, so what is kept of this answer could go stale. Ask with the server's `listRoots`.",
  'late-handler':
    "This handler is set in a hook of the handshake, which is too late for a 2026-07-28 client's first request. Set it where the server is built.",
  'handshake-state': (name: string) =>
    `\`${name}\` can be called outside any request, when a 2026-07-28 client has declared nothing yet. Call it in a handler, or in \`oninitialized\`.`,
  'handshake-handler': (name: string) =>
    `\`${name}\` never runs for a 2026-07-28 client. Do its work in \`oninitialized\`.`,
});

function optionsFor(program: Program, { call }: Entry, isSettling: boolean): string {
  const methods = methodHandlersOf(program)
    .filter((found) => found.name === 'setRequestHandler' && found.call.arguments.length > 2)
    .filter((found) => !program.inTest(found.call) && program.inGroupOf(call, found.call))
    .flatMap(({ method }) => (method ? quoted(styleAt(call), method) : []));
  const members = [
    ...(methods.length > 0 ? [`methods: [${unique(methods).join(', ')}]`] : []),
    ...(isSettling ? [`settleMs: ${SETTLE_MS}`] : []),
  ];
  return members.length > 0 ? `, { ${members.join(', ')} }` : '';
}

function remarksOn(program: Program, { call, isHttp }: Entry): Observation[] {
  const isNear = (node: ts.Node): boolean => program.inGroupOf(call, node);
  const hook = hooksNear(program, call).find(({ name }) => name !== ROOTS_CHANGED);
  const late = clientReadsOf(program).filter(
    ({ node }) => isNear(node) && invocationOf(node) && waysOf(program)(invocationOf(node)!).outside,
  );
  return [
    ...(hook && isHttp ? [review(hook.node, MESSAGES['per-request'](hook.name))] : []),
    ...hookRegistrationsOf(program)
      .filter(isNear)
      .slice(0, 1)
      .map((node) => review(node, MESSAGES['varying-list']())),
    ...late.map(({ node }) => review(node, MESSAGES['read-early'](node))),
  ];
}

function serve(program: Program, entry: Entry): Observation[] {
  const { call, isHttp } = entry;
  const asks = keptRootsNear(program, call);
  const uses = handshakeUsesNear(program, call);
  // Over HTTP the SDK fills in what the client declared.
  const needsHelper = isHttp ? hooksOf(program).some(({ node }) => uses.includes(node)) : uses.length > 0;
  if (asks.length === 0 && !needsHelper) return [];
  const name = asks.length > 0 ? 'withRoots' : 'withHandshake';
  if (helperCallsFor(program, entry, name).length > 0) return [];
  // `http-host` has ruled this out for a host that it migrated.
  const shared = isHttp ? clientKeptForAll(program, call, setUpAt(program, entry)) : undefined;
  if (shared) return [manual(shared, MESSAGES['kept-for-all'](shared))];
  const loose = looseStepOf(program, asks);
  const helper = requestHelper(program.project, call, name);
  const fix = [helper, ...wrapServed(program, entry, helper.local, optionsFor(program, entry, Boolean(loose)))];
  return [
    asks.length > 0 ? fixed(call, MESSAGES.roots('served'), fix) : fixed(call, MESSAGES['first-request'](), fix),
    ...(loose ? [loose] : []).map((step) => review(step, MESSAGES['roots-not-awaited'](step))),
    ...remarksOn(program, entry),
  ];
}

export const handshake: Migration = {
  id: 'handshake',
  after: ['questions'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const entries = entriesOf(program);
    const isServed = (node: ts.Node): boolean => entries.some(({ call }) => program.inGroupOf(call, node));
    return [
      ...obstaclesOf(program)
        .filter((obstacle) => obstacle.topic === 'handshake')
        .filter(({ node }) => !program.graph.usesV1(fileOf(node)))
        // `handshake-handlers` has said why it left one.
        .filter(({ reason, node }) => reason !== 'handshake-handler' || isServed(node))
        .map(({ node, reason, name }) => manual(node, MESSAGES[reason](name))),
      ...listsWithoutRootsOf(program)
        .filter(isServed)
        .map((list) => manual(list, MESSAGES['list-without-roots']())),
      ...entries.flatMap((entry) => serve(program, entry)),
      ...serverHandlersOf(program, ROOTS_CHANGED)
        .filter(({ call }) => isServed(call) && keptRootsNear(program, call).length > 0)
        .flatMap((found) => markHandler(program, found, 'alsoOnNewRoots', MESSAGES.roots('handler'))),
    ];
  },
};
