// The lists of MCP methods that a host checks a request against.
import { derivationOf, derivesFrom } from '../../../../src/analysis/derivation.js';
import { ingredientsOf, operandsOf } from '../../../../src/analysis/ingredients.js';
import { constantTextOf } from '../../../../src/analysis/sources.js';
import { groupBy, memoize } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { isAccess, keyOf, literalText, methodCall, outermost, unwrap } from '../../../../src/engine/syntax/nodes.js';
import type { Program } from '../../../../src/mcp/program.js';
import { choicesBy, membershipTestsAt, type Choice, type MembershipTest } from './membership.js';
import type { HostCode } from './served-hosts.js';

export interface MethodList {
  /** `text` is a string that is taken apart or compared in another way. `predicate` is `isInitializeRequest`. */
  form: 'array' | 'table' | 'pattern' | 'comparison' | 'case' | 'predicate' | 'text';
  /** The element, member, pair, pattern, comparison, `case` or call that stands for the method. */
  entry: ts.Node;
  /** The part of the entry that names the method. */
  name: ts.Node;
  tests: ts.Node[];
  /** Undefined if the outcome of a test cannot be followed. */
  choices: Choice[] | undefined;
  has(method: string): boolean;
}

type Entry = Omit<MethodList, 'tests' | 'choices'>;

const METHOD = /^(ping|(tools|prompts|resources|notifications|logging|completion|server|subscriptions)\/[\w/]*)$/;

/** A pattern with none of these, such as one for base64, matches a method by chance. */
const METHOD_WORD = /init|ping|tool|prompt|resource|notif|log|complet|server|subscri|list|call|read|get/i;

export function regExpOf(literal: string): RegExp | undefined {
  const end = literal.lastIndexOf('/');
  try {
    return new RegExp(literal.slice(1, end), literal.slice(end + 1).replace(/[gy]/g, ''));
  } catch {
    return undefined;
  }
}

