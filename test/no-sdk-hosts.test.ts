// Each way in which a server with no SDK gets its message and writes its reply, run for both eras.
import { expect, test } from 'vitest';
import { ENVELOPE, REVISION } from './support/clients.js';
import { fixture } from './support/fixtures.js';
import { observeOver, post, withHost } from './support/http.js';
import { built, installed, typeErrors } from './support/install.js';
import { load } from './support/no-sdk.js';
import { migrate, type Files } from './support/projects.js';

const dependenciesOf = (name: string) => {
  const { dependencies, devDependencies } = JSON.parse(fixture(`no-sdk/${name}`).input['package.json']);
  return { ...dependencies, ...devDependencies };
};
const DEPENDENCIES = Object.assign(
  {},
  ...['express-guarded', 'fetch-handlers', 'hono-event-stream'].map(dependenciesOf),
);

const PORT = 'Number(process.env.PORT)';

const onNode = (code: string, top = '') => `import { createServer, type IncomingMessage } from 'node:http';
import * as consume from 'node:stream/consumers';
${top}
createServer(async (req: IncomingMessage, res) => {
  if (req.method !== 'POST') return void res.writeHead(405).end();
  ${code}
}).listen(${PORT}, '127.0.0.1');
void consume;`;

const PARSE = 'const message = JSON.parse(await consume.text(req)) as Rpc;';
const ACCEPT = 'if (message.id === undefined) return void res.writeHead(202).end();';
const JSON_TYPE = "{ 'content-type': 'application/json' }";
const REPLY = `${ACCEPT}\n  res.writeHead(200, ${JSON_TYPE}).end(JSON.stringify(dispatch(message)));`;
const VERSION_CHECK = (header: string, refuse: string) => `if ((${header} ?? '2025-06-18') !== '2025-06-18') ${refuse}`;

const onExpress = (before: string, parser = 'express.json()', body = 'req.body') => `import express from 'express';
const app = express();
${before}
app.get('/mcp', (_req, res) => void res.sendStatus(405));
app.post('/mcp', ${parser}, (req, res) => {
  const message = ${body} as Rpc;
  if (message.id === undefined) return void res.sendStatus(202);
  res.json(dispatch(message));
});
app.listen(${PORT}, '127.0.0.1');`;

const onHono = (code: string) => `import { serve } from '@hono/node-server';
import { Hono } from 'hono';
const app = new Hono();
app.get('/mcp', (c) => c.body(null, 405));
app.post('/mcp', async (c) => {
  ${code}
  const message = await c.req.json<Rpc>();
  return message.id === undefined ? c.body(null, 202) : c.json(dispatch(message)!);
});
serve({ fetch: app.fetch, port: ${PORT}, hostname: '127.0.0.1' });`;

const onFetch = (
  code: string,
  answer = 'Response.json(dispatch(message))',
) => `import { serve } from '@hono/node-server';
const worker = {
  async fetch(request: Request) {
    if (request.method !== 'POST') return new Response(null, { status: 405 });
    ${code}
    const message = (await request.json().catch(() => ({}))) as Rpc;
    return message.id === undefined ? new Response(null, { status: 202 }) : ${answer};
  },
};
serve({ fetch: (request) => worker.fetch(request), port: ${PORT}, hostname: '127.0.0.1' });`;

const onFastify = (handler: string) => `import Fastify from 'fastify';
const app = Fastify();
app.get('/mcp', (_request, reply) => reply.code(405).send());
app.post('/mcp', async (request, reply) => ${handler});
await app.listen({ port: ${PORT}, host: '127.0.0.1' });`;

const ALLOW_LIST = `app.use(express.json());
app.use((req, res, next) => {
  const allowed = ['initialize', 'notifications/initialized', 'tools/list', 'tools/call', 'resources/list', 'resources/read', 'resources/templates/list', 'ping'];
  if (req.method === 'POST' && !allowed.includes(req.body.method)) return void res.sendStatus(403);
  next();
});`;

const EVENT = '`data: ${JSON.stringify(dispatch(message))}\\n\\n`';

