// What repeated code reads that may be different the next time, and what it holds from one request to the next.
import type { Value } from '../../../../src/analysis/flow/cells.js';
import { writeAt } from '../../../../src/analysis/writes.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  invocationOf,
  isAccess,
  isInvocation,
  isWritten,
  keyOf,
  outermost,
  ownerOf,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { realValuesOf } from '../../../../src/mcp/constants.js';
import { isOfClient, makesNoState } from '../../../../src/mcp/libraries.js';
import { isLogCall } from '../../../../src/mcp/logging.js';
import { endsChain, isPassedOn, memberChainsOf } from '../../facts/member-chains.js';
import { outcomeOfCall } from './call-outcome.js';
import type { UnsafeStep } from './unsafe-steps.js';
import { holdsMessage, isSameForEachRequest, isUsedAsAnyMessage } from './opening-request.js';
import { RepeatedCode } from './repeated-code.js';

/** A property of an object that another package keeps up to date, such as the size of a pool. */
function readsForeignState(code: RepeatedCode, node: ts.Node): boolean {
  const { program } = code;
  const isStateful = (value: Value): boolean =>
    value.kind === 'opaque' && !value.node && !makesNoState(value) && !isOfClient(value);
  return (
    isAccess(node) &&
    !invocationOf(node) &&
    endsChain(node) &&
    realValuesOf(program, node.expression).some(isStateful) &&
    memberChainsOf(program)(node).some(
      ({ root, steps }) => ts.isNewExpression(root) && steps.length > 0 && !code.isOwn(root),
    )
  );
}

function mayAnswerDifferently(code: RepeatedCode, node: ts.Node): boolean {
  if (!isInvocation(node)) return readsForeignState(code, node);
  const write = writeAt(code.program, node);
  const isJudged =
    write !== undefined || isLogCall(node) || code.isOnRequest(node.expression) || code.configuresOwnClient(node);
  return !isJudged && outcomeOfCall(code.program, node) !== 'same';
}

/** A use of a part of the request that later requests need not repeat. */
function isReadOnce(code: RepeatedCode, node: ts.Node): boolean {
  const { program } = code;
  if (holdsMessage(program, node)) return !isPassedOn(program, node) && !isUsedAsAnyMessage(program, node);
  const chains = endsChain(node) ? code.requestChainsOf(node) : [];
  // What is read from the request, its headers or its body is judged where that happens.
  const isWhole = chains.every(({ steps }) =>
    steps.every((step) => /^(req|raw|request|headers|body)$/.test(keyOf(step) ?? '')),
  );
  return !(isWhole && isPassedOn(program, node)) && chains.some((chain) => !isSameForEachRequest(program, node, chain));
}

/** A write that a function makes to one of the code's variables, after the code has returned. */
function laterWriteTo(code: RepeatedCode, declaration: ts.Node): ts.Node | undefined {
  if (!ts.isVariableDeclaration(declaration) && !ts.isParameter(declaration)) return undefined;
  const uses = (bindingOf(declaration.name)?.references ?? []).filter((use) => !code.isSkipped(use));
  const late = uses.find(
    (use) => isWritten(use) && ownerOf(use) !== ownerOf(declaration) && !code.opening.nodes.has(use),
  );
  return late && uses.some((use) => !isWritten(use) && !code.isLogged(use)) ? outermost(late).parent : undefined;
}

/** One of each kind is enough to keep the sessions, and to look for all can take minutes on a large server. */
export function firstUnsafeInputsIn(code: RepeatedCode, counts: (node: ts.Node) => boolean): UnsafeStep[] {
  const { evaluated } = code;
  const matters = (node: ts.Node): boolean => !code.isSkipped(node) && !code.isLogged(node);
  const stepOf = (read: ts.Node): ts.Node => invocationOf(read) ?? read;
  const read = [...evaluated, ...code.enclosed].find(
    (node) => isReadOnce(code, node) && matters(node) && counts(stepOf(node)),
  );
  const varying =
    code.readings.map(({ node }) => node).find((node) => matters(node) && counts(node)) ??
    evaluated.find((node) => mayAnswerDifferently(code, node) && matters(node) && counts(node));
  const held = [...code.opening.nodes].flatMap((node) => laterWriteTo(code, node) ?? []).find(counts);
  const found = { request: read && stepOf(read), varying, held };
  return (['request', 'varying', 'held'] as const).flatMap((kind) => (found[kind] ? { node: found[kind], kind } : []));
}
