import {
  MAX_MESSAGE_LENGTH,
  NEW_REVISION,
  NULL_ID,
  addClientParameters,
  envelopeField,
  holdsRequest,
  isChangeNotification,
  isFromNewClient,
  isNewEraMessage,
  isUnwantedLog,
  parseMessage,
  refusalOf,
  refusalOfOldClient,
  translateReply,
  type McpMessage,
  type RpcError,
  type Translation,
} from './no-sdk.js';

export type HeaderReader = (name: string) => string | undefined;

/** Gives the status and the JSON that a new client gets. Undefined for a response that stands, such as a guard's. */
export type ReplyTranslator = (status: number, text: string) => [number, string] | undefined;

export const MAX_REQUEST_BYTES = 4_194_304;

export const newEraRequests: WeakSet<object> = new WeakSet();

/** Whether an HTTP request is from a 2026-07-28 client, which has no session. */
export function isNewEra(request: object): boolean {
  return newEraRequests.has(request);
}

/** Whether to look at the body first. With none of the new headers, only a small one is worth the wait. */
export function isWorthReading(method: string | undefined, header: HeaderReader, translation: Translation): boolean {
  if (method !== 'POST') return false;
  if (header('mcp-protocol-version') === NEW_REVISION || header('mcp-method') !== undefined) return true;
  const isJson = /json/i.test(header('content-type') ?? '');
  return isJson && (translation.legacy === 'reject' || Number(header('content-length')) <= 65_536);
}

/** A gateway may act on the headers alone, so they have to say what the body says. */
export function headerMismatch(request: McpMessage, header: HeaderReader): RpcError | undefined {
  const { method = '', params } = request;
  let name = params?.[method === 'resources/read' ? 'uri' : 'name'];
  if (typeof name === 'string' && header('mcp-name')?.startsWith('=?base64?'))
    name = `=?base64?${btoa(Array.from(new TextEncoder().encode(name), (byte) => String.fromCodePoint(byte)).join(''))}?=`;
  const agrees =
    header('mcp-protocol-version') === envelopeField(request, 'protocolVersion') &&
    header('mcp-method') === method &&
    (header('mcp-name') === name || !['tools/call', 'prompts/get', 'resources/read'].includes(method));
  return agrees ? undefined : { code: -32_020, message: 'The headers do not match the body' };
}

/** Makes a new client's message what an older client would have sent. Undefined for one that is left as it is. */
export function translateBody(
  body: unknown,
  header: HeaderReader,
  translation: Translation,
): ReplyTranslator | undefined {
  const message = (body ?? {}) as McpMessage;
  const request = { ...message };
  const { id, method } = request;
  const isNew = isFromNewClient(request) || header('mcp-protocol-version') === NEW_REVISION;
  let refusal: RpcError | undefined;
  if (translation.legacy && !isNew && holdsRequest(message))
    refusal = refusalOfOldClient(request, header('mcp-protocol-version'));
  else if (translation.takesBatches && Array.isArray(body) && (isNew || body.some((part) => isNewEraMessage(part))))
    refusal = { code: -32_600, message: 'Batches are not supported' };
  else if (!isNew || typeof method !== 'string') return undefined;
  else if (id !== undefined || !method.startsWith('notifications/')) {
    refusal = refusalOf(request);
    if (refusal?.code !== -32_602) refusal = headerMismatch(request, header) ?? refusal;
    if (translation.removedMethods?.includes(method) && !refusal)
      refusal = { code: -32_601, message: 'Method not found' };
    if (translation.methods && !translation.methods.includes(method) && !refusal)
      refusal = { code: -32_601, message: 'Method not found' };
  }
  if (translation.revision && method === 'server/discover')
    message.params = { ...message.params, protocolVersion: translation.revision };
  if (translation.readsClient && method === 'server/discover') addClientParameters(message);
  if (translation.handshake && method === 'server/discover') message.method = translation.handshake;
  // A refused request goes on as a ping, so that the server's guards speak first.
  if (refusal) Object.assign(message, { method: 'ping', params: { _meta: request.params?._meta } });
  if (translation.takesBatches && Array.isArray(body))
    body.splice(0, body.length, { jsonrpc: '2.0', id: 1, method: 'ping' });

  return (status, text): ReturnType<ReplyTranslator> => {
    const given = parseMessage(text);
    if (translation.sendsLogs && isUnwantedLog(given, [request])) return [status, ''];
    if (translation.sendsChanges && isChangeNotification(given)) return [status, ''];
    const isDenied = status > 400 && status < 500 && !(status === 404 && given.error);
    if (isDenied || !(refusal || given.jsonrpc)) return undefined;
    const reply = refusal
      ? { jsonrpc: '2.0', id: id ?? NULL_ID, error: refusal }
      : translateReply(request, given, translation);
    // Servers also use -32601 for an unknown tool, which is no reason for a 404.
    const json = JSON.stringify(reply);
    if (reply.error?.code === -32_601 && method !== 'tools/call') return [404, json];
    if (refusal) return [400, json];
    return [reply.error ? status : 200, json];
  };
}

/** Whether a translated body is not the one that the client sent. Any other keeps its bytes, which may be signed. */
export function isSubstitute(body: unknown): boolean {
  return /^(initialize|server\/discover|ping)$/.test(String((body as McpMessage).method));
}

/** What can be sent of an event stream now. */
export interface EventsPart {
  text: string;
  /** A reply that no event came before. It is sent as plain JSON, which can have the status that the revision asks for. */
  soleReply: string | undefined;
  isOver: boolean;
}

/** Takes the chunks of an event stream, and translates it up to the reply. */
export function eventTranslator(
  request: McpMessage,
  translate: ReplyTranslator,
): (chunk: string | Uint8Array, isLast: boolean) => EventsPart {
  const decoder = new TextDecoder();
  let held = '';
  let hasBegun = false;
  return (chunk, isLast) => {
    // What the server makes of the ping that stands for a refused request does not matter.
    if (request.method === 'ping') return { text: '', soleReply: '', isOver: true };
    held += typeof chunk === 'string' ? chunk : decoder.decode(chunk, { stream: true });
    if (held.length > MAX_MESSAGE_LENGTH) throw new RangeError('The reply is too long');
    const events = held.split(/\r?\n\r?\n/);
    held = isLast ? '' : (events.pop() ?? '');
    let text = '';
    for (const event of events.filter(Boolean)) {
      const data = (event.match(/(?<=(^|\n)data:)[^\r\n]*/g) ?? []).join('\n');
      const message = parseMessage(data);
      const json = translate(200, data)?.[1] ?? '';
      if (data !== '' && !json) continue;
      if (message.result || message.error) {
        if (!hasBegun) return { text, soleReply: data, isOver: true };
        return { text: `${text}data: ${json}\n\n`, soleReply: undefined, isOver: true };
      }
      hasBegun = true;
      text += `${event}\n\n`;
    }
    return { text, soleReply: undefined, isOver: isLast };
  };
}

/** Puts `serve` before a handler. Its type is left open, so that its parameters are still inferred from where it goes. */
export function interpose<Handler, Inputs>(
  handler: Handler,
  serve: (inputs: NonNullable<Inputs>, next: () => unknown) => unknown,
): Handler {
  return new Proxy(handler as Handler & object, {
    apply: (target, self, inputs) =>
      serve(inputs as NonNullable<Inputs>, () => Reflect.apply(target as () => void, self, inputs)),
  });
}
