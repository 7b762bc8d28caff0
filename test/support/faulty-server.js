// A correct server of both eras, with no SDK, which has the faults that FAULTS names. `--http` serves on PORT.
import fs from 'node:fs';
import http from 'node:http';
import readline from 'node:readline';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const has = (fault) => (process.env.FAULTS ?? '').split(',').includes(fault);
const META = 'io.modelcontextprotocol/';
const REVISION = '2026-07-28';
const serverInfo = { name: 'faulty', version: '1.0.0' };
const capabilities = { tools: { listChanged: true }, prompts: {}, ...(!has('no-logging') && { logging: {} }) };
const say = (text) => ({ content: [{ type: 'text', text }] });
const refuse = (code, status, data) => ({ error: { code, message: 'Refused', data }, status });

const city = { type: has('other-schema') ? 'number' : 'string' };
const tools = [
  { name: 'weather', inputSchema: { type: 'object', properties: { city }, required: ['city'] } },
  ...['shred', 'slow', 'whoami', 'clock', 'count', process.env.EXTRA_TOOL]
    .filter(Boolean)
    .map((name) => ({ name, inputSchema: { type: 'object' } })),
];
const question = { message: 'Sure?', requestedSchema: { type: 'object', properties: { sure: { type: 'boolean' } } } };
let [listings, counted, busy, isDiscovered] = [0, 0, 0, false];

async function call({ name, arguments: args, inputResponses, requestState }, peer) {
  if (process.env.EFFECTS) fs.appendFileSync(process.env.EFFECTS, `${name}\n`);
  if (name === 'weather' && has('crashes')) throw new Error('The barometer burst');
  if (name === 'weather') return say(`${has('other-result') ? 'Rain' : 'Sun'} in ${args.city}`);
  if (name === 'whoami') return say(`You sent ${peer.headers.authorization}`);
  if (name === 'clock') return say(`It is ${process.hrtime.bigint()}`);
  if (name === 'count') return say('I'.repeat(++counted));
  if (name === 'slow') return sleep(800, say('Done'));
  if (!peer.isNew) return say(`Shredding: ${(await peer.ask(question)).action}`);
  if (has('skips-question')) return say('Shredding: accept');
  const state = has('local-state') ? String(process.pid) : 'anywhere';
  const inputRequests = { sure: { method: 'elicitation/create', params: question } };
  if (!inputResponses) return { resultType: 'input_required', inputRequests, requestState: state };
  return requestState === state ? say(`Shredding: ${inputResponses.sure.action}`) : undefined;
}

async function list({ cursor }, peer) {
  if (has('hangs-on-list')) await sleep(60_000);
  if (cursor) return { tools: tools.slice(2, has('hides-tool') && peer.isNew ? -1 : undefined) };
  const page = tools.slice(0, 2);
  if (has('bad-tool') && peer.isNew) page.push({ name: 'odd' });
  return { tools: has('shuffles') && listings++ % 2 ? page.reverse() : page, nextCursor: 'more' };
}

async function resultOf({ method, params }, peer) {
  if (method === 'tools/list') return list(params, peer);
  if (method === 'prompts/list') return { prompts: has('no-prompt') ? [] : [{ name: 'plan' }] };
  if (method === 'tools/call') return call(params, peer);
  if (method === 'initialize' && !has('refuses-old') && !(has('no-fallback') && isDiscovered))
    return { protocolVersion: params.protocolVersion, capabilities, serverInfo };
  if (method !== 'server/discover' || !peer.isNew) return undefined;
  isDiscovered = true;
  const supportedVersions = [has('other-version') ? '2027-01-01' : REVISION];
  return { supportedVersions, capabilities, _meta: has('nameless') ? {} : { [`${META}serverInfo`]: serverInfo } };
}

function rejectionOf({ method, params }, { headers }) {
  const version = params._meta[`${META}protocolVersion`];
  const mirrored = { 'mcp-method': method, 'mcp-protocol-version': version, 'mcp-name': params.name };
  for (const [name, value] of Object.entries(mirrored))
    if (headers && headers[name] !== value && !has(`ignores-${name}`)) return refuse(-32020, 400);
  if (version !== REVISION && !has('any-version'))
    return refuse(-32022, has('wrong-status') ? 200 : 400, has('no-versions') ? {} : { supported: [REVISION] });
  if (!params._meta[`${META}clientCapabilities`] && !has('any-meta')) return refuse(-32602, 400);
  if (has('needs-discover') && !isDiscovered && method === 'tools/list') return refuse(-32600, 400);
  if (has('checks-session') && headers['mcp-session-id']) return refuse(-32600, 404);
  if (has('one-at-a-time') && busy > 1) return refuse(-32603, 500);
}