const HOSTS: [name: string, expected: string, code: string][] = [
  [
    '`json` of node:stream',
    'translateNodeMessage(',
    onNode(`const message = (await consume.json(req)) as Rpc;\n  ${REPLY}`),
  ],
  [
    'a function that reads the body',
    'translateNodeMessage(',
    onNode(
      `const message = await readJson(req);\n  ${REPLY}`,
      `function readJson(req: IncomingMessage): Promise<Rpc> {
  return new Promise((resolve) => {
    let text = '';
    req.on('data', (chunk) => (text += chunk)).on('end', () => resolve(text ? JSON.parse(text) : {}));
  });
}`,
    ),
  ],
  [
    'a function that reads the body for any stream',
    'translateNodeMessage(await',
    onNode(
      `const message = await readJson(req);\n  ${REPLY}`,
      'async function readJson(stream: NodeJS.ReadableStream): Promise<Rpc> {\n  return JSON.parse(await consume.text(stream));\n}',
    ),
  ],
  [
    'a callback for the end of the body',
    'translateNodeMessage(',
    onNode(`let text = '';
  req.on('data', (chunk) => (text += chunk));
  req.on('end', () => {
    let message: Rpc;
    try {
      message = JSON.parse(text);
    } catch {
      return void res.writeHead(400).end();
    }
    ${REPLY}
  });`),
  ],
  [
    'a check of the version before the body is read',
    'withNodeTranslation(',
    onNode(
      `${VERSION_CHECK("req.headers['mcp-protocol-version']", 'return void res.writeHead(400).end();')}\n  ${PARSE}\n  ${REPLY}`,
    ),
  ],
  [
    'a reply in parts, with its length',
    'writesInParts',
    onNode(`${PARSE}\n  ${ACCEPT}
  const text = JSON.stringify(dispatch(message));
  res.writeHead(200, 'OK', { ...${JSON_TYPE}, 'content-length': Buffer.byteLength(text) });
  res.write(text.slice(0, 9));
  res.end(text.slice(9));`),
  ],
  [
    'headers in a list',
    'sendsHeaderLists',
    onNode(
      `${PARSE}\n  ${ACCEPT}\n  res.writeHead(200, ['content-type', 'application/json']).end(JSON.stringify(dispatch(message)));`,
    ),
  ],
  [
    'a compressed reply',
    'compresses',
    onNode(
      `${PARSE}\n  ${ACCEPT}
  const text = JSON.stringify(dispatch(message));
  if (!req.headers['accept-encoding']?.includes('gzip')) return void res.writeHead(200, ${JSON_TYPE}).end(text);
  res.writeHead(200, { ...${JSON_TYPE}, 'content-encoding': 'gzip' }).end(gzipSync(text));`,
      "import { gzipSync } from 'node:zlib';",
    ),
  ],
  [
    'an event stream that the server ends later',
    'streams',
    onNode(`${PARSE}\n  ${ACCEPT}
  res.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
  res.write(${EVENT}, () => setTimeout(() => res.end(), 5));`),
  ],
  [
    'batches',
    'takesBatches',
    onNode(`const body = JSON.parse(await consume.text(req)) as Rpc | Rpc[];
  if (Array.isArray(body)) return void res.writeHead(200, ${JSON_TYPE}).end(JSON.stringify(body.map(dispatch)));
  const message = body;\n  ${REPLY}`),
  ],
  ['a parser on the route', 'translateNodeMessage(req.body', onExpress('')],
  [
    'a body of text',
    'translateNodeMessage(JSON.parse',
    onExpress('', "express.text({ type: '*/*' })", 'JSON.parse(req.body)'),
  ],
  ['a list of allowed methods in middleware', 'sharesInput', onExpress(ALLOW_LIST)],
  [
    'middleware that checks the version before the parser',
    'expressTranslation(',
    onExpress(`app.use((req, res, next) => {
  ${VERSION_CHECK("req.get('mcp-protocol-version')", 'return void res.sendStatus(400);')}
  next();
});`),
  ],
  [
    'a validator on the route',
    'expressTranslation(',
    onExpress(
      '',
      'express.json(), (req, _res, next) => {\n  req.body = { ...req.body, params: { ...req.body.params, _meta: undefined } };\n  next();\n}',
    ),
  ],
  ['Hono', 'honoReplies', onHono('')],
  [
    'Hono with a check of the version',
    'honoTranslation(',
    onHono(VERSION_CHECK("c.req.header('mcp-protocol-version')", 'return c.body(null, 400);')),
  ],
  ['`fetch`', 'withWebReplies(', onFetch('')],
  [
    '`fetch` with events',
    'streams',
    onFetch('', `new Response(${EVENT}, { headers: { 'content-type': 'text/event-stream' } })`),
  ],
  [
    '`fetch` with a check of the version',
    'withWebTranslation(',
    onFetch(
      VERSION_CHECK("request.headers.get('mcp-protocol-version')", 'return new Response(null, { status: 400 });'),
    ),
  ],
  [
    'Fastify',
    'translateNodeMessage(request.body',
    onFastify('{\n  return dispatch(request.body as Rpc) ?? reply.code(202).send();\n}'),
  ],
  [
    'Fastify with an expression',
    'withFastifyTranslation(',
    onFastify('dispatch(request.body as Rpc) ?? reply.code(202).send()'),
  ],
];

