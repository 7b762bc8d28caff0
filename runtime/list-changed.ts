import type { McpServer, Server, ServerCapabilities } from '@modelcontextprotocol/server';

// @short
/** Keeps 2026-07-28 clients from asking for a stream of changes. It can go with `maxSubscriptions: 0`. */
export function hideListChanged<T extends McpServer | Server>(server: T): T {
  const given: McpServer | Server = server;
  ('setRequestHandler' in given ? given : given.server).use('server/discover', async (request, ctx, next) => {
    const result = await next(request, ctx);
    const capabilities = structuredClone(result['capabilities']) as ServerCapabilities;
    for (const list of [capabilities.tools, capabilities.prompts, capabilities.resources]) delete list?.listChanged;
    return { ...result, capabilities };
  });
  return server;
}
