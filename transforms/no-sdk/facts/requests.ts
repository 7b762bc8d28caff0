// The HTTP request in the user's code: the names that it goes by, and the headers that are read and written.
import { constantTextOf } from '../../../src/analysis/sources.js';
import { closure } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  isArgument,
  isAssignment,
  isWritten,
  methodCall,
  outermost,
  parametersOf,
  rootOf,
  unwrap,
  valueOfMember,
  type Invocation,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, type Binding } from '../../../src/engine/syntax/scopes.js';
import { calleesOf, callersOf } from '../../../src/mcp/call-graph.js';
import type { Program } from '../../../src/mcp/program.js';
import { isLogical } from '../../http/facts/reachability.js';

/** The parameters of the project's functions that an argument arrives in. */
export function parametersGiven(program: Program, argument: ts.Node): ts.ParameterDeclaration[] {
  if (!isArgument(argument)) return [];
  const outer = outermost(argument);
  const position = (outer.parent as Invocation).arguments!.indexOf(outer as ts.Expression);
  return calleesOf(program, [outer.parent]).flatMap((callee) => parametersOf(callee)[position] ?? []);
}

/** An expression, and those that its variables get their values from. */
export function expressionsBehind(program: Program, node: ts.Node): ts.Node[] {
  const next = (written: ts.Node): ts.Node[] => {
    const current = unwrap(written);
    if (current !== written) return [current];
    if (isLogical(current)) return [current.left, current.right];
    if (ts.isObjectBindingPattern(current)) return [current.parent];
    if (ts.isVariableDeclaration(current)) return current.initializer ? [current.initializer] : [];
    if (!ts.isParameter(current)) return bindingOf(current)?.declarations ?? [];
    const position = parametersOf(current.parent).indexOf(current);
    return callersOf(program, current.parent).flatMap(
      (call) => (call as ts.CallExpression).arguments?.[position] ?? [],
    );
  };
  return [...closure([node], next)];
}

/** A variable, and the parameters that it is passed on to. */
export function aliasesOf(program: Program, names: readonly (ts.Node | undefined)[]): Set<Binding> {
  const bindings = names.flatMap((name) => (name && bindingOf(name)) ?? []);
  return closure(bindings, ({ references }) =>
    references.flatMap((reference) => parametersGiven(program, reference)).flatMap(({ name }) => bindingOf(name) ?? []),
  );
}

export const accessesOn = (aliases: Iterable<Binding>): ts.Node[] =>
  [...aliases].flatMap(({ references }) => references.flatMap((reference) => accessOn(reference) ?? []));

export interface HeaderUse {
  /** In lower case. */
  name: string;
  /** The expression that gives the value, or the call, assignment or member that sets it. */
  node: ts.Node;
  /** Undefined for a read. */
  written: ts.Node | undefined;
}

function useAt(program: Program, node: ts.Node): [key: ts.Node, written?: ts.Node] | undefined {
  if (ts.isBindingElement(node) && node.propertyName) return [node.propertyName];
  if (ts.isPropertyAssignment(node)) return [node.name, valueOfMember(node)];
  if (isAssignment(node) && ts.isElementAccessExpression(node.left)) return [node.left.argumentExpression, node.right];
  if (ts.isElementAccessExpression(node)) return isWritten(node) ? undefined : [node.argumentExpression];
  if (!ts.isCallExpression(node) || node.arguments.length === 0) return undefined;
  if (calleesOf(program, [node]).length > 0) return [node.arguments.at(-1)!];
  const [key, written] = node.arguments;
  return /^(get|has|set|header|getHeader|setHeader|append)$/.test(methodCall(node)?.name ?? '')
    ? [key!, written]
    : undefined;
}

/** The use of one of the protocol's own headers that a node makes. */
export function mcpHeaderAt(program: Program, node: ts.Node): HeaderUse | undefined {
  const [key, written] = useAt(program, node) ?? [];
  const name = key && constantTextOf(program, ts.isComputedPropertyName(key) ? key.expression : key)?.toLowerCase();
  if (!name?.startsWith('mcp-')) return undefined;
  // The response to a `fetch` belongs to another server.
  const holder = bindingOf(rootOf(node))?.declarations[0];
  const source = holder && ts.isVariableDeclaration(holder) ? holder.initializer : undefined;
  const isUpstream = !written && source && ts.isAwaitExpression(source) && !/\bheaders\(\)$/.test(source.getText());
  return isUpstream ? undefined : { name, node, written };
}

/** A call of `isNewEra` or `isNewEraMessage`, from an earlier run. */
export const isEraTest = (program: Program, node: ts.Node): boolean =>
  ts.isCallExpression(node) && /^isNewEra(Message)?$/.test(program.sdkNameOf(node.expression) ?? '');
