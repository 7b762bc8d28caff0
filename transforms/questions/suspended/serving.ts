// The last resort: a handler waits in the process for its answer.
import { unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { keyOf, methodCall, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { replace, wrapInCall } from '../../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../../src/engine/syntax/style.js';
import { fixed, manual, review, type Observation } from '../../../src/engine/transform.js';
import { deepReachOf } from '../../../src/mcp/call-graph.js';
import { headersArgumentAt } from '../../../src/mcp/credentials.js';
import { isDecided } from '../../../src/mcp/decisions.js';
import { covers, dependentsOf } from '../../../src/mcp/dependents.js';
import { requestHelper } from '../../../src/mcp/helper-imports.js';
import type { Program } from '../../../src/mcp/program.js';
import { earlyBindingsOf, isOnContext, isQuestion, type Request } from '../../../src/mcp/question-sites.js';
import { refuse } from '../../../src/mcp/refusal.js';
import { keptRootsNear } from '../../../src/mcp/roots.js';
import type { ServerPlan } from '../../../src/mcp/server-plan.js';
import { addWrapper } from '../../../src/mcp/serving-site.js';
import { helperCallsFor } from '../../../src/mcp/serving.js';
import { callPathsOf } from '../../../src/mcp/call-paths.js';
import { removeWrapper } from '../../../src/mcp/wrapper-removal.js';
import { unservedCausesNear } from '../facts/problems.js';
import { MESSAGES } from '../questions-messages.js';
import { canBind, jobsAround, sharedWorkOf } from './async-context.js';
import { throughContextFix } from './through-context.js';

const REFUSAL = 'sends requests that this client cannot answer';

const NOTIFYING = ['notification', 'createElicitationCompletionNotifier'];

/** Binds a method late, so that it finds the replacement that `askThroughContext` installs. */
function boundLate(program: Program, binding: ts.CallExpression): Observation {
  const helper = requestHelper(program.project, binding, 'lateBound');
  const name = quoted(styleAt(binding), keyOf(methodCall(binding)!.receiver)!);
  return fixed(binding, MESSAGES['late-bound'](binding), [
    helper,
    replace(binding, `${helper.local}(${binding.arguments[0]!.getText()}, ${name})`),
  ]);
}

function boundToCall(program: Program, job: ts.Node): Observation {
  const helper = requestHelper(program.project, job, 'inThisCall');
  return fixed(job, MESSAGES['bound-job'](), [helper, ...wrapInCall(job, helper.local)]);
}

/** Whether a waiting handler sends through its server what has to follow the current round. */
function notifiesThroughServer(program: Program, requests: readonly Request[]): boolean {
  const handlers = requests.flatMap(({ node }) => [...callPathsOf(program)(node).firstSteps].map(ownerOf));
  const code = deepReachOf(program, handlers);
  return program.callsOfMethod(NOTIFYING, 'server').some(({ call }) => code.has(ownerOf(call)));
}

/** How the questions that are asked through the server find their calls. */
interface Routing {
  observations: Observation[];
  needsWrapper: boolean;
  /** The questions whose call cannot be determined. */
  unrouted: ts.Node[];
}

function routingOf(program: Program, waiting: readonly Request[]): Routing {
  const onServer = waiting.filter((request) => !isOnContext(program, request));
  const notifies = notifiesThroughServer(program, waiting);
  const isShared = onServer.some(({ node }) => sharedWorkOf(program, node));
  const fix = isShared ? undefined : throughContextFix(program, onServer);
  if (fix) {
    let isTaken = false;
    const observations = onServer.map(({ node, name }, index) => ({
      ...fixed(node, MESSAGES['through-context'](name), index === 0 ? fix : []),
      ...(index === 0 ? { onTaken: (): boolean => (isTaken = true) } : { stillApplies: () => isTaken }),
    }));
    return { observations, needsWrapper: notifies, unrouted: [] };
  }
  const unrouted = onServer.flatMap(({ node, name }) => {
    const cause = sharedWorkOf(program, node) ?? jobsAround(program, node).find((job) => !canBind(program, job));
    return cause && !isDecided(node, 'safe-to-suspend') ? [{ node, name, cause }] : [];
  });
  const jobs = unique(onServer.flatMap(({ node }) => jobsAround(program, node)));
  const bindings = earlyBindingsOf(program).filter((binding) => program.inGroupOf(onServer[0]!.node, binding));
  return {
    observations: [
      ...unrouted.map(({ node, name, cause }) =>
        manual(node, MESSAGES['other-call'](name, cause, dependentsOf(program, [node]))),
      ),
      ...jobs.filter((job) => canBind(program, job)).map((job) => boundToCall(program, job)),
      ...bindings.map((binding) => boundLate(program, binding)),
    ],
    needsWrapper: true,
    unrouted: unrouted.map(({ node }) => node),
  };
}

/** The helper that makes the methods through which these questions wait. */
const askingHelperFor = (waiting: readonly Request[]): string =>
  waiting.every(({ name }) => name === 'elicitInput') ? 'elicitingMethods' : 'askingMethods';

const removeWrappers = (program: Program, wrappers: readonly ts.CallExpression[]): Observation[] =>
  wrappers.map((old) => fixed(old, MESSAGES['not-suspended'](), removeWrapper(program, old)));

/** Adds the wrapper, widens that of an earlier run to new kinds of question, or takes it off. */
function wrapToSuspend(program: Program, plan: ServerPlan, waiting: readonly Request[]): Observation[] {
  const { call, isHttp } = plan.entry;
  const name = isHttp ? 'suspendHttpCalls' : 'suspendCalls';
  const earlier = helperCallsFor(program, plan.entry, name);
  if (waiting.length === 0) return removeWrappers(program, earlier);
  const needed = askingHelperFor(waiting);
  if (earlier.length > 0)
    return earlier
      .flatMap(({ arguments: [, given] }) => (given && program.sdkNameOf(given) === 'elicitingMethods' ? given : []))
      .filter(() => needed === 'askingMethods')
      .map((given) => {
        const methods = requestHelper(program.project, given, needed);
        return fixed(given, MESSAGES.suspended(), [methods, replace(given, methods.local)]);
      });
  const methods = requestHelper(program.project, call, needed);
  const otherArguments = `, ${methods.local}${isHttp ? headersArgumentAt(program, call) : ''}`;
  const addition = addWrapper(program, plan, requestHelper(program.project, call, name), otherArguments);
  return [{ ...fixed(call, MESSAGES.suspended(), []), ...addition, fix: [methods, ...addition.fix] }];
}

/** The second does all that the first does. */
const ROUTERS = ['elicitThroughContext', 'askThroughContext'] as const;

/** Over HTTP the server is closed after the first round, so its logs have to be handed on too. */
function routerFor(program: Program, { entry }: ServerPlan, waiting: readonly Request[]): (typeof ROUTERS)[number] {
  const onlyElicits = waiting.every((request) => request.name === 'elicitInput' || isOnContext(program, request));
  // A server that a question was not traced to may hide a notification too.
  const mayNotify = program
    .readsOf(...NOTIFYING)
    .some(({ node }) => !program.inTest(node) && program.inGroupOf(entry.call, node));
  return !entry.isHttp && onlyElicits && !mayNotify ? ROUTERS[0] : ROUTERS[1];
}

/** Adds the wrapper that is `needed`, puts it in the place of the lesser one, or takes off that of an earlier run. */
function wrapToRoute(program: Program, plan: ServerPlan, needed: string | undefined): Observation[] {
  const { call } = plan.entry;
  const [lesser = [], full = []] = ROUTERS.map((name) => helperCallsFor(program, plan.entry, name));
  if (!needed) return removeWrappers(program, [...lesser, ...full]);
  if (full.length > 0 || (lesser.length > 0 && needed === ROUTERS[0])) return [];
  const helper = requestHelper(program.project, lesser[0] ?? call, needed);
  return lesser[0]
    ? [fixed(lesser[0], MESSAGES['through-server'](), [helper, replace(lesser[0].expression, helper.local)])]
    : [{ ...fixed(call, MESSAGES['through-server'](), []), ...addWrapper(program, plan, helper) }];
}

/** The questions for which a handler has to wait, of those that are not returned. */
export const waitingAmong = (program: Program, requests: readonly Request[]): Request[] =>
  requests.filter((request) => isQuestion(request) && !keptRootsNear(program, request.node).includes(request.node));

/** `plans` are those of one group of files, and `requests` its requests that are not returned. */
export function suspend(program: Program, plans: readonly ServerPlan[], requests: readonly Request[]): Observation[] {
  const causes = unservedCausesNear(program, plans[0]!.entry.call);
  const unserved = dependentsOf(program, causes);
  const waiting = waitingAmong(program, requests).filter(
    ({ node }) => !covers(unserved, dependentsOf(program, [node])),
  );
  const { observations, needsWrapper, unrouted } = routingOf(program, waiting);
  const refused = dependentsOf(program, [...causes, ...unrouted]);
  const suspended = dependentsOf(
    program,
    waiting.map(({ node }) => node),
  );
  return [
    ...observations,
    ...plans.flatMap((plan) => {
      const { call, isHttp } = plan.entry;
      const router = needsWrapper ? routerFor(program, plan, waiting) : undefined;
      // The first is the outermost middleware, which gives the second its context.
      const wrappers = [...wrapToSuspend(program, plan, waiting), ...wrapToRoute(program, plan, router)];
      const isNew = isHttp && wrappers.some(({ reason }) => reason === 'suspended');
      const refusal = refuse(program, plan, refused, REFUSAL);
      return [
        ...wrappers,
        ...(isNew ? [review(call, MESSAGES['same-instance'](suspended), [])] : []),
        ...(refusal ? [{ ...fixed(call, MESSAGES.refused(refused), []), ...refusal }] : []),
      ];
    }),
  ];
}
