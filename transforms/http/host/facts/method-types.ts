// Types that spell out the methods of a list, so that another name in the list would not compile.
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { keyOf, literalText } from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import type { MethodList } from './method-lists.js';
import type { HostCode } from './served-hosts.js';

const TAKES_ANY_NAME = /^(const|RegExp|(readonly )?string\[\]|(\w+<)+(string|unknown)\b.*)$/s;

/** The annotations, casts and type arguments around a node, up to its declaration. */
function typesAround(node: ts.Node): ts.Node[] {
  const { type, typeArguments = [] } = node as Partial<ts.VariableDeclaration & ts.NewExpression>;
  const own = [...(type ? [type] : []), ...typeArguments.slice(0, 1)];
  return ts.isVariableDeclaration(node) || ts.isFunctionLike(node) || ts.isSourceFile(node)
    ? own
    : [...own, ...typesAround(node.parent)];
}

/** Whether a type is made from the list, and a table or a `switch` may have to cover each of its names. */
function isExhausted({ nodes }: HostCode, entry: ts.Node): boolean {
  const holder = ts.findAncestor(entry, ts.isVariableDeclaration);
  const aliases = ((holder && bindingOf(holder.name)?.references) ?? []).flatMap(
    (reference) => ts.findAncestor(reference, ts.isTypeAliasDeclaration)?.name.text ?? [],
  );
  const keysOf = (type: ts.Node): string => /^(?:Record<|\{.*? in )(\w+)/s.exec(type.getText())?.[1] ?? '';
  return (
    aliases.length > 0 &&
    nodes
      .filter(ts.isTypeNode)
      .some((type) => type.kind === ts.SyntaxKind.NeverKeyword || aliases.includes(keysOf(type)))
  );
}

export function isClosedByType(host: HostCode, { form, entry }: MethodList): boolean {
  const names = host.nodes.map((node) => {
    if (ts.isLiteralTypeNode(node)) return literalText(node.literal);
    if (ts.isEnumMember(node)) return literalText(node.initializer);
    return form === 'table' && ts.isPropertySignature(node) ? keyOf(node) : undefined;
  });
  const isSpelledOut = names.includes('initialize') && !names.includes('server/discover');
  if (form === 'comparison' || form === 'case') return isSpelledOut;
  const takesAnyName = (type: ts.Node): boolean => type.getText() === 'string' || TAKES_ANY_NAME.test(type.getText());
  return (isSpelledOut && !typesAround(entry).every(takesAnyName)) || isExhausted(host, entry);
}
