// What a host's code does for one kind of request: which of its tests are settled, and which code then never runs.
import { getOrCreate, memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  fileOf,
  isAccess,
  isAssignment,
  isEquality,
  isInvocation,
  isWritten,
  keyOf,
  literalText,
  methodCall,
  outermost,
  ownerOf,
  parametersOf,
  returnedBy,
  unwrap,
  type Access,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, isGlobal } from '../../../src/engine/syntax/scopes.js';
import { calleesOf, callersOf, gettersOf } from '../../../src/mcp/call-graph.js';
import { isExit } from '../../../src/mcp/origins.js';
import { eraTestedBy, type Host } from './endpoints.js';
import { isSessionMethod, routesOf } from './routes.js';
import { headerTestAt, sessionSignsOf, type SessionSigns } from './session-signs.js';

/** What an expression evaluates to. Undefined where that does not follow from the kind of request. */
export type Known = { value: unknown } | undefined;

/** A store with no sessions in it, and any list that is made from one. */
export const NOTHING: readonly never[] = [];
const [SOME_ID, SOME_SESSION] = ['id', {}];

const { SyntaxKind: Kind } = ts;

const LIST_VIEWS = /^(keys|values|entries|map|flatMap|filter|sort|slice)$/;
const LIST_MAKERS = /^(Object\.(keys|values|entries)|Array\.from|Promise\.(all|allSettled))$/;

export const isLogical = (node: ts.Node): node is ts.BinaryExpression =>
  ts.isBinaryExpression(node) && /^(&&|\|\||\?\?)$/.test(node.operatorToken.getText());

function literalValue(written: ts.Node): Known {
  const node = unwrap(written);
  if (ts.isStringLiteralLike(node)) return { value: node.text };
  if (ts.isNumericLiteral(node)) return { value: Number(node.text) };
  if (node.kind === Kind.TrueKeyword || node.kind === Kind.FalseKeyword)
    return { value: node.kind === Kind.TrueKeyword };
  return node.kind === Kind.NullKeyword || (isGlobal(node) && node.text === 'undefined')
    ? { value: undefined }
    : undefined;
}

const agreed = (all: readonly Known[]): Known =>
  all.length > 0 && all.every((known) => known && known.value === all[0]!.value) ? all[0] : undefined;

const hasNoEffect = (node: ts.Node): boolean =>
  !descendants(node, true).some(
    (part) => isAssignment(part) || (isInvocation(part) && !/^Array\.isArray/.test(part.getText())),
  );

export type Signs = Pick<
  SessionSigns,
  'program' | 'files' | 'options' | 'handshakeTests' | 'isIdSource' | 'isId' | 'storesIn'
>;

export class Reachability<Own extends Signs = SessionSigns> {
  private readonly values = new Map<ts.Node, Known>();
  private readonly deadness = new Map<ts.Node, boolean>();

  /**
   * With `inSession`, the request is a POST with the id of an open session. Without it, the request opens a session
   * while none is open, and counts as a new client's wherever the code tests the era. With `ignoresEffects`, `check()
   * && id` gets a value although `check()` may have a side effect, so the results must not be used to delete code.
   */
  constructor(
    readonly signs: Own,
    private readonly inSession: boolean,
    private readonly ignoresEffects = false,
  ) {}

  valueOf(written: ts.Node): Known {
    const node = unwrap(written);
    if (!this.values.has(node) && this.signs.files.has(fileOf(node))) {
      // A value that depends on itself is not known.
      this.values.set(node, undefined);
      this.values.set(node, this.given(node) ?? this.derived(node));
    }
    return this.values.get(node);
  }

  truthOf(node: ts.Node): boolean | undefined {
    const known = this.valueOf(node);
    return known && Boolean(known.value);
  }

  isDead(node: ts.Node): boolean {
    if (ts.isSourceFile(node)) return false;
    return getOrCreate(this.deadness, node, () => {
      this.deadness.set(node, false);
      return this.isDead(node.parent) || this.isCutOff(node);
    });
  }

  /** Whether the node is dead even if the function around it is called. */
  isDeadWithin(node: ts.Node): boolean {
    const owner = ownerOf(node);
    return ts.findAncestor(node, (outer) => (outer === owner ? 'quit' : this.isCutOff(outer))) !== undefined;
  }

  /** Whether code runs only for GET and DELETE. */
  servesNoPost(node: ts.Node): boolean {
    return ts.findAncestor(node, (outer) => this.isForOtherMethods(outer)) !== undefined;
  }

