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

export const isRefusedWith = (error: unknown, pattern: RegExp): boolean =>
  error instanceof ForgeError && [409, 422].includes(error.status ?? 0) && pattern.test(error.message);

export interface ApiFailure {
  status: number | undefined;
  detail: string;
}

/** `purpose` completes "GitHub could not ...". */
export type ApiCaller = <Result>(purpose: string, request: () => Promise<Result>) => Promise<Result>;

const MAX_DETAIL_LENGTH = 500;

function adviceOn({ tokenVariable, permissions }: Host, { status, detail }: ApiFailure): string {
  if (status === 429 || RATE_LIMIT_WORDS.test(detail)) return ' This is a rate limit, so run the command again later.';
  if (status === 401) return ` Check ${tokenVariable}: it is wrong or has expired.`;
  if (status === 403) return ` The token needs ${permissions}.`;
  return status === 404 ? ` Either it does not exist, or ${tokenVariable} may not see it.` : '';
}

export function apiCallerFor(host: Host, readFailure: (error: unknown) => ApiFailure): ApiCaller {
  // After a 401, asking again could get the user's address blocked.
  let unauthorized: ForgeError | undefined;
  return async (purpose, request) => {
    if (unauthorized) throw unauthorized;
    try {
      return await request();
    } catch (error) {
      const failure = readFailure(error);
      const detail = concealTokens(failure.detail, [host.token]).replace(/\.$/, '').slice(0, MAX_DETAIL_LENGTH);
      const cause = failure.status === undefined ? detail : `${failure.status} ${detail}`;
      const message = `${host.name} could not ${purpose} (${cause}).${adviceOn(host, failure)}`;
      if (failure.status === 401) unauthorized = new ForgeError(message, 401);
      throw new ForgeError(message, failure.status);
    }
  };
}
