import {
  WebStandardStreamableHTTPServerTransport,
  isLegacyRequest,
  type HandleRequestOptions,
} from '@modelcontextprotocol/server';
import { handlerOf, serverOf, type Served } from './http-connect.js';
import type { HttpOptions } from './http-handler.js';

/** Serves each request on its own, for clients of both eras. Give it its server with `connectHttp`. */
export class WebStatelessTransport extends WebStandardStreamableHTTPServerTransport {
  served: Served | undefined = undefined;
  private readonly options: HttpOptions;

  constructor(options: HttpOptions = {}) {
    super(options);
    this.options = options;
  }

  override handleRequest(request: Request, extra?: HandleRequestOptions): Promise<Response> {
    return handlerOf(this, this.options).fetch(request, extra);
  }
}

/** Gives an older client its session, and serves a 2026-07-28 request on its own. Give it its server with `connectHttp`. */
export class WebDualEraTransport extends WebStandardStreamableHTTPServerTransport {
  served: Served | undefined = undefined;
  private readonly options: HttpOptions;
  private connecting: Promise<void> | undefined;

  constructor(options: HttpOptions = {}) {
    super(options);
    this.options = options;
  }

  override async handleRequest(request: Request, extra?: HandleRequestOptions): Promise<Response> {
    const { options } = this;
    if (this.connecting && typeof this.served !== 'function') return super.handleRequest(request, extra);
    if (options.legacy || !(await isLegacyRequest(request, extra?.parsedBody, options)))
      return handlerOf(this, { ...options, legacy: 'reject' }).fetch(request, extra);
    await (this.connecting ??= serverOf(this.served).connect(this));
    return super.handleRequest(request, extra);
  }
}
