import type { ts } from 'ts-morph';
import { unique } from '../engine/collections.js';
import type { Edit } from '../engine/edits.js';
import { removeAll, removeFile, tidied } from '../engine/syntax/removal.js';
import { insertAt } from '../engine/syntax/rewrite.js';
import type { UnusedCode } from './unused-code.js';

/** The edits that take out what a sweep found. `others` are further deletions, in the files of `near`. */
export function removeUnusedCode(
  unusedCode: UnusedCode,
  others: readonly Edit[] = [],
  near: readonly ts.Node[] = [],
): Edit[] {
  const removed = [...unusedCode.removed].filter((node) => !unusedCode.isGone(node.parent));
  const unused = [...unusedCode.unusedParameters].filter(
    (parameter) => !unusedCode.isGone(parameter) && !parameter.name.getText().startsWith('_'),
  );
  const sources = unique([...removed, ...near].map((node) => node.getSourceFile()));
  return [
    ...[...unusedCode.files].map(removeFile),
    ...tidied(sources, [...removeAll(removed), ...others]),
    // `wraps` puts the underscore after a parenthesis that another edit adds at the same place.
    ...unused.map(({ name }) => ({ ...insertAt(name, name.getStart(), '_'), wraps: 1 })),
  ];
}
