// What sets the stream's GET, a message's POST and a POST to the new route apart, and the tests that cannot see it.
import { ITERATING_METHODS } from '../../../../src/analysis/flow/builtins.js';
import { literalsOf, startsOf } from '../../../../src/analysis/sources.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  comparedWith,
  isWritten,
  methodCall,
  outermost,
  unwrap,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { callersOf } from '../../../../src/mcp/call-graph.js';
import type { Program } from '../../../../src/mcp/program.js';

export interface Requests {
  /** The old paths and the new one, as their routes have them. */
  paths: string[];
  newPath: string;
  /** Whether the routes may be mounted under a path that is not in sight. */
  isRelative: boolean;
  /** Whether a path is a setting or a pattern, so that only its end is known. */
  isOpen: boolean;
  /** Whether a header or a parameter carries the stream's id. */
  isId(name: string): boolean;
}

/** What a test gives for all three requests. With `alike` they agree, on a value that is not known. */
export type Outcome = boolean | 'alike' | 'differs';

export type Comparison = 'equals' | 'startsWith' | 'endsWith' | 'includes';

function outcomeOf(rows: readonly (readonly boolean[])[]): Outcome {
  if (rows.some((row) => new Set(row).size > 1)) return 'differs';
  return new Set(rows.flat()).size === 1 ? rows[0]![0]! : 'alike';
}

const withoutEndSlash = (path: string): string => path.replace(/\/+$/, '');

/** Compares each path with some texts, under every prefix that could make one of them match. */
export function pathOutcome(
  { paths, isRelative, isOpen }: Requests,
  how: Comparison,
  texts: readonly string[],
): Outcome {
  if (texts.some((text) => !/^[/.][^?]*$/.test(text)) || (isOpen && how !== 'equals')) return 'differs';
  const wanted = texts.map((text) => text.toLowerCase());
  const prefixes = isRelative
    ? wanted.flatMap((text) => Array.from(`${text}/`.matchAll(/\//g), ({ index }) => text.slice(0, index)))
    : [];
  const known = paths.map((path) => withoutEndSlash(path.toLowerCase()));
  const segments = known.map((path) => path.split(/(?=\/)/));
  // Middleware that is mounted on a path sees only the rest of it.
  const depths = isRelative ? segments[0]!.map((_, depth) => depth) : [0];
  const views = isOpen
    ? [segments.map((parts) => parts.at(-1)!)]
    : depths.map((depth) => segments.map((parts) => parts.slice(Math.min(depth, parts.length - 1)).join('')));
  const matches = (path: string): boolean =>
    wanted.some((text) =>
      how === 'equals' ? path === withoutEndSlash(text) : `${path}/`[how](text) || path[how](text),
    );
  return outcomeOf(
    views.flatMap((view) => ['', ...prefixes].map((prefix) => view.map((path) => matches(prefix + path)))),
  );
}

export const methodOutcome = (texts: readonly string[]): Outcome =>
  outcomeOf([['GET', 'POST'].map((method) => texts.some((text) => text.toUpperCase() === method))]);

/** The texts of a list or a set that is written out, and never added to. */
export function textsInList(program: Program, list: ts.Node): string[] | undefined {
  const isChanged = bindingOf(unwrap(list))?.references.some((use) => {
    const member = accessOn(use);
    return member && (isWritten(member) || /^(add|push|unshift|splice)$/.test(methodCall(member.parent)?.name ?? ''));
  });
  const isSet = (node: ts.Node): node is ts.NewExpression =>
    ts.isNewExpression(node) && node.expression.getText() === 'Set';
  const starts = startsOf(program, list, (node) => isSet(node) || ts.isArrayLiteralExpression(node));
  const found = starts.flatMap((start): (string[] | undefined)[] => {
    if (isSet(start)) return [start.arguments?.[0] && textsInList(program, start.arguments[0])];
    return ts.isArrayLiteralExpression(start)
      ? start.elements.map((element) => textsOf(program, element))
      : [undefined];
  });
  return isChanged || starts.length === 0 || found.includes(undefined) ? undefined : found.flatMap((texts) => texts!);
}

/** The texts that a value can be, also as the parameter of a callback that goes through a list. */
export function textsOf(program: Program, node: ts.Node): string[] | undefined {
  const [declaration] = bindingOf(unwrap(node))?.declarations ?? [];
  const [call] = declaration && ts.isParameter(declaration) ? callersOf(program, declaration.parent) : [];
  const method = call && methodCall(call);
  return method && ITERATING_METHODS.has(method.name)
    ? textsInList(program, method.receiver)
    : literalsOf(program, node)?.map(({ text }) => text);
}

export interface Test {
  node: ts.Node;
  outcome: Outcome;
}

/** The comparison with known texts that the request's method or path is an operand of. */
export function testOn(program: Program, requests: Requests, node: ts.Node, part: 'method' | 'path'): Test | undefined {
  const outer = outermost(node);
  const { parent } = outer;
  const judge = (test: ts.Node, how: Comparison, texts: string[] | undefined, isList = false): Test | undefined => {
    if (!texts || (part === 'method' && how !== 'equals')) return undefined;
    const outcomes = (isList ? [texts] : texts.map((text) => [text])).map((some) =>
      part === 'path' ? pathOutcome(requests, how, some) : methodOutcome(some),
    );
    const agreed = new Set(outcomes).size === 1 ? outcomes[0]! : 'alike';
    const outcome = outcomes.includes('differs') ? 'differs' : agreed;
    const isNegated = ts.isBinaryExpression(test) && test.operatorToken.getText().startsWith('!');
    return { node: test, outcome: isNegated && typeof outcome === 'boolean' ? !outcome : outcome };
  };
  const other = comparedWith(node);
  if (other && !ts.isCaseClause(parent)) return judge(parent, 'equals', textsOf(program, other));
  const own = accessOn(node) && methodCall(parent.parent);
  if (own && /^(startsWith|endsWith|includes)$/.test(own.name) && own.call.arguments.length === 1)
    return judge(own.call, own.name as Comparison, textsOf(program, own.call.arguments[0]!));
  const lookup = methodCall(parent);
  return lookup && /^(includes|has)$/.test(lookup.name)
    ? judge(parent, 'equals', textsInList(program, lookup.receiver), true)
    : undefined;
}

/** The value of a condition for all three requests, if its constant tests decide it. */
function valueOf(condition: ts.Node, constantTests: ReadonlyMap<ts.Node, boolean>): boolean | undefined {
  const node = unwrap(condition);
  if (ts.isPrefixUnaryExpression(node) && node.operator === ts.SyntaxKind.ExclamationToken) {
    const value = valueOf(node.operand, constantTests);
    return value === undefined ? undefined : !value;
  }
  if (!ts.isBinaryExpression(node) || !/^(&&|\|\|)$/.test(node.operatorToken.getText())) return constantTests.get(node);
  const decisive = node.operatorToken.getText() === '||';
  const sides = [node.left, node.right].map((side) => valueOf(side, constantTests));
  return sides.includes(decisive) ? decisive : sides.includes(undefined) ? undefined : !decisive;
}

/** Whether none of the three requests runs a node, or the condition that it is in comes out the same without it. */
export const isIrrelevant = (node: ts.Node, constantTests: ReadonlyMap<ts.Node, boolean>): boolean =>
  ts.findAncestor(node, (outer) => {
    const { parent } = outer;
    if (valueOf(outer, constantTests) !== undefined) return true;
    if (!parent || !ts.isIfStatement(parent) || outer === parent.expression) return false;
    return valueOf(parent.expression, constantTests) === (outer !== parent.thenStatement);
  }) !== undefined;
