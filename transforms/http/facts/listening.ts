// How a host keeps its clients' subscriptions, and which of its announcements a new client's listen would miss.
import type { Cell } from '../../../src/analysis/flow/cells.js';
import { feedersOf } from '../../../src/analysis/sources.js';
import { writeAt } from '../../../src/analysis/writes.js';
import { closure } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  descendants,
  isAccess,
  isAssignment,
  isInvocation,
  isWritten,
  keyOf,
  methodCall,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { announcersOf, codeOfHandlers, isChangeCall, onlyGatesAnnouncing } from '../../../src/mcp/announcements.js';
import { calleesOf } from '../../../src/mcp/call-graph.js';
import { SUBSCRIBING } from '../../../src/mcp/hooks.js';
import { isInLogCall } from '../../../src/mcp/logging.js';
import { onlyReads } from '../../../src/mcp/only-reads.js';
import { changesProcess } from '../../../src/mcp/process-state.js';
import type { Program, SdkCall } from '../../../src/mcp/program.js';
import { Region } from '../../../src/mcp/region.js';
import { serversIn, type Entry } from '../../../src/mcp/serving.js';
import type { State } from '../sessions/facts/session-state.js';
import { setUpAt, type Host } from './endpoints.js';
import { sessionSignsOf } from './session-signs.js';

/** `copied`: each server has a list of its own, and subscribing does no more than add to it. `shared`: the process has one. */
function subscriptionsOf(program: Program, near: ts.Node, setUp: Region): 'copied' | 'shared' | undefined {
  const code = new Set(codeOfHandlers(program, near, 'resources/subscribe'));
  const nodes = [...code].filter((node) => !isInLogCall(node));
  if (nodes.some((node) => changesProcess(program, node, setUp, code))) return 'shared';
  const isListKeeping = (call: ts.CallExpression | ts.NewExpression): boolean =>
    calleesOf(program, [call]).length > 0 ||
    writeAt(program, call) !== undefined ||
    onlyReads(program, call) ||
    ts.isThrowStatement(call.parent) ||
    methodCall(call)?.name === 'sendLoggingMessage';
  const writes = nodes.some((node) => writeAt(program, node) ?? (ts.isIdentifier(node) && isWritten(node)));
  return writes && nodes.filter(isInvocation).every(isListKeeping) ? 'copied' : undefined;
}

export const subscriptionsAt = (program: Program, entry: Entry): ReturnType<typeof subscriptionsOf> =>
  subscriptionsOf(program, entry.call, setUpAt(program, entry));

/** State that only requests of the old protocol change, and that no result of a new client depends on. */
export function isOfOldMethods(host: Host, setUp: Region, { node: declaration, form, uses }: State): boolean {
  const { program } = host;
  if (form !== 'held') return false;
  const outside = (...methods: string[]): ts.Node[] => {
    const code = new Set(codeOfHandlers(program, declaration, ...methods));
    return uses.filter((use) => !code.has(use));
  };
  const changes = (use: ts.Node): boolean =>
    [use, use.parent, use.parent.parent].some((node) => writeAt(program, node) ?? isWritten(node));
  // A client that never sets a log level finds it as it starts.
  const beyondSettings = outside('logging/setLevel', 'ping');
  if (beyondSettings.length < uses.length && !beyondSettings.some(changes)) return true;
  const beyondSubscribing = outside(...SUBSCRIBING);
  if (beyondSubscribing.length === 0) return true;
  return (
    beyondSubscribing.length < uses.length &&
    subscriptionsOf(program, declaration, setUp) === 'copied' &&
    beyondSubscribing.every((use) => !changes(use) && onlyGatesAnnouncing(program, use))
  );
}

/** Changes that are sent to the servers in a store of sessions, or to the latest one. A new client's is neither. */
export function unheardChangesOf(host: Host, setUp: Region): SdkCall[] {
  const { program } = host;
  const { flow } = program;
  const holdersOf = ({ node }: Cell): Cell[] => {
    const holder = node && (ts.isBindingElement(node) ? node.parent : isAccess(node) ? node.expression : undefined);
    const lookup = node && !flow.callees.has(node) ? methodCall(node)?.receiver : undefined;
    const loop = node && ts.findAncestor(node, ts.isVariableDeclarationList)?.parent;
    const caller = node && ts.isParameter(node) ? methodCall(node.parent.parent)?.receiver : undefined;
    return [holder, lookup, loop && ts.isForOfStatement(loop) ? loop.expression : undefined, caller]
      .flatMap((part) => (part && ts.isCallExpression(part) ? [part, ...part.arguments] : (part ?? [])))
      .map((part) => flow.cell(part));
  };
  const slots = [...setUp.nodes]
    .filter(isAssignment)
    .filter(({ right }) => serversIn(program, right).some((server) => setUp.makes(server)))
    .map(({ left }) => left)
    .filter((left) => !ts.isElementAccessExpression(left) && changesProcess(program, left, setUp, setUp.nodes));
  const isLatest = (cell: Cell): boolean =>
    slots.some((slot) =>
      isAccess(slot)
        ? flow.valuesOf(slot.expression).some(({ members }) => members.get(keyOf(slot)!) === cell)
        : flow.cell(slot) === cell,
    );
  const isStore = ({ values }: Cell): boolean => [...values].some((value) => sessionSignsOf(host).stores.has(value));
  if (program.callsOfFunction('standInFor').some(host.has)) return [];
  return announcersOf(program)
    .filter((found) => host.has(found.call) && isChangeCall(found))
    .filter(({ receiver }) =>
      [...closure([flow.cell(receiver)], (cell) => [...feedersOf(program, cell), ...holdersOf(cell)])].some(
        (cell) => isLatest(cell) || isStore(cell),
      ),
    );
}

/** A timer of the set-up that announces changes on a server of that set-up, with the name of that server. */
export function announcingTimerAt({ program }: Host, timer: ts.CallExpression, setUp: Region): ts.Node | undefined {
  const [callback] = timer.arguments;
  const inCallback = new Set(callback ? descendants(callback) : []);
  const isInScope = (name: ts.Node): boolean =>
    bindingOf(name)?.declarations.every(
      (declaration) => setUp.nodes.has(declaration) && declaration.end <= timer.pos,
    ) ?? name.kind === ts.SyntaxKind.ThisKeyword;
  return announcersOf(program)
    .filter((found) => inCallback.has(found.call) && isChangeCall(found))
    .map(({ receiver }) => receiver)
    .find((receiver) =>
      descendants(receiver).every((part) => isAccess(part) || keyOf(part.parent) === part.getText() || isInScope(part)),
    );
}
