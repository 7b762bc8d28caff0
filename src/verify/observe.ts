// What the official client of either era sees of a server.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type CreateMessageResult,
  type ElicitResult,
  type Transport,
} from '@modelcontextprotocol/client';
import { MigrationError } from '../engine/errors.js';
import { isRecord, valueAt } from '../engine/manifest.js';
import type { Answer, Call, CallsFile } from './calls-file.js';
import { isRetry, reasonOf } from './http-server.js';
import { assertShallow, type Json } from './json.js';
import { within } from '../engine/processes.js';
import { ServerUnavailable } from './results.js';
import { CLIENT_INFO, REVISION, parseMessage, type Server } from './wire.js';

export type Era = 'old' | 'new';

export interface CallRecord extends Pick<Call, 'kind' | 'name' | 'arguments' | 'answers'> {
  /** The elicitation and sampling requests that it led to. */
  asked: Json[];
  result?: Json;
  /** It has no code where the server gave no answer at all. */
  error?: { code?: number; message: string };
}

export interface Snapshot {
  name: string | undefined;
  instructions: string | undefined;
  capabilities: Json;
  tools: Json[];
  prompts: Json[];
  resources: Json[];
  resourceTemplates: Json[];
  calls: CallRecord[];
}

/** A result as it came over the wire. */
export interface RawResult {
  method: string;
  result: Json;
}

export interface Visit {
  seen: Snapshot;
  /** For each call, how often it was sent again with answers. */
  retries: number[];
  results: RawResult[];
}

export interface FailedVisit {
  problem: string;
  isConnected: boolean;
}

export const MAX_PAGES = 1000;

/** A server may add to its lists once the handshake is over. */
const SETTLE_MS = 300;

const isTimeout = (error: unknown): boolean => error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;

/** The server's own refusal. Over HTTP, the client reports most of them as a failure of the transport. */
function answerIn(error: unknown): CallRecord['error'] {
  if (error instanceof ProtocolError) return { code: error.code, message: error.message };
  if (!(error instanceof SdkHttpError)) return undefined;
  const sent = parseMessage(String(valueAt(error.data, 'text')))?.['error'];
  const code = valueAt(sent, 'code');
  return typeof code === 'number'
    ? { code, message: String(valueAt(sent, 'message')) }
    : { code: error.status, message: `HTTP ${error.status}` };
}

class Visitor {
  private readonly client: Client;
  private readonly options: { timeout: number };
  private readonly results: RawResult[] = [];
  private asked: Json[] = [];
  private answers: Answer[] = [];
  private retries = 0;

  constructor(
    private readonly server: Server,
    private readonly era: Era,
    private readonly script: CallsFile,
    private readonly transport: Transport,
  ) {
    this.options = { timeout: server.timeoutMs };
    this.client = new Client(CLIENT_INFO, {
      capabilities: { elicitation: { form: {}, url: {} }, sampling: {}, roots: {} },
      listMaxPages: MAX_PAGES,
      // The client's own warnings would bypass the masking of credentials.
      logger: {},
      ...(era === 'new' && { versionNegotiation: { mode: { pin: REVISION } } }),
    });
    this.client.setRequestHandler('roots/list', () => ({ roots: script.roots }));
    // What the user has not agreed to is cancelled.
    this.client.setRequestHandler(
      'elicitation/create',
      (request) => (this.answer(request, 'action') ?? { action: 'cancel' }) as ElicitResult,
    );
    this.client.setRequestHandler('sampling/createMessage', (request) => {
      const answer = this.answer(request, 'role');
      if (!answer) throw new ProtocolError(-1, 'No answer to this sampling request is listed.');
      return answer as CreateMessageResult;
    });
  }

  private answer({ method, params }: { method: string; params: object }, sign: string): Answer | undefined {
    this.asked.push({ method, ...params });
    const index = this.answers.findIndex((answer) => sign in answer);
    return index < 0 ? undefined : this.answers.splice(index, 1)[0];
  }

  /** The client fills in what a result lacks, so the checks read it before that. */
  private recordResults(): void {
    const { transport } = this;
    const [send, receive] = [transport.send.bind(transport), transport.onmessage];
    const methods = new Map<unknown, string>();
    transport.send = (message, options) => {
      if ('method' in message && 'id' in message) methods.set(message.id, message.method);
      if (isRetry(message)) this.retries++;
      return send(message, options);
    };
    transport.onmessage = (message, extra) => {
      if ('result' in message)
        this.results.push({ method: methods.get(message.id) ?? '', result: { ...message.result } });
      receive?.(message, extra);
    };
  }

