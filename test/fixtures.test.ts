import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { transformIds } from '../dist/src/index.js';
import { STAGES } from '../dist/transforms/index.js';
import { FIXTURES } from './support/fixtures.js';
import { ROOT, migrate, readFiles, withoutHelpers, writeFiles } from './support/projects.js';

/** The planner gives this reason for any transform that the others need. */
const LEFT_OUT = 'left-out';

/** Where old clients are dropped, only the refusal of new ones is left of a session's state. */
const SESSION_STATE = /^session-state\/.*/;

/** A run with the transform that was left out finds its work. */
function openWorkOf({ findings }) {
  return findings
    .filter(({ level, checkedBy, reason }) => level === 'manual' && !checkedBy && reason !== LEFT_OUT)
    .map(({ transform, reason }) => `${transform}/${reason}`.replace(SESSION_STATE, 'session-state'))
    .sort();
}

/** The words of a reminder are those of its finding, which findings.json has. */
const withoutReminderWords = (text: string) =>
  text.replace(/(?<=\/\/ mcp-migrate-manual .*)(\r?\n\s*\/\/ {3}.*)+/g, '');

describe.each(FIXTURES)('$id/$name', ({ id, name, dir, own, options, migration }) => {
  test('gives the expected files and findings, and a second run changes nothing', async () => {
    const { plan, changed, after } = await migration();
    // The helpers have fixtures of their own, and so has the manifest.
    const files = Object.fromEntries(
      Object.entries(changed)
        .filter(([file]) => id === 'helpers' || file in own)
        .map(([file, text]) => [file, withoutReminderWords(id === 'helpers' ? text : withoutHelpers(text))]),
    );
    const findings = plan.findings
      .filter(({ transform, level }) => transform === id || level !== 'fixed')
      .map(
        ({ file, line, level, transform, reason, message }) =>
          `${file}:${line} ${level} ${transform} ${reason}: ${message}`,
      );
    if (process.env.UPDATE_FIXTURES) {
      fs.rmSync(path.join(dir, 'expected'), { recursive: true, force: true });
      writeFiles(path.join(dir, 'expected'), files);
      writeFiles(dir, { 'findings.json': `${JSON.stringify(findings, null, 2)}\n` });
    }
    expect(files).toEqual(readFiles(path.join(dir, 'expected')));
    expect(findings).toEqual(JSON.parse(fs.readFileSync(path.join(dir, 'findings.json'), 'utf8')));

    const levels = plan.findings.filter(({ transform }) => transform === id).map(({ level }) => level);
    if (name.startsWith('declines-'))
      expect(levels.length === 0 || levels.some((level) => level !== 'fixed')).toBe(true);
    else expect(levels).not.toEqual([]);

    const second = await migrate(after, options);
    expect(second.changed).toEqual({});
    if (plan.verdict !== 'manual') expect(second.plan.verdict).not.toBe('manual');
    // `--check` fails until the work is done, unless one of the project's own commands does.
    const work = openWorkOf(plan);
    const mayRepeat = plan.findings.flatMap(({ checkedBy, transform, reason }) =>
      checkedBy ? `${transform}/${reason}` : [],
    );
    expect(openWorkOf(second.plan).filter((kind) => work.includes(kind) || !mayRepeat.includes(kind))).toEqual(work);
  });
});

/** Causes that no small text file can show. `nothing-lost.test.ts` and `unread-code.test.ts` make their inputs. */
const WITHOUT_FIXTURE = {
  'left-alone': [
    'too-big',
    'too-complex',
    'not-utf8',
    'outside-link',
    'cannot-read',
    'excluded',
    'outside-project',
    'unread-submodule',
  ],
  'no-sdk': ['not-analysed'],
  // See `type-check.test.ts`.
  'type-check': ['not-checked'],
  // Every fixture has a manifest. See `ranges.test.ts`.
  dependencies: ['no-manifest'],
};

const reasonsInFixtures = (id: string): string[] =>
  FIXTURES.flatMap(({ dir }) => JSON.parse(fs.readFileSync(path.join(dir, 'findings.json'), 'utf8')))
    .map((finding) => /^\S+ \w+ (\S+) (\S+): /.exec(finding)!)
    .flatMap(([, transform, reason]) => (transform === id ? reason : []));

describe.each(transformIds)('%s', (id) => {
  const names = FIXTURES.filter((fixture) => fixture.id === id).map(({ name }) => name);
  const tables = STAGES.flat().flatMap((transform) => (transform.id === id ? [transform.messages] : []));
  const declared = tables.flatMap((table) => Object.keys(table));

  test('has a fixture for what it does, and one for what it declines', () => {
    expect(names.filter((name) => !name.startsWith('declines-'))).not.toEqual([]);
    expect(names.filter((name) => name.startsWith('declines-'))).not.toEqual([]);
  });

  test('declares the reasons that its fixtures show, and no others', () => {
    const shown = [...reasonsInFixtures(id), ...(WITHOUT_FIXTURE[id] ?? [])].filter((reason) => reason !== LEFT_OUT);
    expect({
      undeclared: shown.filter((reason) => !declared.includes(reason)),
      withoutFixture: declared.filter((reason) => !shown.includes(reason)),
    }).toEqual({ undeclared: [], withoutFixture: [] });
  });

  test('has a page that explains each of its reasons, and is in the index', () => {
    const read = (name: string) => fs.readFileSync(path.join(ROOT, 'docs/transforms', name), 'utf8');
    // A long page goes on in pages that are named after it, and that it links to.
    const further = read(`${id}.md`).match(new RegExp(`(?<=\\()${id}-[a-z-]+\\.md`, 'g')) ?? [];
    const page = [`${id}.md`, ...further].map(read).join();
    expect([...declared, ...reasonsInFixtures(id)].filter((reason) => !page.includes(`\`${reason}\``))).toEqual([]);
    expect(fs.readFileSync(path.join(ROOT, 'docs/transforms/README.md'), 'utf8')).toContain(`(${id}.md)`);
  });
});

test('every fixture folder belongs to a transform', () => {
  expect(FIXTURES.filter(({ id }) => !transformIds.includes(id)).map(({ title }) => title)).toEqual([]);
});
