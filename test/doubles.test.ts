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
  'errors/prefix-in-tests',
  'serve-stdio/test-with-another-transport',
];

test('rewritten tests pass', async () => {
  const files = await Promise.all(
    TITLES.map(async (title) =>
      Object.entries((await fixture(title).migration()).after).map(([file, text]) => [`${title}/${file}`, text]),
    ),
  );
  // This one needs both the client and the server.
  const { after } = await fixture('errors/prefix-in-tests').migration();
  const cwd = built({ ...Object.fromEntries(files.flat()), 'package.json': after['package.json'] });
  const runner = path.join(ROOT, 'node_modules/vitest/vitest.mjs');
  const { status, stdout, stderr } = spawnSync(process.execPath, [runner, 'run', '--no-isolate', '--maxWorkers=1'], {
    cwd,
    encoding: 'utf8',
  });
  expect(status, stdout + stderr).toBe(0);
});
