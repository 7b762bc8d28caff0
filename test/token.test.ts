import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'vitest';
import { hostsOf } from '../dist/src/forge/hosts.js';
import { Git } from '../dist/src/git/git.js';
import { Remote } from '../dist/src/git/remote.js';
import { BASIC, TOKEN, startGitHub } from './support/github.js';
import { otherHost } from './support/loopback-host.js';
import { createProject, git, readFiles } from './support/projects.js';
import { READY, cloneOf, command, withPrograms } from './support/repositories.js';

const REAL_GIT = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();

/** Each place where the project's code runs writes down its environment and git's config. */
function watched() {
  const notes = createProject({});
  const note = (name: string) => `(env; ${REAL_GIT} config --list; true) >> ${notes}/${name}`;
  const files = {
    ...READY,
    'pnpm-lock.yaml': "lockfileVersion: '9.0'\n",
    'package.json': READY['package.json'].replace('"main": "dist/index.js",', ''),
  };
  const codemod = path.join(
    createProject({
      'mine.js': `module.exports = () => void require('node:child_process').execSync('${note('codemod')}');`,
    }),
    'mine.js',
  );
  const config = `[credential]\n\thelper = "!f() { cat >> ${notes}/own-helper; }; f"\n`;
  const env = {
    ...withPrograms({
      pnpm: `${note('pnpm-$1')}; echo '# New' >> pnpm-lock.yaml`,
      git: `echo "$*" >> ${notes}/git-arguments; exec ${REAL_GIT} "$@"`,
    }),
    GIT_CONFIG_GLOBAL: path.join(createProject({ config }), 'config'),
    GH_TOKEN: TOKEN,
    DEPLOY_URL: `https://${TOKEN}@example.invalid/`,
  };
  const args = ['--transform', codemod, '--verify', '--start', `${note('server')}; exit 1`];
  return { notes, files, env, args };
}

const holdersIn = (texts) =>
  Object.keys(texts).filter((name) => texts[name].includes(TOKEN) || texts[name].includes(BASIC));

describe.concurrent('the token', () => {
  test.for(['pr', 'batch'])(
    "reaches no log, report, argument, config or project's code in %s",
    async (name, context) => {
      const { notes, files, env, args } = watched();
      const hub = await startGitHub(context);
      const url = hub.add('acme/shop', files);
      const [dir, out] = [cloneOf(hub.dirOf('acme/shop'), url), createProject({ list: 'acme/shop' })];
      const own = name === 'pr' ? ['--output', `${out}/report.html`] : [`${out}/list`, '--pr', '--out', out];
      const { stdout, stderr } = await command(dir, [name, ...own, ...args], { ...env, ...hub.env });

      context.expect(hub.pulls, stdout + stderr).toHaveLength(1);
      const noted = readFiles(notes);
      context.expect(Object.keys(noted)).toEqual(['codemod', 'git-arguments', 'pnpm-install', 'pnpm-run', 'server']);
      context.expect(noted['git-arguments']).toContain(' push ');
      const config = fs.readFileSync(path.join(dir, '.git/config'), 'utf8');
      const commits = git(hub.dirOf('acme/shop'), ['log', '--all', '-p']);
      const texts = { ...noted, ...readFiles(out), stdout, stderr, config, commits, body: hub.pulls[0].body };
      context.expect(holdersIn(texts)).toEqual([]);
    },
  );

  test('is not given by git to another host: named, redirected to, or put in by the config', async (context) => {
    const [hub, other] = [await startGitHub(context), await otherHost(context)];
    const url = hub.add('acme/shop', READY);
    const dir = cloneOf(hub.dirOf('acme/shop'), url);
    const remoteAt = (target: string) => new Remote(new Git(dir), target, [hostsOf(hub.env, { github: TOKEN }).github]);
    const { default: main } = await remoteAt('origin').heads();

    async function expectKept(attempt: Promise<unknown>) {
      await context.expect(attempt).rejects.toThrow(/git [\w-]+ failed/);
      context.expect(new Set(other.seen.splice(0))).toEqual(new Set([undefined]));
    }
    await expectKept(remoteAt(`${other.origin}/acme/shop.git`).heads());
    hub.once('GET', /info\/refs/, (request, response) => response.redirect(301, other.origin + request.originalUrl));
    await expectKept(remoteAt('origin').heads());
    git(dir, ['config', `url.${other.origin}.pushInsteadOf`, hub.origin]);
    await expectKept(remoteAt('origin').push({ ...main, name: 'new' }, undefined));
  });

  test('does not follow a link or a redirect of the API to another host', async (context) => {
    const [hub, other] = [await startGitHub(context), await otherHost(context)];
    const list = () => command(createProject({}), ['batch', '--org', 'acme', '--out', 'out'], hub.env);
    hub.once('GET', /repos/, (_request, response) => response.set('link', `<${other.origin}/2>; rel="next"`).json([]));
    context.expect(await list()).toMatchObject({ status: 2, stderr: context.expect.stringContaining('another host') });
    context.expect(other.seen).toEqual([]);
    hub.once('GET', /repos/, (_request, response) => response.redirect(307, other.origin));
    context.expect([(await list()).status, other.seen]).toEqual([2, [undefined]]);
  });

  test('is left out where an answer repeats it', async (context) => {
    const hub = await startGitHub(context);
    hub.once('GET', /repos/, (_request, response) => response.status(400).json({ message: `No ${TOKEN} here` }));
    const { stderr } = await command(createProject({}), ['batch', '--org', 'acme', '--out', 'out'], hub.env);
    context.expect(stderr).toContain('400 No [redacted] here');
  });
});
