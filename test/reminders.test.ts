// `--check` after a migration, for work whose cause the migration has rewritten.
import { expect, test } from 'vitest';
import { STAGES } from '../dist/transforms/index.js';
import { commentFor, remindersIn } from '../dist/transforms/reminders/comment.js';
import { ONE_TIME_FINDINGS } from '../dist/transforms/reminders/one-time-findings.js';
import { fixture } from './support/fixtures.js';
import { createProject, migrate, run, type Files } from './support/projects.js';

const manualIn = ({ findings }) => findings.filter(({ level }) => level === 'manual');
const mapTexts = (files: Files, change: (text: string) => string): Files =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [name, change(text)]));
const withoutReminders = (text: string) => text.replace(/ *\/\/ mcp-migrate-manual .*\r?\n( *\/\/ {3}.*\r?\n)+/g, '');

test('`--check` fails until the comment is deleted', async () => {
  const { after } = await fixture('reminders/error-code').migration();
  const statusOf = (files: Files) => run(createProject(files), ['--check', '--no-type-check']).status;
  expect([statusOf(after), statusOf(mapTexts(after, withoutReminders))]).toEqual([1, 0]);
});

test('a second run has the same words at the same line, also with CRLF', async () => {
  const { input } = fixture('http-sessions/declines-unknown-effect');
  const { plan, after } = await migrate(mapTexts(input, (text) => text.replaceAll('\n', '\r\n')));
  const [{ transform, reason, message, migrated }] = manualIn(plan);
  expect(message).toContain('`// mcp-migrate: safe-to-repeat`');
  expect(after['src/index.ts']).not.toMatch(/[^\r]\n|\/\/ mcp-migrate:/);
  expect(manualIn((await migrate(after)).plan)).toMatchObject([{ transform, reason, message, line: migrated.line }]);
});

test('`--skip reminders` writes no comment, and asks for none to be deleted', async () => {
  const { input, migration } = fixture('reminders/error-code');
  const { plan, after } = await migrate(input, { skip: ['reminders'] });
  expect(after).toEqual(mapTexts((await migration()).after, withoutReminders));
  expect(manualIn(plan).map(({ message }) => message.includes('mcp-migrate-manual'))).toEqual([false]);
});

test('a run that finds the cause again adds no second comment, and reports it once', async () => {
  const { input } = fixture('reminders/error-code');
  const comment = commentFor('errors/message-prefix', 'Match on the code.', '  ');
  const { plan, after } = await migrate(mapTexts(input, (text) => text.replace('  // eslint', `${comment}$&`)));
  expect([manualIn(plan).length, remindersIn(after['src/index.js']).length]).toEqual([1, 1]);
});

test.each([
  ['serve-stdio/declines-failing-connection', 'tests'],
  ['errors/declines-answers-in-tests', 'tests'],
  ['dependencies/declines-pinned-by-agents', 'install'],
  ['type-check/declines-other-errors', 'build'],
  ['type-check/declines-deprecated', 'lint'],
])("the work of %s is checked by the project's %s, and gets no comment", async (title, check) => {
  const { plan, after } = await fixture(title).migration();
  expect(new Set(manualIn(plan).map(({ checkedBy }) => checkedBy))).toEqual(new Set([check]));
  expect(Object.values(after).flatMap(remindersIn)).toEqual([]);
});

test('quoted code starts no line of a comment, where it could be a directive', () => {
  const message = `${'word '.repeat(12)}\`{ a: 1, // @ts-ignore \u2028 b: 2 }\` is odd.`;
  const comment = commentFor('errors/local-code', message, '');
  expect(comment).not.toMatch(/^\/\/\s*@|\u2028/m);
  expect(remindersIn(`${comment}// Mine\ngo();`)).toEqual([
    { name: 'errors/local-code', message: message.replace(/\s+/g, ' '), offset: comment.length + '// Mine\n'.length },
  ]);
});

test('each listed finding exists', () => {
  const names = STAGES.flat().flatMap(({ id, messages }) => Object.keys(messages).map((reason) => `${id}/${reason}`));
  expect([...ONE_TIME_FINDINGS.keys()].filter((name) => !names.includes(name))).toEqual([]);
});
