// Which values that a handler uses were worked out by the set-up, from a source of some kind.
import { ANY_KEY, type Cell } from '../../../../src/analysis/flow/cells.js';
import { feedersOf } from '../../../../src/analysis/sources.js';
import { getOrCreate, searchFor } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  descendants,
  isAccess,
  isArgument,
  isAssignment,
  isInlineFunction,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  parametersOf,
  unwrap,
  type Invocation,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf, callersOf } from '../../../../src/mcp/call-graph.js';
import { isInLogCall } from '../../../../src/mcp/logging.js';
import type { Program } from '../../../../src/mcp/program.js';
import type { Region } from '../../../../src/mcp/region.js';

/** The cells that a value goes to next, where the flow analysis has none for the expression itself. */
function cellsTaking(program: Program, node: ts.Node): Cell[] {
  const { flow } = program;
  if (!ts.isIdentifier(node) && node.kind !== ts.SyntaxKind.ThisKeyword) return [flow.cell(node)];
  const outer = outermost(node);
  const { parent } = outer;
  const position = isArgument(node) ? (parent as Invocation).arguments!.indexOf(outer as ts.Expression) : -1;
  const parameters = calleesOf(program, [parent]).flatMap((callee) => parametersOf(callee)[position] ?? []);
  if (parameters.length > 0) return parameters.map((parameter) => flow.cell(parameter));
  if (ts.isReturnStatement(parent) || ts.isArrowFunction(parent)) return [flow.slot('returns', ownerOf(node))];
  return [...placesFilledBy(program, parent), flow.cell(parent)];
}

/** The variable or the member in which a declaration, an assignment or an insertion puts a value. */
function placesFilledBy({ flow }: Program, node: ts.Node): Cell[] {
  const membersOf = (holder: ts.Node, key: string | undefined): Cell[] =>
    flow.valuesOf(holder).flatMap(({ members }) => members.get(key ?? ANY_KEY) ?? []);
  if (ts.isObjectLiteralElement(node) && ts.isObjectLiteralExpression(node.parent))
    return membersOf(node.parent, keyOf(node));
  const target = isAssignment(node) ? unwrap(node.left) : undefined;
  if (target) return isAccess(target) ? membersOf(target.expression, keyOf(target)) : [flow.cell(target)];
  const isDeclared =
    ts.isVariableDeclaration(node) ||
    ts.isParameter(node) ||
    ts.isPropertyDeclaration(node) ||
    ts.isBindingElement(node);
  return isDeclared ? [flow.cell(node)] : [];
}

const namesIn = (code: ts.Node | undefined): ts.Node[] =>
  code ? descendants(code, true).filter((node) => isUseOfBinding(node) || node.kind === ts.SyntaxKind.ThisKeyword) : [];

export class Captures {
  private readonly sources = new Map<Cell, ts.Node>();
  /** The places that only the set-up fills. A helper that handlers call as well keeps nothing by itself. */
  private readonly stores: Set<Cell>;
  /** The cells that a source leads to: before a value is kept, and after. */
  private readonly found = [new Map<Cell, ts.Node | false>(), new Map<Cell, ts.Node | false>()];

  constructor(
    private readonly program: Program,
    private readonly setUp: Region,
    private readonly inHandlers: ReadonlySet<ts.Node>,
    sources: readonly ts.Node[],
  ) {
    for (const source of sources.filter((node) => !isInLogCall(node)))
      for (const cell of cellsTaking(program, source)) this.sources.set(cell, source);
    const own = sources.length > 0 ? [...setUp.nodes].filter((node) => !inHandlers.has(node)) : [];
    this.stores = new Set(own.flatMap((node) => placesFilledBy(program, node)));
  }

  /** The source that a name or a member in a handler was worked out from. */
  sourceOf(use: ts.Node): ts.Node | undefined {
    const isRead = isAccess(use) || ts.isBindingElement(use) || isUseOfBinding(use);
    if (!isRead || this.sources.size === 0) return undefined;
    const cell = this.program.flow.cell(use);
    return this.firstAmong(ts.isIdentifier(use) ? [cell] : feedersOf(this.program, cell), false) || undefined;
  }

  /** Whether a handler gets to a value from a variable or an object of its session. A helper's parameter holds every caller's. */
  isReachedFromSession(use: ts.Node): boolean {
    return this.leadsToSession(ts.isBindingElement(use) ? [use] : namesIn(use));
  }

  private readonly leadsToSession = searchFor<ts.Node>(
    (name) => this.isOfSession(name),
    (name) => this.namesBehind(name),
  );

  private namesBehind(name: ts.Node): ts.Node[] {
    const { program, inHandlers } = this;
    const declared = ts.isBindingElement(name) ? name : bindingOf(name)?.declarations[0];
    const variable =
      declared &&
      inHandlers.has(declared) &&
      ts.findAncestor(declared, (outer) => ts.isVariableDeclaration(outer) || ts.isParameter(outer));
    if (!variable) return [];
    if (ts.isVariableDeclaration(variable))
      return namesIn(variable.initializer ?? (variable.parent.parent as ts.ForOfStatement).expression);
    return callersOf(program, variable.parent)
      .filter((call) => inHandlers.has(call))
      .flatMap(namesIn);
  }

  private isOfSession(name: ts.Node): boolean {
    const { program, setUp, inHandlers } = this;
    return (
      bindingOf(name)?.declarations.some(
        (declaration) => setUp.nodes.has(declaration) && !inHandlers.has(declaration),
      ) ??
      (name.kind === ts.SyntaxKind.ThisKeyword && program.flow.valuesOf(name).some((value) => setUp.makes(value)))
    );
  }

  private firstAmong(cells: readonly Cell[], isKept: boolean): ts.Node | false {
    for (const cell of cells) {
      const source = this.behind(cell, isKept || this.stores.has(cell));
      if (source) return source;
    }
    return false;
  }

  private behind(cell: Cell, isKept: boolean): ts.Node | false {
    const { program } = this;
    const { node } = cell;
    if (node && !this.setUp.nodes.has(node)) return false;
    const found = this.found[Number(isKept)]!;
    return getOrCreate(found, cell, () => {
      found.set(cell, false);
      if (isKept && this.sources.has(cell)) return this.sources.get(cell)!;
      const parts = node ? this.partsOf(node).map((part) => program.flow.cell(part)) : [];
      return this.firstAmong([...feedersOf(program, cell), ...parts], isKept);
    });
  }

  /** What a value is computed from. An object is not computed from its members, which are followed one by one. */
  private partsOf(node: ts.Node): ts.Node[] {
    if (ts.isObjectLiteralExpression(node))
      return node.properties.filter(ts.isSpreadAssignment).flatMap((spread) => [spread, spread.expression]);
    if (isAccess(node) || ts.isBindingElement(node)) {
      const whole = isAccess(node) ? node.expression : node.parent;
      const isSeen = this.program.flow.valuesOf(whole).some(({ kind }) => kind === 'object' || kind === 'instance');
      return isSeen ? [] : [whole];
    }
    if (
      !ts.isExpression(node) ||
      ts.isFunctionLike(node) ||
      (this.program.flow.callees.has(node) && !methodCall(node)?.call.arguments.some(isInlineFunction))
    )
      return [];
    if (ts.isNewExpression(node) && this.program.withRole(node, 'mcp-server', 'server', 'transport').length > 0)
      return [];
    const parts: ts.Node[] = [];
    ts.forEachChild(node, (child) => void parts.push(ts.isTemplateSpan(child) ? child.expression : child));
    return parts.filter(ts.isExpression);
  }
}
