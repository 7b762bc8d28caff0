// What a value is made from. Unlike its origins, that leaves out whatever only decides whether code runs.
import { closure } from '../engine/collections.js';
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

/** The expressions that flow into these, and into the parts of each in turn. */
export function ingredientsOf(
  program: Analysed,
  values: readonly ts.Node[],
  partsOf: (node: ts.Node) => readonly ts.Node[] = () => [],
): ts.Node[] {
  const cellsOf = (nodes: readonly ts.Node[]): Cell[] => nodes.map((node) => program.flow.cell(node));
  const cells = closure(cellsOf(values), (cell) => [
    ...feedersOf(program, cell),
    ...(cell.node ? cellsOf(partsOf(cell.node)) : []),
  ]);
  return [...cells].flatMap(({ node }) => node ?? []);
}
