// The proof that code which runs when a session opens may run for each request. It accepts only what is known to be safe.
import { groupBy } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { isDecided } from '../../../../src/mcp/decisions.js';
import type { Program } from '../../../../src/mcp/program.js';
import { processCacheMissesIn } from './process-caches.js';
import { RepeatedCode } from './repeated-code.js';
import { effectsIn } from './repeated-effects.js';
import { firstUnsafeInputsIn } from './repeated-inputs.js';
import { isDeclaredStateless } from './session-state.js';

export interface UnsafeStep {
  node: ts.Node;
  /**
   * `lasting`: it is known to leave something behind, or to use something up. `unproven`: it is not known to be
   * harmless. `varying`: it reads what changes, such as the clock, a file or a list that handlers add to. `request`: it
   * reads a part of the request that later requests need not repeat. `held`: a function changes one of its variables
   * later.
   */
  kind: 'lasting' | 'unproven' | 'varying' | 'request' | 'held';
  /**
   * An `unproven` step that seems only to read, check, log or prepare. Sessions stay, but the finding is not manual.
   */
  isHarmless?: boolean;
}

const NOTHING_SKIPPED: ReadonlySet<ts.Node> = new Set();

/** What some code does, besides computing, reading, logging and answering the request. `skipped` is not looked into. */
export const effectsOf = (program: Program, code: readonly ts.Node[], skipped = NOTHING_SKIPPED): UnsafeStep[] =>
  effectsIn(new RepeatedCode(program, code, skipped));

/** A cache of the process is filled as seldom as before, however often the code looks in it. */
function effectsBesideMisses(
  code: RepeatedCode,
  opening: readonly ts.Node[],
  skipped: ReadonlySet<ts.Node>,
): UnsafeStep[] {
  const effects = effectsIn(code);
  const misses = effects.some(({ isHarmless }) => !isHarmless) ? processCacheMissesIn(code) : [];
  if (misses.length === 0) return effects;
  const onHit = new Set(effectsOf(code.program, opening, new Set([...skipped, ...misses])).map(({ node }) => node));
  return effects.map((effect) => (onHit.has(effect.node) ? effect : { node: effect.node, kind: 'varying' }));
}

/**
 * The steps that make `opening` unsafe to run for each request, where it ran once for each session. An empty result
 * proves it safe. `skipped` is not looked into: it goes with the sessions, or never runs without one. `tests` already
 * ran for each request, but their outcome mattered only when a session opened.
 */
export function unsafeStepsOf(
  program: Program,
  opening: readonly ts.Node[],
  skipped = NOTHING_SKIPPED,
  tests: readonly ts.Node[] = [],
): UnsafeStep[] {
  const code = new RepeatedCode(program, opening, skipped, tests);
  const isUndecided = (node: ts.Node): boolean => !isDecided(node, 'safe-to-repeat') && !isDeclaredStateless(node);
  const effects = groupBy(effectsBesideMisses(code, opening, skipped), ({ node }) => node);
  return [
    ...[...effects.values()].map(([first]) => first!).filter(({ node }) => isUndecided(node)),
    ...firstUnsafeInputsIn(code, (node) => !effects.has(node) && isUndecided(node)),
  ];
}
