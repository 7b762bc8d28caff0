// The helpers make a handler for each request, so they have to count the listens themselves.
import { InMemoryServerEventBus, Server, createMcpHandler } from '@modelcontextprotocol/server';
import { expect, test } from 'vitest';
import { createCallerHandler } from '../runtime/changes.js';
import { createListenHandler } from '../runtime/listen-http.js';
import { ENVELOPE, REVISION } from './support/clients.js';

const build = () => new Server({ name: 'news', version: '1' }, { capabilities: { tools: { listChanged: true } } });

test.each([createListenHandler, createCallerHandler])('%o refuses a listen too many, until one ends', async (make) => {
  const handler = make(build, { bus: new InMemoryServerEventBus(), create: createMcpHandler, maxSubscriptions: 2 });
  const method = 'subscriptions/listen';
  const params = { _meta: ENVELOPE, notifications: { toolsListChanged: true } };
  const listen = () =>
    handler.fetch(
      new Request('http://localhost/mcp', {
        method: 'POST',
        headers: {
          accept: 'application/json, text/event-stream',
          'content-type': 'application/json',
          'mcp-method': method,
          'mcp-protocol-version': REVISION,
        },
        body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
      }),
    );
  const open = [await listen(), await listen()];
  expect((await (await listen()).json()).error.message).toBe('Subscription limit reached');
  await open.shift()!.body!.cancel();
  open.push(await listen());
  expect(open.map(({ headers }) => headers.get('content-type'))).toEqual(['text/event-stream', 'text/event-stream']);
  await Promise.all(open.map(({ body }) => body!.cancel()));
});
