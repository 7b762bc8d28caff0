// With no sessions, GET and DELETE have to be answered with 405. An old client takes any other status for a fault.
import { unique } from '../../../src/engine/collections.js';
import type { Edit } from '../../../src/engine/edits.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains, descendants, literalText, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { replace, replaceString } from '../../../src/engine/syntax/rewrite.js';
import { indentOf, styleAt } from '../../../src/engine/syntax/style.js';
import { callsLeadingTo, eagerNodesOf } from '../../../src/mcp/call-graph.js';
import { isOnlyLogged } from '../../../src/mcp/logging.js';
import type { Host } from '../facts/endpoints.js';
import { sessionlessReachabilityOf } from '../facts/reachability.js';
import type { Route } from '../facts/routes.js';
import type { DeadCode } from './facts/dead-code.js';
import { isStatus } from './facts/session-routes.js';

/** For each framework, a handler that refuses its method. Some releases of Express's types let none return a value. */
const REFUSALS: Readonly<Record<string, (route: ts.Node) => string>> = {
  express(route) {
    const { indent, semicolon } = styleAt(route);
    const outer = indentOf(route);
    return `(_req, res) => {\n${outer}${indent}res.sendStatus(405)${semicolon}\n${outer}}`;
  },
  fastify: () => '(_request, reply) => reply.code(405).send()',
  hono: () => '(c) => c.body(null, 405)',
};

/** The handler that takes the place of a route's own, if its framework is known. */
export function refusalFor({ program }: Host, { app, call }: Route): string | undefined {
  const modules = program.flow.valuesOf(app).flatMap(({ module }) => module ?? []);
  const [framework = '', ...others] = unique(
    modules.map((module) => /(express|fastify|hono)$/.exec(module)?.[0] ?? module),
  );
  return others.length === 0 && Object.hasOwn(REFUSALS, framework)
    ? REFUSALS[framework]!(call.arguments.at(-1)!)
    : undefined;
}

/** What is left to refuse a request for having no session, or for being no POST. */
function refusalsIn(host: Host, { folds, unusedCode, deadRoutes }: DeadCode): ts.Node[] {
  const { endpoints } = sessionlessReachabilityOf(host).signs;
  const sites = endpoints.flatMap(({ made, requests }) => [made, ...requests.map(({ call }) => call)]);
  const serving = sites.filter((node) => !unusedCode.isGone(node));
  const leadingThere = [...callsLeadingTo(host.program, serving)].filter((node) => !unusedCode.isGone(node));
  const servedOnlySessions = (code: ts.Node): boolean =>
    !leadingThere.some((node) => contains(code, node)) &&
    (sites.some((node) => contains(code, node)) ||
      deadRoutes.some(({ handlers }) => handlers.some((handler) => handler === ownerOf(code))));
  const promoted = folds.flatMap(({ whole, kept }) =>
    kept && ts.isIfStatement(whole) && servedOnlySessions(whole.parent) ? kept : [],
  );
  const leftOf = (test: ts.Node): ts.Node[] => descendants(test).filter((node) => !unusedCode.isGone(node));
  const comparesPost = ({ expression }: ts.IfStatement, operator: RegExp): boolean =>
    leftOf(expression).some(
      (node) =>
        ts.isBinaryExpression(node) &&
        operator.test(node.operatorToken.getText()) &&
        [node.left, node.right].some((side) => literalText(side) === 'POST'),
    ) && !leftOf(expression).some((node) => literalText(node)?.startsWith('/'));
  const tests = unique(leadingThere.map(ownerOf)).flatMap(eagerNodesOf).filter(ts.isIfStatement);
  const serves = ({ thenStatement }: ts.IfStatement): boolean =>
    leadingThere.some((node) => contains(thenStatement, node));
  const postTests = tests.filter(
    (test) => serves(test) && comparesPost(test, /^===?$/) && !test.expression.getText().includes('||'),
  );
  const turnedAway = tests
    .filter((test) => !serves(test) && comparesPost(test, /^!==?$/))
    .map(({ thenStatement }) => thenStatement);
  const otherwise = postTests.flatMap((test): ts.Node[] => {
    const { elseStatement, parent } = test;
    if (elseStatement) return ts.isIfStatement(elseStatement) ? [] : [elseStatement];
    const later = ts.isBlock(parent) ? parent.statements.filter(({ pos }) => pos >= test.end) : [];
    return later.filter((statement) => ts.isExpressionStatement(statement) || ts.isReturnStatement(statement));
  });
  return [...promoted, ...otherwise, ...turnedAway];
}

export function methodEdits(host: Host, dead: DeadCode): Edit[] {
  const { deadRoutes, unusedCode } = dead;
  const replaced = deadRoutes.filter(
    ({ call }) => !unusedCode.isGone(call) && unusedCode.isGone(call.arguments.at(-1)),
  );
  const parts = unique(refusalsIn(host, dead).flatMap((refusal) => descendants(refusal, true))).filter(
    (node) => !unusedCode.isGone(node),
  );
  // A variable for the status stays in use.
  const statuses = parts.filter((node) => !ts.isIdentifier(node) && isStatus(host.program, node, /^40[04]$/));
  const messages = parts.filter(
    (node) =>
      ts.isStringLiteralLike(node) && /session|invalid request/i.test(node.text) && !isOnlyLogged(host.program, node),
  );
  return [
    ...replaced.map((route) => replace(route.call.arguments.at(-1)!, refusalFor(host, route)!)),
    ...statuses.map((status) => replace(status, '405')),
    ...(statuses.length > 0 ? messages : []).map((message) => replaceString(message, 'Method not allowed')),
  ];
}
