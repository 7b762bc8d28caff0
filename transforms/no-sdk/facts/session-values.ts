// The id of a session in a server with no SDK, the stores that it is a key of, and all that is worked out from it.
import type { Value } from '../../../src/analysis/flow/cells.js';
import { startsOf } from '../../../src/analysis/sources.js';
import { closure, memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  descendants,
  isAccess,
  isArgument,
  isAssignment,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  rootOf,
} from '../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { calleesOf, callersOf } from '../../../src/mcp/call-graph.js';
import { isLogCall } from '../../../src/mcp/logging.js';
import type { Program } from '../../../src/mcp/program.js';
import { variesByCall } from '../../../src/mcp/purity.js';
import { isLogical } from '../../http/facts/reachability.js';
import { insertionAt, type Insertion } from '../../http/facts/session-signs.js';
import { nodesReachedFrom } from './branches.js';
import { parametersGiven } from './requests.js';
import type { RawServer } from './servers.js';

export const SESSION_ID = 'mcp-session-id';

const isVariable = (node: ts.Node): node is ts.VariableDeclaration | ts.ParameterDeclaration | ts.BindingElement =>
  ts.isVariableDeclaration(node) || ts.isParameter(node) || ts.isBindingElement(node);

/** Whether the clock or a maker of random ids has a part in some code. */
export const varies = (program: Program, code: ts.Node): boolean =>
  nodesReachedFrom(program, [code]).some((node) => program.flow.valuesOf(node).some(variesByCall));

/** `store.get(key)`, `store[key]`, `key in store` and the like. */
export function lookupAt(node: ts.Node): { store: ts.Node; key: ts.Node } | undefined {
  if (ts.isElementAccessExpression(node)) return { store: node.expression, key: node.argumentExpression };
  if (ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.InKeyword)
    return { store: node.right, key: node.left };
  const method = methodCall(node);
  const key = method?.call.arguments[0];
  return key && /^(get|has|delete)$/.test(method.name) ? { store: method.receiver, key } : undefined;
}

export class SessionValues {
  readonly reads: ReadonlySet<ts.Node>;
  /** The calls, assignments and members that send the id back. */
  readonly echoes: ReadonlySet<ts.Node>;
  /** The expressions that have no value in a request with no session. */
  readonly missing: ReadonlySet<ts.Node>;
  /** Those in `missing`, and the expressions that derive from a newly issued id. */
  readonly all: ReadonlySet<ts.Node>;
  readonly stores: ReadonlyMap<Value, Insertion[]>;
  private readonly program: Program;

  constructor({ program, headers, nodes }: RawServer) {
    this.program = program;
    const uses = headers.filter(({ name }) => name === SESSION_ID);
    const spread = (seeds: Iterable<ts.Node>): Set<ts.Node> => closure(seeds, (node) => this.next(node));
    const originsOf = (id: ts.Node): ts.Node[] => [
      id,
      ...(bindingOf(rootOf(id))?.declarations ?? []).filter(
        (declaration) => ts.isVariableDeclaration(declaration) && ownerOf(declaration) === ownerOf(id),
      ),
    ];
    this.reads = new Set(uses.filter(({ written }) => !written).map(({ node }) => node));
    this.echoes = new Set(uses.filter(({ written }) => written).map(({ node }) => node));
    const sent = spread(this.reads);
    const isNew = (id: ts.Node): boolean => startsOf(program, id).some((start) => varies(program, start));
    const issued = uses.flatMap(({ written }) => (written && isNew(written) ? originsOf(written) : []));
    const ids = new Set([...sent, ...spread(issued)]);
    const insertions = nodes.flatMap((node) => insertionAt(node) ?? []);
    const keyed = [
      ...nodes.flatMap((node) => lookupAt(node) ?? []),
      ...insertions.map(({ target, key }) => ({ store: target, key: key! })),
    ];
    this.stores = new Map(
      keyed
        .filter(({ key }) => ids.has(key))
        .flatMap(({ store }) => this.collectionsIn(store))
        .map((store) => [store, insertions.filter(({ target }) => this.collectionsIn(target).includes(store))]),
    );
    const lookups = nodes.filter((node) => {
      const lookup = lookupAt(node);
      return lookup && ids.has(lookup.key) && this.isStore(lookup.store) && !isWritten(node);
    });
    const stored = [...this.stores.values()].flat().flatMap(({ key, value }) => [key!, value].flatMap(originsOf));
    this.missing = new Set([...sent, ...spread(lookups)]);
    this.all = new Set([...this.missing, ...ids, ...spread(stored)]);
  }

  collectionsIn(node: ts.Node): Value[] {
    return this.program.flow
      .valuesOf(node)
      .filter((value) => /^(map|list|object)$/.test(value.kind) && value.node && !ts.isTypeNode(value.node));
  }

  isStore(node: ts.Node | undefined): boolean {
    return node !== undefined && this.collectionsIn(node).some((value) => this.stores.has(value));
  }

  isMentionedIn(code: ts.Node): boolean {
    return descendants(code).some((node) => this.all.has(node) || this.isStore(node));
  }

  /** Whether a value is the one of the response's header, or decides whether that is among the headers. */
  isOnlyEchoed({ parent }: ts.Node): boolean {
    const isChoice = ts.isConditionalExpression(parent) || isLogical(parent);
    const echoes = (isChoice ? descendants(parent).filter(ts.isPropertyAssignment) : [parent]).filter((node) =>
      this.echoes.has(node),
    );
    const isSentOn = (outer: ts.Node): boolean =>
      ts.isCallExpression(outer) && /(^|\.)(fetch|request)$/.test(outer.expression.getText());
    return echoes.length > 0 && !ts.findAncestor(parent, isSentOn);
  }

  /** Where a value goes in one step. Nowhere, if it is used up there: by a test, an object or a statement. */
  next(node: ts.Node): ts.Node[] {
    const { program } = this;
    if (isVariable(node))
      return ts.isIdentifier(node.name)
        ? (bindingOf(node.name)?.references.filter((reference) => !isWritten(reference)) ?? [])
        : node.name.elements.filter(ts.isBindingElement);
    const { parent } = node;
    if (outermost(node) !== node || ts.isVariableDeclaration(parent)) return [parent];
    if (ts.isReturnStatement(parent) || ts.isArrowFunction(parent)) return callersOf(program, ownerOf(node));
    if (isAssignment(parent)) return parent.right === node ? (bindingOf(parent.left)?.declarations ?? []) : [];
    if (this.isOnlyEchoed(node) || isLogCall(parent)) return [];
    if (isArgument(node) && calleesOf(program, [parent]).length > 0) return parametersGiven(program, node);
    if (ts.isTemplateSpan(parent)) return [parent.parent];
    const isKey = isAccess(parent) && parent.expression !== node && keyOf(parent) !== undefined;
    return ts.isExpression(parent) && !isKey ? [parent] : [];
  }
}

export const sessionValuesOf = memoize((server: RawServer) => new SessionValues(server));
