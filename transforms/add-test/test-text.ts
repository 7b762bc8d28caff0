// The source of the test, before it is formatted.
import { CLIENT } from '../../src/mcp/sdk/routes.js';
import type { RunnerName } from './runner.js';
import type { Endpoint, ListName } from './server.js';
import { PLACEHOLDER } from './start-up.js';

export interface Dialect {
  runner: RunnerName;
  types: 'typescript' | 'jsdoc' | 'none';
  modules: 'esm' | 'commonjs';
  testFunction: 'it' | 'test';
  hasSuite: boolean;
  /** Whether the runner's functions are globals. */
  hasGlobals: boolean;
  /** `void` or `await`, where a linter wants the promise of node:test handled. */
  testPrefix: string;
}

export interface TestPlan {
  args: string[];
  env: Record<string, string>;
  /** The package's folder, where the runner may run in another. */
  cwd: { fromRunner: string } | { fromTest: string; isModule: boolean } | undefined;
  buildCommand: string | undefined;
  endpoint: Endpoint | undefined;
  lists: ListName[];
  /** False where 2026-07-28 clients see an argument more. */
  comparesSchemas: boolean;
}

export const TITLE = 'lists the same for a legacy client and a 2026-07-28 client';
const REVISION = '2026-07-28';

const literal = (value: unknown): string => JSON.stringify(value);

const when = (condition: unknown, text: string): string => (condition ? text : '');

function functionHead({ types }: Dialect, name: string, parameters: Record<string, string>, result: string): string {
  const entries = Object.entries(parameters);
  if (types === 'typescript')
    return `async function ${name}(${entries.map((entry) => entry.join(': ')).join(', ')}): Promise<${result}>`;
  const tags = entries.map(([parameter, type]) => ` * @param {${type}} ${parameter}\n`).join('');
  const comment = when(types === 'jsdoc' && tags, `/**\n${tags} */\n`);
  return `${comment}async function ${name}(${Object.keys(parameters).join(', ')})`;
}

/** JSDoc names a type by its module. */
const typeFrom = ({ types }: Dialect, module: string, name: string): string =>
  types === 'jsdoc' ? `import('${module}').${name}` : name;

function importsOf(dialect: Dialect, { endpoint, cwd, buildCommand, lists, comparesSchemas }: TestPlan): string {
  const { runner, types, modules, testFunction, hasSuite, hasGlobals } = dialect;
  const named = (module: string, ...wanted: unknown[]): string => {
    const names = wanted.filter(
      (name) => typeof name === 'string' && (types === 'typescript' || !name.startsWith('type ')),
    );
    if (names.length === 0) return '';
    const list = `{ ${names.join(', ')} }`;
    return modules === 'esm' ? `import ${list} from '${module}';\n` : `const ${list} = require('${module}');\n`;
  };
  const whole = (module: string, name: string): string =>
    modules === 'esm' ? `import ${name} from '${module}';\n` : `const ${name} = require('${module}');\n`;
  const usesAssert = runner === 'node:test' || runner === 'mocha';
  const isHttp = endpoint !== undefined;
  const picksPort = isHttp && !('fixed' in endpoint.port);
  const hasTools = comparesSchemas && lists.includes('tools');
  return [
    when(usesAssert, whole('node:assert/strict', 'assert')),
    named('node:child_process', buildCommand && 'execSync', isHttp && 'spawn', isHttp && 'type ChildProcess'),
    named('node:events', isHttp && 'once'),
    named('node:net', isHttp && 'connect', picksPort && 'createServer', picksPort && 'type AddressInfo'),
    when(cwd && 'isModule' in cwd && !cwd.isModule, whole('node:path', 'path')),
    when(runner === 'node:test', named(runner, hasSuite && 'describe', testFunction)),
    named('node:timers/promises', isHttp && 'setTimeout'),
    named('node:url', cwd && 'isModule' in cwd && cwd.isModule && 'fileURLToPath'),
    when(runner === 'jest' && !hasGlobals, named('@jest/globals', hasSuite && 'describe', 'expect', testFunction)),
    named(
      CLIENT,
      'Client',
      isHttp && 'StreamableHTTPClientTransport',
      hasTools && 'type Tool',
      'type VersionNegotiationMode',
    ),
    named(`${CLIENT}/stdio`, isHttp ? 'getDefaultEnvironment' : 'StdioClientTransport'),
    when(runner === 'vitest' || runner === 'bun:test', named(runner, hasSuite && 'describe', 'expect', testFunction)),
    when(runner === 'mocha' && !hasGlobals, named(runner, hasSuite && 'describe', 'it')),
    when(runner === 'ava', whole(runner, 'test')),
  ].join('');
}

