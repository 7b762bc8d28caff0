// How each change of an HTTP host reaches the clients that would have heard of it in a session. Here, a listen is one
// open `subscriptions/listen` request.
import { writeAt } from '../../../../src/analysis/writes.js';
import { closure, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  descendants,
  isAssignment,
  isInvocation,
  isRepeatable,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  rootOf,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import {
  calleesOf,
  callsLeadingTo,
  eagerNodesOf,
  mentionsOf,
  reachOf,
  reachOfHooks,
} from '../../../../src/mcp/call-graph.js';
import { credentialsNear } from '../../../../src/mcp/credentials.js';
import { handlerOf, hookFunctionsOf, serverHandlersOf } from '../../../../src/mcp/hooks.js';
import { RESOURCE_UPDATED, changeMethodsNear } from '../../../../src/mcp/notifications/sends.js';
import { isOnlyForLogs, subscriptionsNear } from '../../../../src/mcp/notifications/subscriptions.js';
import { changesProcess } from '../../../../src/mcp/process-state.js';
import type { Program } from '../../../../src/mcp/program.js';
import { plansOf, type ServerPlan } from '../../../../src/mcp/server-plan.js';
import { callPathsOf } from '../../../../src/mcp/call-paths.js';
import {
  changeHostOf,
  changesOf,
  collectionsBehind,
  senderOf,
  type Change,
  type ChangeHost,
} from './change-sources.js';
import { processListenerFor } from './process-listeners.js';
import { publishPlacesOf, type Operand, type PublishPlace } from './publish-places.js';
import { openSessionsOf } from './session-dependence.js';

/** Why a change cannot be published. */
export type Unheard = 'some-sessions' | 'latest-server' | 'out-of-reach' | 'in-hook' | 'unknown-caller';

export interface ChangeRoute {
  change: Change;
  /** Each has the URI, if there is one, as its first operand, and with `toCaller` the server or the context as its last. */
  places: PublishPlace[];
  /** Whether only the caller's own listens may hear it. */
  toCaller: boolean;
  unheard?: Unheard;
  /** Whether the publish stays inside the tests of the server's subscriptions. Each listen then has to add its own. */
  keepsTests?: boolean;
  /** Whether it reaches a listen only if that has a server. */
  wantsServer?: boolean;
}

export interface ChangeRoutes {
  host: ChangeHost;
  routes: ChangeRoute[];
  /** Whether a listen needs a server of its own: for the subscribe handler, or for the timers and listeners of the set-up. */
  needsServer: boolean;
  /** The option of that name of `createListenHandler`. */
  subscriptions: 'shared' | 'copied' | undefined;
}

const LISTS = ['tools/list', 'prompts/list', 'resources/list', 'resources/templates/list'];

const isTimer = (step: ts.Node): boolean =>
  isInvocation(step) && /^set(Interval|Timeout)$/.test(step.expression.getText());

/** What the handlers of lists run. A wrapper that they share with other handlers does not lead to those. */
function codeOfLists(program: Program, near: ts.Node): Set<ts.Node> {
  const written = serverHandlersOf(program, ...LISTS)
    .filter(({ call }) => program.inGroupOf(near, call))
    .flatMap((found) => descendants(handlerOf(found)))
    .flatMap((node) => (ts.isExpression(node) && !isInvocation(node) ? program.flow.functionsOf(node) : []));
  const callsByName = (node: ts.Node): boolean =>
    isInvocation(node) && !bindingOf(node.expression)?.declarations.some(ts.isParameter);
  const reached = closure<ts.Node>(written, (fn) => calleesOf(program, eagerNodesOf(fn).filter(callsByName)));
  return new Set([...reached].flatMap(eagerNodesOf));
}

class ChangeRouter {
  private readonly program: Program;
  private readonly subscriptions: ReturnType<typeof subscriptionsNear>;
  private readonly inHooks: Set<ts.Node>;
  private readonly inLists: Set<ts.Node>;
  private readonly hasOneServer: boolean;
  private readonly isKeptByProcess: boolean;
  /** Whether the process has one list of subscriptions, which does not say whose they are. */
  readonly sharesSubscriptions: boolean;

  constructor(private readonly host: ChangeHost) {
    const { program, near, plans, setUp } = host;
    this.program = program;
    const { writes, code } = (this.subscriptions = subscriptionsNear(program, near));
    this.inHooks = new Set([...reachOf(program, hookFunctionsOf(program))].flatMap(eagerNodesOf));
    this.inLists = codeOfLists(program, near);
    const [first, ...others] = plans.map(({ entry }) => entry.servers);
    this.hasOneServer = others.every(
      (servers) => servers.length === first!.length && servers.every((one) => first!.includes(one)),
    );
    this.isKeptByProcess = writes.some((write) => changesProcess(program, write, setUp, code));
    this.sharesSubscriptions =
      this.isKeptByProcess && ![...code].some((node) => keyOf(node) === 'sessionId' && !isOnlyForLogs(program, node));
  }

  /** The calls and assignments by which a function on the way to a change is kept for later. */
  private handoversOf({ call }: Change): ts.Node[] {
    const { program } = this;
    const { steps, unawaited } = callPathsOf(program)(call);
    const handed = [...unawaited].filter(
      (step) =>
        step !== call &&
        isInvocation(step) &&
        calleesOf(program, [step]).length === 0 &&
        !/^(off|remove\w*Listener)$/.test(methodCall(step)?.name ?? ''),
    );
    const stored = unique([...steps].map(ownerOf))
      .flatMap((fn) => [fn, ...(mentionsOf(program).get(fn) ?? [])])
      .filter((mention) => !ts.isSourceFile(mention))
      .map((mention) => outermost(mention).parent)
      .filter((write) => {
        const target = isAssignment(write) ? write.left : writeAt(program, write) && write;
        return target && changesProcess(program, target, this.host.setUp, this.host.setUp.nodes);
      });
    return [...handed, ...stored];
  }

  /** A server that the start-up builds into a variable of its own, and that no HTTP transport gets. */
  private isOfStdio({ server }: Change): boolean {
    const { program, near, setUp, endpoints } = this.host;
    const binding = server && bindingOf(rootOf(server));
    const isOfStartUp = (node: ts.Node): boolean => !setUp.nodes.has(node) && !ts.isParameter(node);
    return (
      binding !== undefined &&
      plansOf(program).some(({ entry }) => !entry.isHttp && program.inGroupOf(near, entry.call)) &&
      [...binding.declarations, ...binding.references].every(isOfStartUp) &&
      binding.declarations.every(ts.isVariableDeclaration) &&
      !endpoints.some(({ connections }) => connections.some(({ receiver }) => bindingOf(rootOf(receiver)) === binding))
    );
  }

  /** Whether the server of a listen would send this change by itself. */
  isSentByOwnServer(change: Change): boolean {
    const { setUp } = this.host;
    const sender = change.receiver && senderOf(this.host, change.receiver);
    if (sender?.kind === 'collected') return sender.joins.length > 0;
    const isKept = (step: ts.Node): boolean =>
      this.subscriptions.code.has(step) || (setUp.nodes.has(step) && !this.inHooks.has(step));
    return (
      sender?.kind === 'own' && (this.handoversOf(change).some(isKept) || this.subscriptions.code.has(change.call))
    );
  }

  private placesOf(
    change: Change,
    collections: ts.Node[],
    source: ts.Node | undefined,
    keepsTests: boolean,
  ): PublishPlace[] | undefined {
    const { program, subscriptions } = this;
    const { call, kind, uri, send } = change;
    const params = send?.params && isRepeatable(send.params) ? { node: send.params, suffix: '.uri' } : undefined;
    const given = uri ? { node: uri, suffix: '' } : params;
    if (!kind || (kind === 'resource_updated' && !given)) return undefined;
    const operands: Operand[] = [
      ...(kind === 'resource_updated' ? [given!] : []),
      ...(source ? [{ node: source, suffix: source === change.context ? '.http?.req' : '' }] : []),
    ];
    const isSilent = (step: ts.Node): boolean =>
      this.host.setUp.nodes.has(step) ||
      this.inHooks.has(step) ||
      this.inLists.has(step) ||
      subscriptions.code.has(step);
    const sessions = openSessionsOf(this.host);
    return publishPlacesOf(
      { program, subscriptions: keepsTests ? undefined : subscriptions, collections, sessions, isSilent },
      call,
      operands,
    );
  }

  /** A test that may have turned a subscription down has to stay in front of the change. */
  private outsideTests(change: Change, collections: ts.Node[], source?: ts.Node): PublishPlace[] | undefined {
    const places = this.placesOf(change, collections, source, false);
    if (!this.subscriptions.isSelective || !places) return places;
    const inside = this.placesOf(change, collections, source, true);
    return inside?.length === places.length && inside.every(({ anchor }, index) => anchor === places[index]!.anchor)
      ? places
      : undefined;
  }

  /** `needsServer` says that each listen gets a server of its own. */
  route(change: Change, needsServer: boolean): ChangeRoute {
    const { program, host } = this;
    const nowhere = { change, places: [], toCaller: false };
    const sender = change.receiver ? senderOf(host, change.receiver) : ({ kind: 'own' } as const);
    const isSentAnyway = this.isSentByOwnServer(change);
    const canFill = (source: ts.Node | undefined): boolean =>
      this.sharesSubscriptions || (source !== undefined && !this.isKeptByProcess && !this.subscriptions.startsWork);
    const published = (collections: ts.Node[], source: ts.Node | undefined, unheard: Unheard): ChangeRoute => {
      const places = this.outsideTests(change, collections, source);
      const inside = !places && canFill(source) ? this.placesOf(change, collections, source, true) : undefined;
      const found = places ?? inside;
      // No place is left if the calls that send it cannot be told from the code that every request runs.
      if (found?.length === 0 && callPathsOf(program)(change.call).firstSteps.size > 0) return { ...nowhere, unheard };
      return found
        ? { change, places: found, toCaller: source !== undefined, keepsTests: !places, wantsServer: !places }
        : { ...nowhere, unheard };
    };

    if (sender.kind === 'latest') return { ...nowhere, unheard: 'latest-server' };
    if (sender.kind === 'collected') {
      const isForAll = this.hasOneServer && !sender.mayLackSome && !(isSentAnyway && this.subscriptions.isSelective);
      const route = isForAll
        ? published(collectionsBehind(host, change.receiver!), undefined, 'some-sessions')
        : undefined;
      if (isSentAnyway && (needsServer || !route || route.unheard)) return { ...nowhere, wantsServer: true };
      return route ?? { ...nowhere, unheard: 'some-sessions' };
    }
    if (sender.kind === 'lasting')
      return this.hasOneServer ? published([], undefined, 'out-of-reach') : { ...nowhere, unheard: 'some-sessions' };

    const { firstSteps, inOtherMethods, outside } = callPathsOf(program)(change.call);
    const handovers = this.handoversOf(change);
    if (!isSentAnyway && handovers.some((step) => this.inHooks.has(step))) return { ...nowhere, unheard: 'in-hook' };
    const isInCall =
      firstSteps.size > 0 ||
      [...inOtherMethods].some((step) => !this.subscriptions.code.has(step) && !this.inLists.has(step));
    // What a server's own emitter tells it comes from a call on that server.
    const hasOwnEmitter = handovers.some(
      (step) =>
        host.setUp.nodes.has(step) &&
        !isTimer(step) &&
        methodCall(step) &&
        !bindingOf(rootOf(step))?.declarations.some((one) => ts.isSourceFile(ownerOf(one))),
    );
    const sendingFunctions = new Set([...callsLeadingTo(program, [change.call])].map(ownerOf));
    const [registration, ...others] = handovers.filter(
      (step) =>
        !isInvocation(step) ||
        step.arguments?.some((given) => program.flow.functionsOf(given).some((fn) => sendingFunctions.has(fn))),
    );
    const isOnlyListener = registration && others.length === 0 && !isInCall && !needsServer && this.hasOneServer;
    const [inListener] = (isOnlyListener && this.outsideTests(change, [])) || [];
    const once = inListener && processListenerFor(host, registration!, inListener);
    // A host with no sessions may have sent this change to nobody, so publishing it could show one caller's data to
    // all.
    if (once && (host.hasSessions || !credentialsNear(program, host.near).sign)) return { ...nowhere, places: [once] };
    const isSetUp =
      host.setUp.nodes.has(change.call) || reachOfHooks(program, hookFunctionsOf(program)).has(ownerOf(change.call));
    if (!isInCall && !hasOwnEmitter)
      return isSentAnyway || isSetUp || !outside || this.isOfStdio(change)
        ? { ...nowhere, wantsServer: isSentAnyway }
        : { ...nowhere, unheard: 'out-of-reach' };
    // With no sessions, no client heard what the server of a call sent.
    if (!host.hasSessions) return { ...nowhere, wantsServer: isSentAnyway };
    const { sign, unknown } = credentialsNear(program, host.near);
    const toAll =
      sign === undefined && this.hasOneServer && !needsServer && !isSentAnyway
        ? published([], undefined, 'out-of-reach')
        : undefined;
    if (toAll && !toAll.unheard) return toAll;
    const source = change.server ?? change.context;
    const route: ChangeRoute =
      unknown || !source
        ? { ...nowhere, unheard: unknown ? 'unknown-caller' : 'out-of-reach' }
        : published([], source, 'out-of-reach');
    // What only a listener or a timer sends, the listen's own server sends too.
    return {
      ...(route.unheard && !isInCall ? nowhere : route),
      wantsServer: isSentAnyway || route.keepsTests === true,
    };
  }
}

const routesByFirstPlan = new WeakMap<ServerPlan, ChangeRoutes>();

function routeChanges(program: Program, plans: readonly ServerPlan[]): ChangeRoutes {
  const host = changeHostOf(program, plans);
  const changes = changesOf(host);
  if (changes.length === 0) return { host, routes: [], needsServer: false, subscriptions: undefined };
  const router = new ChangeRouter(host);
  const first = changes.map((change) => router.route(change, false));
  const { mayRefuse, startsWork } = subscriptionsNear(program, host.near);
  const hasWork =
    (mayRefuse || startsWork) &&
    changeMethodsNear(program, host.near).includes(RESOURCE_UPDATED) &&
    first.some(({ places, unheard }) => places.length > 0 || unheard);
  const needsServer = hasWork || first.some(({ wantsServer }) => wantsServer);
  const routes = needsServer ? changes.map((change) => router.route(change, true)) : first;
  const copied = routes.some(({ keepsTests }) => keepsTests) ? 'copied' : undefined;
  return { host, routes, needsServer, subscriptions: needsServer && router.sharesSubscriptions ? 'shared' : copied };
}

/** For the HTTP plans of one group of files. */
export function changeRoutesOf(program: Program, plans: readonly ServerPlan[]): ChangeRoutes {
  const known = routesByFirstPlan.get(plans[0]!) ?? routeChanges(program, plans);
  routesByFirstPlan.set(plans[0]!, known);
  return known;
}

/** Whether a listen can hear anything, now or once the owner has fixed the findings. */
export function sendsChanges(program: Program, plans: readonly ServerPlan[]): boolean {
  const { routes, needsServer } = changeRoutesOf(program, plans);
  return needsServer || routes.some(({ places, unheard }) => places.length > 0 || unheard);
}
