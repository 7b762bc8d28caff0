// The old transport keeps its clients. One branch, after every guard, hands those of 2026-07-28 to `createMcpHandler`.
import { areVisibleAt } from '../../../src/analysis/visibility.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { followsBlankLine, topOf } from '../../../src/engine/syntax/gather.js';
import { requestImport } from '../../../src/engine/syntax/imports.js';
import {
  bodyOf,
  contains,
  descendants,
  hasModifier,
  inTypeScript,
  ownerOf,
  squeezed,
} from '../../../src/engine/syntax/nodes.js';
import { insertAt, wrap } from '../../../src/engine/syntax/rewrite.js';
import { freeName } from '../../../src/engine/syntax/scopes.js';
import { indentOf, startsLine, styleAt } from '../../../src/engine/syntax/style.js';
import type { Fix } from '../../../src/engine/transform.js';
import type { SdkCall } from '../../../src/mcp/program.js';
import { SERVER } from '../../../src/mcp/sdk/routes.js';
import { statementOf } from '../../stdio/facts/start-up.js';
import type { Endpoint, Host } from '../facts/endpoints.js';
import { argumentFor, eraTestAt, admitModernRequests, type Code } from './era-test.js';
import { idUseBefore, testsBefore } from './facts/before-branch.js';
import { servingNeedsOf, type Branch } from './facts/branches.js';
import { codeOf, type ServerCode } from './facts/builds.js';
import { branchPointOf } from './facts/connect-sites.js';
import { inVariable, buildTimingOf, type BuildTiming } from './facts/build-timing.js';
import { needsTransport, optionNeedsOf } from './facts/transport-options.js';
import { NODE, callOf, declareHandler, writeHandler, type Handler, type Namer, type Rewrite } from './handler-code.js';
import { throughConnector } from './http-host-connector.js';
import { withWatchRequests } from './watched-server.js';

export const modernNameFor = ({ kind }: Endpoint): string => (kind === 'web' ? 'modernHandler' : 'serveModern');

interface Layout extends BuildTiming {
  branch: Branch;
  server: ServerCode;
  /** The statement before which the branch goes. */
  point: ts.Statement;
  /** The name of the handler, once it is declared for all requests. */
  name?: string;
  fix: Fix;
  /** The edits of a connector, which its other callers share. */
  shared: Fix;
}

function layoutOf(host: Host, branch: Branch, keepsTests: boolean): Layout {
  const { program } = host;
  const {
    endpoint,
    connection,
    step,
    requests,
    serving,
    connectorBuild,
    declaredBuild,
    hasCloseHooks,
    closedTransport,
  } = branch;
  const options = optionNeedsOf(program, endpoint);
  const inRoute: BuildTiming = { place: undefined, isLazy: false, onerror: undefined };
  const timed = (server: ServerCode): BuildTiming =>
    hasCloseHooks
      ? inRoute
      : buildTimingOf(program, endpoint, step, server, options, !needsTransport(program, endpoint));
  const pointFor = ({ needs }: ServerCode, build?: ts.Statement): ts.Statement =>
    serving
      ? branchPointOf(
          host,
          step,
          [
            ...needs,
            ...options,
            ...servingNeedsOf(serving, requests[0]!),
            ...(closedTransport ? [closedTransport] : []),
          ],
          build,
          keepsTests,
        )
      : step;
  const withWatcher = (server: ServerCode): { server: ServerCode; fix: Fix } =>
    branch.watcher ? withWatchRequests(program, server, branch.watcher) : { server, fix: [] };
  if (declaredBuild) {
    const { server, fix } = withWatcher(codeOf(declaredBuild.value));
    const [timing, point] = [timed(server), pointFor(server, declaredBuild.statement)];
    if (timing.isLazy && point.pos <= declaredBuild.statement.pos)
      return { branch, server, ...timing, point, fix, shared: [] };
  }
  const { server, ...edits } = connectorBuild
    ? throughConnector(program, branch, connectorBuild)
    : { ...withWatcher(codeOf(connection.receiver)), shared: [] };
  return { branch, server, ...timed(server), point: pointFor(server), ...edits };
}

export function argumentsFor(host: Host, endpoint: Endpoint, { call }: SdkCall): Code {
  const given = call.arguments.map((argument, position) => argumentFor(host.program, endpoint, argument, position));
  return { text: given.map(({ text }) => text).join(', '), imports: given.flatMap(({ imports }) => imports) };
}