function listen({ id, params }, peer) {
  const _meta = has('no-subscription-id') ? {} : { [`${META}subscriptionId`]: id };
  if (has('change-first')) peer.notify({ method: 'notifications/tools/list_changed', params: { _meta } });
  const notifications = has('empty-filter') ? {} : { ...params.notifications, promptsListChanged: has('wide-filter') };
  peer.notify({ method: 'notifications/subscriptions/acknowledged', params: { _meta, notifications } });
}

async function answer(request, peer) {
  peer.isNew = Boolean(request.params._meta?.[`${META}protocolVersion`]) && !has('old-only');
  if (has('silent-to-probes') && request.method === 'server/discover') return undefined;
  const rejection = peer.isNew && rejectionOf(request, peer);
  if (rejection) return rejection;
  if (request.method === 'subscriptions/listen' && !has('no-listen')) return listen(request, peer);
  if (has('one-at-a-time')) await sleep(100);
  const result = await resultOf(request, peer);
  if (!result) return refuse(has('wrong-code') ? -32603 : -32601, peer.isNew ? 404 : 200);
  if (!peer.isNew) return { result };
  const cache = { ttlMs: has('zero-ttl') ? 0 : 1000, cacheScope: has('public') ? 'public' : 'private' };
  if (request.method === 'prompts/list' && has('no-ttl')) delete cache.ttlMs;
  if (request.method === 'prompts/list' && has('no-scope')) delete cache.cacheScope;
  if (request.params.cursor && has('mixed-scope')) cache.cacheScope = 'public';
  const resultType = has(`no-type-in-${request.method}`) ? undefined : 'complete';
  return { result: { resultType, ...(request.method !== 'tools/call' && cache), ...result } };
}

const waiting = new Map();
const cancelled = new Set();

async function receive(message, send, headers) {
  const { id, method, params = {} } = message;
  if (method === 'notifications/cancelled' && !has('ignores-cancel')) cancelled.add(params.requestId);
  if (!method) waiting.get(id)(message.result);
  if (!method || id === undefined) return;
  const ask = (asked) =>
    new Promise((resolve) => {
      waiting.set(`ask-${id}`, resolve);
      send({ id: `ask-${id}`, method: 'elicitation/create', params: asked });
    });
  busy++;
  const reply = await answer({ id, method, params }, { headers, notify: send, ask });
  busy--;
  if (reply && !cancelled.has(id)) send({ id, result: reply.result, error: reply.error }, reply.status ?? 200);
}

async function serve(request, response) {
  const { headers } = request;
  if (process.env.GUARD && headers[process.env.GUARD] !== process.env.TOKEN) {
    console.error(`Unknown caller ${headers[process.env.GUARD]}`);
    return response.writeHead(401).end(`No such key: ${headers[process.env.GUARD]?.split(' ').at(-1)}`);
  }
  if (headers.origin && !has('any-origin')) return response.writeHead(403).end();
  if (request.method !== 'POST') return response.writeHead(405).end();
  if (has('mints-session')) response.setHeader('mcp-session-id', 'one');
  const message = await json(request);
  if (!message.method || message.id === undefined) response.writeHead(202).end();
  if (has('dies-on-cancel') && message.params?.name === 'slow') response.on('close', () => process.exit(3));
  const send = (sent, status) => {
    const body = JSON.stringify({ jsonrpc: '2.0', ...sent });
    if (status && !response.headersSent)
      return response.writeHead(status, { 'content-type': 'application/json' }).end(body);
    if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' });
    response[status ? 'end' : 'write'](`data: ${body}\n\n`);
  };
  await receive(message, send, headers);
}

console.error('The faulty server is up');
if (has('chatters')) console.log('Listening!');
if (process.argv.includes('--http')) http.createServer(serve).listen(Number(process.env.PORT), '127.0.0.1');
else
  readline
    .createInterface({ input: process.stdin })
    .on('line', (line) =>
      receive(JSON.parse(line), (sent) => console.log(JSON.stringify({ jsonrpc: '2.0', ...sent }))),
    );
