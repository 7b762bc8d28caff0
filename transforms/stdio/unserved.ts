// Servers and transports that no `connect` accounts for.
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { manual, type Observation } from '../../src/engine/transform.js';
import type { Program } from '../../src/mcp/program.js';
import { isV2 } from '../../src/mcp/sdk/routes.js';
import { connectionsOf, entriesOf, isStdioTransport, pinnedEntriesOf, serversOf } from '../../src/mcp/serving.js';
import { MESSAGES } from './messages.js';

export function reportUnserved(program: Program): Observation[] {
  const served = [...connectionsOf(program), ...entriesOf(program), ...pinnedEntriesOf(program)];
  const elsewhere = served.filter(({ servers }) => servers.length === 0).map(({ call }) => call);
  return serversOf(program)
    .filter((server) => isV2(server.module) && !served.some(({ servers }) => servers.includes(server)))
    .filter(({ node }) => !elsewhere.some((call) => program.inGroupOf(call, node!)))
    .map(({ node }) => manual(node!, MESSAGES['not-served']()));
}

/** A relay starts the transport itself, and hands its messages on. */
export function reportRelays(program: Program): Observation[] {
  const serving = new Set([...connectionsOf(program), ...entriesOf(program)].map(({ call }) => fileOf(call)));
  return program
    .callsOfMethod(['start'], 'transport')
    .filter(({ call, owners }) => owners.some(isStdioTransport) && !program.inTest(call))
    .filter(({ call }) => !program.graph.groupOf(fileOf(call)).some((file) => serving.has(file)))
    .map(({ call }) => manual(call, MESSAGES['raw-transport']()));
}
