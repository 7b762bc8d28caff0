// State that is made along with a session's server, or started afresh for it.
import type { Cell, Value } from '../../../../src/analysis/flow/cells.js';
import { stepsOfLocalWrite } from '../../../../src/analysis/local-writes.js';
import { feedersAndWholeOf, feedingOf, type Feeding } from '../../../../src/analysis/sources.js';
import { writeAt, type Write } from '../../../../src/analysis/writes.js';
import { closure, getOrCreate, groupBy, memoize, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  descendants,
  isAccess,
  isAssignment,
  isInvocation,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  unwrap,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf, deepReachOf, eagerNodesOf } from '../../../../src/mcp/call-graph.js';
import { catalogueChangesOf, mayBeOnServer } from '../../../../src/mcp/catalogue.js';
import { isOnlyLogged } from '../../../../src/mcp/logging.js';
import type { Program } from '../../../../src/mcp/program.js';
import type { Region } from '../../../../src/mcp/region.js';
import { hasRole, isServer } from '../../../../src/mcp/sdk/roles.js';
import { isTelemetryCall } from '../../../../src/mcp/telemetry-calls.js';
import { insertionAt } from '../../facts/session-signs.js';
import { capturedStateOf, declarationAround, isKeptForProcess } from './captured-state.js';
import { longLivedObjectsOf } from './kept-objects.js';
import { isRedoneBySetUp } from './redone-changes.js';
import { handlerCodeOf, isOnlyRecorded, type State } from './session-state.js';

/** A write whose result nothing reads, such as `count++;`. */
const onlyWrites = (node: ts.Node): boolean => {
  const site = outermost(outermost(node).parent);
  return (
    isWritten(node) &&
    (ts.isExpressionStatement(site.parent) ||
      (isAssignment(unwrap(site)) && /^=$/.test((unwrap(site) as ts.BinaryExpression).operatorToken.getText())))
  );
};

/** `cache ??= make()` and its longer spellings: the code looks at a place before it fills it. */
function fillsLazily(site: ts.Node, target: ts.Node): boolean {
  if (isAssignment(site) && /^(\?\?|\|\|)=$/.test(site.operatorToken.getText())) return true;
  return eagerNodesOf(ownerOf(site)).some(
    (node) =>
      node.end <= site.pos && node.kind === target.kind && !isWritten(node) && node.getText() === target.getText(),
  );
}

/** What the set-up makes once, on first use, and then keeps for the whole process. */
function keptForProcess(program: Program, setUp: Region): Set<Value> {
  const { flow } = program;
  const isLasting = (target: ts.Node): boolean =>
    bindingOf(target)?.declarations.every(
      (declaration) => !setUp.nodes.has(declaration) && !ts.isParameter(declaration),
    ) ??
    flow
      .valuesOf(isAccess(target) ? target.expression : target)
      .some((holder) => holder.node && holder.kind !== 'shape' && !ts.isTypeNode(holder.node) && !setUp.makes(holder));
  const kept = [...setUp.nodes].flatMap((site) => {
    const { target, value } = insertionAt(site) ?? (isAssignment(site) ? { target: site.left, value: site.right } : {});
    if (!target || !value || !isLasting(unwrap(target)) || !fillsLazily(site, unwrap(target))) return [];
    const entries = flow.valuesOf(value);
    // A store of sessions is looked at before it is filled, too.
    return [...closure(entries, ({ contents }) => contents.values)].some((entry) => hasRole(entry, 'transport'))
      ? []
      : entries;
  });
  return closure(kept, ({ contents, bases }) => [...contents.values, ...bases.values]);
}

const isHolder = (node: ts.Node): boolean =>
  bindingOf(node)?.references.includes(node as ts.Identifier) ??
  (isAccess(node) || node.kind === ts.SyntaxKind.ThisKeyword);

/** The methods that move an iterator or a date on. */
const ADVANCES = /^(next|set(UTC)?(Time|FullYear|Month|Date|Hours|Minutes|Seconds|Milliseconds))$/;

class HeldState {
  private readonly nodes: ts.Node[];
  private readonly kept: Set<Value>;
  private readonly reachWithout: (fn: ts.Node) => Set<ts.Node>;

  constructor(
    private readonly program: Program,
    private readonly servers: readonly Value[],
    private readonly setUp: Region,
  ) {
    const { entries: handlers, functions: whole, nodes } = handlerCodeOf(program, servers);
    this.nodes = nodes;
    this.kept = keptForProcess(program, setUp);
    this.reachWithout = memoize((fn) =>
      whole.has(fn)
        ? deepReachOf(
            program,
            handlers.filter((handler) => handler !== fn),
            fn,
          )
        : whole,
    );
  }

  find(): State[] {
    if (this.servers.length > 0 && this.servers.every((server) => this.kept.has(server))) return [];
    const isOwn = (value: Value): boolean => this.isPerSession(value);
    return [
      ...this.variables(),
      ...this.objects(),
      ...this.results(),
      ...this.catalogue(),
      ...capturedStateOf(this.program, this.nodes, this.setUp, isOwn, this.kept),
    ];
  }

