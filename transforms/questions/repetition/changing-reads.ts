// A handler runs again when the answer arrives. These are the reads whose new result could change what the answer
// means.
import { closure } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  contains,
  descendants,
  invocationOf,
  isInvocation,
  isWritten,
  keyOf,
  outermost,
  ownerOf,
  parametersOf,
  returnedBy,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import { calleesOf, callersOf } from '../../../src/mcp/call-graph.js';
import { chainFrom, changesWhileServing, realValuesOf } from '../../../src/mcp/constants.js';
import { isDecided } from '../../../src/mcp/decisions.js';
import { alwaysLeaves, conditionsOf, isJump } from '../../../src/mcp/origins.js';
import { ancestorsInFunction, precedingCodeOf } from '../../../src/mcp/preceding-code.js';
import type { Program } from '../../../src/mcp/program.js';
import { sitesByHandlerOf } from '../../../src/mcp/call-paths.js';
import { askingCallsOf } from './computation.js';
import { readsOutside } from './known-reads.js';
import { Repetition } from './repetition.js';

export interface ChangingRead {
  node: ts.Node;
  /** `skips`: it decides whether the question is asked. `unseen`: it is used after the question, which does not show it. */
  risk: 'skips' | 'unseen';
}

const LISTING = /^(readdir|glob|list|findMany|findAll|keys)/;

const statementsAfter = (node: ts.Node): ts.Node[] =>
  [node, ...ancestorsInFunction(node)].flatMap((inner) =>
    ts.isBlock(inner.parent) ? inner.parent.statements.filter(({ pos }) => pos >= inner.end) : [],
  );

/** The code of its function that runs instead when a condition skips a step. */
function codeInPlaceOf(step: ts.Node, condition: ts.Node): ts.Node[] {
  const { parent } = condition;
  if (contains(parent, step)) {
    const others: ts.Node[] = [];
    ts.forEachChild(parent, (part) => void (part !== condition && !contains(part, step) && others.push(part)));
    const leaves = ts.isIfStatement(parent) && alwaysLeaves(others[0] as ts.Statement | undefined);
    return [...others, ...(leaves ? [] : [...statementsAfter(parent), ...restOfStatement(parent)])];
  }
  const goesOn = descendants(parent, true).some((node) => isJump(node) && !ts.isReturnStatement(node));
  return goesOn ? [parent, ...statementsAfter(parent)] : [parent];
}

/** The other branches of the statement that an expression is in, as in `if (exists && !(await confirm())) …`. */
function restOfStatement(node: ts.Node): ts.Node[] {
  const statement = ts.findAncestor(node, ts.isStatement);
  if (!statement || statement === node) return [];
  return ts.isIfStatement(statement) ? [statement.thenStatement, statement.elseStatement ?? []].flat() : [];
}

export class ChangingReads {
  constructor(
    private readonly program: Program,
    private readonly repeated: ReadonlySet<ts.Node>,
    /** The calls that are not proven safe to repeat. Any of them may read what changes. */
    private readonly unproven: readonly ts.Node[],
  ) {}

  /** The repeated code that goes into a value. */
  sourcesOf(start: ts.Node): Set<ts.Node> {
    const { program } = this;
    const definitionsOf = (declaration: ts.Node): ts.Node[] => {
      const holder = ts.isBindingElement(declaration) ? ts.walkUpBindingElementsAndPatterns(declaration) : declaration;
      if (ts.isVariableDeclaration(holder)) return [declaration, holder.initializer ?? []].flat();
      if (!ts.isParameter(holder)) return [];
      const position = parametersOf(holder.parent).indexOf(holder);
      const calls = callersOf(program, holder.parent).filter(isInvocation);
      return [declaration, ...calls.flatMap((call) => call.arguments?.[position] ?? [])];
    };
    const next = (node: ts.Node): ts.Node[] => {
      if (askingCallsOf(program).has(node) || ts.isVariableDeclaration(node) || ts.isParameter(node)) return [];
      if (isUseOfBinding(node)) {
        const { declarations, references } = bindingOf(node)!;
        const writes = references.filter(isWritten).map((name) => outermost(name).parent);
        return [...declarations.flatMap(definitionsOf), ...writes, ...writes.flatMap(conditionsOf)];
      }
      const results: ts.Node[] = calleesOf(program, [node]).flatMap(returnedBy);
      const parts = [...results, ...results.flatMap(conditionsOf)];
      ts.forEachChild(node, (child) => void parts.push(child));
      return parts;
    };
    return closure([start], (node) => next(node).filter((source) => this.repeated.has(source)));
  }

