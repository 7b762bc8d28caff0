// What the `context` transform says.
import { defineMessages } from '../../src/engine/messages.js';

export const MESSAGES = defineMessages({
  member: (code: string) => `${code} reads what has moved within the handler context.`,
  type: (before: string, after: string) => `${before} is now \`${after}\`.`,
  'derived-type': (type: string) => `${type} follows its members within the handler context.`,
  'own-type': 'This type lists members of the handler context, and is regrouped like the context.',
  copy: 'This copy of the handler context replaces its members where SDK v2 has them.',
  fake: 'This fake of the handler context is regrouped like the real one.',
  'signal-only': (code: string) => `${code} goes to code that reads only its \`signal\`, so only that is passed.`,
  boundary: (code: string) => `${code} goes to code that expects the context of SDK v1, and is flattened for it.`,
  'flat-handler': 'This handler keeps getting the context of SDK v1.',
  'flat-type': (type: string) => `${type} keeps describing the context of SDK v1.`,
  'flat-use': (why: string) =>
    `The handler context ${why}. So the handlers that lead here keep the layout of SDK v1, through \`withFlatContext\`, and their code is unchanged.`,
  'kept-flat': (why: string) =>
    `The handler context ${why}. So all handlers keep the layout of SDK v1, through \`withFlatContext\`, and their code is unchanged.`,
  'hidden-handler':
    'This handler has to keep the context of SDK v1, and cannot be wrapped where it stands. Write it as `key: function`.',
});
