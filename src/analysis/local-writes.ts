// Writes that only fill in what the running function has just made, and so change nothing that was there before.
import { ts } from '../engine/syntax/compiler.js';
import {
  contains,
  isAccess,
  isAssignment,
  isWritten,
  methodCall,
  outermost,
  ownerOf,
  parametersOf,
  returnedBy,
  rootOf,
  unwrap,
} from '../engine/syntax/nodes.js';
import { bindingOf } from '../engine/syntax/scopes.js';
import type { Analysed } from './analysed.js';
import { isAsync } from './downlevel.js';
import { ITERATING_METHODS } from './flow/builtins.js';
import { writeAt } from './writes.js';

const COPYING_METHODS = /^(map|flatMap|filter|slice|concat|flat|split|toSorted|toReversed)$/;
const COPYING_GLOBALS = /^(Object\.(keys|values|entries|fromEntries|create)|Array\.from)$/;
const DEEP_COPYING_GLOBALS = /^(structuredClone|JSON\.parse)$/;

/** The callback of a `forEach` runs when that call does, also on a list that another package made. */
export const runsInPlace = (fn: ts.Node): boolean =>
  !ts.isSourceFile(fn) && !isAsync(fn) && ITERATING_METHODS.has(methodCall(outermost(fn).parent)?.name ?? '');

/** The function or the file that one run of a node belongs to. */
export function activationOf(node: ts.Node): ts.Node {
  const owner = ownerOf(node);
  return runsInPlace(owner) ? activationOf(owner) : owner;
}

/** The variable or the member that an assignment, a `++` or a `delete` changes. */
export function assignedBy(site: ts.Node): ts.Node | undefined {
  if (isAssignment(site)) return unwrap(site.left);
  if (ts.isPrefixUnaryExpression(site) || ts.isPostfixUnaryExpression(site)) return unwrap(site.operand);
  return ts.isDeleteExpression(site) ? unwrap(site.expression) : undefined;
}

/** The object that a write changes. Undefined for a write to a variable. */
export const objectChangedBy = (program: Analysed, site: ts.Node): ts.Node | undefined =>
  writeAt(program, assignedBy(site) ?? site)?.target;

const isDeclaredWhereUsed = (name: ts.Node): boolean =>
  bindingOf(name)?.declarations.every((declaration) => {
    const activation = activationOf(declaration);
    return activation === activationOf(name) && !ts.isSourceFile(activation);
  }) ?? false;

class Freshness {
  /** The calls that hand the object to the function that writes. */
  readonly calls: ts.Node[] = [];
  private readonly asked = { shallow: new Map<ts.Node, boolean>(), deep: new Map<ts.Node, boolean>() };

  constructor(private readonly program: Analysed) {}

  /** Whether the expression is an object of this run. With `isDeep`, so is all that it contains. */
  isFresh(expression: ts.Node, isDeep = false): boolean {
    const node = unwrap(expression);
    if (ts.isAwaitExpression(node)) return this.isFresh(node.expression, isDeep);
    if (ts.isConditionalExpression(node)) return this.areFresh([node.whenTrue, node.whenFalse], isDeep);
    if (ts.isBinaryExpression(node) && /^(\?\?|\|\|)$/.test(node.operatorToken.getText()))
      return this.areFresh([node.left, node.right], isDeep);
    if (ts.isIdentifier(node)) return node.text === 'undefined' || this.holdsFresh(node, isDeep);
    if (isAccess(node)) return this.isFresh(node.expression, true) || this.isMadeWithItsHolder(node);
    if (ts.isCallExpression(node)) return this.returnsFresh(node, isDeep);
    if (node.kind === ts.SyntaxKind.ThisKeyword) return !isDeep && ts.isConstructorDeclaration(activationOf(node));
    return (
      !isDeep && (ts.isObjectLiteralExpression(node) || ts.isArrayLiteralExpression(node) || ts.isNewExpression(node))
    );
  }

  private areFresh(nodes: readonly ts.Node[], isDeep: boolean): boolean {
    return nodes.every((node) => this.isFresh(node, isDeep));
  }

