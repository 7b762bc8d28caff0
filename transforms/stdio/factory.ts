// The factory that `serveStdio` gets for a build, and the edits that make it work.
import type { Edit } from '../../src/engine/edits.js';
import { assertString, hasLinter } from '../../src/engine/style/linters.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { contains, fileOf, keyOf, ownerOf, parametersOf, unwrap } from '../../src/engine/syntax/nodes.js';
import { removeAll, tidied } from '../../src/engine/syntax/removal.js';
import {
  editedText,
  insertAt,
  removeStatement,
  replace,
  replaceRange,
  verbatimLines,
} from '../../src/engine/syntax/rewrite.js';
import { usesArguments } from '../../src/engine/syntax/scopes.js';
import { indentOf, styleAt } from '../../src/engine/syntax/style.js';
import type { Fix } from '../../src/engine/transform.js';
import type { Program } from '../../src/mcp/program.js';
import type { Factory } from '../../src/mcp/server-plan.js';
import { factoryText } from '../../src/mcp/serving-site.js';
import type { Build } from './facts/build.js';
import type { Holder } from './facts/holder.js';
import { awaits } from './facts/movable.js';
import type { Singleton } from './facts/singleton.js';
import { passFactory } from './pass-factory.js';
import { dropReadonly, liftField } from './lift-field.js';
import {
  callText,
  liftConstruction,
  liftSetUp,
  serverParameter,
  type Namer,
  type Rebuild,
  type ServerParameter,
} from './lift.js';

export interface Rewrite {
  factory: Factory;
  /** The lines that go before the statement which serves. */
  prelude: string[];
  fix: Fix;
}

/**
 * The name of the function that an expression calls with no arguments, if it would ignore the argument that the SDK
 * passes.
 */
export function bareCalleeOf({ flow }: Program, value: ts.Node): string | undefined {
  const call = ts.isAwaitExpression(value) ? value.expression : value;
  if (!ts.isCallExpression(call) || !ts.isIdentifier(call.expression) || call.arguments.length > 0) return undefined;
  const takesNothing = flow
    .functionsOf(call.expression)
    .every((fn) => parametersOf(fn).length === 0 && !usesArguments(fn));
  return takesNothing ? call.expression.text : undefined;
}

/** By its text, the constant for each member that was checked: `checkedApiKey` for `env.API_KEY`. */
type Constants = ReadonlyMap<string, string>;

function constantsFor({ checkedMembers }: Build, nameFor: Namer): Constants {
  const capitalized = (word: string): string =>
    word[0]!.toUpperCase() + (word === word.toUpperCase() ? word.slice(1).toLowerCase() : word.slice(1));
  const keys = new Map(checkedMembers.map((member) => [member.getText(), keyOf(member)!]));
  return new Map(
    [...keys].map(([text, key]) => [
      text,
      nameFor(
        `checked${
          key
            .match(/[^#_]+/g)
            ?.map(capitalized)
            .join('') ?? ''
        }`,
      ),
    ]),
  );
}

function repeatExpression(program: Program, build: Build, constants: Constants): Rebuild {
  const { holder, server, isAssigned, keepsHolder, checkedSettings, checkedMembers } = build;
  const value = holder?.value ?? server;
  const written = editedText(value, [
    ...checkedSettings.flatMap((node) => assertString(program.project, node)),
    ...checkedMembers.map((node) => replace(node, constants.get(node.getText())!)),
  ]);
  const isOperand = ts.isAwaitExpression(value) || (ts.isLeftHandSideExpression(value) && !written.startsWith('{'));
  const text = isOperand ? written : `(${written})`;
  const rebuild = { first: text, name: bareCalleeOf(program, value), rest: [], isAsync: awaits([value]), fix: [] };
  if (!holder) return rebuild;
  const { declaration, source } = holder;
  if (!isAssigned) return { ...rebuild, fix: keepsHolder ? [] : [removeDeclaration(source.parent.parent)] };
  const target = declaration && source === declaration && !holder.owner ? declaration.name.getText() : holder.name;
  const list = declaration?.parent;
  const isConstant = list && ts.isVariableDeclarationList(list) && list.flags & ts.NodeFlags.Const;
  const fix = isConstant
    ? [replaceRange(list, list.getStart(), list.getStart() + 'const'.length, 'let')]
    : dropReadonly(declaration);
  return { ...rebuild, first: `(${target} = ${written})`, name: undefined, fix };
}

