// What to tell the user of an export that SDK v2 does not have.
import type { ts } from 'ts-morph';
import { modulesNamedIn } from '../../src/analysis/named-modules.js';
import { v1ModuleOf } from '../../src/mcp/sdk/routes.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { manual, type Observation } from '../../src/engine/transform.js';

const ADVICE = new Map([
  ['client/websocket', 'Use `StreamableHTTPClientTransport` or `StdioClientTransport`.'],
  ['server/zod-compat', "Use zod's own API."],
  ['server/zod-json-schema-compat', 'Use `z.toJSONSchema` for zod 4, or `zod-to-json-schema` for zod 3.'],
]);

export function removedExport(at: ts.Node, module: string, name: string | undefined): Observation {
  const advice = ADVICE.get(v1ModuleOf(module)) ?? 'Replace it with code of your own.';
  const message = `\`${name ?? module}\` has no counterpart in SDK v2, so it still comes from v1, which stays installed. ${advice}`;
  return {
    ...manual(at, 'removed', message),
    // An event store goes with the sessions that used it.
    stillApplies: ({ texts }) => modulesNamedIn(texts.get(fileOf(at))!).includes(module),
  };
}

export const movedTo = (module: string, homes: readonly string[]): string =>
  `\`${module}\` has moved to ${homes.map((home) => `\`${home}\``).join(' and ')}.`;
