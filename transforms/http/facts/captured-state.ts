// Values that a session's set-up makes and no handler writes, and that still differ from one session to the next.
import { packageNameOf } from '../../../src/engine/manifest.js';
import { closure, getOrCreate, groupBy } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  isAccess,
  isAssignment,
  isInvocation,
  isWritten,
  methodCall,
  outermost,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import type { Cell, Value } from '../../../src/analysis/flow/cells.js';
import { GLOBAL } from '../../../src/analysis/flow/flow.js';
import { isOnlyLogged } from '../../../src/mcp/logging.js';
import type { Program } from '../../../src/mcp/program.js';
import { onlyComputes, readsSettings, variesByCall } from '../../../src/mcp/purity.js';
import type { Region } from '../../../src/mcp/region.js';
import { hasRole } from '../../../src/mcp/sdk/roles.js';
import { feedersOf, startsOf } from '../../../src/analysis/sources.js';
import { SESSION_HEADER, headerReadBy } from './session-signs.js';
import { isTransport, type State } from './session-state.js';

/** Clients of HTTP APIs, loggers and validators: a new one does what the last one did. */
const STATELESS_PACKAGE =
  /^(axios|openapi-(client-axios|fetch)|ky|got|undici|node-fetch|graphql-request|@octokit\/.*|octokit|openai|@anthropic-ai\/sdk|@aws-sdk\/.*|stripe|pino|winston|debug|ajv|jose|jsonwebtoken)$/;

const isMethodOfData = (name: string): boolean =>
  name in Array.prototype || name in String.prototype || name in Promise.prototype;

/** The nearest declaration that holds what some code makes. */
export const holderOf = (node: ts.Node): ts.Node =>
  ts.findAncestor(node, (outer) =>
    ts.isStatement(outer)
      ? 'quit'
      : ts.isVariableDeclaration(outer) || ts.isPropertyDeclaration(outer) || ts.isPropertyAssignment(outer),
  ) ?? node;

const isSessionId = (program: Program, node: ts.Node): boolean =>
  SESSION_HEADER.test(headerReadBy(program, node) ?? '') ||
  (isAccess(node) &&
    program.flow
      .valuesOf(node)
      .some(({ path, owner }) => path[0] === 'sessionId' && owner && hasRole(owner, 'transport')));

class Captures {
  private readonly sources = new Map<Cell, ts.Node | false>();

  constructor(
    private readonly program: Program,
    private readonly setUp: Region,
    private readonly inHandlers: ReadonlySet<ts.Node>,
  ) {}

  /** The place in the set-up that makes this value one of a kind. */
  uniqueSourceOf(cell: Cell, isUse = false): ts.Node | false {
    const { node } = cell;
    if (node && !isUse && !this.setUp.nodes.has(node)) return false;
    return getOrCreate(this.sources, cell, () => {
      this.sources.set(cell, false);
      if (node && !this.inHandlers.has(node) && this.isUnique(node)) return node;
      const isComputed =
        node &&
        !isUse &&
        !ts.isObjectLiteralExpression(node) &&
        !ts.isFunctionLike(node) &&
        !this.program.flow.callees.has(node) &&
        ts.isExpression(node) &&
        !isAccess(node);
      const parts = isComputed
        ? node.getChildren().flatMap((child) => (child.kind === ts.SyntaxKind.SyntaxList ? child.getChildren() : child))
        : [];
      const operands = parts
        .map((part) =>
          ts.isTemplateSpan(part) || (isAccess(part) && !this.isUnique(part) && isInvocation(node!))
            ? (part as ts.TemplateSpan).expression
            : part,
        )
        .filter(ts.isExpression);
      for (const feeder of [
        ...feedersOf(this.program, cell),
        ...operands.map((operand) => this.program.flow.cell(operand)),
      ]) {
        const found = this.uniqueSourceOf(feeder);
        if (found) return found;
      }
      return false;
    });
  }

