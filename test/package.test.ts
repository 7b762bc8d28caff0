import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import semver from 'semver';
import { expect, test } from 'vitest';
import { link, typeErrors } from './support/install.js';
import { ROOT, createProject, writeFiles } from './support/projects.js';
import { FAULTY } from './support/verify.js';

test('the packed files, with only their declared dependencies, give a command and a typed library', () => {
  const dir = createProject({ 'package.json': '{ "type": "module" }' });
  const home = path.join(dir, 'node_modules/mcp-migrate');
  // Copied by hand, as `npm pack` would build again while other tests run this build.
  const manifest = JSON.parse(fs.readFileSync(path.join(ROOT, 'package.json'), 'utf8'));
  for (const name of ['package.json', ...manifest.files])
    fs.cpSync(path.join(ROOT, name), path.join(home, name), { recursive: true });
  for (const name of Object.keys(manifest.dependencies)) link(dir, name, name);
  fs.cpSync(path.join(home, 'examples/pantry'), path.join(dir, 'pantry'), { recursive: true });

  const node = (...args: string[]) => execFileSync(process.execPath, args, { cwd: dir, encoding: 'utf8' });
  expect(node(path.join(home, manifest.bin['mcp-migrate']), 'pantry', '--dry-run')).toContain(
    'Ready. 2 files would change.',
  );

  const command = (...args: string[]) => node(path.join(home, manifest.bin['mcp-migrate']), ...args);
  const mine = path.join(
    createProject({ 'mine.js': "module.exports = ({ source }) => source + '// Mine';" }),
    'mine.js',
  );
  expect(command('pantry', '--dry-run', '--format', 'html', '--transform', mine)).toMatch(/<style>.+[^]*\/\/ Mine/);
  expect(command('explain', 'cors')).toMatch(/^# cors/);
  expect(command('verify', '--', process.execPath, FAULTY)).toContain('Verified');
  expect(node('-p', "require('mcp-migrate/report.schema.json').title")).toBe('mcp-migrate report\n');
  expect(node('-p', "require('mcp-migrate/config.schema.json').title")).toBe('mcp-migrate config\n');
  expect(node('-p', "require('mcp-migrate/summary.schema.json').required")).toContain('repos');

  const use =
    "import { planMigration } from 'mcp-migrate';\nconst plan = await planMigration({ paths: ['pantry'] });\nconsole.log(plan.verdict, plan.files[0].path);\n";
  const files = { 'use.js': use, 'use.ts': `${use}export const wrong: number = plan.verdict;\n` };
  writeFiles(dir, files);
  expect(node('use.js')).toBe('ready pantry/package.json\n');
  expect(typeErrors([{ dir, files }])).toEqual([[expect.stringMatching(/^use\.ts:4 .* to type 'number'/)]]);
});

test('every locked package runs on Node 20', () => {
  const { packages } = JSON.parse(fs.readFileSync(path.join(ROOT, 'package-lock.json'), 'utf8'));
  const tooNew = Object.entries<{ engines?: { node?: string }; dev?: boolean }>(packages).filter(
    ([, { engines, dev }]) => !semver.satisfies(dev ? '20.19.0' : '20.10.0', engines?.node ?? '*'),
  );
  expect(tooNew.map(([name]) => name)).toEqual([]);
});
