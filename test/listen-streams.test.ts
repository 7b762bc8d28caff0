import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { expect, test } from 'vitest';
import { ENVELOPE, REVISION } from './support/clients.js';
import { expressHost, outcomeOf } from './support/hosts.js';
import { post, withHost } from './support/http.js';
import { built } from './support/install.js';

const UPDATES =
  "setTimeout(() => void server.server.sendResourceUpdated({ uri: 'shop://stock' }).catch(() => {}), 1e6).unref();";
const SLOW = "server.tool('slow', () => new Promise((resolve) => setTimeout(resolve, 1200, { content: [] })));";
const DRAINED = `const listener = app.listen(Number(process.env.PORT), '127.0.0.1');
app.post('/stop', (_req, res) => {
  res.set('connection', 'close').end();
  listener.close();
});`;

const LISTEN = {
  method: 'subscriptions/listen',
  params: { _meta: ENVELOPE, notifications: { toolsListChanged: true } },
};

/** The official client, which listens if it is told that the tools can change. */
async function watchingClient(origin: string) {
  const client = new Client(
    { name: 'watcher', version: '1.0.0' },
    { versionNegotiation: { mode: { pin: REVISION } }, listChanged: { tools: { onChanged() {} } } },
  );
  const errors: string[] = [];
  client.onerror = ({ message }) => errors.push(message);
  await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', origin)));
  return { client, errors };
}

test('where listens are refused, a new client does not ask, and an old one is told what it was', async () => {
  const input = expressHost({ end: DRAINED });
  const { reasons, after } = await outcomeOf('listen-streams', input);
  expect(reasons).toEqual(['no-changes']);
  const capabilitiesAt = async (origin: string) => (await post('old', origin, {})).result.capabilities;
  const before = await withHost(built(input), capabilitiesAt);
  await withHost(built(after), async (origin) => {
    const { client, errors } = await watchingClient(origin);
    expect((await client.listTools()).tools).toHaveLength(1);
    expect([client.autoOpenedSubscription, errors]).toEqual([undefined, []]);
    expect((await post('new', origin, {}, { method: 'server/discover' })).result.ttlMs).toBeGreaterThan(0);
    expect((await post('new', origin, {}, LISTEN)).error.code).toBe(-32603);
    expect(await capabilitiesAt(origin)).toEqual(before);
    await client.close();
  });
});

test('a listener that closes ends the listens, and lets a call finish', async () => {
  const { reasons, after } = await outcomeOf('listen-streams', expressHost({ inServer: UPDATES + SLOW, end: DRAINED }));
  expect(reasons).toEqual(['ended-on-close']);
  await withHost(built(after), async (origin) => {
    const { client } = await watchingClient(origin);
    const call = client.callTool({ name: 'slow' });
    await client.listTools();
    await fetch(`${origin}/stop`, { method: 'POST' });
    expect(await client.autoOpenedSubscription!.closed).toBe('remote');
    expect((await call).content).toEqual([]);
    await client.close();
  });
});

const refusing = (test: string) => `if (${test} && !req.header('x-key')) return void res.status(403).end();\n  next();`;

test('a listen does not get past a guard on subscriptions', async () => {
  const middleware = refusing("req.body.params?.uri === 'shop://stock'");
  const { after } = await outcomeOf('listen-streams', expressHost({ middleware, inServer: UPDATES }));
  const params = { notifications: { resourceSubscriptions: ['shop://stock'] } };
  const answer = await withHost(built(after), (origin) => post('new', origin, {}, { ...LISTEN, params }));
  expect(answer.error.code).toBe(-32603);
  expect((await outcomeOf('listen-streams', after)).reasons).toEqual(['subscription-guard']);
});

test.each([
  [refusing("req.body.method === 'resources/subscribe'"), true],
  [refusing("req.body.method.startsWith('resources/')"), true],
  [refusing("req.body.method.split('/')[0] === 'resources'"), true],
  [refusing('/^resources/.test(req.body.method)'), true],
  [refusing("['resources/read', 'resources/subscribe'].includes(req.body.method)"), true],
  [refusing("[req.body].flat().some(({ params: { uri } }) => uri.startsWith('hr:'))"), true],
  [
    `const scopes: Record<string, string> = { 'resources/subscribe': 'hr' };\n  ${refusing('scopes[req.body.method]')}`,
    true,
  ],
  [refusing("!['resources/subscribe', 'tools/list'].includes(req.body.method)"), false],
  [refusing("req.body.method === 'tools/call'"), false],
  [refusing("req.body.params?.uri === 'a' || req.body.params?.notifications?.resourceSubscriptions"), false],
  ['console.log(req.body.params?.uri);\n  next();', false],
])('`%s` is a guard that a listen would pass: %s', async (middleware, isGuard) => {
  const { reasons, code } = await outcomeOf('listen-streams', expressHost({ middleware, inServer: UPDATES }));
  expect([reasons.includes('subscription-guard'), code.includes('maxSubscriptions: 0')]).toEqual([isGuard, isGuard]);
});

test('a guard on `params.uri` is no matter where no resource update is sent', async () => {
  const middleware = refusing("req.body.params?.uri === 'shop://stock'");
  expect((await outcomeOf('listen-streams', expressHost({ middleware }))).reasons).toEqual([]);
});

test.each([
  ['export default app;', true],
  ["import serverless from 'serverless-http';\nexport const handler = serverless(app);\napp.listen(80);", true],
  [
    "import http from 'node:http';\nconst listener = http.createServer(app);\nlistener.listen(80);\nexport const stop = () => listener.close();",
    true,
  ],
  ["import { createTerminus } from '@godaddy/terminus';\ncreateTerminus(app.listen(80));", true],
  ['class Host {\n  listener = app.listen(80);\n  stop() {\n    this.listener?.close();\n  }\n}\nnew Host();', true],
  [
    'const listener = await new Promise((resolve) => {\n  const made = app.listen(80, () => resolve(made));\n});\nlistener.close();',
    true,
  ],
  ["app.listen(80).on('error', console.error);\nprocess.on('SIGINT', () => process.exit(0));", false],
  ["import http from 'node:http';\nhttp.createServer(app).listen(80);", false],
])('with `%s`, listens are refused: %s', async (end, isRefused) => {
  expect((await outcomeOf('listen-streams', expressHost({ end }))).reasons).toEqual(isRefused ? ['no-changes'] : []);
});
