// How tests get at the arguments that a test double was called with.
import { unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  invocationOf,
  isAccess,
  isAssignment,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  returnedBy,
  squeezed,
  unwrap,
  type Access,
} from '../../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../../src/engine/syntax/parse.js';
import { bindingOf, usesArguments } from '../../../src/engine/syntax/scopes.js';
import { assertionOn } from './assertions.js';
import { isCallPattern, spiedNameOf } from './doubles.js';
import { isOnlyTested, localFunction, matcherOn, methodOn, valueUsesOf } from './test-value-uses.js';

export type Receiver = ts.ParameterDeclaration | ts.ArrayBindingElement;

const MAKES_MOCK = /^(fn|stub|spy|fake)$/;
const PASSES_EACH_CALL = /^(find|findLast|findIndex|filter|map|flatMap|forEach|some|every)$/;
const SETS_UP_MOCK =
  /^(mock(Clear|Reset|Restore|Name|Return\w+|Re(solved|jected)Value(Once)?|Implementation(Once)?)|returns(This)?|resolves|throws|callsFake|callThrough|reset(History|Behavior|Calls)?|restore)$/;
const COUNTS_CALLS = /(^(not)?[cC]alled|Called)(Times|Once|Twice|Thrice)?$|^callCount$/;
const COMPARES_ARGUMENTS = /[cC]alled(Once|ExactlyOnce)?With(Exactly)?$/;

/** Arguments that a test expects of a call. */
export interface Expectation {
  /** The matcher, or the array that the arguments are compared with. */
  call: ts.CallExpression | ts.ArrayLiteralExpression;
  expected: ts.Expression[];
  /** Whether the call may have further arguments, as in sinon's `calledWith`. */
  isPrefix?: boolean;
  /** The `2` of `call.slice(0, 2)`. */
  sliceEnd?: ts.Expression;
}

function picksByValue(predicate: ts.Node | undefined): boolean {
  const fn = localFunction(predicate);
  const [test] = fn ? returnedBy(fn).map(unwrap) : [];
  return test !== undefined && ts.isBinaryExpression(test) && test.operatorToken.getText() === '===';
}

/** Where a file takes a mock out of an object that has it beside the fake, as in `const { spy, server } = setUp()`. */
function mocksReadFrom(member: ts.Node): ts.Node[] {
  const key = keyOf(member);
  return nodesOf(member.getSourceFile()).flatMap((node) => {
    if (key === undefined || keyOf(node) !== key) return [];
    // Every mock has a `mock` of its own.
    const isRead = isAccess(node) && !isWritten(node) && !invocationOf(node) && key !== 'mock';
    return ts.isBindingElement(node) ? node.name : isRead ? node : [];
  });
}

export class RecordedCalls {
  /** Parameters, and patterns, that take the arguments in their order. */
  readonly lists: (readonly Receiver[])[] = [];
  /** `call[2]`. */
  readonly picks: Access[] = [];
  /** `toHaveBeenCalledWith(…)`, with those of its arguments that stand for a call's. */
  readonly expectations: Expectation[] = [];
  /** Uses that are none of these, and may depend on the arguments in any way. */
  readonly unclear: ts.Node[] = [];
  /** Whether further calls could make a difference. They make none to a test that only looks up the call that it wants. */
  dependsOnOtherCalls = false;
  /** Whether a call is taken by its place among the others. */
  picksByOrder = false;
  private readonly mocks: ts.Node[] = [];
  private readonly histories: ts.Node[] = [];
  private readonly calls: ts.Node[] = [];

  constructor(private readonly doubles: readonly ts.Node[]) {
    for (const double of doubles) this.addDouble(double);
    this.follow(this.mocks, (end) => this.useMock(end), true);
    this.follow(this.histories, (end) => this.useHistory(end));
    this.follow(this.calls, (end) => this.useCall(end));
  }

  /** `use` returns whether it knows the use, and may add to `starts`. */
  private follow(starts: ts.Node[], use: (end: ts.Node) => boolean, mayHaveAnyType = false): void {
    const seen = new Set<ts.Node>();
    for (;;) {
      const count = starts.length;
      const { ends, types, shared } = valueUsesOf(starts);
      for (const end of unique(ends).filter((node) => !seen.has(node))) {
        seen.add(end);
        if (!isOnlyTested(end) && !use(end)) this.unclear.push(end);
      }
      if (starts.length > count) continue;
      const spellsOutArguments = (type: ts.Node): boolean =>
        mayHaveAnyType ? /=>|\[[^\]]/.test(type.getText()) : !/^(any|unknown)(\[\])*$/.test(type.getText());
      this.unclear.push(...shared, ...types.filter(spellsOutArguments));
      return;
    }
  }

