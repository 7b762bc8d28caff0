// Whether the sessions that are open decide if, or how often, some code runs. A new client has none.
import type { Value } from '../../../../src/analysis/flow/cells.js';
import { closure, memoize } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  isAccess,
  isAssignment,
  isInvocation,
  isWritten,
  ownerOf,
  parametersOf,
  returnedBy,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf, callersOf, gettersOf } from '../../../../src/mcp/call-graph.js';
import { contextOwnerOf } from '../../../../src/mcp/context-passing/signatures.js';
import { guardsOf, type Guard } from '../../../../src/mcp/notifications/guards.js';
import { subscriptionsNear } from '../../../../src/mcp/notifications/subscriptions.js';
import { precedingCodeOf } from '../../../../src/mcp/preceding-code.js';
import type { Program } from '../../../../src/mcp/program.js';
import { hasRole } from '../../../../src/mcp/sdk/roles.js';
import { callPathsOf } from '../../../../src/mcp/call-paths.js';
import { sessionSignsOf } from '../../facts/session-signs.js';
import type { ChangeHost } from './change-sources.js';

export interface OpenSessions {
  /** Whether an expression is a collection with an entry for each session. */
  isStore: (node: ts.Node) => boolean;
  areReadBy: (test: ts.Node) => boolean;
  /** Whether a test or a loop that reads such a collection decides on a step, in the step's own function. */
  decideOn: (step: ts.Node) => boolean;
}

/** What a guard looks at. Of a `for` or a `while`, that is its head. */
function testsOf({ terms, iterable }: Guard): ts.Node[] {
  const loop = iterable && ts.isIterationStatement(iterable, false) ? iterable : undefined;
  const head = loop ? loop.getChildren().filter((part) => part !== loop.statement) : iterable ? [iterable] : [];
  const chosen = (node: ts.Node): ts.Node => (ts.isCaseOrDefaultClause(node) ? node.parent.parent.expression : node);
  return [...terms.map(({ node }) => chosen(node)), ...head];
}

/** The tests and loops around a step, and those of each `return`, `throw` and `break` that can come in its way. */
function testsBefore(step: ts.Node): ts.Node[] {
  const owner = contextOwnerOf(step);
  const levels = [...closure([step], (node) => (ownerOf(node) === owner ? [] : [ownerOf(node).parent]))];
  const ofExits = levels.flatMap((level) => {
    const earlier = new Set(precedingCodeOf(level));
    const skips = (node: ts.Node): boolean =>
      ts.isReturnStatement(node) ||
      ts.isThrowStatement(node) ||
      (ts.isBreakOrContinueStatement(node) &&
        (node.label !== undefined ||
          contains(
            ts.findAncestor(
              node,
              (outer) => ts.isIterationStatement(outer, false) || (ts.isBreakStatement(node) && ts.isCaseBlock(outer)),
            )!,
            level,
          )));
    return descendants(ownerOf(level))
      .filter((node) => node.end <= level.pos && skips(node) && ownerOf(node) === ownerOf(level))
      .flatMap(guardsOf)
      .flatMap(testsOf)
      .filter((test) => earlier.has(test) && !contains(step, test));
  });
  return [...guardsOf(step).flatMap(testsOf), ...ofExits];
}

/** The code that gives a name or a call its value. */
function sourcesOf(program: Program, node: ts.Node): ts.Node[] {
  if (isInvocation(node))
    return calleesOf(program, [node])
      .flatMap(returnedBy)
      .flatMap((result) => [result, ...guardsOf(result).flatMap(testsOf)]);
  if (ts.isPropertyAccessExpression(node))
    return [...(gettersOf(program).get(node.name.text) ?? [])].flatMap(returnedBy);
  if (!isUseOfBinding(node)) return [];
  const { declarations, references } = bindingOf(node)!;
  const declared = declarations.flatMap((declaration): ts.Node[] => {
    const root = ts.isBindingElement(declaration) ? ts.walkUpBindingElementsAndPatterns(declaration) : declaration;
    if (ts.isVariableDeclaration(root)) return root.initializer && !bodyOf(root.initializer) ? [root.initializer] : [];
    if (!ts.isParameter(root)) return [];
    const position = parametersOf(root.parent).indexOf(root);
    return callersOf(program, root.parent).flatMap((call) => (isInvocation(call) && call.arguments?.[position]) || []);
  });
  const assigned = references
    .filter(isWritten)
    .flatMap(({ parent }) => [...(isAssignment(parent) ? [parent.right] : []), ...guardsOf(parent).flatMap(testsOf)]);
  // Reading one member of an object does not read a store that the object also holds.
  const isObject = program.flow.valuesOf(node).some(({ kind }) => /^(object|instance|modelled|function)$/.test(kind));
  return isObject && isAccess(node.parent) ? [] : [...declared, ...assigned];
}

export const openSessionsOf = memoize(({ program, host, near }: ChangeHost): OpenSessions => {
  const signs = host && sessionSignsOf(host);
  const { reads } = subscriptionsNear(program, near);
  const holdsServersOrTransports = ({ contents }: Value): boolean =>
    [...contents.values]
      .flatMap((entry) => [entry, ...entry.contents.values])
      .some((entry) => hasRole(entry, 'transport', 'server', 'mcp-server'));
  const isStore = (node: ts.Node): boolean =>
    ts.isExpression(node) &&
    program.flow
      .valuesOf(node)
      .some(
        (value) => (/^(list|map)$/.test(value.kind) || signs?.stores.has(value)) && holdsServersOrTransports(value),
      );
  // A count or a flag that the hooks of a session keep.
  const isKeptByHooks = (node: ts.Node): boolean =>
    isUseOfBinding(node) && bindingOf(node)!.references.some((use) => isWritten(use) && signs?.isInOptions(use));
  // A listen fills the lists of subscriptions, or the publish goes outside their tests.
  const partsOf = (code: ts.Node): ts.Node[] => descendants(code).filter((node) => !reads.includes(node));
  const readsStore = (tests: readonly ts.Node[]): boolean =>
    [...closure(tests.flatMap(partsOf), (node) => sourcesOf(program, node).flatMap(partsOf))].some(
      (node) => isStore(node) || isKeptByHooks(node),
    );
  const isStartedBySession = (step: ts.Node): boolean =>
    isInvocation(step) &&
    step.expression.getText() === 'setInterval' &&
    [...callPathsOf(program)(step).steps].some((earlier) => signs?.isInOptions(earlier));
  return {
    isStore,
    areReadBy: (test) => readsStore([test]),
    decideOn: memoize((step: ts.Node) => isStartedBySession(step) || readsStore(testsBefore(step))),
  };
});
