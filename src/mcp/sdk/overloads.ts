// Which argument of `.tool()`, `.prompt()` or `.resource()` is which. SDK v1 decided that at run time, from the values.
import { unique } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import { keyOf, parametersOf, unwrap } from '../../engine/syntax/nodes.js';
import type { Value } from '../../analysis/flow/cells.js';
import type { Flow } from '../../analysis/flow/flow.js';
import { hasRole, isZod } from './roles.js';

export type Kind = 'tool' | 'prompt' | 'resource';

export type Part = 'description' | 'schema' | 'annotations' | 'metadata';

const ANNOTATIONS = new Set(['title', 'readOnlyHint', 'destructiveHint', 'idempotentHint', 'openWorldHint']);

export const isFromZod = (value: Value): boolean => isZod(value.module) || hasRole(value, 'zod-schema');

type Evidence = Part | 'plain-data';

function evidenceOfObject(flow: Flow, object: Value): Evidence | undefined {
  const parts = flow.lineageOf(flow.holding(object));
  const keys = parts.flatMap(({ declared }) => [...declared]);
  const fields = parts.flatMap(({ contents }) => flow.valuesOf(contents));
  if ([...fields, ...parts].some((value) => isFromZod(value) || hasRole(value, 'zod-shape'))) return 'schema';
  if (parts.some((part) => hasRole(part, 'annotations'))) return 'annotations';
  const isData =
    fields.length > 0 && fields.every(({ kind }) => ['string', 'primitive', 'object', 'list'].includes(kind));
  if (isData)
    return keys.some((key) => ANNOTATIONS.has(key)) && !keys.includes('properties') ? 'annotations' : 'plain-data';
  const isEmpty =
    object.kind === 'object' &&
    object.node &&
    ts.isObjectLiteralExpression(object.node) &&
    object.node.properties.length === 0;
  return isEmpty || keys.some((key) => !ANNOTATIONS.has(key)) ? 'schema' : undefined;
}

function evidenceOf(flow: Flow, argument: ts.Node): Evidence[] {
  if (keyOf(unwrap(argument)) === 'shape') return ['schema'];
  // A test gives a wrapper anything at all, since its fake server does not look.
  const isOfTest = ({ node }: Value): boolean => !!node && flow.model.inTest(node) && !flow.model.inTest(argument);
  const found = flow
    .valuesOf(argument)
    .filter((value) => !isOfTest(value))
    .flatMap((value): Evidence | [] => {
      if (value.kind === 'string') return 'description';
      if (hasRole(value, 'zod-shape') || isFromZod(value)) return 'schema';
      if (hasRole(value, 'annotations')) return 'annotations';
      return ((value.kind === 'object' || value.kind === 'shape') && evidenceOfObject(flow, value)) || [];
    });
  return unique(found);
}

/** The last argument, unless that is plainly data and follows a function. */
export function handlerIn(flow: Flow, { arguments: given }: ts.CallExpression): ts.Expression {
  const [previous, last] = [given.at(-2), given.at(-1)!];
  const values = flow.valuesOf(last);
  const isData = values.length > 0 && values.every(({ kind }) => kind === 'object' || kind === 'primitive');
  return previous && isData && flow.functionsOf(previous).length > 0 ? previous : last;
}

/** An argument after the handler. SDK v1 found the handler by counting from the front, and ignored it. */
export const ignoredArgumentOf = (flow: Flow, call: ts.CallExpression): ts.Expression | undefined =>
  call.arguments[call.arguments.indexOf(handlerIn(flow, call)) + 1];

/** The arguments between the name and the handler, by what they are. Undefined when the code does not tell. */
export function overloadArgumentsOf(
  flow: Flow,
  kind: Kind,
  call: ts.CallExpression,
): Map<Part, ts.Expression> | undefined {
  if (call.arguments.length < 2 || call.arguments.some(ts.isSpreadElement)) return undefined;
  const middle = call.arguments.slice(kind === 'resource' ? 2 : 1, -1);
  const order: Part[] = {
    tool: ['description', 'schema', 'annotations'],
    prompt: ['description', 'schema'],
    resource: ['metadata'],
  }[kind] as Part[];
  const evidence = middle.map((argument) => (kind === 'resource' ? [] : evidenceOf(flow, argument)));
  if (evidence.flat().includes('plain-data')) return undefined;

  const inOrder = (parts: Part[], count: number): Part[][] =>
    count === 0
      ? [[]]
      : parts.flatMap((part, index) => inOrder(parts.slice(index + 1), count - 1).map((rest) => [part, ...rest]));
  let readings = inOrder(order, middle.length);
  if (readings.length > 1)
    readings = readings.filter((reading) =>
      reading.every((part, index) => evidence[index]!.every((seen) => seen === part)),
    );
  // Only a handler with a schema gets a second argument.
  const handlers = flow.functionsOf(call.arguments.at(-1)!);
  if (readings.length > 1 && handlers.some((handler) => parametersOf(handler).length > 1))
    readings = readings.filter((reading) => reading.includes('schema'));
  return readings.length === 1 ? new Map(readings[0]!.map((part, index) => [part, middle[index]!])) : undefined;
}
