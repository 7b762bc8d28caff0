import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Server as NetServer } from 'node:net';

// @short
/** Ends each `subscriptions/listen` once the listener closes, which would wait for them. Calls in flight are left to finish. */
export function endListensOnClose<T extends NetServer>(listener: T): T {
  return listener.on('request', (request: IncomingMessage, response: ServerResponse) => {
    if (request.headers['mcp-method'] !== 'subscriptions/listen') return;
    // A listener has no event for the start of its closing.
    const timer = setInterval(() => listener.listening || response.destroy(), 500).unref();
    response.on('close', () => {
      clearInterval(timer);
    });
  });
}
