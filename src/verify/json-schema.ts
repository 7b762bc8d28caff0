// One spelling for each JSON Schema, a level at a time. A rewrite is made only if it keeps what the schema accepts.
import { unescape } from 'node:querystring';
import { isDeepStrictEqual } from 'node:util';
import { unique } from '../engine/collections.js';
import { isRecord } from '../engine/manifest.js';
import { byCodeUnit } from '../engine/plan.js';
import { listOf, sortedJson, without, type Json } from './json.js';

/** What describes a value, and rules none out. */
const ANNOTATIONS = ['title', 'description', 'default', 'examples', 'deprecated', 'readOnly', 'writeOnly'];

/** The keywords that say nothing about a value of another type. */
const KEYWORDS_BY_TYPE = new Map([
  ['string', ['minLength', 'maxLength', 'pattern']],
  ['number', ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf']],
  ['array', ['items', 'prefixItems', 'minItems', 'maxItems', 'uniqueItems']],
  ['object', ['properties', 'required', 'additionalProperties', 'propertyNames', 'patternProperties']],
  ['boolean', []],
  ['null', []],
]);

const DEFAULTS = new Map<string, unknown>([
  ['minLength', 0],
  ['minItems', 0],
  ['minProperties', 0],
  ['uniqueItems', false],
  ['required', []],
  ['properties', {}],
  ['propertyNames', { type: 'string' }],
]);

/** A chain of references and wrappers that is longer is taken for a cycle. */
const MAX_STEPS = 50;

const typeOf = (value: unknown): string => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);
const kindOf = (type: unknown): string => (type === 'integer' ? 'number' : String(type));
const typesOf = ({ type = [] }: Json): unknown[] => [type].flat();
const isDistinct = (values: readonly unknown[]): boolean => unique(values).length === values.length;
const acceptsAll = (schema: unknown): boolean => schema === true || isDeepStrictEqual(schema, {});

const asSet = (values: readonly unknown[]): unknown[] =>
  unique(values.map(sortedJson))
    .sort(byCodeUnit)
    .map((text): unknown => JSON.parse(text));

const hasOnly = (schema: Json, keywords: readonly string[]): boolean =>
  Object.keys(schema).every((key) => keywords.includes(key));

function in2020({ additionalItems, dependencies, ...rest }: Json): Json {
  const dependents = (isNames: boolean): Json | undefined => {
    const found = without(isRecord(dependencies) ? dependencies : {}, (_, value) => Array.isArray(value) !== isNames);
    return Object.keys(found).length > 0 ? found : undefined;
  };
  return {
    dependentRequired: dependents(true),
    dependentSchemas: dependents(false),
    ...rest,
    ...(Array.isArray(rest['items']) && { prefixItems: rest['items'], items: additionalItems }),
  };
}

/** A tuple may be closed by either keyword. */
function withClosedTuple(schema: Json): Json {
  const { prefixItems, items, maxItems = Infinity } = schema;
  const { length } = listOf(prefixItems);
  return length > 0 && typeof maxItems === 'number' && (items === false || maxItems <= length)
    ? { ...schema, items: undefined, maxItems: Math.min(maxItems, length) }
    : schema;
}

function withSets(given: Json): Json {
  const schema =
    'const' in given && !('enum' in given) ? { ...given, const: undefined, enum: [given['const']] } : given;
  const [types, values, required] = [asSet(typesOf(schema)), schema['enum'], schema['required']];
  const isTypeImplied =
    Array.isArray(values) &&
    values.every((value) => types.includes(typeOf(value)) || (types.includes('integer') && Number.isInteger(value)));
  return {
    ...schema,
    type: isTypeImplied ? undefined : types.length > 1 ? types : types[0],
    ...(Array.isArray(values) && { enum: asSet(values) }),
    ...(Array.isArray(required) && { required: asSet(required) }),
  };
}

/** A union of values is an `enum`, and one of different types a list of types. */
function joined(members: readonly Json[]): Json | undefined {
  const valuesOf = (member: Json): unknown => (isDeepStrictEqual(member, { type: 'null' }) ? [null] : member['enum']);
  if (members.every((member) => Object.keys(member).length === 1 && Array.isArray(valuesOf(member))))
    return { enum: members.flatMap(valuesOf) };
  const isPlain = (member: Json): boolean =>
    'type' in member &&
    hasOnly(member, ['type', ...typesOf(member).flatMap((type) => KEYWORDS_BY_TYPE.get(kindOf(type)) ?? [])]);
  const types = members.flatMap(typesOf);
  return members.every(isPlain) && isDistinct(types.map(kindOf))
    ? Object.assign({}, ...members, { type: types })
    : undefined;
}

