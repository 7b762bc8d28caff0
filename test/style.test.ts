// New code is in the style of its project.
import { check } from 'prettier';
import { expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { biome } from './support/linters.js';
import { createProject, migrate, readFiles, type Files } from './support/projects.js';

const MANIFEST = JSON.parse(fixture('schemas/zod3').input['package.json']);

const INDEX = `import { appendFileSync } from 'node:fs';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { z } from 'zod';
import { addTools } from './tools.js';

const server = new McpServer({ name: 'shop', version: '1.0.0' });
addTools(server);
server.tool('pay', { cents: z.number() }, async ({ cents }) => {
  appendFileSync('log', cents.toFixed());
  const { action } = await server.server.elicitInput({
    message: 'Pay?',
    requestedSchema: { type: 'object', properties: {} },
  });
  return { content: [{ type: 'text', text: action }] };
});
await server.connect(new StdioServerTransport());
`;

const TOOLS = `import type { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { z } from 'zod';

export function addTools(server: McpServer): void {
  server.tool('say', { word: z.string() }, ({ word }) => ({ content: [{ type: 'text', text: word }] }));
}
`;

const project = (more: Files = {}, tools: string[] = [], change = (text: string) => text): Files => ({
  'package.json': JSON.stringify({
    ...MANIFEST,
    devDependencies: Object.fromEntries(tools.map((name) => [name, '*'])),
  }),
  'src/index.ts': change(INDEX),
  'src/tools.ts': change(TOOLS),
  ...more,
});

const codeOf = (files: Files) =>
  Object.entries(files)
    .flatMap(([name, text]) => (name.endsWith('.ts') ? text : []))
    .join('\n');

const withoutComments = (code: string) => code.replace(/\/\*[^]*?\*\/|^\s*\/\/.*/gm, '');

async function migrated(files: Files) {
  const { after, plan } = await migrate(files, { typeCheck: false });
  expect(Object.keys(after)).toContain('src/mcp-compat.ts');
  const again = await migrate(after, { typeCheck: false });
  expect([again.changed, again.plan.findings.filter(({ reason }) => reason === 'kept-edited')]).toEqual([{}, []]);
  return { after, plan };
}

const withLines = (lines: string) => (text: string) => `${text}${lines}\n`;

test.each([
  ['no blanks in braces', (text: string) => text.replaceAll('{ ', '{').replace(/(?<=\S) \}/g, '}'), /\{ \S|\S \}/],
  ['no trailing commas', (text: string) => text.replace(/,(?=\n\s*\})/g, ''), /,\n\s*[)\]}]/],
  ['bare parameters', withLines('[1].map(n => n);'), /\(\w+\) =>/],
  ['braces on each body', withLines('if (z) {\n  z.any();\n}\n'.repeat(3)), /^\s*(if|for) \(.*[;)]$/m],
  [
    'a blank before parameters',
    (text: string) => text.replace('addTools(server:', 'addTools (server:'),
    /function \w+\(/,
  ],
  ['commas in types', withLines('export type Pair = { a: 1, b: 2 };'), /\{[^\n{}]*; [^\n]*\}/],
  ['operators that start a line', withLines('export const both = z\n  && z;'), /(&&|\|\||\?\?)$/m],
])('a project with %s gets no other', async (_, change, forbidden) => {
  const { after } = await migrated(project({}, [], change));
  expect(withoutComments(codeOf(after))).not.toMatch(forbidden);
});

test("the user's own code keeps its exceptions", async () => {
  const odd = 'export const odd = {a: 1};';
  expect((await migrated(project({}, [], withLines(odd)))).after['src/index.ts']).toContain(odd);
});

test.each([
  [{}],
  [
    {
      formatter: { indentStyle: 'space', lineWidth: 100 },
      javascript: {
        formatter: {
          quoteStyle: 'single',
          trailingCommas: 'es5',
          arrowParentheses: 'asNeeded',
          semicolons: 'asNeeded',
        },
      },
    },
  ],
])('`biome check` passes as it did, with %j', async (config) => {
  const files = project({ 'biome.json': JSON.stringify(config) }, ['@biomejs/biome']);
  // Biome sorts these by their local names.
  files['src/tools.ts'] =
    `import { writeFile as create, readFile } from 'node:fs';\n${TOOLS}export const io = [create, readFile];\n`;
  const before = createProject(files);
  expect(biome(before, ['check', '--write', 'src'])).toEqual([]);
  const { after } = await migrated({ ...files, ...readFiles(before) });
  expect(biome(createProject(after), ['check', 'src'])).toEqual([]);
});

test.each([
  ['eslint.config.js', "export default [{ rules: { 'max-len': ['error', { code: 110 }] } }];"],
  ['dprint.json', '{ "lineWidth": 110 }'],
  ['.editorconfig', '[*.{js,ts}]\r\nmax_line_length = 110\r\n'],
])('lines are no longer than %s allows', async (file, text) => {
  const { after } = await migrated(project({ [file]: text }));
  expect(
    codeOf(after)
      .split('\n')
      .filter((line) => line.length > 110),
  ).toEqual([]);
});

