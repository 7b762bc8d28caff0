import type { McpServer } from '@modelcontextprotocol/server';
import { plainRequestInfo } from './context.js';
import { lowLevel } from './low-level.js';

/** `trackMCP` tells users apart by the headers and the token of a call, and looks for them where SDK v1 had them. */
export function withCallerInfo<Instance extends McpServer | McpServer['server']>(server: Instance): Instance {
  // A test's stand-in for the server has no middleware.
  const protocol = lowLevel(server) as Partial<McpServer['server']> | undefined;
  protocol?.use?.('tools/call', (request, context, next) =>
    next(
      request,
      Object.assign(context, { requestInfo: plainRequestInfo(context.http?.req), authInfo: context.http?.authInfo }),
    ),
  );
  return server;
}
