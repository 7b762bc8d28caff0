// The edits that pass a request's context down from its handler.
import type { Leftovers } from '../../analysis/leftovers.js';
import { closure, unique } from '../../engine/collections.js';
import type { Edit } from '../../engine/edits.js';
import { ts } from '../../engine/syntax/compiler.js';
import { requestImport } from '../../engine/syntax/imports.js';
import { inTypeScript, isRepeatable, methodCall, parametersOf, rootOf } from '../../engine/syntax/nodes.js';
import { appendMembers, insertAt, replace, replaceRange, wrap } from '../../engine/syntax/rewrite.js';
import { bindingOf } from '../../engine/syntax/scopes.js';
import { indentOf, startsLine } from '../../engine/syntax/style.js';
import type { Fix } from '../../engine/transform.js';
import { SERVER } from '../sdk/routes.js';
import type { ContextUse } from './context-use.js';
import type { LocalNames } from './local-names.js';
import { contextOwnerOf, type Signature } from './signatures.js';

/** Adds parameters or arguments after `previous`, or else at the start. */
function insertInto(
  list: ts.NodeArray<ts.Node>,
  owner: ts.Node,
  previous: ts.Node | undefined,
  added: string[],
): Edit[] {
  const [first, text] = [list[0], added.join(', ')];
  if (!first) return [insertAt(owner, list.pos, text)];
  if (owner.getSourceFile().text[list.pos - 1] !== '(')
    return previous ? wrap(first, '(', `, ${text})`) : wrap(first, `(${text}, `, ')');
  if (previous === list.at(-1)) return appendMembers(owner, list, added);
  const next = previous ? list[list.indexOf(previous) + 1]! : first;
  const separator = startsLine(next) ? `,\n${indentOf(next)}` : ', ';
  return [
    previous ? insertAt(owner, previous.end, separator + text) : insertAt(owner, first.getStart(), text + separator),
  ];
}

/** Whether the registration gives a handler's parameters their types. */
function isTypedByRegistration(fn: ts.FunctionLikeDeclaration): boolean {
  const server = methodCall(fn.parent)?.receiver;
  const [declaration] = (server && bindingOf(rootOf(server))?.declarations) ?? [];
  const isAny = (declaration as ts.VariableDeclaration | undefined)?.type?.kind === ts.SyntaxKind.AnyKeyword;
  return server !== undefined && isRepeatable(server) && !isAny && !fn.parameters.some(({ type }) => type);
}

/** An edit that changes nothing. Two fixes that make it overlap, so the second waits a pass and sees what the first did. */
function claim(owner: ts.Node): Edit {
  if (ts.isArrowFunction(owner)) return replace(owner.equalsGreaterThanToken, '=>');
  const { pos } = ts.isClassLike(owner) ? owner.members : (owner as ts.FunctionLikeDeclaration).parameters;
  return replaceRange(owner, pos - 1, pos, owner.getSourceFile().text[pos - 1]!);
}

export class ContextPassing {
  readonly fix: Fix = [];
  private readonly nameByFunction = new Map<ts.Node, string>();

  /** A parameter that only brought the server gives its place to the context, and is taken out of `leftovers`. */
  constructor(
    uses: readonly ContextUse[],
    private readonly leftovers: Leftovers,
    private readonly names: LocalNames,
  ) {
    const byFunction = new Map<ts.Node, Signature>(
      uses.flatMap(({ signatures }) => signatures.map((found) => [found.fn, found])),
    );
    const signatureAt = (node: ts.Node): Signature => byFunction.get(contextOwnerOf(node))!;
    const needy = closure(
      uses.map(({ node }) => signatureAt(node)),
      ({ context, calls }) => (context ? [] : calls.map(signatureAt)),
    );
    for (const signature of needy) this.nameByFunction.set(signature.fn, this.nameFor(signature));
    for (const signature of needy) if (!signature.context) this.addParameter(signature);
    // A field may be left unused by two fixes together, and by neither alone.
    const classes = unique(uses.flatMap(({ node }) => ts.findAncestor(node, ts.isClassLike) ?? []));
    this.fix.push(...[...this.nameByFunction.keys(), ...classes].map(claim));
  }

  /** What the context is called in the function that a node is in. */
  nameAt(node: ts.Node): string {
    return this.nameByFunction.get(contextOwnerOf(node))!;
  }

  private nameFor({ fn, context }: Signature): string {
    const binding = context && bindingOf(context.name)!;
    if (binding && (binding.references.length > 0 || !binding.name.startsWith('_'))) return binding.name;
    const name = this.names.add(fn, 'ctx', 'context', 'requestContext');
    if (context) this.fix.push(replace(context.name, name));
    return name;
  }

  private addParameter({ fn, position, calls }: Signature): void {
    const parameters = parametersOf(fn);
    const type = inTypeScript(fn) && !isTypedByRegistration(fn) && requestImport(fn, SERVER, 'ServerContext', true);
    const declared = this.nameByFunction.get(fn)! + (type ? `: ${type.local}` : '');
    if (type) this.fix.push(type);

    const freed = parameters.slice(0, position).findIndex((parameter) => this.leftovers.removed.has(parameter));
    if (freed >= 0) {
      for (const node of [parameters[freed]!, ...calls.map((call) => call.arguments[freed]!)]) {
        this.leftovers.removed.delete(node);
        this.fix.push(replace(node, ts.isParameter(node) ? declared : this.nameAt(node)));
      }
      return;
    }
    const skipped = ['_args', '_variables']
      .slice(parameters.length, position)
      .map((name) => this.names.add(fn, name) + (type ? ': unknown' : ''));
    const previous = parameters.slice(0, position).at(-1) ?? fn.parameters.find((own) => !parameters.includes(own));
    this.fix.push(
      ...insertInto(fn.parameters, fn, previous, [...skipped, declared]),
      ...calls.flatMap((call) => insertInto(call.arguments, call, call.arguments[position - 1], [this.nameAt(call)])),
    );
  }
}
