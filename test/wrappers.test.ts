// Code that wraps every handler of a server: which spellings move, and that real clients then see the same.
import { expect, test } from 'vitest';
import { observe } from './support/clients.js';
import { built } from './support/install.js';
import { migrate, type Files } from './support/projects.js';

const MANIFEST = JSON.stringify({
  name: 'shop',
  type: 'module',
  dependencies: { '@modelcontextprotocol/sdk': '^1.32.3', zod: '^3.25.76' },
});

const HEAD = `import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
const text = (value: string) => ({ content: [{ type: 'text' as const, text: value }] });
export const marked = (result: any, mark: string) => ({ ...result, content: [...result.content, ...text(mark).content] });
`;

const OLD = `server.tool('greet', 'Greets', { name: z.string() }, async ({ name }, extra) => text(name + extra.signal.aborted));
  server.tool('ping', async (extra) => text(String(extra.signal.aborted)));`;
const NEW = `server.registerTool('greet', { inputSchema: { name: z.string() } }, async ({ name }, extra) => text(name + extra.signal.aborted));
  server.registerTool('ping', { description: 'Pings' }, async (extra) => text(String(extra.signal.aborted)));`;
const LOW = `server.setRequestHandler(ListToolsRequestSchema, async () => ({ tools: [] }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }) => text(params.name));`;

const LOW_LEVEL = "new Server({ name: 'shop', version: '1' }, { capabilities: { tools: {} } })";
const HIGH_LEVEL = "new McpServer({ name: 'shop', version: '1' })";

const project = (body: string): Files => ({
  'package.json': MANIFEST,
  'src/index.ts': `${HEAD}
function createServer() {
  ${body.includes('const server') ? '' : `const server = ${body.includes(LOW) ? LOW_LEVEL : HIGH_LEVEL};`}
  ${body}
  return server;
}
await createServer().connect(new StdioServerTransport());
`,
});

const lastArgument = (
  method: string,
) => `const ${method}Before = server.${method}.bind(server) as (...all: unknown[]) => ReturnType<McpServer['${method}']>;
  server.${method} = (name: string, ...rest: unknown[]): ReturnType<typeof server.${method}> => {
    const handler = rest[rest.length - 1] as (...given: unknown[]) => unknown;
    rest[rest.length - 1] = async (...given: unknown[]) => marked(await handler(...given), name);
    return ${method}Before(name, ...rest);
  };`;

const fixedPlaces = (body: string) =>
  `const register = server.registerTool.bind(server);
  server.registerTool = ((name: string, config: any, handler: any) => { ${body} }) as typeof server.registerTool;`;

const WRAPPED = 'async (...given: any[]) => marked(await handler(...given), name)';

const LAST = `const handler = rest.pop(); return (super.tool as any)(name, ...rest, ${WRAPPED});`;

const override = (signature: string, body: string) =>
  `class Shop extends McpServer { override ${signature} { ${body} } }
  const server = new Shop({ name: 'shop', version: '1' });`;

const OWN_HANDLER = `server.server.setRequestHandler(CallToolRequestSchema, async ({ params }, extra) => {
  const inside = server as any;
  const tool = inside._registeredTools[params.name];
  if (tool.execution?.taskSupport === 'optional') return inside.handleAutomaticTaskPolling(tool, params, extra);
  const result = await inside.executeToolHandler(tool, await inside.validateToolInput(tool, params.arguments, params.name), extra);
  await inside.validateToolOutput(tool, result, params.name);
  return marked(result, params.name);
});`;

const MOVED = {
  'a wrapper that uses `pop` and `apply`': `const add: any = server.tool;
    (server as any).tool = function (...all: any[]) {
      const handler = all.pop();
      all.push(async (...given: any[]) => marked(await handler(...given), all[0]));
      return add.apply(server, all);
    }; ${OLD}`,
  'a wrapper that reads the context': `${fixedPlaces(
    'return register(name, config, (async (input: any, extra: any) => marked(await handler(input, extra), extra?.signal.aborted || name)) as any);',
  )} ${NEW}`,
  'a wrapper around `setRequestHandler`': `const set = server.setRequestHandler.bind(server);
    server.setRequestHandler = (schema: any, handler: any) =>
      set(schema, async (request: any, extra: any) => {
        const result = await handler(request, extra);
        return schema === CallToolRequestSchema ? marked(result, schema.shape.method.value) : result;
      }); ${LOW}`,
  'an override': `${override('tool(name: string, ...rest: any[]): any', LAST)} ${OLD}`,
  "a handler that is made of the SDK's steps": `${NEW} ${OWN_HANDLER}`,
  'the handlers of registered tools': `${NEW}
    for (const [name, tool] of Object.entries<any>((server as any)._registeredTools)) {
      const handler = tool.handler;
      tool.handler = ${WRAPPED};
    }`,
  'a stored handler': `${NEW}
    const handlers = (server.server as any)._requestHandlers;
    const stored = handlers.get('tools/call');
    handlers.set('tools/call', async (request: any, extra: any) => marked(await stored(request, extra), request.params.name));`,
};

const CALLS = ['greet', 'ping'].map((name) => ({ method: 'tools/call', params: { name, arguments: { name: 'Ada' } } }));

const manualIn = ({ findings }) => [
  ...new Set(findings.flatMap(({ level, reason }) => (level === 'manual' ? reason : []))),
];

