// A server with only HTTP+SSE gains its new route on proof that the route keeps every check.
import { expect, test } from 'vitest';
import { migrate } from './support/projects.js';
import { projectOf } from './support/routes.js';

const KEY = "req.headers['x-key'] === 'sesame'";
const REFUSE = 'return void res.writeHead(401).end();';
const LOOKUP = 'const transport = streams.get(String(req.query.sessionId));';
const DELIVER = 'await transport.handlePostMessage(req, res, req.body);';
const OPEN = `const transport = new SSEServerTransport('/messages', res);
  streams.set(transport.sessionId, transport);
  await createServer(ada).connect(transport);`;
const TOP = `const ada = () => 'ada';
const streams = new Map<string, SSEServerTransport>();
const auth = (req, res, next) => (${KEY} ? next() : res.sendStatus(401));`;

const onExpress = ({
  front = '',
  stream = OPEN,
  messages = `${LOOKUP}\n  if (!transport) ${REFUSE}\n  ${DELIVER}`,
  back = '',
}) => `${TOP}
const app = express();
${front}
app.get('/sse', async (req, res) => {
  ${stream}
});
app.post('/messages', async (req, res) => {
  ${messages}
});
${back}
app.listen(3000);
`;

const onNode = (before: string, between = '') => `${TOP}
http.createServer(async (req, res) => {
  const url = new URL(req.url ?? '/', 'http://localhost');
  ${before}
  if (req.method === 'GET' && url.pathname === '/sse') {
    ${OPEN}
    return;
  }
  ${between}
  if (req.method === 'POST' && url.pathname === '/messages') {
    await streams.get(url.searchParams.get('sessionId'))?.handlePostMessage(req, res);
  }
}).listen(3000);
`;

const front = (code: string) => onExpress({ front: code });
const skipping = (condition: string, top = '') =>
  front(`${top}\napp.use((req, res, next) => (${condition} ? next() : auth(req, res, next)));`);
const posting = (code: string, top = '') => onExpress({ front: top, messages: `${LOOKUP}\n  ${code}\n  ${DELIVER}` });
const PACKAGE = "import guard from 'some-guard';\n";

