import { describe, expect, test } from 'vitest';
import { parseAddress } from '../dist/src/git/address.js';
import { GitHub } from '../dist/src/github/api.js';
import { hostOf } from '../dist/src/github/host.js';
import { forgeAt } from '../dist/src/github/locate.js';
import { formatReport } from '../dist/src/index.js';
import { openPullRequest } from '../dist/src/pr/pull-request.js';
import { TOKEN, startGitHub } from './support/github.js';
import { git, migrate } from './support/projects.js';
import { BRANCH, MANUAL, NO_SERVER } from './support/repositories.js';

async function connect(context, options = {}, token = TOKEN) {
  const [hub, notices] = [await startGitHub(context, options), []];
  const github = new GitHub(hostOf(hub.env.GITHUB_API_URL, token), (notice) => notices.push(notice));
  hub.add('acme/shop', NO_SERVER);
  git(hub.dirOf('acme/shop'), ['branch', BRANCH]);
  const open = (body = 'Body', isManual = false) =>
    openPullRequest({ github, fullName: 'acme/shop' }, 'main', { tip: '', body, isManual });
  return { hub, github, notices, open };
}

describe.concurrent("GitHub's API", () => {
  test('is read to its last page', async (context) => {
    const { hub, github } = await connect(context);
    for (let index = 0; index < 230; index++) hub.add(`acme/r${index}`);
    context.expect([await github.repositoriesOf('acme'), hub.requests.length]).toEqual([hub.repos, 3]);
  });

  test('is not asked again after a 401', async (context) => {
    const { hub, github, open } = await connect(context, {}, 'ghp_expiredLongAgo');
    await context.expect(github.repository('acme/shop')).rejects.toThrow('(401 Bad credentials). Check GITHUB_TOKEN');
    await context.expect(open()).rejects.toThrow('401');
    context.expect(hub.requests).toHaveLength(1);
  });

  test.for([
    [403, () => ({ 'retry-after': '1' })],
    [429, () => ({ 'retry-after': '1' })],
    [403, () => ({ 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String(Math.ceil(Date.now() / 1000)) })],
  ])('hears from nobody while a %i says to wait (%$)', async ([status, headers], context) => {
    const { hub, github, notices } = await connect(context);
    hub.once('GET', /./, (_request, response) =>
      response.status(status).set(headers()).json({ message: 'API rate limit exceeded' }),
    );
    const found = await Promise.all([github.repository('acme/shop'), github.repositoriesOf('acme')]);
    context.expect(found).toEqual([hub.repos[0], hub.repos]);
    const [refused, ...later] = hub.requests;
    context.expect(later.map(({ at }) => at - refused.at > 950)).toEqual([true, true]);
    context.expect(notices[0]).toContain("GitHub's rate limit is reached");
  });

  test('is not asked again after a 403 for a missing permission', async (context) => {
    const { hub, open } = await connect(context);
    hub.once('POST', /./, (_request, response) => response.status(403).json({ message: 'Resource not accessible' }));
    await context.expect(open()).rejects.toThrow('The token needs write access');
    context.expect(hub.requests).toHaveLength(1);
  });

  test('gets its writes a second apart, and a 422 leads to the pull request that exists', async (context) => {
    const { hub, open } = await connect(context);
    context.expect(await Promise.all([open('One'), open('Two')])).toMatchObject([
      { state: 'opened', number: 1 },
      { state: 'updated', number: 1 },
    ]);
    context.expect(hub.pulls).toMatchObject([{ body: 'Two' }]);
    const times = hub.requests.filter(({ method }) => method !== 'GET').map(({ at }) => at);
    context.expect(times.slice(1).map((at, index) => at - times[index] > 950)).toEqual([true, true]);
  });

  test('opens none twice when an answer is lost', async (context) => {
    const { hub, open } = await connect(context);
    hub.once('POST', /pulls/, (_request, response, next) => {
      response.json = () => response.status(502).end();
      next();
    });
    context.expect([(await open()).number, hub.pulls.length]).toEqual([1, 1]);
  });

  test('gets a title that warns, where a repository can have no draft', async (context) => {
    const { hub, open } = await connect(context, { hasDrafts: false });
    context.expect(await open('Body', true)).toMatchObject({ state: 'opened', draft: false });
    context.expect(hub.pulls[0].title).toContain('manual work remains');
  });

  test('takes the body of a report with thousands of findings', async (context) => {
    const { hub, open } = await connect(context);
    const { plan } = await migrate(MANUAL);
    await context.expect(open('x'.repeat(65_537))).rejects.toThrow('body is too long');
    await open(formatReport({ ...plan, findings: Array(3000).fill(plan.findings[0]) }, 'markdown'));
    context.expect(hub.pulls[0].body).toMatch(/And \d+ more[^]*### Rolling back/);
  });
});

test.each([
  ['https://api.github.com', 'https://github.com'],
  ['https://api.acme.ghe.com/', 'https://acme.ghe.com'],
  ['https://git.example.invalid/api/v3/', 'https://git.example.invalid'],
])('the API at %s belongs to %s', (apiUrl, origin) => {
  expect(hostOf(apiUrl, undefined).origin).toBe(origin);
});

test.each([
  ['https://github.com/acme/shop.git', 'acme/shop'],
  ['https://me@GitHub.com/acme/shop/', 'acme/shop'],
  ['git@github.com:acme/shop.js.git', 'acme/shop.js'],
  ['ssh://git@ssh.github.com:443/acme/shop', 'acme/shop'],
  ['https://github.com.example.invalid/acme/shop', undefined],
  ['https://example.invalid/github.com/shop', undefined],
  ['../github.com/acme/shop', undefined],
])('the remote %s is %s on github.com', async (url, fullName) => {
  // For github.com this is decided with no request.
  const github = { host: hostOf('https://api.github.com', TOKEN) };
  expect((await forgeAt(github, [url]))?.fullName).toBe(fullName);
});

test.each(['C:\\code\\shop', 'ext::sh -c id', '-oProxyCommand=id:x', '/srv/a:b'])('%s is no address', (text) => {
  expect(parseAddress(text)).toBeUndefined();
});
