// How long the results of a server with no SDK stay true, and for whom.
import { writeAt } from '../../../src/analysis/writes.js';
import { unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  comparedWith,
  fileOf,
  isAccess,
  isAssignment,
  isInvocation,
  keyOf,
  methodCall,
  ownerOf,
  squeezed,
  valueUnder,
} from '../../../src/engine/syntax/nodes.js';
import { callersOf, callsLeadingTo, laterFunctionsOf } from '../../../src/mcp/call-graph.js';
import type { Stability } from '../../../src/mcp/catalogue.js';
import { onlyReads } from '../../../src/mcp/only-reads.js';
import { conditionsOf, isInput, originsOf } from '../../../src/mcp/origins.js';
import type { Program } from '../../../src/mcp/program.js';
import { variesByCall } from '../../../src/mcp/purity.js';
import { mayBeGuarded } from '../../http/facts/exposure.js';
import { nodesReachedFrom, objectsIn } from './branches.js';
import { describedAs } from './description.js';
import { lastsOneRequest, requestCodeOf } from './handshake.js';
import { outgoingOf } from './outgoing.js';
import type { RawServer } from './servers.js';
import { requestPathsOf } from './request-paths.js';

/** Each result that may be kept, with the method that makes it and the members that matter. */
const RESULTS: readonly [method: string, source: string, keys: string[]][] = [
  ['server/discover', 'initialize', ['capabilities', 'serverInfo', 'instructions']],
  ['tools/list', 'tools/list', ['tools']],
  ['prompts/list', 'prompts/list', ['prompts']],
  ['resources/list', 'resources/list', ['resources']],
  ['resources/templates/list', 'resources/templates/list', ['resourceTemplates']],
];

/** A library's function, whose callers may not all be in the project. */
function isForOtherPackages({ project }: Program, fn: ts.Node): boolean {
  const { manifest } = project.packageOf(fileOf(fn));
  const declaration = ts.isClassLike(fn.parent) || ts.isVariableDeclaration(fn.parent) ? fn.parent : fn;
  const isExported = ts.getCombinedModifierFlags(declaration as ts.Declaration) & ts.ModifierFlags.Export;
  return isExported !== 0 && ('exports' in manifest || 'types' in manifest);
}

function stabilityOf(server: RawServer, code: readonly ts.Node[], keys: readonly string[]): Stability {
  const { program } = server;
  const requestCode = requestCodeOf(server);
  const { handlers, handshake } = requestPathsOf(server);
  const reached = nodesReachedFrom(program, code);
  const results = objectsIn(program, code).flatMap(({ node }) => keys.flatMap((key) => valueUnder(node, key) ?? []));
  if (results.length === 0) return 'changing';
  const isInBranch = (node: ts.Node): boolean => reached.includes(node);
  // With one result there is nothing to choose, whatever else the branch tests.
  const isChosen = new Set(results).size > keys.length;
  const choices = isChosen
    ? reached.filter((node) => results.includes(node) || ts.isReturnStatement(node)).flatMap(conditionsOf)
    : [];
  const { nodes, writes } = originsOf(program, [...results, ...choices.filter(isInBranch)], [], new Set());
  const isLate = (write: ts.Node): boolean => {
    const target = isAssignment(write) ? write.left : (methodCall(write)?.receiver ?? write);
    const changed = writeAt(program, target)?.target ?? target;
    const runsLate = (site: ts.Node): boolean =>
      handlers.has(site) ||
      handshake.has(site) ||
      requestCode.has(ownerOf(site)) ||
      laterFunctionsOf(program).has(ownerOf(site));
    return !lastsOneRequest(program, changed, requestCode) && [...callsLeadingTo(program, [write])].some(runsLate);
  };
  const asksAgain = (node: ts.Node): boolean =>
    isInvocation(node) &&
    (requestCode.has(ownerOf(node)) || isInBranch(node)) &&
    !program.flow.callees.has(node) &&
    !writeAt(program, node) &&
    (!onlyReads(program, node) || program.flow.valuesOf(node.expression).some(variesByCall));
  if (writes.some(isLate) || nodes.some(asksAgain)) return 'changing';
  const isHandedIn = (node: ts.Node): boolean =>
    ts.isParameter(node) && (callersOf(program, node.parent).length === 0 || isForOtherPackages(program, node.parent));
  return nodes.some((node) => isInput(program, node) || isHandedIn(node)) ? 'per-process' : 'fixed';
}

export function stabilitiesOf(server: RawServer): Map<string, Stability> {
  const changes = outgoingOf(server).filter(({ method }) => method.endsWith('list_changed'));
  return new Map(
    RESULTS.flatMap(([method, source, keys]): [string, Stability][] => {
      const code = server.branches.filter((branch) => branch.method === source).flatMap((branch) => branch.code);
      if (code.length === 0) return [];
      const isAnnounced = changes.some(
        (change) => change.method.includes(method.split('/')[0]!) || change.method.includes('$'),
      );
      const stability = isAnnounced ? 'changing' : stabilityOf(server, code, keys);
      // A server's name and capabilities stay the same when its lists change.
      return [[method, source === 'initialize' && stability === 'changing' ? 'per-process' : stability]];
    }),
  );
}

/** Servers that are written by hand also take a key from the URL, or go by the address. */
export const mayTellCallersApart = ({ program, place, nodes }: RawServer): boolean =>
  mayBeGuarded(program, place) ||
  nodes.some((node) => {
    const key = isAccess(node) ? keyOf(node) : undefined;
    const isOfRequest = (): boolean =>
      program.flow.valuesOf(node).some(({ kind, node: handler }) => kind === 'opaque' && handler);
    return (
      key === 'searchParams' ||
      key === 'remoteAddress' ||
      ((key === 'query' || key === 'ip') && isOfRequest() && !/\b(arguments|args)\b/.test(node.getText()))
    );
  });

/** The lists that go with the server's capabilities, and that it has no branch for. */
export function missingListsOf(server: RawServer): [method: string, key: string][] {
  const { program, branches } = server;
  const offered = describedAs(server, 'capabilities').flatMap((capabilities) =>
    program.flow.lineageOf(capabilities).flatMap(({ declared }) => [...declared]),
  );
  return RESULTS.filter(
    ([method]) => offered.includes(method.split('/')[0]!) && !branches.some((branch) => branch.method === method),
  ).map(([method, , [key]]) => [method, key!]);
}

/** The methods that the server answers, so that the helper can refuse the others. Undefined if it sends -32601 itself. */
export function knownMethodsOf({ nodes, branches, descriptions }: RawServer): string[] | undefined {
  if (nodes.some((node) => ts.isNumericLiteral(node) && node.text === '32601')) return undefined;
  const subjectOf = (label: ts.Node): string | ts.Node => {
    const subject = comparedWith(label);
    return subject ? squeezed(subject) : label.parent;
  };
  const subjects = descriptions.map(({ label }) => subjectOf(label));
  const methods = branches
    .filter(
      ({ method, label }) =>
        subjects.includes(subjectOf(label)) || /^(tools|prompts|resources|completion)\//.test(method),
    )
    .map(({ method }) => method);
  // The calls are then answered by a branch that takes whatever is left.
  if (methods.includes('tools/list') && !methods.includes('tools/call')) return undefined;
  return unique(methods).filter((method) => !/^(initialized?|ping|notifications\/.*)$/.test(method));
}
