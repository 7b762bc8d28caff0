// Where a change is published: beside its send, outside the tests of a session's subscriptions and the loops over sessions.
import { areVisibleAt } from '../../../../src/analysis/visibility.js';
import { closure, getOrCreate } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  fileOf,
  isInvocation,
  isRepeatable,
  isWritten,
  keyOf,
  methodCall,
  ownerOf,
  parametersOf,
  rootOf,
  unwrap,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { callersOf, callsLeadingTo } from '../../../../src/mcp/call-graph.js';
import { holdersOf } from '../../../../src/mcp/context-passing/holders.js';
import { contextOwnerOf } from '../../../../src/mcp/context-passing/signatures.js';
import { isInLogCall } from '../../../../src/mcp/logging.js';
import { guardsOf, type Guard, type Term } from '../../../../src/mcp/notifications/guards.js';
import {
  isSubscriptionTest,
  readsSubscriptions,
  type Subscriptions,
} from '../../../../src/mcp/notifications/subscriptions.js';
import { triggersOf } from '../../../../src/mcp/notifications/triggers.js';
import { precedingCodeOf } from '../../../../src/mcp/preceding-code.js';
import type { Program } from '../../../../src/mcp/program.js';
import type { OpenSessions } from './session-dependence.js';

/** An expression of the project, with the members that are read of it. */
export interface Operand {
  node: ts.Node;
  suffix: string;
}

export interface PublishPlace {
  /** A statement, or the body of an arrow function. */
  anchor: ts.Node;
  isBefore: boolean;
  /** The tests that the send is under, and the anchor is not. */
  conditions: Term[];
  /** Those of the `PlaceSearch`, as they are written here. */
  operands: Operand[];
  /** For a publish in a new listener: `emitter.on(event, (parameter) =>`. */
  listenerHead?: string;
}

export interface PlaceSearch {
  program: Program;
  /** Undefined if the tests of subscriptions stay in front of the publish. */
  subscriptions: Subscriptions | undefined;
  /** For a change that goes to every session: the collections of those. */
  collections: readonly ts.Node[];
  sessions: OpenSessions;
  /** Code that runs for any request. If it published a change, clients would fetch the list again without end. */
  isSilent: (step: ts.Node) => boolean;
}

const hasNoSideEffect = (code: ts.Node): boolean =>
  descendants(code).every(
    (node) =>
      !isWritten(node) &&
      !ts.isAwaitExpression(node) &&
      (!isInvocation(node) ||
        /^(encodeURI(Component)?|String)$|\.(toString|startsWith|endsWith|includes|has)$/.test(
          node.expression.getText(),
        )),
  );

function anchorOf(node: ts.Node): ts.Node {
  return ts.findAncestor(
    node,
    (outer) =>
      (ts.isStatement(outer) && !ts.isBlock(outer)) ||
      (ts.isArrowFunction(outer.parent) && outer.parent.body === outer),
  )!;
}

/** The whole of a collection, or the subscribers of the URI, and not what is picked for one user. */
function isWhole(
  { program, subscriptions }: PlaceSearch,
  iterable: ts.Node,
  isCollection: (node: ts.Node) => boolean,
  uri?: Operand,
): boolean {
  const written = closure([iterable], (code) =>
    descendants(code)
      .flatMap((name) => (isUseOfBinding(name) ? bindingOf(name)!.declarations : []))
      .flatMap(
        (declaration) =>
          (ts.isVariableDeclaration(declaration) &&
            ownerOf(declaration) === ownerOf(iterable) &&
            declaration.initializer) ||
          [],
      ),
  );
  const parts = [...written].flatMap((code) => descendants(code));
  const isByUri = (holder: ts.Node, key: ts.Node | undefined): boolean =>
    subscriptions !== undefined &&
    readsSubscriptions(subscriptions, holder) &&
    uri !== undefined &&
    key?.getText() === uri.node.getText() + uri.suffix;
  const picks = (node: ts.Node): boolean => {
    if (ts.isElementAccessExpression(node))
      return keyOf(node) === undefined && !isByUri(node.expression, node.argumentExpression);
    const method = methodCall(node);
    if (method?.name === 'get') return !isByUri(method.receiver, method.call.arguments[0]);
    return ts.isCallExpression(node) && !/^(values|keys|entries|from|map)$/.test(method?.name ?? '');
  };
  // A collection that is handed in may have been picked by the caller.
  const isHandedIn = (node: ts.Node): boolean =>
    (bindingOf(node)?.declarations.some(ts.isParameter) ?? false) &&
    node.getText() !== uri?.node.getText() &&
    holdersOf(program, node).some(picks);
  return parts.some(isCollection) && !parts.some((node) => picks(node) || isHandedIn(node));
}

