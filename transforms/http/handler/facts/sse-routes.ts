// The two routes of HTTP+SSE, and what a request has to get past on them.
import { closure, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  comparedWith,
  conjunctsOf,
  contains,
  descendants,
  isAccess,
  isEquality,
  isRepeatable,
  isWritten,
  literalText,
  methodCall,
  ownerOf,
  squeezed,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { callersOf } from '../../../../src/mcp/call-graph.js';
import { isOnlyLogged } from '../../../../src/mcp/logging.js';
import type { Program } from '../../../../src/mcp/program.js';
import type { Endpoint, Host } from '../../facts/endpoints.js';
import { isLogical } from '../../facts/reachability.js';
import { routesOf, type Route } from '../../facts/routes.js';

/** A route, or the branch of an `if` that tests the path. */
export interface SseRoute {
  statement: ts.Statement;
  /** For a path that comes from a setting, this is its default, or the text after the setting. */
  path: string;
  isConfigured: boolean;
  /** Whether a setting comes before `path`. */
  isPrefixed: boolean;
  body: ts.ConciseBody;
  route: Route | undefined;
  /** The comparison with the path, in a branch. */
  pathTest: ts.BinaryExpression | undefined;
  /** The call by which the route hands its request to the function of `body`, which other routes may share. */
  forwarding: ts.CallExpression | undefined;
}

const pathIn = (test: ts.Node): string | undefined =>
  descendants(test)
    .map(literalText)
    .find((text) => text?.startsWith('/'));

/** The call that is all that a handler does, if it passes nothing but the handler's parameters and texts. */
function forwardingIn(handler: ts.FunctionLikeDeclaration): ts.CallExpression | undefined {
  const { body, parameters } = handler;
  const [step, ...others] = body && ts.isBlock(body) ? body.statements : [];
  const isPlainStep = step && others.length === 0 && (ts.isExpressionStatement(step) || ts.isReturnStatement(step));
  const whole = isPlainStep ? step.expression : body;
  const call = whole && (ts.isAwaitExpression(whole) || ts.isVoidExpression(whole)) ? whole.expression : whole;
  const isPassedOn = (argument: ts.Node): boolean =>
    ts.isStringLiteralLike(argument) || parameters.some((own) => bindingOf(argument)?.declarations[0] === own);
  return call && ts.isCallExpression(call) && ts.isIdentifier(call.expression) && call.arguments.every(isPassedOn)
    ? call
    : undefined;
}

/** The text that a computed path ends in, as in `${base}/sse`. */
function endOf(path: ts.Node): string | undefined {
  if (ts.isTemplateExpression(path)) return path.templateSpans.at(-1)!.literal.text;
  return ts.isBinaryExpression(path) && path.operatorToken.kind === ts.SyntaxKind.PlusToken
    ? literalText(path.right)
    : undefined;
}

function pathOf({ call, path }: Route): Pick<SseRoute, 'path' | 'isConfigured' | 'isPrefixed'> {
  const written = call.arguments[0]!;
  const isPrefixed = path === undefined && /^\/[\w/-]+$/.test(endOf(written) ?? '');
  const isNamed = isRepeatable(written) || isLogical(written) || ts.isTemplateExpression(written);
  return {
    path: path ?? (isPrefixed ? endOf(written)! : isNamed ? `/${(pathIn(written) ?? '/sse').split('/').at(-1)}` : ''),
    isConfigured: path === undefined,
    isPrefixed,
  };
}

function sseRouteOf(
  route: Route,
  fn: ts.FunctionLikeDeclaration,
  forwarding: ts.CallExpression | undefined,
): SseRoute[] {
  const { call, app } = route;
  const named = pathOf(route);
  const isPlain =
    named.path.startsWith('/') &&
    ts.isExpressionStatement(call.parent) &&
    !ts.isCallExpression(app) &&
    call.getSourceFile() === fn.getSourceFile();
  return isPlain && fn.body
    ? [{ statement: call.parent, ...named, body: fn.body, route, pathTest: undefined, forwarding }]
    : [];
}

/** The routes that lead to the function around a node. Empty unless all of them are known. */
export function sseRoutesAround({ program }: Host, node: ts.Node): SseRoute[] {
  const fn = ownerOf(node) as ts.FunctionLikeDeclaration;
  const routes = routesOf(program).filter(({ method }) => method !== 'use');
  const own = routes.filter(({ handlers }) => handlers.includes(fn));
  if (own.length > 0) return own.length === 1 ? sseRouteOf(own[0]!, fn, undefined) : [];
  const callers = callersOf(program, fn);
  const forwarded = routes.flatMap((route) => {
    const forwarding = route.handlers.length === 1 ? forwardingIn(route.handlers[0]!) : undefined;
    return forwarding && callers.includes(forwarding) ? sseRouteOf(route, fn, forwarding) : [];
  });
  if (forwarded.length > 0) return forwarded.length === callers.length ? forwarded : [];
  const branch = ts.findAncestor(node, (outer) =>
    outer === fn
      ? 'quit'
      : ts.isIfStatement(outer.parent) &&
        outer.parent.thenStatement === outer &&
        pathIn(outer.parent.expression) !== undefined,
  );
  if (!branch || !ts.isBlock(branch)) return [];
  const statement = branch.parent as ts.IfStatement;
  const [test, ...rest] = conjunctsOf(statement.expression).filter(
    (part) => !/^[\w.?]+\.method\s*===?\s*['"]\w+['"]$/.test(part.getText()),
  );
  return test && rest.length === 0
    ? [
        {
          statement,
          path: pathIn(test)!,
          isConfigured: false,
          isPrefixed: false,
          body: branch,
          route: undefined,
          pathTest: isEquality(test) ? (test as ts.BinaryExpression) : undefined,
          forwarding: undefined,
        },
      ]
    : [];
}

/** The parameters of the function around `body` that receive those of the route's handler, in the handler's order. */
export function parametersAt({ body, forwarding }: SseRoute): ts.ParameterDeclaration[] {
  const { parameters = [] } = ownerOf(body) as Partial<ts.FunctionLikeDeclaration>;
  if (!forwarding) return [...parameters];
  const found = (ownerOf(forwarding) as ts.FunctionLikeDeclaration).parameters.map(
    (own) => parameters[forwarding.arguments.findIndex((argument) => bindingOf(argument)?.declarations[0] === own)],
  );
  return found.every((parameter) => parameter !== undefined) ? found : [];
}

/** The other parameters of a function that routes share, each with the text that this route gives it. */
export function labelsAt(sseRoute: SseRoute): { parameter: ts.ParameterDeclaration; text: string | undefined }[] {
  const { parameters = [] } = sseRoute.forwarding ? (ownerOf(sseRoute.body) as ts.FunctionLikeDeclaration) : {};
  return parameters
    .map((parameter, index) => ({ parameter, text: literalText(sseRoute.forwarding!.arguments[index]) }))
    .filter(({ parameter }) => !parametersAt(sseRoute).includes(parameter));
}

/** Whether routes that share a function differ only in their paths, and in what they log. */
export function areAlike({ program }: Host, { made }: Endpoint, sseRoutes: readonly SseRoute[]): boolean {
  const outlineOf = ({ route }: SseRoute): string =>
    route ? [route.app, route.access, ...route.call.arguments.slice(1, -1)].map(squeezed).join() : '';
  const isLabel = ({ parameter, text }: ReturnType<typeof labelsAt>[number]): boolean =>
    text !== undefined &&
    (bindingOf(parameter.name)?.references.every((use) => use === made.arguments?.[0] || isOnlyLogged(program, use)) ??
      false);
  return sseRoutes.every(
    (sseRoute) =>
      outlineOf(sseRoute) === outlineOf(sseRoutes[0]!) &&
      sseRoute.statement.parent === sseRoutes[0]!.statement.parent &&
      labelsAt(sseRoute).every(isLabel),
  );
}

/** Whether an expression can be the transport, an entry that has it, or a store of either. */
export const holdsTransport = ({ flow }: Program, { transport }: Endpoint, node: ts.Node): boolean =>
  flow
    .valuesOf(node)
    .some(
      (value) =>
        value === transport ||
        value.contents.values.has(transport) ||
        [...value.contents.values].some((entry) => entry.contents.values.has(transport) && value.kind !== 'module'),
    );

/** The variables of a block that hold the transport, or something made from it or for it. */
export function streamVariablesIn({ program }: Host, endpoint: Endpoint, body: ts.Node): (node: ts.Node) => boolean {
  const isSeed = (node: ts.Node): boolean =>
    (ts.isIdentifier(node) || ts.isNewExpression(node) || ts.isPropertyAccessExpression(node)) &&
    (/^session_?id$/i.test((node as ts.PropertyAccessExpression).name?.text ?? '') ||
      holdsTransport(program, endpoint, node));
  const isIdText = (node: ts.Node): boolean =>
    /^session_?id$/i.test(literalText(node) ?? (ts.isBindingElement(node) ? node.name.getText() : ''));
  const declarations: ts.Node[] = descendants(body).filter(
    (node) => ts.isVariableDeclaration(node) || ts.isBindingElement(node),
  );
  const sourcesOf = (declaration: ts.Node): ts.Node[] =>
    [
      declaration,
      ...(bindingOf((declaration as ts.VariableDeclaration).name)?.references ?? [])
        .filter(isWritten)
        .map(({ parent }) => parent),
    ].flatMap((code) => descendants(code));
  const tainted = closure(
    declarations.filter((declaration) => sourcesOf(declaration).some((node) => isSeed(node) || isIdText(node))),
    (declaration) =>
      declarations.filter((other) =>
        descendants(other).some((node) => bindingOf(node)?.declarations.includes(declaration)),
      ),
  );
  return (code) =>
    descendants(code).some(
      (node) => isSeed(node) || bindingOf(node)?.declarations.some((declaration) => tainted.has(declaration)),
    );
}

/** Code that names an old path for something other than its route, a description or a log line. */
export function otherUseOfPaths(
  host: Host,
  sseRoutes: readonly SseRoute[],
  understood: readonly ts.Node[],
): ts.Node | undefined {
  const { program } = host;
  const routing = unique(
    sseRoutes.map(
      ({ route, statement, forwarding }) =>
        forwarding ?? route?.call.arguments[0] ?? (statement as ts.IfStatement).expression,
    ),
  );
  const isRouting = (node: ts.Node): boolean =>
    [...routing, ...understood, ...host.endpoints.map(({ made }) => made)].some((code) => contains(code, node)) ||
    routesOf(program).some(({ call }) => call.arguments[0] === node);
  const isDescription = ({ parent }: ts.Node): boolean =>
    ts.isPropertyAssignment(parent) ||
    ts.isVariableDeclaration(parent) ||
    ts.isBindingElement(parent) ||
    ts.isParameter(parent) ||
    (isLogical(parent) && isDescription(parent));
  const settings = sseRoutes.flatMap(({ route, isConfigured, isPrefixed }) =>
    isConfigured && !isPrefixed
      ? descendants(route!.call.arguments[0]!)
          .filter((node) => isRepeatable(node) && !isAccess(node.parent))
          .map(squeezed)
      : [],
  );
  const isComparedSetting = (node: ts.Node): boolean =>
    isRepeatable(node) &&
    settings.includes(squeezed(node)) &&
    (comparedWith(node) !== undefined || /^(startsWith|includes|has)$/.test(methodCall(node.parent)?.name ?? ''));
  return host.nodes.find(
    (node) =>
      (ts.isStringLiteralLike(node) ? sseRoutes.some(({ path }) => path === node.text) : isComparedSetting(node)) &&
      !isRouting(node) &&
      !isDescription(node) &&
      !isOnlyLogged(program, node),
  );
}
