import { memoize } from '../collections.js';
import type { Range } from '../edits.js';
import { isTypeScript } from '../paths.js';
import type { Unreadable } from '../read.js';
import { bulkDataOf } from './bulk-data.js';
import { ts } from './compiler.js';
import { sourceOf, type Located } from './nodes.js';

const MAX_DEPTH = 600;

/** Two fields that the parser fills and its public types leave out. */
type Parsed = ts.SourceFile & { parseDiagnostics: ts.DiagnosticWithLocation[] };
type Documented = Located & { jsDoc?: ts.JSDoc[] };

const nodeLists = new WeakMap<ts.SourceFile, ts.Node[]>();

/** Every node of a file, JSDoc included, parents first. */
export const allNodesOf = (source: ts.SourceFile): readonly ts.Node[] => nodeLists.get(source)!;

/** The lines that we pasted into a file. Like another package's code, they are known by their names, and not analysed. */
export const pastedRangeOf = memoize(({ text }: ts.SourceFile): Range | undefined => {
  const found = /^\/\/ ?#region .*written by mcp-migrate[^]*?^\/\/ ?#endregion\b.*/m.exec(text);
  return found ? { start: found.index, end: found.index + found[0].length } : undefined;
});

export function isPasted(node: ts.Node): boolean {
  const range = pastedRangeOf(sourceOf(node));
  return range !== undefined && node.parent !== undefined && range.start < node.end && node.end < range.end;
}

/** The nodes of a file's own code, without the insides of bulk data. */
export const nodesOf = memoize((source: ts.SourceFile): readonly ts.Node[] => {
  const own = pastedRangeOf(source) ? allNodesOf(source).filter((node) => !isPasted(node)) : allNodesOf(source);
  const bulk = bulkDataOf(source);
  let last: ts.Node | undefined;
  const isOutside = (node: ts.Node): boolean => {
    if (last && last.pos < node.pos && node.end < last.end) return false;
    if (bulk.has(node)) last = node;
    return true;
  };
  return bulk.size > 0 ? own.filter(isOutside) : own;
});

export const nodesOfAll = (sources: readonly ts.SourceFile[]): ts.Node[] =>
  ([] as ts.Node[]).concat(...sources.map(nodesOf));

/** It also gives each node its parent, for which the parser would take a walk of its own. */
function listNodes(source: ts.SourceFile): ts.Node[] {
  const nodes: ts.Node[] = [];
  const above: ts.Node[] = [];
  const visit = (node: Documented): void => {
    (node as { parent: ts.Node | undefined }).parent = above.at(-1);
    node.source = source;
    if (above.push(node) > MAX_DEPTH) throw new RangeError('too deep');
    nodes.push(node);
    node.jsDoc?.forEach(visit);
    ts.forEachChild(node, visit);
    above.pop();
  };
  visit(source);
  return nodes;
}

/** In TypeScript, only a link in JSDoc counts as a use of a name. */
const OPTIONS = { languageVersion: ts.ScriptTarget.Latest, jsDocParsingMode: ts.JSDocParsingMode.ParseForTypeErrors };

export function parseSource(file: string, text: string): ts.SourceFile | Unreadable {
  const kind = isTypeScript(file) ? (/x$/i.test(file) ? ts.ScriptKind.TSX : ts.ScriptKind.TS) : ts.ScriptKind.JSX;
  try {
    const source = ts.createSourceFile(file, text, OPTIONS, false, kind) as Parsed;
    const [problem] = source.parseDiagnostics;
    if (problem) {
      const detail = `has a syntax error (${ts.flattenDiagnosticMessageText(problem.messageText, ' ').replace(/\.$/, '')})`;
      return { defect: 'syntax-error', detail, text, offset: problem.start };
    }
    nodeLists.set(source, listNodes(source));
    return source;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return { defect: 'too-deep', detail: `is nested more than ${MAX_DEPTH} levels deep`, text };
  }
}
