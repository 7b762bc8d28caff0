// A 2026-07-28 client takes logs only within a request that has a log level.
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  descendants,
  isInvocation,
  keyOf,
  memberNamed,
  ownerOf,
  unwrap,
  valueOfMember,
} from '../../src/engine/syntax/nodes.js';
import { commentsWithin, replaceRange } from '../../src/engine/syntax/rewrite.js';
import { indentOf, startsLine } from '../../src/engine/syntax/style.js';
import { fixed, review, type Fix, type Observation } from '../../src/engine/transform.js';
import { isWranglerConfig } from '../../src/engine/workspace.js';
import { isNamedInTests } from '../../src/mcp/context-passing/tests.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import {
  contextUseOf,
  guardServer,
  guardsAround,
  maySendLate,
  sendInRequests,
  type SendInRequest,
  type ServerGuard,
} from '../../src/mcp/notifications/send-edits.js';
import {
  LOG,
  isLog,
  sendsNear,
  untracedNotificationsOf,
  type Send,
  type ServerSend,
} from '../../src/mcp/notifications/sends.js';
import { emitsFor } from '../../src/mcp/notifications/triggers.js';
import type { Program } from '../../src/mcp/program.js';
import { wasServedBefore, type ServerPlan } from '../../src/mcp/server-plan.js';
import { addWrapper, wrapServingTransport } from '../../src/mcp/serving-site.js';
import { connectionsOf, helperCallsFor, isHttpTransport } from '../../src/mcp/serving.js';
import { callPathsOf } from '../../src/mcp/call-paths.js';
import { isNeverSent, startUpLogsOf } from './facts/start-up-uses.js';
import { MESSAGES } from './notifications-messages.js';

/** `server.sendLoggingMessage({ level, data, logger })` as `ctx.mcpReq.log(level, data, logger)`. */
function asContextLog({ call, name }: ServerSend): SendInRequest['direct'] {
  const [params, sessionId] = call.arguments;
  if (name !== 'sendLoggingMessage' || sessionId || !params || !ts.isObjectLiteralExpression(params)) return undefined;
  const members = ['level', 'data', 'logger'].flatMap((key) => memberNamed(params, key) ?? []);
  const values = members.map(valueOfMember);
  const { properties } = params;
  const isWhole =
    members.length === properties.length &&
    keyOf(members[1] ?? params) === 'data' &&
    !members.some(ts.isMethodDeclaration) &&
    commentsWithin(call).length === 0;
  const isInOrder = members.every((member, index) => member === properties[index]);
  // Code that is moved loses the edits that other fixes make in it, and its place in the order of evaluation.
  const isInert = (value: ts.Node): boolean => !descendants(value).some(isInvocation);
  const kept = isInOrder ? values : [values[1]!];
  if (!isWhole || !values.every((value) => kept.includes(value) || isInert(value))) return undefined;
  const gap = startsLine(properties[0]!) && params.getText().length > 90 ? `\n${indentOf(properties[0]!)}` : '';
  return (context) => {
    const pieces = [`${context}.mcpReq.log(${gap}`];
    values.forEach((value, index) => {
      pieces[pieces.length - 1] += index > 0 ? `,${gap || ' '}` : '';
      if (kept.includes(value)) pieces.push('');
      else pieces[pieces.length - 1] += value.getText();
    });
    pieces[pieces.length - 1] += gap ? `\n${indentOf(call)})` : ')';
    return pieces.map((text, index) =>
      replaceRange(call, kept[index - 1]?.end ?? call.getStart(), kept[index]?.getStart() ?? call.end, text),
    );
  };
}

/** `ctx.mcpReq.notify(log)` sends the log whatever the level is. */
function atLevel(program: Program, { call, context }: Send): Fix {
  const helper = requestHelper(program.project, call, 'notifyAtLevel');
  return [helper, replaceRange(call, call.getStart(), call.arguments.pos, `${helper.local}(${context!.getText()}, `)];
}

const addWrappers = (
  program: Program,
  plans: readonly ServerPlan[],
  helper: string,
  message = MESSAGES.logs(),
): Observation[] =>
  plans
    .filter(({ entry }) => helperCallsFor(program, entry, helper).length === 0)
    .map((plan) => ({
      ...fixed(plan.entry.call, message, []),
      ...addWrapper(program, plan, requestHelper(program.project, plan.entry.call, helper)),
    }));

function fromContexts(program: Program, plans: readonly ServerPlan[], sends: readonly Send[]): Observation[] {
  const near = plans[0]!.entry.call;
  const isOutOfReach =
    sends.some(({ call, context }) => !context || ts.isOptionalChain(call)) ||
    untracedNotificationsOf(program).some(
      ({ node, method, isRaw }) => method === LOG && !isRaw && program.inGroupOf(near, node),
    );
  if (!isOutOfReach) return sends.map((send) => fixed(send.call, MESSAGES.logs(), atLevel(program, send)));
  return addWrappers(program, plans, 'withLogLevels');
}

/** Whether a log may be sent while a handler's call is under way. */
function mayBeInCall(program: Program, { call }: Send): boolean {
  const { steps, firstSteps, outside } = callPathsOf(program)(call);
  const { parent: receivingCall } = ownerOf(call);
  if (receivingCall && isInvocation(receivingCall) && receivingCall.expression.getText() === 'setTimeout') return false;
  return (
    firstSteps.size > 0 ||
    // A logging library calls the methods of its sinks.
    (outside !== undefined && ts.isMethodDeclaration(outside)) ||
    emitsFor(program, steps).some((emit) => callPathsOf(program)(emit).firstSteps.size > 0)
  );
}

