import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'vitest';
import YAML from 'yaml';
import { statusesIn } from './support/batches.js';
import { TOKEN, startGitHub } from './support/github.js';
import { programOf } from './support/programs.js';
import { ROOT, createProject, git, readFiles } from './support/projects.js';
import { MANUAL, NO_SERVER, READY, cloneOf, repository, withPrograms } from './support/repositories.js';
import { ACTION, readYaml, startJob } from './support/workflow.js';

const actionlint = programOf('ACTIONLINT', ['actionlint']);
const EXAMPLES = readFiles(path.join(ROOT, 'examples/workflows'));

describe.concurrent('the action', () => {
  test('no script has an expression in it, where an input would become code', ({ expect }) => {
    const jobs = Object.values(EXAMPLES).flatMap((text) => Object.values(YAML.parse(text).jobs));
    const scripts = [ACTION.runs, ...jobs].flatMap(({ steps }) => steps.flatMap(({ run }) => run ?? []));
    expect([scripts.length > 3, scripts.filter((script) => script.includes('${{'))]).toEqual([true, []]);
  });

  test.runIf(actionlint)('actionlint passes the examples, with the inputs that action.yml has', ({ expect }) => {
    const lint = (change = (text: string) => text) => {
      const workflows = Object.entries(EXAMPLES).map(([name, text]) => [
        `.github/workflows/${name}`,
        change(text).replaceAll('OWNER/mcp-migrate@main', './'),
      ]);
      const cwd = repository({ 'action.yml': YAML.stringify(ACTION), ...Object.fromEntries(workflows) });
      return spawnSync(actionlint, ['-oneline'], { cwd, encoding: 'utf8' });
    };
    expect(lint()).toMatchObject({ status: 0, stdout: '' });
    expect(lint((text) => text.replace('paths:', 'pathz:')).stdout).toContain('input "pathz" is not defined');
  });

  test('check fails with annotations and a summary, and takes shell code in its inputs as text', async ({ expect }) => {
    const folder = '-x $(touch a) `touch b`; "c';
    const files = Object.fromEntries(Object.entries(MANUAL).map(([name, text]) => [`${folder}/${name}`, text]));
    const dir = repository(files);
    const job = startJob(dir);
    const { status, stdout, outputs } = await job.use({ paths: `\n${folder}\r\n`, args: '--ignore "$(touch d); e"' });
    expect([status, outputs.verdict, readFiles(dir)]).toEqual([1, 'manual', files]);
    expect(stdout).toContain(`::error file=${folder}/src/`);
    expect(job.summary()).toContain('### Needs a person');
  });

  test('check passes where there is nothing to migrate', async ({ expect }) => {
    expect(await startJob(repository(NO_SERVER)).use()).toMatchObject({ status: 0, outputs: { verdict: 'no-server' } });
  });

  test('pull-request opens one as the bot, as the inputs and then the config file say, and says where', async (context) => {
    const { expect } = context;
    const hub = await startGitHub(context);
    const url = hub.add('acme/shop', { ...READY, 'mcp-migrate.config.json': '{ "branch": "ours", "title": "Ours" }' });
    const bare = hub.dirOf('acme/shop');
    git(bare, ['branch', '$(touch${IFS}x)']);
    const job = startJob(cloneOf(bare, url), { token: TOKEN, env: { GITHUB_API_URL: hub.env.GITHUB_API_URL } });
    const result = await job.use({
      ...{ mode: 'pull-request', paths: 'src', base: '$(touch${IFS}x)', title: '--$(touch y)' },
      ...{
        'commit-message': 'chore: migrate\n\nRefs: OPS-1\n',
        labels: 'mcp\nneeds review',
        reviewers: 'ada, acme/ai',
      },
    });
    expect(hub.pulls, result.stdout).toMatchObject([
      {
        ...{ base: { ref: '$(touch${IFS}x)' }, head: { ref: 'ours' }, title: '--$(touch y)' },
        labels: [{ name: 'mcp' }, { name: 'needs review' }],
        ...{ requested_reviewers: [{ login: 'ada' }], requested_teams: [{ slug: 'ai' }] },
      },
    ]);
    expect(result).toMatchObject({
      status: 0,
      outputs: { verdict: 'ready', 'pull-request-state': 'opened', 'pull-request-url': hub.pulls[0].html_url },
    });
    expect(job.summary()).toContain(`Opened a pull request. <${hub.pulls[0].html_url}>`);
    expect(git(bare, ['log', '--format=%an %s %(trailers:key=Refs)', 'main..ours']).trim()).toBe(
      'github-actions[bot] chore: migrate Refs: OPS-1',
    );
    expect(JSON.stringify(result) + job.summary()).not.toContain(TOKEN);
  });

  test.for([
    [{ mode: 'pr\n::warning::x' }, 'Use check, pull-request or setup'],
    [{ args: '--ignore "open' }, 'cannot be split into words'],
    [{ args: '--nope' }, 'unknown option'],
  ])('%j fails with one annotation', async ([inputs, words], { expect }) => {
    const job = startJob(createProject({}));
    const { status, stdout } = await job.use(inputs);
    expect([status, stdout]).toEqual([2, expect.stringMatching(new RegExp(`^::error.*${words}.*\n$`))]);
    expect(job.summary()).toContain('could not run');
  });

  test('a copy that is not built is built, with no install script', async ({ expect }) => {
    const home = createProject({});
    await startJob(createProject({}), { env: withPrograms({ npm: 'echo "$*" >> calls' }) }).use(
      { mode: 'setup' },
      home,
    );
    expect(readFiles(home).calls).toMatch(/^ci --ignore-scripts .*\nrun build\n$/);
  });

  test("the fleet's workflow takes a list through its shards, and fails only in the merge", async ({ expect }) => {
    const { shard, merge } = readYaml('examples/workflows/fleet.yml').jobs;
    const [list, joined] = [[repository(NO_SERVER), './missing'].join('\n'), createProject({})];
    async function runJob({ steps }, dir: string, contexts) {
      const [job, statuses] = [startJob(dir), []];
      for (const step of steps.filter(({ run, uses }) => run || uses.startsWith('OWNER/')))
        statuses.push((await (step.run ? job.run(step, contexts) : job.use(step.with))).status);
      return { statuses, summary: job.summary() };
    }

    const indexes = shard.strategy.matrix.shard;
    for (const index of indexes) {
      const dir = createProject({ 'repositories.txt': list });
      const contexts = { matrix: { shard: index }, strategy: { 'job-total': indexes.length } };
      const { statuses } = await runJob(shard, dir, { ...contexts, inputs: { 'max-prs': 0 }, secrets: {} });
      expect(statuses).toEqual([0, 0]);
      fs.cpSync(path.join(dir, 'results'), path.join(joined, `shards/shard-${index}`), { recursive: true });
    }
    expect(await runJob(merge, joined, {})).toEqual({ statuses: [0, 2], summary: expect.stringContaining('1 failed') });
    expect(statusesIn(path.join(joined, 'fleet'))).toEqual(['no-server', 'failed']);
  });
});
