// The edits that put the steps of a build into functions, and the code that calls those again.
import { loadsOf } from '../../src/analysis/loads.js';
import type { Edit } from '../../src/engine/edits.js';
import { basename, dirname, relative } from '../../src/engine/paths.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { gather } from '../../src/engine/syntax/gather.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import { contains, fileOf, hasModifier, inTypeScript, unwrap } from '../../src/engine/syntax/nodes.js';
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

/** Gives out names that mean nothing yet in any file of a build. */
export function namerFor({ groups, call }: Build, connect: ts.Node): (...candidates: string[]) => string {
  const taken = new Set([call, connect, ...groups.flat()].flatMap((node) => [...scopesOf(node.getSourceFile()).names]));
  return (...candidates) => {
    const name = firstFreeName(candidates, (candidate) => taken.has(candidate));
    taken.add(name);
    return name;
  };
}

export const returnTypeOf = (type: string | undefined, isAsync: boolean): string =>
  type === undefined ? '' : `: ${isAsync ? `Promise<${type}>` : type}`;

export const called = (callee: string, isAsync: boolean, argument = ''): string =>
  `${isAsync ? 'await ' : ''}${callee}(${argument})`;

function frameOf(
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

/** Imports a function of one of the build's modules where the server is served. */
function importAt(program: Program, { call, holder }: Build, module: ts.SourceFile, name: string): Fix {
  const loads = loadsOf(call.getSourceFile()).filter(({ node }) => ts.isImportDeclaration(node));
  const loadOf = (file: string): (typeof loads)[number] | undefined =>
    loads.find((load) => program.graph.targetsOf(load).includes(file));
  const load = loadOf(module.fileName);
  if (load && !(load.node as ts.ImportDeclaration).importClause)
    return [insertAt(call, load.specifier.getStart(), `{ ${name} } from `)];
  const extension = /\.[cm]?[jt]s$/.exec(loadOf(fileOf(holder!.source))?.module ?? '.js')?.[0] ?? '';
  const path = relative(dirname(fileOf(call)), module.fileName).replace(/\.[cm]?[jt]sx?$/, extension);
  return [requestImport(call, load?.module ?? (path.startsWith('../') ? path : `./${path}`), name)];
}

function registerNameFor(file: string): string {
  const stem = basename(file).replace(/\.[^.]*$/, '');
  const words = (stem === 'index' ? basename(dirname(file)) : stem).match(/[a-z\d]+/gi) ?? [];
  return `register${words.map((word) => word[0]!.toUpperCase() + word.slice(1)).join('')}`;
}

/** The first block's steps become a function that returns the holder's value. */
export function liftConstruction(
  program: Program,
  build: Build,
  holder: Holder,
  steps: readonly ts.Statement[],
  name: string,
): Omit<Rebuild, 'rest'> {
  const { call, isAssigned, prebuilt, keepsHolder } = build;
  const { declaration, source, value } = holder;
  const { semicolon } = styleAt(source);
  const isAsync = awaits(steps);
  const isElsewhere = fileOf(source) !== fileOf(call);
  const statement = source === declaration ? (declaration.parent.parent as ts.VariableStatement) : undefined;
  const exported = statement && hasModifier(statement, ts.SyntaxKind.ExportKeyword) ? 'export ' : '';
  const type = typeOf(holder);
  const { head, tail } = frameOf(steps, name, '', type?.includes('ReturnType<') ? undefined : type, isElsewhere);
  const first = called(name, isAsync);
  const startUp =
    prebuilt === 0 || !keepsHolder ? '' : `\n\n${isAssigned ? '' : 'const '}${holder.name} = ${first}${semicolon}`;
  const returnsAtOnce =
    statement &&
    !isAssigned &&
    steps.length === 1 &&
    ts.isIdentifier(declaration!.name) &&
    bindingOf(declaration!.name)!.references.every((node) => !contains(statement, node));
  const upToValue = (text: string): Edit => replaceRange(source, statement!.getStart(), value.getStart(), text);
  const declared = !statement
    ? replace(ts.isBinaryExpression(source) ? source.left : source, holder.name)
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
    ...(isElsewhere ? importAt(program, build, source.getSourceFile(), name) : []),
  ];
  return { first, name, isAsync, fix };
}

/** A later block's steps become a function that sets the server up. */
export function liftSetUp(
  program: Program,
  build: Build,
  holder: Holder,
  steps: readonly ts.Statement[],
  nameFor: (...candidates: string[]) => string,
): Pick<Rebuild, 'rest' | 'isAsync' | 'fix'> {
  const { call, isAssigned, prebuilt } = build;
  const [step] = steps as [ts.Statement];
  const isAsync = awaits(steps);
  const isElsewhere = fileOf(step) !== fileOf(call);
  if (
    prebuilt === 0 &&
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
  const local = holder.references.find((node) => steps.some((found) => contains(found, node)))?.getText();
  const takesServer = !isAssigned && local !== undefined;
  const type =
    takesServer && inTypeScript(step)
      ? requestImport(step, SERVER, program.sdkNameOf((unwrap(holder.value) as ts.NewExpression).expression)!, true)
      : undefined;
  const { head, tail } = frameOf(
    steps,
    name,
    takesServer ? local + (type ? `: ${type.local}` : '') : '',
    inTypeScript(step) ? 'void' : undefined,
    isElsewhere,
  );
  const startUp = prebuilt === 0 ? '' : `\n\n${called(name, isAsync)}${styleAt(step).semicolon}`;
  return {
    rest: [called(name, isAsync, takesServer ? holder.use.getText() : '')],
    isAsync,
    fix: [
      ...gather(steps, { head, tail: tail + startUp }),
      ...(type ? [type] : []),
      ...(isElsewhere ? importAt(program, build, step.getSourceFile(), name) : []),
    ],
  };
}
