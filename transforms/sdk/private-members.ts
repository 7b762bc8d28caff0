// Private members that SDK v2 still has, where their arguments or results need an edit.
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { isPrivateHandle } from '../../src/mcp/sdk/internals-model.js';
import { SCHEMA_KEYS } from '../../src/mcp/sdk/private-uses.js';
import { isV1 } from '../../src/mcp/sdk/routes.js';
import {
  fakesGivenTo,
  keyOfStored,
  methodReadFromSchema,
  storedCallsOf,
  type StoredCall,
} from '../../src/mcp/sdk/stored-handlers.js';
import { unique } from '../../src/engine/collections.js';
import { defineMessages } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  accessOn,
  excerpt,
  isAccess,
  isArgument,
  isWritten,
  memberNamed,
  outermost,
  unwrap,
  valueUnder,
} from '../../src/engine/syntax/nodes.js';
import { appendMembers, insertAt, replace, wrap } from '../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, type Fix, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';

const MESSAGES = defineMessages({
  'method-name': (method: string) => `SDK v2 stores the handler as \`${method}\`.`,
  'fake-context':
    "SDK v2 calls the context's `requestState()` before it runs this handler, so the fake context now has one.",
  'entry-schema': (schema: ts.Node) =>
    `${excerpt(schema)} may now be an adapter, so \`zodSchemaOf\` unwraps the zod schema.`,
});

const NO_STATE = 'requestState: () => undefined';

function methodNames(program: Program, calls: readonly StoredCall[]): Observation[] {
  return unique(calls.flatMap(({ handlers }) => handlers.flatMap((handler) => keyOfStored(handler) ?? []))).flatMap(
    (key) => {
      const method = methodReadFromSchema(program, key);
      return method ? [fixed(key, MESSAGES['method-name'](method), [replace(key, quoted(styleAt(key), method))])] : [];
    },
  );
}

function addRequestState(fake: ts.ObjectLiteralExpression): Fix {
  const group = valueUnder(fake, 'mcpReq');
  if (!group) return appendMembers(fake, fake.properties, [`mcpReq: { ${NO_STATE} }`]);
  const inner = unwrap(group);
  if (!ts.isObjectLiteralExpression(inner)) return [];
  return memberNamed(inner, 'requestState') ? [] : appendMembers(inner, inner.properties, [NO_STATE]);
}

function fakeContexts(program: Program, calls: readonly StoredCall[]): Observation[] {
  const inTests = calls.filter(({ call, readsRequestState }) => readsRequestState && program.inTest(call));
  return [
    ...inTests
      .filter(({ call }) => call.arguments.length === 1 && !ts.isSpreadElement(call.arguments[0]!))
      .map(({ call }) =>
        fixed(call, MESSAGES['fake-context'](), [
          insertAt(call, call.arguments[0]!.end, `, { mcpReq: { ${NO_STATE} } }`),
        ]),
      ),
    ...unique(inTests.flatMap(({ call }) => fakesGivenTo(program, call) ?? [])).flatMap((fake) => {
      const fix = addRequestState(fake);
      return fix.length > 0 ? [fixed(fake, MESSAGES['fake-context'](), fix)] : [];
    }),
  ];
}

function schemasOfEntries(program: Program): Observation[] {
  const isUnwrapped = (node: ts.Node): boolean =>
    isArgument(node) && program.sdkNameOf((outermost(node).parent as ts.CallExpression).expression) === 'zodSchemaOf';
  return program
    .readsOf(...SCHEMA_KEYS)
    .filter(
      ({ node, receiver }) =>
        isAccess(node) &&
        !isWritten(node) &&
        !isUnwrapped(node) &&
        program.flow.valuesOf(receiver).some((value) => isPrivateHandle(value) && isV1(value.module)),
    )
    .map(({ node }) => {
      const helper = requestHelper(program.project, node, 'zodSchemaOf');
      const next = accessOn(node);
      const continuesChain = ts.isOptionalChain(node) && next?.expression === node && !next.questionDotToken;
      const closing = continuesChain ? (ts.isPropertyAccessExpression(next) ? ')?' : ')?.') : ')';
      return fixed(node, MESSAGES['entry-schema'](node), [helper, ...wrap(node, `${helper.local}(`, closing)]);
    });
}

export const privateMembers: Migration = {
  id: 'private-members',
  after: ['context'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const calls = storedCallsOf(program).filter(({ handlers }) => handlers.some(({ module }) => isV1(module)));
    return [...methodNames(program, calls), ...fakeContexts(program, calls), ...schemasOfEntries(program)];
  },
};
