// The comments that give mcp-migrate an instruction, and the code that each one covers.
import { memoize } from './collections.js';
import { ts } from './syntax/compiler.js';
import { allNodesOf } from './syntax/parse.js';

const MARKER = /(?:\/\/|\/\*+)[ \t]*mcp-migrate(-ignore\b|[ \t]*:)[ \t,]*((?:[a-z][\w-]*(?:[ \t,]+[a-z][\w-]*)*)?)/gi;

export interface Marker {
  /** `mcp-migrate-ignore …`, or `mcp-migrate: …`. */
  kind: 'ignore' | 'decision';
  words: string[];
  /** Where the comment itself starts. */
  position: number;
  start: number;
  end: number;
}

/** A comment after code covers its line. On a line of its own it covers the statement or member that follows. */
export const markersOf = memoize((source: ts.SourceFile): Marker[] => {
  const { text } = source;
  if (!/mcp-migrate(-ignore|[ \t]*:)/i.test(text)) return [];
  const markers = new Map<number, Marker>();
  for (const node of allNodesOf(source)) {
    if (ts.isSourceFile(node)) continue;
    const comments = [
      ...(ts.getLeadingCommentRanges(text, node.pos) ?? []),
      ...(ts.getTrailingCommentRanges(text, node.pos) ?? []),
      ...(ts.getTrailingCommentRanges(text, node.end) ?? []),
    ];
    for (const { pos, end } of comments) {
      const [match] = text.slice(pos, end).matchAll(MARKER);
      if (!match || markers.has(pos)) continue;
      const lineStart = text.lastIndexOf('\n', pos) + 1;
      markers.set(pos, {
        kind: match[1]!.endsWith(':') ? 'decision' : 'ignore',
        words: match[2]!.toLowerCase().match(/[\w-]+/g) ?? [],
        position: pos,
        ...(text.slice(lineStart, pos).trim() ? { start: lineStart, end: pos } : { start: end, end: node.end }),
      });
    }
  }
  return [...markers.values()];
});

export const markersAt = (source: ts.SourceFile, offset: number, wanted: Marker['kind']): Marker[] =>
  markersOf(source).filter(({ kind, start, end }) => kind === wanted && start <= offset && offset < end);

/** An ignore comment that names no transform stands for all of them. */
export const isIgnoredByComment = (source: ts.SourceFile, offset: number, transform: string): boolean =>
  markersAt(source, offset, 'ignore').some(({ words }) => words.length === 0 || words.includes(transform));
