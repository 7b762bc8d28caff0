// What keeps a question from being returned, and the comments with which an owner settles it. These only plan.
import { describe, expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { migrate } from './support/projects.js';

const { input } = fixture('questions/returned');
const SAFE = '// mcp-migrate: safe-to-repeat';
const POST = "fetch('https://example.com', { method: 'POST' })";

const IMPORTS = `import { createHash, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { GetObjectCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { DefaultAzureCredential } from '@azure/identity';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { trace } from '@opentelemetry/api';
import { store } from 'own-store';

const requestedSchema = { type: 'object' as const, properties: {} };
const s3 = new S3Client({});
let calls = 0;
let token = '';
`;

interface Tool {
  before: string;
  /** A function of its own, outside the handler. */
  helper?: string;
  params?: string;
  /** What stands above the question. */
  comment?: string;
}

const shopOf = (tools: Tool[]): string => `${IMPORTS}
${tools.map(({ helper = '' }) => helper).join('\n')}

export function createServer() {
  const mcp = new McpServer({ name: 'shop', version: '1.0.0' });
${tools
  .map(
    (
      { before, params = "{ message: 'Sure?', requestedSchema }", comment = '' },
      index,
    ) => `  mcp.tool('tool${index}', async () => {
    ${before}
    ${comment}
    const { action } = await mcp.server.elicitInput(${params});
    return { content: [{ type: 'text', text: action }] };
  });`,
  )
  .join('\n')}
  return mcp;
}
`;

const findingsOf = ({ findings }) =>
  findings
    .filter(
      ({ transform, file, reason }) =>
        transform === 'questions' && file === 'src/shop.ts' && reason !== 'through-context',
    )
    .sort((a, b) => a.line - b.line);

const CASES: Record<string, [reason: string, tool: Tool]> = {
  'a hash': ['returned', { before: "createHash('sha1').update('a').digest('hex');" }],
  'a token getter': ['returned', { before: "await new DefaultAzureCredential().getToken('scope');" }],
  'a command that reads': ['returned', { before: 'await s3.send(new GetObjectCommand({}));' }],
  'a span': ['returned', { before: "trace.getActiveSpan()?.addEvent('asking');" }],
  'a duration in a log': ['returned', { before: 'const start = Date.now();\nconsole.error(Date.now() - start);' }],
  'a getter': [
    'returned',
    { helper: 'const site = { get title() { return token; } };', before: 'console.error(site.title);' },
  ],
  'a getter that counts': [
    'side-effect',
    { helper: 'const ids = { get fresh() { return calls++; } };', before: 'console.error(ids.fresh);' },
  ],
  'a log to the client': ['returned', { before: "await mcp.server.sendLoggingMessage({ level: 'info', data: 'a' });" }],
  'an unknown call': ['unproven-call', { before: 'await store.lookUp(1);' }],
  'a cache': ['unproven-call', { before: "token ||= 'new';" }],
  'a deadline': [
    'unproven-call',
    { before: 'const start = Date.now();\nif (Date.now() - start > 9) throw new Error();' },
  ],
  'a comment on the call': ['returned', { before: `${SAFE}\nawait store.lookUp(1);` }],
  'a comment on another call': ['unproven-call', { before: `${SAFE}\nawait store.lookUp(1);\nawait store.touch(1);` }],
  'a comment on a function': [
    'returned',
    { helper: `${SAFE}\nconst load = () => inner();\nconst inner = () => store.lookUp(1);`, before: 'await load();' },
  ],
  'a comment on the question': ['returned', { before: 'await store.lookUp(1);\nawait store.touch(1);', comment: SAFE }],
  'a file that grows': ['side-effect', { before: "await store.lookUp(1);\nfs.appendFileSync('log', 'a');" }],
  'a POST': ['side-effect', { before: "await fetch('https://example.com', { method: 'POST' });" }],
  'an INSERT': ['side-effect', { before: 'await store.run(`INSERT INTO t VALUES (${calls})`);' }],
  'a command that writes': ['side-effect', { before: 'await s3.send(new PutObjectCommand({}));' }],
  'a POST that nothing waits for': ['best-effort-write', { before: `void ${POST};` }],
  'a POST whose failure is swallowed': ['best-effort-write', { before: `try { await ${POST}; } catch {}` }],
  'a POST whose failure is passed on': ['side-effect', { before: `await ${POST}.catch((error) => { throw error; });` }],
  'a POST whose result is used': ['side-effect', { before: `console.error(await ${POST}.catch(() => 0));` }],
  'a ping in a function': [
    'best-effort-write',
    { helper: `const post = () => ${POST};\nfunction ping() { post().catch(() => {}); }`, before: 'ping();' },
  ],
  'a ping, and the same write awaited': ['side-effect', { before: 'ping();\nawait post();' }],
  'a ping and a comment on the question': ['best-effort-write', { before: 'ping();', comment: SAFE }],
  'a comment on a ping': [
    'returned',
    { helper: `${SAFE}\nfunction track() { post().catch(() => {}); }`, before: 'track();' },
  ],
  'a marker that is used up': [
    'side-effect',
    { helper: 'const marks = new Set<string>();', before: "if (marks.has('a')) marks.delete('a');" },
  ],
  'a cache that drops an entry': ['unproven-call', { before: "marks.delete('a');\nmarks.add('a');" }],
  'a write in a branch that throws': [
    'returned',
    { before: 'if (token) {\nif (calls) {\ncalls++;\nthrow new Error();\n}\n}' },
  ],
  'a random id of a URL': [
    'returned',
    {
      before: 'const elicitationId = randomUUID();',
      params: "{ mode: 'url', message: 'Go', url: token, elicitationId }",
    },
  ],
  'a random id that the URL may show': [
    'varying-question',
    {
      before: 'const elicitationId = randomUUID();\nconst url = await store.link(elicitationId);',
      params: "{ mode: 'url', message: 'Go', url, elicitationId }",
      comment: SAFE,
    },
  ],
  'a counter': ['side-effect', { before: 'calls++;' }],
  'a write before a comment on the question': ['side-effect', { before: 'calls++;', comment: SAFE }],
  'a comment on the write itself': ['returned', { before: `${SAFE}\ncalls++;` }],
  'a random wording, whatever the comments': [
    'varying-question',
    {
      before: `${SAFE}\nconst code = randomUUID();`,
      params: '{ message: `Type ${code}`, requestedSchema }',
      comment: SAFE,
    },
  ],
};

describe('before a question', async () => {
  const { plan } = await migrate({ ...input, 'src/shop.ts': shopOf(Object.values(CASES).map(([, tool]) => tool)) });
  const found = findingsOf(plan);
  test.each(Object.entries(CASES).map(([title, [reason]], index) => [title, reason, index] as const))(
    '%s: %s',
    (_title, reason, index) => {
      expect(found[index].reason).toBe(reason);
      expect(found[index].message.includes(SAFE)).toBe(reason === 'unproven-call' || reason === 'best-effort-write');
    },
  );
});

test('one comment settles a helper for all its callers, also after the first run', async () => {
  const shop = `${IMPORTS}
async function confirm(mcp: McpServer) {
  const { action } = await mcp.server.elicitInput({ message: 'Sure?', requestedSchema });
  return action;
}

export function createServer() {
  const mcp = new McpServer({ name: 'shop', version: '1.0.0' });
${['lookUp', 'peek', 'browse']
  .map(
    (name) => `  mcp.tool('${name}', async () => {
    await store.${name}();
    return { content: [{ type: 'text', text: await confirm(mcp) }] };
  });`,
  )
  .join('\n')}
  return mcp;
}
`;
  const first = await migrate({ ...input, 'src/shop.ts': shop });
  expect(findingsOf(first.plan).map(({ message }) => message)).toEqual([
    expect.stringMatching(/store\.lookUp.*store\.peek.*store\.browse.*above the question's statement/),
  ]);
  const decided = first.after['src/shop.ts'].replace('  const { action }', `  ${SAFE}\n$&`);
  const second = await migrate({ ...first.after, 'src/shop.ts': decided });
  expect(findingsOf(second.plan).map(({ reason }) => reason)).toEqual(['returned']);
  expect(second.after['src/shop.ts'].match(/isInputRequiredResult\(/g)).toHaveLength(3);
});

test.each([
  ['no caller gives', 'await confirm(mcp)', 'returned'],
  ['have a long timeout', 'await confirm(mcp, { timeout: 300_000 })', 'returned'],
  ['a constant holds', 'await confirm(mcp, PATIENT)', 'returned'],
  ['have a short timeout', 'await confirm(mcp, { timeout: 500 })', 'unusual-question'],
  ['come from elsewhere', 'await confirm(mcp, store.options)', 'unusual-question'],
])('options that are passed through, and %s', async (_title, call, reason) => {
  const shop = `${IMPORTS}
const PATIENT = { timeout: 600_000 };
async function confirm(mcp: McpServer, options?: { timeout?: number }) {
  return (await mcp.server.elicitInput({ message: 'Sure?', requestedSchema }, options)).action;
}

export function createServer() {
  const mcp = new McpServer({ name: 'shop', version: '1.0.0' });
  mcp.tool('plain', async () => ({ content: [{ type: 'text', text: await confirm(mcp) }] }));
  mcp.tool('other', async () => ({ content: [{ type: 'text', text: ${call} }] }));
  return mcp;
}
`;
  const { plan } = await migrate({ ...input, 'src/shop.ts': shop });
  expect(findingsOf(plan).map((finding) => finding.reason)).toEqual([reason]);
});
