// A test that mocks the connection to stdio gets a fake `serveStdio`, which builds the server and connects it.
import { isAsync } from '../../src/analysis/downlevel.js';
import { groupBy } from '../../src/engine/collections.js';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  accessOn,
  contains,
  descendants,
  fileOf,
  inTypeScript,
  memberNamed,
  methodCall,
  returnedBy,
  valueOfMember,
  valueUnder,
} from '../../src/engine/syntax/nodes.js';
import { nodesOf, parseSource } from '../../src/engine/syntax/parse.js';
import {
  appendMembers,
  commentsWithin,
  insertAt,
  renameKey,
  replace,
  replaceRange,
  wrap,
} from '../../src/engine/syntax/rewrite.js';
import { bindingOf, freeName } from '../../src/engine/syntax/scopes.js';
import { block, indentOf, quoted, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import { isDiscarded } from '../../src/mcp/call-graph.js';
import { isWrappingHelper } from '../../src/mcp/helper-module.js';
import { actualModuleIn, type ModuleMock } from '../../src/mcp/module-mocks.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { SERVER_STDIO } from '../../src/mcp/sdk/routes.js';
import { wasServedBefore } from '../../src/mcp/server-plan.js';
import { entriesOf, type Entry } from '../../src/mcp/serving.js';
import type { Migration } from '../../src/mcp/settings.js';
import { TRANSPORT, connectStubsOf, startUpTestsOf, type MockPlace, type StartUpTest } from './facts/start-up-tests.js';
import { MESSAGES } from './messages.js';

const indented = (text: string, indent: string): string => text.replace(/\n(?!\n)/g, `\n${indent}`);

/** How the code calls `serveStdio`. */
interface ServeStdioCall {
  passesTransport: boolean;
  /** Whether its factory gives a promise. */
  waits: boolean;
}

/** `transport` is the code of what the server is connected to, unless the call passes that. */
function fakeServeStdio(near: ts.Node, { waits }: ServeStdioCall, transport: string | undefined): string {
  const server = '{ connect(transport: unknown): unknown }';
  const { indent, semicolon } = styleAt(near);
  const typed = (name: string, type: string): string => (inTypeScript(near) ? `${name}: ${type}` : name);
  const parameters = [
    typed('factory', `() => ${waits ? `Promise<${server}>` : server}`),
    ...(transport ? [] : [typed('options', '{ transport: unknown }')]),
  ];
  const lines = [
    `const server = ${waits ? 'await ' : ''}factory()`,
    `server.connect(${transport ?? 'options.transport'})`,
    'return server',
  ];
  return `serveStdio: ${waits ? 'async ' : ''}(${parameters.join(', ')}) => {${lines.map((line) => `\n${indent}${line}${semicolon}`).join('')}\n}`;
}

/** The body of a factory that declares a constant, and then returns the members. */
function bodyWith(near: ts.Node, declaration: string, members: readonly string[]): string {
  const style = styleAt(near);
  const statements = [declaration, `return ${block(members, style)}`].map((text) => `\n${text}${style.semicolon}`);
  return `{${indented(statements.join(''), style.indent)}\n}`;
}

/** For a test with no mock of stdio. The server is connected to the real transport, as it was. */
function newMock({ after, callee, runner }: MockPlace, use: ServeStdioCall): Edit[] {
  const style = styleAt(after);
  const module = quoted(style, SERVER_STDIO);
  const actual = actualModuleIn(after, runner, SERVER_STDIO, `{ ${TRANSPORT}: new () => unknown }`);
  const fake = fakeServeStdio(after, use, use.passesTransport ? undefined : `new actual.${TRANSPORT}()`);
  const factory = `${runner === 'jest' ? '' : 'async '}() => ${bodyWith(after, `const actual = ${actual}`, ['...actual', fake])}`;
  const text = `\n\n${callee}(${module}, ${factory})${style.semicolon}`;
  return [insertAt(after, after.end, indented(text, indentOf(after)))];
}

/** An automatic mock would replace `serveStdio` with a function that builds nothing. */
function fromAutomock({ call, runner }: ModuleMock, use: ServeStdioCall): Edit[] {
  const name = freeName(call.getSourceFile(), 'MockTransport');
  const members = [
    `${TRANSPORT}: ${name}`,
    fakeServeStdio(call, use, use.passesTransport ? undefined : `new ${name}()`),
  ];
  const factory = `, () => ${bodyWith(call, `const ${name} = ${runner}.fn()`, members)}`;
  return [insertAt(call, call.arguments[0]!.end, indented(factory, indentOf(call)))];
}

function extendMock(
  { factory, exported }: ModuleMock,
  use: ServeStdioCall,
  isTransportUsed: boolean,
): Edit[] | undefined {
  const member = exported && memberNamed(exported, TRANSPORT);
  if (!factory || !exported || !member || ts.isMethodDeclaration(member)) return undefined;
  const append = (transport: string | undefined): Edit[] =>
    appendMembers(exported, exported.properties, [fakeServeStdio(member, use, transport)]);
  const value = valueOfMember(member);
  if (use.passesTransport) return append(undefined);
  if (ts.isIdentifier(value)) return append(`new ${value.text}()`);
  if (!isTransportUsed && commentsWithin(member).length === 0)
    return [replace(member, indented(fakeServeStdio(member, use, '{}'), indentOf(member)))];
  if (/`[^`]*\n/.test(exported.getText())) return undefined;

  const name = freeName(member.getSourceFile(), 'MockTransport');
  const dedented = (node: ts.Node): string => node.getText().replaceAll(`\n${indentOf(node)}`, '\n');
  const declaration = `const ${name} = ${dedented(value)}`;
  if (ts.isBlock(factory.body)) {
    const statement = ts.findAncestor(exported, ts.isReturnStatement)!;
    const text = indented(`${declaration}${styleAt(member).semicolon}\n`, indentOf(statement));
    return [insertAt(statement, statement.getStart(), text), replace(value, name), ...append(`new ${name}()`)];
  }
  const members = exported.properties.map((other) => (other === member ? `${TRANSPORT}: ${name}` : dedented(other)));
  const body = bodyWith(member, declaration, [...members, fakeServeStdio(member, use, `new ${name}()`)]);
  return commentsWithin(factory.body).every((comment) => body.includes(comment))
    ? [replace(factory.body, indented(body, indentOf(factory)))]
    : undefined;
}

