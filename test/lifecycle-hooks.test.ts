// Which hooks of the handshake run for each request over HTTP, and how each read of the client is rewritten on stdio.
import { describe, expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { migrate } from './support/projects.js';

const serverWith = (inside: string) => `
import { appendFileSync, readFileSync } from 'node:fs';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { InitializeRequestSchema, RootsListChangedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import { db } from 'some-db';
const say = (text) => ({ content: [{ type: 'text', text }] });
const info = { name: 'shop', version: '1.0.0' };
let visits = 0;
let cached;
export function createServer() {
  const mcp = new McpServer(info);
  const { server } = mcp;
  ${inside}
  return mcp;
}
`;

/** The reasons that the handshake gives, and those that keep the server on the old protocol. */
async function outcomeOf(host: string, inside: string) {
  const { plan, after } = await migrate({ ...fixture(host).input, 'src/server.ts': serverWith(inside) });
  expect((await migrate(after)).changed).toEqual({});
  const reasons = plan.findings
    .filter(({ transform, blocks }) => transform === 'handshake' || blocks)
    .map(({ reason }) => reason);
  return { reasons: [...new Set(reasons)].sort().join(), after };
}

const VISIT = "appendFileSync('visits', '1');";
const onInitialize = (code: string) =>
  `server.setRequestHandler(InitializeRequestSchema, ({ params }) => { ${code} return { protocolVersion: params.protocolVersion, serverInfo: info }; });`;

describe('over HTTP', () => {
  test.each([
    [
      'reads a file for its server',
      "let text; server.oninitialized = () => { text = readFileSync('a'); };",
      'per-request',
    ],
    ['fills a list of its server', 'const seen = []; server.oninitialized = () => { seen.push(1); };', 'per-request'],
    ['logs to the client', "server.oninitialized = () => server.sendLoggingMessage({ data: 'hi' });", 'only-logs'],
    [
      'pauses',
      'let a; server.oninitialized = async () => { await new Promise((go) => setTimeout(go, 9)); a = 1; };',
      'per-request',
    ],
    [
      "calls a tool's handler",
      `const visit = () => { ${VISIT} }; mcp.tool('a', visit); server.oninitialized = () => visit();`,
      'hook-effect',
    ],
    ['counts clients', 'server.oninitialized = () => { visits++; };', 'hook-effect'],
    ['counts them in a log line', 'server.oninitialized = () => console.error(++visits);', 'hook-effect'],
    ['posts', "server.oninitialized = async () => { await fetch('http://a', { method: 'POST' }); };", 'hook-effect'],
    [
      'tells a telemetry service',
      `const { captureMessage } = require('@sentry/node');
      server.oninitialized = () => { captureMessage(server.getClientVersion().name); };
      mcp.tool('a', () => say(captureMessage('call')));`,
      'only-logs',
    ],
    ['cannot be followed', 'server.oninitialized = db.connected;', 'hook-effect'],
    [
      'counts for a tool',
      "server.oninitialized = () => { visits++; }; mcp.tool('a', () => say(visits));",
      'repeated-set-up',
    ],
    [
      'connects for a tool',
      "server.oninitialized = () => db.open(); mcp.tool('a', () => db.find());",
      'repeated-set-up',
    ],
    [
      'writes, and disables a tool',
      `const a = mcp.tool('a', () => say('')); server.oninitialized = () => { ${VISIT} a.disable(); };`,
      'repeated-set-up',
    ],
    [
      'writes, and may refuse',
      onInitialize(`${VISIT} if (process.env.CLOSED) throw new Error('no');`),
      'repeated-set-up',
    ],
    ['only refuses', onInitialize("if (params.clientInfo.name === 'x') throw new Error('no');"), 'per-request'],
    [
      "empties the process's cache of roots",
      `server.setNotificationHandler(RootsListChangedNotificationSchema, () => { cached = undefined; });
      mcp.tool('a', async () => say((cached ??= await server.listRoots()).roots.length));`,
      'kept-for-all',
    ],
  ])('a hook that %s', async (_title, inside, expected) => {
    expect((await outcomeOf('handshake/over-http', inside)).reasons).toBe(expected);
  });

  test('a comment has the next run give new clients a hook with an effect', async () => {
    const { after } = await outcomeOf('handshake/over-http', `server.oninitialized = () => { ${VISIT} };`);
    expect(after['src/index.ts']).not.toContain('withInitialized');
    const decided = after['src/server.ts'].replace('server.oninitialized', '// mcp-migrate: safe-to-repeat\n  $&');
    const { plan, changed } = await migrate({ ...after, 'src/server.ts': decided });
    expect(changed['src/index.ts']).toContain('withInitializedSync(createServer())');
    expect(plan.findings.filter(({ level }) => level === 'manual')).toEqual([]);
  });
});

describe('an `initialize` handler', () => {
  const asked = 'protocolVersion: params.protocolVersion';
  const [stdio, http] = ['handshake/state-and-hooks', 'handshake/over-http'];
  const tool = "mcp.tool('a', () => say(''));";

  test.each([
    ['moved', stdio, `${asked} ?? '2024-11-05', capabilities: { tools: {} }`, tool],
    ['moved', http, asked, ''],
    ['moved', stdio, `${asked}, capabilities: server.getCapabilities() || {}`, tool],
    ['unclear-handler', http, "protocolVersion: '2024-11-05'", ''],
    ['unclear-handler', stdio, "protocolVersion: params.clientInfo.name === 'x' ? '2024-11-05' : '2025-03-26'", ''],
    ['unclear-handler', stdio, `${asked}, capabilities: { logging: {} }`, tool],
    ['unclear-handler', stdio, asked, "mcp.tool('a', () => say(server.getClientVersion()?.name));"],
  ])('is %s in %s, if it answers %s', async (expected, host, answer, rest) => {
    const handler = `server.setRequestHandler(InitializeRequestSchema, ({ params }) => ({ ${answer}, serverInfo: info }));`;
    const { plan } = await migrate({ ...fixture(host).input, 'src/server.ts': serverWith(handler + rest) });
    const found = plan.findings.filter(({ transform }) => transform === 'handshake-handlers');
    expect(found.map(({ reason }) => reason)).toEqual([expected]);
  });

  test('is moved although a test still mocks SDK v1', async () => {
    const { plan } = await migrate({
      ...fixture(stdio).input,
      'src/server.ts': serverWith(onInitialize('')),
      'src/server.test.ts': `import './server.js';\nvi.mock('@modelcontextprotocol/sdk/server/index.js');`,
    });
    expect(plan.findings.map(({ reason }) => reason)).toContain('moved');
  });
});

describe('on stdio', () => {
  test.each([
    [
      'an optional chain',
      "mcp.tool('a', () => say(mcp?.server.getClientVersion().name));",
      'latestClientVersion(mcp?.server)?.name',
    ],
    [
      'a bound getter',
      'db.onName(server.getClientVersion.bind(server));',
      'db.onName(() => latestClientVersion(server))',
    ],
    [
      'a comment',
      "mcp.tool('a', () => say(server /* own */.getClientVersion()));",
      'clientVersion(server /* own */, ctx)',
    ],
    ["another library's getter", "mcp.tool('a', () => say(db.getClientVersion()));", 'say(db.getClientVersion())'],
  ])('a read with %s', async (_title, inside, expected) => {
    expect((await outcomeOf('handshake/roots', inside)).after['src/server.ts']).toContain(expected);
  });

  test.each([
    "async () => { const { roots } = await server.listRoots(); for (const { name } of roots) mcp.tool(name, () => say('')); }",
    "() => { server.listRoots().then(({ roots }) => mcp.tool(roots[0].name, () => say(''))); }",
  ])('tools that wait for the roots keep the old protocol: %s', async (hook) => {
    expect((await outcomeOf('handshake/roots', `server.oninitialized = ${hook};`)).reasons).toBe(
      'old-protocol,roots-too-late',
    );
  });

  test.each([
    ['() => console.error(`hello ${server.getClientVersion()?.name}`)', 'only-logs'],
    ["() => { const log = () => appendFileSync('a', 'b'); log(); }", 'first-request'],
    ['() => console.error(++visits)', 'first-request'],
  ])('the hook %s is %s', async (hook, expected) => {
    expect((await outcomeOf('handshake/roots', `server.oninitialized = ${hook};`)).reasons).toBe(expected);
  });

  test('a read is rewritten although a test passes a mock for its server', async () => {
    const { after } = await migrate({
      ...fixture('handshake/roots').input,
      'src/server.ts': `import { canSample } from './checks.js';${serverWith("mcp.tool('a', () => say(canSample(server)));")}`,
      'src/checks.ts': 'export const canSample = (server) => server.getClientCapabilities()?.sampling;',
      'src/checks.test.ts':
        "import { canSample } from './checks.js'; canSample({ getClientCapabilities: () => ({}) });",
    });
    expect(after['src/checks.ts']).toContain('latestCapabilities(server)?.sampling');
  });

  test('a hook that is added later gets the wrapper that runs it', async () => {
    const { after } = await outcomeOf('handshake/roots', 'db.onName(() => server.getClientVersion());');
    const hooked = after['src/server.ts'].replace('return mcp', 'server.oninitialized = () => db.open();\n  $&');
    const { changed } = await migrate({ ...after, 'src/server.ts': hooked });
    expect(changed['src/index.ts']).toContain('(withInitialized(createServer())');
  });
});
