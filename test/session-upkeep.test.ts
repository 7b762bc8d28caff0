// What a session holds or does that a new client can do without, each beside a look-alike that it cannot.
import { describe, expect, test } from 'vitest';
import { migrated } from './support/session-host.js';

const REFUSES_USE = /requireSession\([\w()]+, \{ 'tools\/call': \['use'\] \}\)/;

async function expectServed(parts, reason = 'transport') {
  const { reasons, verdict, code } = await migrated(parts);
  expect(reasons).toContain(reason);
  expect(verdict).not.toBe('manual');
  return code;
}

async function expectRefused(parts) {
  expect((await migrated(parts)).code).toMatch(REFUSES_USE);
}

async function expectOldProtocol(parts) {
  const { blockers, code } = await migrated(parts);
  expect(blockers).not.toEqual([]);
  expect(code).not.toContain('createMcpHandler');
}

describe('a wrapper that the set-up and the tools share', () => {
  const outside = `
    const traced = (run) => { console.error('start'); return run(); };
    const draft = () => ({ lines: [] });
    const report = () => { const made = draft(); made.lines.push(1); return made.lines; };`;

  test('runs for the set-up only what the set-up passes', async () => {
    const code = await expectServed({ outside, inside: 'traced(() => 1);', result: 'traced(report)' }, 'removed');
    expect(code).not.toContain('requireSession');
  });

  test('tells callbacks apart that are passed in an object', async () => {
    const named = `${outside} const within = (options) => { const { run } = options; return run(); };`;
    const parts = { inside: 'const ready = within({ run: () => 1 });', result: '[ready, within({ run: report })]' };
    await expectServed({ outside: named, ...parts }, 'removed');
  });

  test('is no state if a tool sorts its own copy', () =>
    expectServed({ inside: "const days = ['b', 'a'];", result: 'days.filter(Boolean).sort()' }, 'removed'));

  test('is no state if both change only what it has just made for them', () =>
    expectServed({ outside, inside: 'draft();', result: 'draft().lines.push(1)' }, 'removed'));

  test.each([
    { inside: 'const made = traced(draft);' },
    { inside: 'const within = ({ run }) => run(); const made = within({ run: draft });' },
    {
      inside:
        'const within = (all) => all.run(); const given = { run: draft }; const made = within({ run: Date, ...given });',
    },
    { inside: 'const twice = (run) => traced(() => traced(run)); const made = twice(draft);' },
    { inside: 'const later = (run) => () => run(); const made = later(draft)();' },
    { inside: 'const orDraft = (run = draft) => run(); orDraft(() => 1); const made = orDraft();' },
  ])('still shows the state that the set-up makes through it: %j', (parts) =>
    expectRefused({ outside, ...parts, result: 'made.lines.push(1)' }),
  );
});

