// What the `onEvent` of `mcp-handler` does with events that version 1 never sent.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { bodyOf, contains, descendants, literalText } from '../../../src/engine/syntax/nodes.js';
import { conditionsOf } from '../../../src/mcp/origins.js';
import type { Program } from '../../../src/mcp/program.js';
import { effectsOf } from '../../http/sessions/facts/unsafe-steps.js';

const namesOldType = (test: ts.Node): boolean =>
  descendants(test).some((part) => /^(REQUEST_COMPLETED|ERROR)$/.test(literalText(part) ?? ''));

function isForOldType(statement: ts.Node): boolean {
  const otherwise = ts.findAncestor(statement, ts.isIfStatement)?.elseStatement;
  const clause = ts.findAncestor(statement, ts.isCaseClause);
  if (clause) return namesOldType(clause.expression);
  return !(otherwise && contains(otherwise, statement)) && conditionsOf(statement).some(namesOldType);
}

/** A listener that only logs, or that picks its events by their type, does nothing more with the new ones. */
export function actsOnAnyEvent(program: Program, listener: ts.Node): boolean {
  const bodies = program.flow.functionsOf(listener).flatMap((fn) => bodyOf(fn) ?? []);
  const picked = bodies
    .flatMap((body) => descendants(body))
    .filter((node) => ts.isStatement(node) && !ts.isIfStatement(node) && isForOldType(node));
  return bodies.length === 0 || effectsOf(program, bodies, new Set(picked)).some(({ isHarmless }) => !isHarmless);
}