const calls = [{ method: 'tools/call', params: { name: 'echo', arguments: { text: 'thé' } } }];
const results: [string, Files][] = [];

test.each(HOSTS)('%s', async (name, expected, code) => {
  const { plan, after } = await migrate({
    'package.json': JSON.stringify({ name: 'shop', type: 'module', dependencies: DEPENDENCIES }),
    'src/rpc.ts': fixture('no-sdk/express-guarded').input['src/rpc.ts'],
    'src/index.ts': `import { dispatch, type Rpc } from './rpc.js';\n${code}\n`,
  });
  expect(plan.findings.filter(({ level }) => level !== 'fixed')).toEqual([]);
  expect(after['src/index.ts']).toContain(expected);
  expect((await migrate(after)).changed).toEqual({});
  results.push([name, after]);
  await withHost(built(after), async (origin) => {
    const [old, current] = [await observeOver('old', origin, { calls }), await observeOver('new', origin, { calls })];
    expect(old.outcomes.at(-1).result.content).toEqual([{ type: 'text', text: 'echo: thé' }]);
    expect(current).toEqual(old);
    expect((await post('old', origin, {}, { method: 'tools/list' })).result).toEqual({ tools: expect.any(Array) });
    expect((await post('new', origin, {}, calls[0])).result._meta).toEqual({
      'io.modelcontextprotocol/serverInfo': { name: 'shop', version: '1.0.0' },
    });
    const mismatch = await post('new', origin, {}, { ...calls[0], headers: { 'mcp-name': 'about' } });
    expect([mismatch.status, mismatch.id, mismatch.error.code]).toEqual([400, 1, -32020]);
    expect((await post('new', origin, {}, { method: 'initialize' })).status).toBe(404);
    if (expected !== 'takesBatches') return;
    const body = JSON.stringify([{ jsonrpc: '2.0', id: 1, method: 'tools/list', params: { _meta: ENVELOPE } }]);
    const batch = await fetch(origin, { method: 'POST', headers: { 'mcp-protocol-version': REVISION }, body });
    expect([batch.status, (await batch.json()).error.code]).toEqual([400, -32600]);
  });
});

test('each of those results compiles', () => {
  const errors = typeErrors(results.map(([, files]) => ({ files, dir: installed(files) })));
  expect(results).not.toEqual([]);
  expect(results.flatMap(([name], index) => errors[index].map((error) => `${name}: ${error}`))).toEqual([]);
});

test('an entry outside the source folder shares the helpers of the code that it calls', async () => {
  const { after } = await migrate({
    'package.json': '{ "name": "shop", "type": "module" }',
    'src/rpc.ts': `${fixture('no-sdk/express-guarded').input['src/rpc.ts']}
export const answer = async (request: Request) => Response.json(dispatch((await request.json()) as Rpc));
`,
    'worker.ts':
      "import { answer } from './src/rpc.js';\nexport default { fetch: (request: Request) => answer(request) };\n",
  });
  expect(Object.keys(after).filter((name) => name.includes('mcp-compat'))).toEqual(['src/mcp-compat.ts']);
  const { default: worker } = await load(after, 'worker.js');
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list', params: { _meta: ENVELOPE } });
  const headers = { 'mcp-protocol-version': REVISION, 'mcp-method': 'tools/list' };
  const response = await worker.fetch(new Request('http://shop.test/mcp', { method: 'POST', headers, body }));
  expect((await response.json()).result.resultType).toBe('complete');
});