const PRETTIER = { singleQuote: true, printWidth: 120 };

test('a line that our Prettier would change stays, and the rest of its file is formatted', async () => {
  const odd = 'export const odd = [1,2];\n';
  const { after } = await migrated(project({ '.prettierrc': JSON.stringify(PRETTIER), 'src/index.ts': INDEX + odd }));
  expect(after['src/index.ts']).toContain(odd);
  expect(await check(after['src/index.ts'].replace(odd, ''), { ...PRETTIER, parser: 'typescript' })).toBe(true);
});

test('the options of a config in code are taken from the files, and the run says so', async () => {
  const { after, plan } = await migrated(project({ 'prettier.config.js': "export { default } from '@acme/style';" }));
  expect(plan.findings.filter(({ reason }) => reason === 'unread-config').map(({ file }) => file)).toEqual([
    'prettier.config.js',
  ]);
  for (const file of ['src/index.ts', 'src/tools.ts', 'src/mcp-compat.ts'])
    expect(await check(after[file], { ...PRETTIER, parser: 'typescript' }), file).toBe(true);
});

test('groups of imports stay apart, and types in statements of their own', async () => {
  const config =
    "export default [{ rules: { 'import/order': 2, 'import/consistent-type-specifier-style': [2, 'prefer-top-level'] } }];";
  const spaced = (text: string) => text.replace(/(?<=node:fs';\n|zod';\n)(?=import)/g, '\n');
  const { after } = await migrated(project({ 'eslint.config.js': config }, ['eslint'], spaced));
  expect(after['src/index.ts']).toMatch(/zod';\n\nimport .*mcp-compat.js';\nimport .*tools.js';\n/);
  expect(after['src/tools.ts']).toMatch(/zod';\n\nimport .*mcp-compat.js';\n/);
  expect(codeOf(after)).not.toMatch(/[{,]\s+type \w/);
});

test('under a linter, a factory has no `!` and no assignment inside an expression', async () => {
  for (const title of ['serve-stdio/checked-settings', 'serve-stdio/wrapped-with-cleanup']) {
    const { input } = fixture(title);
    const manifest = { ...JSON.parse(input['package.json']), devDependencies: { eslint: '*' } };
    const { after } = await migrate({ ...input, 'package.json': JSON.stringify(manifest) });
    expect(after['src/index.ts']).toContain('serveStdio(');
    expect(after['src/index.ts']).not.toMatch(/\w![,)]|\?\? \(.* = /);
  }
});

test('under a linter, a class that is left in use only as a type is imported as one', async () => {
  const { input } = fixture('server-factory/imported-by-the-routes');
  const manifest = { ...JSON.parse(input['package.json']), devDependencies: { '@biomejs/biome': '*' } };
  const files = { ...input, 'package.json': JSON.stringify(manifest) };
  const rules = (given: Files) =>
    biome(createProject(given), ['lint', 'src']).filter(({ rule }) => rule.endsWith('useImportType'));
  expect(rules((await migrate(files)).after)).toHaveLength(rules(files).length);
});

test('a new module has the licence notice of the other files', async () => {
  const notice = '// Copyright (c) Acme.\n// Licensed under the MIT License.\n\n';
  const { after } = await migrated(project({}, [], (text) => notice + text));
  expect(after['src/mcp-compat.ts'].startsWith(`${notice}// Helpers`)).toBe(true);
});

test("under airbnb's preset, a new module turns off only the rules that its code may break", async () => {
  const exceptionsIn = async (config: string) =>
    /eslint-disable (.*) \*\//.exec(
      (await migrated(project({ '.eslintrc.json': config }))).after['src/mcp-compat.ts'],
    )?.[1];
  expect(await exceptionsIn('{ "extends": "airbnb-base" }')).toMatch(/^(?!.*class-methods).*no-restricted-syntax/);
  expect(await exceptionsIn('{ "extends": "eslint:recommended" }')).toBeUndefined();
});

const AFTER_THE_SIGN = ' =\n  S extends WithMessages<Server, any, any, infer R> ? R : never;';
const ON_ITS_LINE = ' = S extends WithMessages<Server, any, any, infer R>\n  ? R\n  : never;';

test.each([
  ['@biomejs/biome', '1.9.4', ON_ITS_LINE],
  ['@biomejs/biome', '^2.3.8', AFTER_THE_SIGN],
  ['prettier', '~3.1.1', ON_ITS_LINE],
  ['prettier', '^3.2.0', AFTER_THE_SIGN],
])('a conditional type is broken as %s %s breaks it', async (name, range, layout) => {
  const config: Files =
    name === 'prettier' ? { '.prettierrc': '{}' } : { 'biome.json': '{ "formatter": { "indentStyle": "space" } }' };
  const { after } = await migrated({
    ...project(config),
    'package.json': JSON.stringify({ ...MANIFEST, devDependencies: { [name]: range } }),
    'src/types.ts': `import type { Server } from "@modelcontextprotocol/sdk/server/index.js";

export type ExtractResult<S> = S extends Server<any, any, infer R> ? R : never;
`,
  });
  expect(after['src/types.ts']).toContain(`export type ExtractResult<S>${layout}\n`);
});
