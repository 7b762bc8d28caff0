import type { McpServer } from '@modelcontextprotocol/server';

// @short
/** The functions of `ext-apps` 1 work on a server of SDK v2, but have the types of v1. `ext-apps` 2 has no need of this. */
export function throughApps(
  server: unknown,
  register: (...inputs: never[]) => unknown,
): Pick<McpServer, 'registerTool' | 'registerResource'> {
  const bound = (register as (given: unknown) => unknown).bind(undefined, server);
  const methods: unknown = { registerTool: bound, registerResource: bound };
  return methods as McpServer;
}
