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

/** Gathers what is written to a response, for its `end`. */
export function gatherWrites(res: ServerResponse): void {
  const end = res.end.bind(res);
  const chunks: Buffer[] = [];
  Object.assign(res, {
    write: (chunk: string) => chunks.push(Buffer.from(chunk)) > 0,
    end: (chunk?: string) => end(Buffer.concat([...chunks, Buffer.from(chunk ?? '')])),
  });
}

/** Sends the events of a response as they come. `direct` has the methods that nothing holds back. */
export function streamEvents(
  res: ServerResponse,
  direct: Pick<ServerResponse, 'writeHead' | 'write' | 'end'>,
  translate: (chunk: string | Uint8Array, isLast: boolean) => EventsPart,
): void {
  gatherWrites(res);
  const held = { write: res.write.bind(res), end: res.end.bind(res) };
  let isOver = false;
  const send = (args: unknown[], isLast: boolean): unknown => {
    const chunk = typeof args[0] === 'string' || args[0] instanceof Uint8Array ? args[0] : '';
    for (const done of args) if (typeof done === 'function') process.nextTick(done);
    if (isOver) return true;
    if (!String(res.getHeader('content-type')).includes('event-stream')) return held[isLast ? 'end' : 'write'](chunk);
    const part = translate(chunk, isLast);
    isOver = part.isOver;
    if (part.soleReply !== undefined) {
      held.end(part.soleReply);
      // The server does not know that its response is over.
      return Object.assign(res, { end: () => res });
    }
    if (part.text === '' && !isOver) return true;
    if (!res.headersSent) for (const name of ['content-length', 'mcp-session-id']) res.removeHeader(name);
    res.writeHead = direct.writeHead;
    return Reflect.apply(isOver ? direct.end : direct.write, res, [part.text]);
  };
  Object.assign(res, {
    flushHeaders: () => undefined,
    write: (...args: unknown[]) => Boolean(send(args, false)),
    end(...args: unknown[]) {
      send(args, true);
      return res;
    },
  });
}

/**
 * Gives a 2026-07-28 client's message as an older client would have sent it.
 * The response is then held back until its body shows what the status must be.
 */
export function translateNodeMessage<Body>(
  body: Body,
  req: IncomingMessage,
  res: ServerResponse,
  translation: Translation,
): Body {
  if (translation.sharesInput && isNewEra(req)) return body;
  const translate = translateBody(body, (name) => req.headers?.[name]?.toString(), translation);
  if (!translate) return body;
  if (translation.marksRequests) newEraRequests.add(req);
  if (translation.revision) req.headers['mcp-protocol-version'] = translation.revision;
  if (translation.sessionHeader) delete req.headers[translation.sessionHeader];
  if (translation.compresses) delete req.headers['accept-encoding'];
  const { writeHead, write, end } = res;
  Object.assign(res, {
    writeHead(statusCode: number, ...rest: unknown[]) {
      for (const [name, value] of Object.entries(rest.find(isJsonObject) ?? {}))
        res.setHeader(name, (value ?? '') as string);
      if (translation.sendsHeaderLists) {
        const list = (rest.find(Array.isArray) ?? []).flat();
        for (let index = 0; index < list.length; index += 2) res.setHeader(list[index], list[index + 1]);
      }
      return Object.assign(res, { statusCode });
    },
    end(chunk?: string | Buffer) {
      const reply = translate(res.statusCode, String(chunk));
      Object.assign(res, { writeHead, end });
      if (translation.sessionHeader) res.removeHeader(translation.sessionHeader);
      if (!reply) return res.end(chunk);
      res.removeHeader('content-length');
      return res.writeHead(reply[0], { 'content-type': 'application/json' }).end(reply[1]);
    },
  });
  if (translation.writesInParts) gatherWrites(res);
  if (translation.streams) streamEvents(res, { writeHead, write, end }, eventTranslator(body as McpMessage, translate));
  return body;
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

/** Translates a request before the server's own code gets it, whether or not its body has been read. */
export function translateNodeRequest(
  req: NodeRequest,
  res: ServerResponse,
  translation: Translation,
  next: () => unknown,
): unknown {
  const header = (name: string): string | undefined => req.headers?.[name]?.toString();
  if (isNewEra(req) || !isWorthReading(req.method, header, translation)) return next();
  const serve = (given: unknown): unknown => {
    const body = typeof given === 'string' || Buffer.isBuffer(given) ? parseMessage(String(given)) : given;
    translateNodeMessage(body, req, res, translation);
    if (isNewEra(req) && body !== given && isSubstitute(body)) replaceNodeBody(req, body as object);
    return next();
  };
  if (!req.readable) return serve(req.body);
  // Node drains a request that nobody reads, but not one that was peeked at.
  res.once('finish', () => req.resume());
  return peekNodeBody(req).then((text) => {
    if (text !== undefined) return serve(text);
    return header('mcp-protocol-version') === NEW_REVISION ? res.writeHead(413, { connection: 'close' }).end() : next();
  });
}

/** Lets a Node request handler serve 2026-07-28 clients. It gets their requests as it would an older client's. */
export function withNodeTranslation<Handler>(handler: Handler, translation: Translation): Handler {
  return interpose(handler, ([req, res]: [NodeRequest, ServerResponse], next) =>
    translateNodeRequest(req, res, translation, next),
  );
}

/** Lets the Express handlers after it serve 2026-07-28 clients. They get their requests as they would an older client's. */
export function expressTranslation(translation: Translation) {
  return (req: IncomingMessage, res: ServerResponse, next: () => void): void => {
    void translateNodeRequest(req, res, translation, next);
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
