import { LATEST_PROTOCOL_VERSION, type InitializeResult, type Transport } from '@modelcontextprotocol/server';

/** No client can send this id, which marks the `initialize` that `describeServer` sends. */
export const OWN_REQUEST_ID = `own-${Math.random()}`;

/** Asks a connected server for its name and instructions, which it has no getter for. */
export function describeServer(connection: Transport): Promise<InitializeResult> {
  const id = OWN_REQUEST_ID;
  const { send } = connection;
  return new Promise((resolve, reject) => {
    connection.send = async (message, options) => {
      if (!('id' in message) || message.id !== id) return send(message, options);
      return 'result' in message
        ? resolve(message.result as InitializeResult)
        : reject(new Error('The server refused to initialize'));
    };
    const params = {
      protocolVersion: LATEST_PROTOCOL_VERSION,
      capabilities: {},
      clientInfo: { name: 'unknown', version: '0' },
    };
    connection.onmessage?.({ jsonrpc: '2.0', id, method: 'initialize', params });
  });
}
