// Finds out whether a command serves on stdio or on the port that it is given.
import { once } from 'node:events';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { HttpServer, isListening } from './http-server.js';
import type { Command } from '../engine/processes.js';
import { StdioServer } from './stdio-server.js';
import type { Target } from './verify.js';
import { INITIALIZE, ask, isResponse } from './wire.js';

/** A server on stdio may open a port as well, a moment earlier. */
const STDIO_GRACE_MS = 1000;

async function freePort(): Promise<number> {
  const holder = net.createServer().listen(0, '127.0.0.1');
  await once(holder, 'listening');
  const { port } = holder.address() as net.AddressInfo;
  await once(holder.close(), 'close');
  return port;
}

export async function locate(given: Target & { command: Command }): Promise<Target> {
  if (given.urls.length > 0) return given;
  const { timeoutMs } = given;
  const port = await freePort();
  const target = { ...given, command: { ...given.command, env: { ...given.command.env, PORT: String(port) } } };
  const urls = [new URL(`http://localhost:${port}/mcp`)];
  const stdio = new StdioServer(target.command, timeoutMs);
  const http = new HttpServer({ ...given, urls }, timeoutMs);
  try {
    const exchange = (await stdio.wire()).open(INITIALIZE);
    const isSilent = (): boolean => exchange.ending === undefined && !exchange.messages.some(isResponse);
    const deadline = Date.now() + timeoutMs;
    while (!(await isListening(urls[0]!))) {
      if (!isSilent() || Date.now() > deadline) return target;
      await sleep(50);
    }
    if (await exchange.first(isResponse, STDIO_GRACE_MS)) return target;
    const { status } = await ask(await http.wire(), { method: 'server/discover' });
    // A server with only HTTP+SSE gets `/mcp` from the migration.
    return { ...target, urls, sseUrl: status === 404 ? new URL('/sse', urls[0]) : undefined };
  } finally {
    await Promise.all([stdio.stop(), http.stop()]);
  }
}