export class SchemaDocument {
  private readonly spelled = new Map<unknown, unknown>();
  /** `unevaluatedProperties` and `unevaluatedItems` give a meaning even to a keyword that accepts everything. */
  private readonly hasUnevaluated: boolean;
  /** Otherwise a definition may be used in a way that is not followed, and has to be compared where it stands. */
  private readonly hasOnlyPointers: boolean;

  constructor(private readonly root: unknown) {
    const text = JSON.stringify(root) ?? '';
    this.hasUnevaluated = text.includes('"unevaluated');
    this.hasOnlyPointers = !/"\$ref":"(?!#["/])|"\$(dynamic|recursive)Ref"/.test(text);
  }

  /** The schemas inside the result are as they were written. The same node always gives the same object. */
  canonical(node: unknown, steps = 0): unknown {
    if (node !== true && !isRecord(node)) return node;
    if (!this.spelled.has(node)) {
      // A cycle ends at the node as it is written.
      this.spelled.set(node, node);
      if (steps < MAX_STEPS) this.spelled.set(node, this.respell(node === true ? {} : node, steps + 1));
    }
    return this.spelled.get(node);
  }

  private respell(written: Json, steps: number): unknown {
    const { $ref, ...schema } = this.withoutDefaults(withSets(withClosedTuple(in2020(written))));
    if (isDeepStrictEqual(written, { not: {} })) return false;
    const target = this.targetOf($ref);
    if ($ref !== undefined && target === undefined) return { $ref, ...schema };
    if (target !== undefined) schema['allOf'] = [target, ...listOf(schema['allOf'])];
    const membersOf = (key: string): unknown[] => listOf(schema[key]).map((member) => this.canonical(member, steps));
    if (!('anyOf' in schema) && this.areDisjoint(membersOf('oneOf'), steps)) {
      schema['anyOf'] = schema['oneOf'];
      delete schema['oneOf'];
    }
    const key = ['allOf', 'anyOf'].find((name) => name in schema && hasOnly(schema, [name, ...ANNOTATIONS]));
    const members = key === undefined ? [] : membersOf(key);
    if (members.length === 0 || !members.every(isRecord)) return schema;
    const whole = members.length === 1 ? members[0] : key === 'anyOf' ? joined(members) : undefined;
    return whole ? this.withoutDefaults(withSets({ ...whole, ...without(schema, (name) => name === key) })) : schema;
  }

  private withoutDefaults(schema: Json): Json {
    return without(
      schema,
      (key, value) =>
        value === undefined ||
        ['$schema', '$comment'].includes(key) ||
        (['$defs', 'definitions'].includes(key) && this.hasOnlyPointers) ||
        (['additionalProperties', 'items'].includes(key) && acceptsAll(value) && !this.hasUnevaluated) ||
        isDeepStrictEqual(DEFAULTS.get(key), value),
    );
  }

  /** What a JSON Pointer into this document names. */
  private targetOf(reference: unknown): unknown {
    if (typeof reference !== 'string' || !/^#(\/|$)/.test(reference)) return undefined;
    return unescape(reference)
      .split('/')
      .slice(1)
      .map((token) => token.replaceAll('~1', '/').replaceAll('~0', '~'))
      .reduce((at, key) => (Object.hasOwn(Object(at), key) ? (at as Json)[key] : undefined), this.root);
  }

  /** Whether no value fits two of them: there is one, or they differ in type, in value or in a required tag. */
  private areDisjoint(members: readonly unknown[], steps: number): boolean {
    if (members.length === 0 || !members.every(isRecord)) return false;
    const differ = (parts: readonly unknown[]): boolean =>
      parts.every((part) => isRecord(part) && Array.isArray(part['enum'])) &&
      isDistinct(parts.flatMap((part) => listOf((part as Json)['enum']).map(sortedJson)));
    const tagOf = ({ type, required, properties }: Json, name: unknown): unknown =>
      type === 'object' && listOf(required).includes(name) && isRecord(properties)
        ? this.canonical(properties[String(name)], steps)
        : undefined;
    return (
      members.length === 1 ||
      differ(members) ||
      (members.every((member) => 'type' in member) && isDistinct(members.flatMap(typesOf).map(kindOf))) ||
      listOf(members[0]!['required']).some((name) => differ(members.map((member) => tagOf(member, name))))
    );
  }
}
