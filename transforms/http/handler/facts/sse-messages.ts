// Whether the route that takes the messages checks anything but their stream, that the stream's route does not check too.
import { derivationOf } from '../../../../src/analysis/derivation.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  contains,
  descendants,
  isAccess,
  isAssignment,
  isEquality,
  isInvocation,
  isNothing,
  isWritten,
  keyOf,
  literalText,
  methodCall,
  ownerOf,
  returnedBy,
  rootOf,
  unwrap,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf } from '../../../../src/mcp/call-graph.js';
import { alwaysLeaves, isExit } from '../../../../src/mcp/origins.js';
import { isBookkeeping } from '../../facts/bookkeeping.js';
import type { Endpoint, Host } from '../../facts/endpoints.js';
import { isLogical } from '../../facts/reachability.js';
import { isInert, isValidation, onlyLogs } from './sse-inert.js';
import { holdsTransport, parametersAt, type SseRoute } from './sse-routes.js';

/** An operand of a test, with the value that lets a request go on. */
interface Requirement {
  operand: ts.Node;
  value: boolean;
}

function requirementsOf(test: ts.Node, value: boolean): Requirement[] {
  const node = unwrap(test);
  if (ts.isPrefixUnaryExpression(node) && node.operator === ts.SyntaxKind.ExclamationToken)
    return requirementsOf(node.operand, !value);
  return ts.isBinaryExpression(node) && node.operatorToken.getText() === (value ? '&&' : '||')
    ? [node.left, node.right].flatMap((side) => requirementsOf(side, value))
    : [{ operand: node, value }];
}

/** What an `if` demands of the requests that come to `goal`. Undefined if both of its arms can lead there. */
function demandsOf(
  { expression, thenStatement, elseStatement }: ts.IfStatement,
  goal: ts.Node,
): Requirement[] | undefined {
  const isThen = contains(thenStatement, goal);
  if (isThen || (elseStatement && contains(elseStatement, goal))) return requirementsOf(expression, isThen);
  if (alwaysLeaves(thenStatement)) return requirementsOf(expression, false);
  return alwaysLeaves(elseStatement) ? requirementsOf(expression, true) : undefined;
}

/** The statements of a route that each request meets on its way to `goal`. */
const stepsTo = (body: ts.Node, goal: ts.Node): ts.Node[] =>
  descendants(body, true).filter(
    (node) =>
      ts.isStatement(node) &&
      contains(node.parent, goal) &&
      node.pos <= goal.pos &&
      (ts.isBlock(node.parent) || contains(node, goal)),
  );

/** Code with the route's parameters and variables written out, so that it can be compared with the other route's. */
function spelledOut(code: ts.Node, sseRoute: SseRoute): string {
  const node = unwrap(code);
  const { declarations: [declaration] = [], references = [] } = bindingOf(node) ?? {};
  const position = parametersAt(sseRoute).indexOf(declaration as ts.ParameterDeclaration);
  if (position >= 0) return `#${position}`;
  if (declaration && contains(sseRoute.body, declaration) && !contains(declaration, node)) {
    const whole = ts.isBindingElement(declaration) ? declaration.parent.parent : declaration;
    const value = ts.isVariableDeclaration(whole) && !references.some(isWritten) ? whole.initializer : undefined;
    const member = whole === declaration ? '' : ` . ${keyOf(declaration)}`;
    return value ? spelledOut(value, sseRoute) + member : `#${declaration.pos}@${sseRoute.body.pos}`;
  }
  const children = ts.isStringLiteralLike(node) ? [] : node.getChildren();
  return children.length > 0
    ? children.map((child) => spelledOut(child, sseRoute)).join(' ')
    : (JSON.stringify(literalText(node)) ?? node.getText());
}

const STREAM_ID = /session[-_]?id$/i;

const fieldReadBy = (node: ts.Node): string | undefined =>
  /^(get|header)$/.test(methodCall(node)?.name ?? '')
    ? literalText(methodCall(node)!.call.arguments[0])
    : isAccess(node) || ts.isBindingElement(node)
      ? keyOf(node)
      : undefined;

/** Returns a test for the names under which a message may give its stream's id. Names of credentials do not count. */
export function streamIdsAt({ program }: Host, endpoint: Endpoint, { body }: SseRoute): (name: string) => boolean {
  const keys = descendants(body).flatMap((node) => {
    if (ts.isElementAccessExpression(node))
      return holdsTransport(program, endpoint, node) ? node.argumentExpression : [];
    return methodCall(node)?.name === 'get' && holdsTransport(program, endpoint, node)
      ? [...methodCall(node)!.call.arguments]
      : [];
  });
  const names = keys
    .flatMap((key) => derivationOf(program, key, (node) => fieldReadBy(node) !== undefined))
    .flatMap((node) => fieldReadBy(node)?.toLowerCase() ?? [])
    .filter((name) => !/auth|key|token|secret/.test(name));
  return (name) => STREAM_ID.test(name) || names.includes(name.toLowerCase());
}

