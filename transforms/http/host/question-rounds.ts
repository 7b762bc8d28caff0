// A new client answers a question with another HTTP request. The host's own code sees each one start and end.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../../src/engine/messages.js';
import {
  excerpt,
  fileOf,
  isAssignment,
  isInvocation,
  keyOf,
  literalText,
  ownerOf,
} from '../../../src/engine/syntax/nodes.js';
import { fixed, manual, review, type Observation } from '../../../src/engine/transform.js';
import { eagerNodesOf } from '../../../src/mcp/call-graph.js';
import { credentialsNear } from '../../../src/mcp/credentials.js';
import { commentFor, isDecided } from '../../../src/mcp/decisions.js';
import { covers, dependentsOf, type Dependents } from '../../../src/mcp/dependents.js';
import { isAnsweredByEarlierHelper, isServedByEarlierHelpers } from '../../../src/mcp/helper-earlier.js';
import { HELPERS } from '../../../src/mcp/helper-module.js';
import { programOf, type Program } from '../../../src/mcp/program.js';
import { requestsOf, returnedQuestionsOf } from '../../../src/mcp/question-sites.js';
import { refuse } from '../../../src/mcp/refusal.js';
import type { Migration } from '../../../src/mcp/settings.js';
import { ASKABLE_METHODS } from '../../../src/mcp/call-paths.js';
import { SUSPENSION_MESSAGES, untilThen } from '../../questions/suspended/messages.js';
import { waitingAmong } from '../../questions/suspended/serving.js';
import { hostsOf } from '../facts/endpoints.js';
import { sessionlessReachabilityOf } from '../facts/reachability.js';
import { toolsIn } from '../sessions/session-state.js';
import { metersOf, type Meter } from './facts/metering.js';
import { requestScopesOf } from './facts/request-scope.js';
import { servedHostsOf, type ServedHost } from './facts/served-hosts.js';

const REFUSAL = 'cannot ask its questions over several requests';

const described = ({ at, effect }: Meter): string =>
  at === effect ? excerpt(at) : `${excerpt(at)}, with ${excerpt(effect)},`;

const MESSAGES = defineMessages({
  metered: (meter: Meter, refusing: Dependents) =>
    `${described(meter)} runs for every request, and a 2026-07-28 client sends its call again with each answer, so one call may be billed or counted several times. Move it into the handlers, after their last question. If it may run for each of those requests, put ${commentFor('safe-to-repeat')} above it instead. ${untilThen(refusing)}`,
  'rate-limited': (meter: Meter) =>
    `${described(meter)} limits requests, and a 2026-07-28 client sends its call again with each answer. Make sure that the limit allows for those extra requests.`,
  'request-scope': (scope: ts.Node, refusing: Dependents) =>
    `${excerpt(scope)} makes something end with the HTTP request. A 2026-07-28 client's request ends at the question, while the handler still waits for the answer. Have the handler acquire and release what it uses, or put ${commentFor('safe-to-suspend')} above this if no handler uses it after a question. ${untilThen(refusing)}`,
  'unknown-caller': (read: ts.Node, refusing: Dependents) =>
    `${excerpt(read)} may identify the caller in a way that \`suspendHttpCalls\` does not check, so another caller could answer a waiting call's question. If it reads a credential from a header, add the header to the list that \`suspendHttpCalls\` takes. Put ${commentFor('safe-to-suspend')} above this line once you have checked. ${untilThen(refusing)}`,
  refused: SUSPENSION_MESSAGES.refused,
});

/** Whoever wrote `inputRequired` by hand knows of its rounds. */
function isConverted(program: Program, question: ts.Node): boolean {
  const callsHelper = (node: ts.Node): boolean =>
    isInvocation(node) && program.flow.valuesOf(node.expression).some(({ module }) => module === HELPERS);
  return (
    !program.project.original.get(fileOf(question))?.includes('inputRequired') ||
    eagerNodesOf(ownerOf(question)).some(callsHelper)
  );
}

/** A server that has issued a handle closes when the handle expires, and not with its request. */
const waitsForHandle = ({ program, has }: ServedHost, scope: ts.Node, suspended: Dependents): boolean =>
  isAssignment(scope) &&
  keyOf(scope.left) === 'onclose' &&
  program
    .callsOfFunction('withSessionHandles')
    .some((call) => has(call) && covers(new Map([['tools/call', toolsIn(call)]]), suspended));

function check(host: ServedHost): Observation[] {
  const { program, entries } = host;
  const near = entries[0]!.call;
  if (isServedByEarlierHelpers(program, near, 'questions')) return [];
  const waiting = waitingAmong(program, requestsOf(program)).flatMap(({ node }) => (host.has(node) ? node : []));
  const wasRefused = program
    .callsOfFunction('refuseNewClients')
    .some((call) => host.has(call) && literalText(call.arguments[2]) === REFUSAL);
  const returned = returnedQuestionsOf(program).filter(
    (node) => host.has(node) && (wasRefused || isConverted(program, node)) && !isAnsweredByEarlierHelper(program, node),
  );
  const asking = [...waiting, ...returned];
  // Kept roots are asked for ahead of every call.
  const keepsRoots = program.callsOfFunction('withKeptRoots').some(host.has);
  const hasRounds = keepsRoots || asking.length > 0;
  const withSessions = hasRounds ? hostsOf(program).find((other) => other.has(near)) : undefined;
  const isDead = (node: ts.Node): boolean =>
    withSessions !== undefined && sessionlessReachabilityOf(withSessions).isDead(node);

  const suspended = dependentsOf(program, waiting);
  const meters = hasRounds ? metersOf(host, isDead) : [];
  const scopes = (waiting.length > 0 ? requestScopesOf(host, isDead) : []).filter(
    (scope) => !waitsForHandle(host, scope, suspended),
  );
  const unknown = (waiting.length > 0 ? credentialsNear(program, near).unnamed : []).filter(
    (read) => !isDecided(read, 'safe-to-suspend'),
  );
  const isMetered = meters.some(({ isRateLimit }) => !isRateLimit);
  const refused = dependentsOf(program, isMetered ? asking : scopes.length + unknown.length > 0 ? waiting : []);
  if (isMetered && keepsRoots) for (const method of ASKABLE_METHODS) refused.set(method, 'all');
  return [
    ...meters.map((meter) =>
      meter.isRateLimit
        ? review(meter.at, MESSAGES['rate-limited'](meter))
        : manual(meter.at, MESSAGES.metered(meter, refused)),
    ),
    ...scopes.map((scope) => manual(scope, MESSAGES['request-scope'](scope, suspended))),
    ...unknown.map((read) => manual(read, MESSAGES['unknown-caller'](read, suspended))),
    ...entries.flatMap((entry) => {
      const refusal = refuse(program, { entry }, refused, REFUSAL);
      return refusal ? [{ ...fixed(entry.call, MESSAGES.refused(refused), []), ...refusal }] : [];
    }),
  ];
}

/** This step runs once the questions are converted and the branch for new clients is in place. */
export const questionRounds: Migration = {
  id: 'questions',
  step: 'question-rounds',
  after: ['questions', 'http-host'],
  role: 'needed',
  messages: MESSAGES,
  run: (project) => servedHostsOf(programOf(project)).flatMap(check),
};
