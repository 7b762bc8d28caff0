import fs from 'node:fs';
import path from 'node:path';
import { Ajv } from 'ajv';
import { describe, test } from 'vitest';
import { readWorkspace } from '../dist/src/engine/workspace.js';
import { Git } from '../dist/src/git/git.js';
import { droppedPackages } from '../dist/src/pr/dropped-packages.js';
import { fixture } from './support/fixtures.js';
import { startGitHub } from './support/github.js';
import { typeErrors, installed } from './support/install.js';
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
  pushTo,
  repository,
  subjectsOf,
  withPrograms,
} from './support/repositories.js';

const isValid = new Ajv().compile(JSON.parse(fs.readFileSync(path.join(ROOT, 'schemas/report.schema.json'), 'utf8')));

const BOTH_COMMITS = ['Move to MCP SDK v2', 'Serve MCP 2026-07-28'];

const inFolder = (dir: string, files) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${dir}/${name}`, text]));

const MONOREPO = {
  'package.json': '{ "name": "all", "workspaces": ["packages/*"] }\n',
  ...inFolder('packages/a', READY),
  ...inFolder('packages/b', {
    ...READY,
    'package.json': JSON.stringify({ ...JSON.parse(READY['package.json']), name: 'b' }),
  }),
};

function filesAt(dir: string, revision: string) {
  const names = git(dir, ['ls-tree', '-rz', '--name-only', revision]).split('\0').filter(Boolean);
  return Object.fromEntries(names.map((name) => [name, git(dir, ['show', `${revision}:${name}`])]));
}

async function onGitHub(context, files, options = {}) {
  const hub = await startGitHub(context, options);
  const url = hub.add('acme/shop', files);
  const bare = hub.dirOf('acme/shop');
  const dir = cloneOf(bare, url);
  async function pr(args: string[] = [], cwd = dir) {
    const { status, stdout, stderr } = await command(cwd, ['pr', '--format=json', ...args], hub.env);
    context.expect(stdout, stderr).not.toBe('');
    context.expect(isValid(JSON.parse(stdout)) || isValid.errors).toBe(true);
    return { status, ...JSON.parse(stdout).pullRequest };
  }
  return { hub, url, bare, dir, pr, tip: () => hub.tipOf('acme/shop', BRANCH) };
}

describe.concurrent('pr, with no GitHub', () => {
  test('commits the SDK and the protocol separately, and leaves the checkout as it is', async ({ expect }) => {
    const [dir, TMPDIR] = [repository(READY), createProject({})];
    writeFiles(dir, { 'src/index.ts': '// Not committed\n', 'notes.txt': 'Staged\n' });
    git(dir, ['add', 'notes.txt']);
    const stateOf = () => [readFiles(dir), git(dir, ['status', '-sb']), git(dir, ['worktree', 'list'])];
    const before = stateOf();

    const { status, stdout } = await command(path.join(dir, 'src'), ['pr', '--no-push', '.'], { TMPDIR });
    expect([status, stdout]).toEqual([0, expect.stringContaining(`Committed to \`${BRANCH}\``)]);
    expect(stateOf()).toEqual(before);
    expect(fs.readdirSync(TMPDIR)).toEqual([]);
    expect(subjectsOf(dir)).toEqual(BOTH_COMMITS);
    expect(filesAt(dir, BRANCH)).toEqual((await migrate(READY)).after);
    const first = filesAt(dir, `${BRANCH}~`);
    expect(first['src/index.ts']).toMatch(/@modelcontextprotocol\/server[^]*server\.connect\(/);
    expect(typeErrors([{ dir: installed(first), files: first }])).toEqual([[]]);
  });

  test('deletes a module that served only sessions, in the commit for the protocol', async ({ expect }) => {
    const { input, migration } = fixture('http-sessions/dead-modules');
    const dir = repository(input);
    expect((await command(dir, ['pr', '--no-push', '.'])).status).toBe(0);
    const [first, second] = [filesAt(dir, `${BRANCH}~`), filesAt(dir, BRANCH)];
    expect(second).toEqual((await migration()).after);
    expect(Object.keys(first).filter((name) => !(name in second))).not.toEqual([]);
  });

  test('keeps CRLF and file modes, whatever the config says, and runs no hook', async ({ expect }) => {
    const files = Object.fromEntries(
      Object.entries(READY).map(([name, text]) => [name, text.replaceAll('\n', '\r\n')]),
    );
    const dir = repository(files);
    fs.chmodSync(path.join(dir, 'src/index.ts'), 0o755);
    commit(dir, {});
    git(dir, ['config', 'core.autocrlf', 'input']);
    fs.mkdirSync(path.join(dir, '.git/hooks'));
    for (const hook of ['post-checkout', 'pre-commit', 'post-commit', 'reference-transaction'])
      fs.writeFileSync(path.join(dir, '.git/hooks', hook), `#!/bin/sh\ntouch ${dir}/hooked\n`, { mode: 0o755 });
    expect((await command(dir, ['pr', '--no-push', '--ttl-ms', '5'])).status).toBe(0);
    expect(fs.existsSync(path.join(dir, 'hooked'))).toBe(false);
    expect(filesAt(dir, BRANCH)).toEqual((await migrate(files, { ttlMs: 5 })).after);
    expect(git(dir, ['ls-tree', BRANCH, 'src/index.ts'])).toMatch(/^100755/);
  });

  test("pushes from the remote's base, and prints the body", async ({ expect }) => {
    const bare = bareRemote(NO_SERVER);
    git(bare, ['branch', 'next']);
    const dir = cloneOf(bare);
    const base = pushTo(bare, 'next', (other) => commit(other, READY));
    commit(dir, { 'secret.txt': 'Not pushed\n' });
    const { status, stdout, stderr } = await command(dir, ['pr', '--base', 'origin/next']);
    expect(status).toBe(0);
    expect(stdout).toMatch(/^## Migration to MCP 2026-07-28\n[^]*Open the request yourself/);
    expect(stderr).toContain('not the commit that is checked out');
    expect(git(bare, ['rev-parse', `${BRANCH}~2`]).trim()).toBe(base);
  });

  test('makes no branch where there is nothing to change, or in a dry run', async ({ expect }) => {
    for (const [files, args, words] of [
      [NO_SERVER, [], 'There is nothing to commit.'],
      [READY, ['--dry-run'], '+serveStdio(createServer);'],
    ]) {
      const bare = bareRemote(files);
      const dir = cloneOf(bare);
      expect(await command(dir, ['pr', ...args])).toMatchObject({ status: 0, stdout: expect.stringContaining(words) });
      expect([dir, bare].map((repo) => git(repo, ['branch', '--list', BRANCH]))).toEqual(['', '']);
    }
  });

  test('commits nothing that --verify refuses', async ({ expect }) => {
    const manifest = JSON.stringify({ ...JSON.parse(READY['package.json']), scripts: { test: 'brittle' } });
    const dir = repository({ ...READY, 'package.json': manifest });
    const env = withPrograms({ npm: '[ "$1" != run ] || grep -q server.tool src/index.ts' });
    const { status, stdout } = await command(dir, ['pr', '--no-push', '--verify', '--start', 'exit 1'], env);
    expect([status, stdout]).toEqual([1, expect.stringContaining('Nothing was committed, because --verify')]);
    expect(git(dir, ['branch'])).toBe('* main\n');
  });

  test("does not replace one package's migration with another's", async ({ expect }) => {
    const bare = bareRemote(MONOREPO);
    await command(cloneOf(bare), ['pr', 'packages/a']);
    const tip = git(bare, ['rev-parse', BRANCH]);
    // As in CI: a shallow clone, of a base that has moved on.
    pushTo(bare, 'main', (other) => commit(other, { 'notes.txt': 'Later\n' }));
    const dir = createProject({});
    git(dir, ['clone', '-q', '--depth=1', '--no-single-branch', `file://${bare}`, '.']);
    const { stdout } = await command(dir, ['pr', 'packages/b', '--format=json']);
    expect(JSON.parse(stdout).pullRequest).toMatchObject({
      state: 'left-alone',
      message: expect.stringMatching(/drop the migration of `packages\/a`.* another --branch/),
    });
    expect([git(bare, ['rev-parse', BRANCH]), git(dir, ['branch'])]).toEqual([tip, '* main\n']);
    await command(dir, ['pr', 'packages/a', 'packages/b']);
    expect(git(bare, ['diff', '--name-only', 'main', BRANCH])).toMatch(/packages\/a[^]*packages\/b/);
  });

  test('counts a package as dropped only while the base still needs its migration', async ({ expect }) => {
    const dir = fs.realpathSync(repository(MONOREPO));
    const base = git(dir, ['rev-parse', 'HEAD']).trim();
    const migrated = inFolder('packages/a', (await migrate(READY)).changed);
    const shared = { 'package-lock.json': '{}', '.github/workflows/ci.yml': 'node-version: 20\n' };
    const tip = commit(dir, { ...migrated, ...shared });
    const withComment = (files) => ({
      ...files,
      'packages/a/src/index.ts': `${files['packages/a/src/index.ts']}// More\n`,
    });
    const dropped = (changes, paths = ['packages/b']) => {
      git(dir, ['reset', '-q', '--hard', base]);
      if (changes === 'deleted') git(dir, ['rm', '-rq', 'packages/a']);
      else writeFiles(dir, changes);
      commit(dir, {});
      const workspace = readWorkspace(dir, paths, () => false);
      return droppedPackages(new Git(dir), { plan: { cwd: dir, files: [] }, workspace }, { base, tip });
    };
    expect(await dropped({})).toEqual(['packages/a']);
    expect(await dropped(withComment(MONOREPO))).toEqual(['packages/a']);
    expect([await dropped({}, ['.']), await dropped({}, ['packages/a/src'])]).toEqual([[], []]);
    expect([await dropped(migrated), await dropped(withComment(migrated)), await dropped('deleted')]).toEqual([
      [],
      [],
      [],
    ]);
  });

  test("leaves a person's local commit alone", async ({ expect }) => {
    const dir = repository(READY);
    git(dir, ['switch', '-qc', BRANCH]);
    const mine = commit(dir, { 'notes.txt': 'Mine\n' });
    git(dir, ['switch', '-q', 'main']);
    expect((await command(dir, ['pr', '--no-push'])).stdout).toContain('A person has committed to the local branch');
    expect(git(dir, ['rev-parse', BRANCH]).trim()).toBe(mine);
  });

  test.for([
    ['outside a repository', () => createProject(READY), [], 'is in no git repository'],
    ['with no remote', () => repository(READY), [], 'has no remote'],
    ['with a base that is missing', () => cloneOf(bareRemote(READY)), ['--base', 'nope'], 'no branch called "nope"'],
    ['with a path that is not committed', () => repository(READY), ['--no-push', 'lib'], 'lib is not on `main`'],
  ])('says what is wrong %s', async ([, make, args, words], { expect }) => {
    expect(await command(make(), ['pr', ...args])).toMatchObject({ status: 2, stderr: expect.stringContaining(words) });
  });
});

