// What a program needs from outside before it serves: variables, arguments, a service, credentials.
import { ingredientsOf, operandsOf, textPartsOf } from '../../src/analysis/ingredients.js';
import { literalsOf } from '../../src/analysis/sources.js';
import { closure, unique } from '../../src/engine/collections.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  conjunctsOf,
  descendants,
  isAccess,
  isInvocation,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  squeezed,
  unwrap,
} from '../../src/engine/syntax/nodes.js';
import { calleesOf, eagerNodesOf, isAwaited } from '../../src/mcp/call-graph.js';
import { variableOf } from '../../src/mcp/entry-points/switches.js';
import { ancestorsInFunction } from '../../src/mcp/preceding-code.js';
import type { Program } from '../../src/mcp/program.js';

export const PLACEHOLDER = 'placeholder';

export interface StartUp {
  /** The variables without which it stops. */
  variables: string[];
  /** Where it demands an argument. */
  argument: ts.Node | undefined;
  /** Where it waits for another service. */
  service: ts.Node | undefined;
  /** Where it reads a file from the user's home folder. */
  homeFile: ts.Node | undefined;
}

export const CREDENTIAL = /(KEY|TOKEN|SECRET|PASSWORD)$/;
const SETTING_NAME = /(KEY|TOKEN|SECRET|PASS(WORD)?|USER(NAME)?|EMAIL|_ID|UR[LI]|HOST|DOMAIN|ORG|ENDPOINT|ACCOUNT)$/;
const SET_BY_TEST_RUNS = /^(NODE_ENV|CI|VITEST|JEST_WORKER_ID)$/;
const VARIABLE_NAME = /^[A-Z][A-Z\d]*_[A-Z\d_]+$/;
const READS_FILE = /^(readFile|readJson|access|stat)(Sync)?$/;
const CONNECTS = /^(\$?connect|authenticate|ping|query|getConnection|login)$/;
const DEMANDS_ARGUMENT = /^(requiredOption\(|demandOption\(|argument\(['"`]<|command\(['"`]\$0<)/;

/** `.invalid` never resolves, so a server that tries the address reaches nobody. */
export function placeholderFor(variable: string): string {
  if (/(UR[LI]|ENDPOINT)$/.test(variable)) return 'https://example.invalid';
  if (/(HOST|DOMAIN)$/.test(variable)) return 'example.invalid';
  return variable.endsWith('EMAIL') ? 'test@example.invalid' : PLACEHOLDER;
}

const isExit = (node: ts.Node): boolean => isAccess(node) && /^process\.exit(Code)?$/.test(node.getText());

function exits(program: Program, node: ts.Node): boolean {
  const inner = descendants(node, true);
  return [...inner, ...calleesOf(program, inner).flatMap(eagerNodesOf)].some(isExit);
}

const stops = (program: Program, node: ts.Node): boolean =>
  descendants(node, true).some(ts.isThrowStatement) || exits(program, node);

/** Whether the process ends if this fails, also when nothing waits for it. */
function exitsOnFailure(program: Program, node: ts.Node): boolean {
  const handler = ancestorsInFunction(node).find(ts.isTryStatement)?.catchClause;
  return handler !== undefined && exits(program, handler);
}

/** The parts of an expression that have to be set for the whole to be set. */
function neededPartsOf(node: ts.Node): readonly ts.Node[] {
  if (ts.isCallExpression(node) && node.expression.getText() === 'Boolean') return node.arguments;
  if (squeezed(node).startsWith('!!') && ts.isPrefixUnaryExpression(node))
    return [(node.operand as ts.PrefixUnaryExpression).operand];
  return conjunctsOf(node).length > 1 ? conjunctsOf(node) : textPartsOf(node);
}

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

/** The environment variables that a node reads, by name or by a computed key whose values are known. */
function variablesReadBy(program: Program, node: ts.Node): string[] {
  const named = variableOf(node);
  if (named !== undefined) return [named];
  const isComputed = ts.isElementAccessExpression(node) && squeezed(node.expression) === 'process.env';
  const names = isComputed ? (literalsOf(program, node.argumentExpression) ?? []) : [];
  return names.map(({ text }) => text).filter((name) => SETTING_NAME.test(name));
}

/** `process.env.KEY!`, a field that a zod schema demands, or a name that a list or an error calls required. */
function declaredAsRequired(node: ts.Node): string[] {
  if (ts.isThrowStatement(node) && /\b(required|must be (set|provided))\b/.test(node.getText()))
    return (node.getText().match(/\b[A-Z][A-Z\d]*_[A-Z\d_]+\b/g) ?? [])
      .filter((name) => CREDENTIAL.test(name))
      .slice(0, 1);
  const refinement = /^(refine|superRefine)$/.test(methodCall(node)?.name ?? '') && methodCall(node)!.call.arguments[0];
  if (refinement)
    return descendants(refinement).flatMap((read) => /^[A-Z_]*API_(KEY|TOKEN)$/.exec(keyOf(read) ?? '')?.[0] ?? []);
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
  return names.filter((key) => VARIABLE_NAME.test(key) && node.getSourceFile().text.includes('env'));
}

/** Whether it runs whenever its function does, and its failure is not passed over. */
const isUnavoidable = (program: Program, node: ts.Node): boolean =>
  ancestorsInFunction(node).every(
    (outer) =>
      !ts.isIfStatement(outer) &&
      !ts.isConditionalExpression(outer) &&
      !ts.isCaseClause(outer) &&
      !ts.isCatchClause(outer) &&
      !(ts.isTryStatement(outer) && outer.catchClause && !stops(program, outer.catchClause)),
  );

function waitsForService(program: Program, node: ts.Node): boolean {
  if (!ts.isCallExpression(node) || !isAwaited(node) || calleesOf(program, [node]).length > 0) return false;
  const method = methodCall(node);
  if (!method) return node.expression.getText() === 'fetch';
  return CONNECTS.test(method.name) && program.withRole(method.receiver, 'mcp-server', 'server').length === 0;
}

const isInHomeFolder = (program: Program, path: ts.Node): boolean =>
  ingredientsOf(program, [path], operandsOf).some(
    (part) => /^(\w+\.)?homedir\(\)$/.test(part.getText()) || variableOf(part) === 'HOME',
  );

function readsHomeFile(program: Program, node: ts.Node): boolean {
  if (!ts.isCallExpression(node) || !node.arguments[0]) return false;
  const name = keyOf(node.expression) ?? node.expression.getText();
  return READS_FILE.test(name) && isInHomeFolder(program, node.arguments[0]);
}

function demandsArgument(node: ts.Node): boolean {
  if (ts.isPropertyAssignment(node)) return squeezed(node) === 'demandOption:true';
  const method = methodCall(node);
  return method !== undefined && DEMANDS_ARGUMENT.test(`${method.name}(${method.call.arguments.map(squeezed).join()}`);
}

function isDefault(literal: ts.StringLiteralLike): boolean {
  const { parent } = outermost(literal);
  const isFallback = ts.isBinaryExpression(parent) && /^(\|\||\?\?)$/.test(parent.operatorToken.getText());
  return literal.text !== '' && isFallback && variableOf(unwrap(parent.left)) !== undefined;
}

/** A check that refuses to go on without a value. */
interface Check {
  guard: ts.IfStatement;
  variables: string[];
  isOfArgument: boolean;
}

const lettersOf = (name: string): string => name.toLowerCase().replaceAll('_', '');

function checksAmong(program: Program, nodes: readonly ts.Node[]): Check[] {
  const credentials = unique(nodes.flatMap((node) => variableOf(node) ?? [])).filter((name) => CREDENTIAL.test(name));
  // A parser hides the flow from `API_KEY` to `env.API_KEY` or `options.apiKey`.
  const namedLike = (value: ts.Node): string[] => {
    const key = keyOf(value) ?? value.getText();
    if (isAccess(value) && VARIABLE_NAME.test(key) && SETTING_NAME.test(key)) return [key];
    const name = lettersOf(key);
    return credentials.filter((variable) => name.length > 'token'.length && lettersOf(variable).endsWith(name));
  };
  return nodes
    .filter(ts.isIfStatement)
    .filter(({ thenStatement: then }) => stops(program, then) || /\.error\([^]*\breturn\b/.test(then.getText()))
    .flatMap((guard) =>
      missingIn(guard.expression).flatMap((value): Check[] => {
        const parts = ingredientsOf(program, [value], neededPartsOf);
        if (parts.some((part) => ts.isStringLiteralLike(part) && isDefault(part))) return [];
        const read = parts.flatMap((part) => variablesReadBy(program, part));
        const variables = read.length > 0 ? read : namedLike(value);
        const isOfArgument = variables.length === 0 && parts.some((part) => part.getText() === 'process.argv');
        return [{ guard, variables, isOfArgument }];
      }),
    );
}

/** Whether no `return` of its function comes before it. */
const precedesReturns = (node: ts.Node): boolean =>
  !eagerNodesOf(ownerOf(node)).some((other) => ts.isReturnStatement(other) && other.end <= node.pos);

/** `steps` are the calls that lead to the transport, and the bodies of the factories that it is given. */
export function startUpOf(program: Program, sources: readonly ts.SourceFile[], steps: readonly ts.Node[]): StartUp {
  const starts = unique([...sources, ...steps.map(ownerOf)]);
  const reachedThrough = (isFollowed: (call: ts.Node) => boolean): ts.Node[] =>
    [...closure(starts, (fn) => calleesOf(program, eagerNodesOf(fn).filter(isInvocation).filter(isFollowed)))].flatMap(
      eagerNodesOf,
    );
  const isSure = (node: ts.Node): boolean =>
    isUnavoidable(program, node) && (starts.includes(ownerOf(node)) || precedesReturns(node));
  const possible = reachedThrough(() => true);
  const inCertainCode = new Set(reachedThrough(isSure));
  const isCertain = (node: ts.Node): boolean => inCertainCode.has(node) && isSure(node);
  // A setting that may not be needed could turn a feature on. A credential alone seldom does.
  const neededAt = (node: ts.Node, names: readonly string[]): string[] =>
    names.filter((name) => !SET_BY_TEST_RUNS.test(name) && (isCertain(node) || CREDENTIAL.test(name)));

  const checks = checksAmong(program, possible);
  const isOfMainCommand = (node: ts.Node): boolean => !/\.command\(['"`]\w/.test(squeezed(node));
  const awaited = reachedThrough((call) => isAwaited(call) && isUnavoidable(program, call));
  return {
    variables: unique([
      ...checks.flatMap(({ guard, variables }) => neededAt(guard, variables)),
      ...possible.flatMap((node) => neededAt(node, declaredAsRequired(node))),
    ]).sort(),
    argument:
      checks.find(({ guard, isOfArgument }) => isOfArgument && isCertain(guard))?.guard ??
      [...inCertainCode].find((node) => demandsArgument(node) && isOfMainCommand(node)),
    service:
      awaited.find((node) => waitsForService(program, node) && isUnavoidable(program, node)) ??
      [...inCertainCode].find((node) => waitsForService(program, node) && exitsOnFailure(program, node)),
    homeFile: [...inCertainCode].find((node) => readsHomeFile(program, node) && isSure(node)),
  };
}
