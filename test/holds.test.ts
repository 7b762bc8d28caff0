// What keeps a server on SDK v1, and the harmless twins that do not.
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { isPrivateMember } from '../dist/src/mcp/sdk/member-names.js';
import { ROOT, migrate, type Files } from './support/projects.js';

const manifest = (zod = '^3.25.76') =>
  JSON.stringify({ name: 'shop', type: 'module', dependencies: { '@modelcontextprotocol/sdk': '^1.32.3', zod } });

const stdio = (setUp: string, top = '') => `
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { CallToolRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
${top}
const done = () => ({ content: [] });
export function createServer() {
  const server = new McpServer({ name: 'shop', version: '1.0.0' });
  ${setUp}
  return server;
}
await createServer().connect(new StdioServerTransport());
`;

async function outcomeOf(code: string, others: Files = {}) {
  const { plan, after } = await migrate({ 'package.json': manifest(), 'src/index.js': code, ...others });
  const manual = plan.findings.flatMap(({ level, reason }) => (level === 'manual' ? reason : []));
  expect(plan.files.length > 0 || manual.length > 0).toBe(true);
  return { manual: [...new Set(manual)], after, code: after['src/index.js'] };
}

/** Each row is some set-up, and the reasons of its manual findings. */
function table(rows: [setUp: string, ...reasons: string[]][]) {
  test.each(rows)('%s', async (setUp, ...reasons) => expect((await outcomeOf(stdio(setUp))).manual).toEqual(reasons));
}

describe('members of a server', () => {
  table([
    ['server._names = new Set(); server.__seen ??= 0; server.server._cache = {}; server._names.add(1);'],
    ["for (const key of ['_mine', '_ours']) server[key] = 1;"],
    ['console.error(server.server._capabilities.tools);'],
    ['server.server._capabilities.tools = {};', 'private-member'],
    ['server._toolHandlersInitialized = false;', 'private-member'],
    // Only SDK v2 has these, and they would be overwritten.
    ['server._toolInputSchemaJson = new Map();', 'private-member'],
    ['server.server._cacheHints = 1;', 'private-member'],
  ]);

  test('a handler is followed through a method that the project puts on the server', async () => {
    const { manual, code } = await outcomeOf(
      stdio(`server.addOnce = (name, shape, handler) => server.tool(name, 'Adds', shape, handler);
        server.addOnce('add', { item: z.string() }, (input, extra) => (extra.signal.aborted, done()));`),
    );
    expect(manual).toEqual([]);
    expect(code).toContain('extra.mcpReq.signal.aborted');
  });

  test('every private name of the installed SDKs is known', () => {
    const roleOf = (name: string) =>
      ({ McpServer: 'mcp-server', Server: 'server', Protocol: 'server', Client: 'client' })[name] ??
      (name.endsWith('Transport') ? 'transport' : undefined);
    const declarations = ['sdk/dist/esm', 'server/dist', 'client/dist', 'node/dist', 'server-legacy/dist'].flatMap(
      (folder) => {
        const dir = path.join(ROOT, 'node_modules/@modelcontextprotocol', folder);
        const names = fs.readdirSync(dir, { recursive: true, encoding: 'utf8' });
        return names.filter((name) => /^(?!examples).*\.d\.m?ts$/.test(name)).map((name) => path.join(dir, name));
      },
    );
    const members = declarations
      .flatMap((file) => [...fs.readFileSync(file, 'utf8').matchAll(/declare (?:abstract )?class (\w+)[^]*?^}/gm)])
      .flatMap(([body, name]) =>
        [...body.matchAll(/^ +(?:private|protected) (?:\w+ )*(_\w+)/gm)].map(([, key]) => ({
          role: roleOf(name),
          key,
        })),
      )
      .filter(({ role }) => role);
    expect(members.length).toBeGreaterThan(200);
    expect(members.filter(({ role, key }) => !isPrivateMember({ role }, key))).toEqual([]);
  });
});

describe('methods that are not called directly', () => {
  table([
    ['const unused = server.server.setRequestHandler.bind(server.server);'],
    ['const unused = server.tool.bind(server);'],
    ["const add = server.tool.bind(server); add('a', done);", 'indirect-method'],
    ["class Shop extends McpServer { tool() { throw new Error('no'); } }"],
    ['class Shop extends McpServer { tool(name) { return name; } }', 'overridden-method'],
    ["McpServer.prototype.tool.apply(server, ['a', done]);", 'indirect-method'],
    ["server.tool('a', 'A', {}, done, process.env.HINTS ? { readOnlyHint: true } : undefined);"],
    ["server.tool('a', 'A', {}, done, { at: Date.now() });", 'stray-argument'],
  ]);
});

describe('the arguments of `tool`', () => {
  const wrapper = "export const add = (server, shape) => server.tool('a', 'A', shape, () => ({ content: [] }));";
  const withWrapper = (shape: string, others: Files = {}) =>
    outcomeOf(stdio(`add(server, { item: z.string() }); ${shape}`, "import { add } from './add.js';"), {
      'src/add.js': wrapper,
      ...others,
    });

  test('what a test passes to a wrapper does not make them unclear', async () => {
    const test = `import { add } from '../src/add.js'; it('adds', () => add({ tool() {} }, { type: 'object' }));`;
    const { manual, after } = await withWrapper('', { 'test/add.test.js': test });
    expect(manual).toEqual([]);
    expect(after['src/add.js']).toContain('inputSchema');
  });

  test('what the code itself passes does', async () => {
    expect((await withWrapper("add(server, { type: 'object' });")).manual).toEqual(['unclear-overload']);
  });

  test('an empty shape is of neither zod', async () => {
    const code = stdio("server.tool('a', 'A', {}, { title: 'A' }, done);", "import 'zod/v3';");
    expect((await outcomeOf(code, { 'package.json': manifest('^4.2.0') })).manual).toEqual([]);
  });
});

