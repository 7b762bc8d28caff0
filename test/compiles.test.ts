import { beforeAll, expect, test } from 'vitest';
import { openMigration } from '../dist/src/migration.js';
import { FIXTURES } from './support/fixtures.js';
import { installed, typeErrors } from './support/install.js';
import { changesIn, createProject } from './support/projects.js';

const typed = FIXTURES.filter(
  ({ own, options }) =>
    !options.only && !options.skip && Object.keys(own).some((file) => /^(src|test|app)\/.*\.ts$/.test(file)),
);
const errors = new Map();

/** The files as the first commit of a pull request has them. */
async function afterSdkMove({ input, options }) {
  const migration = await openMigration({ cwd: createProject(input), typeCheck: false, ...options });
  return { ...input, ...changesIn(await migration.planSdkMove()) };
}

beforeAll(async () => {
  const projects = [];
  for (const fixture of typed)
    projects.push(fixture.input, await afterSdkMove(fixture), (await fixture.migration()).after);
  // Many fixtures are the same halfway as before or after.
  const distinct = [...new Set(projects.map((files) => JSON.stringify(files)))];
  const checked = typeErrors(
    distinct.map((text) => JSON.parse(text)).map((files) => ({ files, dir: installed(files) })),
  );
  const found = projects.map((files) => checked[distinct.indexOf(JSON.stringify(files))]);
  typed.forEach(({ title }, index) => errors.set(title, found.slice(3 * index, 3 * index + 3)));
});

// These imitate an older release of SDK v1 than the one that is installed.
const FOR_OLDER_SDK = [
  'server-info/stray-capabilities',
  'server-info/loose-capabilities',
  'imports/result-only-response',
  'type-check/early-sdk',
];

test.each(typed)(
  '$title compiles against the real SDK, before, halfway and after',
  async ({ id, title, migration }) => {
    const [before, halfway, after] = errors.get(title);
    // No framework is installed in a release for SDK v1.
    expect(before.length > 0, before.join('\n')).toBe(FOR_OLDER_SDK.includes(title) || id === 'frameworks');
    const reported = (await migration()).plan.findings
      .filter(({ reason }) => reason === 'new-error')
      .map(({ file, migrated }) => expect.stringContaining(`${file}:${migrated.line} `));
    expect(halfway).toEqual(reported);
    expect(after).toEqual(reported);
  },
);