/** `test ? other : call`, in the place of a call. */
function orElse(call: ts.Node, test: string, other: string): Fix {
  const { parent } = call;
  const isBare = ts.isStatement(parent) || ts.isArrowFunction(parent) || ts.isVariableDeclaration(parent);
  return wrap(call, `${isBare ? '' : '('}${test} ? ${other} : `, isBare ? '' : ')');
}

/** The statements that serve the request and leave, in the manner of the function. `isKept` says that the old path stays. */
function leavingSteps(
  point: ts.Statement,
  { statement, result }: NonNullable<Branch['serving']>,
  call: string,
  isKept: boolean,
): string[] {
  const fn = ownerOf(point);
  const isAsync = hasModifier(fn, ts.SyntaxKind.AsyncKeyword);
  const returns = descendants(bodyOf(fn)!, true).filter(ts.isReturnStatement);
  const isGuarded = ts.findAncestor(point, (outer) => (outer === fn ? 'quit' : ts.isTryStatement(outer))) !== undefined;
  const isKeptBare = ({ expression, pos }: ts.ReturnStatement): boolean => !expression && (isKept || pos < point.pos);
  const givesResult = ts.isReturnStatement(statement) || (isAsync && !result && !returns.some(isKeptBare));
  if (!givesResult) return [`${isAsync ? 'await' : 'void'} ${call}`, result ? `return ${result.getText()}` : 'return'];
  return [`return ${isAsync && isGuarded ? 'await ' : ''}${call}`];
}

/** Puts statements before one that may share its line with others. */
const framedBefore = (point: ts.Statement, code: string, gap: boolean): string =>
  startsLine(point) ? `${indentOf(point)}${code}\n${gap ? '\n' : ''}` : `${code} `;

const startOf = (point: ts.Statement): number => (startsLine(point) ? topOf(point) : point.getStart());

function writeBranch(host: Host, layout: Layout, isModern: string, nameFor: Namer, twin: Layout | undefined): Rewrite {
  const { program } = host;
  const { branch, point, place, isLazy, onerror } = layout;
  const { endpoint, connection, call, serving, requests, hasCloseHooks, closedTransport } = branch;
  const { indent, semicolon } = styleAt(point);
  const outer = indentOf(point);
  const { server, lines } = isLazy ? { server: layout.server, lines: [] } : inVariable(layout.server, point);
  const closes = hasCloseHooks ? [server.text, ...(closedTransport ? [closedTransport.getText()] : [])] : [];
  const handler: Handler = {
    endpoint,
    connection,
    call,
    server,
    isStrict: true,
    isShared: place !== undefined,
    onerror,
    closes,
  };
  const given = requests.map((request) => argumentsFor(host, endpoint, request));
  const conditional = (steps: readonly string[], isBraced: boolean): string =>
    isBraced
      ? `if (${isModern}) {${[...lines, ...steps.map((step) => step + semicolon)].map((line) => `\n${outer}${indent}${line}`).join('')}\n${outer}}`
      : `if (${isModern}) ${steps[0]}${semicolon}`;
  const written = (offset: number, frame: (code: string) => string): Rewrite => {
    if (!place) return writeHandler(program, handler, point, { start: offset, end: offset }, frame);
    const name = twin?.name ?? (layout.name = nameFor(place, modernNameFor(endpoint)));
    const declared = twin ? { fix: [], plans: [] } : declareHandler(program, handler, place, name);
    return { ...declared, fix: [...declared.fix, insertAt(point, offset, frame(name))] };
  };

  if (serving) {
    const own = place ? undefined : freeName(point.getSourceFile(), modernNameFor(endpoint));
    const isApart = followsBlankLine(point) || ownerOf(point) === point.parent.parent;
    const { fix, plans } = written(startOf(point), (code) => {
      const steps = [
        ...(own ? [`const ${own} = ${code}`] : []),
        ...serving.preparations.map((step) => (step as ts.ExpressionStatement).expression.getText()),
        ...leavingSteps(
          point,
          serving,
          `${callOf(endpoint, own ?? code)}(${given[0]!.text})`,
          needsTransport(program, endpoint),
        ),
      ];
      return framedBefore(point, conditional(steps, steps.length > 1), isApart || steps.length > 1);
    });
    return { fix: [...given[0]!.imports, ...fix], plans };
  }

  // The code up to `handleRequest` concerns new clients too, so the handler waits for that call.
  const name = nameFor(point, endpoint.kind === 'web' ? 'mcpHandler' : 'serveRequest');
  const top = ts.findAncestor(
    point,
    (step) => statementOf(step) === step && requests.every((request) => contains(step.parent, request.call)),
  ) as ts.Statement;
  const type =
    endpoint.kind === 'web'
      ? requestImport(point, SERVER, 'McpHttpHandler', true)
      : requestImport(point, NODE, 'NodeMcpRequestHandler', true);
  const annotation = `: ${endpoint.kind === 'web' ? `Pick<${type.local}, ${styleAt(point).quote}fetch${styleAt(point).quote}>` : type.local} | undefined`;
  const { fix, plans } = written(
    point.getStart(),
    (code) => `${conditional([`${name} = ${code}`], lines.length > 0)}${lines.length > 0 ? ' ' : `\n${outer}`}else `,
  );
  return {
    fix: [
      ...(inTypeScript(point) ? [type] : []),
      insertAt(
        top,
        startOf(top),
        framedBefore(top, `let ${name}${inTypeScript(point) ? annotation : ''}${semicolon}`, false),
      ),
      ...fix,
      ...requests.flatMap((request, index) => [
        ...given[index]!.imports,
        ...orElse(request.call, name, `${callOf(endpoint, name)}(${given[index]!.text})`),
      ]),
    ],
    plans,
  };
}

