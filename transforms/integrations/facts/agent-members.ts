// What a subclass of `McpAgent` takes from the Durable Object that it inherits.
import type { Read } from '../../../src/analysis/flow/flow.js';
import { feedersAndWholeOf } from '../../../src/analysis/sources.js';
import { writeAt } from '../../../src/analysis/writes.js';
import { closure } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  hasModifier,
  isAccess,
  isInvocation,
  isWritten,
  keyOf,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import type { Program } from '../../../src/mcp/program.js';
import { handlerNodesOf } from '../../http/sessions/facts/session-state.js';
import { MESSAGES } from '../frameworks-messages.js';
import { widerUseOf } from './agent-context.js';
import { ROUTE_METHODS, isStatic, membersOf, type Agent } from './agents.js';
import { stateBlocker, type Blocker } from './lifetime.js';

const STORED = /^(state|setState|initialState|sql|ctx)$/;

/** What the helper that replaces `McpAgent` has too. */
const KEPT = ['env', 'props', 'server', 'init'];

const memberBlocker = (node: ts.Node, key: string): Blocker => ({
  node,
  message: MESSAGES[STORED.test(key) ? 'durable-state' : 'durable-object'](key),
});

/** `ctx` itself blocks nothing. What the code does with it can. */
function contextBlockers(program: Program, contexts: readonly ts.Node[]): Blocker[] {
  return contexts.flatMap((node) => {
    const use = widerUseOf(program, node);
    if (!use || use === accessOn(node)) return use ? memberBlocker(node, 'ctx') : [];
    return { node, message: MESSAGES['durable-context'](isInvocation(use) ? use.expression : use) };
  });
}

/** What handlers leave in `props`, which came with the session, or in a static field. */
function changesTo(program: Program, { servers, lineage }: Agent, reads: readonly Read[]): ts.Node[] {
  const { flow } = program;
  const inHandlers = new Set(handlerNodesOf(program, servers));
  const props = new Set(reads.filter(({ key }) => key === 'props').map(({ node }) => flow.cell(node)));
  const isInProps = (target: ts.Node): boolean =>
    [...closure([flow.cell(target)], (cell) => feedersAndWholeOf(program, cell))].some((cell) => props.has(cell));
  const statics = reads.filter(
    ({ node, receiver }) => isWritten(node) && lineage.some((made) => receiver.values.has(flow.madeBy(made, 'class'))),
  );
  return [
    ...statics.map(({ node }) => node).filter((node) => inHandlers.has(node)),
    ...[...inHandlers].flatMap((node) => writeAt(program, node)?.target ?? []).filter(isInProps),
  ];
}

/** Inherited members that the code uses, and members that only the Durable Object would use. */
export function memberBlockersOf(program: Program, agent: Agent): Blocker[] {
  const { flow } = program;
  const selves = agent.lineage.flatMap((made) => [flow.madeBy(made, 'instance'), flow.madeBy(made, 'class')]);
  const isSuper = (node: ts.Node): boolean => isAccess(node) && node.expression.kind === ts.SyntaxKind.SuperKeyword;
  const reads = flow.reads.filter(
    ({ node, receiver }) =>
      !program.inTest(node) &&
      (selves.some((self) => receiver.values.has(self)) ||
        (isSuper(node) && agent.lineage.includes(ts.findAncestor(node, ts.isClassLike)!))),
  );
  // JavaScript declares a field by assigning to it.
  const isOwn = (key: string): boolean =>
    !STORED.test(key) &&
    selves.some((self) => self.declared.has(key) || (self.members.get(key)?.sources.size ?? 0) > 0);
  const inherited = reads.filter(({ key }) => ![...KEPT, 'ctx', ...ROUTE_METHODS].includes(key) && !isOwn(key));
  const hooks = membersOf(agent).filter((member) => {
    const key = keyOf(member);
    if (key === undefined || KEPT.includes(key) || key.startsWith('#')) return false;
    const isCode = bodyOf(member) ?? flow.functionsOf(member)[0];
    return (
      (hasModifier(member, ts.SyntaxKind.OverrideKeyword) && agent.lineage.at(-1) === member.parent) ||
      /^(initialState|fetch|alarm|on[A-Z].*)$/.test(key) ||
      (isStatic(member) && [...ROUTE_METHODS, 'options'].includes(key)) ||
      (isCode && !reads.some((found) => found.key === key))
    );
  });
  const contexts = membersOf(agent)
    .filter(ts.isConstructorDeclaration)
    .flatMap(({ parameters: [context] }) => (context && bindingOf(context.name)?.references) ?? [])
    .filter(({ parent }) => !(ts.isCallExpression(parent) && parent.expression.kind === ts.SyntaxKind.SuperKeyword));
  return [
    ...inherited.map(({ node, key }) => memberBlocker(node, key)),
    ...hooks.map((member) => memberBlocker(member, keyOf(member)!)),
    ...changesTo(program, agent, reads).map(stateBlocker),
    ...contextBlockers(program, [...reads.filter(({ key }) => key === 'ctx').map(({ node }) => node), ...contexts]),
  ];
}
