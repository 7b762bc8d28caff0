import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { schemaDifferences } from '../dist/src/verify/schema-differences.js';

const pathsOf = (was: unknown, now: unknown) => schemaDifferences(was, now, 's').map(({ path }) => path);

const [STRING, NUMBER, NULL] = ['string', 'number', 'null'].map((type) => ({ type }));
const object = (properties: object, more = {}) => ({ type: 'object', properties, ...more });
const tagged = (kind: string, required = ['kind']) => object({ kind: { ...STRING, const: kind } }, { required });
const tree = (self: string, leaf = STRING) => object({ leaf, children: { type: 'array', items: { $ref: self } } });

test.each<[string, unknown, unknown]>([
  ['the order of `required`', { required: ['a', 'b'] }, { required: ['b', 'a'] }],
  ['the order of `enum`', { enum: ['a', 1, { b: 1, c: 2 }] }, { enum: [{ c: 2, b: 1 }, 1, 'a'] }],
  ['the order of a union', { anyOf: [tagged('a'), tagged('b')] }, { anyOf: [tagged('b'), tagged('a')] }],
  ['`const`', { ...STRING, const: 'a' }, { enum: ['a'] }],
  ['a union of values', { anyOf: [{ const: 'a' }, { ...STRING, enum: ['b'] }, NULL] }, { enum: [null, 'b', 'a'] }],
  ['a nullable', { anyOf: [{ ...STRING, minLength: 1 }, NULL] }, { type: ['null', 'string'], minLength: 1 }],
  ['a tagged union', { anyOf: [tagged('a'), tagged('b')] }, { oneOf: [tagged('a'), tagged('b')] }],
  ['defaults', object({}, { additionalProperties: {}, required: [], propertyNames: STRING }), { type: 'object' }],
  ['boolean schemas', object({ a: true, b: false }), object({ a: {}, b: { not: {} } })],
  ['a closed tuple', { items: [STRING], maxItems: 1 }, { prefixItems: [STRING], items: false }],
  ['`dependencies`', { dependencies: { a: ['b'] } }, { dependentRequired: { a: ['b'] } }],
  ['a `$ref` to a sibling', object({ a: STRING, b: { $ref: '#/properties/a' } }), object({ a: STRING, b: STRING })],
  [
    'a described `$ref` with an escaped name',
    object({ a: { allOf: [{ $ref: '#/definitions/a~1b%20c' }], title: 'A' } }, { definitions: { 'a/b c': STRING } }),
    object({ a: { ...STRING, title: 'A' } }),
  ],
  ['a cycle that starts a level lower', tree('#'), { ...tree('#/$defs/n'), $defs: { n: tree('#/$defs/n') } }],
  ['a `$ref` to itself', { $ref: '#' }, { $ref: '#', $comment: 'Endless' }],
])('%s is no difference', (_, was, now) => {
  expect([pathsOf(was, now), pathsOf(now, was)]).toEqual([[], []]);
});

test.each<[unknown, unknown, string[]]>([
  [object({}, { additionalProperties: false }), object({}), ['s.additionalProperties']],
  [{ enum: ['a', 'b'] }, { enum: ['a'] }, ['s.enum']],
  [{ ...STRING, enum: ['a', 1] }, { enum: ['a', 1] }, ['s.type']],
  [{ prefixItems: [STRING, NUMBER] }, { items: [NUMBER, STRING] }, ['s.prefixItems[0].type', 's.prefixItems[1].type']],
  [
    { anyOf: [tagged('a', []), tagged('b', [])] },
    { oneOf: [tagged('a', []), tagged('b', [])] },
    ['s.anyOf', 's.oneOf'],
  ],
  [{ anyOf: [tagged('a'), tagged('b')] }, { anyOf: [tagged('c'), tagged('a')] }, ['s.anyOf[1].properties.kind.enum']],
  [{ default: ['a', 'b'] }, { default: ['b', 'a'] }, ['s.default']],
  [{ description: 'One' }, { description: 'Other' }, ['s.description']],
  [{ $ref: '#/$defs/a', $defs: { a: STRING } }, { $ref: '#/$defs/a', $defs: { a: NUMBER } }, ['s.type']],
  [
    { $ref: '#a', $defs: { a: { $anchor: 'a', ...STRING } } },
    { $ref: '#a', $defs: { a: { $anchor: 'a', ...NUMBER } } },
    ['s.$defs.a.type'],
  ],
  [
    tree('#'),
    { ...tree('#/$defs/n'), $defs: { n: tree('#/$defs/n', NUMBER) } },
    ['s.properties.children.items.properties.leaf.type'],
  ],
  [
    { additionalProperties: true, unevaluatedProperties: false },
    { unevaluatedProperties: false },
    ['s.additionalProperties'],
  ],
])('%j differs from %j', (was, now, paths) => {
  expect(pathsOf(was, now)).toEqual(paths);
});

test('compares definitions that would double at each of 60 levels if they were written out', () => {
  const doubling = (leaf: object, title: string) => {
    const levels = Array.from({ length: 60 }, (_, level) => {
      const next = { $ref: `#/$defs/${level + 1}` };
      return { anyOf: [object({ a: next }), object({ b: next })] };
    });
    return { $ref: '#/$defs/0', $defs: { ...[...levels, leaf] }, $comment: title };
  };
  expect(pathsOf(doubling(STRING, 'a'), doubling(STRING, 'b'))).toEqual([]);
  expect(pathsOf(doubling(STRING, 'a'), doubling(NUMBER, 'b'))).not.toEqual([]);
});

test('schemas with no difference accept the same values, by a validator', () => {
  const values = [null, true, 0, 1, 1.5, '', 'a', 'b', [], ['a'], [1, 1], {}, { kind: 'a' }, { kind: 'b' }, { x: 1 }];
  const leaves = [
    ...[STRING, NUMBER, NULL, { type: 'integer' }, { type: ['string', 'null'] }, {}, { minimum: 1 }],
    ...[{ const: 'a' }, { enum: ['a', null] }, { ...NUMBER, enum: [1, 'a'] }, { ...STRING, minLength: 1 }],
    ...[
      tagged('a'),
      tagged('b'),
      tagged('b', []),
      { ...NUMBER, minLength: 1 },
      { prefixItems: [STRING], items: false },
    ],
  ];
  const unions = fc
    .tuple(
      fc.constantFrom('anyOf', 'oneOf', 'allOf'),
      fc.array(fc.constantFrom(...leaves), { minLength: 1, maxLength: 2 }),
    )
    .map(([key, members]) => ({ [key]: members }));
  const ajv = new Ajv2020({ strict: false, validateSchema: false });
  const schemas = [...leaves, ...fc.sample(unions, { seed: 20260728, numRuns: 200 })].map((schema) => {
    const accepts = ajv.compile(schema);
    return { schema, accepted: JSON.stringify(values.filter((value) => accepts(value))) };
  });
  const alike = schemas.flatMap((one, index) =>
    schemas.slice(0, index).flatMap((other) => (pathsOf(one.schema, other.schema).length === 0 ? [[one, other]] : [])),
  );
  expect(alike.length).toBeGreaterThan(100);
  expect(alike.filter(([one, other]) => one.accepted !== other.accepted)).toEqual([]);
});
