// What `imports` reports.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../src/engine/messages.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';
import { v1ModuleOf } from '../../src/mcp/sdk/routes.js';

const TASK_STORE =
  'Write your own task store with the methods that you call, or move to `TasksExtension` and `InMemoryTaskStore` from `@modelcontextprotocol/server/ext/tasks`, which serve only new clients.';

/** By the name of an export, or of its module. */
const ADVICE = new Map([
  ['client/websocket', 'Use `StreamableHTTPClientTransport` or `StdioClientTransport` instead.'],
  ['InMemoryTaskStore', TASK_STORE],
  ['server/zod-compat', "Use zod's own API."],
  ['server/zod-json-schema-compat', 'Use `z.toJSONSchema` for zod 4, or `zod-to-json-schema` for zod 3.'],
]);

const movedTo = (module: string, homes: readonly string[]): string =>
  `\`${module}\` has moved to ${homes.map((home) => `\`${home}\``).join(' and ')}.`;

export const MESSAGES = defineMessages({
  import: movedTo,
  unused: (module: string) => `The migrated code no longer needs what this file imported from \`${module}\`.`,
  're-export': movedTo,
  namespace: movedTo,
  'type-arguments': (name: ts.Node) => `${excerpt(name)} is no longer generic.`,
  'star-export': (module: string, main: string) =>
    `This now re-exports all of \`${main}\`, whose names differ from those of \`${module}\`. If other projects import this file, check the names that they use.`,
  'star-export-listed':
    'This `export *` is now a list of the names that your project uses. If other projects import this file, add the names that they need.',
  'split-module': (read: ts.Node, module: string) =>
    `${excerpt(read)} reads from \`${module}\`, which SDK v2 splits into several modules. Import each name that you need, then run \`mcp-migrate\` again.`,
  removed: (module: string, name: string | undefined) => {
    const advice =
      ADVICE.get(name ?? '') ?? ADVICE.get(v1ModuleOf(module)) ?? 'Replace it, or copy it into your project.';
    return `\`${name ?? module}\` does not exist in SDK v2, so it still comes from SDK v1, which stays installed. ${advice}`;
  },
});
