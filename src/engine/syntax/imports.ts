// Imports are settled last, in one place: fixes ask for names, and names that they left unused go.
import { groupBy, memoize } from '../collections.js';
import type { Edit } from '../edits.js';
import { isTypeScript } from '../paths.js';
import { byCodeUnit } from '../plan.js';
import { ts } from './compiler.js';
import { fileOf, keyOf, literalText, unwrap } from './nodes.js';
import { isPasted, pastedRangeOf } from './parse.js';
import {
  appendMembers,
  endWithComments,
  insertAt,
  removeMembers,
  removeStatement,
  replace,
  replaceRange,
} from './rewrite.js';
import { bindingOf, freeName, scopesOf } from './scopes.js';
import { quoted, styleOf } from './style.js';

export interface ImportRequest {
  file: string;
  module: string;
  name: string;
  local: string;
  typeOnly: boolean;
}

/** A top-level `import { … } from` or `const { … } = require()`. */
export interface NamedImports {
  statement: ts.Statement;
  module: string;
  typeOnly: boolean;
  braces: ts.NamedImports | ts.ObjectBindingPattern;
}

export type ImportedMember = ts.ImportSpecifier | ts.BindingElement;

function requiredModule(node: ts.Node | undefined): string | undefined {
  const call = node && unwrap(node);
  return call && ts.isCallExpression(call) && ts.isIdentifier(call.expression) && call.expression.text === 'require'
    ? literalText(call.arguments[0])
    : undefined;
}

const soleDeclaration = (statement: ts.Statement): ts.VariableDeclaration | undefined =>
  ts.isVariableStatement(statement) && statement.declarationList.declarations.length === 1
    ? statement.declarationList.declarations[0]
    : undefined;

export const namedImportsOf = memoize((source: ts.SourceFile): NamedImports[] =>
  source.statements.flatMap((statement): NamedImports[] => {
    if (ts.isImportDeclaration(statement)) {
      const braces = statement.importClause?.namedBindings;
      return braces && ts.isNamedImports(braces)
        ? [
            {
              statement,
              module: literalText(statement.moduleSpecifier)!,
              typeOnly: statement.importClause.isTypeOnly,
              braces,
            },
          ]
        : [];
    }
    const declaration = soleDeclaration(statement);
    const module = requiredModule(declaration?.initializer);
    return module && declaration && ts.isObjectBindingPattern(declaration.name)
      ? [{ statement, module, typeOnly: false, braces: declaration.name }]
      : [];
  }),
);

export const importedName = (member: ImportedMember): string | undefined =>
  ts.isImportSpecifier(member) ? (member.propertyName ?? member.name).text : keyOf(member);

function existingLocal(source: ts.SourceFile, module: string, name: string, typeOnly: boolean): string | undefined {
  return namedImportsOf(source)
    .filter((found) => found.module === module)
    .flatMap(({ braces }): readonly ImportedMember[] => braces.elements)
    .find((member) => importedName(member) === name && (typeOnly || !ts.isTypeOnlyImportDeclaration(member)))
    ?.name.getText();
}

/** Asks for an export in the file of `near`. Write `local` in the code, and put the request in the fix. */
export function requestImport(near: ts.Node, module: string, name: string, typeOnly = false): ImportRequest {
  const source = near.getSourceFile();
  const local = existingLocal(source, module, name, typeOnly) ?? freeName(source, name);
  return { file: fileOf(near), module, name, local, typeOnly };
}

function isImportLike(statement: ts.Statement): boolean {
  return (
    ts.isImportDeclaration(statement) ||
    ts.isImportEqualsDeclaration(statement) ||
    requiredModule(soleDeclaration(statement)?.initializer) !== undefined
  );
}

const isDirective = (statement: ts.Statement): boolean =>
  ts.isExpressionStatement(statement) && ts.isStringLiteral(statement.expression);

const scopeOfPackage = (module: string): string => module.split('/')[0]!;

/** New imports follow the last one from the same npm scope, or else the opening run of imports. */
function insertStatement(source: ts.SourceFile, module: string, text: string, firstUse: number): Edit {
  const { statements } = source;
  const opening = statements.findIndex((statement) => !isImportLike(statement) && !isDirective(statement));
  const usable = (statement: ts.Statement): boolean => ts.isImportDeclaration(statement) || statement.end <= firstUse;
  const sameScope = module.startsWith('.')
    ? undefined
    : statements.findLast(
        (statement) =>
          isImportLike(statement) &&
          usable(statement) &&
          new RegExp(`['"]${scopeOfPackage(module)}['"/]`).test(statement.getText()),
      );
  const previous = sameScope ?? statements[(opening < 0 ? statements.length : opening) - 1];
  if (previous) return insertAt(source, endWithComments(previous), `\n${text}`);
  const first = statements[0];
  if (!first) return insertAt(source, source.end, `${text}\n`);
  const pasted = pastedRangeOf(source);
  if (pasted && isPasted(first)) return insertAt(source, pasted.start, `${text}\n`);
  const attached = ts.getLeadingCommentRanges(source.text, first.pos)?.at(-1);
  const isDocumentation =
    attached &&
    !/\n\s*\n/.test(source.text.slice(attached.end, first.getStart())) &&
    source.text.startsWith('/**', attached.pos);
  return insertAt(source, isDocumentation ? attached.pos : first.getStart(), `${text}\n`);
}

