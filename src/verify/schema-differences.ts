// Where two JSON Schemas differ in meaning. They are walked side by side, as a `$ref` may lead in a circle.
import { isDeepStrictEqual } from 'node:util';
import { getOrCreate, unique } from '../engine/collections.js';
import { isRecord } from '../engine/manifest.js';
import { SchemaDocument } from './json-schema.js';
import { ownValue, type Json } from './json.js';

export interface Difference {
  path: string;
  was: unknown;
  now: unknown;
}

const HOLDS_SCHEMA = new Set([
  ...['items', 'contains', 'additionalProperties', 'propertyNames', 'unevaluatedProperties', 'unevaluatedItems'],
  ...['not', 'if', 'then', 'else'],
]);
const NAMES_SCHEMAS = new Set(['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions']);
const HOLDS_UNORDERED = new Set(['allOf', 'anyOf', 'oneOf']);

/** References can lead deeper than the text is nested, and than the stack. What lies below counts as different. */
const MAX_DEPTH = 250;

type Pairs = Map<unknown, Set<unknown>>;
type Compare = (was: unknown, now: unknown, path: string, key: string) => Difference[];

const partnersOf = (pairs: Pairs, schema: unknown): Set<unknown> => getOrCreate(pairs, schema, () => new Set());

const byKey = (was: Json, now: Json, path: string, compare: Compare): Difference[] =>
  unique([...Object.keys(was), ...Object.keys(now)]).flatMap((key) =>
    compare(ownValue(was, key), ownValue(now, key), `${path}.${key}`, key),
  );

const byValue = (was: unknown, now: unknown, path: string): Difference[] =>
  isDeepStrictEqual(was, now) ? [] : [{ path, was, now }];

class Comparison {
  /** A pair that is met again has been dealt with, or is being dealt with. */
  private readonly met: Pairs = new Map();
  private readonly metInOrder: [Json, Json][] = [];
  private readonly unlike: Pairs = new Map();
  private depth = 0;

  constructor(
    private readonly before: SchemaDocument,
    private readonly after: SchemaDocument,
  ) {}

  readonly schemas = (written: unknown, rewritten: unknown, path: string): Difference[] => {
    const [was, now] = [this.before.canonical(written), this.after.canonical(rewritten)];
    if (!isRecord(was) || !isRecord(now)) return byValue(was, now, path);
    if (partnersOf(this.met, was).has(now)) return [];
    if (this.depth >= MAX_DEPTH) return [{ path, was, now }];
    partnersOf(this.met, was).add(now);
    this.metInOrder.push([was, now]);
    this.depth++;
    const found = byKey(was, now, path, this.keywords);
    this.depth--;
    return found;
  };

  private readonly keywords: Compare = (was, now, path, key) => {
    if (HOLDS_SCHEMA.has(key)) return this.schemas(was, now, path);
    if (NAMES_SCHEMAS.has(key) && isRecord(was) && isRecord(now)) return byKey(was, now, path, this.schemas);
    if (!Array.isArray(was) || !Array.isArray(now) || was.length !== now.length) return byValue(was, now, path);
    if (HOLDS_UNORDERED.has(key)) return this.members(was, now, path);
    return key === 'prefixItems'
      ? was.flatMap((item, index) => this.schemas(item, now[index], `${path}[${index}]`))
      : byValue(was, now, path);
  };

  /** Those with no equal on the other side are compared in their order. */
  private members(was: readonly unknown[], now: readonly unknown[], path: string): Difference[] {
    const left = [...now];
    const unmatched = [...was.entries()].filter(([, member]) => {
      const index = left.findIndex((other) => this.areAlike(member, other));
      if (index >= 0) left.splice(index, 1);
      return index < 0;
    });
    return unmatched.flatMap(([at, member], index) => this.schemas(member, left[index], `${path}[${at}]`));
  }

  /** If the schemas differ, the pairs that the attempt assumed to be alike are forgotten. */
  private areAlike(was: unknown, now: unknown): boolean {
    if (partnersOf(this.unlike, was).has(now)) return false;
    const known = this.metInOrder.length;
    if (this.schemas(was, now, '').length === 0) return true;
    for (const [one, other] of this.metInOrder.splice(known)) partnersOf(this.met, one).delete(other);
    partnersOf(this.unlike, was).add(now);
    return false;
  }
}

export const schemaDifferences = (was: unknown, now: unknown, path: string): Difference[] =>
  isDeepStrictEqual(was, now)
    ? []
    : new Comparison(new SchemaDocument(was), new SchemaDocument(now)).schemas(was, now, path);