describe('a cache of a session', () => {
  const reading = (inside: string, result: string, outside = '') => ({
    outside: `const read = async (path) => (await fetch('https://example.com/' + path)).json(); ${outside}`,
    inside,
    result,
  });
  const getter = (state: string, body: string, result = 'await get(extra.requestId)') =>
    reading(`${state} async function get(id, text) { ${body} }`, result);

  test.each([
    reading('let me;', "(me ??= await read('me')).name"),
    getter('let me;', "if (me) return me; me = await read('me'); return me;"),
    getter('const all = new Map();', 'if (!all.has(id)) all.set(id, await read(id)); return all.get(id);'),
    getter('const all = {};', 'let page = all[id]; if (!page) { page = await read(id); all[id] = page; } return page;'),
    getter(
      'const all = new Map();',
      `const hit = all.get(id);
      if (hit && hit.until > Date.now()) return hit.page;
      const page = await read(id);
      all.set(id, { page, until: Date.now() + 1000 });
      return page;`,
    ),
    getter(
      'const busy = new Map();',
      `if (busy.has(id)) return busy.get(id);
      const reply = read(id).finally(() => busy.delete(id));
      busy.set(id, reply);
      return reply;`,
    ),
    reading(
      'const api = new Api();',
      "await api.get('a')",
      `class Api {
        token;
        until = 0;
        isValid() { return this.token && this.until > Date.now(); }
        async signIn() {
          if (this.isValid()) return;
          const reply = await fetch('/token', { method: 'POST', body: 'grant_type=client_credentials' });
          this.token = (await reply.json()).access_token;
          this.until = Date.now() + 1000;
        }
        async get(path) { await this.signIn(); return fetch(path, { headers: { authorization: this.token } }); }
      }`,
    ),
    reading('let hub;', "(hub ??= new Octokit()).request('GET /')", "import { Octokit } from 'octokit';"),
  ])('is filled again for a new client, and old ones keep theirs: %j', async (parts) => {
    expect(await expectServed(parts, 'cache')).toContain('sessionIdGenerator');
  });

  test.each([
    reading('let cart;', "(cart ??= await read('cart')).items.push(1)"),
    reading('let id;', '(id ??= crypto.randomUUID())'),
    reading('let first;', '(first ??= await read(extra.requestId))'),
    reading('let base;', "(await read('n')) - (base ??= await read('n'))"),
    reading('let base;', 'log.push(1) - (base ??= Number(log.length))', 'const log = [];'),
    reading('let basket;', "(basket ??= await (await fetch('/baskets', { method: 'POST' })).json()).id"),
    reading('let jar;', '(jar ??= new Jar()).put(1)', "import { Jar } from 'cookies';"),
    reading('let cart;', '(cart ??= new Cart()).add()', 'class Cart { n = 0; add() { return ++this.n; } }'),
    reading('let next;', '(next ??= counter())()', 'const counter = () => { let n = 0; return () => ++n; };'),
    getter('const all = new Map();', 'if (!all.has(id)) all.set(id, await read(text)); return all.get(id);'),
    getter('const all = new Map();', 'if (!all.has(id)) all.set(id, await read(id)); return [...all.keys()];'),
    getter('let busy;', "await busy; busy = read('a'); return 'Done';"),
    getter('let asked;', "if (!asked) { asked = await read('a'); return 'Call again'; } return 'Done';"),
    getter('let asked;', "if (asked) return; asked = await read('a'); throw new Error('Call again');"),
    getter('let seen;', "if (seen) return; seen = await read('a'); return seen;"),
    getter('let seen;', "let hint = ''; if (!seen) { seen = await read('a'); hint = 'Welcome'; } return hint;"),
    getter('let seen;', "const isFirst = !seen; if (isFirst) seen = await read('a'); return isFirst;"),
    getter('let page;', 'if (!page || !page.isLast) page = await read(page?.next); return page.items;'),
    getter('let page;', "if (!page || page.next) page = await read('queue'); return page.items;"),
    getter('let at = 0;', 'if (Date.now() - at > 1000) at = Date.now(); return at;'),
    getter('let me;', "me ??= await read('me'); return me;", '(extra.requestId ? (me = extra.requestId) : get())'),
  ])('is state when a miss can be seen: %j', expectRefused);
});

describe('a cache of the process that the opening code looks in', () => {
  const probing = (miss: string) => ({
    top: `const known = new Map();
      async function probe(key) {
        const hit = known.get(key);
        if (hit && hit.until > Date.now()) return hit;
        ${miss}
        known.set(key, entry);
        return entry;
      }`,
    onOpen: "await probe('site');",
  });

  test('misses no more often than before', () =>
    expectServed(probing('const entry = { value: await audit(key), until: Date.now() + 1000 };')));

  test('spares nothing if its entries end with the call', async () => {
    const { reasons } = await migrated(probing('const entry = audit(key).finally(() => known.delete(key));'));
    expect(reasons).toContain('unknown-effect');
  });
});

describe('a tool that a handler switches', () => {
  const switching = (code: string) => ({
    outside: 'const sites = [];',
    inside: `const pick = server.tool('pick', async () => ({ content: [] })); ${code}`,
    result: '(sites.push(1), sync())',
  });
  const sync = `const sync = () => {
    const isWanted = sites.length > 1;
    if (isWanted && !pick.enabled) pick.enable();
    else if (!isWanted && pick.enabled) pick.disable();
  };`;

  test('needs no session if each server starts with the same step', () =>
    expectServed(switching(`${sync} pick.disable(); sync();`)));

  test.each([
    sync,
    `${sync} if (process.env.SYNC) sync();`,
    `${sync} sync(); pick.disable();`,
    'const sync = () => { if (pick.enabled) pick.disable(); else pick.enable(); }; sync();',
  ])('needs one otherwise: %s', (code) => expectRefused(switching(code)));
});

describe("a session's id in a context object", () => {
  const passing = (work: string) => ({
    outside: `import { createHash } from 'node:crypto';
      import { store } from 'database';
      class Failure extends Error { constructor(text, data) { super(text); this.data = data; } }
      const carts = new Map();
      function contextOf(parent) {
        const context = { ...(parent && typeof parent === 'object' ? parent : {}), tenant: 'a' };
        context.step = 1;
        return context;
      }
      function work(context) { ${work} return context.tenant; }`,
    result: 'work(contextOf({ sessionId: extra.sessionId }))',
  });

  test.each([
    "if (!context.step) throw new Failure('No step', context); console.error(context);",
    `const line = {};
    for (const [key, value] of Object.entries(context)) if (key !== 'tenant') line[key] = value;
    if (context.sessionId) line.hash = createHash('sha256').update(context.sessionId).digest('hex');
    console.error(line);`,
  ])('only labels logs and errors: %s', (work) => expectServed(passing(work), 'handler'));

  test.each([
    'carts.set(context.sessionId, 1);',
    'store(context);',
    "if (!context.sessionId) throw new Failure('No session');",
    'const copy = {}; copy.owner = context.sessionId; store(copy);',
    'const copy = {}; const same = copy; copy.owner = context.sessionId; store(same);',
    "store(createHash('sha256').update(context.sessionId).digest('hex'));",
    "try { throw new Failure('Busy', context); } catch (error) { carts.set(error.data.sessionId, 1); }",
  ])('is state where it goes further: %s', (work) => expectRefused(passing(work)));
});

