// The URLs and headers that the user gives, and keeping their credentials out of all that is shown or saved.
import { unique } from '../engine/collections.js';
import { MigrationError } from '../engine/errors.js';
import { isRecord } from '../engine/manifest.js';

export interface Endpoint {
  urls: readonly URL[];
  /** Where old clients connect over HTTP+SSE, if not at the first URL. */
  sseUrl?: URL | undefined;
  headers: Readonly<Record<string, string>>;
  /** We found the URL, and the user did not give it. It is touched only while the process that we start listens there. */
  isPortOwned?: boolean;
}

export type Conceal = <Value>(value: Value) => Value;

const MASK = '[redacted]';

/** A value this long is no ordinary word, so it is masked even inside one. */
const DISTINCTIVE_LENGTH = 8;

/** No error repeats what was given. */
export function parseHeaders(lines: readonly string[]): Record<string, string> {
  const headers = new Headers();
  lines.forEach((line, index) => {
    const [, name, value] = /^([\w!#$%&'*+.^`|~-]+)\s*:\s*([!-~][\t -~]*)$/.exec(line.trim()) ?? [];
    if (name === undefined || value === undefined)
      throw new MigrationError(`--header number ${index + 1} is not "Name: value" in ASCII. Put it in quotes.`);
    headers.append(name, value);
  });
  return Object.fromEntries(headers);
}

export function parseUrl(given: string): URL {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url || !['http:', 'https:'].includes(url.protocol))
    throw new MigrationError('A URL has to start with http:// or https://, as in http://localhost:3000/mcp.');
  if (url.username || url.password) throw new MigrationError('Give credentials with --header, and not in the URL.');
  return url;
}

/** Its query can hold a key. */
export const shownUrl = ({ origin, pathname }: URL): string => origin + pathname;

/** A server repeats a credential whole, without its scheme or its cookie's name, or decoded. */
function formsOf(value: string): string[] {
  const [, scheme, token] = /^([a-z]+) +(\S+)$/i.exec(value) ?? [];
  const login = token && scheme?.toLowerCase() === 'basic' ? Buffer.from(token, 'base64').toString() : '';
  const cookies = value.split(/; */).map((pair) => /=([^=].*)/.exec(pair)?.[1] ?? '');
  return [value, token ?? '', login, login.slice(login.indexOf(':') + 1), ...cookies].flatMap((form) => [
    form,
    encodeURIComponent(form),
    JSON.stringify(form).slice(1, -1),
  ]);
}

function patternOf(secrets: readonly string[]): RegExp {
  const alternatives = unique(secrets)
    .sort((a, b) => b.length - a.length)
    .map((secret) => {
      const literal = secret.replace(/[^\w\s]/g, '\\$&');
      return secret.length < DISTINCTIVE_LENGTH ? `(?<![\\w-])${literal}(?![\\w-])` : literal;
    });
  return new RegExp(alternatives.join('|') || '(?!)', 'g');
}

export function concealerFor({ headers, urls, sseUrl }: Endpoint): Conceal {
  const queries = [...urls, sseUrl].flatMap((url) => [...(url?.searchParams.values() ?? [])]);
  const given = [...Object.values(headers), ...queries];
  const secrets = given.flatMap(formsOf).filter(({ length }) => length > 2);
  const inValues = patternOf(secrets);
  // A short value, such as `name`, would also be one of the protocol's keys.
  const inKeys = patternOf(secrets.filter(({ length }) => length >= DISTINCTIVE_LENGTH));
  const conceal = (value: unknown): unknown => {
    if (typeof value === 'string') return value.replace(inValues, MASK);
    if (Array.isArray(value)) return value.map(conceal);
    return isRecord(value)
      ? Object.fromEntries(Object.entries(value).map(([key, inner]) => [key.replace(inKeys, MASK), conceal(inner)]))
      : value;
  };
  return conceal as Conceal;
}
