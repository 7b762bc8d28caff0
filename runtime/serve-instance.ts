import { McpServer, type CacheHint, type InitializeResult, type Transport } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { describeServer } from './describe-server.js';
import { lowLevel } from './low-level.js';

/**
 * Like `server.connect(wire)`, for clients of both eras. An instance can speak only one era, and a client may ask
 * `server/discover` before it settles on one. So a stand-in answers that, and `server` takes over from there.
 */
export async function serveInstance(
  server: McpServer | McpServer['server'],
  wire: Transport,
  discoverHint: CacheHint = {},
  { listen, ...options }: { legacy?: 'reject'; listen?: (server: McpServer['server'], wire: Transport) => void } = {},
): Promise<void> {
  const protocol = lowLevel(server);
  // A test's fake speaks no protocol.
  if (!(protocol as { getNegotiatedProtocolVersion?: unknown } | undefined)?.getNegotiatedProtocolVersion)
    return server.connect(wire);
  const branch = (): Transport => ({
    start: () => Promise.resolve(),
    send: (message, options) => wire.send(message, options),
    close: () => wire.close(),
  });
  const [opening, probes, requests] = [branch(), branch(), branch()];
  let description: Promise<InitializeResult> | undefined;
  let isSettled = false;

  const standIn = async (): Promise<McpServer['server']> => {
    description = describeServer(opening);
    const { serverInfo, capabilities, instructions = '' } = await description;
    const described = new McpServer(serverInfo, { instructions, cacheHints: { 'server/discover': discoverHint } })
      .server;
    described.registerCapabilities(capabilities);
    return described;
  };
  const takeOver = async (): Promise<McpServer | McpServer['server']> => {
    await Promise.allSettled([description]);
    isSettled = true;
    // Leaving the opening connection is no close for the server's own hook.
    const { onclose } = protocol;
    Object.assign(protocol, { onclose: undefined });
    opening.onclose?.();
    Object.assign(protocol, { onclose });
    // Telemetry wraps the `connect` of the outer server, which `serveStdio` knows only if it is of the same copy of the SDK.
    return server instanceof McpServer ? server : protocol;
  };

  // Connected from the start, the server can send notifications before any client has spoken.
  await server.connect(opening);
  serveStdio(standIn, { ...options, transport: probes });
  serveStdio(takeOver, { ...options, transport: requests });

  listen?.(protocol, wire);
  const { onmessage, onerror, onclose } = wire;
  const hooks: Partial<Transport> = {
    onmessage(message, extra) {
      onmessage?.(message, extra);
      const target = !isSettled && 'method' in message && message.method === 'server/discover' ? probes : requests;
      target.onmessage?.(message, extra);
    },
    onerror(error) {
      onerror?.(error);
      protocol.onerror?.(error);
    },
    onclose() {
      onclose?.();
      for (const connection of [probes, isSettled ? requests : opening]) connection.onclose?.();
    },
  };
  await Object.assign(wire, hooks).start();
}
