// How many iterations a loop can have.
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  conjunctsOf,
  contains,
  descendants,
  isAccess,
  isWritten,
  keyOf,
  methodCall,
  unwrap,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { callersOf } from '../../../src/mcp/call-graph.js';
import { changesWhileServing, realValuesOf } from '../../../src/mcp/constants.js';
import { alwaysLeaves, isExit } from '../../../src/mcp/origins.js';
import { ancestorsInFunction } from '../../../src/mcp/preceding-code.js';
import type { Program } from '../../../src/mcp/program.js';
import { hasRole } from '../../../src/mcp/sdk/roles.js';
import { numberOf, writtenStartsOf } from './numbers.js';

/** As many as the caller's arguments or the user's answers ask for. */
export const CALLER_CHOOSES = 'chosen';

/** The most that there can be. Infinity if the code sets no bound. */
export type Iterations = number | typeof CALLER_CHOOSES;

/** These give a list that is no longer than their receiver, or than their argument for `Object` and `Array`. */
const NO_LONGER = /^(map|filter|slice|sort|toSorted|reverse|toReversed|entries|keys|values|from|split|trim)$/;

/** Where the caller can choose, a count that the code sets matters only if it is too high by itself. */
const larger = (counts: readonly Iterations[], limit: number): Iterations => {
  const highest = Math.max(...counts.filter((count) => count !== CALLER_CHOOSES));
  return counts.length === 0
    ? Infinity
    : counts.includes(CALLER_CHOOSES) && highest <= limit
      ? CALLER_CHOOSES
      : highest;
};

const smaller = (counts: readonly Iterations[], limit: number): Iterations => {
  const lowest = Math.min(...counts.filter((count) => count !== CALLER_CHOOSES));
  return counts.includes(CALLER_CHOOSES) && lowest > limit ? CALLER_CHOOSES : lowest;
};

const plus = (iterations: Iterations, more: number): Iterations =>
  iterations === CALLER_CHOOSES ? iterations : Math.max(0, iterations + more);

const isOperator = (node: ts.Node, operators: RegExp): node is ts.BinaryExpression =>
  ts.isBinaryExpression(node) && operators.test(node.operatorToken.getText());

const loopAround = (node: ts.Node): ts.Node | undefined =>
  ancestorsInFunction(node).find((outer) => ts.isIterationStatement(outer, false));

export class IterationCounter {
  private readonly open = new Set<ts.Node>();

  constructor(
    private readonly program: Program,
    /** Whether a value depends on what the user answered. */
    readonly isUpToUser: (value: ts.Node) => boolean,
    private readonly limit: number,
  ) {}

  /** Whether a step is in what a loop evaluates first, or in a branch that then leaves it. */
  runsOnceIn(loop: ts.IterationStatement, step: ts.Node): boolean {
    const first = ts.isForStatement(loop) ? loop.initializer : ts.isForOfStatement(loop) ? loop.expression : undefined;
    const leaves = (block: ts.Node): boolean =>
      ts.isBlock(block) &&
      block.parent !== loop &&
      ts.isIfStatement(block.parent) &&
      alwaysLeaves(block) &&
      !descendants(block, true).some((node) => ts.isContinueStatement(node) || ts.isThrowStatement(node)) &&
      !ancestorsInFunction(block).some(
        (outer) => contains(loop, outer) && (ts.isTryStatement(outer) || ts.isSwitchStatement(outer)),
      ) &&
      loopAround(block) === loop;
    return (first !== undefined && contains(first, step)) || ancestorsInFunction(step).some(leaves);
  }

  ofLoop(loop: ts.IterationStatement): Iterations {
    if (ts.isForOfStatement(loop) || ts.isForInStatement(loop)) return this.of(loop.expression);
    const condition = ts.isForStatement(loop) ? loop.condition : (loop as ts.WhileStatement).expression;
    const tests = condition && condition.kind !== ts.SyntaxKind.TrueKeyword ? conjunctsOf(condition) : [];
    const counted = smaller(
      tests.map((test) => this.ofCounter(loop, test)),
      this.limit,
    );
    if (counted === CALLER_CHOOSES || counted <= this.limit) return counted;
    // A retry loop: each way out depends on an answer, or gives up after a number of tries.
    const guards = descendants(loop.statement, true)
      .filter((node) => isExit(node) && !ts.isContinueStatement(node))
      .map((exit) =>
        ancestorsInFunction(exit)
          .filter((outer) => contains(loop.statement, outer))
          .filter(ts.isIfStatement)
          .map(({ expression }) => expression),
      )
      .filter((around) => around.length > 0);
    const uncounted = tests.filter((test) => this.ofCounter(loop, test) === Infinity);
    const ways = [...uncounted.map((test) => [test]), ...guards];
    const isRetry = ways.length > 0 && ways.every((way) => way.some(this.isUpToUser));
    // With a count, a way out that the user takes may be no more than giving up, unless the loop itself tests it.
    return isRetry && (counted === Infinity || uncounted.length > 0) ? CALLER_CHOOSES : counted;
  }

