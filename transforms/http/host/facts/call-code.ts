// The code of a host that runs for a new client's call, outside the MCP server: its middleware and its route.
import { derivationOf } from '../../../../src/analysis/derivation.js';
import type { Value } from '../../../../src/analysis/flow/cells.js';
import { constantTextOf } from '../../../../src/analysis/sources.js';
import { closure, memoize, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  isAccess,
  isArgument,
  isAssignment,
  isInlineFunction,
  isInvocation,
  keyOf,
  literalText,
  methodCall,
  outermost,
  ownerOf,
  parametersOf,
  rootOf,
  valueOfMember,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf, callersOf, eagerNodesOf } from '../../../../src/mcp/call-graph.js';
import { realValuesOf, startUpOf } from '../../../../src/mcp/constants.js';
import { isInLogCall } from '../../../../src/mcp/logging.js';
import { ancestorsInFunction, precedingCodeOf, triesAround } from '../../../../src/mcp/preceding-code.js';
import type { Program } from '../../../../src/mcp/program.js';
import { sitesByHandlerOf } from '../../../../src/mcp/call-paths.js';
import { routesOf, type Route } from '../../facts/routes.js';
import { isOffMcpRoutes } from './route-scope.js';
import { dispatchesOf, type ServedHost } from './served-hosts.js';

/** Code that runs when the response ends. If a handler asks a question, that is before the handler has finished. */
export interface Ending {
  /** Where it is set up. */
  at: ts.Node;
  nodes: ts.Node[];
}

export interface CallCode {
  /** What the middleware and the route do themselves, without the functions that they call. */
  nodes: ts.Node[];
  /** The calls on the way to the SDK's handler. `nodes` has the part of their functions that a new client meets. */
  steps: Set<ts.Node>;
  /** The calls that pass the request on: the steps, and those of `next`. */
  handovers: ts.Node[];
  endings: Ending[];
  /** The middleware of other packages. */
  packages: { at: ts.Node; value: Value }[];
}

const ENDING_HOOK = /^on(Response|Send|RequestAbort)$/;
const STARTING_HOOK = /^(onRequest|pre(Parsing|Validation|Handler))$/;
const ENDING_EVENT = /^(close|finish|abort(ed)?)$/;
const LISTENS = /^(on|once|(add(Event)?|prepend(Once)?)Listener)$/;
const NEST_METHOD = /^(use|canActivate|intercept)$/;

const WEB_FRAMEWORK = /express|fastify|hono|koa|connect|polka|restify|h3|elysia|router|nestjs|modelcontextprotocol/;

/** Other libraries have a `use` and a `post` too. */
function mayBeApp(program: Program, app: ts.Node): boolean {
  const values = realValuesOf(program, app);
  return values.length === 0 || values.some(({ module }) => module === undefined || WEB_FRAMEWORK.test(module));
}

/** Two routes of one app whose paths differ from their first segment on. */
function areApart(one: Route, other: Route): boolean {
  const [first, second] = [one, other].map(({ path = '' }) => /^\/([\w.-]+)(\/|$)/.exec(path.toLowerCase())?.[1]);
  const app = bindingOf(one.app);
  return app !== undefined && app === bindingOf(other.app) && Boolean(first && second) && first !== second;
}

/** What is given to an app to run for a POST: middleware, handlers, plugins and Fastify's hooks. */
function mountedIn(host: ServedHost, steps: readonly ts.Node[]): { at: ts.Node; isEnding: boolean }[] {
  const { program, nodes } = host;
  const routes = routesOf(program).filter(
    ({ call, app, method }) => host.has(call) && /^(use|all|post)$/.test(method) && mayBeApp(program, app),
  );
  const serving = routes.filter(({ call }) => steps.some((step) => contains(call, step)));
  const ofRoutes = routes
    .filter((route) => serving.length === 0 || !serving.every((own) => areApart(route, own)))
    .flatMap(({ call }) => call.arguments.map((at) => ({ at, isEnding: false })));
  const ofFastify = nodes.flatMap((node) => {
    const method = methodCall(node);
    const [first, second] = method?.call.arguments ?? [];
    const isOfFastify = method && program.flow.valuesOf(method.receiver).some(({ module }) => module === 'fastify');
    if (isOfFastify && method.name === 'register' && first)
      return program.flow.functionsOf(first).length > 0 ? [] : [{ at: first, isEnding: false }];
    const isOption = ts.isObjectLiteralElementLike(node) && isArgument(node.parent);
    const hook = (method?.name === 'addHook' ? literalText(first) : isOption && keyOf(node)) || '';
    const at = isOption ? valueOfMember(node) : second;
    return at && (ENDING_HOOK.test(hook) || STARTING_HOOK.test(hook)) ? [{ at, isEnding: ENDING_HOOK.test(hook) }] : [];
  });
  return [...ofRoutes, ...ofFastify].filter(({ at }) => !isOffMcpRoutes(host, at));
}

