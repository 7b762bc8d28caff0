// Projects in which all HTTP clients share one server. Each has the tools `echo` and `sell`, and one count for the process.
const IMPORTS = {
  McpServer: `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';`,
  StdioServerTransport: `import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';`,
  StreamableHTTPServerTransport: `import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';`,
  express: `import express from 'express';`,
  randomUUID: `import { randomUUID } from 'node:crypto';`,
  fs: `import fs from 'node:fs';`,
  z: `import { z } from 'zod';`,
};

const indented = (code: string, depth: number) => code.replaceAll(/\n(?=.)/g, `\n${'  '.repeat(depth)}`);

export const NEW = `new McpServer({ name: 'shop', version: '1.0.0' }, { capabilities: { logging: {} } })`;

export const STATE = `const say = (text: string) => ({ content: [{ type: 'text' as const, text }] });
let sold = 0;`;

export const tools = (server: string, depth = 0) =>
  indented(
    `${server}.tool('echo', { text: z.string() }, async ({ text }) => {
  await new Promise((resolve) => setTimeout(resolve, 20));
  return say(text);
});
${server}.tool('sell', () => say(String(++sold)));`,
    depth,
  );

/** A route that connects `server` for each request. */
export const route = (server: string, depth = 0, alsoOnClose = '') =>
  indented(
    `const app = express();
app.post('/mcp', express.json(), async (req, res) => {
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  res.on('close', () => {
    void transport.close();${alsoOnClose && `\n    ${alsoOnClose}`}
  });
  await ${server}.connect(transport);
  await transport.handleRequest(req, res, req.body);
});
app.listen(Number(process.env.PORT), '127.0.0.1');`,
    depth,
  );

/** One transport for the process. */
export const oneTransport = (server: string, depth = 0) =>
  indented(
    `const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
await ${server}.connect(transport);
const app = express();
app.all('/mcp', express.json(), (req, res) => transport.handleRequest(req, res, req.body));
app.listen(Number(process.env.PORT), '127.0.0.1');`,
    depth,
  );

export const BUILD = `${STATE}

function build(greeting = 'Hello') {
  const server = ${NEW};
  server.prompt('greet', () => ({ description: greeting, messages: [] }));
  ${tools('server', 1)}
  return server;
}`;

/** The files of a project, each with the imports that it needs. */
export function projectOf(sources: string | Record<string, string>): Record<string, string> {
  const files = Object.entries(typeof sources === 'string' ? { index: sources } : sources).map(([name, code]) => {
    const imports = Object.entries(IMPORTS).filter(([imported]) => new RegExp(`\\b${imported}\\b`).test(code));
    return [
      `src/${name}.ts`,
      `${imports.map(([, line]) => `${line}\n`).join('')}${code.startsWith('import') ? '' : '\n'}${code}\n`,
    ];
  });
  const dependencies = { '@modelcontextprotocol/sdk': '^1.32.3', express: '^5.1.0', zod: '^3.25.76' };
  const manifest = { name: 'shop', type: 'module', dependencies, devDependencies: { '@types/express': '^5.0.0' } };
  return { 'package.json': JSON.stringify(manifest, null, 2), ...Object.fromEntries(files) };
}

