// What a value is made from. Unlike its origins, that leaves out whatever only decides whether code runs.
import { closure, searchFor } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { isInvocation, keyOf, methodCall } from '../engine/syntax/nodes.js';
import type { Cell } from './flow/cells.js';
import type { Analysed } from './analysed.js';
import { feedersOf } from './sources.js';

const KEEPS_RECEIVER = /^(replace(All)?|slice|substr(ing)?|split|trim(Start|End)?|match|toString|at|pop|join)$/;
const KEEPS_ARGUMENT = /^(String|URL|encodeURI(Component)?|exec)$/;

/** The operands whose text is still there, whole or in part, in the result. */
export function textPartsOf(node: ts.Node): readonly ts.Node[] {
  if (ts.isTemplateExpression(node)) return node.templateSpans.map(({ expression }) => expression);
  if (ts.isBinaryExpression(node))
    return node.operatorToken.kind === ts.SyntaxKind.PlusToken ? [node.left, node.right] : [];
  if (ts.isElementAccessExpression(node)) return ts.isNumericLiteral(node.argumentExpression) ? [node.expression] : [];
  if (ts.isBindingElement(node)) return ts.isArrayBindingPattern(node.parent) ? [node.parent] : [];
  if (!isInvocation(node)) return [];
  const method = methodCall(node);
  if (method && KEEPS_RECEIVER.test(method.name)) return [method.receiver];
  const name = ts.isIdentifier(node.expression) ? node.expression.text : keyOf(node.expression);
  return KEEPS_ARGUMENT.test(name ?? '') ? (node.arguments ?? []) : [];
}

/** The operands that a result is computed from. An object is not computed from what it merely holds. */
export function operandsOf(node: ts.Node): readonly ts.Node[] {
  if (ts.isBindingElement(node)) return [node.parent];
  if (ts.isCallExpression(node)) return [node.expression, ...node.arguments];
  if (ts.isElementAccessExpression(node)) return [node.expression, node.argumentExpression];
  if (ts.isPropertyAccessExpression(node)) return [node.expression];
  if (ts.isPrefixUnaryExpression(node)) return [node.operand];
  if (ts.isConditionalExpression(node)) return [node.condition];
  return ts.isBinaryExpression(node) ? [node.left, node.right] : textPartsOf(node);
}

type PartsOf = (node: ts.Node) => readonly ts.Node[];

const cellsOf = ({ flow }: Analysed, nodes: readonly ts.Node[]): Cell[] => nodes.map((node) => flow.cell(node));

const cellsBefore = (program: Analysed, cell: Cell, partsOf: PartsOf): Cell[] =>
  feedersOf(program, cell).concat(cell.node ? cellsOf(program, partsOf(cell.node)) : []);

/** The expressions that flow into these, and into the parts of each in turn. */
export function ingredientsOf(program: Analysed, values: readonly ts.Node[], partsOf: PartsOf = () => []): ts.Node[] {
  const cells = closure(cellsOf(program, values), (cell) => cellsBefore(program, cell, partsOf));
  return [...cells].flatMap(({ node }) => node ?? []);
}

/** Returns a test of whether some expressions have a wanted ingredient. Repeated tests share their work. */
export function searchForIngredient(
  program: Analysed,
  isWanted: (node: ts.Node) => boolean,
  partsOf: PartsOf,
): (values: readonly ts.Node[]) => boolean {
  const search = searchFor<Cell>(
    ({ node }) => node !== undefined && isWanted(node),
    (cell) => cellsBefore(program, cell, partsOf),
  );
  return (values) => search(cellsOf(program, values));
}
