// Hosts whose old clients keep their transport, each with a check of `x-key` in another place.
const SHOP = `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';

export function createServer(customer = () => 'guest') {
  const server = new McpServer({ name: 'shop', version: '1.0.0' });
  server.tool('who', async ({ signal }) => ({ content: [{ type: 'text', text: signal.aborted ? '' : customer() }] }));
  return server;
}
`;

const IMPORTS = {
  'AsyncLocalStorage<': "{ AsyncLocalStorage } from 'node:async_hooks'",
  randomUUID: "{ randomUUID } from 'node:crypto'",
  'http.': "http from 'node:http'",
  'json(req)': "{ json } from 'node:stream/consumers'",
  'serve({': "{ serve } from '@hono/node-server'",
  'McpServer(': "{ McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'",
  SSEServerTransport: "{ SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js'",
  ' Transport':
    "{ StreamableHTTPServerTransport as Transport } from '@modelcontextprotocol/sdk/server/streamableHttp.js'",
  WebTransport:
    "{ WebStandardStreamableHTTPServerTransport as WebTransport } from '@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js'",
  isInitializeRequest: "{ isInitializeRequest } from '@modelcontextprotocol/sdk/types.js'",
  'express()': "express from 'express'",
  'Fastify()': "Fastify from 'fastify'",
  'Hono()': "{ Hono } from 'hono'",
  'createServer(ada': "{ createServer } from './shop.js'",
  'createServer(()': "{ createServer } from './shop.js'",
};

const withImports = (code: string) =>
  [...new Set(Object.entries(IMPORTS).flatMap(([use, line]) => (code.includes(use) ? `import ${line};\n` : [])))].join(
    '',
  ) + code;

const ADA = "const ada = () => 'ada';";
const STORE = 'const sessions = new Map<string, Transport>();';
const OPTIONS = (name = 'transport') =>
  `{ sessionIdGenerator: randomUUID, onsessioninitialized: (made) => void sessions.set(made, ${name}) }`;
const GUARD = "if (req.headers['x-key'] !== 'sesame') return void res.writeHead(401).end();";
const LISTEN = "listen(Number(process.env.PORT), '127.0.0.1');";

const app = (top: string, routes: string, parser = 'app.use(express.json());') => `
${top}
const app = express();
${parser}
${routes}
app.all('/mcp', (_req, res) => void res.sendStatus(405));
app.${LISTEN}
`;

const textbook = ({
  opening = '',
  after = '',
  handle = 'await transport.handleRequest(req, res, req.body);',
  known = '',
  server = 'createServer(ada)',
  test = 'isInitializeRequest(req.body)',
}) => `
app.post('/mcp', async (req, res) => {
  const id = req.header('mcp-session-id');
  let transport: Transport;
  if (id && sessions.has(id)) {
    transport = sessions.get(id)!;
    ${known}
  } else if (!id && ${test}) {
    transport = new Transport(${OPTIONS()});
    ${opening}
    await ${server}.connect(transport);
  } else {
    res.status(400).end();
    return;
  }
  ${after}
  ${handle}
});`;

const FRONT = `app.use((req, res, next) => {\n  ${GUARD}\n  next();\n});`;

const throughOpener = (open: string) => `
app.post('/mcp', async (req, res) => {
  let transport = sessions.get(req.header('mcp-session-id') ?? '');
  if (!transport) {
    if (!isInitializeRequest(req.body)) return void res.status(400).end();
    transport = await ${open};
  }
  await transport.handleRequest(req, res, req.body);
});
app.use((_error: unknown, _req: unknown, res: express.Response, _next: unknown) => void res.sendStatus(401));`;

const sse = (path: string, indent = '') =>
  `app.get(${path}, async (_req, res) => {
  transport = new SSEServerTransport('/messages', res);
  await createServer(ada).connect(transport);
});
app.post('/messages', (req, res) => transport.handlePostMessage(req, res, req.body));`.replace(/^/gm, indent);

