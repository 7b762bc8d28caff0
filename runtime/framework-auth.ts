import { AsyncLocalStorage } from 'node:async_hooks';
import type { McpHttpHandler } from '@modelcontextprotocol/server';
import { workerHandler, type WorkerContext, type WorkerFetch, type WorkerHandlerOptions } from './framework-worker.js';

export interface McpAuthContext {
  props: Record<string, unknown>;
}

/** One for the whole Worker, which may have a copy of this module in each of its packages. */
export function authContexts(): AsyncLocalStorage<McpAuthContext | undefined> {
  const key = Symbol.for('mcp-compat.auth-contexts');
  if (!Reflect.has(globalThis, key)) Reflect.set(globalThis, key, new AsyncLocalStorage());
  return Reflect.get(globalThis, key) as AsyncLocalStorage<McpAuthContext | undefined>;
}

/** The caller of the current request, as the function of this name in `agents` gave it. */
export function getMcpAuthContext(): McpAuthContext | undefined {
  return authContexts().getStore();
}

/** `workerHandler`, for handlers that call `getMcpAuthContext`. */
export function workerHandlerWithAuth(
  handler: Pick<McpHttpHandler, 'fetch'>,
  options: WorkerHandlerOptions & { authContext?: McpAuthContext | undefined } = {},
): WorkerFetch {
  const serve = workerHandler(handler, options);
  return (request, environment, context) => {
    const properties = ({ ...(context as WorkerContext) }.props ?? {}) as McpAuthContext['props'];
    const caller = options.authContext ?? (Object.keys(properties).length > 0 ? { props: properties } : undefined);
    return authContexts().run(caller, () => serve(request, environment, context));
  };
}
