// The requests that a host makes anew for the SDK, and which of the caller's headers they keep.
import { derivationOf } from '../../../../src/analysis/derivation.js';
import { constantTextOf, startsOf } from '../../../../src/analysis/sources.js';
import { memoize, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  contains,
  descendants,
  isAccess,
  isAssignment,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  rootOf,
  unwrap,
  valueUnder,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { conditionsOf } from '../../../../src/mcp/origins.js';
import type { Program } from '../../../../src/mcp/program.js';
import { routesOf } from '../../facts/routes.js';
import { choicesBy, membershipTestsAt, type MembershipTest } from './membership.js';
import { regExpOf } from './method-lists.js';
import { isOffMcpRoutes } from './route-scope.js';
import { dispatchesOf, type ServedHost } from './served-hosts.js';

export const STANDARD_HEADERS = ['MCP-Protocol-Version', 'Mcp-Method', 'Mcp-Name'];

const isStandard = (name: string | undefined): boolean =>
  STANDARD_HEADERS.some((header) => header.toLowerCase() === name?.toLowerCase());

/** The expressions that requests are built from, whether they go to the SDK directly or to the app around it. */
export const requestSourcesOf = memoize((host: ServedHost): ts.Node[] => {
  const { program, nodes } = host;
  const apps = new Set(routesOf(program).flatMap(({ app }) => startsOf(program, app)));
  const hasCallersBody = (source: ts.Node): boolean => {
    const body = valueUnder(source, 'body') ?? valueUnder(source, 'payload');
    return !!body && derivationOf(program, body).some(ts.isParameter);
  };
  const forwarded = nodes
    .flatMap((node) => methodCall(node) ?? [])
    .filter(({ name }) => /^(fetch|request|inject)$/.test(name))
    .filter(({ receiver }) => startsOf(program, receiver).some((start) => apps.has(start)))
    .map(({ call }) => call.arguments.flatMap((argument) => derivationOf(program, argument)))
    .filter((sources) => sources.some(hasCallersBody));
  return unique([...dispatchesOf(host).flatMap(({ request }) => derivationOf(program, request)), ...forwarded.flat()]);
});

/** The expressions that give a rebuilt request its headers. */
export function rebuiltHeadersOf(host: ServedHost): ts.Node[] {
  const { program, nodes } = host;
  const sources = requestSourcesOf(host);
  const assigned = nodes
    .filter(isAssignment)
    .filter(({ left }) => isAccess(left) && keyOf(left) === 'headers')
    .filter(({ left }) => startsOf(program, rootOf(left)).some((start) => sources.includes(start)));
  return [...sources.flatMap((source) => valueUnder(source, 'headers') ?? []), ...assigned.map(({ right }) => right)];
}

export interface Header {
  /** The member, the pair, the call or the assignment. */
  site: ts.Node;
  key: ts.Node;
  /** Undefined if it is computed. */
  name: string | undefined;
  value: ts.Node;
}

function headersSetAt(program: Program, site: ts.Node, isTarget: (node: ts.Node) => boolean): Header[] {
  const method = methodCall(site);
  const [key, value] = method?.call.arguments ?? [];
  if (method && key && value && /^(set|append)$/.test(method.name) && isTarget(method.receiver))
    return [{ site, key, name: constantTextOf(program, key), value }];
  if (!isAssignment(site) || !isAccess(site.left) || !isTarget(site.left.expression)) return [];
  const name = ts.isElementAccessExpression(site.left) ? site.left.argumentExpression : site.left.name;
  return [{ site, key: name, name: keyOf(site.left) ?? constantTextOf(program, name), value: site.right }];
}

function headersWrittenIn(program: Program, source: ts.Node): Header[] {
  if (ts.isObjectLiteralExpression(source))
    return source.properties
      .filter(ts.isPropertyAssignment)
      .map((site) => ({ site, key: site.name, name: keyOf(site), value: site.initializer }));
  const [key, value] =
    ts.isArrayLiteralExpression(source) && ts.isArrayLiteralExpression(source.parent) ? source.elements : [];
  return key && value ? [{ site: source, key, name: constantTextOf(program, key), value }] : [];
}

/** All the headers of some request, as opposed to one of them. */
function isAllHeaders(source: ts.Node): boolean {
  if (methodCall(source)?.name === 'header') return methodCall(source)!.call.arguments.length === 0;
  if (!(isAccess(source) || ts.isBindingElement(source)) || !/^(raw|multiValue)?headers$/i.test(keyOf(source) ?? ''))
    return false;
  const access = accessOn(source);
  return !access || /^(entries|forEach|keys|toJSON)$/.test(keyOf(access) ?? '');
}

const isNameList = (program: Program, node: ts.Node): node is ts.ArrayLiteralExpression =>
  ts.isArrayLiteralExpression(node) &&
  !ts.isArrayLiteralExpression(node.parent) &&
  node.elements.length > 0 &&
  node.elements.every((element) => constantTextOf(program, element) !== undefined);

const lackedBy = (names: readonly (string | undefined)[]): string[] =>
  STANDARD_HEADERS.filter((header) => !names.some((name) => name?.toLowerCase() === header.toLowerCase()));

/** A test of a header's name that decides whether the header is copied. */
interface NameFilter {
  /** Whether the names that pass are the ones that are copied. */
  isAllowing: boolean;
  /** The standard headers that pass. */
  passing: string[];
  /** Where its names are written. */
  sources: ts.Node[];
}

function filterAt(
  program: Program,
  { node, subject, names, isByPrefix }: MembershipTest,
  copiesIn: (arm: readonly ts.Node[]) => boolean,
): NameFilter[] {
  const choice = choicesBy(program, node)?.find(({ listed, others }) => copiesIn(listed) !== copiesIn(others));
  if (!choice || ts.isTypeOfExpression(subject) || !derivationOf(program, subject).some(isAllHeaders)) return [];
  const sources = derivationOf(program, names);
  const texts = sources.filter(ts.isStringLiteralLike).map(({ text }) => text.toLowerCase());
  const patterns = sources.filter(ts.isRegularExpressionLiteral).map(({ text }) => regExpOf(text));
  if (texts.length + patterns.length === 0 || sources.some(isAllHeaders)) return [];
  const passes = (name: string): boolean =>
    texts.some((text) => (isByPrefix ? name.startsWith(text) : name === text)) ||
    patterns.some((pattern) => pattern?.test(name));
  const passing = STANDARD_HEADERS.filter((header) => passes(header.toLowerCase()));
  return [{ isAllowing: copiesIn(choice.listed), passing, sources }];
}

/** A loop that copies a header even where it is absent would give old clients an empty version. */
function skipsAbsent({ site }: Header): boolean {
  const loop = ts.findAncestor(site, (outer) => ts.isIterationStatement(outer, false) || ts.isFunctionLike(outer));
  return !!loop && conditionsOf(site).some((test) => ts.isIfStatement(test.parent) && contains(loop, test));
}

export interface HeaderFlow {
  /** The standard headers that do not get through. */
  missing: string[];
  /** Those that are set by name. */
  named: Header[];
  /** The list of the names that are passed on, if adding the missing ones to it is enough. */
  nameList: ts.ArrayLiteralExpression | undefined;
}

export function headerFlowOf({ program, nodes }: ServedHost, headers: ts.Node): HeaderFlow {
  const sources = derivationOf(program, headers);
  const isTarget = (node: ts.Node): boolean => startsOf(program, node).some((start) => sources.includes(start));
  const set = nodes.flatMap((node) => headersSetAt(program, node, isTarget));
  const named = [...sources.flatMap((source) => headersWrittenIn(program, source)), ...set].filter(({ name }) =>
    isStandard(name),
  );
  const copies = set.filter(({ name }) => name === undefined);
  const copied = [...sources, ...copies.flatMap(({ key }) => derivationOf(program, key))];

  const copiesIn = (arm: readonly ts.Node[]): boolean =>
    arm.some((code) => sources.includes(code) || copies.some(({ site }) => contains(code, site)));
  const mayFilter = copies.length > 0 || sources.some((source) => methodCall(source)?.name === 'filter');
  const filters = (mayFilter ? nodes : [])
    .flatMap(membershipTestsAt)
    .flatMap((test) => filterAt(program, test, copiesIn));
  const allowing = filters.filter(({ isAllowing }) => isAllowing);
  const denied = filters.flatMap(({ isAllowing, passing }) => (isAllowing ? [] : passing));
  const looped = copied.filter((source) => isNameList(program, source));

  // What a caller outside the project gives as headers is taken to be all of them.
  const isHandedIn = (source: ts.Node): boolean =>
    ts.isParameter(source) && startsOf(program, headers).includes(source);
  const isWhole = allowing.length + looped.length === 0 && (copied.some(isAllHeaders) || sources.some(isHandedIn));
  const passed = [
    ...(isWhole ? STANDARD_HEADERS : allowing.flatMap(({ passing }) => passing)),
    ...looped.flatMap(({ elements }) => elements.map((element) => constantTextOf(program, element))),
  ].filter((name) => !denied.includes(name ?? ''));
  const lists = [
    ...allowing.flatMap((filter) => filter.sources),
    ...(copies.length > 0 && copies.every(skipsAbsent) ? looped : []),
  ];
  return {
    missing: lackedBy([...passed, ...named.map(({ name }) => name)]),
    named,
    nameList: denied.length === 0 ? lists.find((list) => isNameList(program, list)) : undefined,
  };
}

/** Whether a standard header gets the value that the caller sent for it. */
export const isCallersValue = (program: Program, { name, value }: Header): boolean =>
  [value, ...derivationOf(program, value)]
    .flatMap((source) => descendants(source, true))
    .some(
      (node) =>
        (ts.isStringLiteralLike(node) || ts.isIdentifier(node)) &&
        constantTextOf(program, node)?.toLowerCase() === name!.toLowerCase(),
    );

/** The places that replace or delete a standard header of the request that the host was given. */
export function overwrittenHeadersOf(host: ServedHost): ts.Node[] {
  const { program, nodes } = host;
  return nodes
    .filter(ts.isElementAccessExpression)
    .filter((access) => isWritten(access) && isStandard(constantTextOf(program, access.argumentExpression)))
    .filter(
      ({ expression }) =>
        keyOf(unwrap(expression)) === 'headers' && bindingOf(rootOf(expression))?.declarations.some(ts.isParameter),
    )
    .filter((access) => {
      const site = outermost(access).parent;
      const isDefault =
        (isAssignment(site) && site.operatorToken.kind !== ts.SyntaxKind.EqualsToken) ||
        conditionsOf(site).some((test) => test.getText() === `!${access.getText()}`);
      return !isDefault && !isOffMcpRoutes(host, access);
    })
    .map((access) => outermost(access).parent);
}
