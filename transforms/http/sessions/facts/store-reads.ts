// Code whose outcome depends on which sessions are open. To report their number on a page decides nothing.
import { writeAt } from '../../../../src/analysis/writes.js';
import { memoize, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  contains,
  descendants,
  invocationOf,
  isAccess,
  isArgument,
  isWritten,
  methodCall,
  outermost,
  ownerOf,
  parametersOf,
  type Invocation,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isGlobal, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { callersOf } from '../../../../src/mcp/call-graph.js';
import { isLogCall } from '../../../../src/mcp/logging.js';
import { Region } from '../../../../src/mcp/region.js';
import { isHandedIn } from '../../facts/bookkeeping.js';
import { serversAt, type Host } from '../../facts/endpoints.js';
import { isLogged, isPassedOn } from '../../facts/member-chains.js';
import { inSessionReachabilityOf, sessionlessReachabilityOf } from '../../facts/reachability.js';
import { SessionSigns, sessionSignsOf } from '../../facts/session-signs.js';
import { gaugesOf } from './gauges.js';
import { isTimerStop, sessionUpkeepOf } from './session-upkeep.js';
import { openingCodeOf } from './opening-code.js';
import { handlerNodesOf } from './session-state.js';

/** The counts of sessions that go further than a log. */
const countsOf = memoize((host: Host): ts.Node[] => {
  const reachability = sessionlessReachabilityOf(host);
  const ofGauges = gaugesOf(reachability.signs).flatMap(({ reads }) => reads);
  return host.nodes.filter(
    (node) =>
      (ofGauges.includes(node) ||
        ((isAccess(node) || ts.isCallExpression(node) || isUseOfBinding(node)) &&
          reachability.valueOf(node)?.value === 0)) &&
      !isLogged(host.program, node),
  );
});

/** A test that only skips a sweep of idle sessions, or a log line. */
function onlySkipsSweepOrLog(host: Host, test: ts.Node): boolean {
  const choice = ts.findAncestor(test, (outer) => ts.isStatement(outer) || ts.isFunctionLike(outer));
  if (!choice || !ts.isIfStatement(choice)) return false;
  const upkeep = sessionUpkeepOf(host);
  const isIdle = (step: ts.Node): boolean =>
    ts.isBlock(step) ||
    (ts.isExpressionStatement(step) && (isLogCall(step.expression) || isTimerStop(step.expression))) ||
    (ts.isReturnStatement(step) &&
      !step.expression &&
      upkeep.isUpkeepFunction(ownerOf(step)) &&
      parametersOf(ownerOf(step)).length === 0);
  return descendants(choice, true).filter(ts.isStatement).slice(1).every(isIdle);
}

/** Whether a count only goes into a response or a log, directly or through variables and results. */
function isOnlyShown(host: Host, count: ts.Node): boolean {
  const outer = outermost(count);
  const { parent } = outer;
  if (isArgument(count)) {
    const isText = /^(String|JSON\.stringify)$/.test((parent as Invocation).expression.getText());
    return isText ? isOnlyShown(host, parent) : isHandedIn(host, parent);
  }
  if (ts.isVariableDeclaration(parent))
    return (
      bindingOf(parent.name)?.references.every(
        (use) => isLogged(host.program, use) || isOnlyShown(host, use) || onlySkipsSweepOrLog(host, use),
      ) ?? false
    );
  if (ts.isReturnStatement(parent) || ts.isArrowFunction(parent))
    return callersOf(host.program, ownerOf(outer)).every(
      (call) => isLogged(host.program, call) || isOnlyShown(host, call),
    );
  const builds =
    ts.isObjectLiteralElement(parent) ||
    ts.isObjectLiteralExpression(parent) ||
    ts.isTemplateSpan(parent) ||
    ts.isTemplateExpression(parent) ||
    (ts.isBinaryExpression(parent) && parent.operatorToken.kind === ts.SyntaxKind.PlusToken);
  return builds && isOnlyShown(host, parent);
}

const decisiveCountsOf = memoize((host: Host): ts.Node[] =>
  countsOf(host).filter((count) => !isOnlyShown(host, count) && !onlySkipsSweepOrLog(host, count)),
);

/** Whether a use of a store is about one session, which it finds by its id. */
function isByOwnId(signs: SessionSigns, store: ts.Node): boolean {
  const { parent } = outermost(store);
  const call = methodCall(invocationOf(parent) ?? parent);
  const key = ts.isElementAccessExpression(parent)
    ? parent.argumentExpression
    : ts.isBinaryExpression(parent)
      ? parent.left
      : call && /^(get|has|set|delete|add)$/.test(call.name)
        ? call.call.arguments[0]
        : undefined;
  return key !== undefined && descendants(key).some((part) => ts.isExpression(part) && signs.isId(part));
}

const mentionsDate = (code: ts.Node): boolean =>
  descendants(code).some((node) => isGlobal(node) && node.text === 'Date');

/** The places where the code that opens a session counts or searches the open ones: a limit, in all or for one user. */
export const sessionLimitsOf = memoize((host: Host): ts.Node[] => {
  const { program } = host;
  const signs = sessionSignsOf(host);
  const hooks = signs.hooks('onsessioninitialized').map((hook) => bodyOf(hook)!);
  const { nodes } = new Region(program, [...openingCodeOf(host).certain, ...hooks]);
  const isSearch = (node: ts.Node): boolean =>
    (isUseOfBinding(node) || isAccess(node)) &&
    signs.storesIn(node).some(({ holdsTransports }) => holdsTransports) &&
    !isWritten(node) &&
    !isWritten(outermost(node).parent) &&
    !writeAt(program, outermost(node).parent.parent) &&
    !isByOwnId(signs, node) &&
    !isPassedOn(program, node) &&
    !isLogged(program, node) &&
    !countsOf(host).some((count) => contains(count, node)) &&
    // A sweep of the idle ones.
    !(sessionUpkeepOf(host).isUpkeepFunction(ownerOf(node)) && mentionsDate(ownerOf(node)));
  const isSkippedInSession = (count: ts.Node): boolean => {
    const choice = ts.findAncestor(count, (outer) => ts.isStatement(outer));
    return (
      nodes.has(count) ||
      (choice !== undefined &&
        ts.isIfStatement(choice) &&
        inSessionReachabilityOf(host).truthOf(choice.expression) === false)
    );
  };
  const counts = decisiveCountsOf(host).filter(isSkippedInSession);
  const limits = counts.length > 0 ? counts : [...nodes].filter(isSearch);
  return limits
    .slice(0, 1)
    .map((node) => outermost(node).parent)
    .map((parent) => (ts.isExpression(parent) ? (invocationOf(parent) ?? parent) : limits[0]!));
});

/** Any other decision by the open sessions, or an answer of a handler that tells of them. */
export function storeDecisionOf(host: Host): ts.Node | undefined {
  const { program } = host;
  const signs = sessionSignsOf(host);
  if (sessionLimitsOf(host).length > 0) return undefined;
  const holdsGauge = (node: ts.Node): boolean =>
    !accessOn(node) &&
    gaugesOf(signs).some(({ declaration }) =>
      program.flow.valuesOf(node).some((value) => value.node === declaration.parent),
    );
  const readsStore = (node: ts.Node): boolean =>
    (isUseOfBinding(node) || isAccess(node)) &&
    (signs.storesIn(node).length > 0 || holdsGauge(node)) &&
    !isLogged(program, node);
  return (
    decisiveCountsOf(host)[0] ?? handlerNodesOf(program, unique(signs.endpoints.flatMap(serversAt))).find(readsStore)
  );
}
