import { isTypeScript } from '../paths.js';
import { ts } from './compiler.js';

export type Invocation = ts.CallExpression | ts.NewExpression;
export type Access = ts.PropertyAccessExpression | ts.ElementAccessExpression;
type Wrapper = ts.ParenthesizedExpression | ts.AssertionExpression | ts.SatisfiesExpression | ts.NonNullExpression;

/** `parseSource` tells each node its file, as `getSourceFile` climbs the whole tree. */
export type Located = ts.Node & { source?: ts.SourceFile };

export const sourceOf = (node: Located): ts.SourceFile => node.source ?? node.getSourceFile();

export const fileOf = (node: ts.Node): string => sourceOf(node).fileName;

export const inTypeScript = (node: ts.Node): boolean => isTypeScript(fileOf(node));

export const isInvocation = (node: ts.Node): node is Invocation =>
  ts.isCallExpression(node) || ts.isNewExpression(node);

export const isAccess = (node: ts.Node): node is Access =>
  ts.isPropertyAccessExpression(node) || ts.isElementAccessExpression(node);

export const isInlineFunction = (node: ts.Node): node is ts.ArrowFunction | ts.FunctionExpression =>
  ts.isArrowFunction(node) || ts.isFunctionExpression(node);

export const isAssignment = (node: ts.Node): node is ts.AssignmentExpression<ts.AssignmentOperatorToken> =>
  ts.isBinaryExpression(node) &&
  node.operatorToken.kind >= ts.SyntaxKind.FirstAssignment &&
  node.operatorToken.kind <= ts.SyntaxKind.LastAssignment;

export const isEquality = (node: ts.Node): boolean =>
  ts.isBinaryExpression(node) && /^[=!]==?$/.test(node.operatorToken.getText());

/** What an expression is compared with, by an equality operator or as the label of a `case`. */
export function comparedWith(node: ts.Node): ts.Node | undefined {
  const outer = outermost(node);
  const { parent } = outer;
  if (ts.isCaseClause(parent)) return unwrap(parent.parent.parent.expression);
  return ts.isBinaryExpression(parent) && isEquality(parent)
    ? unwrap(parent.left === outer ? parent.right : parent.left)
    : undefined;
}

const isWrapper = (node: ts.Node): node is Wrapper =>
  ts.isParenthesizedExpression(node) ||
  ts.isAssertionExpression(node) ||
  ts.isSatisfiesExpression(node) ||
  ts.isNonNullExpression(node);

/** The expression inside parentheses, casts and `!`. */
export const unwrap = (node: ts.Node): ts.Node => (isWrapper(node) ? unwrap(node.expression) : node);

/** The expression with its parentheses, casts and `!`. */
export const outermost = (node: ts.Node): ts.Node =>
  isWrapper(node.parent) && node.parent.expression === node ? outermost(node.parent) : node;

export const hasModifier = (node: ts.Node, kind: ts.SyntaxKind): boolean =>
  ts.canHaveModifiers(node) && (ts.getModifiers(node)?.some((modifier) => modifier.kind === kind) ?? false);

export const literalText = (node: ts.Node | undefined): string | undefined =>
  node && ts.isStringLiteralLike(unwrap(node)) ? (unwrap(node) as ts.StringLiteralLike).text : undefined;

/** The name that an access reads or that a member declares, unless it is computed. */
export function keyOf(node: ts.Node): string | undefined {
  if (ts.isElementAccessExpression(node))
    return ts.isNumericLiteral(node.argumentExpression)
      ? node.argumentExpression.text
      : literalText(node.argumentExpression);
  if (ts.isQualifiedName(node)) return node.right.text;
  const name = (ts.isBindingElement(node) && node.propertyName) || (node as ts.NamedDeclaration).name;
  if (!name) return undefined;
  if (ts.isComputedPropertyName(name)) return literalText(name.expression);
  return ts.isMemberName(name) || ts.isStringLiteralLike(name) || ts.isNumericLiteral(name) ? name.text : undefined;
}

export interface MethodCall {
  call: ts.CallExpression;
  access: Access;
  receiver: ts.Expression;
  name: string;
}

/** `receiver.name(...)`, taken apart. */
export function methodCall(node: ts.Node): MethodCall | undefined {
  if (!ts.isCallExpression(node)) return undefined;
  const access = unwrap(node.expression);
  const name = keyOf(access);
  return isAccess(access) && name !== undefined ? { call: node, access, receiver: access.expression, name } : undefined;
}

/** The call or `new` that runs this expression. */
export function invocationOf(callee: ts.Node): Invocation | undefined {
  const outer = outermost(callee);
  return isInvocation(outer.parent) && outer.parent.expression === outer ? outer.parent : undefined;
}

/** The access that reads a member of this expression. */
export function accessOn(receiver: ts.Node): Access | undefined {
  const outer = outermost(receiver);
  return isAccess(outer.parent) && outer.parent.expression === outer ? outer.parent : undefined;
}

