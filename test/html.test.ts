import path from 'node:path';
import fc from 'fast-check';
import { pathToFileURL } from 'node:url';
import { structuredPatch } from 'diff';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { formatFleetHtml } from '../dist/src/batch/fleet-html.js';
import { formatReport } from '../dist/src/index.js';
import { hunksOf } from '../dist/src/report/patch.js';
import { hunkReasonsOf } from '../dist/src/report/hunk-reasons.js';
import { rowsOf } from '../dist/src/report/side-by-side.js';
import { printable } from '../dist/src/report/text.js';
import { fixture } from './support/fixtures.js';
import { FLEET } from './support/fleet.js';
import { FILE, MARKED_UP, TOOL } from './support/markup.js';
import { programOf } from './support/programs.js';
import { createProject, migrate } from './support/projects.js';

const executablePath = programOf('CHROMIUM', ['chromium', 'chromium-browser', 'google-chrome']);

test('the two columns are the two texts, line for line', () => {
  const texts = fc.array(fc.constantFrom('a();', '  a();', 'b(1, 2);', 'b(1, 3);', '', '}'), {
    minLength: 1,
    maxLength: 14,
  });
  fc.assert(
    fc.property(texts, texts, (before, after) => {
      const { hunks } = structuredPatch('', '', `${before.join('\n')}\n`, `${after.join('\n')}\n`, '', '', {
        context: 99,
      });
      for (const rows of hunks.map(rowsOf))
        for (const [side, lines] of Object.entries({ before, after }))
          expect(
            rows
              .flatMap((row) => row[side] ?? [])
              .map(({ number, words }) => [number, words.map(({ text }) => text).join('')]),
          ).toEqual(lines.map((line, index) => [index + 1, line]));
    }),
    { seed: 20260728, numRuns: 300 },
  );
});

test('a hunk has the findings that made it, also far from where they are reported', async () => {
  const gap = '\n// Far apart.\n'.repeat(5);
  const { plan } = await migrate({
    'package.json': fixture('questions/suspended-over-http').input['package.json'],
    'src/tools.ts': [
      "import type { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';\nimport { z } from 'zod';",
      "export function add(server: McpServer) {\n  server.tool('a', { n: z.number() }, (_args, extra) => {",
      '    extra.signal.throwIfAborted();\n    return { content: [] };\n  });\n}\n',
    ].join(gap),
  });
  const reasonsFor = hunkReasonsOf(plan);
  const hunks = hunksOf(plan.files.find((file) => file.path === 'src/tools.ts'));
  expect(
    hunks.map((hunk) =>
      reasonsFor(hunk)
        .map(({ transform }) => transform)
        .sort(),
    ),
  ).toEqual([['helpers', 'imports', 'schemas'], ['registration', 'schemas'], ['context']]);
});

async function reasonsBeside(title: string, added: string) {
  const { plan } = await fixture(title).migration();
  const hunk = plan.files
    .flatMap(hunksOf)
    .find(({ lines }) => lines.some((line) => line[0] === '+' && line.includes(added)));
  return hunkReasonsOf(plan)(hunk);
}

test('an import is explained by where it ends up', async () => {
  const said = (await reasonsBeside('auth/bearer', 'requireBearerAuth')).map(({ message }) => message);
  expect(said.join()).not.toContain('server-legacy');
  expect(said.find((message) => message.includes('bearerAuth.js'))).toContain('`@modelcontextprotocol/express`');
});

test('a renamed export is explained as that, away from its import', async () => {
  const { plan } = await migrate({
    'package.json': fixture('auth/bearer').input['package.json'],
    'src/fail.js': `import { McpError } from '@modelcontextprotocol/sdk/types.js';${'\n'.repeat(12)}export const fail = () => new McpError(1, 'No');\n`,
  });
  const hunks = hunksOf(plan.files.find((file) => file.path === 'src/fail.js'));
  expect(hunks.map(hunkReasonsOf(plan))).toMatchObject([
    [{ reason: 'import' }],
    [{ reason: 'renamed', message: expect.stringContaining('`ProtocolError`') }],
  ]);
});

test('a fix that a later one undoes explains nothing, and one that adds to another is beside it', async () => {
  const beside = async (title: string, added: string) =>
    (await reasonsBeside(title, added)).map(({ transform }) => transform);
  expect(await beside('auth/declines-error-subclass', 'const mcpHandler')).toEqual(['http-host']);
  expect(await beside('frameworks/hono', 'const mcpHandler')).toEqual(['frameworks', 'http-host', 'listen-streams']);
});

