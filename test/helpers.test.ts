// Where helpers go, and what a later run makes of them.
import fs from 'node:fs';
import path from 'node:path';
import { format } from 'prettier';
import { expect, test } from 'vitest';
import { observe } from './support/clients.js';
import { fixture } from './support/fixtures.js';
import { built, installed, typeErrors } from './support/install.js';
import { listPurposes } from '../dist/src/report/support-code.js';
import { ROOT, migrate, readFiles, type Files } from './support/projects.js';

const MANIFEST = JSON.parse(fixture('schemas/zod3').input['package.json']);

const project = (top: string, manifest = {}): Files => ({
  'package.json': JSON.stringify({ ...MANIFEST, ...manifest }),
  'src/index.ts': `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { z } from 'zod';
${top}
function createServer() {
  const server = new McpServer({ name: 'shop', version: '1.0.0' });
  server.tool('a', { n: z.number() }, ({ n }) => ({ content: [{ type: 'text', text: n.toFixed() }] }));
  return server;
}

await createServer().connect(new StdioServerTransport());
`,
});

const withPart = (files: Files): Files => ({ ...files, 'src/part.ts': '' });

const withTool = (files: Files, schema: string): Files => ({
  ...files,
  'src/index.ts': files['src/index.ts'].replace(
    /\n {2}return server;\n\}\n\n(?=serveStdio)/,
    `\n  server.registerTool('z', { inputSchema: ${schema} }, () => ({ content: [] }));$&`,
  ),
});

async function expectToServe(files: Files) {
  expect(typeErrors([{ files, dir: installed(files) }])).toEqual([[]]);
  const calls = [{ word: 'hi' }, { word: 1 }].map((args) => ({
    method: 'tools/call',
    params: { name: 'z', arguments: args },
  }));
  const { outcomes } = await observe('new', built(files), calls);
  expect(outcomes[0].result.tools.at(-1).inputSchema.properties).toEqual({ word: { type: 'string' } });
  expect(outcomes.slice(-2).map(({ result }) => result === 'failed')).toEqual([false, true]);
}

test.each([
  ['nothing in its way', project(''), false],
  ['a name that it would shadow', project('export const schema = 1;'), false],
  [
    'the same, with a linter',
    withPart(project("import './part.js';\nexport const schema = 1;", { devDependencies: { eslint: '^9' } })),
    true,
  ],
  ['a global that it reads', project('export type Record = string;'), false],
  ['a second user', { ...project("import './more.js';"), 'src/more.ts': project('')['src/index.ts'] }, true],
])('an adapter with %s', async (_, files, hasModule) => {
  const { after } = await migrate(files);
  expect('src/mcp-compat.ts' in after).toBe(hasModule);
  expect(after['src/index.ts'].includes('function fromZod3<')).toBe(!hasModule);
});

test('a helper comes after the last import and before its first use', async () => {
  const { after } = await migrate(project("process.title = 'shop';\nimport 'node:fs';\n"));
  expect(after['src/index.ts']).toMatch(/import 'node:fs';\n\n\/\*\* Hands[^]*\n\}\n\nfunction createServer/);
});

test('a later run hands a new schema to the adapter that the file holds', async () => {
  const { after, changed } = await migrate(withTool((await migrate(project(''))).after, '{ word: z.string() }'));
  expect(Object.keys(changed)).toEqual(['src/index.ts']);
  expect(after['src/index.ts']).toContain('fromZod3(z.object({ word');
  expect(after['src/index.ts'].match(/function fromZod3/g)).toHaveLength(1);
  await expectToServe(after);
});

test('a later run leaves an adapter alone that has lost its comment', async () => {
  const { after } = await migrate(project(''));
  const edited = { ...after, 'src/index.ts': after['src/index.ts'].replace(/^\/\*\* Hands.*\n/m, '') };
  expect(edited).not.toEqual(after);
  expect((await migrate(edited)).changed).toEqual({});
  await expectToServe((await migrate(withTool(edited, '{ word: z.string() }'))).after);
});

