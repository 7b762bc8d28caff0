// What the reports say about the remaining work and the support code.
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { describe, expect, test } from 'vitest';
import { createCommand } from '../dist/src/cli/commands.js';
import { migrationOptionsOf } from '../dist/src/cli/settings.js';
import { formatReport } from '../dist/src/index.js';
import { commandFor, trialCommandFor } from '../dist/src/report/command-line.js';
import { excerptOf } from '../dist/src/report/excerpt.js';
import { jobsOf } from '../dist/src/report/jobs.js';
import { fenced } from '../dist/src/report/markdown-text.js';
import { fixture } from './support/fixtures.js';
import { MARKED_UP } from './support/markup.js';
import { BIN, commitAll, createProject, migrate, readFiles, run, writeFiles } from './support/projects.js';

const markdown = new MarkdownIt({ html: true, linkify: true });

const blocksIn = (text: string, language: string): string[] =>
  markdown.parse(text, {}).flatMap(({ type, info, content }) => (type === 'fence' && info === language ? content : []));

const planOf = async (title: string) => (await fixture(title).migration()).plan;

const inShell = (cwd: string, command: string, program = `'${process.execPath}' '${BIN}'`) =>
  spawnSync('sh', ['-c', command.replace(/^mcp-migrate/, () => program)], { cwd, encoding: 'utf8' });

const SERVER = `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { instrument } from 'mcp-meter';

const server = new McpServer({ name: 'shop', version: '1.0.0' });
instrument(server);
await server.connect(new StdioServerTransport());
`;

