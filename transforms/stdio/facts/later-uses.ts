// What code does with a server besides building it and answering a client. With a factory, such code may find a server
// that is not connected yet, or one that only answered `server/discover`.
import type { Cell, Value } from '../../../src/analysis/flow/cells.js';
import { feedersAndWholeOf } from '../../../src/analysis/sources.js';
import { closure, recurse } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  contains,
  invocationOf,
  isAccess,
  isAssignment,
  isInvocation,
  isRepeatable,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  parametersOf,
  unwrap,
  type Access,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import {
  calleesOf,
  eagerNodesOf,
  isAwaited,
  isMadeForEffect,
  isUnused,
  reachOfHooks,
} from '../../../src/mcp/call-graph.js';
import { sendsNear, type Send } from '../../../src/mcp/notifications/sends.js';
import type { Program } from '../../../src/mcp/program.js';
import { Region } from '../../../src/mcp/region.js';
import { KIND_OF_METHOD } from '../../../src/mcp/sdk/handlers.js';
import { appRegistrationsOf } from '../../../src/mcp/sdk/registrations.js';
import { hasRole, isServer, outerServerOf } from '../../../src/mcp/sdk/roles.js';
import { entriesOf, type Connection } from '../../../src/mcp/serving.js';
import { isNeverSent, startUpLogsOf } from '../../lifecycle/facts/start-up-uses.js';
import { Blocker } from './blocker.js';
import {
  backgroundCallbacksOf,
  backgroundCodeOf,
  clientCodeOf,
  codeAfter,
  isInBlock,
  isLoadedByTest,
} from './start-up.js';
import type { Trace } from './trace.js';

const SET_UP = new Set([
  ...KIND_OF_METHOD.keys(),
  ...'setRequestHandler setNotificationHandler removeRequestHandler registerCapabilities use enable disable update remove'.split(
    ' ',
  ),
]);

const SENDS = /^(send\w+|notification|request|ping)$/;

/** A client that has not spoken has listed nothing and subscribed to nothing, so it misses none of these. */
const CHANGES = /^send(\w+ListChanged|ResourceUpdated)$/;

/** The members of these servers, and of what they registered, that are used outside tests. */
export function memberUsesOf(program: Program, servers: readonly Value[]): Access[] {
  const isOurs = (value: Value): boolean => {
    const server = hasRole(value, 'registered') ? value.owner : value;
    return server !== undefined && isServer(server) && servers.includes(outerServerOf(server));
  };
  return program.flow.reads
    .map(({ node }) => node)
    .filter(isAccess)
    .filter((node) =>
      program.flow.valuesOf(node).some((value) => hasRole(value, 'member') && value.owner && isOurs(value.owner)),
    )
    .filter((node) => !program.inTest(node));
}

export const setsUp = (use: Access): boolean => SET_UP.has(keyOf(use)!) || isWritten(use);

/** Whether these servers are also connected by other code, tests included. */
export function isServedElsewhere(program: Program, { call, servers, transports }: Connection): boolean {
  const isOurs = (owner: Value): boolean => servers.includes(outerServerOf(owner));
  return (
    transports.length > 1 ||
    program
      .callsOfMethod(['connect'], 'mcp-server', 'server')
      .some((found) => found.call !== call && found.owners.some(isOurs)) ||
    entriesOf(program).some((entry) => entry.servers.some(isOurs))
  );
}

/** A send that fails quietly, or not at all, while no client is connected. */
function isGuarded(program: Program, send: Access): boolean {
  const call = invocationOf(send);
  if (!call) return false;
  const checksItself = /ListChanged$/.test(keyOf(send)!) && program.withRole(send.expression, 'server').length === 0;
  const isTested = (outer: ts.Node): boolean | 'quit' =>
    ts.isFunctionLike(outer)
      ? 'quit'
      : ts.isIfStatement(outer) && /\.(isConnected\(\)|transport\b)/.test(outer.expression.getText());
  const isTried = (outer: ts.Node): boolean | 'quit' =>
    ts.isFunctionLike(outer)
      ? 'quit'
      : ts.isTryStatement(outer) && outer.catchClause !== undefined && contains(outer.tryBlock, call);
  return (
    checksItself ||
    methodCall(outermost(call).parent.parent)?.name === 'catch' ||
    ts.findAncestor(call, isTested) !== undefined ||
    (isAwaited(call) && ts.findAncestor(call, isTried) !== undefined)
  );
}

/**
 * Whether a function keeps no reference to a server: it only tests it, sends with it, or passes it to another such
 * function.
 */
