// Given code that is to go, the declarations that nothing else uses.
import { ts } from '../engine/syntax/compiler.js';
import {
  contains,
  descendants,
  hasModifier,
  invocationOf,
  isInlineFunction,
  keyOf,
  parametersOf,
} from '../engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding, type Binding } from '../engine/syntax/scopes.js';
import type { Analysed } from './analysed.js';

const isPrivate = (member: ts.Node): boolean =>
  hasModifier(member, ts.SyntaxKind.PrivateKeyword) || keyOf(member)?.startsWith('#') === true;

export class UnusedCode {
  /** Statements, members, parameters and arguments that are to be taken out of their lists. */
  readonly removed = new Set<ts.Node>();
  readonly files = new Set<ts.SourceFile>();
  /** Parameters that nothing uses now, and that have to keep their place. */
  readonly unusedParameters = new Set<ts.ParameterDeclaration>();
  /** Imports from the project's own files that nothing uses now. */
  readonly unusedImports = new Set<ts.Node>();
  /** The removed nodes and files, and the code that the caller takes out itself. */
  readonly gone = new Set<ts.Node>();
  private readonly spared = new Set<ts.Node>();
  private readonly mustStay: ts.Node[] = [];

  constructor(
    private readonly program: Analysed,
    private readonly hasNoEffect: (code: ts.Node) => boolean,
  ) {}

  /** Declarations that nothing uses now, and that cannot be taken out. */
  get unremovable(): ts.Node[] {
    return this.mustStay.filter((declaration) => !this.isGone(declaration));
  }

  /** `spared` is a part of the node that the caller puts elsewhere. */
  remove(node: ts.Node, spared?: ts.Node): void {
    this.removed.add(node);
    this.gone.add(node);
    if (spared) this.spare(spared);
  }

  removeFile(source: ts.SourceFile): void {
    this.files.add(source);
    this.gone.add(source);
  }

  spare(node: ts.Node): void {
    this.spared.add(node);
  }

  /** Notes code that the caller takes out itself. */
  drop(node: ts.Node): void {
    this.gone.add(node);
  }

  isGone(node: ts.Node | undefined): boolean {
    const nearest = ts.findAncestor(node, (outer) => this.gone.has(outer) || this.spared.has(outer));
    return nearest !== undefined && this.gone.has(nearest);
  }

  /** Removes each declaration that only removed code uses, until none is left. */
  sweep(): void {
    // The set grows while it is walked.
    for (const code of this.gone) {
      for (const node of descendants(code)) {
        if (isUseOfBinding(node)) this.checkBinding(bindingOf(node)!);
        else if (ts.isPropertyAccessExpression(node) && node.expression.kind === ts.SyntaxKind.ThisKeyword)
          this.checkMember(node);
      }
    }
  }

  private isUnused(declaration: ts.Node, uses: readonly ts.Node[]): boolean {
    return !this.isGone(declaration) && uses.every((use) => this.isGone(use) || contains(declaration, use));
  }

