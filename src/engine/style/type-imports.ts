// Imports of types, as linters ask for them.
import type { Edit } from '../edits.js';
import { isTypeScript } from '../paths.js';
import type { Project } from '../project.js';
import { ts } from '../syntax/compiler.js';
import { allNodesOf } from '../syntax/parse.js';
import { namedImportsOf, type NamedImports } from '../syntax/imports.js';
import { insertAt, removeMembers, replaceRange } from '../syntax/rewrite.js';
import { bindingOf, scopesOf, type Binding } from '../syntax/scopes.js';
import { asRead, quoted, styleOf } from '../syntax/style.js';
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

const isOnlyType = ({ references }: Binding): boolean =>
  references.length > 0 && references.every((use) => ts.isPartOfTypeNode(use));

/** Marks the names from packages that the run has left in use only as types. Decorators may emit a type as a value. */
export function typeMarkEdits(project: Project, source: ts.SourceFile): Edit[] {
  if (!hasLinter(project, source.fileName) || !isTypeScript(source.fileName) || allNodesOf(source).some(ts.isDecorator))
    return [];
  const before = scopesOf(asRead(source)).bindings.filter(({ declarations }) => ts.isImportSpecifier(declarations[0]!));
  const wasValue = (name: string): boolean =>
    before.some((binding) => binding.name === name && binding.references.length > 0 && !isOnlyType(binding));
  return namedImportsOf(source).flatMap(({ module, typeOnly, braces }) => {
    if (typeOnly || module.startsWith('.') || !ts.isNamedImports(braces) || braces.parent.name) return [];
    const { elements } = braces;
    const marked = elements.filter(
      ({ name, isTypeOnly }) => !isTypeOnly && wasValue(name.text) && isOnlyType(bindingOf(name)!),
    );
    const isNew = !asRead(source).text.includes(braces.parent.parent.getText());
    if (!isNew || elements.length === 0 || !elements.every((member) => member.isTypeOnly || marked.includes(member)))
      return marked.map((member) => insertAt(member, member.getStart(), 'type '));
    return [
      insertAt(braces, braces.getStart(), 'type '),
      ...elements
        .filter(({ isTypeOnly }) => isTypeOnly)
        .map((member) => replaceRange(member, member.getStart(), (member.propertyName ?? member.name).getStart(), '')),
    ];
  });
}

/** A package that imports types in statements of their own gets no `type` inside braces. */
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
