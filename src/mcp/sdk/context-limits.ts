// Which uses of the handler context are rewritten, and which keep the layout of SDK v1. No use is both.
import { closure, memoize } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import { fileOf, keyOf } from '../../engine/syntax/nodes.js';
import { bindingOf } from '../../engine/syntax/scopes.js';
import type { Value } from '../../analysis/flow/cells.js';
import type { Program } from '../program.js';
import { escapesOf, type UnsupportedUse } from './context-escapes.js';
import { CONTEXT_KEYS, hasMoved } from './context-keys.js';
import { ContextReads, contextReadsOf, copiedContextOf } from './context-reads.js';
import { flatRegionOf } from './context-regions.js';
import { unsupportedSyntaxOf, unsupportedUsesOf } from './context-unsupported.js';
import { TASK_WRAPPERS } from './handlers.js';
import { hasRole } from './roles.js';
import { isV1 } from './routes.js';

const isV1Context = (value: Value): boolean => hasRole(value, 'context') && isV1(value.module);

/** The flow analysis gives a parameter this in place of a context, if its type lists members of its own. */
const isBehindOwnType = (value: Value): boolean => hasRole(value, 'flat-context');

export const holdsV1Context = ({ flow }: Program, node: ts.Node): boolean => flow.lineageOf(node).some(isV1Context);

interface Rewrite {
  uses: ContextReads;
  /** Whether an expression or a type stands for a context that is rewritten. */
  holds: (node: ts.Node) => boolean;
  /** Objects such as `{ ...extra, signal }`. */
  copies: ts.ObjectLiteralExpression[];
  /** Expressions that hand a context to code which expects it as on v1. */
  boundaries: ts.Node[];
  unsupported: UnsupportedUse[];
}

export interface ContextLimits extends Rewrite {
  /** The boundaries behind which only `signal` is read. */
  signalArguments: ts.Node[];
  /** Files in which every handler keeps v1's layout. */
  flatFiles: ReadonlySet<string>;
  /** The handlers elsewhere that keep it, with the uses that their contexts reach. */
  flatRegion: ReadonlySet<ts.Node>;
}

function rewriteOf(program: Program, uses: ContextReads, isContext: (value: Value) => boolean): Rewrite {
  const { flow, graph } = program;
  const isOnV1 = (node: ts.Node): boolean => graph.usesV1(fileOf(node));
  const holds = (node: ts.Node): boolean =>
    flow
      .lineageOf(node)
      .some((value) => isContext(value) || (value.kind === 'shape' && uses.includes(value) && isOnV1(value.node!)));
  const copies = program.nodes
    .filter(ts.isObjectLiteralExpression)
    .filter((node) => copiedContextOf(node) && node.properties.some((member) => hasMoved(keyOf(member))))
    .filter((node) => holds(node) && isOnV1(node));
  const mixedCopies = copies
    .filter(
      (node) => !uses.isCertain(copiedContextOf(node)!, 'signal') || mayBeMissing(program, copiedContextOf(node)!),
    )
    .map((node) => ({ node, why: 'is copied with a member replaced', holders: [flow.cell(node)] }));
  const escapes = escapesOf(program, isContext);
  const unsupported = [
    ...unsupportedUsesOf(program, uses),
    ...unsupportedSyntaxOf(program, holds),
    ...mixedCopies,
    ...escapes.unsupported,
  ];
  return {
    uses,
    holds,
    copies,
    boundaries: escapes.boundaries.filter(isOnV1),
    unsupported: unsupported.filter(({ node }) => isOnV1(node)),
  };
}

/** Whether an expression may be undefined. Only a parameter or a variable with no `?` is known not to be. */
function mayBeMissing({ flow }: Program, node: ts.Node): boolean {
  const declaration = bindingOf(node)?.declarations[0];
  return (
    !declaration ||
    /\?\s*:|undefined|null/.test(ts.isParameter(declaration) ? declaration.getText() : '') ||
    flow.valuesOf(node).some(({ kind }) => kind === 'primitive')
  );
}

/** Whether the code behind the parameters with types of their own needs nothing of the context but `signal`. */
function needsOnlySignal(program: Program, given: readonly ts.Node[], followed: Rewrite): boolean {
  const { flow } = program;
  const isBehind = (source: Parameters<typeof flow.lineageOf>[0]): boolean =>
    flow.lineageOf(source).some(isBehindOwnType);
  const escapes = escapesOf(program, isBehindOwnType);
  const listed = followed.uses.declarations
    .filter(isBehind)
    .flatMap(({ type }) => flow.lineageOf(type).flatMap(({ declared }) => [...declared]));
  const read = program
    .readsOf(...CONTEXT_KEYS.keys(), 'sessionId')
    .flatMap(({ key, receiver }) => (isBehind(receiver) ? [key] : []));
  return (
    listed.includes('signal') &&
    [...listed.filter((key) => hasMoved(key) || key === 'sessionId'), ...read].every((key) => key === 'signal') &&
    escapes.boundaries.length + escapes.unsupported.length + unsupportedSyntaxOf(program, isBehind).length === 0 &&
    given.every((node) => !mayBeMissing(program, node) && flow.valuesOf(node).every(isV1Context))
  );
}

/** The rewrite that goes on through parameters with types of their own. The analysis cannot tell them from a flattened context. */
function followedRewriteOf(program: Program): Rewrite | undefined {
  if (['withFlatContext', ...TASK_WRAPPERS].some((name) => program.callsOfFunction(name).length > 0)) return undefined;
  const uses = new ContextReads(program, (value) => hasRole(value, 'context') || isBehindOwnType(value));
  const rewrite = rewriteOf(program, uses, (value) => isV1Context(value) || isBehindOwnType(value));
  const flattened: ts.Node[] = program.callsOfFunction('flatContext');
  return flattened.every((call) => rewrite.boundaries.includes(call))
    ? { ...rewrite, boundaries: rewrite.boundaries.filter((node) => !flattened.includes(node)) }
    : undefined;
}

/** Rewrites through parameters with types of their own if every use allows it. Otherwise it stops at those parameters. */
function bestRewriteOf(program: Program): Rewrite & Pick<ContextLimits, 'signalArguments'> {
  const given = [...program.model.structuralArguments].filter((node) => holdsV1Context(program, node));
  const followed = given.length > 0 ? followedRewriteOf(program) : undefined;
  const onlySignal = followed && needsOnlySignal(program, given, followed);
  if (followed?.unsupported.length === 0 && !onlySignal) return { ...followed, signalArguments: [] };
  const rewrite = rewriteOf(program, contextReadsOf(program), isV1Context);
  return { ...rewrite, boundaries: [...given, ...rewrite.boundaries], signalArguments: onlySignal ? given : [] };
}

export const contextLimitsOf = memoize((program: Program): ContextLimits => {
  const { graph } = program;
  const rewrite = bestRewriteOf(program);
  const { uses, unsupported, boundaries, copies } = rewrite;
  const region =
    unsupported.length === 0
      ? new Set<ts.Node>()
      : flatRegionOf(program, uses, isV1Context, unsupported, [...boundaries, ...copies]);
  if (region) return { ...rewrite, flatFiles: new Set(), flatRegion: region };
  const involved = new Set([...uses.reads, ...uses.ownTypes].map(({ node }) => fileOf(node!)));
  const seeds = new Set(unsupported.map(({ node }) => fileOf(node)));
  const flatFiles = closure(seeds, (file) => (seeds.has(file) || involved.has(file) ? graph.groupOf(file) : []));
  return { ...rewrite, flatFiles, flatRegion: new Set() };
});
