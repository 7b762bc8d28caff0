// What `test-doubles` reports of fake servers and mock folders.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../src/engine/messages.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';
import type { Kind } from '../../src/mcp/sdk/overloads.js';
import { NEW_NAME } from './registration.js';

const outdated = (kind: Kind): string =>
  `This test fakes \`.${kind}()\`, but the code now calls \`${NEW_NAME[kind]}(name, ${kind === 'resource' ? 'uri, ' : ''}config, handler)\`.`;

export const MESSAGES = defineMessages({
  'variadic-double': (kind: Kind) =>
    `This test double for \`.${kind}()\` now takes the calls of \`${NEW_NAME[kind]}\`.`,
  'both-methods': (kind: Kind) =>
    `${outdated(kind)} The test or the code already uses \`${NEW_NAME[kind]}\`, so a fake of that method now sees these calls too. Remove the fake \`${kind}\`, and expect all the calls on \`${NEW_NAME[kind]}\`.`,
  'unclear-double': (kind: Kind, use: ts.Node) =>
    `${outdated(kind)} \`mcp-migrate\` could not tell which arguments ${excerpt(use)} needs. Fake \`${NEW_NAME[kind]}\` instead, and read the description and the schema from \`config\`.`,
  'fake-handle': '`RegisteredTool` has an `executor` in SDK v2, so this fake now has one too.',
  'schema-key': (method: string) => `The handler is now registered as \`${method}\`.`,
  'schema-shape':
    "This fake reads the method from a schema, but `setRequestHandler` now gets the method's name as a string. Use that argument as it is.",
  'captured-schema': (read: ts.Node, isRestored: boolean) =>
    isRestored
      ? `The registered schema is now wrapped, so the test unwraps ${excerpt(read)}.`
      : `This test looks into a registered schema with ${excerpt(read)}, but the code now registers a whole schema instead of a plain object of fields. Read the fields under its \`.shape\`.`,
  'mock-folder':
    'This file mocks an SDK v1 module, which the code no longer imports. Move it to the path of the v2 module, such as `__mocks__/@modelcontextprotocol/server.js`.',
});
