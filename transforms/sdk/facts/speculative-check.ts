// Tries edits that change only types, and tells what they would break.
import { withImporters } from '../../../src/analysis/importers.js';
import { groupBy, memoize } from '../../../src/engine/collections.js';
import { Revision, type Edit } from '../../../src/engine/edits.js';
import type { Project } from '../../../src/engine/project.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { importEdits, type ImportRequest } from '../../../src/engine/syntax/imports.js';
import { fileOf, isAssignment, isInvocation, methodCall, outermost, unwrap } from '../../../src/engine/syntax/nodes.js';
import type { Fix } from '../../../src/engine/transform.js';
import { isShipped } from '../../../src/mcp/types/shipped.js';
import type { TypeCheck } from './type-check.js';
import { isAny, isUncertain, isUnresolved } from './assignability.js';

/** The files in which the inferred type of some code may show. It cannot leave a handler, or an annotated function. */
export function filesAffectedBy(project: Project, node: ts.Node): string[] {
  const isEnclosed = ts.findAncestor(
    node.parent,
    (outer) =>
      (ts.isFunctionLike(outer) && outer.type !== undefined) || methodCall(outer)?.name === 'setRequestHandler',
  );
  return isEnclosed ? [fileOf(node)] : [...withImporters(project, [fileOf(node)])];
}

/** The nodes that such edits neither add nor remove, so that the two trees of a file list the same ones. */
const codeNodesOf = memoize((source: ts.SourceFile): ts.Node[] => {
  const nodes: ts.Node[] = [];
  const visit = (node: ts.Node): void => {
    if (ts.isTypeNode(node) || ts.isImportDeclaration(node)) return;
    if (unwrap(node) === node) nodes.push(node);
    ts.forEachChild(node, visit);
  };
  visit(source);
  return nodes;
});

const positionsIn = memoize(
  (source: ts.SourceFile) => new Map(codeNodesOf(source).map((node, index) => [node, index])),
);

/** Whether the compiler checks an expression against a type that it gets from elsewhere. */
function hasContextualType(node: ts.Node): boolean {
  const { parent } = node;
  if (!ts.isExpression(node) || ts.isLiteralExpression(node)) return false;
  if (isInvocation(parent)) return parent.expression !== node;
  if (isAssignment(parent)) return parent.right === node;
  if (ts.isArrowFunction(parent)) return parent.body === node;
  return ts.isReturnStatement(parent) || (ts.hasOnlyExpressionInitializer(parent) && parent.initializer === node);
}

function hasUnresolvedPart(check: TypeCheck, type: ts.Type, depth = 0): boolean {
  if (isAny(type) || depth > 3) return isUnresolved(check, type);
  const own = type.getProperties().filter(({ valueDeclaration: node }) => node && !isShipped(node.getSourceFile()));
  const parts = [
    ...(type.isUnionOrIntersection() ? type.types : ((type as ts.TypeReference).typeArguments ?? [])),
    ...own.map((member) => check.checker.getTypeOfSymbol(member)),
  ];
  return parts.some((part) => hasUnresolvedPart(check, part, depth + 1));
}

const describe = ({ checker }: TypeCheck, type: ts.Type | undefined): string | undefined =>
  type && checker.typeToString(type, undefined, ts.TypeFormatFlags.NoTruncation);

export class SpeculativeCheck {
  readonly after: TypeCheck;
  private readonly revisions = new Map<string, Revision>();

  constructor(
    private readonly before: TypeCheck,
    fix: Fix,
    checkWith: (edited: ReadonlyMap<string, string>) => TypeCheck,
  ) {
    for (const [file, parts] of groupBy(fix, (part) => part.file)) {
      const source = before.source(file)!;
      const imports = parts.filter((part): part is ImportRequest => 'module' in part);
      const edits = parts.filter((part): part is Edit => 'start' in part);
      this.revisions.set(file, new Revision(source.text, [...importEdits(source, imports), ...edits]));
    }
    this.after = checkWith(new Map([...this.revisions].map(([file, { text }]) => [file, text])));
  }

  /** The same code after the edits, with any casts around it. */
  counterpartOf(node: ts.Node): ts.Node {
    const index = positionsIn(node.getSourceFile()).get(unwrap(node))!;
    return outermost(codeNodesOf(this.after.source(fileOf(node))!)[index]!);
  }

  /** The errors that the edits bring, at their offsets before the edits. An old error counts too if `isBeingRepaired`. */
  newErrorsIn(file: string, isBeingRepaired: (error: ts.Diagnostic) => boolean): { offset: number; code: number }[] {
    const errors = this.after.errorsIn(file).map(({ start = 0, code }) => ({
      offset: this.revisions.get(file)?.carry(start, 'after') ?? start,
      code,
    }));
    if (errors.length === 0) return [];
    const old = this.before.errorsIn(file).filter((error) => !isBeingRepaired(error));
    return errors.filter(({ offset, code }) => !old.some((error) => error.start === offset && error.code === code));
  }

  /** Where a changed type meets an unresolved one, so that only the user's compiler could tell whether they agree. */
  uncheckableUsesIn(file: string, isWidened: boolean): ts.Node[] {
    const { before, after } = this;
    const source = before.source(file);
    return (source ? codeNodesOf(source).slice(1) : []).filter((node) => {
      const old = outermost(node) as ts.Expression;
      if (!hasContextualType(old)) return false;
      const value = this.counterpartOf(node) as ts.Expression;
      const [type, wanted] = [after.typeOf(value), after.checker.getContextualType(value)];
      const isWantedUnresolved =
        (isInvocation(value.parent) && isAny(after.typeOf(value.parent.expression))) ||
        (wanted !== undefined && hasUnresolvedPart(after, wanted));
      if (isWantedUnresolved) return isWidened && describe(after, type) !== describe(before, before.typeOf(old));
      return (
        wanted !== undefined &&
        isUncertain(after, type, [wanted], value) &&
        describe(after, wanted) !== describe(before, before.checker.getContextualType(old))
      );
    });
  }
}
