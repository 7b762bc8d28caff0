import { expect, test } from 'vitest';
import { ENVELOPE, INITIALIZE, REVISION } from './support/clients.js';
import { expressHost, outcomeOf } from './support/hosts.js';
import { installed, typeErrors } from './support/install.js';
import { load } from './support/no-sdk.js';
import { migrate } from './support/projects.js';

/** An adapter for events like those of Lambda, which has its own way to make `headers`. */
const adapterWith = (code: string) => ({
  ...expressHost({}),
  'src/index.ts': `import { WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js';
import { createServer } from './shop.js';

interface APIGatewayProxyEvent {
  headers: Record<string, string>;
  body: string;
}

const MEDIA = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };

export async function handler(event: APIGatewayProxyEvent) {
  ${code}
  const request = new Request('http://localhost/mcp', { method: 'POST', headers, body: event.body });
  const transport = new WebStandardStreamableHTTPServerTransport();
  await createServer().connect(transport);
  const response = await transport.handleRequest(request);
  return { statusCode: response.status, body: await response.text() };
}
`,
});

const COPY = 'const headers = new Headers(MEDIA);\n  for (const [name, value] of Object.entries(event.headers))';

const FIXED = {
  'a shared object': 'const headers = MEDIA;',
  'one header more': "const headers = { ...MEDIA, authorization: event.headers['authorization'] ?? '' };",
  'the version alone':
    "const version = event.headers['MCP-Protocol-Version'];\n  const headers = { ...MEDIA, ...(version && { 'MCP-Protocol-Version': version }) };",
  'calls of set':
    "const headers = new Headers();\n  headers.set('content-type', MEDIA['content-type']);\n  headers.set('accept', MEDIA.accept);",
  'a loop that fills in blanks':
    "const headers = new Headers(MEDIA);\n  for (const name of ['x-trace']) headers.set(name, event.headers[name] ?? '');",
  'a test in a loop': `${COPY}\n    if (['x-trace'].includes(name.toLowerCase())) headers.set(name, value);`,
  'a prefix': `${COPY}\n    if (name.startsWith('x-')) headers.set(name, value);`,
  'a filter':
    "const kept = new Set(['x-trace']);\n  const headers = { ...MEDIA, ...Object.fromEntries(Object.entries(event.headers).filter(([name]) => kept.has(name.toLowerCase()))) };",
};

const WHOLE = {
  'a spread': 'const headers = { ...event.headers, ...MEDIA };',
  'a loop': `${COPY}\n    if (typeof value === 'string' && value !== '') headers.set(name, value);`,
  'a list of those that are dropped': `${COPY} {\n    if (['host', 'content-length'].includes(name)) continue;\n    headers.set(name, value);\n  }`,
  'the prefix of MCP': `${COPY}\n    if (/^mcp-/i.test(name)) headers.set(name, value);`,
};

test.each([
  ...Object.entries(FIXED).map(([name, code]) => [name, code, ['passed-on']] as const),
  ...Object.entries(WHOLE).map(([name, code]) => [name, code, []] as const),
])('an adapter that makes its headers with %s serves both eras', async (_, code, expected) => {
  const { reasons, after } = await outcomeOf('rebuilt-request', adapterWith(code));
  expect(reasons).toEqual(expected);
  const second = await outcomeOf('rebuilt-request', after);
  expect([second.reasons, second.after]).toEqual([[], after]);

  const { handler } = await load(after);
  const send = (method: string, params: object, headers = {}) =>
    handler({ headers, body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }) });
  const headers = { 'MCP-Protocol-Version': REVISION, 'Mcp-Method': 'tools/call', 'Mcp-Name': 'open' };
  expect((await send('tools/call', { name: 'open', _meta: ENVELOPE }, headers)).body).toContain('"yes"');
  expect((await send('initialize', INITIALIZE)).statusCode).toBe(200);
  expect((await send('tools/call', { name: 'open' })).body).toContain('"yes"');
});

test('each of them compiles', async () => {
  const projects = await Promise.all(
    Object.values(FIXED).map(async (code) => {
      const { after: files } = await migrate(adapterWith(code));
      return { dir: installed(files), files };
    }),
  );
  expect(typeErrors(projects).flat()).toEqual([]);
});

test('an adapter in front of the whole app is extended too', async () => {
  const end = `export const handler = (event: { httpMethod: string; headers: object; body: string }) =>
  app.inject({ url: '/mcp', headers: { accept: event.headers.accept }, payload: event.body });
await app.inject({ url: '/health', headers: { accept: 'text/plain' } });`;
  const { reasons, code } = await outcomeOf('rebuilt-request', expressHost({ end }));
  expect(reasons).toEqual(['passed-on']);
  expect(code).toContain('...mcpHeadersOf(event.headers)');
});

test.each([
  ["req.body.params.name = req.body.params.name.replace('-', '_');", true],
  ["if (req.body.method === 'tools/run') req.body.method = 'tools/call';", true],
  ['const { params } = req.body;\n  delete params._meta;', true],
  ['req.body.params._meta = { user: req.ip };', true],
  ['req.body.params = { name: req.body.params.name };', true],
  ['req.body = z.object({ method: z.string(), params: z.object({ name: z.string() }) }).parse(req.body);', true],
  ['req.body.params.arguments.name = req.ip;', false],
  ['req.body.params._meta = { ...req.body.params._meta, user: req.ip };', false],
  ['req.body.params._meta ??= {};\n  req.body.params._meta.user = req.ip;', false],
  ['if (!req.body.params._meta) req.body.params._meta = { user: req.ip };', false],
  ['req.body.params = req.body.params || {};', false],
  ["req.body = { jsonrpc: '2.0', id: req.body.id, method: req.body.method, params: req.body.params };", false],
  ['req.body = z.object({ method: z.string(), params: z.unknown() }).parse(req.body);', false],
  ["req.headers['mcp-protocol-version'] ??= 'latest';", false],
])('`%s` spoils the body of a new client: %s', async (code, isReported) => {
  const { reasons } = await outcomeOf('rebuilt-request', expressHost({ middleware: `${code}\n  next();` }));
  expect(reasons).toEqual(isReported ? ['rewritten-body'] : []);
});
