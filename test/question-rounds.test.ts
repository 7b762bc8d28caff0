// The rounds of a suspended call, on the wire: what a retry may carry, and what happens when none comes.
import { setTimeout as sleep } from 'node:timers/promises';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { CAPABILITIES, ENVELOPE, clientOf } from './support/clients.js';
import { fixture } from './support/fixtures.js';
import { connectOver, post, withHost } from './support/http.js';
import { built } from './support/install.js';
import { migrate } from './support/projects.js';

/** Each handler has an effect before it asks. `queued` and `report` decide whether the context can be passed. */
const shop = (isRouted: boolean) => `
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { z } from 'zod';

export const effects = [];
const form = (message) => ({ message, requestedSchema: { type: 'object', properties: { count: { type: 'number' } } } });
const done = (text) => ({ content: [{ type: 'text', text }] });
const pause = () => new Promise((resolve) => setTimeout(resolve, 50));

const jobs = [];
const enqueue = (job) => new Promise((resolve, reject) => {
  jobs.push(() => job().then(resolve, reject).finally(() => { jobs.shift(); jobs[0]?.(); }));
  if (jobs.length === 1) jobs[0]();
});

export function createServer() {
  const mcp = new McpServer({ name: 'shop', version: '1.0.0' }, { capabilities: { logging: {} } });
  const ask = async (message, options) => (await mcp.server.elicitInput(form(message), options)).action;

  const pay = async (item, timeout) => {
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
  mcp.tool('pay', { item: z.string(), timeout: z.number().optional() }, ({ item, timeout }) => pay(item, timeout));
  mcp.prompt('pay', { item: z.string() }, async ({ item }) => ({ messages: [], ...(await pay(item, 1000)) }));

  mcp.tool('both', async () => {
    effects.push('both');
    return done((await Promise.all([ask('Left?'), ask('Right?')])).join());
  });
  mcp.tool('impatient', async () => {
    effects.push('impatient');
    return done(await ask('Now?', { signal: AbortSignal.timeout(50) }).catch((error) => error.message));
  });
  mcp.tool('roots', async () => {
    effects.push('roots');
    return done((await mcp.server.listRoots()).roots[0].uri);
  });
  mcp.tool('queued', { item: z.string() }, async ({ item }) =>
    done(await enqueue(async () => ${isRouted ? 'ask(item)' : '(await mcp.server.elicitInput(form(item))).action'})),
  );

  mcp.tool('report', async (extra) => {
    const { progressToken } = extra._meta;
    effects.push('report');
    await ask('Go on?');
    await extra.sendNotification({ method: 'notifications/progress', params: { progressToken, progress: 50 } });
    await ${isRouted ? 'mcp.server.notification' : 'extra.sendNotification'}({ method: 'notifications/progress', params: { progressToken, progress: 60 } });
    await mcp.server.sendLoggingMessage({ level: 'info', data: 'resumed' });
    await pause();
    return done('aborted: ' + extra.signal.aborted);
  });

  mcp.tool('slow', async (extra) => {
    await pause();
    await ask('Start?');
    effects.push('started');
    await new Promise((resolve) => extra.signal.addEventListener('abort', resolve));
    effects.push('cancelled');
    return done('');
  });
  return mcp;
}
`;

/** The host names the caller as bearer middleware does, checks a key, and shows the effects. */
const withProbes = (host: string) =>
  host.replace('{ createServer }', '{ createServer, effects }').replace(
    "app.all('/mcp'",
    `app.use((req, res, next) => {
      if (req.header('x-shop-key') === 'revoked') return void res.status(401).end();
      const [sub, token] = req.header('authorization')?.split(':') ?? [];
      Object.assign(req, { auth: token && { token, clientId: 'app', scopes: [], extra: { sub } } });
      next();
    });
    app.get('/effects', (_req, res) => void res.json(effects.splice(0)));
    $&`,
  );

const ACCEPT = { action: 'accept', content: {} };
const REFUSED = { error: { code: -32602 } };
const LIMIT = 5;
const text = (reply) => reply.result.content[0].text;

const answering = ({ result }, answer: object = ACCEPT) => ({
  requestState: result.requestState,
  inputResponses: Object.fromEntries(Object.keys(result.inputRequests).map((key) => [key, answer])),
});

