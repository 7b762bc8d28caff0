import type { Readable } from 'node:stream';
import {
  MAX_MESSAGE_LENGTH,
  NULL_ID,
  addClientParameters,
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

export function toLine(message: McpMessage): string {
  return `${JSON.stringify(message)}\n`;
}

/** Takes the chunks of a stream, with null for its end, and gives the lines that are whole so far, translated. */
export function lineByLine(translate: (message: McpMessage, line: string) => string) {
  const decoder = new TextDecoder();
  let held = '';
  return (chunk: Uint8Array | string | null): string => {
    const text = decoder.decode(Buffer.from(chunk ?? ''), { stream: true });
    const end = text.lastIndexOf('\n') + 1;
    if (end === 0 && chunk !== null && held.length < MAX_MESSAGE_LENGTH) {
      held += text;
      return '';
    }
    const lines = held + text.slice(0, end);
    held = text.slice(end);
    return lines
      .split(/(?<=\n)/)
      .map((line) => translate(parseMessage(line), line))
      .join('');
  };
}

/** Progress is not reported for a request that is cancelled or answered. */
export function isStaleProgress({ method, params }: McpMessage, requests: (McpMessage | undefined)[]): boolean {
  const { progressToken } = { ...params };
  const isItsOwn = ({ progressToken: token }: Record<string, unknown> = {}): boolean => token === progressToken;
  return method === 'notifications/progress' && !requests.some((request) => request && isItsOwn(request.params?._meta));
}

/** A new client makes no handshake, so this makes one for it, once. It takes whole lines. */
export function supplyHandshake(input: Readable, translation: Translation): void {
  const push = input.push.bind(input);
  const write = process.stdout.write.bind(process.stdout);
  const ownId = Number.MAX_SAFE_INTEGER;
  let description: McpMessage | undefined;
  /** Input that waits for the description. Null is its end. */
  let waiting: (string | null)[] | undefined;
  let isReady = !translation.handshake;
  let oldHandshakeId: unknown;

  const toServer = (line: string | null): boolean => {
    const request = parseMessage(line ?? '');
    const isHandshake = request.method === 'initialize' || request.method === 'server/discover';
    if (waiting) {
      waiting.push(line);
      return false;
    }
    if (request.id === undefined || !isFromNewClient(request)) {
      if (isHandshake) oldHandshakeId = request.id;
      return push(line);
    }
    if (!description) {
      waiting = [line];
      const method = translation.handshake ?? 'server/discover';
      const parameters = { protocolVersion: translation.revision, _meta: { ...request.params?._meta } };
      const handshake = { jsonrpc: '2.0', id: ownId, method, params: parameters };
      addClientParameters(handshake);
      return push(toLine(handshake));
    }
    if (isHandshake || !description.result) {
      process.stdout.write(toLine({ ...description, id: request.id }));
      return true;
    }
    if (!isReady) push(toLine({ jsonrpc: '2.0', method: 'notifications/initialized' }));
    isReady = true;
    return push(line);
  };
  const resume = (): void => {
    const lines = waiting ?? [];
    waiting = undefined;
    for (const line of lines) toServer(line);
    // Input was paused while lines waited, and an empty chunk makes the stream read again.
    if (lines.every((line) => typeof line === 'string')) push('');
  };
  const toClient = (line: string): string => {
    const reply = parseMessage(line);
    const { id, method, result, error } = reply;
    if (method || id === undefined || (id !== ownId && id !== oldHandshakeId)) return line;
    oldHandshakeId = undefined;
    if (result && id !== ownId) isReady = true;
    const { serverInfo } = { ...result };
    if (result) translation.serverInfo = serverInfo;
    if (result || id === ownId) description = reply;
    if (id === ownId) setImmediate(resume);
    // A client may probe and then fall back, and some servers refuse a second handshake.
    const isRepeat = description?.result && /already/i.test(error?.message ?? '');
    if (id === ownId) return '';
    return isRepeat ? toLine({ ...description, id }) : line;
  };

  input.push = (chunk: unknown) => {
    if (typeof chunk !== 'string') return chunk ? push(chunk) : toServer(chunk as null);
    return (
      chunk
        .split(/(?<=\n)/)
        .map((line) => toServer(line))
        .every(Boolean) && push('')
    );
  };
  process.stdout.write = (chunk: unknown, ...rest: unknown[]) => {
    const text =
      typeof chunk === 'string' && (waiting || oldHandshakeId !== undefined)
        ? chunk
            .split(/(?<=\n)/)
            .map((line) => toClient(line))
            .join('')
        : chunk;
    return write(text as string, ...(rest as []));
  };
}

export const translatedInputs: WeakSet<object> = new WeakSet();

/**
 * Lets the code that reads this stream, and answers on stdout, serve 2026-07-28 clients.
 * It hooks `input.push` and `process.stdout.write`, so it works however the two are read and written.
 */
export function translateStdio<Input extends Readable>(input: Input, translation: Translation): Input {
  if (translation.sharesInput && translatedInputs.has(input)) return input;
  if (translation.sharesInput) translatedInputs.add(input);
  if (translation.needsHandshake) supplyHandshake(input, translation);
  const push = input.push.bind(input);
  const write = process.stdout.write.bind(process.stdout);
  /** A new client's requests that have no reply yet. Undefined for one that is cancelled. */
  const open = new Map<unknown, McpMessage | undefined>();
  // A client may probe, and then fall back.
  let isNewClient = false;

  const refuse = (id: unknown, error: RpcError): string => {
    write(toLine({ jsonrpc: '2.0', id, error }));
    return '';
  };
  const fromClient = lineByLine((message, line) => {
    const { id, method } = message;
    const cancelledId = method === 'notifications/cancelled' && message.params?.requestId;
    if (open.has(cancelledId)) open.set(cancelledId, undefined);
    if (translation.takesBatches && Array.isArray(message) && message.some((part) => isNewEraMessage(part)))
      return refuse(NULL_ID, { code: -32_600, message: 'Batches are not supported' });
    if (translation.legacy && !isFromNewClient(message) && holdsRequest(message))
      return refuse(id ?? NULL_ID, refusalOfOldClient(message));
    if (translation.notifies && id !== undefined && method) isNewClient = isFromNewClient(message);
    if (id === undefined || !method || !isFromNewClient(message)) return line;
    const error = refusalOf(message);
    if (error) return refuse(id, error);
    if (translation.removedMethods?.includes(method)) return refuse(id, { code: -32_601, message: 'Method not found' });
    if (translation.methods && !translation.methods.includes(method))
      return refuse(id, { code: -32_601, message: 'Method not found' });
    open.set(id, message);
    if (method !== 'server/discover') return line;
    if (translation.revision) message.params = { ...message.params, protocolVersion: translation.revision };
    if (translation.readsClient) addClientParameters(message);
    return toLine({ ...message, method: translation.handshake ?? method });
  });
  const fromServer = lineByLine((message, line) => {
    if (translation.sendsLogs && isNewClient && isUnwantedLog(message, [...open.values()])) return '';
    if (translation.sendsChanges && isNewClient && isChangeNotification(message)) return '';
    if (translation.sendsProgress && isNewClient && isStaleProgress(message, [...open.values()])) return '';
    const request = open.get(message.id);
    if (message.method || !open.delete(message.id)) return line;
    return request ? toLine(translateReply(request, message, translation)) : '';
  });

  input.push = (chunk: Uint8Array | null) => {
    // Messages that are framed by their length have no line break to wait for.
    if (translation.takesLengthFraming && open.size === 0 && /^content-length:/i.test(String(chunk))) {
      input.push = push;
      return push(chunk);
    }
    const wantsMore = push(fromClient(chunk));
    return chunk ? wantsMore : push(chunk);
  };
  process.stdout.write = (chunk: string | Uint8Array, ...rest: unknown[]) => {
    if (translation.notifies && isNewClient) return write(fromServer(chunk), ...(rest as []));
    return write(open.size > 0 ? fromServer(chunk) : chunk, ...(rest as []));
  };
  return input;
}
