import { describe, expect, test } from 'vitest';
import { expressHost, outcomeOf } from './support/hosts.js';
import { post, withHost } from './support/http.js';
import { built, installed, typeErrors } from './support/install.js';
import { migrate } from './support/projects.js';

const KEYED = "if (req.header('x-key') !== 'k') return void res.status(401).end();\n  next();";
const open = (test: string, top = '') => ({ top, middleware: `if (${test}) return next();\n  ${KEYED}` });

/** Each lets `initialize` through with no key, and no call of a tool. */
const OPEN = {
  array: open('OPEN.includes(req.body.method)', "const OPEN = ['initialize', 'ping'];"),
  index: open("['initialize', 'ping'].indexOf(req.body.method) !== -1"),
  'set of constants': open(
    'OPEN.has(req.body?.method)',
    "const HELLO = 'initialize';\nconst OPEN: ReadonlySet<string> = new Set([HELLO, 'ping']);",
  ),
  'member of the settings': open(
    'settings.open.includes(req.body.method)',
    "const settings = { open: ['initialize', 'ping'] };",
  ),
  object: open('OPEN[req.body.method]', 'const OPEN: Record<string, boolean> = { initialize: true, ping: true };'),
  in: open('req.body.method in OPEN', 'const OPEN = { initialize: 1, ping: 1 };'),
  map: open('OPEN.get(req.body.method)', "const OPEN = new Map([['initialize', true], ['ping', true]]);"),
  prefixes: open("['initialize', 'notifications/'].some((start) => req.body.method.startsWith(start))"),
  chain: open("req.body.method === 'ping' || req.body.method === 'initialize'"),
  comparison: open("req.method === 'POST' && req.body.method === 'initialize'"),
  predicate: open('isInitializeRequest(req.body)'),
  pattern: open('/^(initialize|ping)$/.test(req.body.method)'),
  'pattern of one': open('/^initialize$/.test(req.body.method)'),
  batch: open(
    '[req.body].flat().every(isOpen)',
    "const OPEN = new Set(['initialize', 'ping']);\nconst isOpen = ({ method }: { method: string }) => OPEN.has(method);",
  ),
  'negated chain': {
    middleware: `const { method } = req.body;\n  if (method !== 'initialize' && method !== 'ping' && req.header('x-key') !== 'k') return void res.status(401).end();\n  next();`,
  },
  switch: {
    middleware: `switch (req.body.method) {\n    case 'initialize':\n    case 'ping':\n      return next();\n  }\n  ${KEYED}`,
  },
  'switch in a function': open(
    'isOpen(req.body.method)',
    "function isOpen(method: string) {\n  switch (method) {\n    case 'initialize':\n      return true;\n    default:\n      return false;\n  }\n}",
  ),
  schema: open(
    'Open.safeParse(req.body).success',
    "const Open = z.object({ method: z.enum(['initialize', 'ping']) });",
  ),
};

describe.concurrent('a list of open methods', () => {
  test.each(Object.entries(OPEN))('as %s lets a new client connect, and no more', async (_, parts) => {
    const { reasons, after } = await outcomeOf('method-lists', expressHost(parts));
    expect(reasons).toEqual(['extended']);
    expect((await migrate(after)).changed).toEqual({});
    const statuses = await withHost(built(after), (origin) =>
      Promise.all(
        ['server/discover', 'tools/list', 'subscriptions/listen'].map(
          async (method) => (await post('new', origin, {}, { method })).status,
        ),
      ),
    );
    expect(statuses).toEqual([200, 401, 401]);
  });

  test('compiles in each form', async () => {
    const projects = await Promise.all(
      Object.values(OPEN).map(async (parts) => {
        const { after: files } = await migrate(expressHost(parts));
        return { dir: installed(files), files };
      }),
    );
    expect(typeErrors(projects).flat()).toEqual([]);
  });
});

test.each([
  [
    "const read = (_req: unknown) => new Promise<{ method: string }>((resolve) => resolve(JSON.parse('{}')));",
    'await read(req)',
  ],
  ['', "res.locals.context.get('parsedBody')"],
])('a list is found however the body is read: %s %s', async (top, message) => {
  const end = `app.use(async (req, res, next) => {
  if (['initialize', 'ping'].includes((${message}).method)) return next();
  ${KEYED}
});`;
  expect((await outcomeOf('method-lists', expressHost({ top, end }))).reasons).toEqual(['extended']);
});

const allowing = (methods: string) =>
  `if (![${methods}].includes(req.body.method)) return void res.status(404).end();\n  next();`;
const UPDATES = "setInterval(() => void server.server.sendResourceUpdated({ uri: 'shop://stock' }), 1e6).unref();";