/** `serveInstance` connects its server before any client has spoken. */
const addEarlyLogQueue = (program: Program, plans: readonly ServerPlan[]): Observation[] =>
  plans
    .filter(({ entry }) => entry.name === 'serveInstance')
    .filter(
      ({ entry }) => !program.callsOfFunction('holdEarlyLogs').some((call) => program.inGroupOf(entry.call, call)),
    )
    .map((plan) => ({
      ...fixed(plan.entry.call, MESSAGES['early-logs'](), []),
      ...wrapServingTransport(plan, requestHelper(program.project, plan.entry.call, 'holdEarlyLogs')),
    }));

function fromServers(program: Program, plans: readonly ServerPlan[], sends: readonly ServerSend[]): Observation[] {
  const near = plans[0]!.entry.call;
  const servesHttp = plans.some(({ entry }) => entry.isHttp);
  // Over HTTP, `ctx.mcpReq.log` would change the stream of an old client's logs, and the level that holds for them.
  const hasHttp =
    servesHttp ||
    connectionsOf(program).some(
      ({ call, transports }) => program.inGroupOf(near, call) && transports.some(isHttpTransport),
    );
  // A Worker may have no `node:async_hooks`.
  const hasStorage = ![...program.project.texts.keys()].some(isWranglerConfig);
  const findsCall = (send: ServerSend): boolean => hasStorage && mayBeInCall(program, send);
  const queueing = plans.filter((plan) => plan.entry.name === 'serveStdio' && !wasServedBefore(program, plan));
  const early = queueing.flatMap(({ entry }) => startUpLogsOf(program, entry.call));
  const guardsFor = (send: ServerSend): ServerGuard[] => {
    if (early.includes(send)) return [findsCall(send) ? 'logsOf' : 'unlessModern', 'orEarlyLogs'];
    // A test may spy on a server that it never connects.
    const mayBeClosed = servesHttp && maySendLate(program, send) && !isNamedInTests(program, send.call, send.name);
    // A call that waited for an answer goes on after its first request's server has closed.
    if (findsCall(send)) return mayBeClosed ? ['ifConnected', 'logsOf'] : ['logsOf'];
    if (!mayBeClosed) return ['unlessModern'];
    return plans.every(({ entry }) => entry.isHttp) ? ['ifConnected'] : ['unlessModern', 'ifConnected'];
  };
  const pending = sends.filter(({ server }) => guardsAround(program, server).names.length === 0);
  const inRequests = pending.flatMap((send): SendInRequest[] => {
    const use = early.includes(send) ? undefined : contextUseOf(program, send, false);
    const direct = use?.node === send.call && !use.keepsCall && !hasHttp ? asContextLog(send) : undefined;
    return use ? [{ send, use, direct, mayBeClosed: servesHttp && maySendLate(program, send) }] : [];
  });
  const passed = inRequests.length > 0 ? sendInRequests(program, inRequests) : [];
  const guarded = pending.filter((send) => passed.length === 0 || !inRequests.some((one) => one.send === send));
  const needsCalls =
    guarded.some(findsCall) || sends.some(({ server }) => guardsAround(program, server).names.includes('logsOf'));
  return [
    ...(needsCalls ? addWrappers(program, plans, 'withCallLogs') : []),
    ...(early.length > 0 ? addWrappers(program, queueing, 'withEarlyLogs', MESSAGES['early-logs']()) : []),
    ...(passed.length > 0 ? [fixed(inRequests[0]!.send.call, MESSAGES.logs(), passed)] : []),
    ...guarded.map((send) => {
      const fix = guardServer(program, send, guardsFor(send));
      if (fix.length === 0) return review(send.call, MESSAGES['raw-log']());
      return review(send.call, MESSAGES[findsCall(send) ? 'call-logs' : 'no-context'](), fix);
    }),
    ...(guarded.some(({ call }) => callPathsOf(program)(call).outside) ? addEarlyLogQueue(program, plans) : []),
  ];
}

/** A project that serves both eras and calls `ctx.mcpReq.log` has chosen who gets its other logs. */
const hasChosen = (program: Program, plans: readonly ServerPlan[]): boolean =>
  plans.every((plan) => wasServedBefore(program, plan)) &&
  program
    .readsOf('log')
    .some(
      ({ node }) =>
        program.inGroupOf(plans[0]!.entry.call, node) &&
        ts.isPropertyAccessExpression(node) &&
        keyOf(unwrap(node.expression)) === 'mcpReq' &&
        !ts.findAncestor(node, ts.isFunctionDeclaration)?.name?.text.startsWith('sendLog'),
    );

/** For the plans of one group of files. */
export function migrateLogs(program: Program, plans: readonly ServerPlan[]): Observation[] {
  if (hasChosen(program, plans)) return [];
  const logs = sendsNear(program, plans[0]!.entry.call).filter(
    (send) => isLog(send) && !send.isMigrated && !isNeverSent(program, send),
  );
  return [
    ...fromServers(
      program,
      plans,
      logs.filter((send): send is ServerSend => send.server !== undefined),
    ),
    ...fromContexts(
      program,
      plans,
      logs.filter(({ server }) => !server),
    ),
  ];
}
