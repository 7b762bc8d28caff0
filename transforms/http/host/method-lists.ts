// A new client opens with `server/discover` and subscribes with `subscriptions/listen`. A host's lists of methods know neither.
import { derivationOf } from '../../../src/analysis/derivation.js';
import { defineMessages } from '../../../src/engine/messages.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  descendants,
  excerpt,
  isAccess,
  keyOf,
  methodCall,
  rootOf,
} from '../../../src/engine/syntax/nodes.js';
import { fixed, manual, type Observation } from '../../../src/engine/transform.js';
import { isInLogCall, isOnlyLogged } from '../../../src/mcp/logging.js';
import { RESOURCE_UPDATED, changeMethodsNear } from '../../../src/mcp/notifications/sends.js';
import { isInput } from '../../../src/mcp/origins.js';
import { programOf, type Program } from '../../../src/mcp/program.js';
import { Region } from '../../../src/mcp/region.js';
import type { Migration } from '../../../src/mcp/settings.js';
import { reachesOnlyTelemetry } from '../../../src/mcp/telemetry-flow.js';
import { hostsOf } from '../facts/endpoints.js';
import { runsOnlyForOldClients } from './facts/era-guards.js';
import {
  holdsWithoutSession,
  involvesSessionId,
  onlyPassesOn,
  effectOfList,
  effectOfChoices,
} from './facts/list-effect.js';
import { choicesBy } from './facts/membership.js';
import { listsWith, methodTestsOf, type MethodList } from './facts/method-lists.js';
import { isClosedByType } from './facts/method-types.js';
import { isOffMcpRoutes } from './facts/route-scope.js';
import { servedHostsOf, type ServedHost } from './facts/served-hosts.js';
import { updatesResources } from './facts/subscription-guards.js';
import { extendList } from './method-lists-edits.js';

const DISCOVER = 'server/discover';
const LISTEN = 'subscriptions/listen';

const OPENS = 'A 2026-07-28 client sends `server/discover` in place of `initialize`';

const MESSAGES = defineMessages({
  extended: (methods: readonly string[]) =>
    `This check of the request's method now includes ${methods.map((method) => `\`${method}\``).join(' and ')}, which 2026-07-28 clients send.`,
  'not-extended': (entry: ts.Node) =>
    `${OPENS}, and \`mcp-migrate\` could not add it beside ${excerpt(entry)}. Add \`server/discover\` here, and to any type that lists the methods.`,
  'reads-handshake': (read: ts.Node) =>
    `${OPENS}, so the code that reads ${excerpt(read)} never runs for it. Read its name, protocol version and capabilities from \`params._meta\` of every request too, for example with \`CLIENT_INFO_META_KEY\`. If this test for \`initialize\` then stays, put \`// mcp-migrate-ignore method-lists\` above it.`,
  'needs-session': (entry: ts.Node) =>
    `The check with ${excerpt(entry)} depends on a session, and 2026-07-28 clients have none. If it only keeps the sessions of old clients, run it only where \`isLegacyRequest\` is true. If it keeps callers out, decide by their credentials instead, and list \`server/discover\` beside \`initialize\`.`,
  'hidden-list': (list: ts.Node) =>
    `${OPENS}, and \`mcp-migrate\` cannot read the methods in ${excerpt(list)}. Add \`server/discover\` where that list is configured, if it has \`initialize\`. Then put \`// mcp-migrate-ignore method-lists\` above this line.`,
  'listen-left-out':
    "This list does not allow `subscriptions/listen`, so 2026-07-28 clients may miss the server's change notifications. Add it. That method also subscribes to resources, so check `params.notifications.resourceSubscriptions` if not every caller may do that.",
});

const codeForListed = (program: Program, { choices = [], form, entry }: MethodList): ts.Node[] => {
  const handlers = form === 'table' ? descendants(entry).flatMap((node) => program.flow.functionsOf(node)) : [];
  return [
    ...new Region(program, [...choices.flatMap(({ listed }) => listed), ...handlers.map(({ body }) => body!)]).nodes,
  ];
};

