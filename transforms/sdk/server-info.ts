// Older releases of SDK v1 let a server's name and its capabilities carry any other member. v2's types do not.
import { programOf } from '../../src/mcp/program.js';
import { SERVER, isV1 } from '../../src/mcp/sdk/routes.js';
import { constructionsOf, serversOf } from '../../src/mcp/serving.js';
import { defineMessages } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import { inTypeScript, keyOf, valueOfMember, valueUnder } from '../../src/engine/syntax/nodes.js';
import { insertAt } from '../../src/engine/syntax/rewrite.js';
import { fixed, review, type Fix, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';

const MESSAGES = defineMessages({
  'stray-member': (member: ts.Node) =>
    `\`${keyOf(member)}\` has no effect in the server's first argument, and now needs a cast. Delete it, or move it to the second argument.`,
  'loose-capability':
    'SDK v2 has a narrower type for capabilities, so a cast lets the server advertise the same ones as before.',
});

const INFO_KEYS = ['name', 'version', 'title', 'description', 'icons', 'websiteUrl'];

const LIST_KEYS = new Map([
  ['tools', ['listChanged']],
  ['prompts', ['listChanged']],
  ['resources', ['listChanged', 'subscribe']],
]);

const CAPABILITY_KEYS = [...LIST_KEYS.keys(), 'logging', 'completions', 'tasks', 'experimental', 'extensions'];

const asLiteral = (node: ts.Node | undefined): ts.ObjectLiteralExpression | undefined =>
  node && ts.isObjectLiteralExpression(node) ? node : undefined;

const unknownMemberOf = (
  literal: ts.ObjectLiteralExpression | undefined,
  known: readonly string[],
): ts.Node | undefined =>
  literal?.properties.find((member) => !ts.isSpreadAssignment(member) && !known.includes(keyOf(member) ?? ''));

function cast(literal: ts.Node, name: string): Fix {
  const type = requestImport(literal, SERVER, name, true);
  return [type, insertAt(literal, literal.end, ` as ${type.local}`)];
}

function inInfo(info: ts.ObjectLiteralExpression | undefined): Observation[] {
  const unknown = unknownMemberOf(info, INFO_KEYS);
  if (!unknown) return [];
  return [review(unknown, MESSAGES['stray-member'](unknown), cast(unknown.parent, 'Implementation'))];
}

function inCapabilities(capabilities: ts.ObjectLiteralExpression | undefined): Observation[] {
  if (!capabilities) return [];
  const unknown = [
    unknownMemberOf(capabilities, CAPABILITY_KEYS),
    ...[...LIST_KEYS].map(([key, known]) => {
      const list = valueUnder(capabilities, key);
      return list && !ts.isObjectLiteralExpression(list) ? list : unknownMemberOf(asLiteral(list), known);
    }),
  ].find(Boolean);
  // These have to be JSON now, which a type such as `Record<string, unknown>` does not promise.
  const experimental = valueUnder(capabilities, 'experimental');
  const isComputed =
    experimental && !asLiteral(experimental)?.properties.every((member) => asLiteral(valueOfMember(member)));
  const at = unknown ?? (isComputed ? experimental : undefined);
  return at ? [fixed(at, MESSAGES['loose-capability'](), cast(capabilities, 'ServerCapabilities'))] : [];
}

export const serverInfo: Migration = {
  id: 'server-info',
  after: ['context'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return serversOf(program)
      .filter(({ module }) => isV1(module))
      .flatMap((server) => constructionsOf(program, server))
      .filter(inTypeScript)
      .flatMap(({ arguments: given }) => [
        ...inInfo(asLiteral(given?.[0])),
        ...inCapabilities(asLiteral(valueUnder(given?.[1], 'capabilities'))),
      ]);
  },
};