/** Whether the code waited for `connect`, so that its failure was thrown where that of `serveStdio` now would be. */
function wasAwaited({ project }: Program, { call }: Entry): boolean {
  const original = parseSource(fileOf(call), project.original.get(fileOf(call)) ?? '') as ts.SourceFile;
  const connects = nodesOf(original).filter((node) => methodCall(node)?.name === 'connect');
  return connects.every(
    (node) =>
      !accessOn(node) && ts.findAncestor(node, (at) => (ts.isStatement(at) ? 'quit' : ts.isAwaitExpression(at))),
  );
}

/**
 * `serveStdio` returns no promise, so a mocked `connect` that rejects has to throw. Returns the edits, or the call that
 * cannot be rewritten.
 */
function rewriteRejections(program: Program, entry: Entry, start: StartUpTest): Edit[] | ts.Node {
  const failing = connectStubsOf(start).filter((call) =>
    /reject|throw|new Promise/i.test(
      (methodCall(call)?.name ?? '') + call.arguments.map((argument) => argument.getText()).join(),
    ),
  );
  const unclear = failing.find(
    (call) =>
      !/^mockRejectedValue(Once)?$/.test(methodCall(call)?.name ?? '') ||
      call.arguments.length !== 1 ||
      !wasAwaited(program, entry) ||
      waitsForFactory(program, entry),
  );
  return (
    unclear ??
    failing.flatMap((call) => {
      const { access, name } = methodCall(call)!;
      const [{ indent, semicolon }, line] = [styleAt(call), `\n${indentOf(call)}`];
      return [
        renameKey(access, name.replace('RejectedValue', 'Implementation')),
        ...wrap(call.arguments[0]!, `() => {${line}${indent}throw `, `${semicolon}${line}}`),
        replaceRange(call, call.arguments[0]!.end, call.end - 1, ''),
      ];
    })
  );
}

function waitsForFactory(program: Program, { served }: Entry): boolean {
  const isLater = (fn: ts.Node): boolean =>
    isAsync(fn) || returnedBy(fn).some((result) => [...(program.flow.callees.get(result) ?? [])].some(isAsync));
  return program.flow.functionsOf(served).some(isLater);
}

const helpersIn = (program: Program, code: ts.Node): string[] =>
  descendants(code)
    .filter(ts.isCallExpression)
    .map(({ expression }) => program.sdkNameOf(expression) ?? '')
    .filter((name) => isWrappingHelper(name) && name !== 'sortTools');

/** Whether the fake can do without the SDK: nothing needs a real server, or a handle before the factory is done. */
function canBeFaked(program: Program, entry: Entry, { hasFakeServer }: StartUpTest): boolean {
  const needsHandle = waitsForFactory(program, entry) && !isDiscarded(entry.call);
  return entry.name === 'serveStdio' && !needsHandle && !(hasFakeServer && helpersIn(program, entry.served).length > 0);
}

