import { describe, expect, test } from 'vitest';
import { Forges } from '../dist/src/forge/forges.js';
import { GitHub } from '../dist/src/forge/github.js';
import { hostsOf } from '../dist/src/forge/hosts.js';
import { parseAddress } from '../dist/src/git/address.js';
import { formatReport } from '../dist/src/index.js';
import { findPullRequest, openPullRequest } from '../dist/src/pr/pull-request.js';
import { TOKEN, startGitHub } from './support/github.js';
import { git, migrate } from './support/projects.js';
import { BRANCH, MANUAL, NO_SERVER } from './support/repositories.js';

const SHOP = { fullName: 'acme/shop' };

async function connect(context, options = {}, token = TOKEN) {
  const [hub, notices] = [await startGitHub(context, options), []];
  const github = new GitHub(hostsOf(hub.env, { github: token }).github, (notice) => notices.push(notice));
  hub.add('acme/shop', NO_SERVER);
  git(hub.dirOf('acme/shop'), ['branch', BRANCH]);
  const route = { source: SHOP, target: SHOP };
  const open = (body = 'Body', isManual = false, more = {}) =>
    openPullRequest({
      ...{ forge: github, route, base: 'main', commits: { body, isManual } },
      conventions: { branch: BRANCH, labels: [], reviewers: [], ...more },
    });
  return { hub, github, notices, open };
}

describe.concurrent("GitHub's API", () => {
  test('is read to its last page', async (context) => {
    const { hub, github } = await connect(context);
    for (let index = 0; index < 230; index++) hub.add(`acme/r${index}`);
    const names = (await github.repositoriesOf('acme')).map(({ fullName }) => fullName);
    context.expect([names, hub.requests.length]).toEqual([hub.repos.map(({ full_name: name }) => name), 3]);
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
    context.expect(found).toMatchObject([{ fullName: 'acme/shop' }, [{ fullName: 'acme/shop' }]]);
    const [refused, ...later] = hub.requests;
    context.expect(later.map(({ at }) => at - refused.at > 950)).toEqual([true, true]);
    context.expect(notices[0]).toContain("GitHub's rate limit is reached");
  });

  test.for([
    [422, { message: 'Validation Failed', errors: [{ code: 'custom', message: 'was submitted too quickly' }] }],
    [403, { message: 'You have exceeded a secondary rate limit' }],
  ])('gets a pull request again after a %i that means a rate limit', async ([status, body], context) => {
    const { hub, open, notices } = await connect(context);
    hub.once('POST', /pulls/, (_request, response) => response.status(status).set('retry-after', '1').json(body));
    context.expect([(await open()).state, hub.pulls.length, notices.length]).toEqual(['opened', 1, 1]);
  });

  test.for([
    ['REST', 422, (forge) => forge.open({ source: SHOP, target: SHOP }, { branch: BRANCH, base: 'main' })],
    ['GraphQL', 200, (forge) => forge.setDraft({}, { number: 1 }, true)],
  ])(
    'is left for a minute when %s says "submitted too quickly" and names no time',
    async ([, status, send], context) => {
      const { hub } = await connect(context);
      const notices = [];
      // Throwing spares the test the wait.
      const forge = new GitHub(hostsOf(hub.env, { github: TOKEN }).github, (notice) => {
        notices.push(notice);
        throw new DOMException('Stopped', 'AbortError');
      });
      hub.once('POST', /./, (_request, response) =>
        response.status(status).json({ errors: [{ message: 'was submitted too quickly' }] }),
      );
      await context.expect(send(forge)).rejects.toThrow('Stopped');
      context.expect([notices[0], hub.requests.length]).toEqual([expect.stringContaining('Waiting 60 seconds'), 1]);
    },
  );

  test('is not asked again after a 422 that is no rate limit', async (context) => {
    const { hub, open, notices } = await connect(context);
    await context.expect(open('Body', false, { branch: 'missing' })).rejects.toThrow('422 Validation Failed: head');
    context.expect([hub.requests.length, notices]).toEqual([1, []]);
  });

  test("finds a fork's pull request in the upstream, and asks nobody again who has reviewed it", async (context) => {
    const { hub, github } = await connect(context);
    hub.add('ada/shop', 'acme/shop');
    const route = { source: await github.repository('ada/shop'), target: SHOP };
    await github.open(route, { branch: BRANCH, base: 'main', title: 'Title' });
    context.expect(await findPullRequest({ forge: github, route: { ...route, source: SHOP } }, BRANCH)).toBeUndefined();
    const pull = await findPullRequest({ forge: github, route }, BRANCH);
    hub.pulls[0].reviews.push({ user: { login: 'lin' } });
    context
      .expect([await github.addReviewers(route, pull, ['Lin']), hub.pulls[0].requested_reviewers])
      .toEqual([false, []]);
  });

  test('gets the other reviewers when it refuses one, and never the author', async (context) => {
    const { hub, open } = await connect(context);
    const { state, message } = await open('Body', false, { reviewers: ['outsider', 'ada', 'Robot'] });
    context
      .expect([state, message])
      .toEqual(['opened', expect.stringContaining('could not ask outsider for a review')]);
    context.expect(hub.pulls[0].requested_reviewers).toEqual([{ login: 'ada' }]);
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
    context.expect(hub.pulls).toMatchObject([{ body: expect.stringMatching(/^<!--.*\n\nTwo\n\n<!--.*$/) }]);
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
  expect(hostsOf({ GITHUB_API_URL: apiUrl }, {}).github.baseUrl).toBe(origin);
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
  const forges = new Forges(hostsOf({}, { github: TOKEN }));
  expect((await forges.locate([url]))?.fullName).toBe(fullName);
});

test.each(['C:\\code\\shop', 'ext::sh -c id', '-oProxyCommand=id:x', '/srv/a:b'])('%s is no address', (text) => {
  expect(parseAddress(text)).toBeUndefined();
});
