// Many spellings of a guard and of session state. Each one missed would be a silent change.
import { describe, expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { migrate } from './support/projects.js';

const { input } = fixture('http-host/declines-check-within-session');

const host = ({ top = '', middleware = '', reuse = 'id && transports[id]', inSession = '', onOpen = '' }) => `
import { randomUUID } from 'node:crypto';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { isInitializeRequest } from '@modelcontextprotocol/sdk/types.js';
import express from 'express';
import { audit, passport } from 'gatekeeper';
import { createServer } from './shop.js';

const app = express();
const transports = {};
const isKnown = (req) => req.header('x-key') === 'sesame';
${top}
app.use(express.json());
${middleware && `app.use((req, res, next) => { ${middleware} });`}
app.post('/mcp', async (req, res) => {
  const id = req.header('mcp-session-id');
  let transport;
  if (${reuse}) {
    ${inSession}
    transport = transports[id];
  } else if (!id && isInitializeRequest(req.body)) {
    transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (made) => { transports[made] = transport; },
    });
    const server = createServer();
    ${onOpen}
    await server.connect(transport);
  } else return res.status(400).end();
  await transport.handleRequest(req, res, req.body);
});
app.listen(3000);
`;

const shop = ({ outside = '', inside = '', result = "'fresh'" }) => `
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
${outside}
export function createServer() {
  const server = new McpServer({ name: 'shop', version: '1.0.0' });
  ${inside}
  server.tool('use', async () => ({ content: [{ type: 'text', text: String(${result}) }] }));
  server.tool('hours', async () => ({ content: [{ type: 'text', text: '9 to 5' }] }));
  return server;
}
`;

async function migrated(parts) {
  const files = { 'package.json': input['package.json'], 'src/index.js': host(parts), 'src/shop.js': shop(parts) };
  const { plan, after } = await migrate(files);
  return { reasons: plan.findings.map(({ reason }) => reason), verdict: plan.verdict, code: after['src/index.js'] };
}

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
  test.each([tracked('if (age > 1e6) { seen.delete(id); audit(id); return false; }'), lookedUp('!transports[id]')])(
    'is not seen in the expiry of a session: %j',
    async (parts) => {
      expect((await migrated(parts)).reasons).not.toContain('old-protocol');
    },
  );

  test.each([
    lookedUp('process.env.CLOSED'),
    tracked('if (++last.count > 9) { seen.delete(id); return false; }'),
    { middleware: `if (req.header('mcp-session-id') && !isKnown(req)) ${refuse} next();` },
    { middleware: `if (!isInitializeRequest(req.body) && !isKnown(req)) ${refuse} next();` },
    { middleware: `if (isInitializeRequest(req.body) || isKnown(req)) return next(); ${refuse}` },
    { middleware: `if (!req.header('mcp-session-id') || isKnown(req)) next(); else ${refuse}` },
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
    { reuse: 'id && transports[id] && isKnown(req)' },
    { inSession: `if (!isKnown(req)) ${refuse}` },
    { inSession: `switch (req.header('x-role')) { case 'admin': break; default: ${refuse} }` },
    { inSession: 'await audit(req.body);' },
  ])('keeps the server on the old protocol: %j', async (parts) => {
    const { reasons, code } = await migrated(parts);
    expect(reasons).toContain('old-protocol');
    expect(code).toContain('sessionIdGenerator');
    expect(code).not.toContain('isNewEraRequest');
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
    expect((await migrated(parts)).reasons).toContain('old-protocol');
  });

  test.each(["audit('opened');", "await audit('opened');"])('is reported when it calls %s', async (onOpen) => {
    expect((await migrated({ onOpen })).reasons).toContain('per-request');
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
    { result: 'server.calls = (server.calls ?? 0) + 1' },
    { outside: 'const seen = new Set();', inside: 'seen.clear();', result: 'seen.add(seen.size).size' },
    { outside: 'const seen = [];', inside: 'seen.length = 0;', result: 'seen.push(1)' },
    { outside: 'const cart = { n: 0 };', inside: 'cart.n = 0;', result: '++cart.n' },
  ])('of a session refuses new clients, in the tool that uses it: %j', async (parts) => {
    const { verdict, code } = await migrated(parts);
    expect(code).toContain("requireSession(server, { 'tools/call': ['use'] })");
    expect(verdict).toBe('manual');
  });

  test.each([
    { outside: 'let calls = 0;', result: '++calls' },
    { outside: "const deck = 'a b'.split(' ');", result: 'deck.pop()' },
    { outside: 'const cart = JSON.parse("[]");', inside: 'const same = cart;', result: 'same.push(1)' },
    { inside: "const days = 'a b'.split(' ');", result: 'days.join()' },
    { result: "'a b'.split(' ').pop()" },
    {
      inside:
        'let timer; const save = () => { if (timer) clearTimeout(timer); timer = setTimeout(console.log, 100); };',
      result: 'save()',
    },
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
