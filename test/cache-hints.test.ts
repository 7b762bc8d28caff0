import { expect, test } from 'vitest';
import { FIXTURES } from './support/fixtures.js';
import { migrate } from './support/projects.js';

const HINTS = {
  public: "{ ttlMs: 3600000, cacheScope: 'public' }",
  private: "{ ttlMs: 3600000, cacheScope: 'private' }",
  changing: "{ ttlMs: 0, cacheScope: 'private' }",
};

// Each of these files is a server, and its name begins with the hint that its tools have to get.
const servers = FIXTURES.filter(({ id }) => id === 'cache-hints').flatMap((fixture) =>
  Object.keys(fixture.own).flatMap((file) => {
    const hint = /^src\/(public|private|changing)-/.exec(file)?.[1];
    return hint ? [{ ...fixture, file, hint: HINTS[hint] }] : [];
  }),
);

test.each(servers)('$name: $file', async ({ migration, file, hint }) => {
  const { after } = await migration();
  expect(/'tools\/list': (\{ ttlMs.*?\})/.exec(after[file])?.[1]).toBe(hint);
});

test('a construction that is copied into a new route gets its hints in the first run', async () => {
  const { after } = await migrate({
    'package.json': JSON.stringify({ type: 'module', dependencies: { '@modelcontextprotocol/sdk': '^1.26.0' } }),
    'index.js': `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import express from 'express';
const app = express();
const streams = {};
app.get('/sse', async (req, res) => {
  const transport = new SSEServerTransport('/messages', res);
  streams[transport.sessionId] = transport;
  await new McpServer({ name: 'shop', version: '1.0.0' }).connect(transport);
});
app.post('/messages', (req, res) => streams[req.query.sessionId].handlePostMessage(req, res));
`,
  });
  expect(after['index.js']).toMatch(/createMcpHandler\([^]*cacheHints/);
  expect((await migrate(after)).changed).toEqual({});
});
