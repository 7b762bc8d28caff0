// Makes helpers mean the same in a file of the user's as they do in a module of their own.
import { loadsOf } from '../../src/analysis/loads.js';
import { groupBy } from '../../src/engine/collections.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport, type ImportRequest } from '../../src/engine/syntax/imports.js';
import { scopesOf } from '../../src/engine/syntax/scopes.js';
import type { Fix } from '../../src/engine/transform.js';
import { helpersFor, type Helper, type HelperImport } from '../../src/mcp/helper-library.js';
import { importsFor } from './helpers-imports.js';
import { destinationIn, renamed, textOf, typedefsIn } from './helpers-text.js';

const topLevelNamesOf = (source: ts.SourceFile): string[] =>
  scopesOf(source)
    .bindings.filter(
      ({ declarations }) => !ts.findAncestor(declarations[0]!.parent, (at) => ts.isFunctionLike(at) || ts.isBlock(at)),
    )
    .map(({ name }) => name);

/** Whether a name inside a helper would hide one of the file's, which some linters forbid. */
export function wouldShadow(source: ts.SourceFile, helpers: readonly Helper[]): boolean {
  const taken = topLevelNamesOf(source);
  return helpers.some(({ locals }) => locals.some((name) => taken.includes(name)));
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

export interface Written {
  /** Each with its comment, and not yet in the file's style. */
  declarations: string[];
  imports: Fix;
}

/** Undefined if an inner name of a helper would hide one that the file has for what the helper uses. */
export function writtenInto(
  project: Project,
  source: ts.SourceFile,
  helpers: readonly Helper[],
  localOf: (name: string) => string,
): Written | undefined {
  const { fileName } = source;
  const imports = [...groupBy(importsFor(project, fileName, helpers), ({ local }) => local)].map(
    ([local, same]) => [local, importIn(source, same.find(({ typeOnly }) => !typeOnly) ?? same[0]!)] as const,
  );
  const taken = topLevelNamesOf(source);
  const typedefs = typedefsIn(source).map(({ name }) => name!.text);
  const names = new Map([
    ...helpers
      .flatMap(({ globals }) => globals.filter((name) => taken.includes(name)))
      .map((name) => [name, `globalThis.${name}`] as const),
    ...helpersFor(helpers.map(({ name }) => name)).map(
      ({ name }) => [name, typedefs.includes(name) ? name : localOf(name)] as const,
    ),
    ...imports.map(([name, found]) => [name, typeof found === 'string' ? found : found.local] as const),
  ]);
  const others = [...names].flatMap(([name, local]) => (name === local ? [] : local));
  if (helpers.some(({ locals }) => others.some((name) => locals.includes(name)))) return undefined;
  const destination = destinationIn(project, source);
  return {
    declarations: helpers.map((helper) => renamed(fileName, helper, textOf(destination, helper), names)),
    imports: imports.flatMap(([, found]) => (typeof found === 'string' ? [] : found)),
  };
}
