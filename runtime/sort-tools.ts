import { McpServer, type Server, type Tool } from '@modelcontextprotocol/server';

/** Lists tools by name for 2026-07-28 clients, which cache the list. Older clients keep the order that they had. */
export function sortTools<Instance extends McpServer | Server>(server: Instance): Instance {
  const protocol: Server = server instanceof McpServer ? server.server : server;
  protocol.use('tools/list', async (request, ctx, next) => {
    const result = await next(request, ctx);
    if (!ctx.mcpReq.envelope) return result;
    const tools = [...(result['tools'] as Tool[])].sort((a, b) => (a.name < b.name ? -1 : a.name > b.name ? 1 : 0));
    return { ...result, tools };
  });
  return server;
}
