import { describe, expect, test } from 'vitest';
import { INITIALIZE } from './support/clients.js';
import { fixture } from './support/fixtures.js';
import { post } from './support/http.js';
import { installed, typeErrors } from './support/install.js';
import { serverWith, withExported, type Spelling } from './support/no-sdk.js';
import { migrate } from './support/projects.js';

const ID = "req.headers['mcp-session-id'] as string | undefined";
const REFUSE = 'return void res.writeHead(404).end();';
const MINT = "const id = crypto.randomUUID(); res.setHeader('Mcp-Session-Id', id);";

const SET: Spelling = {
  top: 'const sessions = new Set<string>();',
  open: `${MINT} sessions.add(id);`,
  front: `const sid = ${ID};
  if (message.method !== 'initialize' && (!sid || !sessions.has(sid))) ${REFUSE}`,
};

const MAP: Spelling = {
  top: 'const sessions = new Map<string, { seenAt: number; calls: number; client: string }>();',
  open: `${MINT} sessions.set(id, { seenAt: Date.now(), calls: 0, client: params.clientInfo.name });`,
};

const inSession = (code: string) => `if (message.method !== 'initialize') {
    const session = sessions.get(String(req.headers['mcp-session-id']));
    if (!session) ${REFUSE}
    ${code}
  }`;

const SERVED: Record<string, Spelling> = {
  'a test beside the one for the handshake': SET,
  'a flag for the handshake': {
    ...SET,
    front: `const isOpening = message.method === 'initialize';
  const sid = ${ID};
  if (!isOpening) {
    if (typeof sid !== 'string') return void res.writeHead(400).end();
    if (!sessions.has(sid.trim())) ${REFUSE}
  }`,
  },
  'the work under the test': {
    ...SET,
    front: `const sid = ${ID};`,
    answer: `if (message.method === 'initialize' || (sid && sessions.has(sid))) {
    send(res, message.id, dispatch(message, req, res));
  } else {
    res.writeHead(404).end();
  }`,
  },
  'the handshake behind the test': {
    top: SET.top,
    front: `const sid = ${ID};`,
    answer: `if (sid && sessions.has(sid)) {
    send(res, message.id, dispatch(message, req, res), { 'Mcp-Session-Id': sid });
  } else if (message.method === 'initialize') {
    ${SET.open}
    send(res, message.id, dispatch(message, req, res));
  } else {
    res.writeHead(404).end();
  }`,
  },
  'a handshake that refuses an id': {
    ...SET,
    front: `const sid = ${ID};
  if (message.method === 'initialize') {
    if (sid) return void res.writeHead(400).end();
  } else if (!sid || !sessions.has(sid)) ${REFUSE}`,
  },
  'a touch and an expiry': {
    ...MAP,
    front: inSession(`if (Date.now() - session.seenAt > 60_000) ${REFUSE}
    session.seenAt = Date.now();
    session.calls++;`),
  },
  'a function that looks the session up': {
    ...MAP,
    top: `${MAP.top}
function sessionOf(req: IncomingMessage) {
  const id = ${ID};
  if (!id) return null;
  return sessions.get(id);
}`,
    front: `if (message.method !== 'initialize' && !sessionOf(req)) ${REFUSE}`,
  },
  'a function that refuses': {
    ...SET,
    top: `${SET.top}
const HEADER = 'mcp-session-id';
function hasSession(request: IncomingMessage, response: ServerResponse): boolean {
  if (sessions.has(request.headers[HEADER] as string)) return true;
  response.writeHead(404).end();
  return false;
}`,
    front: "if (message.method !== 'initialize' && !hasSession(req, res)) return;",
  },
  'a class of sessions': {
    top: `class Sessions {
  private readonly open: Record<string, number> = {};
  create() {
    const id = crypto.randomUUID();
    this.open[id] = Date.now();
    return id;
  }
  knows(id: string | undefined) {
    return id !== undefined && id in this.open;
  }
}
const sessions = new Sessions();`,
    open: "res.setHeader('Mcp-Session-Id', sessions.create());",
    front: `if (message.method !== 'initialize' && !sessions.knows(${ID})) ${REFUSE}`,
  },
  'an id that is logged and sent back': {
    ...SET,
    front: `${SET.front}
  if (!message.id) console.error(message.method, sid);`,
    answer: "send(res, message.id, dispatch(message, req, res), { ...(sid ? { 'Mcp-Session-Id': sid } : {}) });",
  },
  'a flag that the handshake is over': {
    top: 'const sessions = new Map<string, { isReady: boolean }>();',
    open: `${MINT} sessions.set(id, { isReady: true });`,
    front: inSession(`if (!session.isReady) ${REFUSE}`),
  },
  'a check of the version': {
    ...SET,
    open: `if (params.protocolVersion !== '2025-11-25') return { error: { code: -32602, message: 'Version' } }; ${SET.open}`,
  },
  'a token that every request needs': {
    ...SET,
    front: `if (req.headers.authorization === 'none') return void res.writeHead(401).end();
  ${SET.front}`,
  },
  'a token after the session': {
    ...SET,
    front: `${SET.front} if (req.headers.authorization === 'none') return void res.writeHead(401).end();`,
  },
  'a token that only calls need': {
    ...SET,
    front: `if (message.method === 'tools/call' && req.headers.authorization === 'none') return void res.writeHead(401).end(); ${SET.front}`,
  },
  'a list of methods that need no session': {
    ...SET,
    front: `if (!['initialize', 'ping'].includes(message.method) && !sessions.has(String(req.headers['mcp-session-id']))) ${REFUSE}`,
  },
  'a pattern of allowed methods': {
    ...SET,
    front: `if (!/^(initialize|tools.call)$/.test(message.method)) return void res.writeHead(403).end(); ${SET.front}`,
  },
  'a client name that is only logged': {
    ...SET,
    top: `${SET.top} let client = '';`,
    open: `client = params.clientInfo.name; ${SET.open}`,
    call: 'if (!params.name) console.error(client);',
  },
};

