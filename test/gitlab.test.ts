import fs from 'node:fs';
import path from 'node:path';
import MarkdownIt from 'markdown-it';
import { describe, expect, test } from 'vitest';
import { listOwner } from '../dist/src/batch/list.js';
import { Forges } from '../dist/src/forge/forges.js';
import { hostsOf } from '../dist/src/forge/hosts.js';
import { findOpenMigration, findPullRequest, openPullRequest, updatePullRequest } from '../dist/src/pr/pull-request.js';
import { formatMarkdown } from '../dist/src/report/markdown.js';
import { findingAtTopOf } from '../dist/src/engine/plan.js';
import { batchOf, statusesIn, summaryIn } from './support/batches.js';
import { BASIC, TOKEN, startGitHub } from './support/github.js';
import { LAB_BASIC, LAB_TOKEN, startGitLab } from './support/gitlab.js';
import { otherHost } from './support/loopback-host.js';
import { BIN, createProject, git, readFiles } from './support/projects.js';
import {
  BRANCH,
  MANUAL,
  NO_SERVER,
  READY,
  cloneOf,
  command,
  subjectsOf,
  withPrograms,
} from './support/repositories.js';
import { readYaml, startJob } from './support/workflow.js';

const SHOP = 'acme/tools/shop';
const JOB_TOKEN = 'glcbt-64_0nlyForThisJob';

async function connect(context, options = {}, token = LAB_TOKEN) {
  const [lab, notices] = [await startGitLab(context, options), []];
  const forges = new Forges(hostsOf(lab.env, { gitlab: token }), (notice) => notices.push(notice));
  const forge = await forges.clientOf(forges.hosts.gitlab);
  lab.add(SHOP, NO_SERVER);
  git(lab.dirOf(SHOP), ['branch', BRANCH]);
  const shop = { id: lab.projects[0].id, fullName: SHOP };
  const submission = (body = 'Body', more = {}) => ({
    ...{ forge, route: { source: shop, target: shop }, base: 'main', commits: { body, isManual: false } },
    conventions: { branch: BRANCH, labels: [], reviewers: [], ...more },
  });
  return { lab, forges, forge, notices, submission, open: (...args) => openPullRequest(submission(...args)) };
}

function reportOf(messages: string[], maxBytes?: number) {
  const findings = messages.map((message) =>
    findingAtTopOf('index.js', { transform: 'lockfile', reason: 'not-refreshed', level: 'manual', message }),
  );
  const plan = { cwd: '/shop', verdict: 'manual', files: [], findings, installIn: [] };
  return formatMarkdown(plan, { isWritten: true, installs: [], root: '/shop' }, maxBytes);
}

