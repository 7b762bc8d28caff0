// With no sessions, GET and DELETE have to be answered with 405. An old client takes any other status for a fault.
import { callsLeadingTo, eagerNodesOf } from '../../src/mcp/call-graph.js';
import type { DeadCode } from './facts/dead-code.js';
import type { Host } from './facts/endpoints.js';
import { sessionlessOutlookOf } from './facts/outlook.js';
import { isOnSamePath, routesOf, type Route } from './facts/routes.js';
import { isOnlyLogged } from '../../src/mcp/logging.js';
import { unique } from '../../src/engine/collections.js';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { contains, descendants, isAccess, keyOf, literalText, ownerOf, unwrap } from '../../src/engine/syntax/nodes.js';
import { renameKey, replace, replaceString } from '../../src/engine/syntax/rewrite.js';

/** A GET has no body, so code that looks into one would fail on it. */
function looksIntoBody(host: Host): boolean {
  const outlook = sessionlessOutlookOf(host);
  const { endpoints, handshakeTests } = outlook.signs;
  const isTest = (node: ts.Node): boolean => ts.findAncestor(node, (outer) => handshakeTests.has(outer)) !== undefined;
  const readsMember = (node: ts.Node): boolean =>
    isAccess(node)
      ? !node.questionDotToken && keyOf(unwrap(node.expression)) === 'body'
      : ts.isObjectBindingPattern(node) &&
        keyOf(unwrap((node.parent as ts.VariableDeclaration).initializer ?? node)) === 'body';
  return endpoints.some(({ setUp }) =>
    [...(setUp?.nodes ?? [])].some((node) => readsMember(node) && !outlook.isDead(node) && !isTest(node)),
  );
}

/** The POST route that can take every method, and so leave the 405 to the SDK. */
function heirOf(host: Host, route: Route, dead: readonly Route[]): Route | undefined {
  const isStatement = ({ call, app }: Route): boolean =>
    ts.isExpressionStatement(call.parent) && !ts.isCallExpression(app) && call.arguments.length > 1;
  const near = routesOf(host.program).filter(
    ({ app, call }) => app.getText() === route.app.getText() && call.getSourceFile() === route.call.getSourceFile(),
  );
  const [heir, ...rivals] = near.filter(
    (other) => other.method !== 'use' && isOnSamePath(other, route) && !dead.includes(other),
  );
  if (heir?.method !== 'post' || rivals.length > 0 || !isStatement(route) || !isStatement(heir)) return undefined;
  const hidesPreflight = near.some(({ method, call }) => method === 'options' && call.pos > heir.call.pos);
  return hidesPreflight || looksIntoBody(host) ? undefined : heir;
}

export const canRemoveRoute = (host: Host, route: Route, dead: readonly Route[]): boolean =>
  heirOf(host, route, dead) !== undefined;

/** What is left to refuse a request for having no session, or for being no POST. */
function refusalsIn(host: Host, { folds, leftovers, deadRoutes }: DeadCode): ts.Node[] {
  const { endpoints } = sessionlessOutlookOf(host).signs;
  const sites = endpoints.flatMap(({ made, requests }) => [made, ...requests.map(({ call }) => call)]);
  const serving = sites.filter((node) => !leftovers.isGone(node));
  const leadingThere = [...callsLeadingTo(host.program, serving)].filter((node) => !leftovers.isGone(node));
  const servedOnlySessions = (code: ts.Node): boolean =>
    !leadingThere.some((node) => contains(code, node)) &&
    (sites.some((node) => contains(code, node)) ||
      deadRoutes.some(({ handlers }) => handlers.some((handler) => handler === ownerOf(code))));
  const promoted = folds.flatMap(({ whole, kept }) =>
    kept && ts.isIfStatement(whole) && servedOnlySessions(whole.parent) ? kept : [],
  );
  const leftOf = (test: ts.Node): ts.Node[] => descendants(test).filter((node) => !leftovers.isGone(node));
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
  const { deadRoutes, leftovers } = dead;
  const heirs = unique(deadRoutes.flatMap((route) => heirOf(host, route, deadRoutes) ?? []));
  const parts = unique(refusalsIn(host, dead).flatMap((refusal) => descendants(refusal, true))).filter(
    (node) => !leftovers.isGone(node),
  );
  const statuses = parts.filter((node) => ts.isNumericLiteral(node) && /^40[04]$/.test(node.text));
  const messages = parts.filter(
    (node) =>
      ts.isStringLiteralLike(node) && /session|invalid request/i.test(node.text) && !isOnlyLogged(host.program, node),
  );
  return [
    ...heirs.map(({ access }) => renameKey(access, 'all')),
    ...statuses.map((status) => replace(status, '405')),
    ...(statuses.length > 0 ? messages : []).map((message) => replaceString(message, 'Method not allowed')),
  ];
}
