// The edits that treat further methods as a list treats one that it has.
import type { Edit } from '../../../src/engine/edits.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { descendants, fileOf, inTypeScript, isInvocation, keyOf, unwrap } from '../../../src/engine/syntax/nodes.js';
import { appendMembers, editedText, insertAt, replace, wrap } from '../../../src/engine/syntax/rewrite.js';
import { indentOf, quoted, startsLine, styleAt } from '../../../src/engine/syntax/style.js';
import type { Program } from '../../../src/mcp/program.js';
import { regExpOf, type MethodList } from './facts/method-lists.js';

function extendPattern({ entry }: MethodList, methods: readonly string[]): Edit[] {
  const text = entry.getText();
  const names = methods.map((method) => method.replace('/', '\\/'));
  const beside = text.replace(/(?<=[(|:]initialize)(?=[|)])/, names.map((name) => `|${name}`).join(''));
  const isMatched = methods.every((method) => regExpOf(beside)?.test(method));
  return [replace(entry, isMatched ? beside : `/${names.map((name) => `^${name}$|`).join('')}${text.slice(1)}`)];
}

/** Puts further tests beside one, in parentheses where the operator around it would bind them otherwise. */
function extendTest(test: ts.Node, operator: string, added: readonly string[]): Edit[] {
  const { parent } = test;
  const isBound = ts.isBinaryExpression(parent)
    ? parent.operatorToken.getText() !== operator
    : ts.isPrefixUnaryExpression(parent);
  const gap =
    ts.isBinaryExpression(parent) && !isBound && startsLine(test) && startsLine(parent.right)
      ? `\n${indentOf(parent.right)}`
      : ' ';
  const text = added.map((other) => ` ${operator}${gap}${other}`).join('');
  return isBound ? wrap(test, '(', `${text})`) : [insertAt(test, test.end, text)];
}

/** Undefined where the entry cannot be written twice. */
export function extendList(program: Program, list: MethodList, methods: readonly string[]): Edit[] | undefined {
  const { form, entry, name } = list;
  const { parent } = entry;
  const names = methods.map((method) => quoted(styleAt(entry), method));
  const copies = (): string[] => names.map((text) => editedText(entry, [replace(name, text)]));
  const isSafeToCopy = (code: ts.Node): boolean =>
    !descendants(code).some(
      (node) => node !== entry && (isInvocation(node) || ts.isFunctionLike(node) || ts.isAwaitExpression(node)),
    );
  switch (form) {
    case 'array':
      return appendMembers(parent, (parent as ts.ArrayLiteralExpression).elements, names);
    case 'table':
      if (!isSafeToCopy(entry) || ts.isShorthandPropertyAssignment(entry) || ts.isFunctionLike(entry)) return undefined;
      return appendMembers(
        parent,
        ts.isObjectLiteralExpression(parent) ? parent.properties : (parent as ts.ArrayLiteralExpression).elements,
        copies(),
      );
    case 'pattern':
      return extendPattern(list, methods);
    case 'case': {
      const gap = startsLine(entry) ? `\n${indentOf(entry)}` : ' ';
      return [insertAt(entry, entry.getStart(), names.map((text) => `case ${text}:${gap}`).join(''))];
    }
    case 'comparison': {
      const isNegated = ts.isBinaryExpression(entry) && entry.operatorToken.getText().startsWith('!');
      return isSafeToCopy(entry) ? extendTest(entry, isNegated ? '&&' : '||', copies()) : undefined;
    }
    case 'predicate': {
      // Only Express is known to give a body whose members may be read.
      const message = unwrap((entry as ts.CallExpression).arguments[0]!);
      const isReadable =
        !inTypeScript(entry) ||
        (keyOf(message) === 'body' && program.graph.modulesNamedBy(fileOf(entry)).includes('express'));
      const tests = names.map((text) => `${message.getText()}?.method === ${text}`);
      return isReadable && isSafeToCopy(message) ? extendTest(entry, '||', tests) : undefined;
    }
    case 'text':
      return undefined;
  }
}