  /** Whether a handler reaches the node other than through the function that made the state. */
  private outlasts(node: ts.Node, maker: ts.Node): boolean {
    return ownerOf(node) !== maker && this.reachWithout(maker).has(ownerOf(node));
  }

  private makersOf({ kind, node }: Value): ts.Node[] {
    if (!node || !['object', 'list', 'map', 'instance', 'modelled'].includes(kind)) return [];
    if (!ts.isClassLike(node)) return this.setUp.nodes.has(node) ? [ownerOf(node)] : [];
    return this.setUp.classes.has(node) ? [node.members.findLast(ts.isConstructorDeclaration) ?? node] : [];
  }

  private isPerSession(value: Value): boolean {
    return !this.kept.has(value) && this.makersOf(value).length > 0;
  }

  private variables(): State[] {
    const { setUp } = this;
    return [...groupBy(this.nodes.filter(bindingOf), (node) => bindingOf(node)!)].flatMap(
      ([{ declarations, references }, found]): State[] => {
        const writes = references.filter(isWritten);
        if (writes.length === 0) return [];
        const declaration = declarations[0]!;
        const isDeclaredThere = setUp.nodes.has(declaration);
        const uses = found.filter(
          (node) =>
            references.includes(node as ts.Identifier) &&
            (!isDeclaredThere || this.outlasts(node, ownerOf(declaration))),
        );
        // A variable of the process that each new session starts afresh is the newest session's.
        const isReset = (write: ts.Node): boolean =>
          setUp.nodes.has(write) &&
          !uses.includes(write) &&
          /^=$/.test(outermost(write).parent.getChildAt(1).getText()) &&
          !fillsLazily(outermost(write).parent, write);
        const isState = isDeclaredThere
          ? writes.some((write) => uses.includes(write) || !setUp.nodes.has(write))
          : writes.some(isReset) && uses.some(isWritten);
        return isState && this.isRead(uses)
          ? [{ node: declaration, form: 'held', uses, needsRealSession: !isDeclaredThere }]
          : [];
      },
    );
  }

  private isRead(uses: readonly ts.Node[]): boolean {
    const { program } = this;
    // A value that goes nowhere still counts as read, because code may wait for it, as for a lock.
    const isRecorded = (use: ts.Node): boolean =>
      isOnlyLogged(program, use) ||
      (ts.findAncestor(use, (outer) => isTelemetryCall(program, outer)) !== undefined && isOnlyRecorded(program, use));
    return uses.some((use) => !onlyWrites(use) && !isRecorded(use));
  }

  /** The objects of the process that each new session empties, or gives a new member. */
  private resets(): Map<Value, Write[]> {
    const { program, setUp } = this;
    const inHandlers = new Set(this.nodes);
    const found = new Map<Value, Write[]>();
    for (const node of setUp.nodes) {
      const write = inHandlers.has(node) ? undefined : writeAt(program, node);
      if (!write) continue;
      const overwrites = isAssignment(write.site)
        ? write.key !== undefined && write.site.operatorToken.getText() === '=' && !fillsLazily(write.site, node)
        : /^(clear|splice|fill|assign)$/.test(methodCall(write.site)?.name ?? '');
      for (const value of overwrites ? program.flow.aliasesOf(write.target) : [])
        if (
          value.node &&
          ['object', 'list', 'map', 'instance'].includes(value.kind) &&
          this.makersOf(value).length === 0
        )
          getOrCreate(found, value, () => []).push(write);
    }
    return found;
  }

  /** What a call in the set-up gave and a handler changes, where the flow analysis sees no object: a date, an iterator, parsed JSON. */
  private results(): State[] {
    const { program, setUp } = this;
    const { flow } = program;
    const isUnseen = (node: ts.Node | undefined): boolean =>
      node !== undefined &&
      isInvocation(node) &&
      setUp.nodes.has(node) &&
      (node.expression.getText() === 'structuredClone' ||
        calleesOf(program, [node]).some((callee) => (callee as ts.FunctionDeclaration).asteriskToken) ||
        (!flow.callees.has(node) && !flow.valuesOf(node).some((value) => value.role ?? value.node)));
    const cellsBefore = memoize((cell: Cell): Cell[] => (isUnseen(cell.node) ? [] : feedersAndWholeOf(program, cell)));
    const targets = this.nodes.flatMap((node) => {
      const method = methodCall(node);
      return (method && ADVANCES.test(method.name) ? method.receiver : writeAt(program, node)?.target) ?? [];
    });
    // There are far more writes and holders than calls, so the searches start from the calls.
    const feedingTo = (ends: readonly ts.Node[]): Feeding =>
      feedingOf(
        ends.map((end) => flow.cell(end)),
        cellsBefore,
      );
    const toTargets = feedingTo(targets);
    const changed = [...toTargets.cells].flatMap(({ node: call }) => {
      if (!call || !isUnseen(call) || isKeptForProcess(program, call, this.kept)) return [];
      const fed = toTargets.fedBy(flow.cell(call));
      return targets.some((target) => fed.has(flow.cell(target)) && this.outlasts(target, ownerOf(call))) ? call : [];
    });
    const holders = changed.length > 0 ? this.nodes.filter(isHolder) : [];
    const toHolders = feedingTo(holders);
    return changed.map((call) => {
      const fed = toHolders.fedBy(flow.cell(call));
      const uses = holders.filter((holder) => fed.has(flow.cell(holder)) && this.outlasts(holder, ownerOf(call)));
      return { node: declarationAround(call), form: 'held', uses, needsRealSession: false };
    });
  }