function folderOf(cwd: NonNullable<TestPlan['cwd']>): string {
  if ('fromRunner' in cwd) return literal(cwd.fromRunner);
  return cwd.isModule
    ? `fileURLToPath(new URL(${literal(cwd.fromTest)}, import.meta.url))`
    : `path.join(__dirname, ${literal(cwd.fromTest)})`;
}

function settingsOf({ args, env, cwd, buildCommand }: TestPlan): string {
  return `// How the server is started. It does not inherit your environment.
${cwd ? `const SERVER_DIR = ${folderOf(cwd)};\n` : ''}const SERVER_ARGS = ${literal(args)};
const SERVER_ENV = ${literal(env).replace(/"([A-Z_a-z]\w*)":/g, '$1:')};
const TIMEOUT_MS = ${buildCommand ? '300_000' : '60_000'};`;
}

function listingOf(dialect: Dialect, { endpoint, cwd, lists, comparesSchemas }: TestPlan): string {
  const hasSchemas = (list: ListName): boolean => list === 'tools' && comparesSchemas;
  const listed = (list: ListName): string => {
    const key = list === 'resources' ? 'uri' : 'name';
    return hasSchemas(list)
      ? 'tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema })).sort((a, b) => a.name.localeCompare(b.name))'
      : `${list}.map(({ ${key} }) => ${key}).sort((a, b) => a.localeCompare(b))`;
  };
  const type = `interface Listing {\n${lists.map((list) => `${list}: ${hasSchemas(list) ? 'Tool' : 'string'}[];`).join('\n')}\n}\n\n`;
  const headers = when(
    endpoint?.sendsToken,
    `, { requestInit: { headers: { Authorization: 'Bearer ${PLACEHOLDER}' } } }`,
  );
  const transport = endpoint
    ? `new StreamableHTTPClientTransport(url${headers})`
    : `new StdioClientTransport({ command: process.execPath, args: SERVER_ARGS, env: SERVER_ENV${when(cwd, `, cwd: SERVER_DIR`)} })`;
  const parameters = { ...(endpoint && { url: 'URL' }), mode: typeFrom(dialect, CLIENT, 'VersionNegotiationMode') };
  const requests = lists.map(
    (list) => `const { ${list} } = await client.list${list[0]!.toUpperCase()}${list.slice(1)}();`,
  );
  return `${when(dialect.types === 'typescript', type)}${functionHead(dialect, 'connectAndList', parameters, 'Listing')} {
const client = new Client({ name: 'protocol-test', version: '1.0.0' }, { versionNegotiation: { mode } });
const transport = ${transport};
try {
await client.connect(transport);
${requests.join('\n')}
return {\n${lists.map((list) => `${list}: ${listed(list)},`).join('\n')}\n};
} finally {
await client.close();
}
}`;
}

function portHelpersOf(dialect: Dialect, { port }: Endpoint): string {
  const address = {
    typescript: 'listener.address() as AddressInfo',
    jsdoc: "/** @type {import('node:net').AddressInfo} */ (listener.address())",
    none: 'listener.address()',
  }[dialect.types];
  const findFreePort = `${functionHead(dialect, 'findFreePort', {}, 'number')} {
const listener = createServer().listen(0, '127.0.0.1');
await once(listener, 'listening');
const { port } = ${address};
await once(listener.close(), 'close');
return port;
}\n\n`;
  const parameters = { server: typeFrom(dialect, 'node:child_process', 'ChildProcess'), port: 'number' };
  return `${when(!('fixed' in port), findFreePort)}${functionHead(dialect, 'waitForPort', parameters, 'void')} {
const socket = connect(port, 'localhost');
const isOpen = await once(socket, 'connect').then(() => true, () => false);
socket.destroy();
if (isOpen) return;
if (server.exitCode !== null || server.signalCode !== null) throw new Error('The server ended before it listened.');
await setTimeout(100);
await waitForPort(server, port);
}`;
}

