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
import { NEW_REVISION, parseMessage, type McpMessage, type Translation } from './no-sdk.js';

export interface HonoContext {
  req: { raw: Request; bodyCache: object; text(): Promise<string> };
  res: Response;
}

/** The events of a response, translated, or the text of a reply that comes alone. */
export async function translateWebEvents(
  response: Response,
  translate: (chunk: string | Uint8Array, isLast: boolean) => EventsPart,
): Promise<string | ReadableStream> {
  const reader = (response.body as ReadableStream<Uint8Array> | null)?.getReader();
  const nextPart = async (): Promise<EventsPart> => {
    const read = await reader?.read();
    const part = translate(read?.value ?? '', read?.done ?? true);
    if (part.isOver)
      reader?.cancel().catch(() => {
        // Nobody waits for the rest.
      });
    return part.text === '' && !part.isOver ? nextPart() : part;
  };

  const first = await nextPart();
  if (first.soleReply !== undefined) return first.soleReply;
  let held: EventsPart | undefined = first;
  return new ReadableStream({
    async pull(controller) {
      const { text, isOver } = held ?? (await nextPart());
      held = undefined;
      controller.enqueue(new TextEncoder().encode(text));
      if (isOver) controller.close();
    },
    cancel: (reason) => reader?.cancel(reason),
  });
}

export type ResponseTranslators = WeakMap<Request, (response: Response) => Promise<Response>>;

/** For each new client's request, what translates its response. */
export const responseTranslators: ResponseTranslators = new WeakMap();

/** Gives a 2026-07-28 client's message as an older client would have sent it. */
export function translateWebMessage<Body>(body: Body, request: Request, translation: Translation): Body {
  // A test's request may have no headers.
  const given = request as Partial<Request>;
  const translate = translateBody(body, (name) => given.headers?.get(name) ?? undefined, translation);
  if (!translate) return body;
  if (translation.marksRequests) newEraRequests.add(request);
  responseTranslators.set(request, async (response) => {
    const { status } = response;
    const headers = new Headers(response.headers);
    headers.delete('content-length');
    if (translation.sessionHeader) headers.delete(translation.sessionHeader);
    const replyTo = (text: string): Response => {
      const reply = translate(status, text);
      if (!reply) return new Response(text || undefined, { status, headers });
      headers.set('content-type', 'application/json');
      return new Response(reply[1], { status: reply[0], headers });
    };
    if (translation.streams && headers.get('content-type')?.includes('event-stream')) {
      headers.delete('transfer-encoding');
      const events = await translateWebEvents(response, eventTranslator(body as McpMessage, translate));
      return typeof events === 'string' ? replyTo(events) : new Response(events, { status, headers });
    }
    return replyTo(await response.text());
  });
  return body;
}

export function translateWebReply(request: Request, response: Response): Response | Promise<Response> {
  const translate = responseTranslators.get(request);
  responseTranslators.delete(request);
  return translate ? translate(response) : response;
}

/** Translates what a `fetch` handler answers to the messages that `translateWebMessage` gave it. */
export function withWebReplies<Handler>(handler: Handler): Handler {
  // Some frameworks pass a context that holds the request.
  return interpose(handler, async ([given]: [Request & { request?: Request }], next) =>
    translateWebReply(given.request ?? given, (await next()) as Response),
  );
}

/** Translates what the Hono handlers after it answer to the messages that `translateWebMessage` gave them. */
export async function honoReplies(context: HonoContext, next: () => Promise<void>): Promise<void> {
  await next();
  const response = await translateWebReply(context.req.raw, context.res);
  // Unless it is cleared first, Hono copies the old response's headers to the new one.
  if (response !== context.res) Object.assign(context, { res: undefined }, { res: response });
}

/** Reads a copy of the body. Undefined if it is too long. */
export async function peekWebBody(request: Request): Promise<string | undefined> {
  const reader = (request.clone().body as ReadableStream<Uint8Array> | null)?.getReader();
  const decoder = new TextDecoder();
  let text = '';
  let size = 0;
  while (size <= MAX_REQUEST_BYTES) {
    const part = await reader?.read();
    if (!part || part.done) return text;
    size += part.value.length;
    text += decoder.decode(part.value, { stream: true });
  }
  reader?.cancel().catch(() => {
    // Nobody waits for the rest.
  });
  return undefined;
}

/**
 * Translates a request in place: a copy would lose what the platform added, such as `cf` or `nextUrl`.
 * Returns whether it is from a new client.
 */
export function translateWebInPlace(request: Request, text: string, translation: Translation): boolean {
  const message = translateWebMessage(parseMessage(text), request, translation);
  if (!responseTranslators.has(request)) return false;
  newEraRequests.add(request);
  const body = isSubstitute(message) ? JSON.stringify(message) : text;
  const headers = new Headers(request.headers);
  headers.set('content-length', String(new TextEncoder().encode(body).length));
  if (translation.revision) headers.set('mcp-protocol-version', translation.revision);
  if (translation.sessionHeader) headers.delete(translation.sessionHeader);
  if (translation.compresses) headers.delete('accept-encoding');
  const copy = new Request(request.url, { method: 'POST', headers, body });
  for (const key of ['headers', 'body', 'bodyUsed', 'json', 'text', 'arrayBuffer', 'blob', 'bytes', 'clone']) {
    const get = (): unknown => {
      const member: unknown = Reflect.get(copy, key);
      return typeof member === 'function' ? member.bind(copy) : member;
    };
    Object.defineProperty(request, key, { get, configurable: true });
  }
  return true;
}

/** Lets a `fetch` handler serve 2026-07-28 clients. It gets their requests as it would an older client's. */
export function withWebTranslation<Handler>(handler: Handler, translation: Translation): Handler {
  // Some frameworks pass a context that holds the request.
  return interpose(handler, ([given]: [Request & { request?: Request }], next) => {
    const request = given.request ?? given;
    const header = (name: string): string | undefined => (request as Partial<Request>).headers?.get(name) ?? undefined;
    if (isNewEra(request) || request.bodyUsed || !isWorthReading(request.method, header, translation)) return next();
    return peekWebBody(request).then(async (text) => {
      if (text === undefined)
        return header('mcp-protocol-version') === NEW_REVISION ? new Response(undefined, { status: 413 }) : next();
      translateWebInPlace(request, text, translation);
      return translateWebReply(request, (await next()) as Response);
    });
  });
}

/** Lets the Hono handlers after it serve 2026-07-28 clients. They get their requests as they would an older client's. */
export function honoTranslation(
  translation: Translation,
): (context: HonoContext, next: () => Promise<void>) => Promise<Response | undefined> {
  return async (context, next): Promise<Response | undefined> => {
    const { req } = context;
    const header = (name: string): string | undefined => req.raw.headers.get(name) ?? undefined;
    if (!isNewEra(req.raw) && isWorthReading(req.raw.method, header, translation)) {
      const text = await (req.raw.bodyUsed ? req.text() : peekWebBody(req.raw));
      if (text === undefined && header('mcp-protocol-version') === NEW_REVISION)
        return new Response(undefined, { status: 413 });
      if (text !== undefined && translateWebInPlace(req.raw, text, translation)) req.bodyCache = {};
      await honoReplies(context, next);
    } else await next();
    return undefined;
  };
}
