// A 2026-07-28 client hears of changes through `subscriptions/listen`, and of logs only within a request.
import { hasOption } from '../../src/analysis/sources.js';
import { groupBy, unique } from '../../src/engine/collections.js';
import { defineMessages } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { excerpt, fileOf, ownerOf, type Invocation } from '../../src/engine/syntax/nodes.js';
import { addOption, appendMembers, replace, wrapInCall } from '../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, review, type Fix, type Observation } from '../../src/engine/transform.js';
import { announcementsNear, rawAnnouncementsOf } from '../../src/mcp/announcements.js';
import { requestCodeOf } from '../../src/mcp/call-graph.js';
import { lateChangesOf } from '../../src/mcp/catalogue.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { SUBSCRIBING, serverHandlersOf } from '../../src/mcp/hooks.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { MCP_HANDLER } from '../../src/mcp/sdk/frameworks.js';
import { helperCallsFor, markHandler, wrapServed } from '../../src/mcp/served-wrapper.js';
import { entriesOf, standInsIn, type Entry } from '../../src/mcp/serving.js';
import type { Migration } from '../../src/mcp/settings.js';
import { hostsOf, type Host } from '../http/facts/endpoints.js';
import { subscriptionsAt, unheardChangesOf } from '../http/facts/listening.js';
import { looseTimersOf } from '../http/facts/repetition.js';
import { needsListensNear } from './facts/needs.js';

const MESSAGES = defineMessages({
  logs: 'A new client gets logs within its requests, if they have a log level.',
  changes: 'Changes reach `subscriptions/listen`, and logs the requests that have a log level.',
  listen: "The server's own handlers learn what a new client listens to.",
  subscriptions: 'This also runs for `subscriptions/listen`.',
  'same-instance':
    'A new client hears of the changes that are made in the process that holds its `subscriptions/listen`. With several instances, have each one announce them.',
  'no-stream':
    '`mcp-handler` keeps no stream open, so the changes that this server announces reach no client, as before.',
  timer: (server: ts.Node) =>
    `This timer now stops when ${excerpt(server)} closes. A new client's request would leave one behind.`,
  'raw-log':
    'This log does not go through the server, so a new client may get it without having asked for logs. Send it with `sendLoggingMessage`.',
  /** With no call, the change is written straight to the transport. */
  unheard: (access?: ts.Node) =>
    access
      ? `${excerpt(access)} goes to the servers of sessions, or to the latest one, and so misses new clients. Keep each server in a set from when it is built until its \`onclose\`, and send to those.`
      : "This change does not go through the server, so it misses `subscriptions/listen`. Send it with the server's `notification`.",
  'own-handler': (side: 'stdio' | 'http') => {
    const advice =
      side === 'stdio'
        ? 'Send each change whether or not a client has subscribed: the SDK picks those who listen.'
        : "Send them through this handler's `notify`.";
    return `The server's subscriptions and changes do not reach \`subscriptions/listen\`. ${advice}`;
  },
});

function listenOption(program: Program, call: Invocation, position: number, name: string): Fix {
  if (hasOption(program, call, position, 'listen')) return [];
  const helper = requestHelper(program.project, call, name);
  return [helper, ...addOption(call, position, `listen: ${helper.local}`)];
}

function withLogs(program: Program, entry: Entry): Observation[] {
  const { call, isHttp } = entry;
  const { logs, others } = announcementsNear(program, call);
  if (logs.length + (isHttp ? others.length : 0) === 0 || helperCallsFor(program, entry, 'withLogs').length > 0)
    return [];
  const helper = requestHelper(program.project, call, 'withLogs');
  return [fixed(call, MESSAGES.logs(), [helper, ...wrapServed(program, entry, helper.local)])];
}

const markSubscriptions = (program: Program, near: ts.Node, ...methods: string[]): Observation[] =>
  serverHandlersOf(program, ...methods)
    .filter(({ call }) => program.inGroupOf(near, call))
    .flatMap((found) => {
      const helper = found.method === 'resources/subscribe' ? 'alsoOnListen' : 'alsoAfterListen';
      return markHandler(program, found, helper, MESSAGES.subscriptions());
    });

const unreached = (call: ts.Node, side: 'stdio' | 'http'): Observation => manual(call, MESSAGES['own-handler'](side));

/** A project that calls `serveStdio` itself has chosen how its changes go out. */
const isOwnStdioEntry = ({ project }: Program, { call, name }: Entry): boolean =>
  name === 'serveStdio' && (project.original.get(fileOf(call))?.includes(name) ?? false);

function onStdio(program: Program, entry: Entry): Observation[] {
  const { call, name } = entry;
  if (!needsListensNear(program, call) || name === 'serveStdioWithListens') return [];
  if (isOwnStdioEntry(program, entry)) return [unreached(call, 'stdio')];
  const helper = requestHelper(program.project, call, 'serveStdioWithListens');
  const fix =
    name === 'serveStdio'
      ? [helper, replace(call.expression, helper.local)]
      : listenOption(program, call, 3, 'listenOnStdio');
  return fix.length > 0 ? [fixed(call, MESSAGES.listen(), fix)] : [];
}