describe('the brief', () => {
  test("leads from a server that stays on SDK v1 to a passing check, by the brief's own commands", () => {
    const folder = "the shop's $HOME";
    const dependencies = { '@modelcontextprotocol/sdk': '^1.32.3', 'mcp-meter': '^1.0.0' };
    const dir = createProject({
      [`apps/${folder}/package.json`]: JSON.stringify({
        type: 'module',
        dependencies,
        scripts: { test: 'node --check index.js' },
      }),
      [`apps/${folder}/index.js`]: SERVER,
    });
    commitAll(dir);
    const cwd = path.join(dir, 'apps');
    const { status, stdout } = run(cwd, [folder, '--format', 'brief', '--ttl-ms', '5', '--no-type-check']);
    expect([status, stdout]).toEqual([1, expect.stringContaining('start from the folder `apps` of')]);
    expect(blocksIn(stdout, 'text')).toEqual([expect.stringContaining('> 6 | instrument(server);\n')]);

    const [jobCheck, migration, install, tests, lastCheck] = blocksIn(stdout, 'sh').join('').split('\n');
    const [, reason] = /no longer lists `(.*)`/.exec(stdout)!;
    expect(inShell(cwd, jobCheck).stdout).toContain(reason);
    writeFiles(cwd, { [`${folder}/index.js`]: SERVER.replace('instrument(server);\n', '') });
    expect(inShell(cwd, migration).status).toBe(0);
    expect(readFiles(cwd)[`${folder}/index.js`]).toContain('ttlMs: 5');
    expect(install).toMatch(/^\(cd .* && npm install\)$/);
    expect(inShell(cwd, tests)).toMatchObject({ status: 0, stdout: expect.stringContaining('node --check') });
    expect(inShell(cwd, lastCheck).status).toBe(0);
  });

  test('quotes the migrated code, and in a dry run starts by applying the migration', async () => {
    const { plan, after } = await fixture('session-state/in-variables').migration();
    const brief = formatReport(plan, 'brief');
    const marked = blocksIn(brief, 'text').map((block) => /^> +(\d+) \| (.*)$/m.exec(block)!.slice(1));
    expect(marked).toEqual(
      jobsOf(plan)
        .flatMap(({ findings }) => findings)
        .map(({ file, migrated: { line } }) => [String(line), after[file].split('\n')[line - 1]]),
    );
    expect(blocksIn(brief, 'sh')[0]).toBe('mcp-migrate\n');
    expect(blocksIn(formatReport(plan, 'brief', { isWritten: true }), 'sh')[0]).toBe('mcp-migrate --check\n');
  });

  test('quotes the whole of a short function, and only the lines around the place in a long one', () => {
    const excerptAt = (line: number, length: number) => {
      const text = ['a();', '', 'function f() {', ...Array(length).fill('  b();'), '}', '', 'c();'].join('\r\n');
      const plan = { files: [], unchangedFiles: [{ path: 'a.js', text }] };
      return excerptOf(plan, { file: 'a.js', migrated: { line, column: 1 } })
        ?.match(/\d+/g)
        .map(Number);
    };
    expect(excerptAt(7, 6)).toEqual([3, 4, 5, 6, 7, 8, 9, 10]);
    expect(excerptAt(20, 40)).toEqual([18, 19, 20, 21, 22]);
    expect(excerptAt(1, 40)).toHaveLength(24);
    expect(excerptAt(99, 1)).toBeUndefined();
  });

  test('makes one job of a reason, and puts causes before their consequences', async () => {
    const plan = await planOf('session-state/in-variables');
    const [finding] = plan.findings;
    const findings = [
      'type-check/new-error',
      'serve-stdio/old-protocol',
      'session-state/held',
      'left-alone/syntax-error',
      'session-state/held',
    ].map((name) => ({ ...finding, blocks: undefined, transform: name.split('/')[0], reason: name.split('/')[1] }));
    expect(jobsOf({ ...plan, findings }).map((job) => [...job.reasons, job.findings.length])).toEqual([
      ['left-alone/syntax-error', 1],
      ['session-state/held', 2],
      ['serve-stdio/old-protocol', 1],
      ['type-check/new-error', 1],
    ]);
  });

  test('runs the migration between the jobs that block it and those that come up afterwards', async () => {
    const plan = await planOf('session-state/in-variables');
    const blocker = { ...plan.findings[0], transform: 'v1-only', reason: 'patched-sdk', blocks: 'sdk' };
    const findings = [{ ...plan.findings[0], isForecast: true }, blocker];
    expect(formatReport({ ...plan, files: [], findings }, 'brief').match(/^## (Job|Run).*/gm)).toEqual([
      '## Job 1: `v1-only/patched-sdk`',
      '## Run the migration',
      '## Job 2: `session-state/held`',
    ]);
  });

  test("names the project's tests for a job that --check cannot see afterwards", async () => {
    const { input } = fixture('tasks/declines-question-and-test');
    const manifest = JSON.stringify({ ...JSON.parse(input['package.json']), scripts: { test: 'vitest run' } });
    const brief = formatReport((await migrate({ ...input, 'package.json': manifest })).plan, 'brief');
    expect(brief).toMatch(/Done when\*\* the project's tests pass.*\n\n```sh\nnpm run test\nmcp-migrate --check\n/);
  });

  test("sends the reader to a pull request's branch only if the changes are on it", async () => {
    const plan = await planOf('session-state/in-variables');
    const briefFor = (state: string) =>
      formatReport(plan, 'brief', { isWritten: true, proposal: { state, branch: 'mcp' } });
    expect(briefFor('opened')).toMatch(/Check out the branch `mcp`/);
    expect(briefFor('deferred')).toMatch(/Apply the migration first/);
  });

  test('shows what failed under --verify, and the command that repeats it', async () => {
    const plan = await planOf('session-state/in-variables');
    const findings = [{ ...plan.findings[0], transform: 'verify', reason: 'got-worse' }];
    const step = { name: 'test', dir: '.', before: 'passed', after: 'failed', isWorse: true, output: '1 failing' };
    const brief = formatReport({ ...plan, findings }, 'brief', { trial: { isWorse: true, steps: [step] } });
    expect(blocksIn(brief, 'text')).toContain('1 failing\n');
    expect(blocksIn(brief, 'sh')).toContain('mcp-migrate --dry-run --verify\n');
  });

  test('says so when there is nothing to do', async () => {
    const brief = formatReport((await migrate({ 'package.json': '{}' })).plan, 'brief');
    expect([brief.includes('There are no jobs'), blocksIn(brief, 'sh')]).toEqual([true, []]);
  });

  test('with no jobs has no rules for them, ends with the check, and says that tools get sorted', async () => {
    const plan = await planOf('add-test/legacy-dropped');
    const brief = formatReport(plan, 'brief');
    expect([brief.includes('While you work'), blocksIn(brief, 'sh')]).toEqual([
      false,
      ['mcp-migrate\n', 'mcp-migrate --check\n'],
    ]);
    for (const report of [brief, formatReport(plan, 'markdown')]) expect(report).toContain('`--tool-order source`');
  });

  test('keeps names, paths and code as text', async () => {
    const brief = formatReport((await migrate(MARKED_UP)).plan, 'brief');
    const tokens = markdown.parse(brief, {}).flatMap((token) => [token, ...(token.children ?? [])]);
    expect(tokens.filter(({ type }) => /^(html_\w+|link_open|image)$/.test(type))).toEqual([]);
    expect(brief).not.toContain('\x1b');
  });

  test('has blocks of code that no text can close', () => {
    fc.assert(
      fc.property(fc.array(fc.constantFrom('`', '```', '~~~', '\n', ' ', '# a')), (parts) => {
        expect(blocksIn(fenced(parts.join(''), 'text'), 'text')).toEqual([`${parts.join('')}\n`]);
      }),
      { seed: 20260728, numRuns: 300 },
    );
  });
});

describe('the command that repeats a run', () => {
  async function optionsFrom(args: string[]) {
    let options;
    const migrate = async (paths, flags) => ((options = { ...migrationOptionsOf(flags), paths }), 0);
    await createCommand({ migrate }, () => {}).parseAsync(args, { from: 'user' });
    return options;
  }

  test('gives the same options after a shell has read it', async () => {
    const migration = await optionsFrom([
      ...["it's here", '$(exit 3)', './list', '--ignore', '**/*.gen.ts', '--ignore=-a b', '--skip', 'cors,auth'],
      ...['--only', 'imports', '--transform', 'my mod.js', '--ttl-ms', '0', '--cache-scope', 'private'],
      ...['--tool-order', 'source', '--legacy', 'drop', '--session-state', 'handle', '--no-type-check', '--add-test'],
    ]);
    const words = inShell('.', commandFor({ migration }), "printf '%s\\n'").stdout.trimEnd().split('\n');
    expect(await optionsFrom(words)).toEqual(migration);
  });

  test("leaves the project's config file to be read again, unless the run did not read it", () => {
    const migration = { ignore: ['gen/**'], legacy: 'keep' };
    expect(commandFor({ migration: { ...migration, ignoreFrom: '/shop' } })).toBe('mcp-migrate --legacy keep');
    expect(commandFor({ migration, skipsOwnConfig: true })).toBe(
      "mcp-migrate --ignore 'gen/**' --legacy keep --no-config",
    );
  });

  test('keeps a path from passing for a flag or a command, and leaves credentials out', () => {
    const trial = { start: 'node a.js', urls: ['https://me:secret@shop.example'], headers: { key: 'secret' } };
    expect(trialCommandFor({ migration: { paths: ['-x', 'verify'] }, trial })).toBe(
      "mcp-migrate --verify --start 'node a.js' ./-x ./verify",
    );
  });
});

describe('support code', () => {
  test.each(['text', 'markdown', 'html', 'brief'])('is counted and explained in the %s report', async (format) => {
    const plan = await planOf('session-state/in-variables');
    const { lines } = JSON.parse(formatReport(plan, 'json')).supportCode;
    expect(formatReport(plan, format)).toMatch(
      new RegExp(`adds ${lines} lines of support code[^]*requireSession\\S* refuses new clients in tools`),
    );
  });

  test('counts the whole of a new module, and only the new helpers of a file that was there', async () => {
    const { supportCode, files } = await planOf('session-state/in-variables');
    const { after } = files.find((file) => file.path === supportCode.files[0]);
    expect(supportCode.lines).toBe(after.split('\n').length - 1);

    const added = await planOf('helpers/added-to');
    const module = added.files.find((file) => file.path === added.supportCode.files[0]);
    expect(added.supportCode.lines).toBeLessThanOrEqual(
      module.after.split('\n').length - module.before.split('\n').length,
    );
    expect(added.supportCode.helpers.filter((name) => module.before.includes(name))).toEqual([]);
  });

  test('counts helpers that go in the file that uses them', async () => {
    const { supportCode, files } = await planOf('helpers/inlined');
    expect(files.filter(({ before }) => before === undefined)).toEqual([]);
    expect(supportCode).toEqual({ lines: expect.any(Number), files: ['src/index.ts'], helpers: ['fromZod3'] });
  });

  test('is not mentioned where a run adds none', async () => {
    const plan = await planOf('helpers/module-removed');
    expect(formatReport(plan, 'json') + formatReport(plan, 'markdown')).not.toMatch(/supportCode|support code/);
  });
});
