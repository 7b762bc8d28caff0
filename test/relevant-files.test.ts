import { describe, expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { createProject, migrate, run } from './support/projects.js';

const { 'package.json': manifest } = fixture('registration/declines-other-objects').input;

const server = (load: string, use: string) => `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
${load}
const server = new McpServer({ name: 'shop', version: '1.0.0' });
${use}
await server.connect(new StdioServerTransport());
`;

describe('a file that does not mention MCP is still migrated when it is loaded', () => {
  const tool = "server.tool('stop', (extra) => answer(extra));";
  const answer = 'export const answer = (given) => ({ content: [], isError: given.signal.aborted });\n';

  test.each([
    ['by name', "import { answer } from './answer.js';"],
    ['with the name on the next line', "import { answer } from\n  './answer.js';"],
    ['after a comment', "const { answer } = await import(\n  /* eager */ './answer.js'\n);"],
    ['after a string that ends in a bracket', "const open = '(', { answer } = await import('./answer.js');"],
    ['through a barrel', "import { answer } from './barrel.js';"],
    ['through an alias', "import { answer } from '@/answer';"],
    ['by a computed name', 'const { answer } = await import(`./${process.argv[2]}.js`);'],
  ])('%s', async (_, load) => {
    const { changed } = await migrate({
      'package.json': manifest,
      'src/index.js': server(load, tool),
      'src/barrel.js': "export * from './answer.js';\n",
      'src/answer.js': answer,
    });
    expect(changed['src/answer.js']).toContain('given.mcpReq.signal.aborted');
  });
});

describe('a vendored library', () => {
  const calls = Array.from({ length: 2000 }, (_, index) => `same((x) => x + ${index})(same);`);
  const minified = `const same=(x)=>x;${calls.join('')}export {same};`;
  const bundled = `const same = __commonJS(() => {});\n${calls.map((call) => `${call} // ${'-'.repeat(80)}\n`).join('')}export { same };`;
  const migrateWith = (library: string, use: string) =>
    migrate({
      'package.json': manifest,
      'src/index.js': server("import { same } from './library.js';", use),
      'src/library.js': library,
    });

  test.each([
    ['minified', minified],
    ['bundled', bundled],
  ])('is not followed when it is %s', async (_, library) => {
    expect((await migrateWith(library, 'same(1);')).plan.verdict).toBe('ready');
  });

  test('is reported when it is given the server', async () => {
    const { plan } = await migrateWith(minified, 'same(server);');
    expect(plan.findings[0]).toMatchObject({ level: 'manual', reason: 'handed-to-package' });
  });

  test('is migrated when it registers tools', async () => {
    const library = `${'{let a;}'.repeat(300)}export const same=(s)=>s.tool('a',()=>({content:[]}));`;
    expect((await migrateWith(library, 'same(server);')).changed['src/library.js']).toContain('s.registerTool(');
  });
});

describe('the compiler', () => {
  const spy = `data:text/javascript,${encodeURIComponent(`
    import fs from 'node:fs';
    const { readFileSync } = fs;
    fs.readFileSync = (file, ...rest) => (/typescript\\.js$/.test(file) && process.stderr.write('compiler\\n'), readFileSync(file, ...rest));
  `)}`;
  const plain = { 'package.json': '{}', 'src/sum.js': 'export const sum = (a, b) => a + b;\n' };

  test.each([
    ['is not loaded for --help', plain, ['--help'], ''],
    ['is not loaded where there is no MCP code', plain, [], ''],
    ['is loaded for a server', { 'package.json': manifest, 'index.js': server('', '') }, ['--dry-run'], 'compiler\n'],
  ])('%s', (_, files, args, stderr) => {
    expect(run(createProject(files), args, {}, ['--import', spy])).toMatchObject({ status: 0, stderr });
  });
});
