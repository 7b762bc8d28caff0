// One spelling for a JSON Schema, so that a move from draft-07 to 2020-12 is no change and anything else is.
import { isRecord } from '../engine/manifest.js';
import { byCodeUnit } from '../engine/plan.js';
import { without, type Json } from './json.js';

const HOLDS_SCHEMAS = new Set([
  ...['items', 'prefixItems', 'contains', 'additionalProperties', 'propertyNames', 'unevaluatedProperties'],
  ...['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else'],
]);

const NAMES_SCHEMAS = new Set(['properties', 'patternProperties', '$defs', 'dependentSchemas']);

const isEmpty = (value: unknown): boolean => typeof value === 'object' && Object.keys(value ?? {}).length === 0;

function in2020(schema: Json): Json {
  const { definitions, additionalItems, ...rest } = schema;
  const [wrapped, ...others] = Array.isArray(rest['allOf']) ? rest['allOf'] : [];
  // Draft-07 ignores what stands beside `$ref`, so generators wrap it.
  const isWrappedRef = others.length === 0 && isRecord(wrapped) && Object.keys(wrapped).join() === '$ref';
  return {
    $defs: definitions,
    ...rest,
    ...(Array.isArray(rest['items']) && { prefixItems: rest['items'], items: additionalItems }),
    ...(isWrappedRef && { allOf: undefined, ...wrapped }),
  };
}

export function canonicalSchema(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(canonicalSchema);
  if (!isRecord(schema)) return schema;
  const meant = without(
    in2020(schema),
    (key, value) =>
      value === undefined || key === '$schema' || (['properties', 'required'].includes(key) && isEmpty(value)),
  );
  const canonical = (key: string, value: unknown): unknown => {
    if (HOLDS_SCHEMAS.has(key)) return canonicalSchema(value);
    if (NAMES_SCHEMAS.has(key) && isRecord(value))
      return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, canonicalSchema(inner)]));
    if (key === 'required' && Array.isArray(value)) return value.map(String).sort(byCodeUnit);
    return key === '$ref' ? String(value).replace(/^#\/definitions\//, '#/$$defs/') : value;
  };
  return Object.fromEntries(Object.entries(meant).map(([key, value]) => [key, canonical(key, value)]));
}
