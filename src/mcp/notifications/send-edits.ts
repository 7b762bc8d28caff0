// The edits that send a notification within its request, or keep it from a server that cannot take it.
import { removeUnusedCode } from '../../analysis/unused-code-edits.js';
import { ts } from '../../engine/syntax/compiler.js';
import {
  isInlineFunction,
  isInvocation,
  isRepeatable,
  methodCall,
  outermost,
  ownerOf,
  unwrap,
} from '../../engine/syntax/nodes.js';
import { insertAt, replaceRange, wrap, wrapInCall } from '../../engine/syntax/rewrite.js';
import { indentOf, startsLine } from '../../engine/syntax/style.js';
import type { Fix } from '../../engine/transform.js';
import { isMadeForEffect } from '../call-graph.js';
import { ContextPassing } from '../context-passing/context-passing.js';
import { contextUseAt, mayChange, passContextTo, type ContextUse } from '../context-passing/context-use.js';
import { mayReachOtherClient } from '../context-passing/holders.js';
import { LocalNames } from '../context-passing/local-names.js';
import { canReadContext, contextOwnerOf, signatureOf } from '../context-passing/signatures.js';
import { isCalledInTests } from '../context-passing/tests.js';
import { unusedAfter } from '../context-passing/unused-servers.js';
import { requestHelper } from '../helper-imports.js';
import type { Program } from '../program.js';
import { hasHandlerWrapperNear } from '../sdk/stored-handlers.js';
import { sitesByHandlerOf, callPathsOf } from '../call-paths.js';
import type { Send, ServerSend } from './sends.js';

const SERVER_GUARDS = ['unlessModern', 'logsOf', 'ifConnected', 'orEarlyLogs'] as const;
export type ServerGuard = (typeof SERVER_GUARDS)[number];

/** The guards that an earlier pass or run put around a send's server, and that server. */
export function guardsAround(program: Program, server: ts.Node): { names: string[]; server: ts.Node } {
  const call = unwrap(server);
  const name = ts.isCallExpression(call) ? program.sdkNameOf(call.expression) : undefined;
  if (!name || !SERVER_GUARDS.some((guard) => guard === name)) return { names: [], server };
  const inner = guardsAround(program, (call as ts.CallExpression).arguments[0]!);
  return { ...inner, names: [name, ...inner.names] };
}

/** Whether a send may come when no request of its server is under way. */
export function maySendLate(program: Program, { call }: Send): boolean {
  const { outside, inHook, unawaited } = callPathsOf(program)(call);
  const startsLater = (step: ts.Node): boolean =>
    step !== call &&
    ([...(program.flow.callees.get(step) ?? [])].length === 0 ||
      [...program.flow.callees.get(step)!].some(
        (fn) => ts.getCombinedModifierFlags(fn as ts.Declaration) & ts.ModifierFlags.Async,
      ));
  return (outside ?? inHook) !== undefined || [...unawaited].some(startsLater) || mayReachOtherClient(program, call);
}

/** Whether an expression is the body of a timer's or a listener's callback, whose result nothing takes. */
export function isIgnoredResult({ flow }: Program, { parent: fn }: ts.Node): boolean {
  if (!ts.isArrowFunction(fn) || fn.type || !isInvocation(fn.parent)) return false;
  const receivingCall = methodCall(fn.parent)?.name ?? fn.parent.expression.getText();
  const isOwn = [...(flow.callees.get(fn.parent) ?? [])].some((callee) => callee !== fn);
  return (
    !isOwn &&
    /^(set(Timeout|Interval|Immediate)|forEach|on|once|addListener|addEventListener|watch(File)?)$/.test(receivingCall)
  );
}

/** The callback of `Promise.all(list.map(…))`, which may give any value. */
function isGathered(fn: ts.Node): boolean {
  if (!isInlineFunction(fn) || fn.type || !/^(map|from)$/.test(methodCall(fn.parent)?.name ?? '')) return false;
  return /^Promise\.all(Settled)?$/.test(methodCall(fn.parent.parent)?.access.getText() ?? '');
}

/** Whether it matters that the call may now give `undefined` for a promise. */
function needsPromise(program: Program, call: ts.Node): boolean {
  const { parent } = outermost(call);
  const chained = methodCall(parent.parent);
  if (chained?.receiver === call) return needsPromise(program, chained.call);
  const isAsync = ts.getCombinedModifierFlags(ownerOf(call) as ts.Declaration) & ts.ModifierFlags.Async;
  const isResult = ts.isReturnStatement(parent) || ts.isArrowFunction(parent);
  return !(
    isMadeForEffect(call) ||
    ts.isAwaitExpression(parent) ||
    (isResult && isAsync) ||
    (isResult && isGathered(ownerOf(call))) ||
    isIgnoredResult(program, call)
  );
}

const passThrough = (program: Program, server: ts.Node, names: readonly ServerGuard[]): Fix => {
  const helpers = names.map((name) => requestHelper(program.project, server, name));
  const opening = helpers.map(({ local }) => `${local}(`).join('');
  return helpers.length > 0 ? [...helpers, ...wrap(server, opening, ')'.repeat(helpers.length))] : [];
};

