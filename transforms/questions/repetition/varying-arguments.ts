// The SDK parses the arguments in each round, so a schema's random default differs each time.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { isArgument, keyOf } from '../../../src/engine/syntax/nodes.js';
import { deepReachOf, eagerNodesOf } from '../../../src/mcp/call-graph.js';
import { realValuesOf, startUpOf } from '../../../src/mcp/constants.js';
import { originsOf } from '../../../src/mcp/origins.js';
import type { Program } from '../../../src/mcp/program.js';
import { variesByCall } from '../../../src/mcp/purity.js';

/** The use of the time or of a random value in a schema, if the argument that it fills is among `shown`. */
export function varyingArgumentOf(program: Program, schema: ts.Node, shown: ReadonlySet<ts.Node>): ts.Node | undefined {
  const keys = new Set([...shown].map(keyOf));
  const fillsShown = (node: ts.Node): boolean => {
    const field = ts.findAncestor(node, ts.isPropertyAssignment);
    return field !== undefined && keys.has(keyOf(field));
  };
  const varies = (node: ts.Node): boolean => ts.isExpression(node) && realValuesOf(program, node).some(variesByCall);
  // What is called while the schema is built runs once. A callback runs on each parse.
  const callbacks = originsOf(program, [schema], [], startUpOf(program)).nodes.filter(
    (node) => isArgument(node) && fillsShown(node),
  );
  return callbacks
    .flatMap((callback) => [
      callback,
      ...[...deepReachOf(program, program.flow.functionsOf(callback))].flatMap(eagerNodesOf),
    ])
    .find(varies);
}
