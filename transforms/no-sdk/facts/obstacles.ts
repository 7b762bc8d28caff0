// What keeps a server with no SDK on the old protocol.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains, descendants, excerpt, fileOf, isArgument } from '../../../src/engine/syntax/nodes.js';
import { calleesOf } from '../../../src/mcp/call-graph.js';
import { isInLogCall } from '../../../src/mcp/logging.js';
import { serversOf } from '../../../src/mcp/serving.js';
import { admissionCheckOf } from './admission.js';
import {
  eraTestAt,
  failsWithoutSession,
  frontsOf,
  hasWayForHandshake,
  isSkippedAnyway,
  methodAt,
} from './era-tests.js';
import { handshakeEffectOf, handshakeStateOf, ownParameterOf } from './handshake.js';
import { bypassOfStdout, endpointEventOf, outgoingOf, writeToOtherStream } from './outgoing.js';
import type { RawServer } from './servers.js';
import { sessionCodeOf } from './session-code.js';
import { sessionValuesOf } from './session-values.js';
import { viewsOf } from './views.js';

export interface Obstacle {
  node: ts.Node;
  reason: string;
  /** What is wrong, and what to do about it. */
  message: string;
}

const obstacle = (node: ts.Node | undefined, reason: string, say: (code: string) => string): Obstacle | undefined =>
  node && { node, reason, message: say(excerpt(node)) };

/** A use of the session that is no mere upkeep of it. */
function sessionUseOf(server: RawServer): ts.Node | undefined {
  const values = sessionValuesOf(server);
  const views = viewsOf(server);
  const code = sessionCodeOf(server);
  const { inChores, gates } = code;
  const isPassedOver = (node: ts.Node): boolean =>
    views.isForOtherVerbs(node) ||
    inChores.has(node) ||
    gates.some(({ test, skipped }) => [test, ...skipped].some((part) => contains(part, node)));
  const isUsedUp = (node: ts.Node): boolean =>
    ts.isExpression(node) &&
    values.next(node).length === 0 &&
    !(isArgument(node) && calleesOf(server.program, [node.parent]).length > 0) &&
    !isInLogCall(node) &&
    !code.givesNothing(node.parent) &&
    !values.isOnlyEchoed(node) &&
    !views.handshake.has(node);
  const live = [...values.missing].filter((node) => !isPassedOver(node));
  return live.find(isUsedUp) ?? live.find((node) => failsWithoutSession(server, node));
}

/** Session code that has no way to know who is asking. */
function blindCheckOf(server: RawServer): ts.Node | undefined {
  const { missing } = sessionValuesOf(server);
  const code = sessionCodeOf(server);
  const needsTest = (run: readonly ts.Statement[]): boolean =>
    !isSkippedAnyway(server, run) &&
    run.flatMap((statement) => descendants(statement)).some((node) => missing.has(node));
  return (
    frontsOf(server).strays[0] ??
    code.chores.find((run) => needsTest(run) && !eraTestAt(server, run[0]!))?.[0] ??
    code.gates.find(
      (gate) => !eraTestAt(server, gate.whole) || (hasWayForHandshake(server, gate) && !methodAt(server, gate)),
    )?.test
  );
}

function httpObstacleOf(server: RawServer): Obstacle | undefined {
  const elsewhere = endpointEventOf(server) && server.http.map(({ handler }) => writeToOtherStream(server, handler));
  return (
    obstacle(
      elsewhere?.every(Boolean) ? elsewhere[0] : undefined,
      'old-transport',
      (code) =>
        `${code} answers on the stream of HTTP+SSE, which new clients do not open. Add a POST route that answers in its own response.`,
    ) ??
    obstacle(
      sessionUseOf(server),
      'session-state',
      (code) =>
        `${code} depends on the session, and new clients have none: they would share that state, or lose it. Key it by the signed-in user, or by a handle that tools take as an argument.`,
    ) ??
    obstacle(
      admissionCheckOf(server),
      'handshake-guard',
      (code) =>
        `${code} may decide who gets a session, and later requests are let in for having one. New clients would get past it. Make the check on every request.`,
    ) ??
    obstacle(
      handshakeStateOf(server),
      'handshake-state',
      (code) =>
        `${code} is set by the handshake and read elsewhere. New clients make no handshake, so they would find it unset, or as another caller left it. Read it from each request's \`_meta\`, or set it at start.`,
    ) ??
    obstacle(
      handshakeEffectOf(server),
      'handshake-state',
      (code) => `${code} runs in the handshake, which new clients do not make. Run it at start, or on first use.`,
    ) ??
    obstacle(
      blindCheckOf(server),
      'session-check',
      (code) =>
        `${code} needs a session, and cannot tell there that a request is from a new client. Move it into the request's handler.`,
    )
  );
}

export function obstacleOf(server: RawServer): Obstacle | undefined {
  const { program, place, http, stdin, foreign, descriptions, files } = server;
  const question = outgoingOf(server).find(({ kind }) => kind === 'question');
  const sdkServer = serversOf(program).find(({ node }) => files.has(fileOf(node!)));
  return (
    obstacle(
      descriptions.length === 0 ? place : undefined,
      'no-handshake',
      () =>
        'This server answers JSON-RPC itself, and no answer to `initialize` was found to make `server/discover` from. Write that answer out in the dispatch.',
    ) ??
    obstacle(
      http.length + stdin.length === 0 || sdkServer ? (foreign[0] ?? place) : undefined,
      'transport',
      () =>
        `This server answers JSON-RPC itself, ${sdkServer ? 'beside one that is built on the SDK' : 'and its messages come in by a way that is not known'}. Call it from a handler of node:http, Express, Hono, Fastify or \`fetch\`, or from \`process.stdin\`${sdkServer ? ', in a program of its own' : ''}.`,
    ) ??
    obstacle(
      question?.node,
      'question',
      () =>
        `The server sends \`${question!.method}\` to its client. A new client takes no requests: it expects an \`input_required\` result, and then calls again. Move the server onto the SDK, or take the answer as an argument.`,
    ) ??
    obstacle(
      ownParameterOf(server),
      'handshake-input',
      (code) =>
        `${code} comes with \`initialize\`, which new clients do not send. Take it from a header, the environment or an argument.`,
    ) ??
    obstacle(
      stdin.length > 0 ? bypassOfStdout(server) : undefined,
      'stdout',
      () =>
        'Replies may reach stdout without passing `process.stdout.write`, where they are completed for new clients. Call that method for each reply.',
    ) ??
    (http.length > 0 ? httpObstacleOf(server) : undefined)
  );
}
