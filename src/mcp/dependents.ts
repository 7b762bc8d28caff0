// Which tools, prompts and resources can run a piece of code.
import type { Cell } from '../analysis/flow/cells.js';
import { constantTextOf, feedersOf, literalsOf, startsOf } from '../analysis/sources.js';
import { closure, getOrCreate, groupBy, memoize, searchFor, unique } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import { isAccess, isArgument, isEquality, isInvocation, keyOf } from '../engine/syntax/nodes.js';
import { bindingOf } from '../engine/syntax/scopes.js';
import { callersOf, functionsIn, mentionsOf } from './call-graph.js';
import { clausesFallingInto } from './origins.js';
import type { Program } from './program.js';
import { methodHandlersOf, registrationAt } from './sdk/registrations.js';

/** For each method, the names or URIs. `all` where they cannot be told apart. */
export type Dependents = Map<string, Set<string> | 'all'>;

const METHOD_OF_KIND = { tool: 'tools/call', prompt: 'prompts/get', resource: 'resources/read' } as const;
const NAMED_METHODS = new Set<string | undefined>([...Object.values(METHOD_OF_KIND), 'completion/complete']);

/** A handler that the code runs under, and the names that a dispatch on the way tested for. */
interface ReachedHandler {
  handler: ts.Node;
  labels: string[] | undefined;
}

const handlerExpressionsOf = memoize(({ model }: Program) => new Set(model.handlerSites.map(({ handler }) => handler)));

const isParameter = (node: ts.Node): boolean => bindingOf(node)?.declarations.some(ts.isParameter) ?? false;

const isNameOfRequest = (start: ts.Node): boolean =>
  /^(name|uri)$/.test(keyOf(start) ?? '') && !/\barguments\b|\bargs\b/.test(isAccess(start) ? start.getText() : '');

/** Whether a value may start from something else than the name that a request asks for. */
const hasOtherStartOf = memoize((program: Program) =>
  searchFor<Cell>(
    (cell) => cell.node !== undefined && feedersOf(program, cell).length === 0 && !isNameOfRequest(cell.node),
    (cell) => feedersOf(program, cell),
  ),
);

/** Goes outward from some code: to the function that it is in, to where that is used, and so on. */
class HandlerSearch {
  readonly trail = new Set<ts.Node>();
  private readonly seen = new Map<ts.Node, Map<string, ReachedHandler[]>>();

  constructor(private readonly program: Program) {}

  from(start: ts.Node, known?: string[]): ReachedHandler[] {
    const results = getOrCreate(this.seen, start, () => new Map<string, ReachedHandler[]>());
    return getOrCreate(results, String(known), () => {
      results.set(String(known), []);
      this.trail.add(start);
      // Paths that meet again would otherwise multiply.
      const byHandler = groupBy(this.outward(start, known), ({ handler }) => handler);
      return [...byHandler.values()].flatMap((all) => [
        ...new Map(all.map((one) => [String(one.labels), one])).values(),
      ]);
    });
  }

  /** The first node around some code at which the search does more than go to the parent. */
  firstForkAbove(node: ts.Node): ts.Node {
    return ts.findAncestor(
      node,
      (outer) =>
        ts.isSourceFile(outer) ||
        ts.isFunctionLike(outer) ||
        handlerExpressionsOf(this.program).has(outer) ||
        this.labelsOn(outer) !== undefined ||
        this.holdsFunction(outer),
    )!;
  }

  private holdsFunction(node: ts.Node): node is ts.VariableDeclaration {
    return ts.isVariableDeclaration(node) && this.program.flow.functionsOf(node).length > 0;
  }

  private outward(node: ts.Node, known: string[] | undefined): ReachedHandler[] {
    const { program } = this;
    if (ts.isSourceFile(node)) return [];
    if (handlerExpressionsOf(program).has(node)) return [{ handler: node, labels: known }];
    const labels = this.labelsOn(node) ?? known;
    if (ts.isFunctionLike(node)) return this.fromUsesOf(node, labels);
    const references = this.holdsFunction(node) ? (bindingOf(node.name)?.references ?? []) : [];
    return [...references.flatMap((reference) => this.from(reference, labels)), ...this.outward(node.parent, labels)];
  }

