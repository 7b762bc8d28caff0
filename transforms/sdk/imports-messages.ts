// What `imports` reports.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../src/engine/messages.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';
import { v1ModuleOf } from '../../src/mcp/sdk/routes.js';

const ADVICE = new Map([
  ['client/websocket', 'Use `StreamableHTTPClientTransport` or `StdioClientTransport`.'],
  ['server/zod-compat', "Use zod's own API."],
  ['server/zod-json-schema-compat', 'Use `z.toJSONSchema` for zod 4, or `zod-to-json-schema` for zod 3.'],
]);

const movedTo = (module: string, homes: readonly string[]): string =>
  `\`${module}\` has moved to ${homes.map((home) => `\`${home}\``).join(' and ')}.`;

export const MESSAGES = defineMessages({
  import: movedTo,
  're-export': movedTo,
  namespace: movedTo,
  'type-arguments': (name: ts.Node) => `${excerpt(name)} is no longer generic.`,
  'star-export': (module: string, main: string) =>
    `This now re-exports all of \`${main}\`, whose names differ from those of \`${module}\`.`,
  'star-export-listed':
    'This now lists the names that the project takes from it. If other projects import this file, add the names that they need.',
  'split-module': (read: ts.Node, module: string) =>
    `${excerpt(read)} reads from \`${module}\`, whose names are now in several modules. Import each by its name, and run again.`,
  removed: (module: string, name: string | undefined) => {
    const advice = ADVICE.get(v1ModuleOf(module)) ?? 'Replace it with code of your own.';
    return `\`${name ?? module}\` has no counterpart in SDK v2, so it still comes from v1, which stays installed. ${advice}`;
  },
});
