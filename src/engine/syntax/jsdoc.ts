// Says in JSDoc what a declaration of TypeScript says in its syntax.
import { ts } from './compiler.js';
import { descendants, hasModifier } from './nodes.js';
import { editedText, replace } from './rewrite.js';
import { bindingOf, isGlobal } from './scopes.js';

/** How JSDoc names something that the code does not declare: `import('zod').ZodType`. */
export type Qualifier = (name: string) => string;

export function typeText(type: ts.Node, qualify: Qualifier): string {
  const edits = descendants(type).flatMap((node) => {
    // A tag does not see the parameters of its function.
    const [queried] = (ts.isTypeQueryNode(node) && bindingOf(node.exprName)?.declarations) || [];
    if (queried && ts.isParameter(queried)) return replace(node, typeText(queried.type!, qualify));
    return isGlobal(node) ? replace(node, qualify(node.text)) : [];
  });
  return editedText(type, edits)
    .replace(/\/\*[^]*?\*\//g, '')
    .replace(/\s+/g, ' ')
    .replace(/(?<=[(<[]) |,? (?=[)>\]])|;(?= \})/g, '');
}

const templateTags = (parameters: readonly ts.TypeParameterDeclaration[] = [], qualify: Qualifier): string[] =>
  parameters.map(({ name, constraint, default: otherwise }) => {
    const bound = constraint ? `{${typeText(constraint, qualify)}} ` : '';
    return `@template ${bound}${otherwise ? `[${name.text}=${typeText(otherwise, qualify)}]` : name.text}`;
  });

/** A pattern has no name, and the compiler matches its tag by position. */
function nameOf({ name, type }: ts.ParameterDeclaration, position: number): string {
  if (ts.isIdentifier(name)) return name.text;
  const word = type && ts.isTypeReferenceNode(type) && /[A-Z][a-z]+$/.exec(type.typeName.getText())?.[0];
  return word ? word.toLowerCase() : position === 0 ? 'given' : 'options';
}

function signatureTags(signature: ts.SignatureDeclaration, qualify: Qualifier): string[] {
  const parameters = signature.parameters.flatMap((parameter, position) => {
    const name = nameOf(parameter, position);
    const isOptional = parameter.questionToken ?? parameter.initializer;
    return parameter.type ? `@param {${typeText(parameter.type, qualify)}} ${isOptional ? `[${name}]` : name}` : [];
  });
  const result = signature.type ? [`@returns {${typeText(signature.type, qualify)}}`] : [];
  return [...templateTags(signature.typeParameters, qualify), ...parameters, ...result];
}

function variableTags({ type, initializer }: ts.VariableDeclaration, qualify: Qualifier): string[] {
  if (type) return [`@type {${typeText(type, qualify)}}`];
  return initializer && ts.isFunctionLike(initializer) ? signatureTags(initializer, qualify) : [];
}

const VISIBILITIES = { private: ts.SyntaxKind.PrivateKeyword, protected: ts.SyntaxKind.ProtectedKeyword };

/** The tags that go above a node. Those of a function that a variable holds go above the variable. */
export function tagsOf(node: ts.Node, qualify: Qualifier): string[] {
  if (ts.isVariableStatement(node)) return variableTags(node.declarationList.declarations[0]!, qualify);
  if (ts.isClassDeclaration(node)) {
    const parent = node.heritageClauses?.find(({ token }) => token === ts.SyntaxKind.ExtendsKeyword)?.types[0];
    return [
      ...templateTags(node.typeParameters, qualify),
      ...(parent ? [`@extends {${typeText(parent, qualify)}}`] : []),
    ];
  }
  const visibility = Object.entries(VISIBILITIES).flatMap(([word, kind]) =>
    hasModifier(node, kind) ? `@${word}` : [],
  );
  if (ts.isPropertyDeclaration(node))
    return [...visibility, ...(node.type ? [`@type {${typeText(node.type, qualify)}}`] : [])];
  const isFunction = ts.isFunctionLike(node) && !ts.isVariableDeclaration(node.parent);
  return isFunction ? [...visibility, ...signatureTags(node, qualify)] : [];
}

/** The lines of a comment, without its marks. */
export const linesOfComment = (comment: string): string[] =>
  comment
    .replace(/^\s*\/\*\*|\*\/\s*$/g, '')
    .split('\n')
    .map((line) => line.replace(/^\s*\*? ?/, '').trimEnd())
    .filter(Boolean);

export const jsDocOf = (lines: readonly string[], indent = ''): string =>
  lines.length === 1 ? `/** ${lines[0]} */` : ['/**', ...lines.map((line) => ` * ${line}`), ' */'].join(`\n${indent}`);

function propertyTag(member: ts.PropertySignature, qualify: Qualifier): string {
  const [name, type] = [member.name.getText(), typeText(member.type!, qualify)];
  const words = linesOfComment(member.getFullText().slice(0, member.getLeadingTriviaWidth()));
  return [`@property {${type}}`, member.questionToken ? `[${name}]` : name, ...words].join(' ');
}

export function typedefTags(type: ts.InterfaceDeclaration | ts.TypeAliasDeclaration, qualify: Qualifier): string[] {
  const typedef = (text: string, ...more: string[]): string[] => [
    ...templateTags(type.typeParameters, qualify),
    `@typedef {${text}} ${type.name.text}`,
    ...more,
  ];
  if (ts.isTypeAliasDeclaration(type)) return typedef(typeText(type.type, qualify));
  const parents = type.heritageClauses?.flatMap(({ types }) => types.map((parent) => typeText(parent, qualify))) ?? [];
  const properties = type.members.filter(ts.isPropertySignature);
  if (parents.length === 0 && properties.length === type.members.length)
    return typedef('object', ...properties.map((member) => propertyTag(member, qualify)));
  return typedef([...parents, `{ ${type.members.map((member) => typeText(member, qualify)).join(' ')} }`].join(' & '));
}
