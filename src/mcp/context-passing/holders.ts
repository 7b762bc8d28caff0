// The places that a value passes through on its way to an expression, and the objects that it is taken from.
import type { Cell, Value } from '../../analysis/flow/cells.js';
import { closure } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import { accessOn, isAccess, isAssignment, isWritten, keyOf, methodCall, ownerOf } from '../../engine/syntax/nodes.js';
import { changesWhileServing } from '../constants.js';
import type { Program } from '../program.js';
import { isServer } from '../sdk/roles.js';
import { connectionsOf, entriesOf, type Connection } from '../serving.js';
import { sitesByHandlerOf, callPathsOf } from '../call-paths.js';

function containerOf(node: ts.Node | undefined): ts.Node | undefined {
  if (!node) return undefined;
  if (ts.isBindingElement(node)) return node.parent.parent;
  if (ts.isVariableDeclaration(node) && ts.isForOfStatement(node.parent.parent)) return node.parent.parent.expression;
  return isAccess(node) ? node.expression : methodCall(node)?.receiver;
}

export function holdersOf(program: Program, expression: ts.Node): ts.Node[] {
  const { flow } = program;
  const cells = closure([flow.cell(expression)], ({ node, sources }): Cell[] => {
    const container = containerOf(node);
    return node && program.inTest(node) ? [] : [...sources, ...(container ? [flow.cell(container)] : [])];
  });
  return [...cells].flatMap(({ node }) => (node && !program.inTest(node) ? node : []));
}

const constructionOf = (server: Value): ts.Node | undefined => server.node ?? server.owner?.node;

/** Whether all that is served near this code is one server on stdio, which has one client. */
function hasOneClient(program: Program, near: ts.Node): boolean {
  const isNear = ({ call }: { call: ts.Node }): boolean => program.inGroupOf(call, near);
  const isStdio = ({ transports }: Connection): boolean =>
    transports.length > 0 && transports.every(({ path }) => path[0] === 'StdioServerTransport');
  const areOnStdio = [
    ...entriesOf(program)
      .filter(isNear)
      .map(({ isHttp }) => !isHttp),
    ...connectionsOf(program).filter(isNear).map(isStdio),
  ];
  return areOnStdio.length === 1 && areOnStdio[0]!;
}

/** Whether a call may go to another server than the one that handles the request, and so to another client. */
export function mayReachOtherClient(program: Program, call: ts.CallExpression): boolean {
  const { flow } = program;
  const handling = [...callPathsOf(program)(call).firstSteps]
    .flatMap((step) => sitesByHandlerOf(program).get(ownerOf(step)) ?? [])
    .flatMap(({ owner }) => (owner && constructionOf(owner)) ?? []);
  const asked = flow
    .lineageOf(methodCall(call)?.receiver ?? call.expression)
    .filter(isServer)
    .flatMap((server) => constructionOf(server) ?? [])
    .filter((made) => !program.inTest(made));
  const isPicked = (node: ts.Node): boolean =>
    (ts.isElementAccessExpression(node) && keyOf(node) === undefined) ||
    (ts.isCallExpression(node) && flow.valuesOf(node.expression).some(({ kind }) => kind === 'builtin'));
  const isReplaced = (node: ts.Node): boolean =>
    (ts.isVariableDeclaration(node) || accessOn(node) !== undefined) && changesWhileServing(program, node);
  // On stdio, a field that only its factory fills holds the server of the one client.
  const isFilledByFactory = (node: ts.Node): boolean => {
    const access = accessOn(node);
    const writes = program.readsOf((access && keyOf(access)) ?? '').filter((read) => isWritten(read.node));
    const isMade = ({ parent }: ts.Node): boolean => isAssignment(parent) && handling.includes(parent.right);
    return (
      node.kind === ts.SyntaxKind.ThisKeyword &&
      writes.length === 1 &&
      isMade(writes[0]!.node) &&
      hasOneClient(program, call)
    );
  };
  return (
    (handling.length > 0 && asked.some((made) => !handling.includes(made))) ||
    holdersOf(program, call.expression).some((node) => isPicked(node) || (isReplaced(node) && !isFilledByFactory(node)))
  );
}
