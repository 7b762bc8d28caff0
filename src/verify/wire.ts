// Raw JSON-RPC, for what the official client cannot send or does not show.
import { EventEmitter } from 'node:events';
import type { Transport } from '@modelcontextprotocol/client';
import { isRecord } from '../engine/manifest.js';
import { VERSION } from '../engine/own-package.js';
import { assertShallow, type Json } from './json.js';
import { within } from '../engine/processes.js';

export const REVISION = '2026-07-28';
export const CLIENT_INFO = { name: 'mcp-migrate', version: VERSION };

export const META = {
  version: 'io.modelcontextprotocol/protocolVersion',
  capabilities: 'io.modelcontextprotocol/clientCapabilities',
  clientInfo: 'io.modelcontextprotocol/clientInfo',
  serverInfo: 'io.modelcontextprotocol/serverInfo',
  subscription: 'io.modelcontextprotocol/subscriptionId',
} as const;

export const ENVELOPE: Json = { [META.version]: REVISION, [META.capabilities]: {}, [META.clientInfo]: CLIENT_INFO };

export interface Request {
  method: string;
  /** They carry the envelope of 2026-07-28, unless they have a `_meta` of their own. */
  params?: Json;
  /** Over HTTP, these replace the usual ones. One that is undefined is left out. */
  headers?: Record<string, string | undefined>;
}

export const INITIALIZE: Request = {
  method: 'initialize',
  params: { _meta: undefined, protocolVersion: '2025-11-25', capabilities: {}, clientInfo: CLIENT_INFO },
};

export function parseMessage(text: string): Json | undefined {
  try {
    const message: unknown = JSON.parse(text);
    return isRecord(message) && message['jsonrpc'] === '2.0' ? message : undefined;
  } catch {
    return undefined;
  }
}

export const isResponse = (message: Json): boolean => !('method' in message);

let lastId = 0;

/** One request, and all that the server sends while it is open. */
export class Exchange {
  readonly id = ++lastId;
  readonly body: Json;
  readonly messages: Json[] = [];
  status: number | undefined;
  sessionId: string | undefined;
  /** Why nothing more can come. */
  ending: string | undefined;
  cancel: () => void = () => this.end('it was cancelled');
  private readonly changes = new EventEmitter();

  constructor({ method, params }: Request) {
    this.body = { jsonrpc: '2.0', id: this.id, method, params: { _meta: ENVELOPE, ...params } };
  }

  receive(message: Json): void {
    this.messages.push(message);
    this.changes.emit('change', message);
  }

  end(reason: string): void {
    this.ending ??= reason;
    this.changes.emit('change');
  }

  async first(isWanted: (message: Json) => boolean, timeoutMs: number): Promise<Json | undefined> {
    if (this.ending === undefined && !this.messages.some(isWanted)) {
      const arrival = new Promise<void>((resolve) =>
        this.changes.on('change', (message?: Json) => (!message || isWanted(message)) && resolve()),
      );
      await within(timeoutMs, arrival);
    }
    return this.messages.find(isWanted);
  }
}

/** A raw connection to one instance: a process on stdio, or a URL. */
export interface Wire {
  readonly timeoutMs: number;
  open(request: Request): Exchange;
}

export interface Reply {
  result: Json | undefined;
  error: Json | undefined;
  status: number | undefined;
  sessionId: string | undefined;
  isLate: boolean;
  /** Describes the reply, for a message. */
  summary: string;
}

export function replyOf({ status, sessionId, ending }: Exchange, response: Json | undefined, timeoutMs: number): Reply {
  assertShallow(response, 'An answer of the server');
  const [result, error] = [response?.['result'], response?.['error']].map((part) =>
    isRecord(part) ? part : undefined,
  );
  const isLate = !response && ending === undefined;
  const content = result
    ? 'a result'
    : error
      ? `error ${String(error['code'])} (${String(error['message'])})`
      : isLate
        ? `no answer within ${timeoutMs / 1000} s`
        : `no answer: ${ending ?? 'the response has no result'}`;
  const summary = status === undefined || status === 200 ? content : `HTTP ${status} with ${content}`;
  return { result, error, status, sessionId, isLate, summary };
}

export async function ask(wire: Wire, request: Request): Promise<Reply> {
  const exchange = wire.open(request);
  const reply = replyOf(exchange, await exchange.first(isResponse, wire.timeoutMs), wire.timeoutMs);
  if (reply.isLate) exchange.cancel();
  return reply;
}

/** The server under test. On stdio, each wire and each transport is a new process, which ends the one before. */
export interface Server {
  readonly isHttp: boolean;
  readonly instances: number;
  readonly timeoutMs: number;
  /** Names an instance in a message, where there are several. */
  at(instance: number): string;
  wire(instance?: number): Promise<Wire>;
  /** It sends the retry of a request to another instance than the one that asked. */
  newTransport(): Promise<Transport>;
  /** The transports that an old client tries, in turn. */
  oldTransports(instance: number): Promise<Transport[]>;
  /** How the latest process ended, if it has. */
  ending(): string | undefined;
  stderr(): string;
  /** The first line on stdout that was no message. */
  noise(): string | undefined;
  stop(): Promise<void>;
}
