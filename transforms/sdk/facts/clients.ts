// The project's own clients: which servers they call, and whether a test replaces them.
import { loadsOf } from '../../../src/analysis/loads.js';
import { memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { descendants, fileOf, isAccess, keyOf, methodCall, valueUnder } from '../../../src/engine/syntax/nodes.js';
import { deepReachOf, functionsIn } from '../../../src/mcp/call-graph.js';
import { writtenValueOf } from '../../../src/mcp/constants.js';
import type { Program, SdkCall } from '../../../src/mcp/program.js';
import { methodHandlersOf, registrationsOf } from '../../../src/mcp/sdk/registrations.js';
import { hasRole } from '../../../src/mcp/sdk/roles.js';
import { isV1, v1ModuleOf } from '../../../src/mcp/sdk/routes.js';
import { serversOf } from '../../../src/mcp/serving.js';
import { doublesOf, testsOf } from './doubles.js';

export const clientCallsOf = (program: Program, ...names: string[]): SdkCall[] =>
  program.callsOfMethod(names, 'client').filter(({ owners }) => owners.some(({ module }) => isV1(module)));

export const clientTransportsOf = memoize((program: Program): ts.NewExpression[] =>
  program.invocations
    .filter(ts.isNewExpression)
    .filter(({ expression }) => program.v1NameOf(expression)?.endsWith('ClientTransport')),
);

/** `{ command: 'node', args: ['dist/index.js'] }`, however the path is put together. */
function startsLocalScript({ arguments: [launch] = [] as never }: ts.NewExpression): boolean {
  const [command, args] = ['command', 'args'].map((key) => valueUnder(launch && writtenValueOf(launch), key));
  if (!command || !args || !/^(process\.execPath|.(node|tsx|bun).)$/.test(writtenValueOf(command).getText()))
    return false;
  const texts = descendants(args)
    .flatMap((node) => descendants(writtenValueOf(node)))
    .flatMap((node) => (ts.isStringLiteralLike(node) || ts.isTemplateTail(node) ? node.text : []));
  return texts.some((text) => /\.[cm]?[jt]s$/.test(text)) && !texts.some((text) => /node_modules|^@/.test(text));
}

/** A test, or a script that nothing loads, that has no server itself, and that starts only files of the project. */
export function callsOnlyOwnServer(program: Program, node: ts.Node): boolean {
  if (program.inTest(node)) return true;
  const { graph } = program;
  const file = fileOf(node);
  const transports = clientTransportsOf(program).filter((made) => graph.reach(file).has(fileOf(made)));
  return (
    transports.length > 0 &&
    transports.every(startsLocalScript) &&
    !serversOf(program).some((server) => server.node && graph.reach(file).has(fileOf(server.node))) &&
    !graph.sources.some(({ fileName }) => fileName !== file && graph.reach(fileName).has(file))
  );
}

const handlersOf = (program: Program, method: string): ts.Node[] =>
  methodHandlersOf(program).flatMap((found) => (found.method === method ? found.call.arguments.at(-1)! : []));

/** Whether a server of the project gives this list in pages. An `McpServer` never does. */
export function isPagedByOwnServer(program: Program, method: string): boolean {
  const functions = handlersOf(program, method).flatMap((handler) => functionsIn(program, handler));
  return [...deepReachOf(program, functions)].some((fn) =>
    descendants(fn).some((node) => keyOf(node) === 'nextCursor'),
  );
}

export const isListedByOwnServer = (program: Program, method: string): boolean =>
  handlersOf(program, method).length > 0 || registrationsOf(program).some(({ kind }) => method.startsWith(kind));

/** Whether a test, or a helper that it loads, mocks the module of the client. */
export const mocksClient = ({ graph, project }: Program, test: ts.SourceFile): boolean =>
  [...graph.reach(test.fileName)]
    .flatMap((file) => (graph.isTest(file) ? (project.sources.get(file) ?? []) : []))
    .flatMap(loadsOf)
    .some(({ kind, module }) => kind === 'mock' && isV1(module) && /^client(\/index)?$/.test(v1ModuleOf(module!)));

/** The places where tests replace or watch the method that this call runs. */
export function fakesOf(program: Program, { call, receiver, name }: SdkCall): ts.Node[] {
  const isGivenFake = program.flow
    .valuesOf(receiver)
    .some((value) => value.node && program.inTest(value.node) && !hasRole(value, 'client'));
  const isOnClient = (double: ts.Node): boolean => {
    const target = isAccess(double) ? double.expression : methodCall(double)?.call.arguments[0];
    return (
      target !== undefined &&
      (program.withRole(target, 'client').length > 0 || program.v1NameOf(target) === 'Client.prototype')
    );
  };
  return testsOf(program)
    .filter(({ fileName }) => program.graph.reach(fileName).has(fileOf(call)))
    .flatMap((test) =>
      doublesOf(program, test, name).filter((node) => isGivenFake || isOnClient(node) || mocksClient(program, test)),
    );
}