test('a later run adds the general adapter beside the one that the file holds', async () => {
  const first = await migrate(project(''));
  const { after } = await migrate(withTool(first.after, '[{ word: z.string() }][0]'));
  expect(after['src/index.ts'].match(/function from\w+/g)).toEqual(['function fromZod3', 'function fromAnyZod3']);
  expect((await migrate(after)).changed).toEqual({});
  await expectToServe(after);
});

test('new schemas work with the adapter that release 0.1 left', async () => {
  const files = readFiles(path.join(ROOT, 'test/support/first-release'));
  const { after } = await migrate(files);
  expect(after['src/index.ts']).toMatch(/fromZod3\(\{ word/);
  expect(after['src/mcp-compat.ts'].match(/function fromZod3\b/g)).toHaveLength(3);
  expect(typeErrors([{ files: after, dir: installed(after) }])).toEqual([[]]);
  const calls = ['adapted', 'effect', 'raw'].flatMap((name) =>
    ['hi', 1].map((word) => ({ method: 'tools/call', params: { name, arguments: { word } } })),
  );
  const [, prompts, ...results] = (await observe('new', built(after), calls)).outcomes.map(({ result }) => result);
  expect(prompts.prompts[0].arguments.map(({ description }) => description)).toEqual(['A city', 'A city']);
  expect(results.map((result) => result === 'failed')).toEqual([false, true, false, true, false, true]);
});

const FIRST_RELEASE = fixture('helpers/updated').input;
const MODULE = 'src/mcp-compat.ts';
const UNUSED = fixture('helpers/module-removed').input;

const withModule = (files: Files, change: (text: string) => string): Files => ({
  ...files,
  [MODULE]: change(files[MODULE]),
});

const reasonsOf = ({ findings }): string[] =>
  findings.filter(({ transform }) => transform === 'helpers').map(({ reason }) => reason);

const onZod4 = (files: Files): Files => ({
  ...files,
  'package.json': files['package.json'].replace(/"zod": ?"[^"]*"/, '"zod": "^4.2.0"'),
});

test.each([
  { singleQuote: true, semi: false, useTabs: true, printWidth: 40, arrowParens: 'avoid', trailingComma: 'none' },
  { endOfLine: 'crlf', printWidth: 200, bracketSpacing: false, quoteProps: 'consistent' },
] as const)('a formatter does not edit a helper: %j', async (options) => {
  const formatted = await format(UNUSED[MODULE], { parser: 'typescript', ...options });
  const braced = formatted.replace(/(if \(!given\)) (return undefined;?)/, '$1 { $2 }');
  expect(braced).not.toBe(formatted);
  expect(MODULE in (await migrate({ ...UNUSED, [MODULE]: braced })).after).toBe(false);
});

test.each([
  ['an operator', 'a.name < b.name', 'a.name > b.name'],
  ['a negation', 'if (!ctx.mcpReq', 'if (+ctx.mcpReq'],
  ['a string', '"tools/list"', '"prompts/list"'],
  ['a keyword', 'const protocol', 'let protocol'],
  ['a comment', '// A test may', '// NOTE: ours. A test may'],
])('a change of %s is an edit', async (_, before, after) => {
  const result = await migrate(withModule(UNUSED, (text) => text.replace(before, after)));
  expect(result.after[MODULE]).toContain(after);
  expect(result.after[MODULE]).toContain('function lowLevel');
  expect(result.after[MODULE]).not.toContain('fromZod3');
  expect(reasonsOf(result.plan)).toEqual(['kept-edited', 'removed']);
});

test.each([
  ['a test', { 'test/a.test.ts': "import { lowLevel } from '../src/mcp-compat.js';\nlowLevel;" }, false],
  ['a re-export', { 'src/lib.ts': "export { lowLevel as inner } from './mcp-compat.js';" }, false],
  ['an alias', { 'src/lib.ts': "import { lowLevel } from '$lib/mcp-compat';\nlowLevel;" }, false],
  ['own code in the module', { [MODULE]: `${UNUSED[MODULE]}\nexport const inner = lowLevel;\n` }, false],
  ['a star export', { 'src/lib.ts': "export * from './mcp-compat.js';" }, true],
  ['a dynamic import', { 'src/lib.ts': "await import('./mcp-compat.js');" }, true],
  ['a file that does not parse', { 'src/lib.ts': "import { lowLevel } from './mcp-compat.js'; }" }, true],
  [
    "the package's exports",
    { 'package.json': UNUSED['package.json'].replace('{', '{ "exports": { "./compat": "./dist/mcp-compat.js" },') },
    true,
  ],
])('%s needs a helper', async (_, more, needsAll) => {
  const { after } = await migrate({ ...UNUSED, ...more });
  expect(after[MODULE]).toContain('function lowLevel');
  expect(after[MODULE].includes('function fromZod3')).toBe(needsAll);
  expect(after['package.json'].includes('zod-to-json-schema')).toBe(needsAll);
});

test.each([
  ['test/a.test.ts', "import { vi } from 'vitest';\nvi.mock('../src/mcp-compat.js');\n"],
  ['Dockerfile', 'FROM node:22\nCOPY src/index.ts src/mcp-compat.ts src/\n'],
  ['tsup.config.ts', "export default { entry: ['src/index.ts', 'src/mcp-compat.ts'] };\n"],
])('a module that %s names stays, without its helpers', async (file, text) => {
  const { after } = await migrate({ ...UNUSED, [file]: text });
  expect(after[MODULE]).not.toMatch(/function|import/);
  expect((await migrate(after)).changed).toEqual({});
});

test('an edited helper keeps the old copies that it calls', async () => {
  const own = `${FIRST_RELEASE[MODULE]}\nexport const sorted = sortTools;\n`;
  expect(reasonsOf((await migrate({ ...FIRST_RELEASE, [MODULE]: own })).plan)).toContain('updated');
  const edited = withModule(FIRST_RELEASE, (text) => text.replace('  if (!given)', '  void sortTools;\n$&'));
  expect((await migrate(edited)).changed).toEqual({});
});

test('a helper in the file that uses it is updated, and removed with its import', async () => {
  const helpers = FIRST_RELEASE[MODULE].match(/\/\*\* Not by[^]*?\n\}\n\n[^]*?\n\}\n/)![0].replaceAll('export ', '');
  const index = UNUSED['src/index.ts']
    .replace('{ McpServer }', '{ McpServer, type Server, type Tool }')
    .replace('function createServer', `${helpers}\n$&`);
  const files = { 'package.json': UNUSED['package.json'], 'src/index.ts': index };
  expect((await migrate(files)).after['src/index.ts']).toBe(UNUSED['src/index.ts']);

  const used = index.replace('serveStdio(createServer)', 'serveStdio(() => sortTools(createServer()))');
  const { after, plan } = await migrate({ ...files, 'src/index.ts': used });
  expect(reasonsOf(plan).sort()).toEqual(['removed', 'updated']);
  expect(after['src/index.ts']).not.toContain('lowLevel');
  expect((await migrate(after)).changed).toEqual({});
  expect(typeErrors([{ files: after, dir: installed(after) }])).toEqual([[]]);
});

