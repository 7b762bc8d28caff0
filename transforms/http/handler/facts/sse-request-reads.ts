// Follows a request through the code in front of a route, to each use of its method, its path or its stream's id.
import { ingredientsOf, textPartsOf } from '../../../../src/analysis/ingredients.js';
import { getOrCreate } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  invocationOf,
  isArgument,
  isAssignment,
  isInvocation,
  isWritten,
  keyOf,
  literalText,
  methodCall,
  outermost,
  ownerOf,
  parametersOf,
  rootOf,
  type Invocation,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isGlobal, usesArguments } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf, callersOf } from '../../../../src/mcp/call-graph.js';
import type { Program } from '../../../../src/mcp/program.js';
import { isLogical } from '../../facts/reachability.js';
import { mayThrow, onlyLogs } from './sse-inert.js';
import { testOn, type Requests } from './sse-requests.js';

/** What an expression holds. `given` is a parameter that may be the request, and `fields` are headers or a body. */
type Part = 'request' | 'given' | 'method' | 'path' | 'url' | 'query' | 'fields' | 'id';

export interface Read {
  node: ts.Node;
  part: Part;
}

const MEMBERS: [RegExp, Part][] = [
  [/^(req|request|raw)$/, 'request'],
  [/^(method|originalMethod|routerMethod)$/, 'method'],
  [/^(path|pathname|url|href|originalUrl|baseUrl|routerPath)$/, 'path'],
  [/^(route|routeOptions|routeConfig|_parsedUrl)$/, 'url'],
  [/^(query|params|search|searchParams|querystring|rawHeaders)$/, 'query'],
  [/^(headers|headersDistinct|body|cookies)$/, 'fields'],
];

const READS_FIELD = /^(get|getAll|has|header|param|hasOwnProperty)$/;
const KEEPS_TEXT = /^(toLowerCase|toUpperCase|toString|trim)$/;

export class RequestReads {
  /** The uses that may come out differently for the three requests. */
  readonly distinguishing: Read[] = [];
  /** The tests that have one known value for all of them. */
  readonly constantTests = new Map<ts.Node, boolean>();
  /** The functions of other packages that are given the request. */
  readonly foreign = new Set<ts.Node>();
  private readonly seen = new Map<ts.Node, Set<Part>>();

  constructor(
    private readonly program: Program,
    private readonly requests: Requests,
  ) {}

  /** With `isHandler`, the first parameter is known to be the request. */
  enter(fn: ts.Node, isHandler: boolean): void {
    const parameters = parametersOf(fn);
    if (usesArguments(fn)) this.distinguishing.push({ node: fn, part: 'request' });
    // A handler of errors has the error first.
    for (const [index, { name }] of parameters.slice(parameters.length === 4 ? 1 : 0).entries())
      this.bind(name, isHandler && index === 0 ? 'request' : 'given');
  }

  private bind(name: ts.Node, part: Part): void {
    if (ts.isObjectBindingPattern(name)) {
      for (const element of name.elements) {
        const member = element.dotDotDotToken ? part : this.memberOf(part, keyOf(element));
        if (member) this.bind(element.name, member);
      }
    } else if (ts.isIdentifier(name) && bindingOf(name)) {
      for (const use of bindingOf(name)!.references) if (!isWritten(use)) this.follow(use, part);
    } else this.escape(name, part);
  }

  private memberOf(part: Part, key: string | undefined): Part | undefined {
    if (part === 'query' || part === 'fields') return key === undefined || this.requests.isId(key) ? 'id' : undefined;
    if (part === 'method' || part === 'path' || part === 'id') return 'id';
    if (key === undefined) return part === 'given' ? undefined : 'id';
    const member = MEMBERS.find(([names]) => names.test(key))?.[1];
    return member ?? (part === 'url' && !/^(host|hostname|origin|port|protocol)$/.test(key) ? 'id' : undefined);
  }

  private readField(read: ts.Node, name: ts.Node): void {
    const names = ingredientsOf(this.program, [name], textPartsOf).flatMap((node) => literalText(node) ?? []);
    if (names.some((text) => this.requests.isId(text))) this.follow(read, 'id');
  }

  private escape(node: ts.Node, part: Part): void {
    if (part !== 'given' && part !== 'fields') this.distinguishing.push({ node, part });
  }

