// The memory of a migrated Express server, over many tool calls from clients of both eras.
import { Client as NewClient, StreamableHTTPClientTransport as NewTransport } from '@modelcontextprotocol/client';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as OldTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { setMaxListeners } from 'node:events';
import { URL } from 'node:url';
import { VARIANTS, withMigratedShop } from './migrated-shop.js';

const [ROUNDS, CALLS_PER_ROUND, CLIENTS_PER_ERA] = [5, 4000, 4];
/** 100 bytes for each request after the first round. */
const MAX_GROWTH = 100 * (ROUNDS - 1) * CALLS_PER_ROUND;

// A client's requests share one abort signal, until they are collected.
setMaxListeners(0);

async function connectClients(url) {
  const info = { name: 'bench', version: '1.0.0' };
  const pairs = Array.from({ length: CLIENTS_PER_ERA }).flatMap(() => [
    [new OldClient(info), new OldTransport(new URL(url))],
    [new NewClient(info, { versionNegotiation: { mode: { pin: '2026-07-28' } } }), new NewTransport(new URL(url))],
  ]);
  for (const [client, transport] of pairs) await client.connect(transport);
  return pairs.map(([client]) => client);
}

async function callRepeatedly(client, times) {
  for (let call = 0; call < times; call++) {
    const { content } = await client.callTool({ name: 'price', arguments: { item: 'tea' } });
    if (content[0].text !== 'tea: 3') throw new Error(`Wrong answer: ${content[0].text}`);
  }
}

for (const [variant, options] of Object.entries(VARIANTS)) {
  const heaps = await withMigratedShop(options, async (url, memory) => {
    const clients = await connectClients(url);
    const found = [];
    for (let round = 0; round < ROUNDS; round++) {
      await Promise.all(clients.map((client) => callRepeatedly(client, CALLS_PER_ROUND / clients.length)));
      found.push((await memory()).heapUsed);
    }
    await Promise.all(clients.map((client) => client.close()));
    return found;
  });
  const isFlat = heaps.at(-1) - heaps[0] < MAX_GROWTH;
  const sizes = heaps.map((bytes) => (bytes / 2 ** 20).toFixed(1)).join(', ');
  console.log(`${variant}: ${sizes} MiB of heap after each ${CALLS_PER_ROUND} requests. ${isFlat ? 'Flat' : 'Grows'}.`);
  if (!isFlat) process.exitCode = 1;
}
