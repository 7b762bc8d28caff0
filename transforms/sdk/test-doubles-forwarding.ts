// A fake that makes its own sense of the arguments stays as it is, and gains a method that calls it as the code did.
import type { Kind } from '../../src/mcp/sdk/overloads.js';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { descendants, inTypeScript, methodCall } from '../../src/engine/syntax/nodes.js';
import { appendMembers, endWithComments, insertAt } from '../../src/engine/syntax/rewrite.js';
import { indentOf, styleAt } from '../../src/engine/syntax/style.js';
import { NEW_NAME, keyOfPart } from './registration.js';

function takesAnyArguments(member: ts.Node): boolean {
  if (!inTypeScript(member)) return true;
  const [first] = ts.isMethodDeclaration(member) && ts.isClassLike(member.parent) ? member.parameters : [];
  return first?.dotDotDotToken !== undefined && /^(any|unknown)\[\]$/.test(first.type?.getText() ?? 'any[]');
}

function methodFor(member: ts.Node, kind: Kind): string {
  const { indent, semicolon } = styleAt(member);
  const typed = (name: string, type: string): string => (inTypeScript(member) ? `${name}: ${type}` : name);
  const schema = keyOfPart(kind, 'schema');
  const [head, type, parts] =
    kind === 'resource'
      ? [['name', 'uri'], 'object', 'Object.keys(config).length > 0 ? [config] : []']
      : [
          ['name'],
          `{ description?: string; ${schema}?: { shape?: object }${kind === 'tool' ? '; annotations?: object' : ''} }`,
          `[config.description, config.${schema}?.shape ?? config.${schema}${kind === 'tool' ? ', config.annotations' : ''}]`,
        ];
  const parameters = [
    ...head.map((name) => typed(name, 'unknown')),
    typed('config', type),
    typed('handler', 'unknown'),
  ];
  const given = kind === 'resource' ? 'parts' : 'parts.filter((part) => part !== undefined)';
  return [
    `${NEW_NAME[kind]}(${parameters.join(', ')}) {`,
    `${indent}const parts = ${parts}${semicolon}`,
    `${indent}return this.${kind}(${head.join(', ')}, ...${given}, handler)${semicolon}`,
    '}',
  ].join('\n');
}

export const isForwardingMethod = (member: ts.Node, kind: Kind): boolean =>
  ts.isMethodDeclaration(member) &&
  descendants(member).some((node) => methodCall(node)?.access.getText() === `this.${kind}`);

/** Undefined unless each fake is a class or an object of the tests' own, in which the method can be added. */
export function forwardingMethods(doubles: readonly ts.Node[], kind: Kind): Edit[] | undefined {
  const members = doubles.filter((node) => ts.isClassElement(node) || ts.isObjectLiteralElement(node));
  const isOwn = ({ parent }: ts.Node): boolean =>
    !ts.isClassLike(parent) || !parent.heritageClauses?.some(({ token }) => token === ts.SyntaxKind.ExtendsKeyword);
  if (members.length === 0 || !members.every((member) => isOwn(member) && takesAnyArguments(member))) return undefined;
  return members.flatMap((member) => {
    const { parent } = member;
    const method = methodFor(member, kind);
    return ts.isObjectLiteralExpression(parent)
      ? appendMembers(parent, parent.properties, [method])
      : [insertAt(member, endWithComments(member), `\n${`\n${method}`.replaceAll('\n', `\n${indentOf(member)}`)}`)];
  });
}
