// Code that fills a cache when it is empty, and so runs once.
import { memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  descendants,
  isAssignment,
  isRepeatable,
  methodCall,
  outermost,
  ownerOf,
  squeezed,
  unwrap,
} from '../engine/syntax/nodes.js';
import { bindingOf } from '../engine/syntax/scopes.js';
import type { Analysed } from './analysed.js';

export interface Memo {
  /** The variable, the field or the map whose emptiness lets the code run. */
  cache: ts.Node;
  /** The test of the cache. */
  guard: ts.Node;
  /** What runs only while the cache is empty, and fills it. Empty if it may not be filled, and so may run again. */
  once: ts.Node[];
  /** The parts whose writes are the cache's own. */
  filling: ts.Node[];
}

/** What a test shows to be empty: `!cache`, `cache === undefined`, `!map.has(key)`. With `isFull`, the opposite. */
function testedBy(condition: ts.Node, isFull: boolean): ts.Node | undefined {
  const test = unwrap(condition);
  if (ts.isPrefixUnaryExpression(test))
    return test.operator === ts.SyntaxKind.ExclamationToken ? testedBy(test.operand, !isFull) : undefined;
  if (!ts.isBinaryExpression(test)) return isFull ? test : undefined;
  const compares = (isFull ? /^!==?$/ : /^===?$/).test(test.operatorToken.getText());
  return compares && /^(undefined|null)$/.test(test.right.getText()) ? unwrap(test.left) : undefined;
}

/** `map.get(key)` for a variable that starts as that. */
function lookupOf(tested: ts.Node): ReturnType<typeof methodCall> {
  const declaration = bindingOf(tested)?.declarations[0];
  const start = declaration && ts.isVariableDeclaration(declaration) ? declaration.initializer : undefined;
  const lookup = methodCall(unwrap(start ?? tested));
  return lookup && /^(has|get)$/.test(lookup.name) && lookup.call.arguments.length === 1 ? lookup : undefined;
}

/** A cache that gets such a value is not empty afterwards. */
const isFilling = ({ flow }: Analysed, value: ts.Node): boolean =>
  value.kind === ts.SyntaxKind.TrueKeyword || !flow.valuesOf(value).some(({ kind }) => kind === 'primitive');

/** The cache that the statements fill, if nothing but a failure keeps them from it. */
function filledBy(program: Analysed, statements: readonly ts.Statement[], tested: ts.Node): ts.Node | undefined {
  const lookup = lookupOf(tested);
  const fills = (statement: ts.Node): boolean => {
    const step = (ts.isExpressionStatement(statement) || ts.isReturnStatement(statement)) && statement.expression;
    const write = step && unwrap(step);
    if (!write) return false;
    if (!lookup)
      return isAssignment(write) && squeezed(write.left) === squeezed(tested) && isFilling(program, write.right);
    const [key, value] = methodCall(write)?.call.arguments ?? [];
    return (
      value !== undefined &&
      squeezed((write as ts.CallExpression).expression) === `${squeezed(lookup.receiver)}.set` &&
      squeezed(key!) === squeezed(lookup.call.arguments[0]!)
    );
  };
  const index = statements.findIndex(fills);
  const leavesEarly = statements.slice(0, index).some((before) => descendants(before, true).some(ts.isReturnStatement));
  const cache = lookup?.receiver ?? tested;
  return index >= 0 && !leavesEarly && isRepeatable(cache) ? cache : undefined;
}

/** Each `cache = value; return value;` among the statements: later calls return what this one does. */
function storesOfResults(statements: readonly ts.Statement[], cache: ts.Node): ts.Node[] {
  const isReturnedNext = ({ left, right, parent }: ts.BinaryExpression): boolean => {
    const siblings: readonly ts.Node[] = ts.isBlock(parent.parent) ? parent.parent.statements : [];
    const next = siblings[siblings.indexOf(parent) + 1];
    const returned = next && ts.isReturnStatement(next) && next.expression && squeezed(next.expression);
    return returned === squeezed(left) || (isRepeatable(right) && returned === squeezed(right));
  };
  return statements
    .flatMap((statement) => descendants(statement, true))
    .filter((node) => isAssignment(node) && squeezed(node.left) === squeezed(cache) && isReturnedNext(node));
}

