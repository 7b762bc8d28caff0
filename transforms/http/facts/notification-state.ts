// State and timers of a session's server that are there for its notifications.
import { writeAt } from '../../../src/analysis/writes.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { descendants, isAccess, isWritten, keyOf } from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { deepReachOf, eagerNodesOf } from '../../../src/mcp/call-graph.js';
import { SUBSCRIBING } from '../../../src/mcp/hooks.js';
import { guardsAround } from '../../../src/mcp/notifications/send-edits.js';
import { isChange, sendsOf, serverSendsOf } from '../../../src/mcp/notifications/sends.js';
import { codeOfHandlers } from '../../../src/mcp/notifications/subscriptions.js';
import type { Program } from '../../../src/mcp/program.js';
import type { Region } from '../../../src/mcp/region.js';
import type { State } from '../sessions/facts/session-state.js';
import type { Host } from './endpoints.js';

/** Whether a value only decides if a change is sent, or which. */
function onlyDecidesOnChanges(program: Program, use: ts.Node): boolean {
  const calls = new Set<ts.Node>(sendsOf(program).flatMap((send) => (isChange(send) ? send.call : [])));
  const sends = (code: ts.Node): boolean =>
    descendants(code).some((node) =>
      [node, ...[...deepReachOf(program, program.flow.callees.get(node) ?? [])].flatMap(eagerNodesOf)].some((call) =>
        calls.has(call),
      ),
    );
  const step = ts.findAncestor(use, (outer) => ts.isStatement(outer) || ts.isFunctionLike(outer))!;
  if (ts.isExpressionStatement(step)) return sends(step);
  if (ts.isForOfStatement(step)) return sends(step.statement);
  if (!ts.isIfStatement(step) || step.elseStatement) return false;
  const givesResult = descendants(step, true).some(
    (node) => ts.isThrowStatement(node) || (ts.isReturnStatement(node) && node.expression && !sends(node)),
  );
  const skips = /^\{?\s*(return|continue);?\s*\}?$/.test(step.thenStatement.getText());
  return !givesResult && sends(skips ? step.parent : step.thenStatement);
}

/** State that only requests of the old protocol change, and that no result of a new client depends on. */
export function isOnlyForLegacyMethods({ program }: Host, { node: declaration, form, uses }: State): boolean {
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
    beyondSubscribing.every((use) => !changes(use) && onlyDecidesOnChanges(program, use))
  );
}

/** For a timer of the set-up that sends changes on a server of that set-up, the name of that server. */
export function serverNotifiedByTimer({ program }: Host, timer: ts.CallExpression, setUp: Region): ts.Node | undefined {
  const [callback] = timer.arguments;
  const inCallback = new Set(callback ? descendants(callback) : []);
  const isInScope = (name: ts.Node): boolean =>
    bindingOf(name)?.declarations.every(
      (declaration) => setUp.nodes.has(declaration) && declaration.end <= timer.pos,
    ) ?? name.kind === ts.SyntaxKind.ThisKeyword;
  return serverSendsOf(program)
    .filter((send) => inCallback.has(send.call) && isChange(send))
    .map(({ server }) => guardsAround(program, server).server)
    .find((server) =>
      descendants(server).every((part) => isAccess(part) || keyOf(part.parent) === part.getText() || isInScope(part)),
    );
}
