// The before and after of each cause that keeps a host on the old protocol is enough to lift it.
import { expect, test } from 'vitest';
import { exampleOf } from '../dist/src/report/reasons.js';
import { fixture } from './support/fixtures.js';
import { migrate, type Files } from './support/projects.js';

const sideOf = (hunk: string, sign: string): string =>
  hunk
    .split('\n')
    .flatMap((line) => (/^[+-]/.test(line) && line[0] !== sign ? [] : line.slice(1)))
    .join('\n');

function patched(files: Files, diff: string): Files {
  const result = { ...files };
  for (const hunk of diff.split('\n // …\n')) {
    const [before, after] = [sideOf(hunk, '-'), sideOf(hunk, '+')];
    const file = Object.keys(result).find((name) => result[name].includes(before));
    expect(file, before).toBeDefined();
    result[file] = result[file].replace(before, () => after);
  }
  return result;
}

test.each([
  ['old-protocol', 'session-state/declines-every-tool'],
  ['session-check', 'http-host/declines-check-within-session'],
  ['session-required', 'http-host/declines-session-required'],
  ['reads-initialize', 'http-host/declines-client-info'],
  ['version-list', 'http-host/declines-version-list'],
  ['close-hook', 'http-host/declines-close-hook'],
  ['repeated-set-up', 'http-host/declines-timer'],
  ['kept-for-all', 'handshake/declines-kept-for-all'],
  ['early-message', 'http-host/declines-early-message'],
  ['shared-transport', 'http-host/declines-shared-transport'],
  ['transport-code', 'http-host/declines-message-tap'],
  ['inseparable-build', 'http-host/declines-inseparable-build'],
  ['untraced-route', 'http-host/declines-untraced-route'],
  ['two-copies', 'http-host/declines-two-copies'],
])('after the example of %s, the next run serves new clients', async (reason, title) => {
  const first = await fixture(title).migration();
  expect(first.plan.findings.filter(({ blocks }) => blocks)).toMatchObject([{ transform: 'http-host', reason }]);

  const { plan, after } = await migrate(patched(first.after, exampleOf({ transform: 'http-host', reason }).diff));
  expect(plan.findings.filter(({ level }) => level === 'manual')).toEqual([]);
  expect(after['src/index.ts']).toContain('createMcpHandler');
});
