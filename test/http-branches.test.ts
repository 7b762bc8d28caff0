// Wherever a route has its check, new clients meet it too, and old clients keep what they had.
import net from 'node:net';
import { text } from 'node:stream/consumers';
import { beforeAll, expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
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

test('a transport with plain JSON that served one request on v1 gives plain JSON to every old client', async () => {
  const { after } = await fixture('http-host/made-at-start').migration();
  await withHost(built(after), async (origin) => {
    for (const era of ['old', 'old', 'new'])
      expect(await post(era, origin, {}), era).toMatchObject({ status: 200, type: 'application/json' });
  });
});

test('one run reports all that keeps a host on the old protocol', async () => {
  const { code, ...rest } = ROUTES['in front'];
  const blocked = code
    .replace('sessions.get(id)!;', "sessions.get(id)!;\n    if (req.header('x-role') !== 'admin') return;")
    .replace('await createServer', 'transport.onmessage = console.log;\n    await createServer');
  const { plan } = await migrate(projectOf({ ...rest, code: blocked }));
  const blockers = plan.findings.filter(({ blocks }) => blocks).map(({ message }) => message);
  expect(blockers).toEqual([expect.stringContaining('x-role'), expect.stringContaining('onmessage')]);
});

test.each([
  "const fields = { id, isFirst: isInitializeRequest(req.body) };\n  console.log('Request', fields);",
  "console.log(id ? id.slice(0, 8) : 'none', [req.body].some(isInitializeRequest));",
])('a session id or a test for initialize that is only logged is no check: %s', async (line) => {
  const code = ROUTES['in front'].code.replace('  let transport', `  ${line}\n  let transport`);
  const { plan, after } = await migrate(projectOf({ code }));
  expect(plan.verdict).not.toBe('manual');
  expect(after['src/index.ts']).toContain('isLegacyRequest(');
});

test('a test of the id inside the step that opens a session keeps a host whose check the id waives on the old protocol', async () => {
  const code = ROUTES['in middleware for requests with no session'].code.replace(
    /let transport: Transport;[^]*?(?=await transport.handleRequest)/,
    `const transport: Transport = sessions.get(id ?? '') ?? new Transport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (made) => void sessions.set(made, transport),
    });
    if (!id) await createServer(ada).connect(transport);\n`,
  );
  const waived = await migrate(projectOf({ code }));
  expect(waived.after['src/index.ts']).not.toContain('createMcpHandler');
  expect(waived.plan.findings.map(({ reason }) => reason)).toContain('session-check');
  const checked = await migrate(projectOf({ code: code.replace(/if \(req.header.*next\(\);/, '') }));
  expect(checked.after['src/index.ts']).toContain('createMcpHandler');
});
