import { describe, expect, test } from 'vitest';
import { migrate } from './support/projects.js';
import { BUILD, oneTransport, projectOf, route } from './support/shared-servers.js';

const CACHED = 'let cached: McpServer | undefined;';
const POOL = 'const pool: McpServer[] = [];';
const ONCE = `function once<T>(make: () => T) {
  let made: T | undefined;
  return () => (made ??= make());
}`;

/** Each has a `get` that can give the same server twice. */
const SHARED = {
  'an assignment beside a test': `${CACHED}\nconst get = () => (cached ? cached : (cached = build()));`,
  globalThis: `const get = () => ((globalThis as any).mcp ??= build());`,
  'a property of an object': `const state: { mcp?: McpServer } = {};\nconst get = () => (state.mcp ||= build());`,
  'a property of a function': `function get() {\n  return (get.mcp ??= build());\n}`,
  'a `once` of the project': `${ONCE}\nconst get = once(build);`,
  'a `once` that the first request makes': `${ONCE}\nlet getter;\nconst get = () => (getter ??= once(build))();`,
  'a `once` of a package': `import once from 'lodash/once.js';\nconst get = once(() => build());`,
  'a class that caches other things too': `class Lazy<T> {
  private made?: T;
  constructor(private make: () => T) {}
  open() {
    return (this.made ??= this.make());
  }
}
const [lazy, basket] = [new Lazy(build), new Lazy(() => new Set())];
const get = () => lazy.open();`,
  'a map by tenant': `const all = new Map<string, McpServer>();
function get(tenant = 'a') {
  if (!all.has(tenant)) all.set(tenant, build());
  return all.get(tenant)!;
}`,
  'a record by tenant': `const all: Record<string, McpServer> = {};\nconst get = (tenant = 'a') => (all[tenant] ??= build());`,
  'a loop over a pool': `${POOL}\nfunction get() {\n  pool.push(build());\n  for (const found of pool) return found;\n}`,
  'a callback of a pool': `${POOL}
function get() {
  pool.push(build());
  let first;
  pool.forEach((found) => (first ??= found));
  return first;
}`,
  'a copy of a pool': `${POOL}\nfunction get() {\n  pool.push(build());\n  return [...pool][0];\n}`,
  'the values of a record': `const all = {};\nfunction get() {\n  all.a ??= build();\n  return Object.values(all)[0];\n}`,
  'a copy of an object': `const all = {};\nfunction get() {\n  all.a ??= build();\n  return { ...all }.a;\n}`,
  'a default parameter': `${CACHED}\nconst get = (server = (cached ??= build())) => server;`,
  'an option of start-up': `const make = ({ server }: { server?: McpServer }) => server ?? build();\nconst options = { server: build() };\nmake(options);\nconst get = () => make(options);`,
  'a parameter of start-up': `const getter = (server?: McpServer) => () => server ?? build();\nconst get = getter(build());`,
  'what a promise falls back on': `const spare = build();\nconst load = async () => build();\nconst get = () => load().catch(() => spare);`,
  'a constructor that returns its first instance': `let first;
class Shop {
  server = build();
  constructor() {
    return (first ??= this);
  }
}
const get = () => new Shop().server;`,
  'a generator': `function* servers() {
  const server = build();
  while (true) yield server;
}
const source = servers();
const get = (): McpServer => source.next().value ?? build();`,
};

/** The cache goes, and `get` builds a server on each call. */
const UNCACHED = {
  '??=': `${CACHED}\nconst get = () => (cached ??= build());`,
  '||=': `${CACHED}\nfunction get() {\n  return (cached ||= build());\n}`,
  '?? and an assignment': `${CACHED}\nconst get = () => cached ?? (cached = build());`,
  'a promise': `let cached: Promise<McpServer> | undefined;\nconst load = async () => build();\nconst get = () => (cached ??= load());`,
  'a static field': `class Shop {
  static cached?: McpServer;
  static open() {
    return (Shop.cached ??= build());
  }
}
const get = () => Shop.open();`,
};

const FRESH = {
  'an option that only start-up gives': `const make = ({ server }: { server?: McpServer }) => server ?? build();\nmake({ server: build() });\nconst get = () => make({});`,
  'a variable of the call': `function get() {\n  let server;\n  return (server ??= build());\n}`,
  'a default parameter': `const get = (server = build()) => server;`,
  'a closure of the call': `${ONCE}\nconst get = () => once(build)();`,
  'an object with shared settings': `const settings = { port: 1 };\nconst get = () => ({ ...settings, server: build() }).server;`,
  'a promise': `const load = async () => build();\nconst get = () => load().then((server) => server).finally(() => {});`,
  'a function that start-up calls too': `const pass = (server: McpServer) => server;\npass(build());\nconst get = () => pass(build());`,
  'an instance of a class': `class Shop {\n  server = build();\n  open = () => this.server;\n}\nconst get = () => new Shop().open();`,
};

const onStdio = (server: string) => `await ${server}.connect(new StdioServerTransport());`;

async function outcomeOf(code: string, serve = route) {
  const [imports] = /^(import .*\n)?/.exec(code)!;
  const served = serve('server').replace(/^( *)await server/m, '$1const server = await get();\n$&');
  const { plan, after } = await migrate(projectOf(`${imports}${BUILD}\n\n${code.slice(imports.length)}\n\n${served}`));
  const manual = plan.findings.filter(({ level }) => level === 'manual').map(({ transform }) => transform);
  const stdio = plan.findings.filter(({ transform }) => transform === 'serve-stdio').map(({ reason }) => reason);
  return { manual, stdio, code: after['src/index.ts'] };
}

describe('a function that gives a request its server', () => {
  test.each(Object.keys(SHARED))('is no factory if the server comes from %s', async (title) => {
    for (const serve of [route, oneTransport]) {
      const { manual, code } = await outcomeOf(SHARED[title], serve);
      expect(manual).toContain('shared-server');
      expect(code).not.toContain('createMcpHandler');
    }
    expect((await outcomeOf(SHARED[title], onStdio)).stdio).toEqual(['instance']);
  });

  test.each(Object.keys(UNCACHED))('loses a cache that it fills with %s', async (title) => {
    const { manual, code } = await outcomeOf(UNCACHED[title]);
    expect(manual).toEqual([]);
    expect(code).toContain('createMcpHandler');
    expect(code).not.toContain('cached');
  });

  test.each(Object.keys(FRESH))('is a factory if the server only passes through %s', async (title) => {
    const { manual, code } = await outcomeOf(FRESH[title]);
    expect(manual).toEqual([]);
    expect(code).toContain('createMcpHandler');
    expect(code).toContain(FRESH[title]);
  });
});
