// The places where the servers of an HTTP host send a change, and which servers those are.
import { ITERATING_METHODS } from '../../../../src/analysis/flow/builtins.js';
import type { Cell, Value } from '../../../../src/analysis/flow/cells.js';
import { feedersOf } from '../../../../src/analysis/sources.js';
import { isVisibleAt } from '../../../../src/analysis/visibility.js';
import { writesTo } from '../../../../src/analysis/writes.js';
import { closure, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  fileOf,
  isAccess,
  isAssignment,
  keyOf,
  methodCall,
  ownerOf,
  rootOf,
  valueUnder,
} from '../../../../src/engine/syntax/nodes.js';
import { callsLeadingTo, requestCodeOf } from '../../../../src/mcp/call-graph.js';
import { catalogueChangesOf, lateChangesOf } from '../../../../src/mcp/catalogue.js';
import { guardsOf, iteratedFor, type Guard } from '../../../../src/mcp/notifications/guards.js';
import { guardsAround } from '../../../../src/mcp/notifications/send-edits.js';
import { isChange, sendsNear, type Send } from '../../../../src/mcp/notifications/sends.js';
import { subscriptionsNear } from '../../../../src/mcp/notifications/subscriptions.js';
import { changesProcess } from '../../../../src/mcp/process-state.js';
import type { Program, SdkCall } from '../../../../src/mcp/program.js';
import { Region } from '../../../../src/mcp/region.js';
import { registrationsOf } from '../../../../src/mcp/sdk/registrations.js';
import type { ServerPlan } from '../../../../src/mcp/server-plan.js';
import { constructionsOf, serversIn } from '../../../../src/mcp/serving.js';
import { hostsOf, setUpAt, type Endpoint, type Host } from '../../facts/endpoints.js';
import { sessionSignsOf } from '../../facts/session-signs.js';

/** The HTTP plans of one group of files, and what the old clients had there. */
export interface ChangeHost {
  program: Program;
  plans: readonly ServerPlan[];
  near: ts.Node;
  /** Undefined if no transport is left. */
  host: Host | undefined;
  endpoints: Endpoint[];
  servers: Value[];
  /** What runs when a server is made for a client. */
  setUp: Region;
  /** The part of that which builds the server, and so runs for a new client too. */
  builder: Region;
  /** Whether an old client could hear what the server of its call sent outside that call's response. */
  hasSessions: boolean;
}

export function changeHostOf(program: Program, plans: readonly ServerPlan[]): ChangeHost {
  const near = plans[0]!.entry.call;
  const host = hostsOf(program).find(({ has }) => has(near));
  const endpoints = host?.endpoints ?? [];
  const servers = unique(plans.flatMap(({ entry }) => entry.servers));
  const routes = new Set(endpoints.map(({ made }) => ownerOf(made)));
  const builders = servers.flatMap((server) => constructionsOf(program, server)).map(ownerOf);
  const built = builders.flatMap((fn) => (routes.has(fn) ? [] : (bodyOf(fn) ?? [])));
  const regions = [
    ...endpoints.flatMap(({ setUp }) => setUp ?? []),
    ...plans.flatMap(({ entry, serving }) => (serving ? [] : setUpAt(program, entry))),
  ];
  const bodies = regions.flatMap(({ nodes }) =>
    [...nodes].filter((node) => node.parent && bodyOf(node.parent) === node),
  );
  return {
    program,
    plans,
    near,
    host,
    endpoints,
    servers,
    setUp: new Region(program, [...bodies, ...built]),
    builder: new Region(program, built),
    hasSessions: endpoints.some(({ hasSessions, setUp }) => hasSessions || !setUp),
  };
}

export interface Change {
  call: ts.CallExpression;
  /** The `kind` of its `ServerEvent`. Undefined if there can be several. */
  kind: string | undefined;
  uri: ts.Node | undefined;
  /** The server or the registration that it is called on. Undefined for a handler's context. */
  receiver: ts.Node | undefined;
  /** What names its server there, or else the handler's context. */
  server: ts.Node | undefined;
  context: ts.Node | undefined;
  /** Undefined for a registration, whose changes the SDK sends. */
  send: Send | undefined;
}

function ofSend(program: Program, send: Send): Change {
  const { call, context, methods, params } = send;
  const server = send.server && guardsAround(program, send.server).server;
  const [, list, event] = methods[0]!.split('/');
  const kind = methods.length > 1 ? undefined : event === 'updated' ? 'resource_updated' : `${list}_list_changed`;
  const uri = event === 'updated' ? valueUnder(params, 'uri') : undefined;
  return { call, kind, uri, receiver: server, server, context, send };
}

function ofRegistration(program: Program, { call, receiver, owners }: SdkCall): Change {
  const registered = registrationsOf(program).find((found) => found.call === call);
  const kinds = unique(registered ? [registered.kind] : owners.map(({ path }) => path[0]!));
  const isSame = (found: SdkCall): boolean =>
    found.owners.some((server) => owners.some(({ owner }) => owner === server));
  const server =
    registered?.receiver ??
    registrationsOf(program).find(
      (found) => isSame(found) && fileOf(found.call) === fileOf(call) && isVisibleAt(rootOf(found.receiver), call),
    )?.receiver;
  const kind = kinds.length === 1 ? `${kinds[0]}s_list_changed` : undefined;
  return { call, kind, uri: undefined, receiver, server, context: undefined, send: undefined };
}

