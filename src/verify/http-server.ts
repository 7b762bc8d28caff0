// A server at one URL or several, which may have to be started first.
import { SSEClientTransport, StreamableHTTPClientTransport, type Transport } from '@modelcontextprotocol/client';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { once } from 'node:events';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { MigrationError, messageOf } from '../engine/errors.js';
import { valueAt } from '../engine/manifest.js';
import { shownUrl, type Endpoint } from './endpoint.js';
import type { Json } from './json.js';
import { Running, lastLinesOf, within, type Command } from '../engine/processes.js';
import { isTaken, originsOf } from './ports.js';
import { ServerUnavailable } from './results.js';
import { Exchange, META, parseMessage, type Request, type Server, type Wire } from './wire.js';

const MAX_ANSWER_BYTES = 64 * 1024 * 1024;
const PORT_RELEASE_MS = 5000;

const portOf = ({ port, protocol }: URL): number => Number(port || (protocol === 'https:' ? 443 : 80));

async function isListening(url: URL, timeoutMs = 1000): Promise<boolean> {
  const socket = net.connect({ host: url.hostname.replace(/^\[|\]$/g, ''), port: portOf(url) });
  const isOpen = await within(timeoutMs, once(socket, 'connect')).then(Boolean, () => false);
  socket.destroy();
  return isOpen;
}

export const isRetry = (message: unknown): boolean =>
  ['inputResponses', 'requestState'].some((key) => valueAt(message, 'params', key) !== undefined);

/** Node's fetch says only "fetch failed", and keeps the reason in the cause. */
export const reasonOf = (error: unknown): string =>
  error instanceof Error && error.cause instanceof Error
    ? reasonOf(error.cause)
    : messageOf(error) || String(valueAt(error, 'code'));

const asHeaderValue = (name: string): string =>
  /^(?!=\?base64\?)[!-~]+$/.test(name) ? name : `=?base64?${Buffer.from(name).toString('base64')}?=`;

function headersFor(body: Json, given: Endpoint['headers'], { method, params, headers }: Request): [string, string][] {
  const name = params?.['name'] ?? params?.['uri'];
  const all = {
    ...given,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    'mcp-protocol-version': valueAt(body, 'params', '_meta', META.version),
    'mcp-method': method,
    'mcp-name': typeof name === 'string' ? asHeaderValue(name) : undefined,
    ...headers,
  };
  return Object.entries(all).filter((header): header is [string, string] => typeof header[1] === 'string');
}

/** Every request of the run goes through this, so that no endless answer fills the memory. */
async function boundedFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init);
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      if ((size += chunk.length) > MAX_ANSWER_BYTES) throw new Error('the answer is larger than 64 MiB');
      controller.enqueue(chunk);
    },
  });
  return response.body ? new Response(response.body.pipeThrough(limit), response) : response;
}

function receiveText(exchange: Exchange, text: string): void {
  const message = parseMessage(text);
  if (message) exchange.receive(message);
  else exchange.end(text.trim() === '' ? 'the body is empty' : `the body is no JSON-RPC message: ${text.trim()}`);
}

async function readAnswer(exchange: Exchange, response: Response): Promise<void> {
  exchange.status = response.status;
  exchange.sessionId = response.headers.get('mcp-session-id') ?? undefined;
  if (response.headers.has('location')) return exchange.end(`it redirects to ${response.headers.get('location')}`);
  if (!response.body || !/^text\/event-stream/i.test(response.headers.get('content-type') ?? ''))
    return receiveText(exchange, await response.text());
  const events = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  for await (const { data } of events) if (data !== '') receiveText(exchange, data);
}

export class HttpServer implements Server {
  readonly isHttp = true;
  readonly instances: number;
  private running: Running | undefined;
  private readonly open = new Set<AbortController>();

  constructor(
    private readonly endpoint: Endpoint,
    readonly timeoutMs: number,
  ) {
    this.instances = endpoint.urls.length;
  }

