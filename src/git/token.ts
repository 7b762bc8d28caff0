// The tokens for GitHub and GitLab, kept away from every program but those that need them.
import { MigrationError } from '../engine/errors.js';

export interface Tokens {
  github?: string | undefined;
  gitlab?: string | undefined;
  /** The one that GitLab CI gives each job. We never send it. */
  gitlabJob?: string | undefined;
}

/** Other tools read the same kinds of token from these. */
const OTHER_VARIABLES = [
  'GH_TOKEN',
  'GITHUB_ENTERPRISE_TOKEN',
  'GH_ENTERPRISE_TOKEN',
  'GL_TOKEN',
  'GITLAB_ACCESS_TOKEN',
  'GITLAB_PRIVATE_TOKEN',
];

/** Anything shorter is a placeholder, and could be a part of any path. */
const MIN_LENGTH = 8;

/** The token itself, and its Base64 forms in the `Authorization` header that git sends. */
const formsOf = (token: string | undefined): string[] =>
  token === undefined || token.length < MIN_LENGTH
    ? []
    : [token, ...['x-access-token', 'oauth2'].map((user) => Buffer.from(`${user}:${token}`).toString('base64'))];

export const concealTokens = (text: string, tokens: readonly (string | undefined)[]): string =>
  tokens.flatMap(formsOf).reduce((concealed, form) => concealed.replaceAll(form, '[redacted]'), text);

/** Reads the tokens and takes them out of our environment, with their copies, so that no child process inherits them. */
export function takeTokens(): Tokens {
  const variables = ['GITHUB_TOKEN', 'GITLAB_TOKEN', 'CI_JOB_TOKEN'];
  const tokens = variables.map((name) => process.env[name]?.trim() || undefined);
  for (const [name, value = ''] of Object.entries(process.env)) {
    if ([...variables, ...OTHER_VARIABLES].includes(name) || tokens.includes(value.trim())) delete process.env[name];
    else if (concealTokens(value, tokens) !== value) process.env[name] = concealTokens(value, tokens);
  }
  const damaged = variables.find((_, index) => /[^!-~]/.test(tokens[index] ?? ''));
  if (damaged)
    throw new MigrationError(`${damaged} has a space or another character that no token has. Copy it again.`);
  const [github, gitlab, gitlabJob] = tokens;
  return { github, gitlab, gitlabJob };
}