function assertionsOf({ runner }: Dialect, [list]: readonly ListName[]): string {
  if (runner === 'ava') return `t.notDeepEqual(modern.${list}, []);\nt.deepEqual(modern, legacy);`;
  if (runner === 'node:test' || runner === 'mocha')
    return `assert.notDeepEqual(modern.${list}, []);\nassert.deepEqual(modern, legacy);`;
  return `expect(modern.${list}).not.toHaveLength(0);\nexpect(modern).toEqual(legacy);`;
}

function bodyOf(dialect: Dialect, { endpoint, cwd, buildCommand, lists }: TestPlan): string {
  const build = when(buildCommand, `execSync(${literal(buildCommand)}${when(cwd, `, { cwd: SERVER_DIR }`)});\n`);
  const url = when(endpoint, 'url, ');
  const comparison = `const legacy = await connectAndList(${url}'legacy');
const modern = await connectAndList(${url}{ pin: '${REVISION}' });

${assertionsOf(dialect, lists)}`;
  if (!endpoint) return build + comparison;
  const { port, route } = endpoint;
  const flag = 'flag' in port ? port.flag : undefined;
  const portArgs = flag?.endsWith('=') ? `\`${flag}\${String(port)}\`` : `${literal(flag)}, String(port)`;
  return `${build}const port = ${'fixed' in port ? port.fixed : 'await findFreePort()'};
const server = spawn(process.execPath, ${flag ? `[...SERVER_ARGS, ${portArgs}]` : 'SERVER_ARGS'}, {
${when(cwd, `cwd: SERVER_DIR,\n`)}env: { ...getDefaultEnvironment(), ...SERVER_ENV${'variable' in port ? `, ${/^[a-z_]\w*$/i.test(port.variable) ? port.variable : literal(port.variable)}: String(port)` : ''} },
stdio: ['pipe', 'ignore', 'inherit'],
timeout: TIMEOUT_MS,
});
try {
await waitForPort(server, port);
const url = new URL(\`http://localhost:\${String(port)}${route}\`);
${comparison}
} finally {
server.kill('SIGKILL');
}`;
}

function testOf(dialect: Dialect, plan: TestPlan): string {
  const { runner, testFunction, testPrefix, hasSuite } = dialect;
  const body = bodyOf(dialect, plan);
  const title = literal(hasSuite ? TITLE : `the server ${TITLE}`);
  if (runner === 'ava') return `test(${title}, async (t) => {\nt.timeout(TIMEOUT_MS);\n${body}\n});`;
  const callback = `async () => {\n${body}\n}`;
  const test =
    runner === 'mocha'
      ? `it(${title}, ${callback}).timeout(TIMEOUT_MS);`
      : runner === 'node:test'
        ? `${testPrefix}${testFunction}(${title}, { timeout: TIMEOUT_MS }, ${callback});`
        : `${testFunction}(${title}, ${callback}, TIMEOUT_MS);`;
  return hasSuite ? `${testPrefix}describe('the server', () => {\n${test}\n});` : test;
}

export const textOfTest = (dialect: Dialect, plan: TestPlan): string =>
  [
    importsOf(dialect, plan),
    settingsOf(plan),
    listingOf(dialect, plan),
    plan.endpoint ? portHelpersOf(dialect, plan.endpoint) : '',
    testOf(dialect, plan),
  ].join('\n\n');

/** Whether a test connects a client of each era, as ours does, also after it was renamed or edited. */
export const connectsBothEras = (text: string): boolean =>
  /\bversionNegotiation\b/.test(text) && text.includes(REVISION) && /['"]legacy['"]/.test(text);
