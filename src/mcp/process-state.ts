// What a hook of the handshake keeps for the whole process.
import { writeAt } from '../analysis/writes.js';
import { closure } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { bodyOf, isWritten, keyOf, ownerOf } from '../engine/syntax/nodes.js';
import { bindingOf } from '../engine/syntax/scopes.js';
import { calleesOf, eagerNodesOf, reachOfHooks } from './call-graph.js';
import { ROOTS_CHANGED, clientReadsOf, hooksNear } from './hooks.js';
import { isInLogCall, isLogCall, isOnlyLogged } from './logging.js';
import type { Program } from './program.js';
import type { Region } from './region.js';

/** Whether a node changes a variable or an object that is there before `setUp` runs. `own` is code that runs after it. */
export function changesProcess(program: Program, node: ts.Node, setUp: Region, own: ReadonlySet<ts.Node>): boolean {
  const isOwn = (made: ts.Node): boolean => setUp.nodes.has(made) || own.has(made);
  if (ts.isIdentifier(node)) return isWritten(node) && !bindingOf(node)?.declarations.every(isOwn);
  const target = writeAt(program, node)?.target;
  return (target ? program.flow.aliasesOf(target) : []).some(
    (value) =>
      value.node &&
      ['object', 'list', 'map', 'instance', 'class'].includes(value.kind) &&
      !ts.isTypeNode(value.node) &&
      !program.inTest(value.node) &&
      !setUp.makes(value) &&
      !own.has(value.node),
  );
}

/** Where a hook that learns who the client is, or what its roots are, puts something away for the whole process. */
export function processWideClientWriteNear(program: Program, near: ts.Node, setUp: Region): ts.Node | undefined {
  const reads = new Set(clientReadsOf(program).map(({ node }) => node));
  for (const { name, functions } of hooksNear(program, near)) {
    const code = new Set([...reachOfHooks(program, functions)].flatMap(eagerNodesOf));
    const nodes = [...code].filter((node) => !isInLogCall(node));
    const readsClient =
      name === ROOTS_CHANGED ||
      (name === 'initialize' && functions.some((fn) => (fn as ts.SignatureDeclaration).parameters.length > 0)) ||
      nodes.some(
        (node) =>
          (reads.has(node) || /^(listRoots|sessionId)$/.test(keyOf(node) ?? '')) &&
          !isOnlyLogged(program, ts.isCallExpression(node.parent) ? node.parent : node),
      );
    // What a logger buffers is not kept for any client.
    const besideLogs = closure<ts.Node>(functions, (fn) => {
      const steps = eagerNodesOf(fn).filter((node) => !isLogCall(node));
      return [...calleesOf(program, steps), ...steps.filter(bodyOf)];
    });
    const isKept = (node: ts.Node): boolean =>
      besideLogs.has(ownerOf(node)) && changesProcess(program, node, setUp, code);
    const write = readsClient ? nodes.find(isKept) : undefined;
    if (write) return ts.isIdentifier(write) ? write.parent : write;
  }
  return undefined;
}