  private checkBinding({ declarations, references }: Binding): void {
    const declaration = declarations.at(-1)!;
    if (
      !this.isUnused(declaration, references) ||
      ts.getCombinedModifierFlags(declaration as ts.Declaration) & ts.ModifierFlags.Export
    )
      return;
    const imported = ts.findAncestor(declaration, ts.isImportDeclaration);
    const required = ts.findAncestor(declaration, (outer) =>
      ts.isStatement(outer) ? 'quit' : ts.isVariableDeclaration(outer),
    );
    if (imported) {
      if (/^['"]\./.test(imported.moduleSpecifier.getText())) this.unusedImports.add(declaration);
    } else if (/=\s*require\(\s*['"]\.[^)]*\)$/.test(required?.getText() ?? '')) {
      this.unusedImports.add(declaration);
    } else if (ts.isParameter(declaration)) {
      if (!declaration.modifiers) this.removeParameter(declaration);
    } else if (ts.isVariableDeclaration(declaration) || ts.isBindingElement(declaration))
      this.removeVariable(declaration);
    else if (ts.isStatement(declaration)) for (const overload of declarations) this.remove(overload);
  }

  private removeVariable(declaration: ts.VariableDeclaration | ts.BindingElement): void {
    const { parent } = declaration;
    if (ts.isCatchClause(parent)) return;
    const siblings: readonly ts.Node[] = ts.isVariableDeclarationList(parent) ? parent.declarations : parent.elements;
    const isLast = siblings.every((sibling) => sibling === declaration || this.isGone(sibling));
    const hasRest = siblings.some((sibling) => ts.isBindingElement(sibling) && sibling.dotDotDotToken);
    if (
      ts.isArrayBindingPattern(parent) ||
      hasRest ||
      (declaration.initializer && !this.hasNoEffect(declaration.initializer) && !isLoad(declaration))
    )
      this.mustStay.push(declaration);
    else if (!isLast) this.remove(declaration);
    else if (ts.isVariableStatement(parent.parent)) this.remove(parent.parent);
    else if (ts.isVariableDeclaration(parent.parent) || ts.isBindingElement(parent.parent))
      this.removeVariable(parent.parent);
    else this.mustStay.push(declaration);
  }

  private removeParameter(parameter: ts.ParameterDeclaration): void {
    const { flow } = this.program;
    const fn = parameter.parent;
    const position = parametersOf(fn).indexOf(parameter);
    const calls = [...(flow.callers.get(fn) ?? [])] as ts.CallExpression[];
    const given = calls.flatMap((call) => call.arguments?.[position] ?? []);
    const isOnlyCalled = (
      bindingOf((fn as ts.FunctionDeclaration).name ?? (fn.parent as ts.VariableDeclaration).name ?? fn)?.references ??
      []
    ).every(
      (reference) =>
        invocationOf(reference) || ts.isExportSpecifier(reference.parent) || ts.isTypeReferenceNode(reference.parent),
    );
    const isPlainCall = (call: ts.CallExpression): boolean =>
      flow.callees.get(call)!.size === 1 &&
      !contains(call, fn) &&
      !call.arguments?.some(ts.isSpreadElement) &&
      !/^(call|apply)$/.test(keyOf(call.expression) ?? '');
    const isHandedOut = flow.handedOut.has(fn) || (isInlineFunction(fn) && !ts.isVariableDeclaration(fn.parent));
    if (
      isHandedOut ||
      !isOnlyCalled ||
      calls.length === 0 ||
      !calls.every(isPlainCall) ||
      !given.every(this.hasNoEffect)
    )
      this.unusedParameters.add(parameter);
    else for (const node of [parameter, ...given]) this.remove(node);
  }

  private checkMember(access: ts.PropertyAccessExpression): void {
    const key = access.name.text;
    const owner = ts.findAncestor(access, ts.isClassLike);
    const members = owner?.members.flatMap((member): readonly ts.Node[] =>
      ts.isConstructorDeclaration(member) ? member.parameters : [member],
    );
    const member = members?.find((candidate) => keyOf(candidate) === key && isPrivate(candidate));
    const uses = [
      ...this.program.flow
        .readsOf(key)
        .map(({ node }) => node)
        .filter((node) => contains(owner ?? access, node)),
      ...(bindingOf((member as ts.ParameterDeclaration | undefined)?.name ?? access)?.references ?? []),
    ];
    if (!member || !this.isUnused(member, uses)) return;
    if (ts.isParameter(member)) this.removeParameter(member);
    else if (ts.isPropertyDeclaration(member) && member.initializer && !this.hasNoEffect(member.initializer))
      this.mustStay.push(member);
    else this.remove(member);
  }
}

/** `const { a } = require('b')` or `await import('b')`, of another package. */
const isLoad = ({ initializer }: ts.VariableDeclaration | ts.BindingElement): boolean =>
  /^(await\s+import|require)\(\s*['"][^.]/.test(initializer?.getText() ?? '');
