// What hung on the handshake or on a connection, seen by real clients.
import { setTimeout as sleep } from 'node:timers/promises';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { ListRootsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { describe, expect, test } from 'vitest';
import { ENVELOPE, INITIALIZE, clientOf, openWire } from './support/clients.js';
import { migrated } from './support/fixtures.js';
import { connectOver, post, withHost } from './support/http.js';

const textOf = async (client, name: string, args = {}, _meta?: object) =>
  (await client.callTool({ name, arguments: args, _meta })).content.map(({ text }) => text).join('|');

/** Runs `use` with a way to connect new clients, on stdio or over HTTP. */
async function withServer(title: string, use) {
  const { dir, isHttp } = await migrated(title);
  const clients = [];
  const run = (open) =>
    use(async (setting = {}) => clients[clients.push(await open(setting)) - 1], open.origin).finally(() =>
      Promise.all(clients.map((client) => client.close())),
    );
  if (isHttp)
    return withHost(dir, (origin) =>
      run(Object.assign(async ({ era = 'new', ...rest }) => (await connectOver(era, origin, rest)).client, { origin })),
    );
  return run(async ({ capabilities }) => {
    const client = clientOf('new', capabilities);
    const transport = new StdioClientTransport({
      command: process.execPath,
      args: ['src/index.js'],
      cwd: dir,
      stderr: 'pipe',
    });
    client.stderr = '';
    transport.stderr!.on('data', (chunk) => (client.stderr += chunk));
    await client.connect(transport);
    return client;
  });
}

function hear(client) {
  const heard: string[] = [];
  client.fallbackNotificationHandler = async ({ method, params }) =>
    void heard.push(params?.uri ?? params?.data ?? method.replace('notifications/', ''));
  return heard;
}

describe('the handshake', () => {
  test.each(['handshake/state-and-hooks', 'handshake/over-http'])('%s offers a tool only to whom it did', (title) =>
    withServer(title, async (connect) => {
      const { tools } = await (await connect({ capabilities: {} })).listTools();
      expect(tools.map(({ name }) => name)).toEqual(['who']);
    }),
  );

  test('an old client still gets the version that the handler fixed, and a new one is served', async () => {
    const { dir } = await migrated('handshake-handlers/fixed-version');
    const [current, old] = [openWire(dir), openWire(dir)];
    expect((await current.send('server/discover')).result.supportedVersions).toContain('2026-07-28');
    expect((await current.send('tools/list', { _meta: ENVELOPE })).result.tools).toEqual([]);
    await old.send('server/discover');
    expect((await old.send('initialize', INITIALIZE)).result.protocolVersion).toBe('2024-11-05');
    await Promise.all([current.close(), old.close()]);
  });

  test('a client that the handler refused is refused in both eras, and a probe is no client', async () => {
    const { dir } = await migrated('handshake-handlers/with-effects');
    const clientInfo = { name: 'crawler', version: '1' };
    const [current, old] = [openWire(dir), openWire(dir)];
    const _meta = { ...ENVELOPE, 'io.modelcontextprotocol/clientInfo': clientInfo };
    for (const method of ['tools/list', 'tools/call'])
      expect((await current.send(method, { _meta, name: 'visits' })).error.message).toBe('No crawlers');
    await old.send('server/discover');
    expect((await old.send('initialize', { ...INITIALIZE, clientInfo })).error.message).toBe('No crawlers');
    await old.send('initialize', INITIALIZE);
    expect((await old.send('tools/call', { name: 'visits' })).result.content[0].text).toBe('test at info');
    await Promise.all([current.close(), old.close()]);
  });
});

describe.each(['roots', 'roots-over-http', 'roots-not-awaited'])('handshake/%s', (name) => {
  test('no call runs with folders beyond the roots', () =>
    withServer(`handshake/${name}`, async (connect) => {
      const client = await connect();
      await client.listTools();
      expect(await Promise.all([1, 2].map(() => textOf(client, 'allowed')))).toEqual(['file:///shop', 'file:///shop']);
      client.setRequestHandler('roots/list', () => ({ roots: [{ uri: 'file:///shop/till' }] }));
      expect(await textOf(client, 'allowed')).toBe('file:///shop/till');
      client.setRequestHandler('roots/list', () => Promise.reject(new Error('no')));
      await expect(textOf(client, 'allowed')).rejects.toThrow();
      expect(await textOf(await connect({ capabilities: {} }), 'allowed')).toBe('file:///');
    }));
});

describe('each call runs with its own roots', () => {
  const CAPABILITIES = 'io.modelcontextprotocol/clientCapabilities';
  const call = (wire, name: string, uri?: string, answers = {}) =>
    wire.send('tools/call', {
      name,
      _meta: { ...ENVELOPE, [CAPABILITIES]: uri ? { roots: {}, elicitation: {} } : {} },
      inputResponses: { ...answers, ...(uri && { 'kept-roots': { roots: [{ uri }] } }) },
    });
  const textIn = ({ result, error }) => error?.message ?? result.content[0].text;

  test('when they come late, overlap or are left out', async () => {
    const wire = openWire((await migrated('handshake/roots')).dir);
    expect(textIn(await call(wire, 'allowed'))).toBe('file:///');
    const uris = ['file:///a', 'file:///b', 'file:///b', 'file:///a'];
    expect((await Promise.all(uris.map((uri) => call(wire, 'slow', uri)))).map(textIn)).toEqual(uris);
    expect(textIn(await call(wire, 'allowed'))).toBe('Declare the same roots in each request');
    expect(textIn(await call(wire, 'allowed', 'file:///a'))).toBe('file:///a');

    const { inputRequests } = (await call(wire, 'clear', 'file:///a')).result;
    const [key] = Object.keys(inputRequests);
    expect(inputRequests['kept-roots']).toEqual({ method: 'roots/list' });
    const answers = { [key]: { action: 'accept', content: {} } };
    expect(textIn(await call(wire, 'clear', 'file:///b', answers))).toBe('accept file:///b');
    await wire.close();
  });

  test('or is refused, by a server that does not follow changes', async () => {
    const wire = openWire((await migrated('handshake/list-without-roots')).dir);
    expect(textIn(await call(wire, 'where', 'file:///a'))).toBe('file:///a');
    expect(textIn(await call(wire, 'where', 'file:///b'))).toBe('Declare the same roots in each request');
    expect(textIn(await call(wire, 'where', 'file:///a'))).toBe('file:///a');
    await wire.close();
  });
});

test("kept roots are asked for beside a call's own questions, returned or suspended", () =>
  withServer('handshake/roots-with-questions', async (connect) => {
    const client = await connect();
    client.setRequestHandler('elicitation/create', ({ params }) =>
      params.message === 'Clear?' ? { action: 'accept', content: {} } : { action: 'decline' },
    );
    expect(await textOf(client, 'clear')).toBe('accept decline file:///shop');
    expect(await textOf(client, 'count')).toBe('decline 1 file:///shop');
  }));

test("a list neither waits for the roots, nor uses an earlier call's", () =>
  withServer('handshake/list-without-roots', async (connect) => {
    const client = await connect();
    const listed = async () => (await client.listTools(undefined, { cacheMode: 'bypass' })).tools[0].description;
    expect(await listed()).toBe('file:///notes');
    expect(await textOf(client, 'where')).toBe('file:///shop');
    expect(await listed()).toBe('file:///notes');
  }));

test("an old client's roots still follow its notification", () =>
  withServer('handshake/roots-over-http', async (connect) => {
    const client = await connect({ era: 'old', capabilities: { roots: { listChanged: true } } });
    client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: 'file:///other' }] }));
    await client.sendRootsListChanged();
    await expect.poll(() => textOf(client, 'allowed'), { timeout: 10_000 }).toBe('file:///other');
  }));

