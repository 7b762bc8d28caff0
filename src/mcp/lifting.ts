// Whether the code that builds a connection's server can be moved into a factory, and which code that is.
import { packageNameOf } from '../engine/manifest.js';
import { closure } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { contains, descendants, fileOf, hasModifier, isInvocation, unwrap } from '../engine/syntax/nodes.js';
import { bindingOf, usesArguments, type Binding } from '../engine/syntax/scopes.js';
import { startsLine } from '../engine/syntax/style.js';
import { isConstant, narrowedIn } from '../analysis/narrowing.js';
import { isDynamicImport, loadsOf } from '../analysis/loads.js';
import type { Program } from './program.js';
import { onlyBuilds } from './set-up.js';
import { SERVER } from './sdk/routes.js';
import type { Connection } from './serving.js';

export interface Lift {
  /** In source order, the server's declaration first. Empty when the server is built in the `connect` call itself. */
  statements: ts.Statement[];
  build: ts.Expression;
  /** TypeScript carries the narrowing of a constant into an arrow function, but not into a declared one. */
  needsArrow: boolean;
}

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

function canMove(statement: ts.Node): boolean {
  if (
    ts.isExportDeclaration(statement) ||
    ts.isExportAssignment(statement) ||
    hasModifier(statement, ts.SyntaxKind.ExportKeyword) ||
    !startsLine(statement)
  )
    return false;
  const leaves = descendants(statement, true).some(
    (node) =>
      ts.isReturnStatement(node) ||
      (ts.isBreakOrContinueStatement(node) &&
        !contains(
          statement,
          ts.findAncestor(node, (outer) => ts.isIterationStatement(outer, false) || ts.isSwitchStatement(outer))!,
        )),
  );
  const hoists = descendants(statement, true).some(
    (node) =>
      ts.isVariableDeclarationList(node) && !(node.flags & ts.NodeFlags.BlockScoped) && node.parent !== statement,
  );
  return (
    !leaves &&
    !hoists &&
    !usesArguments(statement) &&
    !descendants(statement).some(
      ({ kind }) => kind === ts.SyntaxKind.ThisKeyword || kind === ts.SyntaxKind.SuperKeyword,
    )
  );
}

function liftOf(roots: readonly ts.Node[], statements: ts.Statement[], build: ts.Expression): Lift | undefined {
  return narrowedIn(roots, true).every(isConstant)
    ? { statements, build, needsArrow: narrowedIn(roots, false).length > 0 }
    : undefined;
}

/** A hook that runs when an instance closes would run for the instance that answered a probe. */
const hasCloseHook = (program: Program, { receiver }: Connection): boolean =>
  program.flow.lineageOf(receiver).some(({ declared }) => declared.has('close') || declared.has('onclose'));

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
        packageNameOf(module ?? '') === SERVER && ts.isCallExpression(node) && isDynamicImport(node) !== isEsm,
    );
  });
}

/** `others` are further connections of the same variable. Each of them gets a server of its own too. */
export function liftFor(
  program: Program,
  connection: Connection,
  others: readonly Connection[] = [],
): Lift | undefined {
  const { call, servers } = connection;
  const receiver = unwrap(connection.receiver);
  if (hasCloseHook(program, connection) || ts.isOptionalChain(call) || loadsTwoCopies(program, fileOf(call)))
    return undefined;
  if (isInvocation(receiver))
    return onlyBuilds(program, [receiver], servers) ? liftOf([receiver], [], receiver) : undefined;

  const declaration = soleStatementOf(receiver);
  if (!declaration || !isInvocation(unwrap(declaration.declarationList.declarations[0]!.initializer!)))
    return undefined;
  const receivers = [connection, ...others].map((found) => unwrap(found.receiver));
  const statementAround = (node: ts.Node): ts.Statement =>
    ts.findAncestor(node, (outer) => outer.parent === declaration.parent) as ts.Statement;
  const users = (statement: ts.Statement): ts.Statement[] =>
    bindingsDeclaredBy(statement).flatMap(({ references }) =>
      references.filter((reference) => !receivers.includes(reference)).map(statementAround),
    );
  const statements = [...closure<ts.Statement>([declaration], users)].sort((a, b) => a.pos - b.pos);
  const serving = receivers.map(statementAround);
  const starters = [
    ...closure(serving, (statement) => (statement && ts.isFunctionDeclaration(statement) ? users(statement) : [])),
  ].filter(
    (statement) =>
      !statement || !ts.isFunctionDeclaration(statement) || hasModifier(statement, ts.SyntaxKind.ExportKeyword),
  );
  if (
    statements.includes(undefined!) ||
    statements[0] !== declaration ||
    !starters.every((starter) => starter && starter.pos >= statements.at(-1)!.end) ||
    serving.some((statement) => statements.includes(statement))
  )
    return undefined;
  if (!statements.every(canMove) || !onlyBuilds(program, statements, servers)) return undefined;
  return liftOf(statements, statements, declaration.declarationList.declarations[0]!.initializer!);
}
