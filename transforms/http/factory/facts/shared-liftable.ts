// Whether a reference to the one server can hand out a factory, or new servers, in its place.
import { Value } from '../../../../src/analysis/flow/cells.js';
import { narrowedIn } from '../../../../src/analysis/narrowing.js';
import { closure, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  fileOf,
  hasModifier,
  inTypeScript,
  ownerOf,
} from '../../../../src/engine/syntax/nodes.js';
import { callersOf, eagerNodesOf, isAwaited, isMadeForEffect, mentionsOf } from '../../../../src/mcp/call-graph.js';
import { bindingsDeclaredBy } from '../../../../src/mcp/lifting.js';
import { Program } from '../../../../src/mcp/program.js';
import { hasRole } from '../../../../src/mcp/sdk/roles.js';
import type { ForwardedParameter } from '../../../stdio/facts/forwarded-parameters.js';
import { typeOf, type Holder } from '../../../stdio/facts/holder.js';
import { leakedBy, liftBlockerOf } from '../../../stdio/facts/liftable.js';
import { immovableIn, meansTheSameAt } from '../../../stdio/facts/movable.js';
import { Blocker, blockerAt } from '../../../stdio/facts/blocker.js';
import { statementOf } from '../../../stdio/facts/start-up.js';
import type { Steps } from '../../../stdio/facts/steps.js';
import { unwrapAwait } from './server-expression.js';
import type { Uses } from './shared-build.js';
import { requirersOf } from './shared-require.js';
import type { Link, ServerReference } from './shared-references.js';
import { membersUsedBy } from './shared-uses.js';

const canAwait = (node: ts.Node): boolean => {
  const owner = ownerOf(node);
  return ts.isSourceFile(owner)
    ? eagerNodesOf(owner).some(ts.isAwaitExpression)
    : hasModifier(owner, ts.SyntaxKind.AsyncKeyword);
};

/** The references that are to get a new server, or the factory. */
export const placesOf = ({ serverReference, elsewhere }: Uses): ts.Node[] => [
  ...serverReference.outgoing.map(({ reference }) => reference),
  ...elsewhere,
];

export const passesFactory = ({ to }: Link): boolean =>
  to !== undefined && ['parameter', 'option', 'kept'].includes(to.kind);

/** The SDK's name for the class of these servers, unless the project has its own. */
export function sdkClassOf(servers: readonly Value[]): string | undefined {
  const [name, ...others] = unique(
    servers.map((server) =>
      ts.isClassLike(server.node!) ? undefined : hasRole(server, 'mcp-server') ? 'McpServer' : 'Server',
    ),
  );
  return others.length === 0 ? name : undefined;
}

/** Whether a holder's value is the whole build, and short enough to be written wherever the holder is read. */
export function isShortCallBuild(
  { serverReference, steps, elsewhere }: Uses,
  { value, source, declaration }: Holder,
): boolean {
  const [step, ...others] = steps.groups.flat();
  const isWhole = ts.isPropertyDeclaration(source)
    ? !step
    : step === (source === declaration ? source.parent.parent : source.parent);
  const isAlone =
    !declaration ||
    !ts.isVariableDeclaration(declaration) ||
    (declaration.parent as ts.VariableDeclarationList).declarations.length === 1;
  return (
    isWhole &&
    isAlone &&
    others.length === 0 &&
    ts.isCallExpression(unwrapAwait(value)) &&
    !/\n|.{60}/.test(value.getText()) &&
    !descendants(value).some(ts.isFunctionLike) &&
    narrowedIn([value], false).length === 0 &&
    serverReference.incoming.every(({ from }) => from.kind === 'getter') &&
    [...serverReference.outgoing.map(({ reference }) => reference), ...elsewhere].every((place) =>
      meansTheSameAt(value, place),
    )
  );
}

/** Whether start-up has got through `earlier` when it comes to the code around `later`. */
function precedes(program: Program, earlier: ts.Node, later: ts.Node): boolean {
  const waiting = closure([earlier], (node) =>
    callersOf(program, ownerOf(node)).filter(
      (call) => !hasModifier(ownerOf(node), ts.SyntaxKind.AsyncKeyword) || isAwaited(call),
    ),
  );
  const leading = closure([later], (node) => {
    const fn = ownerOf(node);
    return ts.isSourceFile(fn) ? [] : (mentionsOf(program).get(fn) ?? [fn]);
  });
  return [...waiting].some((one) =>
    [...leading].some((other) => ownerOf(one) === ownerOf(other) && one.end <= other.pos),
  );
}

/** Whether one function fills a variable that others serve from. The factory then takes the variable's place. */
export function isAssignedInOtherFunction(program: Program, uses: Uses, holder: Holder): boolean {
  const { steps } = uses;
  const { source, declaration, owner } = holder;
  const places = placesOf(uses);
  return (
    !owner &&
    source !== declaration &&
    (declaration!.parent as ts.VariableDeclarationList).declarations.length === 1 &&
    steps.groups.length === 1 &&
    (!inTypeScript(source) || typeOf(holder) !== undefined) &&
    places.every((place) => fileOf(place) === fileOf(source) && precedes(program, source, place)) &&
    places.some((place) => !contains(statementOf(source).parent, place))
  );
}