describe.concurrent("GitLab's API", () => {
  test('lists a group with its subgroups to the last page, without what takes no merge request', async (context) => {
    const { lab, forge } = await connect(context, { maxPerPage: 2 });
    lab.add('acme/site');
    lab.add('acme/old', undefined, { archived: true });
    lab.add('acme/copy', undefined, { mirror: true });
    lab.add('acme/going', undefined, { marked_for_deletion_on: '2026-08-01' });
    lab.add('acme/fork', SHOP);
    lab.add('acme/own-fork', SHOP, { mr_default_target_self: true });
    lab.add('vendor/sdk', undefined, { sharedWith: 'acme' });
    const namesIn = ({ entries }) => entries.map(({ location }) => location.fullName);
    const listing = await listOwner('acme', forge, false);
    context.expect([namesIn(listing), listing.notes.length]).toEqual([[SHOP, 'acme/site', 'acme/own-fork'], 4]);
    context.expect(namesIn(await listOwner('acme', forge, true))).toContain('acme/fork');
    context.expect(namesIn(await listOwner('acme/tools', forge, false))).toEqual([SHOP]);
  });

  test.for([
    () => ({ 'retry-after': '1' }),
    () => ({ 'ratelimit-remaining': '0', 'ratelimit-reset': String(Math.floor(Date.now() / 1000)) }),
  ])('is asked again after the wait that a 429 names (%$)', async (headers, context) => {
    const { lab, open, notices } = await connect(context);
    lab.once('POST', /./, (_request, response) => response.status(429).set(headers()).send('Retry later\n'));
    context.expect([(await open()).state, notices]).toEqual(['opened', [expect.stringContaining("GitLab's rate")]]);
  });

  test('is asked again while it does not see the branch that was just pushed', async (context) => {
    const { lab, open } = await connect(context);
    lab.once('POST', /./, (_, response) =>
      response.status(400).json({ message: { source_branch: ['does not exist'] } }),
    );
    context.expect((await open()).state).toBe('opened');
  });

  test('opens none twice when an answer is lost', async (context) => {
    const { lab, open } = await connect(context);
    lab.once('POST', /./, (_request, response, next) => {
      response.json = () => response.status(502).end();
      next();
    });
    context.expect([(await open()).number, lab.mergeRequests.length]).toEqual([1, 1]);
  });

  test.for([
    [403, { error: 'insufficient_scope' }, '(403 insufficient_scope). The token needs the `api` scope'],
    [404, { message: '404 Project Not Found' }, '(404 Project Not Found). Either it does not exist, or GITLAB_TOKEN'],
    [400, { message: { title: [`has ${LAB_TOKEN}`] } }, '(400 title has [redacted])'],
  ])('has its %i explained, and is not asked again', async ([status, body, words], context) => {
    const { lab, open } = await connect(context);
    lab.once('POST', /./, (_request, response) => response.status(status).json(body));
    await context.expect(open()).rejects.toThrow(words);
    context.expect(lab.requests).toHaveLength(1);
  });

  test('is not asked again after a 401', async (context) => {
    const { lab, forge, open } = await connect(context, {}, 'glpat-expiredLongAgo');
    await context.expect(forge.repository(SHOP)).rejects.toThrow('(401 Unauthorized). Check GITLAB_TOKEN');
    await context.expect(open()).rejects.toThrow('401');
    context.expect(lab.requests).toHaveLength(1);
  });

  test('is followed to a moved project, but by no link or redirect to another host', async (context) => {
    const [{ lab, forge, open }, other] = [await connect(context), await otherHost(context)];
    lab.once('GET', /old/, (_request, response) => response.redirect(301, `${lab.url}/api/v4/projects/100`));
    context.expect((await forge.repository('acme/old')).fullName).toBe(SHOP);
    lab.once('GET', /groups/, (_request, response) =>
      response.set('link', `<${other.origin}/projects?include_subgroups=true>; rel="next"`).json([]),
    );
    context.expect(await forge.repositoriesOf('acme')).toMatchObject([{ fullName: SHOP }]);
    for (const method of ['GET', 'POST']) lab.once(method, /./, (_, response) => response.redirect(307, other.origin));
    await context.expect(forge.repository(SHOP)).rejects.toThrow('may not go to another host');
    await context.expect(open()).rejects.toThrow('may not go to another host');
    context.expect(other.seen).toEqual([]);
  });

  test("does not take a merge request from somebody's fork for ours", async (context) => {
    const { lab, forge, submission } = await connect(context);
    lab.add('ada/shop', SHOP);
    const [ours, source] = [submission(), await forge.repository('ada/shop')];
    const theirs = { ...ours, route: { ...ours.route, source } };
    await openPullRequest(theirs);
    context.expect(lab.mergeRequests).toMatchObject([{ project_id: 100, source_project_id: 101 }]);
    context.expect(await findPullRequest(theirs, BRANCH)).toMatchObject({ number: 1 });
    context.expect(await findPullRequest(ours, BRANCH)).toBeUndefined();
  });

  test('keeps the merge request, and says so, when a reviewer is unknown or one too many', async (context) => {
    const { lab, open } = await connect(context, { maxReviewers: 1 });
    const { state, message } = await open('Body', { reviewers: ['Ada', 'lin', 'nobody'] });
    context.expect([state, message]).toEqual(['opened', expect.stringContaining('did not add lin, nobody')]);
    context.expect(lab.mergeRequests[0].reviewers).toMatchObject([{ username: 'ada' }]);
  });

  test("takes none of the user's text for a quick action, a mention, a reference or a closing word", async (context) => {
    const { lab, open, submission } = await connect(context);
    const text = 'x\n/merge\n@all #1 !2 ~bug %v1 &3 $4 OPS-7 deadbeef1 [issue:5] `Fixes #6`';
    const body = `${reportOf([text])}/close\r/approve\n`;
    await open(body);
    const [{ description }] = lab.mergeRequests;
    const prose = new MarkdownIt().render(description).replace(/<code[^]*?<\/code>|&\w+;/g, '');
    context.expect([lab.quickActions, prose.match(/@all|[#!&$]\d|~bug|%v1|OPS|deadbeef|issue:/g)]).toEqual([[], null]);
    context.expect(description).toMatch(/Fixes\u2060 #6/);
    const again = submission(body);
    const found = await findPullRequest(again, BRANCH);
    again.commits.isManual = true;
    context.expect((await updatePullRequest(again, found, false)).state).toBe('unchanged');
  });

  test("keeps a person's closing word and their mark as ready, also under a title that says Draft", async (context) => {
    const { lab, open, submission } = await connect(context);
    await open('One', { title: 'Draft: move' });
    const [merge] = lab.mergeRequests;
    context.expect(merge.title).toBe('Draft: move');
    Object.assign(merge, { title: 'move', description: `Closes PLAT-12\n\n${merge.description}` });
    const update = async (body: string, title: string) =>
      updatePullRequest(submission(body, { title }), await findPullRequest(submission(), BRANCH), false);
    context.expect(await update('One', 'Draft: move')).toMatchObject({ state: 'unchanged', draft: false });
    context.expect(await update('Two', '[Draft] go')).toMatchObject({ state: 'updated', draft: false });
    context
      .expect(merge)
      .toMatchObject({ title: 'go', description: expect.stringMatching(/^Closes PLAT-12\n[^]*Two/) });

    const full = (merge.description = 'x'.repeat(1_048_570));
    context
      .expect([(await update('Three', 'go')).message, merge.description === full])
      .toEqual([expect.stringContaining('no room'), true]);
  });

  test('shows an open migration on any branch, but not one for another base or a closed one', async (context) => {
    const { lab, open, submission } = await connect(context);
    await open();
    const numberInto = async (base: string) => (await findOpenMigration(submission(), base, []))?.number;
    context.expect([await numberInto('main'), await numberInto('next')]).toEqual([1, undefined]);
    lab.mergeRequests[0].state = 'closed';
    context.expect(await numberInto('main')).toBeUndefined();
  });

  test('takes a longer description than GitHub, measured in bytes', async (context) => {
    const { lab, forge, open } = await connect(context);
    await context.expect(open('é'.repeat(600_000))).rejects.toThrow('description is too long');
    await open(reportOf(Array(1000).fill('é'.repeat(600)), forge.host.maxBodyBytes));
    context.expect(lab.mergeRequests[0].description.length).toBeGreaterThan(65_536);
    context.expect(lab.mergeRequests[0].description).toMatch(/And \d+ more/);
  });

  test('says whether an SSH host of another name is its own', async (context) => {
    const { forges } = await connect(context);
    context.expect(await forges.locate([`git@shell.example.invalid:${SHOP}.git`])).toMatchObject({ fullName: SHOP });
    context.expect(await forges.locate([`git@other.example.invalid:${SHOP}.git`])).toBeUndefined();
  });
});

const SELF_HOSTED = { GITLAB_URL: 'https://lab.example.invalid:8443/code/' };

test.each([
  [SELF_HOSTED, 'https://lab.example.invalid:8443/code/a/b/c.git', 'a/b/c'],
  [SELF_HOSTED, 'ssh://git@lab.example.invalid:2222/a/b/c.git', 'a/b/c'],
  [SELF_HOSTED, 'git@LAB.example.invalid:code/b.git', 'code/b'],
  [SELF_HOSTED, 'https://lab.example.invalid:8443/other/a/b.git', undefined],
  [SELF_HOSTED, 'https://lab.example.invalid/code/a/b.git', undefined],
  [SELF_HOSTED, 'https://gitlab.com/a/b.git', undefined],
  [{ GITLAB_HOST: 'lab.example.invalid' }, 'https://lab.example.invalid/a/b', 'a/b'],
  [{ GITLAB_API_URL: 'https://lab.example.invalid/api/v4' }, 'https://lab.example.invalid/a/b', 'a/b'],
  [{ CI_SERVER_URL: 'https://gitlab.com' }, 'ssh://git@altssh.gitlab.com:443/a/b.git', 'a/b'],
  [{ CI_SERVER_URL: 'https://gitlab.com' }, 'https://gitlab.com.example.invalid/a/b', undefined],
  // As in release 0.1, it gets a branch.
  [{}, 'https://gitlab.com/a/b.git', undefined],
])('with %j, the remote %s is %s on GitLab', async (environment, url, fullName) => {
  expect((await new Forges(hostsOf(environment, {})).locate([url]))?.fullName).toBe(fullName);
});

describe.concurrent('on GitLab', () => {
  test('pr opens a draft from a CI checkout, and a second run updates it', async (context) => {
    const { expect } = context;
    const lab = await startGitLab(context);
    const url = lab.add(SHOP, MANUAL).replace('://', `://gitlab-ci-token:${JOB_TOKEN}@`);
    const dir = cloneOf(lab.dirOf(SHOP), url);
    const env = { CI_SERVER_URL: lab.url, CI_JOB_TOKEN: JOB_TOKEN, GITLAB_TOKEN: LAB_TOKEN };
    const flags = ['--format=json', '--branch=chore/mcp', '--commit-message=chore: {step}', '--label=mcp,team::ai'];
    async function pr(args: string[]) {
      const { status, stdout, stderr } = await command(dir, ['pr', ...flags, ...args], env);
      expect(stdout, stderr).not.toBe('');
      return { status, ...JSON.parse(stdout).pullRequest };
    }

    expect(await pr(['--reviewer=@ada'])).toMatchObject({ status: 1, message: 'Opened a draft merge request.' });
    const [merge] = lab.mergeRequests;
    expect(merge).toMatchObject({ title: 'Draft: Migrate to MCP 2026-07-28', labels: ['mcp', 'team::ai'] });
    merge.labels.push('by-hand');
    expect(await pr(['--session-state=handle', '--title=Upgrade', '--reviewer=lin'])).toMatchObject({
      ...{ status: 0, state: 'updated', draft: false, number: 1, url: merge.web_url, branch: 'chore/mcp' },
    });
    expect(lab.mergeRequests).toMatchObject([
      {
        title: 'Upgrade',
        labels: ['mcp', 'team::ai', 'by-hand'],
        reviewers: [{ username: 'ada' }, { username: 'lin' }],
      },
    ]);
    expect(subjectsOf(lab.dirOf(SHOP), 'main..chore/mcp')).toEqual([
      'chore: move to MCP SDK v2',
      'chore: serve MCP 2026-07-28',
    ]);
  });

  test.for([undefined, JOB_TOKEN])('pr says that the job token will not do (%$)', async (GITLAB_TOKEN, context) => {
    const lab = await startGitLab(context);
    const url = lab.add(SHOP, NO_SERVER);
    const env = { CI_SERVER_URL: lab.url, CI_JOB_TOKEN: JOB_TOKEN, GITLAB_TOKEN };
    const { status, stderr } = await command(cloneOf(lab.dirOf(SHOP), url), ['pr'], env);
    context.expect([status, lab.requests]).toEqual([2, []]);
    context.expect(stderr).toContain('does not let CI_JOB_TOKEN open merge requests. Set GITLAB_TOKEN');
  });

  test('batch takes a list of both hosts, and each token reaches only its own', async (context) => {
    const { expect } = context;
    const [hub, lab, notes] = [await startGitHub(context), await startGitLab(context), createProject({})];
    const files = { ...READY, 'pnpm-lock.yaml': "lockfileVersion: '9.0'\n" };
    for (const host of [hub, lab]) {
      host.add('acme/shop', files);
      host.interceptors.push(({ headers }, _response, next) => {
        fs.appendFileSync(path.join(notes, host === hub ? 'github' : 'gitlab'), JSON.stringify(headers));
        next();
      });
    }
    const { out, run } = batchOf(['acme/shop', `${lab.url.replace('http://', '')}/acme/shop`], {
      ...{ ...hub.env, ...lab.env, CI_JOB_TOKEN: JOB_TOKEN, CI_REPOSITORY_URL: `https://x:${JOB_TOKEN}@a.invalid` },
      ...withPrograms({ pnpm: `env >> ${notes}/pnpm; echo '# New' >> pnpm-lock.yaml` }),
    });
    const { stdout, stderr } = await run(['--pr', '--label=mcp']);
    expect(summaryIn(out).repos.map(({ pullRequest, cause }) => pullRequest?.url ?? cause)).toEqual([
      hub.pulls[0]?.html_url,
      lab.mergeRequests[0]?.web_url,
    ]);
    expect([hub.pulls[0].labels, lab.mergeRequests[0].labels]).toEqual([[{ name: 'mcp' }], ['mcp']]);
    const texts = { ...readFiles(notes), ...readFiles(out), stdout, stderr };
    const holdersOf = (...forms) => Object.keys(texts).filter((name) => forms.some((it) => texts[name].includes(it)));
    expect([
      holdersOf(TOKEN, BASIC),
      holdersOf(LAB_TOKEN, LAB_BASIC),
      holdersOf(JOB_TOKEN),
      holdersOf('PATH='),
    ]).toEqual([['github'], ['gitlab'], [], ['pnpm']]);
  });

  test('the CI example takes a group through its shards, and joins them', async (context) => {
    const lab = await startGitLab(context);
    lab.add(SHOP, NO_SERVER);
    lab.add('acme/missing');
    const [{ shard, merge }, dir] = [readYaml('examples/gitlab-ci/fleet.yml'), createProject({})];
    const env = {
      ...{ CI_SERVER_URL: lab.url, GITLAB_TOKEN: LAB_TOKEN, GROUP: 'acme', MAX_MRS: '1', CI_NODE_TOTAL: '2' },
      ...withPrograms({ 'mcp-migrate': `exec ${process.execPath} ${BIN} "$@"` }),
    };
    const statusOf = async ({ script }, more = {}) =>
      (await startJob(dir, { env }).run({ run: script.join('\n') }, {}, more)).status;
    const statuses = [];
    for (const CI_NODE_INDEX of ['1', '2']) statuses.push(await statusOf(shard, { CI_NODE_INDEX }));
    context.expect([...statuses, await statusOf(merge)]).toEqual([0, 0, 2]);
    context.expect(statusesIn(path.join(dir, 'fleet'))).toEqual(['no-server', 'failed']);
  });
});
