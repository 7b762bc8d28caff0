// Puts code of ours into the style of a user's file.
import { Revision, type Edit } from '../edits.js';
import { ts } from './compiler.js';
import { nodesOf, parseSource } from './parse.js';
import { replace, replaceRange } from './rewrite.js';
import { quoted, type Style } from './style.js';

/** `code` is indented by two spaces, has semicolons, and starts no statement with a bracket. */
export function restyle(code: string, style: Style): string {
  const source = parseSource('restyled.ts', code) as ts.SourceFile;
  const edits = nodesOf(source).flatMap((node): Edit[] => {
    if (ts.isStringLiteral(node)) return [replace(node, quoted(style, node.text))];
    const endsLine =
      code[node.end - 1] === ';' &&
      /^(\n|$)/.test(code.slice(node.end, node.end + 1)) &&
      (ts.isStatement(node) || ts.isTypeElement(node));
    return endsLine && style.semicolon === '' ? [replaceRange(node, node.end - 1, node.end, '')] : [];
  });
  return new Revision(code, edits).text.replace(/^( {2})+/gm, (blanks) => style.indent.repeat(blanks.length / 2));
}
