import type { McpHttpHandler } from '@modelcontextprotocol/server';

/** Puts a transport's checks of `Host` and `Origin` before a handler. The SDK's own middleware ignores the port. */
export function checkHosts(handler: Pick<McpHttpHandler, 'fetch'>, options: object): Pick<McpHttpHandler, 'fetch'> {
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
      const body = `{"jsonrpc":"2.0","error":${JSON.stringify({ code: -32_000, message })},"id":null}`;
      return new Response(body, { status: 403, headers: { 'content-type': 'application/json' } });
    },
  };
}
