// State and side effects inside the functions that build the one server, where they can be taken out of the build.
import { isAsync } from '../../../../src/analysis/downlevel.js';
import { Value } from '../../../../src/analysis/flow/cells.js';
import { writesTo } from '../../../../src/analysis/writes.js';
import { unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  hasModifier,
  isInvocation,
  ownerOf,
  returnedBy,
} from '../../../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../../../src/engine/syntax/parse.js';
import { bindingOf, isGlobal, isUseOfBinding, usesArguments } from '../../../../src/engine/syntax/scopes.js';
import { startsLine } from '../../../../src/engine/syntax/style.js';
import { calleesOf, callsLeadingTo } from '../../../../src/mcp/call-graph.js';
import { bindingsDeclaredBy } from '../../../../src/mcp/lifting.js';
import { Program } from '../../../../src/mcp/program.js';
import type { Holder } from '../../../stdio/facts/holder.js';
import { leakedBy, liftBlockerOf } from '../../../stdio/facts/liftable.js';
import { widenedIn } from '../../../stdio/facts/movable.js';
import { Blocker } from '../../../stdio/facts/blocker.js';
import { Rerun } from '../../../stdio/facts/rerun.js';
import { statementOf } from '../../../stdio/facts/start-up.js';
import { stepsIn, type Steps } from '../../../stdio/facts/steps.js';
import { ownStateOf, repeatedBuildOf, type BuildCode } from './repeatable-build.js';
import { unwrapAwait } from './server-expression.js';
import { sharedVariableAt } from './shared-variable.js';

/** A function that makes state or has side effects beside building the server that it returns. */
export interface Builder {
  fn: ts.FunctionDeclaration;
  /** The call that makes the one server. */
  call: ts.CallExpression;
  /** The server's variable in the function, and the statements that use it. */
  holder: Holder;
  steps: Steps;
}

/** Whether a call is the first thing that its statement evaluates, or comes after mere names. */
function opensStatement(call: ts.Node): boolean {
  const statement = statementOf(call);
  const isPlain =
    (ts.isExpressionStatement(statement) || ts.isVariableStatement(statement)) &&
    ownerOf(statement) === ownerOf(call) &&
    startsLine(statement);
  return (
    isPlain &&
    !ts.findAncestor(call, ts.isPropertyDeclaration) &&
    descendants(statement, true).every((node) => {
      if (contains(node, call))
        return (
          !ts.isConditionalExpression(node) &&
          !ts.isOptionalChain(node) &&
          (!ts.isBinaryExpression(node) || node.operatorToken.getText() === '=')
        );
      return node.pos >= call.pos || !isInvocation(node);
    })
  );
}

function builderAt(program: Program, value: ts.Node): Builder | undefined {
  const call = unwrapAwait(value);
  const [fn, ...others] = calleesOf(program, [call]);
  if (!fn || others.length > 0 || !ts.isFunctionDeclaration(fn) || !ts.isCallExpression(call) || !opensStatement(call))
    return undefined;
  const [declaration, ...overloads] = bindingOf(call.expression)?.declarations ?? [];
  const isNamed =
    declaration === fn ||
    (declaration !== undefined && ts.isImportSpecifier(declaration) && hasModifier(fn, ts.SyntaxKind.ExportKeyword));
  const isPlain =
    !fn.typeParameters &&
    !hasModifier(fn, ts.SyntaxKind.DefaultKeyword) &&
    !usesArguments(fn) &&
    fn.parameters.every(({ name }) => ts.isIdentifier(name));
  const [result, ...more] = returnedBy(fn);
  const { statements } = fn.body!;
  const holder =
    result && result.parent === statements.at(-1) && more.length === 0 ? sharedVariableAt(program, result) : undefined;
  if (!isNamed || overloads.length > 0 || !isPlain || !holder || holder.source !== holder.declaration) return undefined;
  if (
    statementOf(holder.source).parent !== fn.body ||
    isAsync(fn) !== ts.isAwaitExpression(call.parent) ||
    (fn.type && isAsync(fn) !== /^Promise</.test(fn.type.getText()))
  )
    return undefined;

  const steps = stepsIn(program, holder, statements.slice(statements.indexOf(statementOf(holder.source)), -1));
  const all = steps.groups.flat();
  const isWhole = holder.references.every((node) => node === result || all.some((step) => contains(step, node)));
  const canMove =
    !liftBlockerOf(steps, holder, result!, false, [], leakedBy(steps, holder)) && widenedIn(all).length === 0;
  return isWhole && canMove && ts.isIdentifier(holder.declaration.name) ? { fn, call, holder, steps } : undefined;
}

