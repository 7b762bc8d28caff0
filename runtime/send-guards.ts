/** What the guards read of a server, or of a test's fake. */
export interface GuardedServer {
  server?: GuardedServer;
  transport?: unknown;
  getNegotiatedProtocolVersion?: () => string | undefined;
}

// @short
/** Whether a server's client speaks 2026-07-28. It can go with the last older client. A test's fake has no client. */
export function hasModernClient(server: unknown): boolean {
  const given = server as GuardedServer | undefined;
  return ((given?.server ?? given)?.getNegotiatedProtocolVersion?.() ?? '') >= '2026-07-28';
}

// @short
/** The server, unless its client speaks 2026-07-28 and so takes logs only through the `ctx.mcpReq.log` of a request. */
export function unlessModern<T>(server: T): T | undefined {
  return hasModernClient(server) ? undefined : server;
}

// @short
/** The server, unless it was built for one HTTP request and has no connection, so that sending would throw. */
export function ifConnected<T>(server: T): T | undefined {
  const given = server as GuardedServer | undefined;
  const protocol = given?.server ?? given;
  // A test's fake has no protocol version, and a session's server fails as it did.
  if (!protocol?.getNegotiatedProtocolVersion || protocol.transport) return server;
  return (protocol.getNegotiatedProtocolVersion() ?? '2026-07-28') < '2026-07-28' ? server : undefined;
}
