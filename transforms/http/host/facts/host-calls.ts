// What a call of another package's does, as far as a host's middleware is concerned.
import type { Value } from '../../../../src/analysis/flow/cells.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { isAccess, keyOf, methodCall, rootOf, unwrap, type Invocation } from '../../../../src/engine/syntax/nodes.js';
import { calleesOf } from '../../../../src/mcp/call-graph.js';
import { realValuesOf } from '../../../../src/mcp/constants.js';
import type { Program } from '../../../../src/mcp/program.js';
import { onlyComputes } from '../../../../src/mcp/purity.js';
import { isFrameworkParameter } from './call-code.js';

/** Packages for logs, traces and metrics. They report requests, so they may run for each round of a question. */
export const TELEMETRY_PACKAGE =
  /^(morgan|debug|bunyan|(express-)?(pino|winston)|prom-|express-prom|hot-shots|dd-trace|newrelic|@(opentelemetry|sentry)\/)|statsd|logger/;

export const RATE_LIMIT_PACKAGE = /rate-?limit|limiter|throttl|slow-down/i;

export function calleeNameOf(call: Invocation): string {
  const callee = unwrap(call.expression);
  return (ts.isIdentifier(callee) ? callee.text : keyOf(callee)) ?? '';
}

export const isOfPackage = (program: Program, call: Invocation, packages: RegExp): boolean =>
  realValuesOf(program, call.expression).some(({ module = '' }) => packages.test(module));

/** `next()`, `res.status(401).json(…)` or `c.res.headers.set(…)`, but not `req.db.release()`. */
export function isOnRequestOrResponse(program: Program, node: ts.Node): boolean {
  const part = unwrap(node);
  if (ts.isCallExpression(part)) {
    const callee = unwrap(part.expression);
    // What a getter hands out was put there by other code.
    const isTaken =
      isAccess(callee) && ts.isCallExpression(callee.expression) && keyOf(callee.expression.expression) === 'get';
    return !isTaken && isOnRequestOrResponse(program, isAccess(callee) ? callee.expression : callee);
  }
  if (isAccess(part))
    return (
      /^(re[qs]|raw|headers|socket|log)$/.test(keyOf(part) ?? '') && isOnRequestOrResponse(program, part.expression)
    );
  return isFrameworkParameter(program, rootOf(part));
}

const isHarmless = (callee: Value): boolean =>
  !/^(external|opaque)$/.test(callee.kind) ||
  onlyComputes(callee) ||
  /^(node:)?(crypto|path|url|util|os|async_hooks|perf_hooks|buffer|timers)\b/.test(callee.module ?? '');

/** Whether a call goes to another package for more than computation, the SDK, or the request and its response. */
export function goesOutside(program: Program, call: Invocation): boolean {
  if (call.expression.kind === ts.SyntaxKind.SuperKeyword || keyOf(methodCall(call)?.receiver ?? call) === 'headers')
    return false;
  if (ts.isNewExpression(call) || calleesOf(program, [call]).length > 0 || isOnRequestOrResponse(program, call))
    return false;
  if (/^(then|catch|finally|forEach|on|once|off|unref|(set|clear)(Timeout|Immediate))$/.test(calleeNameOf(call)))
    return false;
  const callees = realValuesOf(program, call.expression);
  return callees.length === 0 || !callees.every(isHarmless);
}

/** Judged by the verb that the callee's name starts with. */
export const readsOrChecks = (call: Invocation): boolean =>
  /^(get|find|read|list|has|is|select|count|exists|lookup|check|assert|validate|auth|parse|safeParse|decode|now|to)([A-Z]|$)|[vV]erify/.test(
    calleeNameOf(call),
  );

const WRITING_VERB =
  /^(h?(incr|decr)|insert|update|upsert|create$|save|charge|consume|deduct|debit|record|track|publish|append|[lr]push|[xz]add)|AndUpdate$/i;

export const writesRecord = (call: Invocation): boolean => WRITING_VERB.test(calleeNameOf(call));
