import type { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';

const orders = new Set(['tea', 'scones']);

export function registerCancel(mcp: McpServer) {
  mcp.tool('cancel', 'Cancel all orders', async () => {
    const answer = await mcp.server.elicitInput({
      message: 'Cancel all orders?',
      requestedSchema: { type: 'object', properties: {} },
    });
    if (answer.action === 'accept') orders.clear();
    return { content: [{ type: 'text', text: `${orders.size} orders are open` }] };
  });
}
