// The edits that pass a request's context down from its handler, and widen what each function returns.
import type { Leftovers } from '../../src/analysis/leftovers.js';
import { closure } from '../../src/engine/collections.js';
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import {
  descendants,
  inTypeScript,
  isRepeatable,
  methodCall,
  ownerOf,
  parametersOf,
  returnedBy,
  rootOf,
} from '../../src/engine/syntax/nodes.js';
import { appendMembers, endWithComments, insertAt, replace, wrap } from '../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import { indentOf, startsLine, styleAt } from '../../src/engine/syntax/style.js';
import type { Fix } from '../../src/engine/transform.js';
import { alwaysLeaves } from '../../src/mcp/origins.js';
import { SERVER } from '../../src/mcp/sdk/routes.js';
import { promisedBy, type ContextUse } from './facts/returned.js';
import type { Signature } from './facts/signatures.js';
import type { LocalNames } from './local-names.js';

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
    const signatureAt = (node: ts.Node): Signature => byFunction.get(ownerOf(node))!;
    const needy = closure(
      uses.map(({ node }) => signatureAt(node)),
      ({ context, calls }) => (context ? [] : calls.map(signatureAt)),
    );
    for (const signature of needy) this.nameByFunction.set(signature.fn, this.nameFor(signature));
    for (const signature of needy) if (!signature.context) this.addParameter(signature);
  }

  /** What the context is called in the function that a node is in. */
  nameAt(node: ts.Node): string {
    return this.nameByFunction.get(ownerOf(node))!;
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

/** A function that returned nothing now says so on each path, as `noImplicitReturns` asks. */
function returnUndefined(body: ts.Block): Edit[] {
  const last = body.statements.at(-1)!;
  const bare = descendants(body, true).filter((node) => ts.isReturnStatement(node) && !node.expression);
  return [
    ...bare.map((statement) => insertAt(statement, statement.getStart() + 'return'.length, ' undefined')),
    ...(alwaysLeaves(last)
      ? []
      : [insertAt(last, endWithComments(last), `\n${indentOf(last)}return undefined${styleAt(last).semicolon}`)]),
  ];
}

/** Lets a function return `input_required`. */
export function widen(fn: ts.FunctionLikeDeclaration): Fix {
  const promised = promisedBy(fn);
  const isVoid = promised ? promised.kind === ts.SyntaxKind.VoidKeyword : returnedBy(fn).length === 0;
  const returns = isVoid && ts.isBlock(fn.body!) ? returnUndefined(fn.body) : [];
  const result = requestImport(fn, SERVER, 'InputRequiredResult', true);
  if (!promised || new RegExp(`(^|\\| *)(any|unknown|${result.local})$`).test(promised.getText())) return returns;
  return [
    result,
    ...returns,
    isVoid ? replace(promised, `${result.local} | undefined`) : insertAt(promised, promised.end, ` | ${result.local}`),
  ];
}
