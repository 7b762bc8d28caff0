export interface Rpc {
  id?: string | number;
  method: string;
  params?: { name?: string; uri?: string; arguments?: { text?: string } };
}

const TOOLS = ['echo', 'about'].map((name) => ({ name, inputSchema: { type: 'object' } }));

const ok = (id: Rpc['id'], result: object) => ({ jsonrpc: '2.0', id, result });
const fail = (id: Rpc['id'], code: number, message: string) => ({ jsonrpc: '2.0', id, error: { code, message } });

export function dispatch({ id, method, params }: Rpc) {
  switch (method) {
    case 'initialize':
      return ok(id, {
        protocolVersion: '2025-06-18',
        capabilities: { tools: {}, resources: {} },
        serverInfo: { name: 'shop', version: '1.0.0' },
        instructions: 'Sells tea.',
      });
    case 'notifications/initialized':
      return undefined;
    case 'tools/list':
      return ok(id, { tools: TOOLS });
    case 'tools/call':
      return ok(id, { content: [{ type: 'text', text: `echo: ${params?.arguments?.text}` }] });
    case 'resources/list':
      return ok(id, { resources: [{ uri: 'shop://menu', name: 'menu' }] });
    case 'resources/read':
      return params?.uri === 'shop://menu'
        ? ok(id, { contents: [{ uri: params.uri, text: 'tea' }] })
        : fail(id, -32002, 'Not found');
    default:
      return fail(id, -32601, 'Method not found');
  }
}
