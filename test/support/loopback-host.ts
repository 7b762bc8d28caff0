// What the loopback GitHub and GitLab share: repositories that real git serves over HTTP, paging, and interceptors.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import express from 'express';
import { createProject, git } from './projects.js';
import { bareRemote } from './repositories.js';

/** It may answer in the host's place, or call `next`. */
type Interceptor = (request, response, next) => void;

async function listen(app, context) {
  const server = app.listen(0, '127.0.0.1');
  await once(server, 'listening');
  context.onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

export const serveGit = (root: string, basic: string) => async (request, response) => {
  if (request.headers.authorization !== `Basic ${basic}`)
    return response.status(401).set('www-authenticate', 'Basic realm="Git"').end();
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

export function sendPage(request, response, items: unknown[], maxPerPage: number) {
  const [size, page] = [Math.min(Number(request.query.per_page ?? 30), maxPerPage), Number(request.query.page ?? 1)];
  const next = new URL(request.originalUrl, `http://${request.headers.host}`);
  next.searchParams.set('page', String(page + 1));
  if (page * size < items.length) response.set('link', `<${next}>; rel="next"`);
  response.json(items.slice((page - 1) * size, page * size));
}

export async function startHost(context, prefix = '') {
  const [root, app] = [createProject({}), express.Router()];
  const origin = await listen(express().use(prefix || '/', app), context);
  const dirOf = (name: string) => path.join(root, `${name}.git`);
  const host = {
    origin,
    /** Those to the API. */
    requests: [],
    interceptors: [] as Interceptor[],
    dirOf,
    tipOf: (name: string, branch: string) =>
      git(dirOf(name), ['for-each-ref', '--format=%(objectname)', `refs/heads/${branch}`]).trim(),
    /** `contents` are files, or the name of the repository to fork. Returns its URL. */
    create(name: string, contents?) {
      fs.mkdirSync(path.dirname(dirOf(name)), { recursive: true });
      if (typeof contents === 'string') fs.cpSync(dirOf(contents), dirOf(name), { recursive: true });
      else if (contents) fs.renameSync(bareRemote(contents), dirOf(name));
      return `${origin}${prefix}/${name}.git`;
    },
    /** Answers the next request that matches. */
    once(method: string, pattern: RegExp, answer: Interceptor) {
      let isSpent = false;
      host.interceptors.push((request, response, next) => {
        if (isSpent || request.method !== method || !pattern.test(request.originalUrl)) return next();
        isSpent = true;
        answer(request, response, next);
      });
    },
  };
  app.use('/api', express.json({ limit: '10mb' }), ({ method, originalUrl: url, body, headers }, _response, next) => {
    host.requests.push({ method, url, body, headers, at: performance.now() });
    next();
  });
  app.use((request, response, next) => {
    const step = (index: number) =>
      index < host.interceptors.length ? host.interceptors[index](request, response, () => step(index + 1)) : next();
    step(0);
  });
  return { host, app, root };
}

/** Another server, which writes down the credentials of each request. */
export async function otherHost(context) {
  const seen = [];
  const app = express().use((request, response) => {
    seen.push(request.headers.authorization ?? request.headers['private-token']);
    response.status(401).set('www-authenticate', 'Basic realm="Other"').end();
  });
  return { seen, origin: await listen(app, context) };
}
