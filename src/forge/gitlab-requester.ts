// Sends Gitbeaker's requests. Its own sender follows a redirect with the token, and does not wait as GitLab asks.
import { setTimeout as sleep } from 'node:timers/promises';
import { createRequesterFn, type RequestOptions, type ResponseBodyTypes } from '@gitbeaker/requester-utils';
import { messageOf } from '../engine/errors.js';
import { isRecord, valueAt } from '../engine/manifest.js';
import { VERSION } from '../engine/own-package.js';
import { ForgeError, type ApiFailure } from './errors.js';
import type { Fetch } from './pacing.js';

const MAX_REDIRECTS = 5;
const RETRY_DELAYS_MS = [1000, 4000, 9000];

/** GitLab's `message` is a text, a list, or lists by field. */
function messagesIn(message: unknown): string[] {
  if (Array.isArray(message)) return message.flatMap(messagesIn);
  if (!isRecord(message)) return typeof message === 'string' ? [message] : [];
  return Object.entries(message).flatMap(([field, faults]) => messagesIn(faults).map((fault) => `${field} ${fault}`));
}

export function failureOf(error: unknown): ApiFailure {
  const cause = error instanceof Error && error.cause !== undefined ? `: ${messageOf(error.cause)}` : '';
  return { status: error instanceof ForgeError ? error.status : undefined, detail: messageOf(error) + cause };
}

/** For a moment after a push, GitLab may answer from a list of branches that lacks the new one. */
const isTemporary = async (response: Response): Promise<boolean> =>
  response.status >= 500 ||
  (response.status === 400 && /source.branch.{0,200}does not exist/i.test(await response.clone().text()));

/** Opening a merge request twice is safe, because GitLab refuses the second. */
async function withRetries(send: () => Promise<Response>): Promise<Response> {
  for (const delay of RETRY_DELAYS_MS) {
    const response = await send().catch(() => undefined);
    if (response && !(await isTemporary(response))) return response;
    await response?.body?.cancel();
    await sleep(delay);
  }
  return send();
}

/** GitLab redirects a GET for a project that has moved. */
async function follow(fetch: Fetch, url: URL, init: RequestInit, redirects = 0): Promise<Response> {
  const response = await withRetries(() => fetch(url.href, { ...init, redirect: 'manual' }));
  const location = response.status >= 300 && response.status < 400 ? response.headers.get('location') : null;
  if (location === null) return response;
  await response.body?.cancel();
  const next = new URL(location, url);
  if (next.origin !== url.origin)
    throw new Error(`it redirects to ${next.origin}, and the token may not go to another host. Check GITLAB_URL`);
  if (init.method !== 'GET' || redirects === MAX_REDIRECTS) throw new Error(`it redirects to ${next.pathname}`);
  return follow(fetch, next, init, redirects + 1);
}

/** Of a `Link` header, Gitbeaker takes only the query, so the next page is always asked of the same host. */
export const requesterFor = (fetch: Fetch): ReturnType<typeof createRequesterFn> =>
  createRequesterFn(
    async (_resource, options) => options,
    async (endpoint, options = {}) => {
      const { prefixUrl, searchParams = '', method = 'GET', headers, body = null } = options as RequestOptions;
      const url = Object.assign(new URL(endpoint, prefixUrl), { search: searchParams });
      const init = { method, body, headers: { ...headers, 'user-agent': `mcp-migrate/${VERSION}` } };
      const response = await follow(fetch, url, init);
      const { ok, status, statusText } = response;
      const json: unknown = await response.json().catch(() => undefined);
      if (!ok) {
        const detail = messagesIn(['message', 'error', 'error_description'].map((key) => valueAt(json, key))).join(
          ': ',
        );
        throw new ForgeError(detail.replace(`${status} `, '') || statusText, status);
      }
      if (json === undefined) throw new Error('its answer is not JSON. Check GITLAB_URL');
      return { status, headers: Object.fromEntries(response.headers), body: json as ResponseBodyTypes };
    },
  );
