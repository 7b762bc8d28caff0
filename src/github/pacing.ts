// GitHub's rules for a client: one request at a time, a second between writes, and silence while it is limited.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { count } from '../report/text.js';

const WRITE_GAP_MS = 1000;
const REQUEST_TIMEOUT_MS = 60_000;
const MAX_ATTEMPTS = 5;

/** A limit lasts an hour at most. */
const MAX_WAIT_SECONDS = 3700;

/** How long GitHub asks for before the next request. Its own clock counts, as ours may differ. */
function secondsAskedBy(headers: Headers): number | undefined {
  const retryAfter = headers.get('retry-after') ?? '';
  if (/^\d+$/.test(retryAfter)) return Number(retryAfter);
  if (headers.get('x-ratelimit-remaining') !== '0') return undefined;
  const now = Date.parse(headers.get('date') ?? '') || Date.now();
  return Math.max(0, Math.ceil(Number(headers.get('x-ratelimit-reset')) - now / 1000) || 0) + 1;
}

/** A 403 can also mean that the token lacks a permission. */
const isLimited = async (response: Response): Promise<boolean> =>
  response.status === 429 ||
  (response.status === 403 &&
    (response.headers.has('retry-after') || /rate limit|abuse/i.test(await response.clone().text())));

/** A `fetch` that all of a run's requests share. */
export function pacedFetch(onWait: (notice: string) => void): (url: string, init: RequestInit) => Promise<Response> {
  const inTurn = pLimit(1);
  let [quietUntil, lastWrite] = [0, -Infinity];

  async function send(url: string, init: RequestInit): Promise<Response> {
    const isWrite = init.method !== 'GET';
    const seconds = Math.ceil((quietUntil - performance.now()) / 1000);
    if (seconds > 0) onWait(`GitHub's rate limit is reached. Waiting ${count(seconds, 'second')}.`);
    await sleep(Math.max(0, Math.max(quietUntil, isWrite ? lastWrite + WRITE_GAP_MS : 0) - performance.now()));
    const response = await fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
    if (isWrite) lastWrite = performance.now();
    return response;
  }

  return (url, init) =>
    inTurn(async () => {
      for (let attempt = 1; ; attempt++) {
        const response = await send(url, init);
        const mustRepeat = await isLimited(response);
        const seconds = secondsAskedBy(response.headers) ?? (mustRepeat ? 60 * 2 ** (attempt - 1) : 0);
        quietUntil = performance.now() + Math.min(seconds, MAX_WAIT_SECONDS) * 1000;
        if (!mustRepeat || attempt === MAX_ATTEMPTS) return response;
        await response.body?.cancel();
      }
    });
}
