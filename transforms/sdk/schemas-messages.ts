import { defineMessages } from '../../src/engine/messages.js';

export const MESSAGES = defineMessages({
  zod3: (schema: string) => `${schema} goes through an adapter for zod 3, and is advertised and parsed as before.`,
  zod4: (schema: string, why: string) => `${schema} goes through an adapter for zod 4, because ${why}.`,
  'raw-shape': (schema: string) => `${schema} becomes a whole schema.`,
  'maybe-shape': (schema: string) => `${schema} may be a raw shape, and a helper then makes a whole schema of it.`,
  'no-arguments': 'An empty shape becomes a whole schema.',
  'method-cast': 'The signature in this cast takes the schemas of SDK v2.',
  'generic-cast': "The handler is cast to the SDK's type for its schema.",
  'adapter-removed': (schema: string) => `${schema} is of zod 4.2 or later, and needs no adapter.`,
  'adapter-repointed': 'The adapter for zod 3 takes it from `zod/v3`, as `zod` is now zod 4.',
  'edited-adapter': (schema: string, adapter: string) =>
    `${schema} is of zod 4.2 or later, which SDK v2 takes as it is. \`${adapter}\` was edited, so its call stays. Remove it, unless you need your changes.`,
  'early-zod4': (schema: string, adapter: string, version: string) =>
    `${schema} may be of zod ${version}, which \`${adapter}\` cannot list. Raise zod to 4.2 or later, then run \`mcp-migrate\` again to remove the adapter.`,
  'zod-range':
    'The range for zod allows both 3 and 4, and no lockfile settles it. These schemas are taken to be zod 4, and the range is raised to say so.',
  'foreign-schema': (schema: string, from: string, version: string) =>
    `${schema} comes from \`${from}\`, and is taken to be of this project's zod, ${version}. Check that its tools list their arguments.`,
  'mixed-zod': (schema: string) =>
    `${schema} mixes zod 3 with zod 4, or with the SDK's own schemas, which are zod 4. Write it with one zod.`,
});