/** A project that made its own handler may rely on its `notify`, its `bus` or its `close`. */
function withOwnHandler(program: Program, entry: Entry): Observation[] {
  const { call } = entry;
  const notifies = program
    .readsOf('notify', 'bus')
    .some(({ node }) => program.inGroupOf(call, node) && !node.getText().includes('mcpReq'));
  return [...(notifies ? [] : [unreached(call, 'http')]), ...withLogs(program, entry)];
}

function overHttp(program: Program, entry: Entry): Observation[] {
  const { call, name } = entry;
  const { project } = program;
  if (name === MCP_HANDLER) return [review(call, MESSAGES['no-stream']()), ...withLogs(program, entry)];
  const isWrapped = helperCallsFor(program, entry, 'withChanges').length > 0;
  const isOwn = project.original.get(fileOf(call))?.includes(name) && name !== 'createListeningHandler';
  if (isOwn && !isWrapped) return withOwnHandler(program, entry);
  const subscriptions = subscriptionsAt(program, entry);
  const marks = subscriptions === 'copied' ? markSubscriptions(program, call, 'resources/subscribe') : [];
  if (isWrapped) return marks;
  const helper = requestHelper(project, call, 'withChanges');
  const create = requestHelper(project, call, 'createListeningHandler');
  const options = subscriptions ? `, { subscriptions: ${quoted(styleAt(call), subscriptions)} }` : '';
  const fix = [
    helper,
    ...wrapServed(program, entry, helper.local, options),
    create,
    replace(call.expression, create.local),
    // A handler for plain JSON always has options.
    ...(name === 'createJsonHandler' ? appendMembers(call, call.arguments, [call.expression.getText()]) : []),
  ];
  return [fixed(call, MESSAGES.changes(), fix), review(call, MESSAGES['same-instance']()), ...marks];
}

function serve(program: Program, entry: Entry, entries: readonly Entry[]): Observation[] {
  const { call, isHttp, served, servers } = entry;
  if (!isHttp) {
    const marks = isOwnStdioEntry(program, entry) ? [] : markSubscriptions(program, call, ...SUBSCRIBING);
    return [...withLogs(program, entry), ...onStdio(program, entry), ...marks];
  }
  const serving = entries.map((other) => other.call);
  // What a handler changes on the server of one request is gone with that request.
  const isLasting = (change: ts.Node): boolean =>
    standInsIn(program, served).length > 0 || !requestCodeOf(program).has(ownerOf(change));
  const hasChanges =
    announcementsNear(program, call).changes.length > 0 ||
    needsListensNear(program, call) ||
    servers.flatMap((server) => lateChangesOf(program, server, serving)).some(isLasting);
  return hasChanges ? overHttp(program, entry) : withLogs(program, entry);
}

function inSetUp(host: Host): Observation[] {
  const { program } = host;
  const migrated = host.endpoints.flatMap((endpoint) => (endpoint.isMigrated && endpoint.setUp ? endpoint : []));
  return [
    ...[...new Map(migrated.flatMap((endpoint) => looseTimersOf(host, endpoint)))].map(([timer, server]) => {
      const helper = requestHelper(program.project, timer, 'untilClosed');
      return review(timer, MESSAGES.timer(server), [
        helper,
        ...wrapInCall(timer, helper.local, `, ${server.getText()}`),
      ]);
    }),
    ...unique(migrated.flatMap(({ setUp }) => unheardChangesOf(host, setUp!))).map(({ access }) =>
      manual(access, MESSAGES.unheard(access)),
    ),
  ];
}

function pastTheServer(program: Program, entries: readonly Entry[]): Observation[] {
  const served = rawAnnouncementsOf(program).filter(({ node }) =>
    entries.some(({ call }) => program.inGroupOf(call, node)),
  );
  return [...groupBy(served, ({ node, isLog }) => `${fileOf(node)} ${isLog}`).values()].map(([first]) =>
    first!.isLog ? review(first!.node, MESSAGES['raw-log']()) : manual(first!.node, MESSAGES.unheard()),
  );
}

export const notifications: Migration = {
  id: 'notifications',
  after: ['handshake'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const entries = entriesOf(program);
    const found = [
      ...entries.flatMap((entry) => serve(program, entry, entries)),
      ...hostsOf(program).flatMap(inSetUp),
      ...pastTheServer(program, entries),
    ];
    // Several entries can lead to one handler.
    return [...groupBy(found, ({ at }) => at).values()].flatMap((same) => [
      ...new Map(same.map((observation) => [observation.reason, observation])).values(),
    ]);
  },
};
