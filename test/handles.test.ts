// `--session-state handle`, and tasks: state that a new client names, for want of a session.
import { CallToolResultSchema, ResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { expect, test } from 'vitest';
import { ENVELOPE, INITIALIZE, openWire } from './support/clients.js';
import { fixture, migrated } from './support/fixtures.js';
import { connectOver, post, withHost } from './support/http.js';
import { built } from './support/install.js';
import { migrate } from './support/projects.js';

const textsOf = async (client, name: string, args = {}) =>
  (await client.callTool({ name, arguments: args })).content.map(({ text }) => text);
const handleIn = (texts: string[]) => /^sessionHandle: ([\w-]{36})$/.exec(texts.at(-1)!)![1];

test('a handle carries one session, for the caller who got it', async () =>
  withHost((await migrated('session-state/handles')).dir, async (origin) => {
    const connect = async (era, user: string) =>
      (await connectOver(era, origin, { headers: { authorization: user } })).client;
    const [ann, bob, old] = await Promise.all([connect('new', 'ann'), connect('new', 'bob'), connect('old', 'ann')]);
    const takers = async (client) =>
      (await client.listTools()).tools
        .filter((tool) => tool.inputSchema.properties?.sessionHandle)
        .map(({ name }) => name);
    expect([await takers(ann), await takers(old)]).toEqual([['add', 'note', 'pay'], []]);

    const sessionHandle = handleIn(await textsOf(ann, 'add', { item: 'tea' }));
    expect(await textsOf(ann, 'add', { item: 'jam', sessionHandle })).toEqual(['tea,jam']);
    await textsOf(ann, 'note', { text: 'mine', sessionHandle });
    expect(await textsOf(ann, 'note', { sessionHandle })).toEqual(['mine']);
    expect((await textsOf(ann, 'note'))[0]).toBe('none');
    ann.answer = () => ({ action: 'accept', content: {} });
    expect(await textsOf(ann, 'pay', { sessionHandle })).toEqual(['accept tea,jam,receipt']);
    const afterAsking = handleIn(await textsOf(ann, 'pay'));
    expect(await textsOf(ann, 'add', { item: 'bun', sessionHandle: afterAsking })).toEqual(['receipt,bun']);

    for (const [client, handle] of [
      [bob, sessionHandle],
      [ann, 'made-up'],
      [ann, 7],
    ])
      expect(await client.callTool({ name: 'note', arguments: { sessionHandle: handle } })).toMatchObject({
        isError: true,
      });
    await textsOf(old, 'add', { item: 'a' });
    expect(await textsOf(old, 'add', { item: 'b' })).toEqual(['a,b']);
    await Promise.all([ann, bob, old].map((client) => client.close()));
  }));

test('a handle that lies unused ends, and its server closes', async () => {
  const { input, options } = fixture('session-state/handles');
  const server = input['src/server.ts'].replace(
    'void basket.splice(0)',
    "void (basket.length > 0 && notes.delete('x'))",
  );
  const { after } = await migrate({ ...input, 'src/server.ts': server }, options);
  const dir = built({
    ...after,
    'src/mcp-compat.ts': after['src/mcp-compat.ts'].replace('HANDLE_IDLE_MS = 3_600_000', 'HANDLE_IDLE_MS = 1'),
    'src/server.ts':
      after['src/server.ts'].replace("notes.delete('x')", "(hours = 'closed')").replace("say('9 to 5')", 'say(hours)') +
      "let hours = 'open';",
  });
  await withHost(dir, async (origin) => {
    const { client } = await connectOver('new', origin, {});
    const sessionHandle = handleIn(await textsOf(client, 'add', { item: 'tea' }));
    await expect.poll(() => textsOf(client, 'hours'), { timeout: 10_000 }).toEqual(['closed']);
    expect((await textsOf(client, 'note', { sessionHandle }))[0]).toMatch(/unknown or has expired/);
    await client.close();
  });
});

test('a second run with handles takes over from one that refused', async () => {
  const { input, options } = fixture('session-state/handles');
  const first = await migrate(input);
  expect(first.plan.findings.find(({ level }) => level === 'manual')!.message).toContain('--session-state handle');
  const { plan, after } = await migrate(first.after, options);
  expect(plan.verdict).toBe('review');
  expect(after['src/index.ts']).toContain("withSessionHandles(server, ['add', 'note', 'pay'])");
  expect((await migrate(after)).plan.verdict).not.toBe('manual');

  const grown = after['src/server.ts'].replace("say('9 to 5')", 'say(basket.join())');
  expect((await migrate({ ...after, 'src/server.ts': grown })).plan.verdict).toBe('manual');
});

async function tasksSeenByOldClient(origin: string) {
  const [{ client }, other] = await Promise.all([connectOver('old', origin, {}), connectOver('old', origin, {})]);
  const send = (method: string, params, sender = client) =>
    sender.request({ method, params }, ResultSchema).catch(({ code }) => ({ code }));
  const bake = (cake: string, ms: number) => ({ name: 'bake', arguments: { cake, ms } });
  const outcomes = [];
  for (const params of [bake('tart', 0), bake('burnt', 0), { name: 'clean' }])
    for await (const { type, result } of client.experimental.tasks.callToolStream(params, CallToolResultSchema, {
      task: { ttl: 9000 },
    }))
      if (type !== 'taskStatus') outcomes.push([type, result?.content]);
  const { taskId } = (await send('tools/call', { ...bake('slow', 60_000), task: {} })).task;
  const seen = {
    offers: client.getServerCapabilities().tasks,
    support: (await client.listTools()).tools.map(({ execution }) => execution),
    outcomes,
    plain: [await send('tools/call', bake('pie', 0)), (await send('tools/call', { name: 'clean' })).isError],
    foreign: [await send('tasks/get', { taskId }, other.client), (await send('tasks/list', {}, other.client)).tasks],
    cancelled: [(await send('tasks/cancel', { taskId })).status, await send('tasks/cancel', { taskId })],
    listed: (await send('tasks/list', {})).tasks.map(({ status, ttl }) => [status, ttl]),
  };
  await Promise.all([client.close(), other.client.close()]);
  return seen;
}

const STORES = ['tasks/in-memory-store', 'tasks/own-store'];

test.each(STORES)('%s: an old client sees the tasks that it saw', async (title) => {
  const dirs = [built(fixture(title).input), (await migrated(title)).dir];
  const [before, after] = await Promise.all(dirs.map((dir) => withHost(dir, tasksSeenByOldClient)));
  expect(before.outcomes).toContainEqual(['result', [{ type: 'text', text: 'TART' }]]);
  expect(after).toEqual(before);
});

test.each(STORES)('%s: a new client gets tasks through the extension, or else their result', async (title) =>
  withHost((await migrated(title)).dir, async (origin) => {
    const extensions = { 'io.modelcontextprotocol/tasks': {} };
    const _meta = { ...ENVELOPE, 'io.modelcontextprotocol/clientCapabilities': { extensions } };
    const send = (method: string, params, user = 'ann') =>
      post(
        'new',
        origin,
        { headers: { authorization: user, ...(params.taskId && { 'mcp-name': params.taskId }) } },
        { method, params: { _meta, ...params } },
      );
    const start = async (cake: string, ms = 0) =>
      (await send('tools/call', { name: 'bake', arguments: { cake, ms } })).result;
    const polled = ({ taskId }) =>
      expect.poll(async () => (await send('tasks/get', { taskId })).result, { timeout: 10_000 });

    const { capabilities } = (await send('server/discover', {})).result;
    expect([capabilities.extensions, capabilities.tasks]).toEqual([extensions, undefined]);
    const tart = await start('tart');
    expect(tart).toMatchObject({ resultType: 'task', ttlMs: 60_000, pollIntervalMs: 10 });
    await polled(tart).toMatchObject({ status: 'completed', result: { content: [{ text: 'TART' }] } });
    await polled(await start('burnt')).toMatchObject({ status: 'completed', result: { isError: true } });
    expect((await send('tasks/get', { taskId: tart.taskId }, 'bob')).error.code).toBe(-32602);
    const slow = await start('slow', 60_000);
    await send('tasks/cancel', { taskId: slow.taskId });
    await polled(slow).toMatchObject({ status: 'cancelled' });

    const plain = await send('tools/call', { _meta: ENVELOPE, name: 'bake', arguments: { cake: 'pie', ms: 0 } });
    expect(plain.result).toMatchObject({ resultType: 'complete', content: [{ text: 'PIE' }] });
    expect((await send('tools/call', { _meta: ENVELOPE, name: 'clean' })).error.code).toBe(-32021);
  }),
);

test('with a store for each server, a new client waits for the result', async () => {
  const { input } = fixture('tasks/own-store');
  const { after } = await migrate({
    ...input,
    'src/store.ts': input['src/store.ts'].replace('taskStore = new', 'openStore = () => new'),
    'src/server.ts': input['src/server.ts']
      .replace('{ taskStore }', '{ openStore }')
      .replace('  const mcp', '  const taskStore = openStore();\n  const mcp'),
  });
  expect(after['src/server.ts']).toContain('tasksExtension(taskStore, [], false)');
});

test("a server's own handlers keep serving old clients, and a new one gets the result", async () => {
  const { dir } = await migrated('tasks/own-handlers');
  const [old, current] = [openWire(dir), openWire(dir)];
  const order = { name: 'order', task: {} };
  await old.send('initialize', INITIALIZE);
  const { task } = (await old.send('tools/call', order)).result;
  expect((await old.send('tasks/get', { taskId: task.taskId })).result).toEqual(task);
  expect((await old.send('tasks/result', { taskId: task.taskId })).result.content[0].text).toBe('Ready');
  expect((await old.send('tools/call', { ...order, arguments: { isUrgent: true } })).error.code).toBe(-32602);
  expect((await current.send('tools/call', { ...order, _meta: ENVELOPE })).result.content[0].text).toBe('Ready');
  expect((await current.send('tasks/get', { taskId: '0', _meta: ENVELOPE })).error.code).toBe(-32601);
  await Promise.all([old.close(), current.close()]);
});
