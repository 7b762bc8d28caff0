// Which rewrite each spelling of a question gets. Returning one after an effect would run that twice.
import { describe, expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { migrate } from './support/projects.js';

const { input } = fixture('questions/suspended-over-http');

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

const RATES =
  'export let rate = 1;\nsetInterval(() => rate++, 1000);\nexport const TRIES = 3, WAIT = 5 * 60_000, SIZES = [1, 2];\n';
const FORM = "{ message: item, requestedSchema: { type: 'object', properties: {} } }";
const ASK = `const { action } = await server.elicitInput(${FORM});`;

async function findingsOf(shape: Shape | string) {
  const source = shop(typeof shape === 'string' ? { body: shape } : shape);
  return (await migrate({ ...input, 'src/shop.ts': source, 'src/rates.ts': RATES })).plan.findings;
}

async function rewriteOf(shape: Shape | string) {
  const findings = await findingsOf(shape);
  const reasons = findings.filter(({ transform }) => transform === 'questions').map(({ reason }) => reason);
  if (findings.some(({ reason }) => reason === 'old-protocol')) return `old protocol: ${reasons[0]}`;
  if (/^(not-awaited|no-equivalent)$/.test(reasons[0])) return `refused: ${reasons[0]}`;
  if (reasons[0] === 'not-asked')
    return reasons.includes('refused') || reasons.includes('suspended') ? '' : 'not asked';
  return ['suspended', 'carried', 'returned'].find((rewrite) => reasons.includes(rewrite));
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

expectAll('returned', {
  'a URL': "await server.elicitInput({ mode: 'url', message: item, url: 'https://example.com', elicitationId: 'a' });",
  'a long timeout from another file, in a try': {
    outside: "import { WAIT } from './rates.js';",
    body: `try { await server.elicitInput(${FORM}, { timeout: WAIT }); } catch {}`,
  },
  'parameters from elsewhere': 'await server.elicitInput(JSON.parse(item));',
  'sampling with tools': 'await server.createMessage({ messages: [], maxTokens: 9, tools: [] });',
  'two in one list': `const [reply, { roots }] = await Promise.all([server.elicitInput(${FORM}), server.listRoots()]);`,
});

expectAll('carried', {
  'a helper that is called twice': {
    inside: 'const relay = (text) => ask(text);',
    body: "await relay('One?'); await ask('Two?');",
  },
  'two questions': `await ask('One?'); await ask('Two?');`,
  'a loop': `const seen: string[] = []; for (const part of item.split(',')) seen.push((await ask(part)).action);`,
  'a recursion': {
    inside: "async function insist() { if ((await ask('Sure?')).action === 'decline') await insist(); }",
    body: 'await insist();',
  },
  'two at once': `await Promise.all([ask('One?'), ask('Two?')]);`,
  'two at once, in a try': `try { await Promise.all([ask('One?'), ask('Two?')]); } catch {}`,
  'two in one list, after a read': `item = fs.readFileSync(item, 'utf8'); const [a, b] = await Promise.all([server.elicitInput(${FORM}), server.elicitInput(${FORM})]);`,
  'a map': `await Promise.all(item.split(',').map((part) => ask(part)));`,
  'a timeout that ends the call': `await server.elicitInput(${FORM}, { timeout: 5000 });`,
  'a read between two questions': `await ask('One?'); await ask(fs.readFileSync(item, 'utf8'));`,
});

expectAll('suspended', {
  'a handler that may be called through its registration': {
    inside:
      "const gift = mcp.tool('gift', () => ({ content: [] })); mcp.tool('again', (extra) => gift.handler(extra));",
    body: ASK,
  },
  'a helper beside a question': `const [a, b] = await Promise.all([ask('One?'), server.listRoots()]);`,
  'two waits in one statement': "const both = [await ask('One?'), await ask('Two?')];",
  'an effect after the answer, in a map': `await Promise.all([...item].map(async (part) => { await ask(part); db.save(part); }));`,
  'an effect before a map': `db.save(1); await Promise.all([...item].map((part) => ask(part)));`,
  'a question in a finally': `try { await server.listRoots(); } finally { await ask(item); }`,
  'a timeout that a try catches': `try { await server.elicitInput(${FORM}, { timeout: 5000 }); } catch {}`,
  'sampling that may have tools': 'await server.createMessage(JSON.parse(item));',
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

expectAll('returned', READS);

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
  'a POST in a request that was made before': withImport(
    "const order = new Request('https://shop.example', { method: 'POST' });",
    'await fetch(order);',
  ),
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
  'a notification': `await extra.sendNotification({ method: 'shop/reserved', params: {} }); ${ASK}`,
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
  'a getter': {
    outside: 'const clock = { get now() { return Date.now(); } };',
    body: `const { now } = clock; item += now; ${ASK}`,
  },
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

expectAll('not asked', {
  'a catch that logs': 'ask(item).then((answer) => db.save(answer)).catch(console.error);',
  'a second callback': 'void ask(item).then((answer) => db.save(answer), () => {});',
  'a try in the background': {
    inside:
      'async function followUp() { try { db.save(await ask("Well?")); } catch (error) { console.error(error); } }',
    body: 'void followUp();',
  },
  'a catch further up': {
    inside: 'async function followUp() { await ask("Well?"); db.save(1); }',
    body: 'followUp().catch(() => {});',
  },
  'roots with a fallback': {
    inside:
      'async function refresh() { try { db.save(await server.listRoots()); } catch { db.save([]); } db.flush(); }',
    body: 'void refresh();',
  },
  'a ping from a timer': 'setTimeout(() => { server.ping().catch(() => {}); }, 1000);',
});

test('a question that new clients can do without is no manual work', async () => {
  const findings = await findingsOf(`// mcp-migrate-ignore questions\nserver.elicitInput(${FORM}).catch(() => {});`);
  expect(findings.filter(({ level, reason }) => level === 'manual' || reason === 'refused')).toEqual([]);
});

expectAll('refused: not-awaited', {
  'a catch that goes ahead': 'ask(item).catch(() => db.save(item));',
  'work after the catch': 'ask(item).catch(console.error).then(() => db.save(item));',
  'a catch that throws again': 'server.listRoots().catch((error) => { throw error; });',
  'work after the try': {
    inside:
      'async function erase() { try { if ((await ask("Sure?")).action !== "accept") return; } catch {} db.save(0); }',
    body: 'void erase();',
  },
  'work after a helper that catches': {
    inside: `async function vetoes() { try { return (await ask("Sure?")).action !== "accept"; } catch {} }
      async function erase() { if (!(await vetoes())) db.save(0); }`,
    body: 'void erase();',
  },
  'a request that throws at once': "extra.sendRequest({ method: 'roots/list' }, EmptyResultSchema).catch(() => {});",
  'a try that does not wait': 'try { void server.listRoots(); } catch {}',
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

const SAMPLE = 'await server.createMessage({ messages: [], maxTokens: 9 })';

const ROUNDS: Record<string, Record<string, Shape | string>> = {
  none: {
    'ten turns': 'for (let n = 0; n < 10; n++) await ask(item);',
    'a short list': {
      outside: "const SIZES = ['s', 'm'] as const;",
      body: 'for (const size of SIZES) await ask(size);',
    },
    'constants of another file': {
      outside: "import { SIZES, TRIES } from './rates.js';",
      body: 'for (const size of SIZES) for (let n = 0; n < TRIES; n++) await ask(size);',
    },
    'a setting': {
      outside: 'const LIMITS = { tries: 3 };',
      body: 'for (let n = 0; n < LIMITS.tries; n++) await ask(item);',
    },
    'the head of a list': 'for (const row of (await db.all()).slice(0, 3)) await ask(row);',
    'a few tries': "let tries = 0; while (tries++ < 3) if ((await ask(item)).action === 'accept') break;",
    'a loop that ends with its question': 'for (const row of db.all()) if (row.due) { await ask(row); break; }',
    'many at once': 'await Promise.all(db.all().map((row) => ask(row)));',
    'a decision': '// mcp-migrate: within-round-limit\nfor (const row of db.all()) await ask(row);',
  },
  'many-rounds': {
    'an argument': 'for (let n = 0; n < Number(item); n++) await ask(item);',
    'an argument that is passed on': {
      inside: 'async function each(parts) { for (const part of parts) await ask(part); }',
      body: "await each(item.split(','));",
    },
    'a retry': "while (true) { const { action } = await ask(item); if (action !== 'cancel') break; }",
    'a retry with a flag':
      "let done = false; while (!done) { if ((await ask(item)).action === 'accept') done = true; }",
    'a retry until a name is free':
      'for (;;) { const { content } = await ask(item); if (!(await db.has(content.name))) break; }',
    'a retry by recursion': {
      inside: "async function insist() { if ((await ask('Sure?')).action === 'decline') await insist(); }",
      body: 'await insist();',
    },
  },
  'too-many-rounds': {
    'eleven turns': 'for (let n = 0; n <= 10; n++) await ask(item);',
    'two questions in each of six turns': 'for (let n = 0; n < 6; n++) { await ask(item); await ask(item); }',
    'nested loops': {
      inside: 'async function row() { for (const n of [1, 2, 3, 4]) await ask(`${n}`); }',
      body: 'for (const n of [1, 2, 3]) await row();',
    },
    'eleven in a row': 'await ask(item);'.repeat(11),
    'a list that grows': 'const rows = []; rows.push(...db.all()); for (const row of rows) await ask(row);',
    'found data, with a way out for the user':
      "for (const row of db.all()) if ((await ask(row)).action === 'cancel') break;",
    pages:
      "while (true) { const page = db.next(); if (!page) break; if ((await ask(page)).action === 'cancel') break; }",
    'a cursor':
      "let cursor = db.first(); while (cursor) { if ((await ask(item)).action === 'cancel') break; cursor = db.next(); }",
    'a bound that changes': {
      outside: "import { rate } from './rates.js';",
      body: 'for (let n = 0; n < rate; n++) await ask(item);',
    },
    'a bound from the environment': 'for (let n = 0; n < Number(process.env.TRIES ?? 3); n++) await ask(item);',
    'a counter that is set back': 'for (let n = 0; n < 3; n++) { await ask(item); if (db.more()) n = 0; }',
    'until the model stops': `while (true) { const reply = ${SAMPLE}; if (reply.stopReason !== 'toolUse') break; }`,
    'a walk of a tree': {
      inside: 'async function visit(node) { await ask(node.name); if (node.next) await visit(node.next); }',
      body: 'await visit(db.root());',
    },
  },
};

describe.each(Object.entries(ROUNDS))('rounds: %s', (expected, shapes) =>
  test.each(Object.entries(shapes))('%s', async (_title, shape) => {
    const found = (await findingsOf(shape)).find(({ reason }) => reason.endsWith('many-rounds'));
    expect(found?.reason ?? 'none').toBe(expected);
  }),
);

test('a second run still reports a loop that it returned from', async () => {
  const body = `for (let n = 0; n < 12; n++) ${SAMPLE};`;
  const { after } = await migrate({ ...input, 'src/shop.ts': shop({ body }) });
  expect((await migrate(after)).plan.findings.filter(({ level }) => level === 'manual')).toMatchObject([
    { reason: 'too-many-rounds' },
  ]);
});

test('a question that is added to a migrated handler is carried with the one that was there', async () => {
  const { after } = await migrate({ ...input, 'src/shop.ts': shop({ body: ASK }) });
  const edited = after['src/shop.ts'].replace('db.save(item);', "await extra.mcpReq.elicitInput(form('Again?'));\n$&");
  const again = (await migrate({ ...after, 'src/shop.ts': edited })).after;
  expect(again['src/shop.ts']).toContain('nextKey(extra, ');
  expect(again['src/index.ts']).toContain('carryAnswers(');
});

test.each([
  ['await db.queue(job);', true],
  ['db.save(JSON.stringify({ job }));', false],
])('a function that asks may run within another call after %s: %s', async (use, isReported) => {
  const inside = "const job = () => server.elicitInput(form('Sure?'));";
  const findings = await findingsOf({ inside, body: `db.save(item); await job(); ${use}` });
  expect(findings.some(({ level }) => level === 'manual')).toBe(isReported);
});
