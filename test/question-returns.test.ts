// Each way to write a helper, and to use its answer, compiles after its question is returned, and behaves as before.
import fs from 'node:fs';
import path from 'node:path';
import { spawnSync } from 'node:child_process';
import { beforeAll, describe, expect, test } from 'vitest';
import { ENVELOPE, observe, openWire } from './support/clients.js';
import { fixture } from './support/fixtures.js';
import { built, typeErrors } from './support/install.js';
import { migrate } from './support/projects.js';

const { input } = fixture('questions/returned');

const USES = {
  constant: 'const sure = await ask(mcp, item);\nreturn text(sure);',
  variable: 'let sure = await ask(mcp, item);\nsure = !sure;\nreturn text(sure);',
  assigned:
    'let sure: boolean;\ntry {\n  sure = await ask(mcp, item);\n} catch {\n  return text(0);\n}\nreturn text(sure);',
  argument: 'return text(`${item}: ${await ask(mcp, item)}`);',
  condition: "return (await ask(mcp, item)) ? text('yes') : text('no');",
  elseIf: "if (item === 'free') return text(0);\nelse if (await ask(mcp, item)) return text(1);\nreturn text(2);",
  ownLine: 'if (item)\n  await ask(mcp, item); // NOTE: on its own line\nelse return text(0);\nreturn text(1);',
  guarded:
    'if (item && // NOTE: in a condition\n  !(await ask(mcp, item)) && item.length > 1) return text(0);\nreturn text(1);',
  inCase:
    "switch (item) {\n  case 'tea':\n    return text(await ask(mcp, item));\n  default:\n    return text(await ask(mcp, 'else'));\n}",
  taken: 'const [ctx, outcome, question] = [1, 2, 3];\nreturn text([ctx, outcome, question, await ask(mcp, item)]);',
  relayed: 'return relay(mcp, item);',
  twoLevels: 'return text(await twice(item, mcp));',
  withContext: 'return text(await told(extra, item));',
  method: 'return text(await new Till(mcp.server).sure(item));',
  member: 'return text(await desk.sure(item));',
  nested: 'const inner = async () => !(await ask(mcp, item));\nreturn text(await inner());',
  typed:
    'const form: ElicitRequestFormParams = { message: item, requestedSchema };\nreturn text((await mcp.server.elicitInput(form)).action);',
  widelyTyped: "return text((await pose(mcp, { mode: 'form', message: item, requestedSchema })).action);",
  tight: 'return(await ask(mcp, item))?text(1):text(0);',
  nothing: 'await insist(mcp, item);\nreturn text(1);',
  fallback: 'const sure = item.length > 9 || (await ask(mcp, item));\nreturn text(sure);',
  arm: "return text(item === 'free' ? 0 : await ask(mcp, item));",
  overridden: 'return commands[0].run(mcp, item);',
  table: "const result = await steps[item.length > 9 ? 'skip' : 'ask']({ mcp, item });\nreturn text(result);",
  implemented: 'return text(await policy.allows(item));',
  afterRead: "const title = fs.readFileSync('title', 'utf8');\nreturn text(`${title} ${await ask(mcp, title)}`);",
};

