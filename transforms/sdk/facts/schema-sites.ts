// The places where a schema is handed to the SDK, and what kind of value each holds.
import semver from 'semver';
import type { Cell } from '../../../src/analysis/flow/cells.js';
import { versionOrRangeOf } from '../../../src/analysis/versions.js';
import { closure } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  descendants,
  fileOf,
  inTypeScript,
  isInlineFunction,
  keyOf,
  unwrap,
  valueOfMember,
} from '../../../src/engine/syntax/nodes.js';
import type { Program } from '../../../src/mcp/program.js';
import { CONFIG_ADAPTERS } from '../../../src/mcp/sdk/model.js';
import { isFromZod } from '../../../src/mcp/sdk/overloads.js';
import { registrationsOf, soleDefinitionOf } from '../../../src/mcp/sdk/registrations.js';
import { hasRole } from '../../../src/mcp/sdk/roles.js';
import { V1, isV1 } from '../../../src/mcp/sdk/routes.js';

export const SCHEMA_KEYS = ['inputSchema', 'outputSchema', 'argsSchema', 'paramsSchema'];

/** One schema, or a whole configuration that is not written out where it is used. */
export interface Site {
  call: ts.CallExpression;
  node: ts.Node;
  isConfig: boolean;
  schemas: (ts.Node | Cell)[];
  isPrompt: boolean;
  wasV1: boolean;
  /** Before SDK 1.23, a handler's arguments were typed as those of `z.object(shape)`. */
  isOnEarlyV1: boolean;
  /** Before SDK 1.23, a tool with an empty shape was advertised with `additionalProperties: false`. */
  closesEmptyShape: boolean;
}

export const isEmptyLiteral = (node: ts.Node): boolean =>
  ts.isObjectLiteralExpression(node) && node.properties.length === 0;

/** The compiler types such a handler once, against the first overload, and so never gets to the one for plain objects. */
function needsWholeSchema(call: ts.CallExpression): boolean {
  const handler = unwrap(call.arguments.at(-1)!);
  return (
    inTypeScript(call) && isInlineFunction(handler) && !handler.type && handler.parameters.every(({ type }) => type)
  );
}

const isOnEarlyV1 = (project: Program['project'], near: ts.Node): boolean =>
  !semver.intersects(versionOrRangeOf(project, project.packageOf(fileOf(near)), V1) ?? '*', '>=1.23.0');

/** Whether one of our adapters made it, or a function of the project that builds a Standard Schema. */
export function isAdapted(program: Program, node: ts.Node): boolean {
  if (program.withRole(node, 'adapted-schema').length > 0) return true;
  const call = soleDefinitionOf(program, node);
  return (
    ts.isCallExpression(call) &&
    program.flow
      .functionsOf(call.expression)
      .some((fn) => descendants(fn).some((part) => ts.isPropertyAssignment(part) && keyOf(part) === '~standard'))
  );
}

export const schemasInConfig = ({ flow }: Program, config: ts.Node): Cell[] =>
  flow
    .lineageOf(config)
    .flatMap(({ members }) =>
      SCHEMA_KEYS.flatMap((key) => (members.get(key)?.sources.size ? [members.get(key)!] : [])),
    );

export function sitesOf(program: Program): Site[] {
  const { flow } = program;
  const configs = [
    ...registrationsOf(program)
      .filter(({ isVariadic, kind }) => !isVariadic && kind !== 'resource')
      .map((found) => ({ ...found, config: found.inputs[1] })),
    ...program
      .callsOfMethod(['update'], 'registered')
      .map((found) => ({ ...found, kind: found.owners[0]!.path[0], config: found.call.arguments[0] })),
  ];
  const mayHoldSchemas = (config: ts.Node): boolean => {
    const parts = flow.lineageOf(config);
    return (
      schemasInConfig(program, config).length > 0 ||
      parts.length === 0 ||
      parts.some(({ kind }) => kind === 'opaque' || kind === 'external')
    );
  };
  return configs.flatMap(({ call, config, kind, owners, name }): Site[] => {
    if (
      !config ||
      ts.isSpreadElement(config) ||
      kind === 'resource' ||
      CONFIG_ADAPTERS.has(program.sdkNameOf((config as ts.CallExpression).expression ?? config) ?? '')
    )
      return [];
    const wasV1 = owners.some(({ module }) => isV1(module));
    const isEarly = wasV1 && isOnEarlyV1(program.project, call);
    const closesEmptyShape = isEarly && kind === 'tool';
    const shared = { call, isPrompt: kind === 'prompt', wasV1, isOnEarlyV1: isEarly, closesEmptyShape };
    const literal = unwrap(config);
    const isWrittenOut =
      ts.isObjectLiteralExpression(literal) &&
      !literal.properties.some((member) => ts.isSpreadAssignment(member) && mayHoldSchemas(member.expression));
    if (!isWrittenOut)
      return mayHoldSchemas(config) && name !== 'update'
        ? [{ ...shared, node: config, isConfig: true, schemas: schemasInConfig(program, config) }]
        : [];
    return literal.properties
      .filter((member) => SCHEMA_KEYS.includes(keyOf(member) ?? ''))
      .map(valueOfMember)
      .filter((node) => node.getText() !== 'undefined' && !isAdapted(program, node))
      .filter(
        (_, __, all) => name === 'update' || closesEmptyShape || !all.every(isEmptyLiteral) || needsWholeSchema(call),
      )
      .map((node) => ({ ...shared, node, isConfig: false, schemas: [node] }));
  });
}

/** A constant that is an object literal, or the shape of a schema. Anything else may be undefined. */
export function isSurelyShape(program: Program, node: ts.Node): boolean {
  const definition = soleDefinitionOf(program, node);
  return ts.isObjectLiteralExpression(definition) || (keyOf(definition) === 'shape' && !ts.isOptionalChain(definition));
}

/** Each expression that it may come from is an object literal, or the shape of a schema. */
export function isAlwaysShape({ flow }: Program, schema: ts.Node): boolean {
  const isShape = ({ node }: Cell): boolean =>
    node !== undefined && (ts.isObjectLiteralExpression(node) || keyOf(node) === 'shape');
  const cells = [...closure([flow.cell(schema)], (cell) => (isShape(cell) ? [] : cell.sources))];
  const origins = cells.filter(
    (cell) => isShape(cell) || (cell.sources.size === 0 && cell.node && ts.isExpression(cell.node)),
  );
  return origins.length > 0 && origins.every(isShape);
}

/** The analysis does not look inside zod, so `.shape` is known by its name. */
function mayBeShape({ flow }: Program, schema: ts.Node | Cell): boolean {
  const cells = closure(['values' in schema ? schema : flow.cell(schema)], ({ node, sources }) =>
    node && ts.isCallExpression(node) && sources.size === 0 ? [] : sources,
  );
  return [...cells].some(({ node }) => node && keyOf(node) === 'shape');
}

export function isWholeSchema(program: Program, schema: ts.Node | Cell): boolean {
  const values = program.flow.valuesOf(schema);
  return (
    values.length > 0 &&
    values.every((value) => isFromZod(value) && !hasRole(value, 'zod-shape')) &&
    !mayBeShape(program, schema)
  );
}