  /** Whether a statement never lets the next one run. */
  exits(node: ts.Node | undefined): boolean {
    if (!node) return false;
    if (ts.isBlock(node)) return node.statements.some((statement) => this.exits(statement));
    if (ts.isTryStatement(node))
      return this.exits(node.tryBlock) && (!node.catchClause || this.exits(node.catchClause.block));
    if (!ts.isIfStatement(node)) return isExit(node);
    const truth = this.truthOf(node.expression);
    return (truth === false || this.exits(node.thenStatement)) && (truth === true || this.exits(node.elseStatement));
  }

  /** Whether the left side of `&&`, `||` or `??` is the result. */
  stopsAtLeft({ left, operatorToken: { kind } }: ts.BinaryExpression): boolean | undefined {
    const known = this.valueOf(left);
    return (
      known &&
      (kind === Kind.QuestionQuestionToken
        ? known.value !== undefined
        : Boolean(known.value) === (kind === Kind.BarBarToken))
    );
  }

  private operand(node: ts.Node): Known {
    return this.valueOf(node) ?? literalValue(node);
  }

  protected given(node: ts.Node): Known {
    const { signs, inSession } = this;
    if (signs.handshakeTests.has(node))
      return { value: inSession === (ts.isBinaryExpression(node) && node.operatorToken.getText().startsWith('!')) };
    const era = eraTestedBy(signs.program, node);
    if (era) return { value: inSession === (era === 'legacy') };
    if (signs.isIdSource(node) && headerTestAt(node)) return { value: inSession };
    if (signs.isIdSource(node) && !ts.isVariableDeclaration(node)) return { value: inSession ? SOME_ID : undefined };
    if (inSession && isEquality(node)) {
      const { left, right, operatorToken } = node as ts.BinaryExpression;
      const verb = literalText(right) ?? literalText(left) ?? '';
      if (/^(GET|POST|DELETE)$/.test(verb))
        return { value: (verb === 'POST') !== operatorToken.getText().startsWith('!') };
    }
    const stores = signs.storesIn(node);
    if (!inSession && stores.length > 0 && stores.every(({ isForSessionsOnly }) => isForSessionsOnly))
      return { value: NOTHING };
    return this.lookedUp(node);
  }

  private lookedUp(node: ts.Node): Known {
    const method = methodCall(node);
    const [store, key, isTest] =
      method && /^(get|has)$/.test(method.name)
        ? [method.receiver, method.call.arguments[0], method.name === 'has']
        : ts.isElementAccessExpression(node) && !isWritten(node)
          ? [node.expression, node.argumentExpression, false]
          : ts.isBinaryExpression(node) && node.operatorToken.kind === Kind.InKeyword
            ? [node.right, node.left, true]
            : [];
    const stores = store ? this.signs.storesIn(store) : [];
    if (!store || !key || stores.length === 0) return undefined;
    if (this.inSession)
      return this.truthOf(key) && (isTest || stores.every(({ holdsTransports }) => holdsTransports))
        ? { value: isTest || SOME_SESSION }
        : undefined;
    const isMiss = this.valueOf(store)?.value === NOTHING || this.truthOf(key) === false;
    return isMiss ? { value: isTest ? false : undefined } : undefined;
  }

  private derived(node: ts.Node): Known {
    if (ts.isIdentifier(node)) return this.variable(node);
    if (ts.isAwaitExpression(node)) return this.valueOf(node.expression);
    if (ts.isBinaryExpression(node)) return this.binary(node);
    if (ts.isCallExpression(node)) return this.call(node);
    if (ts.isConditionalExpression(node)) {
      const truth = this.truthOf(node.condition);
      if (truth !== undefined) return this.operand(truth ? node.whenTrue : node.whenFalse);
      return hasNoEffect(node.condition)
        ? agreed([this.valueOf(node.whenTrue), this.valueOf(node.whenFalse)])
        : undefined;
    }
    if (ts.isArrayLiteralExpression(node))
      return agreed(
        node.elements.map((item) => (ts.isSpreadElement(item) ? this.valueOf(item.expression) : undefined)),
      );
    const inner = ts.isPrefixUnaryExpression(node)
      ? node.operand
      : isAccess(node) || ts.isTypeOfExpression(node)
        ? node.expression
        : undefined;
    const known = inner && this.valueOf(inner);
    if (!known) return isAccess(node) ? this.member(node) : undefined;
    if (ts.isTypeOfExpression(node)) return { value: typeof known.value };
    if (ts.isPrefixUnaryExpression(node))
      return node.operator === Kind.ExclamationToken ? { value: !known.value } : undefined;
    if (known.value === NOTHING) return /^(size|length)$/.test(keyOf(node) ?? '') ? { value: 0 } : undefined;
    if (known.value === SOME_SESSION)
      return this.signs.program.withRole(node, 'transport').length > 0 ? known : undefined;
    return known.value === undefined ? known : undefined;
  }

