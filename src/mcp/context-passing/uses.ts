// All that calls a function or registers it, if the analysis sees every use of it.
import { memoize, unique } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import { exportsIt } from '../../engine/syntax/exports.js';
import { accessOn, bodyOf, invocationOf, keyOf, methodCall, ownerOf, parametersOf } from '../../engine/syntax/nodes.js';
import { bindingOf, usesArguments } from '../../engine/syntax/scopes.js';
import { calleesOf, callersOf, mentionsOf } from '../call-graph.js';
import { realValuesOf } from '../constants.js';
import type { Program } from '../program.js';
import { hasRole } from '../sdk/roles.js';
import { sitesByHandlerOf } from '../call-paths.js';
import { declarationOf, declaredTypesOf, hasOnlyKnownTypes, isConstrained } from './declared-types.js';
import { isPublished } from './other-users.js';

export interface Uses {
  types: ts.SignatureDeclaration[];
  /** The calls of the function, and of its types. */
  calls: ts.CallExpression[];
  /** The other functions that those calls may run, such as overrides and the other entries of a table. */
  siblings: ts.Node[];
  /** Where the SDK puts the context, if the function is registered as a handler. */
  registeredAt: number | undefined;
  /** Whether it is only called by name, and no type describes it. A parameter can then go anywhere. */
  isPlain: boolean;
}

/** Where the SDK puts the context. Null if the registrations do not agree on a place, or change what the handler gets. */
function registeredPositionOf(program: Program, fn: ts.Node): number | undefined | null {
  const sites = sitesByHandlerOf(program).get(fn) ?? [];
  const [position, ...others] = unique(sites.flatMap(({ positions }) => positions));
  const areOfServer = sites.every(
    ({ handler, positions, owner }) =>
      positions.length > 0 &&
      !(owner && hasRole(owner, 'client')) &&
      program.flow.valuesOf(handler).every((value) => value.kind === 'function' || hasRole(value, 'callback-type')) &&
      (handler === fn || hasOnlyKnownTypes(program, handler)),
  );
  return areOfServer && others.length === 0 ? position : null;
}

/** The function whose rest parameter is all that a call passes on, as in `(...args) => handler(...args)`. */
export function forwarderOf({ arguments: [first, second] }: ts.CallExpression): ts.Node | undefined {
  const binding = first && !second && ts.isSpreadElement(first) ? bindingOf(first.expression) : undefined;
  const [rest] = binding?.declarations ?? [];
  const isWhole = rest && ts.isParameter(rest) && rest.dotDotDotToken && parametersOf(rest.parent)[0] === rest;
  return isWhole && rest.parent === ownerOf(first!) ? rest.parent : undefined;
}

function isDirectCall(program: Program, call: ts.Node): call is ts.CallExpression {
  if (!ts.isCallExpression(call) || ts.isOptionalChain(call)) return false;
  const callees = realValuesOf(program, call.expression);
  return (
    !/^(call|apply)$/.test(methodCall(call)?.name ?? '') &&
    (!call.arguments.some(ts.isSpreadElement) || forwarderOf(call) !== undefined) &&
    callees.every(({ kind }) => kind === 'function' || kind === 'primitive') &&
    !program.flow.valuesOf(call.expression).some(({ kind }) => kind === 'shape')
  );
}

/** `f.bind(this, a)` shifts the parameters, and `f.length` counts them. */
function isInspected(mention: ts.Node): boolean {
  const access = accessOn(mention);
  return access !== undefined && !(keyOf(access) === 'bind' && invocationOf(access)?.arguments?.length === 1);
}

export const usesOf = memoize((program: Program) =>
  memoize((fn: ts.Node): Uses | undefined => {
    if (!ts.isFunctionLike(fn) || ts.isConstructorDeclaration(fn) || ts.isAccessor(fn)) return undefined;
    if ((fn as ts.FunctionDeclaration).asteriskToken || (bodyOf(fn) && usesArguments(fn as ts.FunctionDeclaration)))
      return undefined;
    const types = declaredTypesOf(program, fn);
    const members = [fn, ...types];
    const calls = unique(members.flatMap((member) => callersOf(program, member)));
    const registeredAt = registeredPositionOf(program, fn);
    if (registeredAt === null || (registeredAt === undefined && calls.length === 0)) return undefined;
    if (!calls.every((call) => isDirectCall(program, call))) return undefined;

    const mentions = mentionsOf(program).get(fn) ?? [];
    const isFixed = (member: ts.Node): boolean =>
      program.flow.handedOut.has(member) ||
      isConstrained(program, member, members) ||
      isPublished(program, declarationOf(member));
    if (members.some(isFixed) || mentions.some(isInspected)) return undefined;
    const siblings = unique(calleesOf(program, calls)).filter(
      (callee) => !members.includes(callee as ts.SignatureDeclaration) && !program.inTest(callee),
    );
    const isPlain =
      registeredAt === undefined &&
      types.length + siblings.length === 0 &&
      keyOf(declarationOf(fn)) !== undefined &&
      mentions.every((mention) => exportsIt(mention) || calls.some(({ expression }) => expression === mention));
    const isTyped = calls.every(({ expression }) => hasOnlyKnownTypes(program, expression));
    return isTyped ? { types, calls, siblings, registeredAt, isPlain } : undefined;
  }),
);
