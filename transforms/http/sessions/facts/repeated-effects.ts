// What repeated code does besides computing, reading, logging and answering the request.
import { Value } from '../../../../src/analysis/flow/cells.js';
import { assignedBy, objectChangedBy, stepsOfLocalWrite } from '../../../../src/analysis/local-writes.js';
import { writeAt, writesTo, type Write } from '../../../../src/analysis/writes.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  isAssignment,
  isInvocation,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  rootOf,
  squeezed,
  type Invocation,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isGlobal, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { isDiscarded } from '../../../../src/mcp/call-graph.js';
import { realValuesOf } from '../../../../src/mcp/constants.js';
import { makesNoState } from '../../../../src/mcp/libraries.js';
import { isLogCall } from '../../../../src/mcp/logging.js';
import type { Program } from '../../../../src/mcp/program.js';
import { hasRole, isServer } from '../../../../src/mcp/sdk/roles.js';
import { isOnSchema } from '../../../stdio/facts/call-effects.js';
import { Rerun } from '../../../stdio/facts/rerun.js';
import { insertionAt } from '../../facts/session-signs.js';
import { outcomeOfCall } from './call-outcome.js';
import { fillsCache, identitiesOf, type Identity } from './changing-state.js';
import { isHarmlessCall } from './harmless-calls.js';
import type { UnsafeStep } from './unsafe-steps.js';
import { RepeatedCode } from './repeated-code.js';

const isServerOrTransport = (program: Program, node: ts.Node): boolean =>
  program.withRole(node, 'mcp-server', 'server', 'transport').length > 0;

/** A variable of the request may take the new session, or a value that only the same code reads. */
function staysWithin(code: RepeatedCode, name: ts.Node): boolean {
  const { program, opening, logging } = code;
  const holdsSession = program.flow
    .lineageOf(name)
    .some((value) => [value, ...value.contents.values].some((part) => isServer(part) || hasRole(part, 'transport')));
  const isInside = (use: ts.Node): boolean =>
    code.isSkipped(use) ||
    ts.findAncestor(use, (outer) => opening.nodes.has(outer) || logging.nodes.has(outer)) !== undefined;
  return (
    holdsSession || bindingOf(name)!.references.every((use) => isWritten(use) || isInside(use) || code.isLogged(use))
  );
}

/** A cache drops what the same code put in it, whereas a one-time token is issued elsewhere. */
function emptiesOwnEntry({ program, opening }: RepeatedCode, removal: ts.Node): boolean {
  const emptied = objectChangedBy(program, removal) ?? removal;
  const objects = identitiesOf(program, emptied);
  const fills = (node: ts.Node): boolean => {
    const target = insertionAt(node)?.target;
    if (!target) return false;
    return objects.length > 0
      ? identitiesOf(program, target).some((made) => objects.includes(made))
      : squeezed(target) === squeezed(emptied);
  };
  return keyOf(assignedBy(removal) ?? removal) !== undefined || [...opening.nodes].some(fills);
}

const isForLogs = (code: RepeatedCode, site: ts.Node): boolean =>
  bindingOf(assignedBy(site) ?? site)?.references.every((use) =>
    isWritten(use) ? isDiscarded(outermost(use).parent) || code.isLogged(outermost(use).parent) : code.isLogged(use),
  ) ?? false;

/** Whether a write counts, or uses something up, as opposed to setting the same again. */
function countsOrConsumes(code: RepeatedCode, site: ts.Node): boolean {
  const name = methodCall(site)?.name;
  const value = isAssignment(site) ? site.right : insertionAt(site)?.value;
  if (isForLogs(code, site) || (value && isServerOrTransport(code.program, value))) return false;
  if (name === 'clear' || name === 'delete' || ts.isDeleteExpression(site))
    return name !== 'clear' && !emptiesOwnEntry(code, site);
  if (name ? !/^(set|add|assign)$/.test(name) : !isAssignment(site) || site.operatorToken.getText() !== '=')
    return true;
  const marks =
    name === 'add' ||
    (value !== undefined && /^(true|false|\d+|Date\.now\(\)|newDate\(\))$|[-+]1$/.test(squeezed(value)));
  return marks && code.readings.some(({ changes }) => changes.includes(site));
}

/** Whether a write resets nothing that other code has changed. The host's blockers judge a server that is stored. */
function onlyReplaces({ program }: RepeatedCode, site: ts.Node): boolean {
  const value = isAssignment(site) ? site.right : insertionAt(site)?.value;
  if (value && isServerOrTransport(program, value)) return true;
  return (
    isAssignment(site) &&
    (ts.isIdentifier(site.left) || keyOf(site.left) !== undefined) &&
    writesTo(program, site.left).every((write) => write === site)
  );
}

