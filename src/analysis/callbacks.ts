// Which functions a call runs, given the calls that led to it. `withContext(run)` runs only what these callers passed.
import { getOrCreate, memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import {
  bodyOf,
  isInvocation,
  isWritten,
  methodCall,
  ownerOf,
  parametersOf,
  unwrap,
  type Invocation,
} from '../engine/syntax/nodes.js';
import { bindingOf } from '../engine/syntax/scopes.js';
import type { Analysed } from './analysed.js';

/** One function that a call may run. */
export interface CallEdge {
  call: Invocation;
  callee: ts.Node;
  /** The expressions of the call that hold the function: what is called, or a callback for a library. */
  holders: ts.Node[];
  /** Whether each parameter gets the argument that is written in its position. */
  passesArguments: boolean;
}

const NO_EDGES: readonly CallEdge[] = [];

const holds = ({ flow }: Analysed, node: ts.Node, fn: ts.Node): boolean =>
  flow.cell(node).values.has(flow.madeBy(fn, 'function'));

const edgesOfCall = memoize((program: Analysed) =>
  memoize((call: Invocation): CallEdge[] => {
    const given = call.arguments ?? [];
    return [...program.flow.callees.get(call)!].filter(bodyOf).map((callee) => {
      const isCalled = holds(program, call.expression, callee);
      const callbacks = given.filter((argument) => holds(program, argument, callee));
      return {
        call,
        callee,
        holders: [...(isCalled ? [call.expression] : []), ...callbacks].map(unwrap),
        passesArguments:
          (isCalled || ts.isConstructorDeclaration(callee)) && callbacks.length === 0 && !given.some(ts.isSpreadElement),
      };
    });
  }),
);

export const edgesAt = (program: Analysed, node: ts.Node): readonly CallEdge[] =>
  isInvocation(node) && program.flow.callees.has(node) ? edgesOfCall(program)(node) : NO_EDGES;

const argumentFor = (parameter: ts.ParameterDeclaration, call: ts.Node): ts.Node | undefined =>
  (call as Invocation).arguments?.[parametersOf(parameter.parent).indexOf(parameter)];

/** The functions that a parameter gets as an argument, and in no other way. */
const passedOnlyOf = memoize((program: Analysed) =>
  memoize((parameter: ts.ParameterDeclaration): Set<ts.Node> => {
    const { flow } = program;
    const calls = [...(flow.callers.get(parameter.parent) ?? [])];
    const isBound = (call: ts.Node): boolean => methodCall(call)?.name === 'bind';
    if (parameter.dotDotDotToken || bindingOf(parameter.name)!.references.some(isWritten) || calls.some(isBound))
      return new Set();
    const passed = calls.flatMap((call) => argumentFor(parameter, call) ?? []).flatMap((node) => flow.functionsOf(node));
    return new Set(passed.filter((fn) => !parameter.initializer || !holds(program, parameter.initializer, fn)));
  }),
);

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
    if (edge.holders.some((holder) => this.parameterFor(holder, edge.callee))) this.throughParameters.push(edge);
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

  private take({ call, callee, holders, passesArguments }: CallEdge): boolean {
    const sources = holders.length > 0 ? holders.flatMap((holder) => this.sourcesOf(holder, callee, new Set())) : [call];
    if (sources.length === 0) return false;
    if (sources.some((source) => source !== callee)) this.createdElsewhere.add(callee);
    if (passesArguments) getOrCreate(this.callsOf, callee, () => new Set()).add(call);
    else this.calledElsewhere.add(callee);
    return true;
  }

  /** The parameter that a name stands for, if the function can be in it only as an argument. */
  private parameterFor(name: ts.Node, fn: ts.Node): ts.ParameterDeclaration | undefined {
    const [declaration, ...others] = bindingOf(name)?.declarations ?? [];
    const isParameter = declaration && others.length === 0 && ts.isParameter(declaration);
    return isParameter && passedOnlyOf(this.program)(declaration).has(fn) ? declaration : undefined;
  }

  /** Whether a parameter holds only what the followed calls passed, where this name reads it. */
  private isFollowed(name: ts.Node, { parent: wrapper }: ts.ParameterDeclaration): boolean {
    for (let fn = ownerOf(name); fn !== wrapper; fn = ownerOf(fn))
      if (this.createdElsewhere.has(fn) || ts.isSourceFile(fn)) return false;
    return !this.calledElsewhere.has(wrapper);
  }

  /** The expressions from which the function comes to a holder. */
  private sourcesOf(holder: ts.Node, fn: ts.Node, seen: Set<ts.Node>): ts.Node[] {
    const parameter = this.parameterFor(holder, fn);
    if (!parameter || !this.isFollowed(holder, parameter)) return [holder];
    if (seen.has(parameter)) return [];
    seen.add(parameter);
    return [...(this.callsOf.get(parameter.parent) ?? [])].flatMap((call) => {
      const given = argumentFor(parameter, call);
      return given && holds(this.program, given, fn) ? this.sourcesOf(unwrap(given), fn, seen) : [];
    });
  }
}
