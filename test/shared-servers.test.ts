import fc from 'fast-check';
import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { connectOver, withHost } from './support/http.js';
import { built, installed, typeErrors } from './support/install.js';
import { migrate, type Files } from './support/projects.js';
import {
  BUILD,
  LIFTED,
  NEW,
  STATE,
  oneTransport,
  projectOf,
  route,
  sharedWith,
  tools,
} from './support/shared-servers.js';

const migrations = new Map();
const migrated = (title: string) =>
  migrations.get(title) ?? migrations.set(title, migrate(projectOf(LIFTED[title]))).get(title);

const manualWorkIn = ({ findings }) => findings.filter(({ level }) => level === 'manual');

const textOf = async (client, name: string, given = {}) =>
  (await client.callTool({ name, arguments: given })).content[0].text;

/** Runs `use` with overlapping clients. Each echoes a text of its own, then sells. */
const withClients = (files: Files, eras: ('old' | 'new')[], use = async (client) => client.getServerVersion()) =>
  withHost(built(files), async (origin) => {
    const clients = await Promise.all(eras.map(async (era) => (await connectOver(era, origin, {})).client));
    const echoes = await Promise.all(clients.map((client, index) => textOf(client, 'echo', { text: `#${index}` })));
    const sold = await Promise.all(clients.map((client) => textOf(client, 'sell')));
    const seen = await Promise.all(clients.map(use));
    await Promise.all(clients.map((client) => client.close()));
    return { echoes, sold: sold.sort(), seen };
  });

describe('a server that all clients share', () => {
  test.each(Object.keys(LIFTED))('%s: each client gets its own, and the state stays shared', async (title) => {
    const { plan, after } = await migrated(title);
    expect(manualWorkIn(plan)).toEqual([]);
    expect(await withClients(after, ['old', 'new', 'new'])).toMatchObject({
      echoes: ['#0', '#1', '#2'],
      sold: ['1', '2', '3'],
    });
    expect((await migrate(after)).changed).toEqual({});
  });

  test('compiles after each of those rewrites', async () => {
    const titles = Object.keys(LIFTED);
    const projects = [];
    for (const title of titles) projects.push((await migrated(title)).after);
    const errors = typeErrors(projects.map((files) => ({ files, dir: installed(files) })));
    expect(errors.flatMap((found, index) => found.map((error) => `${titles[index]}: ${error}`))).toEqual([]);
  });

  test.each(Object.keys(LIFTED).filter((title) => title.endsWith('can fail')))(
    '%s: still fails at start-up',
    async (title) => {
      const { after } = await migrated(title);
      const env = { ...process.env, BROKEN: 'yes', PORT: '0' };
      const { status, stderr } = spawnSync(process.execPath, ['src/index.js'], {
        cwd: built(after),
        env,
        timeout: 20_000,
      });
      expect({ status, stderr: String(stderr) }).toEqual({ status: 1, stderr: expect.stringContaining('Broken') });
    },
  );

  test('is not closed at shutdown once it serves nobody', async () => {
    expect((await migrated('closed on a signal')).after['src/index.ts']).not.toContain('server.close');
  });

  test('has its one transport closed in its place, where that ends the streams', async () => {
    const { after } = await migrated('closed by code that does not end the process');
    expect(after['src/index.ts']).toMatch(/'SIGTERM', \(\) => void (?!server)\w+\.close\(\)/);
  });

  test('is built for each client of a host that stays on the old protocol', async () => {
    const tapped = route('server').replace(
      '  await server',
      '  transport.onmessage = (message) => void Object.assign(message, { jsonrpc: "2.0" });\n$&',
    );
    const { plan, after } = await migrate(projectOf(`${BUILD}\nconst server = build();\n${tapped}`));
    expect(manualWorkIn(plan)).toMatchObject([{ transform: 'http-host', reason: 'transport-code' }]);
    expect(await withClients(after, ['old', 'old'])).toMatchObject({ echoes: ['#0', '#1'], sold: ['1', '2'] });
  });

  test('comes through unchanged behind the helper of release 0.1', async () => {
    const { plan, changed } = await fixture('shared-server/declines-first-release').migration();
    expect({ changed, manual: manualWorkIn(plan) }).toEqual({ changed: {}, manual: [] });
  });
});

