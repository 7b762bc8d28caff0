// The edits that make a parameter, a field or a getter pass on a factory, or new servers, in place of the one server.
import { memoize, unique } from '../../../src/engine/collections.js';
import type { Edit } from '../../../src/engine/edits.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { gather } from '../../../src/engine/syntax/gather.js';
import {
  bodyOf,
  contains,
  isAccess,
  isNothing,
  isWritten,
  keyOf,
  parametersOf,
  unwrap,
  valueOfMember,
  type Access,
} from '../../../src/engine/syntax/nodes.js';
import { hoistBlock, removeAll, tidied } from '../../../src/engine/syntax/removal.js';
import { renameKey, replace, replaceRange } from '../../../src/engine/syntax/rewrite.js';
import { styleAt } from '../../../src/engine/syntax/style.js';
import type { ForwardedParameter } from '../../stdio/facts/forwarded-parameters.js';
import type { Holder } from '../../stdio/facts/holder.js';
import { awaits } from '../../stdio/facts/movable.js';
import { statementOf } from '../../stdio/facts/start-up.js';
import { factoryTypeOf, factoryReturning } from '../../stdio/pass-factory.js';
import { freeMemberName } from '../../stdio/lift-field.js';
import { callText, startUpCheck } from '../../stdio/lift.js';
import type { Uses } from './facts/shared-build.js';
import type { LazyGetter } from './facts/shared-getter.js';
import type { Option } from './facts/shared-option.js';
import {
  assertionsIn,
  needsStartUpCheck,
  linesBefore,
  type Context,
  type FactoryCode,
} from './server-factory-context.js';

export const fieldNameOf = memoize((context: Context): string =>
  freeMemberName(context.program, 'createServer', 'serverFactory'),
);

const parameterNamesOf = memoize((context: Context) =>
  memoize((source: ts.SourceFile): string => context.nameIn([source], 'createServer', 'serverFactory')),
);

/** `@param {McpServer} server` says what the parameter is, to readers and to `checkJs`. */
function redocument(parameter: ts.ParameterDeclaration, name: string): Edit[] {
  const fn = parameter.parent;
  const documented = ts.isVariableDeclaration(fn.parent) ? statementOf(fn) : fn;
  const comments = documented.getSourceFile().text.slice(documented.pos, documented.getStart());
  return [...comments.matchAll(/(@param\s+)(\{.*?\}\s+)?([\w$]+)/g)]
    .filter((tag) => tag[3] === parameter.name.getText())
    .map(({ 0: whole, 1: head, 2: type = '', index }) =>
      replaceRange(
        fn,
        documented.pos + index,
        documented.pos + index + whole.length,
        head! + type.replace('{', '{() => ') + name,
      ),
    );
}

function retype(declared: ts.ParameterDeclaration, name: string, isAsync: boolean): Edit[] {
  const type = factoryTypeOf(declared, isAsync);
  return [
    replace(declared.name, name),
    ...(type ? [replace(declared.type!, type)] : []),
    ...redocument(declared, name),
  ];
}

export function retypeParameter(
  context: Context,
  uses: Uses,
  { parameter, calls, signatures }: ForwardedParameter,
): FactoryCode {
  const { program } = context;
  const { serverReference, steps, remaining, isAsync } = uses;
  const position = parametersOf(parameter.parent).indexOf(parameter);
  const isUnread = serverReference.references.length === 0;
  const name = isUnread
    ? parameter.name.getText()
    : parameter.modifiers
      ? fieldNameOf(context)
      : parameterNamesOf(context)(parameter.getSourceFile());
  const isIncomingAsync =
    isAsync &&
    (steps.groups.length === 0 ||
      serverReference.incoming.some(
        ({ expression, from }) =>
          awaits([expression]) || context.build.uses.some((other) => other.serverReference === from && other.isAsync),
      ));
  // Several implementations may share one signature, and one call.
  const isFirstFor = (node: ts.Node): boolean =>
    context.build.uses.find(
      ({ serverReference: other }) =>
        other.kind === 'parameter' &&
        [...other.forwarded.signatures, ...other.forwarded.calls.map(({ call }) => call)].some(
          (found) => found === node,
        ),
    ) === uses;
  const fix = [
    ...retype(parameter, name, isIncomingAsync),
    ...signatures.filter(isFirstFor).flatMap((fn) => retype(parametersOf(fn)[position]!, name, isIncomingAsync)),
    ...calls
      .filter(({ call }) => program.inTest(call) && isFirstFor(call))
      .map(({ argument }) => replace(argument, factoryReturning(argument))),
  ];

  const { indent, semicolon } = styleAt(parameter);
  const instance = `const ${parameter.name.getText()} = ${callText(name, isIncomingAsync)}${semicolon}`;
  const all = steps.groups.flat();
  if (all.length > 0) {
    const whole = context.nameIn([parameter], 'buildServer', 'createFullServer');
    const check = needsStartUpCheck(context, serverReference)
      ? `\n\n${startUpCheck(callText(whole, isAsync))}${semicolon}`
      : '';
    const head = `const ${whole} = ${isAsync ? 'async ' : ''}() => {\n${indent}${instance}`;
    const gathered = gather(all, {
      head,
      last: `return ${parameter.name.getText()}${semicolon}`,
      tail: `}${semicolon}${check}`,
    });
    return {
      call: () => callText(whole, isAsync),
      name: () => whole,
      fix: [...fix, ...gathered, ...assertionsIn(context, all)],
    };
  }

  const first =
    remaining.length > 0 &&
    (bodyOf(parameter.parent) as ts.Block).statements.find((statement) =>
      remaining.some((node) => contains(statement, node)),
    );
  const nameAt = (reference: ts.Node): string =>
    isAccess(reference) ? `${reference.expression.getText()}.${name}` : name;
  return {
    call: (reference) => callText(nameAt(reference), isAsync),
    name: nameAt,
    fix: [...fix, ...(first ? [linesBefore(first, instance)] : [])],
  };
}

