// Reads the declarations under `runtime/`. The build runs this, so that no migration has to parse them.
import { groupBy, unique } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { importedName, namedImportsOf, type ImportedMember } from '../engine/syntax/imports.js';
import { toJavaScript } from '../engine/syntax/javascript.js';
import { descendants } from '../engine/syntax/nodes.js';
import { parseSource } from '../engine/syntax/parse.js';
import { bindingOf, isGlobal } from '../engine/syntax/scopes.js';
import type { Helper } from './helper-library.js';

const declarationIn = (statement: ts.Statement): ts.NamedDeclaration =>
  ts.isVariableStatement(statement)
    ? statement.declarationList.declarations[0]!
    : (statement as ts.DeclarationStatement);

const SHORT_MARK = '// @short\n';

function returnsFirstArgument(statement: ts.Node): boolean {
  if (!ts.isFunctionDeclaration(statement)) return false;
  const [first, result] = [statement.parameters[0], statement.type?.getText()];
  const isGeneric = statement.typeParameters?.some(({ name }) => name.text === result) ?? false;
  return (isGeneric && first?.type?.getText() === result) || result === `typeof ${first?.name.getText()}`;
}

function helpersIn(source: ts.SourceFile): Helper[] {
  const imported = namedImportsOf(source).flatMap(({ module, braces }) =>
    (braces.elements as readonly ImportedMember[]).map((member) => ({ member, module })),
  );
  // JSDoc that names its packages in place needs no import, in any release of the compiler.
  const qualify = (name: string): string => {
    const found = imported.find(({ member, module }) => member.name.getText() === name && !module.startsWith('.'));
    if (!found) return name;
    const exported = importedName(found.member);
    return `import('${found.module}')${exported === 'z' ? '' : `.${exported}`}`;
  };
  const declarations = source.statements.filter((statement) => !ts.isImportDeclaration(statement)).map(declarationIn);
  return [...groupBy(declarations, ({ name }) => name!.getText())].map(([name, overloads]) => {
    const statements = overloads.map((declaration) => ts.findAncestor(declaration, ({ parent }) => parent === source)!);
    const nodes = statements.flatMap((statement) => descendants(statement));
    const named = nodes.flatMap((node) => bindingOf(node)?.declarations ?? []);
    const used = imported.filter(({ member }) => named.includes(member));
    const first = statements[0]!;
    const comment = source.text.slice(first.pos, first.getStart()).trimStart();
    const code = source.text.slice(first.getStart(), statements.at(-1)!.end);
    const inner = named.filter((found) => nodes.includes(found) && !overloads.includes(found as ts.NamedDeclaration));
    return {
      name,
      isType: ts.isInterfaceDeclaration(first) || ts.isTypeAliasDeclaration(first),
      isShort: comment.startsWith(SHORT_MARK),
      isWrapper: returnsFirstArgument(first),
      comment: comment.replace(SHORT_MARK, ''),
      code,
      javaScript: toJavaScript(comment.replace(SHORT_MARK, ''), code, qualify),
      locals: unique(inner.map((found) => (found as ts.NamedDeclaration).name!.getText())),
      globals: unique(nodes.filter(isGlobal).map(({ text }) => text)),
      uses: [
        ...declarations.filter((declaration) => named.includes(declaration)),
        ...used.filter(({ module }) => module.startsWith('.')).map(({ member }) => member),
      ].map((found) => found.name!.getText()),
      imports: used
        .filter(({ module }) => !module.startsWith('.'))
        .map(({ member, module }) => ({
          module,
          name: importedName(member)!,
          local: member.name.getText(),
          typeOnly: ts.isTypeOnlyImportDeclaration(member),
        })),
    };
  });
}

/** Each comes after those that it uses, as linters ask. */
function inOrderOfUse(helpers: readonly Helper[]): Helper[] {
  const [seen, ordered]: [Set<Helper>, Helper[]] = [new Set(), []];
  const visit = (helper: Helper): void => {
    if (seen.has(helper)) return;
    seen.add(helper);
    helpers.filter(({ name }) => helper.uses.includes(name)).forEach(visit);
    ordered.push(helper);
  };
  helpers.forEach(visit);
  return ordered;
}

/** The helpers in the texts of some files, types first. One module may get any of them, so no two share a name. */
export function indexHelpers(texts: ReadonlyMap<string, string>): Helper[] {
  const helpers = [...texts].flatMap(([file, text]) => helpersIn(parseSource(file, text) as ts.SourceFile));
  for (const [name, same] of groupBy(helpers, (helper) => helper.name))
    if (same.length > 1) throw new Error(`runtime/ declares ${name} in more than one file`);
  return inOrderOfUse(helpers).sort((a, b) => Number(b.isType) - Number(a.isType));
}
