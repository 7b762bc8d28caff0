// Projects on SDK v1 of any size, for the speed benchmark.
import fs from 'node:fs';
import path from 'node:path';

const TOOLS_PER_FILE = 3;

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

const manifest = (dependencies) =>
  `${JSON.stringify({ name: 'orders', version: '1.0.0', type: 'module', dependencies }, null, 2)}\n`;

const WITH_SDK = manifest({ '@modelcontextprotocol/sdk': '^1.25.0', zod: '^3.25.0' });

const TSCONFIG = `${JSON.stringify({ compilerOptions: { module: 'nodenext', strict: true, outDir: 'dist' } })}\n`;

const plainModule = (name, next) => `${next ? `import { summarise as below } from './${next}.js';\n\n` : ''}\
export interface Order {
  id: string;
  customer: string;
  lines: { item: string; count: number; price: number }[];
  note?: string;
}

const orders = new Map<string, Order>();

/** The sum of an order's lines, less a discount for large ones. */
export function totalOf(order: Order): number {
  const sum = order.lines.reduce((total, line) => total + line.count * line.price, 0);
  return sum > 100 ? Math.round(sum * 0.95) : sum;
}

export class Ledger {
  private readonly entries: string[] = [];

  record(order: Order): void {
    if (order.lines.length === 0) throw new Error(\`${name}: order \${order.id} is empty\`);
    orders.set(order.id, order);
    this.entries.push(\`\${order.customer}: \${totalOf(order)}\`);
  }

  recent(limit: number): string[] {
    return this.entries.slice(-limit).map((entry) => entry.trim());
  }
}

export async function summarise(customer: string, limit: number): Promise<string> {
  const found = [...orders.values()].filter((order) => order.customer === customer).slice(0, limit);
  const lines = found.map((order) => \`\${order.id} \${totalOf(order)} \${order.note ?? ''}\`);
  return [...lines${next ? ', await below(customer, limit)' : ''}].join('\\n');
}
`;

const chain = (name, length) =>
  times(length, (step) => [
    `src/lib/${name}-${step}.ts`,
    plainModule(name, step + 1 < length ? `${name}-${step + 1}` : undefined),
  ]);

const tool = (name, indent, summary) =>
  `server.tool(
  '${name}',
  'Lists the orders of a customer',
  { customer: z.string().describe('Their name'), limit: z.number().int().min(1).default(10) },
  async ({ customer, limit }, extra) => {
    extra.signal.throwIfAborted();
    const text = ${summary};
    return { content: [{ type: 'text', text }] };
  },
);`.replace(/^/gm, indent);

const toolModule = (group) => `import type { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { z } from 'zod';
import { summarise } from '../lib/service${group}-0.js';

export function register${group}(server: McpServer): void {
${times(TOOLS_PER_FILE, (index) => tool(`orders_${group}_${index}`, '  ', 'await summarise(customer, limit)')).join('\n\n')}
}
`;

const entry = (imports, body) => `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
${imports.join('\n')}

const server = new McpServer({ name: 'orders', version: '1.0.0' });

${body.join('\n')}

await server.connect(new StdioServerTransport());
`;

function write(dir, packageJson, files) {
  for (const [name, text] of [['package.json', packageJson], ['tsconfig.json', TSCONFIG], ...files]) {
    fs.mkdirSync(path.dirname(path.join(dir, name)), { recursive: true });
    fs.writeFileSync(path.join(dir, name), text);
  }
}

/** Of each ten files, one uses the SDK, `loaded` are loaded by it, and the others are the rest of the application. */
export function writeManyFiles(dir, count, loaded) {
  const groups = count / 10;
  write(dir, WITH_SDK, [
    [
      'src/index.ts',
      entry(
        times(groups - 1, (group) => `import { register${group} } from './tools/group${group}.js';`),
        times(groups - 1, (group) => `register${group}(server);`),
      ),
    ],
    ...times(groups - 1, (group) => [`src/tools/group${group}.ts`, toolModule(group)]),
    ...times(groups, (group) => [...chain(`service${group}`, loaded), ...chain(`page${group}`, 9 - loaded)]).flat(),
  ]);
}

export function writeOneFile(dir, tools) {
  const body = times(tools, (index) => `${tool(`orders_${index}`, '', '`${customer}: ${limit}`')}\n`);
  write(dir, WITH_SDK, [['src/index.ts', entry(["import { z } from 'zod';"], body)]]);
}

export function writeWithoutMcp(dir, count) {
  write(dir, manifest({}), times(count / 10, (group) => chain(`page${group}`, 10)).flat());
}