const SHOP = `import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import type { RequestHandlerExtra } from '@modelcontextprotocol/sdk/shared/protocol.js';
import { ElicitResultSchema, type CallToolResult, type ElicitRequest, type ElicitRequestFormParams, type ServerNotification, type ServerRequest } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';

const requestedSchema = { type: 'object' as const, properties: { n: { type: 'number' as const } } };
const text = (value: unknown): CallToolResult => ({ content: [{ type: 'text', text: String(value) }] });

async function ask(
  mcp: McpServer,
  message: string,
): Promise<boolean> {
  const answer = await mcp.server.elicitInput(
    // NOTE: among the arguments
    { message, requestedSchema },
  );
  return answer.action === 'accept';
}

const pose = (mcp: McpServer, params: ElicitRequest['params']) => mcp.server.elicitInput(params);
const relay = async (mcp: McpServer, item: string): Promise<CallToolResult> => text(await ask(mcp, item));
const twice = (item: string, mcp: McpServer, suffix?: string) => ask(mcp, item + (suffix ?? '?'));

async function insist(mcp: McpServer, item: string) {
  if (!(await ask(mcp, item))) throw new Error('Refused');
}

async function told(extra: RequestHandlerExtra<ServerRequest, ServerNotification>, message: string) {
  const reply = await extra.sendRequest({ method: 'elicitation/create', params: { message, requestedSchema } }, ElicitResultSchema);
  return reply.action;
}

class Till {
  constructor(private readonly server: Server) {}

  private open(message: string) {
    return this.server.elicitInput({ message, requestedSchema });
  }

  async sure(message: string): Promise<string> {
    return (await this.open(message)).action;
  }
}

abstract class Command {
  protected abstract execute(mcp: McpServer, item: string): Promise<boolean>;

  async run(mcp: McpServer, item: string): Promise<CallToolResult> {
    return text(await this.execute(mcp, item));
  }
}

class Order extends Command {
  protected async execute(mcp: McpServer, item: string): Promise<boolean> {
    return (await mcp.server.elicitInput({ message: mcp.server ? item : '', requestedSchema })).action === 'accept';
  }
}

class Browse extends Command {
  protected async execute(): Promise<boolean> {
    return true;
  }
}

const commands: Command[] = [new Order(), new Browse()];

type Step = (input: { mcp: McpServer; item: string }) => Promise<boolean>;
const steps: Record<string, Step> = { ask: ({ mcp, item }) => ask(mcp, mcp.server ? item : ''), skip: async () => true };

interface Policy {
  allows(item: string): boolean | Promise<boolean>;
}

function guarded<Args>(handler: (args: Args) => Promise<CallToolResult>) {
  return async (args: Args): Promise<CallToolResult> => {
    try {
      return await handler(args);
    } catch {
      return text('failed');
    }
  };
}

const passing =
  <Args extends unknown[]>(handler: (...args: Args) => Promise<CallToolResult>) =>
  async (...args: Args) => ({ ...(await handler(...args)), isError: false });

export function createServer() {
  const mcp = new McpServer({ name: 'shop', version: '1.0.0' });
  const desk = {
    async sure(message: string) {
      try {
        return (await mcp.server.elicitInput({ message, requestedSchema })).action;
      } catch {
        return 'unasked';
      }
    },
  };
  const policy: Policy = { allows: (item) => ask(mcp, item) };
  mcp.tool('wrapped', { item: z.string() }, guarded(async ({ item }) => text(await ask(mcp, item))));
  mcp.tool('unasking', { item: z.string() }, guarded(async ({ item }) => text(item)));
  mcp.tool('forwarded', { item: z.string() }, passing(async ({ item }: { item: string }) => text(await ask(mcp, item))));
  const listed: { title: string; callback: (args: { item: string }) => Promise<CallToolResult> }[] = [
    { title: 'listed', callback: async ({ item }) => text(await ask(mcp, item)) },
  ];
  for (const { title, callback } of listed) mcp.tool(title, { item: z.string() }, callback);
  mcp.tool('destructured', { item: z.string() }, async ({ item }, { signal }) => {
    return text([await ask(mcp, item), signal.aborted]);
  });
  mcp.tool('link', { item: z.string() }, async ({ item }) => {
    const elicitationId = randomUUID();
    return text((await mcp.server.elicitInput({ mode: 'url', message: item, url: 'https://example.com', elicitationId })).action);
  });
  const named = async () => text(await ask(mcp, 'Named?'));
  mcp.tool('named', { item: z.string() }, named);
  mcp.tool('short', { item: z.string() }, async (args) => text(await ask(mcp, args.item)));
${Object.entries(USES)
  .map(
    ([name, body]) =>
      `  mcp.tool('${name}', { item: z.string() }, async (${body.includes('item') ? '{ item }' : ''}${body.includes('extra') ? ', extra' : ''}) => {\n${body.replace(/^/gm, '    ')}\n  });`,
  )
  .join('\n')}
  return mcp;
}
`;

const files = { ...input, 'src/shop.ts': SHOP, title: 'draft' };
const ACCEPT = { action: 'accept', content: { n: 1 } };
const UNCHANGED = '  mcp: McpServer,\n  message: string,\n): Promise<boolean> {';
const STRICTER = { noUnusedParameters: true, noImplicitReturns: true, allowUnreachableCode: false };
const CALLS = [...Object.keys(USES), 'named', 'short', 'wrapped', 'forwarded', 'listed', 'destructured'].flatMap(
  (name) =>
    [ACCEPT, { action: 'decline' }, { action: 'accept', content: { n: 'no number' } }].map((answer) => ({
      method: 'tools/call',
      params: { name, arguments: { item: 'tea' } },
      answers: [answer],
    })),
);
let before;
let after;
let dir;

beforeAll(async () => {
  ({ after } = await migrate(files));
  dir = built(after);
  before = await observe('old', built(files), CALLS);
});

