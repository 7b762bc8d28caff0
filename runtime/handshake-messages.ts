import {
  PROTOCOL_VERSION_META_KEY,
  isJSONRPCRequest,
  type JSONRPCMessage,
  type MessageExtraInfo,
} from '@modelcontextprotocol/server';
import { initializeRequestFor } from './initialize.js';

/** Before a 2026-07-28 client's first request, shows `listener` the handshake that an older client would have sent. */
export function withHandshakeMessages(
  listener: (message: JSONRPCMessage, extra?: MessageExtraInfo) => unknown,
): (message: JSONRPCMessage, extra?: MessageExtraInfo) => void {
  let hasStarted = false;
  return (message, extra) => {
    if (!hasStarted && isJSONRPCRequest(message) && message.method !== 'server/discover') {
      const meta: Record<string, unknown> = { ...message.params?._meta };
      hasStarted = message.method === 'initialize' || PROTOCOL_VERSION_META_KEY in meta;
      if (hasStarted && message.method !== 'initialize') {
        listener({ jsonrpc: '2.0', id: 'handshake', ...initializeRequestFor(meta) }, extra);
        listener({ jsonrpc: '2.0', method: 'notifications/initialized' }, extra);
      }
    }
    listener(message, extra);
  };
}
