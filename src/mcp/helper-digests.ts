// Digests of a helper's code that no formatter changes. Released data holds them, so their form must stay as it is.
import { createHash } from 'node:crypto';
import { ts } from '../engine/syntax/compiler.js';
import { descendants, keyOf } from '../engine/syntax/nodes.js';
import { commentsWithin } from '../engine/syntax/rewrite.js';
import { bindingOf, isGlobal, isUseOfBinding } from '../engine/syntax/scopes.js';
import { OPTIONS_TYPE, parseHelper } from './helper-branches.js';
import type { Helper } from './helper-library.js';

/** The name that an identifier has in `runtime/`, or in the package that it is imported from. */
export type Naming = (identifier: ts.Identifier) => string;

const digest = (text: string): string => createHash('sha256').update(text).digest('base64url').slice(0, 12);

const wordsOf = (comment: string): string => comment.replace(/[\s*/]+/g, ' ').trim();

/** The types in JSDoc depend on the project, and do not count. */
const withoutTags = (comment: string): string =>
  comment.replace(/@(param|returns|template|type|overload|extends|private|protected)\b[^]*/, '');

export const commentDigestOf = (comment: string): string => digest(wordsOf(withoutTags(comment)));

/** The comments right above a node, with no blank line between. */
export function commentsAbove(node: ts.Node): ts.CommentRange[] {
  const { text } = node.getSourceFile();
  const ranges = ts.getLeadingCommentRanges(text, node.pos) ?? [];
  const isApart = ({ end }: ts.CommentRange, index: number): boolean =>
    /\n\s*\n/.test(text.slice(end, ranges[index + 1]?.pos ?? node.getStart()));
  return ranges.slice(ranges.findLastIndex(isApart) + 1);
}

export const commentTextsAbove = (node: ts.Node): string[] =>
  commentsAbove(node).map(({ pos, end }) => node.getSourceFile().text.slice(pos, end));

let kindNames: ReadonlyMap<unknown, string> | undefined;

/** By name, as the numbers differ between releases of the compiler. */
const nameOfKind = (kind: unknown): string =>
  (kindNames ??= new Map(
    Object.entries(ts.SyntaxKind).flatMap(([name, value]) => (/^(First|Last)[A-Z]/.test(name) ? [] : [[value, name]])),
  )).get(kind) ?? '';

/** Release 0.1 named these types directly, which the SDK has deprecated. */
function deprecatedNameOf({ objectType, indexType }: ts.IndexedAccessTypeNode, nameOf: Naming): string | undefined {
  if (!ts.isTypeReferenceNode(objectType) || !ts.isIdentifier(objectType.typeName)) return undefined;
  const [holder, key] = [nameOf(objectType.typeName), indexType.getText().slice(1, -1)];
  if (holder === 'SpecTypes') return key;
  return holder === 'McpServer' && key === 'server' ? 'Server' : undefined;
}

function shapeOf(node: ts.Node, nameOf: Naming): string {
  if (ts.isParenthesizedExpression(node)) return shapeOf(node.expression, nameOf);
  if (ts.isParenthesizedTypeNode(node)) return shapeOf(node.type, nameOf);
  if (ts.isEmptyStatement(node) || ts.isSemicolonClassElement(node) || node.kind === ts.SyntaxKind.ExportKeyword)
    return '';
  // A copy names a global so where its file has another meaning for the name.
  if (ts.isPropertyAccessExpression(node) && node.expression.getText() === 'globalThis')
    return shapeOf(node.name, nameOf);
  if (ts.isQualifiedName(node) && node.left.getText() === 'globalThis') return shapeOf(node.right, nameOf);
  const respelled = ts.isIndexedAccessTypeNode(node) && deprecatedNameOf(node, nameOf);
  if (respelled) return `TypeReference("${respelled}",)`;
  if (ts.isIdentifier(node)) return `${JSON.stringify(nameOf(node))},`;
  if (ts.isLiteralExpression(node) || ts.isTemplateLiteralToken(node) || ts.isPrivateIdentifier(node))
    return `${JSON.stringify(node.text)},`;
  let parts = '';
  ts.forEachChild(node, (child) => void (parts += shapeOf(child, nameOf)));
  // A linter may put braces around one statement.
  if (ts.isBlock(node) && node.statements.length === 1) return parts;
  const operator = nameOfKind((node as Partial<ts.PrefixUnaryExpression>).operator);
  const keyword = ts.isVariableDeclarationList(node) && node.flags & ts.NodeFlags.Const ? 'const' : '';
  return `${nameOfKind(node.kind)}${operator}${keyword}(${parts})`;
}

function digestOf(nodes: readonly ts.Node[], nameOf: Naming): string {
  const comments = nodes.flatMap((node) => [...commentTextsAbove(node), ...commentsWithin(node)]);
  return digest(nodes.map((node) => shapeOf(node, nameOf)).join('') + wordsOf(comments.map(withoutTags).join(' ')));
}

/** One for a declaration with its overloads. The type of the options, whose members come and go, has one for each. */
export function digestsOf(statements: readonly ts.Statement[], nameOf: Naming): string[] {
  const [first] = statements;
  return first && ts.isInterfaceDeclaration(first) && keyOf(first) === OPTIONS_TYPE
    ? first.members.map((member) => digestOf([member], nameOf))
    : [digestOf(statements, nameOf)];
}

/** What the users of a declaration rely on: all of it, unless it is a function. */
function headOf(statement: ts.Statement): ts.Node[] {
  const value = ts.isVariableStatement(statement) ? statement.declarationList.declarations[0]!.initializer : statement;
  return value && ts.isFunctionLike(value)
    ? [...(value.typeParameters ?? []), ...value.parameters, ...(value.type ? [value.type] : [])]
    : [statement];
}

/** The names of parameters, which no caller sees, count by their order. */
export function headDigestOf(statements: readonly ts.Statement[], nameOf: Naming): string {
  const heads = statements.flatMap(headOf);
  const parameters = heads
    .flatMap((head) => descendants(head))
    .flatMap((node) => (ts.isParameter(node) || ts.isTypeParameterDeclaration(node) ? node : []));
  const positionOf: Naming = (node) => {
    const position = parameters.findIndex((parameter) => bindingOf(node)?.declarations.includes(parameter));
    return position < 0 ? nameOf(node) : String(position);
  };
  return digest(heads.map((node) => shapeOf(node, positionOf)).join(''));
}

/** A helper of `runtime/` as it is written into a project, ready for the functions above. */
export function parsedHelper(helper: Helper, isTyped: boolean): [readonly ts.Statement[], Naming] {
  const { statements } = parseHelper(helper.comment + (isTyped ? helper.code : helper.javaScript.code));
  const importedAs = (node: ts.Identifier): string | undefined =>
    isGlobal(node) ? helper.imports.find(({ local }) => local === node.text)?.name : undefined;
  return [statements, (node) => importedAs(node) ?? node.text];
}

/** The digest of a helper's head, and of the heads of the helpers named there. */
export function signatureOf(helper: Helper, library: (name: string) => Helper | undefined): string {
  const heads = new Map<Helper, string>();
  const visit = (found: Helper | undefined): void => {
    if (!found || heads.has(found)) return;
    const [statements, nameOf] = parsedHelper(found, true);
    heads.set(found, headDigestOf(statements, nameOf));
    for (const node of statements.flatMap(headOf).flatMap((part) => descendants(part)))
      if (ts.isIdentifier(node) && !isUseOfBinding(node) && found.uses.includes(node.text)) visit(library(node.text));
  };
  visit(helper);
  return digest([...heads.values()].join());
}
