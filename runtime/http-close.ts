import type { McpServer, Transport } from '@modelcontextprotocol/server';
import { lowLevel } from './low-level.js';

/**
 * Runs the `onclose` of a request's server, and of the transport that was made with it, once the request is over.
 * The SDK does not for a server that it never connects, as when it refuses the request.
 */
export function withCloseHooks<Given extends unknown[], Answer>(
  serve: (...given: Given) => Promise<Answer>,
  server: McpServer | McpServer['server'],
  transport?: Pick<Transport, 'close'>,
): (...given: Given) => Promise<Answer> {
  const protocol = lowLevel(server);
  const { onclose } = protocol;
  let isClosed = false;
  const close = (): void => {
    if (isClosed) return;
    isClosed = true;
    onclose?.();
    void transport?.close();
  };
  Object.assign(protocol, { onclose: close });
  return (...given) =>
    serve(...given).finally(() => {
      if (!protocol.transport) protocol.onclose?.();
    });
}
