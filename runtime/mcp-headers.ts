// @short
/** The headers that a 2026-07-28 request must keep. It can go once all of a request's headers are passed on. */
export function mcpHeadersOf(headers: object | null | undefined): Record<string, string> {
  const entries: [string, unknown][] =
    headers && Symbol.iterator in headers
      ? [...(headers as Iterable<[string, string]>)]
      : Object.entries(headers ?? {});
  const kept = entries.filter(([name]) => /^mcp-(protocol-version|method|name|param-.+)$/i.test(name));
  return Object.fromEntries(kept.map(([name, value]) => [name.toLowerCase(), String(value)]));
}
