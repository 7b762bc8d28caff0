// Which tools, prompts and resources can be run again for each answer, and which have to wait for it.
import { addDependents, dependentsOf, type Dependents } from '../../../src/mcp/dependents.js';
import type { Program } from '../../../src/mcp/program.js';
import type { Request } from '../../../src/mcp/question-sites.js';
import { waysOf } from '../../../src/mcp/ways.js';
import { canReplay } from './replay.js';

export function divideByReplay(
  program: Program,
  requests: readonly Request[],
): { replayed: Dependents; suspended: Dependents } {
  const [replayable, suspended, replayed]: [Dependents, Dependents, Dependents] = [new Map(), new Map(), new Map()];
  for (const { node } of requests) {
    const asking = dependentsOf(program, [node]);
    for (const step of waysOf(program)(node).firstSteps) {
      // A step can serve many names, of which only some ask.
      for (const [method, names] of dependentsOf(program, [step])) {
        const known = asking.get(method) ?? 'all';
        const both = known === 'all' ? names : [...known].filter((name) => names === 'all' || names.has(name));
        addDependents(
          canReplay(program)(step) ? replayable : suspended,
          method,
          Array.isArray(both) && !both[0] ? names : both,
        );
      }
    }
  }
  for (const [method, names] of replayable) {
    const waiting = suspended.get(method);
    const isToldApart = waiting !== 'all' && names !== 'all';
    const rest = !waiting ? names : isToldApart ? [...names].filter((name) => !waiting.has(name)) : undefined;
    if (!rest) addDependents(suspended, method, names);
    else if (!Array.isArray(rest) || rest.length > 0) addDependents(replayed, method, rest);
  }
  return { replayed, suspended };
}
