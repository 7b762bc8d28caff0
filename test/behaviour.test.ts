import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { expect, test } from 'vitest';
import { INITIALIZE, observe, openWire } from './support/clients.js';
import { FIXTURES, migrated } from './support/fixtures.js';
import { built, installed } from './support/install.js';
import { ROOT } from './support/projects.js';

test.each(FIXTURES.filter(({ calls }) => calls))(
  '$title: clients of both eras see what an old one saw',
  async ({ input, migration, calls }) => {
    const { plan, after } = await migration();
    expect(plan.verdict).not.toBe('manual');
    const dir = built(after);
    const [before, old, current] = await Promise.all([
      observe('old', built(input), calls),
      observe('old', dir, calls),
      observe('new', dir, calls),
    ]);
    expect(
      before.outcomes.filter(({ result }) => result === 'failed' || result.code).map(({ request }) => request),
    ).toEqual(calls.filter(({ fails }) => fails));
    expect(old).toEqual(before);
    expect(current).toEqual(before);
  },
);

test("a server's own list of tools is sorted for new clients only", async () => {
  const { dir } = await migrated('tool-order/own-handler');
  const [old, current] = [openWire(dir), openWire(dir)];
  await old.send('initialize', INITIALIZE);
  const lists = await Promise.all([old.send('tools/list', {}), current.send('tools/list')]);
  await Promise.all([old.close(), current.close()]);
  expect(lists.map(({ result }) => result.tools.map(({ name }) => name).join())).toEqual(['b,a', 'a,b']);
});

const withTests = FIXTURES.filter(
  ({ name, input }) => !name.startsWith('declines-') && JSON.parse(input['package.json']).devDependencies?.vitest,
);

test.each(withTests)('$title: its own tests pass, before and after', async ({ input, migration }) => {
  const { plan, after } = await migration();
  expect(plan.verdict).not.toBe('manual');
  for (const files of [input, after]) {
    const { status, stdout, stderr } = spawnSync(
      process.execPath,
      [path.join(ROOT, 'node_modules/vitest/vitest.mjs'), 'run'],
      { cwd: installed(files), encoding: 'utf8' },
    );
    expect(status, stdout + stderr).toBe(0);
  }
});
