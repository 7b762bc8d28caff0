// Turns a declaration of ours into JavaScript, with its types in JSDoc. It knows only the syntax that `runtime/` uses.
import { Revision, type Edit } from '../edits.js';
import { ts } from './compiler.js';
import { jsDocOf, linesOfComment, tagsOf, typeText, typedefTags, type Qualifier } from './jsdoc.js';
import { hasModifier } from './nodes.js';
import { parseSource } from './parse.js';
import { insertAt, removeRange, replaceRange, wrap } from './rewrite.js';
import { indentOf, startsLine } from './style.js';

export interface JavaScript {
  /** With the types of the declaration's head. For a type, this is all. */
  comment: string;
  code: string;
  /** The same code with the types inside it, which only a compiler needs. */
  checkedCode: string;
}

type Typed = Partial<
  Pick<ts.MethodDeclaration, 'type' | 'typeParameters' | 'questionToken'> & Pick<ts.CallExpression, 'typeArguments'>
>;

const { SyntaxKind: Kind } = ts;

const TYPE_MODIFIERS = [Kind.AbstractKeyword, Kind.PrivateKeyword, Kind.ProtectedKeyword, Kind.ReadonlyKeyword];

const isOnlyForTypes = (node: ts.Node): boolean =>
  (ts.isClassElement(node) && [Kind.AbstractKeyword, Kind.DeclareKeyword].some((kind) => hasModifier(node, kind))) ||
  (ts.isHeritageClause(node) && node.token === Kind.ImplementsKeyword);

/** Removes what a node itself has of TypeScript. */
function erasuresAt(node: ts.Node): Edit[] {
  const { text } = node.getSourceFile();
  const cut = (start: number, end: number): Edit => replaceRange(node, start, end, '');
  if (TYPE_MODIFIERS.includes(node.kind)) return [cut(node.getStart(), node.end + 1)];
  if (ts.isAsExpression(node)) return [cut(node.expression.end, node.end)];
  // The compiler asks for the word, and linters of JavaScript forbid it.
  if (ts.isReturnStatement(node) && node.expression?.getText() === 'undefined')
    return [cut(node.expression.pos, node.expression.end)];
  const { type, typeParameters, typeArguments, questionToken } = node as Typed;
  const list = typeParameters ?? typeArguments;
  return [
    ...(list ? [cut(list.pos - 1, text.indexOf('>', list.end) + 1)] : []),
    ...(type ? [cut(questionToken?.pos ?? type.pos - 1, type.end)] : []),
  ];
}

function annotationsAt(node: ts.Node, qualify: Qualifier): Edit[] {
  const cast = (type: string): Edit[] => wrap(node, `/** @type {${type}} */ (`, ')');
  if (ts.isAsExpression(node)) return cast(typeText(node.type, qualify));
  if (ts.isNewExpression(node) && node.typeArguments && !(node.parent as ts.VariableDeclaration).type) {
    const given = node.typeArguments.map((type) => typeText(type, qualify));
    return cast(`${typeText(node.expression, qualify)}<${given.join(', ')}>`);
  }
  const tags = ts.isSourceFile(node.parent) ? [] : tagsOf(node, qualify);
  if (tags.length === 0) return [];
  const isAbove = startsLine(node) && !ts.isExpression(node);
  const text = isAbove ? `${jsDocOf(tags, indentOf(node))}\n${indentOf(node)}` : `/** ${tags.join(' ')} */ `;
  return [insertAt(node, node.getStart(), text)];
}

function withoutTypes(declaration: ts.Node, annotate: (node: ts.Node) => Edit[]): string {
  const edits: Edit[] = [];
  const { text } = declaration.getSourceFile();
  const visit = (node: ts.Node): void => {
    if (ts.isTypeParameterDeclaration(node) || (ts.isTypeNode(node) && !ts.isExpressionWithTypeArguments(node))) return;
    if (isOnlyForTypes(node)) return void edits.push(removeRange(node, node.getStart(undefined, true), node.end));
    edits.push(...annotate(node), ...erasuresAt(node));
    ts.forEachChild(node, visit);
  };
  visit(declaration);
  return new Revision(text, edits).text.slice(declaration.getStart()).trim();
}

/** `typeScript` is one declaration, with its overloads, and `comment` is what stands above it. */
export function toJavaScript(comment: string, typeScript: string, qualify: Qualifier): JavaScript {
  const { statements } = parseSource('declaration.ts', typeScript) as ts.SourceFile;
  const declaration = statements.at(-1)!;
  const isType = ts.isInterfaceDeclaration(declaration) || ts.isTypeAliasDeclaration(declaration);
  const blocks = [
    ...statements.slice(0, -1).map((overload) => {
      const tags = tagsOf(overload, qualify);
      const isTemplate = (tag: string): boolean => tag.startsWith('@template');
      return [...tags.filter(isTemplate), '@overload', ...tags.filter((tag) => !isTemplate(tag))];
    }),
    [...linesOfComment(comment), ...(isType ? typedefTags(declaration, qualify) : tagsOf(declaration, qualify))],
  ];
  return {
    comment: blocks.flatMap((lines) => (lines.length > 0 ? `${jsDocOf(lines)}\n` : [])).join(''),
    code: isType ? '' : withoutTypes(declaration, () => []),
    checkedCode: isType ? '' : withoutTypes(declaration, (node) => annotationsAt(node, qualify)),
  };
}
