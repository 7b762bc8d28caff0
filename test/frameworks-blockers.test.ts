// Many spellings of what keeps a framework's server on SDK v1, and their harmless twins.
import { describe, expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { migrate, type Files } from './support/projects.js';

const manifest = (dependencies: Files) =>
  JSON.stringify({ name: 'shop', type: 'module', dependencies: { zod: '^3.25.76', ...dependencies } }, null, 2);

/** The reasons of the manual findings. A project that has any must not have changed. */
async function reasonsFor(files: Files, options = {}) {
  const { plan, changed, after } = await migrate(files, options);
  const manual = plan.findings.filter(({ level, transform }) => level === 'manual' && transform === 'frameworks');
  if (manual.length > 0) expect(changed).toEqual({});
  else {
    expect(plan.verdict).not.toBe('manual');
    expect(Object.values(after).join()).toContain('cacheHints');
    expect((await migrate(after, options)).changed).toEqual({});
  }
  return [...new Set(manual.map(({ reason }) => reason))].join();
}

function worker({ top = '', member = '', init = '', tool = '', route = `Shop.serve('/mcp')`, agents = '^0.5.0' }) {
  return {
    'package.json': manifest({ '@modelcontextprotocol/sdk': '^1.26.0', agents }),
    'src/index.ts': `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { McpAgent } from 'agents/mcp';
${top}
export class Shop extends McpAgent {
  ${/\bserver\b/.test(member) ? '' : `server = new McpServer({ name: 'shop', version: '1.0.0' });`}
  ${member}
  async init() {
    ${init}
    this.server.tool('act', async (extra) => {
      let text = 'done';
      ${tool}
      return { content: [{ type: 'text', text: \`\${text}\` }] };
    });
  }
}
export default ${route};
`,
  };
}

const NEW_SERVER = `new McpServer({ name: 'shop', version: '1.0.0' })`;

const WAIT = 'await new Promise((resolve) => setTimeout(resolve, 100 * left))';
const LAZY = (value: string) => `import { load } from 'docs';
let cache;
async function index(name) { if (!cache) { cache = ${value}; } return cache; }`;

describe('an McpAgent', () => {
  test.each([
    ['durable-state', { tool: 'text = this.sql`select 1`;' }],
    ['durable-state', { tool: `await this.ctx.storage.put('a', 1);` }],
    ['durable-state', { init: 'const { state } = this;', tool: 'text = state.name;' }],
    ['durable-state', { top: 'const read = (agent) => agent.state;', tool: 'text = read(this);' }],
    ['durable-state', { member: 'constructor(state, env) { super(state, env); this.store = state.storage; }' }],
    ['', { top: `const log = ({ ctx }) => ctx.waitUntil(fetch('/'));`, tool: 'log({ ctx: this.ctx });' }],
    ['durable-context', { top: `const load = ({ ctx }) => ctx.storage.get('a');`, tool: 'load({ ctx: this.ctx });' }],
    ['durable-context', { top: `import { trace } from 'tracer';`, tool: 'trace({ scope: { ctx: this.ctx } });' }],
    ['durable-context', { top: `const log = (ctx: DurableObjectState) => ctx.waitUntil(0);`, tool: 'log(this.ctx);' }],
    ['', { tool: `this.ctx.waitUntil(this.env.LOG.put('a', this.props.user));` }],
    [
      '',
      {
        top: `import { Toucan } from 'toucan-js';`,
        init: 'const sentry = new Toucan({ context: this.ctx }); sentry.setUser({ id: this.props.user });',
        tool: `sentry.captureMessage('act');`,
      },
    ],
    ['', { tool: `await this.env.CACHE.delete(this.props.user);` }],
    ['durable-object', { tool: `await this.schedule(5, 'remind');` }],
    ['durable-object,session', { tool: `await this.elicitInput({ message: 'Sure?' });` }],
    ['durable-object', { tool: 'text = this.getSessionId();' }],
    ['durable-object', { member: 'async fetch(request) { return super.fetch(request); }' }],
    ['durable-object', { member: 'async onStart() {}' }],
    ['durable-object', { member: 'async refund() {}' }],
    ['', { member: 'async refund() {}', tool: 'await this.refund();' }],
    ['used-as-agent', { route: `{ fetch: (request, env) => env.MCP_OBJECT.get(request.url) ?? Shop.serve('/') }` }],
    ['used-as-agent', { top: `import { watch } from 'telemetry';`, route: `watch(Shop) && Shop.serve('/mcp')` }],
    ['state', { member: 'count = 0;', tool: 'text = ++this.count;' }],
    ['state', { member: '#cart = [];', tool: 'this.#cart.push(1); text = this.#cart.length;' }],
    ['state', { member: 'static count = 0;', tool: 'text = ++Shop.count;' }],
    ['state', { member: 'id = crypto.randomUUID();', tool: 'text = this.id;' }],
    ['state', { init: 'let count = 0;', tool: 'text = ++count;' }],
    ['module-state', { top: 'const seen = new Set();', tool: 'seen.add(1); text = seen.size;' }],
    ['', { top: LAZY('await load()'), tool: `text = (await index('a')).size;` }],
    ['module-state', { top: LAZY('await load(name)'), tool: 'text = (await index(extra.requestId)).size;' }],
    ['module-state', { top: LAZY('await load()'), tool: `text = cache ? 'again' : await index('a');` }],
    ['module-state', { top: LAZY('[]'), tool: `text = (await index('a')).push(1);` }],
    ['', { top: 'let left = 9;', tool: `if (left < 5) ${WAIT}; left = (await fetch('/')).status;` }],
    ['module-state', { top: 'let left = 9;', tool: `if (left < 5) throw new Error('Wait'); left -= 1;` }],
    ['state', { tool: 'const { cart } = this.props; cart.push(1);' }],
    ['state', { tool: 'text = extra.sessionId;' }],
    ['', { tool: 'let part = this.env.TREE; while (part.next) part = part.next; text = part.read();' }],
    ['', { member: 'limit = 3;', tool: 'text = this.limit;' }],
    ['', { member: '// mcp-migrate-ignore frameworks\n  count = 0;', tool: 'text = ++this.count;' }],
    ['', { top: 'const NAMES = new Set([1]);', tool: 'text = NAMES.size;' }],
    ['session', { tool: `await this.server.server.elicitInput({ message: 'Sure?' });` }],
    ['session', { tool: `await this.server.sendLoggingMessage({ level: 'info', data: 1 });` }],
    ['session', { tool: 'text = this.server.server.getClientVersion().name;' }],
    ['session', { tool: `await fetch('/slow', { signal: extra.signal });` }],
    ['session-id', { route: `{ fetch: (request) => request.headers.get('mcp-session-id') && Shop.serve('/mcp') }` }],
    ['repeated-set-up', { init: `await this.env.VISITS.put(this.props.user, 'here');` }],
    ['repeated-set-up', { init: `await (this.env.VISITS.put(this.props.user, 'here') as Promise<void>);` }],
    ['repeated-set-up', { top: 'let visits = 0;', init: 'visits++;' }],
    ['', { init: `console.log('started'); const plan = await this.env.PLANS.get('a');`, tool: 'text = plan;' }],
    ['shared-server', { top: `const one = ${NEW_SERVER};`, member: 'server = one;' }],
    ['shared-server', { top: 'let one;', member: `server = one ??= ${NEW_SERVER};` }],
    ['', { top: `const make = () => ${NEW_SERVER};`, member: 'server = make();' }],
    ['sse-only', { route: `Shop.mount('/sse')` }],
    [
      '',
      {
        top: `import { createMcpHandler } from 'agents/mcp';`,
        route: `[Shop.mount('/sse'), createMcpHandler(${NEW_SERVER})]`,
      },
    ],
    ['options', { route: `Shop.serve('/mcp', { jurisdiction: 'eu' })` }],
    ['', { top: `const options = { binding: 'SHOP' };`, route: `Shop.serve('/mcp', options)` }],
    ['other-use', { top: `import { WorkerTransport } from 'agents/mcp';\nnew WorkerTransport();` }],
    ['pinned-sdk', { top: `export { Agent } from 'agents';`, agents: '^0.33.0' }],
    ['pinned-sdk', { top: `export { Agent } from 'agents';`, agents: 'latest' }],
    ['ignored', { top: `// mcp-migrate-ignore frameworks\nconst Base = McpAgent;` }],
    ['', { top: `export { Agent } from 'agents';` }],
  ])('gives "%s" for %j', async (reason, parts) => expect(await reasonsFor(worker(parts))).toBe(reason));

  test('is told of its HTTP+SSE when old clients are dropped, on each run', async () => {
    const first = await migrate(worker({ route: `[Shop.serve('/mcp'), Shop.serveSSE('/sse')]` }), { legacy: 'drop' });
    const second = await migrate(first.after, { legacy: 'drop' });
    for (const { plan } of [first, second]) expect(plan.findings.map(({ reason }) => reason)).toContain('sse-left');
  });

  test('keeps `agents` while other code loads it, or what it installs', async () => {
    const declared = async (top: string) => (await migrate(worker({ top }))).after['package.json'].includes('"agents"');
    expect(await declared(`export { Agent } from 'agents';`)).toBe(true);
    expect(await declared(`export { nanoid } from 'nanoid';`)).toBe(true);
    expect(await declared('')).toBe(false);
  });

  test('whose tools come from storage may not be cached', async () => {
    const init = `for (const name of await this.env.TOOLS.get('all')) this.server.tool(name, async () => ({}));`;
    expect((await migrate(worker({ init }))).after['src/index.ts']).toContain(`'tools/list': { ttlMs: 0,`);
  });

  test.each([
    ['await agent.server', `server = (async () => ${NEW_SERVER})();`],
    ['agent.server', `get server() { const made = ${NEW_SERVER}; made.tool('a', async () => load()); return made; }`],
  ])('returns `%s` for %s', async (result, member) => {
    const { after } = await migrate(worker({ top: 'const load = async () => ({ content: [] });', member }), {
      toolOrder: 'source',
    });
    expect(after['src/index.ts']).toContain(`return ${result};`);
  });

  test('no longer expects an error of a route', async () => {
    const { after } = await migrate(worker({ route: `{\n  // @ts-expect-error\n  api: Shop.serve('/mcp'),\n}` }));
    expect(after['src/index.ts']).toContain('// @ts-ignore\n  api');
  });
});

test.each(['agent', 'mcp-handler'])('%s comes out the same with CRLF and a byte-order mark', async (name) => {
  const { input, migration } = fixture(`frameworks/${name}`);
  const forWindows = (files: Files) =>
    Object.fromEntries(Object.entries(files).map(([file, text]) => [file, text.replaceAll('\n', '\r\n')]));
  const marked = Object.entries(forWindows(input)).map(([file, text]) => [file, `\uFEFF${text}`]);
  const [plain, windows] = [await migration(), await migrate(Object.fromEntries(marked))];
  const unmarked = Object.entries(windows.changed).map(([file, text]) => [file, text.replace('\uFEFF', '')]);
  expect(Object.fromEntries(unmarked)).toEqual(forWindows(plain.changed));
  expect(windows.plan.findings).toEqual(plain.plan.findings);
});

test('a server that agents hosts on SDK v2 is not held by a client on v1, which would break its pin', async () => {
  const { input } = fixture('frameworks/declines-agents-on-v2');
  const { plan } = await migrate({
    ...input,
    'src/worker.js': input['src/worker.js'].replace('agents/mcp/server', 'agents/mcp'),
    'test/worker.test.js': `import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import '../src/worker.js';
new Client({ name: 'test', version: '1.0.0' });
`,
  });
  const manual = plan.findings.filter(({ level }) => level === 'manual');
  expect(manual.map(({ transform, reason }) => `${transform} ${reason}`)).toEqual(['dependencies pinned-sdk']);
});

describe('the older createMcpHandler of agents', () => {
  const serving = (code: string) => ({
    'package.json': manifest({ '@modelcontextprotocol/sdk': '^1.26.0', agents: '^0.5.0' }),
    'src/index.js': `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { experimental_createMcpHandler as handlerFor } from 'agents/mcp';
const make = () => ${NEW_SERVER};
${code}
`,
  });

  test.each([
    ['', 'export default { fetch: handlerFor(make()) };'],
    ['', 'export default { fetch: async (...given) => handlerFor(await make())(...given) };'],
    ['shared-server', 'const one = make();\nexport default { fetch: (...given) => handlerFor(one)(...given) };'],
    ['shared-server', 'let one;\nexport default { fetch: (...given) => handlerFor((one ??= make()))(...given) };'],
    ['shared-server', 'function once() { const one = make(); return handlerFor(one); }\nexport const fetch = once();'],
    ['options', 'export default { fetch: handlerFor(make(), { sessionIdGenerator: () => crypto.randomUUID() }) };'],
    ['', 'export default { fetch: handlerFor(make(), { sessionIdGenerator: undefined }) };'],
  ])('gives "%s" for %s', async (reason, code) => expect(await reasonsFor(serving(code))).toBe(reason));
});

function route({ setUp = '', tool = '', config = `{ basePath: '/api' }`, version = '^1.0.4', perRequest = false }) {
  const handler = `createMcpHandler(async (server) => {
  ${setUp}
  server.tool('act', async () => ({ content: [{ type: 'text', text: \`\${${tool || '1'}}\` }] }));
}, {}, ${config})`;
  return {
    'package.json': manifest({ 'mcp-handler': version }),
    'app/api/[transport]/route.ts': `import { createMcpHandler } from 'mcp-handler';
export const POST = ${perRequest ? `(request) => ${handler}(request)` : handler};
`,
  };
}

describe('mcp-handler', () => {
  const COUNTER = { setUp: 'let count = 0;', tool: '++count' };
  const REDIS = `redisUrl: process.env.KV_URL`;

  test.each([
    ['state', COUNTER],
    ['', { ...COUNTER, version: '^1.1.0' }],
    ['', { ...COUNTER, perRequest: true }],
    ['repeated-set-up', { setUp: `await fetch('/started');` }],
    ['repeated-set-up', { setUp: `const cart = await fetch('/carts', { method: 'POST' });`, tool: 'cart.ok' }],
    ['', { setUp: `const hours = await fetch('/hours');`, tool: 'hours.ok' }],
    ['', { config: `{ onEvent(event) { if (event.type === 'REQUEST_COMPLETED') bill(event.method); } }` }],
    ['sse', { config: `{ ${REDIS} }` }],
    ['', { config: `{ ${REDIS}, disableSse: true }` }],
    ['options', { config: '{ ...JSON.parse(process.env.CONFIG) }' }],
    ['lost-events', { config: `{ onEvent(event) { if (event.type === 'SESSION_STARTED') count(); } }` }],
    ['', { config: `{ onEvent(event) { console.log(event.type); } }` }],
    ['old-protocol', { setUp: `server.server.oninitialized = () => fetch('/seen');`, version: '^1.1.0' }],
  ])('gives "%s" for %j', async (reason, parts) => expect(await reasonsFor(route(parts))).toBe(reason));

  test.each(['bill(event.method);', "if (event.type === 'ERROR') alarm(); else bill(event.method);"])(
    'leaves a listener that acts on new events to a person: %s',
    async (code) => {
      const { plan } = await migrate(route({ config: `{ onEvent(event) { ${code} } }` }));
      expect(plan.findings.filter(({ level }) => level === 'manual').map(({ reason }) => reason)).toEqual(['events']);
    },
  );

  test('gives up HTTP+SSE when old clients are dropped', async () => {
    const { after } = await migrate(route({ config: `{ ${REDIS} }` }), { legacy: 'drop' });
    expect(after['package.json']).toContain('"mcp-handler": "^2');
  });

  test.each([
    ['(server) => add(server)', 'async (server) => {\n  await add(server);\n  sortTools(server);\n}'],
    [
      '(server) => { return add(server); }',
      'async (mcpServer) => {\n  await ((server) => { return add(server); })(mcpServer);\n  sortTools(mcpServer);\n}',
    ],
  ])('sorts the tools after %s has added them', async (before, after) => {
    const code = (initializer: string) => `createMcpHandler(${initializer}`;
    const { changed } = await migrate({
      'package.json': manifest({ 'mcp-handler': '^1.1.0' }),
      'app/mcp/route.js': `import { createMcpHandler } from 'mcp-handler';
const add = (server) => ['b', 'a'].forEach((name) => server.tool(name, async () => ({ content: [] })));
export const POST = ${code(before)});
`,
    });
    expect(changed['app/mcp/route.js']).toContain(code(after));
  });

  test('stays where it is patched or overridden', async () => {
    expect(await reasonsFor({ ...route({}), 'patches/mcp-handler@1.0.4.patch': '' })).toBe('altered');
    expect(await reasonsFor({ ...route({}), 'pnpm-workspace.yaml': 'overrides:\n  mcp-handler: 1.0.4\n' })).toBe(
      'altered',
    );
  });

  test('moves in a catalog, and is found by Next.js', async () => {
    const { after } = await migrate({
      ...route({}),
      'app/api/other/[transport]/route.ts': route({})['app/api/[transport]/route.ts'],
      'package.json': manifest({ 'mcp-handler': 'catalog:', next: '^15.0.0' }),
      'pnpm-workspace.yaml': 'catalog:\n  mcp-handler: ^1.1.0 # hosts the route\n',
    });
    expect(after['pnpm-workspace.yaml']).toBe('catalog:\n  mcp-handler: ^2.4.0 # hosts the route\n');
    expect(after['app/api/[transport]/route.ts']).toContain(`from '../../mcp-compat';`);
    expect((await migrate(after)).changed).toEqual({});
  });
});
