// The uses of the handshake that only logs and telemetry would miss.
import { memoize } from '../../../src/engine/collections.js';
import type { ts } from '../../../src/engine/syntax/compiler.js';
import { invocationOf } from '../../../src/engine/syntax/nodes.js';
import { getterReadsOf, hooksOf } from '../../../src/mcp/hooks.js';
import type { Program } from '../../../src/mcp/program.js';
import { onlyFeedsTelemetry, reachesOnlyTelemetry } from '../../../src/mcp/telemetry-flow.js';

/** Reads of the client, and `oninitialized` hooks. */
export const recordedHandshakeOf = memoize((program: Program): ts.Node[] => {
  const reads = getterReadsOf(program).filter(({ node }) => {
    const call = invocationOf(node);
    return call && reachesOnlyTelemetry(program, call);
  });
  const hooks = hooksOf(program).filter(
    ({ name, functions }) =>
      name === 'oninitialized' && functions.length > 0 && functions.every((fn) => onlyFeedsTelemetry(program, fn)),
  );
  return [...reads, ...hooks].map(({ node }) => node);
});
