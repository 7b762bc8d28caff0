// Many spellings of what is only reported, and their harmless twins.
import { describe, expect, test } from 'vitest';
import { migrate, type Files } from './support/projects.js';

const V2 = JSON.stringify({
  name: 'shop',
  type: 'module',
  dependencies: { '@modelcontextprotocol/client': '^2.6.0', '@modelcontextprotocol/server': '^2.6.0' },
});
const V1 = JSON.stringify({ name: 'shop', type: 'module', dependencies: { '@modelcontextprotocol/sdk': '^1.32.3' } });

async function findingsOf(id: string, code: string, others: Files = {}) {
  const manifest = code.includes('@modelcontextprotocol/sdk') ? V1 : V2;
  const { plan, after } = await migrate({ 'package.json': manifest, 'src/index.ts': code, ...others });
  const reasonsIn = ({ findings }: typeof plan) =>
    findings.flatMap(({ transform, reason }) => (transform === id ? reason : []));
  if (plan.files.length > 0) expect(reasonsIn((await migrate(after)).plan), 'on a second run').toEqual(reasonsIn(plan));
  // Code that does not parse, or that is held on v1, would pass for harmless.
  return plan.findings.filter(({ transform }) => [id, 'left-alone', 'v1-only'].includes(transform));
}

/** Each row is some code, and the level and reason of each finding that it should get. */
function table(id: string, around: (code: string) => string, rows: [code: string, ...expected: string[]][]) {
  test.each(rows)('%s', async (code, ...expected) => {
    const findings = await findingsOf(id, around(code));
    expect(findings.map(({ level, reason }) => `${level} ${reason}`).sort()).toEqual(expected);
  });
}

const stdio = (setUp: string) => `
import { McpServer, ProtocolError, Server, inputRequired, type Transport } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { Octokit } from 'octokit';
import { z } from 'zod';
const done = () => ({ content: [] });
serveStdio(() => {
  const server = new McpServer({ name: 'shop', version: '1.0.0' }, { capabilities: { logging: {} } });
  ${setUp}
  return server;
});
`;

const client = (code: string) => `
import { Client, ClientCredentialsProvider, SSEClientTransport, StreamableHTTPClientTransport, auth, registerClient, type Transport } from '@modelcontextprotocol/client';
const client = new Client({ name: 'gateway', version: '1.0.0' });
const url = new URL('https://shop.example/mcp');
const transport = new StreamableHTTPClientTransport(url);
${code}
`;

describe('sdk-internals', () => {
  table('sdk-internals', stdio, [
    ['Object.keys((server as any)._registeredTools); (server as any)._registeredTools.a;', 'review private-member'],
    ["const { _requestHandlers } = server['server'] as any;", 'review private-member'],
    ["server.server['_clientVersion'];", 'manual handshake-member'],
    ['McpServer.prototype.registerTool = () => {};', 'review patched-class'],
    ['const proto = Server.prototype as any; proto.connect = () => {};', 'review patched-class'],
    ["Object.defineProperty(Server.prototype, 'close', {});", 'review patched-class'],
    ['Server.prototype.close.call(server.server); Object.getOwnPropertyNames(Server.prototype);'],
    ['class Shop extends McpServer { _stock = 1; count() { return this._stock; } } new Shop({}).count();'],
    ['// mcp-migrate-ignore v1-only\n(server as any)._registeredTools;'],
  ]);

  const yarn = (name: string) =>
    `{ "resolutions": { "${name}": "patch:${name}@npm%3A1.0.0#./.yarn/patches/a.patch" } }`;
  const v1 =
    "import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'; export const server = new McpServer({});";
  test.each([
    ['sdk-internals', stdio(''), { 'patches/@modelcontextprotocol+server+2.6.0.patch': '' }],
    ['sdk-internals', stdio(''), { 'package.json': yarn('@modelcontextprotocol/server') }],
    [
      'sdk-internals',
      stdio(''),
      {
        'patches/@modelcontextprotocol__core.patch': '',
        'pnpm-workspace.yaml':
          "patchedDependencies:\n  '@modelcontextprotocol/core': patches/@modelcontextprotocol__core.patch",
      },
    ],
    ['v1-only', v1, { 'patches/@modelcontextprotocol%2Fsdk@1.32.3.patch': '' }],
    ['v1-only', v1, { 'package.json': yarn('@modelcontextprotocol/sdk') }],
  ])('%s reports patch %# once', async (id, code, files) => {
    expect((await findingsOf(id, code, files)).map(({ reason }) => reason)).toEqual(['patched-sdk']);
  });
});