const isUsedAtOnce = (program: Program, first: ts.ParameterDeclaration): boolean =>
  recurse<ts.ParameterDeclaration, boolean>(first, false, (parameter, isAlsoUsedAtOnce) => {
    const fn = parameter.parent;
    const waitsBefore = (use: ts.Node): boolean =>
      eagerNodesOf(fn).some(
        (node) => (ts.isAwaitExpression(node) && node.end <= use.pos) || ts.isIterationStatement(node, false),
      );
    const isDone = (use: ts.Node): boolean => {
      const value = outermost(use);
      const { parent } = value;
      const access = accessOn(use);
      if (access)
        return invocationOf(access) ? SENDS.test(keyOf(access) ?? '') : keyOf(access) === 'server' && isDone(access);
      if (!isInvocation(parent)) return ts.isIfStatement(parent) || ts.isPrefixUnaryExpression(parent);
      const position = parent.arguments?.indexOf(value as ts.Expression) ?? -1;
      const next = calleesOf(program, [parent]).map((callee) => parametersOf(callee)[position]);
      return next.length > 0 && next.every((other) => other && isAlsoUsedAtOnce(other));
    };
    return (
      !ts.isParameterPropertyDeclaration(parameter, fn) &&
      (bindingOf(parameter.name)?.references.every((use) => ownerOf(use) === fn && !waitsBefore(use) && isDone(use)) ??
        false)
    );
  });

/** The cells that keep the value which a reference has now. Undefined when another package gets it. */
function copiesOf(program: Program, reference: ts.Node): Cell[] | undefined {
  const { flow } = program;
  let value = outermost(reference);
  while (
    accessOn(value) &&
    !invocationOf(accessOn(value)!) &&
    program.withRole(accessOn(value)!, 'mcp-server', 'server').length > 0
  )
    value = outermost(accessOn(value)!);
  const { parent } = value;
  if (accessOn(value) || ts.isExportSpecifier(parent)) return [];
  if (ts.isReturnStatement(parent)) return [flow.slot('returns', ownerOf(parent))];
  if (ts.isVariableDeclaration(parent)) return [flow.cell(parent.name)];
  if (isAssignment(parent) || ts.isExportAssignment(parent) || ts.isObjectLiteralElement(parent))
    return [
      ...(isAssignment(parent) ? [flow.cell(parent.left)] : []),
      ...(ts.isObjectLiteralElement(parent)
        ? [flow.member(flow.madeBy(parent.parent, 'object'), keyOf(parent) ?? '')]
        : []),
    ];
  if (!isInvocation(parent)) return [];
  const callees = calleesOf(program, [parent]);
  const position = parent.arguments?.indexOf(value as ts.Expression) ?? -1;
  return callees.length > 0
    ? callees
        .flatMap((fn) => parametersOf(fn)[position] ?? [])
        .filter((parameter) => !isUsedAtOnce(program, parameter))
        .map(({ name }) => flow.cell(name))
    : undefined;
}

/** Whether the object of a member access may come from one of these cells. */
export const comesFrom = (program: Program, use: Access, cells: readonly Cell[]): boolean => {
  const feeders = closure([program.flow.cell(use.expression)], (cell) => feedersAndWholeOf(program, cell));
  return cells.some((cell) => feeders.has(cell));
};

export interface LaterUses {
  /** The calls of `close` that can go through the handle of `serveStdio`. */
  closings: Access[];
  /** The sends that have to check first that a client is connected. */
  sends: Access[];
}

