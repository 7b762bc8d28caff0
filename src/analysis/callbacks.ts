// Which functions a call runs, given the calls that led to it. `withContext(run)` runs only what these callers passed.
import { getOrCreate, memoize, memoizeByKey } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import {
  bodyOf,
  isInvocation,
  isWritten,
  keyOf,
  methodCall,
  ownerOf,
  parametersOf,
  unwrap,
  valueUnder,
  type Invocation,
} from '../engine/syntax/nodes.js';
import { bindingOf } from '../engine/syntax/scopes.js';
import type { Analysed } from './analysed.js';
import type { Cell } from './flow/cells.js';

/** One function that a call may run. */
export interface CallEdge {
  call: Invocation;
  callee: ts.Node;
  /** The expressions of the call that hold the function: what is called, or a callback for a library. */
  holders: ts.Node[];
  /** Whether each parameter gets the argument that is written in its position. */
  passesArguments: boolean;
  /** Whether the callee arrives as a parameter. */
  isThroughParameter: boolean;
}

const NO_EDGES: readonly CallEdge[] = [];

const holds = ({ flow }: Analysed, node: ts.Node, fn: ts.Node): boolean =>
  flow.cell(node).values.has(flow.madeBy(fn, 'function'));

/** `run.call(receiver, …)`, as opposed to a method of the project that has that name. */
const isIndirect = ({ flow }: Analysed, call: ts.Node): boolean =>
  methodCall(call)?.name === 'call' &&
  flow.functionsOf(methodCall(call)!.receiver).length > 0 &&
  flow.functionsOf(methodCall(call)!.access).length === 0;

const edgesOfCall = memoize((program: Analysed) =>
  memoize((call: Invocation): CallEdge[] => {
    const given = call.arguments ?? [];
    const called = isIndirect(program, call) ? methodCall(call)!.receiver : call.expression;
    return [...program.flow.callees.get(call)!].filter(bodyOf).map((callee) => {
      const isCalled = holds(program, called, callee);
      const callbacks = given.filter((argument) => holds(program, argument, callee));
      const holders = [...(isCalled ? [called] : []), ...callbacks].map(unwrap);
      return {
        call,
        callee,
        holders,
        passesArguments:
          (isCalled || ts.isConstructorDeclaration(callee)) &&
          callbacks.length === 0 &&
          !given.some(ts.isSpreadElement),
        isThroughParameter: holders.some((holder) => slotFor(program, holder, callee)),
      };
    });
  }),
);

export const edgesAt = (program: Analysed, node: ts.Node): readonly CallEdge[] =>
  isInvocation(node) && program.flow.callees.has(node) ? edgesOfCall(program)(node) : NO_EDGES;

const argumentFor = (program: Analysed, parameter: ts.ParameterDeclaration, call: ts.Node): ts.Node | undefined =>
  (call as Invocation).arguments?.[
    parametersOf(parameter.parent).indexOf(parameter) + Number(isIndirect(program, call))
  ];

/** A parameter, or one member of it: the `run` of `withContext({ run })`. */
interface Slot {
  parameter: ts.ParameterDeclaration;
  key: string | undefined;
}

/** The slot that an expression reads, if nothing but the arguments fills it. `key` is a member of the expression. */
function slotOf(expression: ts.Node, key?: string): Slot | undefined {
  const node = unwrap(expression);
  if (ts.isPropertyAccessExpression(node)) return key ? undefined : slotOf(node.expression, node.name.text);
  const { declarations: [declaration, ...others] = [], references = [] } = bindingOf(node) ?? {};
  if (!declaration || others.length > 0 || !(ts.isParameter(declaration) || ts.isBindingElement(declaration)))
    return undefined;
  if (declaration.dotDotDotToken || references.some(isWritten)) return undefined;
  if (ts.isParameter(declaration)) return { parameter: declaration, key };
  const [member, whole] = [keyOf(declaration), declaration.parent.parent];
  if (key || !member || declaration.initializer || !ts.isObjectBindingPattern(declaration.parent)) return undefined;
  if (ts.isParameter(whole)) return { parameter: whole, key: member };
  const isBeside = ts.isVariableDeclaration(whole) && whole.initializer;
  const slot = isBeside ? slotOf(whole.initializer!, member) : undefined;
  return slot?.parameter.parent === ownerOf(whole) ? slot : undefined;
}

const functionsUnder = memoize(({ flow }: Analysed) =>
  memoizeByKey((cell: Cell, key: string): ts.Node[] =>
    flow.lineageOf(cell).flatMap(({ members }) => (members.has(key) ? flow.functionsOf(members.get(key)!) : [])),
  ),
);

const functionsAt = (program: Analysed, node: ts.Node, key: string | undefined): ts.Node[] =>
  key ? functionsUnder(program)(program.flow.cell(node), key) : program.flow.functionsOf(node);

const hasSpreadOf = (program: Analysed, literal: ts.Node, key: string, fn: ts.Node): boolean =>
  (literal as ts.ObjectLiteralExpression).properties.some(
    (member) => ts.isSpreadAssignment(member) && functionsAt(program, member.expression, key).includes(fn),
  );