/** Removes a statement, and a blank line that would otherwise be doubled. */
const removeDeclaration = (statement: ts.Node): Edit => {
  const [removal, ...gaps] = tidied([statement.getSourceFile()], [removeStatement(statement)]) as [Edit, ...Edit[]];
  const all = [removal, ...gaps];
  return { ...removal, start: Math.min(...all.map(({ start }) => start)), end: Math.max(...all.map(({ end }) => end)) };
};

function liftSteps(program: Program, build: Build, holder: Holder, nameFor: Namer): Rebuild {
  const { groups, call, checkedSettings } = build;
  const [first = [], ...others] = groups;
  const isOfConstructor = first[0] !== undefined && !contains(first[0].parent, call);
  const isInitialized = ts.isPropertyDeclaration(holder.source);
  const hasOwnSteps = !isInitialized || isOfConstructor;
  const construction =
    holder.owner && (isInitialized || ownerOf(holder.source) !== ownerOf(call))
      ? liftField(program, build, holder, hasOwnSteps ? first : [])
      : liftConstruction(program, build, holder, first, nameFor('createServer', 'buildServer'));
  const parameterFor = (steps: readonly ts.Statement[]): ServerParameter | undefined => {
    const use = holder.references.find((node) => steps.some((step) => contains(step, node)));
    if (build.isAssigned || !use) return undefined;
    return serverParameter(
      use,
      use.getText(),
      program.sdkNameOf((unwrap(holder.value) as ts.NewExpression).expression)!,
    );
  };
  const setUps = (hasOwnSteps ? others : groups).map((steps) =>
    liftSetUp(program, build, holder, steps, nameFor, parameterFor(steps)),
  );
  return {
    ...construction,
    rest: setUps.flatMap(({ rest }) => rest),
    isAsync: [construction, ...setUps].some(({ isAsync }) => isAsync),
    fix: [construction, ...setUps]
      .flatMap(({ fix }) => fix)
      .concat(checkedSettings.flatMap((node) => assertString(program.project, node))),
  };
}

/** Removes the cache, so that the function builds a new server on each call. */
function removeSingleton({ guard, construction, result, store }: Singleton): Edit[] {
  const { text } = guard.getSourceFile();
  const deeper = indentOf(construction).length - indentOf(guard).length;
  const outdents = Array.from(
    construction.getText().matchAll(/\n/g),
    ({ index }) => construction.getStart() + index + 1,
  )
    .filter(
      (line) =>
        deeper > 0 &&
        /^[ \t]*$/.test(text.slice(line, line + deeper)) &&
        !verbatimLines(guard.getSourceFile()).has(line),
    )
    .map((line) => replaceRange(guard, line, line + deeper, ''));
  return [
    replaceRange(guard, guard.getStart(), construction.getStart(), 'return '),
    ...outdents,
    {
      ...insertAt(guard, guard.getStart(), ''),
      nests: {
        start: construction.getStart(),
        end: construction.end,
        indent: '',
        outdent: indentOf(construction).slice(0, deeper),
      },
    },
    replaceRange(guard, construction.end, result.expression!.end, ''),
    ...tidied([store.getSourceFile()], removeAll([store])),
  ];
}

/** The served expression, with other code in the place of the holder. */
function throughHolder({ server, holder, isOneExpression }: Build, code: string): string {
  if (!holder) return code;
  const { declaration, use } = holder;
  const picked =
    isOneExpression && declaration && ts.isObjectBindingPattern(declaration.name as ts.Node)
      ? keyPickedBy(declaration.name as ts.ObjectBindingPattern, holder.name)
      : undefined;
  if (unwrap(server) === use && !picked) return code;
  const operand = /^(await|new) /.test(code) ? `(${code})` : code;
  return editedText(server, [replace(use, picked ? `${operand}.${picked}` : operand)]);
}

export function keyPickedBy({ elements }: ts.ObjectBindingPattern, name: string): string {
  const element = elements.find((found) => found.name.getText() === name)!;
  return (element.propertyName ?? element.name).getText();
}

