import fc from 'fast-check';
import { expect, test } from 'vitest';
import { describeWith, reportIn, roomForReport } from '../dist/src/pr/description.js';

const reportOf = (...lines: string[]) =>
  [
    '## Migration to MCP 2026-07-28\n',
    ...lines,
    '\nWritten by mcp-migrate 0.1.0. `mcp-migrate explain <id>` describes each transform.',
  ].join('\n');

const [ONE, TWO] = [reportOf('- [ ] Set a key.', '- [ ] Tell clients.'), reportOf('- [ ] New.', '- [ ] Set a key.')];
const written = (report: string, earlier?: string) => describeWith(report, earlier).text;
const ticked = (text: string, item: string, mark = 'x') => text.replace(`[ ] ${item}`, `[${mark}] ${item}`);
const fromBrowser = (text: string) => text.replaceAll('\n', '\r\n');

test('the same report changes nothing, whatever a person has done', () => {
  const edited = fromBrowser(`Closes PLAT-12\n${ticked(written(ONE), 'Set').replace('clients.', 'clients. Done.')}QA`);
  expect(written(`${ONE}\n`, edited)).toBe(edited);
});

test.each(['x', 'X', '~'])('a new report keeps the text around it, and the mark %s', (mark) => {
  const edited = fromBrowser(`Closes PLAT-12 ${ticked(written(ONE), 'Set', mark)}- [x] New.\n    QA`);
  expect(describeWith(TWO, edited)).toEqual({
    text: `Closes PLAT-12\n\n${ticked(written(TWO), 'Set', mark)}\n\n- [x] New.\r\n    QA`,
    keepsEarlierReport: false,
  });
});

test('a tick follows its finding to another line, but never passes to another finding', () => {
  const at = (...lines: number[]) => reportOf(...lines.map((line) => `- [ ] \`a.ts:${line}\` (cors): Fix it.`));
  const earlier = ticked(written(at(3, 9)), '`a.ts:9');
  const ticksIn = (report: string) => written(report, earlier).match(/(?<=\[x\] `a.ts:)\d+/g);
  expect([at(5, 11), at(9), at(4), at(3, 9, 20)].map(ticksIn)).toEqual([['11'], ['9'], null, ['9']]);
});

test.each([
  ['in the report', written(ONE)],
  ['in a report with no markers', ONE],
  ['in a report that has lost a marker', written(ONE).replace(/<!-- \S+end -->/, '')],
])('a note %s is kept, once', (_, text) => {
  const edited = fromBrowser(`Above\n${ticked(text, 'Set').replace('clients.', 'clients. Ada did.')}\nBelow`);
  const { text: updated, keepsEarlierReport } = describeWith(TWO, edited);
  expect([keepsEarlierReport, reportIn(updated)]).toEqual([true, ticked(TWO, 'Set')]);
  expect(updated).toMatch(/^Above\n[^]*end -->\n\n<details>[^]*Ada did[^]*<\/details>\n\nBelow$/);
  expect(written(ONE, updated).match(/Ada did|<details>/g)).toEqual(['<details>', 'Ada did']);
});

test('a description with no markers needs no copy if its report is the same, or if it has none', () => {
  expect([written(ONE, ONE), written(ONE, 'Mine')]).toEqual([written(ONE), `Mine\n\n${written(ONE)}`]);
});

test('no text in a report passes for a marker, and a report that fills its room fits', () => {
  const markers = written('').split('\n\n');
  const text = fc.array(fc.constantFrom(...markers, '\n', 'é', '- [ ] a', '$&')).map((parts) => parts.join(''));
  fc.assert(
    fc.property(text, (report) => {
      const earlier = `Above\n\n${written(report)}\n\nBelow`;
      expect(written(TWO, earlier)).toBe(`Above\n\n${written(TWO)}\n\nBelow`);
      for (const old of [earlier, earlier.replace('-->', '-->Note'), undefined])
        expect(Buffer.byteLength(written('x'.repeat(roomForReport(9000, old)), old))).toBe(9000);
    }),
    { seed: 1 },
  );
});