  private readsOutside(node: ts.Node): boolean {
    return (
      isInvocation(node) &&
      realValuesOf(this.program, node.expression).some((callee) => readsOutside(this.program, callee, node))
    );
  }

  /** The start of a read of what other requests or timers change. */
  private readsState(node: ts.Node): boolean {
    const isOuter =
      node.kind === ts.SyntaxKind.ThisKeyword ||
      (isUseOfBinding(node) && !bindingOf(node)!.declarations.some((made) => this.repeated.has(made)));
    return isOuter && chainFrom(node).some((link) => changesWhileServing(this.program, link));
  }

  private changingPartOf(value: ts.Node, counts: (read: ts.Node) => boolean = () => true): ts.Node | undefined {
    return [...this.sourcesOf(value)].find(
      (node) =>
        (this.readsOutside(node) || this.readsState(node)) && !isDecided(node, 'safe-to-repeat') && counts(node),
    );
  }

  /**
   * Whether the code that runs instead of a step is safe. In a helper it has to throw, because what the caller does
   * next is unknown.
   */
  private isHarmless(step: ts.Node, code: readonly ts.Node[]): boolean {
    const nodes = code.flatMap((part) => descendants(part, true));
    if (!sitesByHandlerOf(this.program).has(ownerOf(step)))
      return nodes.some(ts.isThrowStatement) && !nodes.some(ts.isReturnStatement);
    const instead = new Repetition(this.program, []);
    instead.add([...precedingCodeOf(step), ...nodes]);
    return [...instead.unproven()].every((node) => this.repeated.has(node));
  }

  /**
   * A read that decides whether the question is asked. If it changes meanwhile, the call ignores the answer, even a
   * refusal.
   */
  skipping(step: ts.Node): ChangingRead | undefined {
    for (const condition of conditionsOf(step)) {
      if (ts.isStatement(condition) || ts.isIterationStatement(condition.parent, false)) continue;
      const node =
        this.changingPartOf(condition) ??
        [...this.sourcesOf(condition)].find((part) => isInvocation(part) && this.unproven.includes(part));
      if (node && !this.isHarmless(step, codeInPlaceOf(step, condition))) return { node, risk: 'skips' };
    }
    return undefined;
  }

  /** A lookup by what the caller gave finds the same thing again. A current selection, or a list, may not. */
  private isLookup(read: ts.Node): boolean {
    if (isInvocation(read)) return !LISTING.test(keyOf(read.expression) ?? read.expression.getText());
    const last = chainFrom(read).at(-1)!;
    const index = accessOn(last);
    const key =
      index && ts.isElementAccessExpression(index) ? index.argumentExpression : invocationOf(last)?.arguments?.[0];
    return key !== undefined && descendants(key).some(isUseOfBinding);
  }

  /**
   * A read that is used after the question, but not shown in it. If it changes meanwhile, the user has approved
   * something else. `shown` is what goes into the question.
   */
  unseen(step: ts.Node, shown: ReadonlySet<ts.Node>): ChangingRead | undefined {
    const isUsedLater = (name: ts.Node): boolean =>
      bindingOf(name)?.references.some(({ pos }) => pos >= step.end) ?? false;
    for (const declaration of precedingCodeOf(step).filter(ts.isVariableDeclaration)) {
      const { name, initializer } = declaration;
      const node =
        initializer &&
        descendants(name).some(isUsedLater) &&
        this.changingPartOf(initializer, (read) => !shown.has(read) && !this.isLookup(read));
      if (node) return { node, risk: 'unseen' };
    }
    return undefined;
  }
}