export class MessageChecks {
  private readonly entered = new Set<ts.Node>();
  private readonly checked = new Set<ts.Node>();
  private readonly onStream: Set<string>;

  constructor(
    private readonly host: Host,
    private readonly endpoint: Endpoint,
    stream: SseRoute,
    private readonly messages: SseRoute,
    private readonly delivery: ts.CallExpression,
    private readonly isId: (name: string) => boolean,
  ) {
    const { call } = endpoint.connections[0]!;
    this.onStream = new Set(
      stepsTo(stream.body, call).flatMap((step) => {
        if (ts.isIfStatement(step))
          return [
            spelledOut(step, stream),
            ...(demandsOf(step, call) ?? []).map(({ operand, value }) => `${value} ${spelledOut(operand, stream)}`),
          ];
        const isPlain = ts.isExpressionStatement(step) || ts.isVariableStatement(step);
        const nodes = isPlain ? descendants(step, true) : [];
        const isAlwaysRun = (node: ts.Node): boolean =>
          !nodes.some((outer) => (isLogical(outer) || ts.isConditionalExpression(outer)) && contains(outer, node));
        const calls = nodes.filter((node) => isInvocation(node) && isAlwaysRun(node));
        return [...(isPlain ? [step] : []), ...calls].map((node) => spelledOut(node, stream));
      }),
    );
  }

