// A transport that is made once, at start-up. Its requests go to a handler: those of new clients, or with no sessions all.
import type { Range } from '../../../src/engine/edits.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { hasModifier, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { insertAt, rangeOf, replaceRange } from '../../../src/engine/syntax/rewrite.js';
import { styleAt } from '../../../src/engine/syntax/style.js';
import type { Fix } from '../../../src/engine/transform.js';
import type { SdkCall } from '../../../src/mcp/program.js';
import { statementOf } from '../../stdio/facts/start-up.js';
import type { Endpoint, Host } from '../facts/endpoints.js';
import { eraTestAt } from './era-test.js';
import { codeOf } from './facts/builds.js';
import { requestPartsOf } from './facts/era-tests.js';
import { isForOtherMethods } from './facts/connect-sites.js';
import { wouldEmptyBlock, replaceableOf } from './facts/replaceable.js';
import { handlerPlaceOf } from './facts/start-up-transport.js';
import { optionNeedsOf, transportOptionsOf } from './facts/transport-options.js';
import {
  callOf,
  declareHandler,
  movedText,
  writeHandler,
  type Handler,
  type Namer,
  type Rewrite,
} from './handler-code.js';
import { argumentsFor, modernNameFor } from './http-host-branch.js';
import { castRequest, withoutTransport } from './http-host-replace.js';

/** Sends requests to a handler: those of new clients if the endpoint has sessions, and otherwise all. */
function redirect(
  host: Host,
  endpoint: Endpoint,
  request: SdkCall,
): { fix: Fix; range: Range; frame: (handler: string) => string } {
  const { call, access } = request;
  if (!endpoint.hasSessions)
    return {
      fix: castRequest(host, endpoint, request),
      range: { start: access.getStart(), end: access.end },
      frame: (handler) => callOf(endpoint, handler),
    };
  const test = eraTestAt(host, endpoint, requestPartsOf(endpoint, request)!, call);
  const given = argumentsFor(host, endpoint, request);
  const fn = ownerOf(call);
  const needsAsync = endpoint.kind === 'web' && !hasModifier(fn, ts.SyntaxKind.AsyncKeyword);
  const { parent } = call;
  const isBare = ts.isStatement(parent) || ts.isArrowFunction(parent);
  return {
    fix: [
      ...test.imports,
      ...given.imports,
      ...(needsAsync ? [insertAt(fn, fn.getStart(), 'async ')] : []),
      insertAt(call, call.getStart(), `${isBare ? '' : '('}${test.text} ? `),
    ],
    range: { start: call.end, end: call.end },
    frame: (handler) => ` : ${callOf(endpoint, handler)}(${given.text})${isBare ? '' : ')'}`,
  };
}

/** `isIdle` says that the transport is left in the code, with no request to serve. */
export function serveFromStart(
  host: Host,
  endpoint: Endpoint,
  nameFor: Namer,
  servesOld: boolean,
): Rewrite & { isIdle: boolean } {
  const { program } = host;
  const { hasSessions } = endpoint;
  const connection = endpoint.connections[0]!;
  const step = statementOf(connection.call);
  const requests = endpoint.requests.filter(({ call }) => !hasSessions || !isForOtherMethods(host, call));
  const handlerPlace = handlerPlaceOf(host, endpoint)!;
  const replaceable = hasSessions ? undefined : replaceableOf(host, endpoint);
  const found =
    replaceable && (handlerPlace === step || !wouldEmptyBlock([...replaceable.steps, step], step))
      ? replaceable
      : undefined;
  const handler: Handler = {
    endpoint,
    connection,
    call: connection.call,
    server: codeOf(connection.receiver),
    isStrict: hasSessions,
    isShared: handlerPlace !== 'route',
    keepsJson: !hasSessions && servesOld && transportOptionsOf(program, endpoint).mayBeJson,
    onerror: found?.onerror && movedText([found.onerror], step),
  };
  const redirects = requests.map((request) => ({ request, ...redirect(host, endpoint, request) }));
  const name = nameFor(step, hasSessions ? modernNameFor(endpoint) : 'mcpHandler');
  const declared = (place: ts.Statement): Rewrite =>
    found && place === step
      ? writeHandler(
          program,
          handler,
          step,
          rangeOf(step),
          (code) => `const ${name} = ${code}${styleAt(step).semicolon}`,
        )
      : declareHandler(program, handler, place, name);
  const rewrites =
    handlerPlace !== 'route'
      ? [
          declared(handlerPlace),
          ...redirects.map(({ request, range, frame }) => ({
            fix: [replaceRange(request.call, range.start, range.end, frame(name))],
            plans: [],
          })),
        ]
      : redirects.map(({ request: { call }, range, frame }) =>
          writeHandler(program, { ...handler, call }, call, range, frame),
        );
  const fix = [...rewrites, ...redirects].flatMap((part) => part.fix);
  const spared = [...optionNeedsOf(program, endpoint), ...(found?.onerror ? [found.onerror] : [])];
  return {
    fix: found
      ? [...withoutTransport(host, endpoint, found, handlerPlace === step ? [] : [step], spared), ...fix]
      : fix,
    plans: rewrites.flatMap(({ plans }) => plans),
    isIdle: !hasSessions && !found,
  };
}
