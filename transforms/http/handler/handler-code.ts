// The plan of an HTTP handler, and the code around its call.
import { isVisibleAt } from '../../../src/analysis/visibility.js';
import { getOrCreate } from '../../../src/engine/collections.js';
import type { Range } from '../../../src/engine/edits.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { topOf } from '../../../src/engine/syntax/gather.js';
import { requestImport } from '../../../src/engine/syntax/imports.js';
import { ownerOf, parametersOf, unwrap } from '../../../src/engine/syntax/nodes.js';
import { firstFreeName, scopesOf, usesArguments } from '../../../src/engine/syntax/scopes.js';
import { block, indentOf, quoted, startsLine, styleAt } from '../../../src/engine/syntax/style.js';
import type { Fix } from '../../../src/engine/transform.js';
import { requestHelper } from '../../../src/mcp/helper-imports.js';
import type { Program } from '../../../src/mcp/program.js';
import { SCOPE, SERVER } from '../../../src/mcp/sdk/routes.js';
import type { ServerPlan } from '../../../src/mcp/server-plan.js';
import { servingEdit } from '../../../src/mcp/serving-site.js';
import type { Connection } from '../../../src/mcp/serving.js';
import type { Endpoint } from '../facts/endpoints.js';
import { isNeverAssigned, type ServerCode } from './facts/builds.js';
import { transportOptionsOf } from './facts/transport-options.js';

export const NODE = `${SCOPE}/node`;

/** The edits for an endpoint, and the plans that other features fill in. */
export interface Rewrite {
  fix: Fix;
  plans: ServerPlan[];
}

export interface Handler {
  endpoint: Endpoint;
  connection: Connection;
  /** The call that it is written at or above, in the same file. */
  call: ts.CallExpression;
  server: ServerCode;
  /** Whether it serves only new clients. */
  isStrict: boolean;
  /** Whether it is made once, and not for each request. */
  isShared: boolean;
  /** Whether it has to answer old clients with plain JSON. */
  keepsJson?: boolean;
  onerror?: string | undefined;
  /** The server, and perhaps the transport, whose close hooks it runs. */
  closes?: string[];
}

export function responseModeFor(json: ts.Node): string {
  const [on, off] = ['json', 'sse'].map((mode) => quoted(styleAt(json), mode));
  if (json.kind === ts.SyntaxKind.FalseKeyword) return `responseMode: ${off}`;
  const test = ts.isConditionalExpression(json) || ts.isBinaryExpression(json) ? `(${json.getText()})` : json.getText();
  return `responseMode: ${json.kind === ts.SyntaxKind.TrueKeyword ? on : `${test} ? ${on} : ${off}`}`;
}

export const strictOption = (near: ts.Node): string => `legacy: ${quoted(styleAt(near), 'reject')}`;

/**
 * A shorter form of the factory: the function that the code calls, if that ignores the argument which the SDK passes.
 */
function bareFactoryOf({ flow }: Program, { text, needs }: ServerCode, place: ts.Node): string | undefined {
  const [written] = needs;
  const call = written && unwrap(ts.isAwaitExpression(written) ? written.expression : written);
  if (!call || written.getText() !== text || !ts.isCallExpression(call) || call.arguments.length > 0) return undefined;
  const builders = flow.functionsOf(call.expression);
  const isBare =
    ts.isIdentifier(call.expression) &&
    isNeverAssigned(call.expression) &&
    isVisibleAt(call.expression, place) &&
    builders.length > 0 &&
    builders.every((builder) => parametersOf(builder).length === 0 && !usesArguments(builder));
  return isBare ? call.expression.getText() : !ts.isAwaitExpression(written) ? undefined : `() => ${call.getText()}`;
}

/** The nodes' texts, joined by commas and indented for another place. */
export const movedText = (nodes: readonly ts.Node[], place: ts.Node): string =>
  nodes.map((node) => node.getText().replaceAll(`\n${indentOf(node)}`, `\n${indentOf(place)}`)).join(', ');

