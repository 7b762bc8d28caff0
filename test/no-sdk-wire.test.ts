import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ENVELOPE, INITIALIZE, REVISION, observe, openWire } from './support/clients.js';
import { fixture } from './support/fixtures.js';
import { post, withHost } from './support/http.js';
import { built } from './support/install.js';
import { load, serverWith, withExported } from './support/no-sdk.js';
import { migrate } from './support/projects.js';

const migrated = async (name: string) => (await fixture(`no-sdk/${name}`).migration()).after;
const VERSION = 'io.modelcontextprotocol/protocolVersion';
const base64 = (text: string) => `=?base64?${Buffer.from(text).toString('base64')}?=`;

const NEW_HEADERS = { 'content-type': 'application/json', 'mcp-protocol-version': REVISION };
const bodyOf = (method: string, params = {}) =>
  JSON.stringify({ jsonrpc: '2.0', id: 7, method, params: { _meta: ENVELOPE, ...params } });

describe('on HTTP', () => {
  test('each fault of a new request gets its status and its code', async () =>
    withHost(built(await migrated('node-sessions-kept')), async (origin) => {
      const outcome = async (sent, era: 'old' | 'new' = 'new') => {
        const { status, error } = await post(era, origin, {}, sent);
        return [status, error?.code];
      };
      const call = (name: string, header: string) =>
        outcome({ method: 'tools/call', params: { name: 'echo' }, headers: { [name]: header } });
      expect(await outcome({ params: { _meta: undefined } })).toEqual([400, -32602]);
      expect(await outcome({ params: { _meta: { [VERSION]: REVISION } } })).toEqual([400, -32602]);
      expect(await outcome({ method: 'tools/list', params: { _meta: ENVELOPE } }, 'old')).toEqual([400, -32020]);
      expect(await call('mcp-protocol-version', '2025-11-25')).toEqual([400, -32020]);
      expect(await call('mcp-method', 'tools/list')).toEqual([400, -32020]);
      expect(await call('mcp-name', 'about')).toEqual([400, -32020]);
      expect(await call('mcp-name', '=?base64?ZWNobw?=')).toEqual([400, -32020]);
      expect(await call('mcp-name', base64('echo'))).toEqual([200, undefined]);
      expect(await call('mcp-session-id', 'stale')).toEqual([200, undefined]);
      expect(await outcome({ method: 'initialize' })).toEqual([404, -32601]);
      const read = { method: 'resources/read', params: { uri: 'shop://茶' } };
      expect(await outcome({ ...read, headers: { 'mcp-name': base64('shop://茶') } })).toEqual([200, -32602]);

      const future = { params: { _meta: { ...ENVELOPE, [VERSION]: '2099-01-01' } } };
      expect(await post('new', origin, { headers: { 'mcp-protocol-version': '2099-01-01' } }, future)).toMatchObject({
        status: 400,
        id: 1,
        error: { code: -32022, data: { supported: [REVISION], requested: '2099-01-01' } },
      });
      const templates = await post('new', origin, {}, { method: 'resources/templates/list' });
      expect(templates.result).toMatchObject({ resourceTemplates: [], ttlMs: 0 });
      expect((await post('new', origin, {}, { padding: 300_000 })).result.tools[0].name).toBe('about');
    }));

  test('events before the reply stream through, and log messages only when asked for', async () => {
    const answer = `const event = (body: object) => res.write(\`data: \${JSON.stringify({ jsonrpc: '2.0', ...body })}\\r\\n\\r\\n\`);
  res.writeHead(200, { 'content-type': 'text/event-stream' });
  event({ method: 'notifications/message', params: { level: 'info' } });
  event({ method: 'notifications/progress' });
  setTimeout(() => event({ id: message.id, ...dispatch(message, req, res) }), 5);`;
    await withExported((await migrate(serverWith({ answer }))).after, async (origin) => {
      const heard = async (logLevel?: string) => {
        const body = bodyOf('tools/list', { _meta: { ...ENVELOPE, 'io.modelcontextprotocol/logLevel': logLevel } });
        const headers = { ...NEW_HEADERS, 'mcp-method': 'tools/list' };
        const text = await (await fetch(origin, { method: 'POST', headers, body })).text();
        return text.match(/notifications\/\w+|"complete"/g);
      };
      expect(await heard()).toEqual(['notifications/progress', '"complete"']);
      expect(await heard('error')).toEqual(['notifications/progress', '"complete"']);
      expect(await heard('debug')).toEqual(['notifications/message', 'notifications/progress', '"complete"']);
    });
  });

  test('a fetch handler keeps its guard in front, and any name survives the header', async () => {
    const { default: worker } = await load(await migrated('fetch-handlers'), 'src/worker.js');
    const send = (method: string, params: object, headers: object) =>
      worker.fetch(
        new Request('http://shop.test/mcp', {
          method: 'POST',
          headers: { ...NEW_HEADERS, 'mcp-method': method, authorization: 'Bearer tea', ...headers },
          body: bodyOf(method, params),
        }),
        { TOKEN: 'tea' },
      );
    expect((await send('server/discover', {}, { authorization: '' })).status).toBe(401);
    expect((await send('tools/list', {}, { authorization: '', 'mcp-method': 'other' })).status).toBe(401);
    expect((await send('tools/list', { padding: ' '.repeat(5 << 20) }, {})).status).toBe(413);
    expect((await (await send('tools/list', {}, {})).json()).result).toMatchObject({
      ttlMs: 60_000,
      tools: [{ name: 'echo' }, { name: 'about' }],
    });
    const names = fc.string({ unit: 'grapheme' });
    await fc.assert(
      fc.asyncProperty(names, names, async (name, other) => {
        const status = async (sent: string) =>
          (await send('tools/call', { name }, { 'mcp-name': base64(sent) })).status;
        expect([await status(name), await status(other)]).toEqual([200, other === name ? 200 : 400]);
      }),
      { seed: 1, numRuns: 50 },
    );
  });
});

