// Generated handlers ask the same, do the same and answer the same, before and after their migration.
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { connectOver, withHost } from './support/http.js';
import { built } from './support/install.js';
import { migrate } from './support/projects.js';

const SEED = 20260728;
const HANDLERS = 100;

const form = (text: string) =>
  `{ message: \`${text} \${word} \${seen.length}\`, requestedSchema: { type: 'object', properties: { n: { type: 'number' } } } }`;

const QUESTIONS = [
  `{ const reply = await server.elicitInput(${form('direct')}); seen.push(reply.action + reply.content?.n); }`,
  `seen.push(await confirm(server, word + seen.length));`,
  `seen.push(await own(server, word + seen.length));`,
  `if (word.length > 3 && (await own(server, word)) !== 'accept') return done(word, seen);`,
  `seen.push(await confirmOrNot(server, word + seen.length));`,
  `seen.push((await extra.sendRequest({ method: 'elicitation/create', params: ${form('raw')} }, ElicitResultSchema)).action);`,
  `seen.push((await server.listRoots()).roots[0].uri);`,
  `seen.push(...(await Promise.all([confirm(server, 'left ' + word), confirm(server, 'right ' + word)])));`,
  `seen.push(...(await Promise.all(['same', 'same'].map((side) => own(server, side)))));`,
  `{ const { content } = await server.createMessage({ messages: [{ role: 'user', content: { type: 'text', text: word } }], maxTokens: 9 }); word = content.text + '~'; }`,
];
const COMPUTATION = [
  'word = word.toUpperCase();',
  'word += seen.length;',
  "word += fs.readFileSync('package.json', 'utf8')[0];",
  "if (seen.length > 2) throw new Error('Enough');",
];
const EFFECTS = [
  'record(word);',
  'word += record("ticket");',
  'await new Promise((go) => setTimeout(go, 1)); record("late");',
];
const CONDITIONS = [
  "seen.at(-1)?.startsWith('accept')",
  'word.length % 2 === 0',
  'server.getClientCapabilities()?.elicitation',
];

const { block } = fc.letrec((tie) => ({
  block: fc.array(tie('statement'), { minLength: 1, maxLength: 3 }).map((statements) => statements.join('\n')),
  statement: fc.oneof(
    { maxDepth: 2 },
    { weight: 6, arbitrary: fc.oneof(fc.constantFrom(...QUESTIONS), fc.constantFrom(...COMPUTATION, ...EFFECTS)) },
    fc
      .tuple(fc.constantFrom(...CONDITIONS), tie('block'), tie('block'))
      .map(([test, a, b]) => `if (${test}) {\n${a}\n} else {\n${b}\n}`),
    fc
      .tuple(fc.constantFrom(...CONDITIONS), tie('block'))
      .map(([test, a]) => `if (${test}) {\n${a}\nreturn done(word, seen);\n}`),
    tie('block').map((body) => `for (let turn = 0; turn < 2; turn++) {\n${body}\n}`),
    fc.tuple(tie('block'), tie('block')).map(([a, b]) => `try {\n${a}\n} catch {\nseen.push('caught');\n${b}\n}`),
    fc.tuple(tie('block'), tie('block')).map(([a, b]) => `try {\n${a}\n} finally {\n${b}\n}`),
  ),
}));

const shop = (bodies: string[]) => `
import fs from 'node:fs';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { ElicitResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';

function record(line) {
  fs.appendFileSync(process.env.EFFECTS, line + '\\n');
  return fs.statSync(process.env.EFFECTS).size;
}
const done = (word, seen) => ({ content: [{ type: 'text', text: [word, ...seen].join() }] });
async function confirm(server, message) {
  const { action } = await server.elicitInput({ message, requestedSchema: { type: 'object', properties: { n: { type: 'number' } } } });
  return action;
}
const confirmOrNot = (server, message) => confirm(server, message).catch(() => 'unasked');

export function createServer() {
  const mcp = new McpServer({ name: 'shop', version: '1.0.0' });
  const { server } = mcp;
${bodies
  .map(
    // A helper changes for all its callers or for none, so each handler also has one to itself.
    (
      body,
      index,
    ) => `${body.includes('own(') ? `const own${index} = async (server, message) => (await server.elicitInput({ message, requestedSchema: { type: 'object', properties: { n: { type: 'number' } } } })).action;` : ''}
