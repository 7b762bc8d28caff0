// What a client can do with the state of a call that asks several questions, and with a URL error.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CAPABILITIES, ENVELOPE } from './support/clients.js';
import { fixture } from './support/fixtures.js';
import { connectOver, post, withHost } from './support/http.js';
import { built } from './support/install.js';
import { migrate } from './support/projects.js';

const SHOP = `import fs from 'node:fs';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { UrlElicitationRequiredError } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';

const form = (message) => ({ message, requestedSchema: { type: 'object', properties: { n: { type: 'number' } } } });
const text = (value) => ({ content: [{ type: 'text', text: String(value) }] });

async function token() {
  if (fs.existsSync('token')) return 'token';
  throw new UrlElicitationRequiredError([{ mode: 'url', message: 'Sign in', url: 'https://example.com/', elicitationId: 'a' }]);
}

export function createServer() {
  const mcp = new McpServer({ name: 'shop', version: '1.0.0' });
  const ask = async (message) => (await mcp.server.elicitInput(form(message))).content.n;

  mcp.tool('add', { terms: z.number() }, async ({ terms }) => {
    const given = [];
    for (let term = 0; term < terms; term++) {
      const n = await ask('Next?');
      given.push(n);
    }
    return text(given);
  });
  mcp.tool('retire', async () => {
    const title = fs.readFileSync('title', 'utf8');
    await ask(title);
    await ask('Sure?');
    return text(title);
  });
  mcp.tool('forgiving', async () => {
    try {
      return text(await ask('Any?'));
    } catch (error) {
      return text(error.message);
    }
  });
  mcp.tool('quick', async () => text((await mcp.server.elicitInput(form('Quick?'), { timeout: 900 })).action));
  mcp.tool('account', async () => text(await token()));
  mcp.tool('sell', async () => {
    const first = await ask('How many?');
    const price = await ask('How much?');
    fs.appendFileSync('sales', 'held\\n');
    const { action } = await mcp.server.elicitInput(form('Sell?'));
    return text([first, price, action]);
  });
  // OWN
  return mcp;
}
`;

/** A tool that its owner adds after the migration. */
const OWN = `mcp.registerTool('own', {}, async (ctx) => {
  const state = ctx.mcpReq.requestState();
  return state ? text(state) : inputRequired({ requestState: 'mine' });
});`;

const env = { MCP_REQUEST_STATE_KEY: 'k'.repeat(32) };
let dir: string;
let origins: string[];
let stop: () => void;
let hosts: Promise<void>;

beforeAll(async () => {
  const { after, plan } = await migrate({ ...fixture('questions/suspended-over-http').input, 'src/shop.ts': SHOP });
  expect(plan.verdict).toBe('review');
  dir = built({ ...after, 'src/shop.ts': after['src/shop.ts'].replace('// OWN', OWN) });
  origins = await new Promise((resolve, reject) => {
    const untilStopped = (both: string[]) => new Promise<void>((done) => ((stop = done), resolve(both)));
    hosts = withHost(dir, (first) => withHost(dir, (second) => untilStopped([first, second]), env), env).catch(reject);
  });
});

afterAll(() => (stop(), hosts));

let turn = 0;

/** One round. Each goes to the other process, unless it names one. */
function round(name: string, retry = {}, { args = {}, headers = {}, capabilities = CAPABILITIES, origin = '' } = {}) {
  const _meta = { ...ENVELOPE, 'io.modelcontextprotocol/clientCapabilities': capabilities };
  const params = { _meta, name, arguments: args, ...retry };
  return post('new', origin || origins[turn++ % 2], { headers }, { method: 'tools/call', params });
}

const answering = ({ result: { inputRequests, requestState } }, n = 0, action = 'accept') => ({
  inputResponses: { [Object.keys(inputRequests)[0]]: { action, content: { n } } },
  requestState,
});

const askedIn = ({ result }) => Object.values(result.inputRequests).map(({ params }) => params.message);
const textOf = ({ result }) => result.content[0].text;

test('the same wording gets an answer each time, and the state opens only for its call and caller', async () => {
  const call = { args: { terms: 3 }, headers: { cookie: 'user=ada' } };
  let retry = {};
  for (const n of [4, 5, 6]) retry = answering(await round('add', retry, call), n);
  const altered = { ...retry, requestState: retry.requestState.replace(/v1\.e/, 'v1.f') };
  const refused = await Promise.all([
    round('add', altered, call),
    round('add', retry, { ...call, args: { terms: 2 } }),
    round('add', retry, { ...call, headers: { cookie: 'user=bo' } }),
    round('retire', retry, call),
  ]);
  expect(refused.map(({ error }) => error?.code)).toEqual([-32602, -32602, -32602, -32602]);
  expect(textOf(await round('add', retry, call))).toBe('4,5,6');
});

test('a call that asks once has no state', async () => {
  expect((await round('add', {}, { args: { terms: 1 } })).result).not.toHaveProperty('requestState');
});

test('when an earlier question changes, the later ones are asked again too', async () => {
  fs.writeFileSync(path.join(dir, 'title'), 'draft');
  const sure = await round('retire', answering(await round('retire')));
  fs.writeFileSync(path.join(dir, 'title'), 'final');
  const again = await round('retire', answering(sure));
  expect([sure, again, await round('retire', answering(again))].flatMap(askedIn)).toEqual(['Sure?', 'final', 'Sure?']);
});

test('a missing capability is error -32021, unless the caller of the helper catches it', async () => {
  expect((await round('add', {}, { args: { terms: 1 }, capabilities: {} })).error).toMatchObject({
    code: -32021,
    data: { requiredCapabilities: { elicitation: { form: {} } } },
  });
  expect(textOf(await round('forgiving', {}, { capabilities: {} }))).toBe('Client does not support form elicitation.');
});

test('an answer that comes after a short timeout is refused', async () => {
  const retry = answering(await round('quick'));
  expect(textOf(await round('quick', retry))).toBe('accept');
  await sleep(2050);
  expect((await round('quick', retry)).error.code).toBe(-32602);
});

test("a handler's own state comes back to it", async () => {
  const { requestState } = (await round('own')).result;
  expect(textOf(await round('own', { requestState }))).toBe('mine');
});

test('a call can return its first questions, and wait for its last', async () => {
  const options = { origin: origins[0] };
  let retry = {};
  for (const n of [2, 3, 0]) retry = answering(await round('sell', retry, options), n);
  expect(textOf(await round('sell', retry, options))).toBe('2,3,accept');
  expect(fs.readFileSync(path.join(dir, 'sales'), 'utf8')).toBe('held\n');
});

test('a URL error is a question for a new client, and stays an error for an old one', async () => {
  const { client } = await connectOver('old', origins[0], {});
  await expect(client.callTool({ name: 'account' })).rejects.toMatchObject({ code: -32042 });
  await client.close();

  const asked = await round('account');
  expect(Object.values(asked.result.inputRequests)).toEqual([
    { method: 'elicitation/create', params: { mode: 'url', message: 'Sign in', url: 'https://example.com/' } },
  ]);
  expect((await round('account', {}, { capabilities: { elicitation: {} } })).error.code).toBe(-32021);
  expect(askedIn(await round('account', answering(asked)))).toEqual(['Sign in']);
  fs.writeFileSync(path.join(dir, 'token'), '');
  expect((await round('account', answering(asked, 0, 'decline'))).error.code).toBe(-32600);
  expect(textOf(await round('account', answering(asked)))).toBe('token');
});
