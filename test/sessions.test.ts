// Many spellings of a guard and of session state. Each one missed would be a silent change.
import { describe, expect, test } from 'vitest';
import { JOURNAL, undoUnfinishedWrite, writeJournal } from '../dist/src/engine/journal.js';
import { formatPatch, planMigration, writePlan } from '../dist/src/index.js';
import { fixture } from './support/fixtures.js';
import { commitAll, createProject, git, migrate, readFiles } from './support/projects.js';
import { host, input, migrated, shop } from './support/session-host.js';

describe('a check that a request with no session would slip past', () => {
  const refuse = 'return res.status(401).end();';
  const tracked = (whenOver: string) => ({
    top: `const seen = new Map();
      function isLive(id) {
        const last = seen.get(id);
        if (!last) return false;
        const age = Date.now() - last.at;
        ${whenOver}
        return true;
      }`,
    onOpen: 'transport.onerror = () => seen.set(transport.sessionId, { at: Date.now() });',
    inSession: `if (!isLive(id)) ${refuse}`,
  });
  const lookedUp = (check: string) => ({
    top: `function find(id) { if (${check}) return new Error('Gone'); return transports[id]; }`,
    inSession: `const found = find(id); if (found instanceof Error) ${refuse}`,
  });
  test.each([
    tracked('if (age > 1e6) { seen.delete(id); audit(id); return false; }'),
    lookedUp('!transports[id]'),
    { reuse: 'id && (transport = transports[id])' },
  ])('is not seen in the expiry of a session: %j', async (parts) => {
    expect((await migrated(parts)).blockers).toEqual([]);
  });

  test.each([
    lookedUp('process.env.CLOSED'),
    tracked('if (++last.count > 9) { seen.delete(id); return false; }'),
    { middleware: `if (req.header('mcp-session-id') && !isKnown(req)) ${refuse} next();` },
    { middleware: `if (!req.header('mcp-session-id') || isKnown(req)) next(); else ${refuse}` },
    { reuse: 'id && transports[id] && isKnown(req)' },
    { inSession: `if (!isKnown(req)) ${refuse}` },
    { inSession: `switch (req.header('x-role')) { case 'admin': break; default: ${refuse} }` },
    { inSession: 'await audit(req.body);' },
  ])('keeps the server on the old protocol: %j', async (parts) => {
    const { reasons, code } = await migrated(parts);
    expect(reasons).toContain('session-check');
    expect(code).toContain('sessionIdGenerator');
    expect(code).not.toContain('createMcpHandler');
  });

  test.each([
    { middleware: `if (!isInitializeRequest(req.body) && !isKnown(req)) ${refuse} next();` },
    { middleware: `if (isInitializeRequest(req.body) || isKnown(req)) return next(); ${refuse}` },
    { middleware: `if (req.body.method === 'initialize') return next(); if (!isKnown(req)) ${refuse} next();` },
    { middleware: `const passes = isInitializeRequest(req.body) || isKnown(req); if (!passes) ${refuse} next();` },
    { middleware: `isInitializeRequest(req.body) || isKnown(req) ? next() : res.sendStatus(401);` },
    { middleware: 'isInitializeRequest(req.body) ? next() : passport(req, res, next);' },
    { top: 'const auth = passport();', middleware: 'isInitializeRequest(req.body) ? next() : auth(req, res, next);' },
    {
      top: 'const auth = (req, res, next) => (isKnown(req) ? next() : res.sendStatus(401));',
      middleware: 'isInitializeRequest(req.body) ? next() : auth(req, res, next);',
    },
    {
      top: 'const after = (auth) => (req, res, next) => (isInitializeRequest(req.body) ? next() : auth(req, res, next)); app.use(after(passport()));',
    },
  ])('is not seen where only the handshake is exempt: %j', async (parts) => {
    const { code } = await migrated(parts);
    expect(code).toContain(`'server/discover'`);
    expect(code).toMatch(/isKnown\(req\)|(passport|auth)\(req, res, next\)/);
    expect(code).not.toContain('isModernMessage');
  });

  test.each([
    { middleware: `if (!isKnown(req)) ${refuse} next();` },
    { middleware: `if (req.header('mcp-session-id') && process.env.DEBUG) console.log('Again'); next();` },
    { inSession: `if (!isKnown(req)) ${refuse}`, onOpen: `if (!isKnown(req)) ${refuse}` },
    { reuse: 'id && transports[id] && isKnown(req)', onOpen: `if (!isKnown(req)) ${refuse}` },
    { reuse: "req.path === '/mcp' && id && transports[id]" },
    { inSession: `if (transports[id].owner !== req.user) ${refuse}` },
  ])('is not seen where there is none: %j', async (parts) => {
    const { reasons, verdict } = await migrated(parts);
    expect(reasons).toContain('removed');
    expect(verdict).not.toBe('manual');
  });
});