describe('own-transport', () => {
  const members = 'async start() {} async send(message) {} async close() {}';
  const literal = '{ async start() {}, send: async () => {}, async close() {} }';
  table('own-transport', client, [
    [`class Pipe { ${members} } await client.connect(new Pipe());`, 'review client-transport'],
    [`const open = () => (${literal}); await client.connect(open());`, 'review client-transport'],
    [`export class Pipe implements Transport { ${members} }`, 'review unconnected'],
    [`export function open(): Transport { return ${literal}; }`, 'review unconnected'],
    [`export class Mailer { ${members} } await client.connect(transport);`],
    ['class Logged extends SSEClientTransport { send(m) { return super.send(m); } } client.connect(new Logged(url));'],
  ]);
  table('own-transport', stdio, [
    // `serve-stdio` reports this one.
    [`class Pipe implements Transport { ${members} } server.connect(new Pipe());`],
  ]);
});

describe('varying-lists', () => {
  table('varying-lists', stdio, [
    [
      "const query = server.registerTool('query', {}, done); server.registerTool('open', {}, () => { query.enable(); });",
      'review side-effect',
    ],
    [
      "const more = () => server.registerPrompt('query', {}, done); server.registerTool('open', {}, () => more());",
      'review side-effect',
    ],
    ["server.registerTool('open', {}, () => server.sendToolListChanged());", 'review side-effect'],
    ["server.registerTool('agent', {}, () => new McpServer({}).registerTool('step', {}, done));"],
    ["const query = server.registerTool('query', {}, done); setInterval(() => query.disable(), 1000);"],
    ["server.registerTool('note', {}, () => server.registerResource('note', 'note://1', {}, done));"],
    ["server.server.setRequestHandler('tools/list', (_, ctx) => ({ tools: lists[ctx.sessionId] }));"],
  ]);

  const library = (body: string) => `
    import { Server } from '@modelcontextprotocol/server';
    export const server = new Server({ name: 'shop', version: '1.0.0' });
    const lists = new Map();
    server.setRequestHandler('tools/call', (_, ctx) => lists.set(ctx.sessionId, []));
    server.setRequestHandler('tools/list', (_, ctx) => { ${body} });`;
  table('varying-lists', library, [
    ['const of = ({ sessionId }) => lists.get(sessionId); return { tools: of(ctx) };', 'manual session-list'],
    ["return { tools: lists.get(ctx.http.req.headers.get('Mcp-Session-Id')) };", 'manual session-list'],
    ['console.error(ctx.sessionId); return { tools: lists.get(ctx.http.authInfo.clientId) };'],
  ]);

  const sessions = (setUp: string) => `
    import { randomUUID } from 'node:crypto';
    import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
    import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
    import { isInitializeRequest } from '@modelcontextprotocol/sdk/types.js';
    import express from 'express';
    const transports = {};
    const done = () => ({ content: [] });
    express().post('/mcp', async (req, res) => {
      const known = req.header('mcp-session-id');
      if (known && transports[known]) return transports[known].handleRequest(req, res, req.body);
      if (known || !isInitializeRequest(req.body)) return res.status(400).end();
      const id = randomUUID();
      const transport = (transports[id] = new StreamableHTTPServerTransport({ sessionIdGenerator: () => id }));
      const server = new McpServer({ name: 'shop', version: '1.0.0' });
      ${setUp}
      await server.connect(transport);
      await transport.handleRequest(req, res, req.body);
    });`;
  table('varying-lists', sessions, [
    ["const add = (key) => server.resource('log', `log://${key}`, done); add(id);", 'manual session-registration'],
    ["server.tool('hours', done); if (req.auth.scopes.includes('admin')) server.tool('drop', done);"],
    ["const session = { id, isAdmin: req.auth.isAdmin }; if (session.isAdmin) server.tool('drop', done);"],
    // `session-state` reports these.
    ["const query = server.tool('query', done); server.tool('open', () => { query.enable(); });"],
    ["const lists = {}; server.server.setRequestHandler('tools/list', (_, extra) => lists[extra.sessionId]);"],
  ]);
});

