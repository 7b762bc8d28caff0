// The edits that take dead code out.
import type { DeadCode, Fold, Merge } from './facts/dead-code.js';
import type { Leftovers } from '../../src/analysis/leftovers.js';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { contains, descendants, ownerOf } from '../../src/engine/syntax/nodes.js';
import { hoistBlock, keepOnly } from '../../src/engine/syntax/removal.js';
import { replace, replaceRange } from '../../src/engine/syntax/rewrite.js';
import { bindingOf, isGlobal } from '../../src/engine/syntax/scopes.js';
import { removeLeftovers } from '../../src/analysis/leftover-edits.js';

/** Whether the block declares a name that means something else outside it. */
function hidesName(block: ts.Block, leftovers: Leftovers): boolean {
  const isLeft = (node: ts.Node): node is ts.Identifier =>
    (bindingOf(node) !== undefined || isGlobal(node)) && !leftovers.isGone(node);
  const scopeOf = (declaration: ts.Node): ts.Node | undefined =>
    ts.findAncestor(declaration.parent, (outer) => ts.isBlock(outer) || ts.isFunctionLike(outer));
  const own = descendants(block)
    .filter(isLeft)
    .filter((name) => bindingOf(name)?.declarations.some((declaration) => scopeOf(declaration) === block));
  return descendants(ownerOf(block)).some(
    (node) => !contains(block, node) && isLeft(node) && own.some(({ text }) => text === node.text),
  );
}

export function foldEdits({ whole, kept }: Fold, leftovers: Leftovers): Edit[] {
  const { parent } = whole;
  if (!kept)
    return [
      ts.isIfStatement(parent) && parent.elseStatement === whole
        ? replaceRange(whole, parent.thenStatement.end, whole.end, '')
        : replace(whole, '{}'),
    ];
  const isInBlock = ts.isBlock(parent) || ts.isSourceFile(parent);
  return ts.isBlock(kept) && isInBlock && !hidesName(kept, leftovers)
    ? hoistBlock(whole as ts.Statement, kept)
    : keepOnly(whole, kept);
}

function mergeEdit({ declaration, assignment }: Merge): Edit {
  const type = declaration.type && !ts.isNewExpression(assignment.right) ? `: ${declaration.type.getText()}` : '';
  return replace(assignment.left, `const ${declaration.name.getText()}${type}`);
}

/** In a template, the count becomes part of the text. */
const countEdit = (count: ts.Node): Edit =>
  ts.isTemplateSpan(count.parent)
    ? replaceRange(count, count.pos - 2, count.parent.literal.getStart() + 1, '0')
    : replace(count, '0');

export function pruningEdits({ folds, merges, counts, leftovers }: DeadCode): Edit[] {
  const live = folds.filter(({ whole }) => !leftovers.isGone(whole));
  return [
    ...removeLeftovers(
      leftovers,
      live.flatMap((fold) => foldEdits(fold, leftovers)),
      live.map(({ whole }) => whole),
    ),
    ...merges.map(mergeEdit),
    ...counts.filter((count) => !leftovers.isGone(count)).map(countEdit),
  ];
}
