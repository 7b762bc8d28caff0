// The options of a transport that still matter where a handler serves the request.
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { isRepeatable, keyOf, memberNamed, unwrap, valueOfMember } from '../../../../src/engine/syntax/nodes.js';
import type { Program } from '../../../../src/mcp/program.js';
import { mayBeSet, type Endpoint } from '../../facts/endpoints.js';
import { watcherOf } from '../../facts/message-listeners.js';
import { transportMocksOf } from '../../facts/transport-mocks.js';

const GUARDS = ['enableDnsRebindingProtection', 'allowedHosts', 'allowedOrigins'];
/** `createMcpHandler` takes these under the same names. */
const LIMITS = ['maxRequestBodySize', 'keepAliveMs'];

export interface TransportOptions {
  /** The members that check `Host` and `Origin`, or all options where they are not written out. */
  guards: ts.Node[];
  limits: ts.ObjectLiteralElementLike[];
  mayBeJson: boolean;
  /** The value of `enableJsonResponse`, where it is written out. A `false` asks for a stream. */
  json: ts.Node | undefined;
  /** What has to be passed on, and cannot be written a second time. */
  hidden: ts.Node | undefined;
}

const isOff = (value: ts.Node): boolean => /^(false|undefined)$/.test(value.getText());

export function transportOptionsOf(program: Program, { made, kind, options }: Endpoint): TransportOptions {
  const given = made.arguments?.[kind === 'sse' ? 2 : 0];
  const literal =
    given && ts.isObjectLiteralExpression(unwrap(given)) ? (unwrap(given) as ts.ObjectLiteralExpression) : undefined;
  const members = [...(literal?.properties ?? [])];
  const valueOf = (key: string): ts.Node | undefined => {
    const member = literal && memberNamed(literal, key);
    return member && !members.some((later) => ts.isSpreadAssignment(later) && later.pos > member.pos)
      ? valueOfMember(member)
      : undefined;
  };
  const isOn = (key: string): boolean => {
    const value = valueOf(key);
    return value
      ? !isOff(value)
      : mayBeSet(program, options, key) || (given !== undefined && options.length === 0 && !isOff(given));
  };
  const json = valueOf('enableJsonResponse');
  const spreads = members.filter(ts.isSpreadAssignment);
  const guards = !isOn(GUARDS[0]!)
    ? []
    : literal
      ? members.filter((member) => ts.isSpreadAssignment(member) || GUARDS.includes(keyOf(member) ?? ''))
      : [given!];
  const limits = members.filter((member) => LIMITS.includes(keyOf(member) ?? ''));
  const hasHiddenLimit = options.some((value) => value.node !== literal && value.members.get(LIMITS[0]!)?.sources.size);
  const isCall = guards.length > 0 && !literal && !isRepeatable(unwrap(given!));
  return {
    guards,
    limits,
    mayBeJson: isOn('enableJsonResponse'),
    json: json?.getText() === 'undefined' ? undefined : json,
    hidden: isCall || hasHiddenLimit ? (spreads[0] ?? given) : undefined,
  };
}

/** What of the transport's options the handler's code repeats. */
export function optionNeedsOf(program: Program, endpoint: Endpoint): ts.Node[] {
  const { guards, limits, json } = transportOptionsOf(program, endpoint);
  return [...guards, ...limits, ...(json ? [json] : [])];
}

/** Whether old clients need something of the transport that a handler cannot give them, or a test mocks it. */
export const needsTransport = (program: Program, endpoint: Endpoint): boolean =>
  endpoint.hasSessions ||
  transportOptionsOf(program, endpoint).mayBeJson ||
  watcherOf(program, endpoint) !== undefined ||
  transportMocksOf(program, endpoint.made).length > 0;
