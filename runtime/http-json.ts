import {
  WebStandardStreamableHTTPServerTransport,
  createMcpHandler,
  isLegacyRequest,
  type CreateMcpHandlerOptions,
  type McpHttpHandler,
  type McpServerFactory,
} from '@modelcontextprotocol/server';

/** `createMcpHandler`, with plain JSON for clients before 2026-07-28 too. `responseMode` does not reach those. */
export function createJsonHandler(
  factory: McpServerFactory,
  options: CreateMcpHandlerOptions = {},
): Pick<McpHttpHandler, 'fetch'> {
  const handler = createMcpHandler(factory, options);
  return {
    async fetch(request, extra) {
      const needsJson = options.responseMode === 'json' && !options.legacy && request.method === 'POST';
      if (!needsJson || !(await isLegacyRequest(request, extra?.parsedBody, options)))
        return handler.fetch(request, extra);
      const transport = new WebStandardStreamableHTTPServerTransport({ ...options, enableJsonResponse: true });
      const server = await factory({ era: 'legacy', requestInfo: request });
      await server.connect(transport);
      return transport.handleRequest(request, extra).finally(() => void transport.close());
    },
  };
}