describe('a set-up that now runs for each request', () => {
  test.each([
    { top: 'const all = [];', onOpen: 'all.push(server);' },
    { top: 'const all = new Set();', onOpen: 'all.add(server);' },
    { onOpen: "process.on('SIGTERM', () => server.close());" },
    { onOpen: "setInterval(() => audit('alive'), 1000);" },
  ])('may leave nothing behind: %j', async (parts) => {
    expect((await migrated(parts)).blockers).toContain('repeated-set-up');
  });

  test.each(["audit('opened');", "await audit('opened');"])('is reported when it calls %s', async (onOpen) => {
    expect((await migrated({ onOpen })).reasons).toContain('unknown-effect');
  });
});

describe('state', () => {
  test.each([
    { inside: 'let calls = 0;', result: '++calls' },
    { inside: 'const bytes = new Uint8Array(1);', result: '++bytes[0]' },
    { inside: 'const seats = Array(3).fill(0);', result: '++seats[0]' },
    { inside: 'const cart = JSON.parse("[]");', result: 'cart.push(1)' },
    { outside: 'const EMPTY = { n: 0 };', inside: 'const cart = structuredClone(EMPTY);', result: '++cart.n' },
    { outside: 'const EMPTY = { all: [] };', inside: 'const { all } = structuredClone(EMPTY);', result: 'all.push(1)' },
    { inside: "const deck = 'a b'.split(' ');", result: 'deck.pop()' },
    { inside: "const deck = 'a b'.split(' '); const draw = (cards) => cards.pop();", result: 'draw(deck)' },
    { inside: "const day = new Date('2026-01-01');", result: 'day.setDate(day.getDate() + 1)' },
    {
      outside: 'function* count() { for (let n = 0; ; ) yield n++; }',
      inside: 'const ids = count();',
      result: 'ids.next().value',
    },
    { inside: 'const cards = [1, 2].values();', result: 'cards.next().value' },
    { inside: 'let timer;', result: 'timer ? clearTimeout(timer) : (timer = setTimeout(console.log, 100))' },
    { inside: 'let timer;', result: '(clearTimeout(timer), (timer = setTimeout(console.log, 60_000)), 1)' },
    {
      inside: 'let timer; const find = (text) => { clearTimeout(timer); timer = setTimeout(() => fetch(text), 100); };',
      result: "find('tea')",
    },
    {
      inside: 'let timer; const save = () => { clearTimeout(timer); timer = setTimeout(console.log, 100); };',
      result: 'save()',
    },
    { outside: 'const log = [];', inside: 'const start = log.length;', result: 'log.push(1) - start' },
    { outside: 'const log = [];', inside: 'const before = [...log];', result: 'log.push(1) - before.length' },
    { outside: 'let n = 0; const now = () => n;', inside: 'const start = now();', result: '(n++, now() - start)' },
    { outside: 'const stock = { n: 0 };', inside: 'const { n } = stock;', result: '++stock.n - n' },
    {
      outside: 'let n = 0; class Mark { constructor() { this.at = n; } }',
      inside: 'const mark = new Mark();',
      result: '++n - mark.at',
    },
    {
      inside: "const first = fetch('https://example.com/count').then((reply) => reply.json());",
      result: 'await first',
    },
    {
      outside: "import fs from 'node:fs';",
      inside: "const { size } = fs.statSync('log');",
      result: "fs.readFileSync('log').slice(size)",
    },
    {
      outside: "import axios from 'axios';",
      inside: 'const api = axios.create();',
      result: 'api.interceptors.request.use((sent) => sent)',
    },
    {
      outside: "import axios from 'axios';",
      inside: 'const api = axios.create();',
      result: "(api.defaults.headers.common.a = 'b')",
    },
    {
      outside: "import { GraphQLClient } from 'graphql-request';",
      inside: "const api = new GraphQLClient('/');",
      result: "api.setHeader('a', 'b')",
    },
    { outside: "import { Jar } from 'cookies';", inside: 'const jar = new Jar();', result: "fetch('/', { jar })" },
    { outside: "import { throttle } from 'limiter';", inside: 'const slowly = throttle(5);', result: 'slowly()' },
    { inside: 'const job = new AbortController();', result: 'job.abort()' },
    { result: 'server.calls = (server.calls ?? 0) + 1' },
    { outside: 'const seen = new Set();', inside: 'seen.clear();', result: 'seen.add(seen.size).size' },
    { outside: 'const seen = [];', inside: 'seen.length = 0;', result: 'seen.push(1)' },
    { outside: 'const cart = { n: 0 };', inside: 'cart.n = 0;', result: '++cart.n' },
  ])('of a session refuses new clients, in the tool that uses it: %j', async (parts) => {
    const { verdict, code } = await migrated(parts);
    expect(code).toMatch(/requireSession\([\w()]+, \{ 'tools\/call': \['use'\] \}\)/);
    expect(verdict).toBe('manual');
  });

  test.each([
    { outside: 'let calls = 0;', result: '++calls' },
    { outside: "const deck = 'a b'.split(' ');", result: 'deck.pop()' },
    { outside: 'const cart = JSON.parse("[]");', inside: 'const same = cart;', result: 'same.push(1)' },
    { inside: "const days = 'a b'.split(' ');", result: 'days.join()' },
    { result: "'a b'.split(' ').pop()" },
    {
      outside: "const pick = () => { const deck = 'a b'.split(' '); return deck.pop(); };",
      inside: 'pick();',
      result: 'pick()',
    },
  ])('of the process or of one call needs no session: %j', async (parts) => {
    const { reasons, verdict } = await migrated(parts);
    expect(reasons).toContain('removed');
    expect(verdict).not.toBe('manual');
  });
});

