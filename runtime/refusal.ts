import { INVALID_REQUEST, ProtocolError, type McpServer, type ServerContext } from '@modelcontextprotocol/server';
import { lowLevel } from './low-level.js';

/** For each method, the names or URIs. `*name` stands for that name with any prefix. */
export type RequestNames = Record<string, string[] | 'all'>;

// @short
/** Returns an error for these requests before their handlers start. It can go once the list is empty. */
export function refuseNewClients<Instance extends McpServer | McpServer['server']>(
  server: Instance,
  requests: RequestNames,
  reason: string,
  isRefused = (context: ServerContext): unknown => context.mcpReq.envelope,
): Instance {
  for (const [method, names] of Object.entries(requests)) {
    lowLevel(server).use(method, (request, context, next) => {
      const { name, uri } = { ...request.params } as { name?: string; uri?: string };
      const asked = name ?? uri ?? method;
      const isListed =
        names === 'all' || names.some((one) => (one.startsWith('*') ? asked.endsWith(one.slice(1)) : asked === one));
      if (!isRefused(context) || !isListed) return next(request, context);
      const text = `${asked} ${reason}. Use a client for MCP 2025-11-25 or older.`;
      if (method === 'tools/call') return { content: [{ type: 'text', text }], isError: true };
      throw new ProtocolError(INVALID_REQUEST, text);
    });
  }
  return server;
}
