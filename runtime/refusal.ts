import {
  INVALID_REQUEST,
  ProtocolError,
  type McpServer,
  type Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { lowLevel } from './low-level.js';

/** For each method, the names or URIs. */
export type RequestNames = Record<string, string[] | 'all'>;

// @short
/** Returns an error for these requests before their handlers start. It can go once the list is empty. */
export function refuseNewClients<Instance extends McpServer | Server>(
  server: Instance,
  requests: RequestNames,
  reason: string,
  isRefused = (ctx: ServerContext): unknown => ctx.mcpReq.envelope,
): Instance {
  for (const [method, names] of Object.entries(requests)) {
    lowLevel(server).use(method, (request, ctx, next) => {
      const { name, uri } = { ...request.params } as { name?: string; uri?: string };
      const asked = name ?? uri ?? method;
      if (!isRefused(ctx) || (names !== 'all' && !names.includes(asked))) return next(request, ctx);
      const text = `${asked} ${reason}. Use a client for MCP 2025-11-25 or older.`;
      if (method === 'tools/call') return { content: [{ type: 'text', text }], isError: true };
      throw new ProtocolError(INVALID_REQUEST, text);
    });
  }
  return server;
}
