// How the code that builds a connection's server can become a factory, or what keeps it from that.
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  contains,
  fileOf,
  inTypeScript,
  isWritten,
  keyOf,
  ownerOf,
  squeezed,
  unwrap,
  type Access,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { deepReachOf } from '../../../src/mcp/call-graph.js';
import { bindingsDeclaredBy, loadsTwoCopies } from '../../../src/mcp/lifting.js';
import { isInLogCall } from '../../../src/mcp/logging.js';
import type { Program } from '../../../src/mcp/program.js';
import { constructionsOf, type Connection } from '../../../src/mcp/serving.js';
import { needsListensNear } from '../../questions/facts/needs.js';
import { harmfulCloseHookOf } from './close-hooks.js';
import { routeTo, type Route } from './handover.js';
import { baseOf, fieldsSetBy, holderOf, typeOf, type Holder } from './holder.js';
import { isServedElsewhere, laterUsesOf, memberUsesOf, setsUp, type LaterUses } from './later-uses.js';
import { LaterWrites } from './later-writes.js';
import { immovableIn, isEnvironmentRead, isShortCall, meansTheSameAt, widenedIn } from './movable.js';
import { Obstacle, obstacleAt } from './obstacle.js';
import { Rerun } from './rerun.js';
import { singletonIn, type Singleton } from './singleton.js';
import { backgroundCodeOf, clientCodeOf, codeAfter, codeBefore, siblingsOf, statementOf } from './start-up.js';
import { stepsOf, type Steps } from './steps.js';
import { plainTransport, transportHooksOf } from './transport.js';

export interface Build extends LaterUses, Omit<Steps, 'timeline'> {
  /** The expression that is connected, or handed over to be, and the call that it is in. */
  server: ts.Expression;
  call: ts.CallExpression;
  route: Route | undefined;
  /** The calls that set the server up in the function that is passed it, and connects it. */
  lastSteps: ts.ExpressionStatement[];
  /** Undefined when `server` builds it. */
  holder: Holder | undefined;
  /** Whether the holder's value is the whole build, and can be written again at `call`. */
  isOneExpression: boolean;
  /** Whether other code reads the holder, and so each build has to assign it. */
  isAssigned: boolean;
  /** How many servers are built at start-up: none if nobody can tell, two if a later build would differ. */
  prebuilt: 0 | 1 | 2;
  /** Whether the holder stays, with the server that is built at start-up. */
  keepsHolder: boolean;
  singleton: Singleton | undefined;
  isServedElsewhere: boolean;
  /** The settings that were checked before, and need a `!` inside a function. */
  checkedSettings: ts.Node[];
}

const NO_STEPS: Steps = { timeline: [], groups: [], hoisted: [] };

function overrideIn(program: Program, { receiver, call }: Connection, uses: readonly Access[]): ts.Node | undefined {
  const isOwn = program.flow
    .lineageOf(receiver)
    .some(({ declared, node }) => declared.has('connect') && !program.inTest(node!));
  const isThis = [ts.SyntaxKind.ThisKeyword, ts.SyntaxKind.SuperKeyword].includes(unwrap(receiver).kind);
  return isOwn || isThis ? call : uses.find((use) => isWritten(use) && /^(connect|close)$/.test(keyOf(use)!))?.parent;
}

/** The variables that the steps declare, where other code uses them. */
function leakedBy({ groups }: Steps, holder: Holder): ts.Node[] {
  return groups.flatMap((group) =>
    group
      .flatMap(bindingsDeclaredBy)
      .filter(
        ({ references }) =>
          !references.includes(holder.use as ts.Identifier) &&
          !references.some((node) => holder.references.includes(node)),
      )
      .flatMap(({ references }) => references.filter((node) => !group.some((step) => contains(step, node)))),
  );
}

/** Whether the first block's function can be called from `call`, and so can those of the other blocks. */
function isInReach({ groups }: Steps, holder: Holder, call: ts.Node): boolean {
  return groups.every(([first]) => {
    const block = first!.parent;
    if (holder.owner) return contains(block, call) || ownerOf(first!) === block.parent;
    return contains(block, call) || (ts.isSourceFile(block) && ts.isExternalModule(block));
  });
}

