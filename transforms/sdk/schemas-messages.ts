import { defineMessages } from '../../src/engine/messages.js';

export const MESSAGES = defineMessages({
  zod3: (schema: string) =>
    `SDK v2 does not accept zod 3, so ${schema} goes through an adapter. Clients see the same schema, and it accepts the same input.`,
  zod4: (schema: string, why: string) => `${schema} goes through an adapter for zod 4, because ${why}.`,
  'raw-shape': (schema: string) => `SDK v2 takes a whole schema, so \`z.object()\` now wraps ${schema}.`,
  'maybe-shape': (schema: string) =>
    `SDK v2 takes a whole schema, and ${schema} may be a raw shape, so a helper converts it.`,
  'no-arguments': 'SDK v2 takes a whole schema, so the empty shape is now an empty object schema.',
  'method-cast': 'The signature in this cast now takes the schemas of SDK v2.',
  'generic-cast': "The handler is now cast to the SDK's own type for its schema.",
  'adapter-removed': (schema: string) => `${schema} now uses zod 4.2 or later, so it no longer needs an adapter.`,
  'adapter-repointed': 'The zod 3 adapter now imports `zod/v3`, because `zod` is now zod 4.',
  'edited-adapter': (schema: string, adapter: string) =>
    `${schema} uses zod 4.2 or later, so it no longer needs \`${adapter}\`. You edited that helper, so the call stays. Remove it unless you need your changes.`,
  'early-zod4': (schema: string, adapter: string, version: string) =>
    `${schema} may use zod ${version}, which \`${adapter}\` cannot convert to JSON Schema. Upgrade zod to 4.2 or later, then run \`mcp-migrate\` again to remove the adapter.`,
  'zod-range':
    'Your range for zod allows both 3 and 4, and no lockfile says which you use. `mcp-migrate` assumed zod 4, and raised the range to 4.2.',
  'foreign-schema': (schema: string, from: string, version: string) =>
    `${schema} comes from \`${from}\`, and \`mcp-migrate\` assumed that it uses your zod version, ${version}. If it does not, \`tools/list\` may fail or leave out its arguments. Check with \`npm ls zod\`, or list the tools once.`,
  'mixed-zod': (schema: string) =>
    `${schema} mixes zod 3 with zod 4, or with the SDK's own schemas, which use zod 4. SDK v2 cannot convert that to JSON Schema. Write every field with the same zod.`,
});
