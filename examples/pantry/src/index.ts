import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { ErrorCode, McpError } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';

const shelf = new Set<string>();

const server = new McpServer({ name: 'pantry', version: '1.0.0' });

server.tool('stock', 'Put an item on the shelf', { item: z.string() }, async ({ item }, extra) => {
  extra.signal.throwIfAborted();
  shelf.add(item);
  return { content: [{ type: 'text', text: `${shelf.size} on the shelf` }] };
});

server.tool('take', 'Take an item off the shelf', { item: z.string() }, async ({ item }) => {
  if (!shelf.delete(item)) throw new McpError(ErrorCode.InvalidParams, `No ${item} on the shelf`);
  return { content: [{ type: 'text', text: `Took ${item}` }] };
});

await server.connect(new StdioServerTransport());
