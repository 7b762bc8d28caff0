// A package that imports types in statements of their own gets no `type` inside braces.
import type { Edit } from '../edits.js';
import type { Project } from '../project.js';
import { ts } from '../syntax/compiler.js';
import { namedImportsOf, type NamedImports } from '../syntax/imports.js';
import { insertAt, removeMembers } from '../syntax/rewrite.js';
import { quoted, styleOf } from '../syntax/style.js';
import { examplesFor } from './habits.js';
import { hasLinter, lintConfigNames } from './linters.js';

const inlineTypesOf = ({ braces }: NamedImports): ts.ImportSpecifier[] =>
  ts.isNamedImports(braces) ? braces.elements.filter(({ isTypeOnly }) => isTypeOnly) : [];

function keepsTypesApart(project: Project, file: string): boolean {
  const files = examplesFor(project, file).map(namedImportsOf);
  const hasBoth = (imports: readonly NamedImports[]): boolean =>
    imports.some((one) => one.typeOnly && imports.some(({ module, typeOnly }) => module === one.module && !typeOnly));
  return (
    files.flat().flatMap(inlineTypesOf).length === 0 &&
    (files.some(hasBoth) || lintConfigNames(project, file, /prefer-top-level|separatedType|antfu/))
  );
}

export function typeImportEdits(project: Project, source: ts.SourceFile): Edit[] {
  if (!hasLinter(project, source.fileName) || !keepsTypesApart(project, source.fileName)) return [];
  const style = styleOf(source);
  const imports = namedImportsOf(source);
  return imports.flatMap((found) => {
    const { statement, module, braces } = found;
    const types = inlineTypesOf(found);
    if (types.length === 0 || types.length === braces.elements.length) return [];
    const names = types.map((member) => member.getText().replace(/^type\s+/, '')).join(', ');
    const last = imports.find((other) => other.module === module && other.typeOnly)?.braces.elements.at(-1);
    const added = last
      ? insertAt(last, last.end, `, ${names}`)
      : insertAt(
          statement,
          statement.getStart(),
          `import type { ${names} } from ${quoted(style, module)}${style.semicolon}\n`,
        );
    return [added, ...removeMembers(braces.elements, types)];
  });
}
