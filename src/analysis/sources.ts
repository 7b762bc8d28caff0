// Where a value was written down, followed back through variables, parameters and members.
import { closure } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { contains, isAccess, isAssignment, isWritten, unwrap, type Invocation } from '../engine/syntax/nodes.js';
import { bindingOf } from '../engine/syntax/scopes.js';
import type { Cell } from './flow/cells.js';
import type { Analysed } from './analysed.js';

/** The cells that feed one, without those that only a type or a test accounts for. */
export const feedersOf = (program: Analysed, { sources }: Cell): Cell[] =>
  [...sources].filter(({ node }) => !node || !(ts.isTypeNode(node) || program.inTest(node)));

/** Also the object that a member is read or destructured from, for a value whose members the flow analysis does not see. */
export function feedersAndWholeOf(program: Analysed, cell: Cell): Cell[] {
  const { node } = cell;
  const feeders = feedersOf(program, cell);
  if (node && isAccess(node)) return [...feeders, program.flow.cell(node.expression)];
  return node && ts.isBindingElement(node) ? [...feeders, program.flow.cell(node.parent)] : feeders;
}

/** The expressions that a value can start from. `isStart` ends the search early. */
export function startsOf(program: Analysed, source: ts.Node | Cell, isStart?: (node: ts.Node) => boolean): ts.Node[] {
  const next = (cell: Cell): Cell[] => (cell.node && isStart?.(cell.node) ? [] : feedersOf(program, cell));
  return [...closure(['kind' in source ? program.flow.cell(source) : source], next)].flatMap((cell) =>
    cell.node && next(cell).length === 0 ? [cell.node] : [],
  );
}

/** The string literals that a value can be. Undefined if it can be anything else. */
export function literalsOf(program: Analysed, source: ts.Node | Cell): ts.StringLiteralLike[] | undefined {
  const starts = startsOf(program, source);
  const isOnlyText = program.flow.valuesOf(source).every(({ kind }) => kind === 'string');
  return isOnlyText && starts.length > 0 && starts.every(ts.isStringLiteralLike) ? starts : undefined;
}

export function constantTextOf(program: Analysed, node: ts.Node | undefined): string | undefined {
  const [first, ...others] = (node && literalsOf(program, node)) ?? [];
  return others.length === 0 ? first?.text : undefined;
}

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