  private member(node: Access): Known {
    const { program } = this.signs;
    if (this.signs.isId(node)) return { value: this.inSession ? SOME_ID : undefined };
    const owners = program.flow.lineageOf(node.expression).map((owner) => owner.node);
    const getters = gettersOf(program).get(keyOf(node) ?? '') ?? [];
    return agreed(getters.filter(({ parent }) => owners.includes(parent)).map((getter) => this.resultOf(getter)));
  }

  private binary(node: ts.BinaryExpression): Known {
    const { left, right, operatorToken } = node;
    if (isLogical(node)) {
      const stops = this.stopsAtLeft(node);
      if (stops !== undefined) return stops ? this.valueOf(left) : this.operand(right);
      const settles =
        operatorToken.kind !== Kind.QuestionQuestionToken &&
        this.truthOf(right) === (operatorToken.kind === Kind.BarBarToken);
      return settles && (this.ignoresEffects || hasNoEffect(left)) ? this.valueOf(right) : undefined;
    }
    const known = this.valueOf(left) ?? this.valueOf(right);
    if (!known) return undefined;
    if (operatorToken.kind === Kind.InstanceOfKeyword) return this.valueOf(left) && { value: Boolean(known.value) };
    // With no sessions open, no limit on them is reached.
    if (this.valueOf(left)?.value === 0 && /^>=?$/.test(operatorToken.getText())) return { value: false };
    const [a, b] = [this.operand(left), this.operand(right)];
    const isComparable =
      isEquality(node) && a && b && known.value !== 0 && (known.value !== SOME_ID || !a.value || !b.value);
    return isComparable ? { value: (a.value === b.value) !== operatorToken.getText().startsWith('!') } : undefined;
  }

  private call(node: ts.CallExpression): Known {
    const [name, method] = [node.expression.getText(), methodCall(node)];
    const first = node.arguments[0] && this.valueOf(node.arguments[0]);
    if (first && name === 'Array.isArray') return { value: first.value === NOTHING };
    if (first && name === 'Boolean') return { value: Boolean(first.value) };
    if (first?.value === NOTHING && LIST_MAKERS.test(name)) return first;
    const receiver = method && this.valueOf(method.receiver);
    if (receiver?.value === NOTHING)
      return LIST_VIEWS.test(method!.name) ? receiver : method!.name === 'find' ? { value: undefined } : undefined;
    if (receiver) return receiver.value === undefined ? receiver : undefined;
    const callees = calleesOf(this.signs.program, [node]).filter((callee) => !contains(node, callee));
    if (method?.name === 'some')
      return agreed(
        node.arguments.map((test) =>
          this.signs.program.sdkNameOf(test) === 'isInitializeRequest'
            ? { value: !this.inSession }
            : this.resultOf(test),
        ),
      );
    return agreed(callees.map((callee) => this.resultOf(callee)));
  }

  /** Known only where the kind of request decides it, and not for a function that returns a constant. */
  resultOf(fn: ts.Node): Known {
    const all = returnedBy(fn);
    const live = all.filter((result) => !this.isDead(result));
    const body = (fn as ts.FunctionLikeDeclaration).body;
    const fallsThrough =
      body &&
      ts.isBlock(body) &&
      (!this.exits(body) ||
        descendants(body, true).some((node) => ts.isReturnStatement(node) && !node.expression && !this.isDead(node)));
    const isDecided = live.length < all.length || live.some((result) => this.valueOf(result));
    return isDecided
      ? agreed([...live.map((result) => this.operand(result)), ...(fallsThrough ? [{ value: undefined }] : [])])
      : undefined;
  }

