import type { McpServer, Server, Tool } from '@modelcontextprotocol/server';

// @short
/** Lists tools by name for 2026-07-28 clients, which cache the list. It can go once they are registered in that order. */
export function sortTools<T extends McpServer | Server>(server: T): T {
  const given: McpServer | Server = server;
  const protocol = 'setRequestHandler' in given ? given : given.server;
  // A test's fake has no middleware.
  if (typeof protocol?.use !== 'function') return server;
  protocol.use('tools/list', async (request, ctx, next) => {
    const result = await next(request, ctx);
    if (!ctx.mcpReq.envelope) return result;
    return { ...result, tools: [...(result['tools'] as Tool[])].sort((a, b) => (a.name < b.name ? -1 : 1)) };
  });
  return server;
}
