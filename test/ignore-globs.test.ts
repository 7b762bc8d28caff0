// Which files a glob of --ignore, or of a config, covers.
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ignoreMatcher, unmatchedGlobs } from '../dist/src/engine/ignore-globs.js';
import { readWorkspace, shown } from '../dist/src/engine/workspace.js';
import { createProject } from './support/projects.js';

const CODE = {
  top: 'src/index.ts',
  a: 'packages/a/src/index.ts',
  b: 'packages/b/src/index.js',
  group: 'app/(group)/route.ts',
  plain: 'app/group/route.ts',
  id: 'app/[id]/route.ts',
  letter: 'app/i/route.ts',
  slug: 'app/[[...user-slug]]/route.ts',
  pipe: 'lib/a|b/x.ts',
  plus: 'lib/c++(old)/x.ts',
  example: 'examples/shop/main.ts',
};
const dir = fs.realpathSync(
  createProject({
    'package.json': '{ "workspaces": ["packages/*"] }',
    ...Object.fromEntries(['packages/a', 'packages/b', 'examples/shop'].map((at) => [`${at}/package.json`, '{}'])),
    ...Object.fromEntries(Object.values(CODE).map((file) => [file, ''])),
  }),
);
const workspace = readWorkspace(dir, ['.'], () => false);

function ignoredBy(ignore: string[], ignoreFrom?: string, from = workspace): string {
  const isIgnored = ignoreMatcher(from, { ignore, ignoreFrom });
  return Object.entries(CODE)
    .flatMap(([name, file]) => (isIgnored(path.join(dir, file)) ? name : []))
    .join(' ');
}

test.each([
  ['src', 'top a b'],
  ['/src', 'top'],
  ['./src/', 'top'],
  ['/packages/b', 'b'],
  [`${dir}/packages/b`, 'b'],
  [dir.split('/').slice(0, 2).join('/'), ''],
  [`**/${path.basename(dir)}/**`, ''],
  ['packages\\a', 'a'],
  ['packages\\b', 'b'],
  ['.\\src\\index.ts', 'top'],
  ['packages\\**\\*.ts', 'a'],
  ['app\\(group)\\', 'group'],
  ['app\\[id]', 'id'],
  ['app/\\[id\\]', 'id'],
  ['app/\\(group\\)/**', 'group'],
  ['(group)', 'group'],
  ['app/(group)/*.[jt]s', 'group'],
  ['app/(i|group)', ''],
  ['app/@(i|group)', 'plain letter'],
  ['packages/!(a)', 'b'],
  ['[id]', 'id'],
  ['app/[[...user-slug]]/*.ts', 'slug'],
  ['packages/[!a]', 'b'],
  ['packages/[ab]+', ''],
  ['packages/{a,b}/src', 'a b'],
  ['lib/a|b', 'pipe'],
  ['src|app', ''],
  ['c++(old)', 'plus'],
  ['examples', 'example'],
  ['examples/shop', 'example'],
])('%s covers: %s', (glob, names) => expect(ignoredBy([glob])).toBe(names));

test('an exception may be anchored, have backslashes, or name a folder in brackets', () => {
  expect(ignoredBy(['src', '!/src', '!packages\\a\\src'])).toBe('b');
  expect(ignoredBy(['app/*', '!(group)'])).toBe('plain id letter slug');
});

test("a config's leading slash means its own folder, wherever the command runs", () => {
  expect(ignoredBy(['/src'], 'packages/b')).toBe('b');
  const inMember = readWorkspace(path.join(dir, 'packages/a'), ['.'], () => false);
  expect(ignoredBy(['/src'], '../..', inMember)).toBe('top');
});

test('a glob that covers nothing is named', () => {
  expect(unmatchedGlobs(workspace, { ignore: ['src', '/scr', '!/src', '/', ''] })).toEqual(['/scr', '/', '']);
});

test('the path of a folder covers that folder and no other, whatever its name', () => {
  const name = fc.stringMatching(/^[ab()[\]|+@!^$ "-]{1,6}$/);
  fc.assert(
    fc.property(fc.uniqueArray(name, { minLength: 2, maxLength: 2 }), fc.constantFrom('/', '\\'), (names, slash) => {
      const files = names.map((folder) => `${dir}/app/${folder}/x.ts`);
      const isIgnored = ignoreMatcher(
        { ...workspace, texts: new Map(files.map((file) => [file, ''])) },
        { ignore: [['app', names[0]].join(slash)] },
      );
      expect(files.filter(isIgnored).map((file) => shown(workspace, file))).toEqual([`app/${names[0]}/x.ts`]);
    }),
    { seed: 1, numRuns: 500 },
  );
});
