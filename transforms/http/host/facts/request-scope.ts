// What ends with an HTTP request, and so would be gone when a suspended handler goes on.
import { assignedBy, stepsOfLocalWrite } from '../../../../src/analysis/local-writes.js';
import { writeAt } from '../../../../src/analysis/writes.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  descendants,
  isAccess,
  isArgument,
  isAssignment,
  isInvocation,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  parametersOf,
  rootOf,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf, eagerNodesOf, isAwaited, isDiscarded, isMadeForEffect } from '../../../../src/mcp/call-graph.js';
import { startUpOf } from '../../../../src/mcp/constants.js';
import { isDecided } from '../../../../src/mcp/decisions.js';
import { isInLogCall } from '../../../../src/mcp/logging.js';
import type { Program } from '../../../../src/mcp/program.js';
import { hasRole } from '../../../../src/mcp/sdk/roles.js';
import { callCodeOf, isFrameworkParameter, nodesRunFrom, type Ending } from './call-code.js';
import {
  TELEMETRY_PACKAGE,
  calleeNameOf,
  goesOutside,
  isOfPackage,
  isOnRequestOrResponse,
  readsOrChecks,
  writesRecord,
} from './host-calls.js';
import { accumulates } from './metering.js';
import type { ServedHost } from './served-hosts.js';

/** A list of the transports or the servers that are open. */
const listsServersOrTransports = (program: Program, list: ts.Node): boolean =>
  program.flow
    .lineageOf(list)
    .flatMap(({ contents }) => [...contents.values])
    .flatMap((entry) => [entry, ...entry.contents.values])
    .some((entry) => hasRole(entry, 'transport', 'server', 'mcp-server'));

/** An object from around a callback that other code is given too, as through an `AsyncLocalStorage`. */
function isHandedOn(target: ts.Node): boolean {
  const { declarations = [], references = [] } = bindingOf(rootOf(target)) ?? {};
  return (
    declarations.some((declaration) => ownerOf(declaration) !== ownerOf(target)) &&
    references.some((use) => !isAccess(outermost(use).parent) && !isInLogCall(use))
  );
}