const TOKEN = "req.headers.authorization !== 'Bearer tea'";

const DECLINED: [string, string, Spelling][] = [
  ['handshake-guard', 'a token in the handshake', { ...SET, open: `if (${TOKEN}) return { error: {} }; ${SET.open}` }],
  [
    'handshake-guard',
    'a token before it',
    { ...SET, front: `if (${TOKEN} && message.method === 'initialize') return void res.end(); ${SET.front}` },
  ],
  [
    'handshake-guard',
    'a token that is checked earlier',
    {
      ...SET,
      front: `const isStranger = ${TOKEN}; if (message.method === 'initialize' && isStranger) return void res.end(); ${SET.front}`,
    },
  ],
  [
    'handshake-guard',
    'a function that throws',
    {
      ...SET,
      top: `${SET.top} function admit(r: IncomingMessage) { if (!r.headers.cookie) throw new Error(); }`,
      open: `admit(req); ${SET.open}`,
    },
  ],
  [
    'handshake-guard',
    'a token for those with no session',
    {
      ...SET,
      front: `const sid = ${ID}; if (!sid && ${TOKEN}) return void res.end(); if (sid && !sessions.has(sid)) ${REFUSE}`,
    },
  ],
  [
    'handshake-guard',
    'a list of clients',
    { ...SET, open: `if (params.clientInfo.name !== 'ours') return { error: {} }; ${SET.open}` },
  ],
  [
    'handshake-guard',
    'a session only for some',
    { ...SET, open: `${MINT} if (req.socket.remoteAddress === '::1') sessions.add(id);` },
  ],
  [
    'handshake-guard',
    'a store that a tool fills',
    {
      top: SET.top,
      call: `const sid = String(req.headers['mcp-session-id']);
      if (params.name === 'login') sessions.add(sid);
      if (!sessions.has(sid)) return { error: {} };`,
    },
  ],
  [
    'handshake-guard',
    'ids that are handed out beforehand',
    { front: SET.front, top: 'const sessions = new Set(process.argv);' },
  ],
  [
    'handshake-guard',
    'a session or else a token',
    {
      ...SET,
      front: `const isKnown = sessions.has(String(req.headers['mcp-session-id'])) || !(${TOKEN}); if (!isKnown) ${REFUSE}`,
    },
  ],
  [
    'handshake-guard',
    'a session as a short cut',
    {
      ...SET,
      top: `${SET.top} function admits(r: IncomingMessage, isSignedIn: boolean) { if (sessions.has(String(r.headers['mcp-session-id']))) return true; return isSignedIn; }`,
      front: `if (!admits(req, !(${TOKEN}))) ${REFUSE}`,
    },
  ],
  [
    'handshake-guard',
    'a list of methods that need a token',
    {
      ...SET,
      front: `if (['initialize'].includes(message.method) && ${TOKEN}) return void res.writeHead(401).end(); ${SET.front}`,
    },
  ],
  ...[
    '/^init/.test(message.method)',
    "message.method.startsWith('init')",
    "!message.method.startsWith('tools/')",
    "message.method !== 'tools/call'",
    '({ initialize: true } as Record<string, boolean>)[message.method]',
    'message.params.clientInfo',
  ].map((test): [string, string, Spelling] => [
    'handshake-guard',
    `a token where ${test}`,
    { ...SET, front: `if (${test} && ${TOKEN}) return void res.writeHead(400).end(); ${SET.front}` },
  ]),
  [
    'handshake-guard',
    'a ticket that is used up',
    {
      ...SET,
      top: `${SET.top} const tickets = new Set(process.argv);`,
      open: `if (!tickets.delete(req.url!)) return { error: {} }; ${SET.open}`,
    },
  ],
  ['handshake-state', 'the environment', { open: "process.env.TARGET = 'staging';" }],
  [
    'handshake-effect',
    'a folder',
    { top: "import fs from 'node:fs';", open: "const dir = fs.mkdtempSync('a'); console.error(dir);" },
  ],
  [
    'handshake-effect',
    'a result that is only logged',
    { top: "import { bill } from 'bill';", open: 'const receipt = bill(); console.error(receipt);' },
  ],
  [
    'handshake-input',
    'a parameter of its own',
    { ...SET, open: `if (params.token !== 'tea') return { error: {} }; ${SET.open}` },
  ],
  ['session-state', 'a refusal of any id', { front: `if (${ID}) return void res.writeHead(400).end();` }],
  [
    'handshake-state',
    'a variable of a function that is called once',
    {
      top: `function remember() { let last = ''; return { set: (name: string) => { last = name; }, get: () => last }; }
let kept: ReturnType<typeof remember>;`,
      front: 'kept ??= remember();',
      open: 'kept.set(params.clientInfo.name);',
      call: 'params.name = kept.get();',
    },
  ],
  [
    'old-transport',
    'replies on another stream',
    {
      top: 'const streams: ServerResponse[] = [];',
      front: "if (req.method === 'GET') return void streams.push(res.end('event: endpoint'));",
      answer: 'for (const stream of streams) stream.write(`data: ${JSON.stringify(dispatch(message, req, res))}`);',
    },
  ],
  [
    'session-check',
    'a check far from the request',
    {
      ...SET,
      top: `${SET.top} function within(id: string | undefined, run: () => void) { if (id && sessions.has(id)) run(); }`,
      answer: `within(${ID}, () => send(res, message.id, dispatch(message, req, res)));`,
      front: '',
    },
  ],
  ['session-state', 'a limit for each session', { ...MAP, front: inSession(`if (++session.calls > 9) ${REFUSE}`) }],
  ['session-state', 'a test of the client', { ...MAP, front: inSession(`if (session.client !== 'ours') ${REFUSE}`) }],
  ['session-state', 'a member that would throw', { ...MAP, front: inSession('console.error(session.client);') }],
  [
    'session-state',
    'a map by the id',
    {
      top: 'const notes: Record<string, string> = {};',
      call: "const sid = String(req.headers['mcp-session-id']); params.name = notes[sid] ??= params.name;",
    },
  ],
  [
    'session-state',
    'an id with a default',
    { top: 'declare function save(key: string): void;', call: `save((${ID}) ?? 'default');` },
  ],
  [
    'session-state',
    'a token or a session',
    { ...SET, front: `const sid = ${ID}; if (${TOKEN} || !sessions.has(sid ?? '')) ${REFUSE}` },
  ],
  [
    'handshake-state',
    'a variable',
    { top: "let client = '';", open: 'client = params.clientInfo.name;', call: 'params.name = client;' },
  ],
  [
    'handshake-state',
    'a member, set by a function',
    {
      top: 'const state = { isReady: false }; const ready = () => { state.isReady = true; };',
      open: 'ready();',
      call: 'if (!state.isReady) return { error: {} };',
    },
  ],
  ['handshake-effect', 'a connection', { top: "import { pool } from 'db';", open: 'void pool.connect();' }],
];