describe('the upkeep of sessions', () => {
  const metrics = "import { Gauge } from 'prom-client'; const open = new Gauge({ name: 'open' });";
  const ping = "transport.send({ jsonrpc: '2.0', method: 'ping' })";

  test.each([
    { onOpen: `const alive = setInterval(() => ${ping}, 1000); transport.onclose = () => clearInterval(alive);` },
    { onInitialized: 'setInterval(() => server.server.ping().catch(() => transport.close()), 1000);' },
    { top: metrics, inSession: 'open.set(1);' },
    { top: metrics, onInitialized: 'open.inc();', onOpen: 'transport.onclose = () => { open.dec(); };' },
    { top: metrics, onOpen: 'transport.onclose = () => { open.set(0); };' },
  ])('stays with the old clients: %j', async (parts) => {
    const code = await expectServed(parts);
    expect(code).toContain('sessionIdGenerator');
    expect(code.includes('withCloseHooks')).toBe(code.includes('alive'));
  });

  test('runs both steps of a gauge that a new client moves', async () => {
    const onOpen = 'open.inc(); transport.onclose = () => { open.dec(); };';
    expect(await expectServed({ top: metrics, onOpen })).toContain('withCloseHooks(');
  });

  test.each([
    { onOpen: `setInterval(() => ${ping}, 1000);` },
    { onInitialized: "transport.send({ jsonrpc: '2.0', method: 'notifications/welcome' });" },
    {
      onOpen:
        'const alive = setInterval(() => server.server.ping(), 1000); transport.onclose = () => clearInterval(alive);',
    },
    { top: metrics, onInitialized: 'open.inc();', onOpen: 'server.server.onclose = () => { open.dec(); };' },
    { top: "import * as Sentry from '@sentry/node';", onOpen: 'transport.onclose = () => { Sentry.close(); };' },
  ])('keeps the old protocol where a new client would disturb it: %j', expectOldProtocol);
});

describe('a check that both ways of the route make', () => {
  const top = "const mayCall = (req, session) => req.header('authorization') === (session?.key ?? 'sesame');";
  const unless = (given: string) => `if (!mayCall(${given})) return res.status(401).end();`;

  test('holds for new clients, though only one way has a session to pass', async () => {
    const { blockers } = await migrated({ top, inSession: unless('req, transports[id]'), onOpen: unless('req') });
    expect(blockers).toEqual([]);
  });

  test('does not, if they ask for different things', () =>
    expectOldProtocol({ top, inSession: unless("req, { key: 'admin' }"), onOpen: unless('req') }));
});

describe('a listener on the messages of a transport', () => {
  test('is shown the requests of new clients', async () => {
    const top = 'const note = (message) => console.error(message.method);';
    expect(await expectServed({ top, onOpen: 'transport.onmessage = note;' })).toContain(
      'watchRequests(createServer(), note)',
    );
  });

  test.each([
    { onOpen: "transport.onmessage = (message) => { message.params.tenant = 'a'; };" },
    { onOpen: "let n = 0; transport.onmessage = () => { if (++n > 9) throw new Error('Too many'); };" },
    { onOpen: "transport.onmessage = (message) => { if (message.method === 'initialize') audit(message); };" },
    { onOpen: 'transport.onmessage = (message, extra) => audit(extra.authInfo);' },
    { onOpen: 'if (process.env.AUDIT) transport.onmessage = (message) => audit(message);' },
    { onConnected: 'transport.onmessage = (message) => audit(message);' },
  ])('keeps the old protocol if it does more, or sees more: %j', expectOldProtocol);
});

test('one finding names all the fields of a class that last as long as a session', async () => {
  const { findings } = await migrated({
    outside: 'class Cart { items = []; total = 0; add() { this.items.push(1); return ++this.total; } }',
    inside: 'const cart = new Cart();',
    result: 'cart.add()',
  });
  expect(findings.filter(({ level }) => level === 'manual').map(({ message }) => message)).toEqual([
    expect.stringMatching(/^`items` and `total` keep state for one session/),
  ]);
});