  /** `groups[key]`, where this function makes both the groups and all that it puts in them. */
  private isMadeWithItsHolder(member: ts.Node): boolean {
    const made = this.program.flow.valuesOf(member).filter(({ kind }) => kind !== 'primitive');
    const isMadeHere = (node: ts.Node | undefined): boolean =>
      node !== undefined && (ts.isTypeNode(node) || (ts.isExpression(node) && contains(activationOf(member), node)));
    return made.length > 0 && made.every(({ node }) => isMadeHere(node)) && this.isFresh(rootOf(member));
  }

  private returnsFresh(call: ts.CallExpression, isDeep: boolean): boolean {
    const functions = this.program.flow.functionsOf(call.expression);
    if (functions.length > 0)
      return this.assuming(call, isDeep, () => this.areFresh(functions.flatMap(returnedBy), isDeep));
    const [name, method] = [call.expression.getText(), methodCall(call)];
    if (method && /^(sort|reverse)$/.test(method.name)) return this.isFresh(method.receiver, isDeep);
    if (DEEP_COPYING_GLOBALS.test(name)) return true;
    return !isDeep && (COPYING_GLOBALS.test(name) || COPYING_METHODS.test(method?.name ?? ''));
  }

  private holdsFresh(name: ts.Identifier, isDeep: boolean): boolean {
    if (!isDeclaredWhereUsed(name)) return false;
    const { declarations, references } = bindingOf(name)!;
    const assignments = references.filter(isWritten).map((reference) => outermost(reference).parent);
    return this.assuming(
      name,
      isDeep,
      () =>
        assignments.every((site) => isAssignment(site) && this.isFresh(site.right, isDeep)) &&
        declarations.every((declaration) => this.startsFresh(declaration, isDeep)),
    );
  }

  private startsFresh(declaration: ts.Node, isDeep: boolean): boolean {
    if (ts.isVariableDeclaration(declaration))
      return declaration.initializer
        ? this.isFresh(declaration.initializer, isDeep)
        : ts.isVariableStatement(declaration.parent.parent);
    if (ts.isBindingElement(declaration)) return !isDeep && declaration.dotDotDotToken !== undefined;
    if (!ts.isParameter(declaration)) return false;
    const fn = declaration.parent;
    const position = parametersOf(fn).indexOf(declaration);
    if (runsInPlace(fn)) {
      const { name, call } = methodCall(outermost(fn).parent)!;
      return (
        name === 'reduce' && position === 0 && call.arguments.length > 1 && this.isFresh(call.arguments[1]!, isDeep)
      );
    }
    const { flow } = this.program;
    const callers = [...(flow.callers.get(fn) ?? [])].filter((call) => !this.program.inTest(call));
    this.calls.push(...callers);
    const passesFresh = (call: ts.Node): boolean => {
      if (!ts.isCallExpression(call) || !flow.functionsOf(call.expression).some((callee) => callee === fn))
        return false;
      const given = call.arguments[position] ?? declaration.initializer;
      return !given || this.isFresh(given, isDeep);
    };
    return callers.length > 0 && !flow.handedOut.has(fn) && callers.every(passesFresh);
  }

  /** Caches the answer for a node. A cycle that leads back to the node counts as true. */
  private assuming(node: ts.Node, isDeep: boolean, answer: () => boolean): boolean {
    const asked = isDeep ? this.asked.deep : this.asked.shallow;
    if (!asked.has(node)) asked.set(node, true).set(node, answer());
    return asked.get(node)!;
  }
}

/**
 * For a write to a variable or an object that the same run has made: the write, and the calls that hand the object
 * to it. Undefined for any other write.
 */
export function stepsOfLocalWrite(program: Analysed, site: ts.Node): ts.Node[] | undefined {
  const changed = objectChangedBy(program, site);
  if (!changed) return isDeclaredWhereUsed(assignedBy(site) ?? site) ? [site] : undefined;
  const freshness = new Freshness(program);
  return freshness.isFresh(changed) ? [site, ...freshness.calls] : undefined;
}
