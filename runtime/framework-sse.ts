import { parseJSONRPCMessage, type McpServer, type Transport } from '@modelcontextprotocol/server';
import { StatelessAgent } from './framework-agent.js';
import { matchesPath, withCors, type RouteOptions, type WorkerContext, type WorkerFetch } from './framework-worker.js';

export interface SessionNamespace {
  idFromName(name: string): unknown;
  get(id: unknown): { fetch(request: Request): Promise<Response> };
}

/** Runs the `init` that an agent's own class declares, and gives its server. */
export async function startAgent(agent: object): Promise<McpServer | McpServer['server']> {
  const parts = agent as { init(): Promise<void>; server: Promise<McpServer | McpServer['server']> };
  await parts.init();
  return parts.server;
}

/** A `StatelessAgent` that still serves old clients of HTTP+SSE. Each of their streams is held by a Durable Object. */
export abstract class SseAgent<
  Bindings = unknown,
  State = unknown,
  Properties = Record<string, unknown>,
> extends StatelessAgent<Bindings, State, Properties> {
  #session: Transport | undefined;

  static serveSSE(path: string, { binding = 'MCP_OBJECT', corsOptions }: RouteOptions = {}): { fetch: WorkerFetch } {
    const relay: WorkerFetch = async (request, environment, context) => {
      const opens = request.method === 'GET' && matchesPath(path, request);
      if (!opens && !(request.method === 'POST' && matchesPath(`${path}/message`, request)))
        return new Response('Not Found', { status: 404 });
      const url = new URL(request.url);
      const sessionId = opens ? crypto.randomUUID() : url.searchParams.get('sessionId');
      if (!sessionId) return new Response('Missing sessionId', { status: 400 });
      const namespace = (environment as Record<string, SessionNamespace>)[binding];
      if (!namespace) throw new Error(`No Durable Object is bound as ${binding}`);
      const session = namespace.get(namespace.idFromName(`sse:${sessionId}`));
      if (!opens) return session.fetch(request);
      url.pathname = `${path}/message`;
      url.searchParams.set('sessionId', sessionId);
      const body = JSON.stringify({ endpoint: url.pathname + url.search, props: (context as WorkerContext).props });
      // No client's PUT is passed on, so no client can choose its own `props`.
      return session.fetch(new Request(url.href, { method: 'PUT', body }));
    };
    return {
      fetch: (request, environment, context) =>
        withCors(request, corsOptions, () => relay(request, environment, context)),
    };
  }

  static mount(path: string, options?: RouteOptions): { fetch: WorkerFetch } {
    return SseAgent.serveSSE(path, options);
  }

  /** What the Durable Object gets from `serveSSE`. */
  async fetch(request: Request): Promise<Response> {
    if (request.method === 'PUT') return this.#open((await request.json()) as { endpoint: string; props: Properties });
    const message = await request
      .json()
      .then(parseJSONRPCMessage)
      .catch(() => false as const);
    if (!this.#session) return new Response('Session not found', { status: 404 });
    if (!message) return new Response('Invalid message', { status: 400 });
    this.#session.onmessage?.(message, { request });
    return new Response('Accepted', { status: 202 });
  }

  async #open({ endpoint, props }: { endpoint: string; props: Properties }): Promise<Response> {
    const { readable, writable } = new TransformStream();
    const writer = writable.getWriter();
    const emit = (event: string, data: string): Promise<void> => {
      writer.write(new TextEncoder().encode(`event: ${event}\ndata: ${data}\n\n`)).catch(() => {
        // The client has gone.
      });
      return Promise.resolve();
    };
    const session: Transport = {
      start: () => emit('endpoint', endpoint),
      send: (message) => emit('message', JSON.stringify(message)),
      close: () => writer.close(),
    };
    const end = (): void => {
      this.#session = undefined;
      session.onclose?.();
    };
    writer.closed.then(end, end);
    this.props = props;
    const server = await startAgent(this);
    await server.connect(session);
    this.#session = session;
    return new Response(readable, { headers: { 'Content-Type': 'text/event-stream', 'Cache-Control': 'no-cache' } });
  }
}
