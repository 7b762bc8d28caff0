// Wherever a route has its check, new clients meet it too, and old clients keep what they had.
import net from 'node:net';
import { text } from 'node:stream/consumers';
import { beforeAll, expect, test } from 'vitest';
import { connectOver, post, withHost } from './support/http.js';
import { built, installed, typeErrors } from './support/install.js';
import { migrate } from './support/projects.js';
import { ROUTES, projectOf } from './support/routes.js';

const results = new Map();

beforeAll(async () => {
  for (const [name, route] of Object.entries(ROUTES)) results.set(name, await migrate(projectOf(route)));
  const errors = typeErrors([...results.values()].map(({ after }) => ({ files: after, dir: installed(after) })));
  [...results.values()].forEach((result, index) => (result.errors = errors[index]));
});

async function sendBadHost(origin: string, path: string) {
  const socket = net.connect(Number(new URL(origin).port), '127.0.0.1');
  const headers =
    'Host: [\r\nConnection: close\r\nX-Key: sesame\r\nContent-Type: application/json\r\nContent-Length: 2';
  socket.write(`POST ${path} HTTP/1.1\r\n${headers}\r\n\r\n{}`);
  return Number(/ (\d+)/.exec(await text(socket))?.[1]);
}

test.each(Object.entries(ROUTES))('a check %s holds for both eras', async (name, route) => {
  const { after, plan, errors } = results.get(name);
  if (process.env.SHOW)
    console.log(
      name,
      plan.findings.filter((f) => f.level === 'manual').map((f) => f.message),
      after['src/index.ts'].replace(/^import.*\n/gm, ''),
      after['src/open.ts'] ?? '',
    );
  const { path = '/mcp', sse, cleans } = route;
  expect(plan.findings.filter(({ transform, level }) => /-host$/.test(transform) && level === 'manual')).toEqual([]);
  expect(errors).toEqual([]);
  expect((await migrate(after)).changed).toEqual({});

  await withHost(built(after), async (origin) => {
    expect(await sendBadHost(origin, path)).toBeGreaterThanOrEqual(400);
    const forged = await post('new', origin, { path, headers: { 'mcp-session-id': 'forged' } });
    expect(forged.status).toBeGreaterThanOrEqual(400);
    for (const era of ['new', 'old']) {
      if (era === 'new' || !sse) expect((await post(era, origin, { path })).status, era).toBe(401);
      const { client, hasSession } = await connectOver(era, origin, { path, sse, headers: { 'x-key': 'sesame' } });
      expect((await client.callTool({ name: 'who' })).content, era).toEqual([{ type: 'text', text: 'ada' }]);
      expect(hasSession).toBe(era === 'old' && !sse);
      await client.close();
      if (!cleans || era === 'old') continue;
      // The SDK refuses this one before it connects the server.
      await post(era, origin, { path, headers: { 'x-key': 'sesame' } }, { headers: { 'mcp-method': 'ping' } });
      await expect.poll(async () => (await fetch(`${origin}/leases`)).json()).toBe(0);
    }
  });
});
