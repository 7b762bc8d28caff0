// The state of the process that changes while it serves, and so gives another answer when it is read later.
import { Value } from '../../../../src/analysis/flow/cells.js';
import { assignedBy, stepsOfLocalWrite } from '../../../../src/analysis/local-writes.js';
import { memosOf, possibleMemoAt, type Memo } from '../../../../src/analysis/memoization.js';
import { startsOf } from '../../../../src/analysis/sources.js';
import { writeAt, writesTo, type Write } from '../../../../src/analysis/writes.js';
import { closure, getOrCreate, memoize } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  contains,
  descendants,
  isAccess,
  isArgument,
  isAssignment,
  isEmptying,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  parametersOf,
  squeezed,
  unwrap,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import {
  callersOf,
  callsLeadingTo,
  deepReachOf,
  eagerNodesOf,
  laterFunctionsOf,
} from '../../../../src/mcp/call-graph.js';
import type { Program } from '../../../../src/mcp/program.js';
import { chainRootsOf, isCalledFromOutside, isPassedOn } from '../../facts/member-chains.js';
import { routesOf } from '../../facts/routes.js';
import { insertionAt } from '../../facts/session-signs.js';

/** An object, or the call that made one which the flow analysis does not see. */
export type Identity = Value | ts.Node;

const OBJECTS = ['object', 'list', 'map', 'instance', 'class', 'function', 'module'];

export function identitiesOf(program: Program, node: ts.Node): Identity[] {
  const objects = program.flow
    .valuesOf(node)
    .filter(
      ({ kind, node: made }) => OBJECTS.includes(kind) && !(made && (ts.isTypeNode(made) || program.inTest(made))),
    );
  const isOfSdk = program.withRole(node, 'mcp-server', 'server', 'transport').length > 0;
  return objects.length > 0 || isOfSdk ? objects : chainRootsOf(program)(node);
}

const startUpCodeOf = memoize((program: Program): Set<ts.Node> => {
  const listens = program.invocations.filter((call) => /(^serve|\.listen)$/.test(call.expression.getText()));
  const routes = routesOf(program).filter(({ handlers, path }) => handlers.length > 0 && path?.startsWith('/'));
  return new Set([...callsLeadingTo(program, [...listens, ...routes.map(({ call }) => call)])].map(ownerOf));
});

/** A function that sets up the routes, or listens, belongs to the start of the process, whoever calls it. */
export const isStartUp = (program: Program, fn: ts.Node): boolean => startUpCodeOf(program).has(fn);

const servingCodeOf = memoize((program: Program): Set<ts.Node> => {
  const decorated = program.nodes.filter((node) => ts.isMethodDeclaration(node) && ts.getDecorators(node));
  // A route that is given as a member of some options is handed to nobody, as far as the flow analysis sees.
  const uncalled = program.nodes.filter(
    (node) =>
      bodyOf(node) &&
      ts.isObjectLiteralExpression(ts.isMethodDeclaration(node) ? node.parent : (node.parent.parent ?? node)) &&
      !program.inTest(node) &&
      callersOf(program, node).length === 0,
  );
  const roots = [...laterFunctionsOf(program), ...decorated, ...uncalled];
  return deepReachOf(
    program,
    roots.filter((fn) => !isStartUp(program, fn)),
  );
});

/** Whether the later code does the same whether or not this call filled the cache. A one-time token fails this test. */
function isTransparent(program: Program, { cache, guard, filling }: Memo): boolean {
  const fn = ownerOf(guard);
  const nodes = filling.flatMap((part) => descendants(part, true));
  const isOfFilling = (name: ts.Node): boolean =>
    bindingOf(name)?.declarations.some((declaration) => nodes.includes(declaration)) ?? false;
  const tested = descendants(guard).filter(isUseOfBinding).map(squeezed);
  const stored = nodes.flatMap((node) => insertionAt(node)?.value ?? (isAssignment(node) ? node.right : []));
  const givesEntry = (result: ts.Node): boolean =>
    squeezed(result).includes(squeezed(cache)) ||
    (isUseOfBinding(unwrap(result)) && [...tested, ...stored.map(squeezed)].includes(squeezed(unwrap(result))));
  const choice = ts.isIfStatement(guard.parent) ? [...descendants(guard.parent, true), ...nodes] : [];
  return (
    !(guard.parent as ts.IfStatement).elseStatement &&
    choice.filter(ts.isReturnStatement).every(({ expression }) => !expression || givesEntry(expression)) &&
    !descendants(guard.parent, true).some((node) => ts.isThrowStatement(node) && !nodes.includes(node)) &&
    nodes.filter(isUseOfBinding).every((name) => {
      if (isOfFilling(name)) return true;
      const isLocal = bindingOf(name)!.declarations.some((declaration) => ownerOf(declaration) === fn);
      const tellsCaller = isLocal && isWritten(name) && !tested.includes(squeezed(name));
      return !tellsCaller && program.withRole(name, 'mcp-server', 'server', 'transport').length === 0;
    })
  );
}

/** Whether a framework calls the function with a request, or such a function calls it. */
export function isPerRequest(program: Program, fn: ts.Node): boolean {
  const callers = closure([fn], (inner) => callersOf(program, inner).map(ownerOf));
  return [...callers].some(
    (caller) =>
      bodyOf(caller) &&
      parametersOf(caller).length > 0 &&
      isCalledFromOutside(program, caller) &&
      !isStartUp(program, caller),
  );
}

/** A cache that is filled once for the whole process, and stays so. */
export function isCacheOfProcess(program: Program, memo: Memo): boolean {
  const isOfProcess =
    bindingOf(memo.cache)?.declarations.every((declaration) => !isPerRequest(program, ownerOf(declaration))) ?? true;
  const isEmptied = writesTo(program, memo.cache).some((site) => /^(delete|clear)$/.test(methodCall(site)?.name ?? ''));
  return isOfProcess && !isEmptied && isTransparent(program, memo);
}

