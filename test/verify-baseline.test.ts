import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { z } from 'zod4';
import { compare } from '../dist/src/verify/compare.js';
import { fixture, migrated } from './support/fixtures.js';
import { freePort } from './support/http.js';
import { built } from './support/install.js';
import { ROOT, createProject, start } from './support/projects.js';
import { SHRED, WEATHER, askFaulty, callsFile, checkFaulty, idsMarked, marked } from './support/verify.js';

/** Written by the first release that had the format. It must never be written anew. */
const FORMAT_1 = path.join(ROOT, 'test/support/baseline-1.json');

const newFile = () => path.join(createProject({}), 'saved/baseline.json');

async function recorded(calls?: object[], faults = 'old-only') {
  const file = newFile();
  expect((await askFaulty(faults, { calls, args: ['--record', file] })).status).toBe(0);
  return file;
}

describe.concurrent('a baseline', () => {
  const against = (file: string, faults: string, calls = [WEATHER, SHRED], env = {}) =>
    askFaulty(faults, { http: true, calls, env, args: ['--baseline', file] });

  test('of format 1 opens whole', async () => {
    const result = await against(FORMAT_1, '');
    expect([result.status, idsMarked('warn', result)]).toEqual([0, []]);
    expect(marked('ok', result)).toContain('baseline: Both clients see what was recorded.');
  });

  test.each([
    [
      'other-schema',
      'all clients, the tool `weather`: `inputSchema.properties.city.type` was `"string"`, and is `"number"`',
    ],
    ['other-result', '`result.content[0].text` was `"Sun in Oslo"`, and is `"Rain in Oslo"`'],
    ['hides-tool', 'new clients, the tool `count` is gone'],
    ['no-prompt', 'all clients, the prompt `plan` is gone'],
    ['no-logging', 'old clients, the capability `logging` is gone'],
    ['skips-question', 'new clients, calling `shred`: `asked` was'],
  ])('names what the fault %s changes', async (fault, words) => {
    const result = await checkFaulty(fault, { http: true, calls: [WEATHER, SHRED], baseline: FORMAT_1 });
    expect([result.passed, marked('FAIL', result)]).toEqual([false, [expect.stringContaining(words)]]);
  });

  test('shows the name of a new tool as text', async () => {
    const result = await against(FORMAT_1, '', undefined, { EXTRA_TOOL: '\x1b[2J\n::error::##[x]' });
    expect(marked('FAIL', result)).toEqual([
      'baseline: For all clients, the tool `\\u001b[2J\\u000a::error::##\\u005bx]` is new.',
    ]);
  });

  test('does not make its own calls, and says so', async () => {
    const result = await against(FORMAT_1, 'other-result', [SHRED]);
    expect([result.status, marked('warn', result)]).toEqual([0, [expect.stringMatching(/`weather`.*not repeated/)]]);
  });

  test('follows state from call to call, and warns of what is never the same unless that is expected', async () => {
    const calls = [{ tool: 'count' }, { tool: 'clock' }];
    const file = newFile();
    await askFaulty('old-only', { http: true, calls, args: ['--record', file] });
    const result = await against(file, '', calls);
    expect([result.status, idsMarked('warn', result)]).toEqual([0, ['baseline']]);
    for (const line of marked('warn', result)) expect(line).toMatch(/`clock`.*from run to run/);
    expect(idsMarked('warn', await against(file, '', [calls[0], { tool: 'clock', varies: true }]))).toEqual([]);
  });

  test('can be recorded from a server that serves only new clients', async () => {
    const file = await recorded([WEATHER, SHRED], 'refuses-old');
    expect(idsMarked('FAIL', await against(file, 'other-result'))).toEqual(['baseline']);
    expect((await against(file, '')).status).toBe(0);
  });

  test.each([
    ['{ "version": 2 }', 'from a later mcp-migrate'],
    ['{ "version": 1, "first": {} }', 'is not a baseline'],
    ['{ "version": 1,', 'is not valid JSON'],
    [`${'['.repeat(300)}${']'.repeat(300)}`, 'nested more than 200 levels'],
  ])('is refused with a reason: %#', async (text, words) => {
    const file = path.join(createProject({ 'b.json': text }), 'b.json');
    expect(await against(file, '')).toMatchObject({ status: 2, stderr: expect.stringContaining(words) });
  });

  test('is kept when a new recording fails', async () => {
    const file = await recorded();
    const text = fs.readFileSync(file, 'utf8');
    expect((await askFaulty('crashes', { calls: [WEATHER], args: ['--record', file] })).status).toBe(2);
    expect(fs.readFileSync(file, 'utf8')).toBe(text);
  });
});

