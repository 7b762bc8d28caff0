import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { readCalls } from '../dist/src/verify/calls-file.js';
import { concealerFor } from '../dist/src/verify/endpoint.js';
import { freePort } from './support/http.js';
import { createProject, readFiles, start } from './support/projects.js';
import { FAULTY, SHRED, WEATHER, askFaulty } from './support/verify.js';

const node = (code: string) => ['--', process.execPath, '-e', code];

describe.concurrent('exit status 2', () => {
  test.each([
    [node('console.error("No API key"); process.exit(3)'), /exited with status 3[^]*\| No API key/],
    [
      ['--timeout', '3', ...node('console.error("Warming up"); setInterval(() => {}, 1000)')],
      /(within 3 s|timed out)[^]*\| Warming up/,
    ],
    [node('for (;;) require("fs").writeSync(1, "x".repeat(1000))'), /No client could connect/],
    [['--', 'no-such-program'], /could not be started.*ENOENT/],
    [[], /Name the server/],
    [['--url', 'localhost:3000'], /has to start with http/],
    [['--header', 'a: b', ...node('')], /--header goes with --url/],
    [['--timeout', 'soon', ...node('')], /number of seconds/],
    [['--record', '.', ...node('')], /it is a folder/],
    [['--calls', 'none.json', ...node('')], /none\.json cannot be read/],
  ])('is for %j', async (args, message) => {
    const result = await start(createProject({}), ['verify', ...args]);
    expect(result).toMatchObject({ status: 2, stdout: '', stderr: expect.stringMatching(message) });
  });

  test('is for a URL with no server, and for a server that never listens there', async () => {
    const url = ['verify', '--url', `http://127.0.0.1:${await freePort()}/mcp`];
    expect(await start('.', [...url, '--timeout', '1'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('Nothing listened'),
    });
    expect(await start('.', [...url, ...node('console.log("Bye")')])).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/exited with status 0[^]*\| Bye/),
    });
  });

  test('is for a server that stops answering', async () => {
    expect(await askFaulty('hangs-on-list', { args: ['--timeout', '4'] })).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/`tools\/list` got no answer within 4 s[^]*\| The faulty server is up/),
    });
  });
});

test('the command is the one that a shell would find, and not the one beside Node', async () => {
  const dir = createProject({ node: '#!/bin/sh\necho Mine >&2\n' });
  fs.chmodSync(path.join(dir, 'node'), 0o755);
  const { stderr } = await start(dir, ['verify', '--', 'node'], { PATH: dir + path.delimiter + process.env.PATH });
  expect(stderr).toContain('| Mine');
});

describe.concurrent('no process is left', () => {
  const STUBBORN = "process.on('SIGTERM', () => {}); setInterval(() => {}, 1000);";
  const family = (detached: boolean, serves: boolean) =>
    createProject({
      pids: '',
      'server.cjs': `${STUBBORN}
        const child = require('node:child_process').spawn(process.execPath, ['-e', ${JSON.stringify(STUBBORN)}], { detached: ${detached}, stdio: 'inherit' });
        require('node:fs').appendFileSync('pids', process.pid + ' ' + child.pid + ' ');
        if (${serves}) import(${JSON.stringify(FAULTY)});`,
    });
  const pidsIn = (dir: string) => readFiles(dir).pids.split(' ').filter(Boolean);
  // In a container, nothing may reap a process that has ended.
  const isAlive = (pid: string) =>
    fs.existsSync(`/proc/${pid}`) && !/\) Z/.test(fs.readFileSync(`/proc/${pid}/stat`, 'utf8'));
  const expectAllEnded = (dir: string) =>
    vi.waitFor(() => expect([pidsIn(dir).length > 0, pidsIn(dir).filter(isAlive)]).toEqual([true, []]), 5000);
  const onLinux = test.runIf(process.platform === 'linux');

  onLinux.each([false, true])('behind a shell, where children ignore SIGTERM (detached: %s)', async (detached) => {
    const dir = family(detached, true);
    expect((await start(dir, ['verify', '--record', 'b.json', '--', 'sh', '-c', 'node server.cjs; true'])).status).toBe(
      0,
    );
    await expectAllEnded(dir);
  });

  onLinux.each(['SIGINT', 'SIGTERM', 'SIGKILL'])('after %s', async (signal) => {
    const dir = family(false, false);
    const run = start(dir, ['verify', '--', 'node', 'server.cjs']);
    await vi.waitFor(() => expect(pidsIn(dir).filter(isAlive)).toHaveLength(2), 30_000);
    run.child.kill(signal);
    await run;
    await expectAllEnded(dir);
  });
});

