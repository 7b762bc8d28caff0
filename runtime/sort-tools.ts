import type { McpServer, Server, Tool } from '@modelcontextprotocol/server';

/** Lists tools by name for 2026-07-28 clients, which cache the list. It can go once they are registered in that order. */
export function sortTools<T extends McpServer | Server>(server: T): T {
  ('use' in server ? server : server.server).use('tools/list', async (request, ctx, next) => {
    const result = await next(request, ctx);
    if (!ctx.mcpReq.envelope) return result;
    return { ...result, tools: [...(result['tools'] as Tool[])].sort((a, b) => (a.name < b.name ? -1 : 1)) };
  });
  return server;
}
