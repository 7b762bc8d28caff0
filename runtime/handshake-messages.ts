import {
  CLIENT_CAPABILITIES_META_KEY,
  PROTOCOL_VERSION_META_KEY,
  isJSONRPCRequest,
  type JSONRPCMessage,
  type MessageExtraInfo,
} from '@modelcontextprotocol/server';
import { handshakeParamsFor } from './initialize.js';

/** Before a 2026-07-28 client's first request, shows `listener` the handshake that an older client would have sent. */
export function withHandshakeMessages(
  listener: (message: JSONRPCMessage, extra?: MessageExtraInfo) => unknown,
): (message: JSONRPCMessage, extra?: MessageExtraInfo) => void {
  let isGreeted = false;
  return (message, extra) => {
    if (!isGreeted && isJSONRPCRequest(message) && message.method !== 'server/discover') {
      const meta: Record<string, unknown> = { ...message.params?._meta };
      isGreeted = message.method === 'initialize' || PROTOCOL_VERSION_META_KEY in meta;
      if (isGreeted && message.method !== 'initialize') {
        const params = handshakeParamsFor(meta, Object(meta[CLIENT_CAPABILITIES_META_KEY]) as object);
        listener({ jsonrpc: '2.0', id: 'handshake', method: 'initialize', params }, extra);
        listener({ jsonrpc: '2.0', method: 'notifications/initialized' }, extra);
      }
    }
    listener(message, extra);
  };
}
