// Serves a connection with `serveStdio`, from a factory.
import { loadsOf } from '../../src/analysis/loads.js';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { topOf } from '../../src/engine/syntax/gather.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import { isAccess, type Access } from '../../src/engine/syntax/nodes.js';
import { insertAt, matchAt, removeStatement, replace } from '../../src/engine/syntax/rewrite.js';
import { bindingOf, scopesOf } from '../../src/engine/syntax/scopes.js';
import { indentOf } from '../../src/engine/syntax/style.js';
import { fixed, type Fix, type Observation } from '../../src/engine/transform.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import type { Program } from '../../src/mcp/program.js';
import { SERVER_STDIO } from '../../src/mcp/sdk/routes.js';
import { plansOf, type ServerPlan } from '../../src/mcp/server-plan.js';
import type { Connection } from '../../src/mcp/serving.js';
import { plainSiteOf, replaceConnect } from './connect-site.js';
import { factoryFor } from './factory.js';
import type { Build } from './facts/build.js';
import { isInBlock, statementOf } from './facts/start-up.js';
import { plainTransport, takesOtherTransports, transportHooksOf } from './facts/transport.js';
import { handleFor } from './server-handle.js';
import { namerFor } from './lift.js';
import { MESSAGES } from './messages.js';

/** `serveStdio`, loaded the way that the transport was. */
function serveStdioFor({ expression }: ts.NewExpression, site: ts.Node): { name: string; fix: Fix } {
  const binding = bindingOf(isAccess(expression) ? expression.expression : expression);
  const declaration = binding?.declarations[0];
  if (
    isAccess(expression) &&
    declaration &&
    !ts.findAncestor(declaration, ts.isBlock) &&
    !ts.isImportSpecifier(declaration) &&
    loadsOf(site.getSourceFile()).some(
      ({ module, node }) =>
        module === SERVER_STDIO &&
        ts.findAncestor(node, ts.isStatement) === ts.findAncestor(declaration, ts.isStatement),
    )
  )
    return { name: `${expression.expression.getText()}.serveStdio`, fix: [] };
  const isLazy =
    declaration &&
    ts.isBindingElement(declaration) &&
    binding.references.length === 1 &&
    ts.findAncestor(declaration, ts.isStatement)!.getText().includes(SERVER_STDIO);
  if (isLazy && !scopesOf(site.getSourceFile()).names.has('serveStdio'))
    return { name: 'serveStdio', fix: [replace(declaration, 'serveStdio')] };
  const request = requestImport(site, SERVER_STDIO, 'serveStdio');
  return { name: request.local, fix: [request] };
}

/** Removes the transport's statement, and a blank line that would then open the block. */
function removeTransport(statement: ts.Node): Edit {
  const removal = removeStatement(statement);
  const { text } = statement.getSourceFile();
  const opensBlock = /\{\s*$/.test(text.slice(Math.max(0, removal.start - 80), removal.start));
  return { ...removal, end: removal.end + (opensBlock ? (matchAt(/[ \t]*\r?\n/, text, removal.end)?.length ?? 0) : 0) };
}

/** The `transport` option, unless the SDK's default is what the code made. */
function transportFor(program: Program, connection: Connection): { callee: string; options: string[]; fix: Fix } {
  const { call, transport } = connection;
  const plain = plainTransport(program, connection);
  if (plain) {
    const { name, fix } = serveStdioFor(plain.made, call);
    return { callee: name, options: [], fix: [...fix, ...(plain.statement ? [removeTransport(plain.statement)] : [])] };
  }
  const serve = requestImport(call, SERVER_STDIO, 'serveStdio');
  const helper =
    transportHooksOf(program, connection).length > 0 ? requestHelper(program.project, call, 'keepHooks') : undefined;
  const value = helper ? `${helper.local}(${transport.getText()})` : transport.getText();
  return {
    callee: serve.local,
    options: [value === 'transport' ? value : `transport: ${value}`],
    fix: [serve, ...(helper ? [helper] : [])],
  };
}

/** Until a client speaks the server has no connection, and a send would fail. */
function guardSend(program: Program, { expression }: Access): Edit {
  const test = program.withRole(expression, 'server').length > 0 ? 'transport' : 'isConnected()';
  return insertAt(expression, statementOf(expression).getStart(), `if (${expression.getText()}.${test}) `);
}

export function serveFactory(program: Program, connection: Connection, build: Build): Observation {
  const { project } = program;
  const { call, receiver, servers } = connection;
  const nameFor = namerFor([build.call, call, ...build.groups.flat()]);
  const { factory, prelude, fix } = factoryFor(program, build, receiver, nameFor);
  const transport = transportFor(program, connection);
  const stdio = takesOtherTransports(program, connection)
    ? requestImport(call, SERVER_STDIO, 'StdioServerTransport')
    : undefined;
  const site = plainSiteOf(project, call);
  const handle = handleFor(program, build, site !== undefined && isInBlock(site.statement) && !stdio, nameFor);
  const plan: Required<ServerPlan> = {
    entry: { call, name: 'serveStdio', served: receiver, isFactory: true, isHttp: false, servers },
    serving: {
      callee: transport.callee,
      served: factory,
      wrappers: [],
      otherArguments: [],
      options: transport.options,
    },
  };
  const statement = statementOf(build.parameterPath?.replacesServer ? build.call : call);
  const lines = (stdio && site ? [] : prelude)
    .flatMap((text) => text.split('\n'))
    .map((line) => `${indentOf(statement)}${line}\n`);
  const condition = stdio && `${connection.transport.getText()} instanceof ${stdio.local}`;
  const { holder, isAssigned, isOneExpression, prebuilt } = build;
  const message = isAssigned
    ? MESSAGES.assigned(holder!.name, prebuilt > 0)
    : MESSAGES[isOneExpression ? 'factory' : 'lifted'](prebuilt > 0);
  const parts = [
    ...handle.fix,
    ...fix,
    ...transport.fix,
    ...(stdio ? [stdio] : []),
    ...build.sends.map((send) => guardSend(program, send)),
    ...(lines.length > 0 ? [insertAt(statement, topOf(statement), lines.join(''))] : []),
    replaceConnect(project, plan, { assignment: handle.assignment, condition, prelude }),
  ];
  return { ...fixed(call, message, parts), onTaken: () => plansOf(program).push(plan) };
}
