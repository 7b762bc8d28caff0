// A GitHub Enterprise on the loopback address: the REST API as GitHub documents it, and git over HTTP.
import { sendPage, serveGit, startHost } from './loopback-host.js';

export const TOKEN = 'ghp_0nlyForTheL00pbackServer';
export const BASIC = Buffer.from(`x-access-token:${TOKEN}`).toString('base64');

const MAX_BODY_LENGTH = 65_536;

export async function startGitHub(context, { maxPerPage = 100, hasDrafts = true } = {}) {
  const { host, app, root } = await startHost(context);
  const { origin, tipOf } = host;
  const hub = {
    ...host,
    env: { GITHUB_API_URL: `${origin}/api/v3`, GITHUB_TOKEN: TOKEN },
    repos: [],
    pulls: [],
    /** With no files, the API lists it and git does not have it. With a name in their place, it is a fork. */
    add(name: string, files?, more = {}) {
      const parent = typeof files === 'string' ? { full_name: files } : undefined;
      const url = host.create(name, files);
      hub.repos.push({ full_name: name, clone_url: url, archived: false, fork: Boolean(parent), parent, ...more });
      return url;
    },
  };

  const fail = (response, status: number, message: string, errors?) =>
    response.status(status).json({ message, errors, documentation_url: 'https://docs.github.com/rest' });
  const invalid = (response, message: string) =>
    fail(response, 422, 'Validation Failed', [{ resource: 'PullRequest', code: 'custom', message }]);
  const nameOf = ({ params }) => `${params.owner}/${params.repo}`;
  const pullOf = ({ params }) => hub.pulls[Number(params.number) - 1];
  const shown = (pull) => ({
    ...pull,
    head: { ...pull.head, sha: pull.state === 'open' ? tipOf(pull.head.repo.full_name, pull.head.ref) : pull.head.sha },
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
    const own = hub.repos.filter(({ full_name: name }) => name.startsWith(`${request.params.org}/`));
    // A listing does not name the parent of a fork.
    const repos = own.map((repo) => ({ ...repo, parent: undefined }));
    return repos.length > 0 ? sendPage(request, response, repos, maxPerPage) : fail(response, 404, 'Not Found');
  });
  app.use('/api/v3/repos/:owner/:repo', (request, response, next) => {
    const repo = hub.repos.find(({ full_name: name }) => name.toLowerCase() === nameOf(request).toLowerCase());
    if (!repo) return fail(response, 404, 'Not Found');
    return request.path === '/' ? response.json(repo) : next();
  });
  app.get('/api/v3/repos/:owner/:repo/pulls', (request, response) => {
    const { state = 'open', head, base } = request.query;
    const pulls = hub.pulls
      .filter((pull) => pull.repo === nameOf(request) && [pull.state, 'all'].includes(state))
      .filter((pull) => !base || base === pull.base.ref)
      .filter((pull) => !head || head === `${pull.head.repo.full_name.split('/')[0]}:${pull.head.ref}`);
    sendPage(request, response, pulls.reverse().map(shown), maxPerPage);
  });
  app.post('/api/v3/repos/:owner/:repo/pulls', (request, response) => {
    const [repo, { title, base, body, draft = false }] = [nameOf(request), request.body];
    const [head, owner] = request.body.head.split(':').reverse();
    const fork = hub.repos.find(
      ({ full_name: name, parent }) => parent?.full_name === repo && name.startsWith(`${owner}/`),
    );
    const source = fork?.full_name ?? repo;
    const missing = !tipOf(source, head) ? 'head' : !tipOf(repo, base) && 'base';
    if (missing)
      return fail(response, 422, 'Validation Failed', [{ resource: 'PullRequest', field: missing, code: 'invalid' }]);
    if (hub.pulls.some((pull) => pull.repo === repo && pull.state === 'open' && pull.head.ref === head))
      return invalid(response, `A pull request already exists for ${request.params.owner}:${head}.`);
    if (draft && !hasDrafts) return invalid(response, 'Draft pull requests are not supported in this repository.');
    const number = hub.pulls.length + 1;
    const pull = {
      ...{ repo, number, title, body, draft, state: 'open', merged_at: null, node_id: `PR_${number}` },
      ...{ user: { login: 'robot' }, labels: [], requested_reviewers: [], requested_teams: [], reviews: [] },
      ...{
        html_url: `${origin}/${repo}/pull/${number}`,
        head: { ref: head, sha: tipOf(source, head), repo: { full_name: source } },
        base: { ref: base },
      },
    };
    hub.pulls.push(pull);
    response.status(201).json(pull);
  });
  app.patch('/api/v3/repos/:owner/:repo/pulls/:number', (request, response) => {
    const pull = pullOf(request);
    const { title = pull.title, body = pull.body, base = pull.base.ref } = request.body;
    response.json(shown(Object.assign(pull, { title, body, base: { ref: base } })));
  });
  app.post('/api/v3/repos/:owner/:repo/issues/:number/labels', (request, response) => {
    pullOf(request).labels.push(...request.body.labels.map((name) => ({ name })));
    response.json(pullOf(request).labels);
  });
  app.get('/api/v3/repos/:owner/:repo/pulls/:number/reviews', (request, response) =>
    sendPage(request, response, pullOf(request).reviews, maxPerPage),
  );
  app.post('/api/v3/repos/:owner/:repo/pulls/:number/requested_reviewers', (request, response) => {
    const [pull, { reviewers = [], team_reviewers: teams = [] }] = [pullOf(request), request.body];
    if (reviewers.some((login) => !['ada', 'lin'].includes(login)))
      return fail(response, 422, 'Reviews may only be requested from collaborators.');
    pull.requested_reviewers.push(...reviewers.map((login) => ({ login })));
    pull.requested_teams.push(...teams.map((slug) => ({ slug })));
    response.status(201).json(shown(pull));
  });
  app.post('/api/graphql', ({ body: { query, variables } }, response) => {
    const [, mutation] = /(convertPullRequestToDraft|markPullRequestReadyForReview)\(/.exec(query)!;
    hub.pulls.find(({ node_id: id }) => id === variables.id).draft = mutation === 'convertPullRequestToDraft';
    response.json({ data: { [mutation]: { clientMutationId: null } } });
  });
  app.use('/api', (_request, response) => fail(response, 404, 'Not Found'));
  app.use(serveGit(root, BASIC));
  return hub;
}
