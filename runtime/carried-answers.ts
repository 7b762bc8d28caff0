import { randomUUID } from 'node:crypto';
import {
  INVALID_PARAMS,
  ProtocolError,
  createRequestStateCodec,
  isInputRequiredResult,
  type InputRequest,
  type McpServer,
  type RequestStateCodec,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { questionKey } from './answers.js';
import { CALL_METHODS } from './intercept.js';
import { lowLevel } from './low-level.js';

/** The earlier answers of a call, and the `requestState` that its handler returned. */
export interface CarriedState {
  answers: Record<string, unknown>;
  inner?: string | undefined;
}

/** The keys of some questions, with the milliseconds that each may stay open. */
export type Timeouts = Map<string, number | undefined>;

/** The questions of each run of a handler. */
export const ASKED: WeakMap<object, Timeouts> = new WeakMap<object, Timeouts>();

/** Names a question of a call that asks several. The same wording gets another key each time that the call asks it. */
export function nextKey({ mcpReq }: ServerContext, question: InputRequest, timeout?: number): string {
  const run = mcpReq.inputResponses ?? mcpReq;
  const asked = ASKED.get(run) ?? new Map<string, number>();
  let key = `#${questionKey(question)}`;
  while (asked.has(key)) key += '+';
  ASKED.set(run, asked.set(key, timeout));
  return key;
}

export const PROCESS_KEY: { secret?: string } = {};

/** Signs with `MCP_REQUEST_STATE_KEY`. Without it, only this process accepts the state. */
export function stateCodec(binding: string, ttlSeconds = 86_400): RequestStateCodec<CarriedState> {
  PROCESS_KEY.secret ??= randomUUID();
  const { MCP_REQUEST_STATE_KEY = '' } = process.env;
  return createRequestStateCodec({ key: MCP_REQUEST_STATE_KEY || PROCESS_KEY.secret, ttlSeconds, bind: () => binding });
}

/**
 * A 2026-07-28 client sends only its latest answers. This carries the earlier ones in `requestState`, which opens only
 * for the same method, arguments and caller. It can go once nothing calls `nextKey`.
 */
export function carryAnswers<T extends McpServer | McpServer['server']>(
  server: T,
  identify?: (http: ServerContext['http']) => string,
): T {
  const prefix = 'answers.';
  // A test's fake has no middleware.
  const protocol = lowLevel(server) as Partial<McpServer['server']> | undefined;
  for (const method of CALL_METHODS) {
    protocol?.use?.(method, async (request, context, next) => {
      if (!context.mcpReq.envelope) return next(request, context);
      // Each instance may be reached under a host name or a port of its own.
      const { req } = context.http ?? {};
      const http = req && {
        ...context.http,
        req: new Request(req.url.replace(/\/\/[^/]*/, '//host'), { headers: req.headers }),
      };
      const binding = JSON.stringify([method, { ...request.params, _meta: undefined }, identify?.(http)]);
      const sent: string | undefined = context.mcpReq.requestState();
      let state: CarriedState = { answers: {}, inner: sent };
      try {
        if (typeof sent === 'string' && sent.startsWith(prefix))
          state = await stateCodec(binding).verify(sent.slice(prefix.length), context);
      } catch {
        throw new ProtocolError(INVALID_PARAMS, 'Invalid or expired requestState');
      }

      const given = { ...state.answers, ...context.mcpReq.inputResponses };
      // The handler may change an answer in place.
      const inputResponses = structuredClone(given);
      const requestState = (() => state.inner) as typeof context.mcpReq.requestState;
      const result = await next(request, { ...context, mcpReq: { ...context.mcpReq, inputResponses, requestState } });
      const asked = ASKED.get(inputResponses);
      if (!asked || !isInputRequiredResult(result)) return result;

      // If a question now reads differently, the answers that followed it no longer count.
      const kept = Object.entries(given).filter(([key]) => asked.has(key) || !key.startsWith('#'));
      const timeouts = Object.keys(result.inputRequests ?? {}).flatMap((key) => asked.get(key) ?? []);
      if (kept.length + timeouts.length === 0) return result;
      const codec = stateCodec(binding, timeouts.length > 0 ? Math.ceil(Math.min(...timeouts) / 1000) : undefined);
      const carried = { answers: Object.fromEntries(kept), inner: result.requestState };
      return { ...result, requestState: prefix + (await codec.mint(carried, context)) };
    });
  }
  return server;
}
