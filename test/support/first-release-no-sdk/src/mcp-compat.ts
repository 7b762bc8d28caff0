// Helpers for MCP 2026-07-28, written by mcp-migrate. This file is yours: edit it, and delete what you stop using.

import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';

export type HeaderReader = (name: string) => string | undefined;

/** One HTTP request that is answered by the rules of 2026-07-28. */
export interface NewEraExchange {
  request: RpcMessage;
  refusal: RpcError | undefined;
  /** The body that the server's own code gets, where that is not what the client sent. */
  substitute: RpcMessage | undefined;
  /** The same for headers. Undefined takes one out. */
  headers: [string, string | undefined][];
  options: EraOptions;
}

export type NodeRequest = IncomingMessage & { body?: unknown };

/** How a server that answers JSON-RPC itself serves 2026-07-28 clients. */
export interface EraOptions {
  /** The method whose result describes the server. It also answers `server/discover`, which is the default. */
  handshake?: string;
  /** The older revision that the server's own code is shown in place of 2026-07-28. */
  revision?: string;
  /** A header that new clients neither send nor get. */
  sessionHeader?: string;
  /** By method. A result with no entry may not be kept. */
  cacheHints?: Record<string, { ttlMs: number; cacheScope: 'public' | 'private' }>;
  /** All the methods, for a server that does not answer an unknown one with -32601. */
  methods?: string[];
  /** Lists that the server's capabilities promise, and that it has no code for. */
  emptyLists?: string[];
  toolOrder?: 'name' | 'source';
  legacy?: 'keep' | 'reject';
}

export interface RpcError {
  code: number;
  message: string;
  data?: unknown;
}

export interface RpcMessage {
  jsonrpc?: string;
  id?: unknown;
  method?: string;
  params?: Record<string, unknown>;
  result?: Record<string, unknown>;
  error?: RpcError;
}

export const MAX_REQUEST_BYTES = 4 * 1024 * 1024;

export const newEraRequests = new WeakSet<object>();

/** Whether an HTTP request is from a 2026-07-28 client, which has no session. */
export function isNewEra(request: object): boolean {
  return newEraRequests.has(request);
}

export function namesNewRevision(header: HeaderReader): boolean {
  const version = header('mcp-protocol-version') ?? '';
  return /^\d{4}-\d\d-\d\d$/.test(version) && version >= NEW_REVISION;
}

/** Whether to look at the body first. With none of the new headers, only a small one is worth the wait. */
export function mayBeNewEra(method: string | undefined, header: HeaderReader, options: EraOptions): boolean {
  if (method !== 'POST') return false;
  if (namesNewRevision(header)) return true;
  const isExpected = options.legacy === 'reject' || header('mcp-method') !== undefined;
  return /json/i.test(header('content-type') ?? '') && (isExpected || Number(header('content-length')) <= 65_536);
}

export function decodeHeader(value: string | undefined): string | undefined {
  const encoded = /^=\?base64\?(.*)\?=$/.exec(value ?? '')?.[1];
  if (encoded === undefined) return value;
  try {
    const bytes = atob(encoded);
    const escaped = bytes.replace(/[^]/g, (byte) => `%${byte.charCodeAt(0).toString(16).padStart(2, '0')}`);
    return btoa(bytes) === encoded ? decodeURIComponent(escaped) : undefined;
  } catch {
    return undefined;
  }
}

export function httpRefusal(body: unknown, header: HeaderReader, options: EraOptions): RpcError | undefined {
  const request = asRpcMessage(body);
  const { id, method = '', params } = request;
  const version = header('mcp-protocol-version');
  if (id === undefined && method.startsWith('notifications/')) return undefined;
  if (!isNewEraMessage(body) && !namesNewRevision(header)) {
    return unsupportedVersion(params?.['protocolVersion'] ?? version ?? '2025-03-26');
  }
  const invalid = envelopeError(body);
  if (invalid && invalid.code !== -32022) return invalid;
  const mismatch = (name: string): RpcError => ({ code: -32020, message: `${name} does not match the body` });
  if (version !== metaField(body, 'protocolVersion')) return mismatch('MCP-Protocol-Version');
  if (invalid) return invalid;
  if (header('mcp-method') !== method) return mismatch('Mcp-Method');
  const isNamed = /^(tools\/call|prompts\/get|resources\/read)$/.test(method);
  const name = params?.[method === 'resources/read' ? 'uri' : 'name'];
  if (isNamed && decodeHeader(header('mcp-name')) !== name) return mismatch('Mcp-Name');
  return methodError(request, options);
}

