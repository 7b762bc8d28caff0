// Whether a handler can run up to a question twice, with nobody able to tell.
import { writesTo } from '../../../src/analysis/writes.js';
import { groupBy } from '../../../src/engine/collections.js';
import { markersAt } from '../../../src/engine/comment-markers.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains, descendants, isWritten, outermost, ownerOf, valueUnder } from '../../../src/engine/syntax/nodes.js';
import { stepsOf } from '../../../src/mcp/context-passing/context-use.js';
import { isDecided } from '../../../src/mcp/decisions.js';
import { precedingCodeOf, triesAround } from '../../../src/mcp/preceding-code.js';
import type { Program } from '../../../src/mcp/program.js';
import { INPUT_KEY, type HandlerSite } from '../../../src/mcp/sdk/handlers.js';
import { registrationAt } from '../../../src/mcp/sdk/registrations.js';
import { sitesByHandlerOf, callPathsOf } from '../../../src/mcp/call-paths.js';
import { promiseAllAround } from '../returned/promise-all.js';
import type { ReturnedQuestion } from '../returned/returnable.js';
import { isBestEffort, senderOf } from './best-effort.js';
import { ChangingReads, type ChangingRead } from './changing-reads.js';
import { isKnownWrite } from './known-writes.js';
import { Repetition } from './repetition.js';
import { varyingArgumentOf } from './varying-arguments.js';
import { isOnlyElicitationId, varyingPartOf } from './varying.js';

/** The SDK parses the arguments again too, and a schema can have defaults and checks of its own. */
export function schemaAt(program: Program, { handler }: HandlerSite): ts.Node[] {
  const { kind, inputs } = registrationAt(program, handler.parent) ?? {};
  const config = inputs?.[1];
  if (!config || !kind || kind === 'resource') return [];
  const isWrittenOut = ts.isObjectLiteralExpression(config) && !config.properties.some(ts.isSpreadAssignment);
  return isWrittenOut ? [valueUnder(config, INPUT_KEY[kind]) ?? []].flat() : [config];
}

/** Why the code before a question may not run again in the round that answers. */
export type NotRepeatable =
  | { reason: 'side-effect' | 'varying-question'; at: ts.Node }
  | {
      reason: 'best-effort-write';
      /** The function or the call that takes the comment. */
      at: ts.Node;
      write: ts.Node;
    }
  | {
      reason: 'unproven-call';
      /** The statement that takes the comment: that of the one call, or else that of the question. */
      at: ts.Node;
      calls: ts.Node[];
    }
  | { reason: 'changing-read'; at: ts.Node; read: ChangingRead; calls: ts.Node[] };

const statementOf = (node: ts.Node): ts.Node =>
  ts.findAncestor(node, (outer) => ts.isStatement(outer) || ts.isClassElement(outer))!;

/** On the question's own statement, the comment stands for all that runs before it, in every caller. */
function isDecidedForAll(question: ts.Node): boolean {
  const statement = statementOf(question);
  const isOwn = ({ start }: { start: number }): boolean => start >= statement.pos;
  return (
    isDecided(question, 'safe-to-repeat') &&
    markersAt(question.getSourceFile(), question.getStart(), 'decision').some(isOwn)
  );
}

function repeatedFor(program: Program, question: ReturnedQuestion, assumed: readonly ts.Node[]): Repetition {
  const repeated = new Repetition(program, assumed);
  for (const step of stepsOf(question).filter((call) => callPathsOf(program)(question.node).steps.has(call))) {
    const finals = triesAround(step).flatMap(({ finallyBlock }) => finallyBlock ?? []);
    const operands =
      step === question.node ? [question.given!.params ?? []].flat() : [step.expression, ...step.arguments];
    repeated.add([...precedingCodeOf(step), ...[...operands, ...finals].flatMap((code) => descendants(code, true))]);
    repeated.addAlone(step);
    // Whatever is started beside the question runs to its end.
    const promiseAll = promiseAllAround(step);
    if (promiseAll) repeated.add([...precedingCodeOf(promiseAll), ...descendants(promiseAll, true)]);
    for (const schema of (sitesByHandlerOf(program).get(ownerOf(step)) ?? []).flatMap((site) =>
      schemaAt(program, site),
    ))
      repeated.addSchema(schema);
  }
  return repeated;
}