/** Turns an assignment in parentheses into a statement. A destructuring assignment keeps the parentheses. */
const statementIn = (code: string): string | undefined =>
  /^\(\{[^{}]*\} = [^]*\)$/.exec(code)?.[0] ?? /^\(([\w$.#]+ = [^]*)\)$/.exec(code)?.[1];

/** The factory that builds a new server each time. */
function rebuildFor(
  program: Program,
  build: Build,
  nameFor: Namer,
  constants: Constants,
): { factory: Factory; fix: Fix } {
  const { holder, server, isOneExpression, isAssigned, singleton } = build;
  const rebuild = isOneExpression
    ? repeatExpression(program, build, constants)
    : liftSteps(program, build, holder!, nameFor);
  const { first, rest, isAsync } = rebuild;
  // Linters forbid an assignment inside an expression.
  const assignment = isAssigned && hasLinter(program.project, fileOf(server)) && statementIn(first);
  const hasSteps = rest.length > 0 || Boolean(assignment);
  const result = hasSteps ? server.getText() : throughHolder(build, first);
  const steps = hasSteps
    ? [isAssigned ? assignment || first : `const ${holder!.use.getText()} = ${first}`, ...rest]
    : [];
  return {
    factory: { steps, result, isAsync, name: result === first ? rebuild.name : undefined },
    fix: [...rebuild.fix, ...(singleton ? removeSingleton(singleton) : [])],
  };
}

/** Hands out what start-up has built, before it builds anything. `first` is that server, unless the factory makes it. */
function prebuiltFirst(
  factory: Factory,
  { prebuilt, server }: Build,
  first: ts.Node | undefined,
  nameFor: Namer,
): Omit<Rewrite, 'fix'> {
  const { steps, isAsync } = factory;
  const style = styleAt(first ?? server);
  const list = nameFor('prebuilt');
  const named = steps.length > 0 ? nameFor('rebuildServer') : undefined;
  const another = named ? callText(named, isAsync) : factory.result;
  const why =
    prebuilt === 2
      ? 'What the build reads changes later. The second server is for a client that probes, then falls back to `initialize`.'
      : 'Built at start-up. Only a client that probes, then falls back to `initialize`, needs another.';
  return {
    factory: {
      steps: [],
      result: `${list}.pop() ?? ${another.startsWith('await ') ? `(${another})` : another}`,
      isAsync,
    },
    prelude: [
      ...(named ? [`const ${named} = ${factoryText(factory, [], style)}${style.semicolon}`] : []),
      `// ${why}`,
      `const ${list} = [${prebuilt === 2 ? `${another}, ` : ''}${first?.getText() ?? another}]${style.semicolon}`,
    ],
  };
}

/** `receiver` is what `connect` was called on. */
export function factoryFor(program: Program, build: Build, receiver: ts.Expression, nameFor: Namer): Rewrite {
  const { parameterPath, prebuilt, keepsHolder, server, lastSteps } = build;
  const constants = constantsFor(build, nameFor);
  const { factory, fix } = rebuildFor(program, build, nameFor, constants);
  if (parameterPath && !parameterPath.replacesServer) {
    const passed = passFactory(program, parameterPath, factory);
    const steps = [
      `const ${receiver.getText()} = ${passed.factory.result}`,
      ...lastSteps.map(({ expression }) => expression.getText()),
    ];
    const whole =
      lastSteps.length > 0
        ? { steps, result: receiver.getText(), isAsync: factory.isAsync || awaits(lastSteps) }
        : passed.factory;
    return { ...prebuiltFirst(whole, build, receiver, nameFor), fix: [...fix, ...passed.fix] };
  }
  const own =
    prebuilt === 0
      ? { factory, prelude: [] }
      : prebuiltFirst(factory, build, keepsHolder ? server : undefined, nameFor);
  const passed = parameterPath && passFactory(program, parameterPath, own.factory);
  const declarations = [...constants].map(([text, name]) => `const ${name} = ${text}${styleAt(server).semicolon}`);
  return { ...own, prelude: [...declarations, ...own.prelude], ...passed, fix: [...fix, ...(passed?.fix ?? [])] };
}