  private isUnique(node: ts.Node): boolean {
    const { program } = this;
    if (isSessionId(program, node)) return true;
    if (ts.isPrefixUnaryExpression(node) || ts.isPostfixUnaryExpression(node))
      return (
        isWritten(node.operand) &&
        !bindingOf(node.operand)?.declarations.some((declaration) => this.setUp.nodes.has(declaration))
      );
    if (!isInvocation(node) || (node.expression.getText() === 'Date' && node.arguments?.length)) return false;
    return program.flow
      .valuesOf(node.expression)
      .some((callee) => variesByCall(callee) || /^mkdtemp/.test(callee.path.at(-1) ?? ''));
  }

  /** The place in the set-up that made the object of another package whose method this is. */
  foreignSourceOf(node: ts.Node): ts.Node | undefined {
    const { program, setUp } = this;
    const method = methodCall(node);
    if (!method || isMethodOfData(method.name) || isOnlyLogged(program, node)) return undefined;
    const mayKeepState = (value: Value): boolean =>
      value.kind === 'opaque' &&
      !value.node &&
      value.module !== GLOBAL &&
      !onlyComputes(value) &&
      !readsSettings(value) &&
      !STATELESS_PACKAGE.test(packageNameOf(value.module!));
    if (!program.flow.valuesOf(method.access).some(mayKeepState)) return undefined;
    const starts = closure(startsOf(program, method.receiver), (start) =>
      isAccess(start) ? startsOf(program, start.expression) : [],
    );
    return [...starts].find((maker) => {
      // What the request itself gives, such as a header, comes again with each request.
      const isOfPackage =
        isInvocation(maker) &&
        program.flow
          .valuesOf(maker.expression)
          .some((callee) => callee.kind === 'external' || (callee.kind === 'opaque' && !callee.node));
      return isOfPackage && setUp.nodes.has(maker) && !this.inHandlers.has(maker);
    });
  }
}

/** Whether what some code makes is put away for the whole process, directly or as a member. */
export function isKept(program: Program, source: ts.Node, kept: ReadonlySet<Value>): boolean {
  const { parent } = outermost(ts.isAwaitExpression(source.parent) ? source.parent : source);
  const owner = ts.findAncestor(source, (outer) => ts.isClassLike(outer) || ts.isObjectLiteralExpression(outer));
  return (
    [...kept].some(({ node }) => node && node === owner) ||
    (isAssignment(parent) && program.flow.valuesOf(source).some((value) => kept.has(value)))
  );
}

export function capturedStateOf(
  program: Program,
  handlerNodes: readonly ts.Node[],
  setUp: Region,
  isPerSession: (value: Value) => boolean,
  kept: ReadonlySet<Value>,
): State[] {
  const captures = new Captures(program, setUp, new Set(handlerNodes));
  const found = handlerNodes.flatMap((use): { use: ts.Node; source: ts.Node; form: State['form'] }[] => {
    const method = methodCall(use);
    const [key] = method && /^(get|set|has)$/.test(method.name) ? method.call.arguments : [];
    if (
      key &&
      program.flow
        .valuesOf(key)
        .some((value) => isPerSession(value) || (hasRole(value, 'member') && value.path[0] === 'transport'))
    )
      if (program.flow.valuesOf(method!.access).some(({ kind }) => kind === 'builtin'))
        return [{ use, source: bindingOf(method!.receiver)?.declarations[0] ?? method!.receiver, form: 'keyed' }];
    const foreign = captures.foreignSourceOf(use);
    if (foreign) return [{ use, source: foreign, form: 'foreign' }];
    const isRead = isAccess(use) || ts.isBindingElement(use) || isUseOfBinding(use);
    const source = isRead && captures.uniqueSourceOf(program.flow.cell(use), true);
    return source && !isOnlyLogged(program, use) ? [{ use, source, form: 'held' }] : [];
  });
  return [
    ...groupBy(
      found.filter(({ source }) => !isKept(program, source, kept)),
      ({ source }) => holderOf(source),
    ),
  ].map(([node, uses]) => ({
    node,
    form: uses[0]!.form,
    uses: uses.map(({ use }) => use),
    needsRealSession: uses.some(
      ({ use, source }) =>
        isSessionId(program, source) ||
        (methodCall(use)?.call.arguments ?? []).some((key) => program.flow.valuesOf(key).some(isTransport)),
    ),
  }));
}
