// What a project needs of the helpers that a file holds.
import { loadsOf, type Load } from '../../src/analysis/loads.js';
import { modulesNamedIn } from '../../src/analysis/named-modules.js';
import { resolverOf } from '../../src/analysis/resolve.js';
import { memoize } from '../../src/engine/collections.js';
import type { Edit } from '../../src/engine/edits.js';
import { basename, isCode, isWithin } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { importedName, namedImportsOf, type ImportedMember } from '../../src/engine/syntax/imports.js';
import { contains, fileOf, hasModifier } from '../../src/engine/syntax/nodes.js';
import { removeStatement } from '../../src/engine/syntax/rewrite.js';
import { copiesIn, topLevelNamesIn } from '../../src/mcp/helper-copies.js';
import { isHelperModule } from '../../src/mcp/helper-module.js';

export const stemOf = (file: string): string => basename(file).replace(/\.[cm]?[jt]s$/, '');

/** The loads and mocks of a helper module. One through an alias that cannot be resolved counts by its name. */
export function loadsOfModule(project: Project, { fileName }: ts.SourceFile): Load[] {
  const isModule = ({ node, module = '' }: Load): boolean =>
    stemOf(module) === stemOf(fileName) && (resolverOf(project).resolve(fileOf(node), module) ?? fileName) === fileName;
  return [...project.sources.values()].flatMap(loadsOf).filter(isModule);
}

/** `import './mcp-compat.js'`, which is what is left of an import in JavaScript once its last name goes. */
export const isBare = ({ node }: Load): boolean =>
  ts.isImportDeclaration(node)
    ? !node.importClause
    : ts.isExpressionStatement(node.parent) && /^require\(/.test(node.getText());

export const removeBare = ({ node }: Load): Edit => removeStatement(ts.findAncestor(node, ts.isStatement)!);

/** Undefined if it takes the module whole. */
function namesTakenBy(load: Load): string[] | undefined {
  const { node, kind } = load;
  if (kind === 'mock' || isBare(load)) return [];
  if (ts.isExportDeclaration(node))
    return node.exportClause && ts.isNamedExports(node.exportClause)
      ? node.exportClause.elements.map(({ propertyName, name }) => (propertyName ?? name).text)
      : undefined;
  const imported = namedImportsOf(node.getSourceFile()).find(({ statement }) => contains(statement, node));
  const members: readonly ImportedMember[] | undefined = imported?.braces.elements;
  const isWhole =
    (ts.isImportDeclaration(node) && node.importClause?.name) ||
    members?.some((member) => ts.isBindingElement(member) && member.dotDotDotToken);
  return isWhole ? undefined : members?.flatMap((member) => importedName(member) ?? []);
}

/** Whether the package's users can import it, or a file that was not parsed may. */
function mayBeUsedElsewhere(project: Project, { fileName }: ts.SourceFile): boolean {
  const stem = stemOf(fileName);
  const { manifest, installRoot } = project.packageOf(fileName);
  const exported = JSON.stringify([manifest['exports'], manifest['main'], manifest['module']]);
  const unparsed = [...project.texts, ...[...project.unreadable].map(([file, { text }]) => [file, text] as const)];
  return (
    exported.includes(stem) ||
    /"\.\/((src|dist|build|lib|out)\/)?\*(\.[cm]?[jt]s)?"/.test(exported) ||
    unparsed.some(
      ([file, text]) =>
        !project.sources.has(file) &&
        (isCode(file) || /\.(vue|svelte|astro)$/i.test(file)) &&
        isWithin(file, installRoot) &&
        new RegExp(`/${stem}(\\.[cm]?[jt]s)?['"\`]`).test(text),
    )
  );
}

/** Whether a script, a config or a Dockerfile names the file, apart from the entries that a run wrote for it. */
export function isNamedByTooling(project: Project, module: string): boolean {
  const stem = stemOf(module);
  const { dir, manifest } = project.packageOf(module);
  const isTooling = (file: string): boolean =>
    isWithin(file, dir) &&
    (isCode(file) ? /^(?!jest\.).*\b(config|build)\b/.test(basename(file)) : basename(file) !== 'package.json');
  const texts = [...project.texts].flatMap(([file, text]) =>
    isTooling(file) && !modulesNamedIn(text).some((named) => stemOf(named) === stem) ? text : [],
  );
  return [JSON.stringify(manifest['scripts'] ?? {}), ...texts].some((text) => new RegExp(`${stem}(?!-)`).test(text));
}

/** The lists in `module.exports = { … }` and `Object.assign(module.exports, { … })`, as runs write them. */
export const exportListsOf = memoize((source: ts.SourceFile): ts.ObjectLiteralExpression[] =>
  source.statements.filter(ts.isExpressionStatement).flatMap(({ expression }) => {
    const list = ts.isBinaryExpression(expression)
      ? expression.right
      : ts.isCallExpression(expression) && expression.arguments[1];
    return list &&
      /^(module\.exports\s*=|Object\.assign\(\s*module\.exports\s*,)\s*\{/.test(expression.getText()) &&
      ts.isObjectLiteralExpression(list) &&
      list.properties.every(ts.isShorthandPropertyAssignment)
      ? list
      : [];
  }),
);

/** The statements of a file that no run wrote. */
export function ownStatementsOf(source: ts.SourceFile): ts.Statement[] {
  const copies = [...copiesIn(source).values()];
  const written = copies.flatMap(({ statements }) => statements);
  const lists = isHelperModule(source) ? exportListsOf(source) : [];
  return source.statements.filter(
    (statement) =>
      !written.includes(statement) &&
      !ts.isImportDeclaration(statement) &&
      !namedImportsOf(source).some((found) => found.statement === statement) &&
      !lists.some((list) => contains(statement, list)),
  );
}

/** The names, as the file has them, that the project's own code uses. */
export function namesUsedFrom(project: Project, source: ts.SourceFile): Set<string> {
  const copies = [...copiesIn(source).values()];
  const inFile = topLevelNamesIn(ownStatementsOf(source));
  if (!isHelperModule(source)) {
    const exported = copies.filter(({ statements }) => hasModifier(statements[0]!, ts.SyntaxKind.ExportKeyword));
    return new Set([...inFile, ...exported.map(({ local }) => local)]);
  }
  const taken = loadsOfModule(project, source).map(namesTakenBy);
  const isWhole = taken.includes(undefined) || mayBeUsedElsewhere(project, source);
  return new Set([...inFile, ...(isWhole ? copies.map(({ local }) => local) : taken.flatMap((names) => names!))]);
}