describe('oauth-client', () => {
  const provider = (members: string) =>
    `class Provider { redirectToAuthorization() {} saveCodeVerifier() {} saveDiscoveryState() {} ${members} }`;
  const discovery = 'const [issuer] = (await (await fetch(url)).json()).authorization_servers;';
  const redeem = "await fetch(url, { body: new URLSearchParams({ grant_type: 'authorization_code', code }) });";
  table('oauth-client', client, [
    ["await transport.finishAuth(url.searchParams.get('code'));", 'manual iss-unchecked'],
    ['export const finish = (waiting, code) => waiting.finishAuth(code);', 'manual iss-unchecked'],
    ['await auth(provider, { serverUrl: url, authorizationCode: code });', 'manual iss-unchecked'],
    ['await transport.finishAuth(code, iss); await auth(provider, { serverUrl: url, authorizationCode, iss });'],
    ['const { searchParams: query } = url; transport.finishAuth(query); await auth(provider, { serverUrl: url });'],
    ['export const finish = (query: URLSearchParams) => transport.finishAuth(query);'],
    [provider('saveTokens({ access_token }) { keep(access_token); }'), 'manual unbound-credentials'],
    [provider('saveTokens = (all) => keep(all.access_token, all.refresh_token);'), 'manual unbound-credentials'],
    [provider("clientInformation() { return { client_id: 'shop' }; }"), 'manual no-issuer'],
    [provider("clientInformation() { return { client_id: 'shop', issuer }; } saveTokens(all) { keep({ ...all }); }")],
    [provider('saveTokens(all, { issuer }) { keep(issuer, all.access_token); }')],
    [provider('saveClientInformation(all) { keep(all); }'), 'review dynamic-registration'],
    [provider('saveClientInformation(all) { keep(all); } constructor(readonly clientMetadataUrl) {}')],
    ['export const provider = { redirectToAuthorization() {}, saveCodeVerifier() {} };', 'review discovery-state'],
    ['new ClientCredentialsProvider({ clientId, clientSecret });', 'manual no-expected-issuer'],
    ['new ClientCredentialsProvider({ clientId, clientSecret, expectedIssuer });'],
    ['registerClient(url, { clientMetadata: { redirect_uris } });', 'manual application-type'],
    ["registerClient(url, { clientMetadata: { application_type: 'web' } });", 'review dynamic-registration'],
    [`${discovery} ${redeem}`, 'manual iss-unread'],
    [`${discovery} if (url.searchParams.get('iss') === issuer) ${redeem}`],
    [`${discovery} post(metadata.registration_endpoint, { redirect_uris });`, 'manual application-type'],
    [redeem],
  ]);
});

describe('oauth-server', () => {
  const host = (code: string) => `
    import { ProxyOAuthServerProvider, createOAuthMetadata, mcpAuthRouter } from '@modelcontextprotocol/server-legacy/auth';
    import express from 'express';
    const app = express();
    const back = (res, to, state) => {
      const url = new URL(to);
      url.searchParams.set('code', mint());
      url.searchParams.set('state', state);
      ${code.includes('/* iss */') ? "url.searchParams.set('iss', issuer);" : ''}
      res.redirect(url.href);
    };
    ${code}`;
  const router = (members: string) => `app.use(mcpAuthRouter({ provider: { ${members} } }));`;
  const consent = "app.post('/consent', (req, res) => back(res, req.body.to, req.body.state));";
  const form = "authorize: (client, params, res) => res.send('<form>')";
  const metadata = (more: string) =>
    `app.get('/.well-known', (_, res) => res.json({ issuer, authorization_endpoint, ${more} }));`;
  table('oauth-server', host, [
    [router(form) + consent, 'manual iss-promised'],
    [`${router(form)} ${consent} /* iss */`],
    [router('authorize: (client, params, res) => back(res, params.redirectUri, params.state)')],
    [router('authorize: (client, params, res) => back(res, params.redirectUri)') + consent, 'manual iss-promised'],
    [
      `${router('authorize: (_, { to, state }, res) => res.writeHead(302, { location: `${to}?code=${mint()}&state=${state}` })')} /* iss */`,
      'manual iss-promised',
    ],
    ['createOAuthMetadata({ provider: { authorize: (_, { to }, res) => back(res, to) } });', 'manual iss-promised'],
    [router(`${form}, authorizationResponseIssParameterSupported: false`)],
    [
      'class Proxy extends ProxyOAuthServerProvider { authorize() {} } app.use(mcpAuthRouter({ provider: new Proxy() }));',
    ],
    [metadata('') + consent, 'review iss-missing'],
    [metadata('authorization_response_iss_parameter_supported: true') + consent, 'manual iss-promised'],
    [`${metadata('')} /* iss */ const to = (at) => \`\${at}?code=\${mint()}&state=\${state}\`;`, 'review iss-missing'],
    [consent],
  ]);
});

describe('resumption', () => {
  table('resumption', client, [
    ['client.callTool(params, { resumptionToken: last, onresumptiontoken: keep });', 'review old-protocol'],
    ['const options = {}; options.resumptionToken = last; client.request(a, b, options);', 'review old-protocol'],
    ['await transport.resumeStream(last);', 'review old-protocol'],
    ["new SSEClientTransport(url, { requestInit: { headers: { 'Last-Event-ID': last } } });", 'review old-protocol'],
    [
      "const get = () => fetch(url, { headers: { 'mcp-session-id': id, 'last-event-id': last } });",
      'review old-protocol',
    ],
    ["client.callTool({ name: 'harvest', arguments: { resumptionToken: last } });"],
    ["const get = () => fetch('https://news.example', { headers: { 'Last-Event-ID': last } });"],
  ]);
});

