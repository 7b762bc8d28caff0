// Writes a ServerPlan: the call that serves a server, or what a plan adds to the call that is there.
import { isAsync } from '../analysis/downlevel.js';
import type { Edit, Range } from '../engine/edits.js';
import type { ts } from '../engine/syntax/compiler.js';
import type { ImportRequest } from '../engine/syntax/imports.js';
import { fileOf, isInlineFunction, parametersOf, returnedBy } from '../engine/syntax/nodes.js';
import { addOption, appendMembers, insertAt, replace, wrap, wrapInCall } from '../engine/syntax/rewrite.js';
import { freeName } from '../engine/syntax/scopes.js';
import { indentOf, styleAt, type Style } from '../engine/syntax/style.js';
import type { Fix, Observation } from '../engine/transform.js';
import { wrapInitializer } from './mcp-handler-initializer.js';
import type { Program } from './program.js';
import { MCP_HANDLER } from './sdk/frameworks.js';
import type { Factory, NewServing, ServerPlan, Wrapper } from './server-plan.js';
import type { Entry } from './serving.js';

/** What a feature adds to a plan. It goes into the feature's observation. */
export type Addition = Pick<Observation, 'onTaken'> & { fix: Fix };

const wrapped = (code: string, wrappers: readonly Wrapper[]): string =>
  wrappers.reduce((inner, { callee, otherArguments }) => `${callee}(${inner}${otherArguments})`, code);

export function factoryText(
  { steps, result, isAsync: awaits, name }: Factory,
  wrappers: readonly Wrapper[],
  { indent, semicolon }: Style,
): string {
  if (name && steps.length + wrappers.length === 0) return name;
  const head = `${awaits ? 'async ' : ''}() =>`;
  if (steps.length === 0) return `${head} ${wrapped(result, wrappers)}`;
  const lines = [...steps, `return ${wrapped(result, wrappers)}`];
  return `${head} {${lines.map((line) => `\n${indent}${line}${semicolon}`).join('')}\n}`;
}

export const optionsPositionOf = ({ entry }: ServerPlan): number => (entry.name === 'serveInstance' ? 3 : 1);

function callText(plan: Required<ServerPlan>, indent: string): string {
  const { callee, served, wrappers, otherArguments, options } = plan.serving;
  const hasBody = typeof served !== 'string' && served.steps.length > 0;
  const first =
    typeof served === 'string' ? wrapped(served, wrappers) : factoryText(served, wrappers, styleAt(plan.entry.call));
  const given = [hasBody ? first.replaceAll('\n', `\n${indent}`) : first, ...otherArguments];
  while (options.length > 0 && given.length < optionsPositionOf(plan)) given.push('{}');
  return `${callee}(${[...given, ...(options.length > 0 ? [`{ ${options.join(', ')} }`] : [])].join(', ')})`;
}

/** Puts a plan's call in the place of a range. `frame` adds the code around it. */
export const servingEdit = (
  plan: Required<ServerPlan>,
  range: Range,
  frame: (call: string) => string,
  indent: string = indentOf(plan.entry.call),
): Edit => ({
  file: fileOf(plan.entry.call),
  ...range,
  // A getter, because features fill in the plan until the stage is over.
  get text(): string {
    return frame(callText(plan, indent));
  },
});

/** Passes the server of a call that is already written through a helper. */
function wrapServed(program: Program, { name, served, isFactory }: Entry, callee: string, otherArguments = ''): Edit[] {
  const [open, close] = [`${callee}(`, `${otherArguments})`];
  if (name === MCP_HANDLER) return wrapInitializer(served, open, close);
  if (!isFactory) return wrap(served, open, close);
  const givesPromise = (fn: ts.Node): boolean =>
    isAsync(fn) || /\bPromise\b/.test((fn as ts.SignatureDeclaration).type?.getText() ?? '');
  const isPromise = (result: ts.Node): boolean => [...(program.flow.callees.get(result) ?? [])].some(givesPromise);
  if (isInlineFunction(served)) {
    const results = returnedBy(served);
    const needsAsync = !isAsync(served) && results.some(isPromise);
    return [
      ...(needsAsync ? [insertAt(served, served.getStart(), 'async ')] : []),
      ...results.flatMap((result) => wrap(result, isPromise(result) ? `${open}await ` : open, close)),
    ];
  }
  const factories = program.flow.functionsOf(served);
  const mayBePromise = factories.some((factory) => givesPromise(factory) || returnedBy(factory).some(isPromise));
  const context = factories.some((factory) => parametersOf(factory).length > 0)
    ? freeName(served.getSourceFile(), 'context')
    : '';
  return wrap(
    served,
    mayBePromise ? `async (${context}) => ${open}await ` : `(${context}) => ${open}`,
    `(${context})${close}`,
  );
}

function addition({ serving }: ServerPlan, fill: (serving: NewServing) => void, edit: () => Fix): Addition {
  return serving ? { fix: [], onTaken: () => fill(serving) } : { fix: edit() };
}

export function addWrapper(program: Program, plan: ServerPlan, helper: ImportRequest, otherArguments = ''): Addition {
  const { fix, ...rest } = addition(
    plan,
    ({ wrappers }) => wrappers.push({ callee: helper.local, otherArguments }),
    () => wrapServed(program, plan.entry, helper.local, otherArguments),
  );
  return { ...rest, fix: [helper, ...fix] };
}

export const addServingOption = (plan: ServerPlan, member: string): Addition =>
  addition(
    plan,
    ({ options }) => options.push(member),
    () => addOption(plan.entry.call, optionsPositionOf(plan), member),
  );

export const addServingArgument = (plan: ServerPlan, argument: string): Addition =>
  addition(
    plan,
    ({ otherArguments }) => otherArguments.push(argument),
    () => appendMembers(plan.entry.call, plan.entry.call.arguments, [argument]),
  );

/** The function that serves, as the code names it. */
export const servingFunctionOf = ({ entry, serving }: ServerPlan): string =>
  serving?.callee ?? entry.call.expression.getText();

/** Serves with a helper that takes the same arguments. Pass it the replaced function as an option, as that stays imported. */
export function replaceServingFunction(plan: ServerPlan, helper: ImportRequest): Addition {
  const { fix, ...rest } = addition(
    plan,
    (serving) => (serving.callee = helper.local),
    () => [replace(plan.entry.call.expression, helper.local)],
  );
  return { ...rest, fix: [helper, ...fix] };
}

/** Passes the transport of `serveInstance` through a helper. */
export function wrapServingTransport(plan: ServerPlan, helper: ImportRequest): Addition {
  const { fix, ...rest } = addition(
    plan,
    ({ otherArguments }) => (otherArguments[0] = `${helper.local}(${otherArguments[0]})`),
    () => wrapInCall(plan.entry.call.arguments[1]!, helper.local),
  );
  return { ...rest, fix: [helper, ...fix] };
}

/** Additions that count together, or not at all. */
export const allOf = (additions: readonly Addition[]): Addition => ({
  fix: additions.flatMap(({ fix }) => fix),
  onTaken: () => additions.forEach(({ onTaken }) => onTaken?.()),
});