const LISTENED = ['on-stdio', 'over-http', 'loose-timer-no-sessions', 'sse-only'];

describe.each(LISTENED)('notifications/%s', (name) => {
  const hasClock = name !== 'sse-only';

  test('a listen hears what the server allows, and logs follow the level of the request', () =>
    withServer(`notifications/${name}`, async (connect, origin) => {
      const client = await connect();
      const heard = hear(client);
      const uris = ['news://sport', 'news://secret', 'news://clock'];
      const listen = await client.listen({ resourceSubscriptions: uris, toolsListChanged: true });
      expect(listen.honoredFilter.resourceSubscriptions).toEqual(['news://sport', 'news://clock']);
      await textOf(client, 'publish', { uri: 'news://weather' });
      await textOf(client, 'publish', { uri: 'news://sport' }, { 'io.modelcontextprotocol/logLevel': 'info' });
      const others = () => heard.filter((item) => item !== 'news://clock').sort();
      await expect
        .poll(others, { timeout: 10_000 })
        .toEqual(['news://sport', 'published', 'tools/list_changed', 'tools/list_changed']);
      if (hasClock) await expect.poll(() => heard, { timeout: 10_000 }).toContain('news://clock');

      await listen.close();
      if (!origin)
        await expect.poll(() => client.stderr, { timeout: 10_000 }).toBe('left news://sport\nleft news://clock\n');
      expect(await textOf(client, 'publish', { uri: 'news://sport' })).toBe('done');
    }));
});

