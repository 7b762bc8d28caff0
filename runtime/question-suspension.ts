import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import {
  INVALID_PARAMS,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  type McpServer,
  type Notification,
  type RequestOptions,
  type Result,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { CALL_METHODS } from './intercept.js';
import { lowLevel } from './low-level.js';
import type { Question, WaitForAnswer } from './question-asking.js';

/** What a retry has to have in common with the first request: its method, its parameters and its caller. */
export interface Origin {
  caller: unknown;
}

export interface SuspendedCall {
  origin: Origin;
  questions: Map<string, { request: Question; answer: (value: unknown) => void; expire: () => void }>;
  resume: (context: ServerContext) => Promise<Result>;
}

/** The calls that wait in this process, by the `requestState` that resumes each, once. */
export const SUSPENDED_CALLS: Map<string, SuspendedCall> = new Map<string, SuspendedCall>();

/** `askingMethods`, or `elicitingMethods` where handlers ask only through `elicitInput`. */
export type AskingMethods = (context: ServerContext, wait: WaitForAnswer) => object;

/** For ten minutes, a late retry can still learn how a call went on without its answer. */
export function forgetLater(state: string): void {
  setTimeout(() => SUSPENDED_CALLS.delete(state), 600_000).unref();
}

/** Runs a handler once. Each round lasts until it ends, or waits for an answer. */
export function runInRounds(
  first: ServerContext,
  origin: Origin,
  methods: AskingMethods,
  handler: (context: ServerContext) => Promise<Result>,
): Promise<Result> {
  const questions: SuspendedCall['questions'] = new Map();
  const cancellation = new AbortController();
  // Between two rounds nobody listens.
  let round: ServerContext['mcpReq'] | undefined = first.mcpReq;
  let wake: ((value?: unknown) => void) | undefined;
  let isDone = false;
  let state = '';

  function wait(request: Question, { timeout = 60_000, signal }: RequestOptions = {}): Promise<unknown> {
    const key = randomUUID();
    let timer: ReturnType<typeof setTimeout>;
    return new Promise((answer, reject) => {
      const expire = (): void => {
        const message = signal?.aborted ? String(signal.reason) : 'Request timed out';
        reject(new SdkError(SdkErrorCode.RequestTimeout, message, { timeout }));
      };
      timer = setTimeout(expire, signal?.aborted ? 0 : timeout);
      signal?.addEventListener('abort', expire);
      questions.set(key, { request, answer, expire });
      wake?.();
    }).finally(() => {
      clearTimeout(timer);
      questions.delete(key);
    });
  }

  async function notify({ method, params }: Notification): Promise<void> {
    if (method === 'notifications/elicitation/complete') return;
    // Each round has a progress token of its own.
    const progressToken = round?._meta?.progressToken;
    if (method !== 'notifications/progress') await round?.notify({ method, params });
    else if (progressToken !== undefined) await round?.notify({ method, params: { ...params, progressToken } });
  }

  async function resume({ mcpReq }: ServerContext): Promise<Result> {
    round = mcpReq;
    const cancel = (): void => {
      if (round === mcpReq && mcpReq.signal.aborted) cancellation.abort(mcpReq.signal.reason);
    };
    cancel();
    mcpReq.signal.addEventListener('abort', cancel);
    for (const [key, value] of Object.entries(mcpReq.inputResponses ?? {})) questions.get(key)?.answer(value);
    for (;;) {
      // Questions that are asked together have all come by then.
      await nextTurn();
      if (isDone) return result;
      if (questions.size > 0) break;
      await new Promise((resolve) => {
        wake = resolve;
      });
    }
    round = undefined;
    state = `suspended:${randomUUID()}`;
    SUSPENDED_CALLS.set(state, { origin, questions, resume });
    return {
      resultType: 'input_required',
      inputRequests: Object.fromEntries([...questions].map(([key, { request }]) => [key, request])),
      requestState: state,
    };
  }

  const log: ServerContext['mcpReq']['log'] = async (...line) => round && Reflect.get(round, 'log')(...line);
  const own = { ...first.mcpReq, ...methods(first, wait), signal: cancellation.signal, notify, log };
  const result = handler({ ...first, mcpReq: own });
  const finish = (): void => {
    isDone = true;
    wake?.();
    if (SUSPENDED_CALLS.has(state)) forgetLater(state);
  };
  result.then(finish, finish);
  return resume(first);
}

/**
 * Lets handlers await the questions that they ask through `ctx.mcpReq`. A 2026-07-28 client gets a question as its
 * result, and the handler waits in this process for the retry. It can go once every handler returns `inputRequired`.
 */
export function suspendCalls<T extends McpServer | McpServer['server']>(
  server: T,
  methods: AskingMethods,
  admit?: (context: ServerContext, isRetry: boolean) => string,
): T {
  for (const method of CALL_METHODS) {
    lowLevel(server).use(method, (request, context, next) => {
      if (!context.mcpReq.envelope) return next(request, context);
      const state = String(context.mcpReq.requestState());
      const isRetry = state.startsWith('suspended:');
      const origin = {
        method,
        params: structuredClone({ ...request.params, _meta: undefined }),
        caller: admit?.(context, isRetry),
      };
      if (!isRetry) return runInRounds(context, origin, methods, (own) => next(request, own));
      const call = SUSPENDED_CALLS.get(state);
      if (!call || !isDeepStrictEqual(call.origin, origin))
        throw new ProtocolError(INVALID_PARAMS, 'Invalid or expired requestState');
      SUSPENDED_CALLS.delete(state);
      return call.resume(context);
    });
  }
  return server;
}
