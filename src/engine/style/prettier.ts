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
  const isTall = list?.hasTrailingComma && startsLine(list[0]!);
  return isTall && trailingComma === 'es5' ? [replaceRange(node, list.end - 1, list.end, '')] : [];
}

const CHANGES: [before: string, undo: (node: ts.Node, options: Options) => Edit[]][] = [
  ['3.9.0', unionEdits],
  ['3.4.0', nullishEdits],
  ['3.0.0', typeParameterEdits],
];

/** `release` is the release of Prettier to print like. */
export async function printed(file: string, text: string, options: Options, release?: string): Promise<string> {
  const { format } = await import('prettier');
  const endOfLine = lineEndingOf(text) === '\n' ? 'lf' : 'crlf';
  const ours = await format(text, { ...options, plugins: [], filepath: file, endOfLine });
  const undone = CHANGES.filter(([before]) => release && semver.lt(release, before));
  if (undone.length === 0) return ours;
  const nodes = allNodesOf(parseSource(file, ours) as ts.SourceFile).filter(
    ({ flags }) => !(flags & ts.NodeFlags.JSDoc),
  );
  return new Revision(
    ours,
    undone.flatMap(([, undo]) => nodes.flatMap((node) => undo(node, options))),
  ).text;
}
