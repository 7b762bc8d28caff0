// Code that nothing can get to.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { fileOf, ownerOf } from '../../../src/engine/syntax/nodes.js';
import { isUnused } from '../../../src/mcp/call-graph.js';
import type { Program } from '../../../src/mcp/program.js';
import { isPackageEntry } from './holder.js';

/** Whether a node is in a function that neither the project nor its users can call. */
export function neverRuns(program: Program, node: ts.Node): boolean {
  const fn = ownerOf(node);
  const isImplicit = ts.isConstructorDeclaration(fn) || ts.isAccessor(fn) || ts.isPropertyDeclaration(fn.parent ?? fn);
  // A framework calls the hooks of a decorated class, or of one that extends its own.
  const owner = ts.findAncestor(fn, ts.isClassLike);
  const hasFramework =
    owner !== undefined && (owner.heritageClauses !== undefined || ts.getDecorators(owner) !== undefined);
  return (
    !ts.isSourceFile(fn) &&
    !isImplicit &&
    !hasFramework &&
    isUnused(program, fn) &&
    !isPackageEntry(program, fileOf(fn))
  );
}
