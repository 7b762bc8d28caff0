// The declarations under `runtime/`, which are copied into users' projects.
import fs from 'node:fs';
import path from 'node:path';
import { closure, groupBy, memoize } from '../engine/collections.js';
import { shippedFile } from '../engine/own-package.js';
import { ts } from '../engine/syntax/compiler.js';
import { importedName, namedImportsOf, type ImportedMember } from '../engine/syntax/imports.js';
import { descendants } from '../engine/syntax/nodes.js';
import { parseSource } from '../engine/syntax/parse.js';
import { bindingOf } from '../engine/syntax/scopes.js';

export interface HelperImport {
  module: string;
  name: string;
  local: string;
  typeOnly: boolean;
}

export interface Helper {
  name: string;
  isType: boolean;
  comment: string;
  /** With its overloads. */
  code: string;
  /** The other helpers that it names. */
  uses: string[];
  imports: HelperImport[];
}

const declarationIn = (statement: ts.Statement): ts.NamedDeclaration =>
  ts.isVariableStatement(statement)
    ? statement.declarationList.declarations[0]!
    : (statement as ts.DeclarationStatement);

function helpersIn(source: ts.SourceFile): Helper[] {
  const imported = namedImportsOf(source).flatMap(({ module, braces }) =>
    (braces.elements as readonly ImportedMember[]).map((member) => ({ member, module })),
  );
  const declarations = source.statements.filter((statement) => !ts.isImportDeclaration(statement)).map(declarationIn);
  return [...groupBy(declarations, ({ name }) => name!.getText())].map(([name, overloads]) => {
    const statements = overloads.map((declaration) => ts.findAncestor(declaration, ({ parent }) => parent === source)!);
    const named = statements
      .flatMap((statement) => descendants(statement))
      .flatMap((node) => bindingOf(node)?.declarations ?? []);
    const used = imported.filter(({ member }) => named.includes(member));
    const first = statements[0]!;
    return {
      name,
      isType: ts.isInterfaceDeclaration(first) || ts.isTypeAliasDeclaration(first),
      comment: source.text.slice(first.pos, first.getStart()).trimStart(),
      code: source.text.slice(first.getStart(), statements.at(-1)!.end),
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

const RUNTIME = shippedFile('runtime');

const DECLARATION = /^(?:export )?(?:async |abstract )?(?:function\*?|class|const|let|interface|type) (\w+)/gm;

/** Each name's file. It is parsed only on demand, since to parse them all takes longer than a small migration. */
const FILE_OF = new Map(
  fs
    .readdirSync(RUNTIME)
    .filter((name) => name.endsWith('.ts'))
    .sort()
    .flatMap((name) => {
      const file = { name, text: fs.readFileSync(path.join(RUNTIME, name), 'utf8') };
      return Array.from(file.text.matchAll(DECLARATION), ([, declared]) => [declared!, file] as const);
    }),
);

const helpersOf = memoize(({ name, text }: { name: string; text: string }) =>
  helpersIn(parseSource(name, text) as ts.SourceFile),
);

function helperNamed(name: string): Helper | undefined {
  const file = FILE_OF.get(name);
  return file && helpersOf(file).find((helper) => helper.name === name);
}

/** The named helpers and those that they need, types first. */
export function helpersFor(names: Iterable<string>): Helper[] {
  const needed = closure(names, (name) => helperNamed(name)?.uses ?? []);
  return [...FILE_OF.keys()]
    .flatMap((name) => (needed.has(name) && helperNamed(name)) || [])
    .sort((a, b) => Number(b.isType) - Number(a.isType));
}