/** Each with the code that its finding has to name. */
const DECLINED: Record<string, [string, string]> = {
  'a key beside the lookup': [posting(`if (!transport || !(${KEY})) ${REFUSE}`), 'x-key'],
  'a key around the delivery': [onExpress({ messages: `${LOOKUP}\n  if (transport && ${KEY}) ${DELIVER}` }), 'x-key'],
  'a key in a variable with the lookup': [posting(`const ok = transport && ${KEY};\n  if (!ok) ${REFUSE}`), 'ok'],
  'a key in a choice': [onExpress({ messages: `${LOOKUP}\n  ${KEY} ? ${DELIVER.slice(0, -1)} : res.end();` }), 'x-key'],
  'a key in the function that looks up': [
    onExpress({
      front: `function find(req) {\n  if (!(${KEY})) throw new Error('No');\n  return streams.get(req.query.sessionId);\n}`,
      messages: `const transport = find(req);\n  ${DELIVER}`,
    }),
    'x-key',
  ],
  'a key that the stream only logs': [
    onExpress({
      stream: `if (!(${KEY})) console.warn('No key');\n  ${OPEN}`,
      messages: `${LOOKUP}\n  if (!(${KEY})) ${REFUSE}\n  ${DELIVER}`,
    }),
    'x-key',
  ],
  'an identity that only messages get': [posting("req.auth = { token: 'a' };"), 'req.auth'],
  'the method': [skipping("req.method === 'POST'"), 'req.method'],
  'the method in a helper': [
    skipping('isWrite(req)', "const isWrite = ({ method }) => !['GET', 'HEAD'].includes(method);"),
    'includes(method)',
  ],
  'a part of the path': [skipping("!req.originalUrl.startsWith('/s')"), 'originalUrl'],
  'a pattern for the path': [skipping('!/sse$/.test(req.path)'), 'req.path'],
  'the id in the query': [skipping('req.query.sessionId'), 'sessionId'],
  'the id among the headers': [skipping("'mcp-session-id' in req.headers"), 'mcp-session-id'],
  'the id in a parsed URL': [skipping("new URL(req.url, 'http://a').searchParams.has('sessionId')"), 'sessionId'],
  'any query': [skipping('Object.keys(req.query).length'), 'req.query'],
  'a hook': [
    front(`app.addHook('onRequest', async (req, res) => {\n  if (req.method === 'GET' && !(${KEY})) ${REFUSE}\n});`),
    'req.method',
  ],
  'a route for each GET': [front("app.get('*', auth);"), "app.get('*'"],
  'a mount on a pattern': [front('app.use(/^\\/(sse|messages)/, auth);'), 'app.use('],
  "a package's skip": [PACKAGE + front("app.use(guard({ skip: (req) => req.method !== 'GET' }));"), 'req.method'],
  "a package's unless": [PACKAGE + front("app.use(guard().unless({ method: 'POST' }));"), 'unless'],
  'a listener around the app': [
    onExpress({
      back: `http.createServer((req, res) => (req.method === 'GET' ? auth(req, res, () => app(req, res)) : app(req, res)));`,
    }),
    'req.method',
  ],
  'a check that is given the stream': [
    onExpress({
      front: `function admit(req, id) {\n  if (!(${KEY})) throw new Error(id);\n}`,
      stream: OPEN.replace('streams.set', 'admit(req, transport.sessionId);\n  streams.set'),
    }),
    'manages the stream',
  ],
  'a key in the lookup': [
    onExpress({
      messages: `const id = req.query.sessionId;\n  const transport = streams.get(${KEY} ? id : '');\n  ${DELIVER}`,
    }),
    'x-key',
  ],
  'a schema for messages': [
    `import { z } from 'zod';\n${posting("z.object({ method: z.literal('ping') }).parse(req.body);")}`,
    'parse',
  ],
  'a changed message': [
    onExpress({ messages: `${LOOKUP}\n  ${DELIVER.replace('req.body', "{ ...req.body, method: 'ping' }")}` }),
    '...req.body',
  ],
  'a logger that throws': [
    front(
      `function log(req) {\n  if (req.method === 'GET' && !(${KEY})) throw new Error('No');\n}\napp.use((req, res, next) => {\n  log(req);\n  next();\n});`,
    ),
    'req.method',
  ],
  'a chain of routes': [front("app.route('/sse').get(auth);"), 'app.route('],
  'the rest of the path under a mount': [
    front("app.use('/v1', (req, res, next) => (req.path === '/sse' ? auth(req, res, next) : next()));").replace(
      /app\.(get|post)\('/g,
      '$&/v1',
    ),
    'req.path',
  ],
  "a mount above the routes' router": [
    onExpress({ back: "const outer = express();\nouter.use('/v1/sse', auth);\nouter.use('/v1', app);" }),
    'outer.use(',
  ],
  "a package's check that is stored with the stream": [
    PACKAGE +
      onExpress({
        stream: OPEN.replace('streams.set', 'const users = { [transport.sessionId]: guard(req) };\n  streams.set'),
      }),
    'manages the stream',
  ],
  'the method, on node:http': [onNode(`if (req.method === 'GET' && !(${KEY})) ${REFUSE}`), 'req.method'],
  'a key between the branches': [onNode('', `if (!(${KEY})) ${REFUSE}`), 'x-key'],
};

/** Each with what its new route has to contain. */
const ADDED: Record<string, [string, string]> = {
  'CORS, logs and a key for all': [
    onExpress({
      front: `app.use((req, res, next) => {
  const { method, url } = req;
  console.log(\`\${method} \${url}\`, req.query.sessionId);
  if (method === 'POST') console.log(req.body);
  res.setHeader('Access-Control-Allow-Origin', '*');
  if (req.method === 'OPTIONS') return void res.sendStatus(204);
  next();
});
app.use(auth);`,
      back: "app.use((req, res) => res.status(req.method === 'GET' ? 404 : 405).end());",
    }),
    'await mcpHandler(req, res, req.body)',
  ],
  'open paths of other routes': [
    skipping(
      "(req.method === 'GET' && req.path === '/health') || OPEN.some((path) => req.path.startsWith(path))",
      "const OPEN = ['/docs', '/.well-known'];",
    ),
    'mcpHandler',
  ],
  'a parser that spares the messages': [
    front(
      "app.use((req, res, next) => {\n  if (req.path === '/messages') return next();\n  express.json()(req, res, next);\n});",
    ),
    'mcpHandler',
  ],
  "packages' options for other routes": [
    `${PACKAGE}import cors from 'cors';\nimport morgan from 'morgan';\n${front(`app.use(cors({ methods: ['GET', 'POST'], origin: (origin, done) => done(null, origin === 'a') }));
app.use(morgan('tiny', { skip: (req) => req.method === 'POST' }));
app.use(guard().unless({ path: ['/health'] }));`)}`,
    'mcpHandler',
  ],
  'a mount on a list of paths': [front("app.use(['/sse', '/messages'], auth);"), "'/mcp', auth,"],
  'a key around the stream': [
    onExpress({ stream: `if (${KEY}) {\n  ${OPEN}\n  return;\n  }\n  res.sendStatus(401);` }),
    'return;\n  }\n  res.sendStatus(401);',
  ],
  "a package's check whose result is only logged": [
    PACKAGE + onExpress({ stream: `const user = guard(req.get('x-key'));\n  console.log(user);\n  ${OPEN}` }),
    "{\n  guard(req.get('x-key'));",
  ],
  'a router under a guarded prefix': [
    onExpress({
      back: "const outer = express();\nouter.use('/v1', auth, app);\nouter.get('/health', auth, (req, res, next) => next());",
    }),
    'mcpHandler',
  ],
  'the same key on both routes': [
    onExpress({
      stream: `const key = req.get('x-key');\n  if (key !== 'sesame') ${REFUSE}\n  ${OPEN}`,
      messages: `${LOOKUP}\n  if (!transport || req.get('x-key') !== 'sesame') ${REFUSE}\n  ${DELIVER}`,
    }),
    "key !== 'sesame'",
  ],
  'a function that only looks up': [
    onExpress({
      front: "function find(id) {\n  if (typeof id !== 'string') return undefined;\n  return streams.get(id);\n}",
      messages: `const transport = find(req.query.sessionId);\n  if (!transport) ${REFUSE}\n  ${DELIVER}`,
    }),
    'mcpHandler',
  ],
  'other branches, on node:http': [
    onNode(
      `if (req.method === 'OPTIONS') return void res.end();\n  if (!(${KEY})) ${REFUSE}`,
      "if (req.method === 'GET' && url.pathname === '/health') return void res.end();",
    ),
    'await mcpHandler(req, res)',
  ],
};

async function planOf(code: string) {
  const { plan, after } = await migrate(projectOf({ code }));
  return { findings: plan.findings.filter(({ transform }) => transform === 'sse-host'), code: after['src/index.ts']! };
}

test.each(Object.entries(DECLINED))('there is no new route with %s', async (_name, [code, named]) => {
  expect((await planOf(code)).findings).toMatchObject([
    { reason: 'no-route', message: expect.stringContaining(named) },
  ]);
});

test.each(Object.entries(ADDED))('the route is added with %s', async (_name, [before, kept]) => {
  const { findings, code } = await planOf(before);
  expect(findings.map(({ message }) => message)).toEqual([expect.stringContaining('/mcp serves 2026-07-28 clients')]);
  expect(code.slice(code.indexOf("'/mcp'"))).toContain(kept);
  expect(code).toMatch(/^const mcpHandler = /m);
});