describe.concurrent('a server on the real SDK', () => {
  test.each(['questions/returned', 'questions/suspended-over-http', 'schemas/zod4', 'sse-host/keep-alive'])(
    '%s fails before its migration, and passes after it',
    async (title) => {
      const { input, calls, http } = fixture(title);
      const listed = (calls ?? http?.calls ?? [])
        .filter(({ method }) => method === 'tools/call')
        .map(({ params, answers }) => ({ tool: params.name, arguments: params.arguments, answers }));
      const ask = async (dir: string, ...args: string[]) => {
        const origin = `http://127.0.0.1:${await freePort()}`;
        const urls = http ? ['--url', `${origin}/mcp`, ...(http.sse ? ['--sse-url', origin + http.sse] : [])] : [];
        const headers = Object.entries(http?.headers ?? {}).flatMap((header) => ['--header', header.join(': ')]);
        return start(dir, [
          'verify',
          ...urls,
          ...headers,
          '--calls',
          callsFile(listed),
          ...args,
          '--',
          'node',
          'src/index.js',
        ]);
      };
      const [before, file] = [built(input), newFile()];
      expect(await ask(before, '--record', file)).toMatchObject({ status: 0, stderr: '' });
      expect(idsMarked('FAIL', await ask(before, '--baseline', file))).toEqual(['discover']);
      const after = await ask((await migrated(title)).dir, '--baseline', file);
      expect([after.status, marked('FAIL', after)]).toEqual([0, []]);
      expect(idsMarked('ok', after)).toEqual(expect.arrayContaining(['new-client', 'old-client']));
    },
  );
});

describe('a comparison', () => {
  const SETTINGS = { seed: 20260728, numRuns: 150 };
  const EMPTY = { capabilities: {}, tools: [], prompts: [], resources: [], resourceTemplates: [], calls: [] };
  const statusesOf = (was: object, now: object, era = 'old') =>
    compare({ first: { ...EMPTY, ...was }, second: { ...EMPTY, ...was } }, { ...EMPTY, ...now }, era, []).map(
      ({ status }) => status,
    );
  const calling = (outcome: object) => ({
    calls: [{ kind: 'tool', name: 'pay', arguments: {}, answers: [], asked: [], ...outcome }],
  });
  const failing = (text: string) => calling({ result: { isError: true, content: [{ type: 'text', text }] } });

  const { schemas } = fc.letrec((tie) => ({
    schemas: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(z.string(), z.int().min(1), z.enum(['a', 'b']), z.boolean().default(true)),
      tie('schemas').map((inner) => inner.nullable().describe('Perhaps')),
      tie('schemas').map((inner) => z.array(inner)),
      fc.tuple(tie('schemas'), tie('schemas')).map(([first, rest]) => z.tuple([first], rest)),
      fc
        .dictionary(fc.constantFrom('items', 'definitions', '$schema', 'required'), tie('schemas'))
        .map((shape) => z.object(shape)),
    ),
  }));

  test("takes zod's draft-07 and 2020-12 for the same, shared parts included", () =>
    fc.assert(
      fc.property(schemas, (inner) => {
        const shared = z.object({ inner }).meta({ id: 'Shared' });
        const schema = z.object({ one: shared, two: shared.describe('Again'), parts: z.lazy(() => z.array(schema)) });
        const [old, current] = ['draft-7', 'draft-2020-12'].map((target) => ({
          tools: [{ name: 't', inputSchema: z.toJSONSchema(schema, { target, io: 'input' }) }],
        }));
        expect(statusesOf(old, current)).toEqual([]);
      }),
      SETTINGS,
    ));

  test('finds every other change of a schema', () =>
    fc.assert(
      fc.property(schemas, schemas, (one, two) => {
        const [was, now] = [one, two].map((inner) => z.toJSONSchema(z.object({ inner }), { io: 'input' }));
        const sorted = (schema: object) => [...JSON.stringify(schema)].sort().join('');
        if (sorted(was) === sorted(now)) return;
        expect(
          statusesOf({ tools: [{ name: 't', inputSchema: was }] }, { tools: [{ name: 't', inputSchema: now }] }),
        ).toEqual(['failed']);
      }),
      SETTINGS,
    ));

  test.each([
    [failing('MCP error -32603: No funds'), calling({ error: { code: -32603, message: 'No funds' } }), []],
    [failing('MCP error -32602: Input validation error: a'), failing('Input validation error: b'), ['warning']],
    [failing('MCP error -32602: Input validation error: a'), failing('x is not a function'), ['failed']],
    [failing('No funds'), failing('x is not a function'), ['failed']],
    [failing('Input validation error: a'), calling({ result: { content: [] } }), ['failed']],
    [calling({ result: { content: [] } }), calling({ result: { content: [], _meta: { mine: 1 } } }), ['failed']],
  ])('of failures excuses only what the SDK does: %#', (was, now, statuses) => {
    expect(statusesOf(was, now)).toEqual(statuses);
  });

  test('lets only new clients see a session handle', () => {
    const listing = (properties: object) => ({ tools: [{ name: 'add', inputSchema: { type: 'object', properties } }] });
    const [was, now] = [listing({}), listing({ sessionHandle: { type: 'string' } })];
    expect([statusesOf(was, now, 'new'), statusesOf(was, now, 'old')]).toEqual([[], ['failed']]);
  });
});