/** `isShared` says that the call goes on connecting other transports. */
export function buildOf(program: Program, connection: Connection, isShared: boolean): Build | Obstacle {
  const { servers } = connection;
  const uses = memberUsesOf(program, servers);
  const refusal =
    obstacleAt('listens', needsListensNear(program, connection.call) ? connection.call : undefined) ??
    obstacleAt('two-copies', loadsTwoCopies(program, fileOf(connection.call)) ? connection.call : undefined) ??
    obstacleAt('overridden', overrideIn(program, connection, uses));
  if (refusal) return refusal;

  const route = isShared ? undefined : routeTo(program, connection.receiver);
  const { call, server } = route ?? { call: connection.call, server: connection.receiver };
  const isPassedToo = route?.replacesServer === false;
  const trial = new Rerun(program);
  trial.run(server);
  const isBuiltInPlace = servers.some((value) => trial.makes(value));
  const holder = isBuiltInPlace ? undefined : holderOf(program, server);
  if (!isBuiltInPlace && !holder) return new Obstacle('untraced', server);
  const steps = holder ? stepsOf(program, holder, call, uses.filter(setsUp)) : NO_STEPS;
  const all = steps.groups.flat();

  const singleton = holder && singletonIn(program, holder.value);
  const run = new Rerun(
    program,
    new Set([...steps.hoisted, ...(singleton ? [singleton.guard] : [])]),
    holder?.references,
  );
  const writes = new LaterWrites(program, run);
  if (singleton) writes.noteReads(run.run(singleton.construction));
  if (holder && ts.isPropertyDeclaration(holder.source)) writes.noteReads(run.run(holder.value));
  for (const statement of steps.timeline) {
    const write = all.includes(statement) ? writes.noteReads(run.run(statement)) : writes.firstIn([statement], true);
    if (write) return new Obstacle('state-changes', write);
  }
  writes.noteReads(run.run(server));
  const inCallees = route ? codeBefore(program, connection.call, call) : [];
  const lastSteps = inCallees
    .filter(isShortCall)
    .filter((step) => step.parent === statementOf(connection.call).parent && isPassedTo(step, connection.receiver));
  for (const step of lastSteps) writes.noteReads(run.run(step));

  const built = servers.filter((value) => run.makes(value));
  const problem =
    obstacleAt('cached', run.memoHolding(servers)?.cache) ??
    obstacleAt('untraced', built.length === 0 ? server : undefined) ??
    obstacleAt('side-effect', run.firstWith('once')) ??
    obstacleAt('close-hook', harmfulCloseHookOf(program, built, uses, run));
  if (problem) return problem;

  const isDirect = (closing: Access): boolean =>
    !route &&
    (holder?.references.includes(baseOf(closing.expression)) ?? false) &&
    squeezed(unwrap(closing.expression)) === squeezed(unwrap(server)) &&
    contains(
      holder!.owner ??
        statementOf(
          fileOf(holder!.declaration!) === fileOf(call) ? holder!.declaration! : call.getSourceFile().statements[0]!,
        ).parent,
      closing,
    ) &&
    fileOf(closing) === fileOf(call);
  const later = laterUsesOf(
    program,
    { ...connection, servers: built },
    holder,
    run,
    isDirect,
    isPassedToo ? route.handovers.map(({ parameter }) => parameter.name) : [],
  );
  if (later instanceof Obstacle) return later;

  const readers = (holder?.references ?? []).filter(
    (node) => !all.some((step) => contains(step, node)) && !later.closings.some((closing) => contains(closing, node)),
  );
  const leaked = holder ? leakedBy(steps, holder) : [];
  const isTested = all.some(
    (step) =>
      fileOf(step) !== fileOf(call) &&
      program.graph.sources.some(
        ({ fileName }) =>
          program.graph.isTest(fileName) &&
          program.graph.reach(fileName).has(fileOf(step)) &&
          !program.graph.reach(fileName).has(fileOf(call)),
      ),
  );
  const hooks = deepReachOf(
    program,
    transportHooksOf(program, connection).flatMap((hook) => program.flow.functionsOf(hook)),
  );
  // A hook sees `initialize` before the SDK has replaced the server that answered a probe.
  const readInHook = readers.find((node) => hooks.has(ownerOf(node)) && !isInLogCall(node));
  if (readInHook) return new Obstacle('copied', readInHook.parent);
  const background = backgroundCodeOf(program, call);
  const isReadEarly = (node: ts.Node): boolean =>
    !run.nodes.has(node) &&
    !ts.findAncestor(node, ts.isTypeNode) &&
    (!clientCodeOf(program).has(ownerOf(node)) || background.has(ownerOf(node)));
  const isDeclaredApart = holder !== undefined && holder.source !== holder.declaration;
  const isNeededAtStart =
    (holder?.isPublic ?? false) ||
    isTested ||
    [...readers, ...leaked].some(isReadEarly) ||
    (isDeclaredApart && !holder.owner);
  const change =
    writes.firstIn(
      [
        ...inCallees.filter((statement) => !lastSteps.some((step) => step === statement)),
        ...codeAfter(program, connection.call),
      ],
      true,
    ) ??
    writes.firstIn(
      [...background].filter((fn) => !clientCodeOf(program).has(fn)),
      false,
    );
  const isEarly =
    change !== undefined ||
    run.effect !== 'timeless' ||
    isNeededAtStart ||
    (isShared && holder !== undefined) ||
    isPassedToo;
  const isAssigned =
    readers.length > 0 ||
    leaked.length > 0 ||
    isNeededAtStart ||
    isDeclaredApart ||
    holder?.owner !== undefined ||
    (steps.groups.length > 1 && (isEarly || !canPassOn(program, steps, holder!)));
  if (change && (isAssigned || isPassedToo || run.effect === 'observable'))
    return new Obstacle('state-changes', change);

  const hasConstruction = (code: ts.Node): boolean =>
    built.flatMap((value) => constructionsOf(program, value)).some((made) => contains(code, made));
  const isOneExpression =
    !holder ||
    (all.length === 1 &&
      all[0] === statementOf(holder.source) &&
      (ts.isExpressionStatement(holder.source.parent) ||
        (ts.isVariableStatement(all[0]) && all[0].declarationList.declarations.length === 1)) &&
      !hasConstruction(holder.value) &&
      meansTheSameAt(holder.value, call));
  const prebuilt = change ? 2 : isEarly || (isAssigned && (isOneExpression || steps.groups.length > 1)) ? 1 : 0;
  const moved = isOneExpression ? [[holder?.value ?? server]] : steps.groups;
  const widened = moved.flatMap(widenedIn);
  const obstacle =
    obstacleAt(
      'narrowed',
      widened.find((node) => !isEnvironmentRead(node)),
    ) ??
    obstacleAt('immovable', prebuilt > 0 && ownerOf(statementOf(call)) !== ownerOf(call) ? call : undefined) ??
    (isOneExpression || !holder ? undefined : liftObstacleOf(steps, holder, call, isAssigned, readers, leaked));
  return (
    obstacle ?? {
      ...later,
      ...steps,
      server,
      call,
      route,
      lastSteps,
      holder,
      isOneExpression,
      isAssigned,
      prebuilt,
      keepsHolder:
        isAssigned ||
        (prebuilt > 0 &&
          holder !== undefined &&
          (isShared || isPassedToo || !isJustBefore(program, connection, all.at(-1)!, call))),
      singleton,
      checkedSettings: widened,
      isServedElsewhere: isServedElsewhere(program, connection),
    }
  );
}

