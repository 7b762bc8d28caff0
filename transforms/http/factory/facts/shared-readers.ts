// The functions that read the server's variable or field for the build, or for its handlers. They can take it as a parameter.
import { closure, groupBy } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  fileOf,
  hasModifier,
  inTypeScript,
  ownerOf,
  type Invocation,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { callersOf } from '../../../../src/mcp/call-graph.js';
import { Program } from '../../../../src/mcp/program.js';
import { canChangeParameters } from '../../../stdio/facts/forwarded-parameters.js';
import type { Holder } from '../../../stdio/facts/holder.js';
import { statementOf } from '../../../stdio/facts/start-up.js';
import type { Steps } from '../../../stdio/facts/steps.js';

export interface Readers {
  /** Each function, with its calls. */
  functions: Map<ts.Node, Invocation[]>;
  /** The references in the steps and in those functions. They get the server that is being built. */
  references: ts.Node[];
}

/** The outermost function with a name around a node, inside the holder's scope. */
function functionAround({ declaration, owner, source }: Holder, node: ts.Node): ts.Node | undefined {
  let found: ts.Node | undefined;
  for (let fn = ownerOf(node); !ts.isSourceFile(fn); fn = ownerOf(fn)) {
    if (contains(fn, source) || contains(fn, owner ?? declaration ?? source)) break;
    if (ts.isFunctionDeclaration(fn) || ts.isMethodDeclaration(fn) || ts.isVariableDeclaration(fn.parent)) found = fn;
  }
  return found;
}

function canTakeServer(program: Program, fn: ts.Node, { name }: Holder): boolean {
  const calls = [...(program.flow.callers.get(fn) ?? [])];
  const owner = ts.isMethodDeclaration(fn) ? fn.parent : undefined;
  const fitsOtherType =
    owner !== undefined &&
    inTypeScript(fn) &&
    !hasModifier(fn, ts.SyntaxKind.PrivateKeyword) &&
    (!ts.isClassLike(owner) || owner.heritageClauses !== undefined);
  const hidesName = descendants(fn).some(
    (node) => ts.isIdentifier(node) && node.text === name && bindingOf(node) && !isUseOfBinding(node),
  );
  return (
    canChangeParameters(program, fn) &&
    !fitsOtherType &&
    !hidesName &&
    !ts.isConstructorDeclaration(fn) &&
    fn.getChildren().some(({ kind }) => kind === ts.SyntaxKind.OpenParenToken) &&
    (fn as ts.SignatureDeclaration).parameters[0]?.name.getText() !== 'this' &&
    calls.every(
      (call) =>
        ts.isCallExpression(call) &&
        !program.inTest(call) &&
        program.flow.functionsOf(call.expression).length === 1 &&
        program.flow.functionsOf(call.expression)[0] === fn,
    )
  );
}

/** `references` are those that neither serve the server nor pass it on. */
export function readersOf(
  program: Program,
  holder: Holder,
  { groups, hoisted }: Steps,
  references: readonly ts.Node[],
): Readers {
  const isIn = (code: readonly ts.Node[], node: ts.Node): boolean => code.some((part) => contains(part, node));
  const isInSteps = (node: ts.Node): boolean => isIn(groups.flat(), node) && !isIn(hoisted, node);
  const around = (nodes: readonly ts.Node[]): ts.Node[] =>
    nodes
      .filter((node) => !isInSteps(node) && !isIn(hoisted, node))
      .flatMap((node) => functionAround(holder, node) ?? []);

  let functions = [...closure(around(references), (fn) => around(callersOf(program, fn)))].filter((fn) =>
    canTakeServer(program, fn, holder),
  );
  const isInside = (node: ts.Node): boolean => isInSteps(node) || (isIn(functions, node) && !isIn(hoisted, node));
  for (let count = Infinity; functions.length < count;) {
    count = functions.length;
    functions = functions.filter((fn) => callersOf(program, fn).every(isInside));
  }
  // A function needs no server if it only calls one that was dropped above.
  const inside = references.filter(isInside);
  const needing = closure(around(inside), (fn) => around(callersOf(program, fn)));
  return {
    functions: new Map([...needing].map((fn) => [fn, callersOf(program, fn) as Invocation[]])),
    references: inside,
  };
}

/** A function that imports the server to connect it, while the module that calls it sets that server up. */
export interface Importer {
  fn: ts.SignatureDeclaration;
  /** The server's name there. */
  name: string;
  calls: ts.CallExpression[];
  holder: Holder;
}

/** `uses` are the references that lead to a connection. */
export function importersOf(program: Program, holder: Holder, uses: readonly ts.Node[]): Importer[] {
  const isExported = hasModifier(statementOf(holder.source), ts.SyntaxKind.ExportKeyword);
  return [...groupBy(uses, (use) => functionAround(holder, use))].flatMap(([fn, [use]]) => {
    if (!fn || !isExported || !ts.isIdentifier(use!) || fileOf(fn) === fileOf(holder.source)) return [];
    const calls = callersOf(program, fn).filter(ts.isCallExpression);
    const isCalledByOthers = calls.every((call) => ![fn, holder.source].map(fileOf).includes(fileOf(call)));
    return isCalledByOthers && canTakeServer(program, fn, { ...holder, name: use.text })
      ? { fn: fn as ts.SignatureDeclaration, name: use.text, calls, holder }
      : [];
  });
}
