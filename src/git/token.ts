// The GitHub token, kept away from every program but those that need it.
import { MigrationError } from '../engine/errors.js';

/** Other tools read the same kind of token from these. */
const TOKEN_VARIABLES = ['GITHUB_TOKEN', 'GH_TOKEN', 'GITHUB_ENTERPRISE_TOKEN', 'GH_ENTERPRISE_TOKEN'];

/** Anything shorter is a placeholder, and could be a part of any path. */
const MIN_LENGTH = 8;

const formsOf = (token: string | undefined): string[] =>
  token === undefined || token.length < MIN_LENGTH
    ? []
    : [token, Buffer.from(`x-access-token:${token}`).toString('base64')];

export const concealToken = (text: string, token: string | undefined): string =>
  formsOf(token).reduce((concealed, form) => concealed.replaceAll(form, '[redacted]'), text);

/** Reads the token and takes it out of our environment, with its copies, so that no child process inherits it. */
export function takeToken(): string | undefined {
  const token = process.env['GITHUB_TOKEN']?.trim() || undefined;
  for (const [name, value = ''] of Object.entries(process.env)) {
    if (TOKEN_VARIABLES.includes(name) || value.trim() === token) delete process.env[name];
    else if (concealToken(value, token) !== value) process.env[name] = concealToken(value, token);
  }
  if (token !== undefined && !/^[!-~]+$/.test(token))
    throw new MigrationError('GITHUB_TOKEN has a space or another character that no token has. Copy it again.');
  return token;
}
