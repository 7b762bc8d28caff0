import type { DiscoverResult, McpServer } from '@modelcontextprotocol/server';

// @short
/** Keeps 2026-07-28 clients from asking for a stream of changes. It can go with `maxSubscriptions: 0`. */
export function hideListChanged<T extends McpServer | McpServer['server']>(server: T): T {
  const given: McpServer | McpServer['server'] = server;
  const protocol = 'setRequestHandler' in given ? given : given.server;
  protocol.use('server/discover', async (request, context, next) => {
    const result = (await next(request, context)) as DiscoverResult;
    const capabilities = structuredClone(result.capabilities);
    for (const list of ['tools', 'prompts', 'resources'] as const) delete capabilities[list]?.listChanged;
    return { ...result, capabilities };
  });
  return server;
}