export const LIFTED = {
  'closed by its request': `${STATE}
const server = ${NEW};
${tools('server')}

${route('server', 0, 'void server.close();')}`,

  'set up after its route': `${STATE}
const server = ${NEW};

${route('server')}

${tools('server')}`,

  'closed on a signal': `${BUILD}

let server: McpServer | null = null;

process.on('SIGTERM', async () => {
  if (server) {
    await server.close();
  }
  process.exit(0);
});

async function main() {
  server = build('Welcome');
  ${oneTransport('server', 1)}
}
await main();`,

  'exported, with a function that logs through it': {
    server: `${STATE}

export const server = ${NEW};

export async function log(data: string) {
  await server.sendLoggingMessage({ level: 'info', data });
}

${tools('server')}
server.tool('hours', async () => {
  await log('asked');
  return say('9 to 5');
});`,
    index: `import { server } from './server.js';\n\n${route('server')}`,
  },

  'closed by code that does not end the process': `${BUILD}

const server = build();
${oneTransport('server')}
process.on('SIGTERM', () => void server.close());`,

  'exported by default': {
    server: `${STATE}\nconst shop = ${NEW};\n${tools('shop')}\n\nexport default shop;`,
    index: `import mcp from './server.js';\n\n${route('mcp')}`,
  },

  'set up by modules': {
    server: `export const server = ${NEW};`,
    till: `import { server } from './server.js';\n\n${STATE}\n\n${tools('server')}`,
    hours: `import { server } from './server.js';

export function addHours() {
  server.tool('hours', () => ({ content: [] }));
}`,
    index: `import { server } from './server.js';
import { addHours } from './hours.js';
import './till.js';

addHours();

${route('server')}`,
  },

  'passed to HTTP or to stdio': {
    http: `/** @param server What to serve. */
export function startHttp(server: McpServer) {
  ${route('server', 1)}
}`,
    index: `import { startHttp } from './http.js';

${STATE}

async function main() {
  const server = ${NEW};
  ${tools('server', 1)}

  process.on('SIGTERM', async () => {
    await server.close();
    process.exit(0);
  });
  if (process.env.PORT) startHttp(server);
  else await server.connect(new StdioServerTransport());
}
await main();`,
  },

  'built in an argument, by code that can fail': `${STATE}

async function build() {
  if (process.env.BROKEN) throw new Error('Broken');
  const server = ${NEW};
  ${tools('server', 1)}
  return server;
}

function startHttp(server: McpServer) {
  ${route('server', 1)}
}

startHttp(await build());`,

  'set up by the function that is passed it': `${STATE}

function startHttp(server: McpServer) {
  ${tools('server', 1)}

  ${route('server', 1)}
}

const server = ${NEW};
startHttp(server);`,

  'passed through an interface': `${BUILD}

interface Provider {
  serve(server: McpServer): Promise<void>;
}

class Http implements Provider {
  async serve(server: McpServer) {
    ${route('server', 2)}
  }
}

class Stdio implements Provider {
  async serve(server: McpServer) {
    await server.connect(new StdioServerTransport());
  }
}

const provider: Provider = process.env.PORT ? new Http() : new Stdio();
const server = build();
await provider.serve(server);`,

  'kept by a transport class': `${BUILD}

class Http {
  private readonly mcp: McpServer;

  constructor(server: McpServer) {
    this.mcp = server;
  }

  start() {
    ${route('this.mcp', 2)}
  }
}

const server = build();
new Http(server).start();`,

  'kept by a class that sets it up': `${STATE}

class Shop {
  private server: McpServer;

  constructor(server: McpServer) {
    this.server = server;
    this.addTools();
  }

  private addTools() {
    ${tools('this.server', 2)}
  }

  start() {
    ${route('this.server', 2)}
  }
}

new Shop(${NEW}).start();`,

  'kept by a parameter property': `${BUILD}

class Http {
  constructor(private readonly server: McpServer) {}

  start() {
    ${route('this.server', 2)}
  }
}

new Http(build()).start();`,

  'a field that methods set up': `${STATE}

class Shop {
  private server: McpServer;

  constructor() {
    this.server = ${NEW};
    this.addTools();
    this.handleErrors();
  }

  private addTools() {
    ${tools('this.server', 2)}
    this.server.tool('hours', () => this.tell('9 to 5'));
  }

  private async tell(data: string) {
    await this.server.sendLoggingMessage({ level: 'info', data });
    return say(data);
  }

  private handleErrors() {
    this.server.server.onerror = (error) => console.error(error);
    process.on('SIGINT', async () => {
      await this.server.close();
      process.exit(0);
    });
  }

  async run() {
    if (!process.env.PORT) return this.server.connect(new StdioServerTransport());
    ${route('this.server', 2)}
  }
}

await new Shop().run();`,

  'a field with an initializer, read from outside': `${STATE}

class Shop {
  // NOTE: the shop's server
  readonly server = ${NEW};

  constructor() {
    ${tools('this.server', 2)}
  }
}

const shop = new Shop();
${route('shop.server')}`,

  'a field behind a getter, built from settings': `${STATE}

class Shop {
  private readonly server: McpServer;

  constructor(hours: string) {
    this.server = ${NEW};
    this.server.tool('hours', () => say(hours));
    ${tools('this.server', 2)}
  }

  getServer() {
    return this.server;
  }
}

const shop = new Shop('9 to 5');
const server = shop.getServer();
${route('server')}`,

  'a field that its run sets up': `${STATE}

class Shop {
  private server = ${NEW};

  private async addTools() {
    ${tools('this.server', 2)}
  }

  async run() {
    await this.addTools();
    ${oneTransport('this.server', 2)}
  }
}

await new Shop().run();`,

  'a singleton that returns early': `${STATE}

let instance: McpServer | null = null;

const getServer = () => {
  if (instance) {
    return instance;
  }
  instance = ${NEW};
  ${tools('instance', 1)}
  return instance;
};

${route('getServer()')}`,

  'a singleton of a class': `${BUILD}

class Shop {
  private static instance?: McpServer;

  static get(): McpServer {
    if (!Shop.instance) {
      Shop.instance = build();
    }
    return Shop.instance;
  }
}

${route('Shop.get()')}`,

  'a singleton in one line, fetched at start-up': `${BUILD}

let instance: McpServer | undefined;
const getServer = () => {
  return (instance ??= build());
};

const server = getServer();
${route('server')}`,

  'connected to either transport by one call': `${BUILD}

const server = build();
const transport = process.env.PORT
  ? new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID })
  : new StdioServerTransport();
await server.connect(transport);
if (transport instanceof StreamableHTTPServerTransport) {
  const app = express();
  app.all('/mcp', express.json(), (req, res) => transport.handleRequest(req, res, req.body));
  app.listen(Number(process.env.PORT), '127.0.0.1');
}`,

  'with state and effects in the function that returns it': {
    server: `export async function createServer(greeting: string): Promise<McpServer> {
  const say = (text: string) => ({ content: [{ type: 'text' as const, text }] });
  const server = ${NEW};
  let sold = greeting.length - 2;
  fs.writeFileSync('opened', greeting, { flag: 'wx' });
  ${tools('server', 1)}
  return server;
}`,
    other: `import { createServer } from './server.js';\n\nexport const another = () => createServer('Ho');`,
    index: `import { createServer } from './server.js';\n\nconst server = await createServer('Hi');\n${route('server')}`,
  },

  'with state in an argument': `const say = (text: string) => ({ content: [{ type: 'text' as const, text }] });

function build(till: { sold: number }) {
  const server = ${NEW};
  ${tools('server', 1).replace('++sold', '++till.sold')}
  return server;
}

${oneTransport('build({ sold: 0 })')}`,

  'filled by one function, and served by another': `${STATE}

let server: McpServer;

function init(hours: string) {
  server = ${NEW};
  server.tool('hours', () => say(hours));
  ${tools('server', 1)}
}

function listen() {
  ${route('server', 1)}
}

init('9 to 5');
listen();`,

  'closed by a function that is passed it': `${BUILD}

function closeOnExit(mcp: McpServer) {
  process.on('SIGINT', async () => {
    await mcp.close();
    process.exit(0);
  });
}

const server = build();
closeOnExit(server);
${route('server')}`,

  'sent through by a timer that only stdio starts': `${BUILD}

const server = build();
if (process.env.PORT) {
  ${route('server', 1)}
} else {
  await server.connect(new StdioServerTransport());
  setInterval(() => server.sendToolListChanged(), 1000);
}`,

  'built where it is connected, by code that can fail': `${STATE}

function build() {
  if (process.env.BROKEN) throw new Error('Broken');
  const server = ${NEW};
  ${tools('server', 1)}
  return server;
}

${oneTransport('build()')}`,

  'built by the first request': `${BUILD}

let server: McpServer | undefined;

${route('server').replace('  const transport', '  server ??= build();\n  const transport')}`,

  'passed among options': `${BUILD}

interface Options {
  server: McpServer;
  name: string;
}

function startHttp({ server, name }: Options) {
  console.error(name);
  ${route('server', 1)}
}

const server = build();
startHttp({ server, name: 'shop' });`,

  'set up by the entry, and imported by the routes': {
    server: `export const server = ${NEW};`,
    till: `${STATE}\n\nexport function addTill(server: McpServer) {\n  ${tools('server', 1)}\n}`,
    http: `import { server } from './server.js';\n\nexport function startHttp() {\n  ${route('server', 1)}\n}`,
    index: `import { server } from './server.js';
import { startHttp } from './http.js';
import { addTill } from './till.js';

addTill(server);
startHttp();`,
  },

  'with state in the function that builds it': `const say = (text: string) => ({ content: [{ type: 'text' as const, text }] });

function addTill(server: McpServer) {
  // NOTE: one count for the process
  let sold = 0;
  ${tools('server', 1)}
}

const server = ${NEW};
addTill(server);

${route('server')}`,
};

/** A server with more code in the function that sets it up, at the top, and after the route. */
export const sharedWith = ({ top = '', inside = '', after = '' }, serve = route) => `${STATE}
${top}
function setUp(server: McpServer) {
  ${inside}
  ${tools('server', 1)}
}
const server = ${NEW};
setUp(server);
${serve('server')}
${after}`;
