// The calls that hand something to a log or to a telemetry service, known by the library's API.
import type { Value } from '../analysis/flow/cells.js';
import { ts } from '../engine/syntax/compiler.js';
import { isInvocation, keyOf, outermost, unwrap } from '../engine/syntax/nodes.js';
import { calleesOf } from './call-graph.js';
import { LOGGING_PACKAGES, libraryOf } from './libraries.js';
import { isLogCall } from './logging.js';
import type { Program } from './program.js';

const TELEMETRY_PACKAGES =
  /^(analytics-node|applicationinsights|dd-trace|elastic-apm-node|hot-shots|mixpanel|newrelic|node-statsd|posthog-node|prom-client|rollbar|toucan-js|workers-tagged-logger|@(amplitude|axiomhq|bugsnag|honeycombio|logtail|opentelemetry|rudderstack|segment|sentry)\/.*|@dynatrace\/(openkit-js|oneagent-sdk)|@vercel\/(analytics|otel))$/;

/** Some of those services also decide things, or give back what they were told. */
const DECIDES = /flag|feature|variant|experiment|config|baggage|inject|^(fetch|evaluate)/i;

/** Cloudflare's Analytics Engine is a binding, so only its one method tells it apart. */
const ANALYTICS_ENGINE = 'writeDataPoint';

const isOfTelemetry = (value: Value): boolean =>
  (value.kind === 'external' || value.kind === 'opaque') &&
  (LOGGING_PACKAGES.has(libraryOf(value)) || TELEMETRY_PACKAGES.test(libraryOf(value))) &&
  !/experiment/.test(libraryOf(value));

/** Whether a call only records its arguments. A function among them may still run. */
export function isTelemetryCall(program: Program, call: ts.Node): boolean {
  if (!isInvocation(call)) return false;
  const isOwn = calleesOf(program, [call]).some((fn) => !program.inTest(fn));
  // As the body of an arrow, the project's own `error(…)` may be making a result.
  if (isLogCall(call)) return !(isOwn && ts.isArrowFunction(outermost(call).parent));
  const member = keyOf(unwrap(call.expression));
  if (member === ANALYTICS_ENGINE) return !isOwn;
  const callees = program.flow
    .valuesOf(call.expression)
    .filter(({ kind, node }) => kind !== 'primitive' && !(node && program.inTest(node)));
  return (
    callees.length > 0 &&
    callees.every((callee) => isOfTelemetry(callee) && !DECIDES.test(member ?? callee.path.at(-1) ?? ''))
  );
}
