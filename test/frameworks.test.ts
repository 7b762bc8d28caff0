// Real clients of both eras talk to migrated Workers and routes, hosted on plain Node.
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { connectOver, post, withHost } from './support/http.js';
import { built } from './support/install.js';

const NODE_SERVER = pathToFileURL(createRequire(import.meta.url).resolve('@hono/node-server')).href;
const ERAS = ['old', 'new'] as const;

/** What a platform does for a module: it calls a route's `POST`, or a Worker's `fetch` with bindings and a context. */
const hostOf = (file: string) => `import nodeServer from '${NODE_SERVER}';
import * as hosted from '../${file}';

const objects = new Map();
const env = { GREETING: 'Hello', CURRENCY: 'EUR' };
env.MCP_OBJECT = {
  idFromName: (name) => name,
  get: (id) => objects.get(id) ?? objects.set(id, new hosted.Shop({}, env)).get(id),
};
const fetch = (request) => hosted.POST?.(request) ?? hosted.default.fetch(request, env, { waitUntil() {} });
nodeServer.serve({ fetch, port: process.env.PORT, hostname: '127.0.0.1', overrideGlobalObjects: false });
`;

async function hosting(name: string, file: string, use: (origin: string) => Promise<void>, env = {}) {
  const { plan, after } = await fixture(`frameworks/${name}`).migration();
  expect(plan.verdict).not.toBe('manual');
  await withHost(built({ ...after, 'src/index.js': hostOf(file) }), use, env);
}

const as = (user: string) => ({ authorization: `Bearer ${user}`, 'x-team': `${user}s` });

/** The names of the tools, and what one of them says. */
async function visit(era: 'old' | 'new', origin: string, setting, name: string, given = {}) {
  const { client, errors } = await connectOver(era, origin, setting);
  client.answer = () => ({ action: 'accept', content: {} });
  const { tools } = await client.listTools();
  const { content } = await client.callTool({ name, arguments: given });
  expect(errors).toEqual([]);
  await client.close();
  return { tools: tools.map((tool) => tool.name), says: content[0].text };
}

test('an McpAgent serves each caller its own tools, in both eras and over HTTP+SSE', () =>
  hosting('agent', 'src/worker.js', async (origin) => {
    const ways = [['old'], ['old', '/sse'], ['new']] as const;
    const seen = await Promise.all(
      ways.flatMap(([era, sse]) =>
        ['ada', 'bob'].map((user) => visit(era, origin, { sse, headers: as(user) }, 'whoami')),
      ),
    );
    const old = [
      { tools: ['whoami', 'greet', 'close'], says: 'ada adas' },
      { tools: ['whoami', 'greet'], says: 'bob bobs' },
    ];
    expect(seen).toEqual([...old, ...old, ...old.map(({ tools, says }) => ({ tools: tools.toSorted(), says }))]);

    for (const era of ERAS) {
      expect((await visit(era, origin, { headers: as('ada') }, 'greet', { name: 'Bo' })).says).toBe('Hello, Bo');
      expect((await post(era, origin, {})).status).toBe(401);
      expect((await post(era, origin, { path: '/other', headers: as('ada') })).status).toBe(404);
    }
    expect((await post('new', origin, { headers: as('ada') })).result.cacheScope).toBe('private');

    const { headers } = await fetch(`${origin}/mcp`, { method: 'OPTIONS' });
    expect(headers.get('access-control-allow-origin')).toBe('https://shop.example');
    expect(headers.get('access-control-allow-headers')).toMatch(/Authorization.*Mcp-Method, Mcp-Name/);

    const message = `/sse/message?sessionId=unknown`;
    expect((await post('old', origin, { path: message, headers: as('bob') })).status).toBe(404);
    const body = JSON.stringify({ endpoint: message, props: { user: 'ada' } });
    expect((await fetch(origin + message, { method: 'PUT', headers: as('bob'), body })).status).toBe(404);
  }));

test('a subclass with a getter for its server reads its bindings', () =>
  hosting('agent-subclass', 'src/worker.js', async (origin) => {
    for (const era of ERAS) expect((await visit(era, origin, {}, 'quote', { amount: 3 })).says).toBe('3 EUR');
  }));

test('the older createMcpHandler keeps its path, its plain JSON and the caller', () =>
  hosting('worker-handler', 'src/worker.js', async (origin) => {
    for (const era of ERAS) {
      const users = ['ada', 'bob'];
      const seen = await Promise.all(
        users.map((user) => visit(era, origin, { path: '/shop', headers: as(user) }, 'whoami')),
      );
      expect(seen.map(({ says }) => says)).toEqual(users);
      expect((await post(era, origin, { path: '/shop' })).type).toMatch(/^application\/json/);
      expect((await post(era, origin, {})).status).toBe(404);
    }
  }));

test('mcp-handler 2 keeps its guard and its one path', () =>
  hosting('mcp-handler', 'app/api/[transport]/route.js', async (origin) => {
    const setting = { path: '/api/mcp', headers: as('ada') };
    expect(await visit('old', origin, setting, 'whoami')).toEqual({ tools: ['whoami', 'greet'], says: 'ada' });
    expect(await visit('new', origin, setting, 'whoami')).toEqual({ tools: ['greet', 'whoami'], says: 'ada' });
    expect((await post('new', origin, setting)).result).toMatchObject({ ttlMs: 3_600_000, cacheScope: 'private' });
    for (const era of ERAS) {
      expect((await visit(era, origin, setting, 'greet', { name: 'Bo' })).says).toBe('Hello, Bo');
      expect((await post(era, origin, { path: '/api/mcp' })).status).toBe(401);
      expect((await post(era, origin, { ...setting, path: '/api/other' })).status).toBe(404);
    }
  }));

test('a path that the environment sets is kept', () =>
  hosting(
    'mcp-adapter',
    'api/server.js',
    async (origin) => {
      for (const era of ERAS) {
        expect((await visit(era, origin, { path: '/shop/mcp' }, 'hours')).says).toBe('9 to 5');
        expect((await post(era, origin, {})).status).toBe(404);
      }
    },
    { BASE_PATH: '/shop/' },
  ));

test('a route of mcp-handler can ask a new client', () =>
  hosting('mcp-handler-question', 'app/mcp/route.js', async (origin) => {
    expect((await visit('new', origin, {}, 'close')).says).toBe('accept');
  }));

test("a Hono app keeps its guard and its request's headers on the SDK's transport", () =>
  hosting('hono', 'src/app.js', async (origin) => {
    for (const era of ERAS) {
      expect((await visit(era, origin, { headers: as('ada') }, 'team')).says).toBe('adas');
      expect((await post(era, origin, { headers: as('bob') })).status).toBe(401);
    }
  }));
