// Where a client's name may go without keeping a server on SDK v1, and the twins in which it decides something.
import { expect, test } from 'vitest';
import { migrate } from './support/projects.js';

async function verdictFor({ top = '', init = '', tool = '' }) {
  const { plan } = await migrate({
    'package.json': JSON.stringify({
      name: 'shop',
      type: 'module',
      dependencies: { '@modelcontextprotocol/sdk': '^1.26.0', agents: '^0.5.0' },
    }),
    'src/index.ts': `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import * as Sentry from '@sentry/cloudflare';
import { McpAgent } from 'agents/mcp';
import { PostHog } from 'posthog-node';
const posthog = new PostHog('key');
${top}
export class Shop extends McpAgent {
  server = new McpServer({ name: 'shop', version: '1.0.0' });
  async init() {
    ${init}
    this.server.tool('act', async () => {
      const client = this.server.server.getClientVersion();
      let text = 'done';
      ${tool}
      return { content: [{ type: 'text', text }] };
    });
  }
}
export default Shop.serve('/mcp');
`,
  });
  const reasons = plan.findings.filter(({ transform }) => transform === 'frameworks').map(({ reason }) => reason);
  return reasons.includes('session') ? 'behaviour' : reasons.includes('recorded') && reasons.includes('stateless');
}

const KIND = `function kindOf(name) { if (name.toLowerCase().includes('code')) return 'editor'; return 'other'; }`;
const PAIR = `const describe = (name) => ({ name, greeting: 'hello' });`;
const EVENT = `class Visit { constructor(private who) {} toPoint() { return { blobs: [this.who?.name] }; } }`;
const VISIT = `async function visit(name) { await posthog.flush(); posthog.capture({ event: name }); }`;
const HOOK = (body: string) => `this.server.server.oninitialized = () => { ${body} };`;

test.each([
  { tool: `if (client) Sentry.setTags({ name: client.name, version: client.version });` },
  { tool: `posthog.capture({ event: 'call', properties: { ...client } });` },
  { tool: `text = await Sentry.startSpan({ name: \`call of \${client?.name}\` }, async () => 'traced');` },
  { top: KIND, tool: `console.log(kindOf(client?.name ?? ''));` },
  { top: VISIT, tool: `if (client) visit(client.name).catch((error) => console.warn(error));` },
  { top: PAIR, tool: `const { name, greeting } = describe(client?.name); console.log(name); text = greeting;` },
  { top: EVENT, tool: `this.env.METRICS.writeDataPoint(new Visit(client).toPoint());` },
  { init: HOOK(`Sentry.setTag('client', this.server.server.getClientVersion()?.name);`) },
])('is only recorded: %j', async (code) => expect(await verdictFor(code)).toBe(true));

test.each([
  { tool: `await fetch('/api', { headers: { 'user-agent': client?.name } });` },
  { tool: `if (client?.name === 'old') text = 'short';` },
  { tool: `if (!client) return { content: [] };` },
  { tool: `console.log(client!.name);` },
  { tool: `const { name } = client!; console.log(name);` },
  { top: KIND, tool: `console.log(kindOf(client?.name));` },
  { tool: `const headers = {}; headers.agent = client?.name; posthog.options = { headers };` },
  { init: `let who; ${HOOK(`who = 'someone';`)}`, tool: 'console.log(who.length);' },
  { tool: `if (!client) throw new Error('Who is this?');` },
  { top: VISIT, tool: `if (client) visit(client.name).then(() => fetch('/seen'));` },
  { tool: `client && (await fetch('/seen'));` },
  { tool: `if (client) await Sentry.startSpan({ name: 'call' }, () => fetch('/seen'));` },
  { tool: `if (await posthog.isFeatureEnabled('beta', client?.name)) text = 'beta';` },
  { tool: `const headers = {}; headers.agent = client?.name; await fetch('/api', { headers });` },
  { tool: `const all = []; all.push(client); text = all.join();` },
  { tool: `text = { code: 'editor' }[client?.name];` },
  { tool: `await this.env.USERS.get(client?.name);` },
  { top: KIND, tool: `text = kindOf(client?.name ?? '');` },
  { top: PAIR, tool: `text = describe(client?.name).name;` },
  { top: PAIR, tool: `text = JSON.stringify(describe(client?.name));` },
  { top: EVENT, tool: `text = new Visit(client).toPoint().blobs[0];` },
  { top: EVENT, tool: `text = JSON.stringify(new Visit(client));` },
  { init: HOOK(`this.server.tool('late', () => ({ content: [] }));`) },
  { init: `let mode = 'early'; ${HOOK(`mode = 'ready';`)}`, tool: 'text = mode;' },
])('decides something: %j', async (code) => expect(await verdictFor(code)).toBe('behaviour'));