export const statementsOf = (statement: ts.Statement): readonly ts.Statement[] =>
  ts.isBlock(statement) ? statement.statements : [statement];

function memoOfStatement(program: Analysed, statement: ts.Statement, rest: readonly ts.Statement[]): Memo[] {
  if (!ts.isIfStatement(statement)) return [];
  const branch = statementsOf(statement.thenStatement);
  const returnsEarly = branch.some(ts.isReturnStatement) && !statement.elseStatement;
  const readings = [
    { tested: testedBy(statement.expression, false), once: branch },
    { tested: returnsEarly ? testedBy(statement.expression, true) : undefined, once: rest },
  ];
  return readings.flatMap(({ tested, once }): Memo[] => {
    const cache = tested && filledBy(program, once, tested);
    if (cache) return [{ cache, guard: statement.expression, once: [...once], filling: [...once] }];
    const filling = tested && once === rest ? storesOfResults(rest, tested) : [];
    return filling.length > 0 ? [{ cache: tested!, guard: statement.expression, once: [], filling }] : [];
  });
}

/** `cache ??= value`, and `cache ?? (cache = value)`. */
function memoOfExpression(program: Analysed, expression: ts.Node): Memo[] {
  const node = unwrap(ts.isAwaitExpression(expression) ? expression.expression : expression);
  if (!ts.isBinaryExpression(node) || !/^(\?\?|\|\|)=?$/.test(node.operatorToken.getText())) return [];
  const write = isAssignment(node) ? node : unwrap(node.right);
  const fills = isAssignment(write) && squeezed(write.left) === squeezed(node.left) && isFilling(program, write.right);
  return fills && isRepeatable(node.left)
    ? [{ cache: unwrap(node.left), guard: node.left, once: [write], filling: [write] }]
    : [];
}

/** Code that falls back on something else when the cache is empty expects that it may stay so. */
function expectsEmpty(fn: ts.Node, { cache, guard }: Memo): boolean {
  return descendants(fn, true).some((node) => {
    if (node.pos <= guard.pos || node.kind !== cache.kind || squeezed(node) !== squeezed(cache)) return false;
    const { parent } = outermost(node);
    const hasFallback = ts.isBinaryExpression(parent) && /^(\?\?|\|\|)$/.test(parent.operatorToken.getText());
    return hasFallback || accessOn(node)?.questionDotToken !== undefined;
  });
}

/** The caches that a function tests and fills. */
export const memosOf = memoize((program: Analysed) =>
  memoize((fn: ts.Node): Memo[] => {
    const body = bodyOf(fn);
    if (!body) return [];
    const expressionsOf = (statement: ts.Statement): ts.Node[] => {
      if (ts.isVariableStatement(statement))
        return statement.declarationList.declarations.flatMap(({ initializer }) => initializer ?? []);
      const isPlain = ts.isExpressionStatement(statement) || ts.isReturnStatement(statement);
      return isPlain && statement.expression ? [statement.expression] : [];
    };
    const found = ts.isBlock(body)
      ? body.statements.flatMap((statement, index) => [
          ...memoOfStatement(program, statement, body.statements.slice(index + 1)),
          ...expressionsOf(statement).flatMap((expression) => memoOfExpression(program, expression)),
        ])
      : memoOfExpression(program, body);
    return found.filter((memo) => !expectsEmpty(fn, memo));
  }),
);

/** The memo whose test an `if`, a `??` or a `??=` makes. */
export function memoAt(program: Analysed, node: ts.Node): Memo | undefined {
  const test = ts.isIfStatement(node) ? node.expression : ts.isBinaryExpression(node) ? node.left : undefined;
  return test && memosOf(program)(ownerOf(node)).find(({ guard }) => guard === test);
}

/** `if (!cache) { … }` with an assignment to the cache somewhere inside. The branch may run again, or not. */
export function possibleMemoAt(node: ts.Node): Memo | undefined {
  if (!ts.isIfStatement(node) || node.elseStatement) return undefined;
  const cache = testedBy(node.expression, false);
  const branch = [node.thenStatement];
  const isFilled =
    cache &&
    isRepeatable(cache) &&
    descendants(node.thenStatement, true).some(
      (inner) => isAssignment(inner) && squeezed(inner.left) === squeezed(cache),
    );
  return isFilled ? { cache, guard: node.expression, once: [], filling: branch } : undefined;
}
