import fs from 'node:fs';
import path from 'node:path';
import addFormats from 'ajv-formats';
import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { Ajv } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { describe, expect, test } from 'vitest';
import { formatReport, transformIds } from '../dist/src/index.js';
import { FOR_DEPLOYING, FOR_OLD_CLIENTS, SETTINGS } from '../dist/src/report/consequences.js';
import { inline } from '../dist/src/report/markdown-text.js';
import { printable } from '../dist/src/report/text.js';
import { FIXTURES, fixture } from './support/fixtures.js';
import { FILE, MARKED_UP, TOOL } from './support/markup.js';
import { ROOT, commitAll, createProject, migrate, readFiles, run, runQuickly } from './support/projects.js';

const PANTRY = readFiles(path.join(ROOT, 'examples/pantry'));
const readJson = (file: string) => JSON.parse(fs.readFileSync(path.join(ROOT, file), 'utf8'));

function validatorOf(ajv, file: string) {
  const validate = ajv.compile(readJson(file));
  return (text: string) => {
    validate(JSON.parse(text));
    expect(validate.errors).toBeNull();
    return JSON.parse(text);
  };
}

const parseReport = validatorOf(new Ajv(), 'schemas/report.schema.json');
const parseSarif = validatorOf(
  addFormats(new Ajv2020({ strict: false, unicodeRegExp: false })),
  'node_modules/@microsoft/sarif-multitool-ts/assets/sarif-2.1.0.schema.json',
);

const markedUp = (await migrate(MARKED_UP)).plan;

const crowded = (amount: number) => ({
  ...markedUp,
  findings: markedUp.findings.flatMap((finding, index) => Array(index === 0 ? amount : 1).fill(finding)),
});

describe('--check', () => {
  test('writes nothing, and exits 1 until there is nothing to change', () => {
    const dir = createProject(PANTRY);
    expect(runQuickly(dir, ['--check'])).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('would change  src/index.ts'),
    });
    expect(readFiles(dir)).toEqual(PANTRY);
    runQuickly(dir, []);
    expect(runQuickly(dir, ['--check']).status).toBe(0);
  });

  test('exits 1 for manual work that changes no file', () => {
    const { status, stdout } = run(createProject(fixture('v1-only/patched').input), ['--check', '--format', 'JSON']);
    expect([status, parseReport(stdout)]).toMatchObject([1, { verdict: 'manual', files: [] }]);
  });
});

describe('--output', () => {
  test('takes its format from the name, makes the folder, and leaves the summary on stdout', () => {
    const dir = createProject(PANTRY);
    expect(runQuickly(dir, ['--output', 'out/Report.JSON'])).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('Done.'),
    });
    expect(parseReport(readFiles(dir)['out/Report.JSON'])).toMatchObject({
      verdict: 'ready',
      written: true,
      files: [{ path: 'package.json', status: 'modified', added: 1, removed: 1 }, { path: 'src/index.ts' }],
      installs: [{ command: 'npm install', dir: '.' }],
    });
  });

  test.each(['package.json', 'src', 'package.json/report.md'])(
    'is refused for %s, before anything is written',
    (name) => {
      const dir = createProject(PANTRY);
      expect(runQuickly(dir, ['--output', name])).toMatchObject({ status: 2, stderr: expect.stringContaining(name) });
      expect(readFiles(dir)).toEqual(PANTRY);
    },
  );
});

