import type { McpServer, Server, Tool } from '@modelcontextprotocol/server';
import { lowLevel } from './low-level.js';

/** Lists tools by name for 2026-07-28 clients, which cache the list. Older clients keep the order that they had. */
export function sortTools<Instance extends McpServer | Server>(server: Instance): Instance {
  const protocol = lowLevel(server);
  // A test may hand over a fake, which has no list to sort.
  if (typeof protocol.use !== 'function') return server;
  protocol.use('tools/list', async (request, ctx, next) => {
    const result = await next(request, ctx);
    if (!ctx.mcpReq.envelope) return result;
    const tools = [...(result['tools'] as Tool[])].sort((a, b) => (a.name < b.name ? -1 : a.name > b.name ? 1 : 0));
    return { ...result, tools };
  });
  return server;
}
