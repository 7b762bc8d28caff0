// Whether a value reaches only logs and telemetry. It is followed forwards, and any use that is not understood counts as behaviour.
import { GLOBAL, type Value } from '../analysis/flow/cells.js';
import { runsInPlace } from '../analysis/local-writes.js';
import { writeAt } from '../analysis/writes.js';
import { closure, getOrCreate, memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  descendants,
  invocationOf,
  isAccess,
  isAssignment,
  isInlineFunction,
  isInvocation,
  isNothing,
  isWritten,
  keyOf,
  literalText,
  methodCall,
  outermost,
  ownerOf,
  parametersOf,
  squeezed,
  unwrap,
  type Access,
  type Invocation,
} from '../engine/syntax/nodes.js';
import { bindingOf, usesArguments } from '../engine/syntax/scopes.js';
import { calleesOf, callersOf, eagerNodesOf, functionsIn } from './call-graph.js';
import { getterReadsOf } from './hooks.js';
import { implementationsOf, isInjected } from './injection.js';
import { isReadingMethod, libraryOf } from './libraries.js';
import { guardsOf } from './notifications/guards.js';
import { onlyReads } from './only-reads.js';
import type { Program } from './program.js';
import { readsSettings } from './purity.js';
import { isTelemetryCall } from './telemetry-calls.js';
import { isJump } from './origins.js';

/** The keys under which an object holds the value. With none, all of it depends on the value. */
type Path = readonly string[];

const MAX_DEPTH = 5;

/** Ends a path at which there may now be `undefined`, so that a read of a member would throw. */
const MISSING = '?';

const ifPresent = (path: Path): Path => (path[0] === MISSING ? [] : path);

/** Whether a test on the way to an expression looks at it. */
function isTested(node: ts.Node): boolean {
  const textOf = (code: ts.Node): string => squeezed(code).replace(/[?!]/g, '');
  return guardsOf(node)
    .flatMap(({ terms }) => terms.map((term) => term.node))
    .filter(ts.isExpression)
    .flatMap((test) => descendants(test, true))
    .some((part) => part.kind === node.kind && textOf(part) === textOf(node));
}

const handlerFunctionsOf = memoize(
  (program: Program) => new Set<ts.Node>(program.model.handlerSites.flatMap(({ cell }) => functionsIn(program, cell))),
);

/** The objects whose members may be read without their names: by another package, a spread, a loop or a client. */
const exposedObjectsOf = memoize((program: Program): Set<Value> => {
  const { flow } = program;
  const wholesAt = (node: ts.Node): readonly ts.Node[] => {
    if (isInvocation(node))
      return flow.callees.has(node) || keyOf(node.expression) === 'bind' || isTelemetryCall(program, node)
        ? []
        : (node.arguments ?? []);
    if (isAssignment(node) && isAccess(node.left))
      return flow.valuesOf(node.left.expression).some(({ kind }) => kind === 'external' || kind === 'opaque')
        ? [node.right]
        : [];
    if (ts.isBindingElement(node)) return node.dotDotDotToken || !keyOf(node) ? [node.parent] : [];
    const isWhole =
      ts.isSpreadAssignment(node) || ts.isForInStatement(node) || (ts.isElementAccessExpression(node) && !keyOf(node));
    return isWhole ? [node.expression] : [];
  };
  const wholes = program.nodes.flatMap(wholesAt).filter((node) => !program.inTest(node));
  const results = [...handlerFunctionsOf(program)].map((fn) => flow.slot('returns', fn));
  return closure(
    [...wholes, ...results].flatMap((whole) => flow.valuesOf(whole)),
    ({ kind, node, contents, bases }) => [
      ...contents.values,
      ...bases.values,
      ...(kind === 'function' ? flow.valuesOf(flow.slot('returns', node!)) : []),
    ],
  );
});

const usesThis = (fn: ts.Node): boolean => descendants(fn).some(({ kind }) => kind === ts.SyntaxKind.ThisKeyword);

const isOfCrypto = (callees: readonly Value[]): boolean =>
  callees.length > 0 && callees.every((callee) => libraryOf(callee) === 'crypto');

function startsEmpty(place: ts.Node): boolean {
  const declaration = bindingOf(place)?.declarations.find(ts.isVariableDeclaration);
  return !declaration?.initializer || isNothing(declaration.initializer);
}

