import type { IncomingMessage, ServerResponse } from 'node:http';
import {
  MAX_REQUEST_BYTES,
  eventTranslator,
  interpose,
  isNewEra,
  isSubstitute,
  isWorthReading,
  newEraRequests,
  translateBody,
  type EventsPart,
} from './no-sdk-http.js';
import { NEW_REVISION, isJsonObject, parseMessage, type McpMessage, type Translation } from './no-sdk.js';

export type NodeRequest = IncomingMessage & { body?: unknown };

/** Taken off a response, to be put back on it. */
export type ResponseMethods = Record<'writeHead' | 'write' | 'end', (...inputs: never[]) => unknown>;

/** Gathers what is written to a response, for its `end`. */
export function gatherWrites(response: ServerResponse): void {
  const end = response.end.bind(response);
  const chunks: Buffer[] = [];
  Object.assign(response, {
    write: (chunk: string) => chunks.push(Buffer.from(chunk)) > 0,
    end: (chunk?: string) => end(Buffer.concat([...chunks, Buffer.from(chunk ?? '')])),
  });
}

/** Sends the events of a response as they come. `direct` has the methods that nothing holds back. */
export function streamEvents(
  response: ServerResponse,
  direct: ResponseMethods,
  translate: (chunk: string | Uint8Array, isLast: boolean) => EventsPart,
): void {
  gatherWrites(response);
  const held = { write: response.write.bind(response), end: response.end.bind(response) };
  let isOver = false;
  const send = (inputs: unknown[], isLast: boolean): unknown => {
    const chunk = typeof inputs[0] === 'string' || inputs[0] instanceof Uint8Array ? inputs[0] : '';
    for (const done of inputs) if (typeof done === 'function') queueMicrotask(done as () => void);
    if (isOver) return true;
    if (!String(response.getHeader('content-type')).includes('event-stream'))
      return held[isLast ? 'end' : 'write'](chunk);
    const part = translate(chunk, isLast);
    isOver = part.isOver;
    if (part.soleReply !== undefined) {
      held.end(part.soleReply);
      // The server does not know that its response is over.
      return Object.assign(response, { end: () => response });
    }
    if (part.text === '' && !isOver) return true;
    if (!response.headersSent) for (const name of ['content-length', 'mcp-session-id']) response.removeHeader(name);
    Object.assign(response, { writeHead: direct.writeHead });
    return Reflect.apply(isOver ? direct.end : direct.write, response, [part.text]);
  };
  Object.assign(response, {
    flushHeaders: () => {
      // The first event decides the status.
    },
    write: (...inputs: unknown[]) => Boolean(send(inputs, false)),
    end(...inputs: unknown[]) {
      send(inputs, true);
      return response;
    },
  });
}

/**
 * Gives a 2026-07-28 client's message as an older client would have sent it.
 * The response is then held back until its body shows what the status must be.
 */
export function translateNodeMessage<Body>(
  body: Body,
  request: IncomingMessage,
  response: ServerResponse,
  translation: Translation,
): Body {
  if (translation.sharesInput && isNewEra(request)) return body;
  // A test's request may have no headers.
  const translate = translateBody(body, (name) => ({ ...request.headers })[name]?.toString(), translation);
  if (!translate) return body;
  if (translation.marksRequests) newEraRequests.add(request);
  if (translation.revision) request.headers['mcp-protocol-version'] = translation.revision;
  if (translation.sessionHeader) Reflect.deleteProperty(request.headers, translation.sessionHeader);
  if (translation.compresses) Reflect.deleteProperty(request.headers, 'accept-encoding');
  const direct: ResponseMethods = response;
  const { writeHead, write, end } = direct;
  Object.assign(response, {
    writeHead(statusCode: number, ...rest: unknown[]) {
      for (const [name, value] of Object.entries(rest.find((given) => isJsonObject(given)) ?? {}))
        response.setHeader(name, (value ?? '') as string);
      if (translation.sendsHeaderLists) {
        const list = rest
          .filter((given) => Array.isArray(given))
          .flat()
          .flat();
        for (let index = 0; index < list.length; index += 2)
          response.setHeader(list[index] as string, list[index + 1] as string);
      }
      return Object.assign(response, { statusCode });
    },
    end(chunk?: string | Buffer) {
      const reply = translate(response.statusCode, String(chunk));
      Object.assign(response, { writeHead, end });
      if (translation.sessionHeader) response.removeHeader(translation.sessionHeader);
      if (!reply) return response.end(chunk);
      response.removeHeader('content-length');
      return response.writeHead(reply[0], { 'content-type': 'application/json' }).end(reply[1]);
    },
  });
  if (translation.writesInParts) gatherWrites(response);
  if (translation.streams)
    streamEvents(response, { writeHead, write, end }, eventTranslator(body as McpMessage, translate));
  return body;
}

