// Which rewrite each spelling of a question gets. Replaying one that is not pure would run something twice.
import { describe, expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { migrate } from './support/projects.js';

const { input } = fixture('questions/replayed');

interface Shape {
  outside?: string;
  inside?: string;
  schema?: string;
  body?: string;
  handler?: string;
}

const shop = ({ outside = '', inside = '', schema = '{ item: z.string() }', body = '', handler }: Shape) => `
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { completable } from '@modelcontextprotocol/sdk/server/completable.js';
import { McpServer, ResourceTemplate } from '@modelcontextprotocol/sdk/server/mcp.js';
import { ElicitResultSchema, EmptyResultSchema, ErrorCode, McpError } from '@modelcontextprotocol/sdk/types.js';
import { db, retry, traced } from 'backend';
import { z } from 'zod';

const form = (message: string) => ({ message, requestedSchema: { type: 'object', properties: {} } });
${outside}
export function createServer() {
  const mcp = new McpServer({ name: 'shop', version: '1.0.0' });
  const { server } = mcp;
  ${/\bask\b/.test(inside + (handler ?? body)) ? 'const ask = (message: string) => server.elicitInput(form(message));' : ''}
  ${inside}
  mcp.tool('buy', ${schema}, ${handler ?? `async ({ item }, extra) => {\n${body}\ndb.save(item);\nreturn { content: [] };\n}`});
  return mcp;
}
`;

const RATES = 'export let rate = 1;\nsetInterval(() => rate++, 1000);\n';
const FORM = "{ message: item, requestedSchema: { type: 'object', properties: {} } }";
const ASK = `const { action } = await server.elicitInput(${FORM});`;

async function rewriteOf(shape: Shape | string) {
  const source = shop(typeof shape === 'string' ? { body: shape } : shape);
  const { plan, after } = await migrate({ ...input, 'src/shop.ts': source, 'src/rates.ts': RATES });
  const reasons = plan.findings.filter(({ transform }) => transform === 'questions').map(({ reason }) => reason);
  if (plan.findings.some(({ reason }) => reason === 'old-protocol')) return `old protocol: ${reasons}`;
  if (/refuse: .*'buy'/.test(after['src/index.ts'])) return `refused: ${reasons[0]}`;
  if (/replay: .*('buy'|'tools\/call': 'all')/.test(after['src/index.ts'])) return 'replayed';
  return reasons.includes('same-instance') ? 'suspended' : reasons.includes('returned') ? 'returned' : String(reasons);
}

function expectAll(expected: string, shapes: Record<string, Shape | string>) {
  describe(expected, () =>
    test.each(Object.entries(shapes))('%s', async (_title, shape) => expect(await rewriteOf(shape)).toBe(expected)),
  );
}

expectAll('returned', {
  'one question': ASK,
  'after a throw': `if (!item) throw new McpError(ErrorCode.InvalidParams, 'No item'); ${ASK}`,
  'after an effect on another path': `if (item === 'free') { db.save(item); return { content: [] }; } ${ASK}`,
  'in a branch': `if (item.length > 3) { ${ASK} } else db.save('short');`,
  'in a test': `if ((await server.elicitInput(${FORM})).action !== 'accept') return { content: [] };`,
  'in two cases': `switch (item) { case 'a': db.save(1); break; case 'b': { ${ASK} break; } default: { ${ASK} } }`,
  'after constants': {
    outside:
      "const PRICES: Record<string, number> = { tea: 2 }; const NAMES = Object.keys(PRICES); const ROOT = process.env.ROOT ?? '/';",
    body: `const line = [path.join(ROOT, item), PRICES[item]?.toFixed(2), NAMES.includes(item)].join(); ${ASK}`,
  },
  'after a list of its own': `const parts: string[] = []; for (const part of item.split(',')) parts.push(part.trim()); parts.sort(); ${ASK}`,
  'after a pure helper': {
    outside: 'function shout(text: string) { let out = ""; for (const c of text) out += c; return out; }',
    body: `shout(item); ${ASK}`,
  },
  'after a given date': `if (Number.isNaN(Date.parse(item))) throw new RangeError(item); new Date(item).toISOString(); ${ASK}`,
  'a whole request': `const reply = await extra.sendRequest({ method: 'elicitation/create', params: ${FORM} }, ElicitResultSchema);`,
  roots: 'const { roots } = await server.listRoots();',
  'a helper': `await ask(item);`,
  'a catch that only computes': `try { await ask(item); } catch { return { content: [] }; }`,
  'a capability check': `if (server.getClientCapabilities()?.elicitation) await ask(item);`,
  'an effect after the answer, in a helper': {
    inside: 'async function confirm(text: string) { const { action } = await ask(text); db.save(action); }',
    body: 'await confirm(item);',
  },
  'a class': {
    outside: `class Consent {
      constructor(private readonly server, private readonly prefix: string) {}
      async given(text: string) { return (await this.server.elicitInput(form(this.prefix + text))).action === 'accept'; }
    }`,
    inside: "const consent = new Consent(server, 'Sure: ');",
    body: 'await consent.given(item);',
  },
  'an effect in a catch': `try { await ask(item); } catch { db.save('failed'); }`,
  'a record of its own': `const seen = { parts: [] as string[] }; seen.parts.push(item); ${ASK}`,
  'a longer timeout': `await server.elicitInput(${FORM}, { timeout: 300_000, relatedRequestId: extra.requestId });`,
  'a finally that logs': `try { await ask(item); } finally { console.error('done'); }`,
});

expectAll('replayed', {
  'beside a tool that is not pure': {
    inside: "mcp.tool('sell', async () => { db.save(1); await ask('Sell?'); return { content: [] }; });",
    body: 'await ask(item);',
  },
  'a helper that is also a value': { inside: 'const steps = [ask];', body: 'await steps[0](item);' },
  'a helper whose type is used': { inside: 'type Ask = typeof ask;', body: 'await ask(item);' },
  'a method of an interface': {
    outside: `interface Asks { sure(): Promise<unknown> }
      class Consent implements Asks { constructor(readonly server) {} async sure() { return this.server.elicitInput(form('Sure?')); } }`,
    inside: 'const consent = new Consent(server);',
    body: 'await consent.sure();',
  },
  'an answer that only one arm needs': "const action = item ? (await ask(item)).action : 'none';",
  'a helper that is called twice': {
    inside: 'const relay = (text) => ask(text);',
    body: "await relay('One?'); await ask('Two?');",
  },
  'two questions': `await ask('One?'); await ask('Two?');`,
  'a handler that may be called through its registration': {
    inside:
      "const gift = mcp.tool('gift', () => ({ content: [] })); mcp.tool('again', (extra) => gift.handler(extra));",
    body: ASK,
  },
  'a loop': `const seen: string[] = []; for (const part of item.split(',')) seen.push((await ask(part)).action);`,
  'two at once': `await Promise.all([ask('One?'), server.listRoots()]);`,
  'a map': `await Promise.all(item.split(',').map((part) => ask(part)));`,
  'a timeout that ends the call': `await server.elicitInput(${FORM}, { timeout: 5000 });`,
  'a pure wrapper': {
    outside: 'const checked = (run) => async (args, extra) => { extra.signal.throwIfAborted(); return run(args); };',
    handler: 'checked(async ({ item }) => { await ask(item); return { content: [] }; })',
  },
});

const changedElsewhere = (declaration: string, change: string, read: string): Shape => ({
  outside: declaration,
  inside: `mcp.tool('other', async () => { ${change}; return { content: [] }; });`,
  body: `const shown = ${read}; ${ASK}`,
});

const withImport = (load: string, body: string): Shape => ({ outside: load, body: `${body} ${ASK}` });
const PG = "import pg from 'pg'; const pool = new pg.Pool();";

const READS: Record<string, Shape | string> = {
  'a file': `fs.readFileSync(item); ${ASK}`,
  'the network': `await fetch(item); ${ASK}`,
  'a log line': `console.error(item); ${ASK}`,
  'a variable that changes': changedElsewhere('let price = 1;', 'price++', 'price'),
  'a member that changes': changedElsewhere('const shop = { price: 1 };', 'shop.price = 2', 'shop.price'),
  'a member deep down that changes': changedElsewhere(
    'const shop = { tea: { price: 1 } };',
    'shop.tea.price = 2',
    'JSON.stringify(shop)',
  ),
  'a map that changes': changedElsewhere('const stock = new Map();', 'stock.set(1, 2)', 'stock.get(item)'),
  'a record in a map that changes': changedElsewhere(
    "const stock = new Map([['tea', { left: 1 }]]);",
    "stock.get('tea').left--",
    'stock.get(item).left',
  ),
  'parsed data that changes': changedElsewhere("const stock = JSON.parse('{}');", 'stock.tea = 1', 'stock.tea'),
  'a field that changes': changedElsewhere(
    'class Till { sum = 0; add() { this.sum++; } total() { return this.sum; } } const till = new Till();',
    'till.add()',
    'till.total()',
  ),
  'a function that changes': changedElsewhere('let price = () => 1;', 'price = () => 2', 'price()'),
  'a variable that a timer changes': {
    outside: 'let rate = 1; setInterval(() => (rate += 1), 1000);',
    body: `const shown = rate; ${ASK}`,
  },
  'a constant from the clock': { outside: 'const STARTED = Date.now();', body: `const shown = STARTED; ${ASK}` },
  'a setting that changes': changedElsewhere('', "process.env.MODE = 'b'", 'process.env.MODE'),
  'an imported variable that changes': {
    outside: "import { rate } from './rates.js';",
    body: `const shown = rate; ${ASK}`,
  },
  'a listing': `const names = fs.readdirSync(item).filter((name) => name.endsWith('.md')).join(); ${ASK}`,
  'a response': `const url = new URL(item); url.searchParams.set('a', 'b'); const data = await (await fetch(url, { headers: {} })).json(); ${ASK}`,
  'a SELECT': withImport(PG, "const { rows } = await pool.query('SELECT count(*) FROM a WHERE id IN ($1)', [item]);"),
  'a prepared SELECT': withImport(
    "import Database from 'better-sqlite3'; const byId = new Database('a').prepare('SELECT 1');",
    'const row = byId.get(item);',
  ),
  'a finder': withImport(
    "import { PrismaClient } from '@prisma/client'; const prisma = new PrismaClient();",
    'const user = await prisma.user.findUnique({ where: { id: item } });',
  ),
  'a logger of a package': withImport(
    "import pino from 'pino'; const log = pino();",
    'log.info({ item, id: extra.requestId });',
  ),
  'a logger of its own': withImport(
    'const log = { info(line) { process.stderr.write(new Date().toISOString() + line); } };',
    'log.info(item);',
  ),
  'a time that is only logged': `const started = Date.now(); ${ASK} console.error(Date.now() - started);`,
};

const askedTwice = (shape: Shape | string): Shape => {
  const whole = typeof shape === 'string' ? { body: shape } : shape;
  return { ...whole, body: `${whole.body} await ask('Again?');` };
};

expectAll('returned', READS);

// Replay keeps earlier answers, so it allows no read at all.
expectAll(
  'suspended',
  Object.fromEntries(
    Object.entries(READS).map(([title, shape]) => [`${title}, before two questions`, askedTwice(shape)]),
  ),
);

expectAll('suspended', {
  'a page for a model': `const page = await (await fetch(item)).text(); await server.createMessage({ messages: [page], maxTokens: 9 });`,
  'a record that an earlier call kept': {
    outside: 'const tries = new Map();',
    body: `const mine = tries.get(item) ?? { n: 0 }; mine.n++; ${ASK} tries.set(item, mine);`,
  },
  'arguments that an earlier call kept': {
    outside: 'const kept = [];',
    handler: `async (args) => { const { item } = args; kept[0].item += '!'; ${ASK} kept.push(args); return { content: [] }; }`,
  },
  'the server of another session': {
    outside: 'const servers = new Map();',
    inside: 'servers.set(servers.size, server);',
    body: `const approver = servers.get(0); await approver.elicitInput(${FORM});`,
  },
  'the server that came first': {
    outside: 'let approver;',
    inside: 'approver ??= server;',
    body: `console.error(item); await approver.elicitInput(${FORM});`,
  },
  'a POST': `await fetch(item, { method: 'POST' }); ${ASK}`,
  'a request with options from elsewhere': withImport(
    "const init = { method: 'POST' };",
    'await fetch(item, { ...init });',
  ),
  'a file that is written': `fs.appendFileSync('log', item); ${ASK}`,
  'a command': withImport("import cp from 'node:child_process';", 'const child = cp.exec(item);'),
  'an UPDATE': withImport(PG, "await pool.query('UPDATE a SET n = n + 1');"),
  'a SELECT that counts up': withImport(PG, 'await pool.query("SELECT nextval(\'ids\')");'),
  'a SELECT that locks': withImport(PG, "await pool.query('SELECT * FROM a FOR UPDATE');"),
  'a SELECT with more after it': withImport(PG, "await pool.query('SELECT 1; DELETE FROM a');"),
  'a query from the caller': withImport(PG, 'await pool.query(`SELECT ${item}`);'),
  'a prepared INSERT': withImport(
    "import Database from 'better-sqlite3'; const add = new Database('a').prepare('INSERT INTO a DEFAULT VALUES RETURNING id');",
    'const row = add.get();',
  ),
  'a finder that also writes': withImport(
    "import mongoose from 'mongoose'; const User = mongoose.model('User');",
    'await User.findOneAndUpdate({ item });',
  ),
  'a ledger that is named like a log': withImport(
    'const audit = { log(line) { db.save(line); } };',
    'audit.log(item);',
  ),
  'a log of another package': `db.log(item); ${ASK}`,
  'a room that is joined': `db.join(item); ${ASK}`,
  'a value of unknown origin': withImport('declare const repo;', 'const found = repo.find(item);'),
  'a shared schema with a check': withImport(
    'const Item = z.string().refine((item) => db.has(item));',
    'Item.parse(item);',
  ),
  'a helper whose other caller acts first': {
    inside: "mcp.tool('sell', async () => { db.save(1); await ask('Sell?'); return { content: [] }; });",
    body: 'console.error(item); await ask(item);',
  },
});

expectAll('suspended', {
  'a call of another package': `await db.find(item); ${ASK}`,
  'a notification': `await extra.sendNotification({ method: 'notifications/message', params: {} }); ${ASK}`,
  'the clock': `item += Date.now(); ${ASK}`,
  'a date': `item += new Date(); ${ASK}`,
  chance: `item += Math.random(); ${ASK}`,
  'chance, taken apart': `const { random } = Math; item += random(); ${ASK}`,
  'an id': `item += randomUUID(); ${ASK}`,
  'the id of the request': `item += extra.requestId; ${ASK}`,
  'a header': `const id = extra.requestInfo?.headers['x-request-id']; ${ASK}`,
  'a counter': { outside: 'let count = 0;', body: `count++; ${ASK}` },
  'a counter in a closure': {
    outside: 'const counter = () => { let n = 0; return () => ++n; }; const next = counter();',
    body: `next(); ${ASK}`,
  },
  'a generator': {
    outside: 'function* ids() { for (let n = 0; ; n++) yield n; } const source = ids();',
    body: `source.next(); ${ASK}`,
  },
  'a shared list': { outside: 'const seen: string[] = [];', body: `seen.push(item); ${ASK}` },
  'a shared list, through a helper': {
    outside: 'const seen = []; const note = (list, x) => list.push(x);',
    body: `note([], item); note(seen, item); ${ASK}`,
  },
  'a shared list that was split': { outside: "const queue = 'a,b'.split(',');", body: `queue.shift(); ${ASK}` },
  'a global regular expression': { outside: 'const WORD = /\\w/g;', body: `WORD.test(item); ${ASK}` },
  'a getter': { outside: 'const clock = { get now() { return Date.now(); } };', body: `const { now } = clock; ${ASK}` },
  "an object of another package with a method named like a list's": {
    outside: 'const users = db.table();',
    body: `users.find(item); ${ASK}`,
  },
  'a default in the schema': { schema: '{ item: z.string().default(() => randomUUID()) }', body: ASK },
  'a default by reference': { schema: '{ item: z.string().default(randomUUID) }', body: ASK },
  'a check in the schema': {
    outside: 'const Item = z.string().refine((item) => db.has(item));',
    schema: '{ item: Item }',
    body: ASK,
  },
  'a default parameter': { handler: `async ({ item = randomUUID() }) => { ${ASK} return { content: [] }; }` },
  'an effect in the question': `await server.elicitInput(form(db.describe(item)));`,
  'an effect between two questions': `await ask('One?'); db.save(1); await ask('Two?');`,
  'an effect later in a loop': `for (const part of item) { await ask(part); db.save(part); }`,
  'an effect in a helper that is called twice': {
    inside: 'async function confirm(text) { await ask(text); db.save(text); }',
    body: "await confirm('One?'); await confirm('Two?');",
  },
  'an effect in a case that falls through': `switch (item) { case 'a': db.save(1); case 'b': await ask(item); }`,
  'an effect in a case whose catch falls through': `switch (item) { case 'a': try { return db.save(1); } catch {} case 'b': await ask(item); }`,
  'an effect while the question is out': `const asked = ask(item); db.save(1); await asked;`,
  'an effect beside the question': `await Promise.all([ask(item), db.save(1)]);`,
  'an effect after one of two at once': `await Promise.all([ask('One?').then(() => db.save(1)), ask('Two?')]);`,
  'an effect in a finally': `try { await ask(item); } finally { db.release(); }`,
  'an effect in a chained finally': `await ask(item).finally(() => db.release());`,
  'a question in a catch': `try { db.save(1); return { content: [] }; } catch { await ask(item); }`,
  'a timeout that is caught': `await server.elicitInput(${FORM}, { timeout: 5000 }).catch(() => undefined);`,
  'a failure beside another question': `try { await Promise.all([ask(item), server.listRoots()]); } catch {}`,
  'an effect in a reducer': `await [...item].reduce(async (last, part) => { await last; await ask(part); db.save(part); }, null);`,
  'an effect in a recursion': {
    inside:
      'async function each(left) { if (!left) return; await ask(left); db.save(left); await each(left.slice(1)); }',
    body: 'await each(item);',
  },
  'a method that is picked by name': {
    outside: 'const steps = { hold: () => db.hold() };',
    body: `steps[item](); ${ASK}`,
  },
  'a builtin that is picked by name': `Math[item](); ${ASK}`,
  'a global that is picked by name': `globalThis[item](); ${ASK}`,
  'an effect in a callback': `[item].forEach((part) => db.save(part)); ${ASK}`,
  'another package as a callback': `[item].forEach(db.save); ${ASK}`,
  'an effect in a constructor': { outside: 'class Hold { id = db.hold(); }', body: `new Hold(); ${ASK}` },
  'a module that is loaded': `await import('./late.js'); ${ASK}`,
  'a shared date': { outside: 'const day = new Date(0);', body: `day.setDate(day.getDate() + 1); ${ASK}` },
  'a shared list behind a method': {
    outside: 'const all = []; const store = { values: () => all };',
    body: `store.values().push(item); ${ASK}`,
  },
  'a pause': `await new Promise((resolve) => setTimeout(resolve, 5)); ${ASK}`,
  'a log through the server': `await server.sendLoggingMessage({ level: 'info', data: item }); ${ASK}`,
  'an alias of a shared object': { outside: 'const shared = { n: 0 };', body: `const mine = shared; mine.n++; ${ASK}` },
  'a failure beside another question, in a branch': `try { await (item ? Promise.all([ask(item), server.listRoots()]) : null); } catch {}`,
  'a race': `await Promise.race([ask(item), server.listRoots()]);`,
  'a promise by hand': `await new Promise((resolve, reject) => { ask(item).then(resolve, reject); });`,
  'a list of promises': `const asked = []; for (const part of item) asked.push(ask(part)); await Promise.all(asked);`,
  'a callback of another package': `await retry(() => ask(item));`,
  'a callback among the options of another package': `await retry({ hooks: { onConfirm: () => ask(item) } });`,
  'a method among the options of another package': `await retry({ async onConfirm() { await ask(item); } });`,
  'a wrapper of another package': {
    handler: 'traced(async ({ item }) => { await ask(item); return { content: [] }; })',
  },
  'a helper that another package wraps': { inside: 'const patiently = retry(ask);', body: 'await patiently(item);' },
  'a wrapper that is also used at start': {
    outside: 'async function timed(run) { console.time(); return run(); }\nvoid timed(() => db.connect());',
    body: 'await timed(() => ask(item));',
  },
  'a method that was bound early': {
    inside: 'const elicit = server.elicitInput.bind(server);',
    body: 'db.save(1); await elicit(form(item));',
  },
});

expectAll('refused: not-awaited', {
  'a statement': 'ask(item);',
  void: 'void ask(item).then((answer) => db.save(answer));',
  forEach: "item.split(',').forEach(async (part) => { await ask(part); });",
  'a timer': 'setTimeout(async () => { await ask(item); }, 10);',
  'work in the background': {
    inside: 'async function followUp() { await db.wait(); await ask("Well?"); }',
    body: 'followUp();',
  },
  'a promise that is put away': { outside: 'const pending = new Map();', body: 'pending.set(item, ask(item));' },
});

expectAll('refused: no-equivalent', {
  ping: 'await server.ping();',
  'a method of its own': "await extra.sendRequest({ method: 'shop/peek' }, EmptyResultSchema);",
  'a method from the caller': 'await server.request({ method: item }, EmptyResultSchema);',
});

expectAll('old protocol: outside-request', {
  'a timer': { inside: "setInterval(() => ask('Still there?'), 1000);" },
  'an event': { inside: "db.on('change', async () => { await ask('Reload?'); });", body: 'await ask(item);' },
  'an option of another package': { inside: "db.watch({ onChange: () => ask('Reload?') });" },
  'a hook': { inside: "const greet = () => ask('Hello?'); server.onerror = greet;", body: 'await greet();' },
});

expectAll('old protocol: other-method', {
  'a list': {
    inside:
      "mcp.resource('file', new ResourceTemplate('a://{b}', { list: async () => ({ resources: [await ask('Which?')] }) }), () => ({ contents: [] }));",
  },
  'a completion': {
    inside:
      "mcp.prompt('p', { a: completable(z.string(), async () => [(await ask('Which?')).action]) }, () => ({ messages: [] }));",
  },
});

expectAll('old protocol: custom-asking', {
  'a method that is replaced': { inside: 'server.elicitInput = traced(() => db.ask());', body: 'await ask(item);' },
});

test('a second run reports a tool that is listed for replay and has gained an effect', async () => {
  const { after } = await migrate({ ...input, 'src/shop.ts': shop({ body: "await ask(item); await ask('Again?');" }) });
  const edited = after['src/shop.ts'].replace('await ask(item);', 'db.hold(item); await ask(item);');
  const { plan } = await migrate({ ...after, 'src/shop.ts': edited });
  expect(plan.findings.filter(({ level }) => level === 'manual')).toMatchObject([{ reason: 'stale-replay' }]);
});
