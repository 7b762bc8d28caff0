// The edits that put the steps of a build into functions, and the code that calls those again.
import { loadsOf, type Load } from '../../src/analysis/loads.js';
import type { Edit } from '../../src/engine/edits.js';
import { basename, dirname, relative } from '../../src/engine/paths.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { gather } from '../../src/engine/syntax/gather.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import { contains, fileOf, hasModifier, inTypeScript, isWritten } from '../../src/engine/syntax/nodes.js';
import { insertAt, removeStatement, replace, replaceRange } from '../../src/engine/syntax/rewrite.js';
import { bindingOf, firstFreeName, scopesOf } from '../../src/engine/syntax/scopes.js';
import { styleAt } from '../../src/engine/syntax/style.js';
import type { Fix } from '../../src/engine/transform.js';
import type { Program } from '../../src/mcp/program.js';
import { SERVER } from '../../src/mcp/sdk/routes.js';
import type { Build } from './facts/build.js';
import { typeOf, type Holder } from './facts/holder.js';
import { awaits, isShortCall, needsArrow } from './facts/movable.js';

/** Code that builds the holder's value again. */
export interface Rebuild {
  /** The expression that makes it, and the name of the function that this calls with no arguments. */
  first: string;
  name?: string | undefined;
  /** The statements that then set it up. */
  rest: string[];
  isAsync: boolean;
  fix: Fix;
}

/** What becomes of a holder whose steps are lifted. */
export interface Lift extends Pick<Build, 'isAssigned' | 'prebuilt' | 'keepsHolder' | 'hoisted'> {
  /** Where the lifted functions are called. */
  call: ts.Node;
  /** The name of the server inside them, if that is not the holder's. */
  local?: string;
  /** Whether the factory is assigned to a variable, because its callers are outside the block of the steps. */
  isVariable?: boolean;
  /** Whether start-up builds a server and discards it, so that a failing build still stops the process. */
  isChecked?: boolean;
}

export type Namer = (...candidates: string[]) => string;

export const startUpCheck = (build: string): string =>
  `// Each client gets a server of its own. This one is built so that a failure still stops start-up.\n${build}`;

/** Returns a function that picks names which the files of these nodes do not use yet. */
export function namerFor(nodes: readonly ts.Node[]): Namer {
  const taken = new Set(nodes.flatMap((node) => [...scopesOf(node.getSourceFile()).names]));
  return (...candidates) => {
    const name = firstFreeName(candidates, (candidate) => taken.has(candidate));
    taken.add(name);
    return name;
  };
}

export const returnTypeOf = (type: string | undefined, isAsync: boolean): string =>
  type === undefined ? '' : `: ${isAsync ? `Promise<${type}>` : type}`;

export const callText = (callee: string, isAsync: boolean, argument = ''): string =>
  `${isAsync ? 'await ' : ''}${callee}(${argument})`;

function functionTextAround(
  steps: readonly ts.Statement[],
  name: string,
  parameter: string,
  type: string | undefined,
  isExported: boolean,
): { head: string; tail: string } {
  const isAsync = awaits(steps);
  const [prefix, async] = [isExported ? 'export ' : '', isAsync ? 'async ' : ''];
  const signature = `(${parameter})${returnTypeOf(type, isAsync)}`;
  // Linters forbid a declared function in any other block.
  const { parent } = steps[0]!;
  return needsArrow(steps) || !(ts.isSourceFile(parent) || ts.isFunctionLike(parent.parent))
    ? { head: `${prefix}const ${name} = ${async}${signature} => {`, tail: `}${styleAt(steps[0]!).semicolon}` }
    : { head: `${prefix}${async}function ${name}${signature} {`, tail: '}' };
}

function importOf(program: Program, near: ts.Node, file: string): Load | undefined {
  return loadsOf(near.getSourceFile()).find(
    (load) => ts.isImportDeclaration(load.node) && program.graph.targetsOf(load).includes(file),
  );
}

/** How the file of `near` names one of the build's modules. */
export function specifierOf(program: Program, near: ts.Node, holder: Holder, { fileName }: ts.SourceFile): string {
  const example =
    importOf(program, near, fileOf(holder.source)) ??
    loadsOf(near.getSourceFile()).find(({ module }) => module?.startsWith('.'));
  const extension = /\.[cm]?[jt]s$/.exec(example?.module ?? '.js')?.[0] ?? '';
  const path = relative(dirname(fileOf(near)), fileName).replace(/\.[cm]?[jt]sx?$/, extension);
  return importOf(program, near, fileName)?.module ?? (path.startsWith('../') ? path : `./${path}`);
}

/** Imports a function of one of the build's modules where the server is served. */
export function importAt(program: Program, call: ts.Node, holder: Holder, module: ts.SourceFile, name: string): Fix {
  const load = importOf(program, call, module.fileName);
  if (load && !(load.node as ts.ImportDeclaration).importClause)
    return [insertAt(call, load.specifier.getStart(), `{ ${name} } from `)];
  return [requestImport(call, specifierOf(program, call, holder, module), name)];
}