const isInside = ([key]: Path): boolean => key !== undefined && key !== MISSING;

/** Whether an object is tested for being there, or for its kind. The value inside it has no say in that. */
function asksOnlyOfHolder(holder: ts.Node, [key]: Path): boolean {
  const { parent } = holder;
  if (ts.isConditionalExpression(parent)) return parent.condition === holder;
  if (!ts.isBinaryExpression(parent))
    return ts.isIfStatement(parent) || ts.isTypeOfExpression(parent) || ts.isPrefixUnaryExpression(parent);
  const operator = parent.operatorToken.getText();
  if (operator === 'in') return parent.right === holder && (literalText(parent.left) ?? key) !== key;
  return /^[!=]==$/.test(operator) || (parent.left === holder && /^(&&|instanceof)$/.test(operator));
}

/** The variable behind `data.key`, if it starts as an object that its own function writes out, and is only passed on later. */
function localObjectAt({ expression }: Access): ts.Node | undefined {
  const { declarations: [declaration] = [], references = [] } = bindingOf(unwrap(expression)) ?? {};
  const start = declaration && ts.isVariableDeclaration(declaration) ? declaration.initializer : undefined;
  const isUnshared = references.every(
    (use) => ownerOf(use) === ownerOf(declaration!) && (use.pos >= expression.pos || accessOn(use)),
  );
  return start && ts.isObjectLiteralExpression(unwrap(start)) && !ts.isSourceFile(ownerOf(start)) && isUnshared
    ? expression
    : undefined;
}

class ForwardSlice {
  /** The first use that does more than log or record the value. */
  behaviour: ts.Node | undefined;
  private readonly seen = new Map<ts.Node, Set<string>>();
  private readonly pending: (() => void)[] = [];

  constructor(
    private readonly program: Program,
    private readonly isHarmless: (call: Invocation) => boolean = (call) => isTelemetryCall(program, call),
  ) {}

  finish(): ts.Node | undefined {
    for (const step of this.pending) if (!this.behaviour) step();
    return this.behaviour;
  }

  /** Notes that an expression, or a binding element, depends on the value. */
  value(node: ts.Node, path: Path = []): void {
    if (path.length > MAX_DEPTH) return this.stop(node);
    const kept = path[0] === MISSING && isTested(node) ? [] : path;
    this.once(node, `.${kept.join('.')}`, () =>
      ts.isBindingElement(node) ? this.assign(node.name, kept) : this.use(outermost(node), kept),
    );
  }

  /** Notes that the value decides whether a function is called. */
  called(fn: ts.Node): void {
    // What it returns is its caller's concern.
    this.once(fn, 'called', () => eagerNodesOf(fn).forEach((node) => isJump(node) || this.step(node)));
  }

  private once(node: ts.Node, how: string, step: () => void): void {
    const seen = getOrCreate(this.seen, node, () => new Set<string>());
    if (!seen.has(how) && !this.program.inTest(node)) this.pending.push(step);
    seen.add(how);
  }

  private stop(node: ts.Node): void {
    this.behaviour ??= node;
  }

