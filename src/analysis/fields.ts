// Where code outside tests gives a named field its value: a member, an option, a header or a query parameter.
import { groupBy, memoize } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import {
  isAccess,
  isAssignment,
  keyOf,
  literalText,
  methodCall,
  ownerOf,
  squeezed,
  unwrap,
  valueOfMember,
} from '../engine/syntax/nodes.js';
import type { Cell, Value } from './flow/cells.js';
import type { Analysed } from './analysed.js';
import { feedersOf } from './sources.js';

export interface Field {
  /** The member, the assignment or the call. */
  site: ts.Node;
  /** In lower case, because header names are case-insensitive. */
  key: string;
  value: ts.Node;
  /** The object or class that it is written in, or the expression that it is set on. */
  holder: ts.Node;
}

const fieldOf = (site: ts.Node, key: string | undefined, value: ts.Node | undefined, holder: ts.Node): Field[] =>
  key !== undefined && value ? [{ site, key: key.toLowerCase(), value, holder }] : [];

function fieldsAt(node: ts.Node): Field[] {
  if (ts.isObjectLiteralExpression(node))
    return node.properties.flatMap((member) => fieldOf(member, keyOf(member), valueOfMember(member), node));
  if (ts.isClassLike(node))
    return node.members.flatMap((member) =>
      fieldOf(member, keyOf(member), ts.isPropertyDeclaration(member) ? member.initializer : member, node),
    );
  if (isAssignment(node)) {
    const target = unwrap(node.left);
    return isAccess(target) ? fieldOf(node, keyOf(target), node.right, target.expression) : [];
  }
  const method = methodCall(node);
  return method && /^(set|append|setHeader|setRequestHeader)$/.test(method.name)
    ? fieldOf(node, literalText(method.call.arguments[0]), method.call.arguments[1], method.receiver)
    : [];
}

const fieldsByKey = memoize((program: Analysed): Map<string, Field[]> =>
  groupBy(
    program.nodes.flatMap(fieldsAt).filter(({ site }) => !program.inTest(site)),
    ({ key }) => key,
  ),
);

export const fieldsNamed = (program: Analysed, ...keys: string[]): Field[] =>
  keys.flatMap((key) => fieldsByKey(program).get(key.toLowerCase()) ?? []);

/** The field of this name in the same object, or that the same function sets on the same expression. */
export const fieldBeside = (program: Analysed, { holder }: Field, key: string): Field | undefined =>
  fieldsNamed(program, key).find(
    (other) =>
      other.holder === holder ||
      (!ts.isObjectLiteralExpression(holder) &&
        ownerOf(other.holder) === ownerOf(holder) &&
        squeezed(other.holder) === squeezed(holder)),
  );

/** The cells that the objects of an expression, and what they extend, have under a key. */
export const membersOf = ({ flow }: Analysed, source: ts.Node | Cell, key: string): Cell[] =>
  flow.lineageOf(source).flatMap(({ members }) => members.get(key) ?? []);

/** Whether the code shows that the objects in a cell have no such member. */
export function lacks(program: Analysed, source: ts.Node | Cell, key: string): boolean {
  const parts = program.flow.lineageOf(source).filter(({ kind }) => kind !== 'shape' && kind !== 'primitive');
  const isWithout = ({ kind, declared, members }: Value): boolean =>
    (kind === 'object' || kind === 'instance') &&
    !declared.has(key) &&
    !(members.has(key) && feedersOf(program, members.get(key)!).length > 0);
  return parts.length > 0 && parts.every(isWithout);
}
