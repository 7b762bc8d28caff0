// The before and after of each manual reason: that the pages have one, and that the reports show it.
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { formatReport } from '../dist/src/index.js';
import { listEntries, readPage } from '../dist/src/report/manual.js';
import { descriptionOf, documentationOf, exampleOf, examplesIn } from '../dist/src/report/reasons.js';
import { STAGES } from '../dist/transforms/index.js';
import { FIXTURES, fixture } from './support/fixtures.js';
import { ROOT } from './support/projects.js';

const MANUAL_IN_FIXTURES = FIXTURES.flatMap(({ dir }) =>
  JSON.parse(fs.readFileSync(path.join(dir, 'findings.json'), 'utf8')),
)
  .map((finding) => /^\S+ manual (\S+) (\S+): /.exec(finding))
  .flatMap((match) => (match ? { transform: match[1], reason: match[2] } : []));

const documented = (transform: string): string[] => documentationOf(transform).reasons.map(({ name }) => name);

/** The steps that are no transforms, such as `verify`, have no table of messages. */
function reasonsOf(transform: string): string[] {
  const tables = STAGES.flat().flatMap(({ id, messages }) => (id === transform ? [messages] : []));
  return tables.length > 0 ? tables.flatMap((table) => Object.keys(table)) : documented(transform);
}

const ALL_REASONS = listEntries().flatMap(({ id }) => reasonsOf(id).map((reason) => ({ transform: id, reason })));

const isManual = (reason): boolean => /manual/.test(descriptionOf(reason)?.level ?? '');

describe('the pages', () => {
  test('give every reason a level and a meaning', () => {
    expect(ALL_REASONS.filter((reason) => !(descriptionOf(reason)?.level && descriptionOf(reason).meaning))).toEqual(
      [],
    );
  });

  test('call a reason manual if a fixture shows it so', () => {
    expect(MANUAL_IN_FIXTURES.filter((reason) => !isManual(reason))).toEqual([]);
  });

  test('have an example for every reason that can be manual', () => {
    const manual = [...ALL_REASONS.filter(isManual), { transform: 'imports', reason: 'left-out' }];
    expect(manual.length).toBeGreaterThan(200);
    expect(manual.filter((reason) => !exampleOf(reason))).toEqual([]);
  });

  test('have examples only for reasons that exist, and one for each', () => {
    for (const { id } of listEntries()) {
      const named = documentationOf(id).examples.flatMap(({ reasons }) => reasons);
      const wrong = named.filter((reason, index) => !reasonsOf(id).includes(reason) || named.indexOf(reason) < index);
      expect(wrong, id).toEqual([]);
    }
  });

  test('have advice and a diff that changes something under each heading of "Finishing by hand"', () => {
    for (const name of fs.readdirSync(path.join(ROOT, 'docs/transforms'))) {
      const page = readPage(path.basename(name, '.md'));
      const headings = page.split('\n## Finishing by hand\n')[1]?.match(/^### /gm) ?? [];
      const whole = examplesIn(page).filter(
        ({ reasons, advice, diff }) => reasons.length > 0 && advice && /^[+-]/m.test(diff),
      );
      expect(whole.length, name).toBe(headings.length);
    }
  });
});

describe('the reports', () => {
  const held = { transform: 'session-state', reason: 'held' };
  const planOf = async () => (await fixture('session-state/in-variables').migration()).plan;
  const timesIn = (text: string, part: string): number => text.split(part).length - 1;

  test.each(['markdown', 'brief', 'html'])('%s shows the example once for two findings of a reason', async (format) => {
    const plan = await planOf();
    expect(plan.findings.filter(({ reason }) => reason === held.reason)).toHaveLength(2);
    const text = formatReport(plan, format)
      .replace(format === 'html' ? /<[^>]+>/g : /^$/, '')
      .replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));
    expect(timesIn(text, exampleOf(held).diff)).toBe(1);
  });

  test('the terminal points to it once', async () => {
    expect(timesIn(formatReport(await planOf(), 'text'), 'mcp-migrate explain session-state/held\n')).toBe(1);
  });

  test('a pull request with every manual reason fits, and still has a place for each', async () => {
    const plan = await planOf();
    const findings = ALL_REASONS.filter(isManual).map((reason) => ({
      ...plan.findings[0],
      ...reason,
      message: 'Fix it.',
    }));
    const body = formatReport({ ...plan, findings }, 'markdown');
    expect(body.length).toBeLessThanOrEqual(65_536);
    expect(timesIn(body, '): Fix it.')).toBe(findings.length);
    expect(body).toMatch(/```diff[^]*shows a before and after[^]*### Rolling back/);
  });
});
