// A context carries `signal`. Code that cannot be seen may read it, once it has the context as a whole.
import type { Value } from '../../../../src/analysis/flow/cells.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  isAccess,
  isArgument,
  isWritten,
  keyOf,
  outermost,
  type Invocation,
} from '../../../../src/engine/syntax/nodes.js';
import { isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { isOnlyLogged } from '../../../../src/mcp/logging.js';
import type { Program } from '../../../../src/mcp/program.js';
import { onlyComputes } from '../../../../src/mcp/purity.js';
import { hasRole } from '../../../../src/mcp/sdk/roles.js';
import { isPassedOn } from '../../facts/member-chains.js';
import { isOnlyTested } from './opening-request.js';
import { handlerNodesOf, handlerSitesFor } from './session-state.js';

const isContext = (value: Value): boolean =>
  hasRole(value, 'context', 'flat-context') || (hasRole(value, 'member') && value.path[0] === 'mcpReq');

const hasRest = (pattern: ts.Node): boolean =>
  ts.isObjectBindingPattern(pattern) && pattern.elements.some(({ dotDotDotToken }) => dotDotDotToken);

/** Whether every member that is read from here on is read by name, in the project's own code. */
function isFollowed(program: Program, use: ts.Node): boolean {
  const { parent } = outermost(use);
  const access = accessOn(use);
  if (access) return keyOf(access) !== undefined;
  if (isArgument(use) && program.sdkNameOf((parent as Invocation).expression) === 'flatContext') return true;
  return isPassedOn(program, use) || isOnlyTested(use) || isOnlyLogged(program, use) || ts.isVoidExpression(parent);
}

/** The first place where a handler spreads its context or gives it away, or where another package is the handler. */
export function passedContextOf(program: Program, servers: readonly Value[]): ts.Node | undefined {
  const { flow } = program;
  const isUnseen = (value: Value): boolean =>
    hasRole(value, 'flat-handler') || ((value.kind === 'external' || value.kind === 'opaque') && !onlyComputes(value));
  const site = handlerSitesFor(program, servers).find(({ cell }) => flow.valuesOf(cell).some(isUnseen));
  const isLost = (node: ts.Node): boolean =>
    (hasRest(node) || isUseOfBinding(node) || isAccess(node) || ts.isCallExpression(node)) &&
    flow.valuesOf(node).some(isContext) &&
    (hasRest(node) || (!isWritten(node) && !isFollowed(program, node)));
  return handlerNodesOf(program, servers).find(isLost) ?? site?.handler;
}