  /** The bound of `index < end` or `left > 0`, if each iteration moves the variable towards it. */
  private ofCounter(loop: ts.IterationStatement, test: ts.Node): Iterations {
    if (!isOperator(test, /^[<>]=?$/)) return Infinity;
    const isStep = ts.isPostfixUnaryExpression(test.left) || ts.isPrefixUnaryExpression(test.left);
    const { declarations = [], references = [] } =
      bindingOf(isStep ? (test.left as ts.PostfixUnaryExpression).operand : test.left) ?? {};
    const start = (declarations[0] as ts.VariableDeclaration | undefined)?.initializer;
    const [write, ...others] = references.filter(isWritten).map(({ parent }) => parent);
    if (!start || !write || others.length > 0) return Infinity;

    const isAlways =
      write === test.left ||
      write === (loop as ts.ForStatement).incrementor ||
      (write.parent.parent === loop.statement &&
        !descendants(loop.statement, true).some((node) => ts.isContinueStatement(node) && node.pos < write.pos));
    const isUp = test.operatorToken.getText().startsWith('<');
    const stride = isOperator(write, isUp ? /^\+=$/ : /^-=$/)
      ? numberOf(write.right)
      : write.getText().includes(isUp ? '++' : '--') && !ts.isBinaryExpression(write)
        ? 1
        : NaN;
    const [low, high] = isUp ? [start, test.right] : [test.right, start];
    if (!isAlways || !(stride >= 1) || Number.isNaN(numberOf(low))) return Infinity;
    const span = plus(this.of(high), Number(test.operatorToken.getText().endsWith('=')) - numberOf(low));
    const isTestedLate = ts.isDoStatement(loop) && write === test.left;
    return span === CALLER_CHOOSES ? span : Math.ceil(span / stride) + Number(isTestedLate);
  }

  /** The most that a number can be, or that a list can hold. */
  of(expression: ts.Node): Iterations {
    const node = unwrap(expression);
    if (this.open.has(node)) return Infinity;
    this.open.add(node);
    const iterations = this.ofWritten(node) ?? this.ofValues(node);
    this.open.delete(node);
    return iterations;
  }

  private ofWritten(node: ts.Node): Iterations | undefined {
    const each = (nodes: readonly ts.Node[]): Iterations[] => nodes.map((part) => this.of(part));
    if (!Number.isNaN(numberOf(node))) return numberOf(node);
    if (ts.isArrayLiteralExpression(node)) {
      const parts = node.elements.map((element) => (ts.isSpreadElement(element) ? this.of(element.expression) : 1));
      const sum = parts.filter((part) => part !== CALLER_CHOOSES).reduce((total, part) => total + part, 0);
      return larger([sum, ...parts], this.limit);
    }
    if (ts.isConditionalExpression(node)) return larger(each([node.whenTrue, node.whenFalse]), this.limit);
    if (isOperator(node, /^(\?\?|\|\|)$/)) return larger(each([node.left, node.right]), this.limit);
    if (isOperator(node, /^[+-]$/) && numberOf(node.right) >= 0)
      return plus(this.of(node.left), numberOf(node.right) * (isOperator(node, /^-$/) ? -1 : 1));
    if (isAccess(node) && /^(length|size)$/.test(keyOf(node) ?? '')) return this.of(node.expression);
    if (ts.isNewExpression(node) || ts.isCallExpression(node)) return this.ofCall(node);

    const { declarations: [declaration] = [], references = [] } = bindingOf(node) ?? {};
    const mayGrow = references.some(
      (use) =>
        isWritten(use) ||
        (/^(push|unshift|splice|add|set)$/.test(methodCall(use.parent.parent)?.name ?? '') &&
          methodCall(use.parent.parent)!.receiver === use),
    );
    if (mayGrow) return Infinity;
    if (declaration && ts.isVariableDeclaration(declaration) && declaration.initializer)
      return changesWhileServing(this.program, node) ? Infinity : this.of(declaration.initializer);
    if (!declaration || !ts.isParameter(declaration) || declaration.dotDotDotToken) return undefined;
    const position = declaration.parent.parameters.indexOf(declaration);
    const given = callersOf(this.program, declaration.parent).flatMap(
      (call) => (call as ts.CallExpression).arguments?.[position] ?? declaration.initializer ?? [],
    );
    return given.length > 0 ? larger(each(given), this.limit) : undefined;
  }

  private ofCall(call: ts.CallExpression | ts.NewExpression): Iterations | undefined {
    const given = [...(call.arguments ?? [])];
    const callee = call.expression.getText();
    if (callee === 'Math.min')
      return smaller(
        given.map((part) => this.of(part)),
        this.limit,
      );
    if (callee === 'Math.max')
      return larger(
        given.map((part) => this.of(part)),
        this.limit,
      );
    if (/^(Number|String|Set|Object\.(keys|values|entries)|Array\.from)$/.test(callee) && given[0])
      return this.of(given[0]);
    const method = methodCall(call);
    if (!method || !NO_LONGER.test(method.name)) return undefined;
    const whole = this.of(method.receiver);
    if (method.name === 'split') return whole === CALLER_CHOOSES ? whole : Infinity;
    const isHead = method.name === 'slice' && given[1] && numberOf(given[0]!) >= 0;
    return isHead ? smaller([whole, plus(this.of(given[1]!), -numberOf(given[0]!))], this.limit) : whole;
  }

  private ofValues(node: ts.Node): Iterations {
    const values = realValuesOf(this.program, node);
    if (values.length > 0 && values.some((value) => hasRole(value, 'payload')))
      return values.every((value) => hasRole(value, 'payload') || value.kind === 'primitive' || value.kind === 'string')
        ? CALLER_CHOOSES
        : Infinity;
    if (isAccess(node) && keyOf(node.expression) === 'content' && this.isUpToUser(node)) return CALLER_CHOOSES;
    // A constant of another file, a field, or a member of some settings.
    const sizes = writtenStartsOf(this.program, node).map((start) => {
      if (!ts.isObjectLiteralExpression(start)) return start === node ? Infinity : this.of(start);
      return start.properties.some(ts.isSpreadAssignment) ? Infinity : start.properties.length;
    });
    return larger(sizes, this.limit);
  }
}
