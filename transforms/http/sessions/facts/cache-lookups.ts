// Code that looks in a cache, and fills it on a miss. Unlike a `Memo`, its entries may expire or be dropped.
import { assignedBy } from '../../../../src/analysis/local-writes.js';
import { writeAt } from '../../../../src/analysis/writes.js';
import { closure, memoize, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  isAccess,
  isAssignment,
  isEmptying,
  isEquality,
  isInvocation,
  isNothing,
  isRepeatable,
  isWritten,
  methodCall,
  outermost,
  ownerOf,
  returnedBy,
  squeezed,
  unwrap,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf, deepReachOf, eagerNodesOf } from '../../../../src/mcp/call-graph.js';
import { isInLogCall, isLogCall } from '../../../../src/mcp/logging.js';
import type { Program } from '../../../../src/mcp/program.js';
import { isLogical } from '../../facts/reachability.js';
import { insertionAt } from '../../facts/session-signs.js';
import { statementsOf } from '../../../../src/analysis/memoization.js';

export interface Lookup {
  guard: ts.Node;
  /** The nodes that the guard evaluates: its own, and those of the constants and functions that it names. */
  tested: ts.Node[];
  /** The variable, the field or the map. */
  cache: ts.Node;
  /** The code that runs only on a miss. */
  miss: ts.Node[];
  /** The nodes of that code, and of all that it calls. */
  missNodes: Set<ts.Node>;
  /** The writes among those that fill the cache. */
  fills: ts.Node[];
}

/** The place that an assignment, an insertion or a removal changes. */
export function placeWrittenAt(program: Program, site: ts.Node): ts.Node | undefined {
  const target = assignedBy(site);
  if (target && isWritten(target)) return ts.isElementAccessExpression(target) ? unwrap(target.expression) : target;
  return ts.isCallExpression(site) ? writeAt(program, site)?.target : undefined;
}

export const isEviction = (site: ts.Node): boolean =>
  isEmptying(site) || ts.isDeleteExpression(site) || /^(delete|clear)$/.test(methodCall(site)?.name ?? '');

export const isSamePlace = (one: ts.Node, other: ts.Node): boolean =>
  one.kind === other.kind &&
  (ts.isIdentifier(one)
    ? bindingOf(one) === bindingOf(other)
    : isAccess(one) && one.getSourceFile() === other.getSourceFile() && squeezed(one) === squeezed(other));

/** What a local of the same function starts as. */
export function localValueOf(name: ts.Node): ts.Node | undefined {
  const [declaration] = isUseOfBinding(name) ? bindingOf(name)!.declarations : [];
  const isLocal = declaration && ts.isVariableDeclaration(declaration) && ownerOf(declaration) === ownerOf(name);
  return isLocal && declaration.end <= name.pos ? declaration.initializer : undefined;
}

/** Whether code is `cache`, `cache[key]`, `cache.get(key)`, a member of one of those, or a local that holds one. */
export function readsEntryOf(cache: ts.Node, code: ts.Node): boolean {
  const node = unwrap(code);
  if (isSamePlace(node, cache)) return true;
  const inner =
    isAccess(node) || ts.isAwaitExpression(node)
      ? node.expression
      : methodCall(node)?.name === 'get'
        ? methodCall(node)!.receiver
        : localValueOf(node);
  return inner !== undefined && readsEntryOf(cache, inner);
}

const storedBy = (fill: ts.Node): ts.Node => insertionAt(fill)?.value ?? (fill as ts.BinaryExpression).right;

const MAX_TEST_DEPTH = 12;

interface Shape {
  guard: ts.Node;
  miss: ts.Node[];
  /** The `return` of a hit, where a hit leaves the function at once. */
  hit?: ts.ReturnStatement;
}

function shapeAt(node: ts.Node): Shape | undefined {
  if (isAssignment(node))
    return /^(\?\?|\|\|)=$/.test(node.operatorToken.getText()) ? { guard: node.left, miss: [node] } : undefined;
  if (!ts.isIfStatement(node) || node.elseStatement) return undefined;
  const [hit, ...more] = statementsOf(node.thenStatement).filter(
    (step) => !(ts.isExpressionStatement(step) && isLogCall(step.expression)),
  );
  if (!hit || more.length > 0 || !ts.isReturnStatement(hit))
    return { guard: node.expression, miss: [...statementsOf(node.thenStatement)] };
  const body = bodyOf(ownerOf(node));
  return body === node.parent && ts.isBlock(body)
    ? { guard: node.expression, miss: body.statements.filter(({ pos }) => pos >= node.end), hit }
    : undefined;
}

/**
 * Whether the function answers a miss as it answers the next hit. A one-time token or a warn-once flag is not a cache.
 */
function answersAlike(program: Program, { cache, miss, fills }: Lookup, hit: Shape['hit']): boolean {
  const own = miss.flatMap((part) => descendants(part, true));
  const leadsToFill = (node: ts.Node): boolean =>
    fills.includes(node) ||
    [...deepReachOf(program, calleesOf(program, [node]))].some((fn) => fills.some((fill) => ownerOf(fill) === fn));
  const stored = fills.flatMap((fill) => descendants(storedBy(fill))).filter(isUseOfBinding);
  const givesEntry = (result: ts.Node): boolean =>
    readsEntryOf(cache, result) ||
    stored.some((name) => isSamePlace(name, unwrap(result))) ||
    descendants(localValueOf(unwrap(result)) ?? result).some(leadsToFill);
  const filled = own.find(leadsToFill)?.end ?? Infinity;
  const results = own.filter(ts.isReturnStatement);
  const isOnFailure = (node: ts.Node): boolean => own.some((outer) => ts.isCatchClause(outer) && contains(outer, node));
  const returnsAsHit = ({ expression }: ts.ReturnStatement): boolean =>
    expression
      ? (!hit || hit.expression !== undefined) && givesEntry(expression)
      : hit !== undefined && !hit.expression;
  const endsAlike = (exit: ts.Node): boolean =>
    exit.end <= filled || isOnFailure(exit) || (ts.isReturnStatement(exit) && returnsAsHit(exit));
  return (
    [...results, ...own.filter(ts.isThrowStatement)].every(endsAlike) &&
    (!hit?.expression ||
      (readsEntryOf(cache, hit.expression) && results.some(({ expression }) => expression && givesEntry(expression))))
  );
}

