// The edits and remarks where a server that waits for answers is served.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { descendants, keyOf, literalText, methodCall, valueUnder } from '../../../src/engine/syntax/nodes.js';
import { replace } from '../../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../../src/engine/syntax/style.js';
import { fixed, manual, review, type Observation } from '../../../src/engine/transform.js';
import { literalOf } from '../../../src/mcp/dependents-text.js';
import { dependentsOf, type Dependents } from '../../../src/mcp/dependents.js';
import { requestHelper } from '../../../src/mcp/helper-imports.js';
import type { Program } from '../../../src/mcp/program.js';
import type { Request } from '../../../src/mcp/question-sites.js';
import { helperCallsFor } from '../../../src/mcp/served-wrapper.js';
import type { ServerPlan } from '../../../src/mcp/server-plan.js';
import { addWrapper } from '../../../src/mcp/serving-site.js';
import type { Entry } from '../../../src/mcp/serving.js';
import { ASKABLE_METHODS } from '../../../src/mcp/ways.js';
import { removeWrapper } from '../../../src/mcp/wrapper-removal.js';
import { causesOf, isContained, problemsOf } from '../facts/problems.js';
import { divideByReplay } from '../facts/replayed.js';
import { keptRootsNear } from '../../../src/mcp/roots.js';
import { MESSAGES } from '../questions-messages.js';

/** Has a method that was bound early find the one that `withQuestions` puts there. */
export function boundLate(program: Program, binding: ts.CallExpression): Observation {
  const helper = requestHelper(program.project, binding, 'lateBound');
  const name = quoted(styleAt(binding), keyOf(methodCall(binding)!.receiver)!);
  return fixed(binding, MESSAGES['late-bound'](binding), [
    helper,
    replace(binding, `${helper.local}(${binding.arguments[0]!.getText()}, ${name})`),
  ]);
}

/** An earlier run listed these for replay, and the code has changed since. */
function staleReplays(wrappers: readonly ts.CallExpression[], suspended: Dependents): Observation[] {
  return wrappers.flatMap(({ arguments: [, options] }) =>
    [...suspended].flatMap(([method, names]) => {
      const listed = valueUnder(valueUnder(options, 'replay'), method);
      const stale = (listed ? descendants(listed) : []).find((name) => {
        const text = literalText(name);
        return text !== undefined && (name === listed || names === 'all' || names.has(text));
      });
      return stale ? manual(stale, MESSAGES['stale-replay'](stale)) : [];
    }),
  );
}

function deployment({ call }: Entry, replayed: Dependents, suspended: Dependents): Observation[] {
  return [
    ...(suspended.size > 0 ? [review(call, MESSAGES['same-instance'](suspended), [])] : []),
    ...(replayed.size + suspended.size > 0 ? [review(call, MESSAGES['state-key'](), [])] : []),
  ];
}

/** Takes the wrapper of an earlier run off, as no handler waits any more. */
export const stopSuspending = (program: Program, { entry }: ServerPlan): Observation[] =>
  helperCallsFor(program, entry, 'withQuestions').map((call) =>
    fixed(call, MESSAGES['not-suspended'](), removeWrapper(program, call)),
  );

/** `requests` are those that are not returned. The server may have its wrapper from an earlier run. */
export function serve(program: Program, plan: ServerPlan, requests: readonly Request[]): Observation[] {
  const { entry } = plan;
  const { call, isHttp } = entry;
  const problems = problemsOf(program).filter(
    (problem) => isContained(problem) && program.inGroupOf(call, problem.node),
  );
  const refused = dependentsOf(
    program,
    problems.flatMap((problem) => causesOf(program, problem)),
  );
  const wrappers = helperCallsFor(program, entry, 'withQuestions');
  if (wrappers.length > 0) return staleReplays(wrappers, divideByReplay(program, requests).suspended);

  // Kept roots are asked for ahead of every call.
  const keepsRoots = keptRootsNear(program, call).length > 0;
  // One process has no use for replay.
  const mayReplay = isHttp && !keepsRoots;
  const { replayed, suspended } = mayReplay
    ? divideByReplay(program, requests)
    : {
        replayed: new Map() as Dependents,
        suspended: dependentsOf(
          program,
          requests.map(({ node }) => node),
        ),
      };
  if (keepsRoots) for (const method of ASKABLE_METHODS) suspended.set(method, 'all');
  const options = Object.entries({ replay: replayed, refuse: refused })
    .filter(([, list]) => list.size > 0)
    .map(([key, list]) => `${key}: ${literalOf(list, styleAt(call))}`);
  const helper = requestHelper(program.project, call, 'withQuestions');
  const message = replayed.size > 0 ? MESSAGES.replayed(replayed) : MESSAGES.suspended();
  return [
    {
      ...fixed(call, message, []),
      ...addWrapper(program, plan, helper, options[0] ? `, { ${options.join(', ')} }` : ''),
    },
    ...(isHttp ? deployment(entry, replayed, suspended) : []),
  ];
}
