import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { planMigration } from '../dist/src/index.js';
import { FIXTURES, fixture } from './support/fixtures.js';
import { installed, typeErrors } from './support/install.js';
import { changesIn, createProject, migrate, run, writeFiles } from './support/projects.js';

const manifest = (more = {}, sdk = '^1.32.3') =>
  JSON.stringify({
    name: 'shop',
    type: 'module',
    dependencies: { '@modelcontextprotocol/sdk': sdk },
    devDependencies: { typescript: '^5.9.0' },
    ...more,
  });
const config = (compilerOptions = {}, more = {}) =>
  JSON.stringify({ compilerOptions: { module: 'nodenext', skipLibCheck: true, ...compilerOptions }, ...more });

const TYPES = "export type { Tool, CallToolResult } from '@modelcontextprotocol/sdk/types.js';\n";
/** It compiles on SDK v1 alone, and no repair knows it. */
const BREAKS =
  "import type { Tool } from './types.js';\nexport const of = (tool: Tool) => tool.outputSchema?.required?.length;\n";
/** The same, but only under `strictNullChecks`. */
const BREAKS_IF_STRICT =
  "import type { Tool } from './types.js';\nconst count = (schema: { properties?: Record<string, {}> }) => schema;\nexport const of = (tool: Tool) => count(tool.inputSchema);\n";

const SHOP = { 'package.json': manifest(), 'tsconfig.json': config({ strict: true }), 'src/types.ts': TYPES };

const errorsOf = ({ findings }) =>
  findings
    .filter(({ reason }) => reason === 'new-error')
    .map(({ file, line, message }) => `${file}:${line} ${/TS\d+/.exec(message)![0]}`);
const check = async (files, options = {}) => errorsOf((await migrate(files, { typeCheck: true, ...options })).plan);

describe("the project's own options", () => {
  const loose = { ...SHOP, 'tsconfig.json': config(), 'src/a.ts': BREAKS_IF_STRICT };
  const strict = '{ "compilerOptions": { "strict": true } }';

  test('with the defaults of TypeScript 5, null is no error', async () => {
    expect(await check(loose)).toEqual([]);
  });

  test.each(
    Object.entries({
      'TypeScript 6': { 'package.json': manifest({ devDependencies: { typescript: '^6.0.0' } }) },
      'a base under any name': {
        'tsconfig.json': config({}, { extends: './config/base' }),
        'config/base.json': strict,
      },
      'a published base that is not installed': { 'tsconfig.json': '{ "extends": "@tsconfig/node20/tsconfig.json" }' },
      'a base in the workspace': {
        'package.json': manifest({ workspaces: ['settings'] }),
        'settings/package.json': '{ "name": "@shop/settings" }',
        'settings/base.json': strict,
        'tsconfig.json': config({}, { extends: '@shop/settings/base.json' }),
      },
      'a reference': {
        'tsconfig.json': '{ "files": [], "references": [{ "path": "./tsconfig.app.json" }] }',
        'tsconfig.app.json': config({ strict: true, composite: true }),
      },
      'a config that a script names': {
        'package.json': manifest({ scripts: { check: 'tsc -p tsconfig.strict.json' } }),
        'tsconfig.strict.json': config({ strict: true }),
      },
      'a config as people save it': {
        'tsconfig.json':
          '\uFEFF{\r\n\t// Ours\r\n\t"compilerOptions": {\r\n\t\t"module": "NodeNext",\r\n\r\n\t\t"strict": true,\r\n\t},\r\n}\r\n',
      },
    }),
  )('%s turns on strict', async (_title, files) => {
    expect(await check({ ...loose, ...files })).toEqual(['src/a.ts:3 TS2345']);
  });

  test('a config that nothing runs does not count', async () => {
    expect(await check({ ...loose, 'tsconfig.eslint.json': config({ strict: true }) })).toEqual([]);
  });
});

