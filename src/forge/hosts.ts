// Which GitHub and which GitLab we talk to, and as whom. Only the environment says so, never a repository.
import { MigrationError } from '../engine/errors.js';
import type { Address } from '../git/address.js';
import type { Login } from '../git/remote.js';
import { takeTokens, type Tokens } from '../git/token.js';

export interface Host extends Login {
  name: 'GitHub' | 'GitLab';
  apiUrl: string;
  /** Whether it is github.com or gitlab.com. */
  isPublic: boolean;
  noun: 'pull request' | 'merge request';
  /** What a token needs in order to open one. */
  permissions: string;
  maxBodyBytes: number;
  /** Why no pull request can be opened with the token that we have. */
  tokenProblem: string | undefined;
  /** False for gitlab.com if no variable mentions GitLab. Its repositories then get only a branch. */
  isSetUp: boolean;
}

export interface Hosts {
  github: Host;
  gitlab: Host;
}

type Environment = Readonly<Record<string, string | undefined>>;

/** `GITLAB_HOST` is the one that glab reads, and GitLab CI sets the last. */
const GITLAB_URL_VARIABLES = ['GITLAB_URL', 'GITLAB_API_URL', 'GITLAB_HOST', 'CI_SERVER_URL'];

const JOB_TOKEN_PROBLEM =
  'GitLab does not let CI_JOB_TOKEN open merge requests. Set GITLAB_TOKEN to a project, group or personal access token';

function plainUrlOf(text: string, variable: string, example: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password && !url.search) return url;
  throw new MigrationError(`${variable} must be a URL with no login and no query, such as ${example}.`);
}

function gitHubIn(environment: Environment, { github: token }: Tokens): Host {
  const given = environment['GITHUB_API_URL']?.trim() || 'https://api.github.com';
  const url = plainUrlOf(given, 'GITHUB_API_URL', 'https://github.example.com/api/v3');
  const path = url.pathname.replace(/\/+$/, '');
  // GitHub's own services have the API at `api.<host>`, and an Enterprise Server has it at `<host>/api/v3`.
  const baseUrl = path === '' ? url.origin.replace('://api.', '://') : url.origin;
  const permissions = 'write access to contents and pull requests';
  return {
    name: 'GitHub',
    baseUrl,
    apiUrl: url.origin + path,
    isPublic: baseUrl === 'https://github.com',
    token,
    tokenVariable: 'GITHUB_TOKEN',
    username: 'x-access-token',
    noun: 'pull request',
    permissions,
    maxBodyBytes: 65_536,
    tokenProblem: token === undefined ? `Set GITHUB_TOKEN to a token with ${permissions}.` : undefined,
    isSetUp: true,
  };
}

function gitLabIn(environment: Environment, { gitlab, gitlabJob }: Tokens): Host {
  const variable = GITLAB_URL_VARIABLES.find((name) => environment[name]?.trim());
  const given = variable === undefined ? 'gitlab.com' : environment[variable]!.trim();
  const url = plainUrlOf(given.includes('://') ? given : `https://${given}`, variable!, 'https://gitlab.example.com');
  const baseUrl = url.origin + url.pathname.replace(/(\/api\/v4)?\/*$/, '');
  const hasOnlyJobToken =
    gitlab === undefined ? gitlabJob !== undefined : gitlab === gitlabJob || /^glcbt-/.test(gitlab);
  const token = hasOnlyJobToken ? undefined : gitlab;
  const permissions = 'the `api` scope and at least the Developer role';
  const remedy = hasOnlyJobToken ? JOB_TOKEN_PROBLEM : 'Set GITLAB_TOKEN to an access token';
  return {
    name: 'GitLab',
    baseUrl,
    apiUrl: `${baseUrl}/api/v4`,
    isPublic: baseUrl === 'https://gitlab.com',
    token,
    tokenVariable: 'GITLAB_TOKEN',
    username: 'oauth2',
    noun: 'merge request',
    permissions,
    maxBodyBytes: 1_048_576,
    tokenProblem: token === undefined ? `${remedy} with ${permissions}.` : undefined,
    isSetUp: [variable, gitlab, gitlabJob].some((sign) => sign !== undefined),
  };
}

export const hostsOf = (environment: Environment, tokens: Tokens): Hosts => ({
  github: gitHubIn(environment, tokens),
  gitlab: gitLabIn(environment, tokens),
});

/** Call it before any other program is started, as it takes the tokens out of the environment. */
export const hostsFromEnvironment = (): Hosts => hostsOf(process.env, takeTokens());

/** Whether it reads `owner/name`. On GitLab, subgroups may stand between the two. */
export const isFullNameOn = ({ name }: Host, text: string): boolean =>
  (name === 'GitHub' ? /^[a-z\d][\w-]*\/(?!\.\.?$)[\w.-]+$/i : /^\w[\w.-]*(\/(?!\.\.?(\/|$)|-\/)[\w.-]+)+$/).test(text);

/** The repository's full name, whichever host the address names. Only an HTTP address includes GitLab's base path. */
export function fullNameIn(host: Host, { scheme, path }: Address): string | undefined {
  const prefix = scheme.startsWith('http') ? new URL(`${host.baseUrl}/`).pathname.slice(1) : '';
  const name = path.slice(prefix.length);
  return path.startsWith(prefix) && isFullNameOn(host, name) ? name : undefined;
}

/** Undefined unless the address is on this host. SSH has a port of its own, so there the host name decides. */
export function fullNameOn(host: Host, address: Address): string | undefined {
  const { hostname, port } = new URL(host.baseUrl);
  const isSameName = ['', 'www.', 'ssh.', 'altssh.'].some((prefix) => address.hostname === prefix + hostname);
  const isSamePort = !address.scheme.startsWith('http') || address.port === port;
  return isSameName && isSamePort ? fullNameIn(host, address) : undefined;
}
