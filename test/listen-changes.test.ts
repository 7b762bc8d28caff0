// Where each spelling of a change or a log is published or sent, and to whom.
import { expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { migrate } from './support/projects.js';

const { input } = fixture('handshake/over-http');
const OPEN = input['src/index.ts'];
const KEYED = fixture('notifications/per-caller').input['src/index.ts'];
const STDIO = fixture('notifications/subscription-test').input['src/index.ts'];

const withStore = (broadcast: string, helpers = '') =>
  OPEN.replace('const app =', 'const servers = {};\nconst app =')
    .replace('const created', 'const mine = createServer();\n    const created')
    .replace('createServer().connect', 'mine.connect')
    .replace('void sessions.set(id, created)', '{ sessions.set(id, created); servers[id] = mine; }')
    .replace('app.listen', `${helpers}\napp.post('/deployed', async (req) => { ${broadcast} });\napp.listen`);

const EACH = 'for (const one of Object.values(servers)) one.sendToolListChanged();';
const HELPERS = `
const mine = (user) => Object.values(servers).filter((one) => one.user === user);
const isIdle = () => sessions.size === 0;
let version = 0;`;
const TELL_ALL = `function tellAll() { ${EACH} }`;
const PUBLISH = "changeBus.publish({ kind: 'tools_list_changed' });";

const serverWith = (outside: string, inside: string) => `
import { EventEmitter } from 'node:events';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { SubscribeRequestSchema } from '@modelcontextprotocol/sdk/types.js';
${outside}
export function createServer() {
  const mcp = new McpServer({ name: 'shop', version: '1.0.0' }, { capabilities: { logging: {} } });
  const { server } = mcp;
  ${inside}
  return mcp;
}
`;

const onSubscribe = (code: string) =>
  `server.setRequestHandler(SubscribeRequestSchema, ({ params: { uri } }) => { ${code} return {}; });`;
const tool = (code: string, parameter = '') =>
  `mcp.tool('a', async (${parameter}) => { ${code} return { content: [] }; });`;
const WATCH = `const watched = new Set(); ${onSubscribe('watched.add(uri);')}`;
const CHANGE = "server.sendResourceUpdated({ uri: 'a://b' })";
const ALL = 'const all = new Set(); setInterval(() => all.forEach((one) => one.sendToolListChanged()), 9);';
const LEAVE = 'server.onclose = () => void all.delete(mcp);';
const NEWS = 'const news = new EventEmitter();';
const listening = (listener: string) =>
  `const tell = ${listener}; news.on('a', tell); server.onclose = () => void news.off('a', tell);`;
const tellEach = (key: string) =>
  `const subs = new Map(); function tell(uri, user) { for (const one of subs.get(${key}) ?? []) void one.sendResourceUpdated({ uri }); }`;
const joinBy = (key: string) =>
  onSubscribe(`if (!subs.has(${key})) subs.set(${key}, new Set()); subs.get(${key}).add(server);`);

const manualOf = ({ findings }) => findings.flatMap(({ level, reason }) => (level === 'manual' ? reason : []));

async function migrated(host: string, outside: string, inside: string) {
  const { plan, after } = await migrate({
    ...input,
    'src/index.ts': host,
    'src/server.ts': serverWith(outside, inside),
  });
  const second = await migrate(after);
  expect(second.changed).toEqual({});
  expect(manualOf(second.plan)).toEqual(manualOf(plan));
  return { code: after['src/index.ts'] + after['src/server.ts'], manual: manualOf(plan), after };
}

test.each([
  ['to its own session, with no credentials', OPEN, '', tool(`await ${CHANGE};`), 'all'],
  ['to its own session, behind a key', KEYED, '', tool(`await ${CHANGE};`), 'caller'],
  [
    'to its own session, behind a header that has no known name',
    KEYED.replace("'x-api-key'", 'process.env.HEADER'),
    '',
    tool(`await ${CHANGE};`),
    'unheard',
  ],
  [
    'that the caller of a function tests',
    OPEN,
    'const tell = (one, uri) => one.sendResourceUpdated({ uri });',
    WATCH + tool("if (watched.has('a://b')) await tell(server, 'a://b');"),
    'all',
  ],
  [
    'of a subscription that may be passed over',
    OPEN,
    '',
    `const watched = new Set(); ${onSubscribe("if (uri !== 'a://b') watched.add(uri);")}` +
      tool(`if (watched.has('a://b')) await ${CHANGE};`),
    'caller, server for each listen',
  ],
  ['in a hook', OPEN, '', 'server.oninitialized = () => { mcp.sendToolListChanged(); };', ''],
  ['to a set of all servers', KEYED, ALL, `all.add(mcp); ${LEAVE}`, 'all'],
  ['to a set of some servers', KEYED, ALL, `if (process.env.A) all.add(mcp); ${LEAVE}`, 'server for each listen'],
  ['to the subscribers of its URI', KEYED, tellEach('uri'), joinBy('uri') + tool("tell('a://b');"), 'all'],
  [
    'to the subscribers of one user',
    KEYED,
    tellEach('user'),
    joinBy("'ann'") + tool("tell('a://b', 'ann');"),
    'server for each listen',
  ],
  [
    'of an emitter',
    KEYED,
    NEWS,
    WATCH + listening('(uri) => { if (watched.has(uri)) void server.sendResourceUpdated({ uri }); }'),
    'all',
  ],
  [
    'of an emitter, for one user',
    KEYED,
    NEWS,
    `const me = 1; ${listening(`(to) => { if (to === me) void ${CHANGE}; }`)}`,
    'server for each listen',
  ],
  [
    'of a watcher that subscribing starts',
    OPEN,
    "import { watch } from 'node:fs';",
    onSubscribe('watch(uri, () => server.sendResourceUpdated({ uri }));'),
    'server for each listen',
  ],
  [
    'to a store, by its keys',
    withStore('for (const id of Object.keys(servers)) servers[id].sendToolListChanged();'),
    '',
    '',
    'all',
  ],
  [
    'to a store, by its values',
    withStore('Object.values(servers).forEach((one) => one.sendToolListChanged());'),
    '',
    '',
    'all',
  ],
  [
    'to a part of a store',
    withStore('Object.values(servers).filter((one) => one.isAdmin).forEach((one) => one.sendToolListChanged());'),
    '',
    '',
    'unheard',
  ],
  ...[
    ['by a function that picks', 'for (const one of mine(req.user)) one.sendToolListChanged();'],
    ['that is made only while a session is open', `if (!sessions.size) return; version++; ${EACH}`],
    ['that throws with no session', `if (!sessions.size) throw new Error('Nobody'); ${EACH}`],
    ['by a count that a function gives', `if (isIdle()) return; ${EACH}`],
    ['by a count in a variable', `const open = sessions.size; if (open < 2) return; ${EACH}`],
    ['once for each session', `for (const _ of sessions) { ${EACH} }`],
    ['from a timer that needs a session', 'if (sessions.size) setTimeout(tellAll, 9);', TELL_ALL],
    [
      'from an event that needs a session',
      "if (isIdle()) return; process.emit('news');",
      `${TELL_ALL} process.on('news', tellAll);`,
    ],
  ].map(([title, code, more = '']) => [`to a store, ${title}`, withStore(code, HELPERS + more), '', '', 'unheard']),
])('a change %s', async (_title, host, outside, inside, expected) => {
  const { code, manual } = await migrated(host, outside, inside);
  const signs = { all: 'changeBus.publish', caller: 'changesOf(', 'server for each listen': 'createListenHandler' };
  const found = Object.entries(signs).flatMap(([name, sign]) => (code.includes(sign) ? name : []));
  expect([...found, ...manual].join(', ')).toBe(expected);
});

test.each([
  ['await Promise.all([...Object.values(servers)].map((one) => one.sendToolListChanged())); HERE'],
  ['await Promise.allSettled(Array.from(Object.values(servers), (one) => one.sendToolListChanged())); HERE'],
  [`HERE if (Object.keys(servers).length === 0) return; ${EACH}`],
  [`if (Object.keys(servers).length !== 0) { ${EACH} } HERE`],
  ['if (sessions.size) { tellAll(); } HERE', TELL_ALL],
  [`if (req.query.count) { if (!sessions.size) return; return; } ${EACH} HERE`],
])('a broadcast is published once, whatever sessions are open: %s', async (broadcast, helpers = '') => {
  const { code, manual } = await migrated(withStore(broadcast.replace(/HERE | HERE/, ''), helpers), '', '');
  expect(code).toContain(broadcast.replace('HERE', PUBLISH));
  expect(code.split(PUBLISH)).toHaveLength(2);
  expect(manual).toEqual([]);
});

test('a change stays unheard, beside one that is published, until its owner publishes it', async () => {
  const some = 'for (const one of mine(req.user)) one.sendToolListChanged();';
  const { manual, after } = await migrated(withStore(`${EACH} version++; ${some}`, HELPERS), '', '');
  expect(manual).toEqual(['unheard']);
  const mended = { ...after, 'src/index.ts': after['src/index.ts'].replace(some, some + PUBLISH) };
  expect(manualOf((await migrate(mended)).plan)).toEqual([]);
});

test.each([
  [
    'a change that the set-up sends too is published by the call alone',
    OPEN,
    'function refresh(one) { one.sendResourceListChanged(); }',
    `refresh(mcp); ${tool('refresh(mcp);')}`,
    "refresh(mcp); changeBus.publish({ kind: 'resources_list_changed' }); return { content",
  ],
  [
    'an early exit lets a new client on',
    STDIO,
    '',
    `${WATCH} async function tell(uri) { if (!uri || !watched.has(uri)) return; await ${CHANGE}; } ${tool("await tell('a');")}`,
    'if (!uri || (!watched.has(uri) && !hasModernClient(server))) return;',
  ],
  [
    'a test that decides on more than the change stays',
    STDIO,
    'let sent = 0;',
    WATCH + tool(`if (watched.has('a://b')) { sent++; await ${CHANGE}; }`),
    'serveStdioWithSubscriptions(createServer, { serve: serveStdio })',
  ],
  [
    'the context takes the place of the server',
    STDIO,
    "async function note(one: McpServer, data: string) { await one.sendLoggingMessage({ data, level: 'info' }); }",
    tool("await note(mcp, 'x');"),
    "note(ctx: ServerContext, data: string) { await ctx.mcpReq.log('info', data); }",
  ],
  [
    'a `notify` that is handed on keeps to the level',
    STDIO,
    "const logTo = (send) => (data) => send({ method: 'notifications/message', params: { level: 'info', data } });",
    tool("logTo(sendNotification)('x');", '{ sendNotification }'),
    'withLogLevels(',
  ],
  [
    "a log's session id stays an argument",
    OPEN,
    '',
    tool("await server.sendLoggingMessage({ level: 'info', data: 'x' }, extra.sessionId);", 'extra'),
    "sendLog(server, extra, { level: 'info', data: 'x' }, extra.sessionId)",
  ],
])('%s', async (_title, host, outside, inside, expected) => {
  const { code, manual } = await migrated(host, outside, inside);
  expect(code).toContain(expected);
  expect(manual).toEqual([]);
});

test('a change that many chains of calls lead to is published once', async () => {
  const layers = Array.from({ length: 30 }, (_, n) => `function tell${n + 1}(one) { tell${n}(one); tell${n}(one); }`);
  const outside = ["function tell0(one) { void one.sendResourceUpdated({ uri: 'a://b' }); }", ...layers].join('\n');
  const { code, manual } = await migrated(OPEN, outside, WATCH + tool("if (watched.has('a://b')) tell30(server);"));
  expect(code.match(/changeBus\.publish\(/g)).toHaveLength(1);
  expect(manual).toEqual([]);
});
