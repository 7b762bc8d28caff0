// Which questions a handler can be run up to again, with nobody able to tell.
import { memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  isAccess,
  methodCall,
  outermost,
  ownerOf,
  valueUnder,
} from '../../../src/engine/syntax/nodes.js';
import { calleesOf, eagerNodesOf } from '../../../src/mcp/call-graph.js';
import { isCaught, precursorsOf, triesAround } from '../../../src/mcp/precursors.js';
import type { Program } from '../../../src/mcp/program.js';
import { requestsOf } from '../../../src/mcp/question-sites.js';
import { INPUT_KEY, KIND_OF_METHOD, type HandlerSite } from '../../../src/mcp/sdk/handlers.js';
import { isWrappedNear } from '../../../src/mcp/sdk/stored-handlers.js';
import { sitesByHandlerOf, waysOf } from '../../../src/mcp/ways.js';
import { Computation } from '../repetition/computation.js';

/** The expression around a promise that its function waits for on the spot, with nothing started in between. */
function waitAround(promise: ts.Node): ts.Node | undefined {
  const outer = outermost(promise);
  const { parent } = outer;
  if (ts.isAwaitExpression(parent) || ts.isReturnStatement(parent) || bodyOf(parent) === outer) return promise;
  if (isAccess(parent))
    return /^(then|catch|finally)$/.test(methodCall(parent.parent)?.name ?? '') ? waitAround(parent.parent) : undefined;
  const isGathered =
    ts.isArrayLiteralExpression(parent) ||
    ts.isSpreadElement(parent) ||
    ts.isConditionalExpression(parent) ||
    /^Promise\.all(Settled)?$/.test(methodCall(parent)?.access.getText() ?? '');
  return isGathered ? waitAround(parent) : undefined;
}

const allStepsOf = memoize(
  (program: Program) => new Set(requestsOf(program).flatMap(({ node }) => [...waysOf(program)(node).steps])),
);

/** The SDK parses the arguments again too, and a schema can have defaults and checks of its own. */
export function schemaAt({ handler }: HandlerSite): ts.Node[] {
  const registration = methodCall(handler.parent);
  const kind = KIND_OF_METHOD.get(registration?.name ?? '');
  const config = registration?.call.arguments[1];
  if (!config || !kind || kind === 'resource') return [];
  const isWrittenOut = ts.isObjectLiteralExpression(config) && !config.properties.some(ts.isSpreadAssignment);
  return isWrittenOut ? [valueUnder(config, INPUT_KEY[kind]) ?? []].flat() : [config];
}

const isPlainCall = ({ flow }: Program, node: ts.Node): boolean =>
  ts.isCallExpression(node) && flow.functionsOf(node.expression).length > 0;

/** All that has run, or is running, while the client is asked under this step of a handler. */
function preludeOf(program: Program, first: ts.Node): Computation {
  const prelude = new Computation(program);
  const entered = new Set([first]);
  for (const step of entered) {
    const wait = waitAround(step) ?? step;
    // What follows the question in a callee has not run yet, unless a library calls that, or something runs beside it.
    const isDirect = wait === step && isPlainCall(program, step);
    prelude.add([...precursorsOf(wait), ...descendants(wait, true).slice(isDirect ? 1 : 0)]);
    // What handles a failure would be skipped, if the handler were left waiting.
    const clauses = triesAround(wait).flatMap(({ catchClause, finallyBlock }) =>
      [catchClause ?? [], finallyBlock ?? []].flat(),
    );
    prelude.add(clauses.filter((clause) => !contains(clause, wait)).flatMap((clause) => descendants(clause, true)));
    prelude.addAlone(step);
    // A callee that never asks is on no way to a question.
    for (const inner of calleesOf(program, [step]).flatMap(eagerNodesOf))
      if (allStepsOf(program).has(inner)) entered.add(inner);
  }
  for (const site of sitesByHandlerOf(program).get(ownerOf(first))!)
    for (const schema of schemaAt(site)) prelude.addConstant(schema);
  return prelude;
}

/** Whether nothing but computation comes before the questions that this step of a handler leads to. */
export const canReplay = memoize((program: Program) =>
  memoize((first: ts.Node): boolean => {
    // What another package wraps a handler in would run again too, and so would a wrapper of the SDK's own handler.
    if (program.flow.handedOut.has(ownerOf(first)) || isWrappedNear(program, first)) return false;
    const prelude = preludeOf(program, first);
    if (!prelude.leavesNoTrace()) return false;
    const steps = [...prelude.nodes].filter((node) => allStepsOf(program).has(node));
    if (!steps.every(waitAround)) return false;
    if (!steps.some(isCaught)) return true;
    // After a failure that is caught, the handler goes on by itself: beside another question, or at a time that it set.
    const isConcurrent = steps.some((step) =>
      descendants(waitAround(step)!, true).some((part) => isAccess(part) && part.expression.getText() === 'Promise'),
    );
    const isTimed = requestsOf(program).some(
      ({ node, given }) =>
        prelude.nodes.has(node) &&
        (!given ||
          (given.options && program.flow.lineageOf(given.options).some(({ declared }) => declared.has('timeout')))),
    );
    return !isConcurrent && !isTimed;
  }),
);
