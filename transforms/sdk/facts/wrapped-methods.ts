// The wrappers around a server's methods that can move to SDK v2, and what each needs there.
import { memoize, unique } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  comparedWith,
  contains,
  descendants,
  inTypeScript,
  isAccess,
  methodCall,
  keyOf,
  outermost,
  parametersOf,
  unwrap,
  type Access,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, isGlobal, isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import { constantOf } from '../../../src/mcp/constants.js';
import type { Program } from '../../../src/mcp/program.js';
import { KIND_OF_METHOD } from '../../../src/mcp/sdk/handlers.js';
import { isWrappedHandler } from '../../../src/mcp/sdk/internals-model.js';
import type { MethodWrapper } from '../../../src/mcp/sdk/method-wrappers.js';
import { literalOf } from '../../../src/mcp/sdk/context-reads.js';
import { methodHandlersOf, registrationsOf } from '../../../src/mcp/sdk/registrations.js';
import { isV1Object } from '../../../src/mcp/sdk/roles.js';
import { METHOD_OF_SCHEMA } from '../../../src/mcp/sdk/routes.js';
import { methodWrappersOf } from '../../../src/mcp/sdk/stored-handlers.js';
import { contextLimitsOf, holdsV1Context } from '../../../src/mcp/sdk/context-limits.js';

export const wrappersOnV1 = memoize((program: Program): MethodWrapper[] =>
  methodWrappersOf(program).filter(({ sources }) => program.flow.lineageOf(sources[0].expression).some(isV1Object)),
);

/** The method of a subclass, or the statements that replace a method and keep the original. */
export const declarationsOf = ({ target, sources }: MethodWrapper): ts.Node[] =>
  isAccess(target) ? [target, ...sources].map((node) => ts.findAncestor(node, ts.isStatement)!) : [target];

/** The text of some code, the same whatever it calls its own variables. */
function withLocalsNumbered(code: ts.Node): string {
  const isLocal = (node: ts.Node): boolean =>
    bindingOf(node)?.declarations.every((made) => contains(code, made)) ?? false;
  // Such a name is a key too.
  const isShorthand = ({ parent }: ts.Node): boolean =>
    ts.isShorthandPropertyAssignment(parent) ||
    (ts.isBindingElement(parent) && !parent.propertyName && ts.isObjectBindingPattern(parent.parent));
  const names = descendants(code).filter((node) => isLocal(node) && !isShorthand(node));
  const bindings = unique(names.map(bindingOf));
  const start = code.getStart();
  return names.reduceRight(
    (text, name) =>
      `${text.slice(0, name.getStart() - start)}@${bindings.indexOf(bindingOf(name))}${text.slice(name.end - start)}`,
    code.getText(),
  );
}

/** The wrapper beside this one that does the same for the other method of its kind: `tool` and `registerTool`. */
export function matchingWrapperOf(program: Program, wrapper: MethodWrapper): MethodWrapper | undefined {
  const codeOf = ({ sources, fn, original, method }: MethodWrapper): string =>
    [unwrap(sources[0].expression), fn]
      .map((node) =>
        withLocalsNumbered(node).replace(/[\w$]+/g, (word) =>
          [method, original?.name.getText()].includes(word) ? '#' : word,
        ),
      )
      .join()
      .replace(/,?\s*\)|\s/g, (found) => (found.endsWith(')') ? ')' : ''));
  return wrappersOnV1(program).find(
    (other) =>
      other.method !== wrapper.method &&
      KIND_OF_METHOD.get(other.method) === KIND_OF_METHOD.get(wrapper.method) &&
      declarationsOf(other)[0]!.parent === declarationsOf(wrapper)[0]!.parent &&
      codeOf(other) === codeOf(wrapper),
  );
}

/** On v1 `tool` and `registerTool` did not call each other. On v2 they are one method, so each call meets every wrapper. */
function wouldWrapMore(program: Program, wrapper: MethodWrapper): boolean {
  const kind = KIND_OF_METHOD.get(wrapper.method);
  const isNear = (node: ts.Node): boolean => !program.inTest(node) && program.inGroupOf(wrapper.target, node);
  return (
    !matchingWrapperOf(program, wrapper) &&
    registrationsOf(program).some((found) => found.kind === kind && found.name !== wrapper.method && isNear(found.call))
  );
}

/** `schema.shape.method.value`, which is the key itself on SDK v2. */
export function methodNameFrom(key: ts.Node): ts.Node | undefined {
  return ['shape', 'method', 'value'].reduce<ts.Node | undefined>((node, name) => {
    const next = node && accessOn(node);
    return next && keyOf(next) === name ? next : undefined;
  }, key);
}

/** The method whose schema the key is compared with. */
export function comparedMethodOf(program: Program, key: ts.Node): string | undefined {
  const other = comparedWith(key);
  return other && METHOD_OF_SCHEMA.get(program.v1NameOf(other) ?? '');
}

