// What some code does when it runs a second time, as the code that builds a server may have to.
import type { Value } from '../../../src/analysis/flow/cells.js';
import { memoAt, possibleMemoAt, type Memo } from '../../../src/analysis/memoization.js';
import { isConstOrImport } from '../../../src/analysis/narrowing.js';
import { writeAt, type Write } from '../../../src/analysis/writes.js';
import { closure, getOrCreate, memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  invocationOf,
  isAccess,
  isAssignment,
  isInvocation,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  rootOf,
  unwrap,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import { calleesOf, classesMadeBy, gettersOf } from '../../../src/mcp/call-graph.js';
import { worstOf, type Effect } from '../../../src/mcp/libraries.js';
import { isLogCall } from '../../../src/mcp/logging.js';
import type { Program } from '../../../src/mcp/program.js';
import { onlyComputes } from '../../../src/mcp/purity.js';
import { isServer, outerServerOf } from '../../../src/mcp/sdk/roles.js';
import { effectOfCall, isOnSchema } from './call-effects.js';
import { perClientBuildersOf } from './per-client.js';

const OBJECTS = ['object', 'list', 'map', 'instance', 'class', 'function', 'module'];

const COPYING = /^(map|flatMap|filter|slice|concat|split|from|keys|values|entries|fromEntries|toSorted)$/;

/**
 * A second signal handler would shut the process down twice, even if the project already adds one for each HTTP client.
 */
const handlesSignal = (node: ts.Node): boolean => /^process\.(on|once)$/.test(methodCall(node)?.access.getText() ?? '');

function sureMemoAt(program: Program, node: ts.Node): Memo | undefined {
  const memo = memoAt(program, node);
  return memo?.once.length ? memo : undefined;
}

const isThis = ({ kind }: ts.Node): boolean => kind === ts.SyntaxKind.ThisKeyword;

/** The project's objects that a write to an expression may change. */
const objectsOf = memoize((program: Program) =>
  memoize((target: ts.Node): readonly Value[] =>
    program.flow
      .aliasesOf(target)
      .filter(({ kind, node }) => OBJECTS.includes(kind) && node && !ts.isTypeNode(node) && !program.inTest(node)),
  ),
);

/** Walks code in the order of execution, and records the effects that a second run of it would have. */
export class Rerun {
  /** The nodes in the order of execution. The bodies of loggers, and code that fills a cache once, are left out. */
  readonly nodes = new Set<ts.Node>();
  readonly memos: Memo[] = [];
  /** The variables and members that outlive the code, and that it sets anew. */
  readonly overwritten: ts.Node[] = [];
  /** The part that is reached only through functions which the project runs for each HTTP client. */
  readonly proven = new Set<ts.Node>();
  private readonly entered = new Set<ts.Node>();
  /**
   * The values that come from outside the code. The flow analysis confuses them with those that the code makes at the
   * same place.
   */
  private readonly given = new Set<Value>();
  private readonly readVariables = new Set<unknown>();
  private readonly readMembers = new Map<Value, Set<string | undefined>>();
  private entersMemos = false;
  private earlier: Rerun | undefined;
  private readonly effects = new Map<ts.Node, Effect>();

  constructor(
    private readonly program: Program,
    private readonly skipped: Set<ts.Node> = new Set(),
    /** The variable or the field that is there to hold what the code makes. */
    private readonly holder: readonly ts.Node[] = [],
  ) {}

  get effect(): Effect {
    return worstOf(this.effects.values());
  }

  /** The first node with an effect. */
  firstWith(effect: Effect): ts.Node | undefined {
    return [...this.effects].find(([, found]) => found === effect)?.[0];
  }

  /** Goes on through more code, and returns the nodes that are new. */
  run(root: ts.Node): ts.Node[] {
    const added: ts.Node[] = [];
    const builders = perClientBuildersOf(this.program);
    const pending = [{ node: root, isLeaving: false, isProven: false }];
    while (pending.length > 0) {
      const step = pending.pop()!;
      const { node, isProven } = step;
      if (step.isLeaving) {
        this.nodes.add(node);
        added.push(node);
        this.note(node, isProven);
      } else if (!this.skipped.has(node) && (!this.entered.has(node) || (!isProven && this.proven.delete(node)))) {
        this.entered.add(node);
        if (isProven) this.proven.add(node);
        pending.push({ ...step, isLeaving: true });
        for (const part of this.partsOf(node).reverse())
          pending.push({
            node: part,
            isLeaving: false,
            isProven: isProven || (part.parent !== node && builders.has(part.parent)),
          });
      }
    }
    return added;
  }

  /** A `Rerun` for later code, which counts the objects and variables that this code made as its own. */
  continued(): Rerun {
    const next = new Rerun(this.program);
    next.earlier = this;
    return next;
  }

  /** Whether each run makes the value anew. */
  makes(value: Value): boolean {
    const { node } = isServer(value) ? outerServerOf(value) : value;
    const isMade = node !== undefined && value.kind !== 'class' && this.entered.has(node);
    return (isMade && (isServer(value) || !this.given.has(value))) || (this.earlier?.makes(value) ?? false);
  }

  isOuterVariable(node: ts.Node): boolean {
    const isOuter = bindingOf(node)?.declarations.some((declaration) => !this.entered.has(declaration)) ?? false;
    return isOuter && (this.earlier?.isOuterVariable(node) ?? true);
  }

  private receive(node: ts.Node): void {
    const isOld = (value: Value): boolean => !this.given.has(value) && !this.makes(value);
    const reached = closure(this.program.flow.valuesOf(node).filter(isOld), ({ contents, bases }) =>
      [...contents.values, ...bases.values].filter(isOld),
    );
    for (const value of reached) this.given.add(value);
  }

  private partsOf(node: ts.Node): ts.Node[] {
    if (ts.isFunctionLike(node) || (ts.isTypeNode(node) && !ts.isExpressionWithTypeArguments(node))) return [];
    if (ts.isClassLike(node)) return [];
    const memo = this.entersMemos ? undefined : (sureMemoAt(this.program, node) ?? possibleMemoAt(node));
    if (memo && !this.owns(isAccess(memo.cache) ? memo.cache.expression : memo.cache, !isAccess(memo.cache))) {
      this.memos.push(memo);
      this.effects.set(node, 'observable');
      // If the cache may stay empty, the code that fills it runs again and has to be checked, so only the guard is
      // skipped.
      for (const part of memo.once.length > 0 ? memo.once : [memo.guard]) this.skipped.add(part);
      if (memo.once.includes(node)) return [];
    }
    const children: ts.Node[] = [];
    ts.forEachChild(node, (child) => void children.push(child));
    if (isLogCall(node)) return [...node.arguments];
    const classes = classesMadeBy(this.program, node).filter((made) => !this.program.inTest(made));
    for (const made of classes) this.entered.add(made);
    const getters = isAccess(node) ? this.gettersAt(node) : [];
    return [
      ...(isAssignment(node) ? children.reverse() : children),
      ...classes.flatMap(({ members }) => members.filter(ts.isPropertyDeclaration)),
      ...[...calleesOf(this.program, [node]), ...getters]
        .filter((fn) => !this.program.inTest(fn))
        .flatMap((fn) => [...(fn as ts.SignatureDeclaration).parameters, ...[bodyOf(fn) ?? []].flat()]),
    ];
  }

  private gettersAt(access: ts.PropertyAccessExpression | ts.ElementAccessExpression): ts.Node[] {
    const getters = gettersOf(this.program).get(keyOf(access) ?? '') ?? [];
    const owners = getters.length > 0 ? this.program.flow.lineageOf(access.expression) : [];
    return getters.filter(({ parent }) => owners.some(({ node }) => node === parent));
  }

  private objectsIn(target: ts.Node): readonly Value[] {
    return objectsOf(this.program)(target);
  }

  /** An object under construction, or a constant of this code that is given a new one, whatever else the flow analysis finds in it. */
  isNewObject(target: ts.Node): boolean {
    const owner = isThis(target) ? ownerOf(target) : undefined;
    if (owner) return ts.isConstructorDeclaration(owner) && this.entered.has(owner.parent);
    const [declaration] = bindingOf(unwrap(target))?.declarations ?? [];
    const isOwn =
      declaration &&
      ts.isVariableDeclaration(declaration) &&
      isConstOrImport(declaration.name) &&
      this.entered.has(declaration);
    const value = isOwn && declaration.initializer && unwrap(declaration.initializer);
    if (!value) return false;
    return (
      ts.isObjectLiteralExpression(value) ||
      ts.isArrayLiteralExpression(value) ||
      ts.isNewExpression(value) ||
      COPYING.test(methodCall(value)?.name ?? '')
    );
  }

  /** Whether each run creates the object anew, and with `isVariable` also the variable. */
  private owns(target: ts.Node, isVariable = false): boolean {
    if (isVariable && this.isOuterVariable(target)) return false;
    if (this.isNewObject(target)) return true;
    const objects = this.objectsIn(target);
    if (objects.length > 0) return objects.every((value) => this.makes(value));
    const values = this.program.flow.aliasesOf(target);
    if (values.some((value) => value.kind === 'modelled')) return true;
    // Another package made it, or nothing is known of it: it is as old as the variable that it came from.
    const root = rootOf(target);
    if (isThis(root)) return this.objectsIn(root).every((value) => this.makes(value));
    const isOlder = values.some((value) =>
      value.kind === 'external' ? !onlyComputes(value) : value.kind === 'list' && this.given.has(value),
    );
    return isInvocation(unwrap(target)) || (!isOlder && !this.isOuterVariable(root));
  }

  private note(node: ts.Node, isProven: boolean): void {
    const write = isInvocation(node) && isOnSchema(this.program, node) ? undefined : writeAt(this.program, node);
    const effect = write ? this.effectOfWrite(node, write) : this.effectOf(node);
    if (effect !== 'timeless')
      this.effects.set(
        write?.site ?? node,
        isProven && effect === 'once' && !handlesSignal(node) ? 'observable' : effect,
      );
  }

  private effectOf(node: ts.Node): Effect {
    if (isInvocation(node)) return effectOfCall(this.program, node);
    if (isUseOfBinding(node) && this.isOuterVariable(node)) {
      if (isWritten(node)) return this.overwrite(node, this.readVariables.has(bindingOf(node)));
      this.readVariables.add(bindingOf(node));
      this.receive(node);
    }
    if (isAccess(node) && isThis(node.expression) && !this.owns(node.expression)) this.receive(node);
    if (isAccess(node) || isUseOfBinding(node) || isThis(node)) this.noteRead(node);
    if (ts.isTaggedTemplateExpression(node))
      return /^(dedent|gql|outdent|String\.raw)$/.test(node.tag.getText()) ? 'timeless' : 'once';
    return ts.isAwaitExpression(node) || ts.isYieldExpression(node) || ts.isThrowStatement(node)
      ? 'fallible'
      : 'timeless';
  }

  /** Notes which member of an older object is read. With no key, any may be. */
  private noteRead(node: ts.Node): void {
    const access = accessOn(node);
    if (access && (isWritten(access) || /^(set|add|clear|delete)$/.test(keyOf(access) ?? ''))) return;
    for (const value of this.program.flow.valuesOf(node)) {
      const isCollection = value.kind === 'list' || value.kind === 'map';
      if (!value.node || this.makes(value) || !(access || isCollection)) continue;
      getOrCreate(this.readMembers, value, () => new Set()).add(isCollection ? undefined : keyOf(access!));
    }
  }

  /**
   * Records a write to outer state. It can be repeated only if it is a plain assignment, and the code did not read the
   * old value.
   */
  private overwrite(target: ts.Node, wasRead: boolean): Effect {
    const { parent } = outermost(target);
    const isPlain =
      !isWritten(target) || (isAssignment(parent) && parent.operatorToken.kind === ts.SyntaxKind.EqualsToken);
    if (this.holder.includes(target)) return 'timeless';
    if (wasRead || !isPlain) return 'once';
    this.overwritten.push(target);
    return 'observable';
  }

  private effectOfWrite(node: ts.Node, { target, key }: Write): Effect {
    if (this.owns(target)) return 'timeless';
    const method = methodCall(node)?.name;
    if (method === 'sort') return 'timeless';
    if (
      method === 'push' &&
      (node as ts.CallExpression).arguments.every(
        (added) => this.program.withRole(added, 'mcp-server', 'server').length > 0,
      )
    )
      return this.overwrite(target, false);
    const objects = this.objectsIn(target);
    const isEnvironment = target.getText() === 'process.env';
    if ((objects.length === 0 && !isEnvironment) || (method && !/^(set|add|clear|delete)$/.test(method))) return 'once';
    const wasRead = objects.some((value) => {
      const keys = this.readMembers.get(value);
      return keys !== undefined && (key === undefined || keys.has(key) || keys.has(undefined));
    });
    return this.overwrite(method ? target : node, wasRead);
  }

  /** Like `run`, but also enters the code that fills each cache. */
  private runFully(code: readonly ts.Node[]): ts.Node[] {
    this.entersMemos = true;
    return code.flatMap((part) => this.run(part));
  }

  /** A cache that is filled with the server, or by code that uses it, would hold the first server for ever. */
  memoHolding(servers: readonly Value[]): Memo | undefined {
    const { flow } = this.program;
    const filling = new Rerun(this.program);
    return this.memos.find(({ once, filling: parts }) =>
      filling
        .runFully([...once, ...parts])
        .some(
          (node) =>
            (isUseOfBinding(node) ||
              ts.isNewExpression(node) ||
              (isThis(node) && !accessOn(node)) ||
              (isAccess(node) && !invocationOf(node))) &&
            flow.lineageOf(node).some((value) => isServer(value) && servers.includes(outerServerOf(value))),
        ),
    );
  }
}
