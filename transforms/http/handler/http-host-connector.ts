// Takes the build of a server out of a function that also connects it, so that a handler can have one too.
import { freeNamesIn } from '../../../src/analysis/visibility.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { carry, closeGaps, topOf } from '../../../src/engine/syntax/gather.js';
import { requestImport } from '../../../src/engine/syntax/imports.js';
import { hasModifier, isRepeatable, methodCall, unwrap } from '../../../src/engine/syntax/nodes.js';
import { editedText, endWithComments, insertAt, replace } from '../../../src/engine/syntax/rewrite.js';
import { bindingOf, firstFreeName, freeName } from '../../../src/engine/syntax/scopes.js';
import { indentOf, styleAt } from '../../../src/engine/syntax/style.js';
import type { Fix } from '../../../src/engine/transform.js';
import type { Program } from '../../../src/mcp/program.js';
import { awaits } from '../../stdio/facts/movable.js';
import type { ServerCode } from './facts/builds.js';
import { argumentGivenFor, type ConnectorBuild } from './facts/connectors.js';
import type { ConnectSite } from './facts/connect-sites.js';

/** The connector's expression, with the route's names in place of its parameters and of `this`. */
function withCallerNames(connectSite: ConnectSite, expression: ts.Node): ServerCode {
  const pairs = freeNamesIn(expression).map((name) => {
    const isReceiver = name.kind === ts.SyntaxKind.ThisKeyword && ts.isMethodDeclaration(connectSite.connector!);
    const given = isReceiver
      ? methodCall(connectSite.call)!.receiver
      : argumentGivenFor(connectSite, bindingOf(name)?.declarations[0] ?? name);
    return { name, given: given ?? name };
  });
  return {
    text: editedText(
      expression,
      pairs.map(({ name, given }) => replace(name, given.getText())),
    ),
    needs: pairs.every(({ name, given }) => name === given) ? [expression] : pairs.map(({ given }) => given),
    code: [expression],
    isAsync: awaits([expression]),
  };
}

function nameFor({ flow }: Program, { steps, declaration }: ConnectorBuild, { call, connection }: ConnectSite): string {
  const candidates =
    steps.length > 0 || !isRepeatable(connection.receiver)
      ? ['createServer', 'buildServer']
      : ['getServer', 'getMcpServer'];
  if (!ts.isMethodDeclaration(declaration)) return freeName(declaration.getSourceFile(), ...candidates);
  const lineage = flow.lineageOf(methodCall(call)!.receiver);
  return firstFreeName(candidates, (name) => lineage.some(({ declared }) => declared.has(name)));
}

/** Extracts the build into a new function above the connector, which then calls it. */
function extractBuild(
  { connection: { receiver }, call }: ConnectSite,
  build: ConnectorBuild,
  name: string,
  isAsync: boolean,
): Fix {
  const { steps, parameters, declaration } = build;
  const { indent, semicolon } = styleAt(declaration);
  const isMethod = ts.isMethodDeclaration(declaration);
  const kept = [
    ts.SyntaxKind.PrivateKeyword,
    ts.SyntaxKind.ProtectedKeyword,
    ts.SyntaxKind.PublicKeyword,
    ts.SyntaxKind.StaticKeyword,
  ];
  const modifiers = [
    ...kept.filter((kind) => hasModifier(declaration, kind)).map((kind) => ts.tokenToString(kind)),
    ...(!isMethod && call.getSourceFile() !== declaration.getSourceFile() ? ['export'] : []),
    ...(isAsync ? ['async'] : []),
    ...(isMethod ? [] : ['function']),
  ];
  const [top, outer] = [topOf(declaration), indentOf(declaration)];
  const head = `${outer}${[...modifiers, name].join(' ')}(${parameters.map((own) => own.getText()).join(', ')}) {`;
  const declared = [
    insertAt(declaration, top, head),
    ...carry(steps, top, ''),
    insertAt(declaration, top, `\n${outer}${indent}return ${receiver.getText()}${semicolon}\n${outer}}\n\n`),
  ];
  const last = steps.at(-1);
  if (!last) return declared;
  const isOwnName = steps.some((step) => bindingOf(unwrap(receiver))?.declarations[0]?.parent.parent === step);
  const server = isOwnName ? unwrap(receiver).getText() : freeName(declaration.getSourceFile(), 'server', 'mcpServer');
  const passed = parameters.map((own) => own.name.getText()).join(', ');
  const value = `${isAsync ? 'await ' : ''}${isMethod ? 'this.' : ''}${name}(${passed})`;
  return [
    ...declared,
    ...closeGaps(steps.slice(0, -1)),
    insertAt(last, endWithComments(last), `${indentOf(last)}const ${server} = ${value}${semicolon}`),
    ...(isOwnName ? [] : [replace(receiver, server)]),
  ];
}

/**
 * The code with which the route gets a server without calling the connector. The edits in `shared` are the same for all
 * callers.
 */
export function throughConnector(
  program: Program,
  connectSite: ConnectSite,
  build: ConnectorBuild,
): { server: ServerCode; fix: Fix; shared: Fix } {
  const { call, connection } = connectSite;
  const { steps, parameters, expression, getter, declaration } = build;
  if (expression) return { server: withCallerNames(connectSite, expression), fix: [], shared: [] };
  const code = [...steps, connection.receiver];
  const [name, isAsync] = [getter ?? nameFor(program, build, connectSite), awaits(code)];
  const receiver = methodCall(call)?.receiver;
  const from = ts.findAncestor(bindingOf(call.expression)?.declarations[0], ts.isImportDeclaration);
  const imported = from && requestImport(call, (from.moduleSpecifier as ts.StringLiteral).text, name);
  const given = parameters.map((parameter) => argumentGivenFor(connectSite, parameter));
  const passed = given.slice(0, given.findLastIndex(Boolean) + 1).map((argument) => argument?.getText() ?? 'undefined');
  const callee = receiver ? `${receiver.getText()}.${name}` : (imported?.local ?? name);
  const isNested = !receiver && !imported && !ts.isSourceFile(declaration.parent);
  return {
    server: {
      text: `${isAsync ? 'await ' : ''}${callee}(${passed.join(', ')})`,
      needs: [receiver, ...given, isNested ? call.expression : undefined].flatMap((node) => node ?? []),
      code: [...code, ...(receiver ? [receiver] : []), ...given.flatMap((argument) => argument ?? [])],
      isAsync,
    },
    fix: imported ? [imported] : [],
    shared: getter ? [] : extractBuild(connectSite, build, name, isAsync),
  };
}
