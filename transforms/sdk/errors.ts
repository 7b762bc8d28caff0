// `McpError` split into `ProtocolError`, which crosses the wire, and `SdkError`, which does not.
import { calleesOf, eagerNodesOf, reachOf } from '../../src/mcp/call-graph.js';
import { guardedBy, isInstanceOf } from '../../src/analysis/guards.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { requestsOf } from '../../src/mcp/question-sites.js';
import { sharedEntryOf } from './facts/destinations.js';
import { SERVER, isV1 } from '../../src/mcp/sdk/routes.js';
import { memoize } from '../../src/engine/collections.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import { comparedWith, descendants, fileOf, isAccess, isArgument, keyOf } from '../../src/engine/syntax/nodes.js';
import { replace, replaceString } from '../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import { fixed, manual, review, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';
import { httpErrors } from './errors-http.js';
import { PREFIX, isMatched, messagePrefix, prefixesInTests } from './errors-prefix.js';
import { MESSAGES } from './errors-messages.js';

const LOCAL_CODES = new Map([
  ['ConnectionClosed', -32000],
  ['RequestTimeout', -32001],
]);
const NEW_CLASS_NAMES = new Map([
  ['McpError', 'ProtocolError'],
  ['StreamableHTTPError', 'SdkHttpError'],
]);
const OUTBOUND = ['request', 'callTool', 'connect', 'ping', 'sendRequest', 'readResource', 'getPrompt', 'listTools'];

const outboundCallsOf = memoize((program: Program) => {
  const calls = program.callsOfMethod(OUTBOUND, 'client', 'server', 'context', 'flat-context');
  return new Set<ts.Node>([
    ...calls
      .filter(({ name, owners }) => name !== 'connect' || owners.some(({ role }) => role === 'client'))
      .map(({ call }) => call),
    ...requestsOf(program).map(({ node }) => node),
  ]);
});

/** Whether an error at this place may be a timeout or a closed connection, which only a request of our own can raise. */
function mayCatchLocalError(program: Program, node: ts.Node): boolean {
  const attempt = ts.findAncestor(node, ts.isCatchClause)?.parent.tryBlock;
  if (!attempt) return false;
  const direct = descendants(attempt, true);
  return [...direct, ...[...reachOf(program, calleesOf(program, direct))].flatMap(eagerNodesOf)].some((call) =>
    outboundCallsOf(program).has(call),
  );
}

/** A guard that also matched a timeout or a closed connection. Their `code` is no longer a number. */
function widened(project: Project, program: Program, guard: ts.BinaryExpression): Observation {
  const clause = ts.findAncestor(guard, ts.isCatchClause)!;
  const mayReadCode = (node: ts.Node): boolean =>
    keyOf(node) === 'code' ||
    (bindingOf(node) === bindingOf(guard.left) && isArgument(node) && program.flow.callees.has(node.parent));
  if (!bindingOf(guard.left) || descendants(clause).some(mayReadCode) || sharedEntryOf(project, guard) !== SERVER)
    return manual(guard, MESSAGES['split-class'](guard));
  const helper = requestHelper(project, guard, 'isMcpError');
  return fixed(guard, MESSAGES['both-classes'](guard), [
    helper,
    replace(
      ts.isParenthesizedExpression(guard.parent) ? guard.parent : guard,
      `${helper.local}(${guard.left.getText()})`,
    ),
  ]);
}

function localCodes(project: Project, program: Program): Observation[] {
  const codesIn = (nodes: ts.Node[]): ts.Node[] =>
    nodes
      .flatMap((node) => descendants(node))
      .filter((node) => isAccess(node) && comparedWith(node) && program.v1NameOf(node)?.startsWith('ErrorCode.'));
  const isLocal = (code: ts.Node): boolean => LOCAL_CODES.has(keyOf(code)!);
  const codes = program
    .readsOf(...LOCAL_CODES.keys())
    .map(({ node }) => node)
    .filter((node) => program.v1NameOf(node)?.startsWith('ErrorCode.'));
  const guards = program.nodes.filter(isInstanceOf).filter(({ right }) => program.v1NameOf(right) === 'McpError');
  const mixed = new Set<ts.Node>();
  const found = guards.flatMap((guard): Observation[] => {
    const compared = codesIn(guardedBy(guard));
    if (!compared.some(isLocal))
      return compared.length === 0 && !program.inTest(guard) && mayCatchLocalError(program, guard)
        ? [widened(project, program, guard)]
        : [];
    const type = requestImport(guard, sharedEntryOf(project, guard), 'SdkError');
    const isExact =
      compared.every(isLocal) &&
      compared.every(
        (code) =>
          guardedBy(guard)
            .slice(0, -1)
            .some((part) => part.pos <= code.pos && code.end <= part.end) || !ts.isStatement(guardedBy(guard).at(-1)!),
      );
    if (isExact) return [fixed(guard, MESSAGES['local-error'](), [type, replace(guard.right, type.local)])];
    for (const code of compared) mixed.add(code);
    return [manual(guard, MESSAGES['split-class'](guard))];
  });
  return [
    ...found,
    ...codes.map((code) => {
      if (!isAccess(code)) return manual(code, MESSAGES['local-code'](code));
      if (!comparedWith(code) || mixed.has(code))
        return fixed(code, MESSAGES['wire-code'](code), [
          replace(code, `${LOCAL_CODES.get(keyOf(code)!)} /* ${keyOf(code)} */`),
        ]);
      const names = requestImport(code, sharedEntryOf(project, code), 'SdkErrorCode');
      return fixed(code, MESSAGES['local-error'](), [names, replace(code.expression, names.local)]);
    }),
  ];
}

function literals(program: Program): Observation[] {
  const ownClasses = new Set(program.nodes.filter(ts.isClassLike).map(({ name }) => name?.text));
  const asks = (node: ts.Node): boolean => [...outboundCallsOf(program)].some((call) => program.inGroupOf(call, node));
  return program.nodes.flatMap((node): Observation[] => {
    if (ts.isPrefixUnaryExpression(node) && /^-3200[012]$/.test(node.getText())) {
      const other = comparedWith(node);
      if (node.getText() === '-32002')
        return ts.isNewExpression(node.parent) && program.v1NameOf(node.parent.expression) === 'McpError'
          ? [review(node, MESSAGES['resource-not-found']())]
          : [];
      return other && keyOf(other) === 'code' && !program.inTest(node) && asks(node)
        ? [manual(node, MESSAGES['local-code'](node))]
        : [];
    }
    if (!ts.isStringLiteralLike(node) && !ts.isRegularExpressionLiteral(node)) return [];
    if (!isMatched(node)) return [];
    const name = NEW_CLASS_NAMES.get(node.text);
    if (name && !ownClasses.has(node.text))
      return [fixed(node, MESSAGES['class-name'](name), [replaceString(node, name)])];
    return PREFIX.test(node.text) && !program.inTest(node) ? [messagePrefix(program, node)] : [];
  });
}

export const errors: Migration = {
  id: 'errors',
  after: ['context'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const usesV1 = ({ at }: Observation): boolean => program.graph.usesV1(fileOf(at as ts.Node));
    const packages = new Set(
      program.graph.sources.flatMap(({ fileName }) =>
        program.graph.modulesNamedBy(fileName).some(isV1) ? project.packageOf(fileName) : [],
      ),
    );
    return [
      ...[...localCodes(project, program), ...httpErrors(program), ...literals(program)].filter(usesV1),
      ...prefixesInTests(program).filter(
        (found) => usesV1(found) || packages.has(project.packageOf(fileOf(found.at as ts.Node))),
      ),
    ];
  },
};
