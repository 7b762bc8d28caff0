// An Express host with sessions, and a server with two tools, into which a test puts its own code.
import { fixture } from './fixtures.js';
import { migrate } from './projects.js';

export const { input } = fixture('http-host/declines-check-within-session');

export const host = ({
  top = '',
  middleware = '',
  reuse = 'id && transports[id]',
  inSession = '',
  onOpen = '',
  onInitialized = '',
  onConnected = '',
  opens = 'isInitializeRequest(req.body)',
}) => `
import { randomUUID } from 'node:crypto';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { isInitializeRequest } from '@modelcontextprotocol/sdk/types.js';
import express from 'express';
import { audit, passport } from 'gatekeeper';
import { createServer } from './shop.js';

const app = express();
const transports = {};
const isKnown = (req) => req.header('authorization') === 'sesame';
${top}
app.use(express.json());
${middleware && `app.use((req, res, next) => { ${middleware} });`}
app.post('/mcp', async (req, res) => {
  const id = req.header('mcp-session-id');
  let transport;
  if (${reuse}) {
    ${inSession}
    transport = transports[id];
  } else if (!id && ${opens}) {
    transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (made) => { transports[made] = transport; ${onInitialized} },
    });
    const server = createServer();
    ${onOpen}
    await server.connect(transport);
    ${onConnected}
  } else return res.status(400).end();
  await transport.handleRequest(req, res, req.body);
});
app.listen(3000);
`;

export const shop = ({ outside = '', inside = '', result = "'fresh'" }) => `
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
${outside}
export function createServer() {
  const server = new McpServer({ name: 'shop', version: '1.0.0' });
  ${inside}
  server.tool('use', async (extra) => ({ content: [{ type: 'text', text: String(${result}) }] }));
  server.tool('hours', async () => ({ content: [{ type: 'text', text: '9 to 5' }] }));
  return server;
}
`;

export async function migrated(parts) {
  const files = { 'package.json': input['package.json'], 'src/index.js': host(parts), 'src/shop.js': shop(parts) };
  const { plan, after } = await migrate(files);
  const { findings, verdict } = plan;
  const blockers = findings.filter(({ blocks }) => blocks).map(({ reason }) => reason);
  return { findings, reasons: findings.map(({ reason }) => reason), blockers, verdict, code: after['src/index.js'] };
}
