// A transport with no sessions that nothing else sees. A handler can take its place.
import { lastAssignedTo } from '../../../../src/analysis/sources.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  contains,
  descendants,
  hasModifier,
  invocationOf,
  isAccess,
  isArgument,
  isAssignment,
  isInlineFunction,
  isNothing,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  unwrap,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { statementOf } from '../../../stdio/facts/start-up.js';
import type { Endpoint, Host } from '../../facts/endpoints.js';
import { endListenerAt, legacyStepsOf } from './legacy-steps.js';
import { continuationOf, isWholeStep } from './connect-sites.js';

/** The statement, or the arrow's body, that does no more than close what a reference names. */
export function closeStatementAt(host: Host, reference: ts.Node): ts.Node | undefined {
  const { parent } = outermost(reference);
  const call = invocationOf(accessOn(reference) ?? reference);
  if (ts.isIfStatement(parent) && !parent.elseStatement) {
    const [step, ...others] = ts.isBlock(parent.thenStatement)
      ? parent.thenStatement.statements
      : [parent.thenStatement];
    const closes = descendants(parent.thenStatement)
      .filter((node) => node.getText() === reference.getText())
      .some((other) => other !== reference && closeStatementAt(host, other) === step);
    return closes && others.length === 0 ? parent : undefined;
  }
  if (!call || !legacyStepsOf(host).isClosing(call)) return undefined;
  const stepOf = (node: ts.Node): ts.Node | undefined => {
    const outer = outermost(node).parent;
    if (ts.isAwaitExpression(outer) || ts.isVoidExpression(outer)) return stepOf(outer);
    const isAllClosed =
      ts.isArrayLiteralExpression(outer) && outer.elements.every((part) => legacyStepsOf(host).isClosing(part));
    if (isAllClosed && /^Promise\.all/.test(outer.parent.getText())) return stepOf(outer.parent);
    if (methodCall(outer.parent)?.name === 'catch') return stepOf(outer.parent);
    return ts.isExpressionStatement(outer) ? outer : endListenerAt(outer.parent) === outer ? node : undefined;
  };
  return stepOf(call);
}

/**
 * The steps to remove, each widened to the listener or the `finally` that it would leave empty. Undefined if other code
 * would be left empty.
 */
export function withEmptied(steps: readonly ts.Node[]): ts.Node[] | undefined {
  const outer = steps.filter((step) => !steps.some((other) => other !== step && contains(other, step)));
  const found = outer.map((step) => {
    const fn = ownerOf(step);
    const isEmptied = !ts.isBlock(step.parent) || step.parent.statements.every((sibling) => outer.includes(sibling));
    if (!isEmptied) return step;
    const { finallyBlock, catchClause } = step.parent.parent as ts.TryStatement;
    if (finallyBlock === step.parent && catchClause) return finallyBlock;
    const isListener = [fn, bodyOf(fn)].includes(step.parent) && endListenerAt(fn.parent ?? fn) === fn;
    return isListener && isWholeStep(fn.parent) ? statementOf(fn) : undefined;
  });
  return found.every((step) => step !== undefined) ? [...new Set(found)] : undefined;
}

const isInCondition = (step: ts.Node, node: ts.Node): boolean =>
  ts.isIfStatement(step) && contains(step.expression, node);

/** `current = transport`, for a variable that other transports have too, and that is only tested and closed with this one. */
function isKeptToBeClosed(host: Host, reference: ts.Node): boolean {
  const { parent } = outermost(reference);
  const uses =
    isAssignment(parent) && parent.right === reference && isWholeStep(parent) ? bindingOf(parent.left) : undefined;
  const isTested = (use: ts.Node): boolean =>
    !invocationOf(accessOn(use) ?? use) && !isArgument(use) && isInCondition(statementOf(use), use);
  const isOfOther = (use: ts.Node): boolean => ![undefined, reference].includes(lastAssignedTo(use));
  return (
    uses !== undefined &&
    uses.references.filter(isWritten).length > 1 &&
    !(ts.getCombinedModifierFlags(uses.declarations[0] as ts.Declaration) & ts.ModifierFlags.Export) &&
    uses.references.every((use) => isWritten(use) || isOfOther(use) || closeStatementAt(host, use) || isTested(use))
  );
}