/** Undefined for a request that is left as it is. */
export function exchangeFor(body: unknown, header: HeaderReader, options: EraOptions): NewEraExchange | undefined {
  const isOld = !isNewEraMessage(body) && !namesNewRevision(header);
  const request = asRpcMessage(body);
  const isCall = isRpcCall(body) || (!isOld && typeof request.method === 'string');
  if (!isCall || (isOld && options.legacy !== 'reject')) return undefined;
  const refusal = httpRefusal(body, header, options);
  // A refused request goes on as a ping, so that the server's guards speak first and its CORS headers are set.
  const ping = { jsonrpc: '2.0', id: 1, method: 'ping', params: { _meta: request.params?.['_meta'] } };
  const handshake = request.method === 'server/discover' ? handshakeFor(request, options) : undefined;
  // A compressed reply could not be translated.
  const headers: NewEraExchange['headers'] = [['accept-encoding', undefined]];
  if (options.revision) headers.push(['mcp-protocol-version', options.revision]);
  if (options.sessionHeader) headers.push([options.sessionHeader, undefined]);
  return { request, refusal, substitute: refusal ? ping : handshake, headers, options };
}

/** Translates a response, be it JSON or an event stream. The status and the type are final once there is text. */
export class HttpReply {
  status: number;
  type: string;
  isOver = false;
  private hasBegun = false;
  private held = '';
  private readonly decoder = new TextDecoder();
  private readonly exchange: NewEraExchange;

  constructor(exchange: NewEraExchange, status: number, type: string) {
    this.exchange = exchange;
    this.status = status;
    this.type = type;
  }

  /** Takes the next part of the body, and gives what can be sent now. */
  take(chunk: string | Uint8Array, isLast: boolean): string {
    if (this.isOver) return '';
    this.held += typeof chunk === 'string' ? chunk : this.decoder.decode(chunk, { stream: true });
    if (this.held.length > MAX_MESSAGE_LENGTH) throw new RangeError('The reply is too long');
    if (this.exchange.refusal || !this.type.includes('event-stream')) {
      return isLast || this.type.includes('event-stream') ? this.whole(this.held) : '';
    }
    const events = this.held.split(/\r?\n\r?\n/);
    this.held = isLast ? '' : (events.pop() ?? '');
    const text = events.map((event) => (this.isOver || event === '' ? '' : this.event(event))).join('');
    if (isLast) this.isOver = true;
    return text;
  }

  /** The last text of the response: the reply as plain JSON, with the status that the revision gives it. */
  private finish(reply: RpcMessage, status: number): string {
    const { request, options } = this.exchange;
    const translated = newEraReply(request, reply, options);
    // Servers also use -32601 for an unknown tool, which is no reason for a 404.
    const lacksMethod = translated.error?.code === -32601 && request.method !== 'tools/call';
    this.status = lacksMethod ? 404 : reply.error && translated.result ? 200 : status;
    this.type = 'application/json';
    this.isOver = true;
    return JSON.stringify(translated);
  }

  private whole(text: string): string {
    const { request, refusal } = this.exchange;
    const reply = asRpcMessage(tryParseJson(text));
    const passedGuards = this.status < 300 || this.status === 400 || this.status >= 500 || reply.error?.code === -32601;
    this.isOver = true;
    if (refusal && passedGuards) return this.finish(errorReply(request, refusal), 400);
    const isReply = reply.jsonrpc !== undefined && !/^40[13]$/.test(String(this.status));
    return isReply && !refusal ? this.finish(reply, this.status) : text;
  }

