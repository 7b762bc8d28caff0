// What being on a list of methods means for a request: fewer checks, or more.
import { derivationOf } from '../../../../src/analysis/derivation.js';
import { memoize } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { contains, descendants, isInvocation, keyOf, methodCall, unwrap } from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { callsLeadingTo } from '../../../../src/mcp/call-graph.js';
import { isInLogCall, isLogCall } from '../../../../src/mcp/logging.js';
import { conditionsOf } from '../../../../src/mcp/origins.js';
import type { Program } from '../../../../src/mcp/program.js';
import { Region } from '../../../../src/mcp/region.js';
import { isHttpTransport } from '../../../../src/mcp/serving.js';
import type { Choice } from './membership.js';
import { listsWith, type MethodList } from './method-lists.js';
import type { HostCode } from './served-hosts.js';

/**
 * `idle`: it only chooses what is logged. `exempting`: every other method meets at least what the listed ones do, as with a
 * list of open or allowed methods. `selecting`: the listed ones may meet more, as with a list of guarded or metered methods.
 */
export type ListEffect = 'idle' | 'exempting' | 'selecting';

/** The `next()` or `done()` of middleware. */
const isNext = (node: ts.Node): boolean =>
  ts.isCallExpression(node) &&
  node.arguments.length === 0 &&
  (bindingOf(node.expression)?.declarations.some(ts.isParameter) ?? false);

/** Code that does no more than log, and let the request go on. */
export function onlyPassesOn(code: ts.Node): boolean {
  const node = unwrap(code);
  if (ts.isBlock(node)) return node.statements.every(onlyPassesOn);
  if (ts.isVariableStatement(node)) return !descendants(node).some(isInvocation);
  if (ts.isReturnStatement(node)) return !node.expression || onlyPassesOn(node.expression);
  if (ts.isExpressionStatement(node) || ts.isAwaitExpression(node) || ts.isVoidExpression(node))
    return onlyPassesOn(node.expression);
  if (ts.isIfStatement(node) && !descendants(node.expression).some(isInvocation))
    return onlyPassesOn(node.thenStatement) && (!node.elseStatement || onlyPassesOn(node.elseStatement));
  return isLogCall(node) || isNext(node) || ts.isContinueStatement(node) || node.getText() === 'undefined';
}

/** Code that answers with an error, whatever else is true of the request. */
function refuses(program: Program, code: readonly ts.Node[]): boolean {
  const nodes = [...new Region(program, code).nodes].filter((node) => !isInLogCall(node));
  const isError = (node: ts.Node): boolean =>
    ts.isThrowStatement(node) ||
    (ts.isNumericLiteral(node) && /^(4\d\d|50\d|32\d\d\d)$/.test(node.text)) ||
    (ts.isPropertyAssignment(node) && keyOf(node) === 'error');
  const goesOn = (node: ts.Node): boolean =>
    isNext(node) || ts.isIfStatement(node) || ts.isSwitchStatement(node) || ts.isConditionalExpression(node);
  return nodes.some(isError) && !nodes.some(goesOn) && !nodes.some((node) => isTransport(program, node));
}

const isTransport = (program: Program, node: ts.Node): boolean =>
  (isUseOfBinding(node) || isInvocation(node)) && program.withRole(node, 'transport').some(isHttpTransport);

function effectOfChoice(program: Program, { condition, listed, others }: Choice): ListEffect {
  // Nothing says what becomes of the messages that a filter picks.
  if (methodCall(condition)?.name === 'filter') return 'selecting';
  if (listed.every(onlyPassesOn)) return others.every(onlyPassesOn) ? 'idle' : 'exempting';
  return refuses(program, others) && !refuses(program, listed) ? 'exempting' : 'selecting';
}

export function effectOfChoices(program: Program, choices: readonly Choice[] | undefined): ListEffect {
  const found = choices?.map((choice) => effectOfChoice(program, choice)) ?? ['selecting'];
  return found.includes('selecting') ? 'selecting' : found.includes('exempting') ? 'exempting' : 'idle';
}

export function effectOfList(program: Program, { choices, form, entry }: MethodList): ListEffect {
  const effect = effectOfChoices(program, choices);
  // What a table holds under a name may be anything, such as `false` or a scope that is asked for.
  const isPlain = form !== 'table' || /[:,]\s*(true|1)\]?$/.test(entry.getText());
  return effect === 'exempting' && !isPlain ? 'selecting' : effect;
}

const isSessionHeader = (node: ts.Node): boolean => ts.isStringLiteralLike(node) && /^mcp-session-id$/i.test(node.text);

/** What some code evaluates outside its logs, with all that its variables are derived from. */
function valuesUsedBy(program: Program, code: readonly ts.Node[]): ts.Node[] {
  const nodes = [...new Region(program, code).nodes].filter((node) => !isInLogCall(node));
  const derived = nodes.filter(isUseOfBinding).flatMap((name) => derivationOf(program, name));
  return [...nodes, ...derived.flatMap((node) => (ts.isFunctionLike(node) ? [] : descendants(node, true)))];
}

/** Whether the list decides something together with the session's id. */
export const involvesSessionId = (program: Program, list: MethodList): boolean =>
  (list.choices ?? []).some((choice) => {
    const own = effectOfChoice(program, choice) === 'exempting' ? choice.others : choice.listed;
    return valuesUsedBy(program, [choice.condition, ...own]).some(isSessionHeader);
  });

/** Whether the list has a say in which requests need a session, or applies only with or without one. */
function concernsSessions(program: Program, list: MethodList): boolean {
  const conditions = (list.choices ?? []).flatMap(({ condition }) => [
    condition,
    ...[...callsLeadingTo(program, [condition])].flatMap(conditionsOf).filter((node) => !ts.isStatement(node)),
  ]);
  const opensSession = ({ listed }: Choice): boolean =>
    [...new Region(program, listed).nodes].some((node) => isTransport(program, node));
  return (
    involvesSessionId(program, list) ||
    valuesUsedBy(program, conditions).some((node) => isSessionHeader(node) || isTransport(program, node)) ||
    (!['tools/list', 'tools/call', 'resources/read'].some(list.has) && (list.choices ?? []).some(opensSession))
  );
}

/** Whether a list treats each request by itself, so that it holds for clients with no session as it does for the others. */
export const holdsWithoutSession = (program: Program, list: MethodList): boolean =>
  effectOfList(program, list) !== 'selecting' && !concernsSessions(program, list);

const handshakeListsOf = memoize((host: HostCode): MethodList[] => listsWith(host, 'initialize'));

/**
 * Whether a mention of `initialize` is in a list of open or allowed methods, which `method-lists` extends. Such a list is no
 * test for the handshake: a new client's other requests must not take its branch.
 */
export const isInExemptingList = (host: HostCode, mention: ts.Node): boolean =>
  handshakeListsOf(host).some(
    (list) =>
      contains(list.form === 'case' ? list.name : list.entry, mention) &&
      effectOfList(host.program, list) === 'exempting' &&
      holdsWithoutSession(host.program, list),
  );

/**
 * A list that may guard `initialize`, and with it the whole session. With no session, the methods that it leaves out would go
 * unguarded. A bare comparison is a test for the handshake, and is not among these.
 */
export const listGuardingSession = (host: HostCode): ts.Node | undefined =>
  handshakeListsOf(host).find(
    (list) => !/^(comparison|predicate|case)$/.test(list.form) && !holdsWithoutSession(host.program, list),
  )?.entry;
