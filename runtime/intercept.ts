import type { Server } from '@modelcontextprotocol/server';

/** The requests that can be answered with a question. */
export const CALL_METHODS = ['tools/call', 'prompts/get', 'resources/read'] as const;

export const speaksNewEra = (server: Server): boolean => (server.getNegotiatedProtocolVersion() ?? '') >= '2026-07-28';