describe('the proof', () => {
  const refuse = 'return res.status(403).end();';
  const axios = "import axios from 'axios';";

  test.each([
    {
      outside: axios,
      inside: 'const api = axios.create({ baseURL: process.env.API });',
      result: "(await api.post('/a')).data",
    },
    {
      outside: `${axios}
        class Api {
          constructor(key) {
            this.http = axios.create({ headers: { key } });
            this.http.interceptors.response.use((reply) => reply, (error) => { throw new Error(error.message); });
          }
          async list() { return (await this.http.get('/items')).data.map(String); }
        }`,
      inside: 'const api = new Api(process.env.KEY);',
      result: 'await api.list()',
    },
    {
      outside: "import { Octokit } from '@octokit/rest';",
      inside: 'const hub = new Octokit();',
      result: 'await hub.issues.create({})',
    },
    {
      outside: "import fs from 'node:fs';",
      inside: "const { version } = JSON.parse(fs.readFileSync(new URL('../package.json', import.meta.url), 'utf8'));",
      result: 'version',
    },
    {
      outside: "import pino from 'pino'; const root = pino();",
      inside: "const log = root.child({}); log.info('built');",
      result: "log.debug('used')",
    },
    {
      outside:
        "const log = { write(level, text) { console[level](`${new Date().toISOString()} ${text}`); }, info(text) { this.write('error', text); } };",
      inside: "log.info('built');",
    },
    {
      outside: "import { connect } from 'db'; let db; const open = () => { if (!db) db = connect(); return db; };",
      inside: 'const shared = open();',
      result: 'shared.query()',
    },
    {
      outside: "const TOOLS = [{ name: 'a' }];",
      inside: 'const names = new Set(); for (const { name } of TOOLS) names.add(name);',
      result: 'names.size',
    },
    { outside: 'const describe = ({ requestId }) => requestId;', result: 'describe(extra)' },
    {
      onOpen: 'const started = Date.now(); console.log(req.ip, Object.keys(transports).length, Date.now() - started);',
    },
    {
      top: "import { timingSafeEqual } from 'node:crypto';",
      onOpen: `if (!timingSafeEqual(Buffer.from(req.headers.authorization ?? ''), Buffer.from(process.env.KEY))) ${refuse}`,
    },
    { onOpen: 'setTimeout(() => transport.close(), 60_000).unref();' },
    {
      top: "const isHello = (body) => body?.method === 'initialize' && body?.jsonrpc === '2.0';",
      opens: 'isHello(req.body)',
    },
    { opens: "req.body && typeof req.body === 'object' && req.body.method === 'initialize'" },
    { middleware: "const id = req.header('mcp-session-id'); console.log(id ? `In ${id}` : 'New'); next();" },
    { onOpen: 'if (!isKnown(req)) return res.status(401).json({ id: req.body?.id ?? null });' },
    {
      top: 'const timers = new Map();',
      onInitialized: 'timers.set(made, setTimeout(() => transport.close(), 60_000));',
      inSession: 'timers.get(id)?.refresh();',
    },
    {
      top: `const timers = {};
        function touch(id) { clearTimeout(timers[id]); timers[id] = setTimeout(() => { transports[id]?.close(); delete transports[id]; }, 60_000); }`,
      onInitialized: 'touch(made);',
      inSession: 'touch(id);',
    },
    { top: "app.get('/health', (req, res) => res.json({ open: Object.keys(transports).length, at: Date.now() }));" },
    { onOpen: "// mcp-migrate-ignore session-state\n audit('opened');" },
    { onOpen: "audit('opened'); /* MCP-Migrate: Safe-To-Repeat, it is a log */" },
  ])('deletes the sessions of a usual server: %j', async (parts) => {
    const { reasons, verdict } = await migrated(parts);
    expect(reasons).toContain('removed');
    expect(verdict).not.toBe('manual');
  });

  test.each([
    [
      'kept',
      {
        outside: "import fs from 'node:fs';",
        inside: "const spec = fs.readFileSync('spec.json', 'utf8');",
        result: 'spec',
      },
    ],
    ['kept', { onOpen: `if (new Date().getHours() > 17) ${refuse}` }],
    [
      'kept',
      {
        top: "let isDraining = false; process.on('SIGTERM', () => { isDraining = true; });",
        onOpen: `if (isDraining) ${refuse}`,
      },
    ],
    [
      'kept',
      {
        top: "const keys = new Set(); app.post('/keys', (req) => keys.add(req.body));",
        onOpen: `if (!keys.has(req.headers.authorization)) ${refuse}`,
      },
    ],
    ['kept', { outside: "import { run } from 'jobs';", result: 'run(extra)' }],
    ['kept', { outside: 'const pick = ({ requestId, ...rest }) => Object.keys(rest);', result: 'pick(extra)' }],
    ['kept', { onOpen: 'transport.onclose = () => { if (transport.sessionId) audit(transport.sessionId); };' }],
    ['kept', { top: 'setInterval(() => { for (const id in transports) audit(id); }, 1000);' }],
    ['kept', { top: 'setInterval(() => { if (Object.keys(transports).length === 0) process.exit(); }, 1000);' }],
    ['kept', { top: 'const bill = { log: (id) => audit(id) };', onInitialized: 'bill.log(made);' }],
    [
      'kept',
      {
        top: "app.get('/mcp', (req, res) => { const id = req.header('mcp-session-id'); if (!id) return res.send('Hello'); return transports[id].handleRequest(req, res); });",
      },
    ],
    ['read-again', { onOpen: `if (!req.body.params._meta.invitation) ${refuse}` }],
    ['kept', { middleware: "audit(req.header('mcp-session-id')); next();" }],
    ['read-again', { top: "app.use(passport({ key: (req) => req.header('mcp-session-id') ?? req.ip }));" }],
    ['read-again', { opens: "req.body.method === 'initialize' && req.body.id !== undefined" }],
    ['read-again', { onOpen: `if (req.body.id === undefined) ${refuse}` }],
    ['read-again', { onOpen: `if (!req.cookies.user) ${refuse}` }],
    [
      'per-request',
      { top: "import jwt from 'jsonwebtoken';", onOpen: 'jwt.verify(req.headers.authorization, process.env.KEY);' },
    ],
    [
      'per-request',
      { top: 'let latest; app.get("/latest", (req, res) => res.send(latest));', onOpen: 'latest = req.url;' },
    ],
    ['per-request', { top: "import { Shop } from 'shop-api';", onOpen: 'new Shop(process.env.KEY);' }],
    ['per-request', { top: "import { db } from 'db';", onOpen: "await db.query('SELECT 1');" }],
    ['per-request', { onOpen: 'req.openedAt = req.url;' }],
    [
      'kept',
      {
        outside: 'let level = 0; const show = (value) => `${value}`;',
        inside: 'const first = level; server.description = show(first);',
        result: 'show(++level)',
      },
    ],
  ])('keeps them, with the review %s: %j', async (reason, parts) => {
    const { reasons, verdict, code } = await migrated(parts);
    expect(reasons).toContain(reason);
    expect(code).toContain('sessionIdGenerator');
    expect(verdict).toBe('review');
  });

  test.each([
    ['unknown-effect', { outside: "import { execSync } from 'node:child_process';", inside: "execSync('sync');" }],
    ['unknown-effect', { top: "import { Pool } from 'pg';", onOpen: 'new Pool();' }],
    ['unknown-effect', { top: "import { db } from 'db';", onOpen: 'await db.findUser(); await db.getOrCreateCart();' }],
    ['unknown-effect', { outside: 'let cart = [];', inside: 'cart = [];', result: 'cart.push(1)' }],
    [
      'unknown-effect',
      { top: 'const busy = new Map();', onOpen: 'busy.set(req.url, {}); await null; busy.delete(req.url);' },
    ],
    ['opening-effect', { onOpen: "await fetch('https://example.com/seats', { method: 'POST' });" }],
    ['opening-effect', { top: axios, onOpen: "await axios.post('https://example.com/seats');" }],
    ['opening-effect', { top: "import { db } from 'db';", onOpen: "await db.query('INSERT INTO visits VALUES (1)');" }],
    [
      'opening-effect',
      { top: 'const used = new Set();', onOpen: `if (used.has(req.query.code)) ${refuse} used.add(req.query.code);` },
    ],
    [
      'opening-effect',
      { top: 'let left = 5;', middleware: `if (req.body.method === 'initialize' && left-- <= 0) ${refuse} next();` },
    ],
    [
      'session-limit',
      { top: 'const isFull = () => Object.keys(transports).length >= 5;', onOpen: `if (isFull()) ${refuse}` },
    ],
    [
      'session-limit',
      { onOpen: `if (Object.values(transports).some(({ owner }) => owner === req.query.user)) ${refuse}` },
    ],
    [
      'session-limit',
      { middleware: `if (!req.header('mcp-session-id') && Object.keys(transports).length > 5) ${refuse} next();` },
    ],
  ])('keeps them, and leaves %s to a person: %j', async (reason, parts) => {
    const { reasons, verdict, code } = await migrated(parts);
    expect(reasons).toContain(reason);
    expect(code).toContain('sessionIdGenerator');
    expect(verdict).toBe('manual');
  });
});

