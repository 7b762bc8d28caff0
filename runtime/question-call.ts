import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate } from 'node:timers/promises';
import {
  DEFAULT_REQUEST_TIMEOUT_MSEC,
  LATEST_PROTOCOL_VERSION,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  Server,
  type InputRequest,
  type JSONRPCMessage,
  type Notification,
  type RequestOptions,
  type Result,
  type ServerContext,
  type Transport,
} from '@modelcontextprotocol/server';
import { canAnswer, capabilitiesOf } from './answers.js';
import { digestOf } from './question-state.js';

export const ASKING_METHODS = ['elicitInput', 'createMessage', 'listRoots', 'request'] as const;

export interface Question {
  request: InputRequest;
  deadline: number;
  isSent: boolean;
  /** Null fails it as a timeout. */
  settle: (answer: unknown) => void;
  /** Leaves the handler waiting for ever, so that none of its `catch` or `finally` runs. */
  abandon: () => void;
}

/** One run of a handler for a 2026-07-28 client. It can outlast the request that started it. */
export class Call {
  readonly result: Promise<Result>;
  readonly questions = new Map<string, Question>();
  readonly first: ServerContext;
  latest: ServerContext;
  isDone = false;
  private isInRound = true;
  private isDropped = false;
  private asked = 0;
  private wake = (): void => {};
  private readonly cancellation = new AbortController();

  constructor(ctx: ServerContext, handler: (ctx: ServerContext) => Promise<Result>) {
    this.first = this.latest = ctx;
    const mcpReq: ServerContext['mcpReq'] = {
      ...ctx.mcpReq,
      signal: this.cancellation.signal,
      send: ((...args: unknown[]) => this.ask('request', args)) as ServerContext['mcpReq']['send'],
      notify: (notification) => this.notify(notification),
      log: async (...args) => (this.isInRound ? this.latest.mcpReq.log(...args) : undefined),
    };
    this.result = CURRENT_CALL.run(this, () => handler({ ...ctx, mcpReq }));
    const finish = (): void => {
      this.isDone = true;
      this.wake();
    };
    this.result.then(finish, finish);
  }

  /** Sends on the current round, which has a progress token of its own. Between rounds nobody listens. */
  async notify(notification: Notification): Promise<void> {
    const { notify, _meta } = this.latest.mcpReq;
    const { method, params } = notification;
    if (!this.isInRound || method === 'notifications/elicitation/complete') return;
    if (method !== 'notifications/progress') return notify(notification);
    if (_meta?.progressToken !== undefined)
      await notify({ method, params: { ...params, progressToken: _meta.progressToken } });
  }

  /** A server of the old era puts the question, so the checks, the timeout and the errors are the SDK's own. */
  ask(method: (typeof ASKING_METHODS)[number], args: unknown[]): Promise<unknown> {
    const { timeout = DEFAULT_REQUEST_TIMEOUT_MSEC } = (args[args.length - 1] ?? {}) as RequestOptions;
    const capabilities = capabilitiesOf(this.latest);
    const clientInfo = { name: 'questions', version: '0' };
    const asker = new Server(clientInfo);
    return new Promise((resolve, reject) => {
      let key = '';
      let fail = reject;
      const receive = (message: object): void => line.onmessage?.({ jsonrpc: '2.0', ...message } as JSONRPCMessage);
      const post = (id: unknown, request: InputRequest): void => {
        if (!canAnswer(capabilities, request))
          return receive({ id, error: { code: ProtocolErrorCode.MethodNotFound, message: 'Method not found' } });
        const abandon = (): void => {
          fail = () => {};
          line.onclose?.();
        };
        const settle = (answer: unknown): void => {
          this.questions.delete(key);
          if (answer !== null) return receive({ id, result: answer });
          abandon();
          reject(new SdkError(SdkErrorCode.RequestTimeout, 'Request timed out', { timeout }));
        };
        // Nobody can answer any more. The pause keeps a loop that asks again from spinning.
        if (this.isDropped) return void setTimeout(settle, 1000, null);
        // The digest keeps an answer from being given to a question that has changed.
        key = `${++this.asked}-${digestOf(request).slice(0, 12)}`;
        this.questions.set(key, { request, deadline: Date.now() + timeout, isSent: false, settle, abandon });
        this.wake();
      };
      const line: Transport = {
        start: async () => {},
        close: async () => {},
        send: async (message) => {
          if ('method' in message) {
            const request = { method: message.method, params: { ...message.params, elicitationId: undefined } };
            if ('id' in message) post(message.id, JSON.parse(JSON.stringify(request)) as InputRequest);
            return;
          }
          try {
            resolve(await Reflect.apply(asker[method], asker, args));
          } catch (error) {
            this.questions.delete(key);
            fail(error);
          }
        },
      };
      const params = { protocolVersion: LATEST_PROTOCOL_VERSION, capabilities, clientInfo };
      asker.connect(line).then(() => receive({ id: 0, method: 'initialize', params }), reject);
    });
  }

  /** Gives the handler its answers, and runs it until it ends or needs more. Returns whether it needs more. */
  async runRound(ctx: ServerContext, answers: Record<string, unknown>): Promise<boolean> {
    const { signal } = ctx.mcpReq;
    const cancel = (): void => {
      this.cancellation.abort(signal.reason);
      this.wake();
    };
    const answered = (): [string, Question][] => [...this.questions].filter(([key]) => key in answers);
    this.latest = ctx;
    this.isInRound = true;
    signal.addEventListener('abort', cancel);
    if (signal.aborted) cancel();
    for (;;) {
      for (const [key, question] of answered()) question.settle(answers[key]);
      // Questions that are asked together have all come by then.
      await setImmediate();
      if (answered().length > 0) continue;
      if (signal.aborted || this.isDone || this.questions.size > 0) break;
      await new Promise<void>((resolve) => (this.wake = resolve));
    }
    signal.removeEventListener('abort', cancel);
    this.isInRound = false;
    return !signal.aborted && (!this.isDone || [...this.questions.values()].some(({ isSent }) => !isSent));
  }

  /** No round will follow, so its questions time out now. */
  drop(): void {
    this.isDropped = true;
    for (const question of [...this.questions.values()]) question.settle(null);
  }
}

export const CURRENT_CALL = new AsyncLocalStorage<Call>();