const own = ({ findings }) => findings.filter(({ transform }) => transform === 'no-sdk').map(({ reason }) => reason);

async function sessionAt(origin: string) {
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params: INITIALIZE });
  const response = await fetch(origin, { method: 'POST', headers: { 'content-type': 'application/json' }, body });
  return response.headers.get('mcp-session-id');
}

const results = [];

describe.each(['keep', 'drop'])('with --legacy %s', (legacy) => {
  test.each(Object.entries(SERVED).slice(0, legacy === 'drop' ? 10 : undefined))(
    'new clients get past %s',
    async (name, spelling) => {
      const { plan, after } = await migrate(serverWith(spelling), { legacy, only: ['no-sdk'] });
      expect(own(plan).filter((reason) => reason !== 'legacy-left')).toEqual([
        legacy === 'keep' ? 'served' : 'rejected',
      ]);
      results.push({ name, files: after });
      await withExported(after, async (origin) => {
        const call = { method: 'tools/call', params: { name: 'a' } };
        expect((await post('new', origin, {}, { method: 'server/discover' })).result.supportedVersions).toHaveLength(1);
        expect((await post('new', origin, {}, call)).result.resultType).toBe('complete');
        expect((await post('old', origin, {}, call)).result).toBeUndefined();
        if (legacy === 'drop') return expect((await post('old', origin, {})).error.code).toBe(-32022);
        const headers = { 'mcp-session-id': await sessionAt(origin) };
        expect((await post('old', origin, { headers }, call)).result).toEqual({
          content: [{ type: 'text', text: 'a' }],
        });
      });
    },
  );
});

