// A project gets the shortest form that is proven to serve it, and the longer one as soon as that proof fails.
import { describe, expect, test } from 'vitest';
import { observe } from './support/clients.js';
import { fixture } from './support/fixtures.js';
import { built, typeErrors } from './support/install.js';
import { helpersIn, migrate, withoutHelpers, type Files } from './support/projects.js';

const projectWith = (code: string, others: Files = {}, imports = ''): Files => ({
  'package.json': fixture('helpers/added-to').input['package.json'],
  'src/index.ts': `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { z } from 'zod';
${imports}
const info = { name: 'shop', version: '1.0.0' };
const say = (text: string) => ({ content: [{ type: 'text' as const, text }] });
${code}
await server.connect(new StdioServerTransport());
`,
  ...others,
});

async function migrated(files: Files): Promise<Files> {
  const { after } = await migrate(files);
  expect((await migrate(after)).changed).toEqual({});
  return after;
}

const WRITES = "import { appendFileSync } from 'node:fs';";
const SERVER = 'const server = new McpServer(info);';

describe('the middleware that sorts tools', () => {
  const tools = "server.tool('b', () => say('b'));\nserver.tool('a', () => say('a'));";
  const testWith = (code: string): Files => ({ 'src/index.test.ts': `import { vi } from 'vitest';\n${code}\n` });

  test.each([
    ['a constant', SERVER, {}],
    ['a variable', 'let server: McpServer | undefined;\nserver = new McpServer(info);', {}],
    ['a `return`', 'function make() {\n  return new McpServer(info);\n}\nconst server = make();', {}],
    [
      'a constant that a test imports the class of',
      SERVER,
      testWith("import '@modelcontextprotocol/sdk/server/mcp.js';"),
    ],
  ])('follows %s', async (_title, code, others) => {
    const after = await migrated(projectWith(`${code}\n${tools}`, others));
    expect(after['src/index.ts']).toMatch(/\.server\.use\('tools\/list'/);
    expect(after['src/index.ts']).not.toContain('sortTools');
  });

  test.each([
    ['a subclass', 'class Shop extends McpServer {}\nconst server = new Shop(info);', {}],
    ['a narrower type', "const server: Pick<McpServer, 'tool' | 'connect'> = new McpServer(info);", {}],
    ['a line that goes on', `${SERVER} console.error('made');`, {}],
    ['a mocked class', SERVER, testWith("vi.mock('@modelcontextprotocol/sdk/server/mcp.js');")],
    [
      'a class that the test runner maps',
      SERVER,
      { 'jest.config.json': '{ "moduleNameMapper": { "^@modelcontextprotocol/.*": "<rootDir>/fake.js" } }' },
    ],
  ])('comes from the helper for %s', async (_title, code, others) => {
    const after = await migrated(projectWith(`${code}\n${tools}`, others));
    expect(after['src/index.ts']).toMatch(/serve\w+\(.*sortTools\(/);
    expect(after['src/index.ts']).not.toMatch(/\.server\.use\(/);
  });
});

test('many zod 3 shapes go through one helper, which keeps their types and what clients see', async () => {
  const tools = Array.from(
    { length: 20 },
    (_, index) =>
      `server.tool('t${index}', { size: z.number().default(${index}), note: z.string().optional() }, ({ size, note }) => say(size.toFixed() + (note?.trim() ?? '')));`,
  );
  const files = projectWith([SERVER, ...tools].join('\n'));
  const after = await migrated(files);
  expect(after['src/index.ts'].match(/inputSchema: fromShape\(\{/g)).toHaveLength(20);
  const dir = built(after);
  expect(typeErrors([{ dir, files: after }])).toEqual([[]]);
  const calls = [{ method: 'tools/call', params: { name: 't7', arguments: { note: ' x ' } } }];
  expect(await observe('old', dir, calls)).toEqual(await observe('old', built(files), calls));

  const fewer = await migrate(projectWith([SERVER, ...tools.slice(1)].join('\n')));
  expect(fewer.after['src/index.ts']).not.toContain('fromShape');
});

test('a suspended handler that comes to ask for more than input gets the other ways of asking', async () => {
  const asking = `server.tool('pay', async () => {
  appendFileSync('holds', '1');
  const { action } = await server.server.elicitInput({ message: 'Pay?', requestedSchema: { type: 'object', properties: {} } });
  return say(action);
});`;
  const after = await migrated(projectWith(`${SERVER}\n${asking}`, {}, WRITES));
  expect(after['src/index.ts']).toContain('suspendCalls(createServer(), elicitingMethods)');
  expect(helpersIn(after)).not.toContain('requestSampling');

  const sampling = 'await ctx.mcpReq.requestSampling({ messages: [], maxTokens: 1 });\n$&';
  const widened = await migrated({
    'package.json': after['package.json'],
    'src/index.ts': after['src/index.ts'].replace('return say(action)', sampling),
  });
  expect(widened['src/index.ts']).toContain('suspendCalls(createServer(), askingMethods)');
  expect(widened['src/index.ts']).not.toContain('function elicitingMethods');
});

test('a hook that becomes async is waited for, with a limit', async () => {
  const hook = "server.server.oninitialized = () => {\n  appendFileSync('visits', '1');\n};";
  const after = await migrated(projectWith(`${SERVER}\n${hook}`, {}, WRITES));
  expect(after['src/index.ts']).toContain('withInitializedSync(createServer())');
  expect(helpersIn(after)).not.toContain('waitForHook');

  const widened = await migrated({
    ...after,
    'src/index.ts': after['src/index.ts'].replace('oninitialized = ', '$&async '),
  });
  expect(widened['src/index.ts']).toContain('withInitialized(createServer())');
  expect(widened['src/index.ts']).not.toContain('withInitializedSync');
});

describe('a checked member that is passed to the factory', () => {
  const startWith = (argument: string): Files =>
    projectWith(`const settings: { API_KEY?: string; region: string } = JSON.parse(process.argv[2] ?? '{ "API_KEY": "k" }');
function build(key: string | false, options: { region: string }) {
  ${SERVER}
  server.tool('key', { size: z.number() }, () => say(key + options.region));
  return server;
}
if (!settings.API_KEY) throw new Error('No key');
const server = build(${argument}, { region: settings.region });`);

  test('goes into a constant, and needs no `serveInstance`', async () => {
    const after = await migrated(startWith('settings.API_KEY'));
    expect(after['src/index.ts']).toMatch(
      /const checkedApiKey = settings\.API_KEY;[^]*serveStdio\(.*build\(checkedApiKey,/,
    );
    expect(typeErrors([{ dir: built(after), files: after }])).toEqual([[]]);
  });

  test('stays where it is if it is not always read', async () => {
    const { after } = await migrate(startWith('process.argv.length > 2 && settings.API_KEY'));
    expect(after['src/index.ts']).toContain('await serveInstance(');
  });
});

test('a log that followed `connect` keeps its comment, and needs no promise', async () => {
  const files = projectWith(SERVER);
  const chained = `void $1.then(() => {\n  // NOTE: stdout is taken.\n  console.error('started');\n});`;
  const after = await migrated({
    ...files,
    'src/index.ts': files['src/index.ts'].replace(/await (server\.connect.*);/, chained),
  });
  expect(after['src/index.ts']).toContain(
    "serveStdio(createServer);\n// NOTE: stdout is taken.\nconsole.error('started');\n",
  );
});

test.each([
  ['return serve();', 'serveStdio('],
  ['await serve();\n    return;', 'serveStdio('],
  ['await serve();', 'await serveInstance('],
  ['try {\n      return await serve();\n    } catch {}', 'await serveInstance('],
])('a write of another command, after `%s`, leaves %s', async (command, expected) => {
  const files = projectWith(
    `async function serve() {
  ${SERVER}
  console.error(readFileSync('menu', 'utf8'), server.tool('a', () => say('')));
  await server.connect(new StdioServerTransport());
}
async function main() {
  if (process.argv.includes('--mcp')) {
    ${command}
  }
  writeFileSync('menu', '');
}
await main();`,
    {},
    "import { readFileSync, writeFileSync } from 'node:fs';",
  );
  const { after } = await migrate({ ...files, 'src/index.ts': files['src/index.ts'].replace(/^await server.*/m, '') });
  expect(withoutHelpers(after['src/index.ts'])).toContain(expected);
});

test('a question that stays on the server gets the full routing once its handler also notifies there', async () => {
  const asking = `server.tool('pay', async () => {
  appendFileSync('holds', '1');
  const answer = await server.server?.elicitInput({ message: 'Pay?', requestedSchema: { type: 'object', properties: {} } });
  return say(answer.action);
});`;
  const after = await migrated(projectWith(`${SERVER}\n${asking}`, {}, WRITES));
  expect(after['src/index.ts']).toContain('elicitThroughContext(suspendCalls(');

  const progress = "await server.server.notification({ method: 'notifications/progress', params: {} });\n$&";
  const widened = await migrated({
    ...after,
    'src/index.ts': after['src/index.ts'].replace('return say(answer', progress),
  });
  expect(widened['src/index.ts']).toContain('askThroughContext(suspendCalls(');
  expect(widened['src/index.ts']).not.toContain('elicitThroughContext');
});