  private addDouble(node: ts.Node): void {
    const { parent } = outermost(node);
    if (ts.isMethodDeclaration(node)) this.addFunction(node);
    else if (ts.isShorthandPropertyAssignment(node)) this.addDefinition(node.name);
    else if (ts.isPropertyAssignment(node) || ts.isPropertyDeclaration(node)) this.addDefinition(node.initializer!);
    else if (isWritten(node) && isAssignment(parent)) this.addDefinition(parent.right);
    else if (isCallPattern(node) || /^(expects|replace)/.test(spiedNameOf(node) ? methodCall(node)!.name : ''))
      this.unclear.push(node);
    else {
      const implementation = spiedNameOf(node) && (node as ts.CallExpression).arguments[2];
      if (implementation) this.addFunction(implementation);
      this.mocks.push(node);
    }
  }

  private addDefinition(value: ts.Node): void {
    const declaration = bindingOf(unwrap(value))?.declarations[0];
    if (!declaration || !ts.isVariableDeclaration(declaration)) this.addMockCreation(value, false);
    else {
      const assigned = bindingOf(declaration.name)!
        .references.filter(isWritten)
        .map((reference) => (outermost(reference).parent as ts.BinaryExpression).right);
      for (const maker of [declaration.initializer, ...assigned]) if (maker) this.addMockCreation(maker, true);
    }
  }

  /** A function, or `vi.fn(…)` with what is chained to it. */
  private addMockCreation(maker: ts.Node, isNamed: boolean): void {
    let made = methodCall(unwrap(maker));
    while (made && !MAKES_MOCK.test(made.name)) made = methodCall(unwrap(made.receiver));
    if (!made) return this.addFunction(maker);
    if (made.call.typeArguments) this.unclear.push(made.call);
    if (made.call.arguments[0]) this.addFunction(made.call.arguments[0]);
    if (isNamed || made.call !== unwrap(maker)) this.mocks.push(made.call);
  }

  private addFunction(given: ts.Node): void {
    const fn = ts.isMethodDeclaration(given) ? given : unwrap(given);
    if (MAKES_MOCK.test(methodCall(fn)?.name ?? '')) return this.addMockCreation(fn, false);
    const { parameters } = fn as ts.FunctionLikeDeclaration;
    this.dependsOnOtherCalls = true;
    if (!bodyOf(fn) || usesArguments(fn)) this.unclear.push(given);
    else if (parameters[0]?.dotDotDotToken) this.calls.push(parameters[0].name);
    else this.lists.push(parameters);
  }

  private addCallByOrder(call: ts.Node): void {
    this.picksByOrder = true;
    this.dependsOnOtherCalls = true;
    this.calls.push(call);
  }

  /** `toHaveBeenCalledWith(…)` and its kin, in any library. */
  private compareArguments(name: string, call: ts.CallExpression, given: readonly ts.Expression[]): boolean {
    const expected = given.slice(/nth/i.test(name) ? 1 : 0);
    this.expectations.push({ call, expected, isPrefix: /^(always|never)?called(Once)?With$/i.test(name) });
    return !expected.some(ts.isSpreadElement);
  }

  /** A call's arguments, or the first few, against an array. */
  private compareCall(compared: ts.Node, slice: ts.CallExpression | undefined): boolean {
    const assertion = assertionOn(compared);
    const array = assertion?.expected[0];
    const [from, sliceEnd] = slice?.arguments ?? [];
    if (!array || !ts.isArrayLiteralExpression(array) || !/eql$|equal$/i.test(assertion.name)) return false;
    this.expectations.push({ call: array, expected: [...array.elements], ...(sliceEnd && { sliceEnd }) });
    return (!slice || (from?.getText() === '0' && sliceEnd !== undefined)) && !array.elements.some(ts.isSpreadElement);
  }