const ofSessions = ({ findings }) =>
  findings.filter(({ transform }) => transform === 'http-sessions').map(({ reason }) => reason);

const KEPT = ['the handshake behind the test', 'a handshake that refuses an id', 'an id that is logged and sent back'];

test.each(Object.entries(SERVED))('the sessions go with %s, unless they are needed', async (name, spelling) => {
  const { plan, after } = await migrate(serverWith(spelling));
  expect(ofSessions(plan)).toEqual([KEPT.includes(name) ? 'kept' : 'removed']);
  results.push({ name, files: after });
  await withExported(after, async (origin) => {
    const id = await sessionAt(origin);
    expect(id !== null).toBe(KEPT.includes(name));
    const call = { method: 'tools/call', params: { name: 'a' } };
    const { result } = await post('old', origin, { headers: id ? { 'mcp-session-id': id } : {} }, call);
    expect(result).toEqual({ content: [{ type: 'text', text: 'a' }] });
    expect((await post('new', origin, {}, call)).result.resultType).toBe('complete');
  });
});

test.each<[string, string, Spelling, object?]>([
  ['session-limit', 'a limit', { ...SET, open: `if (sessions.size >= 3) return { error: {} }; ${SET.open}` }],
  [
    'session-limit',
    'a limit that evicts',
    { ...SET, open: `if (sessions.size > 3) sessions.delete([...sessions][0]); ${SET.open}` },
  ],
  [
    'kept',
    'a page that counts them',
    { ...SET, front: `if (req.url === '/up') return void res.end(String(sessions.size)); ${SET.front}` },
  ],
  [
    'kept',
    'a stream',
    {
      ...SET,
      front: `if (req.method === 'GET' && sessions.has(String(req.headers['mcp-session-id']))) return void res.write(':'); if (req.method !== 'POST') return; ${SET.front}`,
    },
  ],
  [
    'kept',
    'a download that has no other guard',
    {
      ...SET,
      front: `if (req.method === 'POST' && ${TOKEN}) return void res.writeHead(401).end(); ${SET.front} if (req.method === 'GET') return void res.end('secret');`,
    },
  ],
  [
    'kept',
    'a test that reads the id',
    SET,
    { 'test/a.test.ts': "import '../src/index.js';\nnew Headers().get('Mcp-Session-Id')!.trim();" },
  ],
])('reports %s for %s, and leaves old clients their sessions', async (reason, _, spelling, others) => {
  const { plan, after } = await migrate({ ...serverWith(spelling), ...others });
  expect([ofSessions(plan), own(plan)]).toEqual([[reason], ['served']]);
  expect(after['src/index.ts']).toContain('sessions.add(id)');
});

