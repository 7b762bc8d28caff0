import { setImmediate } from 'node:timers/promises';
import { InMemoryTransport, Server } from '@modelcontextprotocol/server';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { afterListen, onListen, reportListens } from '../runtime/listen-stdio.js';
import { serveInstance } from '../runtime/serve-instance.js';
import { ENVELOPE } from './support/clients.js';

const URIS = ['a://1', 'a://2', 'a://3', 'a://secret'];
const step = fc.record({ action: fc.oneof(fc.subarray(URIS), fc.nat(5)), pauses: fc.boolean() });

test("whatever a client listens to and cancels, the server's handlers end up holding what is open and allowed", () =>
  fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 10 }), async (steps) => {
      const server = new Server({ name: 'news', version: '1' }, { capabilities: { resources: { subscribe: true } } });
      const held: string[] = [];
      onListen(async ({ params: { uri } }) => {
        await Promise.resolve();
        if (uri === 'a://secret') throw new Error('Not for you');
        held.push(uri);
      }, server);
      afterListen(({ params: { uri } }) => held.splice(held.indexOf(uri), 1), server);
      const [client, wire] = InMemoryTransport.createLinkedPair();
      const heard: string[] = [];
      client.onmessage = ({ params }) => {
        if (params?.uri) heard.push(`${params._meta['io.modelcontextprotocol/subscriptionId']} ${params.uri}`);
      };
      await serveInstance(server, wire, {}, { listen: reportListens });

      const open = new Map<number, string[]>();
      for (const [id, { action, pauses }] of steps.entries()) {
        if (Array.isArray(action))
          open.set(
            id,
            action.filter((uri) => uri !== 'a://secret'),
          );
        else open.delete(action);
        void client.send(
          Array.isArray(action)
            ? {
                jsonrpc: '2.0',
                id,
                method: 'subscriptions/listen',
                params: { _meta: ENVELOPE, notifications: { resourceSubscriptions: action } },
              }
            : { jsonrpc: '2.0', method: 'notifications/cancelled', params: { _meta: ENVELOPE, requestId: action } },
        );
        if (pauses) await setImmediate();
      }
      await setImmediate();
      expect(held.sort()).toEqual([...new Set([...open.values()].flat())].sort());
      if (steps.length > 0) for (const uri of URIS) await server.sendResourceUpdated({ uri });
      await setImmediate();
      expect(heard.sort()).toEqual([...open].flatMap(([id, uris]) => uris.map((uri) => `${id} ${uri}`)).sort());
    }),
    { seed: 5, numRuns: 200 },
  ));