  private follow(node: ts.Node, part: Part): void {
    const parts = getOrCreate(this.seen, node, () => new Set<Part>());
    // A function that is named like a logger may still refuse a request that it is given whole.
    const isHandedOver = (part === 'request' || part === 'given') && isArgument(node);
    const mayRefuse = isHandedOver && mayThrow(this.program, outermost(node).parent);
    if (parts.has(part) || (!mayRefuse && this.isOnlyReported(node))) return;
    parts.add(part);
    const outer = outermost(node);
    const { parent } = outer;
    const isText = part === 'method' || part === 'path' || part === 'id';
    const test = (part === 'method' || part === 'path') && testOn(this.program, this.requests, node, part);
    if (test) {
      if (test.outcome === 'differs') this.distinguishing.push({ node: test.node, part });
      else if (test.outcome !== 'alike') this.constantTests.set(test.node, test.outcome);
    } else if (accessOn(node)) this.followMember(accessOn(node)!, part, isText);
    else if (ts.isVariableDeclaration(parent)) this.bind(parent.name, part);
    else if (isAssignment(parent) && ts.isIdentifier(parent.left) && ts.isExpressionStatement(parent.parent))
      this.bind(parent.left, part);
    else if (isArgument(node)) this.followArgument(parent as Invocation, outer, part);
    else if (ts.isReturnStatement(parent) || ts.isArrowFunction(parent)) {
      const callers = callersOf(this.program, ownerOf(outer));
      if (callers.length === 0 || this.program.flow.handedOut.has(ownerOf(outer))) this.escape(node, part);
      for (const call of callers) this.follow(call, part);
    } else if (ts.isAwaitExpression(parent) || (isLogical(parent) && (!isText || isDefaulted(parent, outer))))
      this.follow(parent, part);
    else if (ts.isTemplateSpan(parent) && isText) this.follow(parent.parent, isUrlStart(parent.parent) ? part : 'id');
    else if (
      ts.isBinaryExpression(parent) &&
      parent.operatorToken.kind === ts.SyntaxKind.InKeyword &&
      parent.right === outer
    )
      this.readField(parent, parent.left);
    else if (ts.isObjectLiteralElement(parent)) this.followHolder(node, parent, part);
    else if (part === 'fields' && ts.isForInStatement(parent)) this.escape(node, 'id');
    else if (
      isText ||
      !(ts.isPrefixUnaryExpression(parent) || ts.isIfStatement(parent) || ts.isExpressionStatement(parent))
    )
      this.escape(node, part);
  }

  /** An object that holds a part under its own name is read like the request. */
  private followHolder(node: ts.Node, member: ts.ObjectLiteralElement, part: Part): void {
    if (part === 'fields' || part === 'given') {
      if (ts.isSpreadAssignment(member)) this.follow(member.parent, part);
      else if (this.memberOf('request', keyOf(member))) this.follow(member.parent, 'given');
    } else if (this.memberOf('request', keyOf(member)) === part && part !== 'id')
      this.follow(member.parent, part === 'request' ? part : 'url');
    else this.escape(node, part);
  }

  private followMember(access: ts.Node, part: Part, isText: boolean): void {
    const [key, call] = [keyOf(access), invocationOf(access)];
    const [name] = call?.arguments ?? [];
    if (isText) {
      const first = call && key === 'split' && literalText(name) === '?' ? accessOn(call) : undefined;
      if (call && KEEPS_TEXT.test(key ?? '')) this.follow(call, part);
      else if (first && keyOf(first) === '0') this.follow(first, part);
      else this.escape(call ?? access, part);
    } else if (call && name && READS_FIELD.test(key ?? '')) this.readField(call, name);
    else if (call && part === 'query') this.escape(call, part);
    else if (key === undefined && (part === 'fields' || part === 'query'))
      this.readField(access, (access as ts.ElementAccessExpression).argumentExpression);
    else if (!isWritten(access)) {
      const member = this.memberOf(part, key);
      if (member) this.follow(access, member);
    }
  }

  private followArgument(call: Invocation, argument: ts.Node, part: Part): void {
    const callees = calleesOf(this.program, [call]);
    const name = keyOf(call.expression) ?? call.expression.getText();
    const position = call.arguments!.indexOf(argument as ts.Expression) - (name === 'call' ? 1 : 0);
    if (callees.length > 0 && position >= 0) {
      for (const callee of callees) {
        const parameters = parametersOf(callee);
        if (usesArguments(callee) || parameters.slice(0, position + 1).some(({ dotDotDotToken }) => dotDotDotToken))
          this.escape(call, part);
        else if (parameters[position]) this.bind(parameters[position].name, part);
      }
    } else if (part === 'path' && /^(URL|parse)$/.test(name)) this.follow(call, 'url');
    else if (name === 'String') this.follow(call, part);
    else if (part === 'request' || part === 'given') this.foreign.add(call.expression);
    else if (part === 'fields' && isGlobal(rootOf(call)) && /^(Object|Reflect)$/.test(rootOf(call).getText()))
      this.escape(call, 'id');
    else this.escape(call, part);
  }

  /** In a log line or a logger's fields, in the body of an answer, or in what runs once the answer is sent. */
  private isOnlyReported(node: ts.Node): boolean {
    const isAfterwards = (outer: ts.Node): boolean =>
      ts.isFunctionLike(outer) &&
      /^(on|once)$/.test(methodCall(outer.parent)?.name ?? '') &&
      /^(finish|close)$/.test(literalText(methodCall(outer.parent)!.call.arguments[0]) ?? '');
    const isAnswer = (call: ts.Node): boolean =>
      /^(json|send|end)$/.test(methodCall(call)?.name ?? '') &&
      (bindingOf(rootOf(call))?.declarations.some(ts.isParameter) ?? false);
    const report = ts.findAncestor(node, (outer) => {
      const { parent } = outer;
      if (ts.isStatement(outer) || ts.isFunctionLike(outer)) return 'quit';
      return (
        isInvocation(parent) &&
        parent.expression !== outer &&
        (onlyLogs(this.program, parent) || methodCall(parent)?.name === 'child' || isAnswer(parent))
      );
    });
    return (report ?? ts.findAncestor(node, isAfterwards)) !== undefined;
  }
}

/** `value ?? 'text'`. */
const isDefaulted = (choice: ts.Node, value: ts.Node): boolean =>
  ts.isBinaryExpression(choice) &&
  choice.left === value &&
  choice.operatorToken.getText() !== '&&' &&
  literalText(choice.right) !== undefined;

/** A template that only gives a path the origin that `new URL` needs. */
const isUrlStart = ({ parent }: ts.Node): boolean =>
  ts.isNewExpression(parent) && parent.expression.getText() === 'URL';
