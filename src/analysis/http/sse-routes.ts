// The two routes of HTTP+SSE, and what a request has to get past on them.
import { closure, unique } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import {
  contains,
  descendants,
  excerpt,
  isEquality,
  isInvocation,
  literalText,
  ownerOf,
  rootOf,
  squeezed,
} from '../../engine/syntax/nodes.js';
import { bindingOf } from '../../engine/syntax/scopes.js';
import { isLogCall, isOnlyLogged } from '../logging.js';
import { isBookkeeping } from './bookkeeping.js';
import type { Endpoint, Host } from './endpoints.js';
import { routesOf, type Route } from './routes.js';

/** A route, or the branch of an `if` that tests the path. */
export interface Gate {
  statement: ts.Statement;
  path: string;
  body: ts.ConciseBody;
  route: Route | undefined;
  /** The comparison with the path, in a branch. */
  pathTest: ts.BinaryExpression | undefined;
}

const conjunctsOf = (test: ts.Node): ts.Node[] =>
  ts.isBinaryExpression(test) && test.operatorToken.kind === ts.SyntaxKind.AmpersandAmpersandToken
    ? [test.left, test.right].flatMap(conjunctsOf)
    : [test];

const pathIn = (test: ts.Node): string | undefined =>
  descendants(test)
    .map(literalText)
    .find((text) => text?.startsWith('/'));

export function gateAround({ program }: Host, node: ts.Node): Gate | undefined {
  const fn = ownerOf(node) as ts.FunctionLikeDeclaration;
  const [route, ...others] = routesOf(program).filter(
    ({ handlers, method }) => method !== 'use' && handlers.includes(fn),
  );
  if (route) {
    const { call, path, app } = route;
    const isPlain =
      others.length === 0 &&
      path?.startsWith('/') &&
      ts.isExpressionStatement(call.parent) &&
      !ts.isCallExpression(app) &&
      call.getSourceFile() === fn.getSourceFile();
    return isPlain && fn.body
      ? { statement: call.parent, path: path!, body: fn.body, route, pathTest: undefined }
      : undefined;
  }
  const branch = ts.findAncestor(node, (outer) =>
    outer === fn
      ? 'quit'
      : ts.isIfStatement(outer.parent) &&
        outer.parent.thenStatement === outer &&
        pathIn(outer.parent.expression) !== undefined,
  );
  if (!branch || !ts.isBlock(branch)) return undefined;
  const statement = branch.parent as ts.IfStatement;
  const [test, ...rest] = conjunctsOf(statement.expression).filter(
    (part) => !/^[\w.?]+\.method\s*===?\s*['"]\w+['"]$/.test(part.getText()),
  );
  return test && rest.length === 0
    ? {
        statement,
        path: pathIn(test)!,
        body: branch,
        route: undefined,
        pathTest: isEquality(test) ? (test as ts.BinaryExpression) : undefined,
      }
    : undefined;
}

/** The variables of a block that hold the transport, or something made from it or for it. */
export function streamVariablesIn(
  { program }: Host,
  { transport }: Endpoint,
  body: ts.Node,
): (node: ts.Node) => boolean {
  const isSeed = (node: ts.Node): boolean =>
    (ts.isIdentifier(node) || ts.isNewExpression(node) || ts.isPropertyAccessExpression(node)) &&
    (/^session_?id$/i.test((node as ts.PropertyAccessExpression).name?.text ?? '') ||
      program.flow
        .valuesOf(node)
        .some(
          (value) =>
            value === transport ||
            value.contents.values.has(transport) ||
            [...value.contents.values].some((entry) => entry.contents.values.has(transport) && value.kind !== 'module'),
        ));
  const isIdText = (node: ts.Node): boolean =>
    /^session_?id$/i.test(literalText(node) ?? (ts.isBindingElement(node) ? node.name.getText() : ''));
  const declarations: ts.Node[] = descendants(body).filter(
    (node) => ts.isVariableDeclaration(node) || ts.isBindingElement(node),
  );
  const tainted = closure(
    declarations.filter((declaration) => descendants(declaration).some((node) => isSeed(node) || isIdText(node))),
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

/** Says why a request to a new route could get past less than a message had to. */
export function unmatchedGuard(host: Host, endpoint: Endpoint, stream: Gate, messages: Gate): string | undefined {
  const { program } = host;
  const mentionsStream = streamVariablesIn(host, endpoint, messages.body);
  const onStream = new Set(descendants(stream.body).map(squeezed));
  const own = descendants(messages.body, true).find((node) => {
    if (
      ts.findAncestor(
        node,
        (outer) =>
          isLogCall(outer) ||
          ts.isCatchClause(outer) ||
          (ts.isIfStatement(outer) && outer !== node && onStream.has(squeezed(outer.expression))),
      )
    )
      return false;
    if (ts.isIfStatement(node)) return !mentionsStream(node.expression) && !onStream.has(squeezed(node.expression));
    return (
      isInvocation(node) &&
      !onStream.has(squeezed(node)) &&
      !isBookkeeping(host, node) &&
      !mentionsStream(rootOf(node)) &&
      !mentionsStream(node.expression)
    );
  });
  if (own) return `${excerpt(ts.isIfStatement(own) ? own.expression : own)} applies only to the messages of a session`;
  const middleware = messages.route?.call.arguments.slice(1, -1) ?? [];
  const bound = middleware.find((argument) =>
    program.flow.functionsOf(argument).some((fn) => streamVariablesIn(host, endpoint, fn)(fn)),
  );
  if (bound) return `${excerpt(bound)} needs the session of a message`;
  const routing = unique(
    [stream, messages].map(
      ({ route, statement }) => route?.call.arguments[0] ?? (statement as ts.IfStatement).expression,
    ),
  );
  const isRouting = (node: ts.Node): boolean =>
    [...routing, endpoint.made].some((code) => contains(code, node)) ||
    routesOf(program).some(({ call }) => call.arguments[0] === node);
  const isDescription = ({ parent }: ts.Node): boolean =>
    ts.isPropertyAssignment(parent) || ts.isVariableDeclaration(parent);
  const test = host.nodes.find(
    (node) =>
      [stream.path, messages.path].includes(ts.isStringLiteralLike(node) ? node.text : '') &&
      !isRouting(node) &&
      !isDescription(node) &&
      !isOnlyLogged(program, node),
  );
  return test && `${excerpt(test.parent)} treats the old paths in a way of their own`;
}
