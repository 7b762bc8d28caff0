import { AsyncLocalStorage } from 'node:async_hooks';
import type { McpServer, Notification, ServerContext, SpecTypes } from '@modelcontextprotocol/server';
import { CALL_METHODS, speaksNewEra } from './intercept.js';
import { lowLevel } from './low-level.js';

/** The context of a call, with the deprecated methods that its handler asks and logs through. */
export type RunningCall = Omit<ServerContext['mcpReq'], 'elicitInput' | 'requestSampling' | 'log'> & {
  elicitInput: ServerContext['mcpReq']['elicitInput'];
  requestSampling: ServerContext['mcpReq']['requestSampling'];
  log: ServerContext['mcpReq']['log'];
};

export const RUNNING_CALL: AsyncLocalStorage<RunningCall | undefined> = new AsyncLocalStorage<
  RunningCall | undefined
>();

/** A queue runs a job in the async context of its worker, or of another call. This keeps the job with its own. */
export function inThisCall<Job extends (...inputs: never[]) => unknown>(job: Job): Job {
  const call = RUNNING_CALL.getStore();
  return new Proxy(job, {
    apply: (target, self, inputs) => RUNNING_CALL.run(call, (): unknown => Reflect.apply(target, self, inputs)),
  });
}

/** Has `forward` take the calls of a method while the client is of 2026-07-28. If it returns nothing, the method runs. */
export function forwardMethod(
  server: McpServer['server'],
  name: keyof McpServer['server'],
  forward: (...inputs: never[]) => unknown,
): void {
  const own = Reflect.get(server, name) as (...inputs: never[]) => unknown;
  const method = (...inputs: never[]): unknown =>
    (speaksNewEra(server) ? forward(...inputs) : undefined) ?? own.apply(server, inputs);
  Object.assign(server, { [name]: method });
}

/** Hands a handler's `server.elicitInput` to the context of its call, on stdio. It can go once each uses `ctx.mcpReq`. */
export function elicitThroughContext<T extends McpServer | McpServer['server']>(server: T): T {
  const protocol = lowLevel(server);
  for (const method of CALL_METHODS)
    protocol.use(method, (request, context, next) =>
      context.mcpReq.envelope ? RUNNING_CALL.run(context.mcpReq, next, request, context) : next(request, context),
    );
  forwardMethod(protocol, 'elicitInput', (parameters, options) =>
    RUNNING_CALL.getStore()?.elicitInput(parameters, options),
  );
  return server;
}

/**
 * Hands what a handler asks through the server itself to the context of its call, where it can be suspended.
 * It can go once every handler asks and notifies through `ctx.mcpReq`.
 */
export function askThroughContext<T extends McpServer | McpServer['server']>(server: T): T {
  const protocol = lowLevel(server);
  const calls = new Set<RunningCall>();
  for (const method of CALL_METHODS) {
    protocol.use(method, (request, context, next) => {
      if (!context.mcpReq.envelope) return next(request, context);
      calls.add(context.mcpReq);
      return RUNNING_CALL.run(context.mcpReq, async () => next(request, context)).finally(() =>
        calls.delete(context.mcpReq),
      );
    });
  }

  forwardMethod(protocol, 'elicitInput', (parameters, options) =>
    RUNNING_CALL.getStore()?.elicitInput(parameters, options),
  );
  forwardMethod(protocol, 'createMessage', (parameters, options) =>
    RUNNING_CALL.getStore()?.requestSampling(parameters, options),
  );
  forwardMethod(protocol, 'request', (request, schema, options) =>
    RUNNING_CALL.getStore()?.send(request, schema, options),
  );
  forwardMethod(protocol, 'listRoots', (_parameters, options) =>
    RUNNING_CALL.getStore()?.send({ method: 'roots/list' }, options),
  );
  forwardMethod(protocol, 'createElicitationCompletionNotifier', () => Promise.resolve.bind(Promise));
  // Over HTTP, the server is closed after the first round of its one call.
  forwardMethod(protocol, 'notification', ({ method, params: parameters = {} }: Notification): unknown => {
    const { progressToken, level, data, logger } = parameters;
    const call = [...calls].find(({ _meta }) => progressToken === undefined || progressToken === _meta?.progressToken);
    if (method === 'notifications/progress') return call?.notify({ method, params: parameters });
    if (protocol.transport && method !== 'notifications/elicitation/complete') return undefined;
    const isLog = method === 'notifications/message';
    return Promise.resolve(isLog && call?.log(level as SpecTypes['LoggingLevel'], data, logger as string | undefined));
  });
  return server;
}

/** Like `server[name].bind(server)`, but it finds what `askThroughContext` puts there later. */
export function lateBound<Name extends keyof McpServer['server']>(
  server: McpServer['server'],
  name: Name,
): McpServer['server'][Name] {
  return ((...inputs: unknown[]): unknown =>
    Reflect.apply(server[name] as () => unknown, server, inputs)) as McpServer['server'][Name];
}
