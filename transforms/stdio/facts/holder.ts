// The variable or the field that holds a server, or the object around it, from its construction to its connection.
import { resolverOf } from '../../../src/analysis/resolve.js';
import { closure, unique } from '../../../src/engine/collections.js';
import { isRecord } from '../../../src/engine/manifest.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  fileOf,
  hasModifier,
  inTypeScript,
  isAccess,
  isAssignment,
  isNothing,
  isRepeatable,
  isWritten,
  keyOf,
  outermost,
  unwrap,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, type Binding } from '../../../src/engine/syntax/scopes.js';
import type { Program } from '../../../src/mcp/program.js';

export interface Holder {
  /** `server` or `this.server`, where it is declared. */
  name: string;
  /** A class of JavaScript need not declare its fields. */
  declaration: ts.VariableDeclaration | ts.PropertyDeclaration | undefined;
  /** The class, for a field. */
  owner: ts.ClassLikeDeclaration | undefined;
  /** The declaration or the assignment that gives it its value. */
  source: ts.Node;
  value: ts.Expression;
  /** The reference through which the server is connected. */
  use: ts.Node;
  /** All the others, in every file. */
  references: ts.Node[];
  /** Whether code that is not in the project can get at it. */
  isPublic: boolean;
}

/** The variable or the field that a chain of members and calls starts from. */
export function baseOf(chain: ts.Node): ts.Node {
  const node = unwrap(chain);
  if (isAccess(node) && unwrap(node.expression).kind === ts.SyntaxKind.ThisKeyword) return node;
  return isAccess(node) || ts.isCallExpression(node) ? baseOf(node.expression) : node;
}

/** Whether the file is what a package gives to those who import it. */
export function isPackageEntry({ project }: Program, file: string): boolean {
  const { name, main, exports } = project.packageOf(file).manifest;
  const subpaths = isRecord(exports) ? Object.keys(exports).filter((key) => key.startsWith('./')) : [];
  const specifiers =
    typeof name === 'string' && (main ?? exports) ? [name, ...subpaths.map((key) => name + key.slice(1))] : [];
  return specifiers.some(
    (specifier) => specifier.includes('*') || resolverOf(project).resolve(file, specifier) === file,
  );
}

/** The one place that gives a value other than nothing. */
export function soleSourceOf(
  program: Program,
  declaration: Holder['declaration'],
  references: readonly ts.Node[],
): Pick<Holder, 'source' | 'value'> | undefined {
  const writes = references
    .filter((node) => isWritten(node) && !program.inTest(node))
    .map((node) => outermost(node).parent);
  if (!writes.every((write) => isAssignment(write) && write.operatorToken.kind === ts.SyntaxKind.EqualsToken))
    return undefined;
  const [only, ...others] = [
    ...(declaration?.initializer ? [{ source: declaration, value: declaration.initializer }] : []),
    ...writes.filter(isAssignment).map((source) => ({ source, value: source.right })),
  ].filter(({ value }) => !isNothing(value));
  return others.length === 0 ? only : undefined;
}

function fieldAt(program: Program, use: ts.Node): Holder | undefined {
  const member = ts.findAncestor(use, ts.isClassElement);
  const owner = member?.parent;
  return owner && ts.isClassLike(owner) && !hasModifier(member, ts.SyntaxKind.StaticKeyword)
    ? fieldOf(program, owner, use)
    : undefined;
}

/** The places that name a member of a class, or of its instances. */
export const referencesToMember = (program: Program, owner: ts.Node, key: string): ts.Node[] =>
  program
    .readsOf(key)
    .filter(({ receiver }) => program.flow.lineageOf(receiver).some((value) => value.node === owner))
    .map(({ node }) => node);

export function fieldOf(program: Program, owner: ts.ClassLikeDeclaration, use: ts.Node): Holder | undefined {
  const key = keyOf(use) ?? '';
  const declaration = owner.members.filter(ts.isPropertyDeclaration).find((field) => keyOf(field) === key);
  const references = referencesToMember(program, owner, key).filter((node) => node !== use);
  const given = soleSourceOf(program, declaration, references);
  const isHidden =
    key.startsWith('#') || (declaration !== undefined && hasModifier(declaration, ts.SyntaxKind.PrivateKeyword));
  const isExported =
    hasModifier(owner, ts.SyntaxKind.ExportKeyword) || (bindingOf(owner.name ?? owner)?.references.length ?? 2) > 1;
  return given && contains(owner, given.source) && (declaration || !inTypeScript(use))
    ? { name: `this.${key}`, declaration, owner, ...given, use, references, isPublic: isExported && !isHidden }
    : undefined;
}

