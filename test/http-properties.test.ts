// Whatever is put in the code that opens a session, old clients see after the migration what they saw before.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { INITIALIZE } from './support/clients.js';
import { fixture } from './support/fixtures.js';
import { built } from './support/install.js';
import { migrate, type Files } from './support/projects.js';

/** `opens` is evaluated when a session opens. It is a `guard`, or a tool finds it as `held` and answers with `answer`. */
interface Opening {
  top?: string;
  opens: string;
  isGuard?: boolean;
  answer?: string;
  /** A test by which middleware lets a request through. Then a made-up session id is tried too. */
  admits?: string;
  middleware?: string;
}

const AUTHORIZED = "req.headers.authorization === 'Bearer key'";

const HARMLESS: Record<string, Opening> = {
  computation: { opens: "['a', 'b'].map((part) => part.toUpperCase()).join('-')" },
  setting: { opens: "process.env.REGION ?? 'north'" },
  table: { top: 'const PRICES = { tea: 2 };', opens: '({ ...PRICES })', answer: 'held.tea' },
  log: { opens: "(() => { console.error('Opened at', new Date()); return 1; })()" },
  authorization: { opens: AUTHORIZED, isGuard: true },
  address: { opens: 'req.url' },
  cache: { top: 'let menu; const load = () => (menu ??= { n: note("loaded") });', opens: 'load()', answer: 'held.n' },
  'shared list': { top: 'const orders = [];', opens: 'orders', answer: 'held.push(1)' },
  'waived check': { opens: '1', admits: `'mcp-session-id' in req.headers || ${AUTHORIZED}` },
};

const HARMFUL: Record<string, Opening> = {
  counter: { top: 'let opened = 0;', opens: '++opened' },
  'count of all': { top: 'const stats = { opened: 0 };', opens: '(stats.opened += 1) > 0', answer: 'stats.opened' },
  file: { opens: "note('opened')" },
  'file through a logger': { top: 'const audit = { log: note };', opens: "void audit.log('opened')" },
  length: { top: 'const orders = [];', opens: 'orders.length', answer: 'orders.push(1) - held' },
  copy: { top: 'const stock = { n: 0 };', opens: '({ ...stock })', answer: '++stock.n - held.n' },
  variable: { top: 'let level = 0;', opens: 'level', answer: '++level - held' },
  'file read': { opens: 'notes().length', answer: "(note('used'), notes().length - held)" },
  clock: { top: 'const seen = new Set();', opens: 'process.hrtime.bigint()', answer: 'seen.add(held).size' },
  chance: { top: 'const seen = new Set();', opens: 'Math.random()', answer: 'seen.add(held).size' },
  basket: { opens: '[]', answer: 'held.push(1)' },
  emitter: { opens: 'new EventEmitter()', answer: "held.on('tick', () => {}).listenerCount('tick')" },
  controller: { opens: 'new AbortController()', answer: '[held.signal.aborted, held.abort()]' },
  query: { opens: 'new URLSearchParams()', answer: "(held.append('a', '1'), held.size)" },
  timer: { opens: "Boolean(setTimeout(() => note('late'), 1))" },
  header: { opens: "req.headers['x-ticket']" },
  key: { opens: "'x-ticket' in req.headers", isGuard: true },
  ticket: {
    top: "const tickets = new Set(['0', '1']);",
    opens: "tickets.delete(req.headers['x-ticket'])",
    isGuard: true,
  },
  'used address': {
    top: 'const used = new Map(); function isNew(key) { if (used.has(key)) return false; used.set(key, true); return true; }',
    opens: 'isNew(req.url)',
    isGuard: true,
  },
  'closing time': { top: 'let isOpen = true;', opens: 'isOpen', isGuard: true, answer: '(isOpen = false)' },
  limit: { opens: 'COUNT < 2', isGuard: true },
  'table of rules': {
    top: `const rules = [(req) => Boolean(req.headers['mcp-session-id']), (req) => ${AUTHORIZED}];`,
    opens: '1',
    admits: 'rules.some((rule) => rule(req))',
  },
  'header by pattern': {
    opens: '1',
    admits: `req.rawHeaders.some((name) => /^mcp-session/i.test(name)) || ${AUTHORIZED}`,
  },
  'ticket or session': { opens: '1', admits: "req.headers['x-ticket'] || req.headers['mcp-session-id']" },
  'calls need a session': { opens: '1', admits: "req.body?.method !== 'tools/call' || req.headers['mcp-session-id']" },
  'limiter that skips sessions': {
    top: "import { rateLimit } from 'express-rate-limit';",
    opens: '1',
    middleware: "rateLimit({ limit: 2, skip: (req) => Boolean(req.headers['mcp-session-id']) })",
  },
};

/** Each gives the declarations, and the expression that stands for `code`. */
const INDIRECTIONS: ((code: string) => [string, string])[] = [
  (code) => ['', `(${code})`],
  (code) => [`function step(req) { const result = ${code}; return result; }`, 'step(req)'],
  (code) => [`const step = async (req) => (${code});`, '(await step(req))'],
  (code) => [`class Step { constructor(req) { this.result = ${code}; } }`, 'new Step(req).result'],
  (code) => [`const steps = { first(req) { return ${code}; } };`, 'steps.first(req)'],
  (code) => ['const run = (work) => work();', `run(() => (${code}))`],
  (code) => ['', `(await Promise.resolve().then(() => (${code})))`],
];

