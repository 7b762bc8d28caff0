// A package gets one helper module at most, where it is built and shipped. A server of one file stays one file.
import { expect, test } from 'vitest';
import { observe } from './support/clients.js';
import { fixture } from './support/fixtures.js';
import { built, installed, typeErrors } from './support/install.js';
import { migrate, type Files } from './support/projects.js';

const MANIFEST = JSON.parse(fixture('schemas/zod3').input['package.json']);

const server = (top = '', body = '') => `import { appendFileSync } from 'node:fs';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { z } from 'zod';
${top}
const server = new McpServer({ name: 'shop', version: '1.0.0' });
${body}
server.tool('pay', { cents: z.number() }, async ({ cents }) => {
  appendFileSync('log', cents.toFixed());
  const { action } = await server.server.elicitInput({ message: 'Pay?', requestedSchema: { type: 'object', properties: {} } });
  return { content: [{ type: 'text', text: action }] };
});
await server.connect(new StdioServerTransport());
`;

const TOOLS = `import { LATEST_PROTOCOL_VERSION } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';

export function addTools(server) {
  server.tool('say', { word: z.string() }, ({ word }) => ({ content: [{ type: 'text', text: word + LATEST_PROTOCOL_VERSION }] }));
}
`;

const twoFiles = (index: string, tools: string, specifier = './tools.js'): Files => ({
  [index]: server(`import { addTools } from '${specifier}';`, 'addTools(server);'),
  [tools]: TOOLS,
});

const NESTED = twoFiles('src/server/index.js', 'src/server/tools.js');
const NESTED_TYPED = { ...twoFiles('src/server/index.ts', 'src/server/tools.ts'), 'src/web/app.ts': '' };

const plan = (files: Files, manifest = {}) =>
  migrate({ 'package.json': JSON.stringify({ ...MANIFEST, ...manifest }), ...files }, { typeCheck: false });

test.each<[string, Files, object, string[]]>([
  ['one file', { 'src/index.ts': server() }, {}, []],
  ['one file of JavaScript', { 'index.js': server() }, {}, []],
  [
    'one file, and a linter that forbids shadowing',
    {
      'src/index.ts': server('export const request = 1;'),
      'eslint.config.js': "export default [{ rules: { 'no-shadow': 2 } }];",
    },
    {},
    ['src/mcp-compat.ts'],
  ],
  ['folders', NESTED, {}, ['src/mcp-compat.js']],
  ['an entry in bin', twoFiles('bin/cli.js', 'lib/tools.js', '../lib/tools.js'), {}, ['lib/mcp-compat.js']],
  ['two languages', twoFiles('src/index.ts', 'src/tools.js'), {}, ['src/mcp-compat.ts']],
  [
    '`include` of one folder',
    { ...NESTED_TYPED, 'tsconfig.json': '{ "include": ["src/server"] }' },
    {},
    ['src/server/mcp-compat.ts'],
  ],
  ['`include` of all', { ...NESTED_TYPED, 'tsconfig.json': '{ "include": ["src"] }' }, {}, ['src/mcp-compat.ts']],
  ['`files` of one folder', NESTED, { files: ['src/server'] }, ['src/server/mcp-compat.js']],
  [
    'an image of one folder',
    { ...NESTED, Dockerfile: 'FROM node:22\r\ncopy --chown=node ./src/server/ app/\r\n' },
    {},
    ['src/server/mcp-compat.js'],
  ],
  [
    'an image of single files',
    { ...NESTED, Dockerfile: 'FROM node:22\nCOPY ["src/server/index.js", \\\n "src/server/tools.js", "./"]\n' },
    {},
    [],
  ],
  ['a build that copies files', NESTED, { scripts: { build: 'cp src/server/index.js src/server/tools.js dist' } }, []],
])('the modules of a server with %s', async (_, files, manifest, modules) => {
  const { after, plan: result } = await plan(files, manifest);
  expect(Object.keys(after).filter((name) => name.includes('mcp-compat'))).toEqual(modules);
  expect(result.verdict).not.toBe('manual');
  expect((await migrate(after, { typeCheck: false })).changed).toEqual({});
});

test('a module exports what the project loads, and more once it loads more', async () => {
  const { after } = await plan(NESTED);
  expect(after['src/mcp-compat.js']).toMatch(/^function lowLevel/m);
  const later = await migrate({
    ...after,
    'src/more.js': "// MCP\nimport { lowLevel } from './mcp-compat.js';\nlowLevel();\n",
  });
  expect(later.changed).toEqual({
    'src/mcp-compat.js': after['src/mcp-compat.js'].replace('function lowLevel', 'export $&'),
  });
});

test('helpers in a file keep their meaning where the file has taken their names', async () => {
  const names = 'export const lowLevel = 1, structuredClone = 2, randomUUID = 3;\nexport type Record = string;';
  const { after } = await plan({ 'src/index.ts': server(names) });
  expect(typeErrors([{ files: after, dir: installed(after) }])).toEqual([[]]);
  const call = {
    method: 'tools/call',
    params: { name: 'pay', arguments: { cents: 5 } },
    answers: [{ action: 'decline' }],
  };
  expect(JSON.stringify((await observe('new', built(after), [call])).outcomes.at(-1))).toContain('decline');
  const again = await migrate(after);
  expect([again.changed, again.plan.findings.filter(({ transform }) => transform === 'helpers')]).toEqual([{}, []]);
});

test.each(['ts', 'js'])(
  'in %s, a region goes once nothing needs its helpers, with their types and imports',
  async (extension) => {
    const file = `src/index.${extension}`;
    const { after } = await plan({ [file]: server() });
    const rest = "// #endregion\n\nserveStdio(() => new McpServer({ name: 'shop', version: '1.0.0' }));\n";
    const later = await migrate({ ...after, [file]: after[file].replace(/\/\/ #endregion[^]*/, rest) });
    expect(after[file]).toContain(extension === 'js' ? '@typedef' : 'interface ');
    expect(later.after[file]).not.toMatch(/region|function|@typedef|node:crypto/);
  },
);
