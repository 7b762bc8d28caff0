import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';
import { fromZod3 } from './mcp-compat.js';

const say = (text: string) => ({ content: [{ type: 'text' as const, text }] });
const city = z.string().describe('A city');

serveStdio(() => {
  const server = new McpServer({ name: 'shop', version: '1.0.0' });
  server.registerTool('adapted', { inputSchema: fromZod3({ word: z.string() }) }, ({ word }) => say(word));
  server.registerTool('effect', { inputSchema: z.object({ word: z.string() }).refine(Boolean) }, ({ word }) =>
    say(word),
  );
  server.registerTool('raw', { inputSchema: { word: z.string() } }, ({ word }) => say(word));
  server.registerPrompt('trip', { argsSchema: { from: city, to: city } }, ({ to }) => ({
    messages: [],
    description: to,
  }));
  return server;
});
