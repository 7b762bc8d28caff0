// `subscriptions/listen` is a POST whose response stays open. A host that was written for the old protocol expects none.
import { hasOption } from '../../../src/analysis/sources.js';
import { unique } from '../../../src/engine/collections.js';
import { defineMessages } from '../../../src/engine/messages.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { excerpt, keyOf, outermost } from '../../../src/engine/syntax/nodes.js';
import { endWithComments, insertAt, wrapInCall } from '../../../src/engine/syntax/rewrite.js';
import { indentOf, styleAt } from '../../../src/engine/syntax/style.js';
import { fixed, manual, type Fix, type Observation } from '../../../src/engine/transform.js';
import { requestHelper } from '../../../src/mcp/helper-imports.js';
import { programOf, type Program } from '../../../src/mcp/program.js';
import { MCP_HANDLER } from '../../../src/mcp/sdk/frameworks.js';
import { hasRole } from '../../../src/mcp/sdk/roles.js';
import { plansOf, type ServerPlan } from '../../../src/mcp/server-plan.js';
import { addServingOption, addWrapper, allOf, type Addition } from '../../../src/mcp/serving-site.js';
import { helperCallsFor } from '../../../src/mcp/serving.js';
import type { Migration } from '../../../src/mcp/settings.js';
import { sendsChanges } from './facts/change-routes.js';
import { drainsOf, givesNodeServer } from './facts/drains.js';
import { bufferOf, streamsResponses } from './facts/open-streams.js';
import { hostsServing, type ServedHost } from './facts/served-hosts.js';
import { subscriptionGuardOf } from './facts/subscription-guards.js';

const REFUSED =
  'Then remove `hideListChanged` and `maxSubscriptions: 0`, which until then keep all change notifications from 2026-07-28 clients.';

const MESSAGES = defineMessages({
  'no-changes':
    'This server sends no change notifications, so it now refuses `subscriptions/listen`. That stream stays open, and could stall a route or a shutdown.',
  'ended-on-close':
    '`endListensOnClose` ends the open `subscriptions/listen` streams when this HTTP server closes, so they do not delay a shutdown.',
  refused: 'The server refuses `subscriptions/listen`, because this check would not apply to it.',
  'subscription-guard': (guard: ts.Node, isRefused: boolean) =>
    `${excerpt(guard)} may restrict who can subscribe to a resource. 2026-07-28 clients subscribe with \`subscriptions/listen\`, which would bypass this check. Apply it to each URI in \`params.notifications.resourceSubscriptions\` too.${isRefused ? ` ${REFUSED}` : ''}`,
  buffered: (buffer: ts.Node) =>
    `${excerpt(buffer)} waits for the whole response, so it would hang on \`subscriptions/listen\`, whose response stays open. Pass the response on as a stream. ${REFUSED}`,
  'holds-up-shutdown': (drain: ts.Node) =>
    `${excerpt(drain)} would never finish while a \`subscriptions/listen\` stream is open. End those streams at shutdown, with \`close()\` on the handler from \`createMcpHandler\`. ${REFUSED}`,
});

/** `McpServer` declares `listChanged` by itself. For a server that declares nothing, the SDK ends a listen at once. */
const declaresChanges = ({ nodes }: ServedHost, { entry }: ServerPlan): boolean =>
  entry.servers.length === 0 ||
  entry.servers.some((server) => hasRole(server, 'mcp-server')) ||
  nodes.some((node) => ts.isObjectLiteralElementLike(node) && /^(listChanged|subscribe)$/.test(keyOf(node) ?? ''));

const refusal = (program: Program, plans: readonly ServerPlan[]): Addition =>
  allOf(
    plans.flatMap((plan) => [
      addServingOption(plan, 'maxSubscriptions: 0'),
      addWrapper(program, plan, requestHelper(program.project, plan.entry.call, 'hideListChanged')),
    ]),
  );

/** Undefined for an app that is not known to have a server of Node. */
function fixToEndListens(program: Program, made: ts.Node): Fix | undefined {
  const helper = requestHelper(program.project, made, 'endListensOnClose');
  if (givesNodeServer(program, made)) return [helper, ...wrapInCall(made, helper.local)];
  const modules = program.flow.valuesOf(made).map(({ module }) => module);
  const member = modules.includes('fastify') ? '.server' : modules.includes('@nestjs/core') && '.getHttpServer()';
  const { parent } = outermost(ts.isAwaitExpression(made.parent) ? made.parent : made);
  if (!member || !ts.isVariableDeclaration(parent) || !ts.isVariableStatement(parent.parent.parent)) return undefined;
  const statement = parent.parent.parent;
  const call = `${helper.local}(${parent.name.getText()}${member})${styleAt(made).semicolon}`;
  return [helper, insertAt(made, endWithComments(statement), `\n${indentOf(statement)}${call}`)];
}

function migrate(host: ServedHost): Observation[] {
  const { program } = host;
  const plans = plansOf(program).filter(({ entry }) => host.entries.includes(entry));
  // A handler that was there before this run is its owner's choice.
  const added = plans.filter((plan) => plan.serving && declaresChanges(host, plan));
  const hasChanges = sendsChanges(program, plans);
  const guard = hasChanges ? subscriptionGuardOf(host) : undefined;
  if (guard) {
    const isRefused = plans.every(
      ({ entry, serving }) => serving ?? hasOption(program, entry.call, 1, 'maxSubscriptions'),
    );
    const finding = manual(guard, MESSAGES['subscription-guard'](guard, isRefused));
    return added.length > 0
      ? [finding, { ...fixed(guard, MESSAGES.refused(), []), ...refusal(program, added) }]
      : [finding];
  }
  // An earlier run's refusal stands, and so does its finding.
  const isStillRefused = plans.some(
    ({ entry, serving }) =>
      !serving &&
      hasOption(program, entry.call, 1, 'maxSubscriptions') &&
      helperCallsFor(program, entry, 'hideListChanged').length > 0,
  );
  if (added.length === 0 && !(isStillRefused && hasChanges)) return [];
  const drains = drainsOf(host);
  if (!hasChanges)
    return drains.length === 0 && streamsResponses(host)
      ? []
      : [{ ...fixed(added[0]!.entry.call, MESSAGES['no-changes'](), []), ...refusal(program, added) }];

  const buffer = bufferOf(host);
  if (buffer) return [{ ...manual(buffer, MESSAGES.buffered(buffer)), ...refusal(program, added) }];
  const fixes = new Map(
    unique(drains.flatMap(({ made }) => made)).map((made) => [made, fixToEndListens(program, made)]),
  );
  const stuck = drains.find(({ made }) => made.length === 0 || !made.every((node) => fixes.get(node)))?.node;
  if (stuck) return [{ ...manual(stuck, MESSAGES['holds-up-shutdown'](stuck)), ...refusal(program, added) }];
  if (added.length === 0) return [];
  return [...fixes].map(([made, fix]) => fixed(made, MESSAGES['ended-on-close'](), fix!));
}

export const listenStreams: Migration = {
  id: 'listen-streams',
  after: ['http-sessions'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const entries = plansOf(program).flatMap(({ entry }) => (entry.name === MCP_HANDLER ? [] : entry));
    return hostsServing(program, entries).flatMap(migrate);
  },
};