describe('the files that are checked', () => {
  const aside = { ...SHOP, 'tsconfig.json': config({ strict: true }, { include: ['src'] }) };
  const inTest = { 'test/a.test.ts': BREAKS.replace('./types', '../src/types') };

  test('a test that the config leaves out counts only under a runner that checks it', async () => {
    expect(await check({ ...aside, ...inTest })).toEqual([]);
    const withRunner = { 'package.json': manifest({ devDependencies: { 'ts-jest': '^29.0.0' } }) };
    expect(await check({ ...aside, ...inTest, ...withRunner })).toEqual(['test/a.test.ts:2 TS2339']);
  });

  test('JavaScript counts under checkJs', async () => {
    const files = {
      ...SHOP,
      'src/a.js':
        "/** @param {import('./types.js').Tool} tool */\nexport const of = (tool) => tool.outputSchema?.required?.length;\n",
    };
    expect(await check({ ...files, 'tsconfig.json': config({ allowJs: true }) })).toEqual([]);
    expect(await check({ ...files, 'tsconfig.json': config({ checkJs: true }) })).toEqual(['src/a.js:2 TS2339']);
  });

  test('a file that imports nothing counts if a global declaration has changed', async () => {
    const files = {
      'src/globals.ts': "import type { Tool } from './types.js';\ndeclare global { var tool: Tool; }\n",
      'src/a.ts': 'export const count = tool.outputSchema?.required?.length;\n',
    };
    expect(await check({ ...SHOP, ...files })).toEqual(['src/a.ts:1 TS2339']);
  });

  test('an ignored file counts', async () => {
    expect(await check({ ...SHOP, 'src/a.ts': BREAKS }, { ignore: ['a.ts'] })).toEqual(['src/a.ts:2 TS2339']);
  });

  test('a package that uses the migrated one is checked against its sources', async () => {
    const files = {
      'package.json': '{ "workspaces": ["shop", "site"] }',
      'shop/package.json': manifest({ main: 'dist/types.js' }),
      'shop/tsconfig.json': config({ outDir: 'dist' }),
      'shop/src/types.ts': TYPES,
      'site/package.json': '{ "name": "site", "type": "module", "dependencies": { "shop": "*" } }',
      'site/tsconfig.json': config(),
      'site/a.ts': BREAKS.replace('./types.js', 'shop'),
    };
    expect(await check(files, { paths: ['shop'] })).toEqual(['site/a.ts:2 TS2339']);
  });

  test("a codemod's work counts", async () => {
    const codemod = {
      'mine.cjs': "module.exports = ({ path, source }) => path.endsWith('types.ts') && source + 'missing();\\n';",
    };
    expect(await check({ ...SHOP, ...codemod }, { codemods: ['mine.cjs'] })).toEqual(['src/types.ts:2 TS2304']);
  });
});

describe('only new errors count', () => {
  test("an old one does not, also if it is about the SDK's types", async () => {
    const old = "export const count: number = 'none';\nexport const tool: Tool = { name: 'price' };\n";
    expect(await check({ ...SHOP, 'src/a.ts': BREAKS + old })).toEqual(['src/a.ts:2 TS2339']);
  });

  test('a registration that did not compile is no new error where SDK v2 reports it', async () => {
    const tools = `import type { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
const price = (args: { item: string }) => ({ content: [], ...args });
export const add = (server: McpServer) => server.registerTool('price', { inputSchema: {} }, price);
`;
    expect(await check({ ...SHOP, 'src/a.ts': tools })).toEqual([]);
  });

  test.each(['1.12.0', '^1.32.3'])(
    "a value that only a missing package's type narrows is none, after SDK %s",
    async (sdk) => {
      const handler = `import type { CallToolRequest } from '@modelcontextprotocol/sdk/types.js';
import { assertOrder } from 'orders';
export function count({ params: { arguments: order = {} } }: CallToolRequest) {
  assertOrder(order);
  return order.lines?.length;
}
`;
      expect(await check({ ...SHOP, 'package.json': manifest({}, sdk), 'src/a.ts': handler })).toEqual([]);
    },
  );

  test("a declaration can name the SDK's inferred types", async () => {
    const client = `import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
export const toolsOf = async (client: Client) => (await client.listTools()).tools.map((tool) => tool.inputSchema);
`;
    const files = { 'tsconfig.json': config({ strict: true, declaration: true }), 'src/a.ts': client };
    expect(await check({ ...SHOP, ...files })).toEqual([]);
  });

  test('an old one excuses no second one like it', async () => {
    const old = 'export const other = (tool: { required: {} }) => tool.required.length;\n';
    expect(await check({ ...SHOP, 'src/a.ts': BREAKS + old })).toHaveLength(1);
  });

  test.each(['sse-host', 'http-sessions', 'questions'])(
    'code that %s writes for packages that are not installed has none',
    async (id) => {
      const found = FIXTURES.find(
        (one) =>
          one.id === id && /from 'express'/.test(one.own['src/index.ts'] ?? '') && !one.name.startsWith('declines-'),
      )!;
      expect(await check({ 'tsconfig.json': config({ strict: true }), ...found.input }, found.options)).toEqual([]);
    },
  );
});

test("an installed package's types add findings, and change no edit", async () => {
  const dir = createProject({
    ...fixture('type-check/json-schemas').input,
    'src/form.ts': "import { render } from 'forms';\nimport { STOCK } from './index.js';\nrender(STOCK.inputSchema);\n",
  });
  const bare = await planMigration({ cwd: dir });
  writeFiles(dir, {
    'node_modules/forms/package.json': '{ "name": "forms", "version": "1.0.0" }',
    'node_modules/forms/index.d.ts': 'export function render(schema: { properties?: Record<string, object> }): void;',
  });
  const withPackages = await planMigration({ cwd: dir });
  expect([errorsOf(bare), errorsOf(withPackages)]).toEqual([[], ['src/form.ts:3 TS2345']]);
  expect(changesIn(withPackages)).toEqual(changesIn(bare));
});