/** A timer or a listener that is left behind keeps the host on the old protocol. */
const isJudgedAsLeak = (call: Invocation): boolean =>
  call.expression.getText() === 'setInterval' ||
  /^(on|once|addListener|addEventListener|unref)$/.test(methodCall(call)?.name ?? '');

/** A write to what outlives the request. */
function ofLastingWrite(code: RepeatedCode, run: Rerun, site: ts.Node): UnsafeStep | undefined {
  // The filling of a true cache is not run, unless it may leave the cache empty.
  const isRefused = run.memos.some(({ once }) => once.some((part) => contains(part, site)));
  if (fillsCache(code.program, site) && !isRefused) return undefined;
  if (countsOrConsumes(code, site)) return { node: site, kind: 'lasting' };
  return { node: site, kind: 'unproven', isHarmless: isForLogs(code, site) || onlyReplaces(code, site) };
}

function ofAssignment(code: RepeatedCode, run: Rerun, name: ts.Node): UnsafeStep | undefined {
  const site = outermost(name).parent;
  if (bindingOf(name) && !run.isOuterVariable(name)) return undefined;
  if (!bindingOf(name)?.declarations.every((declaration) => code.isOwn(declaration)))
    return ofLastingWrite(code, run, site);
  return staysWithin(code, name) ? undefined : { node: site, kind: 'unproven', isHarmless: true };
}

function changesOwnObject(code: RepeatedCode, run: Rerun, { site, target }: Write): boolean {
  const { program } = code;
  const objects = identitiesOf(program, target);
  // The flow analysis does not say where a list was mapped from another.
  const isOwnCopy = (made: Identity): boolean =>
    made instanceof Value && !made.node && !run.isOuterVariable(rootOf(target));
  return (
    methodCall(site)?.name === 'sort' ||
    run.isNewObject(target) ||
    isServerOrTransport(program, target) ||
    stepsOfLocalWrite(program, site) !== undefined ||
    (objects.length > 0 && objects.every((made) => code.isOwn(made) || isOwnCopy(made)))
  );
}

function ofCall(code: RepeatedCode, call: Invocation): UnsafeStep | undefined {
  const outcome = code.configuresOwnClient(call) ? 'same' : outcomeOfCall(code.program, call);
  if (outcome === 'same' || outcome === 'varies') return undefined;
  if (outcome === 'lasts') return { node: call, kind: 'lasting' };
  return { node: call, kind: 'unproven', isHarmless: isJudgedAsLeak(call) || isHarmlessCall(code.program, call) };
}

function effectAt(code: RepeatedCode, run: Rerun, node: ts.Node): UnsafeStep | undefined {
  const { program } = code;
  if ((isUseOfBinding(node) || isGlobal(node)) && isWritten(node)) return ofAssignment(code, run, node);
  if (ts.isTaggedTemplateExpression(node)) {
    const formats = realValuesOf(program, node.tag).every((tag) => tag.kind === 'external' && makesNoState(tag));
    return formats ? undefined : { node, kind: 'unproven' };
  }
  if (isInvocation(node) && (isLogCall(node) || isOnSchema(program, node) || code.isOnRequest(node.expression)))
    return undefined;
  const write = writeAt(program, node);
  if (write && code.isOnRequest(write.target))
    return write.key === 'statusCode' ? undefined : { node: write.site, kind: 'unproven', isHarmless: true };
  if (write && !changesOwnObject(code, run, write)) return ofLastingWrite(code, run, write.site);
  const isOnData =
    write && realValuesOf(program, write.target).every((value) => value.kind !== 'opaque' || makesNoState(value));
  return isInvocation(node) && !isOnData ? ofCall(code, node) : undefined;
}

export function effectsIn(code: RepeatedCode): UnsafeStep[] {
  const of = (run: Rerun): UnsafeStep[] => [...run.nodes].flatMap((node) => effectAt(code, run, node) ?? []);
  const unproven = (unsafeStep: UnsafeStep): UnsafeStep => ({ ...unsafeStep, kind: 'unproven' });
  return [
    ...of(code.opening).map((unsafeStep) =>
      code.certainFunctions.has(ownerOf(unsafeStep.node)) || !bodyOf(ownerOf(unsafeStep.node))
        ? unsafeStep
        : unproven(unsafeStep),
    ),
    // A logger that writes a file may be no more than a logger.
    ...of(code.logging).map((unsafeStep) => ({ ...unproven(unsafeStep), isHarmless: true })),
  ];
}
