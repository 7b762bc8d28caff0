// What has to be known about code before it moves into a factory.
import { isDynamicImport, loadsOf } from '../analysis/loads.js';
import { packageNameOf } from '../engine/manifest.js';
import { ts } from '../engine/syntax/compiler.js';
import { descendants, isAccess, keyOf, outermost } from '../engine/syntax/nodes.js';
import { bindingOf, type Binding } from '../engine/syntax/scopes.js';
import type { Program } from './program.js';
import { SERVER } from './sdk/routes.js';

/** The statement of a `const` or `let` that declares this one name, and that nothing outside the file can see. */
export function soleStatementOf(name: ts.Node): (ts.VariableStatement & { parent: ts.Block }) | undefined {
  const [declaration, ...others] = bindingOf(name)?.declarations ?? [];
  if (!declaration || others.length > 0 || !ts.isVariableDeclaration(declaration) || !declaration.initializer)
    return undefined;
  const statement = declaration.parent.parent;
  const isPlain =
    ts.isVariableStatement(statement) &&
    statement.declarationList.declarations.length === 1 &&
    !statement.modifiers &&
    (ts.isBlock(statement.parent) || ts.isSourceFile(statement.parent));
  return isPlain ? (statement as ts.VariableStatement & { parent: ts.Block }) : undefined;
}

export function bindingsDeclaredBy(statement: ts.Node): Binding[] {
  const names = ts.isVariableStatement(statement)
    ? statement.declarationList.declarations.flatMap(({ name }) => descendants(name))
    : [(statement as ts.DeclarationStatement).name];
  return names.flatMap((name) => (name && bindingOf(name)?.declarations.includes(name.parent) ? bindingOf(name)! : []));
}

/** Whether a load takes only upper-case names. In the SDK those are strings and numbers, the same in each copy. */
function takesOnlyConstants(load: ts.Node): boolean {
  const { parent } = outermost(load);
  const holder = ts.isAwaitExpression(parent) ? outermost(parent).parent : parent;
  const isConstant = (node: ts.Node): boolean => /^[A-Z][A-Z\d_]+$/.test(keyOf(node) ?? '');
  if (!ts.isVariableDeclaration(holder)) return isAccess(holder) && isConstant(holder);
  return (
    ts.isObjectBindingPattern(holder.name) &&
    holder.name.elements.every((element) => !element.dotDotDotToken && isConstant(element))
  );
}

/** `require` and `import` each load a copy of the SDK, and `serveStdio` knows only the `McpServer` of its own. */
export function loadsTwoCopies({ graph, project }: Program, file: string): boolean {
  const sources = graph
    .groupOf(file)
    .flatMap((member) => (graph.isTest(member) ? [] : (project.sources.get(member) ?? [])));
  return sources.some((source) => {
    const { fileName } = source;
    const isEsm =
      /\.m[jt]s$/i.test(fileName) ||
      (!/\.c[jt]s$/i.test(fileName) && project.packageOf(fileName).manifest['type'] === 'module');
    return loadsOf(source).some(
      ({ node, module }) =>
        packageNameOf(module ?? '') === SERVER &&
        ts.isCallExpression(node) &&
        isDynamicImport(node) !== isEsm &&
        !takesOnlyConstants(node),
    );
  });
}
