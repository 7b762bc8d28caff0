// The small choices of layout that linters hold a project to. Each can be read off a node, and made at one.
import type { Edit } from '../edits.js';
import { ts } from '../syntax/compiler.js';
import { insertAt, replace, replaceRange, wrap } from '../syntax/rewrite.js';
import { indentOf, startsLine, styleAt } from '../syntax/style.js';

/** One place where code makes a choice. */
export interface Choice {
  /** The convention, as `family:case`. Where a project has no example of it, the other cases of its family decide. */
  topic: string;
  isYes: boolean;
  /** The characters that make the choice. It is ours if we wrote any of them. */
  offsets: number[];
  reverse(): Edit[];
}

const { SyntaxKind: Kind } = ts;

const textOf = (node: ts.Node): string => node.getSourceFile().text;

const isOneLine = (node: ts.Node): boolean => !node.getText().includes('\n');

const BRACED = new Map([
  [Kind.ObjectLiteralExpression, 'object'],
  [Kind.ObjectBindingPattern, 'object'],
  [Kind.NamedImports, 'import'],
  [Kind.NamedExports, 'import'],
  [Kind.TypeLiteral, 'type'],
  [Kind.MappedType, 'type'],
]);

function braceSpacing(node: ts.Node): Choice[] {
  const kind = BRACED.get(node.kind);
  if (!kind || /^\{\s*\}$/.test(node.getText())) return [];
  const text = textOf(node);
  const [start, end] = [node.getStart(), node.end - 1];
  const side = (brace: number, inner: number, gap: number): Choice[] => {
    const isYes = text[inner] === ' ';
    const reverse = (): Edit[] => [isYes ? replaceRange(node, inner, inner + 1, '') : insertAt(node, gap, ' ')];
    return [{ topic: `brace-spacing:${kind}`, isYes, offsets: [brace, ...(isYes ? [inner] : [])], reverse }];
  };
  const inside = text.slice(start + 1, end);
  return [
    ...(/^[ \t]*(\r?\n|\/[/*])/.test(inside) ? [] : side(start, start + 1, start + 1)),
    ...(/^[ \t]*$/.test(inside.slice(inside.lastIndexOf('\n') + 1)) ? [] : side(end, end - 1, end)),
  ];
}

function arrowParentheses(node: ts.Node): Choice[] {
  if (!ts.isArrowFunction(node) || node.parameters.length !== 1 || node.type || node.typeParameters) return [];
  const parameter = node.parameters[0]!;
  if (!/^[\w$]+$/.test(parameter.getText())) return [];
  const [start, text] = [parameter.getStart(), textOf(node)];
  const isYes = !text.slice(parameter.end, node.equalsGreaterThanToken.getStart()).match(/^\s*$/);
  if (isYes && (text[start - 1] !== '(' || text[parameter.end] !== ')')) return [];
  const reverse = (): Edit[] =>
    isYes ? [replaceRange(node, start - 1, parameter.end + 1, parameter.getText())] : wrap(parameter, '(', ')');
  const topic = `arrow-parentheses:${ts.isBlock(node.body) ? 'block' : 'expression'}`;
  return [{ topic, isYes, offsets: [isYes ? start - 1 : node.equalsGreaterThanToken.end - 1], reverse }];
}

function listOf(node: ts.Node): [topic: string, list: ts.NodeArray<ts.Node>] | undefined {
  if (ts.isObjectLiteralExpression(node)) return ['trailing-comma:literal', node.properties];
  if (ts.isArrayLiteralExpression(node) || ts.isObjectBindingPattern(node) || ts.isArrayBindingPattern(node))
    return ['trailing-comma:literal', node.elements];
  if (ts.isNamedImports(node) || ts.isNamedExports(node)) return ['trailing-comma:import', node.elements];
  if (ts.isFunctionLike(node)) return ['trailing-comma:call', node.parameters];
  const isCall = ts.isNewExpression(node) || (ts.isCallExpression(node) && node.expression.kind !== Kind.ImportKeyword);
  return isCall && node.arguments ? ['trailing-comma:call', node.arguments] : undefined;
}

function trailingComma(node: ts.Node): Choice[] {
  const [topic, list] = listOf(node) ?? [];
  const last = list?.at(-1);
  if (!last || (last as ts.BindingElement).dotDotDotToken || ts.isOmittedExpression(last)) return [];
  const close = /[ \t]*(\/\/.*)?\r?\n\s*[)\]}]/y;
  close.lastIndex = list!.end;
  if (!close.test(textOf(node))) return [];
  const isYes = list!.hasTrailingComma;
  const reverse = (): Edit[] => [
    isYes ? replaceRange(node, list!.end - 1, list!.end, '') : insertAt(node, last.end, ','),
  ];
  return [{ topic: topic!, isYes, offsets: [isYes ? list!.end - 1 : close.lastIndex - 1], reverse }];
}

const isElse = (node: ts.Node): boolean => ts.isIfStatement(node.parent) && node.parent.elseStatement === node;

/** Braces are only ever added. */
function bracesAroundBody(node: ts.Node): Choice[] {
  const { parent } = node;
  const isBody = ts.isIfStatement(parent)
    ? node !== parent.expression && !(isElse(node) && ts.isIfStatement(node))
    : ts.isIterationStatement(parent, false) && parent.statement === node;
  if (!isBody || (ts.isBlock(node) && node.statements.length !== 1)) return [];
  const isYes = ts.isBlock(node);
  const reverse = (): Edit[] => {
    const text = textOf(node);
    if (isYes || /\/[/*]/.test(text.slice(node.pos, node.getStart()))) return [];
    const outer = indentOf(parent);
    const inner = outer + styleAt(node).indent;
    const next = ts.isIfStatement(parent) && parent.thenStatement === node && parent.elseStatement;
    const end = next ? text.indexOf('else', node.end) : node.end;
    if (text.slice(node.end, end).trim() !== '') return [];
    const body = startsLine(node)
      ? node.getText()
      : node.getText().replace(/\n(?![\r\n])/g, `\n${inner.slice(outer.length)}`);
    if (!isOneLine(node) && node.getText().includes('`') && body !== node.getText()) return wrap(node, '{ ', ' }');
    return [replaceRange(node, node.pos, end, ` {\n${inner}${body}\n${outer}}${next ? ' ' : ''}`)];
  };
  return [{ topic: 'curly', isYes, offsets: [node.pos - 1], reverse }];
}

function spaceBeforeParameters(node: ts.Node): Choice[] {
  const isNamed = ts.isFunctionDeclaration(node) || ts.isMethodDeclaration(node) || ts.isConstructorDeclaration(node);
  if (!isNamed || (!node.name && !ts.isConstructorDeclaration(node))) return [];
  const open = node.parameters.pos - 1;
  const isYes = textOf(node)[open - 1] === ' ';
  const reverse = (): Edit[] => [isYes ? replaceRange(node, open - 1, open, '') : insertAt(node, open, ' ')];
  return [{ topic: 'space-before-parameters', isYes, offsets: [open], reverse }];
}

function commaBetweenMembers(node: ts.Node): Choice[] {
  const end = textOf(node)[node.end - 1];
  if (!ts.isTypeElement(node) || (end !== ';' && end !== ',')) return [];
  const isYes = end === ',';
  const reverse = (): Edit[] => [replaceRange(node, node.end - 1, node.end, isYes ? ';' : ',')];
  const topic = isOneLine(node.parent) ? 'member-comma:one-line' : 'member-comma:tall';
  return [{ topic, isYes, offsets: [node.end - 1], reverse }];
}

/** Whether `else`, `catch` and `finally` start a line after a closing brace. */
function keywordOnOwnLine(node: ts.Node): Choice[] {
  const { parent } = node;
  const isFollowed = ts.isIfStatement(parent)
    ? parent.thenStatement === node && parent.elseStatement
    : ts.isTryStatement(parent) && node.end < parent.end;
  const gap =
    isFollowed &&
    (ts.isBlock(node) || ts.isCatchClause(node)) &&
    /^\s+(?=\w)/.exec(textOf(node).slice(node.end, node.end + 200));
  if (!gap || isOneLine(node)) return [];
  const [isYes, end] = [gap[0].includes('\n'), node.end + gap[0].length];
  const reverse = (): Edit[] => [replaceRange(node, node.end, end, isYes ? ' ' : `\n${indentOf(parent)}`)];
  return [{ topic: 'keyword-on-own-line', isYes, offsets: [end], reverse }];
}

function operatorStartsLine(node: ts.Node): Choice[] {
  if (!ts.isBinaryExpression(node) || !/^(&&|\|\||\?\?)$/.test(node.operatorToken.getText())) return [];
  const gap = textOf(node).slice(node.left.end, node.right.getStart());
  const [, before, operator, after] = /^(\s*)(\S+)(\s*)$/.exec(gap) ?? [];
  if (!operator || !gap.includes('\n')) return [];
  const reverse = (): Edit[] => [replaceRange(node, node.left.end, node.right.getStart(), after! + operator + before!)];
  return [
    { topic: 'operator-starts-line', isYes: before!.includes('\n'), offsets: [node.operatorToken.end - 1], reverse },
  ];
}

function digitGroups(node: ts.Node): Choice[] {
  if (!ts.isNumericLiteral(node) || !/^[1-9][\d_]{4,}$/.test(node.getText()) || node.text.length < 5) return [];
  const isYes = node.getText().includes('_');
  const reverse = (): Edit[] => [replace(node, isYes ? node.text : node.text.replace(/\B(?=(\d{3})+$)/g, '_'))];
  return [{ topic: 'digit-groups', isYes, offsets: [node.end - 1], reverse }];
}

const READERS = [
  braceSpacing,
  arrowParentheses,
  trailingComma,
  bracesAroundBody,
  spaceBeforeParameters,
  commaBetweenMembers,
  keywordOnOwnLine,
  operatorStartsLine,
  digitGroups,
];

export const choicesAt = (node: ts.Node): Choice[] =>
  ts.isSourceFile(node) || ts.isIdentifier(node) || node.flags & ts.NodeFlags.JSDoc
    ? []
    : READERS.flatMap((read) => read(node));