const isBody = (node: ts.Node): boolean =>
  /^(body|rawBody|parsedBody)$/.test(isAccess(node) || ts.isBindingElement(node) ? (keyOf(node) ?? '') : '') ||
  (ts.isCallExpression(node) && /(json|^JSON\.parse|body)$/i.test(node.expression.getText())) ||
  (methodCall(node)?.name === 'get' && /body$/i.test(literalText(methodCall(node)!.call.arguments[0]) ?? '')) ||
  // The flow analysis does not see what a promise is resolved with.
  (ts.isNewExpression(node) && /^new Promise\b.*\bJSON\.parse\(/s.test(node.getText())) ||
  (ts.isParameter(node) && /^@Body\b/.test(node.getText()));

const bodyTestOf = memoize((program: Program) => derivesFrom(program, isBody));

/** Whether a value comes from the body of an HTTP request, which the host has before the SDK does. */
export const isFromBody = (program: Program, value: ts.Node): boolean => bodyTestOf(program)(value);

/** A test of whether a value comes from a member of that body with such a name. */
export const comesFromMember = (program: Program, name: RegExp): ((value: ts.Node) => boolean) =>
  derivesFrom(
    program,
    (node) =>
      (isAccess(node) || ts.isBindingElement(node)) && name.test(keyOf(node) ?? '') && isFromBody(program, node),
  );

/** The operands of the `||` or `&&` that a test is one of. */
function chainAround(test: ts.Node): ts.Node[] {
  const isLink = (node: ts.Node): node is ts.BinaryExpression =>
    ts.isBinaryExpression(node) && /^(&&|\|\|)$/.test(node.operatorToken.getText());
  const top = (node: ts.Node): ts.Node => {
    const { parent } = outermost(node);
    return isLink(parent) || ts.isPrefixUnaryExpression(parent) ? top(parent) : node;
  };
  const flat = (node: ts.Node): ts.Node[] =>
    isLink(node) || ts.isPrefixUnaryExpression(node) ? operandsOf(node).map(unwrap).flatMap(flat) : [node];
  return flat(top(test));
}

const chainHas = (program: Program, test: ts.Node, method: string): boolean =>
  chainAround(test)
    .flatMap(membershipTestsAt)
    .some((other) => entriesIn(program, other, method).length > 0);

/** Where the names of a test have a method. */
function entriesIn(program: Program, { node, names, isByPrefix }: MembershipTest, method: string): Entry[] {
  const isName = (part: ts.Node | undefined, wanted: string): boolean => {
    const text = constantTextOf(program, part);
    return text === wanted || (!!isByPrefix && !!text && wanted.startsWith(text));
  };
  const keyIs = (member: ts.ObjectLiteralElementLike, wanted: string): boolean =>
    keyOf(member) === wanted ||
    (!!member.name && ts.isComputedPropertyName(member.name) && isName(member.name.expression, wanted));
  const sources = derivationOf(program, names);
  const isByKey = !ts.isCaseClause(node) && (!ts.isBinaryExpression(node) || node.operatorToken.getText() === 'in');
  const inCollection = (source: ts.Node, wanted: string): Omit<Entry, 'has'>[] => {
    if (ts.isRegularExpressionLiteral(source))
      return METHOD_WORD.test(source.text) && regExpOf(source.text)?.test(wanted)
        ? [{ form: 'pattern', entry: source, name: source }]
        : [];
    if (ts.isObjectLiteralExpression(source) && isByKey && !isByPrefix)
      return source.properties
        .filter((member) => keyIs(member, wanted))
        .map((entry) => ({ form: 'table', entry, name: entry.name! }));
    if (!ts.isArrayLiteralExpression(source)) return [];
    const isPair = source.elements.length === 2 && ts.isArrayLiteralExpression(source.parent);
    return source.elements
      .filter((element) => isName(element, wanted))
      .map((name) => (isPair ? { form: 'table', entry: source, name } : { form: 'array', entry: name, name }));
  };
  const has = (wanted: string): boolean =>
    ts.isCaseClause(node)
      ? node.parent.clauses.some((clause) => ts.isCaseClause(clause) && isName(clause.expression, wanted))
      : chainHas(program, node, wanted);
  const listed = sources.flatMap((source) => inCollection(source, method));
  if (listed.length > 0) return listed.map((entry) => ({ ...entry, has }));
  if (isName(names, method) && (!isByKey || isByPrefix))
    return [{ form: ts.isCaseClause(node) ? 'case' : 'comparison', entry: node, name: names, has }];
  return sources
    .filter((source) => ts.isStringLiteralLike(source) && source.text.split(/[^\w/]+/).includes(method))
    .map((entry) => ({ form: 'text', entry, name: entry, has }));
}

/** The tests of a request's method. */
export const methodTestsOf = memoize(({ program, nodes }: HostCode): MembershipTest[] => {
  const reads = program.readsOf('method').filter(({ node }) => isFromBody(program, node));
  if (reads.length === 0) return [];
  const isMethod = comesFromMember(program, /^method$/);
  return nodes
    .flatMap(membershipTestsAt)
    .filter(({ subject, names }) => !ts.isTypeOfExpression(subject) && !ts.isTypeOfExpression(names))
    .filter(({ subject }) => isMethod(subject));
});

/** An array of methods that the host gives to another package: to a schema, or to middleware. */
function handedOverArrays({ program, nodes }: HostCode, method: string): Entry[] {
  const textsOf = ({ elements }: ts.ArrayLiteralExpression): string[] =>
    elements.map((element) => constantTextOf(program, element) ?? '');
  const arrays = nodes
    .filter(ts.isArrayLiteralExpression)
    .filter((array) => textsOf(array).includes(method))
    .filter((array) => textsOf(array).some((text) => text !== method && METHOD.test(text)));
  if (arrays.length === 0) return [];
  const receivers = nodes
    .filter(ts.isCallExpression)
    .filter(({ expression }) =>
      program.flow.valuesOf(expression).some(({ module }) => module && module !== 'globalThis'),
    )
    .filter((call) => !/^(json|send|end|log|info|debug)$/.test(methodCall(call)?.name ?? ''));
  const given = new Set(
    ingredientsOf(
      program,
      receivers.flatMap((call) => [...call.arguments]),
      (node) =>
        ts.isPropertyAssignment(node)
          ? [node.initializer]
          : ts.isShorthandPropertyAssignment(node)
            ? [node.name]
            : ts.isObjectLiteralExpression(node)
              ? node.properties
              : [],
    ),
  );
  return arrays
    .filter((array) => given.has(array))
    .map((array) => {
      const name = array.elements[textsOf(array).indexOf(method)]!;
      return { form: 'array', entry: name, name, has: (wanted) => textsOf(array).includes(wanted) };
    });
}

export function listsWith(host: HostCode, method: string): MethodList[] {
  const { program } = host;
  const predicates = method === 'initialize' ? program.callsOfFunction('isInitializeRequest').filter(host.has) : [];
  const found = [
    ...methodTestsOf(host).flatMap((test) =>
      entriesIn(program, test, method).map((entry) => ({ entry, test: test.node })),
    ),
    ...predicates
      .filter(({ arguments: [message] }) => message && isFromBody(program, message))
      .map((call) => ({
        entry: {
          form: 'predicate',
          entry: call,
          name: call,
          has: (wanted) => chainHas(program, call, wanted),
        } as Entry,
        test: call,
      })),
  ];
  const byEntry = groupBy(found, ({ entry }) => entry.entry);
  const tested = [...byEntry.values()].map((same): MethodList => {
    const tests = same.map(({ test }) => test);
    const outcomes = tests.map((test) => choicesBy(program, test));
    return {
      ...same[0]!.entry,
      has: (wanted) => same.every(({ entry }) => entry.has(wanted)),
      tests,
      choices: outcomes.includes(undefined) ? undefined : outcomes.flatMap((choices) => choices!),
    };
  });
  return [
    ...tested,
    ...handedOverArrays(host, method)
      .filter(({ entry }) => !byEntry.has(entry))
      .map((entry) => ({ ...entry, tests: [], choices: undefined })),
  ];
}