describe('code that tells requests apart by their session', () => {
  const refuse = 'return res.status(400).end();';
  const id = "req.header('mcp-session-id')";
  const limiter = "import limit from 'express-rate-limit';";

  test.each([
    { middleware: `if (!${id} && req.body.method.startsWith('tools/')) ${refuse} next();` },
    { middleware: `if (req.body.method !== 'tools/call') return next(); if (!${id}) ${refuse} next();` },
    { middleware: `switch (req.body.method) { case 'tools/call': if (!${id}) ${refuse} } next();` },
    { middleware: `if (req.body.params?.name === 'use' && !${id}) return next(new Error('No')); next();` },
    { middleware: `if (req.header('mcp-protocol-version') && !${id}) ${refuse} next();` },
    {
      top: "const isCall = (body) => ['tools/call'].indexOf(body.method) >= 0;",
      middleware: `if (isCall(req.body) && !${id}) ${refuse} next();`,
    },
    { middleware: `if (!isKnown(req) && ${id}) ${refuse} next();` },
    { middleware: `if ('mcp-session-id' in req.headers && !isKnown(req)) ${refuse} next();` },
    { middleware: `if (Object.keys(req.headers).some((name) => /session-id/.test(name))) return next(); ${refuse}` },
    { middleware: `if (['mcp-session-id', 'x-key'].some((name) => req.headers[name])) return next(); ${refuse}` },
    { top: `app.use(passport({ skip: (req) => req.method === 'POST' && !${id} }));` },
    { top: `${limiter} app.use(limit({ skip: (req) => !${id} }));` },
  ])('keeps the server on the old protocol: %j', async (parts) => {
    expect((await migrated(parts)).blockers).not.toEqual([]);
  });

  test.each([
    ['opening-limit', { top: `${limiter} app.use(limit({ skip: (req) => Boolean(${id}) }));` }],
    ['opening-limit', { top: `${limiter} app.use(limit({ skip: (req) => !isInitializeRequest(req.body) }));` }],
    ['opening-limit', { top: `${limiter} app.use(limit({ limit(req) { if (${id}) return 100; return 2; } }));` }],
    [
      'opening-limit',
      { top: `${limiter} const slow = limit();`, middleware: `${id} ? next() : slow(req, res, next);` },
    ],
    ['kept', { top: `app.use(passport({ skip(req) { if (${id}) return true; return false; } }));` }],
    ['kept', { top: "app.use(passport({ trustedHeader: 'mcp-session-id' }));" }],
    ['read-again', { middleware: `if (req.header('x-key') === 'sesame' || ${id}) return next(); ${refuse}` }],
    ['read-again', { middleware: `if (req.body.method === 'ping' && !${id}) return res.json({}); next();` }],
    [
      'session-limit',
      {
        top: 'let open = 0;',
        onInitialized: 'open++;',
        onOpen: `if (open > 5) ${refuse} transport.onclose = () => { open--; };`,
      },
    ],
  ])('keeps the sessions, with %s: %j', async (reason, parts) => {
    const { reasons, code } = await migrated(parts);
    expect(reasons).toContain(reason);
    expect(code).toContain('sessionIdGenerator');
  });

  test.each([
    { middleware: `if (Object.hasOwn(req.headers, 'mcp-session-id') || isKnown(req)) return next(); ${refuse}` },
    {
      top: "// Only a request with no session signs in.\nfunction check(req, res, next) { if (req.get('mcp-session-id')) return next(); isKnown(req) ? next() : res.sendStatus(401); }\napp.use(check);",
    },
    {
      middleware: `if (req.body.method === 'ping') return res.json({}); if (!${id} && !isKnown(req)) ${refuse} next();`,
    },
    { middleware: `if (!${id}) console.log('Body', JSON.stringify(req.body)); next();` },
    {
      top: "process.on('exit', () => { console.log(`${Object.keys(transports).length} sessions`); for (const id in transports) transports[id].close(); });",
    },
    {
      top: "let open = 0; app.get('/health', (req, res) => res.json({ open }));",
      onInitialized: 'open++;',
      onOpen: 'transport.onclose = () => { open--; };',
    },
  ])('leaves no trace of them: %j', async (parts) => {
    const { reasons, code } = await migrated(parts);
    expect(reasons).toContain('removed');
    expect(code).not.toMatch(/session|'Body'|'exit'|let open/i);
  });

  test('logs no arguments of a new client where sessions stay', async () => {
    const middleware = `if (${id}) { console.log('Again'); } else { console.log('Body', req.body); } next();`;
    const { code } = await migrated({ middleware, onOpen: "audit('opened');" });
    expect(code).toContain("{ console.log('Again'); } next();");
  });
});

