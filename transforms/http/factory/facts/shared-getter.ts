// Functions that only hand out a server: a plain getter, and a singleton's, which builds it on the first call.
import type { Value } from '../../../../src/analysis/flow/cells.js';
import { memosOf, possibleMemoAt } from '../../../../src/analysis/memoization.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  isAccess,
  isAssignment,
  isWritten,
  keyOf,
  outermost,
  ownerOf,
  parametersOf,
  squeezed,
  unwrap,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf, gettersOf } from '../../../../src/mcp/call-graph.js';
import { bindingsDeclaredBy } from '../../../../src/mcp/lifting.js';
import { Program } from '../../../../src/mcp/program.js';
import { isServer } from '../../../../src/mcp/sdk/roles.js';
import { serversIn } from '../../../../src/mcp/serving.js';
import { referencesToMember, variableOf } from '../../../stdio/facts/holder.js';
import { isInBlock } from '../../../stdio/facts/start-up.js';
import { isPublicVariable, referencesToVariable } from './shared-variable.js';

export interface LazyGetter {
  guard: ts.IfStatement | undefined;
  /** The statements that the guard lets run, without the `return`. */
  steps: ts.Statement[];
  /** The assignment that fills the cache. */
  source: ts.BinaryExpression;
  /** What the function returns. Undefined where the code that fills the cache goes on to use it. */
  result: ts.Expression | undefined;
  /** The places that name the cache. */
  references: ts.Node[];
  /** The variable's statement, or the field. A class of JavaScript need not declare its fields. */
  store: ts.Node | undefined;
}

const statementsOf = (statement: ts.Node | undefined): readonly ts.Statement[] =>
  !statement ? [] : ts.isBlock(statement) ? statement.statements : [statement as ts.Statement];

/** The one function of the project that a call with no arguments, or the read of an accessor, runs. */
export function getterAt(program: Program, node: ts.Node): ts.Node | undefined {
  const accessors = isAccess(node)
    ? (gettersOf(program).get(keyOf(node) ?? '') ?? []).filter(({ parent }) =>
        program.flow.lineageOf(node.expression).some((value) => value.node === parent),
      )
    : [];
  const [fn, ...others] =
    ts.isCallExpression(node) && node.arguments.length === 0 ? calleesOf(program, [node]) : accessors;
  return others.length === 0 ? fn : undefined;
}

/** The calls of a getter, those of tests too. */
export const callsOfGetter = (program: Program, fn: ts.Node): ts.Node[] =>
  ts.isGetAccessor(fn) ? referencesToMember(program, fn.parent, keyOf(fn) ?? '') : [...program.flow.callers.get(fn)!];

/** What a function returns that does nothing else. */
export function soleResultOf(fn: ts.Node): ts.Expression | undefined {
  const body = bodyOf(fn)!;
  if (!ts.isBlock(body)) return body;
  const [only, ...others] = body.statements;
  return only && others.length === 0 && ts.isReturnStatement(only) ? only.expression : undefined;
}

function cacheOf(program: Program, cache: ts.Node): Pick<LazyGetter, 'store' | 'references'> | undefined {
  const binding = bindingOf(cache);
  if (binding) {
    const variable = variableOf(binding);
    return variable &&
      (variable.parent as ts.VariableDeclarationList).declarations.length === 1 &&
      !isPublicVariable(program, binding)
      ? { store: variable.parent.parent, references: referencesToVariable(program, binding) }
      : undefined;
  }
  const owner = ts.findAncestor(cache, ts.isClassLike);
  const key = keyOf(cache) ?? '';
  const references = owner ? referencesToMember(program, owner, key) : [];
  return references.includes(cache)
    ? { store: owner!.members.find((member) => keyOf(member) === key), references }
    : undefined;
}

/**
 * Whether the cache is a general one, such as `once` or a `Lazy` class, which has to go on caching for its other users.
 */
function isGeneralCache({ flow }: Program, fn: ts.Node, cache: ts.Node): boolean {
  const isWrapper = flow.functionsOf(flow.slot('returns', ownerOf(fn))).some((result) => result === fn);
  const isOther = (value: Value): boolean =>
    value.kind !== 'primitive' && !flow.lineageOf(flow.holding(value)).some(isServer);
  return isWrapper || flow.valuesOf(cache).some(isOther);
}

