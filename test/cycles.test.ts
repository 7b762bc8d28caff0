// Code that calls itself, or reaches one place by very many paths, is migrated like any other.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { closure, recurse } from '../dist/src/engine/collections.js';
import { migrate } from './support/projects.js';
import { input, migrated } from './support/session-host.js';

test('a recursion over any graph finds what can be reached, and works each item out once', () => {
  const edges = fc.array(fc.array(fc.nat(11), { maxLength: 3 }), { minLength: 12, maxLength: 12 });
  fc.assert(
    fc.property(edges, (next) => {
      const visits = [];
      const reachesLast = recurse(0, false, (item, reaches) => {
        visits.push(item);
        return item === 11 || next[item].some(reaches);
      });
      expect(reachesLast).toBe(closure([0], (item) => next[item]).has(11));
      expect(visits).toEqual([...new Set(visits)]);
    }),
    { seed: 7 },
  );
});

test('a shared server that is passed to a function which retries gets a factory', async () => {
  const { after } = await migrate({
    'package.json': input['package.json'],
    'src/index.js': `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import express from 'express';

function listen(server, port) {
  const app = express();
  app.on('error', () => listen(server, port + 1));
  app.post('/mcp', async (req, res) => {
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    await transport.handleRequest(req, res, req.body);
  });
  app.listen(port);
}

function build() {
  if (!process.env.KEY) throw new Error('No key');
  return new McpServer({ name: 'shop', version: '1.0.0' });
}

const shop = build();
listen(shop, 3000);
`,
  });
  expect(after['src/index.js']).toContain('createMcpHandler');
});

test('a count of sessions that a member is read from stays valid code', async () => {
  const { code, verdict } = await migrated({
    onOpen: "console.log('open', Object.keys(transports).length.toString());",
  });
  expect(verdict).not.toBe('manual');
  expect(code).toContain('(0).toString()');
});