export const variableOf = (binding: Binding | undefined): ts.VariableDeclaration | undefined => {
  const [declaration, ...others] = binding?.declarations ?? [];
  const variable = declaration && ts.isBindingElement(declaration) ? declaration.parent.parent : declaration;
  return variable &&
    others.length === 0 &&
    ts.isVariableDeclaration(variable) &&
    ts.isVariableStatement(variable.parent.parent)
    ? variable
    : undefined;
};

const isExported = (variable: ts.VariableDeclaration): boolean =>
  hasModifier(variable.parent.parent, ts.SyntaxKind.ExportKeyword);

/** The exported variable that an import names. */
function exportBehind(program: Program, specifier: ts.ImportSpecifier): Binding | undefined {
  const module = (specifier.parent.parent.parent.moduleSpecifier as ts.StringLiteral).text;
  const source = program.project.sources.get(resolverOf(program.project).resolve(fileOf(specifier), module) ?? '');
  const variable = source?.statements
    .filter(ts.isVariableStatement)
    .flatMap(({ declarationList }) => declarationList.declarations)
    .find((found) => isExported(found) && found.name.getText() === (specifier.propertyName ?? specifier.name).text);
  return variable && bindingOf(variable.name);
}

function referencesInOtherFiles(program: Program, { name, declarations }: Binding): ts.Node[] {
  const { flow } = program;
  const own = flow.cell((declarations[0] as ts.VariableDeclaration).name);
  return program
    .readsOf(name)
    .filter(({ receiver }) => flow.valuesOf(receiver).some(({ kind }) => kind === 'module'))
    .flatMap(({ node }) => {
      const local =
        ts.isImportSpecifier(node) || ts.isExportSpecifier(node) || ts.isBindingElement(node) ? node.name : node;
      if (ts.isExportSpecifier(node)) return flow.valuesOf(own).length > 0 ? [node] : [];
      if (!closure([flow.cell(local)], ({ sources }) => sources).has(own)) return [];
      return ts.isImportSpecifier(node) ? bindingOf(node.name)!.references : [node];
    });
}

function variableAt(program: Program, use: ts.Node): Holder | undefined {
  const [named] = bindingOf(use)?.declarations ?? [];
  const binding = named && ts.isImportSpecifier(named) ? exportBehind(program, named) : bindingOf(use);
  const declaration = variableOf(binding);
  if (!binding || !declaration) return undefined;
  const references = [
    ...binding.references,
    ...(isExported(declaration) ? referencesInOtherFiles(program, binding) : []),
  ];
  const given = soleSourceOf(program, declaration, binding.references);
  const file = fileOf(declaration);
  const isPublic = isExported(declaration) && (file === fileOf(use) || isPackageEntry(program, file));
  return (
    given && {
      name: binding.name,
      declaration,
      owner: undefined,
      ...given,
      use,
      references: references.filter((node) => node !== use),
      isPublic,
    }
  );
}

export function holderOf(program: Program, receiver: ts.Node): Holder | undefined {
  const use = baseOf(receiver);
  return isAccess(use) ? fieldAt(program, use) : variableAt(program, use);
}

/** How to name the type of the holder's value, where the code says it. */
export function typeOf({ declaration, value, source }: Holder): string | undefined {
  if (!inTypeScript(source) || (declaration && ts.isObjectBindingPattern(declaration.name as ts.Node)))
    return undefined;
  const type = declaration?.type;
  if (type && !ts.isUnionTypeNode(type)) return type.getText();
  if (ts.isNewExpression(value))
    return (
      value.expression.getText() +
      (value.typeArguments ? `<${value.typeArguments.map((part) => part.getText()).join(', ')}>` : '')
    );
  if (type)
    return type.types
      .filter((part) => !isNothing(part))
      .map((part) => part.getText())
      .join(' | ');
  const call = ts.isAwaitExpression(value) ? value.expression : value;
  if (!ts.isCallExpression(call) || !isRepeatable(call.expression)) return undefined;
  const returned = `ReturnType<typeof ${call.expression.getText()}>`;
  return call === value ? returned : `Awaited<${returned}>`;
}

/** The declared fields that these statements of a class assign. */
export const fieldsSetBy = (statements: readonly ts.Node[]): ts.PropertyDeclaration[] =>
  unique(
    statements
      .flatMap((statement) => descendants(statement, true))
      .filter((node) => isAccess(node) && node.expression.kind === ts.SyntaxKind.ThisKeyword && isWritten(node))
      .flatMap(
        (node) =>
          ts
            .findAncestor(node, ts.isClassLike)
            ?.members.filter(ts.isPropertyDeclaration)
            .filter((field) => keyOf(field) === keyOf(node)) ?? [],
      ),
  );
