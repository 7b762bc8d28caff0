// Where helpers go, and what a later run makes of them.
import path from 'node:path';
import { expect, test } from 'vitest';
import { observe } from './support/clients.js';
import { fixture } from './support/fixtures.js';
import { built, installed, typeErrors } from './support/install.js';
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
  ['the same, with a linter', project('export const schema = 1;', { devDependencies: { eslint: '^9' } }), true],
  ['a global that it reads', project('export type Record = string;'), true],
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
