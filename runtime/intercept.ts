import type { McpServer } from '@modelcontextprotocol/server';

/** The requests that can be answered with a question. */
export const CALL_METHODS = ['tools/call', 'prompts/get', 'resources/read'] as const;

export const speaksNewEra = (server: McpServer['server']): boolean =>
  ((server as { getNegotiatedProtocolVersion(): string | undefined }).getNegotiatedProtocolVersion() ?? '') >=
  '2026-07-28';
