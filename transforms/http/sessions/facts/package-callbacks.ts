// Callbacks that tell another package's middleware what to do, and whose answer depends on the session.
import { ITERATING_METHODS } from '../../../../src/analysis/flow/builtins.js';
import { GLOBAL } from '../../../../src/analysis/flow/cells.js';
import { memoize } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  descendants,
  fileOf,
  isAssignment,
  isInvocation,
  methodCall,
  returnedBy,
  unwrap,
  type Invocation,
} from '../../../../src/engine/syntax/nodes.js';
import type { Program } from '../../../../src/mcp/program.js';
import { Region } from '../../../../src/mcp/region.js';
import type { Host } from '../../facts/endpoints.js';
import { inSessionReachabilityOf, sessionlessReachabilityOf } from '../../facts/reachability.js';
import { openingCodeOf } from './opening-code.js';

const LIMITER = /rate-?limit|slow-?down|throttl/i;

export const isCallOfPackage = (program: Program, call: Invocation): boolean =>
  program.flow
    .valuesOf(call.expression)
    .some(
      ({ kind, module }) =>
        kind === 'external' && module !== GLOBAL && !/^(node:|@modelcontextprotocol\/)/.test(module ?? ''),
    );

/** A package that limits requests, or something that it made. */
const isLimiter = (program: Program, node: ts.Node): boolean =>
  program.flow.valuesOf(node).some(({ module }) => LIMITER.test(module ?? ''));

interface Callback {
  fn: ts.Node;
  /** The option that it is given as. */
  option: string;
  isForLimiter: boolean;
  isForLogger: boolean;
}

const callbacksOf = memoize((host: Host): Callback[] => {
  const { program } = host;
  const { flow } = program;
  return host.nodes.filter(isInvocation).flatMap((call) => {
    if (ITERATING_METHODS.has(methodCall(call)?.name ?? '')) return [];
    const modules = flow
      .valuesOf(call.expression)
      .flatMap(({ kind, module }) => (kind === 'external' || kind === 'opaque' ? (module ?? []) : []));
    if (!modules.some((module) => module !== GLOBAL && !module.startsWith('@modelcontextprotocol/'))) return [];
    const given = call.arguments ?? [];
    const isForLimiter = [call.expression, ...given.slice(0, 1)].some((node) => isLimiter(program, node));
    const isForLogger = modules.some((module) => /morgan|pino|winston|logger|compression/.test(module));
    return given
      .flatMap((argument): [string, ts.Node[]][] => [
        ['', flow.functionsOf(argument)],
        ...flow
          .valuesOf(argument)
          .flatMap(({ kind, members }) =>
            kind === 'object'
              ? [...members].map(([option, cell]): [string, ts.Node[]] => [option, flow.functionsOf(cell)])
              : [],
          ),
      ])
      .flatMap(([option, functions]) => functions.map((fn) => ({ fn, option, isForLimiter, isForLogger })));
  });
});

/** A value that is worked out, as opposed to the response or the promise that a route returns. */
function isAnswer(host: Host, result: ts.Node): boolean {
  const node = unwrap(result);
  if (ts.isConditionalExpression(node)) return [node.whenTrue, node.whenFalse].some((arm) => isAnswer(host, arm));
  const isKnown = [sessionlessReachabilityOf(host), inSessionReachabilityOf(host)].some((reachability) =>
    reachability.truthOf(node),
  );
  return (
    ts.isLiteralExpression(node) ||
    /^(true|false)$/.test(node.getText()) ||
    ts.isPrefixUnaryExpression(node) ||
    (ts.isBinaryExpression(node) && !isAssignment(node)) ||
    isKnown
  );
}

export const sessionCallbacksOf = memoize((host: Host): Callback[] => {
  const [sessionless, inSession] = [sessionlessReachabilityOf(host), inSessionReachabilityOf(host)];
  const differs = (result: ts.Node): boolean =>
    sessionless.isDead(result) !== inSession.isDead(result) ||
    descendants(result, true).some(
      (part) => ts.isExpression(part) && sessionless.valueOf(part) && inSession.valueOf(part),
    );
  return callbacksOf(host).filter(
    ({ fn }) =>
      sessionless.signs.files.has(fileOf(fn)) &&
      !host.endpoints.some(({ receivers }) => receivers.has(fn)) &&
      !inSession.isDead(fn) &&
      returnedBy(fn).some((result) => isAnswer(host, result) && differs(result)),
  );
});

/** Whether the callback skips the middleware within a session anyway, so that a request with none gains nothing. */
function skipsOnlySessions(host: Host, { fn, option }: Callback): boolean {
  return (
    /^(skip|unless|custom|allowList|ignore)/.test(option) && Boolean(inSessionReachabilityOf(host).resultOf(fn)?.value)
  );
}

const isPredicate = (host: Host, { fn, option }: Callback): boolean =>
  /^(skip|unless)/.test(option) ||
  [sessionlessReachabilityOf(host), inSessionReachabilityOf(host)].some(
    (reachability) => typeof reachability.resultOf(fn)?.value === 'boolean',
  );

/** Callbacks that may switch middleware off for a request with no session. */
export const callbacksSkippingMiddlewareOf = (host: Host): ts.Node[] =>
  sessionCallbacksOf(host)
    .filter((callback) => !callback.isForLogger && isPredicate(host, callback) && !skipsOnlySessions(host, callback))
    .map(({ fn }) => fn);

/** The limits on how often a session opens. Each request of a new client would count as an opening. */
export function openingLimitsOf(host: Host): ts.Node[] {
  const { program } = host;
  const { nodes } = new Region(program, openingCodeOf(host).certain);
  const calls = [...nodes].filter(
    (node) => isInvocation(node) && isLimiter(program, node.expression) && inSessionReachabilityOf(host).isDead(node),
  );
  const callbacks = sessionCallbacksOf(host).filter(({ isForLimiter, option }) => isForLimiter && !/key/i.test(option));
  return [...callbacks.map(({ fn }) => fn), ...calls.slice(0, 1)];
}