/** The uses that need an edit once a factory builds the server, or the first one that rules a factory out. */
export function laterUsesOf(
  program: Program,
  connection: Connection,
  { holder, parameterPath, run: build }: Trace,
  canUseHandle: (closing: Access) => boolean,
): LaterUses | Blocker {
  const { flow } = program;
  const { call, servers } = connection;
  const isShared = isServedElsewhere(program, connection);
  const held = [...(holder ? [holder.use, ...holder.references] : []), ...build.overwritten].map((node) =>
    flow.cell(node),
  );
  const uses = memberUsesOf(program, servers)
    .filter((use) => ts.isSourceFile(ownerOf(use)) || !isUnused(program, ownerOf(use)) || keyOf(use) === 'close')
    .filter((use) => !isShared || comesFrom(program, use, held));
  const after = new Region(program, codeAfter(program, call));
  const background = backgroundCodeOf(program, call);
  const isForClient = (use: ts.Node): boolean =>
    clientCodeOf(program).has(ownerOf(use)) && !background.has(ownerOf(use));
  const usedAfter = (holder?.references ?? []).filter((reference) => after.nodes.has(reference));
  const handedOut = usedAfter.find((reference) => !copiesOf(program, reference));
  if (handedOut) return new Blocker('copied', handedOut.parent);
  // A collection that each build adds its server to keeps the one that answered a probe, unless a hook takes it out.
  const collections = uses.some((use) => keyOf(use) === 'onclose')
    ? []
    : build.overwritten.filter((target) => !isWritten(target));
  const copies = [
    ...(parameterPath?.replacesServer === false ? parameterPath.forwardedParameters : []).map(({ parameter }) =>
      flow.cell(parameter.name),
    ),
    ...usedAfter.flatMap((reference) => copiesOf(program, reference)!),
    ...collections.flatMap((target) =>
      flow.valuesOf(target).flatMap(({ kind, contents }) => (kind === 'list' ? [contents] : [])),
    ),
  ];

  const exits = (closing: Access): boolean =>
    backgroundCallbacksOf(program, call)
      .map((callback) => reachOfHooks(program, [callback]))
      .filter((reach) => reach.has(ownerOf(closing)))
      .every((reach) =>
        [...reach]
          .flatMap(eagerNodesOf)
          .some((node) => isAccess(node) && /^process\.(exit|kill)$/.test(node.getText())),
      );

  const silent = sendsNear(program, call).filter((send) => isNeverSent(program, send));
  const isAmong = (use: Access, sends: readonly Send[]): boolean =>
    sends.some((send) => send.call === invocationOf(use));
  const queued = startUpLogsOf(program, call);

  // `registerAppTool` and similar functions set the server up too, though no member of it is read here.
  const lateApp = appRegistrationsOf(program).find(
    ({ call: app, owners }) =>
      owners.some((owner) => servers.includes(owner)) &&
      !program.inTest(app) &&
      (after.nodes.has(app) ? !servers.every((server) => after.makes(server)) : !build.nodes.has(app)) &&
      (ts.isSourceFile(ownerOf(app)) || !isUnused(program, ownerOf(app))) &&
      (after.nodes.has(app) || !isForClient(app)),
  );
  if (lateApp) return new Blocker('late-set-up', lateApp.call);

  const found: LaterUses = { closings: [], sends: [] };
  for (const use of uses) {
    const key = keyOf(use)!;
    const isSend = SENDS.test(key);
    const isAtStart = after.nodes.has(use) && !servers.every((server) => after.makes(server));
    if (key === 'close') {
      const closing = invocationOf(use);
      const isResultUnused = closing && (isMadeForEffect(closing) || flow.handedOut.has(closing.parent));
      if (isResultUnused && canUseHandle(use)) found.closings.push(use);
      else if (after.nodes.has(use) || !exits(use)) return new Blocker('closed-elsewhere', use.parent);
    } else if (/^(isConnected|transport)$/.test(key)) {
      const guardsSend = uses.some((other) => ownerOf(other) === ownerOf(use) && SENDS.test(keyOf(other)!));
      if (after.nodes.has(use) || (background.has(ownerOf(use)) && !guardsSend))
        return new Blocker('not-connected', use);
    } else if ((!isSend && !setsUp(use)) || isAmong(use, silent)) continue;
    else if (isAtStart && !isAmong(use, queued) && !CHANGES.test(key))
      return new Blocker(isSend ? 'early-message' : 'late-set-up', use.parent);
    else if (!isSend && build.nodes.has(use)) continue;
    else if (comesFrom(program, use, copies)) return new Blocker('copied', use.parent);
    else if (isAmong(use, queued) || (isForClient(use) && !isAtStart)) continue;
    else if (!isSend) return new Blocker('late-set-up', use.parent);
    else if ((isAtStart || background.has(ownerOf(use))) && !isGuarded(program, use)) {
      const statement = ts.findAncestor(use, ts.isStatement)!;
      const sent = ts.isExpressionStatement(statement) ? unwrap(statement.expression) : undefined;
      const isWholeStatement =
        sent &&
        (ts.isAwaitExpression(sent) || ts.isVoidExpression(sent) ? sent.expression : sent) === invocationOf(use);
      // A test's fake, or a server of one request, may have no transport.
      if (
        !isWholeStatement ||
        !isInBlock(statement) ||
        !isRepeatable(use.expression) ||
        isShared ||
        isLoadedByTest(program, use)
      )
        return new Blocker('early-message', use.parent);
      found.sends.push(use);
    }
  }
  return found;
}