/** Whether a step may take something away from code that still runs. */
function releases(program: Program, node: ts.Node): boolean {
  if (accumulates(program, node)) return false;
  const target = writeAt(program, assignedBy(node) ?? node)?.target;
  if (isAssignment(node) || ts.isDeleteExpression(node) || (target && isInvocation(node))) {
    const isPrivate = stepsOfLocalWrite(program, node) && !(target && isHandedOn(target));
    if (isPrivate || (target && listsServersOrTransports(program, target))) return false;
    if (!isAssignment(node)) return ts.isDeleteExpression(node) || !/^(set|add|assign)$/.test(methodCall(node)!.name);
    return /^(true|false|null|undefined|['"]|\[\])/.test(node.right.getText());
  }
  if (!isInvocation(node) || !goesOutside(program, node)) return false;
  // Nothing uses the answer to a release, unless it is a promise that is passed on.
  const { parent } = outermost(isAwaited(node) ? outermost(node).parent : node);
  const isPassedOn = ts.isArrowFunction(parent) || ts.isReturnStatement(parent) || ts.isArrayLiteralExpression(parent);
  if (!isMadeForEffect(node) && !isPassedOn && !(ts.isBinaryExpression(parent) && isDiscarded(parent))) return false;
  return (
    !readsOrChecks(node) &&
    !isOfPackage(program, node, TELEMETRY_PACKAGE) &&
    !writesRecord(node) &&
    !/^write(File)?/.test(calleeNameOf(node))
  );
}

function isRelease(program: Program, { nodes }: Ending): boolean {
  const [only] = nodes;
  // `res.on('close', release)`, where that function is another package's.
  if (nodes.length === 1 && isArgument(only!)) return true;
  return nodesRunFrom(program, nodes).some((node) => releases(program, node) && !isDecided(node, 'safe-to-suspend'));
}

/** Another package runs the rest of the request in a callback, as a transaction does, and then cleans up. */
function wrapsRestOfRequest(program: Program, call: ts.Node, handovers: readonly ts.Node[]): boolean {
  if (!ts.isCallExpression(call) || !goesOutside(program, call) || isOfPackage(program, call, TELEMETRY_PACKAGE))
    return false;
  const passesOn = (given: ts.Node): boolean =>
    program.flow.functionsOf(given).some((fn) => handovers.some((step) => ownerOf(step) === fn)) ||
    (isNext(program, given) && !isOfPackage(program, call, /parser|cors|auth|passport|express|helmet/));
  return call.arguments.some(passesOn);
}

const positionOf = (program: Program, name: ts.Node): number => {
  const parameter = bindingOf(name)?.declarations.find(ts.isParameter);
  return parameter && isFrameworkParameter(program, name) ? parametersOf(parameter.parent).indexOf(parameter) : -1;
};

const isNext = (program: Program, name: ts.Node): boolean => positionOf(program, name) === 2;

const isOnStorage = ({ flow }: Program, call: ts.Node): boolean =>
  /^(run|enterWith)$/.test(methodCall(call)?.name ?? '') &&
  flow.valuesOf(methodCall(call)!.access).some(({ kind }) => kind === 'builtin');

/** The response is put where handlers find it: in an `AsyncLocalStorage`, or in the server that is built for it. */
function sharesResponse(program: Program, call: ts.Node, owners: ReadonlySet<ts.Node>): boolean {
  if (!isInvocation(call)) return false;
  const isOfRoute = (name: ts.Node): boolean => {
    const fn = bindingOf(name)!.declarations[0]!.parent;
    return owners.has(fn) || program.flow.handedOut.has(fn);
  };
  const isStore = isOnStorage(program, call);
  const builds = startUpOf(program).has(call) && calleesOf(program, [call]).length > 0;
  const given = isStore ? call.arguments?.slice(0, 1) : builds ? call.arguments : [];
  return (given ?? [])
    .flatMap((value) => descendants(value, true))
    .some((part) => positionOf(program, part) === 1 && !isAccess(part.parent) && isOfRoute(part));
}

/** The signal of the HTTP request, as opposed to that of the call. */
function isSignalOfRequest(program: Program, node: ts.Node, running: ReadonlySet<ts.Node>): boolean {
  if (!isAccess(node) || keyOf(node) !== 'signal') return false;
  if (keyOf(node.expression) === 'req' && program.withRole(rootOf(node), 'context').length > 0) return true;
  return running.has(node) && isOnRequestOrResponse(program, node.expression) && !isForRequest(node);
}

/** It is only passed on with the request itself. */
const isForRequest = (signal: ts.Node): boolean =>
  ts.findAncestor(signal, (outer) => ts.isNewExpression(outer) && outer.expression.getText() === 'Request') !==
  undefined;

const isScopedByNest = (program: Program, node: ts.Node): boolean =>
  isAccess(node) &&
  keyOf(node) === 'REQUEST' &&
  program.flow.valuesOf(node).some(({ module }) => module?.startsWith('@nestjs/'));

const isDisposed = (node: ts.Node): boolean =>
  ts.isVariableDeclarationList(node) && (node.flags & ts.NodeFlags.Using) !== 0;

/** The places that tie something to the HTTP request. `isDead` is true of the code that no new client reaches. */
export function requestScopesOf(host: ServedHost, isDead: (node: ts.Node) => boolean): ts.Node[] {
  const { program } = host;
  const { nodes, steps, handovers, endings } = callCodeOf(host);
  const factories = host.entries.flatMap(({ served }) => program.flow.functionsOf(served));
  const running = new Set([...nodesRunFrom(program, nodes, steps), ...factories.flatMap(eagerNodesOf)]);
  const owners = new Set(handovers.map(ownerOf));
  const found = [
    ...endings.filter((ending) => isRelease(program, ending)).map(({ at }) => at),
    ...[...running].filter(
      (node) =>
        wrapsRestOfRequest(program, node, handovers) ||
        ((!steps.has(node) || isOnStorage(program, node)) && sharesResponse(program, node, owners)) ||
        (isDisposed(node) && owners.has(ownerOf(node))),
    ),
    ...host.nodes.filter((node) => isSignalOfRequest(program, node, running) || isScopedByNest(program, node)),
  ];
  return [...new Set(found)].filter((node) => !isDead(node) && !isDecided(node, 'safe-to-suspend'));
}
