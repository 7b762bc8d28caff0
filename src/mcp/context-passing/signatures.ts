// Which functions can take the request's context, and where.
import { ITERATING_METHODS } from '../../analysis/flow/builtins.js';
import { closure, memoize, unique } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import {
  bodyOf,
  descendants,
  isInlineFunction,
  isWritten,
  methodCall,
  ownerOf,
  parametersOf,
} from '../../engine/syntax/nodes.js';
import { bindingOf, usesArguments } from '../../engine/syntax/scopes.js';
import { realValuesOf } from '../constants.js';
import type { Program } from '../program.js';
import { hasRole } from '../sdk/roles.js';
import { isCalledInTests } from './tests.js';
import { forwarderOf, usesOf, type Uses } from './uses.js';

export interface Signature {
  fn: ts.FunctionLikeDeclaration;
  /** The interface members, function types and overridden methods that have to change with it. */
  types: ts.SignatureDeclaration[];
  /** Empty for a handler, which only the SDK calls. */
  calls: ts.CallExpression[];
  /** Where the context is among the parameters, or where it goes. */
  position: number;
  /** Whether each call passes it there already. */
  isPassed: boolean;
  /** The parameter that has the whole context already. */
  context: ts.ParameterDeclaration | undefined;
  /** Whether its type lets the context be missing. */
  isOptional: boolean;
  /** Those of `types` that do. */
  optionalTypes: ts.SignatureDeclaration[];
}

/** The function whose context a node can read. The callback of `list.map` and its kin reads that of the function around it. */
export function contextOwnerOf(node: ts.Node): ts.Node {
  const fn = ownerOf(node);
  const receivingCall = isInlineFunction(fn) ? methodCall(fn.parent) : undefined;
  const runsInPlace =
    receivingCall && (ITERATING_METHODS.has(receivingCall.name) || receivingCall.access.getText() === 'Array.from');
  return runsInPlace ? contextOwnerOf(fn.parent) : fn;
}

const hasContextType = ({ type }: ts.ParameterDeclaration): boolean =>
  /^(ServerContext|any|)( \| undefined)?$/.test(type?.getText() ?? '');
const mayBeLeftOut = (parameter: ts.ParameterDeclaration): boolean =>
  (parameter.questionToken ?? parameter.dotDotDotToken ?? parameter.initializer) !== undefined;
const hasRest = (fn: ts.Node): boolean => parametersOf(fn).some(({ dotDotDotToken }) => dotDotDotToken);

/** A parameter that stands for the whole context, everywhere in its function. */
function isWholeContext(parameter: ts.ParameterDeclaration): boolean {
  const binding = bindingOf(parameter.name);
  const isHidden = (node: ts.Node): boolean =>
    bindingOf(node)?.name === binding!.name && bindingOf(node) !== binding && !ts.findAncestor(node, ts.isTypeNode);
  return (
    binding !== undefined &&
    !(parameter.dotDotDotToken ?? parameter.initializer) &&
    hasContextType(parameter) &&
    !binding.references.some(isWritten) &&
    !descendants(parameter.parent).some(isHidden)
  );
}

/** `{ mcpReq }`, which can move into the body. */
const isMovablePattern = (parameter: ts.ParameterDeclaration): boolean =>
  ts.isObjectBindingPattern(parameter.name) &&
  !mayBeLeftOut(parameter) &&
  hasContextType(parameter) &&
  ts.isBlock(bodyOf(parameter.parent)!) &&
  parametersOf(parameter.parent).at(-1) === parameter;

/** Where a call passes on a context that its own function was given. */
function contextArgumentOf(program: Program, call: ts.CallExpression): number {
  const forwarder = forwarderOf(call);
  if (forwarder) return usesOf(program)(forwarder)?.registeredAt ?? -1;
  return call.arguments.findIndex((argument) => {
    const values = realValuesOf(program, argument);
    return (
      bindingOf(argument)?.declarations.every(ts.isParameter) &&
      values.length > 0 &&
      values.every((value) => hasRole(value, 'context'))
    );
  });
}

