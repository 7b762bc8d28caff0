import type { McpServer, Server } from '@modelcontextprotocol/server';

/** Not by `instanceof`: `require` and `import` each load a copy of the SDK. */
export function lowLevel(server: McpServer | Server): Server {
  return 'setRequestHandler' in server ? server : server.server;
}
