// A method of a server that the code replaces, or overrides, with a function which wraps the handler, and calls the original.
import { memoize } from '../../engine/collections.js';
import { ts } from '../../engine/syntax/compiler.js';
import {
  accessOn,
  contains,
  descendants,
  invocationOf,
  isAccess,
  isAssignment,
  isInlineFunction,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  parametersOf,
  squeezed,
  unwrap,
  type Access,
} from '../../engine/syntax/nodes.js';
import { bindingOf, usesArguments } from '../../engine/syntax/scopes.js';

export interface MethodWrapper {
  method: string;
  /** `server.registerTool`, where it is assigned to, or the method of a subclass. */
  target: Access | ts.MethodDeclaration;
  fn: ts.FunctionLikeDeclaration & { body: ts.Node };
  /** The constant that keeps the method. A subclass has `super` for that. */
  original: ts.VariableDeclaration | undefined;
  /** The accesses that read the method which is wrapped. */
  sources: [Access, ...Access[]];
  calls: ts.CallExpression[];
  /** The uses of the first argument, other than passing it on. */
  keyReads: ts.Node[];
  /** The expressions that give the caller's handler, and those that are registered in its place. */
  handlerReads: ts.Node[];
  replacements: ts.Node[];
}

/** Where each method takes its handler. The first two take it last, after any number of arguments. */
const HANDLER_AT = new Map([
  ['tool', Infinity],
  ['prompt', Infinity],
  ['registerTool', 2],
  ['registerPrompt', 2],
  ['setRequestHandler', 1],
]);

export const WRAPPABLE_METHODS = [...HANDLER_AT.keys()];

/** The members of a configuration that reach the wrapper as they did on v1. The schemas are behind an adapter. */
const isPlainKey = (node: ts.Node): boolean => /^(title|description|annotations|_meta)$/.test(keyOf(node) ?? '');

const usesOf = (name: ts.Node | undefined): ts.Node[] =>
  ((name && bindingOf(name)?.references) ?? []).filter((use) => !ts.isTypeQueryNode(use.parent));

type Original = Pick<MethodWrapper, 'original' | 'sources'> & { uses: ts.Node[] };

/** `const original = server.method.bind(server)`, with or without the `bind`. */
function originalIn(fn: ts.Node, target: Access): Original | undefined {
  for (const node of descendants(fn, false)) {
    const original = bindingOf(node)?.declarations[0];
    if (!original || !ts.isVariableDeclaration(original) || !original.initializer || contains(fn, original)) continue;
    const bound = methodCall(unwrap(original.initializer));
    const source = unwrap(bound?.name === 'bind' ? bound.receiver : original.initializer);
    const isSame =
      isAccess(source) &&
      keyOf(source) === keyOf(target) &&
      squeezed(unwrap(source.expression)) === squeezed(unwrap(target.expression));
    if (isSame && (bound?.call.arguments.length ?? 1) === 1)
      return { original, sources: [source], uses: usesOf(original.name) };
  }
  return undefined;
}

/** `super.method`, in the one declaration of that method in a subclass of a server. */
function inheritedBy(method: ts.MethodDeclaration): Original | undefined {
  const { parent } = method;
  const base = ts.isClassLike(parent) ? parent.heritageClauses?.[0]?.types[0]?.getText() : undefined;
  if (!ts.isClassLike(parent) || !/^(Mcp)?Server$/.test(base ?? '')) return undefined;
  const [first, ...others] = descendants(method)
    .filter(isAccess)
    .filter((node) => node.expression.kind === ts.SyntaxKind.SuperKeyword && keyOf(node) === keyOf(method));
  const isOverloaded = parent.members.some((other) => other !== method && keyOf(other) === keyOf(method));
  return first && !isOverloaded
    ? { original: undefined, sources: [first, ...others], uses: [first, ...others] }
    : undefined;
}

interface Argument {
  node: ts.Node;
  isSpread: boolean;
}

