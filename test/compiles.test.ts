import { beforeAll, expect, test } from 'vitest';
import { FIXTURES } from './support/fixtures.js';
import { installed, typeErrors } from './support/install.js';

const typed = FIXTURES.filter(
  ({ own, options }) =>
    !options.only && !options.skip && Object.keys(own).some((file) => /^(src|test|app)\/.*\.ts$/.test(file)),
);
const errors = new Map();

beforeAll(async () => {
  const projects = [];
  for (const { input, migration } of typed) projects.push(input, (await migration()).after);
  const found = typeErrors(projects.map((files) => ({ files, dir: installed(files) })));
  typed.forEach(({ title }, index) => errors.set(title, { before: found[2 * index], after: found[2 * index + 1] }));
});

// These imitate an older release of SDK v1 than the one that is installed.
const FOR_OLDER_SDK = [
  'server-info/stray-capabilities',
  'server-info/loose-capabilities',
  'imports/result-only-response',
];

test.each(typed)('$title compiles against the real SDK, before and after', ({ id, title }) => {
  const { before, after } = errors.get(title);
  // No framework is installed in a release for SDK v1.
  expect(before.length > 0, before.join('\n')).toBe(FOR_OLDER_SDK.includes(title) || id === 'frameworks');
  expect(after).toEqual([]);
});