const STORES = [
  {
    declared: 'const sessions = {};',
    get: 'sessions[id]',
    set: 'sessions[made] = transport',
    remove: 'delete sessions[transport.sessionId]',
    count: 'Object.keys(sessions).length',
  },
  {
    declared: 'const sessions = new Map();',
    get: 'sessions.get(id)',
    set: 'sessions.set(made, transport)',
    remove: 'sessions.delete(transport.sessionId)',
    count: 'sessions.size',
  },
  {
    declared: `class Store {
      entries = new Map();
      find(id) { return this.entries.get(id)?.transport; }
      add(id, transport) { this.entries.set(id, { transport, since: Date.now() }); }
      remove(id) { this.entries.delete(id); }
      get size() { return this.entries.size; }
    }
    const sessions = new Store();`,
    get: 'sessions.find(id)',
    set: 'sessions.add(made, transport)',
    remove: 'sessions.remove(transport.sessionId)',
    count: 'sessions.size',
  },
];

const REFUSE = (status: number) => `{ res.writeHead(${status}).end(); return; }`;

const ROUTES: ((parts: { get: string; guard: string; open: string; first: string }) => string)[] = [
  ({ get, guard, open, first }) => `
    const app = express().use(express.json());
    app.post('/mcp', ${first}async (req, res) => {
      const id = req.headers['mcp-session-id'];
      let transport;
      if (id && ${get}) {
        transport = ${get};
      } else if (!id && isInitializeRequest(req.body)) {
        ${guard}
        ${open}
      } else ${REFUSE(400)}
      await transport.handleRequest(req, res, req.body);
    });
    async function resume(req, res) {
      const id = req.headers['mcp-session-id'];
      const transport = ${get};
      if (!transport) ${REFUSE(400)}
      await transport.handleRequest(req, res);
    }
    app.get('/mcp', resume);
    app.delete('/mcp', resume);`,
  ({ get, guard, open }) => `
    const app = express();
    app.use(express.json());
    app.use(async (req, res, next) => {
      if (isInitializeRequest(req.body)) {
        ${guard || "console.error('Hello');"}
      }
      next();
    });
    app.all('/mcp', async (req, res) => {
      const id = req.headers['mcp-session-id'];
      let transport = ${get};
      if (!transport) {
        ${open}
      }
      await transport.handleRequest(req, res, req.body);
    });`,
  ({ get, guard, open }) => `
    async function start(req, res, body) {
      ${guard}
      let transport;
      ${open}
      await transport.handleRequest(req, res, body);
    }
    const app = http.createServer(async (req, res) => {
      const id = req.headers['mcp-session-id'];
      const body = req.method === 'POST' ? await json(req) : undefined;
      const known = ${get};
      if (known) return known.handleRequest(req, res, body);
      if (!isInitializeRequest(body)) ${REFUSE(400)}
      await start(req, res, body);
    });`,
];

const layouts = fc.record({
  indirection: fc.constantFrom(...INDIRECTIONS),
  store: fc.constantFrom(...STORES),
  route: fc.constantFrom(...ROUTES),
  isInBuild: fc.boolean(),
});

function hostOf(index: number, { top = '', opens, isGuard, answer = 'held', admits, middleware }: Opening, layout) {
  const before = admits ? `(req, res, next) => { if (${admits}) return next(); res.sendStatus(401); }` : middleware;
  // Only the first route refuses an unknown id whatever the method is.
  const route = before ? ROUTES[0] : layout.route;
  const { store, isInBuild } = layout;
  const [helpers, value] = layout.indirection(opens.replace('COUNT', store.count));
  const held = isGuard ? "'fixed'" : value;
  const open = `transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: () => randomUUID(),
      onsessioninitialized: (made) => { ${store.set}; },
    });
    transport.onclose = () => { ${store.remove}; };
    const server = await build(${isInBuild ? 'req' : held});
    await server.connect(transport);`;
  return `import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { json } from 'node:stream/consumers';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { isInitializeRequest } from '@modelcontextprotocol/sdk/types.js';
import express from 'express';

const FILE = 'notes-${index}';
fs.writeFileSync(FILE, '');
function note(line) { fs.appendFileSync(FILE, line + '\\n'); return 1; }
const notes = () => fs.readFileSync(FILE, 'utf8');
${top}
${helpers}
${store.declared}

async function build(${isInBuild ? 'req' : 'held'}) {
  const server = new McpServer({ name: 'shop', version: '1.0.0' });
  ${isInBuild ? `const held = ${held};` : ''}
  server.tool('use', async () => ({ content: [{ type: 'text', text: String(${answer}) }] }));
  server.tool('hours', async () => ({ content: [{ type: 'text', text: '9 to 5' }] }));
  return server;
}
${route({ first: before ? `${before}, ` : '', get: store.get, guard: isGuard ? `if (!${value}) ${REFUSE(403)}` : '', open })}
const listener = app.listen(0, '127.0.0.1', () => console.log(${index}, listener.address().port));
`;
}