/** Whether a write only fills a cache that was empty. */
export function fillsCache(program: Program, site: ts.Node): boolean {
  const filled = methodCall(site)?.name === 'set' ? methodCall(site)!.receiver : assignedBy(site);
  const memos = [...memosOf(program)(ownerOf(site))];
  for (let outer = site; outer.parent && !ts.isFunctionLike(outer); outer = outer.parent)
    memos.push(...[possibleMemoAt(outer) ?? []].flat());
  return memos.some(
    (memo) =>
      filled !== undefined &&
      squeezed(memo.cache) === squeezed(filled) &&
      memo.filling.some((part) => contains(part, site)) &&
      isTransparent(program, memo),
  );
}

const isChange = (program: Program, site: ts.Node): boolean =>
  servingCodeOf(program).has(ownerOf(site)) &&
  methodCall(site)?.name !== 'sort' &&
  !stepsOfLocalWrite(program, site) &&
  !fillsCache(program, site);

const isEnvironment = (node: ts.Node): boolean => squeezed(node) === 'process.env';
const ENVIRONMENT = new Value('object');

const changesByObject = memoize((program: Program): Map<Identity, Write[]> => {
  const found = new Map<Identity, Write[]>();
  for (const node of [...servingCodeOf(program)].flatMap(eagerNodesOf)) {
    const write = writeAt(program, node);
    if (!write || !isChange(program, write.site)) continue;
    for (const object of isEnvironment(write.target) ? [ENVIRONMENT] : identitiesOf(program, write.target))
      getOrCreate(found, object, () => []).push(write);
  }
  return found;
});

export const isChangedWhileServing = (program: Program, made: Identity): boolean => changesByObject(program).has(made);

/** The declarations of a variable, in whichever file it is imported from. */
function declarationsOf(program: Program, node: ts.Node): ts.Node[] {
  const own = isUseOfBinding(node) ? bindingOf(node)!.declarations : [];
  const isImported = isAccess(node)
    ? program.flow.valuesOf(node.expression).some(({ kind }) => kind === 'module')
    : own.some((declaration) => ts.findAncestor(declaration, ts.isImportDeclaration));
  return (isImported ? startsOf(program, node, ts.isVariableDeclaration) : own).filter(ts.isVariableDeclaration);
}

export interface Reading {
  /** The variable that is read, or the expression that looks into an object. */
  node: ts.Node;
  /** The writes that can change the answer. */
  changes: ts.Node[];
}

/**
 * What a name or a member reads of the state that changes. To hand an object on is not to read it. `isOwn` tells the
 * variables and objects that do not outlive the request.
 */
export function readingAt(program: Program, node: ts.Node, isOwn: (made: Identity) => boolean): Reading | undefined {
  if (ts.isBindingElement(node)) {
    const key = node.dotDotDotToken || ts.isArrayBindingPattern(node.parent) ? undefined : keyOf(node);
    const changes = writesSeenBy(
      program,
      identitiesOf(program, node.parent).filter((made) => !isOwn(made)),
      key,
    );
    return changes.length > 0 ? { node, changes: changes.map(({ site }) => site) } : undefined;
  }
  const isThis = node.kind === ts.SyntaxKind.ThisKeyword;
  if (!(isUseOfBinding(node) || isAccess(node) || isThis || ts.isCallExpression(node)) || isWritten(node))
    return undefined;
  const reassignments = declarationsOf(program, node)
    .filter((declaration) => !isOwn(declaration))
    .flatMap((declaration) => bindingOf((declaration as ts.VariableDeclaration).name)?.references ?? [])
    .filter(isWritten)
    .map((name) => outermost(name).parent)
    .filter((site) => isChange(program, site));
  if (!reassignments.every(isEmptying)) return { node, changes: reassignments };

  const { parent } = outermost(node);
  const access = accessOn(node);
  if (access ? isWritten(access) || writeAt(program, access.parent) : !isLookedInto(program, node)) return undefined;
  const objects = isEnvironment(node) ? [ENVIRONMENT] : identitiesOf(program, node).filter((made) => !isOwn(made));
  // What a method of the project reads is seen inside it.
  const isOwnMethod = access && program.flow.functionsOf(access).length > 0;
  const changes = writesSeenBy(program, objects, access && keyOf(access))
    .filter(({ key }) => key !== undefined || !isOwnMethod)
    .map(({ site }) => site);
  return changes.length > 0 ? { node: access ?? (ts.isExpression(parent) ? parent : node), changes } : undefined;
}

/** The changes that a read of one member can see. With no key, any member is read. */
function writesSeenBy(program: Program, objects: readonly Identity[], key: string | undefined): Write[] {
  const writes = objects
    .flatMap((object) => changesByObject(program).get(object) ?? [])
    .filter((write) => key === undefined || write.key === undefined || write.key === key);
  return writes.every(({ site }) => isEmptying(site)) ? [] : writes;
}

/** Whether an object is spread, iterated, searched, or given to code outside the project. */
function isLookedInto(program: Program, node: ts.Node): boolean {
  const { parent } = outermost(node);
  return (
    ts.isSpreadElement(parent) ||
    ts.isSpreadAssignment(parent) ||
    ts.isTemplateSpan(parent) ||
    ts.isForOfStatement(parent) ||
    ts.isForInStatement(parent) ||
    (ts.isBinaryExpression(parent) && parent.operatorToken.kind === ts.SyntaxKind.InKeyword) ||
    (isArgument(node) && !isPassedOn(program, node) && !writeAt(program, parent))
  );
}
