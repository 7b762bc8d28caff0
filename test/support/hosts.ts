import { migrate, type Files } from './projects.js';

const MANIFEST = JSON.stringify({
  name: 'shop',
  type: 'module',
  dependencies: { '@modelcontextprotocol/sdk': '^1.32.3', cors: '^2.8.5', express: '^5.1.0', zod: '^3.25.76' },
  devDependencies: { '@types/cors': '^2.8.17', '@types/express': '^5.0.0' },
});

const SHOP = (inServer: string) => `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';

export function createServer() {
  const server = new McpServer({ name: 'shop', version: '1.0.0' }, { capabilities: { resources: { subscribe: true } } });
  server.tool('open', async () => ({ content: [{ type: 'text', text: 'yes' }] }));
  ${inServer}
  return server;
}
`;

const STATELESS = `const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await createServer().connect(transport);
  await transport.handleRequest(req, res, req.body);`;

const WITH_SESSIONS = `let transport = sessions.get(req.header('mcp-session-id') ?? '');
  if (!transport) {
    if (!isInitializeRequest(req.body)) return void res.status(400).end();
    const created: StreamableHTTPServerTransport = new StreamableHTTPServerTransport({
      sessionIdGenerator: () => crypto.randomUUID(),
      onsessioninitialized: (id) => void sessions.set(id, created),
    });
    await createServer().connect(created);
    transport = created;
  }
  await transport.handleRequest(req, res, req.body);`;

/** A server on Express, with some code at its top, in a middleware, in the server's factory and at its end. */
export function expressHost({ top = '', middleware = '', inServer = '', end = '', hasSessions = false }): Files {
  const code = `${top}
const app = express();
app.use(express.json());
${middleware && `app.use('/mcp', (req, res, next) => {\n  ${middleware}\n});`}
${hasSessions ? 'const sessions = new Map<string, StreamableHTTPServerTransport>();' : ''}
app.post('/mcp', async (req, res) => {
  ${hasSessions ? WITH_SESSIONS : STATELESS}
});
${end || "app.listen(Number(process.env.PORT), '127.0.0.1');"}
`;
  const imports = Object.entries({
    StreamableHTTPServerTransport:
      "{ StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js'",
    'isInitializeRequest(': "{ isInitializeRequest } from '@modelcontextprotocol/sdk/types.js'",
    'cors(': "cors from 'cors'",
    'express(': "express from 'express'",
    ' z.': "{ z } from 'zod'",
    'createServer(': "{ createServer } from './shop.js'",
  }).flatMap(([use, line]) => (code.includes(use) ? `import ${line};\n` : []));
  return { 'package.json': MANIFEST, 'src/index.ts': imports.join('') + code, 'src/shop.ts': SHOP(inServer) };
}

/** What one transform says of a project, and the code that comes out. */
export async function outcomeOf(id: string, files: Files, options = {}) {
  const { plan, after } = await migrate(files, options);
  const reasons = plan.findings.filter(({ transform }) => transform === id).map(({ reason }) => reason);
  return { reasons, plan, after, code: after['src/index.ts'] };
}
