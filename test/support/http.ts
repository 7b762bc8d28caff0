import { spawn } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { StreamableHTTPClientTransport as NewTransport } from '@modelcontextprotocol/client';
import { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js';
import { StreamableHTTPClientTransport as OldTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ENVELOPE, INITIALIZE, REVISION, clientOf, walk } from './clients.js';

export async function freePort() {
  const probe = net.createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as net.AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

/** Runs `use` against a fresh process of a built project. */
export async function withHost<Result>(cwd: string, use: (origin: string) => Promise<Result>, env = {}) {
  const port = await freePort();
  const child = spawn(process.execPath, ['src/index.js'], {
    cwd,
    env: { ...process.env, ...env, PORT: String(port) },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let stderr = '';
  child.stderr.on('data', (chunk) => (stderr += chunk));
  try {
    for (;;) {
      if (child.exitCode !== null) throw new Error('The server exited');
      const socket = net.connect(port, '127.0.0.1');
      const isOpen = await once(socket, 'connect').then(Boolean, () => false);
      socket.destroy();
      if (isOpen) return await use(`http://127.0.0.1:${port}`);
      await sleep(30);
    }
  } catch (error) {
    (error as Error).message += `\n${stderr}`;
    throw error;
  } finally {
    child.kill('SIGKILL');
  }
}

export async function connectOver(
  era: 'old' | 'new',
  origin: string,
  { path = '/mcp', sse, headers, capabilities, fetch },
) {
  const options = { requestInit: { headers }, fetch };
  const client = clientOf(era, capabilities);
  const errors: string[] = [];
  client.onerror = ({ message }) => errors.push(message);
  const [Transport, at] = era === 'new' ? [NewTransport, path] : sse ? [SSEClientTransport, sse] : [OldTransport, path];
  const transport = new Transport(new URL(at, origin), options);
  await client.connect(transport);
  // An old client opens the stream for notifications in the background.
  if (era === 'old') await sleep(200);
  return { client, errors, hasSession: transport.sessionId !== undefined };
}

/** What a real client sees of a server. */
export async function observeOver(era: 'old' | 'new', origin: string, setting) {
  const { client, errors, hasSession } = await connectOver(era, origin, setting);
  const seen = await walk(client, setting.calls);
  if (setting.logs && era === 'old') await sleep(200);
  const ended = { ...seen, errors: [...errors], hasSession };
  await client.close();
  return ended;
}

/** One raw request: `initialize` from an old client, or `method` from a new one. `fetch` could not set `Host`. */
export async function post(era: 'old' | 'new', origin: string, { path = '/mcp', headers }, sent = {}) {
  const { method = era === 'old' ? 'initialize' : 'tools/list', padding = 0 } = sent;
  const params = { ...(era === 'old' ? INITIALIZE : { _meta: ENVELOPE }), ...sent.params };
  const request = http.request(new URL(path, origin), {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
      ...(era === 'new' && { 'mcp-protocol-version': REVISION, 'mcp-method': method }),
      ...(era === 'new' && params.name && { 'mcp-name': params.name }),
      ...headers,
      ...sent.headers,
    },
  });
  request.end(JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }) + ' '.repeat(padding));
  const [response] = await once(request, 'response');
  const json = /^(?:data: )?(\{.*)/m.exec(await text(response))?.[1];
  return { status: response.statusCode, type: response.headers['content-type'], ...(json && JSON.parse(json)) };
}
