import type { ServerContext } from '@modelcontextprotocol/server';

// @short
/** Whether a 2026-07-28 client made the request. A test may pass a context of its own making, or none. */
export function hasEnvelope(
  context: Partial<ServerContext> | undefined,
): context is ServerContext & { mcpReq: { envelope: object } } {
  return context?.mcpReq?.envelope !== undefined;
}
