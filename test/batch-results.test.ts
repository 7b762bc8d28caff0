import fs from 'node:fs';
import path from 'node:path';
import MarkdownIt from 'markdown-it';
import { expect, test } from 'vitest';
import { quotasFor } from '../dist/src/batch/quota.js';
import { formatFleetMarkdown } from '../dist/src/batch/fleet-markdown.js';
import { mergeBatches } from '../dist/src/batch/merge.js';
import { fleetOf } from '../dist/src/batch/results.js';
import { Store } from '../dist/src/batch/store.js';
import { batchOf, summaryIn } from './support/batches.js';
import { FLEET } from './support/fleet.js';
import { startGitHub } from './support/github.js';
import { ROOT, createProject, readFiles } from './support/projects.js';
import { BRANCH, NO_SERVER, READY } from './support/repositories.js';

// As the first release stored it. Never write it again.
const VERSION_1 = JSON.parse(fs.readFileSync(path.join(ROOT, 'test/support/batch-state-1.json'), 'utf8'));

const storedFolder = () =>
  createProject(
    Object.fromEntries(
      Object.entries(VERSION_1).map(([name, held]) => [name, typeof held === 'string' ? held : JSON.stringify(held)]),
    ),
  );

test('a folder of version 1 opens whole, with its count of pull requests', () => {
  const out = createProject({});
  mergeBatches([storedFolder()], out);
  const { repos, totals, blockers } = VERSION_1['summary.json'];
  expect(summaryIn(out)).toMatchObject({ repos, totals, blockers });
  const quotaFor = quotasFor(new Store(out), VERSION_1['state.json'].repos, 1);
  expect(['acme/shop', 'acme/pantry'].map((repo) => quotaFor(repo, BRANCH).isLeft())).toEqual([true, false]);
  expect(quotaFor('acme/shop', 'chore/mcp').isLeft()).toBe(false);
});

test('a batch resumes in a folder of release 0.1, and counts the pull request that it had opened', async (context) => {
  const [hub, out] = [await startGitHub(context), storedFolder()];
  hub.add('acme/shop', NO_SERVER);
  hub.add('acme/pantry', READY);
  const { status } = await batchOf(['acme/shop', 'acme/pantry'], hub.env).run(['--pr', '--max-prs=1'], out);
  expect([status, hub.pulls]).toEqual([0, []]);
  expect(summaryIn(out).repos).toMatchObject([{ status: 'no-server' }, { pullRequest: { state: 'deferred' } }]);
  const folders = (names: string[]) => new Set(names.flatMap((name) => /^repos\/[^/]+/.exec(name) ?? []));
  expect(folders(Object.keys(readFiles(out)))).toEqual(folders(Object.keys(VERSION_1)));
});

test('merge fails a result that is cut off, lacks a file, or is from an earlier run', () => {
  const [shop, pantry] = VERSION_1['summary.json'].repos.map(({ outputs }) => outputs.patch);
  const [damaged, restarted] = [storedFolder(), storedFolder()];
  fs.truncateSync(path.join(damaged, shop, '../result.json'), 40);
  fs.rmSync(path.join(damaged, pantry));
  new Store(restarted).begin(['acme/shop', 'acme/pantry']);
  for (const dir of [damaged, restarted])
    expect(mergeBatches([dir], createProject({})).repos.slice(0, 2)).toMatchObject(
      Array(2).fill({ status: 'failed', cause: expect.stringContaining('has no complete result') }),
    );
});

test('blockers rank by repositories, and then by places', () => {
  expect(FLEET.blockers.map(({ transform, repos, places }) => [transform, repos.length, places])).toEqual([
    ['session-state', 2, 3],
    ['v1-only', 1, 9],
    ['questions', 1, 1],
  ]);
});

test('in the Markdown summary, markup stays text', () => {
  const html = new MarkdownIt({ html: true, linkify: true }).render(formatFleetMarkdown(FLEET));
  expect(html).toContain('onerror=alert(1)&gt;');
  expect(html).not.toMatch(/<(img|a) /);
  expect(html.match(/<\/details>/g)).toHaveLength(6);
});

test("the Markdown summary of a large fleet fits a job's page", () => {
  const failed = Array(5000).fill({ repo: 'acme/a', status: 'failed', cause: 'é'.repeat(400), outputs: {} });
  const text = formatFleetMarkdown(fleetOf(failed));
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(2 ** 20);
  expect(text).toMatch(/5000 failed[^]*And \d+ more/);
});
