// Which code gives the same after a wait as before it, and changes nothing, so that it can run on either side.
import { recurse } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  descendants,
  isAccess,
  isInvocation,
  isWritten,
  keyOf,
  ownerOf,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { calleesOf } from '../../../src/mcp/call-graph.js';
import { changesWhileServing, realValuesOf } from '../../../src/mcp/constants.js';
import type { Program } from '../../../src/mcp/program.js';
import { onlyComputes } from '../../../src/mcp/purity.js';

/** Whether a function other than the one that it is in assigns this variable. */
export const isAssignedElsewhere = (name: ts.Node): boolean => {
  const { references = [], declarations = [] } = bindingOf(name) ?? {};
  return references.some(
    (use) => isWritten(use) && (ownerOf(use) !== ownerOf(name) || ownerOf(use) !== ownerOf(declarations[0]!)),
  );
};

/** An object that no code of the project changes, and that is no other package's to change. */
function staysAsItIs(program: Program, object: ts.Node): boolean {
  const hasGetter = (made: ts.Node | undefined): boolean => Boolean(made && ts.forEachChild(made, ts.isGetAccessor));
  return (
    !changesWhileServing(program, object) &&
    realValuesOf(program, object).every((value) => value.module === undefined || onlyComputes(value)) &&
    !program.flow.lineageOf(object).some(({ node }) => hasGetter(node))
  );
}

const hasPlainParameters = (fn: ts.Node): boolean =>
  (fn as ts.SignatureDeclaration).parameters.every(({ name, initializer }) => ts.isIdentifier(name) && !initializer);

/** A call of the project's own function that only builds a value from what it is given. */
function onlyBuilds(program: Program, call: ts.CallExpression, mayMove: (code: ts.Node) => boolean): boolean {
  const callees = calleesOf(program, [call]);
  return (
    callees.length > 0 &&
    realValuesOf(program, call.expression).every(({ kind }) => kind === 'function') &&
    callees.every((callee) => hasPlainParameters(callee) && mayMove(bodyOf(callee) ?? callee))
  );
}

export const isReorderable = (program: Program, code: ts.Node): boolean =>
  recurse<ts.Node, boolean>(code, false, (part, mayMove) => hasNoOrder(program, part, mayMove));

function hasNoOrder(program: Program, code: ts.Node, mayMove: (called: ts.Node) => boolean): boolean {
  const stays = (node: ts.Node): boolean => {
    if (isWritten(node) || isAssignedElsewhere(node)) return false;
    if (isAccess(node)) return keyOf(node) !== 'aborted' && staysAsItIs(program, node.expression);
    if (ts.isSpreadAssignment(node)) return staysAsItIs(program, node.expression);
    if (ts.isCallExpression(node)) return onlyBuilds(program, node, mayMove);
    const acts = [
      isInvocation,
      ts.isAwaitExpression,
      ts.isSpreadElement,
      ts.isTaggedTemplateExpression,
      ts.isThrowStatement,
      ts.isForOfStatement,
      ts.isBindingElement,
    ];
    return !acts.some((is) => is(node));
  };
  return descendants(code, true).every(stays);
}
