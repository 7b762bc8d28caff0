// What would go wrong in the code that stays, once the dead code is gone.
import { UnusedCode } from '../../../../src/analysis/unused-code.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  isArgument,
  isAssignment,
  isInvocation,
  methodCall,
  outermost,
  ownerOf,
  parametersOf,
  unwrap,
  type Invocation,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf, callersOf } from '../../../../src/mcp/call-graph.js';
import { isInLogCall } from '../../../../src/mcp/logging.js';
import { onlyReads } from '../../../../src/mcp/only-reads.js';
import { isExit } from '../../../../src/mcp/origins.js';
import { isHandedIn } from '../../facts/bookkeeping.js';
import type { Host } from '../../facts/endpoints.js';
import { isLogged } from '../../facts/member-chains.js';
import { isLogical, sessionlessReachabilityOf } from '../../facts/reachability.js';
import { headerReadBy, sessionSignsOf } from '../../facts/session-signs.js';
import { DeadCode } from './dead-code.js';
import { headerMentionOf } from './header-mentions.js';
import { sessionUpkeepOf } from './session-upkeep.js';
import { sessionCallbacksOf } from './package-callbacks.js';
import { isTransport } from './session-state.js';

/** An `if` that chooses no more than what is logged, or what is done about sessions. */
const onlyChoosesLogsOrUpkeep = (
  host: Host,
  { thenStatement, elseStatement }: ts.IfStatement,
  unusedCode: UnusedCode,
): boolean =>
  [thenStatement, ...(elseStatement ? [elseStatement] : [])]
    .flatMap((arm) => descendants(arm, true))
    .every(
      (node) =>
        unusedCode.isGone(node) ||
        isInLogCall(node) ||
        !(isExit(node) || isInvocation(node) || isAssignment(node)) ||
        sessionUpkeepOf(host).isUpkeep(node),
    );

/**
 * Whether a value that hung on the session goes no further than tests, logs, the response and the transport. One that
 * `isFromClient` may reach no test: nothing checks the header any more, so anyone could choose the outcome.
 */
function isContained(
  host: Host,
  node: ts.Node,
  unusedCode: UnusedCode,
  isFromClient: boolean,
  seen = new Set<ts.Node>(),
): boolean {
  const { program } = host;
  if (
    seen.has(node) ||
    unusedCode.isGone(node) ||
    sessionlessReachabilityOf(host).isDead(node) ||
    isLogged(program, node)
  )
    return true;
  seen.add(node);
  const isSafe = (next: ts.Node): boolean => isContained(host, next, unusedCode, isFromClient, seen);
  const usesAreSafe = (name: ts.Node | undefined): boolean =>
    !name || (bindingOf(name)?.references.every(isSafe) ?? false);
  if (ts.isBindingElement(node)) return usesAreSafe(node.name);
  const outer = outermost(node);
  const { parent } = outer;
  if (program.flow.valuesOf(node).some((value) => [value, ...value.contents.values].some(isTransport))) return true;
  if (ts.isVariableDeclaration(parent)) return usesAreSafe(parent.name);
  if (isArgument(node)) {
    const position = (parent as Invocation).arguments!.indexOf(outer as ts.Expression);
    const callees = calleesOf(program, [parent]);
    if (callees.length > 0) return callees.every((callee) => usesAreSafe(parametersOf(callee)[position]?.name));
    const isStore = sessionSignsOf(host).storesIn(methodCall(parent)?.receiver ?? parent).length > 0;
    return isHandedIn(host, parent) || isStore || (onlyReads(program, parent as Invocation) && isSafe(parent));
  }
  if (ts.isReturnStatement(parent) || ts.isArrowFunction(parent)) {
    const calls = callersOf(program, ownerOf(outer));
    // A route returns what its own calls gave. Any other callback tells another package what to do.
    return calls.length > 0
      ? calls.every(isSafe)
      : (isInvocation(unwrap(node)) && (!isFromClient || isHandedIn(host, node))) ||
          (ts.isConditionalExpression(unwrap(node)) &&
            isHandedIn(host, (unwrap(node) as ts.ConditionalExpression).whenTrue)) ||
          host.endpoints.some(({ receivers }) => receivers.has(ownerOf(outer)));
  }
  if (isAssignment(parent)) return parent.left === outer || (ts.isIdentifier(parent.left) && usesAreSafe(parent.left));
  if (ts.isElementAccessExpression(parent) && sessionSignsOf(host).storesIn(parent.expression).length > 0) return true;
  if (!isFromClient) return ts.isStatement(parent) || isSafe(parent);
  if (ts.isIfStatement(parent)) return onlyChoosesLogsOrUpkeep(host, parent, unusedCode);
  const chooses = ts.isConditionalExpression(parent)
    ? parent.condition === outer
    : isLogical(parent) && parent.left === outer;
  const acts = (part: ts.Node): boolean =>
    !contains(outer, part) && isInvocation(part) && isHandedIn(host, part) && !headerReadBy(program, part);
  if (chooses && descendants(parent, true).some(acts)) return false;
  return ts.isStatement(parent) ? ts.isExpressionStatement(parent) : isSafe(parent);
}

/** A session's id, or a choice that was made by the session, which goes on to code that cannot be seen. */
export function escapingValueOf(host: Host, dead: DeadCode): ts.Node | undefined {
  const { unusedCode, folds } = dead;
  const signs = sessionSignsOf(host);
  const ids = host.nodes.filter(
    (node) => signs.isIdSource(node) && !ts.isVariableDeclaration(node) && !ts.isParameter(node),
  );
  const choices = folds.map(({ whole }) => whole).filter(ts.isExpression);
  const reachability = sessionlessReachabilityOf(host);
  const isOver = (node: ts.Node): boolean =>
    unusedCode.isGone(node) || reachability.isDead(node) || dead.isUnreached(node);
  return (
    [...ids, ...choices].find(
      (node) => !isOver(node) && !isContained(host, node, unusedCode, signs.headerReads.has(node)),
    ) ??
    sessionCallbacksOf(host).find(({ fn }) => !isOver(fn))?.fn ??
    headerMentionOf(host, isOver)
  );
}
