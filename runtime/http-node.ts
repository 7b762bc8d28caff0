import type { IncomingMessage, ServerResponse } from 'node:http';
import {
  NodeStreamableHTTPServerTransport,
  toNodeHandler,
  toWebRequest,
  type NodeIncomingMessageLike,
} from '@modelcontextprotocol/node';
import { isLegacyRequest, type Transport } from '@modelcontextprotocol/server';
import { handlerOf, serverOf, type Served } from './http-connect.js';
import type { HttpOptions } from './http-handler.js';

/** Serves each request on its own, for clients of both eras. Give it its server with `connectHttp`. */
export class StatelessTransport extends NodeStreamableHTTPServerTransport {
  served: Served | undefined = undefined;
  private readonly options: HttpOptions;

  constructor(options: HttpOptions = {}) {
    super(options);
    this.options = options;
  }

  override handleRequest(req: IncomingMessage, res: ServerResponse, body?: unknown): Promise<void> {
    return toNodeHandler(handlerOf(this, this.options), this.options)(req as NodeIncomingMessageLike, res, body);
  }
}

/** Gives an older client its session, and serves a 2026-07-28 request on its own. Give it its server with `connectHttp`. */
export class DualEraTransport extends NodeStreamableHTTPServerTransport {
  served: Served | undefined = undefined;
  private readonly options: HttpOptions;
  private connecting: Promise<void> | undefined;

  constructor(options: HttpOptions = {}) {
    super(options);
    this.options = options;
  }

  override async handleRequest(req: IncomingMessage, res: ServerResponse, parsed?: unknown): Promise<void> {
    const { options } = this;
    if (this.connecting && typeof this.served !== 'function') return super.handleRequest(req, res, parsed);
    const request = await toWebRequest(req as NodeIncomingMessageLike, parsed, options).catch((error: unknown) => {
      res.writeHead((error as { status?: number }).status ?? 400, { connection: 'close' }).end();
    });
    if (!request) return;
    // The body can be read only once, so both paths get it parsed.
    const body: unknown = parsed ?? (await request.json().catch(() => null));
    if (options.legacy || (body !== null && !(await isLegacyRequest(request, body)))) {
      const handler = handlerOf(this, { ...options, legacy: 'reject' });
      return toNodeHandler(handler)(req as NodeIncomingMessageLike, res, body);
    }
    await (this.connecting ??= serverOf(this.served).connect(this as Transport));
    return super.handleRequest(req, res, body);
  }
}