/** `serveInstance` connects a fake server as the code did, so such a test needs no change. */
const connectsFake = (program: Program, { name, call }: Entry, { hasFakeServer, connects }: StartUpTest): boolean =>
  name === 'serveInstance' &&
  hasFakeServer &&
  connects.every((node) => !ts.isCallExpression(node)) &&
  call.arguments.every((given) => helpersIn(program, given).length === 0);

/** Whether anything may still make the transport of this mock, or look at it. */
function usesTransport({ project, graph }: Program, mock: ModuleMock, starts: readonly StartUpTest[]): boolean {
  const member = mock.exported && memberNamed(mock.exported, TRANSPORT);
  const isOuter = (node: ts.Node): boolean =>
    ts.isIdentifier(node) &&
    node.text !== mock.runner &&
    (bindingOf(node)?.declarations.some((declared) => !contains(member!, declared)) ?? false);
  return (
    !member ||
    descendants(valueOfMember(member)).some(isOuter) ||
    starts.some(
      ({ test, hasFakeServer }) =>
        !hasFakeServer ||
        /connect\w*\)?\.(mock\.calls|\w*With\()/i.test(test.text) ||
        [...graph.reach(test.fileName)]
          .flatMap((file) => project.sources.get(file) ?? [])
          .some((source) =>
            nodesOf(source).some(
              (node) => ts.isIdentifier(node) && node.text === TRANSPORT && !contains(mock.call, node),
            ),
          ),
    )
  );
}

type TestOfEntry = StartUpTest & { entry: Entry };

/** The tests that share one mock of stdio, or one mock beside which it goes. */
function migrate(program: Program, starts: readonly TestOfEntry[]): Observation[] {
  const [{ stdioMock, place, connects, test }] = starts as [TestOfEntry];
  const runner = (stdioMock ?? place)?.runner ?? '';
  const at = stdioMock?.node ?? connects[0] ?? place?.after ?? test;
  const report = (node: ts.Node): Observation[] => [
    manual(node, MESSAGES['mocked-connection']({ isRewritten: false })),
  ];
  const passes = new Set(starts.map(({ entry }) => valueUnder(entry.call.arguments[1], 'transport') !== undefined));
  const waiting = new Set(starts.map(({ entry }) => waitsForFactory(program, entry)));
  const use = { passesTransport: passes.has(true), waits: waiting.has(true) };
  const isFakeable = starts.every((start) => canBeFaked(program, start.entry, start));
  if (!/^(vi|vitest|jest)$/.test(runner) || passes.size > 1 || waiting.size > 1 || !isFakeable)
    return stdioMock || starts.some((start) => start.connects.length > 0 || start.entry.name === 'serveStdio')
      ? report(at)
      : [];
  const outcomes = [...new Map(starts.map((start) => [start.test, start])).values()].map((start) =>
    rewriteRejections(program, start.entry, start),
  );
  const unclear = outcomes.find((outcome): outcome is ts.Node => !Array.isArray(outcome));
  const isAutomock = stdioMock?.call.arguments.length === 1;
  const needsMethods = starts.some(
    (start) => !start.hasFakeServer || start.test.text.includes(`${TRANSPORT}.prototype`),
  );
  const edits = !stdioMock
    ? newMock(place!, use)
    : isAutomock
      ? needsMethods
        ? undefined
        : fromAutomock(stdioMock, use)
      : extendMock(stdioMock, use, usesTransport(program, stdioMock, starts));
  if (!edits) return report(at);
  const served = fixed(at, MESSAGES['mocked-connection']({ isRewritten: true }), [
    ...edits,
    ...outcomes.filter(Array.isArray).flat(),
  ]);
  return [served, ...(unclear ? [{ ...manual(unclear, MESSAGES['failing-connection']()), fix: [] }] : [])];
}

export const mockedConnections: Migration = {
  id: 'serve-stdio',
  step: 'mocked-connections',
  after: ['serve-stdio'],
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const starts = entriesOf(program)
      .filter((entry) => !entry.isHttp && !wasServedBefore(program, { entry }))
      .flatMap((entry) => startUpTestsOf(program, entry).map((start) => ({ ...start, entry })))
      .filter((start) => !connectsFake(program, start.entry, start))
      .filter(({ stdioMock }) => !stdioMock?.call.getText().includes('serveStdio'));
    const groups = groupBy(starts, ({ stdioMock, place, test }) => stdioMock ?? place?.after ?? test);
    return [...groups.values()].flatMap((group) => migrate(program, group));
  },
};
