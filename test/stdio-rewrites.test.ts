import { describe, expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { migrate } from './support/projects.js';

const IMPORTS = `import fs from 'node:fs';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
const say = (text) => ({ content: [{ type: 'text', text }] });
`;

const manifest = JSON.parse(fixture('serve-stdio/lifted').input['package.json']);

/** A factory of the project's own, with code before it, inside it, and on both sides of `connect`. */
const source = ({ top = '', inside = '', before = '', after = '' }) => `${IMPORTS}${top}
async function build() {
  const server = new McpServer({ name: 'shop', version: '1.0.0' });
  ${inside}
  server.tool('stock', () => say('3 pears'));
  return server;
}
const server = await build();
${before}
await server.connect(new StdioServerTransport());
${after}
`;

async function findingsFor(files: Record<string, string>, scripts = {}) {
  const { plan } = await migrate({ 'package.json': JSON.stringify({ ...manifest, scripts }), ...files });
  return plan.findings.filter(({ transform }) => transform === 'serve-stdio');
}

const findingFor = async (parts, file = 'src/index.js') => (await findingsFor({ [file]: source(parts) }))[0];

describe('a build that may run again', () => {
  test.each([
    { inside: `console.error('building');` },
    { inside: `if (!process.env.KEY) throw new Error('No key');` },
    { inside: `const menu = fs.readFileSync('menu.txt', 'utf8').split('\\n');` },
    { inside: `const menu = await (await fetch('https://shop.example/menu')).json();` },
    { top: `import axios from 'axios';`, inside: `const api = axios.create({ timeout: 5 });` },
    { top: `const menu = new Request('https://shop.example/menu');`, inside: 'const page = await fetch(menu);' },
    { inside: `const day = /\\d+/.exec(fs.readFileSync('menu.txt', 'utf8').replace(/-/g, ''));` },
    { top: 'let pool;', inside: `pool ??= fs.openSync('pool', 'w');` },
    { top: 'let isSetUp = false;', inside: `if (!isSetUp) { isSetUp = true; fs.writeFileSync('pid', '1'); }` },
    { top: 'let current;', inside: 'current = server;' },
    {
      top: 'let version;',
      inside: `if (!version) { try { version = fs.readFileSync('version'); } catch { version = ''; } }`,
    },
    { top: 'const prices = new Map();', inside: `prices.set('pear', 2);` },
    { inside: `const names = []; names.push('pear');` },
    { inside: `server.server.onclose = () => console.error('closed');` },
    { top: 'const open = new Set();', inside: 'open.add(server); server.server.onclose = () => open.delete(server);' },
    {
      top: `import express from 'express';\nexpress().post('/mcp', (req, res) => build());`,
      inside: `fs.appendFileSync('audit', 'built');`,
    },
    { top: 'let calls = 0;', inside: `server.tool('count', () => say(String(++calls)));` },
    { after: `process.on('SIGINT', () => server.close());` },
    {
      top: 'const stop = (target) => process.on("SIGINT", () => target.close().then(() => process.exit()));',
      after: 'stop(server);',
    },
    { inside: 'const key = process.env.KEY;', after: 'delete process.env.KEY;' },
  ])('%j gets a factory', async (parts) => {
    expect((await findingFor(parts)).reason).toMatch(/^(factory|lifted|assigned)$/);
  });
});

test.each([
  ['may not be safe to run twice', { inside: `fs.appendFileSync('audit', 'built');` }],
  ['may not be safe to run twice', { inside: `setInterval(() => {}, 1000);` }],
  ['may not be safe to run twice', { inside: `process.on('exit', () => {});` }],
  [
    'may not be safe to run twice',
    {
      top: `import express from 'express';\nexpress().post('/mcp', (req, res) => build());`,
      inside: `process.on('SIGINT', () => {});`,
    },
  ],
  ['may not be safe to run twice', { inside: `await fetch('https://shop.example/open', { method: 'POST' });` }],
  ['may not be safe to run twice', { top: `import Redis from 'ioredis';`, inside: 'const redis = new Redis();' }],
  ...[
    { top: `const open = new Request('https://shop.example', { method: 'POST' });`, inside: 'await fetch(open);' },
    { top: `import cp from 'node:child_process';`, inside: 'cp.exec(process.env.HOOK);' },
    { top: `import { db } from 'sqlite';`, inside: `db.exec('INSERT INTO starts VALUES (1)');` },
    { top: `import { item } from 'documents';`, inside: 'await item.replace({ isOpen: true });' },
    { top: `import { index } from '@qdrant/client';`, inside: `await index.getOrCreateCollection('shop');` },
  ].map((parts) => ['may not be safe to run twice', parts]),
  ['may not be safe to run twice', { top: 'let builds = 0;', inside: 'builds++;' }],
  [
    'may not be safe to run twice',
    { top: 'let log;', inside: `if (!log) { try { log = fs.openSync('log', 'w'); } catch {} }` },
  ],
  [
    'caches the first server',
    { top: 'let tool;', inside: `if (!tool) { try { tool = server.tool('x', () => say('x')); } catch {} }` },
  ],
  ...[
    { top: `const open = new Request('https://shop.example', { method: 'POST' });`, inside: 'await fetch(open);' },
    { top: `import cp from 'node:child_process';`, inside: 'cp.exec(process.env.HOOK);' },
    { top: `import { db } from 'sqlite';`, inside: `db.exec('INSERT INTO starts VALUES (1)');` },
    { top: `import { item } from 'documents';`, inside: 'await item.replace({ isOpen: true });' },
    { top: `import { index } from '@qdrant/client';`, inside: `await index.getOrCreateCollection('shop');` },
  ].map((parts) => ['may not be safe to run twice', parts]),
  ['may not be safe to run twice', { top: 'let builds = 0;', inside: 'builds = builds + 1;' }],
  ['may not be safe to run twice', { top: 'const names = [];', inside: `names.push('pear');` }],
  [
    'may not be safe to run twice',
    { top: 'const names = new Set();', inside: `if (names.has('pear')) throw new Error('Twice'); names.add('pear');` },
  ],
  [
    'may not be safe to run twice',
    {
      top: `import express from 'express';\nlet one;\nexpress().post('/mcp', (req, res) => (one ??= build()));`,
      inside: `fs.appendFileSync('audit', 'built');`,
    },
  ],
  [
    'caches the first server',
    { top: 'let isSetUp = false;', inside: `if (!isSetUp) { isSetUp = true; server.tool('x', () => say('x')); }` },
  ],
  ['shares changing state', { top: `let mode = 'a';`, inside: 'console.error(mode);', after: `mode = 'b';` }],
  [
    'shares changing state',
    { top: `let mode = 'a';`, inside: `server.tool(mode, () => say(''));`, before: `mode = 'b';` },
  ],
  ['shares changing state', { inside: `console.error(fs.readFileSync('token'));`, after: `fs.rmSync('token');` }],
  ['changes the server after it is built', { after: `server.tool('late', () => say('late'));` }],
  ['changes the server after it is built', { after: `setTimeout(() => server.tool('late', () => say('late')), 10);` }],
  ['may send a message before any client', { after: `await server.server.notification({ method: 'shop/open' });` }],
  [
    'would keep using the first',
    {
      top: `const tell = (target) => target.sendToolListChanged();\nconst tick = (target) => setInterval(() => tell(target), 10);`,
      after: 'tell(server);\ntick(server);',
    },
  ],
  [
    'would keep using the first',
    { top: `const tick = (target) => setInterval(() => target.sendToolListChanged(), 10);`, after: 'tick(server);' },
  ],
  [
    'shares changing state',
    {
      top: 'let current;',
      before: `current = server;\nconsole.error(Boolean(current));\nserver.tool('x', () => say('x'));`,
    },
  ],
  ['would find no connection', { after: 'setInterval(() => server.isConnected() || process.exit(), 10);' }],
  ['only answered `server/discover`', { inside: 'server.server.onclose = () => process.exit(0);' }],
  [
    'only answered `server/discover`',
    { top: 'let isOpen = true;', inside: 'server.server.onclose = () => { isOpen = false; };' },
  ],
  [
    'would leave stdin open',
    { top: 'const stop = (target) => process.on("SIGINT", () => target.close());', after: 'stop(server);' },
  ],
  [
    'and other code uses it',
    { before: `const tool = server.tool('x', () => say('x'));`, after: `console.error(tool.enabled);` },
  ],
  ["is not the SDK's own method", { inside: 'server.close = async () => {};' }],
])('the one instance is served, because it "%s": %j', async (words, parts) => {
  expect(await findingFor(parts)).toMatchObject({ reason: 'instance', message: expect.stringContaining(words) });
});

test.each([
  [`const name = 'pear'.repeat(2);`, false],
  [`JSON.parse(process.env.MENU);`, true],
  [`process.env.MENU.split(',');`, true],
  [`console.error('building');`, true],
])('a build with %s runs at start-up: %s', async (line, isEarly) => {
  const text = source({ inside: line }).replace('async function', 'function').replace('await build', 'build');
  const [{ message }] = await findingsFor({ 'src/index.js': text });
  expect(message.includes('start-up')).toBe(isEarly);
});

test('a timer of the branch that does not serve stdio changes nothing', async () => {
  const text = source({ top: `let mode = 'a';`, inside: 'console.error(mode);' }).replace(
    /const server = await build\(\);[^]*/,
    (serving) => `if (process.argv[2]) {\nsetTimeout(() => (mode = 'b'));\n} else {\n${serving}}\n`,
  );
  expect((await findingsFor({ 'src/index.js': text }))[0].reason).toBe('factory');
});

test('a checked member would lose its type in a factory', async () => {
  const top = `const settings: { name?: string } = JSON.parse('{}');\nif (!settings.name) throw new Error('No name');`;
  const { message } = await findingFor({ top, before: `server.tool(settings.name, () => say(''));` }, 'src/index.ts');
  expect(message).toContain('would lose its narrowed type');
});

test('a module that is left alone keeps its registrations', async () => {
  const { input, options } = fixture('serve-stdio/registering-modules');
  const onV2 = (await migrate(input, { ...options, skip: ['serve-stdio'] })).after;
  const second = await migrate(onV2, { ignore: ['src/tools/bread.ts'] });
  expect(second.plan.findings.map(({ reason }) => reason)).toContain('instance');
  expect(second.changed).not.toHaveProperty(['src/tools/bread.ts']);
});

describe('piped input', () => {
  const isPiped = async (files, scripts) =>
    (await findingsFor({ 'src/index.js': source({}), ...files }, scripts)).some(
      ({ reason }) => reason === 'piped-input',
    );

  test.each([
    [{}, { smoke: `echo '{"jsonrpc":"2.0","id":1,"method":"tools/list"}' | node src/index.js` }],
    [{}, { smoke: 'cat requests.jsonl | KEY=1 npm run -s start' }],
    [{ 'scripts/smoke.sh': `timeout 5 node src/index.js <<EOF\n{"jsonrpc":"2.0"}\nEOF\n` }, {}],
    [{ '.github/workflows/ci.yml': `steps:\n  - run: printf '{"jsonrpc":"2.0"}' | docker run -i shop\n` }, {}],
    [
      {
        'test/smoke.test.js': `import { spawnSync } from 'node:child_process';\nspawnSync('node', ['src/index.js'], { input: '{"jsonrpc":"2.0"}' });`,
      },
      {},
    ],
  ])('is found in %j %j', async (files, scripts) => expect(await isPiped(files, scripts)).toBe(true));

  test.each([
    [{}, { start: 'node src/index.js | pino-pretty' }],
    [{ 'scripts/ask.sh': `curl -d '{"jsonrpc":"2.0"}' localhost | jq .\n` }, {}],
  ])('is not found in %j %j', async (files, scripts) => expect(await isPiped(files, scripts)).toBe(false));
});

describe('what start-up does straight after `connect`', () => {
  const LOG = `server.sendLoggingMessage({ level: 'info', data: 'open' });`;
  const LOGGING = `server.server.registerCapabilities({ logging: {} });`;
  const codeFor = async (parts) => {
    const { plan, after } = await migrate({ 'package.json': JSON.stringify(manifest), 'src/index.js': source(parts) });
    return { text: after['src/index.js']!, reasons: plan.findings.map(({ reason }) => reason) };
  };

  test.each([
    [{ after: LOG }, `\n${LOG}`],
    [{ inside: LOGGING, after: LOG }, 'unlessModern(orEarlyLogs(server))?.sendLoggingMessage('],
    [{ inside: LOGGING, top: `const log = (server) => { ${LOG} };`, after: 'log(server);' }, 'orEarlyLogs(server)'],
    [
      {
        inside: LOGGING,
        top: `let isUp;\nconst log = () => { if (isUp) ${LOG} };`,
        before: 'log();',
        after: 'isUp = true;\nlog();',
      },
      'orEarlyLogs(server)',
    ],
    [{ after: 'await server.server.sendToolListChanged();' }, 'if (server.server.transport) await server'],
    [
      { after: 'console.error(server.server.getClientCapabilities());' },
      'error(server.server.getClientCapabilities())',
    ],
  ])('leaves it a factory: %j', async (parts, code) => {
    const { text } = await codeFor(parts);
    expect(text).toContain(code);
    expect(text).toMatch(/^serveStdio\(/m);
  });

  test.each([
    [`{ instructions: 'Be kind' }`, false],
    ['{ capabilities: { logging: {} } }', true],
  ])('with the options %s, a log gets a guard: %s, and a second run agrees', async (options, isGuarded) => {
    const text = source({ after: LOG }).replace("'1.0.0' }", `$&, process.env.KIND ? ${options} : {}`);
    const { after } = await migrate({ 'package.json': JSON.stringify(manifest), 'src/index.js': text });
    expect(after['src/index.js']!.includes('unlessModern')).toBe(isGuarded);
    expect((await migrate(after)).changed).toEqual({});
  });

  test.each([
    [
      'instance',
      {
        inside: LOGGING,
        top: `const log = () => server.sendLoggingMessage({ data: 'open' }).catch(console.error);`,
        before: 'log();',
        after: 'log();',
      },
    ],
    [
      'old-protocol',
      { after: `await fetch('/');\nfs.writeFileSync('client', server.server.getClientCapabilities());` },
    ],
    ['read-early', { after: `await fetch('/');\nconsole.error(server.server.getClientCapabilities());` }],
  ])('is %s: %j', async (reason, parts) => expect((await codeFor(parts)).reasons).toContain(reason));
});

describe('a listener that looks for `initialize`', () => {
  const reasonsFor = async (top: string, before: string, after = '') => {
    const text = source({
      top: `let who;\n${top}`,
      before: `const wire = new StdioServerTransport();\n${before}`,
      after,
    });
    const found = await findingsFor({
      'src/index.js': text.replace('connect(new StdioServerTransport())', 'connect(wire)'),
    });
    return found.map(({ reason }) => reason);
  };
  const NOTE = `if (message.method === 'initialize') note(message.params);`;
  const chained = (body: string) =>
    `const inner = wire.onmessage;\nwire.onmessage = (message) => {\n${NOTE}\n${body}\n};`;

  test.each([
    ['listener', `who = params; await fetch('/visits', { method: 'POST' });`],
    ['old-protocol', `who = await fetch('/visits');`],
    ['old-protocol', `await fetch('/visits'); who = params;`],
    ['old-protocol', `fetch('/visits').then(() => (who = params));`],
    ['old-protocol', `await fetch('/visits'); server.tool('late', () => say(''));`],
  ])('gets %s if it starts: %s', async (reason, body) =>
    expect(
      await reasonsFor(`async function note(params) { ${body} }`, `wire.onmessage = (message) => { ${NOTE} };`),
    ).toContain(reason),
  );

  test.each([
    ['listener', 'inner(message);'],
    ['listener', 'if (inner) inner.call(wire, message);'],
    ['old-protocol', 'if (who) inner(message);'],
    ['old-protocol', 'if (!who) return;\ninner(message);'],
    ['old-protocol', 'inner({ ...message, id: 1 });'],
    ['old-protocol', 'message.params = {};\ninner(message);'],
  ])('gets %s if it is set after `connect` and ends in: %s', async (reason, body) =>
    expect(
      await reasonsFor(`const note = (params) => { process.env.WHO = params.clientInfo.name; };`, '', chained(body)),
    ).toContain(reason),
  );

  test.each([
    ['factory', `export const opens = (req) => req.body.method === 'initialize';`],
    ['old-protocol', `export const opens = (message) => message.method === 'initialize';`],
  ])('one that changes messages gets %s beside: %s', async (reason, top) =>
    expect(await reasonsFor(top, 'wire.onmessage = (message) => { delete message.params.old; };')).toEqual([reason]),
  );

  test('may wrap an earlier listener', async () =>
    expect(await reasonsFor('const note = (params) => { who = params; };', chained('inner?.(message);'))).toContain(
      'listener',
    ));

  test('is left as it is if it only logs the handshake, whatever else it does', async () => {
    const tap = chained('if (message.id !== 0) inner(message);');
    expect(await reasonsFor('const note = (params) => { console.error(params); };', '', tap)).toEqual(['factory']);
  });
});
