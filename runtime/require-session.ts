import { ProtocolError, ProtocolErrorCode, type McpServer, type Server } from '@modelcontextprotocol/server';
import { lowLevel } from './low-level.js';

/** For each method, the names or URIs that depend on a session. */
export type SessionNeeds = Partial<
  Record<'tools/call' | 'prompts/get' | 'resources/read' | 'completion/complete', readonly string[] | 'all'>
>;

/** Refuses these requests when they come with no session. Their state would be shared by all callers, or forgotten. */
export function requireSession<Instance extends McpServer | Server>(server: Instance, needs: SessionNeeds): Instance {
  for (const [method, names] of Object.entries(needs)) {
    lowLevel(server).use(method, async (request, ctx, next) => {
      const name = String(request.params?.['name'] ?? request.params?.['uri'] ?? method);
      if (!ctx.http || ctx.sessionId || (names !== 'all' && !names.includes(name))) return next(request, ctx);
      const text = `${name} keeps state in a session, and this request has none. Use a client for MCP 2025-11-25 or older.`;
      if (method === 'tools/call') return { content: [{ type: 'text', text }], isError: true };
      throw new ProtocolError(ProtocolErrorCode.InvalidRequest, text);
    });
  }
  return server;
}
