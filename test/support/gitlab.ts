// A self-hosted GitLab on the loopback address, under a path: the REST API as GitLab documents it, and git over HTTP.
import { sendPage, serveGit, startHost } from './loopback-host.js';

export const LAB_TOKEN = 'glpat-0nlyForTheL00pback';
export const LAB_BASIC = Buffer.from(`oauth2:${LAB_TOKEN}`).toString('base64');

const MAX_DESCRIPTION_BYTES = 1_048_576;
const USERS = ['robot', 'ada', 'lin'].map((username, index) => ({ id: index + 1, username }));

export async function startGitLab(context, { maxPerPage = 100, maxReviewers = Infinity } = {}) {
  const { host, app, root } = await startHost(context, '/code');
  const url = `${host.origin}/code`;
  const lab = {
    ...host,
    url,
    env: { GITLAB_URL: url, GITLAB_TOKEN: LAB_TOKEN },
    projects: [],
    mergeRequests: [],
    /** The lines of descriptions that it has run. */
    quickActions: [],
    /** With no files, the API lists it and git does not have it. With a name in their place, it is a fork. */
    add(name: string, files?, more = {}) {
      const cloneUrl = host.create(name, files);
      lab.projects.push({
        ...{ id: 100 + lab.projects.length, path_with_namespace: name, archived: false, http_url_to_repo: cloneUrl },
        ssh_url_to_repo: `ssh://git@shell.example.invalid:2222/${name}.git`,
        ...(typeof files === 'string' && { forked_from_project: { path_with_namespace: files } }),
        ...more,
      });
      return cloneUrl;
    },
  };

  const fail = (response, status: number, message) => response.status(status).json({ message });
  const projectAt = (id) =>
    lab.projects.find((project) => [project.id, project.path_with_namespace].map(String).includes(String(id)));
  const tipOf = (id, branch: string) => host.tipOf(projectAt(id).path_with_namespace, branch);
  const shown = (merge) => ({
    ...merge,
    draft: /^(\[draft\]|\(draft\)|draft:)/i.test(merge.title),
    sha: merge.sha ?? tipOf(merge.source_project_id, merge.source_branch),
  });

  function apply(merge, { title, description, target_branch, labels, add_labels, reviewer_ids }) {
    if (description !== undefined) {
      const text = description.replaceAll('\r', '');
      lab.quickActions.push(...(text.match(/^\/\w+.*/gm) ?? []));
      merge.description = text.replace(/^\/\w+.*\n?/gm, '').trimEnd();
    }
    merge.title = title ?? merge.title;
    merge.target_branch = target_branch ?? merge.target_branch;
    merge.labels = [...(labels?.split(',') ?? merge.labels), ...(add_labels?.split(',') ?? [])];
    merge.reviewers = reviewer_ids?.slice(0, maxReviewers).map((id) => USERS[id - 1]) ?? merge.reviewers;
    return shown(merge);
  }

  app.use('/api', (request, response, next) => {
    if (request.headers['private-token'] !== LAB_TOKEN) return fail(response, 401, '401 Unauthorized');
    if (Buffer.byteLength(request.body?.description ?? '') > MAX_DESCRIPTION_BYTES)
      return fail(response, 400, { description: ['is too long (1.01 MiB). The maximum size is 1 MiB.'] });
    next();
  });
  app.get('/api/v4/users', ({ query }, response) =>
    response.json(USERS.filter(({ username }) => username === query.username.toLowerCase())),
  );
  app.get('/api/v4/groups/:id/projects', (request, response) => {
    const [{ id: group }, { include_subgroups: isDeep, with_shared: isShared }] = [request.params, request.query];
    const projects = lab.projects.filter(({ path_with_namespace: name, sharedWith }) =>
      name.startsWith(`${group}/`)
        ? isDeep === 'true' || !name.slice(group.length + 1).includes('/')
        : isShared !== 'false' && sharedWith === group,
    );
    if (projects.length === 0) return fail(response, 404, '404 Group Not Found');
    sendPage(request, response, projects, maxPerPage);
  });
  app.use('/api/v4/projects/:id', (request, response, next) => {
    const project = (response.locals.project = projectAt(request.params.id));
    if (!project) return fail(response, 404, '404 Project Not Found');
    return request.path === '/' ? response.json(project) : next();
  });
  app.get('/api/v4/projects/:id/merge_requests', (request, response) => {
    const all = lab.mergeRequests.filter(
      (merge) =>
        merge.project_id === response.locals.project.id &&
        ['source_branch', 'target_branch', 'state'].every((key) =>
          [undefined, merge[key]].includes(request.query[key]),
        ),
    );
    sendPage(request, response, all.reverse().map(shown), maxPerPage);
  });
  app.post('/api/v4/projects/:id/merge_requests', ({ body }, response) => {
    const source = response.locals.project.id;
    const target = projectAt(body.target_project_id ?? source);
    if (!tipOf(source, body.source_branch)) return fail(response, 400, { source_branch: ['does not exist'] });
    const siblings = lab.mergeRequests.filter((merge) => merge.project_id === target.id);
    const other = siblings.find(
      (merge) =>
        merge.state === 'opened' && merge.source_project_id === source && merge.source_branch === body.source_branch,
    );
    if (other)
      return fail(response, 409, [`Another open merge request already exists for this source branch: !${other.iid}`]);
    const iid = siblings.length + 1;
    const merge = {
      ...{ id: 500 + lab.mergeRequests.length, iid, state: 'opened', author: USERS[0], labels: [], reviewers: [] },
      ...{ project_id: target.id, source_project_id: source, source_branch: body.source_branch },
      web_url: `${url}/${target.path_with_namespace}/-/merge_requests/${iid}`,
    };
    lab.mergeRequests.push(merge);
    response.status(201).json(apply(merge, body));
  });
  app.put('/api/v4/projects/:id/merge_requests/:iid', ({ params, body }, response) => {
    const merge = lab.mergeRequests.find(
      ({ project_id: id, iid }) => id === response.locals.project.id && iid === Number(params.iid),
    );
    return merge ? response.json(apply(merge, body)) : fail(response, 404, '404 Not found');
  });
  app.use('/api', (_request, response) => response.status(404).json({ error: '404 Not Found' }));
  app.use(serveGit(root, LAB_BASIC));
  return lab;
}
