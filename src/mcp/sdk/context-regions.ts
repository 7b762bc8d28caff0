// The handlers whose contexts meet, and so have to have the same layout.
import { closure, getOrCreate, memoize } from '../../engine/collections.js';
import type { ts } from '../../engine/syntax/compiler.js';
import { parametersOf } from '../../engine/syntax/nodes.js';
import type { Cell, Value } from '../../analysis/flow/cells.js';
import { functionsIn } from '../call-graph.js';
import type { Program } from '../program.js';
import type { UnsupportedUse } from './context-escapes.js';
import type { ContextReads } from './context-reads.js';
import { hasRole } from './roles.js';

/** A place that depends on the layout: a handler, a read, a copy or a boundary. */
interface Use {
  node: ts.Node;
  holders: Cell[];
  /** Whether a type of the SDK, which other handlers may have too, says what the layout is here. */
  hasSharedType?: boolean;
}

function usesOfHandlers(program: Program): Use[] {
  const { flow } = program;
  const isCallbackType = (value: Value): boolean => hasRole(value, 'callback-type');
  const typed = new Set([...flow.conformed].flatMap(([type, values]) => (isCallbackType(type) ? [...values] : [])));
  const handlers = program.model.handlerSites.map(({ handler, cell }) => ({
    node: handler,
    holders: functionsIn(program, cell)
      .flatMap(parametersOf)
      .map((parameter) => (parameter.dotDotDotToken ? flow.madeBy(parameter, 'list').contents : flow.cell(parameter))),
    hasSharedType: flow.valuesOf(cell).some((value) => typed.has(value) || isCallbackType(value)),
  }));
  const typedCalls = program.invocations
    .filter(({ expression }) => flow.valuesOf(expression).some(isCallbackType))
    .map((node) => ({ node, holders: node.arguments?.map((given) => flow.cell(given)) ?? [], hasSharedType: true }));
  return [...handlers, ...typedCalls];
}

/**
 * The handlers, and the uses among `others`, that have to keep v1's layout because of the unsupported uses. Undefined
 * unless the analysis has followed their contexts everywhere, and they share no type or fake with the rest.
 */
export function flatRegionOf(
  program: Program,
  uses: ContextReads,
  isContext: (value: Value) => boolean,
  unsupported: readonly UnsupportedUse[],
  others: readonly ts.Node[],
): Set<ts.Node> | undefined {
  const { flow } = program;
  const holds = memoize((cell: Cell) => flow.lineageOf(cell).some(isContext));
  if (!unsupported.every(({ holders }) => holders?.some(holds))) return undefined;
  // A copy has the layout of what was spread into it.
  const feedersOf = (cell: Cell): Cell[] =>
    [...cell.sources, ...flow.valuesOf(cell).map(({ bases }) => bases)].filter(holds);
  const upstreamOf = memoize(({ holders }: Use): Cell[] => [...closure(holders.filter(holds), feedersOf)]);
  const seeds = unsupported.map(({ node, holders }): Use => ({ node, holders: holders! }));
  const usesOfCell = new Map<Cell, Use[]>();
  for (const use of [
    ...usesOfHandlers(program),
    ...uses.reads.map(({ node, receiver }) => ({ node, holders: [receiver] })),
    ...others.map((node) => ({ node, holders: [flow.cell(node)] })),
  ])
    for (const cell of upstreamOf(use)) getOrCreate(usesOfCell, cell, () => []).push(use);
  const region = [...closure(seeds, (use) => upstreamOf(use).flatMap((cell) => usesOfCell.get(cell) ?? []))];
  const isSharedOutside = (cell: Cell): boolean =>
    (cell.node !== undefined && feedersOf(cell).length === 0) ||
    flow.lineageOf(cell).some((value) => uses.includes(value));
  return region.some((use) => use.hasSharedType || upstreamOf(use).some(isSharedOutside))
    ? undefined
    : new Set(region.map(({ node }) => node));
}
