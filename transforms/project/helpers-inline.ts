// One or two short helpers go in the one file that uses them, in place of its import of the helper module.
import { hasCompilerFlag } from '../../src/analysis/compiler/builds.js';
import { loadsOf, type Load } from '../../src/analysis/loads.js';
import { providersOf } from '../../src/analysis/versions.js';
import { Revision } from '../../src/engine/edits.js';
import { dependencyNames } from '../../src/engine/manifest.js';
import { isTypeScript } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  importedName,
  namedImportsOf,
  requestImport,
  type ImportRequest,
  type ImportedMember,
} from '../../src/engine/syntax/imports.js';
import { contains } from '../../src/engine/syntax/nodes.js';
import { nodesOf, parseSource } from '../../src/engine/syntax/parse.js';
import { restyle } from '../../src/engine/syntax/restyle.js';
import {
  endWithComments,
  insertAt,
  matchAt,
  removeMembers,
  removeStatement,
  renameReference,
  replace,
} from '../../src/engine/syntax/rewrite.js';
import { bindingOf, freeName, isGlobal, scopesOf } from '../../src/engine/syntax/scopes.js';
import { styleOf } from '../../src/engine/syntax/style.js';
import type { Fix } from '../../src/engine/transform.js';
import { suitsCopiesIn } from '../../src/mcp/helper-copies.js';
import { inlinedHelpersOf } from '../../src/mcp/helper-inlined.js';
import { helpersFor, namesOfHelpers, type Helper, type HelperImport } from '../../src/mcp/helper-library.js';
import { mayBundleOneModule } from './dependencies-bundled.js';
import { importsFor } from './helpers-imports.js';

/** What these need in turn comes with them. */
const MAX_HELPERS = 2;

const LINTERS = /^(eslint|xo|oxlint|@biomejs\/biome)$/;

const topLevelNamesOf = (source: ts.SourceFile): string[] =>
  scopesOf(source)
    .bindings.filter(
      ({ declarations }) => !ts.findAncestor(declarations[0]!.parent, (at) => ts.isFunctionLike(at) || ts.isBlock(at)),
    )
    .map(({ name }) => name);

/** Whether the helpers would mean the same in this file, and pass the checks that it passes. */
function fitIn(project: Project, source: ts.SourceFile, helpers: readonly Helper[]): boolean {
  const home = project.packageOf(source.fileName);
  const taken = topLevelNamesOf(source);
  const isCheckedJavaScript =
    !isTypeScript(source.fileName) &&
    (/^\s*\/\/\s*@ts-check/m.test(source.text) || hasCompilerFlag(project, source.fileName, 'checkJs'));
  // A linter's config may be code, so whether it forbids shadowing is not known.
  const isLinted = providersOf(project, home).some(({ manifest }) =>
    dependencyNames(manifest).some((name) => LINTERS.test(name)),
  );
  const clashes = ({ globals, locals }: Helper): boolean =>
    [...globals, ...(isLinted ? locals : [])].some((name) => taken.includes(name));
  return !isCheckedJavaScript && !helpers.some(clashes) && !mayBundleOneModule(project, home);
}

/** The helper's code, with the names that the file has for it and for what it uses. */
function renamed(code: string, names: ReadonlyMap<string, string>): string {
  const source = parseSource('helper.ts', code) as ts.SourceFile;
  const own = (source.statements[0] as ts.DeclarationStatement).name!;
  const edits = nodesOf(source)
    .filter(ts.isIdentifier)
    .filter((node) => names.has(node.text) && (isGlobal(node) || bindingOf(node) === bindingOf(own)))
    .filter((node) => names.get(node.text) !== node.text)
    .map((node) => renameReference(node, names.get(node.text)!));
  return new Revision(code, edits).text;
}

/** Uses the file's own `import * as z from 'zod'` or `const z = require('zod')`, which has all that `z` has. */
function importIn(source: ts.SourceFile, { module, name, typeOnly }: HelperImport): ImportRequest | string {
  const whole = loadsOf(source).flatMap(({ node, module: loaded }) => {
    if (loaded !== module || name !== 'z') return [];
    if (ts.isImportDeclaration(node)) {
      const { isTypeOnly, name: byDefault, namedBindings } = node.importClause ?? {};
      const namespace = namedBindings && ts.isNamespaceImport(namedBindings) ? namedBindings.name : byDefault;
      return isTypeOnly ? [] : (namespace ?? []);
    }
    const { parent } = node;
    const isTopLevel = ts.isVariableDeclaration(parent) && parent.parent.parent.parent === source;
    return isTopLevel && ts.isIdentifier(parent.name) ? parent.name : [];
  });
  return whole[0]?.text ?? requestImport(source, module, name, typeOnly);
}

