// What ran once for each session, and with no sessions runs for each request.
import { startsOf } from '../../../src/analysis/sources.js';
import { writesTo } from '../../../src/analysis/writes.js';
import { closure } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  descendants,
  isAccess,
  isAssignment,
  isInvocation,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  rootOf,
  unwrap,
  type Invocation,
  type MethodCall,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { calleesOf, eagerNodesOf, isUnused } from '../../../src/mcp/call-graph.js';
import { isInLogCall, isLogCall } from '../../../src/mcp/logging.js';
import { conditionsOf } from '../../../src/mcp/origins.js';
import type { Region } from '../../../src/mcp/region.js';
import { isServer } from '../../../src/mcp/sdk/roles.js';
import { closeHooksOf } from '../handler/facts/builds.js';
import { gaugesOf } from '../sessions/facts/gauges.js';
import { isTimerStop, sessionUpkeepOf } from '../sessions/facts/session-upkeep.js';
import { isBookkeeping, isHandedIn } from './bookkeeping.js';
import { serversAt, type Endpoint, type Host } from './endpoints.js';
import { serverNotifiedByTimer } from './notification-state.js';
import { sessionlessReachabilityOf } from './reachability.js';
import { countsDown, isBalanced, onlyRecords } from './session-metrics.js';

const unsubscribes = (node: ts.Node): boolean =>
  /^(off|removeListener|removeEventListener|unsubscribe)$/.test(methodCall(node)?.name ?? '');

/** It names a listener that the set-up made, and so leaves those of other servers alone. */
const removesOwnListener = (call: Invocation, isOwn: (node: ts.Node) => boolean): boolean =>
  unsubscribes(call) && (call.arguments ?? []).some(isOwn);

/** What the close hooks run for a request with no session. */
export function closingCodeOf(host: Host, endpoint: Endpoint): ts.Node[] {
  const { program } = host;
  const { transport, kind, setUp } = endpoint;
  const reachability = sessionlessReachabilityOf(host);
  // The route that is added beside HTTP+SSE has no such transport, and none of its hooks.
  const closing = [
    ...(kind === 'sse' ? [] : [transport]),
    ...serversAt(endpoint).filter((server) => setUp?.makes(server)),
  ];
  const hooks = host.nodes
    .filter(isAssignment)
    .flatMap(({ left, right }) =>
      isAccess(left) &&
      keyOf(left) === 'onclose' &&
      program.flow
        .lineageOf(left.expression)
        .some((value) => closing.includes(isServer(value) ? (value.owner ?? value) : value))
        ? program.flow.functionsOf(right)
        : [],
    );
  const liveIn = (fn: ts.Node): ts.Node[] =>
    eagerNodesOf(fn).filter((node) => !reachability.isDeadWithin(node) && !isInLogCall(node.parent));
  return [
    ...closure<ts.Node>(hooks, (fn) =>
      calleesOf(
        program,
        liveIn(fn).filter((node) => !isLogCall(node)),
      ),
    ),
  ].flatMap(liveIn);
}

/** What a close hook does to something that outlives its server. It would now happen after each request. */
export function lastingEffectOfClosing(host: Host, endpoint: Endpoint): ts.Node | undefined {
  const { program } = host;
  const { setUp } = endpoint;
  const reachability = sessionlessReachabilityOf(host);
  const isOwn = (node: ts.Node): boolean => {
    const root = rootOf(node);
    const declarations = bindingOf(root)?.declarations ?? [];
    return (
      declarations.some((declaration) => setUp?.nodes.has(declaration)) ||
      program.flow.valuesOf(root).some((value) => setUp?.makes(value))
    );
  };
  const isLocal = (node: ts.Node): boolean =>
    bindingOf(rootOf(node))?.declarations.some((declaration) => ownerOf(declaration) === ownerOf(node)) ?? false;
  // The branch for new clients leaves out a transport's close hook that only records metrics.
  const isLeftOut = (): boolean =>
    endpoint.kind !== 'sse' &&
    closeHooksOf(host, endpoint).onTransport.length === 0 &&
    program.readsOf('onclose').every(({ receiver }) => program.withRole(receiver, 'server').length === 0);
  const keepsMetricsRight = (call: ts.Node): boolean =>
    onlyRecords(host, call) && (!countsDown(call) || isBalanced(host, call) || isLeftOut());
  return closingCodeOf(host, endpoint).find((node) => {
    if (isInvocation(node))
      return (
        calleesOf(program, [node]).length === 0 &&
        !isBookkeeping(host, node) &&
        !keepsMetricsRight(node) &&
        !isOwn(node) &&
        !removesOwnListener(node, isOwn)
      );
    if (
      !(ts.isIdentifier(node) || isAccess(node)) ||
      !isWritten(node) ||
      isOwn(node) ||
      isLocal(node) ||
      ts.isDeleteExpression(outermost(node).parent)
    )
      return false;
    const isGauge = gaugesOf(reachability.signs).some(({ steps }) => steps.includes(outermost(node).parent));
    // A hook that does nothing else goes with the sessions, or stays with the old clients.
    if (isGauge && sessionUpkeepOf(host).onlyLogs(ownerOf(node))) return false;
    // A count that goes up in the set-up, and down here, stays in step.
    const isCounted = (other: ts.Node): boolean =>
      isWritten(other) && other.getText() === node.getText() && !reachability.isDead(other);
    return ![...(setUp?.nodes ?? [])].some((other) => (ts.isIdentifier(other) || isAccess(other)) && isCounted(other));
  });
}

