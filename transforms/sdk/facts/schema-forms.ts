// What can be proven of the expression that holds a schema: that it is a `z.object()`, or a raw shape with fields.
import type { Value } from '../../../src/analysis/flow/cells.js';
import { closure, memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  descendants,
  inTypeScript,
  isAccess,
  isInlineFunction,
  keyOf,
  memberNamed,
  methodCall,
  outermost,
  unwrap,
  valueOfMember,
} from '../../../src/engine/syntax/nodes.js';
import { isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import type { Program } from '../../../src/mcp/program.js';
import { soleDefinitionOf } from '../../../src/mcp/sdk/registrations.js';
import { isZod } from '../../../src/mcp/sdk/roles.js';
import type { Site } from './schema-sites.js';

const { AnyKeyword, UndefinedKeyword, UnknownKeyword } = ts.SyntaxKind;

/** The methods of a `z.object()` that give another. */
const OBJECT_METHODS =
  /^(catchall|deepPartial|describe|extend|merge|omit|partial|passthrough|pick|required|strict|strip)$/;

/** What lets a key be missing from the output of a `z.object()`. */
const OPTIONAL_METHODS = /^(any|custom|nullish|optional|undefined|unknown|void)$/;

/** Constants can be defined by each other in a circle. */
const MAX_DEPTH = 20;

/** zod itself, or one of its functions. */
const isZodExport = ({ flow }: Program, node: ts.Node): boolean =>
  flow.valuesOf(node).length > 0 &&
  flow.valuesOf(node).every(({ kind, module }) => kind === 'external' && isZod(module));

/** Whether a cast or an annotation makes an expression `any`, or lets it be undefined. */
function losesItsType(node: ts.Node): boolean {
  const { parent } = node;
  const { type } = ts.isAsExpression(parent) || ts.isVariableDeclaration(parent) ? parent : { type: undefined };
  if (type?.kind === AnyKeyword || (type && ts.isUnionTypeNode(type))) return true;
  return outermost(node) !== node && losesItsType(parent);
}

/** The value of a member of an object literal, if nothing replaces it. */
function memberOf(object: Value, key: string): ts.Node | undefined {
  const literal = object.kind === 'object' ? object.node : undefined;
  if (!literal || !ts.isObjectLiteralExpression(literal) || object.members.get(key)?.sources.size !== 1)
    return undefined;
  const member = memberNamed(literal, key);
  const isLast = member && !literal.properties.some((other) => ts.isSpreadAssignment(other) && other.pos > member.pos);
  return isLast ? valueOfMember(member) : undefined;
}

/** Follows constants, their imports and their members, as far as each surely has one value. */
export function constantOf(program: Program, node: ts.Node, depth = 0): ts.Node {
  const inner = unwrap(node);
  if (depth > MAX_DEPTH) return inner;
  if (losesItsType(inner)) return outermost(inner).parent;
  if (ts.isPropertyAccessExpression(inner)) {
    const receiver = constantOf(program, inner.expression, depth + 1);
    const values = program.flow.valuesOf(receiver);
    const isAnnotated = ts.findAncestor(receiver, ts.isVariableDeclaration)?.type !== undefined;
    const member = ts.isObjectLiteralExpression(receiver) && !isAnnotated && memberOf(values[0]!, inner.name.text);
    return member ? constantOf(program, member, depth + 1) : inner;
  }
  return (ts.isIdentifier(inner) && definedBy(program, soleDefinitionOf(program, inner), depth)) || inner;
}

function definedBy(program: Program, value: ts.Node, depth: number): ts.Node | undefined {
  const { parent } = outermost(value);
  const isConstant =
    ts.isVariableDeclaration(parent) &&
    parent.initializer === outermost(value) &&
    ts.isIdentifier(parent.name) &&
    parent.parent.flags & ts.NodeFlags.Const;
  return isConstant ? constantOf(program, value, depth + 1) : undefined;
}

/** The raw shape of a plain `z.object(shape)`. */
export function shapeGivenTo(program: Program, schema: ts.Node): ts.Node | undefined {
  const call = methodCall(constantOf(program, schema));
  const isPlain = call?.name === 'object' && isZodExport(program, call.receiver) && call.call.arguments.length === 1;
  return isPlain ? call.call.arguments[0] : undefined;
}

function isObjectSchema(program: Program, node: ts.Node, depth = 0): boolean {
  const call = methodCall(constantOf(program, node));
  if (!call || depth > MAX_DEPTH) return false;
  return isZodExport(program, call.receiver)
    ? /^(object|strictObject)$/.test(call.name)
    : OBJECT_METHODS.test(call.name) && isObjectSchema(program, call.receiver, depth + 1);
}

/** The `schema` of `schema.shape`. */
export const schemaBehind = (shape: ts.Node): ts.Expression | undefined =>
  ts.isPropertyAccessExpression(shape) && shape.name.text === 'shape' ? shape.expression : undefined;

/** Whether a raw shape, or the shape of a `z.object()`, surely has a field. */
function hasFields(program: Program, node: ts.Node, depth = 0): boolean {
  const value = constantOf(program, node);
  const has = (part: ts.Node | undefined): boolean => part !== undefined && hasFields(program, part, depth + 1);
  if (depth > MAX_DEPTH) return false;
  if (ts.isObjectLiteralExpression(value))
    return value.properties.some((field) => !ts.isSpreadAssignment(field) || has(field.expression));
  const call = methodCall(value);
  if (!call) return has(schemaBehind(value));
  if (!isObjectSchema(program, value) || call.name === 'omit') return false;
  return /^(object|strictObject|pick)$/.test(call.name)
    ? has(call.call.arguments[0])
    : has(call.receiver) || (/^(extend|merge)$/.test(call.name) && has(call.call.arguments[0]));
}

/** What `tool.schema` is for each tool of a table, if one declared type covers them all and each has it. */
function columnOf(program: Program, node: ts.Node): ts.Node[] | undefined {
  if (!ts.isPropertyAccessExpression(node) || ts.isOptionalChain(node)) return undefined;
  const key = node.name.text;
  const rows = program.flow.valuesOf(node.expression);
  const types = rows.filter(({ kind }) => kind === 'shape');
  const isRequired = ({ node: type }: Value): boolean => {
    const member = (type as ts.InterfaceDeclaration).members?.find((found) => keyOf(found) === key);
    return (
      member !== undefined &&
      ts.isPropertySignature(member) &&
      !member.questionToken &&
      /^(\w+\.)?(ZodRawShape|AnyZodObject|ZodObject<.*>)$/.test(member.type?.getText() ?? '')
    );
  };
  const cells = rows.filter((row) => !types.includes(row)).map((row) => memberOf(row, key));
  const isWhole = types.length === 1 && isRequired(types[0]!) && cells.length > 0 && cells.every(Boolean);
  return isWhole ? (cells as ts.Node[]) : undefined;
}

/** `object`: a `z.object()`. `shape`: a raw shape that SDK v1 advertised as `z.object(shape)`. */
export function provenFormOf(program: Program, { node, closesEmptyShape }: Site): 'object' | 'shape' | undefined {
  const values = columnOf(program, constantOf(program, node)) ?? [node];
  if (values.every((value) => isObjectSchema(program, value))) return 'object';
  const isShape = (value: ts.Node): boolean => {
    const shape = constantOf(program, value);
    const schema = schemaBehind(shape);
    const isRaw = schema ? isObjectSchema(program, schema) : ts.isObjectLiteralExpression(shape);
    return isRaw && (closesEmptyShape || hasFields(program, shape));
  };
  return values.every(isShape) ? 'shape' : undefined;
}

/** `tool.shape` in a loop over tools whose shapes differ in type. `z.object()` of it would fit no one handler. */
export const isOneOfSeveralShapes = (program: Program, { node }: Site): boolean =>
  inTypeScript(node) &&
  ts.isPropertyAccessExpression(node) &&
  program.flow.valuesOf(node.expression).filter(({ kind }) => kind === 'object').length > 1 &&
  !columnOf(program, node);

/** All the code that makes a schema. Undefined if a part of it is not a constant. */
export function sourceOf(program: Program, schema: ts.Node): ts.Node[] | undefined {
  const isData = (node: ts.Node): boolean =>
    program.flow.valuesOf(node).length > 0 &&
    program.flow.valuesOf(node).every(({ kind }) => kind === 'string' || kind === 'primitive');
  let isComplete = true;
  const parts = closure([unwrap(schema)], (part) =>
    descendants(part).flatMap((node) => {
      if (node.kind === ts.SyntaxKind.ThisKeyword) isComplete = false;
      if (!isUseOfBinding(node) || isZodExport(program, node) || isData(node)) return [];
      if (program.sdkNameOf(node) === 'completable' || ts.isPartOfTypeNode(node)) return [];
      const value = constantOf(program, node);
      if (value !== node) return value;
      const isOwnParameter = program.flow.valuesOf(node).every(({ node: maker }) => maker && isInlineFunction(maker));
      isComplete &&= isOwnParameter && ts.findAncestor(node, (at) => at === part || isInlineFunction(at)) !== part;
      return [];
    }),
  );
  return isComplete ? [...parts].flatMap((part) => descendants(part)) : undefined;
}

/** In code with type parameters, a schema that is not a constant may be typed by one of them. */
export const mayBeGeneric = (program: Program, { node }: Site): boolean =>
  ts.findAncestor(node, (at) => (ts.isFunctionLike(at) || ts.isClassLike(at)) && at.typeParameters !== undefined) !==
    undefined && !sourceOf(program, node);

/** The types that take a key whose value may be undefined, and not a key that may be missing. */
const typesRequiringKeys = memoize((program: Program): ts.Node[] =>
  program.nodes.filter((node) => {
    if (ts.isTypeReferenceNode(node))
      return /^((Tool|Prompt)Callback|ShapeOutput)$/.test(program.sdkNameOf(node.typeName) ?? '');
    if (!ts.isPropertySignature(node) || node.questionToken) return false;
    const kinds = node.type && ts.isUnionTypeNode(node.type) ? node.type.types : [node.type];
    return kinds.some((type) => !type || [AnyKeyword, UndefinedKeyword, UnknownKeyword].includes(type.kind));
  }),
);

/** The members of a raw shape, those that it spreads included. Undefined unless all are written out. */
function fieldsOf(program: Program, node: ts.Node, depth = 0): ts.ObjectLiteralElementLike[] | undefined {
  const value = constantOf(program, node);
  const shape = constantOf(program, shapeGivenTo(program, schemaBehind(value) ?? value) ?? value);
  if (!ts.isObjectLiteralExpression(shape) || depth > MAX_DEPTH) return undefined;
  const parts = shape.properties.map((member) =>
    ts.isSpreadAssignment(member) ? fieldsOf(program, member.expression, depth + 1) : [member],
  );
  return parts.includes(undefined) ? undefined : parts.flatMap((part) => part!);
}

/** Since SDK 1.23 a handler's arguments had every key of a raw shape. In those of `z.object()`, some are optional. */
export function mayNeedEveryKey(program: Program, { node, call, wasV1, isOnEarlyV1 }: Site): boolean {
  if (!inTypeScript(node) || !wasV1 || isOnEarlyV1 || keyOf(node.parent) === 'outputSchema') return false;
  const handler = call.arguments.at(-1)!;
  if (isInlineFunction(handler)) {
    const [args] = handler.parameters;
    const isTakenApart = args && ts.isObjectBindingPattern(args.name) && !args.name.elements.at(-1)?.dotDotDotToken;
    if (!args || (isTakenApart && !args.type)) return false;
  }
  const mayBeOptional = (field: ts.ObjectLiteralElementLike): boolean =>
    sourceOf(program, valueOfMember(field))?.some(
      (part) => isAccess(part) && OPTIONAL_METHODS.test(keyOf(part) ?? ''),
    ) ?? true;
  const keys = fieldsOf(program, node)?.filter(mayBeOptional).map(keyOf);
  const isWanted = (type: ts.Node): boolean =>
    !keys || keys.some((key) => !ts.isPropertySignature(type) || key === undefined || key === keyOf(type));
  return typesRequiringKeys(program).some((type) => isWanted(type) && program.inGroupOf(node, type));
}

/** Two arguments of a prompt may share a schema. JSON Schema has a `$ref` for the second, which hides its description. */
export function mayRepeatAField(program: Program, { node, isConfig }: Site): boolean {
  const fields = isConfig ? undefined : fieldsOf(program, node);
  if (!fields) return true;
  const isNew = (field: ts.Node): boolean => {
    if (!ts.isCallExpression(field)) return false;
    if (program.sdkNameOf(field.expression) === 'completable') return field.arguments.some(isNew);
    const call = methodCall(field);
    return call !== undefined && (isZodExport(program, call.receiver) || isNew(call.receiver));
  };
  const shared = fields.map(valueOfMember).filter((field) => !isNew(field));
  const sources = shared.map((field) => sourceOf(program, field)?.filter(ts.isCallExpression));
  const calls = sources.flatMap((source) => source ?? []);
  return shared.length > 1 && (sources.includes(undefined) || new Set(calls).size < calls.length);
}