const valuesAndElementsOf = (program: Program, node: ts.Node): Value[] =>
  realValuesOf(program, ts.isSpreadElement(node) ? node.expression : node).flatMap((value) =>
    value.kind === 'list' ? [...value.contents.values] : value,
  );

const isNestMethod = (node: ts.Node): boolean =>
  ts.isMethodDeclaration(node) &&
  NEST_METHOD.test(keyOf(node) ?? '') &&
  ts.isClassLike(node.parent) &&
  (ts.getDecorators(node.parent)?.length ?? 0) > 0;

/** The calls on the way to the handler for new clients, through callbacks too. */
function stepsToHandler(host: ServedHost): ts.Node[] {
  const { program } = host;
  const ofTransports = new Set<ts.Node>(program.callsOfMethod(['handleRequest'], 'transport').map(({ call }) => call));
  const dispatches = dispatchesOf(host).flatMap(({ call }): ts.Node[] => (ofTransports.has(call) ? [] : [call]));
  return [...closure(dispatches, (step) => [...callersOf(program, ownerOf(step)), ...enclosingCallOf(program, step)])];
}

/** The call that is given the callback around a node within one request, as `storage.run(store, () => …)` is. */
function enclosingCallOf(program: Program, node: ts.Node): ts.Node[] {
  const owner = ownerOf(node);
  if (!isInlineFunction(owner) || !isArgument(owner)) return [];
  const receivingCall = outermost(owner).parent;
  const isInRequest = descendants(owner).some(
    (part) => isFrameworkParameter(program, part) && !isDeclaredIn(part, owner),
  );
  const takesRequest = parametersOf(owner).length > 1 || routesOf(program).some(({ call }) => call === receivingCall);
  return isInRequest && !takesRequest ? [receivingCall] : [];
}

const isDeclaredIn = (name: ts.Node, fn: ts.Node): boolean =>
  bindingOf(name)?.declarations.every((declaration) => contains(fn, declaration)) ?? false;

/** A parameter that holds what a framework passes: the request, the response, its context or `next`. */
export function isFrameworkParameter(program: Program, name: ts.Node): boolean {
  const parameter = bindingOf(name)?.declarations.find(ts.isParameter);
  return (
    parameter !== undefined &&
    (callersOf(program, parameter.parent).length === 0 ||
      program.flow.valuesOf(parameter).some(({ kind, node }) => kind === 'opaque' && node))
  );
}

/** The code of its own function that can run after a call. */
function codeAfter(step: ts.Node): ts.Node[] {
  const finals = triesAround(step).flatMap(({ finallyBlock }) => finallyBlock ?? []);
  const later: ts.Node[] = [];
  for (const outer of ancestorsInFunction(step)) {
    const method = methodCall(outer);
    if (method && /^(then|finally|pipe)$/.test(method.name) && contains(method.receiver, step))
      later.push(...method.call.arguments.flatMap((given) => bodyOf(given) ?? given));
    if (ts.isReturnStatement(outer)) break;
    if (!ts.isBlock(outer)) continue;
    const rest = outer.statements.filter((statement) => statement.pos >= step.end);
    later.push(...rest);
    if (rest.some(ts.isReturnStatement)) break;
  }
  return [...later, ...finals].flatMap((code) => descendants(code, true));
}

