// Over HTTP a server lives for one request, and `subscriptions/listen` hears only what is published on the handler's bus.
import { dirname, join } from 'node:path';
import { hasOption } from '../../../src/analysis/sources.js';
import { unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { fileOf, isArgument, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { pastedRangeOf } from '../../../src/engine/syntax/parse.js';
import { wrapInCall } from '../../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../../src/engine/syntax/style.js';
import { fixed, manual, review, type Observation } from '../../../src/engine/transform.js';
import { requestCodeOf } from '../../../src/mcp/call-graph.js';
import { headersArgumentAt } from '../../../src/mcp/credentials.js';
import { isServedByEarlierHelpers } from '../../../src/mcp/helper-earlier.js';
import { helperExtensionFor } from '../../../src/mcp/helper-home.js';
import { helperSpecifierFor, requestHelper } from '../../../src/mcp/helper-imports.js';
import { guardsOf } from '../../../src/mcp/notifications/guards.js';
import { guardServer, maySendLate } from '../../../src/mcp/notifications/send-edits.js';
import {
  LOG,
  changeMethodsNear,
  untracedNotificationsOf,
  type ServerSend,
} from '../../../src/mcp/notifications/sends.js';
import { isSubscriptionTest, subscriptionsNear } from '../../../src/mcp/notifications/subscriptions.js';
import { changesProcess } from '../../../src/mcp/process-state.js';
import { programOf, type Program } from '../../../src/mcp/program.js';
import { MCP_HANDLER } from '../../../src/mcp/sdk/frameworks.js';
import { hasRole } from '../../../src/mcp/sdk/roles.js';
import { plansByGroupOf, plansOf, wasServedBefore, type ServerPlan } from '../../../src/mcp/server-plan.js';
import {
  addServingOption,
  allOf,
  replaceServingFunction,
  servingFunctionOf,
  type Addition,
} from '../../../src/mcp/serving-site.js';
import type { Migration } from '../../../src/mcp/settings.js';
import { unclearedTimersOf } from '../facts/repetition.js';
import { publishEdits } from './changes-edits.js';
import { MESSAGES } from './changes-messages.js';
import { migrateProgress, progressStillLost } from './changes-progress.js';
import { changeRoutesOf, type ChangeRoutes, type ChangeRoute } from './facts/change-routes.js';
import { senderOf } from './facts/change-sources.js';
import { hasHelperBus, unpublishedAmong } from './facts/publishes.js';

/** Files with different helper modules would each have a bus of their own. */
function helperModuleOf({ project }: Program, node: ts.Node): string {
  if (pastedRangeOf(node.getSourceFile())) return fileOf(node);
  const specifier = helperSpecifierFor(project, node.getSourceFile()).replace(/\.[cm]?[jt]s$/, '');
  return join(dirname(fileOf(node)), specifier) + helperExtensionFor(fileOf(node));
}

function onOneBus(program: Program, plans: readonly ServerPlan[], route: ChangeRoute): ChangeRoute {
  const nodes = [...plans.map(({ entry }) => entry.call), ...route.places.map(({ anchor }) => anchor)];
  const isShared = route.places.length === 0 || unique(nodes.map((node) => helperModuleOf(program, node))).length === 1;
  return isShared ? route : { ...route, places: [], unheard: 'out-of-reach' };
}

/** Gives a plan the bus. `maker` names the helper that replaces the SDK's function, where that is not enough. */
function withBus(
  { host: { program }, subscriptions }: ChangeRoutes,
  plan: ServerPlan,
  maker: string | undefined,
): Addition {
  const { call } = plan.entry;
  const bus = requestHelper(program.project, call, 'changeBus');
  const headers = maker && headersArgumentAt(program, call).slice(2);
  const options = [
    `bus: ${bus.local}`,
    ...(headers ? [`callerHeaders: ${headers}`] : []),
    ...(subscriptions ? [`subscriptions: ${quoted(styleAt(call), subscriptions)}`] : []),
    ...(maker ? [`create: ${servingFunctionOf(plan)}`] : []),
  ];
  return allOf([
    { fix: [bus] },
    addServingOption(plan, options.join(', ')),
    ...(maker ? [replaceServingFunction(plan, requestHelper(program.project, call, maker))] : []),
  ]);
}

/**
 * A low-level server throws once it has closed, and a new client's server closes when its request ends or is aborted.
 */
function guardClosedServers({ host, routes, needsServer }: ChangeRoutes): Observation[] {
  const { program, near, setUp } = host;
  const subscriptions = subscriptionsNear(program, near);
  const staysUnsubscribed =
    !needsServer &&
    !subscriptions.writes.some((write) => changesProcess(program, write, setUp, subscriptions.code)) &&
    plansOf(program).every(({ entry }) => entry.isHttp || !program.inGroupOf(near, entry.call));
  return routes.flatMap(({ change: { call, send, server } }) => {
    if (!send?.server || send.isMigrated || (setUp.nodes.has(call) && !requestCodeOf(program).has(ownerOf(call))))
      return [];
    const sender = senderOf(host, server!);
    const values = program.withRole(server!, 'server', 'mcp-server');
    const isSafe =
      (values.length > 0 &&
        values.every((value) => hasRole(value, 'mcp-server')) &&
        send.name.endsWith('ListChanged')) ||
      sender.kind === 'lasting' ||
      (!host.hasSessions && !maySendLate(program, send)) ||
      (sender.kind === 'collected' && sender.joins.length === 0) ||
      (staysUnsubscribed &&
        guardsOf(call).some(({ terms }) => terms.some((term) => isSubscriptionTest(program, subscriptions, term))));
    const fix = isSafe ? [] : guardServer(program, send as ServerSend, ['ifConnected']);
    return fix.length > 0 ? fixed(call, MESSAGES['closed-server'](), fix) : [];
  });
}

const stopUnclearedTimers = ({ host: { program, host, endpoints } }: ChangeRoutes): Observation[] =>
  [...new Map(endpoints.flatMap((endpoint) => (endpoint.setUp ? unclearedTimersOf(host!, endpoint) : [])))].map(
    ([timer, server]) => {
      const helper = requestHelper(program.project, timer, 'whileListening');
      return review(timer, MESSAGES.timer(server), [
        helper,
        ...wrapInCall(timer, helper.local, `, ${server.getText()}`),
      ]);
    },
  );

/** Whether changes are already published, by the project's own code or through an earlier pass or run. */
const publishes = (program: Program, plans: readonly ServerPlan[]): boolean =>
  plans.some(({ entry, serving }) => !serving && hasOption(program, entry.call, 1, 'bus')) ||
  (plans.some((plan) => wasServedBefore(program, plan)) &&
    program
      .readsOf('notify', 'bus')
      .some(({ node }) => program.inGroupOf(plans[0]!.entry.call, node) && !node.getText().includes('mcpReq')));

/** The helpers give a handler with nothing but `fetch`, and those of release 0.1 take none of the SDK's options. */
const cannotChange = (program: Program, plan: ServerPlan, maker: string | undefined): boolean =>
  wasServedBefore(program, plan) &&
  (!/^create(Mcp|Json)Handler$/.test(plan.entry.name) || (maker !== undefined && !isArgument(plan.entry.call)));

function migrate(program: Program, plans: readonly ServerPlan[]): Observation[] {
  const found = changeRoutesOf(program, plans);
  const { host, needsServer } = found;
  const { near } = host;
  const routes = found.routes.map((route) => onOneBus(program, plans, route));
  const isPublishing = publishes(program, plans);
  const untraced = untracedNotificationsOf(program).filter(
    ({ node, method, isRaw }) => host.hasSessions && method !== LOG && !isRaw && program.inGroupOf(near, node),
  );
  const unheard = new Map<ts.Node, Observation>([
    ...routes.flatMap(({ change: { call }, unheard: cause }) =>
      cause ? [[call, manual(call, MESSAGES.unheard(call.expression, cause))] as const] : [],
    ),
    ...untraced.map(({ node }) => [node, manual(node, MESSAGES.unheard(node, 'out-of-reach'))] as const),
  ]);
  if (isPublishing && plans.every((plan) => wasServedBefore(program, plan))) {
    const left = hasHelperBus(found) ? unpublishedAmong(found, [...unheard.keys()]) : [];
    return [...left.map((send) => unheard.get(send)!), ...progressStillLost(host)];
  }

  const remarks = [...unheard.values(), ...migrateProgress(host), ...guardClosedServers(found)];
  if (!needsServer && routes.every(({ places }) => places.length === 0)) return remarks;
  const toCaller = routes.some((route) => route.toCaller && route.places.length > 0);
  const maker = needsServer ? 'createListenHandler' : toCaller ? 'createCallerHandler' : undefined;
  const own = isPublishing ? undefined : plans.find((plan) => cannotChange(program, plan, maker));
  if (own) return [...remarks, manual(own.entry.call, MESSAGES['own-handler']())];
  const rewrite = (): Observation => ({
    ...fixed(near, needsServer ? MESSAGES.subscriptions() : MESSAGES.changes(toCaller), []),
    ...allOf([{ fix: publishEdits(program, routes) }, ...plans.map((plan) => withBus(found, plan, maker))]),
  });
  return [
    ...(isPublishing ? [] : [rewrite()]),
    ...stopUnclearedTimers(found),
    review(near, MESSAGES['same-instance']()),
    ...remarks,
  ];
}

export const changesOverHttp: Migration = {
  id: 'notifications',
  step: 'changes-over-http',
  after: ['http-sessions'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return plansByGroupOf(program).flatMap((group) => {
      const near = group[0]!.entry.call;
      if (isServedByEarlierHelpers(program, near, 'changes')) return [];
      const plans = group.filter(({ entry }) => entry.isHttp && entry.name !== MCP_HANDLER);
      const hosted = group.filter(
        ({ entry }) => entry.name === MCP_HANDLER && changeMethodsNear(program, near).length > 0,
      );
      return [
        ...hosted.map(({ entry }) => review(entry.call, MESSAGES['no-stream']())),
        ...(plans.length > 0 ? migrate(program, plans) : []),
      ];
    });
  },
};