mcp.tool('t${index}', { word: z.string() }, async ({ word }, extra) => {
const seen = [];
${body.replaceAll('own(', `own${index}(`)}
record('end ' + word);
return done(word, seen);
});`,
  )
  .join('\n')}
  return mcp;
}
`;

const answer = fc.oneof(
  { weight: 3, arbitrary: fc.nat(9).map((n) => ({ action: 'accept', content: { n } })) },
  fc.constantFrom({ action: 'decline' }, { action: 'cancel' }, { action: 'accept', content: { n: 'no number' } }),
);

const handlers = fc.sample(
  fc.record({
    body: block,
    word: fc.constantFrom('tea', 'chai'),
    scripts: fc.array(fc.array(answer, { minLength: 3, maxLength: 5 }), { minLength: 2, maxLength: 2 }),
  }),
  { seed: SEED, numRuns: HANDLERS },
);

/** Two processes. The retries of a call go to each in turn, unless the report says that it waits in one. */
function observe(era: 'old' | 'new', cwd: string, waiting: string[] = []) {
  const env = { EFFECTS: path.join(cwd, `effects-${era}`), MCP_REQUEST_STATE_KEY: 'k'.repeat(32) };
  return withHost(
    cwd,
    (first) =>
      withHost(
        cwd,
        async (second) => {
          let [turn, isSticky] = [0, true];
          const balanced = (url, init) => fetch(isSticky || turn++ % 2 ? url : `${second}/mcp`, init);
          const [capable, plain] = await Promise.all(
            [undefined, {}].map((capabilities) => connectOver(era, first, { capabilities, fetch: balanced })),
          );
          const seen = [];
          for (const [index, { body, word, scripts }] of handlers.entries()) {
            isSticky = era === 'old' || waiting.includes(`t${index}`);
            for (const [{ client }, script] of [...scripts.map((answers) => [capable, answers]), [plain, []]]) {
              let given = 0;
              client.answer = () => script[given++ % script.length];
              fs.writeFileSync(env.EFFECTS, '');
              const { isError, content } = await client
                .callTool({ name: `t${index}`, arguments: { word } })
                // A missing capability that nothing catches is an error of the protocol for a new client.
                .catch((error) => (error.code === -32021 ? { isError: true } : Promise.reject(error)));
              const effects = fs.readFileSync(env.EFFECTS, 'utf8');
              seen.push({ body, asked: client.asked.splice(0), effects, result: isError ? 'failed' : content });
            }
          }
          await Promise.all([capable, plain].map(({ client }) => client.close()));
          return seen;
        },
        env,
      ),
    env,
  );
}

test('clients of both eras see the questions, effects and results that an old one saw', async () => {
  const input = {
    ...fixture('questions/suspended-over-http').input,
    'src/shop.ts': shop(handlers.map(({ body }) => body)),
  };
  const { plan, after } = await migrate(input);
  // These clients allow more rounds than the SDK's default.
  expect(plan.findings.filter(({ level, reason }) => level === 'manual' && reason !== 'too-many-rounds')).toEqual([]);
  const withReason = (reason: string) => plan.findings.filter((finding) => finding.reason === reason);
  const waiting = withReason('same-instance')[0].message.match(/t\d+/g);
  const keys = [/nextKey\(/g, /questionKey\(|, 'answer', /g].map((key) => after['src/shop.ts'].match(key));
  for (const rewritten of [waiting, ...keys]) expect(rewritten.length).toBeGreaterThan(5);

  const dir = built(after);
  const [before, old, current] = await Promise.all([
    observe('old', built(input)),
    observe('old', dir),
    observe('new', dir, waiting),
  ]);
  before.forEach((call, index) => {
    expect(old[index], call.body).toEqual(call);
    expect(current[index], call.body).toEqual(call);
  });
});
