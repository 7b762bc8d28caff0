import type { McpHttpHandler } from '@modelcontextprotocol/server';

/** What a server needs of a Worker's `ExecutionContext`. An OAuth provider puts the caller in `props`. */
export interface WorkerContext {
  props?: unknown;
  waitUntil(promise: Promise<unknown>): void;
}

export type WorkerFetch = (request: Request, environment: unknown, context: unknown) => Promise<Response>;

export interface CorsOptions {
  origin?: string;
  methods?: string;
  headers?: string;
  exposeHeaders?: string;
  maxAge?: number;
}

export interface RouteOptions {
  corsOptions?: CorsOptions;
  /** The Durable Object binding. Only HTTP+SSE uses one. */
  binding?: string;
  transport?: 'streamable-http';
}

/** Answers a preflight, or adds the CORS headers of `agents` to an answer. New clients send two more headers. */
export async function withCors(
  request: Request,
  options: CorsOptions | undefined,
  answer: () => Promise<Response>,
): Promise<Response> {
  const given = request.method === 'OPTIONS' ? new Response() : await answer();
  const response = new Response(given.body, given);
  // As in `agents`, an empty setting counts as none.
  const {
    headers = 'Content-Type, Accept, Authorization, mcp-session-id, mcp-protocol-version',
    methods = 'GET, POST, DELETE, OPTIONS',
    origin = '*',
    exposeHeaders = 'mcp-session-id',
    maxAge = 86_400,
  }: CorsOptions = Object.fromEntries(Object.entries(options ?? {}).filter(([, value]) => value));
  response.headers.set('Access-Control-Allow-Headers', `${headers}, Mcp-Method, Mcp-Name`);
  response.headers.set('Access-Control-Allow-Methods', methods);
  response.headers.set('Access-Control-Allow-Origin', origin);
  response.headers.set('Access-Control-Expose-Headers', exposeHeaders);
  response.headers.set('Access-Control-Max-Age', String(maxAge));
  return response;
}

/** As for `McpAgent`, a path is a URL pattern, and `/` stands for every path. */
export function matchesPath(path: string, { url }: Request): boolean {
  if (!/[*:({]/.test(path)) return path === '/' || path === new URL(url).pathname;
  const pattern: unknown = Reflect.construct(Reflect.get(globalThis as object, 'URLPattern') as () => void, [
    { pathname: path },
  ]);
  return (pattern as RegExp).test(url);
}

export type HandlerFor<Bindings> = (context: WorkerContext, environment: Bindings) => Pick<McpHttpHandler, 'fetch'>;

/** A Worker's handler for one path, in place of what `McpAgent.serve` returned. */
export function workerRoute<Bindings>(
  path: string,
  options: RouteOptions | undefined,
  handlerFor: HandlerFor<Bindings>,
): { fetch: WorkerFetch } {
  return {
    fetch: (request, environment, context) =>
      withCors(request, options?.corsOptions, async () =>
        matchesPath(path, request)
          ? handlerFor(context as WorkerContext, environment as Bindings).fetch(request)
          : new Response('Not found', { status: 404 }),
      ),
  };
}

export interface WorkerHandlerOptions {
  /** The default is `/mcp`. An empty one stands for every path. */
  route?: string;
  corsOptions?: CorsOptions;
}

/** The path and the CORS headers that `createMcpHandler` of `agents` put in front of a server. */
export function workerHandler(handler: Pick<McpHttpHandler, 'fetch'>, options: WorkerHandlerOptions = {}): WorkerFetch {
  const { route = '/mcp', corsOptions } = options;
  return async (request) =>
    route && new URL(request.url).pathname !== route
      ? new Response('Not Found', { status: 404 })
      : withCors(request, corsOptions, () => handler.fetch(request));
}
