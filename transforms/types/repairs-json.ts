// SDK v2 types the `properties` of a tool's schema, and experimental capabilities, as JSON. SDK v1 took any object.
import type { Message } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { descendants, isAssignment, isRepeatable, isWritten, outermost } from '../../src/engine/syntax/nodes.js';
import { insertAt, wrap } from '../../src/engine/syntax/rewrite.js';
import type { Fix } from '../../src/engine/transform.js';
import type { TypeName } from '../sdk/facts/result-sources.js';
import { membersOf } from '../sdk/facts/assignability.js';
import { cast, plainType } from '../sdk/result-edits.js';
import { castRepair, continuesChain, isOfSdk, type CastSite } from './cast-site.js';
import { MESSAGES } from './messages.js';
import type { Repair } from './repairs.js';

const JSON_TYPE = /\bJSON(Object|Array|Value)\b/;

const jsonValueIn = (type: ts.Type): ts.Type | undefined =>
  membersOf(type)
    .filter(isOfSdk)
    .map((kind) => kind.getStringIndexType())
    .find((value) => value && membersOf(value).some((kind) => JSON_TYPE.test(kind.aliasSymbol?.name ?? '')));

/** The expression whose type an error is about. The compiler marks the name or the keyword in front of it. */
function valueAt(node: ts.Node): ts.Expression | undefined {
  const { parent } = node;
  if (ts.isReturnStatement(node)) return node.expression;
  if (isAssignment(parent) && parent.left === node) return parent.right;
  if (ts.hasOnlyExpressionInitializer(parent) && parent.name === node) return parent.initializer;
  return ts.isExpression(node) ? node : undefined;
}

/** The `as const` lists in a literal, if nothing else keeps it from being JSON. */
function constantListsIn({ checker }: CastSite, value: ts.Expression, json: ts.Type): ts.Expression[] | undefined {
  const lists: ts.Expression[] = [];
  const fits = (part: ts.Expression): boolean => {
    if (ts.isObjectLiteralExpression(part))
      return part.properties.every((member) => ts.isPropertyAssignment(member) && fits(member.initializer));
    if (ts.isArrayLiteralExpression(part)) return part.elements.every(fits);
    const type = checker.getTypeAtLocation(part);
    if (checker.isTypeAssignableTo(type, json)) return true;
    lists.push(part);
    return (
      checker.isTupleType(type) && isRepeatable(part) && checker.isTypeAssignableTo(type.getNumberIndexType()!, json)
    );
  };
  return fits(value) ? lists : undefined;
}

const WITH_JSON: readonly TypeName[] = [
  { name: 'Tool', key: 'inputSchema' },
  { name: 'Tool' },
  { name: 'Tool', isList: true },
  { name: 'ListToolsResult' },
  { name: 'ServerCapabilities' },
  { name: 'ClientCapabilities' },
];

/** The value, and the literals that it is written in. */
const withLiteralsAround = (value: ts.Expression): ts.Expression[] => {
  const outer = ts.isObjectLiteralElementLike(value.parent) ? value.parent.parent : value.parent;
  const isLiteral = ts.isObjectLiteralExpression(outer) || ts.isArrayLiteralExpression(outer);
  return [value, ...(isLiteral ? withLiteralsAround(outer) : [])];
};

function givenValue(site: CastSite): [Message, Fix] | undefined {
  const { checker, error } = site;
  const value = valueAt(site.node);
  if (!value || !error.lines.some((line) => JSON_TYPE.test(line))) return undefined;
  for (const outer of withLiteralsAround(value)) {
    const wanted = site.wantedOf(outer, WITH_JSON);
    if (!wanted) continue;
    const properties = wanted.type.getProperty('properties');
    const json = properties && jsonValueIn(checker.getTypeOfSymbol(properties));
    const lists = json && constantListsIn(site, outer, json);
    if (lists?.length)
      return [MESSAGES['json-list'](), lists.flatMap((list) => wrap(site.editable(list), '[...', ']'))];
    const own = site.editable(outer);
    const key = ts.isShorthandPropertyAssignment(own.parent)
      ? [insertAt(own, own.getStart(), `${own.getText()}: `)]
      : [];
    const overlaps = checker.isTypeAssignableTo(wanted.type, checker.getTypeAtLocation(outer));
    const types = [...(overlaps ? [] : [plainType('unknown')]), wanted.written];
    return [MESSAGES['json-value'](wanted.written.text), [...key, ...cast(own, ...types)]];
  }
  return undefined;
}

/** A cast that the code has on a part of a schema. */
function ownCast(site: CastSite): [Message, Fix] | undefined {
  const { node, error } = site;
  if (!ts.isAsExpression(node) || !error.lines.some((line) => JSON_TYPE.test(line))) return undefined;
  const { expression } = site.editable(node);
  return [MESSAGES['json-cast'](), [insertAt(expression, expression.end, ' as unknown')]];
}

/** The `properties` that the statement of an error reads. */
function readProperties(site: CastSite): [Message, Fix] | undefined {
  const reads = descendants(ts.findAncestor(site.node, ts.isStatement) ?? site.node)
    .filter(ts.isPropertyAccessExpression)
    .filter((read) => read.name.text === 'properties' && !isWritten(read) && !ts.isAsExpression(outermost(read)))
    .filter((read) => !continuesChain(read.parent))
    .filter((read) => jsonValueIn(site.checker.getTypeAtLocation(read)));
  const fix = reads.flatMap((read) => {
    const mayBeMissing = site.checker.getTypeAtLocation(read).isUnion();
    const type = `Record<string, object>${mayBeMissing ? ' | undefined' : ''}`;
    return cast(site.editable(read), plainType(type));
  });
  return fix.length > 0 ? [MESSAGES['json-properties'](), fix] : undefined;
}

const mayHaveSchema: Repair['mayApply'] = (_project, _file, text) =>
  (/\binputSchema\b/.test(text) && /\bproperties\b/.test(text)) ||
  /\bexperimental\s*:|\bimport\b[^'"]{0,2000}\b(Tool|ListToolsResult)\b[^'"]{0,2000}['"]@modelcontextprotocol\//.test(
    text,
  );

export const JSON_REPAIRS: readonly Repair[] = [
  castRepair([2322, 2345, 2375, 2379, 4104], mayHaveSchema, givenValue),
  castRepair([2352], mayHaveSchema, ownCast),
  castRepair([2322, 2345, 2638, 2698, 2769], mayHaveSchema, readProperties),
];
