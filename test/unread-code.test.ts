// Code that the run does not read or rewrite never passes for migrated.
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { planMigration } from '../dist/src/index.js';
import { changesIn, createProject, type Files } from './support/projects.js';

const V1 = '@modelcontextprotocol/sdk';
const MANIFEST = { name: 'shop', type: 'module', dependencies: { [V1]: '^1.32.3' } };

const server = (body = '', imports = '') => `import { McpServer } from '${V1}/server/mcp.js';
import { StdioServerTransport } from '${V1}/server/stdio.js';
${imports}
const server = new McpServer({ name: 'shop', version: '1.0.0' });
${body}
await server.connect(new StdioServerTransport());
`;

const TOOLS = "export const add = (server) => server.tool('a', () => ({ content: [] }));\n";
const USES_SDK = `export { McpError } from '${V1}/types.js';\n`;
const WITH_TOOLS = server('add(server);', "import { add } from './tools/index.js';");
const BUILT = JSON.stringify({ ...MANIFEST, scripts: { build: 'tsup' } });

/** The project is a folder in a larger one. `-> target` is a link, and a name that ends in a slash is a folder. */
async function planned(entries: Files) {
  const all = Object.entries({ 'package.json': JSON.stringify(MANIFEST), ...entries });
  const isFile = ([name, text]: string[]) => !name.endsWith('/') && !text.startsWith('-> ');
  const files = Object.fromEntries(all.filter(isFile).map(([name, text]) => [`shop/${name}`, text]));
  const cwd = path.join(createProject(files), 'shop');
  for (const [name, text] of all.filter((entry) => !isFile(entry))) {
    fs.mkdirSync(path.join(cwd, name.endsWith('/') ? name : path.dirname(name)), { recursive: true });
    if (!name.endsWith('/')) fs.symlinkSync(text.slice(3), path.join(cwd, name));
  }
  const plan = await planMigration({ cwd, typeCheck: false });
  const manual = plan.findings.filter(({ level }) => level === 'manual').map(({ file, reason }) => `${file} ${reason}`);
  return { manual, changed: changesIn(plan) };
}

