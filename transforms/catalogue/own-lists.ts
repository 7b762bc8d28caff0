// The lists of tools that a server's own `tools/list` handlers return.
import { closure } from '../../src/engine/collections.js';
import { byCodeUnit } from '../../src/engine/plan.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  fileOf,
  isRepeatable,
  keyOf,
  literalText,
  methodCall,
  ownerOf,
  returnedBy,
  unwrap,
  valueUnder,
} from '../../src/engine/syntax/nodes.js';
import { functionsIn } from '../../src/mcp/call-graph.js';
import { mayBeOnServer } from '../../src/mcp/catalogue.js';
import { canReadContext, signatureOf, type Signature } from '../../src/mcp/context-passing/signatures.js';
import { handlerOf, serverHandlersOf } from '../../src/mcp/hooks.js';
import { isLegacyOnly } from '../../src/mcp/legacy-only.js';
import type { Program } from '../../src/mcp/program.js';
import { registrationsOf, soleDefinitionOf } from '../../src/mcp/sdk/registrations.js';
import type { Entry } from '../../src/mcp/serving.js';

/** The `tools` of a result that is written out, and is the whole list. */
function listIn(result: ts.Node): ts.Expression | undefined {
  const node = unwrap(result);
  if (ts.isCallExpression(node) && node.expression.getText() === 'Promise.resolve' && node.arguments[0])
    return listIn(node.arguments[0]);
  if (
    !ts.isObjectLiteralExpression(node) ||
    node.properties.some((member) => ts.isSpreadAssignment(member) || keyOf(member) === 'nextCursor')
  )
    return undefined;
  const tools = valueUnder(node, 'tools');
  return tools && ts.isExpression(tools) ? tools : undefined;
}

const declaredTypesOf = ({ flow }: Program, value: ts.Node): string[] =>
  [...closure([flow.cell(value)], ({ sources }) => sources)].flatMap(({ node }) =>
    node && ts.isTypeNode(node) ? node.getText() : [],
  );

/** Whether a type that the list passes through lets it be undefined, or lets its elements lack a `name`. */
const isLooselyDeclared = (program: Program, list: ts.Node): boolean =>
  declaredTypesOf(program, list).some((type) =>
    /^(readonly |Promise<|(Readonly)?Array<)*(unknown|object|Record<|\{ \[)|\| (undefined|null)$/.test(type),
  );

/** A test that lists the tools may expect their order, or call the handler with no context. */
const isListedByTests = ({ graph }: Program, handler: ts.Node): boolean =>
  graph.sources.some(
    ({ fileName, text }) =>
      graph.isTest(fileName) &&
      graph.groupOf(fileOf(handler)).includes(fileName) &&
      /listTools|tools\/list|ListTools|setRequestHandler|_requestHandlers/.test(text),
  );

/** Undefined unless every tool of the entry's servers comes from a list that can be sorted where it is returned. */
export function ownListsOf(program: Program, { servers }: Entry): ts.Expression[] | undefined {
  const isOwn = (call: Parameters<typeof mayBeOnServer>[1]): boolean =>
    servers.some((server) => mayBeOnServer(program, call, server));
  const handlers = serverHandlersOf(program, 'tools/list').filter(isOwn).map(handlerOf);
  if (handlers.length === 0 || registrationsOf(program).some((found) => found.kind === 'tool' && isOwn(found)))
    return undefined;
  const lists = handlers.flatMap((handler) => {
    const results = functionsIn(program, handler).flatMap(returnedBy);
    return results.length === 0 || isListedByTests(program, handler) ? [undefined] : results.map(listIn);
  });
  const isSortable = (list: ts.Expression | undefined): boolean =>
    list !== undefined &&
    (isSorted(program, list) || (!isLooselyDeclared(program, list) && sortingHandlerOf(program, list) !== undefined));
  return lists.every(isSortable) ? (lists as ts.Expression[]) : undefined;
}

/** Whether a 2026-07-28 client already gets the list sorted by name. */
export function isSorted(program: Program, list: ts.Node): boolean {
  if (ts.isConditionalExpression(list) && isLegacyOnly(program, list.whenFalse))
    return isSorted(program, list.whenTrue);
  const method = methodCall(unwrap(list));
  if (method)
    return /^(sort|toSorted)$/.test(method.name) && /\bname\b/.test(method.call.arguments[0]?.getText() ?? '');
  const literal = unwrap(list);
  if (!ts.isArrayLiteralExpression(literal) || literal.elements.some(ts.isSpreadElement)) return false;
  const names = literal.elements.map((tool) => literalText(valueUnder(soleDefinitionOf(program, tool), 'name')));
  return (
    names.length < 2 ||
    names.every((name, index) => name !== undefined && (index === 0 || byCodeUnit(names[index - 1]!, name) < 0))
  );
}

/** A name, or a call that passes only names, such as `await registry.list(user)`. */
function readsWellTwice(node: ts.Node): boolean {
  if (ts.isAwaitExpression(node)) return readsWellTwice(node.expression);
  if (!ts.isCallExpression(node)) return isRepeatable(node);
  return (
    !/^(map|filter|flatMap|concat|slice|from|values)$/.test(methodCall(node)?.name ?? '') &&
    [node.expression, ...node.arguments].every(isRepeatable)
  );
}

/** The handler that returns the list, if it can read its context and the list can be written once for each era. */
export function sortingHandlerOf(program: Program, list: ts.Expression): Signature | undefined {
  if (!readsWellTwice(list)) return undefined;
  const handler = signatureOf(program)(ownerOf(list));
  return handler?.calls.length === 0 && !handler.isOptional && canReadContext(handler) ? handler : undefined;
}
