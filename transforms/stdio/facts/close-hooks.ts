// The SDK closes the server that answered a probe when the client falls back, and so runs its close hook.
import type { Value } from '../../../src/analysis/flow/cells.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { bodyOf, isAssignment, isWritten, keyOf, outermost, type Access } from '../../../src/engine/syntax/nodes.js';
import type { Program } from '../../../src/mcp/program.js';
import type { Rerun } from './rerun.js';

function functionsOf({ flow }: Program, hook: ts.Node): ts.Node[] {
  if (ts.isMethodDeclaration(hook)) return [hook];
  return flow.functionsOf(isAssignment(hook) ? hook.right : ((hook as ts.PropertyDeclaration).initializer ?? hook));
}

/** The first close hook that does more than log, or reset what the next build sets again. */
export function harmfulCloseHookOf(
  program: Program,
  servers: readonly Value[],
  uses: readonly Access[],
  build: Rerun,
): ts.Node | undefined {
  const { flow } = program;
  const assigned = uses
    .filter((use) => isWritten(use) && keyOf(use) === 'onclose' && build.nodes.has(use))
    .map((use) => outermost(use).parent);
  const declared = servers
    .flatMap(({ node }) => (node && ts.isClassLike(node) ? node.members : []))
    .filter((member) => /^(on)?close$/.test(keyOf(member) ?? ''));
  const isRedone = (target: ts.Node): boolean =>
    build.overwritten.some((other) => flow.cell(other) === flow.cell(target) || other.getText() === target.getText());
  return [...assigned, ...declared].find((hook) => {
    if (build.proven.has(hook)) return false;
    const functions = functionsOf(program, hook);
    const run = build.continued();
    const nodes = functions.flatMap((fn) => run.run(bodyOf(fn)!));
    const exits = nodes.some((node) => keyOf(node) === 'exit');
    return functions.length === 0 || exits || run.effect === 'once' || !run.overwritten.every(isRedone);
  });
}
