// Whether a session proves something about its caller. If so, a request with none cannot be let in.
import { derivationOf } from '../../../src/analysis/derivation.js';
import { closure, memoize, unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  descendants,
  invocationOf,
  isAccess,
  isEquality,
  isWritten,
  keyOf,
  unwrap,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import { calleesOf } from '../../../src/mcp/call-graph.js';
import { isInLogCall } from '../../../src/mcp/logging.js';
import { isExit } from '../../../src/mcp/origins.js';
import { isLogical } from '../../http/facts/reachability.js';
import { onlyPassesOn } from '../../http/host/facts/list-effect.js';
import { choicesBy, type Choice } from '../../http/host/facts/membership.js';
import { isFromBody, listsWith, methodTestsOf } from '../../http/host/facts/method-lists.js';
import { nodesReachedFrom } from './branches.js';
import { requestNamesOf } from './era-tests.js';
import { outsideCallsIn } from './handshake.js';
import { expressionsBehind, isEraTest, parametersGiven } from './requests.js';
import type { RawServer } from './servers.js';
import { sessionCodeOf } from './session-code.js';
import { lookupAt, sessionValuesOf } from './session-values.js';
import { requestPathsOf } from './request-paths.js';

function atomsOf(test: ts.Node): ts.Node[] {
  const node = unwrap(test);
  if (ts.isPrefixUnaryExpression(node)) return atomsOf(node.operand);
  return isLogical(node) ? [node.left, node.right].flatMap(atomsOf) : [node];
}

const testOf = (node: ts.Node): ts.Node | undefined =>
  ts.isIfStatement(node) ? node.expression : ts.isConditionalExpression(node) ? node.condition : undefined;

/** Whether a test is about the session or the form of the message, and so not about who sends it. */
function isNeutral(server: RawServer, atom: ts.Node): boolean {
  const { program } = server;
  const values = sessionValuesOf(server);
  const { declarations: [flag] = [], references = [] } = bindingOf(atom) ?? {};
  if (values.missing.has(atom)) return sessionCodeOf(server).isIdle(atom);
  if (isEraTest(program, atom) || /^Array\.isArray\(/.test(atom.getText())) return true;
  const parts = descendants(atom);
  if (calleesOf(program, parts).length > 0) return false;
  const isPresenceTest = !isEquality(atom) || /\b(undefined|null)\b/.test(atom.getText());
  const form = isPresenceTest
    ? /^(protocolVersion|method|jsonrpc|accept|params|id)$/
    : /^(protocolVersion|method|jsonrpc)$/;
  const isOfForm = (node: ts.Node): boolean =>
    (isAccess(node) || ts.isBindingElement(node)) && form.test(keyOf(node) ?? '');
  const operands = parts.filter((node) => (isAccess(node) || isUseOfBinding(node)) && !accessOn(node));
  if (values.isMentionedIn(atom) || operands.some((node) => expressionsBehind(program, node).some(isOfForm)))
    return true;
  const meaning = flag && ts.isVariableDeclaration(flag) && !references.some(isWritten) ? flag.initializer : undefined;
  return meaning !== undefined && atomsOf(meaning).every((part) => isNeutral(server, part));
}

/** The code that a request may pass on its way to a session, and that a new client's does not. */
const openingCodeOf = memoize((server: RawServer): Set<ts.Node> => {
  const paths = requestPathsOf(server);
  const { gates, inUpkeepCode } = sessionCodeOf(server);
  const outside = server.nodes.filter((node) => paths.inSession.isDead(node) && !paths.isForOtherVerbs(node));
  return paths.withOwnCallees([...paths.handshake, ...inUpkeepCode, ...outside, ...gates.map(({ test }) => test)]);
});

/** The tests that have another outcome for a request with no session. */
function sessionChecksOf(server: RawServer): ts.Node[] {
  const paths = requestPathsOf(server);
  const { gates, inUpkeepCode } = sessionCodeOf(server);
  return [...gates.map(({ test }) => test), ...[...inUpkeepCode].flatMap((node) => testOf(node) ?? [])].filter(
    (test) =>
      sessionValuesOf(server).missing.has(test) && paths.sessionless.truthOf(test) !== paths.inSession.truthOf(test),
  );
}

/** A lookup by session in a store that no handshake fills. Callers get an entry in some other way, such as a login. */
function otherStoreLookupOf(server: RawServer): ts.Node | undefined {
  const paths = requestPathsOf(server);
  const values = sessionValuesOf(server);
  const isWrittenOnOpening = ({ site }: { site: ts.Node }): boolean =>
    (paths.handshake.has(site) || paths.inSession.isDead(site)) &&
    !paths.handlers.has(site) &&
    !paths.isForOtherVerbs(site);
  return [...values.missing].find((node) =>
    values
      .collectionsIn(lookupAt(node)?.store ?? node)
      .some((store) => values.stores.get(store)?.some(isWrittenOnOpening) === false),
  );
}

/** The tests, and the verdicts that functions return, that can end the way to a session. */
function decisionsOf(server: RawServer): ts.Node[] {
  const paths = requestPathsOf(server);
  const opening = openingCodeOf(server);
  return server.nodes.flatMap((node) => {
    if (ts.isReturnStatement(node) && node.expression && opening.has(node) && !paths.handshake.has(node))
      return atomsOf(node.expression).filter((atom) => isEquality(atom) || isUseOfBinding(atom));
    const test = testOf(node);
    if (!test) return [];
    const branches = descendants(node).filter(({ pos }) => pos >= test.end);
    const isOnTheWay =
      opening.has(test) ||
      (atomsOf(test).some((atom) => paths.handshakeTests.has(atom)) &&
        branches.some((part) => paths.handshake.has(part)));
    const matters = branches.some((part) => isExit(part) || (ts.isCallExpression(part) && !isInLogCall(part)));
    return isOnTheWay && matters ? atomsOf(test) : [];
  });
}

/** A use of the request for more than its body and the protocol's own headers. */
function looksAtCaller(server: RawServer, node: ts.Node): boolean {
  const { program, headers } = server;
  if (!isUseOfBinding(node) || !requestNamesOf(server).has(bindingOf(node)!) || isInLogCall(node)) return false;
  const isHarmless = (outer: ts.Node): boolean | 'quit' =>
    ts.isStatement(outer)
      ? 'quit'
      : isEraTest(program, outer) || headers.some((use) => use.node === outer && !use.written);
  // Hono's context is both the request and the response.
  const isForMessage = /^(body|method|json|text|header|status)$/.test(keyOf(accessOn(node) ?? node) ?? '');
  const readsHeader =
    keyOf(accessOn(node) ?? node) === 'header' && (node.parent.parent as ts.CallExpression).arguments?.length === 1;
  return (
    (!isForMessage || readsHeader) && !ts.findAncestor(node, isHarmless) && parametersGiven(program, node).length === 0
  );
}

const isDenial = (node: ts.Node): boolean => ts.isNumericLiteral(node) && /^40[13]$/.test(node.text);

/** Whether a value is worked out from who sends the request. */
function dependsOnCaller(server: RawServer, code: ts.Node): boolean {
  const { program } = server;
  const sourcesOf = (part: ts.Node): ts.Node[] =>
    nodesReachedFrom(program, [part])
      .filter(
        (node) => isUseOfBinding(node) && !isFromBody(program, node) && !sessionValuesOf(server).missing.has(node),
      )
      .flatMap((name) =>
        derivationOf(program, name).filter((source) => ts.isExpression(source) && !ts.isFunctionLike(source)),
      );
  const isOfFormat = (node: ts.Node): boolean =>
    /^\S{0,24}\b(accept|content-(type|length))\b/i.test(
      ts.findAncestor(node, (outer) => !accessOn(outer) && !invocationOf(outer))!.getText(),
    );
  return [...closure([code], sourcesOf)]
    .flatMap((part) => nodesReachedFrom(program, [part]))
    .some((node) => looksAtCaller(server, node) && !isOfFormat(node));
}

/** A test of the message that leads `initialize` to a check of the caller, and another method past it. */
function unequalCheckOf(server: RawServer): ts.Node | undefined {
  const { program, branches } = server;
  const paths = requestPathsOf(server);
  const listing = (method: string): Set<ts.Node> => new Set(listsWith(server, method).flatMap(({ tests }) => tests));
  const forHandshake = listing('initialize');
  const forOthers = unique(
    branches.map(({ method }) => method).filter((method) => /^(tools|prompts|resources|completion)\//.test(method)),
  ).map(listing);
  const isUnequal = (test: ts.Node): boolean => forOthers.some((tests) => tests.has(test) !== forHandshake.has(test));
  const isHandshakeParam = (node: ts.Node): boolean =>
    isAccess(node) &&
    /^(clientInfo|protocolVersion|capabilities)$/.test(keyOf(node) ?? '') &&
    isFromBody(program, node);
  const tests = [
    ...unique(methodTestsOf(server).map(({ node }) => node)).filter(isUnequal),
    ...server.nodes.filter(isHandshakeParam),
  ];
  const checksIn = (code: readonly ts.Node[]): ts.Node[] =>
    nodesReachedFrom(program, code)
      .filter(
        (node) => !paths.handlers.has(node) && !paths.isForOtherVerbs(node) && descendants(node, true).some(isExit),
      )
      .flatMap((node) => testOf(node) ?? []);
  const runsHandler = (code: readonly ts.Node[]): boolean =>
    nodesReachedFrom(program, code).some((node) => paths.handlers.has(node));
  const checksOf = (test: ts.Node, { condition, listed, others }: Choice): ts.Node[] => {
    const [met, passed] = forHandshake.has(test) || isHandshakeParam(test) ? [listed, others] : [others, listed];
    const refuses = (code: readonly ts.Node[]): boolean =>
      !code.every(onlyPassesOn) && !runsHandler(code) && !sessionCodeOf(server).describes(code);
    // The other methods do not get past it, if they are refused there.
    if (refuses(passed)) return [];
    // In `isListed && isStranger`, the rest of the condition is the check.
    const leaves = met.some((part) => descendants(part, true).some(isExit));
    return [...(leaves && refuses(met) ? [condition] : []), ...checksIn(met)];
  };
  return tests
    .filter((test) => !paths.handlers.has(test) && !ts.isCaseClause(test))
    .find((test) =>
      choicesBy(program, test)
        ?.flatMap((choice) => checksOf(test, choice))
        .some((check) => dependsOnCaller(server, check)),
    );
}

/** Something that may check a caller once, as its session is opened. */
export function admissionCheckOf(server: RawServer): ts.Node | undefined {
  const checks = sessionChecksOf(server);
  if (checks.length === 0) return undefined;
  const paths = requestPathsOf(server);
  const opening = openingCodeOf(server);
  const calls = [...opening].filter((node) => ts.isCallExpression(node) && !sessionCodeOf(server).describes([node]));
  const reached = [...opening, ...nodesReachedFrom(server.program, calls)];
  // A missing session may be answered with 401 too, or with a throw.
  const refuses = (node: ts.Node): boolean =>
    opening.has(node) ? isDenial(node) && paths.handshake.has(node) : isDenial(node) || ts.isThrowStatement(node);
  return (
    otherStoreLookupOf(server) ??
    decisionsOf(server).find((atom) => !isNeutral(server, atom)) ??
    checks.find((test) => !paths.opening.isDead(test) && paths.opening.truthOf(test) === undefined) ??
    reached.find(refuses) ??
    unequalCheckOf(server) ??
    outsideCallsIn(server, opening)[0] ??
    reached.find((node) => looksAtCaller(server, node))?.parent
  );
}
