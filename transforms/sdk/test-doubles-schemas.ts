// A test that looks into a registered schema now meets what `schemas` put around it, whose fields are under `.shape`.
import type { Value } from '../../src/analysis/flow/cells.js';
import { groupBy, unique } from '../../src/engine/collections.js';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  accessOn,
  fileOf,
  invocationOf,
  isArgument,
  isRepeatable,
  keyOf,
  literalText,
  methodCall,
  outermost,
  unwrap,
  valueUnder,
} from '../../src/engine/syntax/nodes.js';
import { renameKey, replace, wrap, wrapInCall } from '../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import { fixed, manual, type Fix, type Observation } from '../../src/engine/transform.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { registrationAt, registrationsOf, soleDefinitionOf } from '../../src/mcp/sdk/registrations.js';
import { hasRole } from '../../src/mcp/sdk/roles.js';
import { isV1 } from '../../src/mcp/sdk/routes.js';
import type { Migration } from '../../src/mcp/settings.js';
import { flavourOfModule, zodModulesAround, zodOf } from '../../src/mcp/zod.js';
import { assertionOn } from './facts/assertions.js';
import { provenFormOf } from './facts/schema-forms.js';
import { capturedSchemasOf } from './facts/captured-schemas.js';
import {
  isAdapted,
  isAlwaysShape,
  isEmptyLiteral,
  isSurelyShape,
  isWholeSchema,
  sitesOf,
} from './facts/schema-sites.js';
import { suitesOf, type Suite } from './facts/doubles.js';
import { isOnlyTested, isUntyped, matcherOn, methodOn, valueUsesOf } from './facts/test-value-uses.js';
import { isWrapped } from './schemas.js';
import { MESSAGES } from './test-doubles-messages.js';

const METHODS = ['registerTool', 'registerPrompt'];

/** The assertions of identity in `expect`, AVA and `node:assert`, each with its kin that compares values. */
const BY_VALUE = new Map([
  ['toBe', 'toEqual'],
  ['is', 'deepEqual'],
  ['strictEqual', 'deepStrictEqual'],
]);

