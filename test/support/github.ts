// A GitHub Enterprise on the loopback address: the REST API as GitHub documents it, and git over HTTP.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import express from 'express';
import { createProject, git } from './projects.js';
import { bareRemote } from './repositories.js';

export const TOKEN = 'ghp_0nlyForTheL00pbackServer';
export const BASIC = Buffer.from(`x-access-token:${TOKEN}`).toString('base64');

const MAX_BODY_LENGTH = 65_536;

/** It may answer in GitHub's place, or call `next`. */
type Interceptor = (request, response, next) => void;

export async function listen(app, context) {
  const server = app.listen(0, '127.0.0.1');
  await once(server, 'listening');
  context.onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

const serveGit = (root: string) => async (request, response) => {
  if (request.headers.authorization !== `Basic ${BASIC}`)
    return response.status(401).set('www-authenticate', 'Basic realm="GitHub"').end();
  const backend = spawn('git', ['http-backend'], {
    env: {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROTOCOL: request.headers['git-protocol'],
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
      CONTENT_TYPE: request.headers['content-type'],
      REMOTE_USER: 'tester',
      REQUEST_METHOD: request.method,
      PATH_INFO: request.path,
      QUERY_STRING: request.url.split('?')[1],
    },
  });
  request.pipe(backend.stdin.on('error', () => {}));
  const output = await buffer(backend.stdout);
  const end = output.indexOf('\r\n\r\n');
  for (const line of output.subarray(0, end).toString().split('\r\n')) {
    const [name, value] = line.split(': ');
    if (name === 'Status') response.status(parseInt(value));
    else response.setHeader(name, value);
  }
  response.end(output.subarray(end + 4));
};

function sendPage(request, response, items: unknown[], maxPerPage: number) {
  const [size, page] = [Math.min(Number(request.query.per_page ?? 30), maxPerPage), Number(request.query.page ?? 1)];
  const next = new URL(request.originalUrl, `http://${request.headers.host}`);
  next.searchParams.set('page', String(page + 1));
  if (page * size < items.length) response.set('link', `<${next}>; rel="next"`);
  response.json(items.slice((page - 1) * size, page * size));
}

export async function startGitHub(context, { maxPerPage = 100, hasDrafts = true } = {}) {
  const root = createProject({});
  const app = express();
  const origin = await listen(app, context);
  const dirOf = (name: string) => path.join(root, `${name}.git`);
  const tipOf = (name: string, branch: string) =>
    git(dirOf(name), ['for-each-ref', '--format=%(objectname)', `refs/heads/${branch}`]).trim();
  const hub = {
    origin,
    env: { GITHUB_API_URL: `${origin}/api/v3`, GITHUB_TOKEN: TOKEN },
    repos: [],
    pulls: [],
    /** Those to the API. */
    requests: [],
    interceptors: [] as Interceptor[],
    dirOf,
    tipOf,
    /** With no files, the API lists it and git does not have it. */
    add(name: string, files?, more = {}) {
      hub.repos.push({ full_name: name, clone_url: `${origin}/${name}.git`, archived: false, ...more });
      fs.mkdirSync(path.dirname(dirOf(name)), { recursive: true });
      if (files) fs.renameSync(bareRemote(files), dirOf(name));
      return `${origin}/${name}.git`;
    },
    /** Answers the next request that matches. */
    once(method: string, pattern: RegExp, answer: Interceptor) {
      let isSpent = false;
      hub.interceptors.push((request, response, next) => {
        if (isSpent || request.method !== method || !pattern.test(request.originalUrl)) return next();
        isSpent = true;
        answer(request, response, next);
      });
    },
  };

  const fail = (response, status: number, message: string, errors?) =>
    response.status(status).json({ message, errors, documentation_url: 'https://docs.github.com/rest' });
  const invalid = (response, message: string) =>
    fail(response, 422, 'Validation Failed', [{ resource: 'PullRequest', code: 'custom', message }]);
  const nameOf = ({ params }) => `${params.owner}/${params.repo}`;
  const shown = (pull) => ({
    ...pull,
    head: { ...pull.head, sha: pull.state === 'open' ? tipOf(pull.repo, pull.head.ref) : pull.head.sha },
  });

  app.use('/api', express.json({ limit: '10mb' }), (request, _response, next) => {
    hub.requests.push({ method: request.method, url: request.originalUrl, body: request.body, at: performance.now() });
    next();
  });
  app.use((request, response, next) => {
    const step = (index: number) =>
      index < hub.interceptors.length ? hub.interceptors[index](request, response, () => step(index + 1)) : next();
    step(0);
  });
  app.use('/api', (request, response, next) => {
    if (!request.headers['user-agent']) return fail(response, 403, 'Please send a User-Agent header');
    if (![`token ${TOKEN}`, `Bearer ${TOKEN}`].includes(request.headers.authorization))
      return fail(response, 401, 'Bad credentials');
    if ([...(request.body?.body ?? '')].length > MAX_BODY_LENGTH)
      return invalid(response, `body is too long (maximum is ${MAX_BODY_LENGTH} characters)`);
    next();
  });
  app.get('/api/v3/orgs/:org/repos', (request, response) => {
    const repos = hub.repos.filter(({ full_name: name }) => name.startsWith(`${request.params.org}/`));
    return repos.length > 0 ? sendPage(request, response, repos, maxPerPage) : fail(response, 404, 'Not Found');
  });
  app.use('/api/v3/repos/:owner/:repo', (request, response, next) => {
    const repo = hub.repos.find(({ full_name: name }) => name.toLowerCase() === nameOf(request).toLowerCase());
    if (!repo) return fail(response, 404, 'Not Found');
    return request.path === '/' ? response.json(repo) : next();
  });
  app.get('/api/v3/repos/:owner/:repo/pulls', (request, response) => {
    const { state = 'open', head } = request.query;
    const pulls = hub.pulls
      .filter((pull) => pull.repo === nameOf(request) && [pull.state, 'all'].includes(state))
      .filter((pull) => !head || head === `${request.params.owner}:${pull.head.ref}`);
    sendPage(request, response, pulls.reverse().map(shown), maxPerPage);
  });
  app.post('/api/v3/repos/:owner/:repo/pulls', (request, response) => {
    const [repo, { title, head, base, body, draft = false }] = [nameOf(request), request.body];
    const missing = Object.entries({ head, base }).find(([, branch]) => !tipOf(repo, branch));
    if (missing)
      return fail(response, 422, 'Validation Failed', [
        { resource: 'PullRequest', field: missing[0], code: 'invalid' },
      ]);
    if (hub.pulls.some((pull) => pull.repo === repo && pull.state === 'open' && pull.head.ref === head))
      return invalid(response, `A pull request already exists for ${request.params.owner}:${head}.`);
    if (draft && !hasDrafts) return invalid(response, 'Draft pull requests are not supported in this repository.');
    const number = hub.pulls.length + 1;
    const pull = {
      ...{ repo, number, title, body, draft, state: 'open', merged_at: null, node_id: `PR_${number}` },
      ...{
        html_url: `${origin}/${repo}/pull/${number}`,
        head: { ref: head, sha: tipOf(repo, head) },
        base: { ref: base },
      },
    };
    hub.pulls.push(pull);
    response.status(201).json(pull);
  });
  app.patch('/api/v3/repos/:owner/:repo/pulls/:number', (request, response) => {
    const pull = hub.pulls[Number(request.params.number) - 1];
    const { title = pull.title, body = pull.body, base = pull.base.ref } = request.body;
    response.json(shown(Object.assign(pull, { title, body, base: { ref: base } })));
  });
  app.post('/api/graphql', ({ body: { query, variables } }, response) => {
    const [, mutation] = /(convertPullRequestToDraft|markPullRequestReadyForReview)\(/.exec(query)!;
    hub.pulls.find(({ node_id: id }) => id === variables.id).draft = mutation === 'convertPullRequestToDraft';
    response.json({ data: { [mutation]: { clientMutationId: null } } });
  });
  app.use('/api', (_request, response) => fail(response, 404, 'Not Found'));
  app.use(serveGit(root));
  return hub;
}
