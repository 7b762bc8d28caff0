// Where a value was written down, followed back through variables, parameters and members.
import { closure, getOrCreate } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { contains, isAccess, isAssignment, isWritten, unwrap, type Invocation } from '../engine/syntax/nodes.js';
import { bindingOf } from '../engine/syntax/scopes.js';
import type { Cell } from './flow/cells.js';
import type { Analysed } from './analysed.js';

/** The cells that feed one, without those that only a type or a test accounts for. */
export function feedersOf(program: Analysed, { sources }: Cell): Cell[] {
  const feeders: Cell[] = [];
  sources.forEach((cell) => {
    if (!cell.node || !(ts.isTypeNode(cell.node) || program.inTest(cell.node))) feeders.push(cell);
  });
  return feeders;
}

/** The feeders, and the object that a member is read from. Use it for values whose members the flow analysis does not see. */
export function feedersAndWholeOf(program: Analysed, cell: Cell): Cell[] {
  const { node } = cell;
  const feeders = feedersOf(program, cell);
  if (node && isAccess(node)) return [...feeders, program.flow.cell(node.expression)];
  return node && ts.isBindingElement(node) ? [...feeders, program.flow.cell(node.parent)] : feeders;
}

export interface Feeding {
  /** All the cells behind some ends. */
  cells: Set<Cell>;
  /** Those of them that one feeds directly. */
  cellsAfter: (cell: Cell) => readonly Cell[];
  /** And those that it feeds by any path. */
  fedBy: (cell: Cell) => Set<Cell>;
}

export function feedingOf(ends: readonly Cell[], cellsBefore: (cell: Cell) => readonly Cell[]): Feeding {
  const fed = new Map<Cell, Cell[]>();
  const cells = closure(ends, (cell) => {
    const feeders = cellsBefore(cell);
    for (const feeder of feeders) getOrCreate(fed, feeder, () => []).push(cell);
    return feeders;
  });
  const cellsAfter = (cell: Cell): Cell[] => fed.get(cell) ?? [];
  return { cells, cellsAfter, fedBy: (start) => closure([start], cellsAfter) };
}

/** The expressions that a value can start from. `isStart` ends the search early. */
export const startsOf = (program: Analysed, source: ts.Node | Cell, isStart?: (node: ts.Node) => boolean): ts.Node[] =>
  acceptedStartsOf(program, source, () => true, isStart)!;

const cellOf = ({ flow }: Analysed, source: ts.Node | Cell): Cell => ('kind' in source ? flow.cell(source) : source);

/** Like `startsOf`, but it gives up at the first start that is not accepted, which often saves a walk through thousands. */
export function acceptedStartsOf(
  program: Analysed,
  source: ts.Node | Cell,
  isAccepted: (start: ts.Node, before: number) => boolean,
  isStart?: (node: ts.Node) => boolean,
): ts.Node[] | undefined {
  const starts: ts.Node[] = [];
  const reached = new Set([cellOf(program, source)]);
  for (const cell of reached) {
    const feeders = cell.node && isStart?.(cell.node) ? [] : feedersOf(program, cell);
    for (const feeder of feeders) reached.add(feeder);
    if (!cell.node || feeders.length > 0) continue;
    if (!isAccepted(cell.node, starts.length)) return undefined;
    starts.push(cell.node);
  }
  return starts;
}

function literalStartsOf(program: Analysed, source: ts.Node | Cell, most: number): ts.StringLiteralLike[] | undefined {
  if (!program.flow.valuesOf(source).every(({ kind }) => kind === 'string')) return undefined;
  const starts = acceptedStartsOf(program, source, (start, before) => ts.isStringLiteralLike(start) && before < most);
  return starts?.length ? (starts as ts.StringLiteralLike[]) : undefined;
}

/** The string literals that a value can be. Undefined if it can be anything else. */
export const literalsOf = (program: Analysed, source: ts.Node | Cell): ts.StringLiteralLike[] | undefined =>
  literalStartsOf(program, source, Infinity);

export const constantTextOf = (program: Analysed, node: ts.Node | undefined): string | undefined =>
  node && literalStartsOf(program, node, 1)?.[0]!.text;

/** What a variable was given by a statement on the way here, with no other assignment in between. */
export function lastAssignedTo(reference: ts.Node): ts.Node | undefined {
  const write = bindingOf(reference)?.references.findLast(
    (other) => other.end <= reference.pos && isWritten(other),
  )?.parent;
  const isOnTheWay =
    write &&
    isAssignment(write) &&
    write.operatorToken.kind === ts.SyntaxKind.EqualsToken &&
    ts.isExpressionStatement(write.parent) &&
    contains(write.parent.parent, reference) &&
    ts.isBlock(write.parent.parent);
  return isOnTheWay ? unwrap(write.right) : undefined;
}

export function hasOption({ flow }: Analysed, call: Invocation, position: number, key: string): boolean {
  const options = call.arguments?.[position];
  return options !== undefined && flow.lineageOf(options).some(({ declared }) => declared.has(key));
}