export const ROUTES = {
  'in front': { code: app(`${ADA}\n${STORE}`, FRONT + textbook({})) },
  'in front, on Express 4': { express: '^4.21.0', code: app(`${ADA}\n${STORE}`, FRONT + textbook({})) },
  'where a session opens': { code: app(`${ADA}\n${STORE}`, textbook({ opening: GUARD })) },
  'between connect and handleRequest': { code: app(`${ADA}\n${STORE}`, textbook({ after: GUARD })) },
  'in middleware for initialize': {
    code: app(
      `${ADA}\n${STORE}`,
      `app.use((req, res, next) => {\n  if (req.body?.method === 'initialize') {\n    ${GUARD}\n  }\n  next();\n});${textbook({})}`,
    ),
  },
  'in middleware for requests with no session': {
    code: app(
      `${ADA}\n${STORE}`,
      `app.use((req, res, next) => {\n  if (req.header('mcp-session-id')) return next();\n  ${GUARD}\n  next();\n});${textbook({})}`,
    ),
  },
  'for any initialize of a batch': {
    code: app(
      `${ADA}\n${STORE}`,
      textbook({
        opening: GUARD,
        test: '(Array.isArray(req.body) ? req.body.some(isInitializeRequest) : isInitializeRequest(req.body))',
      }),
    ),
  },
  'with a context around handleRequest': {
    code: app(
      `const customers = new AsyncLocalStorage<string>();\n${STORE}`,
      FRONT +
        textbook({
          server: "createServer(() => customers.getStore() ?? 'nobody')",
          handle: "await customers.run('ada', () => transport.handleRequest(req, res, req.body));",
        }),
    ),
  },
  'with an idle timer': {
    files: {
      'src/idle.ts': `const timers = new Map<string, NodeJS.Timeout>();

export function touch(sessions: Map<string, { close(): Promise<void> }>, id: string) {
  clearTimeout(timers.get(id));
  timers.set(id, setTimeout(() => void sessions.get(id)?.close(), 60_000));
}
`,
    },
    code: `import { touch } from './idle.js';\n${app(`${ADA}\n${STORE}`, FRONT + textbook({ known: 'touch(sessions, id);' }))}`,
  },
  'with a close hook that cleans up': {
    cleans: true,
    code: app(
      `${ADA}\n${STORE}\nlet leases = 0;`,
      `app.get('/leases', (_req, res) => void res.json(leases));\n${FRONT}${textbook({
        opening: 'leases++;\n    transport.onclose = () => void leases--;',
      })}`,
    ),
  },
  'thrown in a function of another file': {
    files: {
      'src/open.ts': withImports(`
export ${STORE}

export async function open(key: string | undefined, name: string) {
  // Only members
  if (key !== 'sesame') throw new Error('No key');
  const transport: Transport = new Transport(${OPTIONS()});
  const server = createServer(() => name);
  await server.connect(transport);
  return transport;
}
`),
    },
    code: `import { open, sessions } from './open.js';\n${app('', throughOpener("open(req.header('x-key'), 'ada')"))}`,
  },
  'in front of a manager': {
    code: app(
      `${STORE}

class Manager {
  constructor(private readonly name: string) {}

  async open() {
    const server = new McpServer({ name: 'shop', version: '1.0.0' });
    server.tool('who', async ({ signal }) => ({ content: [{ type: 'text', text: signal.aborted ? '' : this.name }] }));
    const transport: Transport = new Transport(${OPTIONS()});
    await server.connect(transport);
    return transport;
  }
}

const manager = new Manager('ada');`,
      FRONT + throughOpener('manager.open()'),
    ),
  },
  'with no body parser': {
    code: app(
      `${ADA}\n${STORE}`,
      `app.post('/mcp', async (req, res) => {
  ${GUARD}
  const known = sessions.get(req.header('mcp-session-id') ?? '');
  if (known) return known.handleRequest(req, res, req.body);
  const transport: Transport = new Transport(${OPTIONS()});
  await createServer(ada).connect(transport);
  await transport.handleRequest(req, res, req.body);
});`,
      '',
    ),
  },
  'in a switch on node:http': {
    code: `
${ADA}
${STORE}

http.createServer(async (req, res) => {
  switch (req.method) {
    case 'POST': {
      const body = await json(req);
      let transport = sessions.get(String(req.headers['mcp-session-id']));
      if (!transport && isInitializeRequest(body)) {
        ${GUARD}
        const created: Transport = new Transport(${OPTIONS('created')});
        await createServer(ada).connect(created);
        transport = created;
      }
      if (transport) await transport.handleRequest(req, res, body);
      else res.writeHead(400).end();
      break;
    }
    default:
      res.writeHead(405).end();
  }
}).${LISTEN}
`,
  },
  'before Fastify hands over its response': {
    code: `
${ADA}
${STORE}
const app = Fastify();
app.post('/mcp', async (request, reply) => {
  let transport = sessions.get(String(request.headers['mcp-session-id']));
  if (!transport) {
    if (request.headers['x-key'] !== 'sesame') return reply.code(401).send();
    const created: Transport = new Transport(${OPTIONS('created')});
    await createServer(ada).connect(created);
    transport = created;
  }
  reply.hijack();
  await transport.handleRequest(request.raw, reply.raw, request.body);
});
app.get('/mcp', (_request, reply) => reply.code(405).send());
await app.listen({ port: Number(process.env.PORT), host: '127.0.0.1' });
`,
  },
  'in front of one web transport': {
    code: `
${ADA}
const transport = new WebTransport({ sessionIdGenerator: randomUUID });
await createServer(ada).connect(transport);

const app = new Hono();
app.use(async (c, next) => (c.req.header('x-key') === 'sesame' ? next() : c.text('No key', 401)));
app.all('/mcp', (c) => transport.handleRequest(c.req.raw));
serve({ fetch: app.fetch, port: Number(process.env.PORT), hostname: '127.0.0.1' });
`,
  },
  'in front of a stream whose path is a setting': {
    sse: '/sse',
    code: `${ADA}\nlet transport: SSEServerTransport;\nconst app = express();\napp.use(express.json());\n${FRONT}\n${sse("process.env.STREAM || '/sse'")}\napp.${LISTEN}\n`,
  },
  'in front of a stream under a prefix': {
    sse: '/v1/sse',
    path: '/v1/mcp',
    code: `${ADA}\nconst base = process.env.BASE ?? '/v1';\nlet transport: SSEServerTransport;\nconst app = express();\napp.use(express.json());\n${FRONT}\n${sse('`${base}/sse`')}\napp.${LISTEN}\n`,
  },
  'in one of two pairs of stream routes': {
    sse: '/sse',
    code: `${ADA}\nlet transport: SSEServerTransport;\nconst app = express();\napp.use(express.json());
const guard: express.RequestHandler = (req, res, next) => {\n  ${GUARD}\n  next();\n};
if (process.env.OPEN) {\n${sse("'/sse'", '  ')}\n} else {\n${sse("'/sse', guard", '  ')}\n}\napp.${LISTEN}\n`,
  },
};

export function projectOf({ code, files = {}, express = '^5.1.0' }) {
  const dependencies = {
    '@hono/node-server': '^1.19.0',
    '@modelcontextprotocol/sdk': '^1.32.3',
    express,
    fastify: '^5.0.0',
    hono: '^4.9.0',
    zod: '^3.25.76',
  };
  return {
    'package.json': JSON.stringify({
      name: 'shop',
      type: 'module',
      dependencies,
      devDependencies: { '@types/express': '^5.0.0' },
    }),
    'src/index.ts': withImports(code),
    'src/shop.ts': SHOP,
    ...files,
  };
}
