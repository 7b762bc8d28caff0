// The manifests that a migration writes, as the package managers and bundlers read them.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { observe } from './support/clients.js';
import { ROOT, createProject, migrate, resultOf, type Files } from './support/projects.js';
import { startRegistry } from './support/registry.js';

const SCOPE = '@modelcontextprotocol';
const [V1, SERVER, CORE] = ['sdk', 'server', 'core'].map((name) => `${SCOPE}/${name}`);

const CODE = `import { McpServer } from '${V1}/server/mcp.js';
import { StdioServerTransport } from '${V1}/server/stdio.js';
import { z } from 'zod';

const server = new McpServer({ name: 'shop', version: '1.0.0' });
server.tool('a', { n: z.number().describe('How many') }, () => ({ content: [] }));
await server.connect(new StdioServerTransport());
`;

async function migrated(manifest: object, others: Files = {}) {
  const text = JSON.stringify({ name: 'shop', version: '1.0.0', type: 'module', ...manifest }, null, 2);
  const { after, plan } = await migrate({ 'package.json': text, 'src/index.js': CODE, ...others });
  const reasons = plan.findings.filter(({ transform }) => transform === 'dependencies').map(({ reason }) => reason);
  return { after, plan, reasons, manifest: JSON.parse(after['package.json']) };
}

const versionAt = (dir: string) => JSON.parse(fs.readFileSync(path.join(dir, 'package.json'), 'utf8')).version;

const ZOD_3 = versionAt(path.join(ROOT, 'node_modules/zod'));
const DECLARED = { [V1]: '^1.17.5', zod: ZOD_3 };

describe('a real install', () => {
  let registry: ReturnType<typeof startRegistry> | undefined;
  afterAll(async () => void (await registry)?.close());

  const program = (file: string) => [process.execPath, path.join(ROOT, 'node_modules', file)];
  const INSTALLS = {
    npm: ['npm', 'install', '--no-audit'],
    pnpm: [...program('pnpm/bin/pnpm.cjs'), 'install'],
    'Yarn 1': [...program('yarn/bin/yarn.js'), 'install'],
    'Yarn 4': [...program('@yarnpkg/cli-dist/bin/yarn.js'), 'install'],
  };

  async function install(manager: string, files: Files) {
    registry ??= startRegistry([SERVER, CORE, '@opentelemetry/api', 'zod', 'zod4', 'zod-to-json-schema']);
    const [{ url }, dir, home] = [await registry, createProject(files), createProject({})];
    const settings =
      manager === 'Yarn 4'
        ? {
            YARN_NPM_REGISTRY_SERVER: url,
            YARN_UNSAFE_HTTP_WHITELIST: '127.0.0.1',
            YARN_NODE_LINKER: 'node-modules',
            YARN_ENABLE_TELEMETRY: '0',
          }
        : {
            npm_config_registry: url,
            npm_config_update_notifier: 'false',
            YARN_REGISTRY: url,
            YARN_DISABLE_SELF_UPDATE_CHECK: 'true',
          };
    const [command, ...args] = INSTALLS[manager];
    const env = { PATH: process.env.PATH, HOME: home, XDG_CACHE_HOME: home, ...settings };
    const { status, stdout, stderr } = await resultOf(spawn(command, args, { cwd: dir, env }));
    expect(status, stdout + stderr).toBe(0);
    return dir;
  }

  const dependencyOf = (dir: string, name: string) =>
    fs.realpathSync(
      createRequire(path.join(dir, 'index.js'))
        .resolve.paths(name)!
        .map((folder) => path.join(folder, name))
        .find(fs.existsSync)!,
    );

  const resolutions = { [V1]: '1.17.5', zod: ZOD_3 };
  test.each([
    ['npm', { dependencies: { [V1]: '^1.17.5' }, overrides: { zod: ZOD_3, other: { [V1]: `$${V1}` } } }, {}],
    ['pnpm', { dependencies: DECLARED, resolutions }, { 'pnpm-workspace.yaml': 'packages: []\n' }],
    ['Yarn 1', { dependencies: DECLARED, resolutions }, { 'yarn.lock': '# yarn lockfile v1\n' }],
    [
      'Yarn 4',
      { dependencies: { [V1]: 'catalog:mcp', zod: 'catalog:' }, resolutions },
      { '.yarnrc.yml': `catalog:\n  zod: ${ZOD_3}\ncatalogs:\n  mcp:\n    '${V1}': ^1.17.5\n`, 'yarn.lock': '' },
    ],
  ])('by %s leaves the project its zod 3, and gives the SDK zod 4', async (manager, manifest, others) => {
    const { after, plan } = await migrated(manifest, others);
    expect(plan.verdict).toBe('ready');
    const dir = await install(manager, after);
    const server = dependencyOf(dir, SERVER);
    const zods = [dir, server, dependencyOf(server, CORE)].map((from) => versionAt(dependencyOf(from, 'zod'))[0]);
    expect(zods).toEqual(['3', '4', '4']);
    const { outcomes } = await observe('old', dir, []);
    expect(outcomes[0].result.tools[0].inputSchema.properties).toEqual({
      n: { type: 'number', description: 'How many' },
    });
  });
});

