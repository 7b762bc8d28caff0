import type { McpHttpHandler, WebStandardStreamableHTTPServerTransportOptions } from '@modelcontextprotocol/server';

/** Puts a transport's checks of `Host` and `Origin` before a handler. The SDK's own middleware ignores the port. */
export function checkHosts(
  handler: Pick<McpHttpHandler, 'fetch'>,
  options: WebStandardStreamableHTTPServerTransportOptions,
): Pick<McpHttpHandler, 'fetch'> {
  const { enableDnsRebindingProtection, allowedHosts, allowedOrigins } = options as {
    enableDnsRebindingProtection?: boolean;
    allowedHosts?: string[];
    allowedOrigins?: string[];
  };
  return {
    async fetch(request, extra) {
      const [host, origin] = [request.headers.get('host'), request.headers.get('origin')];
      const isWrongHost = allowedHosts?.length && !allowedHosts.includes(host ?? '');
      const isWrongOrigin = allowedOrigins?.length && origin && !allowedOrigins.includes(origin);
      if (!enableDnsRebindingProtection || !(isWrongHost || isWrongOrigin)) return handler.fetch(request, extra);
      const message = isWrongHost ? `Invalid Host header: ${String(host)}` : `Invalid Origin header: ${String(origin)}`;
      const error = JSON.stringify({ code: -32_000, message });
      const body = `{"jsonrpc":"2.0","error":${error},"id":null}`;
      return new Response(body, { status: 403, headers: { 'content-type': 'application/json' } });
    },
  };
}
