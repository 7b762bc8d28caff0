import { expect, test } from 'vitest';
import { FIXTURES } from './support/fixtures.js';

const HINTS = {
  public: "{ ttlMs: 3600000, cacheScope: 'public' }",
  private: "{ ttlMs: 3600000, cacheScope: 'private' }",
  changing: "{ ttlMs: 0, cacheScope: 'private' }",
};

// Each of these files is a server, and its name begins with the hint that its tools have to get.
const servers = FIXTURES.filter(({ id }) => id === 'cache-hints').flatMap((fixture) =>
  Object.keys(fixture.own).flatMap((file) => {
    const hint = /^src\/(public|private|changing)-/.exec(file)?.[1];
    return hint ? [{ ...fixture, file, hint: HINTS[hint] }] : [];
  }),
);

test.each(servers)('$name: $file', async ({ migration, file, hint }) => {
  const { after } = await migration();
  expect(/'tools\/list': (\{ ttlMs.*?\})/.exec(after[file])?.[1]).toBe(hint);
});