  /** A wrapper's parameter stands for every function that is wrapped, so it is followed only as a last resort. */
  private fromUsesOf(fn: ts.Node, labels: string[] | undefined): ReachedHandler[] {
    const { program } = this;
    this.trail.add(fn);
    const mentions = mentionsOf(program).get(fn) ?? [];
    const isThroughParameter = parameterTestOf(program);
    const implicit = ts.isConstructorDeclaration(fn)
      ? callersOf(program, fn)
      : ts.isAccessor(fn)
        ? program.readsOf(keyOf(fn) ?? '').map(({ node }) => node)
        : [];
    const uses = [...mentions.filter((node) => !isThroughParameter(node)), ...implicit];
    const results = uses.map((use) => ({ use, arrivals: this.from(use, labels) }));
    if (keyOf(ts.isMethodDeclaration(fn) ? fn : fn.parent) === 'createTask')
      results.push({ use: fn, arrivals: this.from(fn.parent, labels) });
    if (isArgument(fn)) results.push({ use: fn, arrivals: this.from(fn.parent, labels) });
    const isLost = results.some(({ use, arrivals }) => isArgument(use) && arrivals.length === 0);
    const rest = isLost ? mentions.filter(isThroughParameter).flatMap((use) => this.from(use, labels)) : [];
    return [...results.flatMap(({ arrivals }) => arrivals), ...rest];
  }

  private isRequestedName(node: ts.Node): boolean {
    const { program } = this;
    return program.withRole(node, 'payload').length > 0 && !hasOtherStartOf(program)([program.flow.cell(node)]);
  }

  /** The names for which a `case`, or the branch of an `if`, runs. */
  private labelsOn(node: ts.Node): string[] | undefined {
    const { parent } = node;
    let labels: (ts.Node | undefined)[] = [];
    if (ts.isCaseClause(node) && this.isRequestedName(node.parent.parent.expression)) {
      labels = [...clausesFallingInto(node), node].map((clause) =>
        ts.isCaseClause(clause) ? clause.expression : undefined,
      );
    } else if (ts.isIfStatement(parent) && parent.thenStatement === node) labels = this.testedNames(parent.expression);
    const texts = labels.map((label) => constantTextOf(this.program, label));
    return texts.length > 0 && texts.every((text) => text !== undefined) ? texts : undefined;
  }

  private testedNames(test: ts.Node): (ts.Node | undefined)[] {
    if (!ts.isBinaryExpression(test)) return [undefined];
    const { left, right, operatorToken } = test;
    if (operatorToken.kind === ts.SyntaxKind.BarBarToken)
      return [...this.testedNames(left), ...this.testedNames(right)];
    if (!isEquality(test) || operatorToken.getText().startsWith('!')) return [undefined];
    return [this.isRequestedName(left) ? right : this.isRequestedName(right) ? left : undefined];
  }
}

/** A call of a function that gives back what it was given. */
const isParameterReturned = (program: Program, call: ts.CallExpression): boolean =>
  call.arguments.some((argument) =>
    program.flow.functionsOf(argument).some((fn) => program.flow.functionsOf(call).includes(fn)),
  );

const parameterTestOf = memoize((program: Program) =>
  memoize(
    (node: ts.Node): boolean =>
      isParameter(isInvocation(node) ? node.expression : node) ||
      (ts.isCallExpression(node) && program.flow.functionsOf(node).length > 1 && isParameterReturned(program, node)),
  ),
);

/** The object, class or call in which a name is written beside its handler. */
const definitionAround = (name: ts.Node): ts.Node | undefined =>
  ts.findAncestor(name, (outer) => ts.isObjectLiteralExpression(outer) || ts.isClassLike(outer) || isInvocation(outer));

/** The names in the results of a low-level `tools/list`. */
function listedNames(program: Program): ts.StringLiteralLike[] | undefined {
  const { flow } = program;
  const listers = methodHandlersOf(program).filter(({ method }) => method === 'tools/list');
  const results = listers
    .flatMap(({ call }) => functionsIn(program, call.arguments.at(-1)!))
    .flatMap((fn) => flow.valuesOf(flow.slot('returns', fn)));
  const tools = results
    .flatMap(({ members }) => [...(members.get('tools')?.values ?? [])])
    .flatMap(({ contents }) => flow.lineageOf(contents));
  const names = tools.flatMap(({ kind, members }) =>
    kind !== 'shape' && members.get('name')?.values.size ? [literalsOf(program, members.get('name')!)] : [],
  );
  return names.length > 0 && names.every(Boolean) ? unique(names.flatMap((found) => found!)) : undefined;
}

/** The steps of a search with all that is around them, and the keys that they are written under. */
interface Trail {
  around: Set<ts.Node>;
  keys: Set<string | undefined>;
}

function trailOf(steps: Iterable<ts.Node>): Trail {
  const isValue = ({ parent }: ts.Node): boolean =>
    parent && (ts.isPropertyAssignment(parent) || ts.isShorthandPropertyAssignment(parent));
  return {
    around: closure(steps, ({ parent }) => (parent ? [parent] : [])),
    keys: new Set([...steps].map((step) => keyOf(isValue(step) ? step.parent : step))),
  };
}