describe('a catalog', () => {
  const dependencies = { [V1]: 'catalog:', zod: 'catalog:' };

  test.each([
    ['plain', (text: string) => text],
    ['with CRLF and a byte-order mark', (text: string) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
  ])('of Yarn, %s, gets the successors and a raised zod', async (_, saved) => {
    const yarnrc = saved(`catalog:\n  "${V1}": npm:^1.25.0\n  zod: ~4.1.5 # schemas\n`);
    const { after, plan } = await migrated({ dependencies }, { '.yarnrc.yml': yarnrc });
    expect(after['.yarnrc.yml']).toBe(saved(`catalog:\n  "${SERVER}": ^2.6.0\n  zod: ~4.2.0 # schemas\n`));
    expect(plan.verdict).toBe('ready');
  });

  test('of Bun does too', async () => {
    const { manifest } = await migrated({ dependencies, workspaces: { catalog: { [V1]: '^1.25.0', zod: '4.1.12' } } });
    expect(manifest.workspaces.catalog).toEqual({ [SERVER]: '^2.6.0', zod: '4.2.0' });
  });

  test('is not used for a package that it has at another version', async () => {
    const catalog = `catalog:\n  '${V1}': ^1.25.0\n  '${SERVER}': 2.0.0-alpha.1\n  zod: ^4.2.0\n`;
    const { manifest } = await migrated({ dependencies }, { 'pnpm-workspace.yaml': catalog });
    expect(manifest.dependencies[SERVER]).toBe('^2.6.0');
  });
});

describe('an override of zod', () => {
  test.each([
    ['with no sign of a package manager', {}, ['forced-zod']],
    ['with the lockfiles of two that read it', { 'yarn.lock': '# v1\n', 'pnpm-lock.yaml': '{}' }, ['forced-zod']],
    ['with the old lockfile of Bun', { 'bun.lockb': '' }, ['forced-zod']],
    ['under npm, which does not read it', { 'package-lock.json': '{}' }, []],
  ])('in `resolutions` %s', async (_, others, expected) => {
    const { manifest, reasons, after } = await migrated(
      { dependencies: DECLARED, resolutions: { zod: ZOD_3 } },
      others,
    );
    expect([manifest.resolutions, reasons]).toEqual([{ zod: ZOD_3 }, [...expected, 'declared']]);
    expect((await migrate(after)).plan.findings.map(({ reason }) => reason)).toEqual(expected);
  });

  test('decides which zod made the schemas', async () => {
    const { manifest, after } = await migrated({ dependencies: DECLARED, pnpm: { overrides: { zod: '4.1.12' } } });
    expect(manifest.pnpm.overrides).toEqual({ zod: '4.2.0' });
    expect(after['src/index.js']).not.toContain('fromZod3');
  });
});

test.each([
  [
    'pnpm-lock.yaml',
    'importers:\n\n  .:\n    dependencies:\n      zod:\n        specifier: ^3.23.8\n        version: 3.24.2\n\npackages:\n\n  zod@3.24.2: {}\n  zod@3.25.76: {}\n',
  ],
  ['yarn.lock', 'zod@^3.23.8, zod@^3.24.1:\n  version "3.24.2"\n\nzod@^3.25.0:\n  version "3.25.76"\n'],
  ['yarn.lock', '"zod@npm:^3.23.8":\r\n  version: 3.24.2\r\n\r\n"zod@npm:^3.25.0":\r\n  version: 3.25.76\r\n'],
  ['bun.lock', '{ "packages": { "zod": ["zod@3.24.2", ""], "other/zod": ["zod@3.25.76", ""] } }'],
])("the converter fits the project's own zod in %s, and not another package's (%#)", async (name, lockfile) => {
  const { manifest } = await migrated({ dependencies: { ...DECLARED, zod: '^3.23.8' } }, { [name]: lockfile });
  expect(manifest.dependencies['zod-to-json-schema']).toBe('~3.24.6');
});

describe('a bundle of the SDK beside zod 3.24', () => {
  const manifest = { dependencies: { zod: '~3.24.2' }, devDependencies: { [V1]: '^1.17.5' } };
  const esbuild = (options: string) => `import { build } from 'esbuild';\nawait build({ ${options} });\n`;
  const webpack = (list: string) =>
    `module.exports = { externals: [require('webpack-node-externals')({ allowlist: [${list}] })] };\n`;

  test.each([
    ['build.mjs', esbuild("external: ['fsevents', 'zod']"), esbuild("external: ['fsevents']")],
    ['build.sh', 'esbuild --bundle --external:zod a.js\n', 'esbuild --bundle a.js\n'],
    ['build.js', "spawn('esbuild', ['--bundle', '--external:zod']);\n", "spawn('esbuild', ['--bundle']);\n"],
    ['webpack.config.cjs', webpack('/^@modelcontextprotocol/'), webpack("/^@modelcontextprotocol/, 'zod/v4'")],
    [
      'vite.config.js',
      'export default { ssr: { noExternal: [/^@model/] } };',
      "export default { ssr: { noExternal: [/^@model/, 'zod'] } };",
    ],
  ])('gets its own zod in %s', async (name, config, expected) => {
    const { after, plan } = await migrated(manifest, { [name]: config });
    expect([after[name], plan.verdict]).toEqual([expected, 'ready']);
  });

  test('gets its own zod from tsup with no config', async () => {
    const { manifest: after } = await migrated({ ...manifest, scripts: { build: 'tsup src/index.js' } });
    expect(after.tsup).toEqual({ noExternal: ['zod/v4'] });
  });

  test.each([
    ['build.mjs', esbuild('external: Object.keys(pkg.dependencies)'), 'manual'],
    ['serverless.yml', 'custom:\n  esbuild:\n    external:\n      - zod\n', 'manual'],
    ['build.mjs', esbuild('external: Object.keys({ ...pkg.dependencies, ...pkg.devDependencies })'), 'ready'],
    ['build.mjs', esbuild("external: ['zod', '@modelcontextprotocol/*']"), 'ready'],
    ['webpack.config.cjs', "module.exports = { externals: { zod: 'commonjs zod' } };", 'ready'],
    ['src/links.js', "export const links = { external: ['zod'] };", 'ready'],
  ])('stays as it is in %s, on each run (%#)', async (name, config, verdict) => {
    const { after, plan } = await migrated(manifest, { [name]: config });
    expect([after[name], plan.verdict]).toEqual([config, verdict]);
    expect((await migrate(after)).plan.verdict === 'manual').toBe(verdict === 'manual');
  });
});
