// What ran once for each session, and with no sessions runs for each request.
import { ts } from 'ts-morph';
import { closure } from '../../engine/collections.js';
import type { MethodCall } from '../../engine/syntax/nodes.js';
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
} from '../../engine/syntax/nodes.js';
import { bindingOf } from '../../engine/syntax/scopes.js';
import { calleesOf, eagerNodesOf } from '../call-graph.js';
import { isInLogCall, isLogCall } from '../logging.js';
import { conditionsOf } from '../origins.js';
import { onlyComputes } from '../purity.js';
import type { Region } from '../region.js';
import { isServer } from '../sdk/roles.js';
import { writeAt, writesTo } from '../writes.js';
import { isBookkeeping, isHandedIn } from './bookkeeping.js';
import { type Endpoint, type Host } from './endpoints.js';
import { sessionlessOutlookOf } from './outlook.js';

/** What a close hook does to something that outlives its server. It would now happen after each request. */
export function lastingEffectOfClosing(
  host: Host,
  { transport, kind, connections, setUp }: Endpoint,
): ts.Node | undefined {
  const { program } = host;
  const outlook = sessionlessOutlookOf(host);
  const isOwn = (node: ts.Node): boolean => {
    const root = rootOf(node);
    const declarations = bindingOf(root)?.declarations ?? [];
    return (
      declarations.some((declaration) => setUp?.nodes.has(declaration)) ||
      program.flow.valuesOf(root).some((value) => setUp?.makes(value))
    );
  };
  // The route that is added beside HTTP+SSE has no such transport, and none of its hooks.
  const closing = [
    ...(kind === 'sse' ? [] : [transport]),
    ...connections.flatMap(({ servers }) => servers).filter((server) => setUp?.makes(server)),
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
    eagerNodesOf(fn).filter((node) => !outlook.isDeadWithin(node) && !isInLogCall(node.parent));
  const nodes = [
    ...closure<ts.Node>(hooks, (fn) =>
      calleesOf(
        program,
        liveIn(fn).filter((node) => !isLogCall(node)),
      ),
    ),
  ].flatMap(liveIn);
  const isLocal = (node: ts.Node): boolean =>
    bindingOf(rootOf(node))?.declarations.some((declaration) => ownerOf(declaration) === ownerOf(node)) ?? false;
  return nodes.find((node) => {
    if (isInvocation(node))
      return calleesOf(program, [node]).length === 0 && !isBookkeeping(host, node) && !isOwn(node);
    if (
      !(ts.isIdentifier(node) || isAccess(node)) ||
      !isWritten(node) ||
      isOwn(node) ||
      isLocal(node) ||
      ts.isDeleteExpression(outermost(node).parent)
    )
      return false;
    // A count that goes up in the set-up, and down here, stays in step.
    const isCounted = (other: ts.Node): boolean =>
      isWritten(other) && other.getText() === node.getText() && !outlook.isDead(other);
    return ![...(setUp?.nodes ?? [])].some((other) => (ts.isIdentifier(other) || isAccess(other)) && isCounted(other));
  });
}

/** What a set-up leaves behind each time: a timer, or a listener or an entry on something that lasts. */
export function residueOf(host: Host, { kind, made }: Endpoint, setUp: Region): ts.Node | undefined {
  const { program } = host;
  const outlook = sessionlessOutlookOf(host);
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
  const hasUnsubscribing = (): boolean =>
    host.nodes.some(
      (node) =>
        /^(off|removeListener|removeEventListener|unsubscribe)$/.test(methodCall(node)?.name ?? '') &&
        !ts.isSourceFile(ownerOf(node)),
    );
  const keepsServer = ({ call, receiver }: MethodCall): boolean =>
    call.arguments
      .flatMap((entry) => program.flow.lineageOf(entry))
      .flatMap((entry) => [entry, ...entry.contents.values])
      .some((entry) => isServer(entry) && setUp.makes(entry)) &&
    outlook.signs.storesIn(receiver).length === 0 &&
    writesTo(program, receiver).every((write) => write === call || outlook.isDead(write));
  return [...setUp.nodes].find((node) => {
    if (!ts.isCallExpression(node) || outlook.isDead(node)) return false;
    if (node.expression.getText() === 'setInterval') return !isLazy(node) && !keepsStreamOpen(node);
    const method = methodCall(node);
    const subscribes = /^(on|once|addListener|addEventListener|subscribe)$/.test(method?.name ?? '');
    if (!method || !(subscribes || /^(push|unshift|add)$/.test(method.name))) return false;
    const isLeftOutside =
      !isHandedIn(host, node) && calleesOf(program, [node]).length === 0 && isLasting(node) && !isLazy(node);
    return isLeftOutside && (subscribes ? !hasUnsubscribing() : keepsServer(method));
  });
}

/** A call into another package that a session's first request made, and that every request now makes. */
export function repeatedCallOf(host: Host): ts.Node | undefined {
  const { program } = host;
  const outlook = sessionlessOutlookOf(host);
  const isWork = (node: ts.Node): boolean =>
    ts.isCallExpression(node) &&
    (ts.isAwaitExpression(node.parent) ||
      ts.isVoidExpression(node.parent) ||
      ts.isExpressionStatement(node.parent) ||
      /Sync$/.test(node.expression.getText())) &&
    !outlook.isDead(node) &&
    calleesOf(program, [node]).length === 0 &&
    program.flow
      .valuesOf(node.expression)
      .some(
        (callee) => (callee.kind === 'external' || callee.kind === 'opaque') && !callee.node && !onlyComputes(callee),
      ) &&
    program.withRole(node.expression, 'member').length === 0 &&
    node.expression.getText() !== 'process.exit' &&
    !writeAt(program, node) &&
    !isBookkeeping(host, node);
  return outlook.signs.endpoints.flatMap(({ setUp }) => [...(setUp?.nodes ?? [])]).find(isWork);
}
