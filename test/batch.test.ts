import fs from 'node:fs';
import path from 'node:path';
import { describe, test, vi } from 'vitest';
import { batchOf, statusesIn, summaryIn } from './support/batches.js';
import { startGitHub } from './support/github.js';
import { ROOT, createProject, git, migrate, readFiles, writeFiles } from './support/projects.js';
import {
  BRANCH,
  MANUAL,
  NO_SERVER,
  READY,
  bareRemote,
  cloneOf,
  command,
  commit,
  repository,
  subjectsOf,
} from './support/repositories.js';

const reusedIn = (stderr: string) => Array.from(stderr.matchAll(/(\S+) {2}\(reused\)/g), ([, repo]) => repo).sort();

describe.concurrent('batch', () => {
  test("gives each repository's status, patch and reports in the list's order, and changes none", async (context) => {
    const { expect } = context;
    const hub = await startGitHub(context);
    hub.add('acme/manual', MANUAL);
    const [ready, empty] = [repository(READY), createProject({})];
    git(empty, ['init', '-q', '--bare']);
    const repos = ['acme/manual', ready, 'acme/missing', `file://${bareRemote(NO_SERVER)}`, empty, createProject({})];
    const { out, TMPDIR, run } = batchOf(repos, hub.env);

    const { status, stdout, stderr } = await run();
    expect([status, stdout]).toEqual([
      2,
      expect.stringContaining('6 repositories: 2 failed, 1 manual, 1 ready, 2 no-server.'),
    ]);
    expect(stderr).toMatch(/^\[1\/6\] [^]*^\[6\/6\] /m);
    const summary = summaryIn(out);
    expect(summary.repos.map(({ repo }) => repo)).toEqual(repos);
    expect(summary.repos).toMatchObject([
      { status: 'manual', blockers: [{ reason: 'keyed' }, { reason: 'held' }, { reason: 'request-scope' }] },
      { status: 'ready', commit: git(ready, ['rev-parse', 'HEAD']).trim() },
      { status: 'failed', cause: expect.stringContaining('not found') },
      { status: 'no-server' },
      { status: 'no-server' },
      { status: 'failed', cause: expect.stringContaining('not the top folder of a git repository') },
    ]);
    expect([readFiles(ready), git(ready, ['branch']), hub.requests, fs.readdirSync(TMPDIR)]).toEqual([
      READY,
      '* main\n',
      [],
      [],
    ]);
    git(ready, ['apply', path.join(out, summary.repos[1].outputs.patch)]);
    expect(readFiles(ready)).toEqual((await migrate(READY)).after);
    expect(Object.keys(summary.repos[0].outputs)).toEqual(['patch', 'json', 'markdown', 'html', 'brief']);
    const { brief } = summary.repos[0].outputs;
    expect(stdout).toMatch(
      /^manual {2}acme\/manual .* Manual work: it keeps state in a session \(\S+:\d+\).* See \S+brief\.md$/m,
    );
    expect(readFiles(out)).toMatchObject({
      [brief]: expect.stringContaining('session-state/keyed'),
      'summary.md': expect.stringContaining(`[Brief](${brief})`),
      'summary.html': expect.stringContaining(`<a href="${brief}">brief</a>`),
    });
    expect(summary.repos.slice(1).flatMap(({ outputs }) => outputs.brief ?? [])).toEqual([]);
    const merged = createProject({});
    await command(merged, ['merge', out, '--out', 'all']);
    expect(readFiles(path.join(merged, 'all'))).toMatchObject({
      [brief]: readFiles(out)[brief],
      'summary.md': readFiles(out)['summary.md'],
    });
  });

  test('reads its list from stdin, and exits 1 for manual work', async ({ expect }) => {
    const dir = createProject({});
    const running = command(dir, ['batch', '-', '--out', 'out']);
    running.child.stdin.end(`\uFEFF# Ours\r\n\r\n\t${repository(MANUAL)}  # The shop\r\n`);
    expect([(await running).status, statusesIn(path.join(dir, 'out'))]).toEqual([1, ['manual']]);
  });

  test('is not spoiled by a process that crashes or hangs, and leaves none behind', async ({ expect }) => {
    const codemod = `module.exports = ({ source }) => {
      if (source.includes('// Crash')) process.kill(process.pid, 'SIGKILL');
      if (source.includes('// Hang')) for (require('node:fs').writeFileSync('pid', String(process.pid)); ; ) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    };`;
    const marked = (mark: string) => repository({ ...READY, 'src/index.ts': `${READY['src/index.ts']}// ${mark}\n` });
    const { dir, out, run } = batchOf([marked('Hang'), marked('Crash'), repository(READY)]);
    writeFiles(dir, { 'mine.cjs': codemod });
    expect((await run(['--transform', 'mine.cjs', '--timeout', '25'])).status).toBe(2);
    expect(summaryIn(out).repos).toMatchObject([
      { status: 'failed', cause: expect.stringContaining('timed out after 25 s') },
      { status: 'failed', cause: 'The process that migrates this repository was ended by SIGKILL.' },
      { status: 'ready' },
    ]);
    expect(() => process.kill(Number(fs.readFileSync(path.join(dir, 'pid'), 'utf8')), 0)).toThrow('ESRCH');
  });

  test('gives up on a remote that never answers', async (context) => {
    const hub = await startGitHub(context);
    hub.interceptors.push(() => {});
    const { out, run } = batchOf(['acme/silent'], hub.env);
    await run(['--timeout', '0.5']);
    context.expect(summaryIn(out).repos[0].cause).toContain('timed out after 0.5 s, during git ls-remote');
  });

  test('reuses a result while its commit, its files and the options are the same', async ({ expect }) => {
    const [one, two] = [repository(NO_SERVER), repository(NO_SERVER)].sort();
    const { out, run } = batchOf([one, two]);
    expect((await run()).status).toBe(0);
    const first = summaryIn(out);
    expect([reusedIn((await run(['--timeout=99'])).stderr), summaryIn(out)]).toEqual([[one, two], first]);
    commit(one, READY);
    expect([reusedIn((await run()).stderr), statusesIn(out)]).toEqual([[two], ['ready', 'no-server']]);
    fs.rmSync(path.join(out, first.repos[1].outputs.json));
    expect(reusedIn((await run()).stderr)).toEqual([one]);
    expect(reusedIn((await run(['--legacy=drop'])).stderr)).toEqual([]);
  });

  test('reuses no result of another version of the tool', async ({ expect }) => {
    const { dir, run } = batchOf([repository(NO_SERVER)]);
    const manifest = fs.readFileSync(path.join(ROOT, 'package.json'), 'utf8');
    const later = createProject({ 'package.json': manifest.replace(/"version": ".*"/, '"version": "99.0.0"') });
    for (const name of ['bin', 'dist']) fs.cpSync(path.join(ROOT, name), path.join(later, name), { recursive: true });
    for (const name of ['assets', 'docs', 'node_modules'])
      fs.symlinkSync(path.join(ROOT, name), path.join(later, name));
    await run();
    const { stderr } = await command(
      dir,
      ['batch', 'list.txt', '--out', 'out'],
      {},
      path.join(later, 'bin/mcp-migrate.js'),
    );
    expect([reusedIn(stderr), summaryIn(path.join(dir, 'out')).toolVersion]).toEqual([[], '99.0.0']);
  });

  test("with --pr, pushes a clone's branch to its origin", async ({ expect }) => {
    const bare = bareRemote(READY);
    const { out, run } = batchOf([cloneOf(bare)]);
    await run(['--pr']);
    expect([summaryIn(out).repos[0].pullRequest.state, subjectsOf(bare).length]).toEqual(['pushed', 2]);
  });

  test('lists an organization over several pages, without its archived repositories', async (context) => {
    const hub = await startGitHub(context, { maxPerPage: 1 });
    hub.add('acme/old', undefined, { archived: true });
    hub.add('acme/site', NO_SERVER);
    const dir = createProject({});
    const { status, stderr } = await command(dir, ['batch', '--org', 'acme', '--out', '.'], hub.env);
    context
      .expect([status, stderr])
      .toEqual([0, context.expect.stringContaining('Archived repositories are left out: 1')]);
    context.expect(summaryIn(dir).repos).toMatchObject([{ repo: 'acme/site', status: 'no-server' }]);
  });

  test('killed as GitHub opens a pull request, it resumes, opens none twice, and keeps to --max-prs', async (context) => {
    const { expect } = context;
    const hub = await startGitHub(context);
    const repos = ['acme/a', 'acme/b', 'acme/c'];
    for (const repo of repos) hub.add(repo, READY);
    const { out, TMPDIR, run } = batchOf(repos, hub.env);
    const args = ['--pr', '--concurrency=1', '--max-prs=2'];
    const states = () => summaryIn(out).repos.map(({ pullRequest }) => pullRequest.state);

    hub.once('POST', /acme\/b\/pulls/, (_request, _response, next) => {
      killed.child.kill('SIGKILL');
      next();
    });
    const killed = run(args);
    await killed;
    await vi.waitFor(() => expect(hub.pulls).toHaveLength(2));
    expect(fs.existsSync(path.join(out, 'summary.json'))).toBe(false);
    const tip = hub.tipOf('acme/b', BRANCH);

    const { status, stdout, stderr } = await run(args);
    expect([status, reusedIn(stderr), states()]).toEqual([0, ['acme/a'], ['opened', 'unchanged', 'deferred']]);
    expect(stdout).toContain('Raise --max-prs');
    expect([hub.tipOf('acme/b', BRANCH), hub.tipOf('acme/c', BRANCH), fs.readdirSync(TMPDIR)]).toEqual([tip, '', []]);

    await run(['--pr', '--max-prs=3']);
    expect(hub.requests.filter(({ method }) => method === 'POST')).toHaveLength(3);
    expect(hub.pulls.map(({ repo }) => repo)).toEqual(repos);
  });

  test('keeps to --max-prs when repositories finish together', async (context) => {
    const hub = await startGitHub(context);
    const repos = ['acme/a', 'acme/b'];
    for (const repo of repos) hub.add(repo, READY);
    await batchOf(repos, hub.env).run(['--pr', '--max-prs=1']);
    context.expect([hub.pulls.length, repos.filter((repo) => hub.tipOf(repo, BRANCH)).length]).toEqual([1, 1]);
  });

  test('opens no second request from another branch, and counts one that follows a closed one', async (context) => {
    const hub = await startGitHub(context);
    hub.add('acme/a', READY);
    const { out, run } = batchOf(['acme/a'], hub.env);
    async function pullRequestWith(args: string[]) {
      await run(['--pr', '--branch=chore/mcp', ...args]);
      return summaryIn(out).repos[0].pullRequest;
    }
    await run(['--pr']);
    hub.pulls[0].body = 'A person has replaced the report.';
    context.expect(await pullRequestWith([])).toMatchObject({
      state: 'left-alone',
      number: 1,
      message: context.expect.stringContaining(`from \`${BRANCH}\``),
    });
    hub.pulls[0].state = 'closed';
    context.expect(await pullRequestWith(['--max-prs=1'])).toMatchObject({ state: 'deferred' });
    context.expect([hub.pulls.length, hub.tipOf('acme/a', 'chore/mcp')]).toEqual([1, '']);
  });

  test('in shards and merged, it gives what one run gives, and a missing shard fails its repositories', async ({
    expect,
  }) => {
    const repos = ['./a', './b', './c', './d'];
    const { dir, out, run } = batchOf(repos);
    fs.renameSync(repository(MANUAL), path.join(dir, 'a'));
    fs.renameSync(repository(NO_SERVER), path.join(dir, 'c'));
    await Promise.all([run(), run(['--shard=1/2'], 'one'), run(['--shard=2/2'], 'two')]);
    const [one, two] = ['one', 'two'].map((name) => summaryIn(path.join(dir, name)).repos.map(({ repo }) => repo));
    expect([[...one, ...two].sort(), one.length > 0, two.length > 0]).toEqual([repos, true, true]);

    expect((await command(dir, ['merge', 'two', 'one', '--out', 'all'])).status).toBe(2);
    const shown = (folder: string) =>
      Object.entries(readFiles(folder)).filter(([name]) => !/(state|result)\.json$/.test(name));
    expect(shown(path.join(dir, 'all'))).toEqual(shown(out));

    await command(dir, ['merge', 'one', '--out', 'part']);
    const gaps = summaryIn(path.join(dir, 'part')).repos.filter(({ cause }) => cause?.includes('shard 2/2'));
    expect(gaps.map(({ repo }) => repo)).toEqual(two);
  });

  test.for([
    [['batch', '--out', 'o'], 'a list of repositories, --org for GitHub, or --group for GitLab'],
    [['batch', 'nope.txt', '--out', 'o'], 'The list nope.txt cannot be read'],
    [['batch', 'utf16.txt', '--out', 'o'], 'Save it as UTF-8'],
    [['batch', 'list.txt', '--out', 'o', '--shard', '0/2'], 'i from 1 to n'],
    [['batch', 'list.txt', '--out', 'o', '--skip', 'kors'], 'no transform called "kors"'],
    [['batch', 'list.txt', '--out', '.'], 'would overwrite summary.md'],
    [['batch', 'list.txt', '--out', 'later'], 'written by a later mcp-migrate'],
    [['merge', '.', '--out', 'o'], 'has no state.json'],
  ])('%j is refused, and writes nothing', async ([args, words], { expect }) => {
    const dir = createProject({
      'list.txt': './a',
      'utf16.txt': Buffer.from('\uFEFF./a', 'utf16le'),
      'summary.md': 'Mine',
      'later/state.json': '{ "version": 2 }',
    });
    const before = readFiles(dir);
    expect(await command(dir, args)).toMatchObject({ status: 2, stderr: expect.stringContaining(words) });
    expect(readFiles(dir)).toEqual(before);
  });
});