describe('code that is not read', () => {
  const submodule = (dir: string) => ({ '.gitmodules': `[submodule "a"]\n\tpath = ${dir}\n`, [`${dir}/`]: '' });
  const filler = '// filler\n'.repeat(570_000);
  const byHand = "if (method === 'tools/list') reply({ protocolVersion, serverInfo });\nconst = ;";

  test.for<[string, Files]>([
    ['src/index.js too-big', { 'src/index.js': filler + server() }],
    ['src/index.js syntax-error', { 'src/index.js': byHand, 'package.json': '{}' }],
    ['src/index.js outside-link', { src: '-> ../code', '../code/index.js': server() }],
    [
      'src/tools/index.js outside-link',
      { 'src/index.js': WITH_TOOLS, 'src/tools': '-> ../../t', '../t/index.js': TOOLS },
    ],
    ['plugins/a.js outside-link', { 'src/index.js': server(), plugins: '-> ../t', '../t/a.js': USES_SDK }],
    [
      '../t/b.js outside-project',
      { 'src/index.js': server('', "import '../../t/a.js';"), '../t/a.js': "import './b.js';", '../t/b.js': USES_SDK },
    ],
    ['src/tools/index.js excluded', { 'src/index.js': WITH_TOOLS, 'src/tools/index.js': TOOLS, '.gitignore': 'tools' }],
    [
      'lib/a.js excluded',
      { 'index.js': server('', "import './lib/a.js';"), 'lib/a.js': USES_SDK, '.gitignore': 'lib' },
    ],
    ['build/index.js excluded', { 'build/index.js': server(), '.gitignore': 'build' }],
    ['server.min.js excluded', { 'server.min.js': server() }],
    ['src cannot-read', { src: '-> ../nowhere' }],
    ['server cannot-read', submodule('server')],
    ['vendor cannot-read', { 'src/index.js': server('', "import '../vendor/a.js';"), ...submodule('vendor') }],
    ...[
      "server.tool('a', lib.handler);",
      "server.tool('a', (extra) => lib.run({ extra }));",
      "lib.build().tool('a', () => ({ content: [] }));",
      'lib.state.server = server;',
    ].map((code): [string, Files] => [
      'vendor cannot-read',
      { 'src/index.js': server(code, "import * as lib from '../vendor/a.js';"), ...submodule('vendor') },
    ]),
    ['src/index.js handed-to-unread', { 'src/index.js': WITH_TOOLS }],
    ['src/index.js handed-to-unread', { 'src/index.js': server('(await import(process.argv[2])).add(server);') }],
    ['bin/shop embedded-script', { 'bin/shop': `#!/usr/bin/env node\n${server()}` }],
  ])('is manual work, and nothing moves: %s (%#)', async ([finding, entries]) => {
    expect(await planned(entries)).toEqual({ manual: [finding], changed: {} });
  });

  test('a submodule that meets nothing of the SDK only keeps v1 installed', async () => {
    const code = "server.tool('a', () => ({ content: [{ type: 'text', text: lib.format(1) }] }));";
    const index = server(code, "import * as lib from '../vendor/a.js';");
    const { manual, changed } = await planned({ 'src/index.js': index, ...submodule('vendor') });
    expect(manual).toEqual([]);
    expect(changed['src/index.js']).toContain('registerTool');
    expect(Object.keys(JSON.parse(changed['package.json']).dependencies)).toEqual(
      expect.arrayContaining(['@modelcontextprotocol/sdk', '@modelcontextprotocol/server']),
    );
  });

  test.for<[string, Files]>([
    [
      'a link within the project',
      { 'src/index.js': WITH_TOOLS, 'src/tools': '-> ../shared', 'shared/index.js': TOOLS },
    ],
    ['a link to other code', { 'src/util': '-> ../../t', '../t/a.js': 'export const a = 1;' }],
    ['a submodule that nothing imports', submodule('spec')],
    [
      'a generated file',
      { 'src/index.js': server('', "import './version.js';"), 'src/version.js': '', '.gitignore': 'version.js' },
    ],
    ['output beside its source', { 'src/a.ts': USES_SDK, 'src/a.js': USES_SDK, '.gitignore': 'a.js' }],
    [
      'a bundle',
      { 'cli.js': "import './out/all.js';", 'out/all.js': server(), '.gitignore': 'out', 'package.json': BUILT },
    ],
  ])('is no reason to stop: %s', async ([, entries]) => {
    const { manual, changed } = await planned({ 'src/index.js': server(), ...entries });
    expect(manual).toEqual([]);
    expect(Object.values(changed).join()).not.toMatch(/\/sdk|\.tool\(/);
    expect(changed['src/index.js']).toContain('serveStdio');
  });
});

describe('code in a component or a string', () => {
  const load = `import { Client } from '${V1}/client/index.js';`;

  test.for<[string, string, string?]>([
    ['A.svelte', `<script lang="ts">\r\n${load}\r\n</script>`, 'embedded-script'],
    ['a.astro', `---\n${load}\n---\n<p></p>`, 'embedded-script'],
    ['a.astro', `---\nconst sample = \`${load}\`;\n---\n<pre>${load}</pre>`],
    ['a.js', `const code = () => [\`${load}\`, ''].join('\\n');\nfs.writeFileSync(file, code());`, 'code-in-string'],
    ['a.js', `function code() { return \`${load}\`; }\nconnect({ args: ['-e', code()] });`, 'code-in-string'],
    ['a.js', `const sample = \`${load}\`;\nexport const help = () => console.log(sample);\nspawn('git');`],
    ['a.js', `run(() => { return { text: \`${load}\` }; });`],
    ['a.js', `writeFile(a, \`${load}\`);\nwriteFile(b, JSON.stringify({ '${V1}': '^1.0.0' }));`],
    ['smoke.sh', `node -e "require('${V1}/client/index.js')"\n`, 'stale-name'],
  ])('%s (%#)', async ([name, text, reason]) => {
    const { manual, changed } = await planned({ 'src/index.js': server(), [name]: text });
    expect(manual).toEqual(reason ? [`${name} ${reason}`] : []);
    expect(changed['package.json'].includes(V1)).toBe(reason !== undefined && reason !== 'stale-name');
  });

  test('holds the server that it registers on', async () => {
    const page = "---\nimport { server } from './index.js';\nserver.tool('a', () => ({ content: [] }));\n---\n";
    expect(await planned({ 'src/index.js': server('export { server };'), 'src/a.astro': page })).toEqual({
      manual: ['src/a.astro embedded-script'],
      changed: {},
    });
  });
});

describe('a server', () => {
  const reasonsFor = async (body: string, others: Files = {}) => {
    const imports = "import * as host from 'acme-host';\nimport { program } from 'commander';";
    const { manual } = await planned({ 'src/index.js': server(body, imports), ...others });
    return manual.map((finding) => finding.split(' ')[1]);
  };

  test.for([
    'host.start(() => server);',
    'host.start({ routes: [{ async create() { return { server }; } }] });',
    'host.start(...[server]);',
    'new host.App().server = server;',
    'class App extends host.App { create() { return server; } }',
    'class App extends host.App { constructor() { super({ server }); } }',
  ])('reaches another package in `%s`', async (body) => {
    expect(await reasonsFor(body)).toEqual([expect.stringMatching(/^(handed-to|reached-by)-package$/)]);
  });

  test("reaches Smithery's host as what the entry's default export returns", async () => {
    const manifest = JSON.stringify({ ...MANIFEST, module: './src/index.js', scripts: { build: 'smithery build' } });
    expect(await reasonsFor('export default () => server.server;', { 'package.json': manifest })).toEqual([
      'reached-by-package',
    ]);
  });

  test('may go to a package that has no use for it', async () => {
    const lockfile = (dependencies: object) => ({
      'package-lock.json': JSON.stringify({ packages: { 'node_modules/acme-host': { dependencies } } }, null, 2),
    });
    expect(await reasonsFor('program.action(() => server);\nhost.start(() => server.isConnected());')).toEqual([]);
    expect(await reasonsFor('host.start(() => server);', lockfile({}))).toEqual([]);
    expect(await reasonsFor('host.start(() => server);', lockfile({ [V1]: '^1.0.0' }))).toEqual(['handed-to-package']);
  });

  test.for<[string, boolean]>([
    ["const KEY = '_registeredTools';\nconsole.error(server[KEY]);", true],
    ['const count = (kind) => server[`_registered${kind}`];', true],
    ["for (const key of ['close', '_transport']) Reflect.get(server.server, key);", true],
    ['const { [process.env.KEY]: value } = server;', true],
    ["server[process.env.A ? 'tool' : 'prompt']('a', () => ({}));", true],
    ['Object.entries(server);', true],
    ["const MARK = Symbol('mark');\nserver[MARK] = true;", false],
    ["const KEY = '__shop';\nserver[KEY] = 1;", false],
    ['const servers = { a: server };\nservers[process.env.NAME];', false],
    ['const pick = (object, key) => object[key];\npick(server, process.env.A);\npick({}, process.env.A);', false],
  ])('under a computed key, in `%s`', async ([body, isReported]) => {
    expect((await reasonsFor(body)).includes('computed-member')).toBe(isReported);
  });
});
