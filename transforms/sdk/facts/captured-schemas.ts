// The schemas that a test takes from its test double for `registerTool` or `registerPrompt`.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { accessOn, isAccess, isArgument, keyOf, methodCall } from '../../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../../src/engine/syntax/parse.js';
import type { Program } from '../../../src/mcp/program.js';
import { SCHEMA_KEYS } from './schema-sites.js';
import { RecordedCalls } from './recorded-calls.js';
import type { Suite } from './doubles.js';
import { assertionOn } from './assertions.js';
import { valueUsesOf } from './test-value-uses.js';

export interface CapturedSchemas {
  /** The accesses, and the elements of patterns, that surely read a schema from a recorded call. */
  reads: ts.Node[];
  /** Those that may, as a configuration goes where it cannot be followed. */
  possibleReads: ts.Node[];
  /** The members of expected objects that say what a registered schema is. */
  expected: ts.PropertyAssignment[];
}

const isOfSchema = (node: ts.Node): boolean => SCHEMA_KEYS.includes(keyOf(node) ?? '');

/** The schemas in an expected configuration, be that inside `expect.objectContaining`. */
function schemasIn(expected: ts.Node | undefined): ts.PropertyAssignment[] {
  if (expected && methodCall(expected)) return schemasIn(methodCall(expected)!.call.arguments[0]);
  return expected && ts.isObjectLiteralExpression(expected)
    ? expected.properties.filter(ts.isPropertyAssignment).filter(isOfSchema)
    : [];
}

export function capturedSchemasOf(program: Program, { doubles, sources }: Suite): CapturedSchemas {
  const { lists, picks, expectations, unclear } = new RecordedCalls(doubles);
  const { ends, shared } = valueUsesOf([
    ...lists.flatMap(([, config]) => (config && !ts.isOmittedExpression(config) ? config.name : [])),
    ...picks.filter((pick) => keyOf(pick) === '1'),
  ]);
  const members = ends.flatMap((end): readonly ts.Node[] =>
    ts.isObjectBindingPattern(end) ? end.elements : [accessOn(end) ?? []].flat(),
  );
  const reads = shared.length > 0 ? [] : members.filter(isOfSchema);
  const isLost =
    unclear.length + shared.length > 0 ||
    ends.some((end) => !ts.isObjectBindingPattern(end) && !accessOn(end) && !assertionOn(end));
  const isOwnData = (node: ts.Node): boolean =>
    isAccess(node) && program.flow.valuesOf(node.expression).some(({ kind }) => kind === 'instance');
  const others = isLost ? sources.flatMap(nodesOf).filter((node) => isOfSchema(node) && !reads.includes(node)) : [];
  return {
    reads,
    possibleReads: others.filter((node) => (isAccess(node) || ts.isBindingElement(node)) && !isOwnData(node)),
    expected: [
      ...expectations.flatMap(({ expected }) => schemasIn(expected[1])),
      ...ends.flatMap((end) => schemasIn(assertionOn(end)?.expected[0])),
      ...others
        .filter(ts.isPropertyAssignment)
        .filter(
          ({ parent }) =>
            isArgument(parent) && /^(to[A-Z]|objectContaining)/.test(methodCall(parent.parent)?.name ?? ''),
        ),
    ],
  };
}
