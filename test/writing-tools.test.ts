// The code of docs/writing-tools.md, put together as the project that its blocks name.
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { StdioClientTransport as NewStdio } from '@modelcontextprotocol/client/stdio';
import { StdioClientTransport as OldStdio } from '@modelcontextprotocol/sdk/client/stdio.js';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { clientOf } from './support/clients.js';
import { connectOver } from './support/http.js';
import { built, typeErrors } from './support/install.js';
import { ROOT, migrate, type Files } from './support/projects.js';

const PAGE = fs.readFileSync(path.join(ROOT, 'docs/writing-tools.md'), 'utf8');
const BLOCKS = [...PAGE.matchAll(/^```ts\r?\n([^]*?)^```/gm)].map(([, code]) => code);
const ERAS = ['old', 'new'] as const;

const withoutAdapter = (code: string) =>
  code.replace(/fromZod3\((.*)\);/, '$1;').replace(/import \{ fromZod3 \}.*|, fromZod3/, '');

/** What a reader has after copying the page and running `mcp-migrate` for the helpers. */
async function projectWith(zod: string, adapt = (code: string) => code) {
  const sources: Files = Object.fromEntries(BLOCKS.map((code) => [/^\/\/ (\S+)/.exec(code)![1], adapt(code)]));
  const dependencies = { '@modelcontextprotocol/server': '~2.6.0', zod };
  const manifest = JSON.stringify({ name: 'shop', type: 'module', dependencies });
  const { plan, after } = await migrate({ ...sources, 'package.json': manifest }, { toolOrder: 'source' });
  const files = { ...after, ...sources };
  return { plan, files, dir: built(files) };
}

let zod3: Awaited<ReturnType<typeof projectWith>>;
let zod4: typeof zod3;

beforeAll(async () => {
  zod3 = await projectWith('^3.25.76');
  zod4 = await projectWith('^4.2.0', withoutAdapter);
});

function hear(client) {
  const heard: { method: string; params?: object }[] = [];
  client.fallbackNotificationHandler = async (notification) => void heard.push(notification);
  onTestFinished(() => client.close());
  return heard;
}

async function overStdio(era: 'old' | 'new', cwd: string) {
  const client = clientOf(era);
  await client.connect(
    new (era === 'old' ? OldStdio : NewStdio)({ command: process.execPath, args: ['src/index.js'], cwd }),
  );
  return { client, heard: hear(client) };
}

async function overHttp(era: 'old' | 'new', user?: string) {
  const { handler } = await import(pathToFileURL(path.join(zod3.dir, 'src/http.js')).href);
  const authInfo = user && { token: user, clientId: 'test', scopes: [], extra: { sub: user } };
  const fetch = (url: URL, init: RequestInit) => handler.fetch(new Request(url, init), { authInfo });
  const { client } = await connectOver(era, 'http://localhost', { fetch });
  return { client, heard: hear(client) };
}

const call = async (client, name: string, args = {}, _meta = {}) =>
  (await client.callTool({ name, arguments: args, _meta })).content[0].text;

const answering =
  (...contents: object[]) =>
  () => ({ action: 'accept', content: contents.shift() });

const LIST_CHANGED = expect.objectContaining({ method: 'notifications/resources/list_changed' });

test('compiles with zod 3 and with zod 4', () => {
  expect(zod4.files['src/mcp-compat.ts']).not.toContain('fromZod3');
  expect(typeErrors([zod3, zod4])).toEqual([[], []]);
});

test('needs nothing of mcp-migrate but the helpers', () => {
  expect(zod3.plan.findings.filter(({ level }) => level === 'manual')).toEqual([]);
  expect(zod3.plan.files.map(({ path: name }) => name).sort()).toEqual(['package.json', 'src/mcp-compat.ts']);
});

test('the report gives a reason for each helper that the samples import', () => {
  const called = ['carryAnswers', 'nextKey', 'callerOf'];
  expect(zod3.plan.supportCode.helpers).toEqual(expect.arrayContaining([...called, 'fromZod3']));
  expect(zod4.plan.supportCode.helpers).toEqual(expect.arrayContaining(called));
});

describe.each(ERAS)('for %s clients', (era) => {
  test('each tool works on stdio', async () => {
    const { client, heard } = await overStdio(era, zod3.dir);
    expect(await call(client, 'stock', { item: 'pears' }, { 'io.modelcontextprotocol/logLevel': 'info' })).toBe(
      '3 pears',
    );
    expect(heard).toMatchObject([{ method: 'notifications/message', params: { data: 'Counting pears' } }]);

    await call(client, 'add', { item: 'pear' });
    expect(await call(client, 'add', { item: 'fig' })).toBe('pear, fig');

    client.answer = answering(
      { sure: false },
      { sure: true },
      { sure: 'yes' },
      { text: 'High Street' },
      { text: 'Monday' },
    );
    expect(await call(client, 'refund', { order: '7' })).toBe('Kept');
    expect(await call(client, 'refund', { order: '7' })).toBe('Refunded');
    expect(await call(client, 'refund', { order: '7' })).toContain('does not match requested schema');
    expect(await call(client, 'deliver')).toBe('High Street, Monday');

    if (era === 'new') await client.listen({ resourcesListChanged: true });
    await call(client, 'note', { title: 'milk', text: 'Buy some' });
    await vi.waitFor(() => expect(heard).toContainEqual(LIST_CHANGED));
    expect((await client.readResource({ uri: 'note://milk' })).contents[0].text).toBe('Buy some');
  });

  test('a zod 4 schema needs no adapter', async () => {
    const { client } = await overStdio(era, zod4.dir);
    expect(await call(client, 'stock', { item: 'figs' })).toBe('3 figs');
  });

  test('each user has a basket over HTTP', async () => {
    const [ada, again, bob, nobody] = await Promise.all(
      [`ada-${era}`, `ada-${era}`, `bob-${era}`, undefined].map((user) => overHttp(era, user)),
    );
    await call(ada.client, 'add', { item: 'pear' });
    expect(await call(again.client, 'add', { item: 'fig' })).toBe('pear, fig');
    expect(await call(bob.client, 'add', { item: 'plum' })).toBe('plum');
    expect(await call(nobody.client, 'add', { item: 'plum' })).toBe('Sign in first');
  });
});

test('over HTTP, a new client answers several questions and hears of a change by another', async () => {
  const [{ client, heard }, other] = await Promise.all([overHttp('new', 'ada'), overHttp('old', 'bob')]);
  client.answer = answering({ text: 'High Street' }, { text: 'Monday' });
  expect(await call(client, 'deliver')).toBe('High Street, Monday');

  await client.listen({ resourcesListChanged: true });
  await call(other.client, 'note', { title: 'milk', text: 'Buy some' });
  await vi.waitFor(() => expect(heard).toContainEqual(LIST_CHANGED));
});

test('over HTTP with no session, an old client cannot be asked', async () => {
  const { client } = await overHttp('old', 'ada');
  client.answer = answering({ sure: true });
  expect((await client.callTool({ name: 'refund', arguments: { order: '7' } })).isError).toBe(true);
  expect(client.asked).toEqual([]);
});
