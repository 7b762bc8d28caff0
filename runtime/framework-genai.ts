import type { Client, RequestOptions } from '@modelcontextprotocol/client';

/** The two methods that `mcpToTool` calls, with the arguments of SDK v1. Its types name v1's class, so the caller gives the type. */
export function forGenai<Expected>(client: Client): NonNullable<Expected> {
  const methods: unknown = {
    listTools: (parameters: Parameters<Client['listTools']>[0]) => client.listTools(parameters),
    callTool: (parameters: Parameters<Client['callTool']>[0], _schema: undefined, options?: RequestOptions) =>
      client.callTool(parameters, options),
  };
  return methods as NonNullable<Expected>;
}
