// The ranges that the SDK's packages and zod are declared with.
import { expect, test } from 'vitest';
import { migrate } from './support/projects.js';

const SCOPE = '@modelcontextprotocol';

const onV1 = (extra = '') => `import express from 'express';
import { McpServer } from '${SCOPE}/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '${SCOPE}/sdk/server/streamableHttp.js';
import { z } from 'zod';
const app = express();
app.use('*', express.json());
app.post('/mcp', async (req, res) => {
  const server = new McpServer({ name: 'shop', version: '1.0.0' });
  server.tool('b', { n: z.number() }, () => ({ content: [] }));
  ${extra}
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(req, res, req.body);
});`;

const UNSORTED = "server.tool('a', () => ({ content: [] }));";

const onV2 = (extra: string) => `import { McpServer } from '${SCOPE}/server';
import { serveStdio } from '${SCOPE}/server/stdio';
serveStdio(() => {
  const server = new McpServer({ name: 'shop', version: '1.0.0' });
  server.registerTool('b', {}, () => ({ content: [] }));
  ${extra}
  return server;
});`;

async function declared(code: string, dependencies: object, others = {}, rest = {}) {
  const manifest = JSON.stringify({ type: 'module', dependencies, ...rest });
  // That transform would bring a helper with `use()` to each of these hosts.
  const options = { skip: ['listen-streams'] };
  const { after, plan } = await migrate({ 'package.json': manifest, 'src/index.ts': code, ...others }, options);
  const { message = '' } = plan.findings.find(({ reason }) => reason === 'declared') ?? {};
  const { dependencies: ranges, overrides } = JSON.parse(after['package.json']);
  return { sdk: [ranges[`${SCOPE}/server`], ranges[`${SCOPE}/node`]], zod: ranges.zod, overrides, message };
}

test.each([
  ['^1.32.3', '', ['^2.6.0', '^2.1.2']],
  ['~1.32.3', '', ['~2.6.0', '2.1.2']],
  ['1.32.3', '', ['2.6.0', '2.1.2']],
  ['^1.32.3', UNSORTED, ['~2.6.0', '2.1.2']],
])('from v1 %s, with `%s`', async (range, extra, expected) => {
  const { sdk, message } = await declared(onV1(extra), { [`${SCOPE}/sdk`]: range, express: '^5', zod: '^3.25.76' });
  expect(sdk).toEqual(expected);
  expect(message.includes('experimental `use()`')).toBe(extra !== '');
});

test.each([
  "server.registerTool('a', {}, () => ({ content: [] }));",
  "for (const method of ['ping']) server.server.use(method, (request, ctx, next) => next(request, ctx));",
])('a project on v2 is narrowed to its locked versions by `%s`', async (extra) => {
  const packages = { [`node_modules/${SCOPE}/server`]: { version: '2.8.1' } };
  const { sdk } = await declared(
    onV2(extra),
    { [`${SCOPE}/server`]: '^2.4.0', [`${SCOPE}/node`]: '^2.1.0' },
    {
      'package-lock.json': JSON.stringify({ packages }, null, 2),
      'src/node.ts': `export { toNodeHandler } from '${SCOPE}/node';`,
    },
  );
  expect(sdk).toEqual(['~2.8.1', '2.1.2']);
});

test.each([
  ['^4.0.5', '^4.2.0'],
  ['~4.1.12', '~4.2.0'],
  ['4.1.12', '4.2.0'],
  ['^4.3.6', '^4.3.6'],
  ['^3.25.76', '^3.25.76'],
])('zod %s becomes %s, and an override that follows it stays', async (range, expected) => {
  const dependencies = { [`${SCOPE}/sdk`]: '^1.32.3', express: '^5', zod: range };
  const { zod, overrides } = await declared(onV1(), dependencies, {}, { overrides: { zod: '$zod' } });
  expect([zod, overrides.zod]).toEqual([expected, '$zod']);
});

test('with no manifest, the finding names what to install', async () => {
  const { plan } = await migrate({ 'index.mjs': onV1(UNSORTED) });
  const { level, message } = plan.findings.find(({ reason }) => reason === 'no-manifest')!;
  expect(level).toBe('manual');
  expect(message).toContain(`\`${SCOPE}/server@~2.6.0\``);
  expect(message).toContain(`\`${SCOPE}/node@2.1.2\``);
});