/** A read of what only `initialize` carries, which would be lost or would throw. */
function handshakeReadFor(program: Program, list: MethodList): ts.Node | undefined {
  const isAllowList =
    effectOfList(program, list) === 'exempting' && !list.choices!.every(({ listed }) => listed.every(onlyPassesOn));
  const mayThrow = (read: ts.Node): boolean => !!accessOn(read) && !accessOn(read)!.questionDotToken;
  const tested = (list.choices ?? []).flatMap(({ condition }) => descendants(condition));
  return (isAllowList ? [] : [...tested, ...codeForListed(program, list)]).find(
    (node) =>
      (isAccess(node) || ts.isBindingElement(node)) &&
      /^(clientInfo|protocolVersion|capabilities)$/.test(keyOf(node) ?? '') &&
      derivationOf(program, node).some((source) => keyOf(source) === 'params') &&
      (mayThrow(node) || !(isInLogCall(node) || isOnlyLogged(program, node) || reachesOnlyTelemetry(program, node))),
  );
}

/** A dispatch that answers `initialize` itself passes `server/discover` on with the methods that it does not know. */
const answersItself = (program: Program, list: MethodList): boolean =>
  codeForListed(program, list).some((node) => ts.isObjectLiteralElementLike(node) && keyOf(node) === 'serverInfo');

function migrateList(host: ServedHost, list: MethodList, hasSessions: boolean): Observation[] {
  const { program, entries } = host;
  const { entry, form, tests } = list;
  const effect = effectOfList(program, list);
  if (effect === 'idle' || answersItself(program, list)) return [];
  if (tests.length > 0 && tests.every((test) => isOffMcpRoutes(host, test))) return [];
  const needsSession = (): Observation[] =>
    tests.length > 0 && tests.every((test) => runsOnlyForOldClients(program, test))
      ? []
      : [manual(entry, MESSAGES['needs-session'](entry))];
  if (hasSessions && !holdsWithoutSession(program, list)) {
    // `http-host` has already dealt with the tests for the handshake.
    const isHandshakeTest = /^(comparison|predicate|case)$/.test(form);
    return isHandshakeTest || list.has(DISCOVER) ? [] : needsSession();
  }

  const lacksListen = !list.has(LISTEN) && (list.has('tools/call') || list.has('resources/subscribe'));
  const mayListen =
    effect === 'exempting' && (list.has('resources/subscribe') || !updatesResources(program, entries[0]!.call));
  const changesLists = changeMethodsNear(program, entries[0]!.call).some((method) => method !== RESOURCE_UPDATED);
  const remarks =
    lacksListen && !mayListen && effect === 'exempting' && changesLists
      ? [manual(entry, MESSAGES['listen-left-out']())]
      : [];
  if (list.has(DISCOVER)) return remarks;
  const read = handshakeReadFor(program, list);
  if (read) return [manual(entry, MESSAGES['reads-handshake'](read))];
  if (involvesSessionId(program, list)) return needsSession();

  const methods = [DISCOVER, ...(lacksListen && mayListen ? [LISTEN] : [])];
  const edits = isClosedByType(host, list) ? undefined : extendList(program, list, methods);
  return [
    edits ? fixed(entry, MESSAGES.extended(methods), edits) : manual(entry, MESSAGES['not-extended'](entry)),
    ...remarks,
  ];
}

/** The lists that come from the environment or from a file, where it matters whether they have the handshake. */
function hiddenListsOf(host: ServedHost, lists: readonly MethodList[], hasSessions: boolean): Observation[] {
  const { program } = host;
  const isSetting = (node: ts.Node): boolean =>
    isInput(program, node) && program.flow.valuesOf(node).some(({ kind }) => kind === 'external');
  const matters = (test: ts.Node): boolean =>
    ['exempting', hasSessions && 'selecting'].includes(effectOfChoices(program, choicesBy(program, test)));
  return methodTestsOf(host)
    .filter(({ node, isByPrefix }) => !isByPrefix && /^(has|includes|indexOf)$/.test(methodCall(node)?.name ?? ''))
    .filter(({ node }) => !lists.some(({ form, tests }) => form === 'text' && tests.includes(node)))
    .filter(({ names }) => derivationOf(program, names).some((source) => isSetting(rootOf(source))))
    .filter(({ node }) => matters(node) && !isOffMcpRoutes(host, node))
    .map(({ node, names }) => manual(node, MESSAGES['hidden-list'](names)));
}

export const methodLists: Migration = {
  id: 'method-lists',
  after: ['serve-stdio'],
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return servedHostsOf(program).flatMap((host) => {
      const hasSessions = hostsOf(program)
        .flatMap(({ endpoints }) => endpoints)
        .some(({ made, kind, hasSessions }) => host.has(made) && kind !== 'sse' && hasSessions);
      const lists = listsWith(host, 'initialize');
      return [
        ...lists.flatMap((list) => migrateList(host, list, hasSessions)),
        ...hiddenListsOf(host, lists, hasSessions),
      ];
    });
  },
};
