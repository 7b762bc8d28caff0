import { expect, test } from 'vitest';
import { CAPABILITIES, ENVELOPE } from './support/clients.js';
import { FIXTURES } from './support/fixtures.js';
import { connectOver, observeOver, post, withHost } from './support/http.js';
import { built } from './support/install.js';

async function expectGuardsToHold(origin: string, eras, http) {
  expect(await post('new', origin, http, { method: 'no/such' })).toMatchObject({
    status: 404,
    error: { code: -32601 },
  });
  // Where the stream has the endpoint's path, an old client's POST is a message for a stream.
  for (const era of http.sse === (http.path ?? '/mcp') ? ['new'] : eras) {
    for (const guard of http.guards ?? [])
      expect((await post(era, origin, http, guard)).status, era).toBe(guard.status);
    if (http.json) expect((await post(era, origin, http)).type).toMatch(/^application\/json/);
  }
}

async function expectOverlapsKeptApart(origin: string, eras, http) {
  const _meta = { ...ENVELOPE, 'io.modelcontextprotocol/clientCapabilities': CAPABILITIES };
  const { result } = await post('new', origin, http, { params: { _meta } });
  expect(result).toMatchObject({ resultType: 'complete', cacheScope: http.scope ?? expect.any(String) });

  const clients = await Promise.all(eras.flatMap((era) => [1, 2, 3].map(() => connectOver(era, origin, http))));
  const echoes = result.tools.some(({ name }) => name === 'echo');
  await Promise.all(
    clients.flatMap(({ client }, index) =>
      ['a', 'b', 'c'].map(async (letter) => {
        const text = `${letter}${index}`;
        if (!echoes) expect((await client.listTools()).tools).toHaveLength(result.tools.length);
        else
          expect((await client.callTool({ name: 'echo', arguments: { text } })).content[0].text).toMatch(`: ${text}`);
      }),
    ),
  );
  await Promise.all(clients.map(({ client }) => client.close()));
}

test.each(FIXTURES.filter(({ http }) => http))(
  '$title: clients of both eras see what an old one saw, meet its guards, and are kept apart',
  async ({ input, options, http, migration }) => {
    const { calls, refused = [], pages = {} } = http;
    const servesOld = options.legacy !== 'drop';
    const eras = servesOld ? ['old', 'new'] : ['new'];
    const { plan, after } = await migration();
    expect(plan.verdict === 'manual').toBe(refused.length > 0);

    const dir = built(after);
    const observedByOld = (cwd: string) => withHost(cwd, (origin) => observeOver('old', origin, http));
    const [before, old, current] = await Promise.all([
      observedByOld(built(input)),
      observedByOld(dir).catch((error) => (servesOld ? Promise.reject(error) : 'refused')),
      withHost(dir, async (origin) => {
        const seen = await observeOver('new', origin, http);
        await expectGuardsToHold(origin, eras, http);
        await expectOverlapsKeptApart(origin, eras, http);
        for (const [path, text] of Object.entries(pages))
          await expect.poll(async () => (await fetch(origin + path)).text(), { timeout: 10_000 }).toBe(text);
        return seen;
      }),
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
  },
);