  private event(event: string): string {
    const { request, options } = this.exchange;
    const data = event.split(/\r?\n/).filter((line) => line.startsWith('data:'));
    const message = asRpcMessage(tryParseJson(data.map((line) => line.slice('data:'.length)).join('\n')));
    if (!isForNewClient(message, [request]) || (data.length > 0 && !message.jsonrpc)) return '';
    if (message.error && !this.hasBegun) return this.finish(message, this.status);
    this.hasBegun = true;
    if (!message.result && !message.error) return `${event}\n\n`;
    this.isOver = true;
    return `event: message\ndata: ${JSON.stringify(newEraReply(request, message, options))}\n\n`;
  }
}

/** The headers of the server's response that are not true of the translated one. */
export function staleHeaders({ options }: NewEraExchange): string[] {
  return ['content-length', 'etag', ...(options.sessionHeader ? [options.sessionHeader] : [])];
}

/** Puts `serve` before a handler. Its type is left open, so that its parameters are still inferred from where it goes. */
export function interpose<Handler, Args>(
  handler: Handler,
  serve: (args: Args, next: () => unknown) => unknown,
): Handler {
  return new Proxy(handler as Handler & object, {
    apply: (target, self, args) => serve(args as Args, () => Reflect.apply(target as () => void, self, args)),
  });
}

/** Reads the body, and puts it back for the server's own code. Undefined if it is too long. */
export function peekNodeBody(req: IncomingMessage): Promise<string | undefined> {
  return new Promise((resolve) => {
    const chunks: string[] = [];
    let size = 0;
    const take = (): boolean => {
      while (req.readableLength > 0) {
        const chunk = Buffer.from(req.read()).toString('latin1');
        chunks.push(chunk);
        size += chunk.length;
      }
      const length = req.headers['content-length'];
      if (size <= MAX_REQUEST_BYTES && (length ? size < Number(length) : !req.complete)) return false;
      const body = Buffer.from(chunks.join(''), 'latin1');
      req.off('readable', take).unshift(body);
      resolve(size > MAX_REQUEST_BYTES ? undefined : body.toString());
      return true;
    };
    if (take()) return;
    // With a read under way, the listener does not end an empty stream.
    req.read(0);
    req.on('readable', take);
  });
}

export function replaceNodeBody(req: NodeRequest, body: object): void {
  const text = JSON.stringify(body);
  req.headers['content-length'] = String(Buffer.byteLength(text));
  if (req.readable) {
    req.read();
    req.unshift(text);
  } else {
    req.body = typeof req.body === 'string' ? text : Buffer.isBuffer(req.body) ? Buffer.from(text) : body;
  }
}

/** Holds back the head of the response until the reply shows what its status must be. */
export function translateNodeResponse(res: ServerResponse, exchange: NewEraExchange): void {
  const { writeHead, flushHeaders } = res;
  const write = res.write.bind(res);
  const end = res.end.bind(res);
  let reply: HttpReply | undefined;
  const send = (args: unknown[], isLast: boolean): boolean => {
    const [chunk] = args;
    const done = args.find((arg) => typeof arg === 'function') as (() => void) | undefined;
    if (!reply) reply = new HttpReply(exchange, res.statusCode, String(res.getHeader('content-type') ?? ''));
    const wasOver = reply.isOver;
    const text = reply.take(typeof chunk === 'string' || chunk instanceof Uint8Array ? chunk : '', isLast);
    if (wasOver || (text === '' && !reply.isOver)) {
      if (done) process.nextTick(done);
      return true;
    }
    if (!res.headersSent) {
      Object.assign(res, { writeHead, flushHeaders, statusCode: reply.status });
      for (const name of staleHeaders(exchange)) res.removeHeader(name);
      if (reply.type) res.setHeader('content-type', reply.type);
    }
    return reply.isOver ? Boolean(end(text, done)) : write(text, done);
  };
  Object.assign(res, {
    writeHead(status: number, ...rest: (string | OutgoingHttpHeaders | string[] | undefined)[]) {
      const headers = rest.find((arg) => typeof arg === 'object') ?? {};
      const list = (Array.isArray(headers) ? headers : Object.entries(headers)).flat();
      for (let index = 0; index < list.length; index += 2) res.setHeader(String(list[index]), list[index + 1] ?? '');
      res.statusCode = status;
      return res;
    },
    flushHeaders: () => undefined,
    write: (...args: unknown[]) => send(args, false),
    end(...args: unknown[]) {
      send(args, true);
      return res;
    },
  });
}