function objectOf(members: readonly ts.Node[], place: ts.Node): string {
  if (!members.some(startsLine) || members.length < 3) return `{ ${movedText(members, place)} }`;
  const lines = members.map((member) => member.getText().replaceAll(`\n${indentOf(member)}`, '\n'));
  return block(lines, styleAt(place)).replaceAll('\n', `\n${indentOf(place)}`);
}

/** Writes a handler into a range at `place`. `frame` is given its code: a function for Node, or else an object with `fetch`. */
export function writeHandler(
  program: Program,
  { endpoint, connection, call, server, isStrict, isShared, keepsJson, onerror, closes = [] }: Handler,
  place: ts.Node,
  range: Range,
  frame: (handler: string) => string,
): Rewrite {
  const { project } = program;
  const { guards, limits, json, mayBeJson } = transportOptionsOf(program, endpoint);
  const create = keepsJson
    ? requestHelper(project, place, 'createJsonHandler')
    : requestImport(place, SERVER, 'createMcpHandler');
  const checks = guards[0] && (ts.isObjectLiteralElement(guards[0]) ? objectOf(guards, place) : guards[0].getText());
  const bodyLimit = limits.filter(({ name }) => name?.getText() === 'maxRequestBodySize');
  const layers = [
    ...(checks ? [{ request: requestHelper(project, place, 'checkHosts'), rest: [checks] }] : []),
    ...(endpoint.kind === 'web'
      ? []
      : [
          {
            request: requestImport(place, NODE, 'toNodeHandler'),
            rest: bodyLimit[0] ? [`{ ${movedText(bodyLimit, place)} }`] : [],
          },
        ]),
  ];
  const options = [
    ...(isStrict ? [strictOption(place)] : []),
    ...(json ? [responseModeFor(json)] : []),
    // The SDK warns that plain JSON has no room for progress, each time that it makes a handler.
    ...(json && mayBeJson && !isShared ? ['logger: {}'] : []),
    ...limits.map((limit) => movedText([limit], place)),
    ...(onerror ? [`onerror: ${onerror}`] : []),
  ];
  const { receiver, servers } = connection;
  const plan: Required<ServerPlan> = {
    entry: { call, name: 'createMcpHandler', served: receiver, isFactory: false, isHttp: true, servers },
    serving: {
      callee: create.local,
      served: { steps: [], result: server.text, isAsync: server.isAsync, name: bareFactoryOf(program, server, place) },
      wrappers: [],
      otherArguments: [],
      options,
    },
  };
  const layered = (created: string): string =>
    layers.reduce((inner, { request, rest }) => `${request.local}(${[inner, ...rest].join(', ')})`, created);
  const closing = closes.length > 0 ? requestHelper(project, place, 'withCloseHooks') : undefined;
  const closed = (handler: string): string => {
    const wrapped = closing && `${closing.local}(${[callOf(endpoint, handler), ...closes].join(', ')})`;
    return !wrapped ? handler : endpoint.kind === 'web' ? `{ fetch: ${wrapped} }` : wrapped;
  };
  const edit = servingEdit(plan, range, (created) => frame(closed(layered(created))), indentOf(place));
  return { fix: [create, ...layers.map(({ request }) => request), ...(closing ? [closing] : []), edit], plans: [plan] };
}

export const callOf = ({ kind }: Endpoint, handler: string): string => (kind === 'web' ? `${handler}.fetch` : handler);

/** Declares a handler above a statement. */
export function declareHandler(program: Program, handler: Handler, place: ts.Statement, name: string): Rewrite {
  const top = topOf(place);
  return writeHandler(
    program,
    handler,
    place,
    { start: top, end: top },
    (code) => `${indentOf(place)}const ${name} = ${code}${styleAt(place).semicolon}\n\n`,
  );
}

/** Gives names that the file does not have, and none twice in the function that a place is in. */
export function namer(): (place: ts.Node, ...candidates: string[]) => string {
  const given = new Map<ts.Node, Set<string>>();
  return (place, ...candidates) => {
    const { names } = scopesOf(place.getSourceFile());
    const own = getOrCreate(given, ownerOf(place), () => new Set<string>());
    const name = firstFreeName(candidates, (other) => names.has(other) || own.has(other));
    own.add(name);
    return name;
  };
}

export type Namer = ReturnType<typeof namer>;
