// The features of a server with no SDK that its helper needs code for. In doubt, a feature counts as used.
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  isAccess,
  isArgument,
  isInvocation,
  keyOf,
  literalText,
  methodCall,
  ownerOf,
  unwrap,
} from '../../../src/engine/syntax/nodes.js';
import { callersOf, callsLeadingTo } from '../../../src/mcp/call-graph.js';
import { isTimerStart } from '../../http/sessions/facts/session-upkeep.js';
import { handshakeStateOf, outsideCallsIn } from './handshake.js';
import { VERSION_HEADER } from './message-sites.js';
import { expressionsBehind } from './requests.js';
import type { RawServer } from './servers.js';
import { requestPathsOf } from './request-paths.js';

const textOf = (node: ts.Node): string =>
  ts.isLiteralExpression(node) || ts.isTemplateLiteralToken(node) || ts.isIdentifier(node) ? node.text : '';

const mentions = ({ nodes }: RawServer, pattern: RegExp): boolean => nodes.some((node) => pattern.test(textOf(node)));

/** A read of a member, or its name as a text. */
const reads = ({ nodes }: RawServer, key: string): boolean =>
  nodes.some((node) => (isAccess(node) || ts.isBindingElement(node) ? keyOf(node) : literalText(node)) === key);

/** Whether its handshake looks at the client's name or capabilities, by its own code or by a schema. */
export const readsClient = (server: RawServer): boolean =>
  reads(server, 'capabilities') ||
  mentions(server, /^clientInfo$|^Initialize(Request|Params)/) ||
  outsideCallsIn(server, requestPathsOf(server).handshake).length > 0;

/** Whether it looks at the client's revision, in the handshake or in a header. */
export const readsRevision = (server: RawServer): boolean =>
  readsClient(server) || reads(server, 'protocolVersion') || mentions(server, new RegExp(`^${VERSION_HEADER}$`, 'i'));

/** Whether other requests may find the server changed by the handshake. */
export function setsUpInHandshake(server: RawServer): boolean {
  const { handshake } = requestPathsOf(server);
  return (
    handshakeStateOf(server) !== undefined ||
    outsideCallsIn(server, handshake).length > 0 ||
    [...handshake].some(isTimerStart)
  );
}

export const hasOldNotFoundCode = (server: RawServer): boolean =>
  mentions(server, /^32002$/) && mentions(server, /^resources\/read$/);

/** A test whether the whole body is a list. */
export const takesBatches = (server: RawServer): boolean =>
  server.nodes.some((node) => {
    const [tested] = ts.isCallExpression(node) && node.expression.getText() === 'Array.isArray' ? node.arguments : [];
    const isPart = (part: ts.Node): boolean => isAccess(part) && keyOf(part) !== 'body';
    return (
      tested && !requestPathsOf(server).handlers.has(node) && !expressionsBehind(server.program, tested).some(isPart)
    );
  });

/** Whether it may take `Content-Length` framing on stdin, in its own code or in a library that is handed the stream. */
export const takesLengthFraming = (server: RawServer): boolean =>
  mentions(server, /content-length/i) ||
  server.stdin.some(
    (stream) =>
      isArgument(stream) && !/createInterface$/.test((stream.parent as ts.CallExpression).expression.getText()),
  );

export const compresses = (server: RawServer): boolean => mentions(server, /^(node:)?zlib$|gzip|brotli|compress/i);

/** Whether the answer to a POST may be an event stream, or is written with a callback. */
export const streams = (server: RawServer): boolean =>
  server.nodes.some((node) => {
    const { name = '', call } = methodCall(node) ?? {};
    const last = call?.arguments.at(-1);
    const takesCallback =
      /^(write|end)$/.test(name) &&
      last &&
      (call!.arguments.length > 1 ? literalText(last) === undefined : server.program.flow.functionsOf(last).length > 0);
    const isAccepted = /^(includes|accepts|indexOf)$/.test(methodCall(node.parent ?? node)?.name ?? '');
    const isSign =
      /^text\/event-stream|^flushHeaders$|(^|[^a-z])sse($|[^a-z])|(^|[a-z])S(se|SE)($|[^a-z])/.test(textOf(node)) &&
      !/^\S+ \w+ /.test(textOf(node));
    return (takesCallback || (isSign && !isAccepted)) && !requestPathsOf(server).isForOtherVerbs(node);
  });

/** `writeHead` also takes its headers as a list. */
export const sendsHeaderLists = ({ program, nodes }: RawServer): boolean =>
  nodes.some((node) => {
    const headers = methodCall(node)?.name === 'writeHead' ? (node as ts.CallExpression).arguments.slice(1) : [];
    return headers.some(
      (given) =>
        (isInvocation(unwrap(given)) && /^Object\.entries/.test(given.getText())) ||
        program.flow.valuesOf(given).some(({ kind }) => kind === 'list'),
    );
  });

/** Whether a Node response may be written before its `end`. Fastify does that. */
export const writesInParts = (server: RawServer): boolean =>
  server.http.some(({ kind }) => kind === 'fastify') ||
  (server.http.some(({ kind }) => kind === 'node' || kind === 'express') &&
    server.nodes.some(
      (node) =>
        /^(write|pipe|pipeline|sendFile)$/.test(textOf(node)) &&
        !/^process\.std/.test(node.parent.getText()) &&
        !requestPathsOf(server).isForOtherVerbs(node),
    ));

/** Whether the code that takes stdin may run more than once. */
export const sharesInput = ({ program, stdin }: RawServer): boolean =>
  stdin.length > 1 ||
  [...callsLeadingTo(program, stdin)].some((step) => {
    const owner = ownerOf(step);
    const isInLoop = ts.findAncestor(
      step,
      (outer) =>
        outer !== step &&
        ts.isIterationStatement(outer.parent ?? outer, false) &&
        (outer.parent as ts.IterationStatement).statement === outer,
    );
    return isInLoop !== undefined || (!ts.isSourceFile(owner) && callersOf(program, owner).length !== 1);
  });
