import type { JSONRPCMessage, McpServer } from '@modelcontextprotocol/server';

// @short
/** Shows `listener` the requests of a 2026-07-28 client, which has no transport with an `onmessage`. It can go with that listener. */
export function watchRequests<T extends McpServer | McpServer['server']>(
  server: T,
  listener: (message: JSONRPCMessage) => unknown,
): T {
  const given: McpServer | McpServer['server'] = server;
  const protocol = 'setRequestHandler' in given ? given : given.server;
  for (const method of [
    'server/discover',
    'tools/list',
    'tools/call',
    'prompts/list',
    'prompts/get',
    'resources/list',
    'resources/templates/list',
    'resources/read',
    'completion/complete',
  ])
    protocol.use(method, (request, context, next) => {
      listener(request);
      return next(request, context);
    });
  return server;
}