const isInterval = (node: ts.Node): node is ts.CallExpression & { expression: ts.Identifier } =>
  ts.isCallExpression(node) && node.expression.getText() === 'setInterval';

export const startsIntervals = (setUp: Region | undefined): boolean => [...(setUp?.nodes ?? [])].some(isInterval);

/** Whether a close hook stops the timer, which it finds where the set-up put it. */
function stopsOnClose(host: Host, endpoint: Endpoint, timer: ts.Node): boolean {
  const { program } = host;
  const isStartedHere = (start: ts.Node): boolean => start === timer || rootOf(start) === rootOf(timer);
  const isOwnPlace = (place: ts.Node): boolean =>
    bindingOf(place)?.declarations.every((declaration) => endpoint.setUp!.nodes.has(declaration)) ??
    (isAccess(place) && program.flow.valuesOf(place.expression).some((holder) => endpoint.setUp!.makes(holder)));
  return closingCodeOf(host, endpoint)
    .filter(isTimerStop)
    .some(
      ({ arguments: [place] }) => place && isOwnPlace(unwrap(place)) && startsOf(program, place).some(isStartedHere),
    );
}

/** The set-up's timers that nothing stops, and that send changes, each with its server. */
export const unclearedTimersOf = (host: Host, endpoint: Endpoint): [ts.CallExpression, ts.Node][] =>
  [...endpoint.setUp!.nodes].filter(isInterval).flatMap((timer): [ts.CallExpression, ts.Node][] => {
    const server = serverNotifiedByTimer(host, timer, endpoint.setUp!);
    const isWrapped =
      isInvocation(timer.parent) && host.program.sdkNameOf(timer.parent.expression) === 'whileListening';
    return server && !isWrapped && !stopsOnClose(host, endpoint, timer) ? [[timer, server]] : [];
  });

/** What a set-up leaves behind each time: a timer, or a listener or an entry on something that lasts. */
export function leakOf(host: Host, endpoint: Endpoint, setUp: Region): ts.Node | undefined {
  const { program } = host;
  const { kind, made } = endpoint;
  const reachability = sessionlessReachabilityOf(host);
  const isLazy = (node: ts.Node): boolean =>
    conditionsOf(node).some((test) =>
      descendants(test).some(
        (part) =>
          bindingOf(part)?.declarations.some(
            (declaration) => ts.isVariableDeclaration(declaration) && !setUp.nodes.has(declaration),
          ) && bindingOf(part)!.references.some(isWritten),
      ),
    );
  const isLasting = (node: ts.Node): boolean =>
    !(bindingOf(rootOf(node))?.declarations ?? []).some((declaration) => setUp.nodes.has(declaration)) &&
    !program.flow.valuesOf(rootOf(node)).some((value) => setUp.makes(value));
  const keepsStreamOpen = (timer: ts.Node): boolean => kind === 'sse' && ownerOf(timer) === ownerOf(made);
  // The route that is added beside HTTP+SSE does not close a server that it never connects.
  const canStop = (timer: ts.CallExpression): boolean =>
    kind !== 'sse' &&
    setUp === endpoint.setUp &&
    (stopsOnClose(host, endpoint, timer) || serverNotifiedByTimer(host, timer, setUp) !== undefined);
  // A removal in a `catch` does not count, because sending to a closed server no longer fails.
  const isOnFailure = (write: ts.Node): boolean =>
    ts.findAncestor(
      write,
      (outer) => ts.isCatchClause(outer) || methodCall(outer.parent ?? outer)?.name === 'catch',
    ) !== undefined;
  const hasUnsubscribing = (): boolean =>
    host.nodes.some((node) => unsubscribes(node) && !ts.isSourceFile(ownerOf(node)));
  const keepsServer = ({ call, receiver }: MethodCall): boolean =>
    call.arguments
      .flatMap((entry) => program.flow.lineageOf(entry))
      .flatMap((entry) => [entry, ...entry.contents.values])
      .some((entry) => isServer(entry) && setUp.makes(entry)) &&
    reachability.signs.storesIn(receiver).length === 0 &&
    writesTo(program, receiver).every(
      (write) =>
        write === call || reachability.isDead(write) || isOnFailure(write) || isUnused(program, ownerOf(write)),
    );
  return [...setUp.nodes].find((node) => {
    if (!ts.isCallExpression(node) || reachability.isDead(node)) return false;
    if (isInterval(node)) return !isLazy(node) && !keepsStreamOpen(node) && !canStop(node);
    const method = methodCall(node);
    const subscribes = /^(on|once|addListener|addEventListener|subscribe)$/.test(method?.name ?? '');
    if (!method || !(subscribes || /^(push|unshift|add)$/.test(method.name))) return false;
    const isLeftOutside =
      !isHandedIn(host, node) && calleesOf(program, [node]).length === 0 && isLasting(node) && !isLazy(node);
    return isLeftOutside && (subscribes ? !hasUnsubscribing() : keepsServer(method));
  });
}