/** `original(…)`, `original.call(server, …)` or `original.apply(server, list)`. */
function callThrough(use: ts.Node): { call: ts.CallExpression; given: Argument[] } | undefined {
  const via = accessOn(use);
  const call = invocationOf(via ?? use);
  if (!call || !ts.isCallExpression(call) || (via && !/^(call|apply)$/.test(keyOf(via) ?? ''))) return undefined;
  const given = call.arguments.slice(via ? 1 : 0).map((node) => ({
    node: unwrap(ts.isSpreadElement(node) ? node.expression : node),
    isSpread: ts.isSpreadElement(node) || (via !== undefined && keyOf(via) === 'apply'),
  }));
  return { call, given };
}

/** The names of the arguments, be they parameters or taken from a rest parameter at once. */
function argumentNamesOf(fn: ts.Node): { named: ts.Node[]; rest: ts.Node | undefined } {
  const parameters = parametersOf(fn);
  const rest = parameters.find(({ dotDotDotToken }) => dotDotDotToken)?.name;
  const named = parameters.map(({ name }) => name).filter((name) => name !== rest);
  const [only, ...others] = usesOf(rest).map((use) => outermost(use).parent);
  const pattern = only && others.length === 0 && ts.isVariableDeclaration(only) ? only.name : undefined;
  if (!pattern || !ts.isArrayBindingPattern(pattern)) return { named, rest };
  const elements = pattern.elements.map((part) =>
    ts.isBindingElement(part) && !part.dotDotDotToken ? part.name : part,
  );
  return { named: [...named, ...elements], rest: undefined };
}

/** What a wrapper does with its arguments. Each method returns whether that means the same on SDK v2. */
class ArgumentUses {
  readonly keyReads: ts.Node[] = [];
  readonly handlerReads: ts.Node[] = [];
  readonly replacements: ts.Node[] = [];
  private readonly passedOn = new Set<ts.Node>();

  constructor(
    private readonly named: readonly ts.Node[],
    private readonly rest: ts.Node | undefined,
    private readonly handlerAt: number,
  ) {}

  private passesOn(node: ts.Node | undefined, name: ts.Node | undefined): boolean {
    return node !== undefined && usesOf(name).includes(node) && !!this.passedOn.add(node);
  }

  /** `{ ...config, annotations }`. */
  private copiesConfig(node: ts.Node): boolean {
    const [first, ...others] = ts.isObjectLiteralExpression(node) ? node.properties : [];
    const copied = first && ts.isSpreadAssignment(first) ? unwrap(first.expression) : undefined;
    return others.every(isPlainKey) && this.passesOn(copied, this.named[1]);
  }

  addCall(given: readonly Argument[]): boolean {
    const leading = this.named.slice(0, this.handlerAt);
    const keepsLeading = leading.every((name, index) => {
      const { node, isSpread } = given[index] ?? {};
      return node && !isSpread && (this.passesOn(node, name) || (index === 1 && this.copiesConfig(node)));
    });
    const others = given.slice(leading.length);
    const spread = this.rest && others.shift();
    const allButLast = spread && squeezed(spread.node).endsWith('.slice(0,-1)') && methodCall(spread.node);
    const list = allButLast ? unwrap(allButLast.receiver) : spread?.node;
    const [handler] = others;
    if (!keepsLeading || others.length > 1 || handler?.isSpread) return false;
    if (this.rest ? !spread?.isSpread || !this.passesOn(list, this.rest) : !handler) return false;
    if (handler && !this.passesOn(handler.node, this.named[this.handlerAt])) this.replacements.push(handler.node);
    return true;
  }

  private addHandlerUse(use: ts.Node): boolean {
    const { parent } = outermost(use);
    if (!isWritten(use)) return this.handlerReads.push(use) > 0;
    return isAssignment(parent) && this.replacements.push(unwrap(parent.right)) > 0;
  }

  private addUseAt(position: number, use: ts.Node): boolean {
    if (position === this.handlerAt) return this.addHandlerUse(use);
    if (isWritten(use)) return false;
    if (position === 0) return this.keyReads.push(use) > 0;
    const member = accessOn(use);
    return this.handlerAt === 2 && member !== undefined && isPlainKey(member) && !isWritten(member);
  }