  private useMock(end: ts.Node): boolean {
    const [assertion, method, member] = [assertionOn(end), methodOn(end), accessOn(end)];
    if (assertion) {
      const { name, call, expected, isNegated } = assertion;
      if (name !== 'toHaveBeenCalledWith' || isNegated) this.dependsOnOtherCalls = true;
      return call && COMPARES_ARGUMENTS.test(name)
        ? this.compareArguments(name, call, expected)
        : COUNTS_CALLS.test(name);
    }
    const key = (member && keyOf(member)) ?? '';
    if (method && SETS_UP_MOCK.test(key)) {
      if (/^(mockImplementation|callsFake)/.test(key) && method.call.arguments[0])
        this.addFunction(method.call.arguments[0]);
      return this.mocks.push(method.call) > 0;
    }
    if (member && key !== 'mock') {
      this.dependsOnOtherCalls = true;
      const read = method?.call ?? member;
      if (method && COMPARES_ARGUMENTS.test(key)) return this.compareArguments(key, method.call, method.call.arguments);
      if (/^(args|getCalls)$/.test(key)) return this.histories.push(read) > 0;
      if (!/^(first|second|third|last|get)Call$/.test(key)) return COUNTS_CALLS.test(key);
      this.addCallByOrder(read);
      return true;
    }
    const record = member && accessOn(member);
    if (record && keyOf(record) === 'calls') this.histories.push(record);
    else if (record) this.dependsOnOtherCalls = true;
    if (record && keyOf(record) === 'lastCall') this.addCallByOrder(record);
    const implementation =
      keyOf(record ?? end)?.startsWith('mockImplementation') && methodOn(member!)?.call.arguments[0];
    if (implementation) this.addFunction(implementation);
    // What is left is the place where the mock is put into the fake server.
    const { parent } = end;
    const holder = isAssignment(parent) ? parent.left : parent;
    if (!member && ts.isObjectLiteralElement(holder) && !this.doubles.includes(holder))
      this.mocks.push(...mocksReadFrom(holder).filter((taken) => !this.doubles.includes(taken)));
    return record !== undefined || (!member && keyOf(holder) !== undefined && !ts.isVariableDeclaration(holder));
  }

  private useHistory(end: ts.Node): boolean {
    const [method, member, { parent }] = [methodOn(end), accessOn(end), end];
    if (method?.name !== 'find' || !picksByValue(method.call.arguments[0])) this.dependsOnOtherCalls = true;
    if (ts.isArrayBindingPattern(end)) {
      this.picksByOrder = true;
      for (const element of end.elements.filter(ts.isBindingElement))
        (element.dotDotDotToken ? this.histories : this.calls).push(element.name);
      return true;
    }
    if (ts.isForOfStatement(parent) && ts.isVariableDeclarationList(parent.initializer)) {
      this.calls.push(parent.initializer.declarations[0]!.name);
      return true;
    }
    if (!method) {
      if (member && ts.isElementAccessExpression(member)) this.addCallByOrder(member);
      return member !== undefined || matcherOn(end)?.name === 'toHaveLength';
    }
    if (/^(find|findLast)$/.test(method.name)) this.calls.push(method.call);
    if (method.name === 'at') this.addCallByOrder(method.call);
    if (/^(filter|slice)$/.test(method.name)) this.histories.push(method.call);
    if (!PASSES_EACH_CALL.test(method.name)) return /^(at|slice)$/.test(method.name);
    const callback = localFunction(method.call.arguments[0]);
    if (callback?.parameters[0]) this.calls.push(callback.parameters[0].name);
    return callback !== undefined && callback.parameters.length < 3 && !callback.parameters[0]?.dotDotDotToken;
  }

  private useCall(end: ts.Node): boolean {
    const slice = methodOn(end)?.name === 'slice' ? methodOn(end)!.call : undefined;
    if (slice || assertionOn(end)) return this.compareCall(slice ?? end, slice);
    if (ts.isArrayBindingPattern(end)) {
      this.lists.push(end.elements);
      return true;
    }
    const member = accessOn(end);
    // sinon and `node:test` keep the arguments in a record of the call.
    if (member && /^(args|arguments)$/.test(keyOf(member) ?? '')) return this.calls.push(member) > 0;
    if (member && /^\d+$/.test(keyOf(member) ?? '')) {
      this.picks.push(member);
      return true;
    }
    return (
      member !== undefined && (isLastOf(member) || (isAccess(member.parent.parent) && isLastOf(member.parent.parent)))
    );
  }
}

/** The handler, which is the last argument in both SDKs: `call.at(-1)` or `call[call.length - 1]`. */
function isLastOf(member: Access): boolean {
  if (ts.isElementAccessExpression(member))
    return squeezed(member.argumentExpression) === `${member.expression.getText()}.length-1`;
  return member.name.text === 'at' && methodCall(member.parent)?.call.arguments[0]?.getText() === '-1';
}
