// Whether the code of a submodule that is not checked out can use the SDK's objects, judged from this side of its imports.
import type { Value } from '../../src/analysis/flow/cells.js';
import { loadsOf } from '../../src/analysis/loads.js';
import { resolverOf } from '../../src/analysis/resolve.js';
import { closure } from '../../src/engine/collections.js';
import { isWithin } from '../../src/engine/paths.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf, invocationOf, isAssignment, rootOf } from '../../src/engine/syntax/nodes.js';
import type { Program } from '../../src/mcp/program.js';
import { KIND_OF_METHOD } from '../../src/mcp/sdk/handlers.js';
import { hasRole, isServer } from '../../src/mcp/sdk/roles.js';
import { isSdk } from '../../src/mcp/sdk/routes.js';
import { serversOf } from '../../src/mcp/serving.js';

const SETS_UP = /^(tool|prompt|resource|register\w+|set\w+Handler|connect)$/;

const isOfSdk = (value: Value): boolean =>
  hasRole(value, 'mcp-server', 'server', 'client', 'transport', 'registered', 'context') ||
  (value.kind === 'external' && isSdk(value.module));

/** The values, and those in the plain objects and lists among them. With `results`, also what their functions return. */
const within = ({ flow }: Program, source: ts.Node, results: boolean): Value[] => [
  ...closure(flow.lineageOf(ts.isSpreadElement(source) ? source.expression : source), (value) => {
    if (value.kind === 'function') return results ? flow.lineageOf(flow.slot('returns', value.node!)) : [];
    return ['object', 'list', 'map'].includes(value.kind) ? flow.lineageOf(value.contents) : [];
  }),
];

/** False only if the project makes its own server, gives the submodule nothing of the SDK's, and the SDK nothing of the submodule's. */
export function mayUseSdkObjects(program: Program, dir: string): boolean {
  const { flow, graph, project } = program;
  const { candidates } = resolverOf(project);
  const loads = graph.sdkSources
    .flatMap(loadsOf)
    .filter(({ node, module }) => module && candidates(fileOf(node), module).some((path) => isWithin(path, dir)));
  const hasOwnServer = serversOf(program).some(({ node }) => !program.inTest(node!));
  const isLoadedForEffect = ({ node }: (typeof loads)[0]): boolean => {
    const statement = ts.findAncestor(node, ts.isStatement)!;
    const isBare = ts.isImportDeclaration(statement) ? !statement.importClause : ts.isExpressionStatement(statement);
    return isBare && graph.loadsSdk(fileOf(node));
  };
  if (!hasOwnServer || loads.length === 0 || loads.some(isLoadedForEffect)) return true;

  const modules = new Set(loads.map(({ module }) => module));
  const isOfSubmodule = ({ module }: Value): boolean => module !== undefined && modules.has(module);
  const comesFromIt = (node: ts.Node): boolean => flow.lineageOf(node).some(isOfSubmodule);
  const takesSdk = (given: readonly ts.Node[]): boolean =>
    given.some((node) => within(program, node, true).some(isOfSdk));
  const crossesAtCall = program.invocations.some(({ expression, arguments: given = [] }) => {
    const callees = flow.valuesOf(expression);
    if (callees.some(isOfSubmodule)) return takesSdk(given);
    const isSetUp = callees.some(
      ({ owner, kind, module, path }) =>
        (owner && isServer(owner) && SETS_UP.test(path[0] ?? '')) || (kind === 'external' && isSdk(module)),
    );
    return isSetUp && given.some((node) => within(program, node, false).some(isOfSubmodule));
  });
  return (
    crossesAtCall ||
    program
      .readsOf(...KIND_OF_METHOD.keys(), 'setRequestHandler')
      .some(({ node, receiver }) => invocationOf(node) && flow.lineageOf(receiver).some(isOfSubmodule)) ||
    program.nodes.some((node) => isAssignment(node) && comesFromIt(rootOf(node.left)) && takesSdk([node.right]))
  );
}