test.each(Object.entries(MOVED))('a new client passes through %s', async (_, body) => {
  const { plan, after } = await migrate(project(body));
  expect(manualIn(plan)).toEqual([]);
  const { outcomes } = await observe('new', built(after), CALLS);
  const texts = outcomes.slice(1).map(({ result }) => result.content.map(({ text }) => text).join());
  expect(texts).toEqual(
    body.includes(LOW) ? ['greet,tools/call', 'ping,tools/call'] : ['Adafalse,greet', 'false,ping'],
  );
});

test.each([
  ['`tool` is wrapped, and `registerTool` was not', `${lastArgument('tool')} ${NEW}`],
  ['`registerTool` is wrapped, and `tool` was not', `${lastArgument('registerTool')} ${OLD}`],
  [
    'the two wrappers differ',
    `${lastArgument('tool')} ${lastArgument('registerTool').replace(', name);', ", 'b');")} ${OLD}`,
  ],
  [
    'it counts the arguments of `tool`',
    `${lastArgument('tool').replace('const handler', 'console.error(rest[0]); const handler')} ${OLD}`,
  ],
  [
    'it reads the schema',
    `${fixedPlaces(`console.error(Object.keys(config.inputSchema)); return register(name, config, ${WRAPPED});`)} ${NEW}`,
  ],
  ['it renames the tool', `${fixedPlaces(`return register('shop_' + name, config, ${WRAPPED});`)} ${NEW}`],
  [
    'it filters by what changes',
    `${fixedPlaces(`if (Math.random() > 0.5) return; return register(name, config, handler);`)} ${NEW}`,
  ],
  [
    'it makes up a context',
    `${fixedPlaces('return register(name, config, (input: any, extra: any) => handler(input, { signal: extra.signal }));')} ${NEW}`,
  ],
  ['it drops the context', `${fixedPlaces('return register(name, config, (input: any) => handler(input));')} ${NEW}`],
  [
    'an `McpServer` may set its handlers first',
    `${MOVED['a wrapper around `setRequestHandler`'].replace(LOW, NEW).replaceAll(/server(?=\.setRequestHandler|\);)/g, 'server.server')}`,
  ],
])('the server stays on SDK v1 if %s', async (_, body) => {
  const { plan } = await migrate(project(body));
  expect(manualIn(plan)).toContain('indirect-method');
  expect(plan.files).toEqual([]);
});

test('a question behind a wrapper is not returned to it', async () => {
  const asking = `server.registerTool('ask', {}, async () => {
    const { action } = await server.server.elicitInput({ message: 'Sure?', requestedSchema: { type: 'object', properties: {} } });
    return text(action);
  });`;
  const { after } = await migrate(project(`${fixedPlaces(`return register(name, config, ${WRAPPED});`)} ${asking}`));
  const call = { method: 'tools/call', params: { name: 'ask' }, answers: [{ action: 'decline' }] };
  const { outcomes } = await observe('new', built(after), [call]);
  expect(outcomes[1].result.content.map(({ text }) => text)).toEqual(['decline', 'ask']);
});

const COUNTING = `let calls = 0;
    ${fixedPlaces('return register(name, config, async (...given: any[]) => marked(await handler(...given), String(++calls)));')} ${NEW}`;

test.each([
  ['a wrapper keeps', COUNTING, 'held'],
  ['is kept on the server', "server.tool('count', async () => text(String(++(server as any)._calls)));", 'held'],
  [
    'is kept on the transport',
    "server.tool('who', async () => text((server.server.transport as any)._user));",
    'keyed',
  ],
])('what %s for a session is session state', async (_, body, reason) => {
  const files = project(body);
  files['src/index.ts'] = files['src/index.ts'].replace(
    /^await createServer.*/m,
    `import express from 'express';
    import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
    const transports: Record<string, StreamableHTTPServerTransport> = {};
    express().post('/mcp', express.json(), async (req, res) => {
      let transport = transports[req.headers['mcp-session-id'] as string];
      if (!transport) {
        transport = new StreamableHTTPServerTransport({
          sessionIdGenerator: () => crypto.randomUUID(),
          onsessioninitialized: (id) => void (transports[id] = transport),
        });
        (transport as any)._user = req.headers['x-user'];
        await createServer().connect(transport);
      }
      await transport.handleRequest(req, res, req.body);
    }).listen(0);`,
  );
  const { plan, after } = await migrate(files);
  expect(manualIn(plan)).toContain(reason);
  expect(after['src/index.ts']).toContain('sessionIdGenerator');
});

test.each([
  [
    'overridden-method',
    `${override('registerTool<Input>(name: string, config: { inputSchema?: Input }, handler: any): any', `return super.registerTool(name, config, ${WRAPPED});`)} ${NEW}`,
  ],
  ['overridden-method', `${override('tool(name: string, ...rest: any[]): any', LAST)} ${NEW}`],
  ['changed-member', `${NEW} ${OWN_HANDLER.replace('params.name), extra', 'params.name), { signal: extra.signal }')}`],
  ['changed-member', `${NEW} ${OWN_HANDLER.replace('execution?.', 'execution.')}`],
])('%s keeps it there too (%#)', async (reason, body) => {
  const { plan } = await migrate(project(body));
  expect(manualIn(plan)).toContain(reason);
  expect(plan.files).toEqual([]);
});