/** The callbacks that a node registers for the end of the response. */
function endingCallbacksAt(program: Program, node: ts.Node): readonly ts.Node[] {
  if (isAssignment(node))
    return isAccess(node.left) && /^(end|onclose)$/.test(keyOf(node.left) ?? '') ? [node.right] : [];
  if (!ts.isCallExpression(node)) return [];
  const method = methodCall(node);
  const mayEnd = (emitter: ts.Node): boolean => {
    const event = constantTextOf(program, node.arguments[0]);
    if (event !== undefined) return ENDING_EVENT.test(event);
    return derivationOf(program, emitter).some((source) =>
      isFrameworkParameter(program, ts.isParameter(source) ? source.name : rootOf(source)),
    );
  };
  const listens = method && LISTENS.test(method.name) && mayEnd(method.receiver);
  const waits = program.flow
    .valuesOf(node.expression)
    .some(({ module, path }) => module === 'on-finished' || path.at(-1) === 'finished');
  return listens || waits ? node.arguments.slice(1, 2) : [];
}

/** Some code, with all that it calls or passes as a callback, short of logs and of the MCP server. */
export function nodesRunFrom(program: Program, nodes: readonly ts.Node[], skipped?: ReadonlySet<ts.Node>): ts.Node[] {
  const next = (node: ts.Node): ts.Node[] => {
    if (!isInvocation(node) || isInLogCall(node) || startUpOf(program).has(node) || skipped?.has(node)) return [];
    const callbacks = (node.arguments ?? []).flatMap((given) => program.flow.functionsOf(given));
    return [...calleesOf(program, [node]), ...callbacks]
      .filter((fn) => !sitesByHandlerOf(program).has(fn) && !program.inTest(fn))
      .flatMap(eagerNodesOf);
  };
  return [...closure(nodes, next)].filter((node) => !isInLogCall(node));
}

/** The code of a callback. For another package's function, that is the expression itself. */
function codeOf(program: Program, callback: ts.Node): ts.Node[] {
  const functions = program.flow.functionsOf(callback);
  return functions.length > 0 ? functions.flatMap(eagerNodesOf) : [callback];
}

export const callCodeOf = memoize((host: ServedHost): CallCode => {
  const { program } = host;
  const steps = stepsToHandler(host);
  const mounted = mountedIn(host, steps).map((found) => ({ ...found, values: valuesAndElementsOf(program, found.at) }));
  // Express calls a function of four parameters only for an error, so those are left out.
  const middleware = unique([
    ...mounted.flatMap(({ values, isEnding }) =>
      values.flatMap(({ kind, node }) => (kind === 'function' && !isEnding ? node! : [])),
    ),
    ...host.nodes.filter(isNestMethod),
  ]).filter((fn) => parametersOf(fn).length < 4 && !steps.some((step) => ownerOf(step) === fn));
  const nodes = unique([
    ...middleware.flatMap(eagerNodesOf),
    ...steps.flatMap((step) => [...precedingCodeOf(step), step, ...codeAfter(step)]),
  ]);
  const running = nodesRunFrom(program, nodes, new Set(steps));
  const callsNext = (node: ts.Node): boolean =>
    ts.isCallExpression(node) &&
    (ts.isIdentifier(node.expression) || methodCall(node)?.name === 'handle') &&
    isFrameworkParameter(program, rootOf(node)) &&
    middleware.some((fn) => bindingOf(rootOf(node))?.declarations.includes(parametersOf(fn).at(-1)!));
  const handovers = [...steps, ...closure(running.filter(callsNext), (call) => enclosingCallOf(program, call))];
  const closeHooks = host.nodes.filter(
    (node) => isAssignment(node) && isAccess(node.left) && program.withRole(node.left.expression, 'server').length > 0,
  );
  return {
    nodes,
    steps: new Set(steps),
    handovers,
    endings: [
      ...unique([...running, ...closeHooks]).flatMap((at) =>
        endingCallbacksAt(program, at).map((callback) => ({ at, nodes: codeOf(program, callback) })),
      ),
      ...mounted.flatMap(({ at, isEnding }) => (isEnding ? [{ at, nodes: codeOf(program, at) }] : [])),
      ...handovers
        .flatMap(codeAfter)
        .flatMap((at) => (isInvocation(at) || isAssignment(at) ? [{ at, nodes: descendants(at, true) }] : [])),
    ],
    packages: mounted.flatMap(({ at, values }) =>
      values.flatMap((value) => (/^(external|opaque)$/.test(value.kind) && !value.node ? [{ at, value }] : [])),
    ),
  };
});
