import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { CHECK_IDS } from '../dist/src/verify/checks.js';
import { judgeServer } from '../dist/src/verify/trial-judge.js';
import { withHost } from './support/http.js';
import { ROOT, createProject, start } from './support/projects.js';
import {
  FAULTY,
  SHRED,
  SLOW,
  WEATHER,
  askFaulty,
  callsFile,
  checkFaulty,
  idsMarked,
  marked,
} from './support/verify.js';

const HTTP = { http: true };
const guardedBy = (name: string) => ({
  http: true,
  header: [`${name}: Bearer open-sesame`],
  env: { GUARD: name, TOKEN: 'Bearer open-sesame' },
});

/** A fault, how the server is asked, the checks that fail, and what the first of them says. */
const FAILURES = [
  ['old-only', {}, ['discover'], 'error -32601'],
  ['old-only', HTTP, ['discover'], 'does not speak 2026-07-28'],
  ['old-only,silent-to-probes', { timeout: 4 }, ['discover'], 'no answer within 4 s'],
  ['other-version', {}, ['discover'], '`supportedVersions`'],
  ['bad-tool', {}, ['new-client'], 'tools cannot be listed'],
  ['no-type-in-prompts/list', {}, ['new-client', 'result-type'], 'prompts cannot be listed'],
  ['no-type-in-tools/call', { calls: [WEATHER] }, ['result-type', 'calls', 'both-eras'], '`tools/call`'],
  ['no-ttl', HTTP, ['new-client', 'cache-fields'], 'ttlMs'],
  ['no-scope', HTTP, ['new-client', 'cache-fields'], 'cacheScope'],
  ['mixed-scope', HTTP, ['cache-fields'], 'differs between the pages'],
  ['shuffles', {}, ['tool-order'], 'another order'],
  ['needs-discover', {}, ['no-session'], 'as a first request'],
  ['mints-session', HTTP, ['no-session'], 'carries `Mcp-Session-Id`'],
  ['one-at-a-time', HTTP, ['no-session'], 'overlapping'],
  ['ignores-mcp-method', HTTP, ['header-errors'], '`Mcp-Method` differs'],
  ['ignores-mcp-name', HTTP, ['header-errors'], '`Mcp-Name` differs'],
  ['ignores-mcp-protocol-version', HTTP, ['header-errors'], '`MCP-Protocol-Version` differs'],
  ['any-meta', {}, ['meta-errors'], 'should get error -32602'],
  ['any-version', {}, ['version-errors'], 'should get error -32022'],
  ['wrong-status', HTTP, ['version-errors'], 'should get HTTP 400'],
  ['no-versions', HTTP, ['version-errors'], '`data.supported`'],
  ['wrong-code', HTTP, ['unknown-method'], 'error -32603'],
  ['no-listen', HTTP, ['subscription'], 'no acknowledgement'],
  ['no-subscription-id', {}, ['subscription'], "subscription's id"],
  ['change-first', HTTP, ['subscription'], 'before the acknowledgement'],
  ['wide-filter', HTTP, ['subscription'], 'more than was asked for'],
  ['refuses-old', HTTP, ['old-client'], 'An old client fails'],
  ['no-fallback', {}, ['old-client'], 'after a `server/discover` probe'],
  ['crashes', { calls: [WEATHER] }, ['calls'], 'exited with status 1'],
  ['ignores-cancel', { calls: [SLOW] }, ['cancellation'], 'still sent its answer'],
  ['dies-on-cancel', { http: true, calls: [SLOW] }, ['cancellation'], 'was cancelled, `tools/list` got no answer'],
  ['hides-tool', {}, ['both-eras'], 'the tool `count` is gone'],
  ['skips-question', { calls: [SHRED] }, ['both-eras'], 'calling `shred`: `asked` was'],
] as const;

const WARNINGS = [
  ['checks-session', HTTP, ['no-session']],
  ['nameless', HTTP, ['discover']],
  ['zero-ttl', HTTP, ['cache-fields']],
  ['public', guardedBy('authorization'), ['cache-fields']],
  ['public', guardedBy('x-key'), ['cache-fields']],
  ['public', { http: true, header: ['x-trace: on'] }, []],
  ['any-origin', HTTP, ['origin']],
  ['empty-filter', HTTP, ['subscription']],
  ['chatters', {}, ['stdout']],
  ['', { http: true, calls: [{ ...WEATHER, cancelAfterMs: 5000 }] }, ['cancellation']],
  ['', { http: true, calls: [{ tool: 'count' }] }, ['both-eras']],
] as const;

