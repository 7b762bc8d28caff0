// Where a server sends notifications: changes, logs and progress.
import { constantTextOf, startsOf } from '../../analysis/sources.js';
import { memoize, unique } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import { invocationOf, isAccess, keyOf, methodCall, unwrap, valueUnder } from '../../engine/syntax/nodes.js';
import { isInHelper } from '../helper-inlined.js';
import type { Program } from '../program.js';

export const LOG = 'notifications/message';
export const RESOURCE_UPDATED = 'notifications/resources/updated';

const METHOD_BY_NAME = new Map([
  ['sendLoggingMessage', LOG],
  ['sendResourceUpdated', RESOURCE_UPDATED],
  ['sendResourceListChanged', 'notifications/resources/list_changed'],
  ['sendToolListChanged', 'notifications/tools/list_changed'],
  ['sendPromptListChanged', 'notifications/prompts/list_changed'],
]);

const CHANGE = /^notifications\/((tools|prompts|resources)\/list_changed|resources\/updated)$/;

export interface Send {
  call: ts.CallExpression;
  /** The method or the helper that is called. */
  name: string;
  /** Undefined if a handler's context sends it. */
  server: ts.Expression | undefined;
  /** The `ctx` of `ctx.mcpReq.notify`. Undefined too if `notify` was taken out of it. */
  context: ts.Expression | undefined;
  /** What the notification's method can be. Empty if that is not known. */
  methods: string[];
  /** Its `params`, if the call has them. */
  params: ts.Node | undefined;
  /** Whether a helper sends it, as each era needs it. */
  isMigrated: boolean;
}

export type ServerSend = Send & { server: ts.Expression };

export const isLog = ({ methods }: Send): boolean => methods.includes(LOG);
export const isChange = ({ methods }: Send): boolean => methods.some((method) => CHANGE.test(method));

const isOwnCode = (program: Program, node: ts.Node): boolean => !program.inTest(node) && !isInHelper(node);

/** The notifications that are written out as objects. */
const writtenOutOf = memoize((program: Program): Map<ts.Node, string> => {
  const found = new Map<ts.Node, string>();
  for (const node of program.nodes) {
    const given = ts.isObjectLiteralExpression(node) ? valueUnder(node, 'method') : undefined;
    const method = given && constantTextOf(program, given);
    if (method?.startsWith('notifications/') && isOwnCode(program, node)) found.set(node, method);
  }
  return found;
});

/** A whole JSON-RPC message goes to a transport or a stream, past the server. */
const isRaw = (notification: ts.Node): boolean => valueUnder(notification, 'jsonrpc') !== undefined;

const writtenOutFor = (program: Program, given: ts.Node | undefined): ts.Node[] =>
  (given ? startsOf(program, given) : []).map(unwrap).filter((start) => writtenOutOf(program).has(start));

/** The calls that may take a whole notification, each with that argument. */
const notifyingCallsOf = memoize((program: Program): [Omit<Send, 'methods' | 'params'>, ts.Node | undefined][] => {
  const plain = { server: undefined, context: undefined, isMigrated: false };
  const ofServers = new Set(program.callsOfMethod(['notification'], 'server').map(({ call }) => call));
  return program.invocations.filter(ts.isCallExpression).flatMap((call): ReturnType<typeof notifyingCallsOf> => {
    const [first, , third] = call.arguments;
    const method = methodCall(call);
    const name = method?.name ?? call.expression.getText();
    if (ofServers.has(call)) return [[{ ...plain, call, name, server: method!.receiver }, first]];
    if (/^notifyClient/.test(name) && program.sdkNameOf(call.expression) === 'notifyClient')
      return [[{ ...plain, call, name, server: first, isMigrated: true }, third]];
    if (/^notifyAtLevel/.test(name) && program.sdkNameOf(call.expression) === 'notifyAtLevel')
      return [[{ ...plain, call, name, context: first, isMigrated: true }, call.arguments[1]]];
    const mayNotify = /^(notify|sendNotification|notification)$/.test(name) && !program.flow.callees.has(call);
    if (!mayNotify || writtenOutFor(program, first).length === 0) return [];
    // The server of a JavaScript function, or of the type `any`, may not be traced.
    if (name === 'notification')
      return method && program.isUnresolved(method.access)
        ? [[{ ...plain, call, name, server: method.receiver }, first]]
        : [];
    const holder = method && unwrap(method.receiver);
    const context = holder && isAccess(holder) && keyOf(holder) === 'mcpReq' ? holder.expression : undefined;
    return [[{ ...plain, call, name, context }, first]];
  });
});

