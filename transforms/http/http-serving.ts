// The code that hands a server to `createMcpHandler`.
import { requestHelper } from '../../src/mcp/helper-imports.js';
import type { Program } from '../../src/mcp/program.js';
import { SCOPE, SERVER } from '../../src/mcp/sdk/routes.js';
import type { Edit } from '../../src/engine/edits.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport, type ImportRequest } from '../../src/engine/syntax/imports.js';
import { isWritten, parametersOf, unwrap } from '../../src/engine/syntax/nodes.js';
import { insertAt } from '../../src/engine/syntax/rewrite.js';
import { bindingOf, freeName, usesArguments } from '../../src/engine/syntax/scopes.js';
import { indentOf, styleAt } from '../../src/engine/syntax/style.js';

/** A name that means the same later, and keeps its narrowed type inside a callback. */
export const isConstant = (node: ts.Node): boolean =>
  bindingOf(node)?.references.every((reference) => !isWritten(reference)) ?? false;

/** What the helpers around a server were given: the `server` of `requireSession(standInFor(server), …)`. */
export function coreOf(program: Program, served: ts.Node): { core: ts.Node; isStoodIn: boolean } {
  const node = unwrap(served);
  const name = ts.isCallExpression(node) ? program.sdkNameOf(node.expression) : undefined;
  if (!['requireSession', 'withSessionHandles', 'standInFor'].includes(name ?? ''))
    return { core: served, isStoodIn: false };
  const inner = coreOf(program, (node as ts.CallExpression).arguments[0]!);
  return { core: inner.core, isStoodIn: inner.isStoodIn || name === 'standInFor' };
}

/** `() => build()`, or just `build` where that is the same. */
export function factoryOf(program: Program, served: ts.Node, text: string = served.getText()): string {
  const callee =
    ts.isCallExpression(served) && served.arguments.length === 0 && text === served.getText()
      ? served.expression
      : undefined;
  const builders = callee ? program.flow.functionsOf(callee) : [];
  const isDefined = (declaration: ts.Node): boolean =>
    !ts.isVariableDeclaration(declaration) ||
    ts.findAncestor(served, (outer) => outer.parent === declaration.parent.parent.parent)!.pos >= declaration.end;
  const isBare =
    callee &&
    bindingOf(callee)?.declarations.every(isDefined) &&
    builders.length > 0 &&
    builders.every((builder) => parametersOf(builder).length === 0 && !usesArguments(builder));
  return isBare ? callee.getText() : `() => ${text}`;
}

/** A factory for a transport that all clients share. An instance behind a stand-in is still looked up once. */
export function lastingFactoryOf(program: Program, served: ts.Node): { text: string; edits: Edit[] } {
  const { core, isStoodIn } = coreOf(program, served);
  if (!isStoodIn || isConstant(core)) return { text: factoryOf(program, served), edits: [] };
  const name = freeName(served.getSourceFile(), 'sharedServer');
  const statement = ts.findAncestor(served, ts.isStatement)!;
  const { text } = served.getSourceFile();
  return {
    text: `() => ${text.slice(served.getStart(), core.getStart())}${name}${text.slice(core.end, served.end)}`,
    edits: [
      insertAt(
        statement,
        statement.getStart(),
        `const ${name} = ${core.getText()}${styleAt(core).semicolon}\n${indentOf(statement)}`,
      ),
    ],
  };
}

export interface HandlerCode {
  /** Goes before the factory and any options. */
  open: string;
  close: string;
  imports: ImportRequest[];
}

/** The SDK's handler has no place for the options of a transport, so a helper takes those. */
export function handlerCode(project: Project, near: ts.Node, isNode: boolean, hasOptions: boolean): HandlerCode {
  const create = hasOptions
    ? requestHelper(project, near, 'createHttpHandler')
    : requestImport(near, SERVER, 'createMcpHandler');
  if (!isNode) return { open: `${create.local}(`, close: ')', imports: [create] };
  const adapt = requestImport(near, `${SCOPE}/node`, 'toNodeHandler');
  return { open: `${adapt.local}(${create.local}(`, close: '))', imports: [create, adapt] };
}