describe.concurrent('pr, on GitHub', () => {
  test('opens one pull request, and later runs update it', async (context) => {
    const { expect } = context;
    const { hub, url, bare, pr, tip } = await onGitHub(context, READY);
    expect(await pr()).toMatchObject({ status: 0, state: 'opened', draft: false, url: hub.pulls[0].html_url });
    expect(hub.pulls).toMatchObject([{ base: { ref: 'main' }, body: expect.stringContaining('### Rolling back') }]);
    expect(subjectsOf(bare)).toEqual(BOTH_COMMITS);

    // On another machine, after a person has ticked a box.
    const [first, ticked] = [tip(), (hub.pulls[0].body = hub.pulls[0].body.replace('- [ ]', '- [x]'))];
    expect(await pr([], cloneOf(bare, url))).toMatchObject({ state: 'unchanged', number: 1 });
    expect([tip(), hub.pulls[0].body]).toEqual([first, ticked]);

    const base = pushTo(bare, 'main', (other) => commit(other, MANUAL));
    // A person writes a note while the run is under way.
    hub.once('POST', /git-receive-pack/, (_request, _response, next) => {
      hub.pulls[0].body = `Closes PLAT-12\n\n${ticked}`;
      next();
    });
    expect(await pr()).toMatchObject({ status: 1, state: 'updated', number: 1, draft: true });
    expect(git(bare, ['rev-parse', `${BRANCH}~2`]).trim()).toBe(base);
    expect(hub.pulls).toMatchObject([{ draft: true, body: expect.stringMatching(/^Closes PLAT-12[^]*### Needs a/) }]);
  });

  test('is a draft while manual work remains, and is ready once none does', async (context) => {
    const { hub, pr } = await onGitHub(context, MANUAL);
    context.expect(await pr()).toMatchObject({ status: 1, state: 'opened', draft: true });
    context
      .expect(await pr(['--session-state', 'handle']))
      .toMatchObject({ status: 0, state: 'updated', draft: false });
    context.expect(hub.pulls).toMatchObject([{ draft: false }]);
  });

  test('leaves it alone after a commit, an amendment or a closing, and starts afresh after a merge', async (context) => {
    const { expect } = context;
    const { hub, bare, pr, tip } = await onGitHub(context, READY);
    await pr();
    const ours = tip();
    async function expectLeftAlone(words: string) {
      const [before, { body }] = [tip(), hub.pulls[0]];
      expect(await pr(['--ttl-ms=1'])).toMatchObject({ state: 'left-alone', message: expect.stringContaining(words) });
      expect([tip(), hub.pulls]).toMatchObject([before, [{ body }]]);
      git(bare, ['branch', '-f', BRANCH, ours]);
    }

    pushTo(bare, BRANCH, (other) => commit(other, { 'notes.txt': 'Mine\n' }));
    await expectLeftAlone('A person has committed');
    pushTo(bare, BRANCH, (other) => {
      writeFiles(other, { 'src/index.ts': '// Mine\n' });
      git(other, ['commit', '-qa', '--amend', '--no-edit']);
    });
    await expectLeftAlone('A person has committed');
    hub.pulls[0].state = 'closed';
    git(bare, ['branch', '-D', BRANCH]);
    await expectLeftAlone('was closed');

    // Merged with a person's commit on it, and then reverted.
    hub.pulls[0].head.sha = pushTo(bare, BRANCH, (other) => commit(other, { 'notes.txt': 'Mine\n' }));
    hub.pulls[0].merged_at = '2026-08-01T00:00:00Z';
    expect(await pr()).toMatchObject({ state: 'opened', number: 2 });
  });

  test('loses no commit that a person pushes while it runs', async (context) => {
    const { hub, bare, dir, pr, tip } = await onGitHub(context, READY);
    await pr();
    let theirs;
    hub.once('GET', /\/pulls/, (_request, _response, next) => {
      theirs = pushTo(bare, BRANCH, (other) => commit(other, { 'notes.txt': 'Mine\n' }));
      next();
    });
    const { status, stderr } = await command(dir, ['pr', '--ttl-ms=1'], hub.env);
    context.expect([status, stderr, tip()]).toEqual([2, context.expect.stringContaining('git push failed'), theirs]);
  });

  test("in a fork, pushes there and opens one pull request in the upstream, on the upstream's base", async (context) => {
    const { hub, bare, pr, tip } = await onGitHub(context, NO_SERVER);
    const url = hub.add('ada/shop', 'acme/shop');
    const [fork, base] = [hub.dirOf('ada/shop'), pushTo(bare, 'main', (other) => commit(other, READY))];
    const dir = cloneOf(fork, url);
    context.expect(await pr([], dir)).toMatchObject({ state: 'opened' });
    context.expect([tip(), git(fork, ['rev-parse', `${BRANCH}~2`]).trim()]).toEqual(['', base]);
    context.expect(hub.pulls).toMatchObject([{ repo: 'acme/shop', head: { repo: { full_name: 'ada/shop' } } }]);
  });

  test('leaves out a workflow only while the token may not push it', async (context) => {
    const { expect } = context;
    const workflow = '.github/workflows/ci.yml';
    const { hub, bare, pr } = await onGitHub(context, { ...READY, [workflow]: 'node-version: 18\n' });
    const hook = path.join(bare, 'hooks/update');
    const refusal = 'refusing to allow a GitHub App to create or update workflow';
    writeFiles(bare, { 'hooks/update': `#!/bin/sh\ngit diff --quiet main $3 -- .github || ! echo ${refusal}\n` });
    fs.chmodSync(hook, 0o755);
    const { changed } = await migrate(READY);
    expect(await pr()).toMatchObject({
      status: 1,
      state: 'opened',
      draft: true,
      message: expect.stringContaining('left out'),
    });
    expect(filesAt(bare, BRANCH)).toMatchObject({ ...changed, [workflow]: 'node-version: 18\n' });
    expect([subjectsOf(bare), hub.pulls[0].body]).toEqual([BOTH_COMMITS, expect.stringContaining(`[ ] \`${workflow}`)]);

    fs.rmSync(hook);
    expect(await pr()).toMatchObject({ status: 0, state: 'updated', draft: false });
    expect(filesAt(bare, BRANCH)[workflow]).toBe('node-version: 20\n');
  });

  test('pushes nothing with no token, or a wrong one', async (context) => {
    const { hub, dir, tip } = await onGitHub(context, READY);
    for (const [GITHUB_TOKEN, words] of [
      [undefined, /needs GITHUB_TOKEN/],
      ['ghp_expiredLongAgo', /401 Bad credentials.*GITHUB_TOKEN/],
    ]) {
      const { status, stderr } = await command(dir, ['pr'], { ...hub.env, GITHUB_TOKEN });
      context.expect([status, stderr, tip()]).toEqual([2, context.expect.stringMatching(words), '']);
    }
  });
});