  private addUseOfRest(use: ts.Node): boolean {
    const member = accessOn(use);
    if (!member) return false;
    const { name, call } = methodCall(invocationOf(member) ?? member) ?? {};
    if (name === 'pop' || (name === 'at' && call!.arguments[0]?.getText() === '-1')) return this.addHandlerUse(call!);
    if (name === 'push' && call!.arguments.length === 1) return this.replacements.push(unwrap(call!.arguments[0]!)) > 0;
    if (!ts.isElementAccessExpression(member)) return keyOf(member) === 'length' && isLastIndex(member.parent, use);
    if (isLastIndex(member.argumentExpression, use)) return this.addHandlerUse(member);
    return /^\d$/.test(keyOf(member) ?? '') && this.addUseAt(this.named.length + Number(keyOf(member)), member);
  }

  addOtherUses(): boolean {
    const others = (name: ts.Node | undefined): ts.Node[] => usesOf(name).filter((use) => !this.passedOn.has(use));
    return (
      this.named.every((name, position) => others(name).every((use) => this.addUseAt(position, use))) &&
      others(this.rest).every((use) => this.addUseOfRest(use))
    );
  }
}

/** `list.length - 1`, or a constant that holds it. */
function isLastIndex(index: ts.Node, list: ts.Node): boolean {
  const declaration = bindingOf(index)?.declarations[0];
  const isConstant = declaration && ts.isVariableDeclaration(declaration) && !usesOf(declaration.name).some(isWritten);
  return squeezed((isConstant && declaration.initializer) || index) === `${list.getText()}.length-1`;
}

function functionAt(target: ts.Node): MethodWrapper['fn'] | undefined {
  if (ts.isMethodDeclaration(target)) return target.body && (target as MethodWrapper['fn']);
  const { parent } = outermost(target);
  const value = isAssignment(parent) && isWritten(target) ? unwrap(parent.right) : undefined;
  return value && isInlineFunction(value) ? value : undefined;
}

const analyse = memoize((target: MethodWrapper['target']): MethodWrapper | undefined => {
  const [method, fn] = [keyOf(target)!, functionAt(target)];
  const handlerAt = HANDLER_AT.get(method)!;
  const kept = fn && !usesArguments(fn) && (isAccess(target) ? originalIn(fn, target) : inheritedBy(target));
  if (!kept) return undefined;
  const calls = kept.uses.map((use) => (contains(fn, use) ? callThrough(use) : undefined));
  const { named, rest } = argumentNamesOf(fn);
  const hasPlaces = rest ? named.length <= (handlerAt === Infinity ? 1 : handlerAt) : named.length === handlerAt + 1;
  if (!hasPlaces || !named.every(ts.isIdentifier)) return undefined;
  const uses = new ArgumentUses(named, rest, handlerAt);
  if (!calls.every((found) => found && uses.addCall(found.given)) || !uses.addOtherUses()) return undefined;
  const [{ original, sources }, { keyReads, handlerReads, replacements }] = [kept, uses];
  return {
    method,
    target,
    fn,
    original,
    sources,
    calls: calls.map((found) => found!.call),
    keyReads,
    handlerReads,
    replacements,
  };
});

/** Undefined unless this access is assigned, or this member is, a function that leaves all arguments but the handler as they are. */
export const methodWrapperAt = (target: ts.Node): MethodWrapper | undefined =>
  (isAccess(target) || ts.isMethodDeclaration(target)) && HANDLER_AT.has(keyOf(target) ?? '')
    ? analyse(target)
    : undefined;

/** The wrapper whose call of the original this is. */
export function methodWrapperAround(call: ts.Node): MethodWrapper | undefined {
  for (let fn = ownerOf(call); !ts.isSourceFile(fn); fn = ownerOf(fn)) {
    const { parent } = outermost(fn);
    const wrapper = methodWrapperAt(isAssignment(parent) ? unwrap(parent.left) : fn);
    if (wrapper?.calls.includes(call as ts.CallExpression)) return wrapper;
  }
  return undefined;
}
