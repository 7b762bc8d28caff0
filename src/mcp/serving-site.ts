// Writes a ServerPlan: the call that serves a server, or what a plan adds to the call that is there.
import type { Edit, Range } from '../engine/edits.js';
import type { ImportRequest } from '../engine/syntax/imports.js';
import { fileOf } from '../engine/syntax/nodes.js';
import { addOption, appendMembers } from '../engine/syntax/rewrite.js';
import { indentOf, styleAt, type Style } from '../engine/syntax/style.js';
import type { Fix, Observation } from '../engine/transform.js';
import type { Program } from './program.js';
import { wrapServed } from './served-wrapper.js';
import type { Factory, NewServing, ServerPlan, Wrapper } from './server-plan.js';

/** What a feature adds to a plan. It goes into the feature's observation. */
export type Addition = Pick<Observation, 'onTaken'> & { fix: Fix };

const wrapped = (code: string, wrappers: readonly Wrapper[]): string =>
  wrappers.reduce((inner, { callee, otherArguments }) => `${callee}(${inner}${otherArguments})`, code);

export function factoryText(
  { steps, result, isAsync, name }: Factory,
  wrappers: readonly Wrapper[],
  { indent, semicolon }: Style,
): string {
  if (name && steps.length + wrappers.length === 0) return name;
  const head = `${isAsync ? 'async ' : ''}() =>`;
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
  // It is read when the stage is over, and every feature has had its say.
  get text(): string {
    return frame(callText(plan, indent));
  },
});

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
