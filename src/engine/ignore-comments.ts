import { memoize } from './collections.js';
import { ts } from './syntax/compiler.js';
import { nodesOf } from './syntax/parse.js';

const MARKER = /(?:\/\/|\/\*)[ \t]*mcp-migrate-ignore\b((?:[ \t,]+[a-z][\w-]*)*)/gi;

interface IgnoredRange {
  start: number;
  end: number;
  /** Empty for every transform. */
  ids: string[];
}

/** A comment after code covers its line. On a line of its own it covers the statement or member that follows. */
const ignoredRanges = memoize((source: ts.SourceFile): IgnoredRange[] => {
  const { text } = source;
  if (!/mcp-migrate-ignore/i.test(text)) return [];
  const ranges = new Map<number, IgnoredRange>();
  for (const node of nodesOf(source)) {
    if (ts.isSourceFile(node)) continue;
    const comments = [
      ...(ts.getLeadingCommentRanges(text, node.pos) ?? []),
      ...(ts.getTrailingCommentRanges(text, node.pos) ?? []),
      ...(ts.getTrailingCommentRanges(text, node.end) ?? []),
    ];
    for (const { pos, end } of comments) {
      const [marker] = text.slice(pos, end).matchAll(MARKER);
      if (!marker || ranges.has(pos)) continue;
      const lineStart = text.lastIndexOf('\n', pos) + 1;
      const ids = marker[1]!
        .toLowerCase()
        .split(/[\s,]+/)
        .filter(Boolean);
      ranges.set(
        pos,
        text.slice(lineStart, pos).trim() ? { start: lineStart, end: pos, ids } : { start: end, end: node.end, ids },
      );
    }
  }
  return [...ranges.values()];
});

export const isIgnoredByComment = (source: ts.SourceFile, offset: number, transform: string): boolean =>
  ignoredRanges(source).some(
    ({ start, end, ids }) => start <= offset && offset < end && (ids.length === 0 || ids.includes(transform)),
  );