/** The functions that a slot gets as an argument, and in no other way. */
const passedOnlyOf = memoize((program: Analysed) =>
  memoizeByKey((parameter: ts.ParameterDeclaration, key: string | undefined): Set<ts.Node> => {
    const calls = [...(program.flow.callers.get(parameter.parent) ?? [])];
    if (calls.some((call) => methodCall(call)?.name === 'bind')) return new Set();
    const defaults = parameter.initializer ? functionsAt(program, parameter.initializer, key) : [];
    const given = calls.flatMap((call) => argumentFor(program, parameter, call) ?? []);
    return new Set(given.flatMap((node) => functionsAt(program, node, key)).filter((fn) => !defaults.includes(fn)));
  }),
);

function slotFor(program: Analysed, holder: ts.Node, fn: ts.Node, key?: string): Slot | undefined {
  const slot = slotOf(holder, key);
  return slot && passedOnlyOf(program)(slot.parameter, slot.key).has(fn) ? slot : undefined;
}

/** Follows the calls of one piece of code. It holds a callback back until a call in that code passes it. */
export class CallWalk {
  private readonly callsOf = new Map<ts.Node, Set<ts.Node>>();
  /** The functions that may get other arguments than those of the calls that were followed. */
  private readonly calledElsewhere = new Set<ts.Node>();
  /** The functions that other code may have created, so that they hold the arguments of other calls. */
  private readonly createdElsewhere = new Set<ts.Node>();
  private readonly throughParameters: CallEdge[] = [];
  private readonly startsInTest: boolean;

  /** `starts` are the functions that are under way as the code begins. */
  constructor(
    private readonly program: Analysed,
    starts: readonly ts.Node[],
  ) {
    for (const fn of starts) {
      this.calledElsewhere.add(fn);
      this.createdElsewhere.add(fn);
    }
    this.startsInTest = starts.some((fn) => program.inTest(fn));
  }

  /** The code creates this function, and anything may call it later. */
  create(fn: ts.Node): void {
    this.calledElsewhere.add(fn);
  }

  /** Whether the code takes this edge, as far as is known now. */
  follow(edge: CallEdge): boolean {
    if (!this.startsInTest && this.program.inTest(edge.callee)) return false;
    if (edge.isThroughParameter) this.throughParameters.push(edge);
    return this.take(edge);
  }

  /** The callbacks that run, by all the calls so far. Ask again until nothing new comes of them. */
  callbacks(): ts.Node[] {
    const known = (): number =>
      this.calledElsewhere.size +
      this.createdElsewhere.size +
      [...this.callsOf.values()].reduce((count, { size }) => count + size, 0);
    for (;;) {
      const before = known();
      const taken = this.throughParameters.filter((edge) => this.take(edge));
      if (known() === before) return taken.map(({ callee }) => callee);
    }
  }

  private take({ call, callee, holders, passesArguments, isThroughParameter: isPassed }: CallEdge): boolean {
    const sources = isPassed ? holders.flatMap((holder) => this.sourcesOf(holder, callee, new Set())) : holders;
    if (isPassed && sources.length === 0) return false;
    if (sources.length === 0 || sources.some((source) => source !== callee)) this.createdElsewhere.add(callee);
    if (passesArguments) getOrCreate(this.callsOf, callee, () => new Set()).add(call);
    else this.calledElsewhere.add(callee);
    return true;
  }

  /** Whether a parameter holds only what the followed calls passed, where this name reads it. */
  private isFollowed(name: ts.Node, { parent: wrapper }: ts.ParameterDeclaration): boolean {
    for (let fn = ownerOf(name); fn !== wrapper; fn = ownerOf(fn))
      if (this.createdElsewhere.has(fn) || ts.isSourceFile(fn)) return false;
    return !this.calledElsewhere.has(wrapper);
  }

  /** The expressions from which the function comes to a holder, or to its member `key`. */
  private sourcesOf(holder: ts.Node, fn: ts.Node, seen: Set<ts.Node>, key?: string): ts.Node[] {
    const written = key ? valueUnder(holder, key) : undefined;
    if (written && holds(this.program, written, fn) && !hasSpreadOf(this.program, holder, key!, fn))
      return this.sourcesOf(unwrap(written), fn, seen);
    const slot = slotFor(this.program, holder, fn, key);
    if (!slot || !this.isFollowed(holder, slot.parameter)) return [holder];
    if (seen.has(holder)) return [];
    seen.add(holder);
    return [...(this.callsOf.get(slot.parameter.parent) ?? [])].flatMap((call) => {
      const given = argumentFor(this.program, slot.parameter, call);
      const isHeld =
        given && (slot.key ? functionsAt(this.program, given, slot.key).includes(fn) : holds(this.program, given, fn));
      return isHeld ? this.sourcesOf(unwrap(given), fn, seen, slot.key) : [];
    });
  }
}
