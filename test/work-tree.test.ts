import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { uncommittedAmong } from '../dist/src/git/work-tree.js';
import { git, writeFiles } from './support/projects.js';
import { repository } from './support/repositories.js';

function withChangeIn(name: string) {
  const dir = repository({ [name]: 'Old\n', 'src/clean.ts': '' });
  writeFiles(dir, { [name]: 'New\n' });
  return { dir, dirtyAmong: (...names) => uncommittedAmong(names.map((other) => `${dir}/${other}`)) };
}

test('a changed file is found under another name that opens it', () => {
  const { dir, dirtyAmong } = withChangeIn('src/index.ts');
  // On macOS and Windows, this name works with no link.
  if (!fs.existsSync(path.join(dir, 'SRC'))) fs.symlinkSync('src', path.join(dir, 'SRC'));
  expect(dirtyAmong('SRC/index.ts', 'SRC/clean.ts')).toEqual([`${dir}/SRC/index.ts`]);
});

test.each([
  ['src/Index.ts', 'src/index.ts'],
  ['src/caf\u00e9.ts', 'src/cafe\u0301.ts'],
])('%s, renamed to %s behind the back of a git that ignores case, still counts as changed', (tracked, onDisk) => {
  const { dir, dirtyAmong } = withChangeIn(tracked);
  git(dir, ['config', 'core.ignoreCase', 'true']);
  fs.renameSync(path.join(dir, tracked), path.join(dir, onDisk));
  expect(dirtyAmong(onDisk, 'src/clean.ts')).toEqual([`${dir}/${onDisk}`]);
});

test.runIf(process.platform === 'linux')('where letter case counts, a namesake of a changed file is clean', () => {
  expect(withChangeIn('src/CLEAN.ts').dirtyAmong('src/clean.ts')).toEqual([]);
});
