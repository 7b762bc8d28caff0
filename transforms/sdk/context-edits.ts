// The text edits of the `context` transform.
import { groupBy } from '../../src/engine/collections.js';
import type { Edit } from '../../src/engine/edits.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { accessOn, inTypeScript, invocationOf, keyOf, type Access } from '../../src/engine/syntax/nodes.js';
import {
  editedText,
  indentLines,
  insertAt,
  removeMembers,
  replace,
  replaceRange,
  wrap,
} from '../../src/engine/syntax/rewrite.js';
import { freeName } from '../../src/engine/syntax/scopes.js';
import { indentOf, quoted, startsLine, styleAt } from '../../src/engine/syntax/style.js';
import type { Fix } from '../../src/engine/transform.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { headerReadOn } from '../../src/mcp/sdk/context-headers.js';
import { CONTEXT_KEYS, hasMoved } from '../../src/mcp/sdk/context-keys.js';

/** Writes `path` in place of the member's name, be it `.name` or `['name']`. */
function replaceKey(access: Access, path: string): Edit {
  if (ts.isPropertyAccessExpression(access)) return replace(access.name, path);
  return replaceRange(access, access.expression.end, access.end, `${access.questionDotToken ? '?.' : '.'}${path}`);
}

/** `http` is undefined on stdio. Where v1 code would have thrown on a missing member, it has to throw still. */
function httpStep(access: Access): string {
  const next = accessOn(access) ?? invocationOf(access);
  const isRequired = next !== undefined && !('questionDotToken' in next && next.questionDotToken);
  return !isRequired ? 'http?.' : inTypeScript(access) ? 'http!.' : 'http.';
}

function needsParentheses(node: ts.Node): boolean {
  const { parent } = node;
  if (ts.isBinaryExpression(parent)) return parent.operatorToken.kind !== ts.SyntaxKind.EqualsToken;
  return (
    ts.isExpression(parent) &&
    !ts.isArrayLiteralExpression(parent) &&
    !ts.isArrowFunction(parent) &&
    !ts.isParenthesizedExpression(parent) &&
    !(ts.isCallExpression(parent) && parent.expression !== node)
  );
}

/** `headers['name']` becomes `headers.get('name')`. */
export function getHeader(header: Access): Edit[] {
  const { parent } = header;
  const hasFallback =
    ts.isBinaryExpression(parent) && parent.left === header && /^(\?\?|\|\|)$/.test(parent.operatorToken.getText());
  const read = replaceRange(
    header,
    header.expression.end,
    header.end,
    `.get(${quoted(styleAt(header), keyOf(header)!)})`,
  );
  if (hasFallback) return [read];
  return [
    read,
    ...(needsParentheses(header) ? wrap(header, '(', ' ?? undefined)') : wrap(header, '', ' ?? undefined')),
  ];
}

function regroupRequestInfo(project: Project, access: Access): Fix {
  const header = headerReadOn(access);
  if (header) return [replaceKey(access, `${httpStep(access)}req`), ...getHeader(header)];

  const helper = requestHelper(project, access, 'plainRequestInfo');
  const next = accessOn(access);
  const continuesChain = ts.isOptionalChain(access) && next?.expression === access && !next.questionDotToken;
  return [
    helper,
    replaceKey(access, 'http?.req'),
    ...wrap(access, `${helper.local}(`, continuesChain ? (ts.isPropertyAccessExpression(next) ? ')?' : ')?.') : ')'),
  ];
}

export function regroupAccess(project: Project, access: Access): Fix {
  const { group, key } = CONTEXT_KEYS.get(keyOf(access)!)!;
  if (key === 'req') return regroupRequestInfo(project, access);
  return [replaceKey(access, group === 'http' ? httpStep(access) + key : `${group}.${key}`)];
}

