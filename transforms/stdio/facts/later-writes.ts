// Code that runs after a part of the build, and changes what that part read or made. A second build would differ.
import type { Value } from '../../../src/analysis/flow/cells.js';
import { writeAt, writesTo } from '../../../src/analysis/writes.js';
import { getOrCreate } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  isAccess,
  isArgument,
  isAssignment,
  isEmptying,
  isInvocation,
  isWritten,
  keyOf,
  methodCall,
  outermost,
} from '../../../src/engine/syntax/nodes.js';
import { isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import { calleesOf } from '../../../src/mcp/call-graph.js';
import type { Program } from '../../../src/mcp/program.js';
import { Rerun } from './rerun.js';

/** A part of the process that the flow analysis does not follow. With no key, all of it. */
interface ProcessState {
  store: 'environment' | 'files';
  key: string | undefined;
  isWrite: boolean;
}

function processStateAt({ flow }: Program, node: ts.Node): ProcessState | undefined {
  if (
    isAccess(node) &&
    keyOf(node) === 'env' &&
    flow.valuesOf(node).some(({ path }) => /^(process\.)?env$/.test(path.join('.')))
  ) {
    const access = accessOn(node);
    const isAssigned =
      isInvocation(node.parent) &&
      node.parent.expression.getText() === 'Object.assign' &&
      node.parent.arguments?.[0] === node;
    return { store: 'environment', key: access && keyOf(access), isWrite: isAssigned || isWritten(access ?? node) };
  }
  for (const { kind, module = '', path } of isInvocation(node) ? flow.valuesOf(node.expression) : []) {
    if (kind !== 'external') continue;
    if (module === 'dotenv' || path.join('.') === 'process.loadEnvFile')
      return { store: 'environment', key: undefined, isWrite: true };
    if (path.join('.') === 'process.chdir') return { store: 'files', key: undefined, isWrite: true };
    if (/^(node:)?fs\b/.test(module) && !/^(append|mkdir|createWriteStream)/.test(path.at(-1) ?? ''))
      return {
        store: 'files',
        key: undefined,
        isWrite: /^(write|unlink|rm|rename|truncate|copy|move|remove)/.test(path.at(-1) ?? ''),
      };
  }
  return undefined;
}

/** Whether an object is only passed to other code of the project, whose reads are recorded separately. */
function isOnlyPassedOn(program: Program, node: ts.Node): boolean {
  const { parent } = outermost(node);
  if (isArgument(node)) return calleesOf(program, [parent]).length > 0;
  return ts.isVariableDeclaration(parent)
    ? ts.isIdentifier(parent.name)
    : ts.isReturnStatement(parent) || ts.isIfStatement(parent) || isAssignment(parent);
}

/** Collects what the build has read so far, and finds later code that changes it. */
export class LaterWrites {
  /** The places that change what it read. */
  private readonly sites = new Set<ts.Node>();
  /**
   * Those of them that matter even in timers and listeners. A build for each HTTP client is meant to see the current
   * state.
   */
  private readonly lastingSites = new Set<ts.Node>();
  /** The members of each object whose writes are all among the sites. */
  private readonly noted = new Map<Value, Set<string | undefined>>();
  private readonly processState: ProcessState[] = [];

  constructor(
    private readonly program: Program,
    private readonly build: Rerun,
  ) {}

  noteReads(nodes: readonly ts.Node[]): void {
    const { program, build } = this;
    for (const node of nodes) {
      const processState = processStateAt(program, node);
      if (processState) this.processState.push(processState);
      if (!isUseOfBinding(node) && !isAccess(node) && node.kind !== ts.SyntaxKind.ThisKeyword) continue;
      const isOlder =
        build.isOuterVariable(node) || program.flow.valuesOf(node).some((value) => value.node && !build.makes(value));
      if (!isOlder) continue;
      const isNew = (value: Value, key: string | undefined): boolean => {
        const keys = getOrCreate(this.noted, value, () => new Set());
        if (keys.has(key) || isOnlyPassedOn(program, node)) return false;
        if (!build.proven.has(node)) keys.add(key);
        return true;
      };
      for (const site of writesTo(program, node, isNew)) {
        if (!build.proven.has(node)) this.lastingSites.add(site);
        if (!build.proven.has(node) || methodCall(site)?.name !== 'sort') this.sites.add(site);
      }
    }
  }

  /** The first write of start-up code that a second build would see, or would undo. */
  firstAtStartUp(code: readonly ts.Node[]): ts.Node | undefined {
    return this.firstIn(code, this.sites, (value) => value.kind !== 'modelled' && this.build.makes(value));
  }

  /** The first write of timers and listeners that a second build might see. */
  firstInBackground(functions: readonly ts.Node[]): ts.Node | undefined {
    return this.firstIn(
      functions.map((fn) => bodyOf(fn) ?? fn),
      this.lastingSites,
      () => false,
    );
  }

  /** The first read of something that the build has set so far. */
  firstReadOfOverwritten(statement: ts.Node): ts.Node | undefined {
    const { program, build } = this;
    const isSet = (node: ts.Node): boolean =>
      build.overwritten.some((target) =>
        isAccess(target)
          ? isAccess(node) &&
            keyOf(node) === keyOf(target) &&
            program.flow
              .valuesOf(node.expression)
              .some((value) => program.flow.cell(target.expression).values.has(value))
          : isUseOfBinding(node) && program.flow.cell(node) === program.flow.cell(target),
      );
    return build.overwritten.length > 0 && new Rerun(program).run(statement).some(isSet) ? statement : undefined;
  }

  private firstIn(
    code: readonly ts.Node[],
    sites: ReadonlySet<ts.Node>,
    isUndone: (value: Value) => boolean,
  ): ts.Node | undefined {
    const { program, build } = this;
    const later = new Rerun(program);
    const changeAt = (node: ts.Node): ts.Node | undefined => {
      if (this.changesProcessState(node)) return ts.findAncestor(node, ts.isStatement);
      if (later.isOuterVariable(node) && isWritten(node))
        return sites.has(node.parent) && !isEmptying(node.parent) ? node.parent : undefined;
      const write = writeAt(program, node);
      if (!write || later.isNewObject(write.target)) return undefined;
      const changed = program.flow.aliasesOf(write.target).filter((value) => value.node && !later.makes(value));
      // The build of another client's server writes to its own objects, which the flow analysis does not tell apart.
      const isOfBuild = build.isNewObject(write.target) || build.proven.has(write.site);
      const isSeen = changed.length > 0 && sites.has(write.site) && !isOfBuild;
      return isSeen || changed.some(isUndone) ? write.site : undefined;
    };
    return code
      .flatMap((root) => later.run(root))
      .map(changeAt)
      .find(Boolean);
  }

  private changesProcessState(node: ts.Node): boolean {
    const written = processStateAt(this.program, node);
    return (
      written?.isWrite === true &&
      this.processState.some(
        ({ store, key }) =>
          store === written.store && (key === undefined || written.key === undefined || key === written.key),
      )
    );
  }
}
