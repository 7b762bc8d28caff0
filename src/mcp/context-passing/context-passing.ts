// The edits that pass a request's context down from its handler.
import type { UnusedCode } from '../../analysis/unused-code.js';
import { closure, unique } from '../../engine/collections.js';
import type { Edit } from '../../engine/edits.js';
import { ts } from '../../engine/syntax/compiler.js';
import { requestImport } from '../../engine/syntax/imports.js';
import { bodyOf, inTypeScript, isRepeatable, methodCall, parametersOf, rootOf } from '../../engine/syntax/nodes.js';
import { appendMembers, insertAt, replace, replaceRange, wrap } from '../../engine/syntax/rewrite.js';
import { bindingOf } from '../../engine/syntax/scopes.js';
import { indentOf, startsLine, styleAt } from '../../engine/syntax/style.js';
import type { Fix } from '../../engine/transform.js';
import { SERVER } from '../sdk/routes.js';
import type { LocalNames } from './local-names.js';
import { contextOwnerOf, type Signature } from './signatures.js';

/** Whatever else is inserted at the end of a member belongs to that member, and so does what is inserted at its start. */
const afterOthers = (edit: Edit): Edit => ({ ...edit, wraps: 1 });
const beforeOthers = (edit: Edit): Edit => ({ ...edit, wraps: -1 });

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
  if (previous === list.at(-1)) return appendMembers(owner, list, added).map(afterOthers);
  const next = previous ? list[list.indexOf(previous) + 1]! : first;
  const separator = startsLine(next) ? `,\n${indentOf(next)}` : ', ';
  return [
    previous
      ? afterOthers(insertAt(owner, previous.end, separator + text))
      : beforeOthers(insertAt(owner, first.getStart(), text + separator)),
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
  /** The types and calls that several functions share change once. */
  private readonly changed = new Set<ts.Node>();

  /** A parameter that only brought the server gives its place to the context, and is taken out of `unusedCode`. */
  constructor(
    uses: readonly { node: ts.Node; signatures: Signature[] }[],
    private readonly unusedCode: UnusedCode,
    private readonly names: LocalNames,
  ) {
    const byFunction = new Map<ts.Node, Signature>(
      uses.flatMap(({ signatures }) => signatures.map((found) => [found.fn, found])),
    );
    const signatureAt = (node: ts.Node): Signature => byFunction.get(contextOwnerOf(node))!;
    const needingContext = closure(
      uses.map(({ node }) => signatureAt(node)),
      ({ isPassed, calls }) => (isPassed ? [] : calls.map(signatureAt)),
    );
    for (const signature of needingContext) this.nameByFunction.set(signature.fn, this.nameFor(signature));
    for (const signature of needingContext) if (!signature.context) this.addParameter(signature);
    // A field may be left unused by two fixes together, and by neither alone.
    const classes = unique(uses.flatMap(({ node }) => ts.findAncestor(node, ts.isClassLike) ?? []));
    this.fix.push(
      ...unique(
        [...this.nameByFunction.keys(), ...this.changed, ...classes].filter((node) => !ts.isCallExpression(node)),
      ).map(claim),
    );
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

  private declare(fn: ts.Node, name: string, isOptional: boolean, isInferred = false): string {
    if (!inTypeScript(fn) || isInferred) return name;
    const type = requestImport(fn, SERVER, 'ServerContext', true);
    this.fix.push(type);
    return `${name}${isOptional ? '?' : ''}: ${type.local}`;
  }

  private insertParameter(fn: ts.SignatureDeclaration, position: number, declared: string): void {
    const parameters = parametersOf(fn);
    const annotation = /\??:/.exec(declared)?.[0];
    const first = methodCall(fn.parent)?.name === 'setRequestHandler' ? '_request' : '_args';
    const skipped = Array.from({ length: Math.max(0, position - parameters.length) }, (_, index) => {
      const name = this.names.add(fn, [first, '_variables'][parameters.length + index] ?? '_unused');
      return annotation ? `${name}${annotation} unknown` : name;
    });
    const previous = parameters.slice(0, position).at(-1) ?? fn.parameters.find((own) => !parameters.includes(own));
    this.fix.push(...insertInto(fn.parameters, fn, previous, [...skipped, declared]));
  }

  private isNew(node: ts.Node): boolean {
    return !this.changed.has(node) && Boolean(this.changed.add(node));
  }

  /** `({ mcpReq })` becomes `(ctx)`, with the pattern as the first statement. */
  private movePattern(fn: ts.FunctionLikeDeclaration, pattern: ts.Node, name: string): void {
    const body = fn.body as ts.Block;
    const [first] = body.statements;
    const gap = startsLine(first!) ? `\n${indentOf(first!)}` : ' ';
    this.fix.push(
      replace(pattern, name),
      insertAt(
        body,
        body.statements.pos,
        `${gap}const ${pattern.getText()} = ${name}${styleAt(fn).semicolon || (startsLine(first!) ? '' : ';')}`,
      ),
    );
  }

  private addParameter({ fn, types, position, calls, isPassed, isOptional, optionalTypes }: Signature): void {
    const name = this.nameByFunction.get(fn)!;
    const parameters = parametersOf(fn);
    if (isPassed && parameters[position]) return this.movePattern(fn, parameters[position].name, name);
    const declared = this.declare(fn, name, isOptional, calls.length === 0 && isTypedByRegistration(fn));

    const freed =
      isPassed || isOptional
        ? -1
        : parameters.slice(0, position).findIndex((parameter) => this.unusedCode.removed.has(parameter));
    if (freed >= 0) {
      for (const node of [parameters[freed]!, ...calls.map((call) => call.arguments[freed]!)]) {
        this.unusedCode.removed.delete(node);
        this.fix.push(replace(node, ts.isParameter(node) ? declared : this.nameAt(node)));
      }
      return;
    }
    this.insertParameter(fn, position, declared);
    for (const type of types) {
      const hasPlace = parametersOf(type).some((own, index) => index === position || own.dotDotDotToken);
      if (hasPlace || this.nameByFunction.has(type) || !this.isNew(type)) continue;
      this.insertParameter(
        type,
        position,
        this.declare(type, bodyOf(type) ? '_ctx' : 'ctx', optionalTypes.includes(type)),
      );
    }
    for (const call of isPassed ? [] : calls.filter((each) => this.isNew(each))) {
      const skipped = Array<string>(Math.max(0, position - call.arguments.length)).fill('undefined');
      this.fix.push(
        ...insertInto(call.arguments, call, call.arguments.slice(0, position).at(-1), [...skipped, this.nameAt(call)]),
      );
    }
  }
}