describe('a shared server that other code names', () => {
  const logging = (host: string) =>
    projectOf({
      hours: `import { server } from './server.js';
export const definition = {
  async run() {
    await server.server.sendLoggingMessage({ level: 'info', data: 'asked' });
    return { content: [{ type: 'text' as const, text: '9 to 5' }] };
  },
};`,
      server: `import { definition } from './hours.js';
${STATE}
export const server = new McpServer({ name: 'shop', version: '1.0.0' }, { capabilities: { logging: {} } });
${tools('server')}
server.tool('hours', definition.run);`,
      stdio: `import { server } from './server.js';
export const serve = () => server.connect(new StdioServerTransport());`,
      index: `import { server } from './server.js';
import { serve } from './stdio.js';
if (process.env.STDIO) await serve();
else {
${host}
}`,
    });

  test("skips a handler's log that reached no client without sessions", async () => {
    const { plan, after } = await migrate(logging(route('server', 1)));
    expect(manualWorkIn(plan)).toEqual([]);
    const { seen } = await withClients(after, ['old', 'new'], (client) => textOf(client, 'hours'));
    expect(seen).toEqual(['9 to 5', '9 to 5']);
  });

  test('is left if that log did reach a client', async () => {
    const { plan } = await migrate(logging(oneTransport('server', 1)));
    expect(manualWorkIn(plan).map(({ reason }) => reason)).toContain('one-instance');
  });

  test('is the server of the request, where the route tells its client of a change', async () => {
    const host = route('server').replace('await transport.handle', 'server.sendToolListChanged();\n  $&');
    const { after } = await migrate(projectOf(`${STATE}\nconst server = ${NEW};\n${tools('server')}\n\n${host}`));
    expect(after['src/index.ts']).toMatch(/const server = createServer\(\);\s+await server\.connect/);
  });
});

const REFUSED = [
  ['may not be safe to run twice', { inside: `fs.writeFileSync('pid', '1');` }],
  ['may not be safe to run twice', { inside: `setInterval(() => server.sendToolListChanged(), 9);` }],
  ['may not be safe to run twice', { inside: `void fetch('https://shop.example/menu');` }],
  [
    'start it afresh',
    {
      inside: `const id = greeting() + randomUUID(); server.tool('id', () => say(id));`,
      top: `const greeting = () => process.env.HI;`,
    },
  ],
  [
    'a value that other clients use',
    {
      top: 'let latest: McpServer;',
      inside: `latest = server; server.tool('up', () => say(String(latest.isConnected())));`,
    },
  ],
  [
    'a value that other clients use',
    {
      top: 'const basket = new Set();',
      inside: `basket.clear(); server.tool('add', () => say(String(basket.add(1).size)));`,
    },
  ],
  ['changing state', { top: `let name = 'a';`, inside: `server.tool(name, () => say((name = 'b')));` }],
  ['changing state', { inside: `server.tool(process.env.NAME!, () => say(''));`, after: 'delete process.env.NAME;' }],
  ['needs the single shared server', { after: `setInterval(() => server.sendToolListChanged(), 9);` }],
  [
    'needs the single shared server',
    { after: `app.get('/up', (_req, res) => res.sendStatus(server.isConnected() ? 200 : 503));` },
  ],
  [
    'needs the single shared server',
    {
      top: `function watch(mcp: McpServer) { setInterval(() => mcp.sendToolListChanged(), 9); }`,
      after: `process.on('SIGHUP', () => watch(server));`,
    },
  ],
  ['after it is built', { after: `process.on('SIGHUP', () => server.tool('late', () => say('')));` }],
  [
    'start it afresh',
    { inside: `server.tool('more', () => { server.tool('late', () => say('')); return say(''); });` },
  ],
  ['may not be safe to run twice', { inside: 'globalThis.mcp = server;' }],
  ['needs the single shared server', { after: `process.on('SIGHUP', () => (globalThis.mcp = server));` }],
  [
    'needs the single shared server',
    {
      top: `const all: McpServer[] = [];\nconst follow = (mcp: McpServer) => all.push(mcp);`,
      after: `process.on('SIGHUP', () => follow(server));`,
    },
  ],
  ['after it is built', { after: `await fs.promises.access('menu');\nserver.tool('late', () => say(''));` }],
  [
    'after it is built',
    { after: `class Plugin { onStart = () => server.tool('late', () => say('')); }\nnew Plugin();` },
  ],
  ['after every request', { inside: 'server.server.onclose = () => process.exit(0);' }],
];

const STDIO_TOO = `${BUILD}
async function serve(mcp: McpServer) {
  if (!process.env.PORT) return mcp.connect(new StdioServerTransport());
  ${route('mcp', 1)}
}
const server = build();
await serve(server);`;

const HELD = {
  'its routes are made before it is': LIFTED['filled by one function, and served by another'].replace(
    /^(init.*)\n(listen.*)/m,
    '$2\n$1',
  ),
  'other code takes it before it is set up': LIFTED['closed by a function that is passed it'].replace(
    'closeOnExit(server);',
    `$&\nserver.tool('late', () => say(''));`,
  ),
  'the module of its routes sets it up after them': {
    server: `export const server = ${NEW};`,
    index: `import { server } from './server.js';\n${STATE}\n${route('server')}\n${tools('server')}`,
  },
  'stdio would no longer be closed': `${STDIO_TOO}\nprocess.on('SIGTERM', () => void server.close());`,
  'the first request chooses the server': LIFTED['built by the first request'].replace('build();', 'build(req.ip);'),
  'a singleton is given its settings once':
    LIFTED['a singleton that returns early'].replace('= () =>', '= (name?: string) =>') + `\ngetServer('shop');`,
};