/** Undefined unless the function has the cache to itself, and does nothing but fill it with a server and return that. */
export function lazyGetterOf(program: Program, fn: ts.Node): LazyGetter | undefined {
  const body = bodyOf(fn)!;
  const memo = memosOf(program)(fn).find(({ cache, once }) => once.length > 0 && serversIn(program, cache).length > 0);
  const cache = memo && cacheOf(program, memo.cache);
  if (!cache || parametersOf(fn).length > 0 || !cache.references.every((node) => contains(body, node)))
    return undefined;
  if (isGeneralCache(program, fn, memo.cache)) return undefined;
  const [source, ...others] = cache.references.filter(isWritten).map((node) => outermost(node).parent);
  if (!source || others.length > 0 || !isAssignment(source)) return undefined;
  const sole = soleResultOf(fn);
  if (sole && memo.once[0] === source) return { guard: undefined, steps: [], source, result: sole, ...cache };
  if (!ts.isBlock(body)) return undefined;

  const [first, ...rest] = body.statements;
  const result = body.statements.at(-1)!;
  const guard = first && ts.isIfStatement(first) && first.expression === memo.guard ? first : undefined;
  const branch = statementsOf(guard?.thenStatement);
  const returnsEarly = guard !== undefined && !contains(guard, memo.once[0]!);
  const steps = returnsEarly ? rest.slice(0, -1) : guard ? [...branch] : body.statements.slice(0, -1);
  if (!ts.isReturnStatement(result) || !result.expression) return undefined;

  const isCache = (node: ts.Node | undefined): boolean =>
    node !== undefined && [source, source.left].some((same) => squeezed(same) === squeezed(unwrap(node)));
  const returnsSame =
    isCache(result.expression) || (ts.isIdentifier(source.right) && result.expression.getText() === source.right.text);
  const isPlain = returnsEarly
    ? branch.length === 1 && isCache((branch[0] as ts.ReturnStatement).expression)
    : rest.length <= 1 &&
      !guard?.elseStatement &&
      (guard !== undefined || steps.every((step) => source.parent === step));
  const isStep = steps.some((step) => source.parent === step) || contains(result, source);
  const leaves = steps.some((step) => descendants(step, true).some(ts.isReturnStatement));
  return returnsSame && isPlain && isStep && !leaves
    ? { guard, steps: guard ? steps : [], source, result: result.expression, ...cache }
    : undefined;
}

/** A variable that only one function names, and that it fills first if it is empty. */
export function lazyVariableAt(program: Program, use: ts.Node): LazyGetter | undefined {
  const binding = bindingOf(use);
  const cache = binding && cacheOf(program, use);
  const [source, ...others] = cache?.references.filter(isWritten).map((node) => outermost(node).parent) ?? [];
  if (!cache || !source || others.length > 0 || !isAssignment(source) || !ts.isExpressionStatement(source.parent))
    return undefined;

  const branch = ts.isBlock(source.parent.parent) ? source.parent.parent : source.parent;
  const guard =
    ts.isIfStatement(branch.parent) && bindingOf(possibleMemoAt(branch.parent)?.cache ?? branch) === binding
      ? branch.parent
      : undefined;
  const filling = guard ?? source.parent;
  const steps = guard ? [...statementsOf(branch)] : [];
  const isFilled = guard !== undefined || /^(\?\?|\|\|)=$/.test(source.operatorToken.getText());
  const isOwn =
    isInBlock(filling) &&
    !contains(ownerOf(filling), cache.store!) &&
    cache.references.every((node) => contains(filling.parent, node) && node.pos >= filling.pos);
  // The statements of the branch join those around it.
  const declares = steps.some((step) => bindingsDeclaredBy(step).length > 0);
  const readsRequest = descendants(filling).some(
    (node) =>
      isUseOfBinding(node) &&
      bindingOf(node)!.declarations.some(
        (declared) => contains(ownerOf(filling), declared) && !contains(filling, declared),
      ),
  );
  return isFilled && isOwn && !declares && !readsRequest
    ? { guard, steps, source, result: undefined, ...cache }
    : undefined;
}
