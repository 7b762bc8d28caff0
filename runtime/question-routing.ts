import { AsyncLocalStorage } from 'node:async_hooks';
import type { LoggingLevel, McpServer, Notification, Server, ServerContext } from '@modelcontextprotocol/server';
import { CALL_METHODS, speaksNewEra } from './intercept.js';
import { lowLevel } from './low-level.js';

export const RUNNING_CALL = new AsyncLocalStorage<ServerContext['mcpReq'] | undefined>();

/** A queue runs a job in the async context of its worker, or of another call. This keeps the job with its own. */
export function inThisCall<Job extends (...args: never[]) => unknown>(job: Job): Job {
  const call = RUNNING_CALL.getStore();
  return function (this: unknown, ...args) {
    return RUNNING_CALL.run(call, () => job.apply(this, args));
  } as Job;
}

/** Has `forward` take the calls of a method while the client is of 2026-07-28. If it returns nothing, the method runs. */
export function forwardMethod(server: Server, name: keyof Server, forward: (...args: never[]) => unknown): void {
  const own = Reflect.get(server, name) as (...args: never[]) => unknown;
  const method = (...args: never[]): unknown =>
    (speaksNewEra(server) ? forward(...args) : undefined) ?? own.apply(server, args);
  Object.assign(server, { [name]: method });
}

/**
 * Hands what a handler asks through the server itself to the context of its call, where it can be suspended.
 * It can go once every handler asks and notifies through `ctx.mcpReq`.
 */
export function askThroughContext<T extends McpServer | Server>(server: T): T {
  const protocol = lowLevel(server);
  const calls = new Set<ServerContext['mcpReq']>();
  for (const method of CALL_METHODS) {
    protocol.use(method, (request, ctx, next) => {
      if (!ctx.mcpReq.envelope) return next(request, ctx);
      calls.add(ctx.mcpReq);
      return RUNNING_CALL.run(ctx.mcpReq, async () => next(request, ctx)).finally(() => calls.delete(ctx.mcpReq));
    });
  }
  const running = (): ServerContext['mcpReq'] | undefined => RUNNING_CALL.getStore();
  forwardMethod(protocol, 'elicitInput', (params, options) => running()?.elicitInput(params, options));
  forwardMethod(protocol, 'createMessage', (params, options) => running()?.requestSampling(params, options));
  forwardMethod(protocol, 'request', (request, schema, options) => running()?.send(request, schema, options));
  forwardMethod(protocol, 'listRoots', (_params, options) => running()?.send({ method: 'roots/list' }, options));
  forwardMethod(protocol, 'createElicitationCompletionNotifier', () => () => Promise.resolve());
  // Over HTTP, the server is closed after the first round of its one call.
  forwardMethod(protocol, 'notification', ({ method, params = {} }: Notification) => {
    const { progressToken, level, data, logger } = params;
    const call = [...calls].find(({ _meta }) => progressToken === undefined || progressToken === _meta?.progressToken);
    if (method === 'notifications/progress') return call?.notify({ method, params });
    if (protocol.transport && method !== 'notifications/elicitation/complete') return undefined;
    const isLog = method === 'notifications/message';
    return Promise.resolve(isLog && call?.log(level as LoggingLevel, data, logger as string | undefined));
  });
  return server;
}

/** Like `server[name].bind(server)`, but it finds what `askThroughContext` puts there later. */
export function lateBound<Name extends keyof Server>(server: Server, name: Name): Server[Name] {
  return ((...args: unknown[]): unknown => Reflect.apply(server[name] as () => unknown, server, args)) as Server[Name];
}
