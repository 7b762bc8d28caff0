// Changes to a request's body that lose its `_meta`, or put it at odds with its `Mcp-Method` or `Mcp-Name`.
import { derivationOf } from '../../../../src/analysis/derivation.js';
import { startsOf } from '../../../../src/analysis/sources.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  descendants,
  isAccess,
  isAssignment,
  isWritten,
  keyOf,
  memberNamed,
  methodCall,
  outermost,
  rootOf,
  squeezed,
  unwrap,
  valueOfMember,
  valueUnder,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import type { Program } from '../../../../src/mcp/program.js';
import { isFromBody } from './method-lists.js';
import { requestSourcesOf } from './rebuilt-headers.js';
import { isOffMcpRoutes } from './route-scope.js';
import { dispatchesOf, type ServedHost } from './served-hosts.js';

/** By the key of a part of the message, the members of it that have to arrive as they were sent. */
const KEPT: Readonly<Record<string, readonly string[]>> = {
  message: ['method', 'params'],
  params: ['name', 'uri', '_meta'],
  _meta: [],
};

/** The place at which a new value for a part of the message differs from the one that was sent. */
function changeIn(program: Program, key: string, value: ts.Node): ts.Node | undefined {
  const isRead = (node: ts.Node): boolean => (isAccess(node) || ts.isBindingElement(node)) && keyOf(node) === key;
  const starts = startsOf(program, value, isRead).filter((start) => !isRead(start));
  const members = KEPT[key];
  if (!members) return starts.length > 0 ? value : undefined;
  const isFallback = (literal: ts.ObjectLiteralExpression): boolean =>
    literal.properties.length === 0 &&
    ts.isBinaryExpression(outermost(literal).parent) &&
    !isAssignment(outermost(literal).parent);
  for (const literal of starts.filter(ts.isObjectLiteralExpression).filter((start) => !isFallback(start))) {
    const keepsRest =
      literal.properties.some(ts.isSpreadAssignment) || (members.length > 0 && memberNamed(literal, members.at(-1)!));
    const change = keepsRest
      ? members
          .map((member) => valueUnder(literal, member) && changeIn(program, member, valueUnder(literal, member)!))
          .find(Boolean)
      : literal;
    if (change) return change;
  }
  return undefined;
}

/** The shape of a zod object that drops the members which it does not name, though `_meta` is among or within those. */
function strippingShapeOf(program: Program, schema: ts.Node, key: 'params' | '_meta'): ts.Node | undefined {
  const calls = derivationOf(program, schema).flatMap((source) => methodCall(source) ?? []);
  const [shape] = calls.find(({ name }) => name === 'object')?.call.arguments ?? [];
  if (!shape || !ts.isObjectLiteralExpression(shape)) return undefined;
  const member = memberNamed(shape, key);
  if (member) return key === 'params' ? strippingShapeOf(program, valueOfMember(member), '_meta') : undefined;
  return calls.some(({ name }) => /^(passthrough|loose|catchall)$/.test(name)) ? undefined : shape;
}

/** `part ??= value` and `if (!part) part = value` leave a part that was sent. */
function setsDefault({ left, operatorToken, parent }: ts.BinaryExpression): boolean {
  const branch = ts.isBlock(parent.parent) ? parent.parent : parent;
  const test =
    ts.isIfStatement(branch.parent) && branch.parent.thenStatement === branch ? branch.parent.expression : undefined;
  return (
    /^(\?\?|\|\|)=$/.test(operatorToken.getText()) || (test !== undefined && squeezed(test) === `!${squeezed(left)}`)
  );
}

export function bodyRewritesOf(host: ServedHost): ts.Node[] {
  const { program, nodes } = host;
  const bodies = [
    ...dispatchesOf(host).flatMap(({ body }) => body ?? []),
    ...requestSourcesOf(host).flatMap((source) => valueUnder(source, 'body') ?? valueUnder(source, 'payload') ?? []),
  ];
  const isBodyOfRequest = (node: ts.Node): boolean =>
    isAccess(node) && keyOf(node) === 'body' && (bindingOf(rootOf(node))?.declarations.some(ts.isParameter) ?? false);
  const assignments = nodes.filter(isAssignment).filter(({ left }) => isBodyOfRequest(left));
  const sources = [...bodies, ...assignments.map(({ right }) => right)].flatMap((body) => derivationOf(program, body));

  const rebuilt = sources
    .filter(ts.isObjectLiteralExpression)
    .filter((literal) => memberNamed(literal, 'method') ?? memberNamed(literal, 'params'))
    .filter((literal) =>
      descendants(literal).some((node) => (isAccess(node) || isUseOfBinding(node)) && isFromBody(program, node)),
    )
    .flatMap((literal) => changeIn(program, 'message', literal) ?? []);
  const stripped = sources
    .flatMap((source) => methodCall(source) ?? [])
    .filter(({ name }) => /^(safeParse|parse)(Async)?$/.test(name))
    .flatMap(({ receiver }) => strippingShapeOf(program, receiver, 'params') ?? []);

  const isPartOfMessage = (access: ts.PropertyAccessExpression | ts.ElementAccessExpression): boolean => {
    const key = keyOf(access) ?? '';
    if (![...KEPT['message']!, ...KEPT['params']!].includes(key)) return false;
    const holders = derivationOf(program, access.expression);
    const readKeys = holders.filter((holder) => isAccess(holder) || ts.isBindingElement(holder)).map(keyOf);
    const isInParams = readKeys.includes('params');
    const isMessage = (holder: ts.Node): boolean =>
      isBodyOfRequest(holder) || (ts.isCallExpression(holder) && sources.includes(holder));
    return (
      KEPT[isInParams ? 'params' : 'message']!.includes(key) &&
      !readKeys.includes('arguments') &&
      holders.some(isMessage)
    );
  };
  const written = nodes
    .filter(isAccess)
    .filter((access) => isWritten(access) && !accessOn(access) && isPartOfMessage(access))
    .map((access) => ({ key: keyOf(access)!, site: outermost(access).parent }))
    .filter(
      ({ key, site }) => !isAssignment(site) || (!setsDefault(site) && changeIn(program, key, unwrap(site.right))),
    )
    .map(({ site }) => site);
  return [...new Set([...rebuilt, ...stripped, ...written])].filter((node) => !isOffMcpRoutes(host, node));
}
