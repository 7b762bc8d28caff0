// What keeps a server with no SDK on the old protocol.
import type { Message } from '../../../src/engine/messages.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains, descendants, fileOf, isArgument } from '../../../src/engine/syntax/nodes.js';
import { calleesOf } from '../../../src/mcp/call-graph.js';
import { isInLogCall } from '../../../src/mcp/logging.js';
import { serversOf } from '../../../src/mcp/serving.js';
import { MESSAGES } from '../no-sdk-messages.js';
import { admissionCheckOf } from './admission.js';
import {
  codeToBypassOf,
  entriesToWrapOf,
  eraTestAt,
  failsWithoutSession,
  hasWayForHandshake,
  isSkippedAnyway,
  methodAt,
} from './era-tests.js';
import { handshakeEffectsOf, handshakeStateOf, ownParameterOf } from './handshake.js';
import { shareHelperModule } from './helper-module.js';
import { bypassOfStdout, endpointEventOf, outgoingOf, writeToOtherStream } from './outgoing.js';
import type { RawServer } from './servers.js';
import { sessionCodeOf } from './session-code.js';
import { sessionValuesOf } from './session-values.js';
import { requestPathsOf } from './request-paths.js';

export interface Blocker {
  node: ts.Node;
  message: Message;
}

const blocker = (node: ts.Node | undefined, say: (node: ts.Node) => Message): Blocker | undefined =>
  node && { node, message: say(node) };

/** A use of the session for more than opening, checking or expiring it. */
function sessionUseOf(server: RawServer): ts.Node | undefined {
  const values = sessionValuesOf(server);
  const paths = requestPathsOf(server);
  const code = sessionCodeOf(server);
  const { inUpkeepCode, gates } = code;
  const isPassedOver = (node: ts.Node): boolean =>
    paths.isForOtherVerbs(node) ||
    inUpkeepCode.has(node) ||
    gates.some(({ test, skipped }) => [test, ...skipped].some((part) => contains(part, node)));
  const isUsedUp = (node: ts.Node): boolean =>
    ts.isExpression(node) &&
    values.next(node).length === 0 &&
    !(isArgument(node) && calleesOf(server.program, [node.parent]).length > 0) &&
    !isInLogCall(node) &&
    !code.isEmptyLookupGuard(node.parent) &&
    !values.isOnlyEchoed(node) &&
    !paths.handshake.has(node);
  const live = [...values.missing].filter((node) => !isPassedOver(node));
  return live.find(isUsedUp) ?? live.find((node) => failsWithoutSession(server, node));
}

/** Session code that cannot tell whether the request is from a new client. */
function checkWithoutRequestOf(server: RawServer): ts.Node | undefined {
  const { missing } = sessionValuesOf(server);
  const code = sessionCodeOf(server);
  const needsTest = (run: readonly ts.Statement[]): boolean =>
    !isSkippedAnyway(server, run) &&
    run.flatMap((statement) => descendants(statement)).some((node) => missing.has(node));
  const { runs, gates } = codeToBypassOf(server);
  const sites = entriesToWrapOf(server).entries.map(({ site }) => site);
  const asksOtherModule = (place: ts.Node): boolean =>
    eraTestAt(server, place)?.helper === 'isNewEra' && !shareHelperModule(server, [place, ...sites]);
  return (
    entriesToWrapOf(server).unwrapped[0] ??
    [...runs.map(([first]) => first!), ...gates.map(({ test }) => test)].find(asksOtherModule) ??
    code.upkeepCode.find((run) => needsTest(run) && !eraTestAt(server, run[0]!))?.[0] ??
    code.gates.find(
      (gate) => !eraTestAt(server, gate.whole) || (hasWayForHandshake(server, gate) && !methodAt(server, gate)),
    )?.test
  );
}

function httpBlockerOf(server: RawServer): Blocker | undefined {
  const effects = handshakeEffectsOf(server);
  const elsewhere = endpointEventOf(server) && server.http.map(({ handler }) => writeToOtherStream(server, handler));
  return (
    blocker(elsewhere?.every(Boolean) ? elsewhere[0] : undefined, MESSAGES['old-transport']) ??
    blocker(sessionUseOf(server), MESSAGES['session-state']) ??
    blocker(effects.find(({ kind }) => kind === 'lasting')?.node, MESSAGES['handshake-effect']) ??
    blocker(admissionCheckOf(server), MESSAGES['handshake-guard']) ??
    blocker(handshakeStateOf(server), MESSAGES['handshake-state']) ??
    blocker(effects[0]?.node, MESSAGES['handshake-effect']) ??
    blocker(checkWithoutRequestOf(server), MESSAGES['session-check']) ??
    blocker(entriesToWrapOf(server).unreached[0], MESSAGES['method-list'])
  );
}

export function blockerOf(server: RawServer): Blocker | undefined {
  const { program, place, http, stdin, unknownEntries, descriptions, files } = server;
  const question = outgoingOf(server).find(({ kind }) => kind === 'question');
  const sdkServer = serversOf(program).find(({ node }) => files.has(fileOf(node!)));
  return (
    blocker(descriptions.length === 0 ? place : undefined, MESSAGES['no-handshake']) ??
    blocker(
      http.length + stdin.length === 0 || sdkServer ? (unknownEntries[0] ?? place) : undefined,
      sdkServer ? MESSAGES['beside-sdk'] : MESSAGES.transport,
    ) ??
    blocker(question?.node, () => MESSAGES.question(question!.method)) ??
    blocker(ownParameterOf(server), MESSAGES['handshake-input']) ??
    blocker(stdin.length > 0 ? bypassOfStdout(server) : undefined, MESSAGES.stdout) ??
    (http.length > 0 ? httpBlockerOf(server) : undefined)
  );
}
