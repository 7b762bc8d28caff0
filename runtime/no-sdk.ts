export interface RpcError {
  code: number;
  message: string;
  data?: unknown;
}

export interface McpMessage {
  jsonrpc?: string;
  id?: unknown;
  method?: string;
  params?: { _meta?: Record<string, unknown>; requestId?: unknown; [key: string]: unknown };
  result?: Record<string, unknown>;
  error?: RpcError;
}

/** How a server that was written for an older revision serves 2026-07-28. It can go once the server does that itself. */
export interface Translation {
  legacy?: 'reject';
  /** The method that describes the server, and so answers `server/discover`. */
  handshake?: string;
  /** The older revision that the server's own code is shown in place of 2026-07-28. */
  revision?: string;
  /** The handshake looks at the client's name or its capabilities. */
  readsClient?: boolean;
  serverInfo?: unknown;
  /** A header that new clients neither send nor get. */
  sessionHeader?: string;
  /** All the methods, for a server that does not answer an unknown one with -32601. */
  methods?: string[];
  /** The server's methods, other than `initialize` and `ping`, that 2026-07-28 took out. */
  removedMethods?: string[];
  /** By method, the lists that the server's capabilities promise and that it has no code for. */
  emptyLists?: Record<string, Record<string, []>>;
  /** The server's code for a missing resource, which is now -32602. */
  notFoundCode?: number;
  sortTools?: boolean;
  /** The capabilities that new clients are told of in place of the server's own. */
  capabilities?: Record<string, object | undefined>;
  /** The server sets itself up in the handshake, so one is made for a new client. */
  needsHandshake?: boolean;
  /** The helper may be called more than once for the same stream or request. */
  sharesInput?: boolean;
  /** Some code asks `isNewEra`. */
  marksRequests?: boolean;
  takesBatches?: boolean;
  takesLengthFraming?: boolean;
  notifies?: boolean;
  sendsLogs?: boolean;
  sendsChanges?: boolean;
  sendsProgress?: boolean;
  /** The server may answer with an event stream, or wait for what it writes. */
  streams?: boolean;
  writesInParts?: boolean;
  sendsHeaderLists?: boolean;
  compresses?: boolean;
  cacheHints: Record<string, object>;
}

export const NEW_REVISION = '2026-07-28';

export const META_PREFIX = 'io.modelcontextprotocol/';

export const MAX_MESSAGE_LENGTH = 67_108_864;

/** The `id` of an error that answers no request in particular. */
export const NULL_ID: unknown = JSON.parse('null');

export function isJsonObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function parseMessage(text: string): McpMessage {
  try {
    return (JSON.parse(text) ?? {}) as McpMessage;
  } catch {
    return {};
  }
}

/** What a new client says of itself in each request. */
export function envelopeField({ params }: McpMessage, key: string): unknown {
  return params?._meta?.[META_PREFIX + key];
}

export function isFromNewClient(message: McpMessage): boolean {
  return message.method === 'server/discover' || envelopeField(message, 'protocolVersion') !== undefined;
}

/** Whether a message is from a 2026-07-28 client, which has no session. */
export function isNewEraMessage(message: unknown): boolean {
  return isJsonObject(message) && isFromNewClient(message);
}

/** Whether a body holds a request of any revision, or a batch of them. */
export function holdsRequest(body: McpMessage): boolean {
  return [body].flat().some((message?: McpMessage) => message?.jsonrpc && message.method && message.id !== undefined);
}

export function refusalOfOldClient({ params }: McpMessage, version = 'none'): RpcError {
  const { protocolVersion } = { ...params };
  const data = { supported: [NEW_REVISION], requested: protocolVersion ?? version };
  return { code: -32_022, message: `Use protocol ${NEW_REVISION}`, data };
}

export function refusalOf(request: McpMessage): RpcError | undefined {
  const requested = envelopeField(request, 'protocolVersion');
  const client = [envelopeField(request, 'clientCapabilities'), envelopeField(request, 'clientInfo') ?? {}];
  if (typeof requested !== 'string' || !client.every((part) => isJsonObject(part)))
    return { code: -32_602, message: 'Invalid _meta' };
  if (requested !== NEW_REVISION)
    return { code: -32_022, message: 'Unsupported version', data: { supported: [NEW_REVISION], requested } };
  const isRemoved = ['initialize', 'ping'].includes(request.method ?? '');
  return isRemoved ? { code: -32_601, message: 'Method not found' } : undefined;
}

/** Says in the parameters of a handshake what a new client says in `_meta`. */
export function addClientParameters(request: McpMessage): void {
  request.params = {
    ...request.params,
    capabilities: envelopeField(request, 'clientCapabilities'),
    clientInfo: envelopeField(request, 'clientInfo') ?? { name: 'unknown', version: '0' },
  };
}

/** The server's reply to a request, as a new client expects it. */
export function translateReply(request: McpMessage, reply: McpMessage, translation: Translation): McpMessage {
  const { method = '' } = request;
  if (translation.emptyLists?.[method] && reply.error?.code === -32_601) {
    Reflect.deleteProperty(reply, 'error');
    reply.result = translation.emptyLists[method];
  }
  if (translation.notFoundCode && reply.error?.code === translation.notFoundCode) {
    const { uri } = { ...request.params };
    reply.error = { data: { uri }, ...reply.error, code: -32_602 };
  }
  if (!reply.result) return reply;
  const { capabilities, instructions, serverInfo, tools, _meta } = reply.result;
  if (translation.sortTools && method === 'tools/list' && Array.isArray(tools))
    tools.sort((a: { name: string }, b: { name: string }) => (a.name < b.name ? -1 : 1));
  if (translation.capabilities && method === 'server/discover' && isJsonObject(capabilities)) {
    for (const [name, offer] of Object.entries(translation.capabilities))
      if (name in capabilities) capabilities[name] = offer;
  }
  reply.result = {
    resultType: 'complete',
    ...translation.cacheHints[method],
    ...(method === 'server/discover'
      ? { supportedVersions: [NEW_REVISION], capabilities, instructions }
      : reply.result),
    _meta: { [`${META_PREFIX}serverInfo`]: translation.serverInfo ?? serverInfo, ...(_meta as object) },
  };
  return reply;
}

/** A new client gets log messages only at the level that a request of its own asks for. */
export function isUnwantedLog({ method, params }: McpMessage, requests: (McpMessage | undefined)[]): boolean {
  const levels: unknown[] = ['debug', 'info', 'notice', 'warning', 'error', 'critical', 'alert', 'emergency'];
  const wanted = requests.map((request) => levels.indexOf(request && envelopeField(request, 'logLevel')));
  const { level } = { ...params };
  const isWanted = wanted.some((lowest) => lowest >= 0 && lowest <= levels.indexOf(level));
  return method === 'notifications/message' && !isWanted;
}

/** A new client hears of changes only through `subscriptions/listen`, which is not served. */
export function isChangeNotification({ method = '' }: McpMessage): boolean {
  return /^notifications\/\w+\/(list_changed|updated)$/.test(method);
}