function isLoopOverAll(search: PlaceSearch, { iterable }: Guard, uri: Operand | undefined): boolean {
  const { flow } = search.program;
  const values = new Set(search.collections.flatMap((node) => flow.valuesOf(node)));
  const isCollection = (node: ts.Node): boolean => flow.valuesOf(node).some((value) => values.has(value));
  return iterable !== undefined && ts.isExpression(iterable) && isWhole(search, iterable, isCollection, uri);
}

/** Whether a term holds just when some session is open: `sessions.size > 0`, `Object.keys(sessions).length`. */
function testsForSessions(search: PlaceSearch, { node, isNegated }: Term): boolean {
  if (ts.isPrefixUnaryExpression(node) && node.operator === ts.SyntaxKind.ExclamationToken)
    return testsForSessions(search, { node: unwrap(node.operand), isNegated: !isNegated });
  if (ts.isBinaryExpression(node)) {
    const comparison = node.operatorToken.getText() + node.right.getText();
    const isForNone = /^(===?0|<1|<=0)$/.test(comparison);
    return (
      (isForNone || /^(>0|!==?0|>=1)$/.test(comparison)) &&
      testsForSessions(search, { node: unwrap(node.left), isNegated: isNegated !== isForNone })
    );
  }
  return (
    !isNegated &&
    ts.isPropertyAccessExpression(node) &&
    /^(size|length)$/.test(node.name.text) &&
    isWhole(search, node.expression, search.sessions.isStore)
  );
}

/** Whether the code before a step may make the change itself, so that a test in front of it decides on more than the send. */
const hasSideEffectSince = (position: number, step: ts.Node): boolean =>
  precedingCodeOf(step).some(
    (node) =>
      node.pos >= position &&
      node.end <= step.end &&
      !contains(step, node) &&
      !isInLogCall(node) &&
      (isWritten(node) ||
        ts.isAwaitExpression(node) ||
        (isInvocation(node) &&
          !/^(values|keys|entries|from)$/.test(methodCall(node)?.name ?? '') &&
          !hasNoSideEffect(node))),
  );

/** `if (server)`, `if (session.server.isConnected())` and their kin. */
function testsPresence({ node, isNegated }: Term): boolean {
  if (ts.isPrefixUnaryExpression(node) && node.operator === ts.SyntaxKind.ExclamationToken)
    return testsPresence({ node: unwrap(node.operand), isNegated: !isNegated });
  return !isNegated && (methodCall(node)?.name === 'isConnected' || /(^|\.)(transport|server)$/.test(node.getText()));
}

/** The guards of a step that the publish goes outside of, and whether a loop over all sessions is among them. */
function placeAround(
  search: PlaceSearch,
  step: ts.Node,
  operands: Operand[],
): (PublishPlace & { passesLoop: boolean }) | undefined {
  const { program, subscriptions } = search;
  const guards = guardsOf(step);
  const readsState = (node: ts.Node): boolean => subscriptions !== undefined && readsSubscriptions(subscriptions, node);
  const isPassed = (guard: Guard): boolean =>
    isLoopOverAll(search, guard, operands[0]) ||
    (guard.iterable && readsState(guard.iterable)) ||
    guard.terms.some((term) => readsState(term.node) || testsForSessions(search, term));
  const outer = guards.findLast(isPassed);
  const anchor = anchorOf(outer?.node ?? step);
  const passed = guards.filter(
    (guard, index) => (outer && index <= guards.indexOf(outer)) || contains(anchor, guard.node),
  );
  const loops = passed.filter(({ iterable }) => iterable);
  if (!loops.every((guard) => isLoopOverAll(search, guard, operands[0]))) return undefined;
  const counts = passed.flatMap(({ terms }) => terms).filter((term) => testsForSessions(search, term));
  if (counts.some(({ node }) => hasSideEffectSince(node.end, loops.at(-1)?.node ?? step))) return undefined;

  const isOfSession = (node: ts.Node): boolean => loops.length > 0 && !areVisibleAt([node], anchor);
  const holdsServer = ({ node }: Term): boolean => {
    const tested = ts.isPrefixUnaryExpression(node) ? node.operand : node;
    return (
      isRepeatable(tested) &&
      program.flow.valuesOf(tested).some(({ kind }) => ['modelled', 'object', 'instance', 'list', 'map'].includes(kind))
    );
  };
  const conditions = passed
    .flatMap(({ terms }) => terms)
    .filter((term) => !counts.includes(term) && !(subscriptions && isSubscriptionTest(program, subscriptions, term)))
    .filter((term) => !(isOfSession(term.node) && (testsPresence(term) || holdsServer(term))))
    .reverse();
  const needs = [...conditions, ...operands].map(({ node }) => node);
  if (
    needs.some(readsState) ||
    !conditions.every(({ node }) => ts.isExpression(node)) ||
    !needs.every(hasNoSideEffect) ||
    !areVisibleAt(needs, anchor) ||
    conditions.some(({ node }) => search.sessions.areReadBy(node))
  )
    return undefined;
  const leaves = descendants(anchor, true).some(
    (node) =>
      ts.isReturnStatement(node) ||
      ts.isThrowStatement(node) ||
      (ts.isBreakOrContinueStatement(node) && loops.length === 0),
  );
  return { anchor, isBefore: leaves || !ts.isStatement(anchor), conditions, operands, passesLoop: loops.length > 0 };
}