describe.runIf(executablePath)('in Chromium', () => {
  let [browser, dir, plan] = [];
  beforeAll(async () => {
    ({ plan } = await migrate(MARKED_UP));
    dir = createProject({ 'report.html': formatReport(plan, 'html'), 'summary.html': formatFleetHtml(FLEET) });
    browser = await chromium.launch({ executablePath, args: ['--disable-quic'] });
  });
  afterAll(() => browser?.close());

  async function open(name = 'report.html', options = {}) {
    const url = pathToFileURL(path.join(dir, name)).href;
    const page = await browser.newPage(options);
    const events: string[] = [];
    page.on('request', (request) => request.url() !== url && events.push(request.url()));
    for (const kind of ['dialog', 'console', 'pageerror'])
      page.on(kind, (event) => events.push(`${kind} ${event.text?.()}`));
    await page.goto(url);
    return { page, events };
  }

  test('the page loads nothing, and shows markup as text', async () => {
    const { page, events } = await open();
    expect(await page.locator('#findings').innerText()).toContain(printable(TOOL).split('`')[0]);
    expect(await page.locator('.file > summary code').allInnerTexts()).toContain(printable(FILE));
    expect(await page.locator('img, a, summary b').count()).toBe(0);
    expect(await page.locator('script').count()).toBe(1);
    expect(await page.locator('.hunk').count()).toBe(plan.files.flatMap(hunksOf).length);
    expect(await page.locator('.hunk:not(:has([data-level]))').count()).toBe(0);
    expect(events).toEqual([]);
  });

  test('the filters narrow the findings and the hunks', async () => {
    const { page } = await open();
    const shown = async (key: string) => [
      ...new Set(
        await page.locator('[data-level]:visible').evaluateAll((all, name) => all.map((one) => one.dataset[name]), key),
      ),
    ];
    expect(await shown('level')).toEqual(['manual', 'review', 'fixed']);
    await page.getByLabel('Transform').selectOption('dependencies');
    expect(await shown('transform')).toEqual(['dependencies']);
    expect(await page.locator('.file:visible > summary code').allInnerTexts()).toEqual(['package.json']);
    await page.getByLabel('fixed').uncheck();
    expect([await shown('level'), await page.getByText('Nothing matches').isVisible()]).toEqual([[], true]);
    await page.getByLabel('Transform').selectOption('');
    expect(await shown('level')).toEqual(['manual', 'review']);
  });

  test("the fleet's page charts and filters the statuses, and shows markup as text", async () => {
    const { page, events } = await open('summary.html');
    const names = () => page.locator('tbody th:visible').allInnerTexts();
    const widthOf = async (selector: string) => (await page.locator(selector).first().boundingBox()).width;
    expect((await widthOf('#state rect.manual')) / (await widthOf('#state svg'))).toBeCloseTo(2 / 7, 1);
    expect(await page.locator('#blockers b').allInnerTexts()).toEqual([
      'It keeps state in a session',
      'It uses the SDK in a way that works only on v1',
      'It asks the client in a way that new clients cannot answer',
    ]);
    expect((await names()).slice(0, 3)).toEqual([printable(FILE), 'acme/b', 'acme/c']);
    expect([await page.locator('img, td b').count(), await page.locator('a').allInnerTexts()]).toEqual([0, ['patch']]);
    for (const status of ['failed', 'manual', 'no-server']) await page.locator(`[name=${status}]`).uncheck();
    expect([await names(), events]).toEqual([['acme/d', 'acme/a', 'acme/f'], []]);
  });

  test.each(['report.html', 'summary.html'].flatMap((name) => ['light', 'dark'].map((scheme) => [name, scheme])))(
    'in %s, %s, all text has a contrast of 4.5, and a phone needs no scrolling aside',
    async (name, colorScheme) => {
      const { page } = await open(name, { colorScheme, viewport: { width: 390, height: 800 } });
      const { pairs, overflow } = await page.evaluate(() => {
        const backgroundOf = (element) => {
          const { backgroundColor } = getComputedStyle(element);
          return backgroundColor === 'rgba(0, 0, 0, 0)' ? backgroundOf(element.parentElement) : backgroundColor;
        };
        const elements = [...document.querySelectorAll('h1, p, td, td *, label *, mark, li *, small, footer')];
        return {
          pairs: [
            ...new Set(elements.map((element) => `${getComputedStyle(element).color} on ${backgroundOf(element)}`)),
          ],
          overflow: document.documentElement.scrollWidth - innerWidth,
        };
      });
      const luminanceOf = (color: string) =>
        color
          .match(/\d+/g)!
          .reduce((sum, part, i) => sum + [0.2126, 0.7152, 0.0722][i] * ((part / 255 + 0.055) / 1.055) ** 2.4, 0.05);
      const ratios = pairs.map((pair) => pair.split(' on ').map(luminanceOf)).map(([text, ground]) => text / ground);
      expect(pairs.filter((_, i) => (colorScheme === 'dark' ? ratios[i] : 1 / ratios[i]) < 4.5)).toEqual([]);
      expect([pairs.length > 5, overflow]).toEqual([true, 0]);
    },
  );
});
