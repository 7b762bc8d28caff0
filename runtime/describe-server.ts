import { LATEST_PROTOCOL_VERSION, type InitializeResult, type Transport } from '@modelcontextprotocol/server';

/** No client can send this id, which marks the `initialize` that `describeServer` sends. */
export const OWN_REQUEST_ID: string = ['own', Math.random()].join('-');

/** Asks a connected server for its name and instructions, which it has no getter for. */
export function describeServer(connection: Transport): Promise<InitializeResult> {
  const id = OWN_REQUEST_ID;
  const send = connection.send.bind(connection);
  return new Promise((resolve, reject) => {
    connection.send = async (message, options) => {
      if (!('id' in message) || message.id !== id) await send(message, options);
      else if ('result' in message) resolve(message.result as InitializeResult);
      else reject(new Error('The server refused to initialize'));
    };
    const parameters = {
      protocolVersion: LATEST_PROTOCOL_VERSION,
      capabilities: {},
      clientInfo: { name: 'unknown', version: '0' },
    };
    connection.onmessage?.({ jsonrpc: '2.0', id, method: 'initialize', params: parameters });
  });
}
