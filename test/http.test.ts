import { describe, expect, test } from 'vitest';
import { CAPABILITIES, ENVELOPE } from './support/clients.js';
import { FIXTURES } from './support/fixtures.js';
import { connectOver, observeOver, post, withHost } from './support/http.js';
import { built } from './support/install.js';

describe.each(FIXTURES.filter(({ http }) => http))('$title', ({ input, options, http, migration }) => {
  const { calls, refused = [], guards = [], pages = {} } = http;
  const servesOld = options.legacy !== 'drop';
  const eras = servesOld ? (['old', 'new'] as const) : (['new'] as const);
  let migrated;
  const after = () => (migrated ??= migration().then((result) => ({ ...result, dir: built(result.after) })));

  test('clients of both eras see what an old one saw', async () => {
    const { plan, dir } = await after();
    expect(plan.verdict === 'manual').toBe(refused.length > 0);
    const observed = (era, cwd) => withHost(cwd, (origin) => observeOver(era, origin, http));
    const [before, current, old] = await Promise.all([
      observed('old', built(input)),
      observed('new', dir),
      observed('old', dir).catch((error) => (servesOld ? Promise.reject(error) : 'refused')),
    ]);
    const failed = ({ outcomes }) =>
      outcomes.filter(({ result }) => result === 'failed' || result.code).map(({ request }) => request);
    expect(failed(before)).toEqual(calls.filter(({ fails }) => fails));
    expect(before.logs.length > 0).toBe(Boolean(http.logs));
    expect(old).toEqual(servesOld ? { ...before, hasSession: before.hasSession && !http.stateless } : 'refused');

    const isRefused = ({ params }) => refused.includes(params?.name);
    const others = ({ outcomes }) => outcomes.filter(({ request }) => !isRefused(request));
    expect(failed(current)).toEqual(calls.filter((call) => call.fails || isRefused(call)));
    expect({ ...current, outcomes: others(current) }).toEqual({
      ...before,
      outcomes: others(before),
      logs: [],
      hasSession: false,
    });
  });

  test('holds its guards in both eras, and keeps overlapping requests apart', async () =>
    withHost((await after()).dir, async (origin) => {
      const _meta = { ...ENVELOPE, 'io.modelcontextprotocol/clientCapabilities': CAPABILITIES };
      const list = await post('new', origin, http, { params: { _meta } });
      expect(list.result).toMatchObject({ resultType: 'complete', cacheScope: http.scope ?? expect.any(String) });
      expect(await post('new', origin, http, { method: 'no/such' })).toMatchObject({
        status: 404,
        error: { code: -32601 },
      });
      for (const era of eras) {
        for (const guard of guards) expect((await post(era, origin, http, guard)).status, era).toBe(guard.status);
        if (http.json) expect((await post(era, origin, http)).type).toMatch(/^application\/json/);
      }

      const clients = await Promise.all(eras.flatMap((era) => [1, 2, 3].map(() => connectOver(era, origin, http))));
      const echoes = list.result.tools.some(({ name }) => name === 'echo');
      await Promise.all(
        clients.flatMap(({ client }, index) =>
          ['a', 'b', 'c'].map(async (letter) => {
            const text = `${letter}${index}`;
            if (!echoes) expect((await client.listTools()).tools).toHaveLength(list.result.tools.length);
            else
              expect((await client.callTool({ name: 'echo', arguments: { text } })).content[0].text).toMatch(
                `: ${text}`,
              );
          }),
        ),
      );
      await Promise.all(clients.map(({ client }) => client.close()));
      for (const [path, text] of Object.entries(pages))
        await expect.poll(async () => (await fetch(origin + path)).text(), { timeout: 10_000 }).toBe(text);
    }));
});
