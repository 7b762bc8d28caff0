import { PassThrough, type Readable } from 'node:stream';
import type { Transport } from '@modelcontextprotocol/server';

/** `serveStdio` replaces a transport's hooks. With this, those that are set run first. It can go when none is. */
export function keepHooks(transport: Transport): Transport {
  const { onmessage, onerror, onclose } = transport;
  const served: Transport = {
    start: () => transport.start(),
    send: (message, options) => transport.send(message, options),
    close: () => transport.close(),
  };
  const hooks: Partial<Transport> = {
    onmessage(message, extra) {
      onmessage?.(message, extra);
      served.onmessage?.(message, extra);
    },
    onerror(error) {
      onerror?.(error);
      served.onerror?.(error);
    },
    onclose() {
      onclose?.();
      served.onclose?.();
    },
  };
  Object.assign(transport, hooks);
  return served;
}

// @short
/** The SDK drops running requests when its input ends. This can go when no script pipes requests to the server. */
export function stdinWithoutEnd(): Readable {
  const input = new PassThrough();
  // The transport pauses its input when it closes, so that the process can end.
  input.once('pause', () => process.stdin.unpipe(input));
  return process.stdin.pipe(input, { end: false });
}
