// What the `context` transform says.
import { defineMessages } from '../../src/engine/messages.js';

export const MESSAGES = defineMessages({
  member: (code: string) => `${code} now reads from the new layout of the handler context in SDK v2.`,
  type: (before: string, after: string) => `${before} is now \`${after}\`.`,
  'derived-type': (type: string) => `${type} now refers to the new layout of the handler context in SDK v2.`,
  'own-type': 'This type lists members of the handler context, and now has their SDK v2 layout.',
  copy: 'This copy of the handler context now replaces members at their places in SDK v2.',
  fake: 'This fake handler context now has the SDK v2 layout.',
  'signal-only': (code: string) => `The code that gets ${code} reads only its \`signal\`, so it now gets only that.`,
  boundary: (code: string) =>
    `The code that gets ${code} expects the context of SDK v1, so \`flatContext\` converts it.`,
  'flat-handler': '`withFlatContext` gives this handler the context in its SDK v1 layout.',
  'flat-type': (type: string) => `${type} still describes the context in its SDK v1 layout.`,
  'flat-use': (why: string) =>
    `The handler context ${why}, so \`mcp-migrate\` cannot rewrite its uses. \`withFlatContext\` gives the handlers that lead here the SDK v1 layout, and their code is unchanged.`,
  'kept-flat': (why: string) =>
    `The handler context ${why}, so \`mcp-migrate\` cannot rewrite its uses. \`withFlatContext\` gives all handlers the SDK v1 layout, and their code is unchanged.`,
  'hidden-handler':
    'This handler needs the context in its SDK v1 layout, but is written in a form that `withFlatContext` cannot wrap. Write it as a property, `name: (extra) => …`, then run `mcp-migrate` again.',
});
