// The parameters through which a server gets from the code that builds it to its `connect`. The factory can go the same way.
import { unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  fileOf,
  hasModifier,
  invocationOf,
  isInvocation,
  parametersOf,
  unwrap,
  type Invocation,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, usesArguments } from '../../../src/engine/syntax/scopes.js';
import { callersOf, mentionsOf } from '../../../src/mcp/call-graph.js';
import type { Program } from '../../../src/mcp/program.js';
import { isPackageEntry } from './holder.js';

/** A parameter that receives the server, and that can be changed to receive a factory. */
export interface ForwardedParameter {
  parameter: ts.ParameterDeclaration;
  /** The calls of its function, those of tests too, and what each passes. */
  calls: { call: Invocation; argument: ts.Expression }[];
  /** The methods of interfaces and abstract classes that those calls name. */
  signatures: ts.SignatureDeclaration[];
}

/** The chain of parameters that takes a server to its `connect`. */
export interface ParameterPath {
  /** From the `connect` outwards. */
  forwardedParameters: ForwardedParameter[];
  /** The outermost call: the only one whose argument is not itself a parameter. */
  call: ts.CallExpression;
  server: ts.Expression;
  /** Whether the factory can take the server's place. Otherwise it is passed as well. */
  replacesServer: boolean;
}

export const parameterOf = (node: ts.Node): ts.ParameterDeclaration | undefined =>
  bindingOf(unwrap(node))?.declarations.find(ts.isParameter);

/** Whether the project has all the calls of a function, and no declared type that it has to fit. */
export function canChangeParameters(program: Program, fn: ts.Node): boolean {
  const isFreeToChange = ts.isFunctionDeclaration(fn)
    ? bindingOf(fn.name ?? fn)?.declarations.length === 1
    : ts.isMethodDeclaration(fn) ||
      ts.isConstructorDeclaration(fn) ||
      (ts.isVariableDeclaration(fn.parent) && !fn.parent.type);
  const isPublic =
    isPackageEntry(program, fileOf(fn)) &&
    !hasModifier(fn, ts.SyntaxKind.PrivateKeyword) &&
    ts.findAncestor(fn, (outer) => hasModifier(outer, ts.SyntaxKind.ExportKeyword));
  const isOnlyCalled = (mentionsOf(program).get(fn) ?? []).every(
    (mention) =>
      invocationOf(mention) ?? (ts.isExportSpecifier(mention.parent) && !isPackageEntry(program, fileOf(mention))),
  );
  return isFreeToChange && !isPublic && isOnlyCalled && !usesArguments(fn) && callersOf(program, fn).length > 0;
}

export function forwardedParameterAt(
  program: Program,
  parameter: ts.ParameterDeclaration,
): ForwardedParameter | undefined {
  const { flow } = program;
  const { parent: fn, initializer, dotDotDotToken, questionToken } = parameter;
  const parameters = parametersOf(fn);
  if (initializer || dotDotDotToken || questionToken || !canChangeParameters(program, fn)) return undefined;

  const calls = [...flow.callers.get(fn)!].flatMap((call) => {
    const argument =
      isInvocation(call) &&
      !call.arguments?.some(ts.isSpreadElement) &&
      call.arguments?.[parameters.indexOf(parameter)];
    return argument ? [{ call, argument }] : [];
  });
  const named = unique(
    calls
      .flatMap(({ call }) => flow.valuesOf(call.expression))
      .flatMap(({ kind, node }) => (kind === 'function' && node !== fn ? [node as ts.SignatureDeclaration] : [])),
  );
  // Another implementation must not take the factory for an argument of its own.
  const fits = named.every((other) => parametersOf(other).length <= parameters.length && !usesArguments(other));
  const signatures = named.filter((other) => !bodyOf(other));
  return fits &&
    calls.length === flow.callers.get(fn)!.size &&
    signatures.every((other) => parametersOf(other).length === parameters.length)
    ? { parameter, calls, signatures }
    : undefined;
}

/** Undefined if the server is not a parameter, or a signature on the path cannot be changed. */
export function parameterPathTo(program: Program, receiver: ts.Expression): ParameterPath | undefined {
  const forwardedParameters = new Map<ts.ParameterDeclaration, ForwardedParameter>();
  const origins: ForwardedParameter['calls'] = [];
  const pending = [parameterOf(receiver) ?? []].flat();
  for (const parameter of pending) {
    const forwarded = forwardedParameterAt(program, parameter);
    if (!forwarded || ts.isConstructorDeclaration(parameter.parent)) return undefined;
    forwardedParameters.set(parameter, forwarded);
    for (const passed of forwarded.calls.filter(({ call }) => !program.inTest(call))) {
      const outer = parameterOf(passed.argument);
      if (!outer) origins.push(passed);
      else if (!pending.includes(outer)) pending.push(outer);
    }
  }
  const [origin, ...others] = origins;
  if (!origin || others.length > 0) return undefined;
  const all = [...forwardedParameters.values()];
  const replacesServer = all.every(
    ({ parameter, calls, signatures }) =>
      bindingOf(parameter.name)!.references.length === 1 &&
      signatures.length === 0 &&
      calls.every(({ call }) => program.flow.functionsOf(call.expression).length === 1) &&
      !(
        ts.isMethodDeclaration(parameter.parent) && (parameter.parent.parent as ts.ClassLikeDeclaration).heritageClauses
      ),
  );
  const canAppend = all.every(({ parameter, calls, signatures }) => {
    const parameters = parametersOf(parameter.parent);
    const isDeclaredElsewhere =
      ts.isMethodDeclaration(parameter.parent) &&
      (parameter.parent.parent as ts.ClassLikeDeclaration).heritageClauses &&
      !hasModifier(parameter.parent, ts.SyntaxKind.PrivateKeyword);
    return (
      parameters.every(({ dotDotDotToken, questionToken }) => !dotDotDotToken && !questionToken) &&
      calls.every(({ call }) => call.arguments!.length === parameters.length) &&
      (!isDeclaredElsewhere || signatures.length > 0)
    );
  });
  return replacesServer || canAppend
    ? { forwardedParameters: all, call: origin.call as ts.CallExpression, server: origin.argument, replacesServer }
    : undefined;
}