describe.concurrent('a credential', () => {
  const SECRET = 'sk-live-4f9a/+8c1d';
  const header = ['--header', `Authorization: Bearer ${SECRET}`];
  const guard = (token: string) => ({ GUARD: 'authorization', TOKEN: `Bearer ${token}` });

  test('reaches the server, and is not saved or shown when the server repeats it', async () => {
    const dir = createProject({});
    const ask = (...args: string[]) =>
      askFaulty('', { http: true, calls: [{ tool: 'whoami' }], args: [...header, ...args], env: guard(SECRET) });
    const results = [
      await ask('--record', path.join(dir, 'b.json')),
      await ask('--baseline', path.join(dir, 'b.json'), '--output', path.join(dir, 'report.json')),
    ];
    expect(results.map(({ status }) => status)).toEqual([0, 0]);
    expect(readFiles(dir)['b.json']).toContain('You sent [redacted]');
    expect(JSON.parse(readFiles(dir)['report.json']).passed).toBe(true);
    expect(JSON.stringify([results, readFiles(dir)])).not.toContain('4f9a');
  });

  test.each([{}, { MCP_MIGRATE_DEBUG: '1' }])('is not shown when the server refuses it, with %j', async (env) => {
    const { status, stderr } = await askFaulty('', { http: true, args: header, env: { ...guard('other'), ...env } });
    expect([status, stderr]).toEqual([2, expect.stringMatching(/HTTP 401.*No such key: \[redacted\].*--header/)]);
    expect(stderr).not.toContain('4f9a');
  });

  test.each([
    ['--header', `Bearer ${SECRET}`],
    ['--header', `X-Key: ${SECRET}\r\nX-Other: b`],
    ['--url', 'http://me:4f9a@127.0.0.1/mcp'],
  ])('is not shown when %s is malformed', async (...args) => {
    const { status, stderr } = await askFaulty('', { http: true, args });
    expect([status, stderr.includes('4f9a')]).toEqual([2, false]);
  });

  test('does not follow a redirect to another origin', async () => {
    const reached = [];
    const listen = async (handler) => {
      const server = http.createServer(handler).listen(0, '127.0.0.1').unref();
      await once(server, 'listening');
      return `http://127.0.0.1:${server.address().port}/mcp`;
    };
    const location = await listen((request, response) => response.end(void reached.push(request.url)));
    const url = await listen((_request, response) => response.writeHead(307, { location }).end());
    const { status, stderr } = await start('.', [
      'verify',
      '--url',
      `${url}?key=4f9a-query`,
      '--header',
      `X-Key: ${SECRET}`,
    ]);
    expect([status, reached]).toEqual([2, []]);
    expect(stderr).toMatch(/^(?!.*4f9a).*HTTP 307/);
  });

  test('is masked in each form in which a server may repeat it', () =>
    fc.assert(
      fc.property(fc.stringMatching(/^[A-Z][!-:<>-~]{7,30}$/), fc.string(), (secret, around) => {
        const basic = `Basic ${Buffer.from(`me:${secret}`).toString('base64')}`;
        for (const value of [secret, `Bearer ${secret}`, `theme=dark; id=${secret}`, basic])
          for (const form of [secret, encodeURIComponent(secret), JSON.stringify(secret)]) {
            const { text } = concealerFor({ headers: { key: value }, urls: [] })({ text: around + form + around });
            expect([text.includes('[redacted]'), text.includes(form)]).toEqual([true, false]);
          }
      }),
      { seed: 20260728, numRuns: 100 },
    ));
});

describe('the file of calls', () => {
  const read = (text: string) => readCalls(path.join(createProject({ 'calls.json': text }), 'calls.json'));

  test('may have a byte-order mark, CRLF, comments and a last comma', () => {
    const clean = JSON.stringify([WEATHER, SHRED], undefined, '\t');
    const typed = `\uFEFF// Safe ones\r\n${clean.replaceAll('\n', '\r\n').replace(/\s*\]$/, ',\r\n]')}\r\n\r\n`;
    expect(read(typed)).toEqual(read(clean));
    expect(read(`{ "calls": ${clean} }`).calls.map(({ name }) => name)).toEqual(['weather', 'shred']);
  });

  test.each([
    ['[{ "tool": "a" }, { "Tool": "b" }]', /Call 2 .* unknown key "Tool". The keys are: tool,/],
    ['[{ "tool": "a", "prompt": "b" }]', /needs one of "tool"/],
    ['[{ "tool": "a", "answers": [{ "sure": true }] }]', /"answers" has to be a list of answers/],
    ['[{ "tool": "a", "arguments": [] }]', /"arguments" has to be an object/],
    ['["a"]', /Call 1 .* is not an object/],
    ['[{ "tool": "a" }\n{ "tool": "b" }]', /on line 2/],
  ])('is refused if it is %s', (text, message) => {
    expect(() => read(text)).toThrow(message);
  });
});