  private variable(reference: ts.Identifier): Known {
    const { declarations: [declaration, ...others] = [], references = [] } = bindingOf(reference) ?? {};
    if (!declaration || others.length > 0 || isWritten(reference)) return undefined;
    const writes = references.filter(isWritten).map((written) => outermost(written).parent);
    const live = writes.filter((write) => !this.isDead(write));
    if (live.some((write) => ownerOf(write) !== ownerOf(reference) || ownerOf(write) !== ownerOf(declaration)))
      return undefined;
    const last = live.findLast(({ end }) => end <= reference.pos);
    if (last) return this.surelyAssigned(last, reference);
    if (ts.isParameter(declaration) && !this.signs.isIdSource(declaration)) return this.passedAs(declaration);
    if (!ts.isVariableDeclaration(declaration)) return this.valueOf(declaration);
    const { initializer } = declaration;
    const isLocal = ownerOf(declaration) === ownerOf(reference) && !ts.isSourceFile(ownerOf(reference));
    const wasSetBySession = writes.some((write) => this.isDead(write) && (!isLocal || write.end <= reference.pos));
    if (initializer) return wasSetBySession ? this.operand(initializer) : this.valueOf(initializer);
    return wasSetBySession && ts.isVariableStatement(declaration.parent.parent) ? { value: undefined } : undefined;
  }

  private surelyAssigned(write: ts.Node, reference: ts.Node): Known {
    if (!isAssignment(write) || write.operatorToken.kind !== Kind.EqualsToken) return undefined;
    const doubt = ts.findAncestor(write.parent, (outer) => {
      if (contains(outer, reference)) return 'quit';
      return (
        !ts.isBlock(outer) &&
        !ts.isExpressionStatement(outer) &&
        !(ts.isIfStatement(outer) && this.valueOf(outer.expression))
      );
    });
    return doubt ? undefined : this.valueOf(write.right);
  }

  private passedAs(parameter: ts.ParameterDeclaration): Known {
    const { program } = this.signs;
    if (program.flow.handedOut.has(parameter.parent) || parameter.initializer) return undefined;
    const position = parametersOf(parameter.parent).indexOf(parameter);
    const calls = callersOf(program, parameter.parent).filter((call) => !this.isDead(call)) as ts.CallExpression[];
    return agreed(
      calls.map((call) =>
        contains(call, parameter) || !call.arguments?.[position] ? undefined : this.valueOf(call.arguments[position]),
      ),
    );
  }

  protected isCutOff(node: ts.Node): boolean {
    const { parent } = node;
    if (this.signs.options.includes(node as ts.ObjectLiteralElementLike)) return true;
    if (this.inSession && this.isForOtherMethods(node)) return true;
    if (ts.isIfStatement(parent) && node !== parent.expression)
      return this.truthOf(parent.expression) === (node !== parent.thenStatement);
    if (ts.isConditionalExpression(parent) && (node === parent.whenTrue || node === parent.whenFalse))
      return this.truthOf(parent.condition) === (node !== parent.whenTrue);
    if (isLogical(parent) && node === parent.right) return this.stopsAtLeft(parent) === true;
    if ((ts.isForOfStatement(parent) || ts.isForInStatement(parent)) && node === parent.statement)
      return this.valueOf(parent.expression)?.value === NOTHING;
    const method = methodCall(parent);
    if (method && node !== method.call.expression && ts.isFunctionLike(node)) {
      const receiver = this.valueOf(method.receiver);
      if (receiver && (receiver.value === NOTHING || receiver.value === undefined)) return true;
    }
    if (ts.isFunctionLike(node)) {
      const { program } = this.signs;
      const calls = callersOf(program, node).filter((call) => !contains(node, call));
      return calls.length > 0 && !program.flow.handedOut.has(node) && calls.every((call) => this.isDead(call));
    }
    const siblings: readonly ts.Node[] =
      ts.isBlock(parent) || ts.isCaseOrDefaultClause(parent) ? parent.statements : [];
    return siblings.some((earlier) => earlier.end <= node.pos && this.exits(earlier));
  }

  private isForOtherMethods(node: ts.Node): boolean {
    if (ts.isCaseClause(node))
      return (
        /^(GET|DELETE)$/.test(literalText(node.expression) ?? '') && node.statements.some((last) => this.exits(last))
      );
    if (!ts.isCallExpression(node) && !ts.isFunctionLike(node)) return false;
    const routes = routesOf(this.signs.program).filter(
      ({ call, handlers }) => call === node || handlers.includes(node as ts.ArrowFunction),
    );
    // In `app.post(…).get(…)`, the last call contains the routes before it.
    return (
      routes.length > 0 &&
      routes.every(({ method, call, app }) => isSessionMethod(method) && (call !== node || !ts.isCallExpression(app)))
    );
  }
}

/** For a request that has no session, as every request of a 2026-07-28 client. */
export const sessionlessReachabilityOf = memoize((host: Host) => new Reachability(sessionSignsOf(host), false));

export const inSessionReachabilityOf = memoize((host: Host) => new Reachability(sessionSignsOf(host), true, true));
