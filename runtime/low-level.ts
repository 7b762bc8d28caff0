import type { McpServer } from '@modelcontextprotocol/server';

/** Not by `instanceof`: `require` and `import` each load a copy of the SDK. */
export function lowLevel(server: McpServer | McpServer['server']): McpServer['server'] {
  return 'setRequestHandler' in server ? server : server.server;
}
