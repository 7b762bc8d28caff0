import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { registerCancel } from './cancel.js';

const mcp = new McpServer({ name: 'orders', version: '1.0.0' });

registerCancel(mcp);

mcp.tool('status', 'Check the connection', async () => {
  await mcp.server.ping();
  return { content: [{ type: 'text', text: 'Connected' }] };
});

await mcp.connect(new StdioServerTransport());
