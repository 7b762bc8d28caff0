// What a server with no SDK gets of the helpers, and what a later run makes of that.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { ENVELOPE, INITIALIZE, observe, openWire } from './support/clients.js';
import { fixture } from './support/fixtures.js';
import { post, withHost } from './support/http.js';
import { built, installed, typeErrors } from './support/install.js';
import { serverWith } from './support/no-sdk.js';
import { ROOT, helpersIn, migrate, readFiles, type Files } from './support/projects.js';

const runtime = fs.readFileSync(path.join(ROOT, 'runtime/no-sdk.ts'), 'utf8');
const OPTIONS = [.../interface Translation \{([^]*?)\n\}/.exec(runtime)![1].matchAll(/^ {2}(\w+)\?/gm)].map(
  ([, name]) => name,
);

const ENTRIES = {
  stdio: 'translateStdio(process.stdin, options)',
  node: 'translateNodeMessage(1, null!, null!, options), expressTranslation(options), withNodeTranslation(1, options), withFastifyTranslation(1, options)',
  web: 'translateWebMessage(1, null!, options), withWebReplies(1), withWebTranslation(1, options), honoTranslation(options)',
};

const using = (calls: string, options: string[]): Files => ({
  'package.json': '{ "name": "shop", "type": "module" }',
  'src/index.ts': `// MCP
import { ${calls.match(/\w+(?=\()/g)}, type Translation } from './mcp-compat.js';
const options: Translation = { ${options.map((name) => `${name}: null!,`).join(' ')} cacheHints: {} };
void [${calls}];
`,
});

test('the helpers compile under the strictest flags with no option, with each alone, and with all', async () => {
  expect(OPTIONS).toContain('sortTools');
  const projects = [];
  for (const options of [[], ...OPTIONS.map((name) => [name]), OPTIONS]) {
    const { after } = await migrate(using(Object.values(ENTRIES).join(', '), options));
    const tested = new Set(helpersIn(after).match(/(?<=if \(translation\.)\w+/g));
    expect([...tested].filter((name) => !options.includes(name))).toEqual([]);
    projects.push({ files: after, dir: installed(after) });
  }
  for (const calls of Object.values(ENTRIES)) {
    const { after } = await migrate(using(calls, []));
    projects.push({ files: after, dir: installed(after) });
  }
  const flags = { noUnusedParameters: true, noImplicitReturns: true, noUncheckedIndexedAccess: true };
  expect(typeErrors(projects, flags).flat()).toEqual([]);
  expect(typeErrors(projects.slice(-4), { strict: false }).flat()).toEqual([]);
});

test.each([
  ['a plain server on HTTP', serverWith({}), /peek|stream|batch|logLevel|session|-32002|legacy|isNewEra\b/i, 142],
  [
    'a plain server on stdio',
    fixture('no-sdk/stdio-table-dropped').input,
    /supplyHandshake|batch|logLevel|content-length/i,
    95,
  ],
])('%s gets no code for what it does not do', async (_, files, unneeded, limit) => {
  const { after } = await migrate(files);
  const helpers = helpersIn(after);
  const code = helpers.replace(/^\s*(\/?\*|\/\/).*\n/gm, '').replace('{ stream: true }', '');
  expect(code).not.toMatch(unneeded);
  expect(code.replace(/\s/g, '').length / 40).toBeLessThan(limit);
});

test('a later run adds a branch to a helper that only a formatter has changed', async () => {
  const { after } = await migrate(fixture('no-sdk/stdio-table-dropped').input);
  const formatted = after['src/index.js'].replace(/;$/gm, '').replace(/'([\w/.-]+)'/g, '"$1"');
  const later = await migrate({ ...after, 'src/index.js': formatted }, { legacy: 'drop' });
  expect(later.plan.verdict).not.toBe('manual');
  expect((await migrate(later.after, { legacy: 'drop' })).changed).toEqual({});
  const dir = built(later.after);
  expect((await observe('new', dir, [])).identity.name).toBe('shop');
  const wire = openWire(dir);
  expect((await wire.send('initialize', INITIALIZE)).error.code).toBe(-32022);
  expect((await wire.send('tools/list', { _meta: ENVELOPE })).result.resultType).toBe('complete');
  await wire.close();
});

const firstRelease = readFiles(path.join(ROOT, 'test/support/first-release-no-sdk'));

test('a project that release 0.1 migrated is left as it is', async () => {
  expect((await migrate(firstRelease)).changed).toEqual({});
});

test('its helpers still refuse old clients when told to, and new ones work beside them', async () => {
  const added = serverWith({})['src/index.ts'];
  const { after } = await migrate({ ...firstRelease, 'src/other.ts': added }, { legacy: 'drop' });
  expect(after['src/other.ts']).toContain('translateNodeMessage(');
  expect(after['src/mcp-compat.ts'].startsWith(firstRelease['src/mcp-compat.ts'])).toBe(true);
  expect(typeErrors([{ files: after, dir: installed(after) }])).toEqual([[]]);
  await withHost(built(after), async (origin) => {
    expect((await post('old', origin, {})).error.code).toBe(-32022);
    expect((await post('new', origin, {}, { method: 'server/discover' })).result.supportedVersions).toHaveLength(1);
  });
});