test('an updated CommonJS module still loads and sorts', async () => {
  const { after } = await fixture('helpers/updated-in-commonjs').migration();
  const { outcomes } = await observe('new', built(after), []);
  expect(outcomes[0].result.tools.map(({ name }) => name)).toEqual(['hours', 'price']);
});

test('a helper stays out of a module that has another meaning for a name that it needs', async () => {
  const module = `${UNUSED[MODULE].split('\n')[0]}\n\nexport function zodToJsonSchema() {}\n`;
  const files = { ...project("import './more.js';"), 'src/more.ts': project('')['src/index.ts'], [MODULE]: module };
  const { changed } = await migrate(files);
  expect(MODULE in changed).toBe(false);
  expect(changed['src/mcp-compat-2.ts']).toContain('function fromZod3');
});

test('on zod 4.2 no adapter for zod 3 is left, and the project compiles', async () => {
  const names = ['zod3-objects', 'tool-tables', 'cast-method'];
  const migrated = await Promise.all(names.map(async (name) => (await fixture(`schemas/${name}`).migration()).after));
  const projects = [];
  for (const files of [...migrated, FIRST_RELEASE]) {
    const { after } = await migrate(onZod4(files));
    expect(Object.values(after).join()).not.toMatch(/Zod3|zod-to-json-schema/);
    expect((await migrate(after)).changed).toEqual({});
    projects.push({ files: after, dir: installed(after) });
  }
  expect(typeErrors(projects).flat()).toEqual([]);
});

