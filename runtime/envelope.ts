import type { ServerContext } from '@modelcontextprotocol/server';

// @short
/** Whether a 2026-07-28 client made the request. A test may pass a context of its own making, or none. */
export function hasEnvelope(
  ctx: Partial<ServerContext> | undefined,
): ctx is ServerContext & { mcpReq: { envelope: object } } {
  return ctx?.mcpReq?.envelope !== undefined;
}