describe('a module that served only sessions', () => {
  const { input: files, migration } = fixture('http-sessions/dead-modules');

  test('is deleted by the write and by the patch alike', async () => {
    const { after } = await migration();
    const [written, patched] = [createProject(files), commitAll(createProject(files))];
    const plan = await planMigration({ cwd: written });
    await writePlan(plan);
    git(patched, ['apply'], formatPatch(plan));
    expect(Object.keys(files).filter((name) => !(name in after))).toEqual([
      'src/ids.ts',
      'src/prefix.ts',
      'src/replay.ts',
    ]);
    expect(readFiles(written)).toEqual(after);
    expect(readFiles(patched)).toEqual(after);
  });

  test('comes back when a killed write is undone', () => {
    const dir = createProject({});
    writeJournal(dir, { version: 1, files: [{ path: 'replay.ts', before: 'kept', after: null }] });
    expect(readFiles(dir)).toHaveProperty([JOURNAL]);
    undoUnfinishedWrite(dir);
    expect(readFiles(dir)).toEqual({ 'replay.ts': 'kept' });
  });

  test.each([
    { 'test/replay.test.ts': "import { ReplayBuffer } from '../src/replay.js';\nnew ReplayBuffer();\n" },
    { Dockerfile: 'COPY dist/replay.js .\n' },
    { 'src/replay.ts': `${files['src/replay.ts']}// NOTE: the audit tool copies this\n` },
  ])('stays if something else may need it: %#', async (more) => {
    const { plan, after } = await migrate({ ...files, ...more });
    expect(after).toHaveProperty(['src/replay.ts']);
    expect(plan.findings.map(({ reason }) => reason)).toContain('unused');
  });
});

