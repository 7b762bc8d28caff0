// On stdio the SDK routes a server's changes to `subscriptions/listen`. It does not call the handler for `resources/subscribe`.
import { hasOption } from '../../src/analysis/sources.js';
import { areVisibleAt } from '../../src/analysis/visibility.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  isAssignment,
  isInvocation,
  isRepeatable,
  isWritten,
  methodCall,
} from '../../src/engine/syntax/nodes.js';
import { wrap, wrapInCall } from '../../src/engine/syntax/rewrite.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { SUBSCRIBING, handlerOf, serverHandlersOf } from '../../src/mcp/hooks.js';
import { guardsOf, type Guard, type Term } from '../../src/mcp/notifications/guards.js';
import { guardsAround } from '../../src/mcp/notifications/send-edits.js';
import {
  RESOURCE_UPDATED,
  changeMethodsNear,
  isChange,
  sendsNear,
  type Send,
} from '../../src/mcp/notifications/sends.js';
import {
  isOnlyForLogs,
  isSubscriptionTest,
  modernTestIn,
  subscriptionsNear,
} from '../../src/mcp/notifications/subscriptions.js';
import type { Program } from '../../src/mcp/program.js';
import { wasServedBefore, type ServerPlan } from '../../src/mcp/server-plan.js';
import {
  addServingOption,
  allOf,
  replaceServingFunction,
  servingFunctionOf,
  type Addition,
} from '../../src/mcp/serving-site.js';
import { callPathsOf } from '../../src/mcp/call-paths.js';
import { MESSAGES } from './notifications-messages.js';

/** A test of the server's own subscriptions, and the server that it lets send. */
interface SubscriptionTest {
  term: Term;
  server: ts.Node;
}

/** Undefined if the subscriptions do more than decide whether a change is sent. */
function subscriptionTestsOf(program: Program, near: ts.Node): SubscriptionTest[] | undefined {
  const subscriptions = subscriptionsNear(program, near);
  if (subscriptions.mayRefuse || subscriptions.startsWork || subscriptions.isSelective) return undefined;
  const changes = sendsNear(program, near).filter(isChange);
  const isOfSend = (node: ts.Node): boolean =>
    changes.some(({ call }) => contains(call, node) || (contains(node, call) && methodCall(node) !== undefined)) ||
    isOnlyForLogs(program, node) ||
    /^(changeBus|changesOf\()/.test(node.getText());
  const onlySends = ({ guarded }: Guard): boolean =>
    guarded
      .flatMap((code) => descendants(code))
      .every((node) => !(isInvocation(node) || isAssignment(node) || isWritten(node)) || isOfSend(node));
  const tests = changes.flatMap((send) => {
    const server = send.server && guardsAround(program, send.server).server;
    return guardsOf(send.call)
      .filter(onlySends)
      .flatMap(({ terms }) => terms.filter((term) => isSubscriptionTest(program, subscriptions, term)))
      .flatMap((term) => (server && isRepeatable(server) && areVisibleAt([server], term.node) ? { term, server } : []));
  });
  const isWhole = subscriptions.reads.every((read) => tests.some(({ term }) => contains(term.node, read)));
  return isWhole ? [...new Map(tests.map((test) => [test.term.node, test])).values()] : undefined;
}

function admitModernClients(program: Program, { term: { node, isNegated }, server }: SubscriptionTest): Observation {
  const helper = requestHelper(program.project, node, 'hasModernClient');
  const added = `${isNegated ? ' && !' : ' || '}${helper.local}(${server.getText()})`;
  const isBare = ts.isStatement(node.parent) || ts.isParenthesizedExpression(node.parent);
  return fixed(node, MESSAGES['subscription-test'](), [
    helper,
    ...wrap(node, isBare ? '' : '(', isBare ? added : `${added})`),
  ]);
}

const markHandlers = (program: Program, near: ts.Node): Addition => ({
  fix: serverHandlersOf(program, ...SUBSCRIBING)
    .filter(({ call }) => program.inGroupOf(near, call))
    .flatMap((found) => {
      const [handler, name] = [handlerOf(found), found.method === 'resources/subscribe' ? 'onListen' : 'afterListen'];
      if (ts.isCallExpression(handler) && program.sdkNameOf(handler.expression) === name) return [];
      const helper = requestHelper(program.project, handler, name);
      return [helper, ...wrapInCall(handler, helper.local, `, ${found.receiver.getText()}`)];
    }),
});

/** Whether a hook of the handshake sets the timer or the listener that sends this. */
function isStartedByHook(program: Program, { call }: Send): boolean {
  const { inHook, unawaited } = callPathsOf(program)(call);
  return inHook !== undefined && [...unawaited].some((step) => step !== call && !program.flow.callees.has(step));
}

const reportsListens = (program: Program, { entry: { call, name }, serving }: ServerPlan): boolean =>
  !serving && (name === 'serveStdioWithSubscriptions' || hasOption(program, call, 3, 'listen'));

function addListenReporting(program: Program, plan: ServerPlan): Addition {
  const { call, name } = plan.entry;
  if (name === 'serveStdio')
    return allOf([
      addServingOption(plan, `serve: ${servingFunctionOf(plan)}`),
      replaceServingFunction(plan, requestHelper(program.project, call, 'serveStdioWithSubscriptions')),
    ]);
  const helper = requestHelper(program.project, call, 'reportListens');
  return allOf([{ fix: [helper] }, addServingOption(plan, `listen: ${helper.local}`)]);
}

/** For the stdio plans of one group of files. */
export function migrateSubscriptions(program: Program, plans: readonly ServerPlan[]): Observation[] {
  const near = plans[0]!.entry.call;
  const pending = plans.filter((plan) => !reportsListens(program, plan));
  const { reads, startsWork } = subscriptionsNear(program, near);
  const methods = changeMethodsNear(program, near);
  const matters = methods.includes(RESOURCE_UPDATED) || (methods.length > 0 && (startsWork || reads.length > 0));
  // A client may do nothing but listen, and the hook has to run for that too.
  const needsHook = sendsNear(program, near).some((send) => isChange(send) && isStartedByHook(program, send));
  if (pending.length === 0 || !(matters || needsHook)) return [];
  const tests = needsHook ? undefined : subscriptionTestsOf(program, near);
  if (tests)
    return tests.filter(({ term }) => !modernTestIn(program, term)).map((test) => admitModernClients(program, test));
  // A project that calls `serveStdio` itself has chosen how its changes go out.
  const own = pending.find((plan) => plan.entry.name === 'serveStdio' && wasServedBefore(program, plan));
  if (own) return [manual(own.entry.call, MESSAGES['own-handler']())];
  const additions = [markHandlers(program, near), ...pending.map((plan) => addListenReporting(program, plan))];
  return [{ ...fixed(pending[0]!.entry.call, MESSAGES.listen(), []), ...allOf(additions) }];
}
