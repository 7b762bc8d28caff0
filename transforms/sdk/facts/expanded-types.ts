// The SDK infers its message types from zod schemas, which takes each new checker most of a second. This spells them out.
import { getOrCreate } from '../../../src/engine/collections.js';
import { Revision } from '../../../src/engine/edits.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { replace } from '../../../src/engine/syntax/rewrite.js';

/** The text of a declaration file with its inferred types written out. Undefined if it has none. */
export function withExpandedTypes(checker: ts.TypeChecker, source: ts.SourceFile): string | undefined {
  const inferred = source.statements
    .filter(ts.isTypeAliasDeclaration)
    .filter(({ typeParameters, type }) => !typeParameters && /<typeof \w+Schema\b/.test(type.getText()));
  if (inferred.length === 0) return undefined;

  // Each object type gets a name, since those of JSON are recursive. The loop below visits those that are added meanwhile.
  const names = new Map<ts.Type, string>();
  const print = (type: ts.Type): string => {
    if (type.isUnionOrIntersection()) return `(${type.types.map(print).join(type.isUnion() ? ' | ' : ' & ')})`;
    if (!(type.flags & ts.TypeFlags.Object)) return checker.typeToString(type);
    return getOrCreate(names, type, () => `Expanded${names.size}`);
  };
  const printMember = (member: ts.Symbol): string =>
    `${JSON.stringify(member.name)}${member.flags & ts.SymbolFlags.Optional ? '?' : ''}: ${print(checker.getTypeOfSymbol(member))}`;
  const printObject = (type: ts.Type): string => {
    if (checker.isArrayType(type)) return `${print(type.getNumberIndexType()!)}[]`;
    const indexes = checker
      .getIndexInfosOfType(type)
      .map((info) => `[key: ${print(info.keyType)}]: ${print(info.type)}`);
    return `{ ${[...indexes, ...type.getProperties().map(printMember)].join('; ')} }`;
  };

  const edits = inferred.map(({ type }) => replace(type, print(checker.getTypeFromTypeNode(type))));
  const lines = [new Revision(source.text, edits).text];
  for (const [type, name] of names) lines.push(`type ${name} = ${printObject(type)};`);
  return lines.join('\n');
}