/** Where the SDK and each call put the context, if the function can read it there. */
const passedPositionOf = memoize((program: Program) =>
  memoize((fn: ts.Node): number | undefined => {
    const uses = usesOf(program)(fn);
    if (!uses) return undefined;
    const [position, ...others] = unique(
      [uses.registeredAt ?? [], uses.calls.map((call) => contextArgumentOf(program, call))].flat(),
    );
    if (position === undefined || position < 0 || others.length > 0) return undefined;
    const own = parametersOf(fn)[position];
    const fits = (type: ts.Node): boolean => {
      const parameter = parametersOf(type)[position];
      return hasRest(type) || !parameter || hasContextType(parameter);
    };
    const isReadable =
      !bodyOf(fn) || !own || own.dotDotDotToken !== undefined || isWholeContext(own) || isMovablePattern(own);
    return isReadable && uses.types.every(fits) ? position : undefined;
  }),
);

const lastPositionOf = (fn: ts.Node, { types, calls }: Uses): number =>
  Math.max(
    ...[fn, ...types].map((member) => parametersOf(member).length),
    ...calls.map((call) => call.arguments.length),
  );

/** The context is optional where a test leaves it out, where an optional parameter comes before it, and below those. */
function takesOptionalContext(program: Program, fn: ts.Node): boolean {
  const isOptionalItself = (member: ts.Node): boolean => {
    if (!usesOf(program)(member)) return false;
    const position = passedPositionOf(program)(member);
    const own = position === undefined ? undefined : parametersOf(member)[position];
    if (own) return own.questionToken !== undefined || /undefined$/.test(own.type?.getText() ?? '');
    const isLast = !usesOf(program)(member)?.isPlain && !hasRest(member);
    return isCalledInTests(program, member) || (isLast && parametersOf(member).some(mayBeLeftOut));
  };
  const sourcesOf = (member: ts.Node): ts.Node[] => {
    const { types = [], calls = [] } = usesOf(program)(member) ?? {};
    const position = passedPositionOf(program)(member);
    return position !== undefined && parametersOf(member)[position] ? [] : [...types, ...calls.map(contextOwnerOf)];
  };
  return [...closure([fn], sourcesOf)].some(isOptionalItself);
}

/** Where a new parameter can go, if the calls have to pass one more argument. */
function newPositionOf(fn: ts.Node, uses: Uses, isOptional: boolean): number | undefined {
  const { types, calls, siblings, registeredAt, isPlain } = uses;
  if (calls.some(forwarderOf)) return undefined;
  if (isPlain && !isOptional) {
    const optional = parametersOf(fn).findIndex(mayBeLeftOut);
    return Math.min(optional < 0 ? parametersOf(fn).length : optional, ...calls.map((call) => call.arguments.length));
  }
  const position = lastPositionOf(fn, uses);
  const wouldSeeIt = (other: ts.Node): boolean =>
    parametersOf(other).length > position || usesArguments(other as ts.FunctionDeclaration);
  const fits =
    (registeredAt ?? position) === position && ![fn, ...types, ...siblings].some(hasRest) && !siblings.some(wouldSeeIt);
  return fits ? position : undefined;
}

/** Whether the function can name its context. One that only forwards its arguments cannot. */
export const canReadContext = ({ fn, context, isPassed }: Signature): boolean =>
  context !== undefined || !isPassed || !hasRest(fn);

export const signatureOf = memoize((program: Program) =>
  memoize((owner: ts.Node): Signature | undefined => {
    const uses = usesOf(program)(owner);
    if (!uses) return undefined;
    const fn = owner as ts.FunctionLikeDeclaration;
    const isOptional = takesOptionalContext(program, fn);
    const passed = passedPositionOf(program)(fn);
    const position = passed ?? newPositionOf(fn, uses, isOptional);
    if (position === undefined) return undefined;
    const own = passed === undefined ? undefined : parametersOf(fn)[passed];
    const context = own && isWholeContext(own) ? own : undefined;
    const optionalTypes = uses.types.filter((type) => takesOptionalContext(program, type));
    return {
      fn,
      types: uses.types,
      calls: uses.calls,
      position,
      isPassed: passed !== undefined,
      context,
      isOptional,
      optionalTypes,
    };
  }),
);