/** No other library has methods of these names, so they count even where the receiver cannot be traced. */
function namedSendsOf(program: Program): Send[] {
  const traced = new Set(program.callsOfMethod(METHOD_BY_NAME.keys(), 'mcp-server', 'server').map(({ call }) => call));
  const direct = program.readsOf(...METHOD_BY_NAME.keys()).flatMap(({ node }): Send[] => {
    const found = methodCall(invocationOf(node) ?? node);
    if (found?.access !== node || !(traced.has(found.call) || !program.flow.callees.has(found.call))) return [];
    const { call, name, receiver: server } = found;
    const methods = [METHOD_BY_NAME.get(name)!];
    return [{ call, name, server, context: undefined, methods, params: call.arguments[0], isMigrated: false }];
  });
  const helped = program.callsOfFunction('sendLog').map((call): Send => {
    const [server, context, params] = call.arguments;
    return { call, name: 'sendLog', server, context, methods: [LOG], params, isMigrated: true };
  });
  return [...direct, ...helped];
}

/** Every send of a notification, outside tests and helpers. */
export const sendsOf = memoize((program: Program): Send[] =>
  [
    ...namedSendsOf(program),
    ...notifyingCallsOf(program).map(([send, given]) => ({
      ...send,
      methods: unique(writtenOutFor(program, given).map((start) => writtenOutOf(program).get(start)!)),
      params: valueUnder(given, 'params'),
    })),
  ]
    .filter(({ call }) => isOwnCode(program, call))
    .sort((a, b) => a.call.pos - b.call.pos),
);

/** The sends of logs, the calls of a request's own `log`, and the places where the server's method is bound or passed on. */
export const loggingPlacesOf = (program: Program): ts.Node[] =>
  [
    ...sendsOf(program)
      .filter(isLog)
      .map(({ call }) => call),
    ...program.callsOfMethod(['log'], 'member').map(({ call }) => call),
    ...program.readsOf('sendLoggingMessage').flatMap(({ node }) => (invocationOf(node) ? [] : node)),
  ].filter((node) => !program.inTest(node));

export const sendsNear = (program: Program, near: ts.Node): Send[] =>
  sendsOf(program).filter(({ call }) => program.inGroupOf(near, call));

/** What a server sends by its own methods, and so outside any request. */
export const serverSendsOf = (program: Program): ServerSend[] =>
  sendsOf(program).filter((send): send is ServerSend => send.server !== undefined);

/** A log or a change that is written out, and that no known send takes. */
export interface UntracedNotification {
  node: ts.Node;
  method: string;
  /** Whether it is a whole JSON-RPC message. */
  isRaw: boolean;
}

export const untracedNotificationsOf = memoize((program: Program): UntracedNotification[] => {
  const sent = new Set(notifyingCallsOf(program).flatMap(([, given]) => writtenOutFor(program, given)));
  return [...writtenOutOf(program)]
    .filter(([node, method]) => !sent.has(node) && (method === LOG || CHANGE.test(method)))
    .map(([node, method]) => ({ node: valueUnder(node, 'method')!, method, isRaw: isRaw(node) }));
});

/** The methods of the changes that the code around `near` sends, but for whole JSON-RPC messages. */
export const changeMethodsNear = (program: Program, near: ts.Node): string[] =>
  [
    ...sendsNear(program, near).flatMap(({ methods }) => methods),
    ...untracedNotificationsOf(program).flatMap((found) =>
      !found.isRaw && program.inGroupOf(near, found.node) ? found.method : [],
    ),
  ].filter((method) => CHANGE.test(method));
