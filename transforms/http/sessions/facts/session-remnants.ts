// What would go wrong in the code that stays, once the dead code is gone.
import { Leftovers } from '../../../../src/analysis/leftovers.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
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
import { isHandedIn } from '../../facts/bookkeeping.js';
import type { Host } from '../../facts/endpoints.js';
import { isLogged } from '../../facts/member-chains.js';
import { sessionlessOutlookOf } from '../../facts/outlook.js';
import { sessionSignsOf } from '../../facts/session-signs.js';
import { DeadCode } from './dead-code.js';
import { onlyReads } from './machinery.js';
import { isTransport } from './session-state.js';

/** Whether a value that hung on the session goes no further than tests, logs, the response and the transport. */
function isContained(host: Host, node: ts.Node, leftovers: Leftovers, seen = new Set<ts.Node>()): boolean {
  const { program } = host;
  if (seen.has(node) || leftovers.isGone(node) || isLogged(program, node)) return true;
  seen.add(node);
  const isSafe = (next: ts.Node): boolean => isContained(host, next, leftovers, seen);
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
      : isInvocation(unwrap(node)) ||
          (ts.isConditionalExpression(unwrap(node)) &&
            isHandedIn(host, (unwrap(node) as ts.ConditionalExpression).whenTrue)) ||
          host.endpoints.some(({ takers }) => takers.has(ownerOf(outer)));
  }
  if (isAssignment(parent)) return parent.left === outer || (ts.isIdentifier(parent.left) && usesAreSafe(parent.left));
  if (ts.isElementAccessExpression(parent) && sessionSignsOf(host).storesIn(parent.expression).length > 0) return true;
  return ts.isStatement(parent) || isSafe(parent);
}

/** A session's id, or a choice that was made by the session, which goes on to code that cannot be seen. */
export function escapingValueOf(host: Host, dead: DeadCode): ts.Node | undefined {
  const { leftovers, folds } = dead;
  const signs = sessionSignsOf(host);
  const ids = host.nodes.filter(
    (node) => signs.isIdSource(node) && !ts.isVariableDeclaration(node) && !ts.isParameter(node),
  );
  const choices = folds.map(({ whole }) => whole).filter(ts.isExpression);
  const outlook = sessionlessOutlookOf(host);
  return [...ids, ...choices].find(
    (node) => !outlook.isDead(node) && !dead.isUnreached(node) && !isContained(host, node, leftovers),
  );
}