describe('on stdio', () => {
  test('a client may probe and fall back, and a faulty request does not reach the server', async () => {
    const wire = openWire(built(await migrated('stdio-class')));
    expect((await wire.send('tools/list', { _meta: { [VERSION]: REVISION } })).error.code).toBe(-32602);
    expect((await wire.send('no/such')).error.code).toBe(-32601);
    expect((await wire.send('server/discover')).result.supportedVersions).toEqual([REVISION]);
    expect((await wire.send('initialize', INITIALIZE)).result.protocolVersion).toBe('2025-06-18');
    expect((await wire.send('tools/list', {})).result).toEqual({ tools: [] });
    expect(await wire.close()).toBe(0);
  });

  test('requests that come at once are all answered, though the input ends', async () => {
    const text = 'é'.repeat(100_000);
    const input = `${bodyOf('tools/call', { arguments: { text } })}\n${bodyOf('server/discover').replace('"id":7', '"id":8')}\n`;
    const cwd = built(await migrated('stdio-class'));
    const { stdout } = spawnSync(process.execPath, ['src/index.js'], { cwd, input, encoding: 'utf8' });
    const [call, discovery] = stdout.split('\n', 2).map((line) => JSON.parse(line));
    expect([call.result.content[0].text, discovery.id]).toEqual([`test: ${text}`, 8]);
  });

  const slowServer = (serverInfo: string, top = '') => ({
    'package.json': '{ "name": "shop", "type": "module" }',
    'src/index.js': `import { createInterface } from 'node:readline';
${top}
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const methods = {
  initialize: () => ({ protocolVersion: '2025-06-18', capabilities: { tools: { listChanged: true } }, serverInfo: ${serverInfo} }),
  'tools/list': () => ({ tools: [], _meta: { own: 1 } }),
  'tools/call': async ({ _meta }) => {
    await new Promise((resolve) => setTimeout(resolve, 50));
    send({ method: 'notifications/progress', params: { progressToken: _meta?.progressToken, progress: 1 } });
    return { content: [] };
  },
};
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) send(methods[method] ? { id, result: await methods[method](params) } : { id, error: { code: -32601 } });
}
`,
  });

  const repliesTo = async (files, messages: object[]) => {
    const input = messages.map((message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`).join('');
    const cwd = built((await migrate(files)).after);
    const { stdout } = spawnSync(process.execPath, ['src/index.js'], { cwd, input, encoding: 'utf8' });
    return stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  };

  test.each([
    ['written out', slowServer("{ name: 'shop', version: '1' }")],
    ['a constant', slowServer('INFO', "const INFO = { name: 'shop', version: '1' };")],
    [
      'read from an object',
      slowServer("{ name: about.name, version: '1' }", 'const about = JSON.parse(\'{"name":"shop"}\');'),
    ],
    ['worked out in the handshake', slowServer("{ name: 'shop', version: process.env.SHOP_VERSION ?? '1' }")],
  ])('each result names a server whose name is %s, and a cancelled request gets no message', async (_, files) => {
    const call = (id: number) => ({ id, method: 'tools/call', params: { _meta: { ...ENVELOPE, progressToken: id } } });
    const cancel = (requestId: number) => ({ method: 'notifications/cancelled', params: { requestId } });
    const ask = (id: number, method: string) => ({ id, method, params: { _meta: ENVELOPE } });
    const replies = await repliesTo(files, [
      call(0),
      cancel(0),
      cancel(9),
      call(2),
      ask(3, 'tools/list'),
      ask(4, 'server/discover'),
    ]);
    const _meta = { 'io.modelcontextprotocol/serverInfo': { name: 'shop', version: '1' } };
    expect(replies.toSorted((a, b) => (a.id ?? 0) - (b.id ?? 0))).toMatchObject([
      { method: 'notifications/progress', params: { progressToken: 2 } },
      { id: 2, result: { _meta } },
      { id: 3, result: { _meta: { ..._meta, own: 1 } } },
      { id: 4, result: { _meta, capabilities: { tools: expect.not.objectContaining({ listChanged: true }) } } },
    ]);
  });

  test("an old client's cancelled request is answered as it was", async () => {
    const replies = await repliesTo(slowServer("{ name: 'shop', version: '1' }"), [
      { id: 1, method: 'tools/call', params: {} },
      { method: 'notifications/cancelled', params: { requestId: 1 } },
    ]);
    expect(replies.at(-1)).toEqual({ jsonrpc: '2.0', id: 1, result: { content: [] } });
  });

  test('with --legacy drop, only a new client is served', async () => {
    const dir = built(await migrated('stdio-table-dropped'));
    expect((await observe('new', dir, [])).identity.name).toBe('shop');
    await expect(observe('old', dir, [])).rejects.toThrow(REVISION);
  });
});

test('--legacy drop after a plain run gives what it gives at once', async () => {
  const { input } = fixture('no-sdk/node-sessions');
  const later = await migrate((await migrate(input, { skip: ['http-sessions'] })).after, { legacy: 'drop' });
  const { after: atOnce } = await migrate(input, { legacy: 'drop' });
  for (const file of ['src/index.ts', 'src/rpc.ts']) expect(later.after[file]).toBe(atOnce[file]);
});

test('line endings, a byte order mark and tabs change nothing else', async () => {
  const restyled = (text: string) =>
    `\uFEFF${text.replace(/^( {2})+/gm, (blanks) => '\t'.repeat(blanks.length / 2)).replaceAll('\n', '\r\n')}`;
  const { input } = fixture('no-sdk/express-guarded');
  const { after } = await migrate({ ...input, 'src/index.ts': restyled(input['src/index.ts']) });
  expect(after['src/index.ts']).toBe(restyled((await migrated('express-guarded'))['src/index.ts']));
});
