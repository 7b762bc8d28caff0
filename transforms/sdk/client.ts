// Client code in the same package: a gateway, or the tests.
import { loadsOf } from '../../src/analysis/loads.js';
import { oauthProvidersOf } from '../../src/mcp/oauth-clients.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { isV1, v1ModuleOf } from '../../src/mcp/sdk/routes.js';
import { unique } from '../../src/engine/collections.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { descendants, fileOf, inTypeScript, keyOf, literalText, ownerOf } from '../../src/engine/syntax/nodes.js';
import { removeMembers } from '../../src/engine/syntax/rewrite.js';
import { fixed, manual, review, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';
import { capabilities, structuredContent } from './client-types.js';
import { lists } from './client-lists.js';
import { cachedReads, dialects, overriddenHeaders, readsAfterClose, refreshedLists } from './client-options.js';
import { fakesOf } from './facts/clients.js';
import { RecordedCalls } from './facts/recorded-calls.js';
import { MESSAGES } from './client-messages.js';

const mentions = (scope: ts.Node, key: string): boolean => descendants(scope).some((node) => keyOf(node) === key);

function resultSchemas(program: Program): Observation[] {
  const calls = program
    .callsOfMethod(['callTool'], 'client')
    .filter(({ call, owners }) => call.arguments.length > 1 && owners.some(({ module }) => isV1(module)));
  const isDefault = (schema: ts.Node): boolean =>
    schema.getText() === 'undefined' || /^(Compatibility)?CallToolResultSchema$/.test(program.sdkNameOf(schema) ?? '');
  const dropped = (call: ts.CallExpression, schema: ts.Expression): Observation =>
    fixed(schema, MESSAGES['result-schema'](), removeMembers(call.arguments, [schema]));
  const fakes = new RecordedCalls(unique(calls.flatMap((found) => fakesOf(program, found))));
  return [
    ...calls.map(({ call }) => {
      const schema = call.arguments[1]!;
      return isDefault(schema) ? dropped(call, schema) : manual(schema, MESSAGES['own-result-schema'](schema));
    }),
    ...fakes.expectations.flatMap(({ call, expected: [, schema] }) =>
      schema && ts.isCallExpression(call) && (isDefault(schema) || schema.getText().startsWith('expect.any'))
        ? dropped(call, schema)
        : [],
    ),
    ...[...fakes.picks.filter((pick) => keyOf(pick) !== '0'), ...fakes.lists.flatMap((list) => list[2] ?? [])].map(
      (read) => manual(read, MESSAGES['moved-options'](read)),
    ),
  ];
}

/** Every result of SDK v2 has `content`, so the compiler finds nothing left for the other branch. */
function resultUnions(program: Program): Observation[] {
  return program.nodes
    .filter(ts.isBinaryExpression)
    .filter(
      ({ left, operatorToken, right }) =>
        operatorToken.kind === ts.SyntaxKind.InKeyword &&
        literalText(left) === 'content' &&
        inTypeScript(left) &&
        program.withRole(right, 'tool-result').length > 0 &&
        mentions(ownerOf(left), 'toolResult'),
    )
    .map((test) => manual(test, MESSAGES['result-union'](test)));
}

function behaviour(program: Program): Observation[] {
  const clients = program.invocations.filter(
    (call) => program.v1NameOf(call.expression) === 'Client' && !program.inTest(call),
  );
  const loads = program.graph.sources
    .flatMap(loadsOf)
    .filter(({ module, node }) => isV1(module) && !program.inTest(node));
  const oauth = loads.filter(({ module }) => v1ModuleOf(module!).startsWith('client/auth'));
  // A provider in plain JavaScript needs no import.
  const providers = oauthProvidersOf(program).filter(
    ({ node }) => !oauth.some((load) => program.inGroupOf(load.node, node)),
  );
  const oauthErrors = loads.filter(
    ({ module, node }) =>
      v1ModuleOf(module!) === 'server/auth/errors' && oauth.some((load) => program.inGroupOf(load.node, node)),
  );
  return [
    ...clients.map((call) => review(call, MESSAGES['client-behaviour']())),
    ...[...oauth, ...providers].map(({ node }) => manual(node, MESSAGES['oauth-client']())),
    ...oauthErrors.map(({ node }) => manual(node, MESSAGES['oauth-errors']())),
  ];
}

const FINDERS = [
  resultSchemas,
  structuredContent,
  capabilities,
  resultUnions,
  lists,
  refreshedLists,
  dialects,
  cachedReads,
  readsAfterClose,
  overriddenHeaders,
  behaviour,
];

export const client: Migration = {
  id: 'client',
  after: ['errors'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return FINDERS.flatMap((find) => find(program)).filter(({ at }) => program.graph.usesV1(fileOf(at as ts.Node)));
  },
};
