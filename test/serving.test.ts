import { spawnSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { CAPABILITIES, INITIALIZE, observe, openWire } from './support/clients.js';
import { FIXTURES, fixture, migrated } from './support/fixtures.js';
import { built } from './support/install.js';
import { migrate } from './support/projects.js';

async function start(title: string, change = (text: string) => text) {
  const { input, options } = fixture(title);
  const { after } = await migrate(
    Object.fromEntries(Object.entries<string>(input).map(([name, text]) => [name, change(text)])),
    options,
  );
  return openWire(built(after));
}

const namesIn = ({ result }) => result.tools.map(({ name }) => name);

describe.each(['serve-stdio/lifted', 'serve-stdio/shared-instance', 'serve-stdio/effects-in-the-factory'])(
  '%s',
  (title) => {
    test('answers a probe, then an old client on the same pipe', async () => {
      const wire = await start(title);
      const [probe, initialized] = await Promise.all([
        wire.send('server/discover'),
        wire.send('initialize', INITIALIZE),
      ]);
      expect(probe.result).toMatchObject({
        resultType: 'complete',
        ttlMs: 3_600_000,
        cacheScope: 'public',
        supportedVersions: ['2026-07-28'],
      });
      expect(initialized.result.serverInfo.name).toBe('shop');
      expect((await wire.send('tools/call', { name: 'a' })).result.isError).toBeUndefined();
      await wire.close();
    });

    test('answers a new client that sends no probe', async () => {
      const wire = await start(title);
      expect((await wire.send('tools/list')).result).toMatchObject({
        resultType: 'complete',
        ttlMs: 3_600_000,
        cacheScope: 'public',
      });
      expect((await wire.send('server/discover')).result.ttlMs).toBe(3_600_000);
      await wire.close();
    });
  },
);

// A fixture marks with `once:` what it writes outside the build.
const effectsIn = (stderr: string) => stderr.split('\n').filter((line) => line.startsWith('once:'));

test.each(FIXTURES.filter(({ id, calls }) => id === 'serve-stdio' && calls))(
  '$title: a client that probes and falls back gets the same server, and no effect runs twice',
  async ({ title, input, calls }) => {
    const [before, { dir }] = await Promise.all([observe('old', built(input), calls), migrated(title)]);
    const wire = openWire(dir);
    await wire.send('server/discover');
    await wire.send('initialize', { ...INITIALIZE, capabilities: CAPABILITIES });
    const results = [];
    for (const { method, params } of calls) {
      const { result, error } = await wire.send(method, params);
      results.push(result ?? { code: error.code });
    }
    await wire.close();
    expect(results).toEqual(before.outcomes.slice(-calls.length).map(({ result }) => result));
    expect(effectsIn(wire.stderr)).toEqual(effectsIn(before.stderr));
  },
);

describe.each(['serve-stdio/closed-on-signal', 'serve-stdio/class-constructor'])('%s', (title) => {
  test.each([false, true])('lets go of stdin on a signal (a client has spoken: %s)', async (hasSpoken) => {
    const wire = openWire((await migrated(title)).dir);
    if (hasSpoken) await wire.send('tools/list');
    await expect.poll(() => wire.stderr, { timeout: 60_000 }).toContain('ready');
    wire.child.kill('SIGINT');
    expect((await wire.exited)[0]).toBe(0);
    expect(wire.stderr).toContain('closed');
  });
});

test('a timer waits for a client, and then reaches the server that stayed after a probe', async () => {
  const wire = openWire((await migrated('serve-stdio/timer-sends')).dir);
  await expect.poll(() => wire.stderr, { timeout: 60_000 }).toContain('ready');
  await sleep(100);
  await wire.send('server/discover');
  await wire.send('initialize', INITIALIZE);
  await expect.poll(() => wire.notifications.at(-1)?.params.data, { timeout: 60_000 }).toBe('still open');
  expect(await wire.close()).toBe(0);
});

test('requests that are piped in get their answers, and then the process ends', async () => {
  const input = [
    { id: 1, method: 'initialize', params: INITIALIZE },
    { id: 2, method: 'tools/call', params: { name: 'a', arguments: {} } },
  ].map((request) => `${JSON.stringify({ jsonrpc: '2.0', ...request })}\n`);
  const { dir } = await migrated('serve-stdio/piped-requests');
  const { status, stdout } = spawnSync(process.execPath, ['src/index.js'], {
    cwd: dir,
    input: input.join(''),
    encoding: 'utf8',
  });
  expect(stdout).toContain('apples');
  expect(status).toBe(0);
});

test("a server's own handler sorts a copy of its list", async () => {
  const wire = await start('tool-order/own-handler');
  expect(namesIn(await wire.send('tools/list'))).toEqual(['a', 'b']);
  await wire.close();
});

test('a shared instance can log before any client speaks, and its close hook runs only at the end', async () => {
  const wire = await start('serve-stdio/shared-instance');
  expect((await wire.send('server/discover')).result.instructions).toBe('Be kind');
  expect(namesIn(await wire.send('tools/list'))).toEqual(['a', 'b']);
  expect(wire.notifications).toEqual([]);
  expect(await wire.close()).toBe(3);

  const old = await start('serve-stdio/shared-instance');
  await old.send('initialize', INITIALIZE);
  expect(old.notifications).toMatchObject([{ method: 'notifications/message', params: { data: 'started' } }]);
  await old.close();
});

test('the logs of the start-up reach an old client, also after a probe, and no new one', async () => {
  const [current, old] = [await start('serve-stdio/start-up-log'), await start('serve-stdio/start-up-log')];
  await current.send('tools/list');
  expect(current.notifications).toEqual([]);
  await old.send('server/discover');
  await old.send('initialize', INITIALIZE);
  expect(old.notifications).toMatchObject([{ method: 'notifications/message', params: { data: 'started' } }]);
  await Promise.all([current.close(), old.close()]);
});

test('a server that refused to start still does', async () => {
  const wire = await start('serve-stdio/effects-in-the-factory', (text) => text.replace("=== 'bad'", '=== undefined'));
  expect((await wire.exited)[0]).toBe(1);
  expect(wire.stderr).toContain('Bad key');
});

test('new clients get the tools by code unit, and old clients as before', async () => {
  const [current, old] = [await start('tool-order/unsorted'), await start('tool-order/unsorted')];
  await old.send('initialize', INITIALIZE);
  expect(namesIn(await current.send('tools/list'))).toEqual(['B', 'a', 'a_b', 'b']);
  expect(namesIn(await old.send('tools/list', {}))).toEqual(['b', 'B', 'a_b', 'a']);
  await Promise.all([current.close(), old.close()]);
});

test.each([
  ['cache-hints/changing', 0, 'private'],
  ['cache-hints/by-environment', 3_600_000, 'private'],
  ['cache-hints/flags', 5000, 'private'],
])('%s lists its tools with ttlMs %d, %s', async (title, ttlMs, cacheScope) => {
  const wire = await start(title);
  expect((await wire.send('tools/list')).result).toMatchObject({ ttlMs, cacheScope });
  await wire.close();
});

test.each(['legacy/stdio', 'legacy/stdio-instance'])(
  '%s refuses an old client, and serves a new one',
  async (title) => {
    const [old, current] = await Promise.all([start(title), start(title)]);
    expect((await old.send('initialize', INITIALIZE)).error.code).toBe(-32022);
    expect((await current.send('tools/list')).result.resultType).toBe('complete');
    await Promise.all([old.close(), current.close()]);
  },
);