describe('JSON', () => {
  test('has the plan, with names as they are, and nothing that a log would act on', () => {
    const text = formatReport(markedUp, 'json');
    const { verdict, findings } = parseReport(text);
    expect([verdict, findings.length]).toEqual(['manual', markedUp.findings.length]);
    expect(findings[0]).toMatchObject({
      transform: 'session-state',
      file: FILE,
      message: expect.stringContaining(TOOL),
    });
    expect(text).not.toMatch(/##\[|^\s*::/m);
  });

  test('says that there is no server', async () => {
    const { plan } = await migrate({ 'package.json': '{}', 'a.js': '' });
    expect(parseReport(formatReport(plan, 'json'))).toMatchObject({ verdict: 'up-to-date', serverFound: false });
  });
});

describe('SARIF', () => {
  test('is valid, and has what GitHub requires', () => {
    const [{ tool, results }] = parseSarif(formatReport(markedUp, 'sarif')).runs;
    expect(new Set(results.map(({ level }) => level))).toEqual(new Set(['error', 'warning', 'note']));
    for (const { ruleId, ruleIndex, locations } of results) {
      const { id, shortDescription, fullDescription, help } = tool.driver.rules[ruleIndex];
      expect([id, help.text.startsWith(`# ${ruleId}`)]).toEqual([ruleId, true]);
      for (const { text } of [shortDescription, fullDescription]) expect(text).toMatch(/^.{1,1024}$/);
      const { artifactLocation, region } = locations[0].physicalLocation;
      expect(MARKED_UP).toHaveProperty([decodeURIComponent(artifactLocation.uri)]);
      expect(Object.keys(region)).toEqual(['startLine', 'startColumn', 'endLine', 'endColumn']);
    }
  });

  test('keeps a name from being a link or a placeholder', () => {
    const { text } = parseSarif(formatReport(markedUp, 'sarif')).runs[0].results[0].message;
    expect(text).toContain('\\[l\\](http');
    expect(text).toContain('{{0}}');
    expect(text.replace(/\\([[\]\\])|([{}])\2/g, '$1$2')).toContain(printable(TOOL));
  });

  test("stays within GitHub's number of results, and says so", () => {
    const [{ results, invocations }] = JSON.parse(formatReport(crowded(25_000), 'sarif')).runs;
    expect([results.length, invocations[0].toolExecutionNotifications.length]).toEqual([25_000, 1]);
  });

  test('names files from the top of the work tree, and has no result for what is written', () => {
    const files = Object.fromEntries(Object.entries(PANTRY).map(([name, text]) => [`apps/my shop/${name}`, text]));
    const dir = path.join(commitAll(createProject(files)), 'apps/my shop');
    expect(runQuickly(dir, ['--check', '--format', 'sarif']).stdout).toContain('"uri": "apps/my%20shop/src/index.ts"');
    expect(parseSarif(runQuickly(dir, ['--format', 'sarif']).stdout).runs[0].results).toEqual([]);
  });
});

describe('annotations', () => {
  test('are one line each, which the runner reads back as the finding', () => {
    const lines = formatReport(markedUp, 'github').trimEnd().split('\n');
    expect(lines.pop()).toMatch(/^Not done\./);
    const parsed = lines.map((line) => {
      const [, command, properties, data] = /^::(\w+) (.*?)::(.*)$/.exec(line)!;
      const pairs = properties.split(',').map((pair) => pair.split(/=(.*)/, 2).map(decodeURIComponent));
      return { command, ...Object.fromEntries(pairs), message: decodeURIComponent(data) };
    });
    const [{ line, column }] = markedUp.findings;
    expect(parsed[0]).toMatchObject({ command: 'error', file: FILE, line: `${line}`, col: `${column}` });
    expect(parsed[0].message).toContain('{0}%0A\n::error::x');
    expect(
      parsed
        .filter(({ command }) => command === 'notice')
        .map(({ file }) => file)
        .sort(),
    ).toEqual(Object.keys(MARKED_UP).sort());
    expect(lines.join('')).not.toMatch(/##\[|\p{Cc}/u);
  });
});

test('the text report has no line that a terminal or a log would act on', () => {
  const text = formatReport(markedUp, 'text');
  expect(text).toContain('\\u001b[2J');
  expect(text).not.toMatch(/##\[|^\s*::|(?![\n\t])\p{Cc}/mu);
});

test('a folder with a line break in its name is refused, and not passed over', async () => {
  await expect(migrate({ ...PANTRY, 'src/a\nb/tools.ts': '' })).rejects.toThrow('line break in its name');
});

describe('Markdown', () => {
  const markdown = new MarkdownIt({ html: true, linkify: true });
  const inlinesOf = (text: string) => markdown.parse(text, {}).flatMap(({ children }) => children ?? []);
  const sectionsOf = async (title: string, outcome = {}) => {
    const body = formatReport((await fixture(title).migration()).plan, 'markdown', outcome);
    return Object.fromEntries(body.split(/^### /m).map((part) => part.split(/\n([^]*)/, 2)));
  };

  test('says what to set before deploying, and how to roll back, and folds the routine away', async () => {
    const sections = await sectionsOf('questions/suspended-over-http', {
      installs: [{ command: 'pnpm install', dir: 'app' }],
    });
    expect(Object.keys(sections)).not.toContain('Needs a person');
    expect(sections['Before deploying']).toMatch(/reach the same one[^]*`pnpm install` in `app`[^]*Mcp-Method/);
    expect((await sectionsOf('frameworks/mcp-handler-question'))['Before deploying']).toContain(
      'MCP_REQUEST_STATE_KEY',
    );
    expect(sections['What old clients will see differently']).not.toContain('no session');
    expect(sections['Rolling back']).toMatch(/Revert[^]*<details>[^]*\*\*registration\*\* \(2\)[^]*<\/details>/);
  });

  test.each([
    ['http-sessions/hono', 'There is no session'],
    ['serve-stdio/lifted', 'closes stdin'],
    ['legacy/stdio', 'The server refuses them'],
  ])('tells what old clients of %s will see', async (title, words) => {
    expect((await sectionsOf(title))['What old clients will see differently']).toContain(words);
  });

  test('draws its consequences from findings that exist', () => {
    const known = FIXTURES.map(({ dir }) => fs.readFileSync(path.join(dir, 'findings.json'), 'utf8')).join('');
    const causes = [...SETTINGS, ...[...FOR_OLD_CLIENTS, ...FOR_DEPLOYING].flatMap(([found]) => found)];
    expect(causes.filter((cause) => !new RegExp(`(fixed|review) ${cause}[ :]`).test(known))).toEqual([]);
  });

  test('keeps names and paths as text, with no link, mention or tag', () => {
    const body = formatReport(markedUp, 'markdown');
    expect(body).toMatch(/^\*\*Not done\.[^]*^### Needs a person\n\n- \[ \] /m);
    const tokens = inlinesOf(body);
    expect(tokens.filter(({ type }) => /^(html_inline|link_open|image|em_open)$/.test(type))).toEqual([]);
    expect(tokens.filter(({ type, content }) => type === 'text' && /[@#<]/.test(content))).toEqual([]);
    expect(tokens.map(({ content }) => content)).toContain(`${printable(FILE)}:${markedUp.findings[0].line}`);
    expect(markdown.render(body).match(/<\/details>/g)).toHaveLength(1);
  });

  test('shows any text as text, and loses none of it', () => {
    const pieces = [
      '`',
      '``',
      ' ',
      '*',
      '_',
      '~~',
      '<b>',
      '[a](b)',
      '@a',
      '#1',
      'www.a.org',
      'see(www.a.org)',
      '&lt;',
      '\\',
      '\n',
      ':+1:',
      '$',
      '|',
      'é',
      '(',
      '.',
    ];
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 12 }), (parts) => {
        const tokens = inlinesOf(`a ${inline(parts.join(''))} z`);
        expect(tokens.filter(({ type }) => type !== 'text' && type !== 'code_inline')).toEqual([]);
        expect(tokens.filter(({ type, content }) => type === 'text' && /[@#$]|:\S+:/.test(content))).toEqual([]);
        const essence = (text: string) => text.replace(/[` ]/g, '');
        expect(essence(tokens.map(({ content }) => content).join(''))).toBe(essence(printable(`a${parts.join('')}z`)));
      }),
      { seed: 20260728, numRuns: 3000 },
    );
  });

  test('fits a pull request, with every section', () => {
    const body = formatReport(crowded(2000), 'markdown');
    expect(body.length).toBeLessThanOrEqual(65_536);
    expect(body).toMatch(/And \d+ more[^]*### Rolling back[^]*<\/details>/);
  });
});

describe('list and explain', () => {
  test('list gives the transforms in their order', () => {
    const { transforms } = JSON.parse(run(ROOT, ['list', '--format', 'json']).stdout);
    expect(transforms.map(({ id }) => id)).toEqual(transformIds);
    expect(run(ROOT, ['list']).stdout).toMatch(/^cors +Lets browsers send the new headers$/m);
  });

  test.each([
    ['Cache-Hints', 0, /^# cache-hints\n[^]*`hidden-options`/],
    ['verify', 0, /`got-worse`/],
    ['Session-State/held', 0, /^# session-state\/held \(manual\)\n\n\S[^]*```diff\n[^]*^\+/m],
    ['imports/left-out', 0, /```diff/],
    ['cache-hint', 2, /Did you mean cache-hints\?/],
    ['patched-sdk', 2, /Did you mean v1-only\/patched-sdk/],
    ['cors/none', 2, /no reason called "none". Its reasons are: .*hidden-list/],
    ['../command', 2, /no transform called/],
  ])('explain %s exits %d', (id, status, words) => {
    const result = run(ROOT, ['explain', id]);
    expect([result.status, result.stdout + result.stderr]).toEqual([status, expect.stringMatching(words)]);
  });

  test("a folder with a command's name is migrated as ./list, and a flag is never dropped", () => {
    const dir = createProject(Object.fromEntries(Object.entries(PANTRY).map(([name, text]) => [`list/${name}`, text])));
    expect(run(dir, ['--check', 'list'])).toMatchObject({ status: 2, stderr: expect.stringContaining('./list') });
    expect(runQuickly(dir, ['./list', '--check']).status).toBe(1);
  });
});

test("a sentence's punctuation stays outside the code spans of Markdown", () => {
  expect(inline('See src/a.ts, lib/b() and ../.. (src/c.ts:3). Or @ada.')).toBe(
    'See `src/a.ts`, `lib/b()` and `../..` (`src/c.ts:3`). Or `@ada`.',
  );
});