test('a package under an alias keeps its installed types', async () => {
  const dependencies = { '@modelcontextprotocol/sdk': '^1.32.3', orders: '^3.0.0', 'old-orders': 'npm:orders@^1.0.0' };
  const files = {
    ...SHOP,
    'package.json': manifest({ dependencies }),
    'node_modules/old-orders/package.json': '{ "name": "orders", "version": "1.0.0" }',
    'node_modules/old-orders/index.d.ts': 'export function isList(value: unknown): value is string[];',
    'src/a.ts': `import { isList } from 'old-orders';
import type { Tool } from './types.js';
export const count = (tool: Tool, value: unknown) => (isList(value) ? value.length : tool.name.length);
`,
  };
  expect(await check(files)).toEqual([]);
});

test("it runs neither a plugin nor the project's compiler, and reads no file outside the project", async () => {
  const outside = createProject({ 'secret.ts': "export type Secret = 'hunter2';" });
  const trap = `require('node:fs').writeFileSync(${JSON.stringify(path.join(outside, 'ran'))}, '');`;
  const dir = createProject({
    ...SHOP,
    'tsconfig.json': config({ plugins: [{ name: 'plugin', transform: 'plugin' }] }),
    'node_modules/plugin/index.js': trap,
    'node_modules/typescript/index.js': trap,
    'src/a.ts': `${BREAKS}import type { Secret } from '${outside}/secret.js';\nexport const leak = (tool: Tool): Secret[] | string[] | undefined => tool.outputSchema?.required;\n`,
  });
  const plan = await planMigration({ cwd: dir });
  expect(errorsOf(plan)).toContain('src/a.ts:2 TS2339');
  expect(JSON.stringify(plan.findings)).not.toContain('hunter2');
  expect(fs.existsSync(path.join(outside, 'ran'))).toBe(false);
});

test.each(['@ts-expect-error', '@ts-ignore'])(
  '%s follows its error when Prettier breaks the line',
  async (directive) => {
    const files = {
      ...SHOP,
      '.prettierrc': '{ "singleQuote": true, "printWidth": 80 }',
      'src/a.ts': `import type { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';

export function addTools(server: McpServer): void {
  // ${directive} The bundler defines it.
  server.tool('version', 'Tells which release this is', () => BUILD_VERSION);
}
`,
    };
    const { plan, after } = await migrate(files, { typeCheck: true });
    expect(after['src/a.ts'].match(/@ts-.*\n.*/g)).toEqual([
      `${directive} The bundler defines it.\n    () => BUILD_VERSION,`,
    ]);
    expect(errorsOf(plan)).toEqual([]);
    expect(typeErrors([{ dir: installed(after), files: after }])).toEqual([[]]);
  },
);

test.each(['sse-host/node-branches', 'http-host/beside-v1-client'])(
  "%s hands Node's request on with the type that exactOptionalPropertyTypes asks for",
  async (title) => {
    const strict = config({ strict: true, checkJs: true, exactOptionalPropertyTypes: true, target: 'es2022' });
    expect(await check({ ...fixture(title).input, 'tsconfig.json': strict })).toEqual([]);
  },
);

test('a read in the middle of an optional chain is not cast, as the cast would end the chain', async () => {
  const read =
    "import type { CallToolResult } from './types.js';\nexport const of = (result?: CallToolResult) => result?.content[0].text;\n";
  expect(await check({ ...SHOP, 'package.json': manifest({}, '1.12.0'), 'src/a.ts': read })).toEqual([
    'src/a.ts:2 TS2339',
  ]);
});

test('a new error is exit 1, and --no-type-check says that it did not look', () => {
  const dir = createProject({ ...SHOP, 'src/a.ts': BREAKS });
  expect(run(dir, ['--dry-run'])).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("TS2339: Property 'length' does not exist on type '{}'."),
  });
  expect(run(dir, ['--dry-run', '--no-type-check'])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('Types were not checked.'),
  });
  expect(JSON.parse(run(dir, ['--dry-run', '--skip', 'type-check', '--format', 'json']).stdout).typeChecked).toBe(
    false,
  );
});

test('a build that the compiler cannot take is not passed as checked', async () => {
  const deep = `export const deep = ${'['.repeat(50_000)}${']'.repeat(50_000)};`;
  const { plan } = await migrate({ ...SHOP, 'src/deep.ts': deep }, { typeCheck: true });
  expect(plan.findings[0]).toMatchObject({ level: 'manual', reason: 'not-checked', file: 'tsconfig.json' });
});
