// The tests that run the code which serves stdio, and what they have put in the place of the server and the transport.
import { closure } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  fileOf,
  isAccess,
  keyOf,
  literalText,
  methodCall,
  ownerOf,
  unwrap,
} from '../../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../../src/engine/syntax/parse.js';
import { bindingOf, scopesOf } from '../../../src/engine/syntax/scopes.js';
import { filesRunBy, hasTestCases, mocksIn, withSupportFiles, type ModuleMock } from '../../../src/mcp/module-mocks.js';
import type { Program } from '../../../src/mcp/program.js';
import { SERVER, SERVER_STDIO, isSdk } from '../../../src/mcp/sdk/routes.js';
import type { Entry } from '../../../src/mcp/serving.js';
import { isOnlyPresenceTest } from '../../sdk/facts/assertions.js';

export const TRANSPORT = 'StdioServerTransport';

/** Where a mock of stdio can go, and how the test would write it. */
export interface MockPlace {
  after: ts.Node;
  callee: string;
  runner: string;
}

export interface StartUpTest {
  test: ts.SourceFile;
  stdioMock: ModuleMock | undefined;
  place: MockPlace | undefined;
  /** The members, accesses and spies with which the test fakes the server's `connect`. */
  connects: ts.Node[];
  hasFakeServer: boolean;
}

const nameOf = (fn: ts.Node): string | undefined =>
  ts.isConstructorDeclaration(fn) ? keyOf(fn.parent) : (keyOf(fn) ?? (fn.parent && keyOf(fn.parent)));

/** The places from which the call is reached. A callback counts as a part of the code around it. */
const placesLeadingTo = ({ flow }: Program, call: ts.Node): ts.Node[] => [
  ...closure([call], (place) => {
    const owner = ownerOf(place);
    if (ts.isSourceFile(owner)) return [];
    return [...(flow.callers.get(owner) ?? []), ...(nameOf(owner) === undefined ? [owner] : [])];
  }),
];

/**
 * Whether a test runs the serving call. `maybe` means on import, behind a condition such as a check for the main
 * module.
 */
function runs(program: Program, test: ts.SourceFile, places: readonly ts.Node[]): 'surely' | 'maybe' | undefined {
  const files = filesRunBy(program, test);
  if (!files.has(fileOf(places[0]!))) return undefined;
  const loaded = places.filter((place) => files.has(fileOf(place)));
  const { names } = scopesOf(test);
  // The analysis loses a function that a test passes through a mock, so its name counts too.
  if (loaded.some((place) => program.inTest(place) || names.has(nameOf(ownerOf(place)) ?? ''))) return 'surely';
  const atLoad = loaded.filter((place) => ts.isSourceFile(ownerOf(place)));
  if (atLoad.length === 0) return undefined;
  return atLoad.every((place) => ts.findAncestor(place, ts.isIfStatement)) ? 'maybe' : 'surely';
}

/** The fakes of the server's `connect` in a file. Those of a database or another mocked module are left out. */
function connectsIn(program: Program, source: ts.SourceFile): ts.Node[] {
  const others = mocksIn(source).filter(({ module }) => module !== SERVER && !module?.startsWith('.'));
  const isOfOther = (node: ts.Node): boolean => {
    const holder = ts.findAncestor(node, ts.isVariableDeclaration);
    const uses = [node, ...((holder && bindingOf(holder.name)?.references) ?? [])];
    return uses.some((use) => others.some(({ call }) => contains(call, use)));
  };
  const isOnServer = (target: ts.Node | undefined): boolean =>
    target !== undefined &&
    (/^(Mcp)?Server\.prototype$/.test(program.sdkNameOf(target) ?? unwrap(target).getText()) ||
      program.withRole(target, 'mcp-server', 'server').length > 0);
  const hasServerMock = mocksIn(source).some(({ module }) => isSdk(module));
  return nodesOf(source).filter((node) => {
    if (ts.isCallExpression(node)) return literalText(node.arguments[1]) === 'connect' && isOnServer(node.arguments[0]);
    if (keyOf(node) !== 'connect' || ts.isVariableDeclaration(node) || ts.isBindingElement(node)) return false;
    if (isAccess(node))
      return methodCall(node.parent)?.access !== node && !isOnlyPresenceTest(node) && isOnServer(node.expression);
    const isBesideRegistration = descendants(node.parent).some((part) =>
      /^(register[A-Z]|setRequestHandler)/.test(keyOf(part) ?? ''),
    );
    return (hasServerMock || isBesideRegistration) && !isOfOther(node);
  });
}

