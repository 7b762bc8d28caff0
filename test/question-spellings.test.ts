// Spellings whose rewrite has to move code, or to insert at one offset twice.
import { beforeAll, expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { installed, typeErrors } from './support/install.js';
import { migrate, type Files } from './support/projects.js';

const { input } = fixture('questions/returned');

const ASK = 'mcp.server.elicitInput({ message, requestedSchema })';

const HEAD = `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { z } from 'zod';

export const requestedSchema = { type: 'object' as const, properties: {} };
const shape = { id: z.string().optional() };
const say = (text: string) => ({ content: [{ type: 'text' as const, text }] });
`;

const HELPERS = {
  confirm: `async function confirm(message: string) {\n    return (await ${ASK}).action === 'accept';\n  }`,
  pick: `async function pick(message: string): Promise<string> {\n    return (await ${ASK}).action;\n  }`,
  form: `async function form<T>(message: string): Promise<T> {\n    return (await ${ASK}).content as T;\n  }`,
  relay: 'const relay = async <T>(run: () => Promise<T>): Promise<T> => run();',
  order:
    'const order = async <T>(run: () => Promise<T>, label?: string): Promise<T> => { console.error(label); return run(); };',
  show: 'const show = (data: { ok?: boolean }) => say(String(data.ok));',
  echo: 'const echo = async (text: string) => say(text + (await mcp.server.getClientCapabilities())?.roots);',
};

function shopWith(bodies: string[], top = ''): Files {
  const helpers = Object.entries(HELPERS).filter(([name]) => bodies.some((body) => body.includes(`${name}(`)));
  const tools = bodies.map(
    (body, index) =>
      `mcp.tool('t${index}', shape, async (${body.includes('args') ? 'args' : /\bid\b/.test(body) ? '{ id }' : ''}) => {\n${body.replace(/^/gm, '    ')}\n  });`,
  );
  const members = [...helpers.map(([, code]) => code), ...tools].join('\n  ');
  return {
    ...input,
    'src/shop.ts': `${HEAD}${top}
export function createServer() {
  const mcp = new McpServer({ name: 'shop', version: '1.0.0' });
  ${members}
  return mcp;
}
`,
  };
}

/** A handler's body, and what its rewrite has in it. */
const RETURNED: Record<string, [string, string | RegExp]> = {
  'an arrow as the last argument': [
    `const message = 'Sure?';\nreturn say((await relay(() => ${ASK})).action);`,
    /return answer;\n +}, \w+\)/,
  ],
  'an arrow before an optional argument': [
    "return say(String(await order(async () => !(await confirm('a')))));",
    /return !\w+;\n +}, \w+\)/,
  ],
  'an answer as the last argument': ["return echo(await pick('a'));", /echo\(outcome, \w+\)/],
  'an annotation': [
    "const data: { ok?: boolean } = await form('a');\nreturn say(String(data.ok));",
    'outcome: { ok?: boolean } | InputRequiredResult =',
  ],
  'an assignment': [
    "let data: { n: number };\ndata = await form('a');\nreturn say(String(data.n));",
    'outcome: { n: number } | InputRequiredResult =',
  ],
  'an argument': [
    "return show(await form('a'));",
    /outcome: { ok\?: boolean } \| InputRequiredResult = .*\n.*\n +return show\(outcome\)/,
  ],
  satisfies: [
    "const data = (await form('a')) satisfies { m: number };\nreturn say(String(data.m));",
    'outcome: { m: number } | InputRequiredResult =',
  ],
  'a literal beside the call': [
    "const size: { of: 'cup' } = id ? { of: 'cup' } : await form<{ of: 'cup' }>('a');\nreturn say(size.of);",
    "outcome: { of: 'cup' } | InputRequiredResult =",
  ],
  'a guard': [
    "if (!id || !(await confirm(id))) return say('no');\nreturn say(id.trim());",
    /outcome = !id \|\| \(await confirm\(id, \w+\)\);\n.*\n +if \(!id \|\| !outcome\)/,
  ],
  'a guard on a member': [
    "if (args.id && (await confirm(args.id))) return say(args.id.trim());\nelse return say('no');",
    'if (args.id && outcome)',
  ],
  'a default': [
    "id ??= await pick('a');\nreturn say(id.trim());",
    /outcome = id \?\? \(await pick.*\n.*\n +id \?\?= outcome/,
  ],
  'a sum': ["let all = 'a';\nall += await pick('a');\nreturn say(all);", 'all += outcome;'],
  'two declarations': [
    "const name = await pick('a'), size = name.length;\nreturn say(name + size);",
    'const name = outcome, size',
  ],
  'a literal': [
    "return { ...say('a'), structuredContent: { id: args.id, name: await pick('a') } };",
    'name: outcome }',
  ],
  'an else': [
    "if (id) await confirm(id);\nelse console.error('none');\nreturn say('a');",
    "} else console.error('none')",
  ],
};

const returned = shopWith(Object.values(RETURNED).map(([body]) => body));

