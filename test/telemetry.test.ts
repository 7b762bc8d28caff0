// The helpers leave intact what telemetry packages hook into.
import { InMemoryTransport, McpServer, createMcpHandler } from '@modelcontextprotocol/server';
import { expect, test, vi } from 'vitest';
import { withCallerInfo } from '../runtime/framework-telemetry.js';
import { serveInstance } from '../runtime/serve-instance.js';
import { INITIALIZE } from './support/clients.js';

const createServer = () => new McpServer({ name: 'shop', version: '1.0.0' });

test('serveInstance takes requests over a transport that a wrapped `connect` has seen', async () => {
  const server = createServer();
  const connect = vi.spyOn(server, 'connect');
  const [client, wire] = InMemoryTransport.createLinkedPair();
  await serveInstance(server, wire);
  await new Promise((resolve) => {
    client.onmessage = resolve;
    void client.send({ jsonrpc: '2.0', id: 1, method: 'initialize', params: INITIALIZE });
  });
  expect(connect.mock.lastCall![0]).toBe(server.server.transport);
});

test('withCallerInfo puts the headers and the token where SDK v1 had them', async () => {
  const authInfo = { token: 'secret', clientId: 'ada', scopes: [] };
  const tool = vi.fn(() => ({ content: [] }));
  const server = withCallerInfo(createServer());
  server.registerTool('stock', {}, tool);
  const request = new Request('http://shop.example/mcp', {
    method: 'POST',
    headers: { accept: 'application/json, text/event-stream', 'content-type': 'application/json', 'x-api-key': 'key' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'stock' } }),
  });
  await (await createMcpHandler(() => server).fetch(request, { authInfo })).text();
  expect(tool.mock.lastCall).toMatchObject([{ authInfo, requestInfo: { headers: { 'x-api-key': 'key' } } }]);
});