/** An `McpServer` of v2 may set its handlers before they can be wrapped, and a method of the project's own takes a third argument. */
function canWrapRequestHandlers(program: Program, { target, sources, fn, keyReads }: MethodWrapper): boolean {
  return (
    program.withRole(sources[0].expression, 'server').every(({ owner }) => !owner) &&
    !methodHandlersOf(program).some(({ call, customSchema }) => customSchema && program.inGroupOf(target, call)) &&
    keyReads.every((key) => methodNameFrom(key) ?? comparedMethodOf(program, key)) &&
    (!inTypeScript(fn) || /^(any|unknown)(\[\])?$/.test(parametersOf(fn)[0]!.type?.getText() ?? ''))
  );
}

/** The other analyses take each registration as it is written, so only the settings at start-up may filter or change it. */
function dependsOnlyOnConstants(program: Program, { fn, calls }: MethodWrapper): boolean {
  const decisive = descendants(fn.body, true).flatMap((node): ts.Node | [] => {
    if (ts.isIfStatement(node) || ts.isSwitchStatement(node)) return node.expression;
    if (ts.isConditionalExpression(node)) return node.condition;
    if (ts.isBinaryExpression(node) && calls.some((call) => contains(node.right, call))) return node.left;
    return ts.isObjectLiteralExpression(node) && calls.includes(outermost(node).parent as ts.CallExpression)
      ? node
      : [];
  });
  const isConstant = (name: ts.Node): boolean => {
    const declaration = bindingOf(name)?.declarations[0];
    if (!declaration || !contains(fn, declaration))
      return [name, outermostAccess(name)].every((node) => constantOf(program)(node));
    const value = ts.isVariableDeclaration(declaration) ? declaration.initializer : undefined;
    return !value || contains(value, name) || dependsOnConstants(value);
  };
  const dependsOnConstants = (code: ts.Node): boolean => descendants(code).filter(isName).every(isConstant);
  const runsAtOnce = calls.every((call) => descendants(fn.body, true).includes(call));
  return runsAtOnce && decisive.every(dependsOnConstants);
}

const isName = (node: ts.Node): boolean =>
  isUseOfBinding(node) || node.kind === ts.SyntaxKind.ThisKeyword || isGlobal(node);

const outermostAccess = (node: ts.Node): ts.Node => {
  const next = accessOn(node);
  return next && ts.isPropertyAccessExpression(next) ? outermostAccess(next) : node;
};

function getsOwnContext(program: Program, call: ts.CallExpression): boolean {
  const via = methodCall(call)?.name;
  const given = call.arguments.slice(via === 'call' || via === 'apply' ? 1 : 0);
  const last = given.at(-1);
  if (!last) return false;
  const list = ts.isSpreadElement(last) ? last.expression : via === 'apply' ? last : undefined;
  if (list) return bindingOf(unwrap(list))?.declarations.every(ts.isParameter) ?? false;
  return (
    given.length === 2 &&
    holdsV1Context(program, last) &&
    !program.flow.valuesOf(last).some(literalOf) &&
    !contextLimitsOf(program).boundaries.includes(last)
  );
}

/** The handlers inside get the context of SDK v2 from the wrapper, which must pass on the one that it gets. */
function passesContextOn(program: Program, { replacements }: MethodWrapper): boolean {
  const { flatFiles, flatRegion } = contextLimitsOf(program);
  return (
    replacements.every((node) => !flatRegion.has(node) && !flatFiles.has(node.getSourceFile().fileName)) &&
    wrappedCallsOf(program).every((call) => getsOwnContext(program, call))
  );
}

const wrappedCallsOf = memoize((program: Program): ts.CallExpression[] =>
  program.invocations.filter(ts.isCallExpression).filter((call) => {
    const via = methodCall(call);
    const callee = via && /^(call|apply)$/.test(via.name) ? via.receiver : call.expression;
    return !program.inTest(call) && program.flow.valuesOf(callee).some(isWrappedHandler);
  }),
);

/** An override has to fit the overloads of SDK v2, which one that spells out the types of v1 does not. */
const fitsBaseClass = ({ target }: MethodWrapper): boolean =>
  isAccess(target) ||
  !inTypeScript(target) ||
  (!target.typeParameters &&
    target.parameters.every(({ type }) => /^(any|unknown|string)(\[\])?$/.test(type?.getText() ?? 'any')));

const movableWrappersOf = memoize((program: Program): MethodWrapper[] =>
  wrappersOnV1(program).filter(
    (wrapper) =>
      (wrapper.method === 'setRequestHandler'
        ? canWrapRequestHandlers(program, wrapper)
        : !wouldWrapMore(program, wrapper)) &&
      fitsBaseClass(wrapper) &&
      dependsOnlyOnConstants(program, wrapper) &&
      passesContextOn(program, wrapper),
  ),
);

/** Whether a node is the method, or a type of it, in a wrapper that can move. */
export const isInMovableWrapper = (program: Program, node: ts.Node): boolean =>
  movableWrappersOf(program).some(
    (wrapper) =>
      [wrapper.target, ...wrapper.sources].includes(node as Access) ||
      (!isAccess(node) && declarationsOf(wrapper).some((part) => contains(part, node))),
  );

/** `ReturnType<McpServer['tool']>` or `ReturnType<typeof server.tool>`: the same handle in both SDKs. */
export function isReturnTypeOfMethod(node: ts.Node): boolean {
  const { parent } = ts.isTypeQueryNode(node.parent) ? node.parent : node;
  return ts.isTypeReferenceNode(parent) && parent.typeName.getText() === 'ReturnType';
}
