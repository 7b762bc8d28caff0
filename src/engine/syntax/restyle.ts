// Puts code of ours into the language and the style of a user's file.
import { Revision, type Edit } from '../edits.js';
import { ts } from './compiler.js';
import { nodesOf, parseSource } from './parse.js';
import { replace, replaceRange } from './rewrite.js';
import { quoted, type Style } from './style.js';

export function toJavaScript(typeScript: string): string {
  const { outputText } = ts.transpileModule(typeScript, {
    compilerOptions: {
      target: ts.ScriptTarget.ES2022,
      module: ts.ModuleKind.Preserve,
      newLine: ts.NewLineKind.LineFeed,
    },
  });
  // The compiler indents by four, and puts the body of a one-line `if` on a line of its own.
  return outputText
    .replace(/^( +(?:if|for) \(.*\))\n +/gm, '$1 ')
    .replace(/^( {4})+/gm, (blanks) => blanks.slice(blanks.length / 2))
    .trim();
}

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