export const readsClock = (node: ts.Node): boolean =>
  isInvocation(node) && /^(Date(\.now)?|performance\.now)$/.test(node.expression.getText());

/** A cache is tested in a few lines. A test that runs more code than this is left alone. */
const MAX_TESTED_NODES = 400;

function testedBy(program: Program, test: ts.Node): ts.Node[] {
  let count = 0;
  const next = (part: ts.Node): ts.Node[] => {
    if (++count > MAX_TESTED_NODES) return [];
    const value = localValueOf(part);
    return value ? descendants(value) : calleesOf(program, [part]).flatMap(eagerNodesOf);
  };
  return [...closure(descendants(test), next)];
}

const isFill = (site: ts.Node): boolean =>
  (isAssignment(site) || methodCall(site)?.name === 'set') && !isEviction(site);

const fillsIn = memoize((code: ts.Node): ts.Node[] => descendants(code).filter(isFill));

/** Whether a test asks of the cache only if it has an entry, and how old that is. `isHit` is what its truth stands for. */
function asksForEntry(program: Program, cache: ts.Node, test: ts.Node, isHit: boolean, depth = 0): boolean {
  const node = unwrap(test);
  const asks = (part: ts.Node, stands = isHit): boolean => asksForEntry(program, cache, part, stands, depth + 1);
  const tested = testedBy(program, node);
  if (!tested.some((part) => isSamePlace(part, cache))) return true;
  if (readsEntryOf(cache, methodCall(node)?.name === 'has' ? methodCall(node)!.receiver : node)) return isHit;
  if (ts.isPrefixUnaryExpression(node)) return asks(node.operand, !isHit);
  if (isLogical(node)) return asks(node.left) && asks(node.right);
  if (ts.isBinaryExpression(node))
    return isEquality(node) && isNothing(node.right)
      ? asks(node.left, isHit === node.operatorToken.getText().startsWith('!'))
      : /^[<>]=?$/.test(node.operatorToken.getText()) && tested.some(readsClock);
  const value = localValueOf(node);
  const results = value ? [value] : calleesOf(program, [node]).flatMap(returnedBy);
  // A function with several results counts only if it reads the clock, as a test of age does.
  return results.length === 1 && depth < MAX_TEST_DEPTH ? asks(results[0]!) : tested.some(readsClock);
}

function lookupsAt(program: Program, node: ts.Node): Lookup[] {
  const { guard, miss, hit } = shapeAt(node) ?? {};
  if (!guard || !miss) return [];
  const tested = testedBy(program, guard);
  if (tested.length > MAX_TESTED_NODES) return [];
  const places = [...tested, ...(hit ? descendants(hit) : [])].filter(
    (part) => (isUseOfBinding(part) || isAccess(part)) && isRepeatable(part) && !localValueOf(part),
  );
  const own = miss.flatMap((part) => descendants(part));
  const called =
    places.length > 0
      ? calleesOf(
          program,
          own.filter((part) => !isInLogCall(part)),
        )
      : [];
  const writes = unique([...miss, ...called]).flatMap(fillsIn);
  const fillsOf = (cache: ts.Node): ts.Node[] =>
    writes.filter((site) => isSamePlace(placeWrittenAt(program, site) ?? site, cache));
  const changes = (part: ts.Node): boolean => placeWrittenAt(program, part) !== undefined && !isEviction(part);
  const caches = places.filter((place) => fillsOf(place).length > 0);
  const isHit = hit !== undefined || isAssignment(node);
  const isTestOfCache =
    caches.some((cache) => tested.includes(cache)) &&
    caches.every((cache) => asksForEntry(program, cache, guard, isHit));
  if (!isTestOfCache || tested.some(changes)) return [];
  const missNodes = new Set([...own, ...[...deepReachOf(program, called)].flatMap(eagerNodesOf)]);
  const found = caches
    .map((cache): Lookup => ({ guard, tested, cache, miss, missNodes, fills: fillsOf(cache) }))
    .find((lookup) => answersAlike(program, lookup, hit));
  return found ? [found] : [];
}

export const lookupsIn = memoize((program: Program) =>
  memoize((fn: ts.Node): Lookup[] => eagerNodesOf(fn).flatMap((node) => lookupsAt(program, node))),
);

/** The keys by which the guard looks into the cache. */
export const keysOf = ({ tested, cache }: Lookup): ts.Node[] =>
  tested
    .filter((node) => isSamePlace(node, cache))
    .flatMap((place): readonly ts.Node[] => {
      const { parent } = outermost(place);
      return ts.isElementAccessExpression(parent)
        ? [parent.argumentExpression]
        : (methodCall(parent.parent)?.call.arguments ?? []);
    });

export const storedValuesOf = ({ fills }: Lookup): ts.Node[] => fills.map(storedBy);
