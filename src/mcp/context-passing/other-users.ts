// Who else may count on the way a function asks, or on its signature: the rest of the code, and its package's users.
import { loadsOf } from '../../analysis/loads.js';
import { closure, memoize } from '../../engine/collections.js';
import { basename, relative } from '../../engine/paths.js';
import type { Project } from '../../engine/project.js';
import { ts } from '../../engine/syntax/compiler.js';
import { exportsIt } from '../../engine/syntax/exports.js';
import { contains, fileOf, hasModifier } from '../../engine/syntax/nodes.js';
import { nodesOf } from '../../engine/syntax/parse.js';
import { bindingOf } from '../../engine/syntax/scopes.js';
import type { Package } from '../../engine/workspace.js';
import type { Program } from '../program.js';

const namesIn = memoize((program: Program) =>
  memoize(
    (group: readonly string[]) =>
      new Set(
        group
          .filter((file) => !program.graph.isTest(file))
          .flatMap((file) => program.project.sources.get(file) ?? [])
          .flatMap((source) =>
            nodesOf(source)
              .filter(ts.isIdentifier)
              .map(({ text }) => text),
          ),
      ),
  ),
);

export const isNamedInCode = (program: Program, near: ts.Node, name: string): boolean =>
  namesIn(program)(program.graph.groupOf(fileOf(near))).has(name);

const stemOf = (file: string): string => basename(file).replace(/\..*/, '');

/** A path without its extension, and without the folders that set a build apart from its source. */
const modulePathOf = (file: string): string =>
  file.replace(/^(\.\/)?((src|source|dist|build|lib|out|esm|cjs|types)\/)*/, '').replace(/\.[^/]*$/, '');

/** The sources of the files that a manifest offers. One that is not found by its path is matched by its name. */
function publishedEntriesOf(project: Project, { dir, manifest }: Package): string[] {
  if (manifest['private'] === true) return [];
  const files = [...project.sources.keys(), ...project.unparsed.keys()].filter(
    (file) => project.packageOf(file).dir === dir,
  );
  const listed = JSON.stringify(['exports', 'main', 'module', 'types'].map((key) => manifest[key]));
  return (listed.match(/[^"]+(?="[,\]}])/g) ?? []).flatMap((built) => {
    const byPath = files.filter((file) => modulePathOf(relative(dir, file)) === modulePathOf(built));
    return byPath.length > 0 ? byPath : files.filter((file) => [stemOf(file), '*'].includes(stemOf(built)));
  });
}

/** The files whose exports another package can load. */
const publishedFilesOf = memoize((program: Program): Set<string> => {
  const { project, graph } = program;
  const entries = project.packages.flatMap((own) => publishedEntriesOf(project, own));
  const reexports = (load: ts.Node): boolean =>
    ts.isExportDeclaration(load) ||
    exportsIt(load) ||
    nodesOf(load.getSourceFile()).some(
      (node) =>
        ts.isIdentifier(node) &&
        exportsIt(node) &&
        bindingOf(node)?.declarations.some((from) => contains(ts.findAncestor(load, ts.isStatement)!, from)),
    );
  return closure(entries, (file) => {
    const source = project.sources.get(file);
    return (source ? loadsOf(source) : [])
      .filter(({ node }) => reexports(node))
      .flatMap((load) => graph.targetsOf(load));
  });
});

/** Whether a function or a type, or the class, object or table that it is in, is part of what the package offers to others. */
export function isPublished(program: Program, declaration: ts.NamedDeclaration): boolean {
  if (hasModifier(declaration, ts.SyntaxKind.PrivateKeyword) || !publishedFilesOf(program).has(fileOf(declaration)))
    return false;
  const named = ts.findAncestor(
    declaration,
    (outer) => ts.isVariableDeclaration(outer) || ts.isStatement(outer),
  ) as ts.NamedDeclaration;
  if (ts.isExpressionStatement(named)) return /^(module\.)?exports\b/.test(named.getText());
  return (
    ts.isExportAssignment(named) ||
    (ts.getCombinedModifierFlags(named) & ts.ModifierFlags.Export) !== 0 ||
    (named.name !== undefined && (bindingOf(named.name)?.references ?? []).some(exportsIt))
  );
}