  /** The first piece of some code that a request to the new route would not meet, and that may matter. */
  unmatchedIn(node: ts.Node, isSkipped: (node: ts.Node) => boolean = () => false): ts.Node | undefined {
    const { program } = this.host;
    const isLeftOut = ts.isCatchClause(node) || ts.isFunctionLike(node) || ts.isTypeNode(node) || isSkipped(node);
    if (isLeftOut || onlyLogs(program, node) || (ts.isStatement(node) && this.isAlsoOnStream(node))) return undefined;
    const within = (parts: readonly (ts.Node | undefined)[]): ts.Node | undefined =>
      parts.map((part) => part && this.unmatchedIn(part, isSkipped)).find(Boolean);
    if (ts.isIfStatement(node)) {
      if (isInert(program, node)) return undefined;
      const demands = ownerOf(node) === ownerOf(this.delivery) ? demandsOf(node, this.delivery) : undefined;
      const open = demands?.filter(
        ({ operand, value }) => !this.onStream.has(`${value} ${spelledOut(operand, this.messages)}`),
      );
      const operands = (open?.map(({ operand }) => operand) ?? [node.expression]).filter(
        (operand) => !isSkipped(operand),
      );
      const arms = [node.thenStatement, node.elseStatement];
      // What answers a request that is turned away does not matter to one that goes on.
      const taken = demands
        ? arms.filter(
            (arm) =>
              arm &&
              (contains(arm, this.delivery) ||
                (!arms.some((other) => other && contains(other, this.delivery)) && !alwaysLeaves(arm))),
          )
        : arms;
      return operands.find((operand) => !this.isAboutStream(operand)) ?? within([...operands, ...taken]);
    }
    const test = this.testOf(node);
    if (test && !this.isAboutStream(test)) return test;
    if (isAccess(node) && isWritten(node) && this.isOfRequest(node)) return node.parent;
    const body = node === this.delivery ? this.delivery.arguments[2] : undefined;
    if (body && !isNothing(body) && !/^#0 \??\. body( \S+ undefined)?$/.test(spelledOut(body, this.messages)))
      return body;
    if (isInvocation(node) && node !== this.delivery && !this.isAlsoOnStream(node)) {
      const found = this.unmatchedCall(node);
      if (found) return found;
    }
    return ts.forEachChild(node, (child) => this.unmatchedIn(child, isSkipped));
  }

  /** Whether a test asks only whether there is an id, and whether it has a transport. */
  isAboutStream(test: ts.Node, seen: readonly ts.Node[] = []): boolean {
    const { program } = this.host;
    const node = unwrap(test);
    const are = (...parts: readonly ts.Node[]): boolean =>
      parts.every((part) => this.isAboutStream(part, [...seen, node]));
    if (node === this.delivery || seen.includes(node) || isNothing(node) || /^(true|false|''|"")$/.test(node.getText()))
      return true;
    if (ts.isPrefixUnaryExpression(node)) return are(node.operand);
    if (ts.isAwaitExpression(node)) return are(node.expression);
    if (ts.isConditionalExpression(node)) return are(node.condition, node.whenTrue, node.whenFalse);
    if (ts.isBinaryExpression(node)) {
      const [left, operator] = [unwrap(node.left), node.operatorToken.getText()];
      if (isEquality(node) && ts.isTypeOfExpression(left)) return are(left.expression);
      if (operator === 'instanceof') return are(left);
      return (isEquality(node) || isLogical(node) || operator === 'in') && are(left, node.right);
    }
    const [declaration] = bindingOf(node)?.declarations ?? [];
    if (this.isId(fieldReadBy(declaration ?? node) ?? '')) return true;
    if (declaration && ts.isVariableDeclaration(declaration) && ownerOf(declaration) === ownerOf(node)) {
      const writes = bindingOf(node)!
        .references.filter(isWritten)
        .map(({ parent }) => (isAssignment(parent) ? parent.right : parent));
      const values = [declaration.initializer ?? [], writes].flat();
      if (values.length > 0 && !values.some(ts.isNewExpression) && !values.some(ts.isObjectLiteralExpression))
        return are(...values);
    }
    if (declaration && ts.isParameter(declaration) && this.entered.has(declaration.parent)) {
      const position = declaration.parent.parameters.indexOf(declaration);
      const calls = [...this.entered].filter((call) => calleesOf(program, [call]).includes(declaration.parent));
      return are(...calls.flatMap((call) => (call as ts.CallExpression).arguments[position] ?? []));
    }
    if (ts.isElementAccessExpression(node) && keyOf(node) === '0') return are(node.expression);
    if (!ts.isCallExpression(node)) return holdsTransport(program, this.endpoint, node);
    const callees = this.enter(node);
    if (callees.length > 0) return are(...callees.flatMap(returnedBy));
    if (/^(String|Boolean|Array\.isArray|Object\.hasOwn)$/.test(node.expression.getText()))
      return are(...node.arguments);
    const method = methodCall(node);
    return method !== undefined && /^(get|has|hasOwnProperty|toString|trim)$/.test(method.name) && are(method.receiver);
  }

  private enter(call: ts.Node): ts.Node[] {
    const callees = calleesOf(this.host.program, [call]);
    for (const node of callees.length > 0 ? [call, ...callees] : []) this.entered.add(node);
    return callees;
  }

  private isAlsoOnStream(node: ts.Node): boolean {
    return contains(this.messages.body, node) && this.onStream.has(spelledOut(node, this.messages));
  }

  private isOfRequest(node: ts.Node): boolean {
    return bindingOf(rootOf(node))?.declarations[0] === parametersAt(this.messages)[0];
  }

  /** What decides whether some of a node's code runs. A default for a value decides nothing. */
  private testOf(node: ts.Node): ts.Node | undefined {
    const acts = (code: ts.Node): boolean =>
      descendants(code, true).some((part) => isInvocation(part) || isExit(part) || isAssignment(part)) ||
      descendants(code, true).some((part) => this.isId(fieldReadBy(part) ?? '')) ||
      (bindingOf(unwrap(code)) !== undefined && this.isAboutStream(code)) ||
      holdsTransport(this.host.program, this.endpoint, code);
    if (ts.isConditionalExpression(node))
      return [node.whenTrue, node.whenFalse].some(acts) ? node.condition : undefined;
    if (isLogical(node))
      return acts((node as ts.BinaryExpression).right) ? (node as ts.BinaryExpression).left : undefined;
    if (ts.isSwitchStatement(node)) return node.expression;
    return ts.isIterationStatement(node, false) ? node : undefined;
  }

  private unmatchedCall(call: ts.CallExpression | ts.NewExpression): ts.Node | undefined {
    const { program } = this.host;
    if (calleesOf(program, [call]).length === 0) {
      const name = keyOf(call.expression) ?? call.expression.getText();
      const mayRefuse =
        isValidation(call) ||
        (this.isOfRequest(call) && !/^(get|header|on|once|toString|trim|split|setTimeout)$/.test(name));
      return mayRefuse || !(isBookkeeping(this.host, call) || this.isAboutStream(call)) ? call : undefined;
    }
    const isForStream = [
      call,
      call.expression,
      rootOf(call),
      ...(methodCall(call) ? [methodCall(call)!.receiver] : []),
    ].some((node) => holdsTransport(program, this.endpoint, node));
    if (!isForStream && !this.isAboutStream(call)) return call;
    if (!isForStream && calleesOf(program, [call]).flatMap(returnedBy).length === 0) return call;
    const fresh = this.enter(call).filter((fn) => !this.checked.has(fn));
    for (const fn of fresh) this.checked.add(fn);
    return fresh.map((fn) => this.unmatchedIn(bodyOf(fn)!)).find(Boolean);
  }
}
