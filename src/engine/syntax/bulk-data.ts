// Large constant literals, such as embedded JSON schemas and fixtures. Deep inside them there is nothing to migrate.
import { memoize } from '../collections.js';
import { ts } from './compiler.js';

const MIN_LENGTH = 20_000;
/** A list of tools has a tool, its schema, the schema's `properties`, one property and that one's `items`. */
const OPEN_DEPTH = 6;

const { TrueKeyword, FalseKeyword, NullKeyword } = ts.SyntaxKind;

const partsOf = (node: ts.Node): readonly ts.Node[] | undefined =>
  ts.isArrayLiteralExpression(node)
    ? node.elements
    : ts.isObjectLiteralExpression(node)
      ? node.properties.map((member) =>
          ts.isPropertyAssignment(member) && !ts.isComputedPropertyName(member.name) ? member.initializer : member,
        )
      : undefined;

const isConstant = (node: ts.Node): boolean =>
  partsOf(node)?.every(isConstant) ??
  (ts.isPrefixUnaryExpression(node)
    ? ts.isNumericLiteral(node.operand)
    : ts.isLiteralExpression(node) || [TrueKeyword, FalseKeyword, NullKeyword].includes(node.kind));

/** The literals whose insides are not analysed. */
export const bulkDataOf = memoize((source: ts.SourceFile): ReadonlySet<ts.Node> => {
  const found = new Set<ts.Node>();
  const descend = (node: ts.Node, depth: number): void => {
    const parts = partsOf(node) ?? [];
    if (depth < OPEN_DEPTH) for (const part of parts) descend(part, depth + 1);
    else if (parts.length > 0) found.add(node);
  };
  const visit = (node: ts.Node): void => {
    if (node.end - node.pos < MIN_LENGTH) return;
    if (isConstant(node)) descend(node, 0);
    else ts.forEachChild(node, visit);
  };
  visit(source);
  return found;
});