  private use(node: ts.Node, path: Path): void {
    const { parent } = node;
    if (ts.isExpressionStatement(parent) || ts.isVoidExpression(parent) || ts.isTypeQueryNode(parent)) return;
    if (isInside(path) && asksOnlyOfHolder(node, path)) return;
    if (ts.isAwaitExpression(parent)) return this.value(parent, path);
    if (ts.isVariableDeclaration(parent) || ts.isParameter(parent) || ts.isBindingElement(parent))
      return this.assign(parent.name, path);
    if (ts.isReturnStatement(parent) || ts.isArrowFunction(parent)) return this.result(ownerOf(node), path, node);
    if (isAccess(parent)) return parent.expression === node ? this.member(parent, path) : this.lookUp(parent);
    if (isInvocation(parent) && parent.expression !== node) return this.argument(parent, node, path);
    if (ts.isBinaryExpression(parent)) return this.operand(parent, node, path);
    if (ts.isPropertyAssignment(parent) || ts.isShorthandPropertyAssignment(parent) || ts.isSpreadAssignment(parent)) {
      const key = keyOf(parent);
      if (parent.parent.properties.some((member) => bodyOf(member) && usesThis(member))) return this.stop(node);
      return this.value(parent.parent, ts.isSpreadAssignment(parent) ? ifPresent(path) : key ? [key, ...path] : []);
    }
    if (ts.isConditionalExpression(parent)) {
      if (parent.condition !== node) return this.value(parent, path);
      this.chooses(parent.whenTrue, parent.whenFalse);
      return this.value(parent);
    }
    if (ts.isIfStatement(parent)) return this.chooses(parent.thenStatement, parent.elseStatement);
    if (ts.isForOfStatement(parent) && path[0] !== MISSING && ts.isVariableDeclarationList(parent.initializer)) {
      this.assign(parent.initializer.declarations[0]!.name, []);
      return this.chooses(parent.statement);
    }
    if (ts.isSwitchStatement(parent)) return this.chooses(parent.caseBlock);
    if (ts.isTemplateSpan(parent) && !ts.isTaggedTemplateExpression(parent.parent.parent))
      return this.value(parent.parent);
    if (ts.isPrefixUnaryExpression(parent) || ts.isTypeOfExpression(parent) || ts.isArrayLiteralExpression(parent))
      return this.value(parent);
    this.stop(node);
  }

  private operand(whole: ts.BinaryExpression, node: ts.Node, path: Path): void {
    const operator = whole.operatorToken.getText();
    const keepsShape = /^(\?\?|\|\||&&)?=?$/.test(operator);
    if (whole.left === node && !isInside(path) && /^(\?\?|\|\||&&)/.test(operator)) {
      this.chooses(whole.right);
      return this.value(whole, operator === '&&' && path[0] === MISSING ? path : []);
    }
    if (isAssignment(whole) && whole.right === node) this.assign(whole.left, keepsShape ? path : []);
    this.value(whole, keepsShape ? path : []);
  }

  private member(access: Access, path: Path): void {
    const key = keyOf(access);
    const call = invocationOf(access);
    if (path[0] === MISSING) {
      if (!ts.isOptionalChain(access) || (call && !this.isHarmless(call) && !this.computes(call)))
        return this.stop(access);
      return this.value(call ?? access, path);
    }
    if (call) {
      if (this.isHarmless(call)) return;
      const [callback] = call.arguments ?? [];
      if (callback && isInlineFunction(callback) && this.iterates(callback)) {
        for (const { name } of callback.parameters) this.assign(name, []);
        this.called(callback);
        return this.value(call);
      }
      const isOtherMember = key && path[0] && key !== path[0] && calleesOf(this.program, [call]).length > 0;
      if (isOtherMember && !calleesOf(this.program, [call]).some(usesThis)) return;
      return this.computes(call) ? this.value(call) : this.stop(call);
    }
    if (isWritten(access)) return path.length > 0 || localObjectAt(access) ? undefined : this.stop(access);
    if (!key || !path[0]) return this.value(access);
    if (key === path[0]) this.value(access, path.slice(1));
  }

  private lookUp(access: Access): void {
    if (isWritten(access)) this.assign(access, []);
    else this.value(access);
  }

  private argument(call: Invocation, node: ts.Node, path: Path): void {
    const { program } = this;
    if (this.isHarmless(call)) return;
    const position = call.arguments!.indexOf(node as ts.Expression);
    const functions = this.isOwn(call) ? calleesOf(program, [call]) : implementationsOf(program, call);
    if (functions.length === 0) {
      const callee = squeezed(call.expression);
      const takesNothing = path[0] !== MISSING || /^(String|Boolean|Number|JSON\.stringify)$/.test(callee);
      const given = path[0] === MISSING && callee === 'JSON.stringify' ? path : [];
      return takesNothing && this.computes(call) ? this.value(call, given) : this.stop(call);
    }
    if (call.arguments!.slice(0, position).some(ts.isSpreadElement)) return this.stop(call);
    for (const fn of functions) {
      const parameters = parametersOf(fn);
      const parameter = parameters.find(({ dotDotDotToken }, index) => dotDotDotToken ?? index === position);
      if (usesArguments(fn)) this.stop(call);
      if (!parameter || program.inTest(fn)) continue;
      this.assign(parameter.name, parameter.dotDotDotToken ? [] : parameter.initializer ? ifPresent(path) : path);
      if (ts.isParameterPropertyDeclaration(parameter, fn))
        this.store([program.flow.madeBy(fn.parent, 'instance')], parameter, path);
    }
  }

