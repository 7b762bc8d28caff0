// The transport of `@hono/mcp` takes Hono's context, and the SDK's only the request. What of the context would be lost?
import semver from 'semver';
import { closure } from '../../../src/engine/collections.js';
import type { Message } from '../../../src/engine/messages.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { importedName, namedImportsOf, type ImportedMember } from '../../../src/engine/syntax/imports.js';
import {
  bodyOf,
  contains,
  fileOf,
  invocationOf,
  keyOf,
  literalText,
  methodCall,
  ownerOf,
  unwrap,
  type MethodCall,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { callersOf } from '../../../src/mcp/call-graph.js';
import { GLOBAL } from '../../../src/analysis/flow/cells.js';
import type { Load } from '../../../src/analysis/loads.js';
import type { Program } from '../../../src/mcp/program.js';
import { Region } from '../../../src/mcp/region.js';
import { HONO_MCP } from '../../../src/mcp/sdk/frameworks.js';
import type { Blocker } from './lifetime.js';
import { STRICT_ACCEPT, isUndefined, optionsIn } from './options.js';
import { releaseOf } from '../../../src/mcp/sdk/framework-releases.js';
import { MESSAGES, type ContextUse } from '../frameworks-messages.js';

const FIRST_LENIENT_RELEASE = '0.3.0';

/** Middleware that leaves the body unread, and puts its headers on whatever response comes. */
const HARMLESS_MIDDLEWARE =
  /^hono\/(basic-auth|bearer-auth|body-limit|cors|csrf|ip-restriction|jwk|jwt|logger|secure-headers|timeout|factory)$/;
const BODY_READS = ['json', 'text', 'parseBody', 'formData', 'arrayBuffer', 'blob'];

/** The import of the transport, if a load of `@hono/mcp` takes nothing else. */
export function honoTransportOf({ node, module }: Load): ImportedMember | undefined {
  if (module !== HONO_MCP) return undefined;
  const found = namedImportsOf(node.getSourceFile()).find(({ statement }) => contains(statement, node));
  const [member, ...others] = found?.braces.elements ?? [];
  return member && others.length === 0 && importedName(member) === 'StreamableHTTPTransport' ? member : undefined;
}

export interface HonoServer {
  at: ts.Node;
  /** Each mention of the class, apart from its imports. */
  uses: ts.Identifier[];
  made: ts.NewExpression[];
  requests: MethodCall[];
  /** The calls of methods of Hono's apps and contexts. */
  calls: MethodCall[];
}

/** `loads` are those of one group of files. */
export function honoServerOf(program: Program, loads: readonly Load[]): HonoServer {
  const at = loads[0]!.node;
  const uses = loads.flatMap((load) => bindingOf(honoTransportOf(load)!.name)?.references ?? []);
  const calls = program.invocations
    .flatMap((call) => methodCall(call) ?? [])
    .filter(({ call }) => program.inGroupOf(at, call) && !program.inTest(call));
  const isFrom = ({ receiver }: MethodCall, name: RegExp): boolean =>
    program.flow.valuesOf(receiver).some(({ module = '' }) => name.test(module));
  return {
    at,
    uses,
    made: uses.flatMap((use) => invocationOf(use) ?? []).filter(ts.isNewExpression),
    requests: calls.filter((found) => /^handle\w*Request$/.test(found.name) && isFrom(found, /^@hono\/mcp$/)),
    calls: calls.filter(
      (found) => isFrom(found, /^(hono($|\/)|@hono\/(?!mcp))/) || program.isUnresolved(found.receiver),
    ),
  };
}

function inUses({ at, uses, made, requests, calls }: HonoServer): Blocker[] {
  const isPlain = (use: ts.Node): boolean =>
    ts.isTypeReferenceNode(use.parent) || made.some(({ expression }) => expression === use);
  const takesContext = ({ name, call }: MethodCall): boolean =>
    name === 'handleRequest' && call.arguments.length > 0 && ts.isIdentifier(call.arguments[0]!);
  return [
    ...uses.filter((use) => !isPlain(use)),
    ...requests.filter((found) => !takesContext(found)).map(({ call }) => call),
    ...calls.filter(({ name }) => name === 'handleRequest').map(({ call }) => call),
    ...(requests.length === 0 ? [at] : []),
  ].map((node) => ({
    node,
    message: MESSAGES['other-use'](node, HONO_MCP),
  }));
}

function inOptions(program: Program, { requests }: HonoServer, node: ts.NewExpression): Blocker[] {
  const [given] = node.arguments ?? [];
  const options = optionsIn(program, given);
  const blocker = (message: Message): Blocker[] => [{ node, message }];
  if (!options) return blocker(MESSAGES.options('StreamableHTTPTransport'));
  if (options.has('allowedOrigins')) return blocker(MESSAGES['allowed-origins']());
  const strict = options.get(STRICT_ACCEPT);
  const isLenient = semver.intersects(releaseOf(program.project, fileOf(node), HONO_MCP), `>=${FIRST_LENIENT_RELEASE}`);
  if (strict ? strict.kind !== ts.SyntaxKind.TrueKeyword : isLenient) return blocker(MESSAGES['lenient-accept']());
  const isPerRequest = requests.some(({ call }) => ownerOf(call) === ownerOf(node));
  return isUndefined(options.get('sessionIdGenerator')) && !isPerRequest ? blocker(MESSAGES['shared-transport']()) : [];
}

/** What is put in front of the routes: the arguments of `use`, and those beside a route's own handler. */
function middlewareOf(program: Program, { calls }: HonoServer, routes: ReadonlySet<ts.Node>): ts.Node[] {
  const isRoute = (argument: ts.Node): boolean => program.flow.functionsOf(argument).some((fn) => routes.has(fn));
  return calls
    .filter(({ name, call }) => name === 'use' || call.arguments.some(isRoute))
    .flatMap(({ call }) => [...call.arguments]);
}

function inContext(program: Program, server: HonoServer): Blocker[] {
  const { flow } = program;
  const routes = closure(
    server.requests.map(({ call }) => ownerOf(call)),
    (fn) => callersOf(program, fn).map(ownerOf),
  );
  const middleware = middlewareOf(program, server, routes);
  const functions = [...routes, ...middleware.flatMap((node) => flow.functionsOf(node))];
  const { nodes } = new Region(
    program,
    functions.flatMap((fn) => bodyOf(fn) ?? []),
  );
  const lacksBody = server.requests.some(({ call }) => call.arguments.length < 2);
  const lossAt = ({ name, call, receiver }: MethodCall): ContextUse | undefined => {
    if (lacksBody && BODY_READS.includes(name) && keyOf(unwrap(receiver)) === 'req') return 'body';
    if (name === 'header' && call.arguments.length > 1) return 'header';
    return name === 'set' && literalText(call.arguments[0]) === 'auth' ? 'auth' : undefined;
  };
  const isUnknown = (node: ts.Node): boolean => {
    const made = unwrap(node);
    return flow
      .valuesOf(ts.isCallExpression(made) ? made.expression : made)
      .some(
        ({ kind, module = GLOBAL }) => kind === 'external' && module !== GLOBAL && !HARMLESS_MIDDLEWARE.test(module),
      );
  };
  const lossIn = (node: ts.Node, loss: ContextUse): Blocker => ({
    node,
    message: MESSAGES['hono-context'](node, loss),
  });
  return [
    ...server.calls.flatMap((found) => {
      const loss = nodes.has(found.call) && lossAt(found);
      return loss ? lossIn(found.call, loss) : [];
    }),
    ...middleware.filter(isUnknown).map((node) => lossIn(node, 'unknown')),
  ];
}

export const honoBlockersOf = (program: Program, server: HonoServer): Blocker[] => [
  ...inUses(server),
  ...server.made.flatMap((made) => inOptions(program, server, made)),
  ...inContext(program, server),
];
