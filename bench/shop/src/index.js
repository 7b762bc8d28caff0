// A server on SDK v1, with a session for each client. The benchmark migrates it.
import { randomUUID } from 'node:crypto';
import { createMcpExpressApp } from '@modelcontextprotocol/sdk/server/express.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { isInitializeRequest } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';

function createServer() {
  const server = new McpServer({ name: 'shop', version: '1.0.0' });
  server.tool('price', 'The price of an item', { item: z.string().default('tea') }, ({ item }) => ({
    content: [{ type: 'text', text: `${item}: ${item.length}` }],
  }));
  server.resource('hours', 'shop://hours', { description: 'Opening hours' }, ({ href }) => ({
    contents: [{ uri: href, text: '9 to 5' }],
  }));
  server.prompt('greet', 'Greets a customer', () => ({
    messages: [{ role: 'user', content: { type: 'text', text: 'Hello' } }],
  }));
  return server;
}

const app = createMcpExpressApp();
const transports = new Map();

app.post('/mcp', async (req, res) => {
  let transport = transports.get(req.header('mcp-session-id'));
  if (!transport) {
    if (!isInitializeRequest(req.body)) return res.status(400).send('No session');
    transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => transports.set(id, transport),
    });
    transport.onclose = () => transports.delete(transport.sessionId);
    await createServer().connect(transport);
  }
  await transport.handleRequest(req, res, req.body);
});

async function inSession(req, res) {
  const transport = transports.get(req.header('mcp-session-id'));
  if (!transport) return res.status(400).send('No session');
  await transport.handleRequest(req, res);
}
app.get('/mcp', inSession);
app.delete('/mcp', inSession);

export const listener = app.listen(Number(process.env.PORT), '127.0.0.1');