export function retypeOption(
  context: Context,
  { isAsync }: Uses,
  { element, members, signature }: Option,
): FactoryCode {
  const key = fieldNameOf(context);
  const name = parameterNamesOf(context)(element.getSourceFile());
  const type = signature && factoryTypeOf(signature, isAsync);
  const renamed = members.flatMap((member) => {
    const given = valueOfMember(member) as ts.Expression;
    if (context.program.inTest(member)) return replace(member, `${key}: ${factoryReturning(given)}`);
    return ts.isPropertyAssignment(member) ? replace(member.name, key) : [];
  });
  return {
    call: () => callText(name, isAsync),
    name: () => name,
    fix: [
      replace(element, name === key ? key : `${key}: ${name}`),
      ...(type ? [replace(signature.name, key), replace(signature.type!, type)] : []),
      ...renamed,
    ],
  };
}

export function retypeField(
  context: Context,
  { remaining, isAsync }: Uses,
  { declaration, source }: Holder,
): FactoryCode {
  const name = `${keyOf((source as ts.BinaryExpression).left)?.startsWith('#') ? '#' : ''}${fieldNameOf(context)}`;
  const declared = declaration?.type;
  const type = declared && ts.isUnionTypeNode(declared) ? declared.types.find((part) => !isNothing(part)) : declared;
  const text = factoryTypeOf({ type }, isAsync);
  const nameAt = (reference: ts.Node): string =>
    `${(reference as Access).expression.getText()}.${name}${ts.isNonNullExpression(reference.parent) ? '!' : ''}`;
  return {
    call: (reference) => callText(nameAt(reference), isAsync),
    name: nameAt,
    fix: [
      ...(declaration ? [replace(declaration.name, name)] : []),
      ...(type && text ? [replace(type, type === declared ? text : `(${text})`)] : []),
      ...[unwrap((source as ts.BinaryExpression).left), ...remaining].map((node) => renameKey(node, name)),
    ],
  };
}

/** Removes the cache, so that the getter builds a new server on each call. */
export function forgetCache(context: Context, { guard, steps, source, result, references, store }: LazyGetter): Edit[] {
  const sources = unique([source, ...(store ? [store] : [])].map((node) => node.getSourceFile()));
  const withoutStore = removeAll(store ? [store] : []);
  const upToValue = (from: ts.Node, text: string): Edit =>
    replaceRange(from, from.getStart(), source.right.getStart(), text);
  if (result && contains(result, source))
    return tidied(sources, [
      ...withoutStore,
      upToValue(result, ''),
      replaceRange(result, source.right.end, result.end, ''),
    ]);

  const isLast = result !== undefined && (!guard || source.parent === steps.at(-1));
  const name = ts.isIdentifier(source.left) ? source.left.text : context.nameIn([source], 'server', 'mcpServer');
  const renamed = references.filter(
    (node) =>
      !isWritten(node) &&
      node.getText() !== name &&
      [...steps, ...(isLast || !result ? [] : [result])].some((step) => contains(step, node)),
  );
  const holdsSteps = guard !== undefined && contains(guard, source);
  const unguarded = !guard
    ? []
    : !holdsSteps
      ? removeAll([guard])
      : ts.isBlock(guard.thenStatement)
        ? hoistBlock(guard, guard.thenStatement)
        : [replaceRange(guard, guard.getStart(), source.getStart(), '')];
  return [
    ...tidied(sources, [...withoutStore, ...unguarded, ...(isLast ? removeAll([result.parent]) : [])]),
    upToValue(source, isLast ? 'return ' : `const ${name} = `),
    ...renamed.map((node) => replace(node, name)),
  ];
}