/** Whether one chain of calls leads to a node, from the top of a module, and tests have no other. */
function runsOnce(program: Program, node: ts.Node, seen: readonly ts.Node[] = []): boolean {
  const { flow } = program;
  const fn = ownerOf(node);
  if (
    ts.findAncestor(node, (outer) =>
      outer === fn ? 'quit' : ts.isIterationStatement(outer, false) || ts.isPropertyDeclaration(outer),
    )
  )
    return false;
  if (ts.isSourceFile(fn)) return true;
  const [call, ...others] = flow.callers.get(fn) ?? [];
  const isCalledByName =
    call !== undefined &&
    isInvocation(call) &&
    (ts.isConstructorDeclaration(fn) || flow.functionsOf(call.expression).includes(fn as ts.FunctionLikeDeclaration));
  return (
    isCalledByName &&
    others.length === 0 &&
    !flow.handedOut.has(fn) &&
    !seen.includes(fn) &&
    runsOnce(program, call, [...seen, fn])
  );
}

/** The statement that declares some state, if it would mean the same just above its function, at the top of the module. */
function hoistableAt(program: Program, state: ts.Node): ts.VariableStatement | undefined {
  const statement = statementOf(state);
  const source = state.getSourceFile();
  const top = source.statements.find((found) => contains(found, state))!;
  const fn = ownerOf(statement);
  if (
    !ts.isVariableStatement(statement) ||
    ts.isSourceFile(fn) ||
    statement.parent !== bodyOf(fn) ||
    ownerOf(fn) !== source
  )
    return undefined;
  if (ts.isClassElement(fn) || !startsLine(statement) || !runsOnce(program, statement)) return undefined;

  const run = new Rerun(program);
  const nodes = run.run(statement);
  const isSettled = (node: ts.Node): boolean =>
    !(isUseOfBinding(node) && run.isOuterVariable(node) && writesTo(program, node).length > 0) &&
    !(isGlobal(node) && node.text === 'process');
  const isAbove = (node: ts.Node): boolean =>
    !isUseOfBinding(node) ||
    bindingOf(node)!.declarations.every((declared) => contains(statement, declared) || declared.end <= top.pos);
  const own = bindingsDeclaredBy(statement);
  const isNameTaken = nodesOf(source).some(
    (node) =>
      ts.isIdentifier(node) &&
      (bindingOf(node) !== undefined || isGlobal(node)) &&
      own.some((binding) => binding.name === node.text && binding !== bindingOf(node)),
  );
  const isCalledEarlier = [...callsLeadingTo(program, [statement])].some(
    (call) => ownerOf(call) === source && call.pos < top.pos,
  );
  const hasMultilineTemplate = descendants(statement).some(
    (node) => ts.isTemplateLiteral(node) && node.getText().includes('\n'),
  );
  const canMove =
    descendants(statement).every((node) => isAbove(node) && node.kind !== ts.SyntaxKind.ThisKeyword) &&
    !usesArguments(statement) &&
    !hasMultilineTemplate;
  return canMove && run.effect === 'timeless' && nodes.every(isSettled) && !isNameTaken && !isCalledEarlier
    ? statement
    : undefined;
}

/** What takes a build's state and side effects out of it. */
export interface Separation {
  builder: Builder | undefined;
  hoisted: ts.VariableStatement[];
}

/** `origin` is the expression that makes the server. Undefined if separating would not remove the blocker. */
export function separationOf(
  program: Program,
  code: BuildCode,
  origin: ts.Node | undefined,
  servers: readonly Value[],
): Separation | undefined {
  const hoistedFrom = (build: BuildCode): ts.VariableStatement[] | undefined => {
    const repeated = repeatedBuildOf(program, build, servers);
    if (!(repeated instanceof Blocker)) return [];
    const found =
      repeated.cause === 'own-state'
        ? ownStateOf(program, build, servers).map((state) => hoistableAt(program, state))
        : [undefined];
    return found.every((statement) => statement !== undefined) ? unique(found) : undefined;
  };
  const builder = origin && builderAt(program, origin);
  const inner = builder && {
    ...code,
    values: code.values.filter((value) => !contains(value, builder.call)),
    steps: [builder.steps, ...code.steps],
    skipped: [...code.skipped, builder.call],
  };
  const rest = inner && hoistedFrom(inner);
  const hoisted = hoistedFrom(code);
  if (hoisted?.length) return { builder: undefined, hoisted };
  return rest && !hoisted ? { builder, hoisted: rest } : undefined;
}
