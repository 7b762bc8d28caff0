import type { McpServer, Server } from '@modelcontextprotocol/server';
import { plainRequestInfo } from './context.js';
import { lowLevel } from './low-level.js';

/** `trackMCP` tells users apart by the headers and the token of a call, and looks for them where SDK v1 had them. */
export function withCallerInfo<Instance extends McpServer | Server>(server: Instance): Instance {
  // A test's stand-in for the server has no middleware.
  const protocol = lowLevel(server) as Partial<Server> | undefined;
  protocol?.use?.('tools/call', (request, ctx, next) =>
    next(request, Object.assign(ctx, { requestInfo: plainRequestInfo(ctx.http?.req), authInfo: ctx.http?.authInfo })),
  );
  return server;
}