/** The last import, or earlier copy of a helper, before any use of the new ones: none is used before it is defined. */
function placeAfter(statement: ts.Statement, members: readonly ImportedMember[]): ts.Statement {
  const source = statement.getSourceFile();
  const firstUse = Math.min(...members.flatMap(({ name }) => bindingOf(name)!.references.map(({ pos }) => pos)));
  const copies: ts.Node[] = [...inlinedHelpersOf(source).values()].map(({ parent }) => parent);
  const last = source.statements.findLast(
    (found) => (ts.isImportDeclaration(found) || copies.includes(found)) && found.end <= firstUse,
  );
  return last && last.pos > statement.pos ? last : statement;
}

/** The references to a helper that the file already holds go to that copy. */
function toOwnCopies(members: readonly ImportedMember[]): Fix {
  return members.flatMap((member) => {
    const copy = inlinedHelpersOf(member.getSourceFile()).get(importedName(member)!);
    return copy ? bindingOf(member.name)!.references.map((reference) => renameReference(reference, copy.text)) : [];
  });
}

export interface Written {
  /** Each with its comment, and not yet in the file's style. */
  declarations: string[];
  imports: Fix;
}

/** Helpers as they go in a file of the user's. Undefined if they do not fit there. */
export function writtenInto(
  project: Project,
  source: ts.SourceFile,
  helpers: readonly Helper[],
  localOf: (name: string) => string,
): Written | undefined {
  if (!fitIn(project, source, helpers)) return undefined;
  const typed = isTypeScript(source.fileName);
  const imports = importsFor(project, source.fileName, helpers).map(
    (wanted) => [wanted.local, importIn(source, wanted)] as const,
  );
  const names = new Map([
    ...helpersFor(helpers.map(({ name }) => name))
      .filter(({ isType }) => typed || !isType)
      .map(({ name }) => [name, localOf(name)] as const),
    ...imports.map(([name, found]) => [name, typeof found === 'string' ? found : found.local] as const),
  ]);
  // An inner name of a helper must not hide one that the file has for what the helper uses.
  if (helpers.some(({ locals }) => [...names.values()].some((name) => locals.includes(name)))) return undefined;
  return {
    declarations: helpers.map(
      ({ comment, code, javaScript }) => comment + renamed((typed ? code : javaScript).replace(/^export /, ''), names),
    ),
    imports: imports.flatMap(([, found]) => (typeof found === 'string' ? [] : found)),
  };
}

/** Undefined where what `load` asks for belongs in a module. A file that shares one gets no new copy. */
export function inline(project: Project, load: Load, sharesModule: boolean): { names: string[]; fix: Fix } | undefined {
  const source = load.node.getSourceFile();
  const typed = isTypeScript(source.fileName);
  const imported = namedImportsOf(source).find(({ statement }) => contains(statement, load.node));
  const members: readonly ImportedMember[] = imported?.braces.elements ?? [];
  const requested = members.map((member) => importedName(member)!);
  const present = inlinedHelpersOf(source);
  const needed = helpersFor(requested).filter(({ isType }) => typed || !isType);
  const functions = needed.filter(({ isType }) => !isType).map(({ name }) => name);
  const areShort = [...requested, ...functions].every((name) =>
    namesOfHelpers(({ isShort }) => isShort).includes(name),
  );
  const helpers = needed.filter(({ name }) => !present.has(name));
  if (!imported) return undefined;
  const held = members.filter((_, index) => present.has(requested[index]!) && suitsCopiesIn(source, requested[index]!));
  // The next pass finds a place for the others.
  if (held.length > 0 && held.length < members.length)
    return {
      names: held.map((member) => importedName(member)!),
      fix: [...removeMembers(members, held), ...toOwnCopies(held)],
    };
  if (!areShort || functions.length === 0 || requested.length > MAX_HELPERS) return undefined;
  if (!requested.every((name) => suitsCopiesIn(source, name))) return undefined;
  if (helpers.length === 0)
    return { names: requested, fix: [removeStatement(imported.statement), ...toOwnCopies(members)] };
  const localOf = (name: string): string =>
    (present.get(name) ?? members[requested.indexOf(name)]?.name)?.getText() ?? freeName(source, name);
  const written = sharesModule ? undefined : writtenInto(project, source, helpers, localOf);
  if (!written) return undefined;
  const { statement } = imported;
  const last = placeAfter(statement, members);
  const isSetApart = matchAt(/[ \t]*\r?\n[ \t]*\r?\n/, source.text, endWithComments(last)) !== undefined;
  const text = `\n${restyle(`${written.declarations.join('\n\n')}\n`, styleOf(source)).trimEnd()}${isSetApart ? '' : '\n'}`;
  return {
    names: requested,
    fix: [
      ...(last === statement
        ? [replace(statement, text)]
        : [removeStatement(statement), insertAt(last, endWithComments(last), `\n${text}`)]),
      ...toOwnCopies(members),
      ...written.imports,
    ],
  };
}