/** Gives a parameter a type, and the parentheses that an arrow function then needs. */
export function annotate(parameter: ts.ParameterDeclaration, type: string): Edit[] {
  const end = (parameter.questionToken ?? parameter.name).end;
  const isBare = ts.isArrowFunction(parameter.parent) && !parameter.parent.getChildren().some(isOpeningParenthesis);
  return isBare ? wrap(parameter, '(', `: ${type})`) : [insertAt(parameter, end, `: ${type}`)];
}

const isOpeningParenthesis = ({ kind }: ts.Node): boolean => kind === ts.SyntaxKind.OpenParenToken;

/** The web's `Request`, in a file that may have imported another. */
export const requestClassAt = (near: ts.Node): string =>
  freeName(near.getSourceFile(), 'Request') === 'Request' ? 'Request' : 'globalThis.Request';

type Member = ts.BindingElement | ts.ObjectLiteralElementLike;

/** The member under its v2 name, with the edits that lie inside it. */
function renamed(member: Member, isTall: boolean, inner: readonly Edit[]): string {
  const { key } = CONTEXT_KEYS.get(keyOf(member)!)!;
  if (ts.isBindingElement(member) && !member.initializer && member.name.getText() === key) return key;
  const name = (ts.isBindingElement(member) && member.propertyName) || member.name!;
  const isShorthand = ts.isShorthandPropertyAssignment(member) || (ts.isBindingElement(member) && !member.propertyName);
  const url = quoted(styleAt(member), 'http://localhost/');
  const request =
    key === 'req' && ts.isPropertyAssignment(member)
      ? wrap(member.initializer, `new ${requestClassAt(member)}(${url}, `, ')')
      : [];
  return editedText(member, [
    replace(name, isShorthand && key !== keyOf(member) ? `${key}: ${name.getText()}` : key),
    ...request,
    ...inner.filter(({ start, end }) => member.pos <= start && end <= member.end),
    ...(isTall ? indentLines(member, name.end, member.end) : []),
  ]);
}

/** Gathers the members of a pattern, a fake or a copy under `mcpReq` and `http`. A copy keeps the others of `copied`. */
export function regroup(
  braces: ts.ObjectBindingPattern | ts.ObjectLiteralExpression,
  inner: readonly Edit[] = [],
  copied?: ts.Node,
): Edit[] {
  const isPattern = ts.isObjectBindingPattern(braces);
  const members: readonly Member[] = isPattern ? braces.elements : braces.properties;
  const moved = members.filter((member) => hasMoved(keyOf(member)));
  const groups = groupBy(moved, (member) => CONTEXT_KEYS.get(keyOf(member)!)!.group);
  const edits = [...groups].map(([group, [first, ...others]]) => {
    const isTall = !isPattern && startsLine(first!);
    const parts = [
      ...(copied ? [`...${copied.getText()}.${group}`] : []),
      ...[first!, ...others].map((member) => renamed(member, isTall, inner)),
    ];
    const [indent, style] = [`\n${indentOf(first!)}`, styleAt(braces)];
    const list = isTall
      ? `{${parts.map((text) => indent + style.indent + text).join(',')}${style.trailingComma}${indent}}`
      : `{ ${parts.join(', ')} }`;
    return replace(first!, `${group}: ${list}${isPattern && group === 'http' ? ' = {}' : ''}`);
  });
  const later = [...groups.values()].flatMap(([, ...others]) => others);
  return [...edits, ...(later.length > 0 ? removeMembers(members, later) : [])];
}

/** v2 code reaches through `mcpReq` without a check, so even a fake with none of its members needs one. */
export function addEmptyRequest(fake: ts.ObjectLiteralExpression): Edit[] {
  const keys = fake.properties.map((member) => keyOf(member) ?? '');
  if (keys.some((key) => key === 'mcpReq' || CONTEXT_KEYS.get(key)?.group === 'mcpReq')) return [];
  const [first] = fake.properties;
  return [
    first
      ? insertAt(first, first.getStart(), `mcpReq: {},${startsLine(first) ? `\n${indentOf(first)}` : ' '}`)
      : insertAt(fake, fake.getStart() + 1, ' mcpReq: {} '),
  ];
}
