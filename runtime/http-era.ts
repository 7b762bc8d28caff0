import { classifyInboundRequest } from '@modelcontextprotocol/server';

// @short
/** Whether a message comes from a 2026-07-28 client, which sends no `initialize` first. */
export function isModernMessage(body: unknown): boolean {
  return classifyInboundRequest({ httpMethod: 'POST', body }).kind === 'modern';
}
