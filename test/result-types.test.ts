// Each way to write a low-level handler's result gets the repair that suits it, and compiles against the real SDK.
import fs from 'node:fs';
import path from 'node:path';
import ts from 'typescript';
import { beforeAll, expect, test } from 'vitest';
import { installed, typeErrors } from './support/install.js';
import { ROOT, migrate, writeFiles, type Files } from './support/projects.js';

const MANIFEST = fs.readFileSync(path.join(ROOT, 'fixtures/package.default.json'), 'utf8');

/** Installed for the real compiler, and unknown to the migration. */
const VENDOR = {
  'node_modules/vendor/package.json': '{ "name": "vendor", "types": "index.d.ts" }',
  'node_modules/vendor/index.d.ts': `
    export function count(): number;
    export function describe(text: string): void;
    export function kind(): string;
    export function entries(): Record<string, number>;
    export interface Reply { content: number }
    export function traced<Fn extends (...args: never[]) => unknown>(fn: Fn): Fn;`,
};

const serverWith = (code: string) => {
  const names = [
    'CallToolRequestSchema',
    'ListToolsRequestSchema',
    'GetPromptRequestSchema',
    'CallToolRequest',
    'ServerResult',
  ];
  const used = names.filter((name) => new RegExp(`\\b${name}\\b`).test(code));
  return `import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { ${used.map((name) => (name.endsWith('Schema') ? name : `type ${name}`)).join(', ')} } from '@modelcontextprotocol/sdk/types.js';
${code.replace(/^(import .*\n)*/, "$&export const server = new Server({ name: 'shop', version: '1.0.0' });\n")}
`;
};

const call = (handler: string) => `server.setRequestHandler(CallToolRequestSchema, ${handler});`;
const list = (tools: string) => `server.setRequestHandler(ListToolsRequestSchema, async () => ({ tools: ${tools} }));`;
const text = (value: string) => `{ content: [{ type: 'text', text: ${value} }] }`;
const tool = (name: string) =>
  `{ name: '${name}', description: '${name}', inputSchema: { type: 'object', properties: { ${name}: { type: 'string' } } } }`;
const TOOLS = `[${tool('b')}, ${tool('a')}]`;
const BY_NAME = '(a, b) => (a.name < b.name ? -1 : 1)';

interface Case {
  code: string;
  others?: Files;
  reasons: string[];
  has?: string;
}

