// When `ext-apps` is upgraded, and that its registrations count as the server's own.
import { expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { migrate, type Files } from './support/projects.js';

const { input } = fixture('ext-apps/zod-4');
const view = (code: string) => ({
  'src/view.ts': `import { App } from '@modelcontextprotocol/ext-apps';\nconst app = new App({ name: 'a', version: '1' });\n${code}\n`,
});
const manifest = (from: string, to: string) => ({ 'package.json': input['package.json'].replace(from, to) });
const server = (from: string, to: string) => ({ 'src/index.js': input['src/index.js'].replace(from, to) });

async function outcomeOf(files: Files) {
  const { plan, after } = await migrate({ ...input, ...files });
  const reasonsOf = (id: string) =>
    plan.findings.filter(({ transform }) => transform === id).map(({ reason }) => reason);
  return { reasonsOf, after, declared: JSON.parse(after['package.json']).dependencies };
}

test.each([
  ['upgraded', 'a result that is cast', view('app.ontoolresult = (result) => result.structuredContent as object;')],
  ['kept', 'a result that is read', view('app.ontoolresult = (result) => result.structuredContent?.total;')],
  ['upgraded', 'a handler with no context', view('app.onteardown = async () => ({});')],
  ['kept', 'a handler with its context', view('app.onteardown = async (_, { signal }) => ({ signal });')],
  ['kept', 'a handler by schema', view('app.setNotificationHandler(Schema, () => {});')],
  ['kept', 'an override', manifest('"type"', '"overrides": { "@modelcontextprotocol/ext-apps": "1.7.5" }, "type"')],
  ['kept', 'either major of zod', manifest('^4.1.13', '^3.25.0 || ^4.0.0')],
])('it is %s with %s', async (expected, _title, files) => {
  const { reasonsOf, declared } = await outcomeOf(files);
  expect(reasonsOf('ext-apps')).toEqual([expected]);
  expect(declared['@modelcontextprotocol/ext-apps']).toBe(expected === 'kept' ? '^1.7.5' : '^2.2.0');
  expect('@modelcontextprotocol/sdk' in declared).toBe(expected === 'kept');
});

test('it is upgraded beside a test that keeps an export of SDK v1', async () => {
  const kept = "import { takeResult } from '@modelcontextprotocol/sdk/shared/responseMessage.js';";
  const { reasonsOf } = await outcomeOf({ 'test/a.test.js': `${kept}\nimport '../src/index.js';\ntakeResult();\n` });
  expect(reasonsOf('ext-apps')).toEqual(['upgraded']);
});

test('a function that is bound to the server holds it on SDK v1', async () => {
  const { reasonsOf } = await outcomeOf(server('registerAppTool(\n  server,', 'registerAppTool.bind(null, server)('));
  expect(reasonsOf('v1-only')).toEqual(['handed-to-package']);
});

test('a tool that a timer registers is late set-up, and its list is not cached', async () => {
  const late = "setTimeout(() => registerAppTool(server, 'late', { _meta: {} }, () => ({ content: [] })), 10);";
  const { reasonsOf, after } = await outcomeOf(server('await server', `${late}\nawait server`));
  expect(reasonsOf('serve-stdio')).toEqual(['instance']);
  expect(after['src/index.js']).not.toMatch(/'tools\/list': \{ ttlMs: [1-9]/);
});
