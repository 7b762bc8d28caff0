// What a host may do around a call that takes several requests: many spellings of each fault, and their harmless twins.
import { describe, expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { migrate } from './support/projects.js';

const { input } = fixture('questions/suspended-http');
const IMPORTS = `
import { AsyncLocalStorage } from 'node:async_hooks';
import { appendFileSync } from 'node:fs';
import cors from 'cors';
import rateLimit from 'express-rate-limit';
import { jwtVerify } from 'jose';
import morgan from 'morgan';
import onFinished from 'on-finished';
import pg from 'pg';
import { Counter } from 'prom-client';
import { createClient } from 'redis';
import { paymentMiddleware } from 'x402-express';
const pool = new pg.Pool();
const redis = createClient();
const storage = new AsyncLocalStorage();
const metric = new Counter({});
`;

const middleware = (body: string, outside = '') => `${outside}\napp.use(async (req, res, next) => { ${body} });`;

/** All the rows of a table are in one host, each on a line of its own. */
async function reasonsByRow(rows: Record<string, string>, host = input['src/index.ts'], place = "app.all('/mcp'") {
  const lines = Object.entries(rows).map(([name, code]) => `${code.replaceAll('\n', ' ')} // ${name}`);
  const source = IMPORTS + host.replace(place, () => `${lines.join('\n')}\n${place}`);
  const { plan, after } = await migrate({ ...input, 'src/index.ts': source });
  const found = Object.fromEntries(Object.keys(rows).map((name) => [name, '']));
  for (const { transform, reason, line, file } of plan.findings) {
    const name = /\/\/ (.*)$/.exec(source.split('\n')[line - 1] ?? '')?.[1];
    if (transform === 'questions' && file === 'src/index.ts' && name && !found[name].includes(reason))
      found[name] += reason;
  }
  return { found, index: after['src/index.ts'] };
}

const all = (rows: object, reason: string) => Object.fromEntries(Object.keys(rows).map((name) => [name, reason]));

const TABLES = {
  '': {
    packages: `app.use(cors(), morgan('tiny'));`,
    log: middleware(
      `const start = Date.now(); res.on('finish', () => console.log(req.url, Date.now() - start)); next();`,
    ),
    'log file': middleware(
      `appendFileSync(file, req.url); next();`,
      `import { join } from 'node:path'; const file = join('.', 'access.log');`,
    ),
    'request id': middleware(`res.setHeader('x-request-id', String(++serial)); next();`, 'let serial = 0;'),
    gauge: middleware(
      `active++; res.on('close', () => active--); next();`,
      `let active = 0; app.get('/load', (q, r) => r.json(active));`,
    ),
    metrics: middleware(`res.on('finish', () => metric.inc()); next();`),
    token: middleware(
      `try { await jwtVerify(req.headers.authorization, 'key'); } catch { return res.status(401).end(); } next();`,
    ),
    lookup: middleware(
      `const { rows } = await pool.query('select 1 from keys'); if (!rows[0]) return res.sendStatus(401); req.user = rows[0]; next();`,
    ),
    cache: middleware(
      `await redis.set('seen', 'yes'); seen.set(req.ip, Date.now()); next();`,
      'const seen = new Map();',
    ),
    'plain store': middleware(`storage.run({ token: req.headers.authorization }, () => next());`),
    body: middleware(`const chunks = []; req.on('data', (chunk) => chunks.push(chunk)); req.on('end', () => next());`),
    'other route': `app.post('/orders', async (req, res) => { await pool.query('insert into orders'); res.on('close', () => pool.end()); });`,
    'another library': `import Turndown from 'turndown'; import { gfm } from 'turndown-plugin-gfm'; new Turndown().use(gfm);`,
    'parts of a header': middleware(`req.token = req.headers.authorization?.split(' ')[1]; next();`),
    'headers of its own': `export class Api { headers = new Map(); read(key) { return this.headers.get(key); } }`,
    'reads afterwards': middleware(
      `const reply = await next(); const text = await reply.clone().text(); console.log(text);`,
    ),
    'other prefix': `app.use('/admin', (req, res, next) => { redis.incr('visits'); next(); });`,
    errors: `app.use((error, req, res, next) => { redis.incr('errors'); next(error); });`,
  },
  metered: {
    counter: middleware(`if (++calls > 10) return res.sendStatus(403); next();`, 'let calls = 0;'),
    map: middleware(
      `const before = usage.get(req.ip) ?? 0; usage.set(req.ip, before + 1); next();`,
      'const usage = new Map();',
    ),
    account: middleware(
      `const account = accounts.get(req.ip); account.credits -= 1; next();`,
      'const accounts = new Map();',
    ),
    quota: middleware(`if ((await redis.incr(req.ip)) > 100) return res.sendStatus(429); next();`),
    sql: middleware(
      `const { rowCount } = await pool.query('update accounts set credits = credits - 1'); if (rowCount) next();`,
    ),
    helper: middleware(
      `await report(req.ip); next();`,
      `async function report(body) { await fetch('https://example.invalid', { method: 'POST', body }); }`,
    ),
    'answer used': middleware(
      `if (req.body.method === 'tools/call' && !(await fetch('https://example.invalid', { method: 'POST' })).ok) return; next();`,
    ),
    'tool metric': middleware(`if (req.body.method === 'tools/call') metric.inc(); next();`),
    'in a store': middleware(`storage.run({}, () => { redis.incr('calls'); next(); });`),
    list: `const audit = []; app.use([cors(), (req, res, next) => { audit.push(req.body); next(); }]);`,
    made: `const meter = (price) => (req, res, next) => { req.app.locals.ledger.charge(price); next(); }; app.use('/mcp', meter(1));`,
    package: `app.use(paymentMiddleware('0x0', {}));`,
  },
  'rate-limited': {
    package: `app.use(rateLimit({ limit: 10 }));`,
    'by hand': middleware(
      `const hits = await redis.incr(req.ip); await redis.expire(req.ip, 60); if (hits > 10) return res.sendStatus(429); next();`,
    ),
  },
  'request-scope': {
    close: middleware(
      `const client = await pool.connect(); res.once('close', () => client.release()); storage.run(client, next);`,
    ),
    'on the request': middleware(`req.db = await pool.connect(); res.on('finish', () => req.db.release()); next();`),
    'unknown event': middleware(
      `const db = { open: true }; const done = () => { db.open = false; }; for (const event of ['finish', 'close']) res.once(event, done); storage.run({ db }, next);`,
    ),
    'by reference': middleware(`const { release } = await pool.connect(); res.on('finish', release); next();`),
    'on-finished': middleware(`onFinished(res, () => users.delete(req.ip)); next();`, 'const users = new Map();'),
    finally: middleware(`const client = await pool.connect(); try { await next(); } finally { client.release(); }`),
    after: middleware(`const client = await pool.connect(); await next(); client.release();`),
    abort: middleware(
      `const stop = new AbortController(); req.on('aborted', () => stop.abort()); storage.run(stop.signal, next);`,
    ),
    transaction: middleware(`return pool.transaction((client) => storage.run(client, () => next()));`),
    'stored response': middleware(`storage.run({ req, res }, next);`),
  },
  'unknown-caller': {
    computed: middleware(`req.user = req.headers[process.env.KEY_HEADER]; next();`),
    copied: middleware(`req.user = new Headers(req.headers).get(process.env.KEY_HEADER); next();`),
    certificate: middleware(`req.user = req.socket.getPeerCertificate().subject; next();`),
  },
};

test.each(Object.entries(TABLES))('middleware that gives "%s"', async (reason, rows) => {
  const { found, index } = await reasonsByRow(rows);
  expect(found).toEqual(all(rows, reason));
  expect(index.includes('refuseNewClients(')).toBe(reason !== '' && reason !== 'rate-limited');
});

test('only the part of a route that a new client meets counts', async () => {
  const inRoute = async (place: string) =>
    (await reasonsByRow({ row: `await redis.incr('calls');` }, input['src/index.ts'], place)).found.row;
  expect(await inRoute('  let transport')).toBe('metered');
  const withDelete = input['src/index.ts'].replace(
    'app.listen',
    "app.delete('/mcp', async (req, res) => {\nres.end(); });\n$&",
  );
  expect((await reasonsByRow({ row: `await redis.incr('ends');` }, withDelete, 'res.end()')).found.row).toBe('');
});

test("Fastify's hooks count", async () => {
  const host = input['src/index.ts']
    .replace("import express from 'express'", "import Fastify from 'fastify'")
    .replace('express();\napp.use(express.json())', 'Fastify()')
    .replace("req.header('mcp-session-id')", "req.headers['mcp-session-id']")
    .replace('handleRequest(req, res,', 'handleRequest(req.raw, res.raw,');
  const rows = {
    start: `app.addHook('preHandler', async (request) => { await redis.incr(request.ip); });`,
    end: `app.addHook('onResponse', async (request) => { request.db.release(); });`,
    log: `app.addHook('onResponse', async (request, reply) => { request.log.info(reply.statusCode); });`,
  };
  expect((await reasonsByRow(rows, host)).found).toEqual({ start: 'metered', end: 'request-scope', log: '' });
});

test("Nest's interceptors and request scope count", async () => {
  const host = `import { Injectable, Scope } from '@nestjs/common';\nimport { finalize } from 'rxjs';\n${input['src/index.ts']}`;
  const rows = {
    guard: `@Injectable() export class Quota { async canActivate(context) { return (await redis.decr('left')) > 0; } }`,
    interceptor: `@Injectable() export class Lend { intercept(context, next) { return next.handle().pipe(finalize(() => pool.release())); } }`,
    scope: `@Injectable({ scope: Scope.REQUEST }) export class Unit {}`,
  };
  const expected = { guard: 'metered', interceptor: 'request-scope', scope: 'request-scope' };
  expect((await reasonsByRow(rows, host)).found).toEqual(expected);
});

test('a waiting call is bound to each header that the host takes for a credential', async () => {
  const reads = `const { 'x-team': team } = req.headers; req.user = [team, req.get('X-Api-Key'), req.headers.apikey, req.headers.traceparent];
    console.log(req.headers['x-only-logged']); req.other = (await fetch('https://example.invalid')).headers.get('x-of-response'); next();`;
  const { index } = await reasonsByRow({ reads: middleware(reads) });
  expect(index).toContain("['apikey', 'x-api-key', 'x-team']");
});

test('a returned question is refused behind a meter too, but needs nothing that lasts', async () => {
  const shop = input['src/shop.ts'].replace('holds.add(cents);', '').replace('holds.delete(cents);', '');
  const indexWith = async (body: string) => {
    const index =
      IMPORTS + input['src/index.ts'].replace("app.all('/mcp'", () => `${middleware(body)}\napp.all('/mcp'`);
    return (await migrate({ ...input, 'src/index.ts': index, 'src/shop.ts': shop })).after['src/index.ts'];
  };
  expect(await indexWith(`await redis.incr('calls'); next();`)).toContain(
    "refuseNewClients(createServer(), { 'tools/call': ['pay'] }",
  );
  expect(await indexWith(`res.on('close', () => pool.release()); next();`)).toContain('createMcpHandler(createServer');
});

describe('a later run', () => {
  const decide = (code: string, line: RegExp, decision: string) =>
    code.replace(line, `// mcp-migrate: ${decision}\n$&`);

  test('lifts the refusal once every place has its comment', async () => {
    const { after } = await migrate(fixture('questions/declines-host-of-rounds').input);
    const counted = decide(after['src/index.ts'], /used\.set/, 'safe-to-repeat');
    expect((await migrate({ ...after, 'src/index.ts': counted })).after['src/index.ts']).toContain('refuseNewClients(');
    const index = decide(decide(counted, /res\.on\('close'/, 'safe-to-suspend'), /const account/, 'safe-to-suspend');
    const { plan, after: decided } = await migrate({ ...after, 'src/index.ts': index });
    expect(plan.findings.filter(({ level }) => level === 'manual')).toEqual([]);
    expect(decided['src/index.ts']).toContain(
      'createMcpHandler(() => suspendHttpCalls(createServer(), elicitingMethods)',
    );
    expect(Object.values(decided).join()).not.toContain('refuseNewClients');
  });
});