const SERVERS: Record<string, [Files, string | RegExp]> = {
  'a parameter property': [
    shopWith(
      ['return say(await use(new Desk(mcp)));'],
      `class Desk {
  constructor(private readonly mcp: McpServer) {}
  async pick(message: string) {
    return (await this.${ASK}).action;
  }
}
const use = (desk: Desk) => desk['pick']('a');`,
    ),
    'use(new Desk(), ctx)',
  ],
  'a table of tools': [
    shopWith(
      ["return say(await steps[id ? 0 : 1].run('a', mcp));"],
      `const steps: { run(message: string, mcp: McpServer): Promise<string> }[] = [
  { run: async (message, mcp) => (await ${ASK}).action },
  { run: async (message) => message },
];`,
    ),
    '(message, _mcp, ctx',
  ],
  'a server that a call gives': [
    shopWith(
      [`const message = 'a';\nreturn say(await ask(message, mcp));`],
      `const same = (mcp: McpServer) => mcp;
async function ask(message: string, given: McpServer) {
  const mcp = same(given);
  return (await ${ASK}).action;
}`,
    ),
    'if (hasEnvelope(ctx))',
  ],
  'a class on stdio': [
    {
      ...input,
      'src/index.ts': "import { Shop } from './shop.js';\n\nawait new Shop().run();\n",
      'src/shop.ts': `import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
${HEAD}
export class Shop {
  private readonly mcp = new McpServer({ name: 'shop', version: '1.0.0' });
  constructor() {
    this.mcp.tool('order', shape, () => this.order('Sure?'));
  }
  private async order(message: string) {
    return say((await this.${ASK}).action);
  }
  async run() {
    await this.mcp.connect(new StdioServerTransport());
  }
}
`,
    },
    'return inputRequired(',
  ],
  'a log and a callback in one function': [
    shopWith(
      [
        "await step(mcp, () => mcp.sendLoggingMessage({ level: 'info', data: 'a' }));\nawait step(mcp, async () => console.error(mcp.server.getClientVersion()));\nreturn say('a');",
      ],
      `async function step(mcp: McpServer, run: () => Promise<void>) {
  await mcp.sendLoggingMessage({ level: 'info', data: 'step' });
  await run();
}`,
    ),
    /function step\((?!.*context: )/,
  ],
};

const results = new Map<Files, Awaited<ReturnType<typeof migrate>>>();
const reasonsOf = ({ plan }): string[] =>
  plan.findings
    .filter(({ transform, level }) => transform === 'questions' && level !== 'fixed')
    .map(({ reason }) => reason);

beforeAll(async () => {
  for (const files of [returned, ...Object.values(SERVERS).map(([files]) => files)])
    results.set(files, await migrate(files));
});

test.each(Object.entries(RETURNED))('%s', (_name, [, rewritten]) => {
  expect(results.get(returned)!.after['src/shop.ts']).toMatch(rewritten);
});

test.each(Object.entries(SERVERS))('%s', (_name, [files, rewritten]) => {
  expect(results.get(files)!.after['src/shop.ts']).toMatch(rewritten);
});

test('each is returned, compiles, and is left alone by a second run', async () => {
  const projects = [...results.values()].map(({ after }) => ({ dir: installed(after), files: after }));
  expect([...results.values()].flatMap(reasonsOf)).toEqual([]);
  expect(typeErrors(projects, { noUnusedParameters: true }).flat()).toEqual([]);
  for (const { files } of projects) expect((await migrate(files)).plan.files).toEqual([]);
});

test.each([
  ['a type that is not written', "return { content: [await form('a')] };"],
  [
    'a condition that another call can change',
    "if (isLocked || !(await confirm('a'))) return say('no');\nisLocked = true;\nreturn say('a');",
  ],
  ['a member that changes before it is read', "return say(String([state.count, await confirm('a'), state.count++]));"],
  ['a sum that calls share', "total += await pick('a');\nreturn say(total);"],
  ['a check that may throw', "return say(String([checked(id), await confirm('a')]));"],
])('a call does not move past %s', async (_name, body) => {
  const top = `let isLocked = false;
let total = '';
const state = { count: 0 };
function checked(id?: string) {
  if (!id) throw 'No id';
  return id;
}`;
  expect(reasonsOf(await migrate(shopWith([body], top)))).toContain('no-place-to-return');
});

test('a later question uses the helper that the file holds', async () => {
  const { after } = await migrate(shopWith(["return say(await pick('a'));"]));
  expect(after['src/shop.ts']).toContain('function answerToForm(');
  const added = `mcp.registerTool('twice', {}, async () => {
    const message = 'Sure?';
    await ${ASK};
    return say((await ${ASK}).action);
  });
  return mcp;`;
  const { after: later } = await migrate({
    ...after,
    'src/shop.ts': after['src/shop.ts'].replace('return mcp;', added),
  });
  expect(later['src/shop.ts']).toContain('nextKey(');
  expect(
    Object.values(later)
      .join()
      .match(/function answerToForm/g),
  ).toHaveLength(1);
});