describe.concurrent('a check', () => {
  test.each([{}, HTTP])('passes on a correct server, asked as %j', async (way) => {
    const result = await askFaulty('', { ...way, calls: [WEATHER, SHRED, SLOW] });
    const skipped = way === HTTP ? ['stdout'] : ['header-errors', 'origin'];
    expect(result).toMatchObject({ status: 0, stderr: '' });
    expect(idsMarked('skip', result)).toEqual([...skipped, 'baseline']);
    expect(idsMarked('ok', result)).toHaveLength(CHECK_IDS.length - skipped.length - 1);
  });

  test.each(FAILURES)('fails on a server that has the fault %s', async (fault, way, ids, words) => {
    const result = await checkFaulty(fault, way);
    expect([result.passed, idsMarked('FAIL', result)]).toEqual([false, ids]);
    expect(marked('FAIL', result)[0]).toContain(words);
    expect(result.stdout).toContain('  | The faulty server is up');
  });

  test.each(WARNINGS)('warns, and no more, of "%s" asked as %j', async (fault, way, ids) => {
    const result = await checkFaulty(fault, way);
    expect([result.passed, idsMarked('warn', result)]).toEqual([true, ids]);
  });

  test('makes the command exit 1 if it fails, and 0 if it only warns', async () => {
    const [failed, warned] = await Promise.all([
      askFaulty('bad-tool'),
      askFaulty('public', {
        http: true,
        args: ['--header', 'authorization: Bearer open-sesame'],
        env: guardedBy('authorization').env,
      }),
    ]);
    expect([failed.status, idsMarked('FAIL', failed)]).toEqual([1, ['new-client']]);
    expect([warned.status, idsMarked('warn', warned)]).toEqual([0, ['cache-fields']]);
  });

  test.each([
    ['any-origin', 'any-origin', []],
    ['', 'any-origin', ['manual']],
  ])('of origins, from "%s" to "%s", makes `--verify` report %j', async (was, now, levels) => {
    const verified = async (faults: string) =>
      JSON.parse((await askFaulty(faults, { http: true, args: ['--format', 'json'] })).stdout);
    const [before, after] = await Promise.all([verified(`old-only,${was}`), verified(now)]);
    expect(judgeServer('The server', before.checks, after).remarks.map(({ level }) => level)).toEqual(levels);
  });

  test('has a server here that does not pass it, and a row in the docs', () => {
    const tripped = [...FAILURES, ...WARNINGS].flatMap(([, , ids]) => ids);
    // These two have tests of their own, as they need two instances and a recording.
    expect(CHECK_IDS.filter((id) => !tripped.includes(id))).toEqual(['retry', 'baseline']);
    const page = fs.readFileSync(path.join(ROOT, 'docs/verify.md'), 'utf8');
    expect(CHECK_IDS.filter((id) => !page.includes(`| \`${id}\``))).toEqual([]);
  });

  test('of old clients is left out with --legacy drop', async () => {
    const result = await askFaulty('refuses-old', { args: ['--legacy', 'drop', '--format', 'json'] });
    const { schemaVersion, passed, checks } = JSON.parse(result.stdout);
    expect([result.status, schemaVersion, passed]).toEqual([0, 1, true]);
    expect(checks.find(({ id }) => id === 'old-client').status).toBe('skipped');
  });

  test.each([{}, HTTP])('calls no tool but the listed ones, once for each era', async (way) => {
    const EFFECTS = path.join(createProject({ effects: '' }), 'effects');
    await askFaulty('ignores-mcp-name,ignores-mcp-method', { ...way, env: { EFFECTS } });
    expect(fs.readFileSync(EFFECTS, 'utf8')).toBe('');
    await askFaulty('', { ...way, env: { EFFECTS }, calls: [WEATHER, { tool: 'clock', only: 'new' }] });
    expect(fs.readFileSync(EFFECTS, 'utf8')).toBe('weather\nweather\nclock\n');
  });
});

describe.concurrent('several instances', () => {
  const dir = createProject({
    'package.json': '{ "type": "module" }',
    'src/index.js': `process.argv.push('--http');\nawait import(${JSON.stringify(FAULTY)});\n`,
  });
  const askTwo = (first: object, second: object) =>
    withHost(
      dir,
      (one) =>
        withHost(
          dir,
          (two) => start(dir, ['verify', '--url', `${one}/mcp`, '--url', `${two}/mcp`, '--calls', callsFile([SHRED])]),
          second,
        ),
      first,
    );

  test('pass when any of them takes the retry', async () => {
    const result = await askTwo({}, {});
    expect(result.status).toBe(0);
    expect(marked('ok', result)).toContain('retry: A retry with the answers is accepted by another instance.');
  });

  test('fail when only the one that asked does', async () => {
    const result = await askTwo({ FAULTS: 'local-state' }, { FAULTS: 'local-state' });
    expect(marked('FAIL', result)[0]).toMatch(/^retry: .*`shred`.*MCP_REQUEST_STATE_KEY/);
    expect((await askFaulty('local-state', { http: true, calls: [SHRED] })).status).toBe(0);
  });

  test.each([
    [{ EXTRA_TOOL: 'newer' }, /^tool-order: .* at http:.* gave other tools/],
    [{ FAULTS: 'old-only' }, /^discover: .* at http:/],
    [{ FAULTS: 'refuses-old' }, /^old-client: .* at http:/],
  ])('fail when the second has %j', async (second, line) => {
    expect(marked('FAIL', await askTwo({}, second))).toEqual([expect.stringMatching(line)]);
  });
});
