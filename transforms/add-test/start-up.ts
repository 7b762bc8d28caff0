// What a program needs from outside before it serves: variables, arguments, a service, credentials.
import { ingredientsOf, operandsOf, textPartsOf } from '../../src/analysis/ingredients.js';
import { literalsOf } from '../../src/analysis/sources.js';
import { closure, unique } from '../../src/engine/collections.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  conjunctsOf,
  descendants,
  isAccess,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  squeezed,
  unwrap,
} from '../../src/engine/syntax/nodes.js';
import { nodesOfAll } from '../../src/engine/syntax/parse.js';
import { calleesOf, eagerNodesOf, isAwaited, reachOf } from '../../src/mcp/call-graph.js';
import { conditionsAround, variableOf } from '../../src/mcp/entry-points/switches.js';
import { ancestorsInFunction } from '../../src/mcp/precursors.js';
import type { Program } from '../../src/mcp/program.js';

export const PLACEHOLDER = 'placeholder';

export interface StartUp {
  /** The variables without which it stops. */
  variables: string[];
  /** Where it demands an argument. */
  argument: ts.Node | undefined;
  /** Where it waits for another service. */
  service: ts.Node | undefined;
}

const SETTING_NAME = /(KEY|TOKEN|SECRET|PASS(WORD)?|USER(NAME)?|EMAIL|_ID|UR[LI]|HOST|DOMAIN|ORG|ENDPOINT|ACCOUNT)$/;
const CONNECTS = /^(\$?connect|authenticate|ping|query|getConnection|login)$/;
const DEMANDS_ARGUMENT = /^(requiredOption\(|demandOption\(|argument\(['"`]<|command\(['"`]\$0<)/;

/** `.invalid` never resolves, so a server that tries the address reaches nobody. */
export function placeholderFor(variable: string): string {
  if (/(UR[LI]|ENDPOINT)$/.test(variable)) return 'https://example.invalid';
  if (/(HOST|DOMAIN)$/.test(variable)) return 'example.invalid';
  return variable.endsWith('EMAIL') ? 'test@example.invalid' : PLACEHOLDER;
}

const stops = (node: ts.Node): boolean =>
  descendants(node, true).some(
    (inner) => ts.isThrowStatement(inner) || (isAccess(inner) && /^process\.exit(Code)?$/.test(inner.getText())),
  );

/** The values that a condition finds missing. Of `!a && !b`, one is enough. */
function missingIn(condition: ts.Node): ts.Node[] {
  const node = unwrap(condition);
  if (ts.isPrefixUnaryExpression(node)) return node.operator === ts.SyntaxKind.ExclamationToken ? [node.operand] : [];
  if (!ts.isBinaryExpression(node)) return [];
  const operator = node.operatorToken.getText();
  if (operator === '||') return [node.left, node.right].flatMap(missingIn);
  if (operator === '&&') {
    const parts = conjunctsOf(node).map(missingIn);
    return parts.every((part) => part.length > 0) ? parts[0]! : [];
  }
  if (isAccess(node.left) && keyOf(node.left) === 'length')
    return /^(===?0|<\d)$/.test(operator + node.right.getText()) ? [node.left.expression] : [];
  return /^===?$/.test(operator) && /^(undefined|null|''|"")$/.test(node.right.getText()) ? [node.left] : [];
}

/** By name, or by a key that is one of some literals. */
function variablesReadBy(program: Program, node: ts.Node): string[] {
  const named = variableOf(node);
  if (named !== undefined) return [named];
  const isComputed = ts.isElementAccessExpression(node) && squeezed(node.expression) === 'process.env';
  const names = isComputed ? (literalsOf(program, node.argumentExpression) ?? []) : [];
  return names.map(({ text }) => text).filter((name) => SETTING_NAME.test(name));
}

/** `process.env.KEY!`, a field of a zod schema with no default, or a name in a list of required variables. */
function declaredAsRequired(node: ts.Node): string[] {
  if (ts.isNonNullExpression(node) || ts.isAsExpression(node))
    return [variableOf(node.expression) ?? ''].filter((name) => SETTING_NAME.test(name));
  if (!ts.isPropertyAssignment(node) && !ts.isVariableDeclaration(node)) return [];
  const { name, initializer } = node;
  if (!initializer) return [];
  const names = ts.isArrayLiteralExpression(unwrap(initializer))
    ? /required/i.test(name.getText())
      ? descendants(initializer).flatMap((item) => (ts.isStringLiteralLike(item) ? item.text : []))
      : []
    : /^z\.(string|url|email)\((?!.*\.(optional|default|catch|nullish)\()/.test(squeezed(initializer))
      ? [keyOf(node) ?? '']
      : [];
  return names.filter((key) => /^[A-Z][A-Z\d]*_[A-Z\d_]+$/.test(key) && node.getSourceFile().text.includes('env'));
}

/** Whether it runs whenever its function does, and its failure is not passed over. */
const isUnavoidable = (node: ts.Node): boolean =>
  ancestorsInFunction(node).every(
    (outer) =>
      !ts.isIfStatement(outer) &&
      !ts.isConditionalExpression(outer) &&
      !ts.isCaseClause(outer) &&
      !ts.isCatchClause(outer) &&
      !(ts.isTryStatement(outer) && outer.catchClause && !stops(outer.catchClause)),
  );

function waitsForService(program: Program, node: ts.Node): boolean {
  if (!ts.isCallExpression(node) || !isAwaited(node) || calleesOf(program, [node]).length > 0) return false;
  const method = methodCall(node);
  if (!method) return node.expression.getText() === 'fetch';
  return CONNECTS.test(method.name) && program.withRole(method.receiver, 'mcp-server', 'server').length === 0;
}

function demandsArgument(node: ts.Node): boolean {
  if (ts.isPropertyAssignment(node)) return squeezed(node) === 'demandOption:true';
  const method = methodCall(node);
  return method !== undefined && DEMANDS_ARGUMENT.test(`${method.name}(${method.call.arguments.map(squeezed).join()}`);
}

/** `steps` are the calls that lead to the transport. */
export function startUpOf(program: Program, sources: readonly ts.SourceFile[], steps: readonly ts.Node[]): StartUp {
  const starts = unique([...sources, ...steps.map(ownerOf)]);
  const nodes = [...reachOf(program, starts)].flatMap(eagerNodesOf);
  const reachedThrough = (isFollowed: (call: ts.Node) => boolean): ts.Node[] =>
    [...closure(starts, (fn) => calleesOf(program, eagerNodesOf(fn).filter(isFollowed)))].flatMap(eagerNodesOf);
  const certain = reachedThrough(isUnavoidable);
  const awaited = reachedThrough((call) => ts.isCallExpression(call) && isAwaited(call) && isUnavoidable(call));
  const checked = nodes
    .filter(ts.isIfStatement)
    .filter(
      (guard) => conditionsAround(guard).every((outer) => missingIn(outer).length > 0) && stops(guard.thenStatement),
    )
    .flatMap((guard) =>
      missingIn(guard.expression).map((value) => ({ guard, from: ingredientsOf(program, [value], textPartsOf) })),
    )
    // One with a default is never missing.
    .filter(({ from }) => !from.some((part) => ts.isStringLiteralLike(part) && isDefault(part)))
    .map((found) => ({ ...found, variables: found.from.flatMap((part) => variablesReadBy(program, part)) }));
  const lacksArgument = checked.find(
    ({ guard, from, variables }) =>
      variables.length === 0 && certain.includes(guard) && from.some((part) => part.getText() === 'process.argv'),
  );
  const isOfMainCommand = (node: ts.Node): boolean => !/\.command\(['"`]\w/.test(squeezed(node));
  return {
    variables: unique([...checked.flatMap(({ variables }) => variables), ...nodes.flatMap(declaredAsRequired)]).sort(),
    argument: lacksArgument?.guard ?? certain.find((node) => demandsArgument(node) && isOfMainCommand(node)),
    service: awaited.find((node) => isUnavoidable(node) && waitsForService(program, node)),
  };
}

function isDefault(literal: ts.StringLiteralLike): boolean {
  const { parent } = outermost(literal);
  const isFallback = ts.isBinaryExpression(parent) && /^(\|\||\?\?)$/.test(parent.operatorToken.getText());
  return literal.text !== '' && isFallback && variableOf(unwrap(parent.left)) !== undefined;
}

/** A place that answers 401, with the variables that its bearer token is compared with. */
export interface Guard {
  at: ts.Node;
  /** Empty if the test cannot choose the token. */
  variables: string[];
}

export function guardsOf(program: Program, sources: readonly ts.SourceFile[]): Guard[] {
  const refusals = nodesOfAll(sources).filter((node) =>
    ts.isNumericLiteral(node)
      ? node.text === '401' &&
        !ts.isCaseClause(node.parent) &&
        !/^[!=]==?401$|401[!=]=/.test(squeezed(node.parent).slice(-6)) &&
        !ts.isArrayLiteralExpression(node.parent)
      : ts.isCallExpression(node) &&
        /^(requireBearerAuth|bearerAuth|withMcpAuth|basicAuth|expressjwt|jwt)$/.test(node.expression.getText()),
  );
  return refusals.map((at) => {
    const conditions = conditionsAround(at);
    const isPlainBearer =
      /\bBearer\b/.test(ownerOf(at).getText()) && !conditions.some((test) => /\bawait\b/.test(test.getText()));
    const parts = isPlainBearer ? ingredientsOf(program, conditions, operandsOf) : [];
    return {
      at,
      variables: unique(
        parts.flatMap((part) => variableOf(part) ?? []).filter((name) => /KEY|TOKEN|SECRET/.test(name)),
      ),
    };
  });
}