describe('an object that its owner calls stateless', () => {
  const parts = {
    outside: "import { Geocoder } from 'geocoder';",
    inside: 'const geocoder = new Geocoder();',
    result: "await geocoder.locate('Oslo')",
  };
  const decided = (files) => ({
    ...files,
    'src/shop.js': files['src/shop.js'].replace('const geocoder', '// mcp-migrate: stateless\n  $&'),
  });
  const filesOf = (parts) => ({
    'package.json': input['package.json'],
    'src/index.js': host(parts),
    'src/shop.js': shop(parts),
  });

  test('serves new clients, whether that is said before or after the first run', async () => {
    const first = await migrate(filesOf(parts));
    expect(first.plan.findings.find(({ reason }) => reason === 'foreign').message).toContain(
      '// mcp-migrate: stateless',
    );
    expect(first.after['src/index.js']).toContain("{ 'tools/call': ['use'] }");
    for (const files of [filesOf(parts), first.after]) {
      const { plan, after } = await migrate(decided(files));
      expect(plan.verdict).not.toBe('manual');
      expect(after['src/index.js']).not.toContain('requireSession');
    }
  });

  test('does not release a tool that has other state, or that its owner listed', async () => {
    const counting = { ...parts, inside: `${parts.inside} let calls = 0;`, result: `++calls + (${parts.result})` };
    const refusing = decided((await migrate(filesOf(counting))).after);
    expect((await migrate(refusing)).changed).toEqual({});

    const listed = decided((await migrate(filesOf(parts))).after);
    listed['src/index.js'] = listed['src/index.js'].replace("['use']", "['hours', 'use']");
    expect((await migrate(listed)).after['src/index.js']).toContain("{ 'tools/call': ['hours'] }");
  });
});
