// Keeps to a host's rate limits: one request at a time, a gap between writes, and no request while it is limited.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { valueAt } from '../engine/manifest.js';
import { count } from '../report/text.js';

const REQUEST_TIMEOUT_MS = 60_000;
const MAX_ATTEMPTS = 5;

/** A limit lasts an hour at most. */
const MAX_WAIT_SECONDS = 3700;

/** The last phrase is how GitHub refuses many new pull requests in a row, with status 422. */
export const RATE_LIMIT_WORDS = /rate[ _]limit|abuse detection|submitted too quickly/i;

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

export interface Pacing {
  hostName: string;
  writeGapMs: number;
  onWait(notice: string): void;
}

/** How long the host asks for before the next request. Its own clock counts, as ours may differ. */
function secondsAskedBy(headers: Headers): number | undefined {
  const retryAfter = headers.get('retry-after') ?? '';
  if (/^\d+$/.test(retryAfter)) return Number(retryAfter);
  // GitHub's names start with `x-`, and GitLab's do not.
  const limit = (name: string): string | null => headers.get(`x-ratelimit-${name}`) ?? headers.get(`ratelimit-${name}`);
  const until = Date.parse(retryAfter) || (limit('remaining') === '0' ? Number(limit('reset')) * 1000 : 0);
  if (!until) return undefined;
  const now = Date.parse(headers.get('date') ?? '') || Date.now();
  return Math.max(0, Math.ceil((until - now) / 1000)) + 1;
}

/** A 403 can also mean that the token lacks a permission, and a 422 that the request is wrong. */
async function isLimited(url: string, response: Response): Promise<boolean> {
  const { status, headers } = response;
  if (status === 429 || (status === 403 && headers.has('retry-after'))) return true;
  if (status === 403 || status === 422) return RATE_LIMIT_WORDS.test(await response.clone().text());
  if (status !== 200 || !url.endsWith('/graphql')) return false;
  // GraphQL reports its errors with status 200.
  return RATE_LIMIT_WORDS.test(JSON.stringify(valueAt(await response.clone().json(), 'errors') ?? ''));
}

/** A `fetch` that all of a run's requests to one host share. */
export function pacedFetch({ hostName, writeGapMs, onWait }: Pacing): Fetch {
  const inTurn = pLimit(1);
  let [quietUntil, lastWrite] = [0, -Infinity];

  async function send(url: string, init: RequestInit): Promise<Response> {
    const isWrite = init.method !== 'GET';
    const seconds = Math.ceil((quietUntil - performance.now()) / 1000);
    if (seconds > 0) onWait(`${hostName}'s rate limit is reached. Waiting ${count(seconds, 'second')}.`);
    await sleep(Math.max(0, Math.max(quietUntil, isWrite ? lastWrite + writeGapMs : 0) - performance.now()));
    const response = await fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
    if (isWrite) lastWrite = performance.now();
    return response;
  }

  return (url, init) =>
    inTurn(async () => {
      for (let attempt = 1; ; attempt++) {
        const response = await send(url, init);
        const mustRepeat = await isLimited(url, response);
        const seconds = secondsAskedBy(response.headers) ?? (mustRepeat ? 60 * 2 ** (attempt - 1) : 0);
        quietUntil = performance.now() + Math.min(seconds, MAX_WAIT_SECONDS) * 1000;
        if (!mustRepeat || attempt === MAX_ATTEMPTS) return response;
        await response.body?.cancel();
      }
    });
}
