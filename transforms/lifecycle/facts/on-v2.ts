// Whether the servers around some code have moved to SDK v2. A test may still name v1, in a mock that has no effect.
import type { ts } from '../../../src/engine/syntax/compiler.js';
import { fileOf } from '../../../src/engine/syntax/nodes.js';
import type { Program } from '../../../src/mcp/program.js';
import { isV1 } from '../../../src/mcp/sdk/routes.js';

export function isOnV2({ graph }: Program, node: ts.Node): boolean {
  const file = fileOf(node);
  return (
    !graph.usesV1(file) ||
    graph.groupOf(file).every((member) => graph.isTest(member) || !graph.modulesNamedBy(member).some(isV1))
  );
}