function namesAlong(trails: readonly Trail[], candidates: readonly ts.StringLiteralLike[]): string[] {
  const definitions = [...groupBy(candidates, definitionAround)];
  const beside = definitions.flatMap(([definition, names]) =>
    definition && trails.some(({ around }) => around.has(definition)) ? names : [],
  );
  const isKey = ({ text }: ts.StringLiteralLike): boolean => trails.some(({ keys }) => keys.has(text));
  return (beside.length > 0 ? beside : candidates.filter(isKey)).map(({ text }) => text);
}

const namesGivenOf = memoize((program: Program) => memoize((given: ts.Node) => literalsOf(program, given)));

/** The literals that a name ends with, where it is put together as `${prefix}${tool.name}`. */
const endingsGivenOf = memoize((program: Program) =>
  memoize((given: ts.Node): ts.StringLiteralLike[] | undefined => {
    const endOf = (name: ts.Node): ts.Node => {
      const last = ts.isTemplateExpression(name) ? name.templateSpans.at(-1)! : undefined;
      if (last) return last.literal.text === '' ? last.expression : name;
      return ts.isBinaryExpression(name) && name.operatorToken.getText() === '+' ? name.right : name;
    };
    const ends = startsOf(program, given).map((name) => literalsOf(program, endOf(name)));
    return ends.length > 0 && ends.every((found) => found?.every(({ text }) => text !== ''))
      ? ends.flatMap((found) => found!)
      : undefined;
  }),
);

/** Stands for the unknown start of a name. No tool's name has it. */
export const ANY_PREFIX = '*';

const listedNamesOf = memoize(listedNames);

function namesAt(
  program: Program,
  { handler, labels }: ReachedHandler,
  trails: readonly Trail[],
  byEnding: boolean,
): [string, string[] | undefined] | undefined {
  const registration = registrationAt(program, handler.parent);
  if (registration) {
    const { kind, inputs } = registration;
    const candidates = namesGivenOf(program)(inputs[kind === 'resource' ? 1 : 0]!);
    const endings = !candidates && byEnding && kind !== 'resource' ? endingsGivenOf(program)(inputs[0]!) : undefined;
    const prefixed = endings ? namesAlong(trails, endings).map((name) => ANY_PREFIX + name) : [];
    if (prefixed.length > 0) return [METHOD_OF_KIND[kind], prefixed];
    const beside = candidates && namesAlong(trails, candidates);
    return [METHOD_OF_KIND[kind], beside?.length ? beside : candidates?.map(({ text }) => text)];
  }
  const method = methodHandlersOf(program).find(({ call }) => call === handler.parent)?.method;
  if (method === undefined) return ['tools/call', undefined];
  if (!NAMED_METHODS.has(method)) return undefined;
  const beside = labels ?? (method === 'tools/call' ? namesAlong(trails, listedNamesOf(program) ?? []) : []);
  return [method, beside.length > 0 ? beside : undefined];
}

export function addDependents(list: Dependents, method: string, names: Iterable<string> | 'all'): void {
  const earlier = list.get(method) ?? [];
  list.set(method, names === 'all' || earlier === 'all' ? 'all' : new Set([...earlier, ...names]));
}

const forksOf = memoize((program: Program) =>
  memoize((use: ts.Node) => new HandlerSearch(program).firstForkAbove(use)),
);

/** The uses in one function share their search. */
const searchesOf = memoize((program: Program) =>
  memoize((fork: ts.Node) => {
    const search = new HandlerSearch(program);
    return { reached: search.from(fork), trail: trailOf(search.trail) };
  }),
);

/** With `byEnding`, a name whose start is a setting is given as `*` and its end, which `refuseNewClients` understands. */
export function dependentsOf(program: Program, uses: readonly ts.Node[], { byEnding = false } = {}): Dependents {
  const found: Dependents = new Map();
  // Where all that a search reaches is refused already, a further use can add nothing.
  const exhausted = new Set<ts.Node>();
  for (const use of uses) {
    const fork = forksOf(program)(use);
    if (exhausted.has(fork)) continue;
    const { reached, trail } = searchesOf(program)(fork);
    const trails = [trail, trailOf([use])];
    const arrivals = reached.map((arrival) => namesAt(program, arrival, trails, byEnding));
    // Code that a handler runs, by a path that cannot be followed back, may be any tool's.
    const entries: [string, string[] | undefined][] =
      arrivals.length > 0 ? arrivals.flatMap((entry) => (entry ? [entry] : [])) : [['tools/call', undefined]];
    for (const [method, names] of entries) addDependents(found, method, names ?? 'all');
    if (entries.every(([method]) => found.get(method) === 'all')) exhausted.add(fork);
  }
  return found;
}

/** Whether the first list has all that the second has. */
export const covers = (all: Dependents, some: Dependents): boolean =>
  [...some].every(([method, names]) => {
    const listed = all.get(method);
    return listed === 'all' || (names !== 'all' && [...names].every((name) => listed?.has(name)));
  });
