import { isTypeScript } from '../paths.js';
import type { Unreadable } from '../read.js';
import { ts } from './compiler.js';

const MAX_DEPTH = 600;

/** Two fields that the parser fills and its public types leave out. */
type Parsed = ts.SourceFile & { parseDiagnostics: ts.DiagnosticWithLocation[] };
type Documented = ts.Node & { jsDoc?: ts.JSDoc[] };

const nodeLists = new WeakMap<ts.SourceFile, ts.Node[]>();

/** Every node of a file, JSDoc included, parents first. */
export const nodesOf = (source: ts.SourceFile): readonly ts.Node[] => nodeLists.get(source)!;

export function nodesOfAll(sources: readonly ts.SourceFile[]): ts.Node[] {
  const nodes: ts.Node[] = [];
  for (const source of sources) for (const node of nodesOf(source)) nodes.push(node);
  return nodes;
}

function listNodes(source: ts.SourceFile): ts.Node[] {
  const nodes: ts.Node[] = [];
  let depth = 0;
  const visit = (node: Documented): void => {
    if (++depth > MAX_DEPTH) throw new RangeError('too deep');
    nodes.push(node);
    node.jsDoc?.forEach(visit);
    ts.forEachChild(node, visit);
    depth--;
  };
  visit(source);
  return nodes;
}

export function parseSource(file: string, text: string): ts.SourceFile | Unreadable {
  const kind = isTypeScript(file) ? (/x$/i.test(file) ? ts.ScriptKind.TSX : ts.ScriptKind.TS) : ts.ScriptKind.JSX;
  try {
    const source = ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true, kind) as Parsed;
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