/** With `transport instanceof StdioServerTransport`, any other transport is connected as before. */
const isOnlyForStdio = ({ call }: Entry): boolean =>
  ts.findAncestor(
    call,
    (outer) =>
      (ts.isIfStatement(outer) || ts.isConditionalExpression(outer)) &&
      outer.getText().includes(`instanceof ${TRANSPORT}`),
  ) !== undefined;

function placeFor(test: ts.SourceFile, neighbour: ModuleMock | undefined): MockPlace | undefined {
  if (neighbour && ts.isExpressionStatement(neighbour.call.parent))
    return { after: neighbour.call.parent, callee: neighbour.call.expression.getText(), runner: neighbour.runner };
  const after = test.statements.findLast(ts.isImportDeclaration);
  return after && scopesOf(test).names.has('vi') ? { after, callee: 'vi.mock', runner: 'vi' } : undefined;
}

export function startUpTestsOf(program: Program, entry: Entry): StartUpTest[] {
  const { graph, project } = program;
  const places = placesLeadingTo(program, entry.call);
  return graph.sources
    .filter((source) => graph.isTest(source.fileName) && graph.reach(source.fileName).has(fileOf(entry.call)))
    .filter(hasTestCases)
    .flatMap((test): StartUpTest[] => {
      const support = withSupportFiles(program, test);
      const mocks = support.flatMap(mocksIn);
      const stdioMock = mocks.find(({ module }) => module === SERVER_STDIO);
      const serverMock = mocks.find(({ module, call }) => module === SERVER && /\b(Mcp)?Server\b/.test(call.getText()));
      const connects = support.flatMap((source) => connectsIn(program, source));
      const certainty = runs(program, test, places);
      const makesStdio = [...filesRunBy(program, test)].some((file) =>
        project.texts.get(file)?.includes(`new ${TRANSPORT}`),
      );
      // The factory runs at the first message, so what watches the build sees nothing either.
      const watchesBuild = certainty === 'surely' && (mocksIn(test).length > 0 || serverMock !== undefined);
      if (!certainty || !(stdioMock ?? (connects.length > 0 || watchesBuild)) || (isOnlyForStdio(entry) && !makesStdio))
        return [];
      const hasFakeServer =
        serverMock !== undefined || connects.some((node) => ts.isObjectLiteralElement(node) || ts.isClassElement(node));
      // With `doMock`, each case may have a mock of its own.
      const own = stdioMock && mocksIn(stdioMock.call.getSourceFile()).filter(({ module }) => module === SERVER_STDIO);
      return (own ?? [undefined]).map((mock) => ({
        test,
        stdioMock: mock,
        place: placeFor(test, serverMock ?? mocksIn(test)[0]),
        connects,
        hasFakeServer,
      }));
    });
}

/** The calls by which a test sets what its `connect` does: `connect.mockRejectedValue(error)`, `vi.fn(() => …)`. */
export function connectStubsOf({ test, connects }: StartUpTest): ts.CallExpression[] {
  const values = connects.map(
    (node): ts.Node =>
      (node as ts.PropertyAssignment).initializer ?? (ts.isShorthandPropertyAssignment(node) ? node.name : node),
  );
  const holders = values.flatMap((value) => (ts.isVariableDeclaration(value.parent) ? value.parent.name : value));
  // By name, since `vi.hoisted` declares each twice.
  const names = new Set(holders.filter(ts.isIdentifier).map(({ text }) => text));
  const isConnect = (given: ts.Node): boolean => {
    const node = unwrap(given);
    if (
      values.includes(node) ||
      (ts.isIdentifier(node)
        ? names.has(node.text)
        : keyOf(node) === 'connect' && isAccess(node) && /server/i.test(node.getText()))
    )
      return true;
    const called = methodCall(node);
    return (
      called !== undefined &&
      isConnect(called.name === 'mocked' ? (called.call.arguments[0] ?? called.receiver) : called.receiver)
    );
  };
  return nodesOf(test)
    .filter(ts.isCallExpression)
    .filter(
      (call) => isConnect(call) || (ts.isVariableDeclaration(call.parent) && names.has(call.parent.name.getText())),
    );
}
