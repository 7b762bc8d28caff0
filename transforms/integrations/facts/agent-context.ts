// Where the `ctx` of an `McpAgent` goes. The helper that replaces its Durable Object has only `waitUntil`.
import { closure, getOrCreate, memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { accessOn, keyOf } from '../../../src/engine/syntax/nodes.js';
import { calleesOf, classesMadeBy } from '../../../src/mcp/call-graph.js';
import type { Cell, Value } from '../../../src/analysis/flow/cells.js';
import type { Program } from '../../../src/mcp/program.js';
import { feedersOf } from '../../../src/analysis/sources.js';

interface Sinks {
  /** Each cell that code looks into or hands to another package, with the places that do. */
  uses: Map<Cell, ts.Node[]>;
  /** For each cell on the way to those, the cells that it feeds. */
  fed: Map<Cell, Cell[]>;
}

/** Of its `context`, the Sentry client for Workers uses only `waitUntil`. */
const onlyWaitsUntil = ({ kind, module, path }: Value): boolean =>
  kind === 'external' && module === 'toucan-js' && path.join() === 'Toucan';

const stateTypesOf = memoize(({ nodes }: Program): ts.Node[] =>
  nodes.filter((node) => ts.isTypeReferenceNode(node) && /\bDurableObjectState$/.test(node.typeName.getText())),
);

const sinksOf = memoize((program: Program): Sinks => {
  const { flow } = program;
  const { uses, fed }: Sinks = { uses: new Map(), fed: new Map() };
  const note = (cell: Cell, node: ts.Node): unknown =>
    program.inTest(node) || getOrCreate(uses, cell, () => []).push(node);
  const partsOf = (cell: Cell): Cell[] =>
    flow.lineageOf(cell).flatMap(({ kind, contents }) => (kind === 'object' || kind === 'list' ? contents : []));
  for (const { node, receiver, key } of flow.reads) if (key !== 'waitUntil') note(receiver, node);
  const handedOut = new Set<Cell>();
  const areNew = (cells: Cell[]): Cell[] => cells.filter((cell) => !handedOut.has(cell));
  for (const call of program.invocations) {
    if (program.inTest(call) || calleesOf(program, [call]).length > 0 || classesMadeBy(program, call).length > 0)
      continue;
    if (flow.valuesOf(call.expression).some(onlyWaitsUntil)) continue;
    const given = (call.arguments ?? []).map((argument) => flow.cell(argument));
    for (const cell of closure(areNew(given), (whole) => areNew(partsOf(whole)))) {
      handedOut.add(cell);
      note(cell, call);
    }
  }
  for (const node of program.nodes)
    if (ts.isSpreadAssignment(node) || (ts.isElementAccessExpression(node) && keyOf(node) === undefined))
      note(flow.cell(node.expression), node);
  for (const { parent } of stateTypesOf(program)) note(flow.cell(parent), parent);
  closure(uses.keys(), (cell) => {
    const feeders = feedersOf(program, cell);
    for (const feeder of feeders) getOrCreate(fed, feeder, () => []).push(cell);
    return feeders;
  });
  return { uses, fed };
});

/** The first place that may need more of this `ctx` than `waitUntil`: a read, another package or a declared type. */
export function widerUseOf(program: Program, context: ts.Node): ts.Node | undefined {
  const access = accessOn(context);
  if (access) return keyOf(access) === 'waitUntil' ? undefined : access;
  const { uses, fed } = sinksOf(program);
  const carriers = closure([program.flow.cell(context)], (cell) => fed.get(cell) ?? []);
  // No value passes through an alias or an interface, so where those apply is not known.
  const isUnfollowed = (type: ts.Node): boolean =>
    !program.inTest(type) &&
    !ts.isParameter(type.parent) &&
    !ts.isPropertyDeclaration(type.parent) &&
    program.inGroupOf(context, type);
  return [...carriers].flatMap((cell) => uses.get(cell) ?? [])[0] ?? stateTypesOf(program).find(isUnfollowed)?.parent;
}