export function parsedNodeBody(req: NodeRequest): unknown {
  return typeof req.body === 'string' || Buffer.isBuffer(req.body) ? tryParseJson(String(req.body)) : req.body;
}

export function serveNodeEras(
  req: NodeRequest,
  res: ServerResponse,
  options: EraOptions,
  next: () => unknown,
): unknown {
  const header = (name: string): string | undefined => req.headers?.[name]?.toString();
  if (isNewEra(req) || !mayBeNewEra(req.method, header, options)) return next();
  const serve = (body: unknown): unknown => {
    const exchange = exchangeFor(body, header, options);
    if (!exchange) return next();
    newEraRequests.add(req);
    for (const [name, value] of exchange.headers) {
      if (value === undefined) delete req.headers[name];
      else req.headers[name] = value;
    }
    if (exchange.substitute) replaceNodeBody(req, exchange.substitute);
    translateNodeResponse(res, exchange);
    return next();
  };
  if (!req.readable) return serve(parsedNodeBody(req));
  // Node drains a request that nobody reads, but not one that was peeked at.
  res.once('finish', () => req.resume());
  return peekNodeBody(req).then((text) => {
    if (text !== undefined) return serve(tryParseJson(text));
    return namesNewRevision(header) ? res.writeHead(413, { connection: 'close' }).end() : next();
  });
}

/** Lets a Node request handler serve 2026-07-28 clients. It gets their requests as it would an older client's. */
export function withNodeEras<Handler>(handler: Handler, options: EraOptions): Handler {
  return interpose(handler, ([req, res]: [NodeRequest, ServerResponse], next) =>
    serveNodeEras(req, res, options, next),
  );
}

export const NEW_REVISION = '2026-07-28';

export const META_PREFIX = 'io.modelcontextprotocol/';

export const MAX_MESSAGE_LENGTH = 64 * 1024 * 1024;

export function isJsonObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function asRpcMessage(value: unknown): RpcMessage {
  return isJsonObject(value) ? value : {};
}

/** What a new client says of itself in the `_meta` of each request. */
export function metaField(message: unknown, key: string): unknown {
  const meta = asRpcMessage(message).params?.['_meta'];
  return isJsonObject(meta) ? meta[META_PREFIX + key] : undefined;
}

export function isNewEraMessage(message: unknown): boolean {
  if (Array.isArray(message)) return message.some((part) => metaField(part, 'protocolVersion') !== undefined);
  return metaField(message, 'protocolVersion') !== undefined || asRpcMessage(message).method === 'server/discover';
}

/** Whether a body holds a request or a notification, or a batch of them. */
export function isRpcCall(body: unknown): boolean {
  const messages: unknown[] = Array.isArray(body) ? body : [body];
  return messages.map(asRpcMessage).some(({ jsonrpc, method }) => jsonrpc && typeof method === 'string');
}

export function unsupportedVersion(requested: unknown): RpcError {
  const message = `Unsupported protocol version: ${JSON.stringify(requested)}. Use ${NEW_REVISION}.`;
  return { code: -32022, message, data: { supported: [NEW_REVISION], requested } };
}

export function envelopeError(body: unknown): RpcError | undefined {
  if (Array.isArray(body)) return { code: -32600, message: `Revision ${NEW_REVISION} has no batches` };
  const version = metaField(body, 'protocolVersion');
  const client = metaField(body, 'clientInfo') ?? {};
  if (typeof version !== 'string' || !isJsonObject(metaField(body, 'clientCapabilities')) || !isJsonObject(client)) {
    return { code: -32602, message: `_meta needs a valid ${META_PREFIX}protocolVersion and clientCapabilities` };
  }
  return version === NEW_REVISION ? undefined : unsupportedVersion(version);
}

