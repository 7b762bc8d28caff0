// A server that one CommonJS module exports and others require. The factory can go the same way.
import { loadsOf, type Load } from '../../../../src/analysis/loads.js';
import { isConstOrImport } from '../../../../src/analysis/narrowing.js';
import { unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { fileOf, inTypeScript, isAssignment, ownerOf, squeezed } from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import type { Program } from '../../../../src/mcp/program.js';
import type { Holder } from '../../../stdio/facts/holder.js';
import { statementOf } from '../../../stdio/facts/start-up.js';
import { isExport, requiredBy } from './shared-variable.js';

export interface Requirers {
  /** The reference that exports the server. */
  exported: ts.Node;
  /** A member of the literal that is exported, the assignment to one export, or that to `module.exports` itself. */
  form: 'member' | 'assignment' | 'whole';
  /** For each module that serves it, the name that it declares, and its specifier. */
  imports: { name: ts.Node; module: string }[];
}

function formOf({ parent }: ts.Node): Requirers['form'] | undefined {
  const { expression } = statementOf(parent) as ts.ExpressionStatement;
  if (!isAssignment(expression)) return undefined;
  const isWhole = squeezed(expression.left) === 'module.exports';
  if (parent === expression)
    return isWhole
      ? 'whole'
      : /^(module\.)?exports\.[\w$]+$/.test(squeezed(expression.left))
        ? 'assignment'
        : undefined;
  return isWhole && ts.isObjectLiteralElement(parent) && parent.parent === expression.right ? 'member' : undefined;
}

/** Whether each module that loads a file names what it takes, so that none can pass the server on unseen. */
function isOnlyTakenByName({ graph }: Program, file: string, form: Requirers['form']): boolean {
  const takesByName = ({ node: { parent } }: Load): boolean => {
    if (!ts.isVariableDeclaration(parent)) return ts.isExpressionStatement(parent);
    return form === 'whole'
      ? ts.isIdentifier(parent.name) && isConstOrImport(parent.name)
      : ts.isObjectBindingPattern(parent.name) && parent.name.elements.every(({ dotDotDotToken }) => !dotDotDotToken);
  };
  return graph.sources
    .flatMap(loadsOf)
    .filter((load) => graph.targetsOf(load).includes(file))
    .every(takesByName);
}

/**
 * `places` are the references that are to get new servers. Undefined unless all in other files come from a `require`.
 */
export function requirersOf(program: Program, holder: Holder, places: readonly ts.Node[]): Requirers | undefined {
  const { source, declaration, references } = holder;
  const outside = places.filter((place) => fileOf(place) !== fileOf(source));
  const isCommonJs = (node: ts.Node): boolean => !inTypeScript(node) && !ts.isExternalModule(node.getSourceFile());
  const [exported, ...others] = references.filter(isExport);
  if (!exported || others.length > 0 || source !== declaration || outside.length === 0) return undefined;
  if (![source, ...outside].every(isCommonJs) || fileOf(exported) !== fileOf(source)) return undefined;
  const form = statementOf(exported).parent === statementOf(source).parent ? formOf(exported) : undefined;
  const declared = unique(outside.map((place) => bindingOf(place)?.declarations[0]));
  const imports = declared.flatMap((found) => {
    const variable = found && ts.isBindingElement(found) ? found.parent.parent : found;
    const module = variable && ts.isSourceFile(ownerOf(variable)) ? requiredBy(variable) : undefined;
    return module && (variable === found) === (form === 'whole')
      ? { name: (found as ts.BindingElement).name, module }
      : [];
  });
  const isOnePerFile = unique(outside.map(fileOf)).length === declared.length;
  return form && isOnePerFile && isOnlyTakenByName(program, fileOf(source), form) && imports.length === declared.length
    ? { exported, form, imports }
    : undefined;
}