/** A block's steps gather at the last of them, so nothing before that may need the holder. */
function usedTooEarly({ groups: [first] }: Steps, holder: Holder, readers: readonly ts.Node[]): ts.Node | undefined {
  const last = first?.at(-1);
  const inInitializer = (node: ts.Node): boolean =>
    ts.isPropertyDeclaration(
      ts.findAncestor(node, (outer) => ts.isFunctionLike(outer) || ts.isClassElement(outer)) ?? node,
    );
  return readers.find(
    (node) =>
      (holder.owner && inInitializer(node)) ||
      (last &&
        ownerOf(node) === ownerOf(last) &&
        contains(last.parent, node) &&
        node.end <= last.pos &&
        !ts.isExportSpecifier(node.parent) &&
        !ts.findAncestor(node, ts.isTypeNode)),
  );
}

/** Whether the later blocks can get the server as a parameter, and drop the import of it. */
function canPassOn(program: Program, { groups: [first] }: Steps, holder: Holder): boolean {
  const { statements } = holder.source.getSourceFile();
  const value = unwrap(holder.value);
  return (
    ts.isNewExpression(value) &&
    program.sdkNameOf(value.expression) !== undefined &&
    (fileOf(holder.source) === fileOf(holder.use) ||
      statements.every((statement) => first!.includes(statement) || !ts.isExpressionStatement(statement)))
  );
}

function liftObstacleOf(
  steps: Steps,
  holder: Holder,
  call: ts.Node,
  isAssigned: boolean,
  readers: readonly ts.Node[],
  leaked: readonly ts.Node[],
): Obstacle | undefined {
  const all = steps.groups.flat();
  const { declaration, source, owner } = holder;
  const isPlainVariable =
    declaration &&
    ts.isVariableDeclaration(declaration) &&
    ts.isIdentifier(declaration.name) &&
    (declaration.parent as ts.VariableDeclarationList).declarations.length === 1;
  const needsType = inTypeScript(source) && isAssigned && (source === declaration || owner !== undefined);
  const untyped = fieldsSetBy(all).find(
    (field) => inTypeScript(field) && field !== declaration && !field.type && !field.initializer,
  );
  const isStuck =
    !(ts.isPropertyDeclaration(source) || all.some((step) => contains(step, source))) ||
    !isInReach(steps, holder, call) ||
    (needsType && typeOf(holder) === undefined) ||
    (!owner && !isPlainVariable && (isAssigned || fileOf(source) !== fileOf(call)));
  return (
    obstacleAt('shared-variable', leaked[0]) ??
    immovableIn(all, declaration?.parent.parent) ??
    obstacleAt('immovable', isStuck ? source : (untyped ?? usedTooEarly(steps, holder, readers)))
  );
}

/** Whether nothing but the making of a transport comes between a step and a call. */
function isJustBefore(program: Program, connection: Connection, step: ts.Statement, call: ts.Node): boolean {
  const statement = statementOf(call);
  const transport = plainTransport(program, connection)?.statement;
  const between = siblingsOf(step).filter(({ pos, end }) => pos >= step.end && end <= statement.pos);
  return step.parent === statement.parent && between.every((sibling) => sibling === transport);
}

const isPassedTo = (step: ts.Statement, server: ts.Node): boolean =>
  bindingOf(unwrap(server))?.references.some((reference) => contains(step, reference)) ?? false;
