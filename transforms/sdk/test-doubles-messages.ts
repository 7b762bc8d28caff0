// What `test-doubles` reports of fake servers and mock folders.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../src/engine/messages.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';
import type { Kind } from '../../src/mcp/sdk/overloads.js';
import { NEW_NAME } from './registration.js';

const outdated = (kind: Kind): string =>
  `This test fakes \`.${kind}()\`, and the code now calls \`${NEW_NAME[kind]}\`, with a configuration object before the handler.`;

export const MESSAGES = defineMessages({
  'variadic-double': (kind: Kind) =>
    `This test double for \`.${kind}()\` now takes the calls of \`${NEW_NAME[kind]}\`.`,
  'both-methods': (kind: Kind) =>
    `${outdated(kind)} The test or the code already uses \`${NEW_NAME[kind]}\`, so what watches that method now sees these calls too. Update the test by hand.`,
  'unclear-double': (kind: Kind, use: ts.Node) =>
    `${outdated(kind)} Could not tell which arguments ${excerpt(use)} needs. Update the test by hand.`,
  'fake-handle': "SDK v2's `RegisteredTool` has an `executor` too.",
  'schema-key': (method: string) => `The handler is now registered as \`${method}\`.`,
  'schema-shape':
    'SDK v2 registers a handler by the name of its method, so this test double gets a string where it got a schema. Use that string as the method.',
  'captured-schema': (read: ts.Node, isRestored: boolean) =>
    isRestored
      ? `The test still gets what was registered as ${excerpt(read)}.`
      : `${excerpt(read)} looks into a registered schema, which is now a Standard Schema. The fields of its zod object are under \`.shape\`.`,
  'mock-folder':
    'This file mocks a module of SDK v1, and no longer has an effect. Move it to the path of the SDK v2 module.',
});