test.each([
  ['an allow-list', { middleware: allowing("'initialize', 'tools/call'") }, true],
  [
    'one that has subscriptions',
    { middleware: allowing("'initialize', 'resources/subscribe'"), inServer: UPDATES },
    true,
  ],
  [
    'one that keeps subscriptions out',
    { middleware: allowing("'initialize', 'tools/call'"), inServer: UPDATES },
    false,
  ],
  ['a list of guarded methods', open("!['initialize', 'tools/call'].includes(req.body.method)"), false],
])('`subscriptions/listen` on %s', async (_, parts, isAdded) => {
  const { code } = await outcomeOf('method-lists', expressHost(parts));
  expect(code).toMatch(/\['initialize', '[\w/]+', 'server\/discover'/);
  expect(code.includes("'server/discover', 'subscriptions/listen']")).toBe(isAdded);
});

test.each([
  [
    'a union',
    'not-extended',
    open(
      'OPEN.includes(req.body.method)',
      "type Method = 'initialize' | 'ping';\nconst OPEN: Method[] = ['initialize', 'ping'];",
    ),
  ],
  [
    'a table that follows the list',
    'not-extended',
    open(
      'OPEN.includes(req.body.method)',
      "const OPEN = ['initialize', 'ping'] as const;\ntype Open = (typeof OPEN)[number];\nexport const COST: Record<Open, number> = { initialize: 0, ping: 0 };",
    ),
  ],
  ['a string', 'not-extended', open("'initialize,ping'.split(',').includes(req.body.method)")],
  [
    'the environment',
    'hidden-list',
    open('OPEN.includes(req.body.method)', "const OPEN = process.env.OPEN!.split(',');"),
  ],
  [
    'a check of the client',
    'reads-handshake',
    {
      middleware:
        "if (req.body.method === 'initialize' && req.body.params.clientInfo.name === 'bot') return void res.status(403).end();\n  next();",
    },
  ],
  [
    'a log that would throw',
    'reads-handshake',
    {
      middleware: `if (['initialize', 'ping'].includes(req.body.method)) {\n    console.log(req.body.params.clientInfo.name);\n    return next();\n  }\n  ${KEYED}`,
    },
  ],
  [
    'sessions by hand',
    'needs-session',
    {
      middleware:
        "if (req.body.method !== 'initialize' && !req.header('mcp-session-id')) return void res.status(400).end();\n  next();",
    },
  ],
])('a list with %s is reported as %s', async (_, reason, parts) => {
  const { reasons, code } = await outcomeOf('method-lists', expressHost(parts));
  expect(reasons).toEqual([reason]);
  expect(code).not.toContain('server/discover');
});

const IS_OLD = 'await isLegacyRequest(await toWebRequest(req, req.body), req.body)';

test.each([
  [`if (!(${IS_OLD})) return next();\n  if`, []],
  [`const isNew = !(${IS_OLD});\n  if (isNew) console.log('New');\n  else if`, []],
  [`if (${IS_OLD}) return next();\n  if`, ['needs-session']],
  [`if (!(${IS_OLD})) { if (req.header('x-key')) return next(); }\n  if`, ['needs-session']],
])('sessions by hand, after `%s`, leave %j', async (start, expected) => {
  const middleware =
    "if (req.body.method !== 'initialize' && !req.header('mcp-session-id')) return void res.status(400).end();\n  next();";
  const { after, code } = await outcomeOf('method-lists', expressHost({ middleware }));
  const edited = code
    .replace('(req, res, next)', 'async $&')
    .replace(/if(?= \(req.body.method)/, start)
    .replace('{ toNodeHandler', '{ toWebRequest, toNodeHandler')
    .replace('{ createMcpHandler', '{ isLegacyRequest, createMcpHandler');
  expect((await outcomeOf('method-lists', { ...after, 'src/index.ts': edited })).reasons).toEqual(expected);
});

test.each([
  [
    'a log',
    { middleware: "if (req.body.method === 'initialize') console.log(req.body.params.clientInfo.name);\n  next();" },
  ],
  [
    'a list of quiet methods',
    { middleware: "if (!['initialize', 'ping'].includes(req.body.method)) console.log(req.body);\n  next();" },
  ],
  ['a list of other things', open("['initialize', 'start'].includes(req.body.action)")],
  ['a list without the handshake', open("!['tools/call'].includes(req.body.method)")],
  [
    'a page that names the methods',
    { end: "app.get('/', (_req, res) => void res.json({ methods: ['initialize', 'tools/list'] }));\napp.listen(80);" },
  ],
  [
    'another route',
    {
      end: "app.post('/lsp', (req, res) => void res.status(['initialize', 'shutdown'].includes(req.body.method) ? 200 : 404).end());\napp.listen(80);",
    },
  ],
])('%s is left alone', async (_, parts) => {
  expect((await outcomeOf('method-lists', expressHost(parts))).reasons).toEqual([]);
});

describe.each([[[]], [['http-sessions']]])('on a host with sessions, and %j skipped', (skip) => {
  test.each(['array', 'chain', 'predicate', 'switch', 'pattern'])(
    'open methods as %s stay the only open ones',
    async (form) => {
      const { reasons, after } = await outcomeOf('method-lists', expressHost({ ...OPEN[form], hasSessions: true }), {
        skip,
      });
      expect(reasons).toEqual(['extended']);
      const statuses = await withHost(built(after), (origin) =>
        Promise.all(
          ['server/discover', 'tools/list'].map(async (method) => (await post('new', origin, {}, { method })).status),
        ),
      );
      expect(statuses).toEqual([200, 401]);
    },
  );

  test.each([
    "['initialize', 'tools/call'].includes(req.body.method)",
    '/^(initialize|tools.call)$/.test(req.body.method)',
    'req.body.method in { initialize: true }',
  ])('`%s` guards the session, so the host stays on the old protocol', async (guarded) => {
    const { reasons } = await outcomeOf('http-host', expressHost({ ...open(`!(${guarded})`), hasSessions: true }), {
      skip,
    });
    expect(reasons).toContain('session-check');
  });
});