/** What a chain of accesses and calls starts from: the `res` of `res.status(400).end()`. */
export function rootOf(chain: ts.Node): ts.Node {
  const node = unwrap(chain);
  return isAccess(node) || ts.isCallExpression(node) || ts.isAwaitExpression(node) ? rootOf(node.expression) : node;
}

export const isArgument = (node: ts.Node): boolean => {
  const outer = outermost(node);
  return isInvocation(outer.parent) && outer.parent.expression !== outer;
};

/** Whether the expression is assigned to, counted up or down, or deleted. */
export function isWritten(target: ts.Node): boolean {
  const outer = outermost(target);
  const { parent } = outer;
  if (ts.isPrefixUnaryExpression(parent) || ts.isPostfixUnaryExpression(parent))
    return parent.operator === ts.SyntaxKind.PlusPlusToken || parent.operator === ts.SyntaxKind.MinusMinusToken;
  if (ts.isArrayLiteralExpression(parent)) return isWritten(parent);
  if (ts.isShorthandPropertyAssignment(parent) || ts.isPropertyAssignment(parent)) return isWritten(parent.parent);
  return ts.isDeleteExpression(parent) || (isAssignment(parent) && parent.left === outer);
}

export const memberNamed = (
  literal: ts.ObjectLiteralExpression,
  key: string,
): ts.ObjectLiteralElementLike | undefined => literal.properties.findLast((member) => keyOf(member) === key);

/** The expression, or the method, that a member of an object literal holds. */
export const valueOfMember = (member: ts.ObjectLiteralElementLike): ts.Node =>
  ts.isPropertyAssignment(member)
    ? member.initializer
    : ts.isShorthandPropertyAssignment(member)
      ? member.name
      : member;

/** What an object that is written out holds under a key. */
export function valueUnder(node: ts.Node | undefined, key: string): ts.Node | undefined {
  const member = node && ts.isObjectLiteralExpression(node) ? memberNamed(node, key) : undefined;
  return member && valueOfMember(member);
}

export const contains = (outer: ts.Node, inner: ts.Node): boolean =>
  outer.pos <= inner.pos && inner.end <= outer.end && sourceOf(outer) === sourceOf(inner);

/** The function that a node runs in, or the file for top-level code. */
export const ownerOf = (node: ts.Node): ts.Node =>
  ts.findAncestor(node.parent, ts.isFunctionLike) ?? node.getSourceFile();

export const bodyOf = (node: ts.Node): ts.ConciseBody | undefined =>
  ts.isFunctionLike(node) ? (node as ts.FunctionLikeDeclaration).body : undefined;

/** The node and its descendants. With `eagerOnly`, not what is inside the functions among them, nor types. */
export function descendants(root: ts.Node, eagerOnly = false): ts.Node[] {
  const found: ts.Node[] = [];
  const visit = (node: ts.Node): void => {
    if (eagerOnly && ts.isTypeNode(node) && !ts.isExpressionWithTypeArguments(node)) return;
    found.push(node);
    if (!(eagerOnly && ts.isFunctionLike(node))) ts.forEachChild(node, visit);
  };
  visit(root);
  return found;
}

export function returnedBy(fn: ts.Node): ts.Expression[] {
  const body = bodyOf(fn);
  if (!body) return [];
  return ts.isBlock(body)
    ? descendants(body, true)
        .filter(ts.isReturnStatement)
        .flatMap(({ expression }) => expression ?? [])
    : [body];
}

/** A node's code on one short line, for a message. */
export function excerpt(node: ts.Node): string {
  const text = node.getText().replace(/\s+/g, ' ');
  return `\`${text.length > 60 ? `${text.slice(0, 57)}...` : text}\``;
}

/** Without its blanks, to compare two pieces of code. */
export const squeezed = (node: ts.Node): string => node.getText().replace(/\s+/g, '');

/** A name, or a chain of members, which can be written twice. */
export const isRepeatable = (node: ts.Node): boolean =>
  ts.isIdentifier(node) ||
  node.kind === ts.SyntaxKind.ThisKeyword ||
  node.kind === ts.SyntaxKind.SuperKeyword ||
  ((isAccess(node) || ts.isNonNullExpression(node)) && isRepeatable(node.expression));

export const parametersOf = (fn: ts.Node): ts.ParameterDeclaration[] =>
  (fn as ts.SignatureDeclaration).parameters.filter(({ name }) => !(ts.isIdentifier(name) && name.text === 'this'));

export const isNothing = (node: ts.Node): boolean => /^(null|undefined)$/.test(node.getText());

/** An assignment of `null` or `undefined`, as shutdown code makes. */
export const isEmptying = (node: ts.Node): boolean => isAssignment(node) && isNothing(node.right);

/** The operands of a chain of `&&`. */
export function conjunctsOf(test: ts.Node): ts.Node[] {
  const node = unwrap(test);
  return ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.AmpersandAmpersandToken
    ? [node.left, node.right].flatMap(conjunctsOf)
    : [node];
}