/** Refuses the methods that 2026-07-28 took out, and those that the server does not have. */
export function methodError({ method = '' }: RpcMessage, options: EraOptions): RpcError | undefined {
  if (method === 'server/discover') return undefined;
  const isRemoved = method === options.handshake || /^(ping|logging\/setLevel|resources\/(un)?subscribe)$/.test(method);
  const isUnknown = options.methods && !options.methods.includes(method);
  return isRemoved || isUnknown ? { code: -32601, message: 'Method not found' } : undefined;
}

export function errorReply(request: unknown, error: RpcError): RpcMessage {
  return { jsonrpc: '2.0', id: asRpcMessage(request).id ?? null, error };
}

/** The request that makes the server describe itself to this client. */
export function handshakeFor(request: RpcMessage, options: EraOptions): RpcMessage {
  const params = {
    protocolVersion: options.revision ?? '2025-11-25',
    capabilities: metaField(request, 'clientCapabilities'),
    clientInfo: metaField(request, 'clientInfo') ?? { name: 'unknown', version: '0' },
    _meta: request.params?.['_meta'],
  };
  return { ...request, method: options.handshake ?? 'server/discover', params };
}

/** New clients get changes only through `subscriptions/listen`, which is not served, so none are promised. */
export function discoveryFrom({ capabilities, serverInfo, instructions }: Record<string, unknown>): object {
  const offers = Object.entries(isJsonObject(capabilities) ? capabilities : {}).map(([name, offer]) => {
    const hasChanges = /^(tools|prompts|resources)$/.test(name) && offer;
    return [name, hasChanges ? {} : offer];
  });
  return {
    supportedVersions: [NEW_REVISION],
    capabilities: { ...Object.fromEntries(offers), tasks: undefined },
    instructions,
    _meta: { [`${META_PREFIX}serverInfo`]: serverInfo },
  };
}

/** The server's reply to a request, as a new client expects it. */
export function newEraReply(request: RpcMessage, reply: RpcMessage, options: EraOptions): RpcMessage {
  const { method = '' } = request;
  const { result, error } = reply;
  if (error?.code === -32601 && options.emptyLists?.includes(method)) {
    const key = method === 'resources/templates/list' ? 'resourceTemplates' : method.replace('/list', '');
    return newEraReply(request, { jsonrpc: '2.0', id: reply.id, result: { [key]: [] } }, options);
  }
  if (error?.code === -32002) {
    const uri = request.params?.['uri'];
    return { ...reply, error: { ...(uri !== undefined && { data: { uri } }), ...error, code: -32602 } };
  }
  if (error || !isJsonObject(result)) return reply;
  const isCacheable = /^(server\/discover|(tools|prompts|resources|resources\/templates)\/list|resources\/read)$/;
  const hint = isCacheable.test(method) && (options.cacheHints?.[method] ?? { ttlMs: 0, cacheScope: 'private' });
  const content = method === 'server/discover' ? discoveryFrom(result) : result;
  const complete: Record<string, unknown> = { resultType: 'complete', ...hint, ...content };
  if (method === 'tools/list' && options.toolOrder !== 'source' && Array.isArray(result['tools'])) {
    complete['tools'] = [...result['tools']].sort((a, b) => (a.name < b.name ? -1 : a.name > b.name ? 1 : 0));
  }
  return { ...reply, result: complete };
}

/** A new client hears of no changes, and gets log messages only at the level that a request of its own asks for. */
export function isForNewClient({ method = '', params }: RpcMessage, requests: RpcMessage[]): boolean {
  if (method !== 'notifications/message') return !/^notifications\/\w+\/(list_changed|updated)$/.test(method);
  const levels: unknown[] = ['debug', 'info', 'notice', 'warning', 'error', 'critical', 'alert', 'emergency'];
  const wanted = requests.map((request) => levels.indexOf(metaField(request, 'logLevel')));
  return wanted.some((level) => level >= 0 && level <= levels.indexOf(params?.['level']));
}
