// Which GitHub we talk to, and as whom.
import { MigrationError } from '../engine/errors.js';
import type { Login } from '../git/remote.js';
import { takeToken } from '../git/token.js';

/** `origin` is where its repositories are cloned from. */
export interface Host extends Login {
  apiUrl: string;
}

export const PUBLIC_API_URL = 'https://api.github.com';

export function hostOf(givenApiUrl: string, token: string | undefined): Host {
  const url = URL.canParse(givenApiUrl) ? new URL(givenApiUrl) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search)
    throw new MigrationError('GITHUB_API_URL has to be a plain URL, as in https://github.example.com/api/v3.');
  const path = url.pathname.replace(/\/+$/, '');
  // GitHub's own services have the API at `api.<host>`, and an Enterprise Server has it at `<host>/api/v3`.
  const origin = path === '' ? url.origin.replace('://api.', '://') : url.origin;
  return { apiUrl: url.origin + path, origin, token };
}

/** Call it before any other program is started, as it takes the token out of the environment. */
export const hostFromEnvironment = (): Host =>
  hostOf(process.env['GITHUB_API_URL']?.trim() || PUBLIC_API_URL, takeToken());

export const isHostname = ({ origin }: Host, hostname: string): boolean =>
  ['', 'www.', 'ssh.'].some((prefix) => hostname === prefix + new URL(origin).hostname);

/** Whether it reads `owner/name`. */
export const isFullName = (text: string): boolean => /^[a-z\d][\w-]*\/(?!\.\.?$)[\w.-]+$/i.test(text);