describe('advice', () => {
  const tool = (body: string) => stdio(`server.registerTool('use', {}, async (ctx) => { ${body} });`);
  const send = (token: string) => `await fetch(api, { headers: { Authorization: \`Bearer \${${token}}\` } });`;
  table('advice', tool, [
    [send('ctx.http?.authInfo?.token'), 'review token-passthrough'],
    [`const { authInfo } = ctx.http; const { token } = authInfo; ${send('token')}`, 'review token-passthrough'],
    [
      `const [, key] = ctx.http.req.headers.get('Authorization').split(' '); ${send('key')}`,
      'review token-passthrough',
    ],
    [
      'const get = (key) => fetch(`${api}?access_token=${key}`); get(ctx.http.authInfo.token);',
      'review token-passthrough',
    ],
    ['new Octokit({ auth: ctx.http.authInfo.token ?? process.env.TOKEN });', 'review token-passthrough'],
    [send('ctx.http.authInfo.extra.upstream.token')],
    [send('(await exchange({ subject_token: ctx.http.authInfo.token })).access_token')],
    [`const own = { authorization: process.env.KEY }; ${send('own.authorization')}`],
    ["throw new ProtocolError(-32050, 'Sold out');", 'review reserved-code'],
    [
      "enum Code { Busy = -32021 } throw Object.assign(new Error('Busy'), { code: Code.Busy });",
      'review reserved-code',
    ],
    ["if (upstream.code === -32042) throw new ProtocolError(-32010, 'Sign in');"],
    ["await ctx.mcpReq.log('info', 'a');", 'review deprecated'],
    ['await server.sendLoggingMessage({}); await server.sendLoggingMessage({});', 'review deprecated'],
    ['return inputRequired({ inputRequests: { roots: inputRequired.listRoots() } });', 'review deprecated'],
  ]);
  table('advice', client, [
    ["client.setRequestHandler('sampling/createMessage', answer);", 'review deprecated'],
    ['client.connect(new SSEClientTransport(url));', 'review deprecated'],
  ]);

  const route = (code: string) => `
    import { McpServer } from '@modelcontextprotocol/server';
    import express from 'express';
    const build = (key) => new McpServer({}).registerTool('use', {}, async () => { ${send('key')} });
    express().post('/mcp', async (req, res, next) => { ${code} });`;
  table('advice', route, [
    ["build(req.headers.authorization.replace('Bearer ', ''));", 'review token-passthrough'],
    ['req.user = { key: req.headers.authorization.slice(7) }; build(req.user.key);', 'review token-passthrough'],
    ['req.user = { key: KEY, given: req.headers.authorization }; build(req.user.key);'],
    [`${send('req.auth.token')} build(KEY);`],
    ['build(req.auth.token);', 'review token-passthrough'],
    [`const verify = async (token) => { ${send('token')} }; await verify(req.headers.authorization); build(KEY);`],
  ]);

  const ask = "await ctx.mcpReq.elicitInput({ message: 'Sure?' });";
  const register = (name: string, config: string, body = '') =>
    `server.registerTool('${name}', { ${config} }, async (args, ctx) => { ${body} });`;
  const hint = 'inputSchema: z.object({}), annotations: { destructiveHint: true }';
  test.each([
    [register('drop', hint) + register('wipe', hint) + register('purge', hint, ask), ': `drop` and `wipe`.'],
    [`const RISKY = { destructiveHint: true }; ${register('drop', 'annotations: RISKY')}`, ': `drop`.'],
    ["const tools = [{ name: 'drop', annotations: { destructiveHint: true } }];", ': `drop`.'],
    ["class Drop { name = 'drop'; annotations = { destructiveHint: true }; }", ': `drop`.'],
    [
      `const hints = (destructiveHint) => ({ destructiveHint }); ${register('drop', 'annotations: hints(true)')} ${register('add', 'annotations: hints(false)')}`,
      'no confirmation.',
    ],
    [register('add', 'annotations: { destructiveHint: false }'), undefined],
    [
      register('drop', 'inputSchema: z.object({ confirm: z.literal(true) }), annotations: { destructiveHint: true }'),
      undefined,
    ],
    [`const confirm = async (ctx) => { ${ask} }; ${register('drop', hint, 'await confirm(ctx);')}`, undefined],
  ])('names the destructive tools in %s', async (setUp, named) => {
    const messages = (await findingsOf('advice', stdio(setUp))).map(({ message }) => message);
    expect(messages).toEqual(named ? [expect.stringContaining(named)] : []);
  });
});
