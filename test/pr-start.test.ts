import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { listOwner } from '../dist/src/batch/list.js';
import { conventionsOf } from '../dist/src/cli/proposal-options.js';
import { Forges } from '../dist/src/forge/forges.js';
import { hostsOf } from '../dist/src/forge/hosts.js';
import { Git } from '../dist/src/git/git.js';
import { propose } from '../dist/src/pr/propose.js';
import { remoteStart } from '../dist/src/pr/start.js';
import { TOKEN, startGitHub } from './support/github.js';
import { LAB_TOKEN, startGitLab } from './support/gitlab.js';
import { git } from './support/projects.js';
import { BRANCH, NO_SERVER, bareRemote, cloneOf, commit, pushTo } from './support/repositories.js';

const forgesFor = ({ env }) =>
  new Forges(hostsOf(env, env.GITLAB_URL ? { gitlab: LAB_TOKEN } : { github: TOKEN }), () => {});

describe.concurrent.for([
  ['GitHub', startGitHub],
  ['GitLab', startGitLab],
])('a fork on %s', ([, start]) => {
  async function forked(context) {
    const host = await start(context);
    const [upstreamUrl, url] = [host.add('acme/shop', NO_SERVER), host.add('ada/my-shop', 'acme/shop')];
    const dir = cloneOf(host.dirOf('ada/my-shop'), url);
    pushTo(host.dirOf('acme/shop'), 'main', (other) => commit(other, { 'new.txt': '' }));
    async function expectTarget(name: string, options = {}) {
      const { base, destination } = await remoteStart(new Git(dir), forgesFor(host), { branch: BRANCH, ...options });
      context
        .expect([base.commit, destination.target.route])
        .toMatchObject([
          host.tipOf(name, options.base?.replace('upstream/', '') ?? 'main'),
          { source: { fullName: 'ada/my-shop' }, target: { fullName: name } },
        ]);
    }
    return { host, dir, url, upstreamUrl, expectTarget };
  }

  test("starts from the upstream's base, however the remotes are set up", async (context) => {
    const { dir, url, upstreamUrl, expectTarget } = await forked(context);
    await expectTarget('acme/shop');
    git(dir, ['remote', 'add', 'upstream', upstreamUrl]);
    await expectTarget('acme/shop', { base: 'upstream/main' });
    git(dir, ['remote', 'set-url', 'origin', upstreamUrl]);
    git(dir, ['remote', 'add', 'mine', url]);
    await expectTarget('acme/shop', { remote: 'mine' });
    git(dir, ['remote', 'set-url', '--push', 'origin', url]);
    await expectTarget('acme/shop');
  });

  test('is its own target with --into-fork, which a base of its own needs, or once the upstream is archived', async (context) => {
    const { host, expectTarget } = await forked(context);
    git(host.dirOf('ada/my-shop'), ['branch', 'ours']);
    await context.expect(expectTarget('', { base: 'ours' })).rejects.toThrow('Pass --into-fork');
    await expectTarget('ada/my-shop', { base: 'ours', intoFork: true });
    (host.repos ?? host.projects)[0].archived = true;
    await expectTarget('ada/my-shop');
  });

  test('is left out of a listing, unless it is asked for', async (context) => {
    const host = await start(context);
    host.add('ada/my-shop', undefined, { fork: true, forked_from_project: { path_with_namespace: 'acme/shop' } });
    const forges = forgesFor(host);
    const forge = await forges.clientOf(host.env.GITLAB_URL ? forges.hosts.gitlab : forges.hosts.github);
    await context.expect(listOwner('ada', forge, false)).rejects.toThrow('--forks: 1 (ada/my-shop)');
    context.expect((await listOwner('ada', forge, true)).entries).toHaveLength(1);
  });
});

test('--branch never moves the base, the default branch or a branch that people use', async () => {
  const bare = bareRemote(NO_SERVER);
  for (const name of ['release', 'next']) git(bare, ['branch', name]);
  const [repository, forges] = [new Git(cloneOf(bare)), forgesFor({ env: {} })];
  const startOn = (branch: string) => remoteStart(repository, forges, { branch, base: 'next' });
  await expect(startOn('next')).rejects.toThrow('is the base');
  await expect(startOn('main')).rejects.toThrow('is the default branch');
  const proposing = { git: repository, changeStatus: 'changes', conventions: conventionsOf({ branch: 'release' }) };
  expect(await propose({ ...proposing, ...(await startOn('release')) })).toMatchObject({ state: 'left-alone' });
});

test.each([
  ['chore/mcp', "the remote's branch `chore`"],
  ['main/mcp', "the remote's branch `main`"],
  ['fix', "the remote's branch `fix/typo`"],
  ['mine/mcp', 'the local branch `mine`'],
])('--branch %s is refused, since git cannot have it beside %s', async (branch, words) => {
  const bare = bareRemote(NO_SERVER);
  for (const name of ['chore', 'fix/typo']) git(bare, ['branch', name]);
  const dir = cloneOf(bare);
  git(dir, ['branch', 'mine']);
  const proposing = { git: new Git(dir), changeStatus: 'changes', conventions: conventionsOf({ branch }) };
  const start = await remoteStart(proposing.git, forgesFor({ env: {} }), { branch });
  await expect(propose({ ...proposing, ...start })).rejects.toThrow(`${words}. Choose another name`);
  expect(git(dir, ['branch'])).toBe('* main\n  mine\n');
});

test('a push that a rule refuses is explained in the words of that rule', async () => {
  const bare = bareRemote(NO_SERVER);
  fs.mkdirSync(`${bare}/hooks`);
  fs.writeFileSync(`${bare}/hooks/pre-receive`, '#!/bin/sh\necho GitLab: Name an issue; exit 1\n', { mode: 0o755 });
  const { base, destination } = await remoteStart(new Git(cloneOf(bare)), forgesFor({ env: {} }), { branch: BRANCH });
  await expect(destination.remote.push({ ...base, name: BRANCH })).rejects.toThrow('refused it: Name an issue');
});

test.each(['a/b.c', 'é', 'a@b', 'a-', '', '-a', 'a b', 'a..b', 'a/', 'a/.b', 'a.lock', 'a:b', 'a@{1}', 'HEAD', 'a\n'])(
  'the branch %j is allowed if git allows it',
  (branch) => {
    const passes = (check: () => unknown) => {
      try {
        return Boolean(check());
      } catch {
        return false;
      }
    };
    expect(passes(() => conventionsOf({ branch }))).toBe(
      passes(() => git('/', ['check-ref-format', '--branch', branch])),
    );
  },
);

test.each([
  [{ title: 'One\nTwo' }, '--title must be one line'],
  [{ commitMessage: ' ' }, '--commit-message'],
  [{ reviewer: ['Ada Lovelace'] }, '--reviewer must name a user or an org/team, and "Ada Lovelace"'],
  [{ branch: 'a b' }, '--branch is "a b"'],
])('%j is refused', (flags, words) => expect(() => conventionsOf(flags)).toThrow(words));
