import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Revision } from '../dist/src/engine/edits.js';
import { INITIALIZE, openWire } from './support/clients.js';
import { fixture } from './support/fixtures.js';
import { built } from './support/install.js';
import { migrate } from './support/projects.js';

const LINES = [
  (n) => `server.tool('fixed${n}', () => say('${n}'));`,
  (n) => `server.tool('live${n}', () => say(String(level + server.isConnected())));`,
  (n) => `server.tool('then${n}', ((seen) => () => say(String(seen)))(level));`,
  (n) => `// NOTE: ${n}\nfor (const name of names) server.tool(name + ${n}, () => say(name));`,
  (n) => `fs.writeSync(2, 'effect ${n}\\n');`,
  (n) => `await new Promise((resolve) => setTimeout(resolve, ${n}));`,
  (n) => `function late${n}() {\n  return server.isConnected();\n}\nprocess.on('SIGHUP', late${n});`,
  (n) => `level = ${n + 1};`,
  (n) => `names.push('more${n}');`,
];
const AFTER = LINES.slice(4);

const script = (before, after, isInMain) => {
  const lines = (kinds, from) => kinds.map((line, index) => line(from + index)).join('\n');
  const serving = `await server.connect(new StdioServerTransport());\n${lines(
    after.filter((line) => line !== LINES[5]),
    50,
  )}`;
  return `import fs from 'node:fs';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
const say = (text) => ({ content: [{ type: 'text', text }] });
let level = 0;
const names = ['pear'];
const server = new McpServer({ name: 'shop', version: '1.0.0' });
server.tool('first', () => say('first'));
${lines(before, 0)}
${isInMain ? `async function main() {\n${serving}\n}\nawait main();` : serving}
`;
};

async function afterFallback(files) {
  const wire = openWire(built(files));
  await wire.send('server/discover');
  await wire.send('initialize', INITIALIZE);
  const seen = {};
  for (const { name } of (await wire.send('tools/list', {})).result.tools)
    seen[name] = (await wire.send('tools/call', { name, arguments: {} })).result;
  await wire.close();
  return { seen, effects: wire.stderr };
}

test('any order of registrations, effects and changes of state gives the same server and the same effects', () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.constantFrom(...LINES), { minLength: 2, maxLength: 5 }),
      fc.array(fc.constantFrom(...AFTER), { maxLength: 2 }),
      fc.boolean(),
      async (before, after, isInMain) => {
        const files = {
          'package.json': fixture('serve-stdio/lifted').input['package.json'],
          'src/index.js': script(before, after, isInMain),
        };
        const migration = await migrate(files);
        const [was, is] = await Promise.all([afterFallback(files), afterFallback(migration.after)]);
        expect(is).toEqual(was);
        expect(migration.after['src/index.js'].match(/NOTE: \d+/g)).toEqual(files['src/index.js'].match(/NOTE: \d+/g));
      },
    ),
    { seed: 17, numRuns: Number(process.env.RUNS ?? 12) },
  ));

test('code that moves takes its edits along, and each of its characters can be found on both sides', () =>
  fc.assert(
    fc.property(
      fc.uniqueArray(fc.integer({ min: 0, max: 26 }), { minLength: 4, maxLength: 4 }),
      fc.boolean(),
      (offsets, isForward) => {
        const text = 'abcdefghijklmnopqrstuvwxyz';
        const sorted = offsets.toSorted((a, b) => a - b);
        const [start, inner, end, to] = isForward ? sorted : [...sorted.slice(1), sorted[0]];
        const revision = new Revision(text, [
          { file: 'a', start: to, end: to, text: '>', moves: { start, end } },
          { file: 'a', start: inner, end: inner, text: '!' },
        ]);
        expect(revision.text).toContain(`>${text.slice(start, inner)}!${text.slice(inner, end)}`);
        expect(revision.text).toHaveLength(text.length + 2);
        for (const [offset, letter] of [...text].entries()) {
          expect(revision.carry(offset, 'before')).toBe(revision.text.indexOf(letter));
          expect(revision.carry(revision.text.indexOf(letter), 'after')).toBe(offset);
        }
      },
    ),
    { seed: 17 },
  ));
