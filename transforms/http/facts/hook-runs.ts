// Over HTTP, each request of a new client gets its own server, so a handshake hook runs for every request or for none.
import { isBuiltin } from 'node:module';
import { GLOBAL } from '../../../src/analysis/flow/cells.js';
import { writeAt } from '../../../src/analysis/writes.js';
import { closure } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { isExported } from '../../../src/engine/syntax/exports.js';
import {
  bodyOf,
  isArgument,
  isAssignment,
  isInvocation,
  isWritten,
  methodCall,
  outermost,
  ownerOf,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { promiseResolvedAround } from '../../../src/mcp/awaiting.js';
import { calleesOf, eagerNodesOf } from '../../../src/mcp/call-graph.js';
import { realValuesOf } from '../../../src/mcp/constants.js';
import { isDecided } from '../../../src/mcp/decisions.js';
import { HELPERS } from '../../../src/mcp/helper-module.js';
import { ROOTS_CHANGED, clientReadsOf, hooksNear, hooksOf, type Hook } from '../../../src/mcp/hooks.js';
import { isInLogCall, isLogCall } from '../../../src/mcp/logging.js';
import type { Program } from '../../../src/mcp/program.js';
import { Region } from '../../../src/mcp/region.js';
import { keptRootsNear } from '../../../src/mcp/roots.js';
import { hasRole } from '../../../src/mcp/sdk/roles.js';
import { isSdk } from '../../../src/mcp/sdk/routes.js';
import { registrationAt } from '../../../src/mcp/sdk/registrations.js';
import type { Entry } from '../../../src/mcp/serving.js';
import { recordedHandshakeOf } from '../../lifecycle/facts/recorded-handshake.js';
import { effectsOf } from '../sessions/facts/unsafe-steps.js';
import { handlerNodesOf, handlersFor } from '../sessions/facts/session-state.js';
import { hostsOf, setUpAt, type Endpoint, type Host } from './endpoints.js';

const hooksIn = (host: Host): Hook[] => hooksOf(host.program).filter(({ node }) => host.has(node));

/** What runs for each client of a host that has hooks. A transport that is made at start has no set-up of its own. */
export function setUpWithHooks(host: Host, { setUp, connections, entries }: Endpoint): Region | undefined {
  const { program } = host;
  const hooks = hooksIn(host);
  if (hooks.length === 0) return undefined;
  if (setUp) return setUp;
  const factories = entries.flatMap(({ served }) => program.flow.functionsOf(served));
  const bodies = [...hooks.flatMap(({ functions }) => functions), ...factories].flatMap((fn) => bodyOf(fn) ?? []);
  return new Region(program, [...connections.map(({ receiver }) => receiver), ...bodies]);
}

/** The same, for a place that serves new clients, or is about to. */
export function setUpWithHooksAt(program: Program, entry: Entry): Region {
  for (const host of hostsOf(program)) {
    const endpoint = host.endpoints.find(({ connections }) => connections.some(({ call }) => call === entry.call));
    if (endpoint) return setUpWithHooks(host, endpoint) ?? setUpAt(program, entry);
  }
  return setUpAt(program, entry);
}

/**
 * `repeatable`: the hooks set up their own server, and may run for each request. `only-logs`: no request needs them.
 * `once`: they have an effect. `needed-once`: they have one, and handlers may depend on them.
 */
export type HookRuns =
  { kind: 'repeatable' | 'only-logs'; hook: Hook } | { kind: 'once' | 'needed-once'; hook: Hook; effect: ts.Node };

/** The variable that a node assigns, or else the object that it changes. */
function changeAt(
  program: Program,
  node: ts.Node,
): { site: ts.Node; variable?: ts.Node; object?: ts.Node } | undefined {
  if (ts.isIdentifier(node)) return isWritten(node) ? { site: outermost(node).parent, variable: node } : undefined;
  const write = writeAt(program, node);
  return write && { site: write.site, object: write.target };
}

type Change = NonNullable<ReturnType<typeof changeAt>>;

/** What some hooks run, now or later, apart from loggers. */
function codeOf(program: Program, hooks: readonly Hook[]): ts.Node[] {
  const functions = hooks.flatMap((hook) => hook.functions);
  const handlers = new Set(handlersFor(program, []));
  const next = (fn: ts.Node): ts.Node[] => {
    const nodes = eagerNodesOf(fn).filter((node) => !isLogCall(node));
    const callbacks = nodes.filter(isArgument).flatMap((node) => program.flow.functionsOf(node));
    const later = [...nodes.filter(bodyOf), ...callbacks].filter((other) => !handlers.has(other));
    return [...calleesOf(program, nodes), ...later];
  };
  return [...closure(functions, next)].flatMap(eagerNodesOf);
}

/** Whether all that a change touches is made by the set-up, or by `code`. */
function changesOnly(
  program: Program,
  { variable, object }: Change,
  setUp: Region | undefined,
  code: ReadonlySet<ts.Node>,
): boolean {
  const isOwn = (node: ts.Node): boolean => code.has(node) || (setUp?.nodes.has(node) ?? false);
  if (variable) return bindingOf(variable)?.declarations.every(isOwn) ?? false;
  const values = realValuesOf(program, object!).filter(
    ({ kind, node }) => kind !== 'shape' && !(node && ts.isTypeNode(node)),
  );
  return (
    values.length > 0 &&
    values.every((value) => value.kind !== 'opaque' && (setUp?.makes(value) || (value.node && code.has(value.node))))
  );
}

/** `ready = true`, which nothing sets back. */
function setsFlag({ site, variable }: Change): boolean {
  const writes = (variable && bindingOf(variable)?.references.filter(isWritten)) ?? [];
  return (
    writes.length === 1 &&
    isAssignment(site) &&
    /^=(true|false)$/.test(`${site.operatorToken.getText()}${site.right.getText()}`)
  );
}

/** The `setTimeout` that gives a promise, or one that only resolves a promise. */
function isPause(program: Program, node: ts.Node): boolean {
  if (!ts.isCallExpression(node)) return false;
  const isPromised = realValuesOf(program, node.expression).some(
    ({ module, path }) => /^(node:)?timers\/promises$/.test(module ?? '') && path.join() === 'setTimeout',
  );
  const resolves = bindingOf(node.arguments[0] ?? node)?.declarations.every((made) => made.parent === ownerOf(node));
  return isPromised || (node.expression.getText() === 'setTimeout' && Boolean(resolves && promiseResolvedAround(node)));
}

/** Notifications that a hook may repeat: they go only to the client that the same server is about to answer. */
const OWN_NOTIFICATIONS = [
  'sendLoggingMessage',
  'sendToolListChanged',
  'sendPromptListChanged',
  'sendResourceListChanged',
];

function effectOf(program: Program, hook: Hook, setUp: Region): ts.Node | undefined {
  const code = codeOf(program, [hook]);
  const own = new Set(code);
  const harmless = new Set([
    ...code
      .flatMap((node) => changeAt(program, node) ?? [])
      .filter((change) => changesOnly(program, change, setUp, own) || setsFlag(change))
      .map(({ site }) => site),
    ...clientReadsOf(program).map(({ node }) => node.parent),
    ...keptRootsNear(program, hook.node),
    ...program.callsOfMethod(OWN_NOTIFICATIONS, 'server', 'mcp-server').map(({ call }) => call),
    ...hooksOf(program).map(({ node }) => node),
  ]);
  const bodies = hook.functions.flatMap((fn) => bodyOf(fn) ?? []);
  // A hook that cannot be followed may do anything.
  if (bodies.length === 0) return isDecided(hook.node, 'safe-to-repeat') ? undefined : hook.node;
  // A logger's own work is not a side effect, but computing its arguments may be one.
  const outsideLogs = effectsOf(program, bodies, new Set(program.invocations.filter(isLogCall)));
  return [...outsideLogs, ...effectsOf(program, bodies).filter(({ node }) => own.has(node))]
    .map(({ node }) => node)
    .filter((node) => !harmless.has(node) && !isPause(program, node))
    .find((node) => !isDecided(node, 'safe-to-repeat') && !isDecided(hook.node, 'safe-to-repeat'));
}

/** A call on a server or a registration that does more than read or log. */
function changesServer(program: Program, node: ts.Node): boolean {
  if (registrationAt(program, node)) return true;
  const method = methodCall(node);
  return (
    method !== undefined &&
    !/^(get[A-Z]\w*|isConnected|sendLoggingMessage)$/.test(method.name) &&
    program.flow.valuesOf(method.access).some((callee) => hasRole(callee, 'member') && callee.owner)
  );
}

/** Whether handlers use a variable or an object that the hooks change, or a package that they call. */
function isSharedWithHandlers(program: Program, code: readonly ts.Node[], changes: readonly Change[]): boolean {
  const inHandlers = handlerNodesOf(program, []).filter((node) => !isInLogCall(node));
  const values = new Set(inHandlers.flatMap((node) => program.flow.valuesOf(node)));
  const bindings = new Set(inHandlers.map(bindingOf));
  const packagesCalledIn = (nodes: readonly ts.Node[]): string[] =>
    nodes
      .filter((node) => !isLogCall(node))
      .filter(isInvocation)
      .flatMap((call) => realValuesOf(program, call.expression))
      .flatMap(({ kind, module = GLOBAL }) => (kind === 'external' || kind === 'opaque' ? module : []))
      .filter((module) => module !== GLOBAL && module !== HELPERS && !isBuiltin(module) && !isSdk(module));
  const packages = new Set(packagesCalledIn(inHandlers));
  const isShared = ({ variable, object }: Change): boolean => {
    if (object)
      return (
        program.flow.valuesOf(object).length === 0 || program.flow.valuesOf(object).some((value) => values.has(value))
      );
    const binding = bindingOf(variable!);
    return !binding || bindings.has(binding) || isExported(binding);
  };
  return changes.some(isShared) || packagesCalledIn(code).some((name) => packages.has(name));
}

/** Whether only logs and telemetry would show that these hooks did not run. */
export const hooksOnlyFeedTelemetry = (program: Program, hooks: readonly Hook[]): boolean =>
  hooks.every(({ node }) => recordedHandshakeOf(program).includes(node));

export function hookRunsNear(program: Program, near: ts.Node, setUp: Region): HookRuns | undefined {
  const rootsRequests = keptRootsNear(program, near);
  // A request's roots do not change while its server lives.
  const hooks = hooksNear(program, near).filter(({ name }) => name !== ROOTS_CHANGED);
  if (hooks.length === 0) return rootsRequests[0] && { kind: 'repeatable', hook: hooksNear(program, near)[0]! };
  const code = codeOf(program, hooks);
  const own = new Set(code);
  const changes = code
    .flatMap((node) => changeAt(program, node) ?? [])
    .filter((change) => !changesOnly(program, change, undefined, own));
  // A throw refuses the client only in a hook of `initialize`.
  const mayRefuse = codeOf(
    program,
    hooks.filter(({ name }) => name === 'initialize'),
  ).some(ts.isThrowStatement);
  const decidesForRequests = rootsRequests.length > 0 || mayRefuse || code.some((node) => changesServer(program, node));
  for (const hook of hooks) {
    const effect = effectOf(program, hook, setUp);
    const isNeeded = (): boolean =>
      decidesForRequests || (!hooksOnlyFeedTelemetry(program, hooks) && isSharedWithHandlers(program, code, changes));
    if (effect) return { kind: isNeeded() ? 'needed-once' : 'once', hook, effect };
  }
  const isWanted = [...hooks.map(({ node }) => node), ...code].some((node) => isDecided(node, 'safe-to-repeat'));
  return { kind: decidesForRequests || changes.length > 0 || isWanted ? 'repeatable' : 'only-logs', hook: hooks[0]! };
}
