// Which spellings of a hook, a subscription or a timer an HTTP host can serve, and which it must not.
import { expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { migrate } from './support/projects.js';

const { input } = fixture('handshake/over-http');
const ONE_TRANSPORT = fixture('shared-server/timer-in-the-build').input['src/index.ts'];

const serverWith = (outside: string, inside: string) => `
import { EventEmitter } from 'node:events';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { ListPromptsRequestSchema, SetLevelRequestSchema, SubscribeRequestSchema } from '@modelcontextprotocol/sdk/types.js';
const say = (text) => ({ content: [{ type: 'text', text }] });
${outside}
export function createServer() {
  const mcp = new McpServer({ name: 'shop', version: '1.0.0' });
  const { server } = mcp;
  ${inside}
  return mcp;
}
`;

async function manualWork(server: string, host = input['src/index.ts'], options = {}) {
  const { plan, after } = await migrate({ ...input, 'src/index.ts': host, 'src/server.ts': server }, options);
  expect((await migrate(after, options)).changed).toEqual({});
  return plan.findings
    .filter(({ level }) => level === 'manual')
    .map(({ reason }) => reason)
    .sort()
    .join();
}

const WATCH = `const watched = new Set();
  server.setRequestHandler(SubscribeRequestSchema, ({ params }) => { watched.add(params.uri); return {}; });`;
const CHANGE = "server.sendResourceUpdated({ uri: 'a://b' })";

test.each([
  [
    'a name that is kept for the client',
    '',
    "let name; server.oninitialized = () => { name = server.getClientVersion().name; }; mcp.tool('a', () => say(name));",
    '',
  ],
  [
    'a name that is kept for the process',
    'let name;',
    "server.oninitialized = () => { name = server.getClientVersion().name; }; mcp.tool('a', () => say(name));",
    'kept-for-all',
  ],
  [
    'a name in an object of the process',
    'const seen = {};',
    'server.oninitialized = () => { seen.last = server.getClientVersion(); };',
    'kept-for-all',
  ],
  [
    'a name that is only logged',
    'let warm;',
    'server.oninitialized = () => { console.error(server.getClientVersion()); warm = true; };',
    '',
  ],
  [
    'a timer in a hook',
    '',
    'server.oninitialized = () => { setInterval(() => console.error(1), 9); };',
    'repeated-set-up',
  ],
  [
    'a question in a hook',
    '',
    'server.oninitialized = async () => { await server.createMessage({}); };',
    'old-protocol,outside-request',
  ],
  [
    'a handler that a hook sets',
    '',
    'server.oninitialized = () => server.setRequestHandler(ListPromptsRequestSchema, () => ({ prompts: [] }));',
    'late-handler,old-protocol',
  ],
  [
    'a log level',
    '',
    "let level = 0; server.setRequestHandler(SetLevelRequestSchema, () => { level = 1; return {}; }); mcp.tool('a', () => say(level));",
    '',
  ],
  [
    'a log level that a tool sets too',
    '',
    "let level = 0; server.setRequestHandler(SetLevelRequestSchema, () => { level = 1; return {}; }); mcp.tool('a', () => say(level++));",
    'held',
  ],
  [
    'subscriptions in a loop',
    '',
    `${WATCH} mcp.tool('a', async () => { for (const uri of watched) await server.sendResourceUpdated({ uri }); return say(''); });`,
    '',
  ],
  ['subscriptions in a result', '', `${WATCH} mcp.tool('a', () => say([...watched].join()));`, 'held'],
  [
    'subscriptions that decide a result',
    '',
    `${WATCH} mcp.tool('a', async () => { if (!watched.size) return say('no'); await ${CHANGE}; return say(''); });`,
    'held',
  ],
  [
    'a set of servers that closing prunes',
    'const all = new Set(); setInterval(() => all.forEach((one) => one.sendToolListChanged()), 9);',
    'all.add(mcp); server.onclose = () => void all.delete(mcp);',
    '',
  ],
  [
    'a set of servers that only a failure prunes',
    'const all = new Set(); setInterval(() => all.forEach((one) => one.server.sendToolListChanged().catch(() => all.delete(one))), 9);',
    'all.add(mcp);',
    'repeated-set-up',
  ],
  ['the latest server', 'let latest; setInterval(() => latest?.sendToolListChanged(), 9);', 'latest = mcp;', 'unheard'],
  [
    'the latest server, in a member',
    'const hub = {}; setInterval(() => hub.server?.sendToolListChanged(), 9);',
    'hub.server = server;',
    'unheard',
  ],
  [
    'an emitter',
    'const news = new EventEmitter();',
    `const tell = () => ${CHANGE}; news.on('a', tell); server.onclose = () => void news.off('a', tell);`,
    '',
  ],
  [
    'a timer that closing stops',
    '',
    'const timer = setInterval(() => console.error(1), 9); server.onclose = () => clearInterval(timer);',
    '',
  ],
  [
    'a timer that closing does not stop',
    '',
    'const timer = setInterval(() => console.error(1), 9); const other = setTimeout(() => {}, 9); server.onclose = () => clearTimeout(other);',
    'repeated-set-up',
  ],
])('%s', async (_title, outside, inside, expected) => {
  expect(await manualWork(serverWith(outside, inside))).toBe(expected);
});

test.each([
  [
    'keeps a name for the process',
    'let name;',
    'server.oninitialized = () => { name = server.getClientVersion().name; };',
    'kept-for-all',
  ],
  [
    'starts a timer',
    '',
    'server.oninitialized = () => { setInterval(() => console.error(1), 9); };',
    'repeated-set-up',
  ],
  [
    'starts a timer that announces',
    '',
    `server.oninitialized = () => { setInterval(() => ${CHANGE}, 9); };`,
    'repeated-set-up',
  ],
  ['only logs', '', "server.oninitialized = () => console.error('ready');", ''],
])('behind one transport, a hook that %s', async (_title, outside, inside, expected) => {
  const host = ONE_TRANSPORT.replace('{ server }', '{ createServer }').replace(
    'await server.',
    'await createServer().',
  );
  expect(await manualWork(serverWith(outside, inside), host)).toBe(expected);
});

test.each([
  [
    "the transport's id",
    'const notes = new Map();',
    "mcp.tool('a', () => say(notes.get(server.transport.sessionId)));",
    'keyed',
  ],
  ["the context's id", 'const notes = new Map();', "mcp.tool('a', (extra) => say(notes.get(extra.sessionId)));", ''],
  [
    'a variable that each session resets',
    'let count;',
    "count = 0; mcp.tool('a', () => say(count++));",
    'held,unknown-effect',
  ],
  [
    'an argument of the same name',
    '',
    "let count = 0; mcp.tool('a', {}, ({ sessionHandle }) => say(sessionHandle + count++));",
    'held',
  ],
])('a handle for state in %s', async (_title, outside, inside, expected) => {
  expect(await manualWork(serverWith(outside, inside), undefined, { sessionState: 'handle' })).toBe(expected);
});

test('no handle for what is filed when a session opens', async () => {
  const host = input['src/index.ts']
    .replace('{ createServer }', '{ createServer, roles }')
    .replace('void sessions.set(id, created)', "{ sessions.set(id, created); roles.set(id, req.header('role')); }");
  const server = serverWith(
    'export const roles = new Map();',
    "mcp.tool('a', (extra) => say(roles.get(extra.sessionId)));",
  );
  expect(await manualWork(server, host, { sessionState: 'handle' })).toContain('keyed');
});

test('a call is held where a hook applies the roots without waiting', async () => {
  const { input: files } = fixture('handshake/roots');
  const server = files['src/server.ts'].replace(/await sleep\(30\);\n(.*)/, 'sleep(30).then(() => { $1 });');
  expect((await migrate({ ...files, 'src/server.ts': server })).after['src/index.ts']).toContain('settleMs');
});
