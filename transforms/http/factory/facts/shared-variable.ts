// A variable that holds a server, with all that names it in other modules.
import { Cell } from '../../../../src/analysis/flow/cells.js';
import { isDynamicImport, loadsOf } from '../../../../src/analysis/loads.js';
import { isConstOrImport } from '../../../../src/analysis/narrowing.js';
import { closure, memoize } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import { isExported } from '../../../../src/engine/syntax/exports.js';
import { accessOn, fileOf, isAccess, isArgument, isWritten, ownerOf } from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding, type Binding } from '../../../../src/engine/syntax/scopes.js';
import { Program } from '../../../../src/mcp/program.js';
import { serversIn } from '../../../../src/mcp/serving.js';
import { isPackageEntry, soleSourceOf, variableOf, type Holder } from '../../../stdio/facts/holder.js';
import { statementOf } from '../../../stdio/facts/start-up.js';
import { onlyExports } from '../../../stdio/facts/steps.js';

/** The specifier of the `require` that a variable starts as. */
export function requiredBy(variable: ts.Node): string | undefined {
  const value = ts.isVariableDeclaration(variable) ? variable.initializer : undefined;
  return value && !isDynamicImport(value)
    ? loadsOf(variable.getSourceFile()).find(({ node }) => node === value)?.module
    : undefined;
}

function isImported({ flow }: Program, node: ts.Node): boolean {
  const isModule = (source: ts.Node): boolean => flow.valuesOf(source).some(({ kind }) => kind === 'module');
  if (isAccess(node)) return isModule(node.expression) && !isWritten(node);
  const [declaration] = isUseOfBinding(node) ? bindingOf(node)!.declarations : [];
  return (
    declaration !== undefined &&
    (ts.isImportSpecifier(declaration) ||
      ts.isImportClause(declaration) ||
      (requiredBy(declaration) !== undefined && isConstOrImport(node)) ||
      (ts.isBindingElement(declaration) && isModule(declaration.parent)))
  );
}

const importedServersOf = memoize((program: Program): ts.Node[] =>
  program.nodes.filter((node) => isImported(program, node) && serversIn(program, node).length > 0),
);

/** The variable of another module that an imported name stands for. */
function exportedAs({ flow }: Program, use: ts.Node): Binding | undefined {
  const isVariable = ({ node }: Cell): boolean =>
    node !== undefined && ts.isVariableDeclaration(node) && fileOf(node) !== fileOf(use);
  const [found, ...others] = [...closure([flow.cell(use)], (cell) => (isVariable(cell) ? [] : cell.sources))].filter(
    isVariable,
  );
  const variable = others.length === 0 ? (found?.node as ts.VariableDeclaration | undefined) : undefined;
  const binding = variable && bindingOf(variable.name);
  return binding && isExported(binding) ? binding : undefined;
}

export const isExport = (reference: ts.Node): boolean =>
  onlyExports(statementOf(reference)) &&
  !accessOn(reference) &&
  ts.isSourceFile(ownerOf(reference)) &&
  !isArgument(reference);

export function isPublicVariable(program: Program, binding: Binding): boolean {
  const file = fileOf(binding.declarations[0]!);
  const isPassedOn = (): boolean =>
    program.graph.sources.some(
      (source) =>
        isPackageEntry(program, source.fileName) &&
        loadsOf(source).some(
          (load) => ts.isExportDeclaration(load.node) && program.graph.targetsOf(load).includes(file),
        ),
    );
  return isExported(binding) && (isPackageEntry(program, file) || isPassedOn());
}

export const referencesToVariable = (program: Program, binding: Binding): ts.Node[] => [
  ...binding.references,
  ...(isExported(binding) ? importedServersOf(program).filter((node) => exportedAs(program, node) === binding) : []),
];

/** Its `references` include `use`. */
export function sharedVariableAt(program: Program, use: ts.Node): Holder | undefined {
  const binding = isImported(program, use) ? exportedAs(program, use) : bindingOf(use);
  const declaration = variableOf(binding);
  const given = declaration && soleSourceOf(program, declaration, binding!.references);
  if (!binding || !given) return undefined;
  const references = referencesToVariable(program, binding);
  return {
    name: binding.name,
    declaration,
    owner: undefined,
    ...given,
    use,
    references,
    isPublic: isPublicVariable(program, binding),
  };
}
