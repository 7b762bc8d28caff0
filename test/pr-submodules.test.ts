import fs from 'node:fs';
import path from 'node:path';
import { describe, test, vi } from 'vitest';
import { hostsOf } from '../dist/src/forge/hosts.js';
import { Git } from '../dist/src/git/git.js';
import { fetchSubmodules } from '../dist/src/pr/submodules.js';
import { batchOf, summaryIn } from './support/batches.js';
import { TOKEN, startGitHub } from './support/github.js';
import { createProject, git } from './support/projects.js';
import { BRANCH, READY, cloneOf, command, commit, pushTo, repository, withPrograms } from './support/repositories.js';

// No test has an SSH server.
vi.stubEnv('GIT_SSH_COMMAND', 'false');

const LIBRARY = { 'package.json': '{ "name": "library" }\n' };

const MONOREPO = {
  ...Object.fromEntries(Object.entries(READY).map(([name, text]) => [`packages/shop/${name}`, text])),
  'package.json': '{ "private": true, "workspaces": ["packages/*"] }\n',
  'package-lock.json': '{\n  "lockfileVersion": 3\n}\n',
};

/** Like a real one, it locks the members that it finds. */
const npm = () => withPrograms({ npm: 'ls packages/*/package.json >> package-lock.json' });

function addSubmodule(dir: string, place: string, url: string, sha: string) {
  git(dir, ['config', '-f', '.gitmodules', `submodule.${place}.path`, place]);
  git(dir, ['config', '-f', '.gitmodules', `submodule.${place}.url`, url]);
  fs.mkdirSync(path.join(dir, place), { recursive: true });
  git(dir, ['update-index', '--add', '--cacheinfo', `160000,${sha},${place}`]);
  commit(dir, {});
}

const headOf = (dir: string) => git(dir, ['rev-parse', 'HEAD']).trim();

describe.concurrent('a submodule that is a member of the workspace', () => {
  test("is fetched by batch with the token, stays in the lockfile, and isn't committed", async (context) => {
    const hub = await startGitHub(context);
    hub.add('acme/library', LIBRARY);
    hub.add('acme/shop', MONOREPO);
    const [bare, sha] = [hub.dirOf('acme/shop'), hub.tipOf('acme/library', 'main')];
    pushTo(bare, 'main', (dir) => addSubmodule(dir, 'packages/library', '../library.git', sha));
    const { out, run } = batchOf(['acme/shop'], { ...hub.env, ...npm() });
    await run(['--pr']);
    context.expect(summaryIn(out).repos).toMatchObject([{ pullRequest: { state: 'opened', draft: false } }]);
    context.expect(git(bare, ['show', `${BRANCH}:package-lock.json`])).toContain('packages/library/package.json');
    context.expect(git(bare, ['diff', 'main', BRANCH, '--', 'packages/library'])).toBe('');
  });

  test('leaves the lockfile as manual work if it cannot be fetched', async ({ expect }) => {
    const dir = repository(MONOREPO);
    addSubmodule(dir, 'packages/library', '../missing.git', '1'.repeat(40));
    const { status, stdout } = await command(dir, ['pr', '--no-push'], npm());
    expect([status, stdout]).toEqual([1, expect.stringMatching(/needs the\s+submodule\s+`packages\/library`/)]);
    expect(git(dir, ['show', `${BRANCH}:package-lock.json`])).toBe(MONOREPO['package-lock.json']);
  });
});

async function fetched(dir: string, superproject = {}, hosts = []) {
  const found = await fetchSubmodules({ git: new Git(dir), url: dir, ...superproject }, hosts, createProject({}));
  return found.map((one) => [
    path.relative(dir, one.dir),
    one.copy && fs.readdirSync(one.copy).includes('package.json'),
  ]);
}

describe.concurrent('a submodule', () => {
  test.for([
    ['package.json', '{ "workspaces": { "packages": ["./vendor/lib/packages/*"] } }', true],
    ['package.json', '{ "workspaces": ["**"] }', true],
    ['pnpm-workspace.yaml', "packages: ['vendor/*']", true],
    ['app/package.json', '{ "dependencies": { "a": "file:../vendor/lib/a.tgz" } }', true],
    ['package.json', '{ "dependencies": { "a": "./vendor/lib" } }', true],
    ['package.json', '{ "workspaces": ["packages/*"], "dependencies": { "a": "link:vendor/libx" } }', false],
  ])('with %s of %s is needed: %s', async ([name, text, isNeeded], { expect }) => {
    const [dir, library] = [repository({ 'yarn.lock': '', [name]: text }), repository(LIBRARY)];
    addSubmodule(dir, 'vendor/lib', library, headOf(library));
    expect(await fetched(dir)).toEqual(isNeeded ? [['vendor/lib', true]] : []);
  });

  test("comes from the user's checkout at the recorded commit, with the members nested in it", async ({ expect }) => {
    const [inner, outer] = [repository(LIBRARY), repository(LIBRARY)];
    addSubmodule(outer, 'inner', inner, headOf(inner));
    const localDir = repository({ 'yarn.lock': '', 'package.json': '{ "workspaces": ["outer/*"] }' });
    addSubmodule(localDir, 'outer', '../gone.git', headOf(outer));
    git(outer, ['rm', '-q', 'package.json']);
    commit(outer, {});
    const checkout = cloneOf(localDir);
    fs.renameSync(outer, path.join(localDir, 'outer'));
    expect(await fetched(checkout, { localDir, url: '/' })).toEqual([
      ['outer', true],
      ['outer/inner', true],
    ]);
  });

  test('with an SSH URL on our host comes over HTTP, and a remote project may name no local folder', async (context) => {
    const [hub, dir, local] = [await startGitHub(context), repository(MONOREPO), repository(LIBRARY)];
    const url = hub.add('acme/library', LIBRARY);
    addSubmodule(dir, 'packages/a', 'git@127.0.0.1:acme/library.git', hub.tipOf('acme/library', 'main'));
    addSubmodule(dir, 'packages/b', local, headOf(local));
    context.expect(await fetched(dir, { url }, [hostsOf(hub.env, { github: TOKEN }).github])).toEqual([
      ['packages/a', true],
      ['packages/b', undefined],
    ]);
  });
});
