// The project's files that only deleted code loaded.
import { UnusedCode } from '../../../../src/analysis/unused-code.js';
import { loadsOf, type Load } from '../../../../src/analysis/loads.js';
import { possibleSpecifiersIn } from '../../../../src/analysis/named-modules.js';
import { resolverOf } from '../../../../src/analysis/resolve.js';
import { closure } from '../../../../src/engine/collections.js';
import { basename, dirname, isCode, isWithin } from '../../../../src/engine/paths.js';
import type { Project } from '../../../../src/engine/project.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { contains, descendants, fileOf, isAssignment } from '../../../../src/engine/syntax/nodes.js';
import { commentsWithin } from '../../../../src/engine/syntax/rewrite.js';
import { bindingOf, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { isLockfile } from '../../../../src/engine/workspace.js';
import type { Program } from '../../../../src/mcp/program.js';

/** The names that an import or a `require` declares. Undefined for a load that is there for more than its names. */
function namesDeclaredBy({ node }: Load): ts.Node[] | undefined {
  const declaration = ts.isImportDeclaration(node) ? node.importClause : node.parent;
  if (!declaration || !(ts.isImportClause(declaration) || ts.isVariableDeclaration(declaration))) return undefined;
  return descendants(declaration).filter((name) => bindingOf(name) && !isUseOfBinding(name));
}

/** Whether a manifest, a config or a script may name the file, or the package's users may load it. */
function isNamedOutsideCode(project: Project, file: string): boolean {
  const { dir, manifest } = project.packageOf(file);
  const stem = basename(file).replace(/\.[cm]?[jt]sx?$/, '');
  const name = stem === 'index' ? `${basename(dirname(file))}/index` : stem;
  return (
    JSON.stringify(manifest['exports'] ?? '').includes('*') ||
    [...project.texts].some(
      ([other, text]) => !isCode(other) && !isLockfile(other) && isWithin(other, dir) && text.includes(`${name}.`),
    )
  );
}

/** Notes each such file in `unusedCode`, with the statements that load it. `isIdle` says that code changes nothing. */
export function removeDeadModules(program: Program, unusedCode: UnusedCode, isIdle: (code: ts.Node) => boolean): void {
  const { project, graph } = program;
  const { resolve } = resolverOf(project);
  const isDead = (load: Load): boolean => {
    const uses = namesDeclaredBy(load)?.flatMap((name) => bindingOf(name)!.references) ?? [];
    return unusedCode.isGone(load.node) || (uses.length > 0 && uses.every((use) => unusedCode.isGone(use)));
  };
  const onlyDeclares = (statement: ts.Statement): boolean =>
    ts.isImportDeclaration(statement)
      ? statement.importClause !== undefined
      : ts.isExpressionStatement(statement) &&
          isAssignment(statement.expression) &&
          /^(module\.)?exports\b/.test(statement.getText())
        ? isIdle(statement.expression.right)
        : loadsOf(statement.getSourceFile()).some(
            ({ node }) => ts.isVariableDeclaration(node.parent) && contains(statement, node),
          ) || isIdle(statement);
  const unseen = [...project.unparsed, ...[...project.unreadable].map(([file, { text }]) => [file, text] as const)];
  const isNamedUnseen = (file: string): boolean =>
    unseen.some(([from, text]) => possibleSpecifiersIn(text).some((specifier) => resolve(from, specifier) === file));
  const loads = graph.sources.flatMap(loadsOf);
  const targetsOfDead = (): string[] =>
    loads.filter((load) => load.module && isDead(load)).flatMap((load) => [...graph.targetsOf(load)]);
  closure(targetsOfDead(), (file) => {
    const source = project.sources.get(file);
    const own = loads.filter((load) => graph.targetsOf(load).includes(file));
    const isOurs =
      source &&
      project.packageOf(file).selected &&
      !project.isIgnored(file) &&
      own.every(({ node }) => project.packageOf(fileOf(node)) === project.packageOf(file));
    if (
      !isOurs ||
      !own.every(isDead) ||
      !source.statements.every(onlyDeclares) ||
      commentsWithin(source).some((comment) => /\b(NOTE|TODO|FIXME)\b/.test(comment))
    )
      return [];
    if (isNamedUnseen(file) || isNamedOutsideCode(project, file)) return [];
    unusedCode.removeFile(source);
    for (const { node } of own) if (!unusedCode.isGone(node)) unusedCode.remove(ts.findAncestor(node, ts.isStatement)!);
    return targetsOfDead();
  });
}
