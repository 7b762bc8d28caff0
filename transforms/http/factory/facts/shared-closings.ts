// `close()` on the one server ended its client's streams. It reaches no HTTP client once each has a server of its own.
import { unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  contains,
  descendants,
  invocationOf,
  isAccess,
  isAssignment,
  isInvocation,
  isWritten,
  keyOf,
  methodCall,
  ownerOf,
  type Access,
} from '../../../../src/engine/syntax/nodes.js';
import { isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import {
  callersOf,
  callsLeadingTo,
  eagerNodesOf,
  isMadeForEffect,
  reachOfHooks,
} from '../../../../src/mcp/call-graph.js';
import { Program } from '../../../../src/mcp/program.js';
import { needsAnAwait } from '../../../stdio/connect-site.js';
import { neverRuns } from '../../../stdio/facts/never-runs.js';
import { isInBlock, siblingsOf } from '../../../stdio/facts/start-up.js';
import type { Endpoint } from '../../facts/endpoints.js';
import { serverExpressionAround } from './server-expression.js';

export function closeAccessAt(program: Program, reference: ts.Node): Access | undefined {
  const access = accessOn(serverExpressionAround(program, reference));
  return access && keyOf(access) === 'close' && invocationOf(access) ? access : undefined;
}

const closesListener = (program: Program, node: ts.Node): boolean =>
  methodCall(node)?.name === 'close' &&
  program.flow
    .valuesOf(methodCall(node)!.access)
    .every(
      ({ kind, role, module = '' }) => kind !== 'function' && !role && /http|express|fastify|koa|hono|^$/.test(module),
    );

/** For each signal handler or other start that leads to a closing, all that it runs. */
function shutdownsOf(program: Program, closing: Access): { start: ts.Node; nodes: ts.Node[] }[] {
  return unique([...callsLeadingTo(program, [closing])].map(ownerOf))
    .filter((outer) => callersOf(program, outer).length === 0)
    .map((start) => ({ start, nodes: [...reachOfHooks(program, [start])].flatMap(eagerNodesOf) }));
}

/**
 * Whether the clients' streams end without this closing: they are short, the code closes them itself, or the process
 * ends. Only the last will do if the closing also ended a connection that is not over HTTP.
 */
export function isRedundantClose(
  program: Program,
  closing: Access,
  endpoints: readonly Endpoint[],
  endsOthers: boolean,
): boolean {
  if (neverRuns(program, closing)) return true;
  const runsHook = ({ setUp, transport }: Endpoint): boolean =>
    !setUp &&
    program.readsOf('onclose').some(({ node, receiver }) => isWritten(node) && receiver.values.has(transport));
  return shutdownsOf(program, closing).every(({ start, nodes }) => {
    const exits =
      !ts.isSourceFile(start) && nodes.some((node) => isAccess(node) && /^process\.(exit|kill)$/.test(node.getText()));
    const endsProcess = exits && !nodes.some((node) => closesListener(program, node));
    const closes = ({ transport }: Endpoint): boolean =>
      nodes.some(
        (node) =>
          methodCall(node)?.name === 'close' && program.flow.lineageOf(methodCall(node)!.receiver).includes(transport),
      );
    const ends = (endpoint: Endpoint): boolean =>
      (endsProcess && !runsHook(endpoint)) ||
      (endpoint.setUp !== undefined && !endpoint.hasSessions) ||
      closes(endpoint);
    return (exits || !endsOthers) && endpoints.every(ends);
  });
}

/** The statement that does nothing but close the server if there is one, where it can go. `references` name that server. */
export function removableCloseAt(
  program: Program,
  closing: Access,
  references: readonly ts.Node[],
): ts.Statement | undefined {
  const call = invocationOf(closing)!;
  let statement = ts.findAncestor(call, (outer) => ts.isStatement(outer) || ts.isFunctionLike(outer))!;
  const isChained = descendants(statement).some((node) => /^(then|finally)$/.test(methodCall(node)?.name ?? ''));
  if (!ts.isExpressionStatement(statement) || !isMadeForEffect(call) || isChained) return undefined;

  const onlyTests = (condition: ts.Node): boolean =>
    descendants(condition).every(
      (node) =>
        !isInvocation(node) &&
        !isAssignment(node) &&
        (!isUseOfBinding(node) || references.some((other) => contains(other, node))),
    );
  const branch =
    ts.isBlock(statement.parent) && statement.parent.statements.length === 1 ? statement.parent : statement;
  if (ts.isIfStatement(branch.parent) && !branch.parent.elseStatement && onlyTests(branch.parent.expression))
    statement = branch.parent;
  const found = statement as ts.Statement;
  return isInBlock(found) && siblingsOf(found).length > 1 && !needsAnAwait(program.project, found) ? found : undefined;
}
