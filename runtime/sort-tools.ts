import type { McpServer, Tool } from '@modelcontextprotocol/server';

// @short
/** Lists tools by name for 2026-07-28 clients, which cache the list. It can go once they are registered in that order. */
export function sortTools<T extends McpServer | McpServer['server']>(server: T): T {
  const protocol = ('setRequestHandler' in server ? server : server.server) as Partial<McpServer['server']> | undefined;
  // A test's fake has no middleware.
  protocol?.use?.('tools/list', async (request, context, next) => {
    const result = await next(request, context);
    if (!context.mcpReq.envelope) return result;
    const tools = [...(result as { tools: Tool[] }).tools];
    tools.sort((a, b) => (a.name < b.name ? -1 : 1));
    return { ...result, tools };
  });
  return server;
}
