// A helper as it is written in some file: in its language, and with its names.
import { isTypeChecked } from '../../src/analysis/compiler/builds.js';
import { closure } from '../../src/engine/collections.js';
import { Revision } from '../../src/engine/edits.js';
import { isTypeScript } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { hasModifier } from '../../src/engine/syntax/nodes.js';
import { allNodesOf, parseSource } from '../../src/engine/syntax/parse.js';
import { renameReference } from '../../src/engine/syntax/rewrite.js';
import { bindingOf, isGlobal } from '../../src/engine/syntax/scopes.js';
import { styleOf } from '../../src/engine/syntax/style.js';
import { copiesIn } from '../../src/mcp/helper-copies.js';
import { isHelperModule } from '../../src/mcp/helper-module.js';
import { helperNamed, helpersFor, type Helper } from '../../src/mcp/helper-library.js';
import { zodModuleFor } from './helpers-imports.js';

/** Where helpers are written. `example` is the file itself or, while that does not exist, one that loads it. */
export interface Destination {
  project: Project;
  file: string;
  example: ts.SourceFile;
  /** The helpers that other files load. A module exports these, and the types, which their declarations may need. */
  loaded: readonly string[];
}

export const isExported = (statement: ts.Statement): boolean => hasModifier(statement, ts.SyntaxKind.ExportKeyword);

export const destinationIn = (project: Project, source: ts.SourceFile): Destination => ({
  project,
  file: source.fileName,
  example: source,
  loaded: [...copiesIn(source).values()].filter(({ statements }) => isExported(statements[0]!)).map(({ name }) => name),
});

const parsedFor = (file: string, code: string): ts.SourceFile =>
  parseSource(isTypeScript(file) ? 'helper.ts' : 'helper.js', code) as ts.SourceFile;

/** Without its comment. */
export function codeOf({ project, file, example, loaded }: Destination, helper: Helper): string {
  const isModule = file !== example.fileName || isHelperModule(example);
  const { code, checkedCode } = helper.javaScript;
  const text = isTypeScript(file) ? helper.code : isTypeChecked(project, example) ? checkedCode : code;
  const exports = isModule && styleOf(example).modules === 'esm' && (helper.isType || loaded.includes(helper.name));
  return withOwnZod(project, file, exports ? text : text.replace(/^export /gm, ''));
}

const withOwnZod = (project: Project, file: string, text: string): string =>
  text.replace(/(?<=import\(')zod[^']*/g, (module) => zodModuleFor(project, file, module));

export function textOf(destination: Destination, helper: Helper): string {
  const { project, file } = destination;
  const comment = isTypeScript(file) ? helper.comment : withOwnZod(project, file, helper.javaScript.comment);
  return (comment + codeOf(destination, helper)).trimEnd();
}

export const typedefsIn = (source: ts.SourceFile): ts.JSDocTypedefTag[] =>
  allNodesOf(source)
    .filter(ts.isJSDocTypedefTag)
    .filter(({ name }) => helperNamed(name?.text ?? '')?.isType);

/** What has to be written for some helpers. JavaScript gets only the types that its JSDoc names, and that it lacks. */
export function declarationsFor(destination: Destination, helpers: readonly Helper[]): Helper[] {
  const { project, file } = destination;
  if (isTypeScript(file)) return [...helpers];
  const source = project.sources.get(file);
  const present = (source ? typedefsIn(source) : []).map(({ name }) => name!.text);
  const typesNamedBy = (helper: Helper): Helper[] =>
    allNodesOf(parsedFor(file, textOf(destination, helper)))
      .filter(isGlobal)
      .flatMap(({ text }) => (helper.uses.includes(text) && !present.includes(text) ? helperNamed(text)! : []))
      .filter(({ isType }) => isType);
  const values = helpers.filter(({ isType }) => !isType);
  const types = closure(values.flatMap(typesNamedBy), typesNamedBy);
  return [...helpersFor([...types].map(({ name }) => name)).filter((type) => types.has(type)), ...values];
}

/** The text of a helper, with the names that a file has for it and for what it uses. */
export function renamed(file: string, { name }: Helper, text: string, names: ReadonlyMap<string, string>): string {
  const isOwnName = (node: ts.Identifier): boolean => node.text === name && bindingOf(node) !== undefined;
  const edits = allNodesOf(parsedFor(file, text))
    .filter(ts.isIdentifier)
    .filter((node) => (names.get(node.text) ?? node.text) !== node.text && (isGlobal(node) || isOwnName(node)))
    .map((node) => renameReference(node, names.get(node.text)!));
  return new Revision(text, edits).text;
}
