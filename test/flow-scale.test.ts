// What keeps the flow analysis small on a large server must lose nothing that a transform relies on.
import { describe, expect, test } from 'vitest';
import { writesTo } from '../dist/src/analysis/writes.js';
import { openProject } from '../dist/src/engine/project.js';
import { nodesOf } from '../dist/src/engine/syntax/parse.js';
import { readWorkspace } from '../dist/src/engine/workspace.js';
import { programOf } from '../dist/src/mcp/program.js';
import { relevantFilesOf } from '../dist/src/mcp/relevant-files.js';
import { usesMcp } from '../dist/src/mcp/sdk/uses-mcp.js';
import { createProject } from './support/projects.js';
import { migrated } from './support/session-host.js';

const HEAD = `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
export const server = new McpServer({ name: 'shop', version: '1.0.0' });
`;

const times = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => line(index)).join('\n');

function analysed(code: string, others = {}) {
  const dir = createProject({ 'package.json': '{}', 'index.js': HEAD + code, ...others });
  const program = programOf(openProject(readWorkspace(dir, ['.'], usesMcp), () => false, relevantFilesOf));
  const named = (name: string) => program.nodes.findLast((node) => node.text === name);
  const valuesOf = (name: string) =>
    program.flow.valuesOf(named(name)).map(({ kind, role, node }) => role ?? node?.getText() ?? kind);
  return { program, named, valuesOf };
}

describe('a function that passes a value through', () => {
  test.each([
    'const pass = (x) => x;',
    'const pass = (x) => (typeof x === "object" ? x : other(x));',
    'async function pass(x) { const same = await x; return same; }',
  ])('gives each caller its own: %s', (pass) => {
    const { valuesOf } = analysed(`${pass} const first = pass(server), second = pass({ a: 1 });`);
    expect(valuesOf('first')).toContain('mcp-server');
    expect(valuesOf('second')).toContain('{ a: 1 }');
    expect(valuesOf('second')).not.toContain('mcp-server');
  });

  test('gives each caller the result of its own callback', () => {
    const { valuesOf } = analysed(`async function retry(run) { try { return await run(); } catch { return run(); } }
const first = retry(() => server), second = retry(() => ({ a: 1 }));`);
    expect([valuesOf('first'), valuesOf('second')]).toEqual([['mcp-server'], ['{ a: 1 }']]);
  });

  test.each([
    'let last; function pass(x) { const before = last; last = x; return before; }',
    'let last; function pass(x) { [x, last] = [last, x]; return x; }',
    'function pass(x = server) { return x; }',
  ])("still gives another caller's value where it can: %s", (pass) => {
    expect(analysed(`${pass} pass(server); const second = pass({ a: 1 });`).valuesOf('second')).toContain('mcp-server');
  });
});

test("a test's data stays out of the tested code, but for functions and what may be a fake of the context", () => {
  const { valuesOf } = analysed(
    `export const add = (input, context, options) => [input.a, context.signal, options.hooks.done()];
server.tool('add', {}, (args, extra) => add(args, extra, {}));`,
    { 'index.test.js': `import { add } from './index.js'; add({ a: 1 }, { user: 2 }, { hooks: { done() {} } });` },
  );
  expect(valuesOf('input')).toEqual(['payload']);
  expect(valuesOf('context')).toContain('{ user: 2 }');
  expect(valuesOf('options')).toContain('{ hooks: { done() {} } }');
});

describe('where thousands of objects meet', () => {
  const { program, named, valuesOf } = analysed(`
const settings = { mode: 'open' }, holder = {};
function log(data) {
  ${times(1500, (index) => `data.field${index};`)}
  data.seen = server;
  const logged = data.context, hook = data.notify;
}
log(settings); log(holder);
${times(1500, (index) => `log({ field${index}: ${index} });`)}
server.tool('add', {}, (args, extra) => log({ context: extra, notify: () => 1 }));
const written = holder.seen;
settings;`);

  test('they are pooled, and the analysis stays far below their square', () => {
    expect(program.flow.valuesOf(named('data')).some(({ isPool }) => isPool)).toBe(true);
    expect(program.flow.steps).toBeLessThan((1500 * 1500) / 2);
  });

  test('what one of them holds is still found by its key', () => {
    expect(valuesOf('logged')).toContain('context');
    expect(valuesOf('hook')).toContain('() => 1');
  });

  test('what is written to any of them is seen in each', () => {
    expect(valuesOf('written')).toContain('mcp-server');
    expect(writesTo(program, named('settings')).map((site) => site.getText())).toEqual(['data.seen = server']);
  });
});

describe('a server whose data is pooled', () => {
  const outside = (last = '') => `import { Geocoder } from 'geocoder';
function log(data) {
  ${times(700, (index) => `data.field${index};`)}
  ${last}
}
${times(700, (index) => `log({ field${index}: ${index} });`)}`;
  const refusals = async (parts) => (await migrated(parts)).code.match(/'tools\/call': (\[.*?\])/)?.[1];

  test('loses its sessions where they keep nothing', async () => {
    const { program, named } = analysed(outside());
    expect(program.flow.valuesOf(named('data')).some(({ isPool }) => isPool)).toBe(true);
    const { code, verdict } = await migrated({ outside: outside(), result: 'log({ query: 1 })' });
    expect(verdict).not.toBe('manual');
    expect(code).not.toContain('sessionIdGenerator');
  });

  test("keeps new clients from a tool that changes a session's object there", async () => {
    const parts = { outside: outside('return ++data.count;'), inside: 'const basket = { count: 0 };' };
    expect(await refusals({ ...parts, result: 'log(basket)' })).toBe("['use']");
  });

  test("keeps new clients from a tool that calls another package's object there", async () => {
    const parts = { outside: outside('return data.geocoder?.locate();'), inside: 'const geocoder = new Geocoder();' };
    expect(await refusals({ ...parts, result: 'log({ geocoder })' })).toBe("['use']");
  });
});

test('the results that one wrapper changes are one finding', async () => {
  const { findings } = await migrated({
    outside: `${times(9, (index) => `const read${index} = () => ({ kind: ${index} });`)}
const readers = [${times(9, (index) => `read${index},`)}];`,
    inside: 'const last = readers[Number(process.env.KIND)]();',
    result: '(last.uses = (last.uses ?? 0) + 1)',
  });
  expect(findings.filter(({ reason }) => reason === 'held')).toHaveLength(1);
});

test('deep inside a large constant literal nothing is analysed, and what is read from there is data', () => {
  const schema = (index: number) => `t${index}: { a: { b: { c: { d: { e: { deep: { deeper: 'text' } } } } } } },`;
  const { program, named, valuesOf } = analysed(`const all = { ${times(400, schema)} };
const leaf = all.t1.a.b.c.d.e.deep.deeper;`);
  const texts = nodesOf(named('leaf').getSourceFile()).map(({ text }) => text);
  expect(texts).not.toContain('text');
  expect(texts).toContain('t399');
  expect(valuesOf('leaf')).toContain('string');
  expect(program.isUnresolved(named('leaf'))).toBe(false);
});