function isSameHandler({ program }: Host, a: Layout, b: Layout): boolean {
  const textOf = ({ server, onerror, branch: { endpoint } }: Layout): string =>
    [server.text, onerror, endpoint.kind, ...optionNeedsOf(program, endpoint).map(squeezed)].join();
  return a.place === b.place && textOf(a) === textOf(b);
}

/** The statement before which the era can be put in a variable, for the tests in the branch's own function. */
function placeForEra({ point, branch: { parts } }: Layout, tests: readonly ts.Node[]): ts.Statement | undefined {
  const own = tests.filter((test) => contains(ownerOf(point), test));
  const block = ts.findAncestor(point, (outer) => ts.isBlock(outer) && own.every((test) => contains(outer, test)));
  const first =
    own[0] && (block as ts.Block).statements.find((step) => [point, ...own].some((node) => contains(step, node)));
  return first && areVisibleAt([parts.request, ...(parts.body ? [parts.body] : [])], first) ? first : undefined;
}

/** `points` are the statements from which on a new client's request has returned. */
export function withBranches(
  host: Host,
  branches: readonly Branch[],
  nameFor: Namer,
): Rewrite & { points: ts.Statement[] } {
  const pointsOf = (all: readonly Layout[]): ts.Statement[] =>
    all.flatMap(({ branch, point }) => (branch.serving ? point : []));
  const early = branches.map((branch) => layoutOf(host, branch, false));
  const layouts = idUseBefore(host, pointsOf(early)) ? branches.map((branch) => layoutOf(host, branch, true)) : early;
  const points = pointsOf(layouts);
  const tests = new Set(testsBefore(host, points));
  const rewrites = layouts.map((layout, index): Rewrite => {
    const { branch, point } = layout;
    const first = branch.endpoint.hasSessions ? placeForEra(layout, [...tests]) : undefined;
    const test = eraTestAt(host, branch.endpoint, branch.parts, first ?? point);
    const isModern = first && nameFor(point, 'isModern');
    const own = first ? [...tests].filter((node) => contains(first.parent, node) && tests.delete(node)) : [];
    const declaration =
      first && framedBefore(first, `const ${isModern} = !${test.text}${styleAt(point).semicolon}`, false);
    const { fix, plans } = writeBranch(
      host,
      layout,
      isModern ?? `!${test.text}`,
      nameFor,
      layouts.find((other) => other.name && isSameHandler(host, other, layout)),
    );
    const isFirstCaller =
      layouts.findIndex((other) => other.shared.length > 0 && other.branch.connector === branch.connector) === index;
    return {
      fix: [
        ...test.imports,
        ...(first ? [insertAt(first, startOf(first), declaration!)] : []),
        ...own.flatMap((node) => admitModernRequests(host.program, node, isModern)),
        ...layout.fix,
        ...(isFirstCaller ? layout.shared : []),
        ...fix,
      ],
      plans,
    };
  });
  return {
    fix: [
      ...rewrites.flatMap(({ fix }) => fix),
      ...[...tests].flatMap((test) => admitModernRequests(host.program, test, undefined)),
    ],
    plans: rewrites.flatMap(({ plans }) => plans),
    points,
  };
}