describe("the project's tests", () => {
  const tools = `import { z } from 'zod';
    /** @param {import('@modelcontextprotocol/sdk/server/mcp.js').McpServer} server */
    export function add(server, shape = { item: z.string() }) { server.tool('a', 'A', shape, () => ({ content: [] })); }`;

  test("AVA's assertions on recorded calls follow the arguments", async () => {
    const { manual, after } = await outcomeOf(stdio('add(server);', "import { add } from './tools.js';"), {
      'src/tools.js': tools,
      'test/tools.test.js': `import test from 'ava'; import sinon from 'sinon'; import { z } from 'zod';
        import { add } from '../src/tools.js';
        test('adds', (t) => {
          const server = { tool: sinon.stub() };
          const shape = { count: z.number() };
          add(server, shape);
          const call = server.tool.getCalls().find((each) => each.args[0] === 'a');
          t.truthy(call);
          t.is(call.args[1], 'A');
          t.is(call.args[2], shape);
        });`,
    });
    expect(manual).toEqual([]);
    expect(after['test/tools.test.js']).toMatch(/args\[1\]\.description, 'A'[^]*args\[1\]\.inputSchema\.shape, shape/);
  });

  test.each([
    ['{ tool: keep, registerTool: keep }', []],
    ['{ tool(...all) { keep(...all); }, registerTool(...all) { keep(...all); } }', ['both-methods']],
    ['{ tool(...all) { kept.set(all[0], all.at(-1)); }, registerTool(...all) { kept.set(all[0], all.at(-1)); } }', []],
    [
      '{ tool(...all) { kept.set(all[0], all[3]); }, registerTool(...all) { kept.set(all[0], all[3]); } }',
      ['both-methods'],
    ],
    ['{ tool: keep, registerTool: () => {} }', ['both-methods']],
  ])('a fake with both methods: %s', async (fake, reasons) => {
    const { manual } = await outcomeOf(stdio('add(server);', "import { add } from './tools.js';"), {
      'src/tools.js': tools,
      'test/tools.test.js': `import { add } from '../src/tools.js';
        const kept = new Map();
        const keep = (...all) => kept.set(all[0], all[all.length - 1]);
        it('adds', () => { add(${fake}); expect(kept.has('a')).toBe(true); });`,
    });
    expect(manual).toEqual(reasons);
  });

  test.each([
    ['a raw shape', '{ item: z.string() }', [], 'inputSchema?.shape).toEqual(tool.input)'],
    ['either form', 'process.env.A ? z.object({}) : { item: z.string() }', ['captured-schema'], '.toBe(tool.input)'],
  ])('a registered schema of zod 4 is compared with %s', async (_, input, reasons, expected) => {
    const { manual, after } = await outcomeOf(stdio('add(server);', "import { add } from './table.js';"), {
      'package.json': manifest('^4.2.0'),
      'src/table.ts': `import { z } from 'zod';
        export const tools: any[] = [{ name: 'a', input: ${input} }, { name: 'b' }];
        export function add(server: any) {
          for (const tool of tools) server.registerTool(tool.name, { inputSchema: tool.input }, () => ({ content: [] }));
        }`,
      'test/table.test.js': `import { vi } from 'vitest'; import { add, tools } from '../src/table.js';
        it.each(tools)('adds', (tool) => {
          const server = { registerTool: vi.fn() };
          add(server);
          expect(server.registerTool.mock.calls.find((call) => call[0] === tool.name)[1].inputSchema).toBe(tool.input);
        });`,
    });
    expect(manual).toEqual(reasons);
    expect(after['test/table.test.js']).toContain(expected);
  });

  test.each([
    ["expect(typeof server.connect).toBe('function');", []],
    ['expect(server.connect).toBeDefined();', []],
    ['server.connect = () => {};', ['mocked-connection']],
  ])('%s', async (line, reasons) => {
    const test = `import { createServer } from '../src/index.js'; it('builds', () => { const server = createServer(); ${line} });`;
    expect((await outcomeOf(stdio(''), { 'test/index.test.js': test })).manual).toEqual(reasons);
  });
});

test.each([
  ['type { ToolReply }', '^1.32.3', false],
  ['type { ToolReply }', '~1.10.0', true],
  ['{ ToolReply }', '^1.32.3', true],
])('a test that imports %s, which SDK %s may not have, keeps v1 installed: %s', async (clause, range, isKept) => {
  const { after } = await migrate({
    'package.json': manifest().replace('^1.32.3', range),
    'src/index.ts': stdio(''),
    'test/shop.test.ts': `import ${clause} from '@modelcontextprotocol/sdk/types.js';\nexport let reply: ToolReply;\n`,
  });
  expect(after['package.json'].includes('@modelcontextprotocol/sdk')).toBe(isKept);
});