test('every question is returned, with its comments, and a second run changes nothing', async () => {
  expect(after['src/shop.ts']).not.toMatch(/elicitInput|\.send\(/);
  expect(after['src/index.ts']).not.toContain('suspendCalls');
  expect(after['src/shop.ts'].match(/NOTE: .*/g)).toEqual(SHOP.match(/NOTE: .*/g));
  expect((await migrate(after)).plan.files).toEqual([]);
});

test('it compiles with no unused parameter and no implicit return', () => {
  expect(typeErrors([{ dir, files: after }], STRICTER)).toEqual([[]]);
});

test('clients of both eras see what an old one saw', async () => {
  const [old, current] = await Promise.all([observe('old', dir, CALLS), observe('new', dir, CALLS)]);
  expect(before.outcomes.filter(({ asked }) => asked.length === 1)).toHaveLength(CALLS.length);
  expect(old).toEqual(before);
  expect(current).toEqual(before);
});

test('a line that opens with a bracket stays a statement of its own where there are no semicolons', async () => {
  const shop = SHOP.replace(/;$/gm, '').replace('return text(sure)', ';[await ask(mcp, item)].includes(sure)\n$&');
  const migrated = (
    await migrate({ ...files, 'src/shop.ts': shop.replace('const sure = await ask(mcp, item)', 'const sure = true') })
  ).after;
  expect(migrated['src/shop.ts']).toMatch(/return outcome\s+;\[outcome\]\.includes/);
});

async function onWire(use) {
  const wire = openWire(dir);
  const call = (name, params = {}, capabilities: object = { elicitation: {} }) =>
    wire.send('tools/call', {
      _meta: { ...ENVELOPE, 'io.modelcontextprotocol/clientCapabilities': capabilities },
      name,
      arguments: { item: 'tea' },
      ...params,
    });
  await use(call).finally(() => wire.close());
}

const accepting = ({ result }) => ({ inputResponses: { [Object.keys(result.inputRequests)[0]]: ACCEPT } });

test('an answer counts only for the question that was asked', () =>
  onWire(async (call) => {
    const other = await call('constant', { ...accepting(await call('constant')), arguments: { item: 'gold' } });
    expect(other.result.resultType).toBe('input_required');
    const first = await call('afterRead');
    fs.writeFileSync(path.join(dir, 'title'), 'final');
    const second = await call('afterRead', accepting(first));
    expect(Object.values(second.result.inputRequests)).toMatchObject([{ params: { message: 'final' } }]);
    expect((await call('afterRead', accepting(second))).result.content[0].text).toBe('final true');
  }));

test('the answer to a URL counts, though its `elicitationId` differs in each round', () =>
  onWire(async (call) => {
    const capabilities = { elicitation: { url: {} } };
    const { result } = await call('link', accepting(await call('link', {}, capabilities)), capabilities);
    expect(result.content[0].text).toBe('accept');
  }));

test('a missing capability goes to the `catch`, and to the client where there is none', () =>
  onWire(async (call) => {
    expect((await call('member', {}, {})).result.content[0].text).toBe('unasked');
    expect((await call('member', {}, { elicitation: { url: {} } })).result.content[0].text).toBe('unasked');
    expect((await call('method', {}, {})).error.code).toBe(-32021);
  }));

describe('with tests that mock `elicitInput`, and call a helper with no context', () => {
  const shop = SHOP.replace('async function ask', 'export $&');
  const withTest = (use: string) => ({
    ...files,
    'src/shop.ts': shop,
    'tsconfig.json': JSON.stringify({ compilerOptions: { module: 'nodenext' }, include: ['src'] }),
    'src/shop.test.ts': `import assert from 'node:assert';
import type { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { ask } from './shop.js';

const asked: unknown[] = [];
const elicitInput = async (params: { message: string }) => ({ action: 'accept', asked: asked.push(params.message) });
const fake = { server: { elicitInput }, send: elicitInput } as unknown as McpServer;
${use}
assert.deepEqual(asked, ['Sure?']);
`,
  });

  test('the tests pass as they are, and clients of both eras see what an old one saw', async () => {
    const project = withTest("assert.equal(await ask(fake, 'Sure?'), true);");
    const tested = (await migrate(project)).after;
    const testedDir = built(tested);
    expect(tested['src/shop.ts'].match(/hasEnvelope\(/g)).toHaveLength(SHOP.match(/elicitInput|sendRequest/g)!.length);
    expect(tested['src/shop.ts'].match(/NOTE: .*/g)).toEqual(SHOP.match(/NOTE: .*/g));
    expect(typeErrors([{ dir: testedDir, files: tested }], STRICTER)).toEqual([[]]);
    expect(spawnSync(process.execPath, ['src/shop.test.js'], { cwd: testedDir }).status).toBe(0);
    expect(await Promise.all([observe('old', testedDir, CALLS), observe('new', testedDir, CALLS)])).toEqual([
      before,
      before,
    ]);
    expect((await migrate(tested)).plan.files).toEqual([]);
  });

  test.each([
    ['reads a result whose type would widen', "const sure: boolean = await ask(fake, 'Sure?');\nassert(sure);"],
    ['may mock the helper', 'assert({ ask });'],
  ])('one that %s keeps the question from being returned', async (_title, use) => {
    const { plan, after: kept } = await migrate(withTest(use));
    expect(kept['src/shop.ts']).toContain(UNCHANGED);
    expect(plan.findings.map(({ reason }) => reason)).toContain('tested');
  });
});

test.each([
  ['src/lib.ts', true],
  ['src/tools/lib.ts', false],
])('a helper that %s exports is published by `dist/lib.js`: %s', async (barrel, isPublished) => {
  const { after: migrated } = await migrate({
    ...files,
    'package.json': JSON.stringify({ ...JSON.parse(input['package.json']), private: false, exports: './dist/lib.js' }),
    'src/shop.ts': SHOP.replace('async function ask', 'export $&'),
    'src/lib.ts': 'export {};\n',
    [barrel]: `export * from '${isPublished ? '.' : '..'}/shop.js';\n`,
  });
  expect(migrated['src/shop.ts'].includes(UNCHANGED)).toBe(isPublished);
});
