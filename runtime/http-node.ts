import type { IncomingMessage } from 'node:http';
import { classifyInboundRequest } from '@modelcontextprotocol/server';

// @short
/** The SDK's `isLegacyRequest` for a request of Node's. It never throws, and with no parsed body it goes by the header. */
export function isLegacyNodeRequest(
  { method = 'GET', headers }: Pick<IncomingMessage, 'method' | 'headers'>,
  body?: unknown,
): boolean {
  const version = headers['mcp-protocol-version']?.toString() ?? '';
  if (body === undefined) return !/^\d{4}-/.test(version) || version < '2026-07-28';
  const request = { httpMethod: method, body, ...(version && { protocolVersionHeader: version }) };
  return classifyInboundRequest(request).kind === 'legacy';
}