  async start(command: Command): Promise<void> {
    const { urls, isPortOwned } = this.endpoint;
    for (const url of isPortOwned ? [] : urls)
      if (await isListening(url))
        throw new MigrationError(
          `Something listens at ${url.origin} already, and would be tested in the server's place.`,
        );
    this.running = new Running({ ...command, env: { PORT: String(portOf(urls[0]!)), ...command.env } });
    this.running.keep(this.running.child.stdout);
  }

  private async isReady(url: URL, timeoutMs: number): Promise<boolean> {
    return this.endpoint.isPortOwned
      ? (await originsOf(this.running!)).some(({ origin }) => origin === url.origin)
      : isListening(url, timeoutMs);
  }

  /** A script may have started it just before. */
  async untilListening(): Promise<void> {
    const deadline = Date.now() + this.timeoutMs;
    for (const url of this.endpoint.urls)
      while (!(await this.isReady(url, Math.max(1000, deadline - Date.now())))) {
        if (this.ending() !== undefined) throw new ServerUnavailable(`The server ${this.ending()}.`);
        if (Date.now() > deadline)
          throw new ServerUnavailable(`Nothing listened at ${url.origin} within ${this.timeoutMs / 1000} s.`);
        await sleep(50);
      }
  }

  async wire(instance = 0): Promise<Wire> {
    const open = (request: Request): Exchange => {
      const exchange = new Exchange(request);
      const controller = new AbortController();
      this.open.add(controller);
      exchange.cancel = () => controller.abort();
      boundedFetch(this.endpoint.urls[instance]!, {
        method: 'POST',
        headers: headersFor(exchange.body, this.endpoint.headers, request),
        body: JSON.stringify(exchange.body),
        // The credentials are for this URL alone.
        redirect: 'manual',
        signal: controller.signal,
      })
        .then((response) => readAnswer(exchange, response))
        .then(
          () => exchange.end('the stream ended'),
          (error) => exchange.end(reasonOf(error)),
        );
      return exchange;
    };
    return { timeoutMs: this.timeoutMs, open };
  }

  async newTransport(): Promise<Transport> {
    const { urls, headers } = this.endpoint;
    let instance = 0;
    return new StreamableHTTPClientTransport(urls[0]!, {
      requestInit: { headers },
      fetch: (url, init) => {
        const isNextRound = typeof init?.body === 'string' && isRetry(JSON.parse(init.body));
        instance = isNextRound ? (instance + 1) % urls.length : 0;
        return boundedFetch(instance === 0 ? url : urls[instance]!, init);
      },
    });
  }

  async oldTransports(instance: number): Promise<Transport[]> {
    const { urls, sseUrl, headers } = this.endpoint;
    const options = { requestInit: { headers }, fetch: boundedFetch };
    return sseUrl
      ? [new SSEClientTransport(sseUrl, options)]
      : [new StreamableHTTPClientTransport(urls[instance]!, options), new SSEClientTransport(urls[instance]!, options)];
  }

  at = (instance: number): string => (this.instances > 1 ? ` at ${shownUrl(this.endpoint.urls[instance]!)}` : '');
  ending = (): string | undefined => this.running?.ending;
  stderr = (): string => lastLinesOf(this.running?.output ?? '');
  noise = (): undefined => undefined;

  async stop(): Promise<void> {
    for (const controller of this.open) controller.abort();
    if (!this.running) return;
    await this.running.stop();
    // Under a shell or a package manager, the server can outlast the process that was started by a moment.
    const deadline = Date.now() + PORT_RELEASE_MS;
    const { urls, isPortOwned } = this.endpoint;
    const isHeld = (url: URL): Promise<boolean> => (isPortOwned ? isTaken(portOf(url)) : isListening(url));
    while (Date.now() < deadline && (await isHeld(urls[0]!))) await sleep(20);
  }
}
