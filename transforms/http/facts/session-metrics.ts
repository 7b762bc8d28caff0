// Metrics and telemetry about sessions. A request that has none leaves them out, as it does their log lines.
import type { ts } from '../../../src/engine/syntax/compiler.js';
import { methodCall, squeezed } from '../../../src/engine/syntax/nodes.js';
import { isTelemetryCall } from '../../../src/mcp/telemetry-calls.js';
import type { Host } from './endpoints.js';
import { sessionlessReachabilityOf } from './reachability.js';

const OPPOSITES: Readonly<Record<string, string>> = {
  inc: 'dec',
  dec: 'inc',
  increment: 'decrement',
  decrement: 'increment',
  add: 'add',
};

/** A telemetry call that records something, and does not stop or reset the telemetry itself. */
export const onlyRecords = ({ program }: Host, node: ts.Node): boolean =>
  isTelemetryCall(program, node) &&
  !/^(shutdown|close|end|destroy|stop|reset|clear|remove)/i.test(methodCall(node)?.name ?? '');

/** `add` counts down when it is given a negative number. */
export const countsDown = (node: ts.Node): boolean =>
  /^dec/.test(methodCall(node)?.name ?? '') || /^-/.test(methodCall(node)?.call.arguments[0]?.getText() ?? '');

/** Whether a gauge is also moved the other way for a request with no session. Both steps then have to run. */
export function isBalanced(host: Host, step: ts.Node): boolean {
  const method = methodCall(step);
  const opposite = method && OPPOSITES[method.name];
  const gaugeOf = (call: ts.Node): string => squeezed(methodCall(call)!.receiver).replace(/\.labels\(.*/, '');
  return (
    opposite !== undefined &&
    host.nodes.some(
      (other) =>
        methodCall(other)?.name === opposite &&
        countsDown(other) !== countsDown(step) &&
        gaugeOf(other) === gaugeOf(step) &&
        !sessionlessReachabilityOf(host).isDead(other),
    )
  );
}
