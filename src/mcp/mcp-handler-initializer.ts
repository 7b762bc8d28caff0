// The edits that pass a server through a helper where `mcp-handler` builds it, and hands it to a function.
import { isAsync } from '../analysis/downlevel.js';
import type { Edit } from '../engine/edits.js';
import { ts } from '../engine/syntax/compiler.js';
import { descendants, isAccess, isInlineFunction } from '../engine/syntax/nodes.js';
import { endWithComments, insertAt, replace, wrap } from '../engine/syntax/rewrite.js';
import { freeName } from '../engine/syntax/scopes.js';
import { indentOf, startsLine, styleAt } from '../engine/syntax/style.js';

/** The helper runs last, as it does around a factory, and has to change the server in place. */
export function wrapInitializer(initializer: ts.Expression, open: string, close: string): Edit[] {
  const { indent, semicolon } = styleAt(initializer);
  const line = `\n${indentOf(initializer)}`;
  const ending = (server: string): string => `${semicolon}${line}${indent}${open}${server}${close}${semicolon}${line}}`;
  const inline = isInlineFunction(initializer) && !initializer.type ? initializer : undefined;
  const name = inline?.parameters[0]?.name;
  if (inline && name && ts.isIdentifier(name)) {
    const { body } = inline;
    const last = ts.isBlock(body) ? body.statements.at(-1) : undefined;
    if (last && startsLine(last) && !descendants(body, true).some(ts.isReturnStatement))
      return [insertAt(last, endWithComments(last), `\n${indentOf(last)}${open}${name.text}${close}${semicolon}`)];
    if (ts.isArrowFunction(inline) && ts.isCallExpression(body) && !startsLine(body))
      return [
        ...(isAsync(inline) ? [] : [insertAt(inline, inline.getStart(), 'async ')]),
        replace(inline.equalsGreaterThanToken, `=> {${line}${indent}await`),
        ...wrap(body, /\s/.test(inline.getSourceFile().text[body.pos]!) ? '' : ' ', ending(name.text)),
      ];
  }
  const server = freeName(initializer.getSourceFile(), 'server', 'mcpServer');
  const [before, after] =
    ts.isIdentifier(initializer) || isAccess(initializer) || ts.isCallExpression(initializer) ? ['', ''] : ['(', ')'];
  return wrap(
    initializer,
    `async (${server}) => {${line}${indent}await ${before}`,
    `${after}(${server})${ending(server)}`,
  );
}