const CASES: Record<string, Case> = {
  'a result that fits': { code: call(`async ({ params }) => (${text('params.name')})`), reasons: [] },
  'text that zod has parsed': {
    code: `import { z } from 'zod';\n${call(`({ params }) => (${text('z.object({ a: z.string() }).parse(params.arguments).a')})`)}`,
    reasons: [],
  },
  'text that Node has read': {
    code: `import { readFile } from 'node:fs/promises';\n${call(`async ({ params }) => (${text("await readFile(params.name, 'utf8')")})`)}`,
    others: { 'package.json': MANIFEST.replace('"zod"', '"@types/node": "^20.0.0", "zod"') },
    reasons: [],
  },
  'an `any` that the code declares': {
    code: `const run = async (): Promise<any> => 1;\n${call(`async ({ params }) => params.name ? run() : (${text("JSON.parse('1').a")})`)}`,
    reasons: [],
  },
  'a literal in a helper': {
    code: `const reply = (text: string) => (${text('text')});\n${call("async () => reply('a')")}`,
    reasons: ['literal-type'],
    has: "type: 'text' as const",
  },
  'a choice of literals': {
    code: `server.setRequestHandler(GetPromptRequestSchema, async ({ params }) => {
      const messages = [params.name].map((text) => ({ role: text ? 'user' : 'assistant', content: { type: 'text', text } }));
      return { messages };
    });`,
    reasons: ['literal-type'],
    has: "text ? 'user' as const : 'assistant' as const",
  },
  'a list that is pushed to': {
    code: call(`async () => { const content = []; content.push({ type: 'text', text: 'a' }); return { content }; }`),
    reasons: ['literal-type'],
  },
  'a list that `as const` would close to other blocks': {
    code: call(`async () => {
      const content = [{ type: 'text', text: 'a' }];
      const others: typeof content = [{ type: 'note', text: 'b' }];
      console.log(others);
      return { content };
    }`),
    reasons: ['result-cast'],
  },
  'a list that gets a value of another package': {
    code: `import { kind } from 'vendor';
      const content = [{ type: 'text', text: 'a' }];
      export function rename() { content[0].type = kind(); }
      ${call('async () => ({ content })')}`,
    reasons: ['result-cast'],
  },
  'a function with many literals': {
    code: `async function run(name: string) {
      ${['a', 'b', 'c'].map((name) => `if (name === '${name}') return ${text('name')};`).join('\n')}
      return ${text("''")};
    }\n${call('({ params }) => run(params.name)')}`,
    reasons: ['result-annotation'],
    has: 'run(name: string): Promise<CallToolResult> {',
  },
  'tools with differing properties, in another file': {
    code: `import { TOOLS } from './tools.js';\n${list(`[...TOOLS].sort(${BY_NAME})`)}`,
    others: { 'src/tools.ts': `export const TOOLS = ${TOOLS};\n` },
    reasons: ['result-annotation'],
    has: 'export const TOOLS: Tool[] =',
  },
  'tools with differing properties, in place': {
    code: list(TOOLS),
    reasons: ['result-annotation'],
    has: 'async (): Promise<ListToolsResult> =>',
  },
  'tools that are sorted in place': {
    code: list(`${TOOLS}.sort(${BY_NAME})`),
    reasons: ['result-annotation'],
    has: '] as Tool[]).sort(',
  },
  'a copy of a list of `any`': {
    code: `const TOOLS: any[] = ${TOOLS};\n${list(`[...TOOLS].sort(${BY_NAME})`)}`,
    reasons: [],
  },
  'a `Tool` of the project': {
    code: `export interface Tool { id: number }\nconst TOOLS = ${TOOLS};\n${list('TOOLS')}`,
    reasons: ['result-annotation'],
    has: 'const TOOLS: McpTool[] =',
  },
  'tools that a file with nothing of MCP reads': {
    code: `import { TOOLS } from './tools.js';\n${list('TOOLS')}`,
    others: {
      'src/tools.ts': `export const TOOLS = ${TOOLS};\n`,
      'src/all.ts': "import { TOOLS } from './tools.js';\nexport const first = TOOLS[0];\n",
      'src/help.ts': "import { first } from './all.js';\nexport const width = first.description.length;\n",
    },
    reasons: ['unchecked-result'],
  },
  'tools that another package reads': {
    code: `import { describe } from 'vendor';\nconst TOOLS = ${TOOLS};\ndescribe(TOOLS[0].description);\n${list('TOOLS')}`,
    reasons: ['unchecked-result'],
  },
  'tools with members of their own': {
    code: `const TOOLS = [${tool('a').replace('{', '{ run: () => 1,')}, ${tool('b')}];\n${list('TOOLS')}`,
    reasons: ['unchecked-result'],
  },
  'tools that are read-only': {
    code: `const TOOLS = ${TOOLS} as const;\n${list('TOOLS')}`,
    reasons: ['unchecked-result'],
  },
  'a value of another package': {
    code: `import { count } from 'vendor';\n${call(`async () => (${text('count()')})`)}`,
    reasons: ['unchecked-result'],
    has: '}) as unknown as CallToolResult',
  },
  'a value of another package, through a spread': {
    code: `import { entries } from 'vendor';\nconst all = { ...entries() };\n${call(`async () => (${text('all.a')})`)}`,
    reasons: ['unchecked-result'],
  },
  'a value of another package, through a list': {
    code: `import { entries } from 'vendor';\n${call(`async () => ({ content: Object.values(entries()).map((text) => ({ type: 'text' as const, text })) })`)}`,
    reasons: ['unchecked-result'],
  },
  'a type of another package': {
    code: `import type { Reply } from 'vendor';\nconst run = (): Pick<Reply, 'content'> => ({ content: 1 });\n${call('async () => ({ ...run() })')}`,
    reasons: ['unchecked-result'],
  },
  'a promise of a wider type, inside `try`': {
    code: `const run = async (): Promise<{ content: { type: string; text: string }[] }> => (${text("'a'")});
      ${call(`async ({ params }) => { try { if (params.name) return run(); return await run(); } catch { return ${text("'b'")}; } }`)}`,
    reasons: ['result-cast'],
    has: 'return run() as Promise<CallToolResult>; return (await run()) as CallToolResult;',
  },
  'a handler that is passed by name': {
    code: `async function handle({ params }: CallToolRequest) { return ${text('params.name')}; }\n${call('handle')}`,
    reasons: ['literal-type'],
  },
  'a named handler with a wider type': {
    code: `async function handle({ params }: CallToolRequest): Promise<ServerResult> { return ${text('params.name')}; }\n${call('handle')}`,
    reasons: ['result-cast'],
    has: 'handle as (request: CallToolRequest) => Promise<CallToolResult>',
  },
  'a handler that is annotated with any result': {
    code: call(`async ({ params }): Promise<ServerResult> => (${text('params.name')})`),
    reasons: ['result-annotation'],
    has: '({ params }): Promise<CallToolResult> =>',
  },
  'a handler that is annotated with a type that does not overlap': {
    code: `type Reply = { content: number };\n${call('async ({ params }): Promise<Reply> => ({ content: params.name.length })')}`,
    reasons: ['unchecked-result'],
  },
  'a handler in a generic wrapper': {
    code: `const logged = <Result>(fn: (request: CallToolRequest) => Result) => (request: CallToolRequest) => [fn(request)][0];
      const reply = (text: string) => (${text('text')});
      ${call('logged(async ({ params }) => reply(params.name))')}`,
    reasons: ['literal-type'],
  },
  "a handler in another package's wrapper": {
    code: `import { traced } from 'vendor';\n${call('traced(async ({ params }, extra) => ({ content: params.name.length + Number(extra.sessionId) }))')}`,
    reasons: ['unchecked-result'],
  },
  "another package's function in a generic wrapper": {
    code: `import { count } from 'vendor';
      const once = <Value>(make: () => Value) => make();
      ${call(`async () => (${text('once(count)')})`)}`,
    reasons: ['unchecked-result'],
  },
  'a promise that is resolved with what fits': {
    code: call(`() => new Promise((resolve) => resolve(${text("'a'")}))`),
    reasons: [],
  },
  'a promise that is resolved with a wider type': {
    code: `const reply = ${text("'a'")};\n${call('() => new Promise((resolve) => resolve(reply))')}`,
    reasons: ['unchecked-result'],
  },
  'a parameter with no parentheses': {
    code: `server.setRequestHandler(ListToolsRequestSchema, async request => ({ nextCursor: request.params?.cursor, tools: ${TOOLS} }));`,
    reasons: ['result-annotation'],
    has: 'async (request): Promise<ListToolsResult> =>',
  },
  'a constant that is to be ignored': {
    code: `// mcp-migrate-ignore\nconst TOOLS = [${tool('a')}];\n${list('TOOLS')}`,
    reasons: ['result-cast'],
  },
};

