// Whether a name leaves its module.
import { ts } from './compiler.js';
import { isAssignment } from './nodes.js';
import type { Binding } from './scopes.js';

/** `export { f }`, `export default f`, `exports.f = f` or `module.exports = { f, g: f }`. */
export function exportsIt({ parent }: ts.Node): boolean {
  const isMember = ts.isShorthandPropertyAssignment(parent) || ts.isPropertyAssignment(parent);
  const holder = isMember ? parent.parent.parent : parent;
  return (
    ts.isExportSpecifier(parent) ||
    ts.isExportAssignment(parent) ||
    (isAssignment(holder) && /^(module\.)?exports\b/.test(holder.left.getText()))
  );
}

export const isExported = ({ declarations, references }: Binding): boolean =>
  declarations.some((made) => ts.getCombinedModifierFlags(made as ts.Declaration) & ts.ModifierFlags.Export) ||
  references.some(exportsIt);
