// Our Prettier, made to print as the project's formatter does where the two are known to differ.
import type { Options } from 'prettier';
import semver from 'semver';
import { Revision, lineEndingOf, type Edit } from '../edits.js';
import { ts } from '../syntax/compiler.js';
import { allNodesOf, parseSource } from '../syntax/parse.js';
import { replace, replaceRange } from '../syntax/rewrite.js';
import { indentOf, startsLine } from '../syntax/style.js';

/** Before 3.9, a union that needs a line of its own has one for each member. */
function unionEdits(node: ts.Node): Edit[] {
  if (!ts.isUnionTypeNode(node) || !startsLine(node) || /^\||\n/.test(node.getText())) return [];
  if (!/([=:]|\b(as|satisfies|extends))$/.test(node.getSourceFile().text.slice(node.pos - 12, node.pos))) return [];
  return [replace(node, node.types.map((type) => `| ${type.getText()}`).join(`\n${indentOf(node)}`))];
}

/** Before 3.4, `??` gets no parentheses inside a conditional. */
function nullishEdits(node: ts.Node): Edit[] {
  if (!ts.isParenthesizedExpression(node) || !ts.isConditionalExpression(node.parent)) return [];
  const { expression } = node;
  const isBare = !/\n|\/\*/.test(node.getFullText().trim());
  if (!isBare || !ts.isBinaryExpression(expression) || expression.operatorToken.getText() !== '??') return [];
  return [node.getStart(), node.end - 1].map((at) => replaceRange(node, at, at + 1, ''));
}

/** Before 3.0, `es5` puts no comma after the last type parameter. */
function typeParameterEdits(node: ts.Node, { trailingComma }: Options): Edit[] {
  const list = (node as Partial<ts.SignatureDeclaration>).typeParameters;
  const isMultiline = list?.hasTrailingComma && startsLine(list[0]!);
  return isMultiline && trailingComma === 'es5' ? [replaceRange(node, list.end - 1, list.end, '')] : [];
}

/** Before 3.2, a conditional type starts on the line of its alias, as it still does in an annotation. */
async function conditionalAliasEdits(node: ts.Node, options: Options): Promise<Edit[]> {
  if (!ts.isTypeAliasDeclaration(node) || !ts.isSourceFile(node.parent)) return [];
  const { type } = node;
  if (!ts.isConditionalTypeNode(type) || !/^\s*\n\s*$/.test(type.getFullText().slice(0, type.getLeadingTriviaWidth())))
    return [];
  const head = node.getSourceFile().text.slice(node.getStart(), type.pos);
  if (head.includes('\n')) return [];
  const annotation = `${'let '.padEnd(head.length - 1, 'x')}:`;
  const { format } = await import('prettier');
  const laidOut = await format(`${annotation} ${type.getText()}`, options);
  return [replaceRange(node, type.pos, node.end, laidOut.slice(annotation.length).trimEnd())];
}

export interface Release {
  name: 'prettier' | '@biomejs/biome';
  version: string;
}

type Undo = (node: ts.Node, options: Options) => Edit[] | Promise<Edit[]>;

/** Each with the releases that print it the earlier way. */
const CHANGES: [ranges: Partial<Record<Release['name'], string>>, undo: Undo][] = [
  [{ prettier: '<3.2.0', '@biomejs/biome': '<2.3.8' }, conditionalAliasEdits],
  [{ prettier: '<3.9.0', '@biomejs/biome': '*' }, unionEdits],
  [{ prettier: '<3.4.0' }, nullishEdits],
  [{ prettier: '<3.0.0' }, typeParameterEdits],
];

/** `release` is the one to print like. */
export async function printed(file: string, text: string, options: Options, release?: Release): Promise<string> {
  const { format } = await import('prettier');
  const endOfLine = lineEndingOf(text) === '\n' ? 'lf' : 'crlf';
  const all: Options = { ...options, plugins: [], filepath: file, endOfLine };
  let result = await format(text, all);
  // One at a time, as a conditional type may have another of these in it.
  for (const [ranges, undo] of CHANGES) {
    const range = release && ranges[release.name];
    if (range === undefined || !semver.satisfies(release!.version, range)) continue;
    const nodes = allNodesOf(parseSource(file, result) as ts.SourceFile).filter(
      ({ flags }) => !(flags & ts.NodeFlags.JSDoc),
    );
    const edits: Edit[] = [];
    for (const node of nodes) edits.push(...(await undo(node, all)));
    result = new Revision(result, edits).text;
  }
  return result;
}