const ERAS = [
  { headers: {}, params: {} },
  {
    headers: { 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/list' },
    params: {
      _meta: {
        'io.modelcontextprotocol/protocolVersion': '2026-07-28',
        'io.modelcontextprotocol/clientInfo': { name: 'test', version: '1' },
        'io.modelcontextprotocol/clientCapabilities': {},
      },
    },
  },
];

/** Three sessions, whose calls alternate. Only the request that opens one has the ticket. */
async function visit(port: number, triesMadeUpId: boolean) {
  const seen: unknown[] = [];
  async function send({ url, headers }, method: string, params?: object) {
    const id = params && seen.length;
    const response = await fetch(url, {
      method: 'POST',
      headers,
      body: JSON.stringify({ jsonrpc: '2.0', id, method, params }),
    });
    const [, message] = /^(?:data: )?(\{.*)$/m.exec(await response.text()) ?? [];
    seen.push([method, response.status, message && JSON.parse(message).result?.content]);
    return response;
  }
  const sessions: { url: string; headers: Record<string, string> }[] = [];
  for (const ticket of ['0', '1', '2']) {
    const url = `http://127.0.0.1:${port}/mcp?visit=${ticket}`;
    const headers = {
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
      authorization: 'Bearer key',
    };
    const opened = await send({ url, headers: { ...headers, 'x-ticket': ticket } }, 'initialize', INITIALIZE);
    const id = opened.headers.get('mcp-session-id');
    if (opened.ok) sessions.push({ url, headers: { ...headers, ...(id && { 'mcp-session-id': id }) } });
    if (opened.ok) await send(sessions.at(-1)!, 'notifications/initialized');
    for (const session of sessions) await send(session, 'tools/call', { name: 'use', arguments: {} });
  }
  const { url, headers } = sessions[0]!;
  const hasSessions = 'mcp-session-id' in headers;
  const others = hasSessions
    ? []
    : ['GET', 'DELETE'].map(async (method) => (await fetch(url, { method, headers })).status);
  const forged = { accept: headers.accept!, 'content-type': 'application/json', 'mcp-session-id': 'made-up' };
  for (const era of triesMadeUpId ? ERAS : []) {
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list', params: era.params });
    seen.push(['made-up id', (await fetch(url, { method: 'POST', headers: { ...forged, ...era.headers }, body })).ok]);
  }
  return { seen, hasSessions, others: await Promise.all(others) };
}

/** All the hosts run in one process. */
async function observe(files: Files, openings: readonly Opening[]) {
  const count = openings.length;
  const all = Array.from({ length: count }, (_, index) => `import './src/host-${index}.js';`).join('\n');
  const cwd = built({ ...files, 'all.js': all });
  const child = spawn(process.execPath, ['all.js'], { cwd });
  let stderr = '';
  child.stderr.on('data', (chunk) => (stderr += chunk));
  try {
    const ports = new Map<number, number>();
    for await (const line of createInterface(child.stdout))
      if (ports.set(...(line.split(' ').map(Number) as [number, number])).size === count) break;
    expect(ports.size, stderr).toBe(count);
    const visits = await Promise.all(
      openings.map(({ admits }, index) => visit(ports.get(index)!, admits !== undefined)),
    );
    await sleep(100);
    return visits.map((found, index) => ({
      ...found,
      effects: fs.readFileSync(path.join(cwd, `notes-${index}`), 'utf8'),
    }));
  } finally {
    child.kill('SIGKILL');
  }
}

test('old clients get the same statuses, results and effects, and a harmless opening loses its sessions', async () => {
  const kinds = [...Object.entries(HARMLESS), ...Object.entries(HARMLESS), ...Object.entries(HARMFUL)];
  const numRuns = kinds.length * Number(process.env.RUNS ?? 1);
  const cases = fc.sample(layouts, { seed: Number(process.env.SEED ?? 18), numRuns }).map((layout, index) => {
    const [name, opening] = kinds[index % kinds.length]!;
    return { name, opening, code: hostOf(index, opening, layout) };
  });
  const files = {
    'package.json': fixture('http-sessions/declines-opening-limit').input['package.json'],
    ...Object.fromEntries(cases.map(({ code }, index) => [`src/host-${index}.js`, code])),
  };
  const openings = cases.map(({ opening }) => opening);
  const [before, { after: migrated }] = await Promise.all([observe(files, openings), migrate(files)]);
  const after = await observe(migrated, openings);
  for (const [index, { name }] of cases.entries()) {
    const [was, is] = [before[index]!, after[index]!];
    const about = `${name}\n${migrated[`src/host-${index}.js`]}`;
    expect.soft([is.seen, is.effects], about).toEqual([was.seen, was.effects]);
    expect.soft([was.hasSessions, is.hasSessions], about).toEqual([true, name in HARMFUL]);
    expect.soft(is.others, about).toEqual(name in HARMFUL ? [] : [405, 405]);
  }
});