/** The variable or the private field that a transport is put in: the code that does so, and its other uses. */
function holderOf(made: ts.Node): { steps: ts.Node[]; references: ts.Node[] } | undefined {
  const { parent } = outermost(made);
  const target = isAssignment(parent) && isWholeStep(parent) ? parent.left : undefined;
  const isOwnMember = (node: ts.Node, key: string | undefined): boolean =>
    isAccess(node) && node.expression.kind === ts.SyntaxKind.ThisKeyword && keyOf(node) === key;
  const field = ts
    .findAncestor(made, ts.isClassLike)
    ?.members.filter(ts.isPropertyDeclaration)
    .find((member) => member === parent || (target && isOwnMember(target, keyOf(member))));
  const variable = ts.isVariableDeclaration(parent) ? parent : target && bindingOf(target)?.declarations[0];
  const declaration = field ?? (variable && ts.isVariableDeclaration(variable) ? variable : undefined);
  const { initializer } = declaration ?? {};
  if (!declaration || (target && initializer && !isNothing(initializer))) return undefined;
  const statement = field ? undefined : declaration.parent.parent;
  const isOwn = statement
    ? ts.isVariableStatement(statement) && statement.declarationList.declarations.length === 1 && !statement.modifiers
    : hasModifier(declaration, ts.SyntaxKind.PrivateKeyword) || ts.isPrivateIdentifier(declaration.name);
  const references = field
    ? descendants(field.parent).filter((node) => isAccess(node) && keyOf(node) === keyOf(field))
    : bindingOf(declaration.name)?.references;
  if (!isOwn || !references) return undefined;
  const uses = references.filter((use) => use !== target);
  // `const transport = created` is the same transport.
  const aliases = uses.map((use) => (ts.isVariableDeclaration(use.parent) ? holderOf(use) : undefined));
  return {
    steps: [
      statement ?? declaration,
      ...(target ? [statementOf(made)] : []),
      ...aliases.flatMap((alias) => alias?.steps ?? []),
    ],
    references: uses.flatMap((use, index) => aliases[index]?.references ?? use),
  };
}

export interface Replaceable {
  /** The statements that declare it, make it, and set its hooks. */
  steps: ts.Node[];
  closings: ts.Node[];
  onerror: ts.Node | undefined;
}

/** Undefined unless it is only connected, asked to handle requests and closed, and its hooks at most log. */
export function replaceableOf(host: Host, endpoint: Endpoint): Replaceable | undefined {
  const { made, connections, requests } = endpoint;
  const [connection, ...others] = connections;
  const holder = holderOf(made);
  if (!holder || !connection || others.length > 0) return undefined;
  if (!isWholeStep(connection.call) && !(endpoint.setUp && requests[0] && continuationOf(connection, requests[0])))
    return undefined;
  const { steps, references } = holder;
  const served = [connection.transport, ...requests.map(({ receiver }) => receiver)].map(unwrap);
  if (!served.every((use) => references.includes(use))) return undefined;

  const found: Replaceable = { steps, closings: [], onerror: undefined };
  for (const reference of references.filter((use) => !served.includes(use))) {
    const access = accessOn(reference);
    const site = access && isWritten(access) ? outermost(access).parent : undefined;
    const hook =
      site && isAssignment(site) && isWholeStep(site) && isInlineFunction(site.right) ? site.right : undefined;
    const closing = closeStatementAt(host, reference);
    const namesTransport = hook !== undefined && references.some((use) => contains(hook, use));
    if (closing) found.closings.push(closing);
    else if (isKeptToBeClosed(host, reference)) found.closings.push(statementOf(reference));
    else if (!hook || namesTransport) return undefined;
    else if (keyOf(access!) === 'onerror' && !found.onerror) found.onerror = hook;
    else if (keyOf(access!) !== 'onclose' || !legacyStepsOf(host).isQuiet(hook)) return undefined;
    if (hook) found.steps.push(statementOf(hook));
  }
  return withEmptied(found.closings) ? { ...found, steps: [...new Set(found.steps)] } : undefined;
}

/** Whether a block has nothing but these steps. A linter would object to what is left. */
export const wouldEmptyBlock = (steps: readonly ts.Node[], { parent }: ts.Node): boolean =>
  ts.isBlock(parent) && parent.statements.every((statement) => steps.includes(statement));
