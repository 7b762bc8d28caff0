import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { observe } from './support/clients.js';
import { fixture } from './support/fixtures.js';
import { built } from './support/install.js';
import { ROOT, createProject, git, migrate, readFiles, runQuickly, start } from './support/projects.js';

const PANTRY = readFiles(path.join(ROOT, 'examples/pantry'));

// It finds only what the migration has written.
const RENAME =
  "j(file.source).find(j.Identifier, { name: 'createServer' }).replaceWith(() => j.identifier('openPantry')).toSource()";

const codemod = (name: string, code: string) => path.join(createProject({ [name]: code }), name);

describe.concurrent('--transform', () => {
  test.each([
    ['mine.js', `module.exports = (file, { j }) => ${RENAME};`],
    [
      'mine.js',
      `export const parser = 'tsx';\nexport default async function (file, { jscodeshift: j }) { return ${RENAME}; }`,
    ],
    ['mine.cjs', `const j = require('jscodeshift').withParser('ts');\nmodule.exports = (file) => ${RENAME};`],
    [
      'mine.ts',
      `import type { API, FileInfo } from 'jscodeshift';\nexport default (file: FileInfo, { j }: API) => ${RENAME};`,
    ],
  ])('runs %s last, in the same diff: %#', async (name, code) => {
    const dir = createProject(PANTRY);
    const { status, stdout } = await start(dir, [
      '--dry-run',
      '--format',
      'diff',
      '--no-type-check',
      '--transform',
      codemod(name, code),
    ]);
    expect([status, readFiles(dir)]).toEqual([0, PANTRY]);
    git(dir, ['apply'], stdout);
    const plain = (await migrate(PANTRY)).after['src/index.ts'];
    expect(readFiles(dir)['src/index.ts']).toBe(plain.replaceAll('createServer', 'openPantry'));
  });

  test('keeps line endings and unused imports, skips ignored files, and leaves stdout to the report', async () => {
    const text = "\uFEFFimport { a } from 'a';\r\na();\r\n";
    const dir = createProject({ ...PANTRY, 'src/a.ts': text, 'src/old.ts': text });
    const mine = codemod(
      'mine.js',
      `module.exports = ({ path, source }, { j, report }) => {
        console.log('At', path);
        if (!source.includes('a()')) return null;
        report('Found one');
        return j(source).find(j.CallExpression).replaceWith(() => j.identifier('b')).toSource();
      };`,
    );
    const { stdout, stderr } = await start(dir, [
      '--transform',
      mine,
      '--ignore',
      'old.ts',
      '--format',
      'json',
      '--no-type-check',
    ]);
    expect(readFiles(dir)).toMatchObject({ 'src/a.ts': text.replace('a()', 'b'), 'src/old.ts': text });
    expect(stderr).toBe('At src/a.ts\nAt src/index.ts\n');
    expect(JSON.parse(stdout).findings.filter(({ transform }) => transform === 'codemod')).toMatchObject([
      { level: 'review', reason: 'reported', file: 'src/a.ts', message: expect.stringContaining('Found one') },
      { level: 'fixed', reason: 'applied', file: 'src/a.ts', line: 2 },
    ]);
  });

  test.each([
    ['module.exports = () => { throw new Error("No luck"); };', /failed \(No luck\), in src\/index\.ts/],
    ['module.exports = ({ source }) => source + "}";', /wrote code that has a syntax error/],
    ['module.exports = (file, { j }) => j(file.source);', /something other than text/],
    ['module.exports = {};', /does not export a function/],
    ['module.exports = (', /cannot be loaded/],
  ])('writes nothing for %s', async (code, message) => {
    const dir = createProject(PANTRY);
    const result = await start(dir, ['--transform', codemod('mine.js', code)]);
    expect(result).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
    expect(readFiles(dir)).toEqual(PANTRY);
  });
});

describe('under the real jscodeshift', () => {
  const require = createRequire(import.meta.url);
  const jscodeshift = (cwd: string, ...args: string[]) =>
    spawnSync(
      process.execPath,
      [
        require.resolve('jscodeshift/bin/jscodeshift.js'),
        '-t',
        require.resolve('mcp-migrate/jscodeshift'),
        '--fail-on-error',
        ...args,
        'src',
      ],
      { cwd, encoding: 'utf8' },
    );
  const { input } = fixture('questions/returned');
  const SHOP = {
    'package.json': input['package.json'],
    'src/index.ts': `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { addTools } from './tools/add.js';

const server = new McpServer({ name: 'shop', version: '1.0.0' });
addTools(server);
await server.connect(new StdioServerTransport());
`,
    'src/tools/add.ts': `import type { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { z } from 'zod';

export function addTools(server: McpServer) {
  server.tool('double', { n: z.number() }, ({ n }, extra) => ({ content: [{ type: 'text', text: \`\${2 * n} \${extra.signal.aborted}\` }] }));
}
`,
  };

  test('a package moves to SDK v2, and behaves as before once mcp-migrate has done the rest', async () => {
    const dir = createProject(SHOP);
    expect(jscodeshift(dir, '--dry').stdout).toContain('2 ok');
    expect(readFiles(dir)).toEqual(SHOP);
    expect(jscodeshift(dir)).toMatchObject({ status: 0, stdout: expect.stringContaining('Run mcp-migrate') });
    expect(readFiles(dir)['src/tools/add.ts']).toMatch(
      /@modelcontextprotocol\/server[^]*registerTool.*fromZod3.*mcpReq\.signal/,
    );
    expect(jscodeshift(dir).stdout).toContain('0 ok');
    expect(runQuickly(dir, []).status).toBe(0);

    const calls = [{ method: 'tools/call', params: { name: 'double', arguments: { n: 4 } } }];
    const [before, after] = [await observe('old', built(SHOP), calls), built(readFiles(dir))];
    for (const era of ['old', 'new'] as const) expect(await observe(era, after, calls)).toEqual(before);
  });

  test.each([
    [
      'a file that only its caller explains',
      {
        ...SHOP,
        'src/tools/add.ts': SHOP['src/tools/add.ts'].replace(/^import type.*/, '').replace(': McpServer', ': any'),
      },
      'depends on other files',
    ],
    ['manual work', fixture('v1-only/patched').input, 'needs more than a rewrite of one file'],
  ])('a package with %s is left whole, with an error', (_what, files, words) => {
    const dir = createProject(files);
    expect(jscodeshift(dir)).toMatchObject({ status: 1, stdout: expect.stringContaining(words) });
    expect(readFiles(dir)).toEqual(files);
  });
});
