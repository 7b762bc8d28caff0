// Whether the steps of a build can be gathered into functions that the serving call can reach.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains, fileOf, inTypeScript, ownerOf, unwrap } from '../../../src/engine/syntax/nodes.js';
import { bindingsDeclaredBy } from '../../../src/mcp/lifting.js';
import type { Program } from '../../../src/mcp/program.js';
import { fieldsSetBy, typeOf, type Holder } from './holder.js';
import { immovableIn } from './movable.js';
import { Blocker, blockerAt } from './blocker.js';
import type { Steps } from './steps.js';

/** The variables that the steps declare, where other code uses them. */
export function leakedBy({ groups }: Steps, holder: Holder): ts.Node[] {
  return groups.flatMap((group) =>
    group
      .flatMap(bindingsDeclaredBy)
      .filter(
        ({ references }) =>
          !references.includes(holder.use as ts.Identifier) &&
          !references.some((node) => holder.references.includes(node)),
      )
      .flatMap(({ references }) => references.filter((node) => !group.some((step) => contains(step, node)))),
  );
}

/** Whether the first block's function can be called from `call`, and so can those of the other blocks. */
function isInReach({ groups }: Steps, holder: Holder, call: ts.Node, isRequired: boolean): boolean {
  return groups.every(([first]) => {
    const block = first!.parent;
    if (holder.owner) return contains(block, call) || ownerOf(first!) === block.parent;
    return contains(block, call) || (ts.isSourceFile(block) && (isRequired || ts.isExternalModule(block)));
  });
}

/** A block's steps move down to the last of them, so no earlier code may read the holder. */
function usedTooEarly({ groups: [first] }: Steps, holder: Holder, readers: readonly ts.Node[]): ts.Node | undefined {
  const last = first?.at(-1);
  const inInitializer = (node: ts.Node): boolean =>
    ts.isPropertyDeclaration(
      ts.findAncestor(node, (outer) => ts.isFunctionLike(outer) || ts.isClassElement(outer)) ?? node,
    );
  return readers.find(
    (node) =>
      (holder.owner && inInitializer(node)) ||
      (last &&
        ownerOf(node) === ownerOf(last) &&
        contains(last.parent, node) &&
        node.end <= last.pos &&
        !ts.isExportSpecifier(node.parent) &&
        !ts.findAncestor(node, ts.isTypeNode)),
  );
}

/** Whether the later blocks can get the server as a parameter, and drop the import of it. */
export function canPassOn(program: Program, { groups: [first] }: Steps, holder: Holder): boolean {
  const { statements } = holder.source.getSourceFile();
  const value = unwrap(holder.value);
  return (
    ts.isNewExpression(value) &&
    program.sdkNameOf(value.expression) !== undefined &&
    (fileOf(holder.source) === fileOf(holder.use) ||
      statements.every((statement) => first!.includes(statement) || !ts.isExpressionStatement(statement)))
  );
}

/** `isRequired` says that the caller exports the functions from CommonJS itself. */
export function liftBlockerOf(
  steps: Steps,
  holder: Holder,
  call: ts.Node,
  isAssigned: boolean,
  readers: readonly ts.Node[],
  leaked: readonly ts.Node[],
  isRequired = false,
): Blocker | undefined {
  const all = steps.groups.flat();
  const { declaration, source, owner } = holder;
  const isPlainVariable =
    declaration &&
    ts.isVariableDeclaration(declaration) &&
    ts.isIdentifier(declaration.name) &&
    (declaration.parent as ts.VariableDeclarationList).declarations.length === 1;
  const needsType = inTypeScript(source) && isAssigned && (source === declaration || owner !== undefined);
  const untyped = fieldsSetBy(all).find(
    (field) => inTypeScript(field) && field !== declaration && !field.type && !field.initializer,
  );
  const isStuck =
    !(ts.isPropertyDeclaration(source) || all.some((step) => contains(step, source))) ||
    (declaration?.type !== undefined &&
      ts.isUnionTypeNode(declaration.type) &&
      source !== declaration &&
      !all.includes(source.parent as ts.Statement)) ||
    !isInReach(steps, holder, call, isRequired) ||
    (needsType && typeOf(holder) === undefined) ||
    (!owner && !isPlainVariable && (isAssigned || fileOf(source) !== fileOf(call)));
  return (
    blockerAt('shared-variable', leaked[0]) ??
    immovableIn(all, declaration?.parent.parent) ??
    blockerAt('immovable', isStuck ? source : (untyped ?? usedTooEarly(steps, holder, readers)))
  );
}
