import type { McpServer } from '@modelcontextprotocol/server';
import { refuseNewClients, type RequestNames } from './refusal.js';

/** Refuses these requests when they come with no session. Their state would be shared by all callers, or forgotten. */
export function requireSession<Instance extends McpServer | McpServer['server']>(
  server: Instance,
  needs: RequestNames,
): Instance {
  const reason = 'keeps state in a session, and this request has none';
  return refuseNewClients(server, needs, reason, (context) => context.http && !context.sessionId);
}