/** A read that may give the answer another meaning, or what rules the return out beyond any comment. */
function judgeReads(
  program: Program,
  question: ReturnedQuestion,
  repeated: Repetition,
  unproven: readonly ts.Node[],
): ChangingRead | NotRepeatable | undefined {
  const steps = stepsOf(question).filter((call) => callPathsOf(program)(question.node).steps.has(call));
  const reads = new ChangingReads(program, repeated.nodes, unproven);
  const { params } = question.given!;
  const shown = params ? reads.sourcesOf(params) : new Set<ts.Node>();
  for (const schema of steps
    .flatMap((step) => sitesByHandlerOf(program).get(ownerOf(step)) ?? [])
    .flatMap((site) => schemaAt(program, site))) {
    const varying = varyingArgumentOf(program, schema, shown);
    if (varying) return { reason: 'varying-question', at: varying };
  }
  const skipping = steps.flatMap((step) => reads.skipping(step) ?? []);
  // The first round itself writes what the condition reads, so the second round would skip the question.
  const own = skipping
    .flatMap(({ node }) => writesTo(program, node))
    .find((write) => repeated.nodes.has(write) && steps.some((step) => ownerOf(step) === ownerOf(write)));
  if (own) return { reason: 'side-effect', at: own };
  return skipping[0] ?? steps.flatMap((step) => reads.unseen(step, shown) ?? [])[0];
}

const withItsAssignment = (node: ts.Node): ts.Node => (isWritten(node) ? outermost(node).parent : node);

/** How many calls a finding names as they are. Past that, it names the calls of the handler that lead to them. */
const FEW_CALLS = 4;

export function whyNotRepeatable(
  program: Program,
  question: ReturnedQuestion,
  assumed: readonly ts.Node[] = [],
): NotRepeatable | undefined {
  const { params } = question.given!;
  const repeated = repeatedFor(program, question, assumed);
  const effects = [...repeated.unproven()].filter(
    (node) => !repeated.isTakenAsSafe(node) && !(params && isOnlyElicitationId(program, node, params, repeated.nodes)),
  );
  const write = effects.find((node) => isKnownWrite(program, node, effects));
  if (write) {
    const sent = repeated.pathTo(write).find((call) => isBestEffort(program, call));
    if (!sent) return { reason: 'side-effect', at: withItsAssignment(write) };
    // A comment is offered only if nothing else rules the return out.
    const other = whyNotRepeatable(program, question, [...assumed, sent]);
    if (other?.reason === 'side-effect' || other?.reason === 'varying-question') return other;
    const isOnPath = question.signatures.some(({ fn }) => contains(fn, sent));
    return { reason: 'best-effort-write', at: (isOnPath ? undefined : senderOf(sent)) ?? sent, write: sent };
  }
  const varying = params && varyingPartOf(program, params, repeated.nodes);
  if (varying) return { reason: 'varying-question', at: varying };

  // A fetched page can differ in each round, so the sampling request would change and be sent for ever.
  const unproven = question.methods[0] === 'sampling/createMessage' ? [...effects, ...repeated.fetches] : effects;
  const read = judgeReads(program, question, repeated, effects);
  if (read && 'reason' in read) return read;
  if ((unproven.length === 0 && !read) || isDecidedForAll(question.node)) return undefined;
  const calls = [...groupBy(unproven, statementOf).values()].map(([first]) => first!);
  const named = calls.map((call) =>
    withItsAssignment(calls.length > FEW_CALLS ? repeated.outermostCallOf(call) : call),
  );
  if (read) return { reason: 'changing-read', at: question.node, read, calls: named };
  return { reason: 'unproven-call', at: calls.length === 1 ? named[0]! : question.node, calls: named };
}
