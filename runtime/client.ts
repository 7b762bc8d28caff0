import {
  CLIENT_INFO_META_KEY,
  type Implementation,
  type McpServer,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { capabilitiesOf } from './answers.js';
import { lowLevel } from './low-level.js';

// @short
/** The name in the envelope of a 2026-07-28 request. Such a client need not give one, and `initialize` had to. */
export function clientInfoIn(envelope: Record<string, unknown> = {}): Implementation {
  return (envelope[CLIENT_INFO_META_KEY] ?? { name: 'unknown', version: '0' }) as Implementation;
}

// @short
/** Who is calling. A 2026-07-28 client says so in each request. The getter can go with the last older client. */
export function clientVersion(
  server: { getClientVersion(): Implementation | undefined },
  { mcpReq: { envelope } }: ServerContext,
): Implementation | undefined {
  return envelope ? clientInfoIn(envelope) : server.getClientVersion();
}

export interface ClientState {
  /** The latest request of a 2026-07-28 client. */
  latest?: ServerContext;
  /** Does what has to come before such a request. */
  start?: (context: ServerContext) => Promise<unknown>;
  onInitialize?: ClientState['start'];
}

/** It is kept on the server, since each package of a workspace has its own copy of this module. */
export function clientStateOf(server?: object | null): ClientState {
  const holder = (server ?? {}) as Record<symbol, ClientState | undefined>;
  const key = Symbol.for('mcp-client-state');
  holder[key] ??= {};
  return holder[key];
}

/**
 * Stdio has one client, and this remembers what it last declared. A `server/discover` probe does not count.
 * It can go once each read has its request's `ctx`.
 */
export function rememberClient<T extends McpServer | McpServer['server']>(server: T, ownMethods: string[] = []): T {
  const state = clientStateOf(lowLevel(server));
  for (const method of [
    'tools/list',
    'prompts/list',
    'resources/list',
    'resources/templates/list',
    'tools/call',
    'prompts/get',
    'resources/read',
    'completion/complete',
    ...ownMethods,
  ])
    lowLevel(server).use(method, async (request, context, next) => {
      if (context.mcpReq.envelope) {
        state.latest = context;
        await state.start?.(context);
      }
      return next(request, context);
    });
  return server;
}

export type ResultOf<Getter extends (() => unknown) | undefined> = ReturnType<NonNullable<Getter>>;

/** `getClientVersion()`, for code that has no `ctx`. A 2026-07-28 client is known from its first request on. */
export function latestClientVersion<T extends { getClientVersion?: () => unknown }>(
  server: T | null | undefined,
): ResultOf<T['getClientVersion']> {
  const { latest } = clientStateOf(server);
  const info = latest ? clientInfoIn(latest.mcpReq.envelope) : server?.getClientVersion?.();
  return info as ResultOf<T['getClientVersion']>;
}

/** `getClientCapabilities()`, for code that has no `ctx`. A 2026-07-28 client is known from its first request on. */
export function latestCapabilities<T extends { getClientCapabilities?: () => unknown }>(
  server: T | null | undefined,
): ResultOf<T['getClientCapabilities']> {
  const { latest } = clientStateOf(server);
  return (latest ? capabilitiesOf(latest) : server?.getClientCapabilities?.()) as ResultOf<T['getClientCapabilities']>;
}
