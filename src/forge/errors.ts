// Turns a failed call to a host's API into a message that says what to do.
import { MigrationError } from '../engine/errors.js';
import { concealTokens } from '../git/token.js';
import type { Host } from './hosts.js';
import { RATE_LIMIT_WORDS } from './pacing.js';

export class ForgeError extends MigrationError {
  constructor(
    message: string,
    readonly status?: number | undefined,
  ) {
    super(message);
  }
}

export const isRefusedWith = (error: unknown, words: RegExp): boolean =>
  error instanceof ForgeError && [409, 422].includes(error.status ?? 0) && words.test(error.message);

export interface Failure {
  status: number | undefined;
  words: string;
}

/** `purpose` completes "GitHub could not ...". */
export type Caller = <Result>(purpose: string, request: () => Promise<Result>) => Promise<Result>;

const MAX_WORDS_LENGTH = 500;

function adviceOn({ tokenVariable, permissions }: Host, { status, words }: Failure): string {
  if (status === 429 || RATE_LIMIT_WORDS.test(words)) return ' This is a rate limit, so run the command again later.';
  if (status === 401) return ` Check ${tokenVariable}: it is wrong or has expired.`;
  if (status === 403) return ` The token needs ${permissions}.`;
  return status === 404 ? ` Either it does not exist, or ${tokenVariable} may not see it.` : '';
}

export function callerFor(host: Host, readFailure: (error: unknown) => Failure): Caller {
  // After a 401, asking again could get the user's address blocked.
  let unauthorized: ForgeError | undefined;
  return async (purpose, request) => {
    if (unauthorized) throw unauthorized;
    try {
      return await request();
    } catch (error) {
      const failure = readFailure(error);
      const words = concealTokens(failure.words, [host.token]).replace(/\.$/, '').slice(0, MAX_WORDS_LENGTH);
      const cause = failure.status === undefined ? words : `${failure.status} ${words}`;
      const message = `${host.name} could not ${purpose} (${cause}).${adviceOn(host, failure)}`;
      if (failure.status === 401) unauthorized = new ForgeError(message, 401);
      throw new ForgeError(message, failure.status);
    }
  };
}
