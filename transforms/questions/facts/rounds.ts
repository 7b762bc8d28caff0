// How many rounds a call can need. Each question that waits for the one before it is a round.
import { groupBy, memoize, unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains, descendants, methodCall, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { calleesOf } from '../../../src/mcp/call-graph.js';
import { writtenValueOf } from '../../../src/mcp/constants.js';
import { isDecided } from '../../../src/mcp/decisions.js';
import { conditionsOf, isInput, originsOf } from '../../../src/mcp/origins.js';
import { ancestorsInFunction, precedingCodeOf } from '../../../src/mcp/preceding-code.js';
import type { Program } from '../../../src/mcp/program.js';
import { isQuestion, requestsOf } from '../../../src/mcp/question-sites.js';
import { keptRootsNear } from '../../../src/mcp/roots.js';
import { callPathsOf } from '../../../src/mcp/call-paths.js';
import { promiseAllAround } from '../returned/promise-all.js';
import { CALLER_CHOOSES, IterationCounter, type Iterations } from './iterations.js';

/** After this many, the SDK's client gives up by default. */
export const MAX_ROUNDS = 10;

/** A call that can need more rounds than that. */
export interface LongCall {
  /** The loop, the recursive call, or else the last question. */
  at: ts.Node;
  /** Infinity if the code sets no bound. At or below the limit, the caller or the user chooses how many more. */
  count: number;
}

interface Rounds {
  count: number;
  /** The loop or the recursive call that adds the most. */
  cause?: ts.Node | undefined;
  /** One that goes on for as long as the caller or the user wants, and is counted once. */
  chosen?: ts.Node | undefined;
}

const combined = (parts: readonly Rounds[], count: number): Rounds => ({
  count,
  cause: parts.toSorted((a, b) => b.count - a.count).find(({ cause }) => cause)?.cause,
  chosen: parts.find(({ chosen }) => chosen)?.chosen,
});

const most = (parts: readonly Rounds[]): Rounds => combined(parts, Math.max(0, ...parts.map(({ count }) => count)));

function repeated(once: Rounds, iterations: Iterations, at: ts.Node): Rounds {
  if (isDecided(at, 'within-round-limit')) return once;
  if (iterations === CALLER_CHOOSES) return { ...once, chosen: at };
  const isMainCause = !once.cause || iterations >= once.count;
  return { ...once, count: once.count && iterations && once.count * iterations, cause: isMainCause ? at : once.cause };
}

/** Passed to `originsOf` as the code that is certain to run, so that it follows data flow and ignores conditions. */
const allNodesOf = memoize((program: Program) => new Set(program.nodes));

class RoundCounter {
  private readonly stepsByFunction: Map<ts.Node, ts.Node[]>;
  private readonly iterations: IterationCounter;
  private readonly counted = new Map<ts.Node, Rounds>();
  private readonly open: ts.Node[] = [];

  constructor(
    private readonly program: Program,
    private readonly questions: readonly ts.Node[],
    forUser: readonly ts.Node[],
  ) {
    this.stepsByFunction = groupBy(unique(questions.flatMap((node) => [...callPathsOf(program)(node).steps])), ownerOf);
    const isAnswered = (test: ts.Node, certain: ReadonlySet<ts.Node>): boolean =>
      originsOf(program, [test], [], certain).nodes.some((origin) => forUser.includes(origin));
    // A flag that is set after an answer counts. The next page that is fetched after one does not.
    const isUpToUser = (test: ts.Node): boolean =>
      isAnswered(
        test,
        descendants(test).some((part) => isInput(program, part)) ? allNodesOf(program) : new Set(questions),
      );
    this.iterations = new IterationCounter(program, isUpToUser, MAX_ROUNDS);
  }

  /** The most on any path through a function. */
  of(fn: ts.Node): Rounds {
    if (!this.counted.has(fn)) {
      this.open.push(fn);
      this.counted.set(fn, this.along(this.stepsByFunction.get(fn) ?? []));
      this.open.pop();
    }
    return this.counted.get(fn)!;
  }

  private along(steps: readonly ts.Node[]): Rounds {
    const paths = steps.map((last) => {
      const earlier = new Set(precedingCodeOf(last));
      const path = steps.filter((step) => step === last || earlier.has(step) || contains(last, step));
      // What is asked side by side goes out together.
      const parts = [
        ...groupBy(
          path,
          (step) => (ts.isArrayLiteralExpression(step.parent) && promiseAllAround(step)) || step,
        ).values(),
      ].map((together) => most(together.map((step) => this.ofStep(step))));
      const count = parts.reduce((sum, part) => sum + part.count, 0);
      return combined(parts, isDecided(last, 'within-round-limit') ? Math.min(count, MAX_ROUNDS) : count);
    });
    const rounds = most(paths);
    return rounds.count > MAX_ROUNDS && !rounds.cause ? { ...rounds, cause: steps.at(-1) } : rounds;
  }

  private ofStep(step: ts.Node): Rounds {
    const loops = ancestorsInFunction(step).filter((outer) => ts.isIterationStatement(outer, false));
    return loops
      .filter((loop) => !this.iterations.runsOnceIn(loop, step))
      .reduce((once, loop) => repeated(once, this.iterations.ofLoop(loop), loop), this.ofCall(step));
  }

  private ofCall(step: ts.Node): Rounds {
    if (this.questions.includes(step)) return { count: 1 };
    const { flow } = this.program;
    const callbacks = ((step as ts.CallExpression).arguments ?? []).flatMap((argument) => flow.functionsOf(argument));
    const callees = [...calleesOf(this.program, [step]), ...callbacks].filter((fn) => this.stepsByFunction.has(fn));
    if (callees.some((fn) => this.open.includes(fn)))
      return repeated(
        { count: 1 },
        conditionsOf(step).some(this.iterations.isUpToUser) ? CALLER_CHOOSES : Infinity,
        step,
      );
    const once = most(callees.map((fn) => this.of(fn)));
    const method = methodCall(step);
    return method && /^reduce(Right)?$/.test(method.name)
      ? repeated(once, this.iterations.of(method.receiver), step)
      : once;
  }
}

/** A question that an earlier run returned is known by its key. */
const returnedInTurnOf = (program: Program): { node: ts.Node; isForUser: boolean }[] =>
  program.callsOfFunction('nextKey').map((node) => ({
    node,
    isForUser: /^(\w+\.elicit\(|\{\s*method: .elicitation)/.test(writtenValueOf(node.arguments[1] ?? node).getText()),
  }));

export const longCallsOf = memoize((program: Program): LongCall[] => {
  const asked = [
    ...requestsOf(program)
      .filter((request) => isQuestion(request) && !keptRootsNear(program, request.node).includes(request.node))
      .map(({ node, methods }) => ({ node, isForUser: methods.every((method) => method === 'elicitation/create') })),
    ...returnedInTurnOf(program),
  ];
  const questions = asked.map(({ node }) => node);
  const counter = new RoundCounter(
    program,
    questions,
    asked.flatMap(({ node, isForUser }) => (isForUser ? node : [])),
  );
  const handlers = unique(questions.flatMap((node) => [...callPathsOf(program)(node).firstSteps]).map(ownerOf));
  const found = handlers.flatMap((handler) => {
    const { count, cause, chosen } = counter.of(handler);
    const at = count > MAX_ROUNDS ? cause : chosen;
    return at ? { at, count } : [];
  });
  return [...groupBy(found, ({ at }) => at)].map(([at, calls]) => ({
    at,
    count: Math.max(...calls.map(({ count }) => count)),
  }));
});
