// The tests of a migrated project still pass, when its own runner runs them.
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { built } from './support/install.js';
import { ROOT } from './support/projects.js';

const TITLES = [
  'test-doubles/recorded-calls',
  'test-doubles/captured-schemas',
  'test-doubles/mock-beside-fake',
  'errors/prefix-in-tests',
  'serve-stdio/test-with-another-transport',
  'serve-stdio/faked-servers',
];

test('a rewritten test passes under node:test', async () => {
  const cwd = built((await fixture('test-doubles/other-libraries').migration()).after);
  const { status, stdout } = spawnSync(process.execPath, ['test/node.test.js'], { cwd, encoding: 'utf8' });
  expect(status, stdout).toBe(0);
});

test('rewritten tests pass', async () => {
  const projects = await Promise.all(TITLES.map(async (title) => (await fixture(title).migration()).after));
  const files = projects.flatMap((project, index) =>
    Object.entries(project).map(([file, text]) => [`${TITLES[index]}/${file}`, text]),
  );
  // One run of the runner for all of them, with every package that any needs.
  const dependencies = projects
    .map((project) => JSON.parse(project['package.json']))
    .reduce((all, manifest) => ({ ...all, ...manifest.dependencies, ...manifest.devDependencies }), {});
  const cwd = built({ ...Object.fromEntries(files), 'package.json': JSON.stringify({ type: 'module', dependencies }) });
  const runner = path.join(ROOT, 'node_modules/vitest/vitest.mjs');
  const { status, stdout, stderr } = spawnSync(process.execPath, [runner, 'run', '--no-isolate', '--maxWorkers=1'], {
    cwd,
    encoding: 'utf8',
  });
  expect(status, stdout + stderr).toBe(0);
});
