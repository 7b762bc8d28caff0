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
import { helperCallsFor, wrapServed } from '../../../src/mcp/served-wrapper.js';
import type { Entry } from '../../../src/mcp/serving.js';
import { ASKABLE_METHODS } from '../../../src/mcp/ways.js';
import { causesOf, isContained, problemsOf } from '../facts/problems.js';
import { divideByReplay } from '../facts/replayed.js';
import { keptRootsNear } from '../facts/roots.js';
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
    ...(suspended.size > 0 ? [review(call, MESSAGES['same-instance'](suspended))] : []),
    ...(replayed.size + suspended.size > 0 ? [review(call, MESSAGES['state-key'](replayed))] : []),
  ];
}

export function serve(program: Program, entry: Entry, requests: readonly Request[]): Observation[] {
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
  const fix = [helper, ...wrapServed(program, entry, helper.local, options[0] ? `, { ${options.join(', ')} }` : '')];
  return [
    replayed.size > 0 ? fixed(call, MESSAGES.replayed(replayed), fix) : fixed(call, MESSAGES.suspended(), fix),
    ...(isHttp ? deployment(entry, replayed, suspended) : []),
  ];
}