export function changesOf(host: ChangeHost): Change[] {
  const { program, near, plans, servers } = host;
  const serving = [
    ...plans.map(({ entry }) => entry.call),
    ...host.endpoints.flatMap(({ connections }) => connections.map(({ call }) => call)),
  ];
  const late = new Set(servers.flatMap((server) => lateChangesOf(program, server, serving)));
  // What a handler changes on the server of one request is gone with that request.
  const isLasting = ({ call, receiver }: SdkCall): boolean =>
    !requestCodeOf(program).has(ownerOf(call)) || senderOf(host, receiver).kind !== 'own';
  const isServed = ({ server }: Send): boolean => {
    const made = server ? serversIn(program, server) : [];
    return made.length === 0 || servers.length === 0 || made.some((one) => servers.includes(one));
  };
  return [
    ...sendsNear(program, near).flatMap((send) => (isChange(send) && isServed(send) ? ofSend(program, send) : [])),
    ...catalogueChangesOf(program).flatMap((found) =>
      late.has(found.call) && isLasting(found) ? ofRegistration(program, found) : [],
    ),
  ];
}

/**
 * `own`: the server that the code belongs to. `latest`: the one that was set up last. `lasting`: one that the process made.
 * `collected`: one of a collection. `joins` are the places where a new client's server would join that.
 */
export type Sender =
  { kind: 'own' | 'latest' | 'lasting' } | { kind: 'collected'; joins: ts.Node[]; mayLackSome: boolean };

/** The cells that a value passes through, and those of the objects and collections that it is taken from. */
function cellsBehind(program: Program, node: ts.Node): Cell[] {
  const { flow } = program;
  const containersOf = ({ node }: Cell): Cell[] => {
    const holder = node && (ts.isBindingElement(node) ? node.parent : isAccess(node) ? node.expression : undefined);
    const method = node && methodCall(node);
    const lookup =
      method && (!flow.callees.has(node) || ITERATING_METHODS.has(method.name)) ? method.receiver : undefined;
    const spread = node && ts.isArrayLiteralExpression(node) ? node.elements.filter(ts.isSpreadElement) : [];
    const loop = node && ts.findAncestor(node, ts.isVariableDeclarationList)?.parent;
    const caller = node && ts.isParameter(node) ? iteratedFor(node.parent) : undefined;
    const looped = loop && ts.isForOfStatement(loop) ? loop.expression : undefined;
    return [holder, lookup, looped, caller, ...spread.map(({ expression }) => expression)]
      .flatMap((part) => (part && ts.isCallExpression(part) ? [part, ...part.arguments] : (part ?? [])))
      .map((part) => flow.cell(part));
  };
  return [
    ...closure([flow.cell(node)], (cell) =>
      cell.node && program.inTest(cell.node) ? [] : [...feedersOf(program, cell), ...containersOf(cell)],
    ),
  ];
}

/** The mentions, on the way to a value, of collections that outlast a server's set-up and that its code adds to. */
export function collectionsBehind({ program, host, setUp }: ChangeHost, value: ts.Node): ts.Node[] {
  const stores = host && sessionSignsOf(host).stores;
  const isFilled = (node: ts.Node): boolean =>
    writesTo(program, node).some(
      (write) =>
        !ts.isSourceFile(ownerOf(write)) &&
        (methodCall(write) ?? (isAssignment(write) && ts.isElementAccessExpression(write.left))),
    );
  return cellsBehind(program, value).flatMap(({ node, values }) =>
    node &&
    ts.isExpression(node) &&
    [...values].some(
      (one) =>
        stores?.has(one) ||
        (['list', 'map', 'object'].includes(one.kind) &&
          one.node &&
          !setUp.makes(one) &&
          !requestCodeOf(program).has(ownerOf(one.node)) &&
          isFilled(node)),
    )
      ? node
      : [],
  );
}

export function senderOf(host: ChangeHost, receiver: ts.Node): Sender {
  const { program, setUp, builder } = host;
  const { flow } = program;
  const collections = collectionsBehind(host, receiver);
  if (collections.length > 0) {
    const additions = unique(collections.flatMap((node) => writesTo(program, node))).filter((write) =>
      isAssignment(write)
        ? ts.isElementAccessExpression(write.left)
        : /^(add|push|set|unshift)$/.test(methodCall(write)?.name ?? ''),
    );
    const stores = host.host && sessionSignsOf(host.host).stores;
    const isStore = collections.some((node) => flow.valuesOf(node).some((value) => stores?.has(value)));
    const { code } = subscriptionsNear(program, host.near);
    // A test around the whole opening of a session picks no session.
    const opensSession = ({ guarded }: Guard): boolean =>
      host.endpoints.some(({ made }) => guarded.some((part) => contains(part, made)));
    const takesAll = (write: ts.Node): boolean =>
      code.has(write) ||
      (setUp.nodes.has(write) &&
        [...callsLeadingTo(program, [write])]
          .filter((step) => setUp.nodes.has(step))
          .flatMap(guardsOf)
          .every(opensSession));
    return {
      kind: 'collected',
      joins: additions.filter((write) => builder.nodes.has(write) || code.has(write)),
      mayLackSome: !isStore && !additions.every(takesAll),
    };
  }
  const slots = [...setUp.nodes]
    .filter(isAssignment)
    .filter(({ right }) => serversIn(program, right).some((server) => setUp.makes(server)))
    .map(({ left }) => left)
    .filter((left) => !ts.isElementAccessExpression(left) && changesProcess(program, left, setUp, setUp.nodes));
  const isLatest = (cell: Cell): boolean =>
    slots.some((slot) =>
      isAccess(slot)
        ? flow.valuesOf(slot.expression).some(({ members }) => members.get(keyOf(slot)!) === cell)
        : flow.cell(slot) === cell,
    );
  if (cellsBehind(program, receiver).some(isLatest)) return { kind: 'latest' };
  const made = serversIn(program, receiver);
  return { kind: made.length > 0 && !made.some((server) => setUp.makes(server)) ? 'lasting' : 'own' };
}
