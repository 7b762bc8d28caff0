// Before anything is judged or moved, code around the SDK's methods gets a plainer form that means the same on SDK v1.
import { memoize } from '../../src/engine/collections.js';
import { defineMessages } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  accessOn,
  excerpt,
  invocationOf,
  isAccess,
  isRepeatable,
  isWritten,
  keyOf,
  unwrap,
} from '../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../src/engine/syntax/parse.js';
import { removeAll } from '../../src/engine/syntax/removal.js';
import { removeMembers, removeRange, replace, replaceRange } from '../../src/engine/syntax/rewrite.js';
import { fixed, review, type Observation } from '../../src/engine/transform.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { KIND_OF_METHOD } from '../../src/mcp/sdk/handlers.js';
import { isRemovedMethod } from '../../src/mcp/sdk/member-names.js';
import { ignoredArgumentOf } from '../../src/mcp/sdk/overloads.js';
import { registrationsOf } from '../../src/mcp/sdk/registrations.js';
import { isV1Object, isV1Prototype } from '../../src/mcp/sdk/roles.js';
import type { Migration } from '../../src/mcp/settings.js';
import { onlyReadsValues, onlyThrows, unusedBindingOf } from './facts/no-op-code.js';

const MESSAGES = defineMessages({
  'ignored-argument': (argument: ts.Node) =>
    `SDK v1 ignored ${excerpt(argument)} because it came after the handler, so it is removed. If clients should get it, add it to the configuration object.`,
  'unused-method': (method: ts.Node) =>
    `SDK v2 has no ${excerpt(method)}, and nothing uses this variable, so it is removed.`,
  'no-override': (name: string) => `SDK v2 has no \`${name}\`, so this method no longer has \`override\`.`,
  'prototype-call': (name: string) => `Nothing overrides \`${name}\`, so the code now calls it on the server itself.`,
});

const ignoredArguments = (program: Program): Observation[] =>
  registrationsOf(program).flatMap(({ call, isVariadic }) => {
    const ignored = isVariadic ? ignoredArgumentOf(program.flow, call) : undefined;
    return ignored && onlyReadsValues(ignored)
      ? review(ignored, MESSAGES['ignored-argument'](ignored), removeAll([ignored]))
      : [];
  });

const unusedMethods = (program: Program): Observation[] =>
  program.readsOf('tool', 'prompt', 'resource').flatMap(({ node, receiver }) => {
    const statement = unusedBindingOf(node);
    const isListed = statement && (ts.isBlock(statement.parent) || ts.isSourceFile(statement.parent));
    return isListed && program.withRole(receiver, 'mcp-server').some(isV1Object)
      ? fixed(node, MESSAGES['unused-method'](node), removeAll([statement]))
      : [];
  });

/** The members of the project's subclasses of a server. */
const membersOfSubclasses = memoize(({ graph, flow }: Program): ts.ClassElement[] =>
  graph.sdkSources
    .filter(({ text }) => text.includes('extends'))
    .flatMap((source) => nodesOf(source).filter(ts.isClassLike))
    .filter((owner) => flow.lineageOf(flow.slot('this', owner)).some(isV1Object))
    .flatMap(({ members }) => members),
);

const needlessOverrides = (program: Program): Observation[] =>
  membersOfSubclasses(program).flatMap((member) => {
    const keyword = ts.isMethodDeclaration(member)
      ? member.modifiers?.find(({ kind }) => kind === ts.SyntaxKind.OverrideKeyword)
      : undefined;
    return keyword && isRemovedMethod(keyOf(member) ?? '') && onlyThrows(member)
      ? fixed(member, MESSAGES['no-override'](keyOf(member)!), [removeRange(keyword, keyword.getStart(), keyword.end)])
      : [];
  });

/** `McpServer.prototype.registerTool.call(this, …)`. */
function prototypeCalls(program: Program): Observation[] {
  const isReplaced = (name: string): boolean =>
    membersOfSubclasses(program).some((member) => keyOf(member) === name) ||
    program.readsOf(name).some(({ node }) => isWritten(node) && !program.inTest(node));
  return program.readsOf(...KIND_OF_METHOD.keys(), 'setRequestHandler').flatMap(({ node, key, receiver }) => {
    if (!isAccess(node) || !program.flow.valuesOf(receiver).some(isV1Prototype)) return [];
    const via = accessOn(node);
    const given = (via && keyOf(via) === 'call' && invocationOf(via)?.arguments) || [];
    const [self] = given;
    if (!self || !isRepeatable(self) || !program.flow.lineageOf(self).some(isV1Object) || isReplaced(key)) return [];
    return fixed(node, MESSAGES['prototype-call'](key), [
      replace(unwrap(node.expression), self.getText()),
      replaceRange(node, via!.expression.end, via!.end, ''),
      ...removeMembers(given, [self]),
    ]);
  });
}

export const plainCalls: Migration = {
  id: 'registration',
  step: 'plain-calls',
  role: 'needed',
  messages: MESSAGES,
  run: (project) =>
    [ignoredArguments, unusedMethods, needlessOverrides, prototypeCalls].flatMap((find) => find(programOf(project))),
};