/** Sorting would be a change of its own to each list. */
const OPTIONS = { toolOrder: 'source' };

const reasonsIn = ({ findings }): string[] =>
  findings
    .filter(({ transform, reason }) => transform === 'request-handlers' && reason !== 'method-name')
    .map(({ reason }) => reason);

function withVendor(files: Files) {
  const dir = installed(files);
  writeFiles(dir, VENDOR);
  return { dir, files };
}

const outcomes = new Map();

beforeAll(async () => {
  const projects = [];
  for (const [title, { code, others }] of Object.entries(CASES)) {
    const before = { 'package.json': MANIFEST, 'src/index.ts': serverWith(code), ...others };
    const { plan, after } = await migrate(before, OPTIONS);
    outcomes.set(title, { plan, after });
    projects.push(withVendor(before), withVendor(after));
  }
  const errors = typeErrors(projects);
  [...outcomes.values()].forEach((outcome, index) => (outcome.errors = errors.slice(2 * index, 2 * index + 2)));
}, 600_000);

test.each(Object.keys(CASES))('%s', (title) => {
  const { reasons, has = '' } = CASES[title];
  const { plan, after, errors } = outcomes.get(title);
  expect(errors).toEqual([[], []]);
  expect(reasonsIn(plan)).toEqual(reasons);
  expect(Object.values(after).join('\n')).toContain(has);
});