/** `guard(server)?.send(…)`. Empty if the guards are there, or cannot be written. */
export function guardServer(program: Program, { call, server }: ServerSend, wanted: readonly ServerGuard[]): Fix {
  const { names } = guardsAround(program, server);
  const missing = wanted.filter((name) => !names.includes(name));
  const { access } = methodCall(call)!;
  if (missing.length === 0 || server.kind === ts.SyntaxKind.SuperKeyword) return [];
  const gap = ts.isPropertyAccessExpression(access) ? access.getChildAt(1).getStart() : server.end;
  const optional = access.questionDotToken
    ? []
    : [insertAt(call, gap, ts.isPropertyAccessExpression(access) ? '?' : '?.')];
  const isPromised = names.length === 0 && !ts.isOptionalChain(call) && needsPromise(program, call);
  return [
    ...passThrough(program, server, missing),
    ...optional,
    ...(isPromised ? wrapInCall(call, 'Promise.resolve') : []),
  ];
}

/** A callback reads the context of the function that it is written in. The use is then the call that takes it. */
function useAroundCallback(program: Program, node: ts.Node, mayOutlast: boolean): ContextUse | undefined {
  const fn = contextOwnerOf(node);
  const receivingCall = ts.findAncestor(fn.parent, (outer) => (ts.isStatement(outer) ? 'quit' : isInvocation(outer)));
  if (!receivingCall || !(isInlineFunction(fn) || ts.isMethodDeclaration(fn)) || sitesByHandlerOf(program).has(fn))
    return undefined;
  const signature = signatureOf(program)(contextOwnerOf(receivingCall));
  if (!signature) return useAroundCallback(program, receivingCall, mayOutlast);
  if (!mayOutlast && callPathsOf(program)(receivingCall).unawaited.has(receivingCall)) return undefined;
  if (ts.isCallExpression(receivingCall)) return contextUseAt(program, receivingCall, 'notification');
  // `new Promise(…)` is no call to pass the context to, so only a handler's own is at hand.
  const isAtHand = signature.calls.length === 0 && canReadContext(signature) && !hasHandlerWrapperNear(program, node);
  return isAtHand && !isCalledInTests(program, signature.fn)
    ? { node: receivingCall as ts.CallExpression, signatures: [signature], keepsCall: false }
    : undefined;
}

export interface SendInRequest {
  send: ServerSend;
  use: ContextUse;
  /** The edits that make it a call of the context, where that is the same for old clients. */
  direct?: ((context: string) => Fix) | undefined;
  /** Whether its server may have closed by then. */
  mayBeClosed: boolean;
}

/** How the context reaches a send. With `mayOutlast`, also in a callback that the handler does not wait for. */
export function contextUseOf(
  program: Program,
  { call, name, server }: ServerSend,
  mayOutlast: boolean,
): ContextUse | undefined {
  const isPlain =
    isRepeatable(server) &&
    server.kind !== ts.SyntaxKind.SuperKeyword &&
    call.arguments.length > 0 &&
    !ts.isOptionalChain(call) &&
    !program.flow.callees.has(call) &&
    !mayReachOtherClient(program, call);
  if (!isPlain) return undefined;
  const passed = passContextTo(program, call, name);
  const use = 'reason' in passed ? useAroundCallback(program, call, mayOutlast) : passed;
  return use && !use.signatures.some(({ isOptional }) => isOptional) && mayChange(program, use, 'notifications')
    ? use
    : undefined;
}

function throughHelper(
  program: Program,
  { send: { call, name, server }, use, mayBeClosed }: SendInRequest,
  context: string,
): Fix {
  const helper = requestHelper(program.project, call, name === 'notification' ? 'notifyClient' : 'sendLog');
  const guard = mayBeClosed && !use.keepsCall ? requestHelper(program.project, call, 'ifConnected') : undefined;
  const [first] = call.arguments;
  const given = [guard ? `${guard.local}(${server.getText()})` : server.getText(), context];
  const gap = startsLine(first!) ? `\n${indentOf(first!)}` : '';
  const text = `${helper.local}(${given.map((argument) => `${gap}${argument},`).join(gap ? '' : ' ')}${gap ? '' : ' '}`;
  return [helper, ...(guard ? [guard] : []), replaceRange(call, call.getStart(), call.arguments.pos, text)];
}

/** One fix for all the sends, as they may share the functions that pass the context on. */
export function sendInRequests(program: Program, sends: readonly SendInRequest[]): Fix {
  const usesOf = (some: readonly SendInRequest[]): ContextUse[] => some.map(({ use }) => use);
  const [direct, helped] = [sends.filter((one) => one.direct), sends.filter((one) => !one.direct)];
  const unusedCode = unusedAfter(program, usesOf(direct), usesOf(helped));
  // A server that cannot be taken out cleanly stays in use.
  if (!unusedCode && direct.length > 0)
    return sendInRequests(
      program,
      sends.map((one) => ({ ...one, direct: undefined })),
    );
  if (!unusedCode) return [];
  const passing = new ContextPassing(usesOf(sends), unusedCode, new LocalNames());
  return [
    ...passing.fix,
    ...removeUnusedCode(unusedCode),
    ...sends.flatMap((one) => {
      const context = passing.nameAt(one.use.node);
      return one.direct?.(context) ?? throughHelper(program, one, context);
    }),
  ];
}