describe.each([
  { how: 'through the context', isRouted: false },
  { how: 'through the server', isRouted: true },
])('asking $how', ({ isRouted }) => {
  let origin: string;
  beforeAll(async () => {
    const { input } = fixture('questions/suspended-http');
    const { after, plan } = await migrate({
      ...input,
      'src/index.ts': withProbes(input['src/index.ts']),
      'src/shop.ts': shop(isRouted),
    });
    expect(plan.findings.filter(({ level, transform }) => level === 'manual' && transform === 'questions')).toEqual([]);
    expect(after['src/index.ts'].includes('ThroughContext(')).toBe(isRouted);
    const helpers = after['src/mcp-compat.ts'].replace(/(MAX_CALLS_PER_CALLER = )1000/, `$1${LIMIT}`);
    const dir = built({ ...after, 'src/mcp-compat.ts': helpers });
    // One process serves all the tests.
    return new Promise<() => void>((started, failed) => {
      withHost(dir, (address) => new Promise<void>((stop) => ((origin = address), started(stop)))).catch(failed);
    });
  });

  const effects = async () => (await fetch(`${origin}/effects`)).json();
  beforeEach(async () => void (await effects()));

  function call(
    name,
    params = {},
    { headers = {}, path = '/mcp', method = 'tools/call', capabilities = CAPABILITIES } = {},
  ) {
    const _meta = { ...ENVELOPE, 'io.modelcontextprotocol/clientCapabilities': capabilities };
    return post(
      'new',
      origin,
      { headers, path },
      { method, params: { _meta, name, arguments: { item: 'tea' }, ...params } },
    );
  }

  test('state is refused when altered, with other arguments, and on another method', async () => {
    const retry = answering(await call('pay'));
    expect(await call('pay', { ...retry, requestState: retry.requestState.slice(0, -1) })).toMatchObject(REFUSED);
    expect(await call('pay', { ...retry, arguments: { item: 'gold' } })).toMatchObject(REFUSED);
    expect(await call('both', retry)).toMatchObject(REFUSED);
    expect(await call('pay', retry, { method: 'prompts/get' })).toMatchObject(REFUSED);
    expect(await effects()).toEqual(['hold']);
    await call('pay', retry);
    expect(await effects()).toEqual(['accept', 'release']);
  });

  test.each([
    [{ authorization: 'ada:one' }, { headers: { authorization: 'bo:one' } }, { authorization: 'ada:refreshed' }],
    [{ authorization: 'a' }, { headers: { authorization: 'b' } }, { authorization: 'a' }],
    [{ cookie: 'sid=a' }, { headers: { cookie: 'sid=b' } }, { cookie: 'sid=a' }],
    [{ 'x-shop-key': 'a' }, {}, { 'x-shop-key': 'a', 'x-request-id': '2' }],
    [{}, { path: '/mcp?user=bo' }, {}],
  ])('state of %o is refused with %o', async (own, other, later) => {
    const retry = answering(await call('pay', {}, { headers: own }));
    expect(await call('pay', retry, other)).toMatchObject(REFUSED);
    expect(await effects()).toEqual(['hold']);
    await call('pay', retry, { headers: later });
    expect(await effects()).toEqual(['accept', 'release']);
  });

  test('a retry works once, also when it is sent twice at a time', async () => {
    const retry = answering(await call('pay'));
    const replies = [...(await Promise.all([call('pay', retry), call('pay', retry)])), await call('pay', retry)];
    expect(replies.map(({ error }) => error?.code).sort()).toEqual([-32602, -32602, undefined]);
    expect(await effects()).toEqual(['hold', 'accept', 'release']);
  });

  test('questions asked together go out together, and one with no answer goes out again', async () => {
    const messagesOf = ({ result }) => Object.values(result.inputRequests).map(({ params }) => params.message);
    const first = await call('both');
    expect(messagesOf(first)).toEqual(['Left?', 'Right?']);
    const inputResponses = { [Object.keys(first.result.inputRequests)[0]]: { action: 'decline' }, unasked: ACCEPT };
    const second = await call('both', { requestState: first.result.requestState, inputResponses });
    expect(messagesOf(second)).toEqual(['Right?']);
    expect(text(await call('both', answering(second)))).toBe('decline,accept');
  });

  test('an answer is checked, in the words of the SDK', async () => {
    const answer = async (name, given) => text(await call(name, answering(await call(name), given)));
    expect(await answer('pay', { action: 'accept', content: { count: 'many' } })).toBe(
      'Elicitation response content does not match requested schema: data/count must be number',
    );
    expect(await answer('pay', { action: 'shrug' })).toContain('Invalid result for elicitation/create');
    expect(await answer('roots', { roots: [{ uri: 'file:///work' }] })).toBe('file:///work');
  });

  test('a question with no answer ends by itself, and a late retry learns how the call went on', async () => {
    const args = { arguments: { item: 'tea', timeout: 100 } };
    const [retry, aborted] = [answering(await call('pay', args)), answering(await call('impatient'))];
    const seen = [];
    await expect.poll(async () => (seen.push(...(await effects())), seen)).toContain('release');
    await sleep(60);
    expect(text(await call('pay', { ...args, ...retry }))).toBe('Request timed out');
    expect(text(await call('impatient', aborted))).toContain('aborted');
    expect([...seen, ...(await effects())]).not.toContain('accept');
  });

  test('a missing capability reaches a `catch`, and is -32021 without one', async () => {
    const formless = { capabilities: { elicitation: { url: {} } } };
    expect(text(await call('pay', {}, formless))).toBe('Client does not support form elicitation.');
    expect((await call('both', {}, formless)).error).toMatchObject({
      code: -32021,
      data: { requiredCapabilities: { elicitation: { form: {} } } },
    });
    expect(text(await call('pay', answering(await call('pay', {}, { capabilities: { elicitation: {} } }))))).toBe(
      'paid',
    );
  });

  test('a queue that runs one call in the context of another still asks each its own client', async () => {
    const peers = await Promise.all((['new', 'old', 'new'] as const).map((era) => connectOver(era, origin, {})));
    await Promise.all(
      peers.map(async ({ client }, index) => {
        client.answer = () => sleep(50, ACCEPT);
        await client.callTool({ name: 'queued', arguments: { item: `item ${index}` } });
        expect(client.asked.map(({ message }) => message)).toEqual([`item ${index}`]);
        await client.close();
      }),
    );
  });

  test('progress and cancellation follow the current round', async () => {
    const { client } = await connectOver('new', origin, {});
    client.answer = () => ACCEPT;
    const progress = [];
    const { content } = await client.callTool(
      { name: 'report' },
      { onprogress: (step) => progress.push(step.progress) },
    );
    expect([content[0].text, ...progress.slice(-2), ...(await effects())]).toEqual([
      'aborted: false',
      50,
      60,
      'report',
    ]);

    const cancellation = new AbortController();
    const slow = client.callTool({ name: 'slow' }, { signal: cancellation.signal }).catch(() => {});
    await expect.poll(effects).toEqual(['started']);
    cancellation.abort();
    await expect.poll(effects).toEqual(['cancelled']);
    await Promise.all([slow, client.close()]);
  });

  test("a flood releases its own oldest calls, and spares another caller's", async () => {
    const as = (user) => ({ headers: { cookie: `sid=${user}` } });
    const patient = answering(await call('pay', {}, as('patient')));
    const flood = [];
    for (let count = 0; count < LIMIT + 3; count++) flood.push(answering(await call('pay', {}, as('flood'))));
    expect((await effects()).filter((effect) => effect === 'release')).toHaveLength(3);
    expect(await call('pay', flood[2], as('flood'))).toMatchObject(REFUSED);
    expect(text(await call('pay', flood[3], as('flood')))).toBe('paid');
    expect(text(await call('pay', patient, as('patient')))).toBe('paid');
  });

  test('on stdio, calls that overlap or share a queue each get their own answer', async () => {
    const client = await overStdio({ ...fixture('questions/returned').input, 'src/shop.ts': shop(isRouted) });
    const actions = ['accept', 'decline', 'cancel'];
    client.answer = ({ message }) => sleep(50, { action: actions.includes(message) ? message : 'accept' });
    const calls = [...actions.map((item) => ({ name: 'queued', arguments: { item } })), { name: 'both' }];
    const results = await Promise.all(calls.map((params) => client.callTool(params)));
    expect(results.map(({ content }) => content[0].text)).toEqual([...actions, 'accept,accept']);
    await client.close();
  });
});

async function overStdio(files) {
  const client = clientOf('new');
  const cwd = built((await migrate(files)).after);
  await client.connect(new StdioClientTransport({ command: process.execPath, args: ['src/index.js'], cwd }));
  return client;
}

test('what has no equivalent refuses a new client, and the rest serves it', async () => {
  const client = await overStdio(fixture('questions/declines-no-equivalent').input);
  client.answer = () => ({ action: 'accept' });
  for (const name of ['close', 'alive'])
    expect((await client.callTool({ name })).content[0].text).toMatch(`${name} sends requests that this client cannot`);
  expect((await client.callTool({ name: 'survey' })).content[0].text).toBe('Thanks');
  expect((await client.callTool({ name: 'link' })).content[0].text).toBe('accept');
  await client.close();
});