test('an old client gets the logs that it got, those from before its handshake too', async () => {
  const wire = openWire((await migrated('notifications/on-stdio')).dir);
  const logs = () => wire.notifications.flatMap(({ params }) => params?.data ?? []);
  await wire.send('server/discover');
  expect(logs()).toEqual([]);
  await wire.send('initialize', INITIALIZE);
  await wire.send('tools/call', { name: 'publish', arguments: { uri: 'news://sport' } });
  await expect.poll(logs, { timeout: 10_000 }).toEqual(['up', 'starting', 'published', 'late']);
  await wire.close();
});

test.each(['shared-logger', 'shared-logger-over-http'])('notifications/%s logs within a call, at its level', (name) =>
  withServer(`notifications/${name}`, async (connect) => {
    const client = await connect();
    const heard = hear(client);
    client.answer = () => ({ action: 'accept', content: {} });
    const at = (level: string) => ({ 'io.modelcontextprotocol/logLevel': level });
    await Promise.all([textOf(client, 'save', { id: 'a' }, at('info')), textOf(client, 'save', { id: 'b' })]);
    await textOf(client, 'drop', {}, at('info'));
    await textOf(client, 'save', { id: 'c' }, at('debug'));
    await sleep(100);
    expect(heard).toEqual(['saved a', 'dropped', 'saving c', 'saved c']);
  }),
);

test.each(['over-http', 'loose-timer-no-sessions'])(
  'notifications/%s keeps callers apart, and leaves no timer',
  (name) =>
    withServer(`notifications/${name}`, async (connect, origin) => {
      const [ann, bob] = await Promise.all(['ann', 'bob'].map((user) => connect({ headers: { authorization: user } })));
      const heard = [ann, bob].map(hear);
      const listens = await Promise.all(
        [ann, bob].map((client) => client.listen({ resourceSubscriptions: ['news://sport'] })),
      );
      await textOf(ann, 'publish', { uri: 'news://sport' });
      await expect.poll(() => heard[0], { timeout: 10_000 }).toEqual(['news://sport']);
      for (const method of ['subscriptions/listen', 'no/such'])
        expect((await post('new', origin, {}, { method })).error).toBeDefined();
      await post('new', origin, {}, { headers: { 'mcp-method': 'subscriptions/listen' } });
      await Promise.all(listens.map((listen) => listen.close()));
      const ticks = async () => (await fetch(`${origin}/ticks`)).json();
      await expect.poll(async () => (await ticks()) - (await sleep(100).then(ticks)), { timeout: 10_000 }).toBe(0);
      expect(heard[1]).toEqual([]);
    }),
);

test.each(['per-caller', 'copied-subscriptions', 'subscription-test'])(
  'notifications/%s tells a caller of its own changes, and logs only when asked',
  (name) =>
    withServer(`notifications/${name}`, async (connect, origin) => {
      const as = (user: string) => connect({ headers: { [name === 'per-caller' ? 'x-api-key' : 'cookie']: user } });
      const clients = await Promise.all((origin ? ['ann', 'bob'] : ['ann']).map(as));
      const heard = clients.map(hear);
      await Promise.all(clients.map((client) => client.listen({ resourceSubscriptions: ['news://sport'] })));
      await textOf(clients[0], 'publish', { uri: 'news://weather' });
      await textOf(clients[0], 'publish', { uri: 'news://sport' }, { 'io.modelcontextprotocol/logLevel': 'info' });
      await expect.poll(() => heard[0].toSorted(), { timeout: 10_000 }).toEqual(['news://sport', 'published']);
      await clients.at(-1).listTools();
      expect(heard.slice(1).flat()).toEqual([]);
    }),
);
