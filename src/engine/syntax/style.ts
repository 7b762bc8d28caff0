import { groupBy, memoize } from '../collections.js';
import { isTypeScript } from '../paths.js';
import { ts } from './compiler.js';
import { nodesOf } from './parse.js';

export interface Style {
  indent: string;
  quote: string;
  /** `;` or nothing. */
  semicolon: string;
  /** `,` or nothing: what follows the last member of a list that has one member on each line. */
  trailingComma: string;
  modules: 'esm' | 'commonjs';
}

const mostly = (votes: boolean[], otherwise: boolean): boolean =>
  votes.length === 0 ? otherwise : votes.filter(Boolean).length * 2 >= votes.length;

export const lineStartAt = (text: string, offset: number): number =>
  offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;

export function indentAt(text: string, offset: number): string {
  const blanks = /[ \t]*/y;
  blanks.lastIndex = lineStartAt(text, offset);
  return blanks.exec(text)![0];
}

export const indentOf = (node: ts.Node): string => indentAt(node.getSourceFile().text, node.getStart());

export const startsLine = (node: ts.Node): boolean =>
  node.getSourceFile().text.slice(node.pos, node.getStart()).includes('\n');

/** The commonest step from the line of a block or a list to the lines in it. */
const indentStepOf = memoize((source: ts.SourceFile): string | undefined => {
  const steps = nodesOf(source)
    .filter(
      (node) =>
        (ts.isStatement(node) || ts.isClassElement(node) || ts.isObjectLiteralElement(node)) &&
        !ts.isSourceFile(node.parent) &&
        !(node.flags & ts.NodeFlags.JSDoc) &&
        startsLine(node),
    )
    .map((node) => indentOf(node).slice(indentOf(node.parent).length));
  return [...groupBy(steps.filter(Boolean), (step) => step)].sort(([, a], [, b]) => b.length - a.length)[0]?.[0];
});

const neighbours = new WeakMap<ts.SourceFile, () => Iterable<ts.SourceFile>>();
const predecessors = new WeakMap<ts.SourceFile, ts.SourceFile>();

/** A file that indents nothing is indented like the first of these that does. */
export const setNeighbours = (source: ts.SourceFile, find: () => Iterable<ts.SourceFile>): void =>
  void neighbours.set(source, find);

/** A file keeps the style that it was read with, whatever the edits bring in. */
export const setPredecessor = (source: ts.SourceFile, earlier: ts.SourceFile): void =>
  void predecessors.set(source, predecessors.get(earlier) ?? earlier);

/** A file before any edit. */
export const asRead = (source: ts.SourceFile): ts.SourceFile => predecessors.get(source) ?? source;

function indentFor(source: ts.SourceFile): string {
  const own = indentStepOf(source);
  if (own) return own;
  for (const other of neighbours.get(source)?.() ?? []) if (indentStepOf(other)) return indentStepOf(other)!;
  return '  ';
}

export const styleOf: (source: ts.SourceFile) => Style = memoize((source) => {
  const earlier = predecessors.get(source);
  if (earlier) return styleOf(earlier);
  const nodes = nodesOf(source).filter((node) => !(node.flags & ts.NodeFlags.JSDoc));
  const statements = nodes.filter(
    (node) => ts.isVariableStatement(node) || ts.isExpressionStatement(node) || ts.isImportDeclaration(node),
  );
  const multilineObjects = nodes
    .filter(ts.isObjectLiteralExpression)
    .filter(({ properties }) => properties[0] && startsLine(properties[0]));
  const usesEsm = isTypeScript(source.fileName) || /\.mjs$/i.test(source.fileName) || ts.isExternalModule(source);
  return {
    indent: indentFor(source),
    quote: mostly(
      nodes.filter(ts.isStringLiteral).map((literal) => source.text[literal.end - 1] === "'"),
      true,
    )
      ? "'"
      : '"',
    semicolon: mostly(
      statements.map(({ end }) => source.text[end - 1] === ';'),
      true,
    )
      ? ';'
      : '',
    trailingComma: mostly(
      multilineObjects.map(({ properties }) => properties.hasTrailingComma),
      true,
    )
      ? ','
      : '',
    modules: usesEsm ? 'esm' : 'commonjs',
  };
});

export const styleAt = (node: ts.Node): Style => styleOf(node.getSourceFile());

export function quoted({ quote }: Pick<Style, 'quote'>, text: string): string {
  const escaped = JSON.stringify(text).slice(1, -1);
  return quote === '"'
    ? `"${escaped}"`
    : `'${escaped.replace(/\\.|'/g, (found) => (found === "'" ? "\\'" : found === '\\"' ? '"' : found))}'`;
}

/** An object with a line for each member. */
export const block = (members: readonly string[], { indent, trailingComma }: Style): string =>
  `{${members.map((member) => `\n${member}`.replaceAll('\n', `\n${indent}`)).join(',')}${trailingComma}\n}`;
