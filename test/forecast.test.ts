// What a run foretells for a blocked server, against what a run finds once the blocker is fixed by hand.
import { expect, test } from 'vitest';
import { planMigration } from '../dist/src/index.js';
import { createProject, migrate, type Files } from './support/projects.js';

const MANIFEST = JSON.stringify({
  name: 'shop',
  type: 'module',
  dependencies: { '@modelcontextprotocol/sdk': '^1.32.3', express: '^5.1.0' },
});

/** Its session, its CORS list and its client each need a person. `inBuild` and `inRoute` are one line each. */
const shop = ({ inBuild = '', inRoute = '' }): Files => ({
  'package.json': MANIFEST,
  'src/index.js': `import { randomUUID } from 'node:crypto';
import { execFileSync } from 'node:child_process';
import express from 'express';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { isInitializeRequest } from '@modelcontextprotocol/sdk/types.js';

function createServer() {
  const server = new McpServer({ name: 'shop', version: '1.0.0' });
  ${inBuild}
  server.tool('hours', async () => ({ content: [] }));
  return server;
}

const transports = {};
const app = express();
app.use((req, res, next) => {
  res.setHeader('Access-Control-Allow-Headers', process.env.HEADERS);
  next();
});
app.post('/mcp', express.json(), async (req, res) => {
  let transport = transports[req.headers['mcp-session-id']];
  if (!transport && isInitializeRequest(req.body)) {
    execFileSync('reserve-seat');
    transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => (transports[id] = transport),
    });
    ${inRoute}
    await createServer().connect(transport);
  }
  if (!transport) return res.status(400).end();
  await transport.handleRequest(req, res, req.body);
});
app.listen(3000);
`,
  'src/probe.js': `import { WebSocketClientTransport } from '@modelcontextprotocol/sdk/client/websocket.js';
export const open = (url) => new WebSocketClientTransport(url);
`,
});

const KEEPS_V1 = { inBuild: 'server._toolHandlersInitialized = false;' };
const KEEPS_OLD_PROTOCOL = { inRoute: 'console.log(req.body.params.clientInfo.name.length > 3 || process.exit(1));' };

const manualIn = ({ findings }) => findings.filter(({ level }) => level === 'manual');
const placesOf = (findings) =>
  findings.map(({ file, line, transform, reason }) => `${file}:${line} ${transform}/${reason}`).sort();

test.each([
  ['on SDK v1', KEEPS_V1, ['sdk']],
  ['on the old protocol', KEEPS_OLD_PROTOCOL, ['protocol']],
  ['on both', { ...KEEPS_V1, ...KEEPS_OLD_PROTOCOL }, ['sdk', 'protocol']],
])('a server that stays %s gets every finding of the run after the fix', async (_, blocker, blocked) => {
  const [first, fixed] = [manualIn((await migrate(shop(blocker))).plan), manualIn((await migrate(shop({}))).plan)];
  expect(placesOf(fixed)).toEqual([
    'src/index.js:18 cors/hidden-list',
    'src/index.js:24 http-sessions/unknown-effect',
    'src/probe.js:1 imports/removed',
  ]);
  expect(placesOf(first.filter(({ blocks }) => !blocks))).toEqual(placesOf(fixed));
  expect(first.flatMap(({ blocks }) => blocks ?? [])).toEqual(blocked);
  expect([first[0].blocks, first[0].isForecast, first.at(-1).isForecast]).toEqual([blocked[0], undefined, true]);
  expect(first.at(-1).message).toMatch(/^Once the blockers are fixed: /);
});

test('a forecast changes no file, and points at its code before and after the run', async () => {
  expect((await migrate(shop(KEEPS_V1))).changed).toEqual({});
  const input = shop(KEEPS_OLD_PROTOCOL);
  const { plan, after } = await migrate(input);
  const finding = plan.findings.find(({ reason }) => reason === 'unknown-effect');
  const textAt = (files: Files, { line, column }) => files['src/index.js'].split('\n')[line - 1].slice(column - 1);
  expect([textAt(input, finding), textAt(after, finding.migrated)]).toEqual(
    Array(2).fill("execFileSync('reserve-seat');"),
  );
  expect(after['src/index.js']).not.toMatch(/createMcpHandler|mcp-migrate-manual/);
});

test('a shared server on HTTP+SSE is told that its path leaves no room for the new route', async () => {
  const withServer = (server: string) => ({
    'package.json': MANIFEST,
    'src/index.js': `import express from 'express';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
const createServer = () => new McpServer({ name: 'shop', version: '1.0.0' });
const shared = createServer();
setInterval(() => shared.sendToolListChanged(), 1000);
const [app, streams] = [express(), new Map()];
app.post('/mcp', (req, res) => streams.get(req.query.sessionId).handlePostMessage(req, res));
app.get('/mcp', async (req, res) => {
  const transport = new SSEServerTransport('/mcp', res);
  streams.set(transport.sessionId, transport);
  await ${server}.connect(transport);
});
app.listen(3000);
`,
  });
  const routesOf = async (server: string) =>
    manualIn((await migrate(withServer(server))).plan).filter(({ transform }) => transform === 'sse-host');
  expect(await routesOf('shared')).toMatchObject([{ reason: 'no-route', line: 10, isForecast: true }]);
  expect(placesOf(await routesOf('createServer()'))).toEqual(['src/index.js:10 sse-host/no-route']);
});

test('a finding that is skipped or ignored is not foretold', async () => {
  const { plan } = await migrate(shop(KEEPS_V1), { skip: ['cors'], ignore: ['src/probe.js'] });
  expect(manualIn(plan).map(({ reason }) => reason)).toEqual(['private-member', 'unknown-effect']);
});

test('a function that calls itself as a session opens does not stop the run', async () => {
  const inRoute = 'const depth = (value) => (value.parent ? depth(value.parent) + 1 : 0); depth(req.body);';
  const { plan } = await migrate(shop({ inRoute }));
  expect(manualIn(plan).map(({ reason }) => reason)).toEqual(['hidden-list', 'unknown-effect', 'removed']);
});

test('a run with no blocker does not look ahead', async () => {
  const stepsFor = async (files: Files) => {
    const steps: string[] = [];
    await planMigration({ cwd: createProject(files), typeCheck: false, onProgress: (step) => steps.push(step) });
    return steps.filter((step) => step.includes('blockers'));
  };
  expect([await stepsFor(shop({})), await stepsFor(shop(KEEPS_V1))]).toEqual([[], [expect.any(String)]]);
});

test('task code that cannot move is named in each of its files, and its imports are not foretold again', async () => {
  const { plan } = await migrate({
    ...shop({ inBuild: "server.experimental.tasks.registerToolTask('bake', ...recipe);" }),
    'src/jobs.js': `import { InMemoryTaskMessageQueue } from '@modelcontextprotocol/sdk/experimental/tasks/stores/in-memory.js';
import './index.js';
export const queue = new InMemoryTaskMessageQueue();
`,
    'test/jobs.test.js': `import { InMemoryTaskStore } from '@modelcontextprotocol/sdk/experimental/tasks/stores/in-memory.js';
import { queue } from '../src/jobs.js';
await queue.dequeue((await new InMemoryTaskStore().getTask('1')).taskId);
`,
  });
  expect(placesOf(manualIn(plan).filter(({ transform }) => /^(tasks|imports)$/.test(transform)))).toEqual([
    'src/index.js:10 tasks/not-mechanical',
    'src/jobs.js:1 tasks/not-mechanical',
    'src/probe.js:1 imports/removed',
    'test/jobs.test.js:1 tasks/in-test',
  ]);
});
