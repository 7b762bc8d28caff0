import { createHash } from 'node:crypto';
import type { ServerContext } from '@modelcontextprotocol/server';

// @short
/** Tells callers apart where there is no session: by the URL, the token, cookies and the `headers` that you name. */
export function callerOf(http: ServerContext['http'], headers: readonly string[] = []): string {
  const { clientId, token, scopes, extra } = http?.authInfo ?? {};
  // A verified subject stays the same when its token is refreshed.
  const { sub } = { ...extra };
  const user = sub ? [sub, scopes] : [token, http?.req?.headers.get('authorization')];
  const others = ['cookie', ...headers].map((name) => http?.req?.headers.get(name));
  return createHash('sha256')
    .update(JSON.stringify([http?.req?.url, clientId, user, others]))
    .digest('hex');
}
