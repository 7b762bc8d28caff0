import { randomUUID } from 'node:crypto';
import type { JSONRPCRequest, McpServer, Result, ServerContext, Tool } from '@modelcontextprotocol/server';
import { callerOf } from './caller.js';
import { lowLevel } from './low-level.js';

/** How long a handle lasts unused. */
export const HANDLE_IDLE_MS = 3_600_000;

/** For each caller, so that nobody pushes out another's. */
export const MAX_HANDLES = 10_000;

/** What stands behind a handle: the server that minted it, with all that it holds. */
export interface HandledSession {
  /** Not the handle, for handlers log it and pass it on. */
  id: string;
  caller: string;
  call: (request: JSONRPCRequest, context: ServerContext) => Promise<Result>;
  close: () => void;
  timer: ReturnType<typeof setTimeout>;
}

export const HANDLED_SESSIONS: Map<string, HandledSession> = new Map<string, HandledSession>();

/** The handle of a first call that has asked a question, by the state that its retry brings. */
export const UNTOLD_HANDLES: Map<string, string> = new Map<string, string>();

export function endHandle(handle: string): void {
  const session = HANDLED_SESSIONS.get(handle);
  HANDLED_SESSIONS.delete(handle);
  for (const [state, untold] of UNTOLD_HANDLES) if (untold === handle) UNTOLD_HANDLES.delete(state);
  clearTimeout(session?.timer);
  session?.close();
}

export function mintHandle(server: McpServer['server'], caller: string, call: HandledSession['call']): string {
  const handle = randomUUID();
  // The server outlives its request now, so its close hook waits for the handle to end.
  const { onclose } = server;
  Object.assign(server, { onclose: undefined });
  const close = (): void =>
    void Promise.resolve()
      .then(onclose)
      .catch((error: unknown) => server.onerror?.(error as Error));
  const timer = setTimeout(endHandle, HANDLE_IDLE_MS, handle).unref();
  HANDLED_SESSIONS.set(handle, { id: randomUUID(), caller, call, close, timer });
  const own = [...HANDLED_SESSIONS].filter(([, other]) => other.caller === caller);
  for (const [oldest] of own.slice(0, -MAX_HANDLES)) endHandle(oldest);
  return handle;
}

export function withSessionId(context: ServerContext, sessionId: string): ServerContext {
  const { url, method, headers } = (context.http as { req: Request }).req;
  const request = new Request(url, { method, headers });
  request.headers.set('mcp-session-id', sessionId);
  return { ...context, sessionId, http: { ...context.http, req: request } };
}

export function withHandleArgument(tool: Tool): Tool {
  const description = 'The value that an earlier result gave as `sessionHandle`. Leave it out to start afresh.';
  const properties = { ...tool.inputSchema.properties, sessionHandle: { type: 'string', description } };
  return { ...tool, inputSchema: { ...tool.inputSchema, properties } };
}

export const lacksSession = ({ http, sessionId }: ServerContext): boolean => http?.req !== undefined && !sessionId;

/**
 * Gives these tools a `sessionHandle` argument, for requests that have no session. A call without one starts a session
 * in this process, and its result tells the handle. Only the same caller can use that.
 */
export function withSessionHandles<Instance extends McpServer | McpServer['server']>(
  server: Instance,
  tools: readonly string[] | 'all',
  headers?: string[],
): Instance {
  const protocol = lowLevel(server);

  const isListed = (name: unknown): boolean => tools === 'all' || tools.includes(String(name));
  protocol.use('tools/list', async (request, context, next) => {
    const result = await next(request, context);
    if (!lacksSession(context)) return result;
    const listed = (result as { tools: Tool[] }).tools;
    return { ...result, tools: listed.map((tool) => (isListed(tool.name) ? withHandleArgument(tool) : tool)) };
  });
  protocol.use('tools/call', async (request, context, next) => {
    const { name, arguments: given } = { ...request.params };
    if (!lacksSession(context) || !isListed(name)) return next(request, context);
    const { sessionHandle, ...inputs } = { ...(given as Record<string, unknown>) };
    const [caller, state] = [callerOf(context.http, headers), String(context.mcpReq.requestState())];
    // Models fill an optional argument with an empty text, too.
    const told = Boolean(sessionHandle) && (sessionHandle as string);
    const handle = told || (UNTOLD_HANDLES.get(state) ?? mintHandle(protocol, caller, next));
    const session = HANDLED_SESSIONS.get(handle);
    if (session?.caller !== caller) {
      const text = 'This sessionHandle is unknown or has expired. Leave it out to start afresh.';
      return { content: [{ type: 'text', text }], isError: true };
    }
    session.timer.refresh();
    // The order of the map is that of last use.
    HANDLED_SESSIONS.delete(handle);
    HANDLED_SESSIONS.set(handle, session);
    UNTOLD_HANDLES.delete(state);
    const parameters = { ...request.params, arguments: inputs };
    const result = await session.call({ ...request, params: parameters }, withSessionId(context, session.id));
    if (sessionHandle) return result;
    const { requestState, content } = result;
    if (typeof requestState === 'string') UNTOLD_HANDLES.set(requestState, handle);
    return Array.isArray(content)
      ? { ...result, content: [...(content as unknown[]), { type: 'text', text: `sessionHandle: ${handle}` }] }
      : result;
  });
  return server;
}