/** An expected value that any object meets, or that looks inside the wrapper already. */
const TAKES_WRAPPED = /^(expect\.(anything\(|any\(Object)|(expect\.objectContaining\()?\{\s*(shape|_def):)/;

/** What the registrations that a test runs have under one key of their configuration. */
interface Registered {
  isChanged: boolean;
  /** Each was a plain object of fields, so `.shape` gives back just what the test saw. */
  wasPlain: boolean;
  /** Each was a plain object of fields, if perhaps one of several. */
  wasShape: boolean;
  /** None was a zod schema, or came from code that is not read. */
  wasNeverWhole: boolean;
  /** Each was a zod schema, which an adapter keeps. */
  wasWhole: boolean;
  /** Some are still plain objects, as an empty one is. */
  mayStayPlain: boolean;
  mayBeMissing: boolean;
}

function isNeverWhole({ flow }: Program, schema: ts.Node): boolean {
  const values = flow.valuesOf(schema);
  const isPlain = (value: Value): boolean =>
    /^(object|shape|primitive)$/.test(value.kind) || hasRole(value, 'zod-shape');
  return !isEmptyLiteral(schema) && values.some(({ kind }) => kind === 'object') && values.every(isPlain);
}

function registeredUnder(program: Program, calls: readonly ts.CallExpression[], key: string): Registered {
  const sites = sitesOf(program).filter((site) => calls.includes(site.call) && isWrapped(program, site));
  const values = calls.map((call) => {
    const [, given] = registrationAt(program, call)!.inputs;
    const config = given && unwrap(given);
    const value = valueUnder(config, key);
    // An earlier pass of this stage may have put the adapter there, and a raw shape no longer shows as one.
    if (value && isAdapted(program, value)) return { site: { isConfig: false }, value };
    const site = sites.find(({ node, isConfig }) => node === (isConfig ? given : value));
    return { site, value: site?.isConfig ? config : value };
  });
  return {
    isChanged: values.some(({ site }) => site),
    wasPlain: values.every(({ site, value }) => !value || (!site?.isConfig && isSurelyShape(program, value))),
    wasShape: sites.length > 0 && sites.every((site) => !site.isConfig && provenFormOf(program, site) === 'shape'),
    wasNeverWhole: sites.length > 0 && sites.every((site) => !site.isConfig && isNeverWhole(program, site.node)),
    wasWhole: values.every(({ site, value }) => !value || (!site?.isConfig && isWholeSchema(program, value))),
    mayStayPlain: values.some(({ site, value }) => value && !site && isSurelyShape(program, value)),
    mayBeMissing: values.some(({ value }) => !value),
  };
}

/** `schema.shape`, the second half of `schema.shape ?? schema`, and `zodSchemaOf(schema)`. */
function unwrapsSchema(program: Program, end: ts.Node): boolean {
  const { parent } = end;
  if (keyOf(accessOn(end) ?? end.getSourceFile()) === 'shape') return true;
  if (ts.isCallExpression(parent)) return program.sdkNameOf(parent.expression) === 'zodSchemaOf';
  return (
    ts.isBinaryExpression(parent) &&
    /^(\?\?|\|\|)$/.test(parent.operatorToken.getText()) &&
    parent.left.getText().replace('?.', '.') === `${end.getText()}.shape`
  );
}

/** A use that makes sense only of a plain object of fields. */
function takesFields(end: ts.Node): boolean {
  const member = accessOn(end);
  if (member) return !invocationOf(member) && !/^(_|def$|description$|type$)/.test(keyOf(member) ?? '');
  const name = matcherOn(end)?.name ?? (isArgument(end) ? methodCall(outermost(end).parent)?.name : undefined);
  return /^(keys|values|entries|object|toHaveProperty)$/.test(name ?? '');
}

function toShape(end: ts.Node, { mayStayPlain, mayBeMissing }: Registered): Edit[] | undefined {
  const key = ts.isShorthandPropertyAssignment(end.parent) ? `${end.getText()}: ` : '';
  const member = accessOn(end);
  const dot = (member ? member.questionDotToken : mayBeMissing && !takesFields(end)) ? '?.' : '.';
  if (!mayStayPlain) return wrap(end, key, `${dot}shape`);
  if (!isRepeatable(end)) return undefined;
  const either = `${end.getText()}${dot}shape ?? ${end.getText()}`;
  return [replace(end, key || ts.isCallExpression(end.parent) ? key + either : `(${either})`)];
}

/** A fake that types its configuration still gets fields of that type. An assertion takes any. */
function toTypedShape(end: ts.Node, { mayBeMissing }: Registered): Edit[] | undefined {
  const parameter = ts.isPropertyAccessExpression(end) && bindingOf(end.expression)?.declarations[0];
  const isOfFake = parameter && ts.isParameter(parameter) && parameter.type && !ts.isOptionalChain(end);
  const type = isOfFake ? `typeof ${end.getText()}` : assertionOn(end) && 'object';
  return type ? wrap(end, '(', ` as unknown as { shape: ${type} })${mayBeMissing ? '?.' : '.'}shape`) : undefined;
}

/** A use that makes sense only of a zod schema: a call of its methods, or a comparison with one. */
function takesSchema(program: Program, end: ts.Node): boolean {
  const other = matcherOn(end)?.call.arguments[0];
  return methodOn(end) !== undefined || (other !== undefined && isWholeSchema(program, other));
}

const hasOnlyZod3 = (program: Program, near: ts.Node): boolean =>
  zodModulesAround(program, fileOf(near)).every(
    (module) => flavourOfModule(module, zodOf(program.project, program.project.packageOf(fileOf(near)))) === 'Zod3',
  );

/** Compares the fields. An object of zod 4 keeps a copy of its shape, so they can be equal, but not the same. */
function compareFields(program: Program, end: ts.Node, target: ts.Node, schemas: Registered): Edit[] | undefined {
  const { name = '', call, expected: [other] = [] } = assertionOn(end) ?? {};
  const isShape = other && isSurelyShape(program, other) && !isEmptyLiteral(soleDefinitionOf(program, other));
  const byValue = BY_VALUE.get(name);
  if (!other || !(isShape || schemas.wasNeverWhole) || !(byValue ?? /^(to|deep)(Strict)?Equal$/.test(name)))
    return undefined;
  const edits = toShape(target, { ...schemas, mayBeMissing: !isShape });
  const isCopied = byValue && !hasOnlyZod3(program, end);
  return edits && [...edits, ...(isCopied ? [renameKey(methodCall(call!)!.access, byValue)] : [])];
}

/** Gives the use what it got before. */
function restore(program: Program, end: ts.Node, schemas: Registered): Fix | undefined {
  const target = ts.isExpression(end) ? [unwrap(end), end].find(isUntyped) : undefined;
  if (!target) return schemas.wasPlain && !schemas.mayStayPlain ? toTypedShape(end, schemas) : undefined;
  const compared = schemas.wasWhole ? undefined : compareFields(program, end, target, schemas);
  if (compared) return compared;
  if (schemas.wasPlain || (!schemas.wasWhole && takesFields(end))) return toShape(target, schemas);
  if (!schemas.wasWhole && !takesSchema(program, end)) return undefined;
  const helper = requestHelper(program.project, end, 'zodSchemaOf');
  return [helper, ...wrapInCall(target, helper.local)];
}

/** Has an expected configuration ask the same of what is now registered around the schema. */
function compareInside(
  program: Program,
  member: ts.PropertyAssignment,
  calls: readonly ts.CallExpression[],
): Fix | undefined {
  const expected = member.initializer;
  const matcher = ts.findAncestor(member, (outer) => /^to[A-Z]/.test(methodCall(outer)?.name ?? ''));
  if (!matcher) return undefined;
  const { name, call } = methodCall(matcher)!;
  const named = calls.filter(
    ({ arguments: [first] }) => literalText(first) && literalText(first) === literalText(call.arguments[0]),
  );
  const compared = named.length > 0 ? named : calls;
  const schemas = registeredUnder(program, compared, keyOf(member)!);
  if (!schemas.isChanged) return [];
  const isShape = ts.isObjectLiteralExpression(expected) || methodCall(expected)?.name === 'objectContaining';
  const isPartial = name === 'toMatchObject' && call.arguments[0] === member.parent;
  const around = (key: string, suffix = ''): Edit[] =>
    isPartial
      ? wrap(expected, `{ ${key}: `, `${suffix} }`)
      : wrap(expected, `expect.objectContaining({ ${key}: `, `${suffix} })`);
  if (isWholeSchema(program, expected) && !isShape) {
    return isRepeatable(expected) && hasOnlyZod3(program, member) ? around('_def', '._def') : undefined;
  }
  // A shape that is written as `{}` gets no zod object.
  const mayBeEmpty = !isShape || isEmptyLiteral(expected);
  const hasEmpty = compared.some((other) => isEmptyLiteral(valueUnder(other.arguments[1], keyOf(member)!) ?? other));
  const isSure = isShape || schemas.wasPlain || isAlwaysShape(program, expected) || schemas.wasShape;
  return isSure && !(mayBeEmpty && hasEmpty) ? around('shape') : undefined;
}

function migrate(program: Program, suite: Suite, name: string): Observation[] {
  const calls = registrationsOf(program)
    .filter((found) => found.name === name && suite.runs(found.call))
    .filter(({ owners }) => owners.some(({ module }) => isV1(module)))
    .map(({ call }) => call);
  if (calls.length === 0) return [];
  const { reads, possibleReads, expected } = capturedSchemasOf(program, suite);
  const keys = unique([...reads, ...possibleReads, ...expected].map((node) => keyOf(node)!));
  const registered = new Map(keys.map((key) => [key, registeredUnder(program, calls, key)]));
  const changed = <Node extends ts.Node>(nodes: Node[]): Node[] =>
    nodes.filter((node) => registered.get(keyOf(node)!)!.isChanged);
  const usesOf = (read: ts.Node): ts.Node[] =>
    valueUsesOf([ts.isBindingElement(read) ? read.name : read]).ends.filter(
      (end) => !isOnlyTested(end) && !unwrapsSchema(program, end),
    );

  const uses = new Map(changed(reads).flatMap((read) => usesOf(read).map((end) => [end, read] as const)));
  const { shared } = valueUsesOf(reads.map((read) => (ts.isBindingElement(read) ? read.name : read)));
  const outcomes = [
    ...[...uses].map(([end, read]) => ({
      end,
      edits: shared.length > 0 ? undefined : restore(program, end, registered.get(keyOf(read)!)!),
    })),
    ...changed(unique(expected))
      .filter(({ initializer }) => !TAKES_WRAPPED.test(initializer.getText()))
      .map((member) => ({ end: member, edits: compareInside(program, member, calls) }))
      .filter(({ edits }) => edits?.length !== 0),
  ];
  const unclear = [
    ...outcomes.flatMap(({ end, edits }) => (edits ? [] : end)),
    ...changed(possibleReads).filter((read) => usesOf(read).length > 0),
  ];
  return [
    ...outcomes.flatMap(({ end, edits }) => (edits ? fixed(end, MESSAGES['captured-schema'](end, true), edits) : [])),
    ...[...groupBy(unclear, fileOf).values()].map(([node]) => manual(node!, MESSAGES['captured-schema'](node!, false))),
  ];
}

/** The part of `test-doubles` that runs beside `schemas`, once each schema has its key. */
export const capturedSchemas: Migration = {
  id: 'test-doubles',
  after: ['registration'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return METHODS.flatMap((name) => suitesOf(program, name).flatMap((suite) => migrate(program, suite, name)));
  },
};