/** One that lets a second `connect` replace the transport. */
const onOlderSdk = (files: Files): Files => ({
  ...files,
  'package.json': files['package.json']!.replace('^1.32.3', '^1.20.0'),
});

describe('a shared server that cannot be built again', () => {
  test('moves to SDK v2 if its v1 refused a second connection too', async () => {
    const { plan, after } = await migrate(projectOf(HELD['the first request chooses the server']));
    expect(manualWorkIn(plan)).toMatchObject([{ reason: 'one-instance' }]);
    expect(after['package.json']).not.toContain('@modelcontextprotocol/sdk');
    expect((await migrate(after)).changed).toEqual({});
  });

  test.each(Object.keys(HELD))('holds its project on v1, because %s', async (title) => {
    const { plan, changed } = await migrate(onOlderSdk(projectOf(HELD[title])));
    expect(manualWorkIn(plan)).toMatchObject([{ reason: 'reconnected' }]);
    expect(changed).toEqual({});
  });
  test.each(REFUSED)('holds its project on v1, because something %s: %j', async (cause, parts) => {
    const { plan, changed } = await migrate(onOlderSdk(projectOf(sharedWith(parts))));
    expect(manualWorkIn(plan)).toMatchObject([{ reason: 'reconnected', message: expect.stringContaining(cause) }]);
    expect(changed).toEqual({});
  });

  test('moves to SDK v2 and serves its old client, if it has one transport', async () => {
    const { plan, after } = await migrate(projectOf(sharedWith(REFUSED[8][1], oneTransport)));
    expect(manualWorkIn(plan).map(({ reason }) => reason)).toContain('one-instance');
    expect(after['package.json']).not.toContain('@modelcontextprotocol/sdk');
    expect(await withClients(after, ['old'])).toMatchObject({ echoes: ['#0'], sold: ['1'] });
  });

  test('is held if the factory is left out of the run', async () => {
    const { plan, changed } = await migrate(onOlderSdk(projectOf(sharedWith({}))), { skip: ['server-factory'] });
    expect(manualWorkIn(plan)).toMatchObject([{ message: expect.stringContaining('this run may not change') }]);
    expect(changed).toEqual({});
  });
});

const LINES = [
  (n) => `server.tool('fixed${n}', () => say('${n}'));`,
  (n) => `server.tool('live${n}', () => say(level + String(server.isConnected())));`,
  (n) => `const seen${n} = level;\nserver.tool('then${n}', () => say(String(seen${n})));`,
  (n) => `server.tool('at${n}_' + level, () => say(''));`,
  (n) => `// NOTE: ${n}\nfor (const name of names) server.tool(name + ${n}, () => say(name));`,
  (n) => `function up${n}() {\n  return say(String(server.isConnected()));\n}\nserver.tool('up${n}', () => up${n}());`,
  (n) => `effects.push(${n});`,
  (n) => `await new Promise((resolve) => setTimeout(resolve, ${n}));`,
  (n) => `level = ${n + 1};`,
  (n) => `names.push('more${n}');`,
];

const SERVING = [
  oneTransport('server'),
  `async function serve(mcp: McpServer) {\n  ${oneTransport('mcp', 1)}\n}\nawait serve(server);`,
  route('server', 0, 'void server.close();'),
];

async function outcomesOf(client) {
  const names = (await client.listTools()).tools.map(({ name }) => name).filter((name) => !/echo|sell/.test(name));
  const outcomes = {};
  for (const name of names) outcomes[name] = await textOf(client, name);
  return outcomes;
}

test('any order of registrations, effects and changes of state gives each of several clients what the one saw', () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.constantFrom(...LINES), { minLength: 2, maxLength: 5 }),
      fc.constantFrom(...SERVING),
      async (lines, serving) => {
        const files = projectOf(`${STATE}
let level = 0;
const names = ['pear'];
const effects: number[] = [];
const server = ${NEW};
${tools('server')}
server.tool('effects', () => say(effects.join()));
${lines.map((line, index) => line(index)).join('\n')}
${serving}`);
        const { plan, after } = await migrate(files);
        const [refusal] = manualWorkIn(plan).filter(({ transform }) => transform === 'shared-server');
        if (refusal) return expect(refusal.message).toContain('shares changing state');
        const [was, is] = await Promise.all([
          withClients(files, ['old'], outcomesOf),
          withClients(after, ['old', 'new', 'new'], outcomesOf),
        ]);
        expect(is).toEqual({ echoes: ['#0', '#1', '#2'], sold: ['1', '2', '3'], seen: Array(3).fill(was.seen[0]) });
      },
    ),
    { seed: 18, numRuns: Number(process.env.RUNS ?? 10) },
  ));