  private explain(error: unknown): string {
    const ending = this.server.ending();
    if (ending !== undefined) return `the server ${ending}`;
    if (error instanceof SdkHttpError) return `HTTP ${error.status} (${error.message})`;
    return error instanceof ProtocolError ? `error ${error.code} (${error.message})` : reasonOf(error);
  }

  private timeoutErrorFor(what: string): ServerUnavailable {
    const client = this.era === 'old' ? 'an old client' : 'a new client';
    return new ServerUnavailable(
      `The server did not answer ${what} of ${client} within ${this.options.timeout / 1000} s.`,
    );
  }

  private async list(capability: string, key: string, request: () => Promise<Json>): Promise<Json[]> {
    if (!(capability in (this.client.getServerCapabilities() ?? {}))) return [];
    try {
      return ((await request())[key] as unknown[]).filter(isRecord);
    } catch (error) {
      if (isTimeout(error)) throw this.timeoutErrorFor(`the request for its ${key}`);
      // A low-level server can declare a capability, and serve only some of its lists.
      if (answerIn(error)?.code === -32601) return [];
      throw new Error(`its ${key} cannot be listed: ${this.explain(error)}`);
    }
  }

  private async call({ kind, name, arguments: args, answers }: Call): Promise<CallRecord> {
    const { client, options } = this;
    [this.asked, this.answers, this.retries] = [[], [...answers], 0];
    const record = { kind, name, arguments: args, answers, asked: this.asked };
    try {
      const result = await (kind === 'tool'
        ? client.callTool({ name, arguments: args }, options)
        : kind === 'prompt'
          ? client.getPrompt({ name, arguments: args as Record<string, string> }, options)
          : client.readResource({ uri: name }, { ...options, cacheMode: 'bypass' }));
      return { ...record, result };
    } catch (error) {
      if (isTimeout(error)) throw this.timeoutErrorFor(`the ${kind} \`${name}\``);
      return { ...record, error: answerIn(error) ?? { message: this.explain(error) } };
    }
  }

  private async walk(): Promise<Visit> {
    const { client, options } = this;
    this.recordResults();
    if (this.era === 'old') await sleep(SETTLE_MS);
    const seen: Snapshot = {
      name: client.getServerVersion()?.name,
      instructions: client.getInstructions(),
      capabilities: client.getServerCapabilities() ?? {},
      tools: await this.list('tools', 'tools', () => client.listTools(undefined, options)),
      prompts: await this.list('prompts', 'prompts', () => client.listPrompts(undefined, options)),
      resources: await this.list('resources', 'resources', () => client.listResources(undefined, options)),
      resourceTemplates: await this.list('resources', 'resourceTemplates', () =>
        client.listResourceTemplates(undefined, options),
      ),
      calls: [],
    };
    const retries: number[] = [];
    for (const call of callsFor(this.script, this.era)) {
      seen.calls.push(await this.call(call));
      retries.push(this.retries);
    }
    assertShallow(seen, 'An answer of the server');
    return { seen, retries, results: this.results };
  }

  async visit(): Promise<Visit | FailedVisit> {
    const { client, transport, options } = this;
    let isConnected = false;
    try {
      // The client's timeout does not cover opening an HTTP+SSE stream.
      const connecting = client.connect(transport, options).then(() => true);
      isConnected = (await within(options.timeout, connecting)) ?? false;
      return isConnected ? await this.walk() : { problem: `no answer within ${options.timeout / 1000} s`, isConnected };
    } catch (error) {
      if (error instanceof MigrationError) throw error;
      return { problem: isConnected ? reasonOf(error) : this.explain(error), isConnected };
    } finally {
      if (transport instanceof StreamableHTTPClientTransport)
        await within(1000, transport.terminateSession()).catch(() => undefined);
      await client.close();
      await transport.close();
    }
  }
}

/** The calls that run to their end. The others are for the check of cancellation. */
export const callsFor = ({ calls }: CallsFile, era: Era): Call[] =>
  calls.filter(({ only, cancelAfterMs }) => (only ?? era) === era && cancelAfterMs === undefined);

export const isFailedVisit = (visit: Visit | FailedVisit): visit is FailedVisit => 'problem' in visit;

export async function observe(server: Server, era: Era, script: CallsFile, instance = 0): Promise<Visit | FailedVisit> {
  const transports = era === 'new' ? [await server.newTransport()] : await server.oldTransports(instance);
  let first: FailedVisit | undefined;
  for (const transport of transports) {
    const visit = await new Visitor(server, era, script, transport).visit();
    if (!isFailedVisit(visit) || visit.isConnected) return visit;
    first ??= visit;
    // A client falls back to HTTP+SSE only when its POST is turned down.
    if (!/^HTTP 40[045]/.test(visit.problem)) break;
  }
  return first!;
}
