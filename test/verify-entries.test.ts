import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Running } from '../dist/src/engine/processes.js';
import { readWorkspace } from '../dist/src/engine/workspace.js';
import { entryPointsOf } from '../dist/src/mcp/entry-points/entry-points.js';
import { listenersByProc } from '../dist/src/verify/ports.js';
import { describeEntry } from '../dist/src/verify/results.js';
import { findEntryPoints } from '../dist/src/verify/trial-entries.js';
import { launchesFor } from '../dist/src/verify/trial-starts.js';
import { ROOT, createProject } from './support/projects.js';

const SERVERS = `import express from 'express';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
export const build = () => new McpServer({ name: 'shop', version: '1.0.0' });
`;
const STDIO = `export const onStdio = () => build().connect(new StdioServerTransport());\n`;
const HTTP = `export function overHttp(port) {
  const app = express();
  app.post('/deploy', () => process.exit(1));
  app.post('/v1/rpc', async (req, res) => {
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await build().connect(transport);
    await transport.handleRequest(req, res);
  });
  app.listen(port);
}\n`;
const SSE = `express().get('/events', (req, res) => build().connect(new SSEServerTransport('/messages', res))).listen(process.env.PORT);`;

async function entriesOf(files: Record<string, string>, manifest: object) {
  const dir = createProject({
    'package.json': JSON.stringify({ name: 'shop', type: 'module', ...manifest }),
    ...files,
  });
  const workspace = readWorkspace(dir, ['.'], () => false);
  const launches = launchesFor(workspace, entryPointsOf(workspace), workspace.packages, undefined);
  fs.symlinkSync(path.join(ROOT, 'node_modules'), path.join(dir, 'node_modules'));
  const search = { urls: [], headers: {}, timeoutMs: 60_000, onProgress: () => {} };
  const found = await findEntryPoints(launches, { pathOf: (file) => file }, search);
  return found.map((entry) => `${describeEntry(entry)} ${entry.target.message ?? ''}`.trim());
}

async function foreignPort() {
  const server = net.createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  const onConnection = vi.fn();
  await once(server.on('connection', onConnection), 'listening');
  onTestFinished(() => void server.close());
  return { port: (server.address() as net.AddressInfo).port, onConnection };
}

describe.concurrent('the entry points', () => {
  test('are found in bins, in scripts and in files that nothing names, and no other command is run', async () => {
    const files = {
      'servers.js': SERVERS + STDIO + HTTP,
      'cli.js': "import { onStdio } from './servers.js';\nawait onStdio();",
      'web.js': "import { overHttp } from './servers.js';\noverHttp(process.env.WEB_PORT);",
      'deploy.js': "import { build } from './servers.js';\nthrow new Error(`Deployed ${build()}`);",
      'old.js': SERVERS + SSE,
    };
    const scripts = { 'start:http': 'WEB_PORT=1 node web.js', 'start:wipe': 'node web.js --wipe' };
    expect(await entriesOf(files, { bin: { deploy: 'deploy.js', shop: 'cli.js' }, scripts })).toEqual([
      '`node cli.js` on stdio',
      '`WEB_PORT=1 node web.js` over HTTP at /v1/rpc',
      '`node old.js` over HTTP+SSE at /events',
    ]);
  });

  test('never include a port of another program', async () => {
    const { port, onConnection } = await foreignPort();
    const files = { 'index.js': `${SERVERS + HTTP}overHttp(${port});` };
    expect(await entriesOf(files, { bin: 'index.js' })).toEqual([
      expect.stringMatching(/^`node index.js` over HTTP It exited with status \d\.$/),
    ]);
    expect(onConnection).not.toHaveBeenCalled();
  });
});

test.each([
  ["process.env.MCP_TRANSPORT === 'streamable-http'", { env: { MCP_TRANSPORT: 'streamable-http' } }],
  ["process.env['USE_HTTP']", { env: { USE_HTTP: 'true' } }],
  ["process.env.CLOUD === 'yes'", { env: { CLOUD: 'yes' } }],
  ["argument.startsWith('--transport=') && argument.endsWith('http')", { args: ['--transport=http'] }],
  ["process.argv[2] === 'http'", { args: ['http'] }],
  ["cli.option('-t, --transport <name>').opts().transport === 'http'", { args: ['--transport', 'http'] }],
  ["parseArgs({ options: { http: { type: 'boolean' } } }).values.http", { args: ['--http'] }],
])('HTTP behind %s is chosen by %j', (condition, expected) => {
  const main = `if (${condition}) overHttp(process.env.WEB_PORT); else onStdio(process.env.DB_PORT);`;
  const workspace = readWorkspace(createProject({ 'a.js': SERVERS + STDIO + HTTP + main }), ['.'], () => false);
  expect(entryPointsOf(workspace).programAt(`${workspace.cwd}/a.js`)).toMatchObject({
    switches: { byTransport: { http: [expected] }, portVariables: ['PORT', 'WEB_PORT'] },
    routes: ['/v1/rpc'],
  });
});

test.runIf(process.platform === 'linux')(
  'a server under a shell is kept on loopback, and its ports are told from others',
  async () => {
    const { port } = await foreignPort();
    const dir = createProject({
      'a.cjs': `for (const args of [[0], [0, '0.0.0.0'], [{ port: 0 }], [() => {}], ['0', undefined, () => {}]]) {
      const server = require('node:net').createServer().listen(...args);
      server.on('listening', () => console.error(server.address().address, server.address().port));
    }`,
    });
    const program = `node --require ${ROOT}/dist/src/verify/loopback.cjs a.cjs; true`;
    const running = new Running({ program, args: [], isShellLine: true, cwd: dir });
    onTestFinished(() => running.stop());
    await vi.waitFor(() => expect(running.output).toMatch(/^(127\.0\.0\.1 \d+\n){5}$/), 60_000);
    const listed = listenersByProc(running.child.pid).map((found) => `${found.host} ${found.port}`);
    expect(listed.sort()).toEqual(running.output.trim().split('\n').sort());
    expect(listed).not.toContain(`127.0.0.1 ${port}`);
  },
);

test('the route of a transport that is made at start-up is found', () => {
  const main = `const transport = new StreamableHTTPServerTransport({});
    await build().connect(transport);
    express().post('/rpc', (req, res) => transport.handleRequest(req, res)).post('/deploy', deploy).listen(3000);`;
  const workspace = readWorkspace(createProject({ 'a.js': SERVERS + main }), ['.'], () => false);
  expect(entryPointsOf(workspace).programAt(`${workspace.cwd}/a.js`).routes).toEqual(['/rpc']);
});