/** Reads the body, and puts it back for the server's own code. Undefined if it is too long. */
export function peekNodeBody(request: IncomingMessage): Promise<string | undefined> {
  return new Promise((resolve) => {
    const chunks: string[] = [];
    let size = 0;
    const take = (): boolean => {
      while (request.readableLength > 0) {
        const chunk = Buffer.from(request.read()).toString('latin1');
        chunks.push(chunk);
        size += chunk.length;
      }
      const length = request.headers['content-length'];
      if (size <= MAX_REQUEST_BYTES && (length ? size < Number(length) : !request.complete)) return false;
      const body = Buffer.from(chunks.join(''), 'latin1');
      request.off('readable', take).unshift(body);
      resolve(size > MAX_REQUEST_BYTES ? undefined : body.toString());
      return true;
    };
    if (take()) return;
    // With a read under way, the listener does not end an empty stream.
    request.read(0);
    request.on('readable', take);
  });
}

export function replaceNodeBody(request: NodeRequest, body: object): void {
  const text = JSON.stringify(body);
  request.headers['content-length'] = String(Buffer.byteLength(text));
  if (request.readable) {
    request.read();
    request.unshift(text);
  } else if (typeof request.body === 'string') request.body = text;
  else request.body = Buffer.isBuffer(request.body) ? Buffer.from(text) : body;
}

/** Translates a request before the server's own code gets it, whether or not its body has been read. */
export function translateNodeRequest(
  request: NodeRequest,
  response: ServerResponse,
  translation: Translation,
  next: () => unknown,
): unknown {
  const header = (name: string): string | undefined => ({ ...request.headers })[name]?.toString();
  if (isNewEra(request) || !isWorthReading(request.method, header, translation)) return next();
  const serve = (given: unknown): unknown => {
    const body = typeof given === 'string' || Buffer.isBuffer(given) ? parseMessage(String(given)) : given;
    translateNodeMessage(body, request, response, translation);
    if (isNewEra(request) && body !== given && isSubstitute(body)) replaceNodeBody(request, body as object);
    return next();
  };
  if (!request.readable) return serve(request.body);
  // Node drains a request that nobody reads, but not one that was peeked at.
  response.once('finish', () => request.resume());
  return peekNodeBody(request).then((text) => {
    if (text !== undefined) return serve(text);
    return header('mcp-protocol-version') === NEW_REVISION
      ? response.writeHead(413, { connection: 'close' }).end()
      : next();
  });
}

/** Lets a Node request handler serve 2026-07-28 clients. It gets their requests as it would an older client's. */
export function withNodeTranslation<Handler>(handler: Handler, translation: Translation): Handler {
  return interpose(handler, ([request, response]: [NodeRequest, ServerResponse], next) =>
    translateNodeRequest(request, response, translation, next),
  );
}

/** Lets the Express handlers after it serve 2026-07-28 clients. They get their requests as they would an older client's. */
export function expressTranslation(translation: Translation) {
  return (request: IncomingMessage, response: ServerResponse, next: () => void): void => {
    void translateNodeRequest(request, response, translation, next);
  };
}

/** Lets a Fastify handler serve 2026-07-28 clients. It gets their requests as it would an older client's. */
export function withFastifyTranslation<Handler>(handler: Handler, translation: Translation): Handler {
  return interpose(
    handler,
    ([request, reply]: [{ raw: IncomingMessage; body: unknown }, { raw: ServerResponse }], next) => {
      const isText = typeof request.body === 'string' || Buffer.isBuffer(request.body);
      const body = isText ? parseMessage(String(request.body)) : request.body;
      translateNodeMessage(body, request.raw, reply.raw, translation);
      if (isText && isNewEra(request.raw) && isSubstitute(body)) request.body = JSON.stringify(body);
      return next();
    },
  );
}