function blockerOfHolder(program: Program, uses: Uses, holder: Holder, servers: readonly Value[]): Blocker | undefined {
  const { steps, readers, remaining } = uses;
  const { source, owner, declaration } = holder;
  const leaked = leakedBy(steps, holder);
  if (isShortCallBuild(uses, holder)) return blockerAt('shared-variable', leaked[0]);

  const places = placesOf(uses);
  const all = steps.groups.flat();
  const { own, later } = groupsOf(steps, holder);
  const isStep =
    ts.isPropertyDeclaration(source) || all[0] === (source === declaration ? source.parent.parent : source.parent);
  const requirers = requirersOf(program, holder, places);
  // If `module.exports` is the server itself, the module cannot export a factory beside it.
  const isRequired =
    requirers !== undefined &&
    later.flat().every((step) => fileOf(step) === fileOf(places[0]!)) &&
    (requirers.form !== 'whole' || (remaining.length === 1 && !holder.isPublic));
  const isOutOfReach = (place: ts.Node): boolean =>
    (later.length > 0 && (fileOf(place) !== fileOf(places[0]!) || (owner !== undefined && !contains(owner, place)))) ||
    (!owner &&
      !isRequired &&
      fileOf(place) !== fileOf(source) &&
      ![place, source].every((node) => ts.isExternalModule(node.getSourceFile()))) ||
    all.some((step) => ownerOf(step) === ownerOf(place) && contains(step.parent, place) && place.pos < step.end);
  const typed = [...readers.functions.keys(), ...later.flat(), ...(owner ? [source] : [])].filter(inTypeScript);
  const isNamed = (node: ts.Node): boolean =>
    (fileOf(node) === fileOf(source) && typeOf(holder) !== undefined) ||
    (node !== source && sdkClassOf(servers) !== undefined);
  return (
    blockerAt('side-effect', own.length === 0 ? steps.hoisted[0] : undefined) ??
    (isAssignedInOtherFunction(program, uses, holder) ? [source] : places)
      .map((place) => liftBlockerOf(steps, holder, place, false, remaining, leaked, isRequired))
      .find(Boolean) ??
    blockerAt(
      'immovable',
      isStep && ts.isObjectBindingPattern((declaration?.name ?? source) as ts.Node) === false && typed.every(isNamed)
        ? places.find(isOutOfReach)
        : source,
    )
  );
}

/** The steps that go with the construction, and the blocks of steps after those. */
export function groupsOf({ groups }: Steps, { source }: Holder): { own: ts.Statement[]; later: ts.Statement[][] } {
  const [first = [], ...others] = groups;
  const isOwn =
    !ts.isPropertyDeclaration(source) ||
    (first[0] !== undefined && ts.isConstructorDeclaration(first[0].parent.parent));
  return isOwn ? { own: first, later: others } : { own: [], later: groups };
}

function blockerOfParameter(
  { serverReference, steps, remaining, isAsync }: Uses,
  { parameter }: ForwardedParameter,
): Blocker | undefined {
  const body = bodyOf(parameter.parent)!;
  const all = steps.groups.flat();
  const needsInstance = remaining.length + all.length > 0;
  const canKeep =
    ts.isBlock(body) &&
    !parameter.modifiers &&
    (!isAsync || canAwait(body)) &&
    (remaining.length === 0 || all.length === 0);
  const leaked = all
    .flatMap(bindingsDeclaredBy)
    .flatMap(({ references }) => references.filter((node) => !all.some((step) => contains(step, node))));
  return (
    blockerAt('copied', needsInstance && !canKeep ? (remaining[0]?.parent ?? serverReference.node) : undefined) ??
    blockerAt('shared-variable', leaked[0]) ??
    immovableIn(all, undefined)
  );
}

/** An earlier reference that also passes the server elsewhere. Later set-up steps applied to the server there too. */
function forkBefore({ incoming }: ServerReference): ts.Node | undefined {
  return incoming
    .map(
      ({ from, reference }) =>
        from.outgoing.find((other) => other.reference !== reference)?.reference ?? forkBefore(from),
    )
    .find(Boolean);
}

export function rewriteBlockerOf(program: Program, uses: Uses, servers: readonly Value[]): Blocker | undefined {
  const { serverReference, steps, remaining, elsewhere, isAsync } = uses;
  const inPlace = serverReference.outgoing.filter((link) => !passesFactory(link));
  const isStuck = ({ to, reference }: Link): boolean =>
    (to !== undefined && to.kind !== 'local') || !canAwait(reference);
  const waits = isAsync && !['getter', 'built', 'local'].includes(serverReference.kind);
  const setsItUp = steps.groups.flat().length > (serverReference.kind === 'holder' ? 1 : 0);
  const common =
    blockerAt(
      'immovable',
      waits ? (inPlace.find(isStuck)?.reference ?? elsewhere.find((node) => !canAwait(node))) : undefined,
    ) ?? blockerAt('late-set-up', setsItUp && forkBefore(serverReference) ? steps.groups.flat().at(-1) : undefined);
  if (common) return common;

  switch (serverReference.kind) {
    case 'holder':
      return blockerOfHolder(program, uses, serverReference.holder, servers);
    case 'parameter':
      return blockerOfParameter(uses, serverReference.forwarded);
    case 'option':
      return blockerAt('copied', remaining[0]?.parent);
    case 'kept':
      return blockerAt(
        'copied',
        remaining.find((node) => program.inTest(node) || membersUsedBy(program, node)?.length !== 0)?.parent,
      );
    case 'getter': {
      // One call in a test cannot tell that the next would give another server.
      const [, again] = remaining.filter((node) => program.inTest(node));
      const user = remaining.find((node) => !program.inTest(node) && !isMadeForEffect(node));
      return blockerAt('copied', user?.parent ?? again);
    }
    default:
      return undefined;
  }
}