  private result(fn: ts.Node, path: Path, at: ts.Node): void {
    if (this.iterates(fn)) return this.value(outermost(fn).parent);
    const callers = callersOf(this.program, fn);
    const isUnseen = callers.length === 0 || this.program.flow.handedOut.has(fn);
    if (isUnseen || handlerFunctionsOf(this.program).has(fn) || ts.isAccessor(fn)) return this.stop(at);
    for (const call of callers) {
      if (this.isOwn(call as Invocation)) this.value(call, path);
      else this.stop(at);
    }
  }

  private assign(written: ts.Node, path: Path): void {
    const target = unwrap(written);
    const local = isAccess(target) ? localObjectAt(target) : undefined;
    if (local) return this.assign(local, keyOf(target) ? [keyOf(target)!, ...path] : []);
    if (isAccess(target)) return this.store(this.program.flow.valuesOf(target.expression), target, path);
    if (ts.isObjectBindingPattern(target) || ts.isArrayBindingPattern(target)) {
      if (path[0] === MISSING) return this.stop(target);
      for (const element of [...target.elements].filter(ts.isBindingElement)) {
        const key = ts.isObjectBindingPattern(target) && !element.dotDotDotToken ? keyOf(element) : undefined;
        if (!key || !path[0]) this.assign(element.name, element.dotDotDotToken ? path : []);
        else if (key === path[0]) this.assign(element.name, path.slice(1));
      }
      return;
    }
    const binding = bindingOf(target);
    const isExported = (found: ts.Node): boolean =>
      (ts.getCombinedModifierFlags(found as ts.Declaration) & ts.ModifierFlags.Export) !== 0;
    if (!binding || binding.declarations.some(isExported)) return this.stop(target);
    for (const reference of binding.references) if (this.isRead(reference)) this.value(reference, path);
  }

  /** The value is put in a member of one of the project's objects. */
  private store(holders: readonly Value[], member: ts.Node, path: Path): void {
    const { program } = this;
    const key = keyOf(member);
    const objects = holders.filter(({ kind }) => kind !== 'shape' && kind !== 'primitive');
    const isPrivate = (value: Value): boolean =>
      (value.kind === 'instance' || value.kind === 'object') && !exposedObjectsOf(program).has(value);
    if (!key || objects.length === 0 || !objects.every(isPrivate)) return this.stop(member);
    for (const { node, receiver } of program.readsOf(key)) {
      const values = program.flow.lineageOf(receiver);
      const isOfOther =
        values.some(({ kind }) => kind !== 'shape' && kind !== 'primitive') &&
        !values.some((held) => holders.includes(held));
      if (!isOfOther && this.isRead(node)) this.value(node, path);
    }
  }

  private isRead(place: ts.Node): boolean {
    const { parent } = outermost(place);
    return !(isAssignment(parent) && parent.operatorToken.getText() === '=' && isWritten(place));
  }

  /** Notes that the value decides whether these parts run. */
  private chooses(...parts: (ts.Node | undefined)[]): void {
    for (const part of parts)
      if (part) this.once(part, 'chosen', () => descendants(part, true).forEach((node) => this.step(node)));
  }

  private step(node: ts.Node): void {
    const { program } = this;
    if (ts.isThrowStatement(node) || ts.isTaggedTemplateExpression(node) || ts.isYieldExpression(node))
      return this.stop(node);
    if (isJump(node)) return this.jump(node);
    if ((ts.isIdentifier(node) || isAccess(node)) && isWritten(node))
      return this.assign(node, startsEmpty(node) ? [MISSING] : []);
    if (!isInvocation(node)) return;
    const callbacks = (node.arguments ?? []).flatMap((given) => program.flow.functionsOf(given));
    if (this.isHarmless(node)) return callbacks.forEach((fn) => this.called(fn));
    const chained = methodCall(node);
    // The promise is judged where it is made.
    if (chained && /^(then|catch|finally)$/.test(chained.name) && isInvocation(unwrap(chained.receiver)))
      return chained.call.arguments.every(isInlineFunction)
        ? callbacks.forEach((fn) => this.called(fn))
        : this.stop(node);
    if (this.isOwn(node)) return calleesOf(program, [node]).forEach((fn) => this.called(fn));
    const readsClient = getterReadsOf(program).some((read) => read.node === unwrap(node.expression));
    const callees = program.flow.valuesOf(node.expression);
    const readsSetting =
      callees.length > 0 && callees.every((callee) => callee.kind === 'external' && readsSettings(callee));
    if (!readsClient && !readsSetting && !this.computes(node)) this.stop(node);
  }