test.each([
  ['^3.25.76 || ^4.2.0', undefined, true],
  ['^3.25.76 || ^4.2.0', '3.25.76', true],
  ['^3.25.76 || ^4.2.0', '4.2.1', false],
  ['^4.0.0', '4.1.5', true],
])('with zod at %s and locked at %s, the adapter stays: %s', async (range, version, stays) => {
  const { after } = await migrate({
    ...FIRST_RELEASE,
    'package.json': FIRST_RELEASE['package.json'].replace('^3.25.76', range),
    ...(version && { 'package-lock.json': JSON.stringify({ packages: { 'node_modules/zod': { version } } }, null, 2) }),
  });
  expect(after['src/index.ts'].includes('fromZod3(')).toBe(stays);
});

test('with --legacy drop a migrated project gains the option, and no newer helper', async () => {
  const { changed } = await migrate(FIRST_RELEASE, { legacy: 'drop' });
  expect(changed).toEqual({
    'src/index.ts': FIRST_RELEASE['src/index.ts'].replace('createServer()))', 'createServer()), { legacy: "reject" })'),
  });
});

test("the helpers of the package's version are on record", () => {
  const { version } = JSON.parse(fs.readFileSync(path.join(ROOT, 'package.json'), 'utf8'));
  expect(fs.readdirSync(path.join(ROOT, 'runtime/released'))).toContain(`${version}.json`);
});

test('the manual lists the helpers that transforms ask for, and none that is gone', () => {
  const listed = listPurposes().flatMap(({ helpers, why }) => (why ? helpers : []));
  const library = JSON.parse(fs.readFileSync(path.join(ROOT, 'dist/helpers.json'), 'utf8'));
  const isInner = (name: string) => library.some((other) => other.name !== name && other.uses.includes(name));
  const outermost = library.filter(({ name, isType }) => !isType && !isInner(name));
  expect({
    gone: listed.filter((name) => !library.some((helper) => helper.name === name)),
    missing: outermost.map(({ name }) => name).filter((name) => !listed.includes(name)),
  }).toEqual({ gone: [], missing: [] });
});

test('a fault of release 0.1 is reported again by the next run', async () => {
  const { after } = await fixture('earlier-release/beside-sse').migration();
  expect((await migrate(after)).plan.verdict).toBe('manual');
});

test.each([
  ['the host reads only Authorization', 'src/index.js', "'cookie'", "'authorization'"],
  ['principalOf was edited', 'src/mcp-compat.js', '(authorization|', '(cookie|authorization|'],
])('release 0.1 tells users apart if %s', async (_, file, before, after) => {
  const { input } = fixture('earlier-release/http');
  const { plan } = await migrate({ ...input, [file]: input[file].replace(before, after) });
  const reasons = plan.findings.map(({ reason }) => reason);
  expect(reasons).toContain('metered');
  expect(reasons.filter((reason) => /shared-caller|across-users/.test(reason))).toEqual([]);
});

test('ignoring a helper module that the changes need is manual work', async () => {
  const { plan } = await migrate(fixture('questions/no-longer-suspended').input, { ignore: ['src/mcp-compat.js'] });
  expect(plan.findings[0]).toMatchObject({ level: 'manual', transform: 'helpers', reason: 'left-out' });
});
