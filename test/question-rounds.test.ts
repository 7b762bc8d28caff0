// The rounds of a call, on the wire: what a retry may carry, and what happens when none comes.
import { spawnSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { beforeAll, describe, expect, test } from 'vitest';
import { CAPABILITIES, ENVELOPE, clientOf } from './support/clients.js';
import { fixture } from './support/fixtures.js';
import { connectOver, post, withHost } from './support/http.js';
import { built } from './support/install.js';
import { migrate, writeFiles } from './support/projects.js';

const SHOP = `
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { z } from 'zod';

export const effects = [];
const form = (message) => ({ message, requestedSchema: { type: 'object', properties: {} } });
const done = (text) => ({ content: [{ type: 'text', text }] });
const pause = () => new Promise((resolve) => setTimeout(resolve, 50));

const jobs = [];
const enqueue = (job) => new Promise((resolve, reject) => {
  jobs.push(() => job().then(resolve, reject).finally(() => { jobs.shift(); jobs[0]?.(); }));
  if (jobs.length === 1) jobs[0]();
});

export function createServer() {
  const mcp = new McpServer({ name: 'shop', version: '1.0.0' }, { capabilities: { logging: {} } });
  const { server } = mcp;
  const ask = async (message, options) => (await server.elicitInput(form(message), options)).action;

  const pay = async ({ item, timeout }) => {
    effects.push('hold');
    try {
      effects.push(await ask(item, { timeout }));
      return done('paid');
    } catch (error) {
      return done(error.message);
    } finally {
      effects.push('release');
    }
  };
  mcp.tool('pay', { item: z.string(), timeout: z.number().optional() }, pay);
  mcp.prompt('pay', { item: z.string() }, async ({ item }) => ({ messages: [], ...(await pay({ item })) }));

  mcp.tool('book', { item: z.string() }, async ({ item }) => {
    const answers = [];
    try {
      for (const turn of [1, 2]) answers.push((await server.elicitInput(form(item + turn))).action);
    } catch (error) {
      return done(error.message);
    }
    effects.push(answers.join());
    return done('booked');
  });

  // The flood makes a server for each of its calls, and needs no more.
  if (process.env.FLOOD) return mcp;

  mcp.tool('sure', async () => {
    const { action } = await server.elicitInput({ message: 'Sure?', requestedSchema: { type: 'object', properties: {} } });
    return done(action);
  });
  mcp.tool('both', async () => done((await Promise.all([ask('Left?'), ask('Right?')])).join()));
  mcp.tool('careful', async () => done(server.getClientCapabilities()?.elicitation?.form ? await ask('Sure?') : 'unasked'));
  mcp.tool('queued', { item: z.string() }, async ({ item }) => done(await enqueue(() => ask(item))));

  mcp.tool('report', async (extra) => {
    const { progressToken } = extra._meta;
    await pause();
    await ask('Go on?');
    await extra.sendNotification({ method: 'notifications/progress', params: { progressToken, progress: 50 } });
    await server.notification({ method: 'notifications/progress', params: { progressToken, progress: 60 } });
    await server.sendLoggingMessage({ level: 'info', data: 'resumed' });
    await pause();
    return done('aborted: ' + extra.signal.aborted);
  });

  mcp.tool('slow', async ({ signal }) => {
    await pause();
    await ask('Start?');
    effects.push('started');
    await new Promise((resolve) => signal.addEventListener('abort', resolve));
    effects.push('cancelled');
    return done('');
  });
  return mcp;
}
`;

/** The host names the caller as bearer middleware does, shows the effects, and lets a test move its clock. */
const withProbes = (host: string) =>
  host.replace('{ createServer }', '{ createServer, effects }').replace(
    "app.all('/mcp'",
    `app.use((req, _res, next) => {
      const [sub, token] = req.header('x-bearer')?.split(' ') ?? [];
      Object.assign(req, { auth: sub && { token, clientId: 'app', scopes: [], extra: { sub } } });
      next();
    });
    app.get('/effects', (_req, res) => void res.json(effects.splice(0)));
    app.get('/skip/:ms', (req, res) => {
      const { now } = Date;
      Date.now = () => now() + Number(req.params.ms);
      res.end();
    });
    $&`,
  );

const ACCEPT = { action: 'accept', content: {} };
const REFUSED = { error: { code: -32602 } };
const text = (reply) => reply.result.content[0].text;

const answering = ({ result }, answer = ACCEPT) => ({
  requestState: result.requestState,
  inputResponses: Object.fromEntries(Object.keys(result.inputRequests).map((key) => [key, answer])),
});

let dir: string;
beforeAll(async () => {
  const { input } = fixture('questions/replayed');
  const { after, plan } = await migrate({
    ...input,
    'src/index.ts': withProbes(input['src/index.ts']),
    'src/shop.ts': SHOP,
  });
  expect(plan.findings.filter(({ level, transform }) => level === 'manual' && transform === 'questions')).toEqual([]);
  expect(after['src/index.ts']).toContain("replay: { 'tools/call': ['book', 'both', 'careful'] }");
  dir = built(after);
});

function serving(use, env = {}) {
  return withHost(
    dir,
    (origin) => {
      const call = (name, params = {}, { headers = {}, method = 'tools/call', capabilities = CAPABILITIES } = {}) => {
        const _meta = { ...ENVELOPE, 'io.modelcontextprotocol/clientCapabilities': capabilities };
        return post(
          'new',
          origin,
          { headers },
          { method, params: { _meta, name, arguments: { item: 'tea' }, ...params } },
        );
      };
      const effects = async () => (await fetch(`${origin}/effects`)).json();
      return use({ origin, call, effects, skip: (ms) => fetch(`${origin}/skip/${ms}`) });
    },
    env,
  );
}

describe.each([
  { name: 'pay', started: ['hold'], finished: ['accept', 'release'], rounds: 1 },
  { name: 'book', started: [], finished: ['accept,accept'], rounds: 2 },
])('the state of $name', ({ name, started, finished, rounds }) => {
  async function lastRetry(call, setting = {}) {
    let retry = {};
    for (let round = 0; round < rounds; round++) retry = answering(await call(name, retry, setting));
    return retry;
  }

  test('is refused when altered, with other arguments, and on another method', () =>
    serving(async ({ call, effects }) => {
      const retry = await lastRetry(call);
      const state: string = retry.requestState;
      expect(Buffer.from(state.split('.')[1], 'base64url').toString()).not.toMatch(/accept|expires/);
      const altered = [0, 20, state.length - 5].map(
        (at) => state.slice(0, at) + (state[at] === 'A' ? 'B' : 'A') + state.slice(at + 1),
      );
      for (const requestState of [...altered, state.slice(0, -6), state.slice(0, 20), ''])
        expect(await call(name, { ...retry, requestState })).toMatchObject(REFUSED);
      expect(await call(name, { ...retry, requestState: 7 })).toMatchObject(REFUSED);
      expect(await call(name, { ...retry, arguments: { item: 'gold' } })).toMatchObject(REFUSED);
      expect(await call(name === 'pay' ? 'book' : 'pay', retry)).toMatchObject(REFUSED);
      expect(await call(name, retry, { method: 'prompts/get' })).toMatchObject(REFUSED);
      expect(await effects()).toEqual(started);
      await call(name, retry);
      expect(await effects()).toEqual(finished);
    }));

  test.each([
    { own: { 'x-bearer': 'ada one' }, other: { 'x-bearer': 'bo one' }, later: { 'x-bearer': 'ada refreshed' } },
    { own: { authorization: 'Bearer a' }, other: { authorization: 'Bearer b' }, later: { authorization: 'Bearer a' } },
    { own: { 'x-api-key': 'a' }, other: {}, later: { 'x-api-key': 'a', 'x-request-id': '2' } },
  ])('is refused from another caller than $own', ({ own, other, later }) =>
    serving(async ({ call, effects }) => {
      const retry = await lastRetry(call, { headers: own });
      expect(await call(name, retry, { headers: other })).toMatchObject(REFUSED);
      expect(await effects()).toEqual(started);
      await call(name, retry, { headers: later });
      expect(await effects()).toEqual(finished);
    }),
  );

  test('works once, also when it is sent twice at a time', () =>
    serving(async ({ call, effects }) => {
      const retry = await lastRetry(call);
      const replies = [...(await Promise.all([call(name, retry), call(name, retry)])), await call(name, retry)];
      expect(replies.map(({ error }) => error?.code).sort()).toEqual([-32602, -32602, undefined]);
      expect(await effects()).toEqual([...started, ...finished]);
    }));

  test('takes a late answer as a timeout, and is refused once it has expired', () =>
    serving(async ({ call, effects, skip }) => {
      const [late, expired] = [await lastRetry(call), await lastRetry(call)];
      await skip(61_000);
      expect(text(await call(name, late))).toBe('Request timed out');
      await skip(600_000);
      expect(await call(name, expired)).toMatchObject(REFUSED);
      expect((await effects()).join()).not.toContain('accept');
    }));

  test('asks again for an answer that is missing, and takes none for a question that was not asked', () =>
    serving(async ({ call, effects }) => {
      const { requestState, inputResponses } = await lastRetry(call);
      const again = await call(name, { requestState });
      expect(Object.keys(again.result.inputRequests)).toEqual(Object.keys(inputResponses));
      expect((await call(name, { inputResponses })).result.resultType).toBe('input_required');
      expect(await effects()).toEqual([...started, ...started]);
    }));
});

test('another instance takes a replayed call only with the same key, and a suspended one never', async () => {
  const key = { MCP_REQUEST_STATE_KEY: 'k'.repeat(32) };
  const start = ({ call }) =>
    Promise.all(['both', 'pay', 'sure'].map(async (name) => [name, answering(await call(name))]));
  const finish =
    (retries) =>
    ({ call }) =>
      Promise.all(retries.map(async ([name, retry]) => (await call(name, retry)).error?.code));
  expect(await serving(finish(await serving(start, key)), key)).toEqual([undefined, -32602, undefined]);
  expect(await serving(finish(await serving(start)))).toEqual([-32602, -32602, undefined]);
});

test('a short key is refused by name', () =>
  serving(async ({ call }) => expect((await call('book')).error.message).toContain('MCP_REQUEST_STATE_KEY'), {
    MCP_REQUEST_STATE_KEY: 'short',
  }));

test('a question that gets no answer times out by itself, and a late retry learns how the call went on', () =>
  serving(async ({ call, effects }) => {
    const args = { arguments: { item: 'tea', timeout: 100 } };
    const retry = answering(await call('pay', args));
    const seen = [];
    await expect.poll(async () => (seen.push(...(await effects())), seen)).toEqual(['hold', 'release']);
    expect(text(await call('pay', { ...args, ...retry }))).toBe('Request timed out');
    expect(await effects()).toEqual([]);
  }));

test('questions asked together go out in one round', () =>
  serving(async ({ call }) => {
    const { inputRequests } = (await call('both')).result;
    expect(Object.values(inputRequests).map(({ params }) => params.message)).toEqual(['Left?', 'Right?']);
  }));

test('capabilities are those of the request, and a bare `elicitation` means forms', () =>
  serving(async ({ call }) => {
    const bare = { capabilities: { elicitation: {} } };
    for (const name of ['careful', 'sure'])
      expect((await call(name, {}, bare)).result.resultType).toBe('input_required');
    expect(text(await call('careful', {}, { capabilities: {} }))).toBe('unasked');
    const formless = { capabilities: { elicitation: { url: {} } } };
    expect(text(await call('pay', {}, formless))).toBe('Client does not support form elicitation.');
    expect((await call('sure', {}, formless)).error.code).toBe(-32021);
  }));

test('a queue that runs one call in the context of another still asks each its own client', () =>
  serving(async ({ origin }) => {
    const peers = await Promise.all((['new', 'old', 'new'] as const).map((era) => connectOver(era, origin, {})));
    await Promise.all(
      peers.map(async ({ client }, index) => {
        client.answer = () => sleep(100, ACCEPT);
        await client.callTool({ name: 'queued', arguments: { item: `item ${index}` } });
        expect(client.asked.map(({ message }) => message)).toEqual([`item ${index}`]);
        await client.close();
      }),
    );
  }));

test('progress and cancellation follow the current round', () =>
  serving(async ({ origin, effects }) => {
    const { client } = await connectOver('new', origin, {});
    client.answer = () => ACCEPT;
    const progress = [];
    const { content } = await client.callTool(
      { name: 'report' },
      { onprogress: (step) => progress.push(step.progress) },
    );
    expect([content[0].text, ...progress.slice(-2)]).toEqual(['aborted: false', 50, 60]);

    const cancellation = new AbortController();
    const slow = client.callTool({ name: 'slow' }, { signal: cancellation.signal }).catch(() => {});
    await expect.poll(effects).toEqual(['started']);
    cancellation.abort();
    await expect.poll(effects).toEqual(['cancelled']);
    await Promise.all([slow, client.close()]);
  }));

async function overStdio(files) {
  const client = clientOf('new');
  const cwd = built((await migrate(files)).after);
  await client.connect(new StdioClientTransport({ command: process.execPath, args: ['src/index.js'], cwd }));
  return client;
}

test('on stdio, calls that overlap or share a queue each get their own answer', async () => {
  const client = await overStdio({ ...fixture('questions/returned').input, 'src/shop.ts': SHOP });
  const actions = ['accept', 'decline', 'cancel'];
  client.answer = ({ message }) => sleep(50, { action: actions.includes(message) ? message : 'accept' });
  const calls = [
    ...actions.map((item) => ({ name: 'queued', arguments: { item } })),
    { name: 'both' },
    { name: 'careful' },
  ];
  const results = await Promise.all(calls.map((params) => client.callTool(params)));
  expect(results.map(({ content }) => content[0].text)).toEqual([...actions, 'accept,accept', 'accept']);
  await client.close();
});

test('what has no equivalent refuses a new client, and the rest serves it', async () => {
  const client = await overStdio(fixture('questions/declines-no-equivalent').input);
  client.answer = () => ({ action: 'accept' });
  for (const name of ['survey', 'alive'])
    expect((await client.callTool({ name })).content[0].text).toBe(
      `${name} needs a client for MCP 2025-11-25 or older.`,
    );
  expect((await client.callTool({ name: 'link' })).content[0].text).toBe('accept');
  await client.close();
});

const FLOOD = `
import { createMcpHandler } from '@modelcontextprotocol/server';
import { withQuestions } from './mcp-compat.js';
import { createServer, effects } from './shop.js';

const { fetch } = createMcpHandler(() => withQuestions(createServer(), { replay: { 'tools/call': ['book'] } }));
const _meta = ${JSON.stringify({ ...ENVELOPE, 'io.modelcontextprotocol/clientCapabilities': CAPABILITIES })};
async function call(name, authorization, retry) {
  const headers = { authorization, 'content-type': 'application/json', 'mcp-method': 'tools/call', 'mcp-name': name, 'mcp-protocol-version': '2026-07-28' };
  const params = { _meta, name, arguments: { item: 'tea', timeout: 600000 }, ...retry };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params });
  return (await (await fetch(new Request('http://localhost/mcp', { method: 'POST', headers, body }))).json()).result;
}

const { requestState, inputRequests } = await call('pay', 'patient');
const heaps = [];
let held = 0;
// With the replayed ones, these are over 10,000.
for (let count = 1; count <= 8400; count++) {
  await Promise.all([call('pay', 'flood'), count % 5 === 0 && call('book', 'flood')]);
  for (const effect of effects.splice(0)) held += effect === 'hold' ? 1 : -1;
  if (count % 2100 > 0) continue;
  gc();
  heaps.push(process.memoryUsage().heapUsed);
}
const last = await call('pay', 'patient', { requestState, inputResponses: { [Object.keys(inputRequests)[0]]: { action: 'accept' } } });
console.log(JSON.stringify({ heaps, held, last }));
process.exit();
`;

test("10,000 abandoned calls leave memory bounded, are released, and spare another caller's call", () => {
  writeFiles(dir, { 'src/flood.js': FLOOD });
  const { stdout, stderr } = spawnSync(process.execPath, ['--expose-gc', 'src/flood.js'], {
    cwd: dir,
    env: { ...process.env, FLOOD: '1' },
    encoding: 'utf8',
  });
  expect(stderr).toBe('');
  const { heaps, held, last } = JSON.parse(stdout);
  expect((heaps[3] - heaps[0]) / 6300, 'bytes for each further call').toBeLessThan(300);
  expect(held).toBe(1000);
  expect(last.content[0].text).toBe('paid');
});