  /** A jump decides whether the code after it runs. */
  private jump(node: ts.Node): void {
    const fn = ownerOf(node);
    const loop = ts.findAncestor(node, (outer) => outer === fn || ts.isIterationStatement(outer, false))!;
    const left = ts.findAncestor(node, (outer) => outer === loop || ts.isSwitchStatement(outer))!;
    if (ts.isBreakStatement(node) && !node.label && ts.isSwitchStatement(left)) return this.chooses(left.caseBlock);
    const from = loop === fn ? node.end : fn.pos;
    this.once(node, 'jump', () => {
      for (const later of eagerNodesOf(fn)) if (later.pos >= from && !isJump(later)) this.step(later);
      const givesValue = eagerNodesOf(fn).some((found) => ts.isReturnStatement(found) && found.expression);
      if (givesValue) this.result(fn, [], node);
    });
  }

  /** The callback of a list's `map` or `filter`. */
  private iterates(fn: ts.Node): boolean {
    const { flow } = this.program;
    const method = runsInPlace(fn) ? methodCall(outermost(fn).parent) : undefined;
    return (
      method !== undefined &&
      !/^(sort|reduce)$/.test(method.name) &&
      flow.valuesOf(method.access).every(({ kind, module }) => kind === 'builtin' || module === GLOBAL)
    );
  }

  /** Whether a call runs the project's own code, and no other. */
  private isOwn(call: Invocation): boolean {
    const { program } = this;
    const callees = program.flow.valuesOf(call.expression);
    return (
      calleesOf(program, [call]).length > 0 &&
      callees.every((callee) => /^(function|class|instance|primitive|shape)$/.test(callee.kind) || isInjected(callee))
    );
  }

  /** Whether a call of the standard library gives its result, and does nothing else. */
  private computes(call: Invocation): boolean {
    const { program } = this;
    const callees = program.flow.valuesOf(call.expression);
    const takesFunction = call.arguments?.some((given) => program.flow.functionsOf(given).length > 0);
    if (takesFunction || calleesOf(program, [call]).length > 0 || writeAt(program, call)) return false;
    const name = methodCall(call)?.name ?? '';
    if (/^(createHash|update|digest)$/.test(name || call.expression.getText()) && isOfCrypto(callees)) return true;
    // Clients and stores have methods of these names too.
    if (isReadingMethod(call) && !/^(get|has|exec|find|keys|values|entries|json|text)$/.test(name)) return true;
    const isStandard = ({ kind, module, path }: Value): boolean =>
      kind === 'string' || kind === 'builtin' || (module === GLOBAL && kind === 'external' && path[0] !== 'Promise');
    return callees.every(isStandard) && onlyReads(program, call);
  }
}

/**
 * The first place where a value does more than show up in logs or telemetry, or in the calls that pass `isHarmless`.
 * With `mayBeMissing`, so does a place that would throw if the value were `undefined`.
 */
export function firstNonTelemetryUseOf(
  program: Program,
  value: ts.Node,
  isHarmless?: (call: Invocation) => boolean,
  mayBeMissing = true,
): ts.Node | undefined {
  const slice = new ForwardSlice(program, isHarmless);
  slice.value(value, mayBeMissing ? [MISSING] : []);
  return slice.finish();
}

export const reachesOnlyTelemetry = (program: Program, value: ts.Node): boolean =>
  !firstNonTelemetryUseOf(program, value);

/** Whether only logs and telemetry would show that a function was not called. */
export function onlyFeedsTelemetry(program: Program, fn: ts.Node): boolean {
  const slice = new ForwardSlice(program);
  slice.called(fn);
  return bodyOf(fn) !== undefined && !slice.finish();
}