export function importEdits(source: ts.SourceFile, requests: readonly ImportRequest[]): Edit[] {
  const style = styleOf(source);
  const typed = isTypeScript(source.fileName);
  const missing = [...groupBy(requests, ({ local }) => local).values()]
    .map((same) => ({ ...same[0]!, typeOnly: same.every(({ typeOnly }) => typeOnly) }))
    .filter(({ module, name, local, typeOnly }) => existingLocal(source, module, name, typeOnly) !== local);
  const edits = [...groupBy(missing, ({ module }) => module)].flatMap(([module, unsorted]) => {
    const wanted = unsorted.sort((a, b) => Number(a.typeOnly) - Number(b.typeOnly) || byCodeUnit(a.name, b.name));
    const onlyTypes = wanted.every(({ typeOnly }) => typeOnly);
    const candidates = namedImportsOf(source).filter(
      (found) => found.module === module && (ts.isNamedImports(found.braces) || style.modules === 'commonjs'),
    );
    const host =
      candidates.find(({ typeOnly }) => typeOnly === onlyTypes) ?? candidates.find(({ typeOnly }) => !typeOnly);
    const inTypeImport = host ? host.typeOnly : onlyTypes;
    const members = wanted.map(
      ({ name, local, typeOnly }) =>
        `${typed && typeOnly && !inTypeImport ? 'type ' : ''}${name}${name === local ? '' : style.modules === 'esm' ? ` as ${local}` : `: ${local}`}`,
    );
    const [list, from] = [`{ ${members.join(', ')} }`, quoted(style, module)];
    if (!typed && onlyTypes)
      return [
        insertStatement(source, module, `/** @import ${list.replaceAll(': ', ' as ')} from ${from} */`, source.end),
      ];
    if (host) return appendMembers(host.braces, host.braces.elements, members);
    const statement =
      style.modules === 'esm'
        ? `import ${onlyTypes ? 'type ' : ''}${list} from ${from}`
        : `const ${list} = require(${from})`;
    const firstUse = Math.min(
      ...wanted.map(({ local }) => source.text.search(new RegExp(`\\b${local.replaceAll('$', '\\$')}\\b`))),
    );
    return [insertStatement(source, module, statement + style.semicolon, firstUse)];
  });
  // Imports that open a file are set apart from its code.
  const opening = edits.findLast(({ text }) => text.endsWith('\n'));
  return opening && source.statements.length > 0 ? [...edits, { ...opening, text: '\n' }] : edits;
}

/** Removes the imports that were in use before a pass and are not after it. */
export function orphanedImportEdits(before: ts.SourceFile, after: ts.SourceFile): Edit[] {
  const wasUsed = new Set(
    scopesOf(before)
      .bindings.filter(({ references }) => references.length > 0)
      .map(({ name }) => name),
  );
  const isOrphan = (name: ts.Node): boolean => wasUsed.has(name.getText()) && bindingOf(name)?.references.length === 0;
  const dropWhole = (statement: ts.Statement, module: string): Edit => {
    // A module of the project may have been imported for its effects too. TypeScript drops such an import anyway.
    if (!module.startsWith('.') || isTypeScript(after.fileName)) return removeStatement(statement);
    const style = styleOf(after);
    return replace(
      statement,
      (style.modules === 'esm' ? `import ${quoted(style, module)}` : `require(${quoted(style, module)})`) +
        style.semicolon,
    );
  };
  const named = namedImportsOf(after).flatMap(({ statement, module, braces }) => {
    const members: readonly ImportedMember[] = braces.elements;
    const orphans = members.filter(({ name }) => isOrphan(name));
    if (orphans.length === 0) return [];
    const hasDefault = ts.isImportDeclaration(statement) && statement.importClause?.name;
    if (orphans.length < members.length) return removeMembers(members, orphans);
    return [hasDefault ? replaceRange(braces, hasDefault.end, braces.end, '') : dropWhole(statement, module)];
  });
  const whole = after.statements.filter(isImportLike).flatMap((statement) => {
    const clause = ts.isImportDeclaration(statement) ? statement.importClause : undefined;
    const name = ts.isImportEqualsDeclaration(statement)
      ? statement.name
      : clause?.namedBindings && !clause.name && ts.isNamespaceImport(clause.namedBindings)
        ? clause.namedBindings.name
        : clause && !clause.namedBindings
          ? clause.name
          : soleDeclaration(statement)?.name;
    return name && isOrphan(name) && !/['"]\./.test(statement.getText()) ? [removeStatement(statement)] : [];
  });
  return [...named, ...whole];
}
