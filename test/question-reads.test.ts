// A returned question's handler reads everything again. What changes meanwhile must not give the answer another meaning.
import { expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { migrate } from './support/projects.js';

const { input } = fixture('questions/changing-read');

const shop = (body: string, schema = '{ file: z.string() }') => `
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { z } from 'zod';

const done = { content: [] };
let selected = 'a';
const titles = new Map();
const state = { isLocked: true };
const pending = new Set(['a', 'b']).values();
const settings = new Proxy({}, { get: (_target, key) => fs.appendFileSync('reads', key) });
const server = new McpServer({ name: 'shop', version: '1.0.0' });
server.tool('select', { file: z.string() }, ({ file }) => {
  selected = file;
  state.isLocked = false;
  titles.set(file, file);
  return done;
});
async function confirm(message) {
  ${body.includes('DECIDED') ? '// mcp-migrate: safe-to-repeat' : ''}
  const { action } = await server.server.elicitInput({ message, requestedSchema: { type: 'object', properties: {} } });
  return action === 'accept';
}
server.tool('remove', ${schema}, async ({ file, ...args }) => {
  ${body.replace(/ASK(\((.*?)\);)?/, (_all, _call, message = "'Sure?'") => `if (!(await confirm(${message}))) return done;`)}
  return done;
});
await server.connect(new StdioServerTransport());
`;

async function outcomeOf(body: string, schema?: string) {
  const { plan } = await migrate({ 'package.json': input['package.json'], 'src/index.js': shop(body, schema) });
  return plan.findings.find(({ reason }) =>
    /^(returned|changing-read|unproven-call|side-effect|varying-question)$/.test(reason),
  )?.reason;
}

test.each([
  ['changing-read', 'if (fs.existsSync(file)) { ASK } fs.writeFileSync(file, "");'],
  ['changing-read', 'if (fs.existsSync(file) && !(await confirm("Sure?"))) return done; fs.writeFileSync(file, "");'],
  ['changing-read', 'if (!state.isLocked) { fs.rmSync(file); return done; } ASK fs.rmSync(file);'],
  ['changing-read', 'const { size } = fs.statSync(file); const isBig = size > 9; if (isBig) { ASK } fs.rmSync(file);'],
  ['changing-read', 'const target = selected; ASK fs.rmSync(target);'],
  ['changing-read', 'const all = fs.readdirSync(file); ASK for (const name of all) fs.rmSync(name);'],
  ['side-effect', 'if (state.isLocked) { state.isLocked = false; ASK } fs.rmSync(file); // DECIDED'],
  ['unproven-call', 'const [first] = pending; ASK(first);'],
  ['unproven-call', 'ASK(settings.mode);'],
  ['returned', 'if (fs.existsSync(file)) { ASK } fs.writeFileSync(file, ""); // DECIDED'],
  ['returned', 'if (!fs.existsSync(file)) return done; ASK fs.rmSync(file);'],
  ['returned', 'if (fs.existsSync(file)) { ASK fs.rmSync(file); }'],
  ['returned', 'if (!args.force) { ASK } fs.rmSync(file);'],
  ['returned', 'const target = selected; ASK(`Remove ${target}?`); fs.rmSync(target);'],
  ['returned', 'const title = titles.get(file); ASK fs.rmSync(title);'],
  ['returned', 'const [first] = new Set([file]).values(); ASK(first);'],
])('%s: %s', async (expected, body) => expect(await outcomeOf(body)).toBe(expected));

test.each([
  ['varying-question', 'ASK(args.id); // DECIDED', 'default(() => randomUUID())'],
  ['varying-question', 'const { id } = args; ASK(id); // DECIDED', 'default(randomUUID)'],
  ['returned', 'ASK(args.id); // DECIDED', 'default(randomUUID())'],
  ['returned', 'ASK(file); // DECIDED', 'default(() => randomUUID())'],
])('%s: %s with %s', async (expected, body, id) =>
  expect(await outcomeOf(body, `{ file: z.string(), id: z.string().${id} }`)).toBe(expected),
);