test("the project's compiler options decide what fits", async () => {
  const code = `const notes: Record<string, string> = {};\n${call(`({ params }) => (${text('notes[params.name]')})`)}`;
  const reasonsWith = async (config: object) => {
    const files = {
      'package.json': MANIFEST,
      'tsconfig.json': JSON.stringify(config),
      'src/index.ts': serverWith(code),
    };
    return reasonsIn((await migrate(files)).plan);
  };
  expect(await reasonsWith({ compilerOptions: { strict: true } })).toEqual([]);
  expect(await reasonsWith({ compilerOptions: { strict: true, noUncheckedIndexedAccess: true } })).toEqual([
    'result-cast',
  ]);
  expect(await reasonsWith({ extends: '@tsconfig/strictest' })).toEqual(['result-cast']);
});

test('a handler that was on SDK v2 is left alone', async () => {
  const { after } = outcomes.get('a value of another package');
  const edited = { ...after, 'src/index.ts': after['src/index.ts'].replace(' as unknown as CallToolResult', '') };
  expect((await migrate(edited, OPTIONS)).changed).toEqual({});
});

test('a list that this run sorts still compiles, also where it was on SDK v2', async () => {
  const onV2 = (handler: string) => `import { Server, type ListToolsResult } from '@modelcontextprotocol/server';
    import { serveStdio } from '@modelcontextprotocol/server/stdio';
    import { kind } from 'vendor';
    export const others: ListToolsResult['tools'] = [{ name: kind(), inputSchema: { type: 'object' } }];
    serveStdio(() => {
      const server = new Server({ name: 'shop', version: '1.0.0' }, { capabilities: { tools: {} } });
      server.setRequestHandler('tools/list', ${handler});
      return server;
    });`;
  const manifest = MANIFEST.replace('sdk": "^1.32.3', 'server": "^2.6.0');
  const bare = (name: string) => `{ name: '${name}', description: kind(), inputSchema: { type: 'object' } }`;
  const projects = [];
  for (const handler of [
    `async () => ({ tools: [${bare('b')}, ${bare('a')}] })`,
    'async () => ({ tools: others })',
    'async (): Promise<ListToolsResult> => ({ tools: others })',
    `async (): Promise<ListToolsResult> => ({ tools: ${TOOLS} })`,
    "(): ListToolsResult => ({ tools: ['b', 'a'].map((name) => ({ name, inputSchema: { type: 'object' } })) })",
    `() => ({ tools: ${TOOLS} }) as ListToolsResult`,
  ]) {
    const before = { 'package.json': manifest, 'src/index.ts': onV2(handler) };
    const { plan, after } = await migrate(before);
    expect(after['src/index.ts']).toContain('.sort(');
    expect(reasonsIn(plan)).toEqual([]);
    projects.push(withVendor(before), withVendor(after));
  }
  expect(typeErrors(projects).flat()).toEqual([]);
});

test('JavaScript is repaired with JSDoc, only where it is checked', async () => {
  const code = `import { count } from 'vendor';
    const TOOLS = [${tool('a')}];\n${list('TOOLS')}\n${call(`async () => (${text('count()')})`)}`;
  const files = { 'package.json': MANIFEST, 'src/index.js': serverWith(code) };
  expect(reasonsIn((await migrate(files, OPTIONS)).plan)).toEqual([]);

  const config = '{ "compilerOptions": { "checkJs": true, "strict": true } }';
  const { plan, after } = await migrate({ ...files, 'jsconfig.json': config }, OPTIONS);
  expect(reasonsIn(plan)).toEqual(['literal-type', 'unchecked-result']);
  const entry = path.join(withVendor(after).dir, 'src/index.js');
  const program = ts.createProgram([entry], { checkJs: true, strict: true, module: ts.ModuleKind.NodeNext, types: [] });
  expect(program.getSemanticDiagnostics(program.getSourceFile(entry)).map(({ messageText }) => messageText)).toEqual(
    [],
  );
});