function registerNameFor(file: string): string {
  const stem = basename(file).replace(/\.[^.]*$/, '');
  const words = (stem === 'index' ? basename(dirname(file)) : stem).match(/[a-z\d]+/gi) ?? [];
  return `register${words.map((word) => word[0]!.toUpperCase() + word.slice(1)).join('')}`;
}

/** The first block's steps become a function that returns the holder's value. */
export function liftConstruction(
  program: Program,
  lift: Lift,
  holder: Holder,
  steps: readonly ts.Statement[],
  name: string,
): Omit<Rebuild, 'rest'> {
  const { call, isAssigned, prebuilt, keepsHolder, isChecked } = lift;
  const { declaration, source, value } = holder;
  const { semicolon } = styleAt(source);
  const isAsync = awaits(steps);
  const isElsewhere = fileOf(source) !== fileOf(call) && ts.isExternalModule(source.getSourceFile());
  const statement = source === declaration ? (declaration.parent.parent as ts.VariableStatement) : undefined;
  const exported = statement && hasModifier(statement, ts.SyntaxKind.ExportKeyword) ? 'export ' : '';
  const type = typeOf(holder);
  const { head, tail } = lift.isVariable
    ? { head: `${name} = ${isAsync ? 'async ' : ''}() => {`, tail: `}${semicolon}` }
    : functionTextAround(steps, name, '', type?.includes('ReturnType<') ? undefined : type, isElsewhere);
  const first = callText(name, isAsync);
  const keyword = isAssigned || !statement ? '' : `${exported}${holder.references.some(isWritten) ? 'let' : 'const'} `;
  const kept = prebuilt > 0 && keepsHolder ? `${keyword}${holder.name} = ${first}` : undefined;
  const atStart = isChecked ? startUpCheck(first) : kept;
  const startUp = atStart ? `\n\n${atStart}${semicolon}` : '';
  const returnsAtOnce =
    statement &&
    !isAssigned &&
    steps.length === 1 &&
    ts.isIdentifier(declaration!.name) &&
    bindingOf(declaration!.name)!.references.every((node) => !contains(statement, node));
  const upToValue = (text: string): Edit => replaceRange(source, statement!.getStart(), value.getStart(), text);
  const declared = !statement
    ? replace(ts.isBinaryExpression(source) ? source.left : source, `${isAssigned ? '' : 'const '}${holder.name}`)
    : isAssigned || returnsAtOnce
      ? upToValue(isAssigned ? `${holder.name} = ` : 'return ')
      : replaceRange(
          source,
          statement.getStart(),
          statement.declarationList.getStart() + 1,
          statement.declarationList.getText()[0]!,
        );
  const leaves =
    statement && isAssigned
      ? { statement, text: `${exported}let ${holder.name}${type ? `: ${type}` : ''}${semicolon}` }
      : undefined;
  const fix = [
    ...gather(steps, {
      head,
      last: returnsAtOnce ? undefined : `return ${holder.name}${semicolon}`,
      tail: tail + startUp,
      leaves,
    }),
    declared,
    ...(isElsewhere ? importAt(program, call, holder, source.getSourceFile(), name) : []),
  ];
  return { first, name, isAsync, fix };
}

export interface ServerParameter {
  name: string;
  text: string;
  fix: Fix;
}

/** A parameter of the SDK's class `type`, in the file of `near`. */
export function serverParameter(near: ts.Node, name: string, type: string): ServerParameter {
  const request = inTypeScript(near) ? requestImport(near, SERVER, type, true) : undefined;
  return { name, text: name + (request ? `: ${request.local}` : ''), fix: request ? [request] : [] };
}

/** A later block's steps become a function that sets the server up. */
export function liftSetUp(
  program: Program,
  lift: Lift,
  holder: Holder,
  steps: readonly ts.Statement[],
  nameFor: Namer,
  parameter: ServerParameter | undefined,
): Pick<Rebuild, 'rest' | 'isAsync' | 'fix'> {
  const { call, prebuilt } = lift;
  const [step] = steps as [ts.Statement];
  const isAsync = awaits(steps);
  const isElsewhere = fileOf(step) !== fileOf(call);
  if (
    prebuilt === 0 &&
    !lift.local &&
    !isElsewhere &&
    steps.every(isShortCall) &&
    !needsArrow(steps) &&
    step.parent === ts.findAncestor(call, ts.isStatement)!.parent
  )
    return {
      rest: steps.map((found) => found.expression.getText()),
      isAsync,
      fix: steps.map(removeStatement),
    };
  const name = nameFor(isElsewhere ? registerNameFor(fileOf(step)) : 'setUpServer');
  const { head, tail } = functionTextAround(
    steps,
    name,
    parameter?.text ?? '',
    inTypeScript(step) ? 'void' : undefined,
    isElsewhere,
  );
  const held = holder.owner ? holder.name : parameter?.name;
  const startUp = prebuilt === 0 ? '' : `\n\n${callText(name, isAsync, parameter && held)}${styleAt(step).semicolon}`;
  return {
    rest: [callText(name, isAsync, parameter && (lift.local ?? holder.use.getText()))],
    isAsync,
    fix: [
      ...gather(steps, { head, tail: tail + startUp }),
      ...(parameter?.fix ?? []),
      ...(isElsewhere ? importAt(program, call, holder, step.getSourceFile(), name) : []),
    ],
  };
}
