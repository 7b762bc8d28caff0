// A call that now uses the context does not need the server. These are the parameters, variables and fields that only brought it.
import { UnusedCode } from '../../analysis/unused-code.js';
import { unique } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import {
  contains,
  descendants,
  hasModifier,
  isAssignment,
  isInvocation,
  isWritten,
  keyOf,
  parametersOf,
} from '../../engine/syntax/nodes.js';
import { bindingOf } from '../../engine/syntax/scopes.js';
import type { Program } from '../program.js';
import type { ContextUse } from './context-use.js';
import type { Signature } from './signatures.js';

const makesNoCall = (code: ts.Node): boolean => !descendants(code, true).some(isInvocation);

/** `{ server }: McpServer`, of which nothing is left. */
function removeEmptyPatterns(unusedCode: UnusedCode, signatures: readonly Signature[]): void {
  for (const { fn, calls } of signatures) {
    parametersOf(fn).forEach((parameter, index) => {
      const given = calls.flatMap((call) => call.arguments[index] ?? []);
      const isEmpty =
        ts.isObjectBindingPattern(parameter.name) &&
        parameter.name.elements.some((element) => unusedCode.unremovable.includes(element)) &&
        parameter.name.elements.every(
          (element) => unusedCode.unremovable.includes(element) || unusedCode.isGone(element),
        );
      if (isEmpty && calls.length > 0 && given.every(makesNoCall))
        for (const node of [parameter, ...given]) unusedCode.remove(node);
    });
  }
}

/** Takes out the private fields that are now only assigned. Returns false if one has to stay. */
function removeUnreadFields(program: Program, unusedCode: UnusedCode, owner: ts.ClassLikeDeclaration): boolean {
  const constructor = owner.members.find(ts.isConstructorDeclaration);
  const fields = [...owner.members.filter(ts.isPropertyDeclaration), ...(constructor?.parameters ?? [])].filter(
    (field) => hasModifier(field, ts.SyntaxKind.PrivateKeyword) || ts.isPrivateIdentifier(field.name),
  );
  return fields.every((field) => {
    const uses = program.readsOf(keyOf(field) ?? '').flatMap(({ node }) => (contains(owner, node) ? node : []));
    const left = uses.filter((use) => !unusedCode.isGone(use));
    if (unusedCode.isGone(field) || left.length === uses.length || !left.every(isWritten)) return true;
    const writes = left.map(({ parent }) => parent);
    const isRemovable = (write: ts.Node): boolean =>
      isAssignment(write) && makesNoCall(write) && write.parent.parent === constructor?.body;
    if (ts.isParameter(field) || !makesNoCall(field) || !writes.every(isRemovable)) return false;
    for (const node of [field, ...writes.map(({ parent }) => parent)]) unusedCode.remove(node);
    return true;
  });
}

function removeEmptyConstructor(unusedCode: UnusedCode, { members }: ts.ClassLikeDeclaration): void {
  const constructor = members.find(ts.isConstructorDeclaration);
  const parts = [...(constructor?.parameters ?? []), ...(constructor?.body?.statements ?? [])];
  if (parts.length > 0 && parts.every((part) => unusedCode.isGone(part))) unusedCode.remove(constructor!);
}

/** `replaced` no longer read their receiver. Undefined if something would be left that the compiler or a linter calls unused. */
export function unusedAfter(
  program: Program,
  replaced: readonly ContextUse[],
  others: readonly ContextUse[] = [],
): UnusedCode | undefined {
  const signatures = unique([...replaced, ...others].flatMap((use) => use.signatures));
  const unusedCode = new UnusedCode(program, makesNoCall);
  for (const { context } of signatures)
    if (context) for (const use of bindingOf(context.name)!.references) unusedCode.spare(use);
  const callees = replaced.flatMap(({ node, keepsCall }) => (keepsCall ? [] : node.expression));
  for (const callee of callees) unusedCode.drop(callee);

  const gone = (): ts.Node[] => [...callees, ...unusedCode.removed];
  const classes = (): ts.ClassLikeDeclaration[] =>
    unique(gone().flatMap((node) => ts.findAncestor(node, ts.isClassLike) ?? []));
  for (let count = -1; count < unusedCode.removed.size;) {
    count = unusedCode.removed.size;
    unusedCode.sweep();
    removeEmptyPatterns(unusedCode, signatures);
    if (!classes().every((owner) => removeUnreadFields(program, unusedCode, owner))) return undefined;
  }
  for (const owner of classes()) removeEmptyConstructor(unusedCode, owner);

  const isOnlyAssigned = (name: ts.Node): boolean => {
    const left = bindingOf(name)?.references.filter((use) => !unusedCode.isGone(use)) ?? [];
    return left.length > 0 && left.every(isWritten);
  };
  // A parameter that types describe, or that tests fill, keeps its place.
  const isPinned = ({ fn, types, isOptional }: Signature): boolean =>
    (types.length > 0 || isOptional) && parametersOf(fn).some((parameter) => unusedCode.removed.has(parameter));
  // Where the signature changes anyway, one that has to keep its place gets a `_`.
  const canBeMarked = (node: ts.Node): boolean =>
    ts.isParameter(node) &&
    ts.isIdentifier(node.name) &&
    signatures.some(({ fn }) => fn === node.parent) &&
    !node.parent.getText().includes(`_${node.name.text}`);
  const isClean =
    !signatures.some(isPinned) &&
    [...unusedCode.unremovable, ...unusedCode.unusedParameters].every(
      (node) => unusedCode.isGone(node) || canBeMarked(node),
    ) &&
    !gone().some((code) => descendants(code).some(isOnlyAssigned));
  return isClean ? unusedCode : undefined;
}