test('a guard that only requests in a session met applies to new clients, and still not to `initialize`', async () => {
  const front = `const sid = ${ID};
  if (sid) {
    if (!sessions.has(sid)) ${REFUSE}
    if (${TOKEN}) return void res.writeHead(401).end();
  } else if (message.method !== 'initialize') ${REFUSE}`;
  await withExported((await migrate(serverWith({ ...SET, front }))).after, async (origin) => {
    expect(await sessionAt(origin)).not.toBeNull();
    expect((await post('new', origin, {})).status).toBe(401);
    expect((await post('new', origin, { headers: { authorization: 'Bearer tea' } })).status).toBe(200);
  });
});

test('each of those results compiles', () => {
  const errors = typeErrors(results.map(({ files }) => ({ files, dir: installed(files) })));
  expect(results).not.toEqual([]);
  expect(results.flatMap(({ name }, index) => errors[index].map((error) => `${name}: ${error}`))).toEqual([]);
});

test.each(DECLINED)('reports %s for %s, and changes nothing', async (reason, _, spelling) => {
  const { plan, changed } = await migrate(serverWith(spelling), { only: ['no-sdk'] });
  expect({ reasons: own(plan), changed }).toEqual({ reasons: [reason], changed: {} });
});

test.each<[string, string, Spelling]>([
  ['a constant', "3600000, cacheScope: 'public'", { top: "const ALL = [{ name: 'a' }];", tools: 'ALL' }],
  [
    'a list that is filled at start',
    "3600000, cacheScope: 'public'",
    { top: "const all = new Map<string, object>(); all.set('a', { name: 'a' });", tools: '[...all.values()]' },
  ],
  ['the environment', "3600000, cacheScope: 'private'", { tools: "process.env.ADMIN ? [{ name: 'a' }] : []" }],
  ['a guard', "3600000, cacheScope: 'private'", { front: `if (${TOKEN}) return void res.end();` }],
  [
    'a key in the URL',
    "3600000, cacheScope: 'private'",
    { front: "if (!new URL(req.url!).searchParams.has('key')) return void res.end();" },
  ],
  ['the caller', "3600000, cacheScope: 'private'", { tools: "req.url === '/admin' ? [{ name: 'a' }] : []" }],
  ['a tool', "0, cacheScope: 'private'", { top: 'const all: object[] = [];', tools: 'all', call: 'all.push(params);' }],
  [
    'a timer',
    "0, cacheScope: 'private'",
    { top: "let all: object[] = []; setInterval(() => { all = [{ name: 'a' }]; }, 9);", tools: 'all' },
  ],
  ['a file', "0, cacheScope: 'private'", { top: "import fs from 'node:fs';", tools: "fs.readdirSync('.')" }],
])('a list that follows from %s gets ttlMs: %s', async (_, hint, spelling) => {
  const { after } = await migrate(serverWith(spelling), { only: ['no-sdk'] });
  expect(/'tools\/list': \{ ttlMs: (.*) \}/.exec(after['src/index.ts'])?.[1]).toBe(hint);
});

test('reports middleware that checks only the handshake', async () => {
  const { input } = fixture('no-sdk/express-guarded');
  const index = input['src/index.ts'].replace(
    "app.post('/mcp', requireToken,",
    `app.get('/admin', (req, res, next) => requireToken(req, res, next));
app.use((req, res, next) => (req.body.method === 'initialize' ? requireToken(req, res, next) : next()));
app.post('/mcp',`,
  );
  expect(own((await migrate({ ...input, 'src/index.ts': index })).plan)).toEqual(['handshake-guard']);
});

test("a dispatch in the SDK's fallback handler is no server of its own", async () => {
  const { plan } = await migrate({
    'package.json': '{ "name": "shop", "type": "module", "dependencies": { "@modelcontextprotocol/sdk": "^1.20.0" } }',
    'src/index.js': `import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
const server = new Server({ name: 'shop', version: '1' }, { capabilities: { tools: {} } });
server.fallbackRequestHandler = async ({ method }) => {
  if (method === 'initialize') return { protocolVersion: '2025-11-25', capabilities: {}, serverInfo: { name: 'shop' } };
  return method === 'tools/list' ? { tools: [] } : {};
};
await server.connect(new StdioServerTransport());
`,
  });
  expect(plan.findings.map(({ transform }) => transform)).toContain('serve-stdio');
  expect(own(plan)).toEqual([]);
});
