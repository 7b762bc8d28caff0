// The edits and remarks where a server that waits for answers is served.
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { keptRootsNear } from './facts/roots.js';
import { type Program } from '../../src/mcp/program.js';
import { causesOf, isContained, problemsOf } from './facts/problems.js';
import { divideByReplay } from './facts/replayed.js';
import { earlyBindingsOf, type Request } from '../../src/mcp/question-sites.js';
import { ASKABLE_METHODS } from './facts/ways.js';
import { dependentsOf, type Dependents } from '../../src/mcp/dependents.js';
import { type Entry } from '../../src/mcp/serving.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { descendants, keyOf, literalText, methodCall, valueUnder } from '../../src/engine/syntax/nodes.js';
import { replace, wrapInCall } from '../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, review, type Observation } from '../../src/engine/transform.js';
import { literalOf } from '../../src/mcp/dependents-text.js';
import { helperCallsFor, wrapServed } from '../../src/mcp/served-wrapper.js';
import { MESSAGES } from './questions-messages.js';

/** What else has to change for `withQuestions` to get every question. */
export function rerouted(program: Program, isNear: (node: ts.Node) => boolean): Observation[] {
  const { project } = program;
  const shared = program
    .callsOfFunction('standInFor')
    .flatMap(({ arguments: [server] }) => (server && isNear(server) && !program.inTest(server) ? server : []))
    .filter((server) => !ts.isCallExpression(server) || program.sdkNameOf(server.expression) !== 'relayQuestions');
  return [
    ...shared.map((server) => {
      const helper = requestHelper(project, server, 'relayQuestions');
      return fixed(server, MESSAGES.relayed(server), [helper, ...wrapInCall(server, helper.local)]);
    }),
    ...earlyBindingsOf(program)
      .filter(isNear)
      .map((binding) => {
        const helper = requestHelper(project, binding, 'lateBound');
        const name = quoted(styleAt(binding), keyOf(methodCall(binding)!.receiver)!);
        return fixed(binding, MESSAGES['late-bound'](binding), [
          helper,
          replace(binding, `${helper.local}(${binding.arguments[0]!.getText()}, ${name})`),
        ]);
      }),
  ];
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
  // One process has no use for replay. Behind a stand-in, a handler that is left waiting would never be let go of.
  const mayReplay =
    isHttp && !keepsRoots && !program.callsOfFunction('standInFor').some((standIn) => program.inGroupOf(call, standIn));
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