/** The operand as it is written at a call of the function. */
function atCall(operand: Operand, fn: ts.Node, call: ts.Node): Operand | undefined {
  const { node, suffix } = operand;
  if (ts.isStringLiteralLike(node) || (fileOf(node) === fileOf(call) && areVisibleAt([node], call))) return operand;
  const root = isRepeatable(node) ? rootOf(node) : node;
  const binding = bindingOf(root);
  const position = parametersOf(fn).indexOf(binding?.declarations[0] as ts.ParameterDeclaration);
  const given = isInvocation(call) && !binding?.references.some(isWritten) ? call.arguments?.[position] : undefined;
  return given && !ts.isSpreadElement(given)
    ? { node: given, suffix: node.getText().slice(root.getWidth()) + suffix }
    : undefined;
}

/** Undefined if no place has the change at hand, with just the tests that it depends on. */
export function publishPlacesOf(
  search: PlaceSearch,
  step: ts.Node,
  operands: Operand[],
  path: readonly ts.Node[] = [],
  visits = new Map<ts.Node, Set<string>>(),
): PublishPlace[] | undefined {
  const { program, subscriptions, collections, sessions, isSilent } = search;
  // Where two chains of calls meet with the same operands, the first has found the places of both.
  const visit = [
    collections.length,
    ...operands.map(({ node, suffix }) => `${fileOf(node)}:${node.pos}:${node.end}${suffix}`),
  ].join();
  const earlier = getOrCreate(visits, step, () => new Set<string>());
  if (path.includes(step) || earlier.has(visit)) return [];
  earlier.add(visit);
  const fn = contextOwnerOf(step);
  const callers = callersOf(program, fn);
  if (isSilent(step) && callers.length === 0) return [];
  const place = placeAround(search, step, operands);
  const isTestedByCaller = [...callsLeadingTo(program, callers)]
    .flatMap(guardsOf)
    .some(({ terms, iterable }) =>
      [...terms.map(({ node }) => node), ...(iterable ? [iterable] : [])].some(
        (node) => subscriptions && readsSubscriptions(subscriptions, node),
      ),
    );
  const lacksLoop = collections.length > 0 && !place?.passesLoop;
  if (place && !isSilent(step) && sessions.decideOn(place.anchor)) return undefined;
  const triggers = (from: ts.Node): ts.Node[] => triggersOf(program, from).filter((call) => !isSilent(call));
  const needsSessions = [...closure(triggers(step), triggers)].some(sessions.decideOn);
  if (place && !isSilent(step) && !isTestedByCaller && !lacksLoop && !needsSessions) return [place];
  // A test that picks among the sessions cannot be left behind.
  const picks = guardsOf(step).some(({ terms }) =>
    terms.some(
      (term) =>
        !testsPresence(term) &&
        !testsForSessions(search, term) &&
        !(subscriptions && isSubscriptionTest(program, subscriptions, term)),
    ),
  );
  if (!place || callers.length === 0 || ((collections.length > 0 || needsSessions) && picks)) return undefined;
  // Only a call can take the publish over, and only from a function that does nothing but send.
  const isCallback = triggers(step).some((call) => !callers.includes(call));
  if (needsSessions && (isCallback || hasSideEffectSince(fn.pos, place.anchor))) return undefined;
  const further = { ...search, collections: lacksLoop ? collections : [] };
  const found = callers.map((call) => {
    const given = operands.flatMap((operand) => atCall(operand, fn, call) ?? []);
    if (given.length === operands.length) return publishPlacesOf(further, call, given, [...path, step], visits);
    return [...callsLeadingTo(program, [call])].every(isSilent) ? [] : undefined;
  });
  return found.every((places) => places !== undefined) ? found.flat() : undefined;
}