  private objects(): State[] {
    const { program } = this;
    const changed = new Map<Value, Set<string | undefined>>();
    const resets = this.resets();
    let found: Set<Value> | undefined;
    const isLongLived = (value: Value): boolean =>
      (found ??= longLivedObjectsOf(program, handlerCodeOf(program, this.servers))).has(value);
    const isReset = (value: Value, { key }: Write): boolean =>
      resets.get(value)?.some((reset) => [key, 'length', undefined].includes(reset.key)) ?? false;
    const isOwn = (value: Value, { key, site }: Write): boolean =>
      (value.kind !== 'modelled' || (isServer(value) && !/^(on|fallback)/.test(key ?? 'on'))) &&
      this.isPerSession(value) &&
      (value.kind === 'modelled' ||
        isLongLived(value) ||
        (value.pool !== undefined && isLongLived(value.pool.whole))) &&
      !stepsOfLocalWrite(program, site) &&
      this.makersOf(value).some((maker) => this.outlasts(site, maker));
    const changedPools = new Set<Value>();
    const candidatesOf = memoize((held: Value): Value[] =>
      held.isPool ? [...held.pool!.values.held].filter((one) => this.isPerSession(one) || resets.has(one)) : [held],
    );
    for (const write of this.nodes.flatMap((node) => writeAt(program, node) ?? []))
      for (const held of program.flow.valuesOf(write.target)) {
        // One value of a pool is enough to refuse every tool that writes to the pool.
        if (held.isPool && changedPools.has(held)) continue;
        const value = candidatesOf(held).find((one) => isOwn(one, write) || isReset(one, write));
        if (!value) continue;
        if (held.isPool) changedPools.add(held);
        getOrCreate(changed, value, () => new Set<string | undefined>()).add(held.isPool ? undefined : write.key);
      }
    const holders = this.nodes.filter(isHolder).map((node) => ({ node, cell: program.flow.cell(node) }));
    const holdersOf = memoize((value: Value) =>
      holders.filter(({ cell }) => cell.values.has(value)).map(({ node }) => node),
    );
    return [...changed].flatMap(([value, keys]) =>
      [...keys].flatMap((key): State[] => {
        const uses = holdersOf(value).flatMap((node): ts.Node[] => {
          const access = accessOn(node);
          if (access) return key === undefined || [key, undefined].includes(keyOf(access)) ? [access] : [];
          // Within the project, its uses are found where it arrives. Anywhere else it gives away every member.
          const { parent } = outermost(node);
          const isNamed = ts.isVariableDeclaration(parent) && (key !== undefined || ts.isIdentifier(parent.name));
          return isNamed || calleesOf(program, [parent]).length > 0 ? [] : [node];
        });
        const patterns =
          key === undefined
            ? []
            : program
                .readsOf(key)
                .filter(({ node, receiver }) => ts.isBindingElement(node) && receiver.values.has(value));
        const all = unique([...uses, ...patterns.map(({ node }) => node)]);
        const member = descendants(value.node!, true).find(
          (part) => part.parent === value.node && key !== undefined && keyOf(part) === key,
        );
        return this.isRead(all)
          ? [{ node: member ?? value.node!, form: 'held', uses: all, needsRealSession: !this.isPerSession(value) }]
          : [];
      }),
    );
  }

  /** Tools that a handler adds, removes or switches were that session's alone. */
  private catalogue(): State[] {
    const { program } = this;
    const inHandlers = new Set(this.nodes);
    const changes = [...catalogueChangesOf(program), ...program.callsOfMethod(['setRequestHandler'], 'server')];
    return changes
      .filter(
        (found) =>
          inHandlers.has(found.call) &&
          this.servers.some((server) => this.isPerSession(server) && mayBeOnServer(program, found, server)) &&
          !isRedoneBySetUp(program, found, this.servers, this.setUp, (node, fn) => this.outlasts(node, fn)),
      )
      .map(({ call }) => ({ node: call, form: 'catalogue', uses: [call], needsRealSession: true }));
  }
}

/** State that is made along with a server, and so lasts no longer than it does. */
export const heldStateOf = (program: Program, servers: readonly Value[], setUp: Region): State[] =>
  new HeldState(program, servers, setUp).find();
