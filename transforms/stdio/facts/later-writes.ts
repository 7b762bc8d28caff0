// Code that runs after a part of the build, and changes what that part read or made. A second build would differ.
import type { Value } from '../../../src/analysis/flow/cells.js';
import { writeAt, writesTo } from '../../../src/analysis/writes.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  accessOn,
  bodyOf,
  isAccess,
  isArgument,
  isAssignment,
  isInvocation,
  isWritten,
  keyOf,
  outermost,
} from '../../../src/engine/syntax/nodes.js';
import { isUseOfBinding } from '../../../src/engine/syntax/scopes.js';
import { calleesOf } from '../../../src/mcp/call-graph.js';
import type { Program } from '../../../src/mcp/program.js';
import { Rerun } from './rerun.js';

/** A part of the process that the flow analysis does not follow. With no key, all of it. */
interface Ambient {
  store: 'environment' | 'files';
  key: string | undefined;
  isWrite: boolean;
}

function ambientAt({ flow }: Program, node: ts.Node): Ambient | undefined {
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

const isReassignment = (site: ts.Node): boolean => !isInvocation(site) && !site.getChildren().some(isAccess);

/** Whether an object goes on to other code of the project, which shows for itself what it reads. */
function isOnlyPassedOn(program: Program, node: ts.Node): boolean {
  const { parent } = outermost(node);
  if (isArgument(node)) return calleesOf(program, [parent]).length > 0;
  return ts.isVariableDeclaration(parent)
    ? ts.isIdentifier(parent.name)
    : ts.isReturnStatement(parent) || ts.isIfStatement(parent) || isAssignment(parent);
}

/** Collects what the build has read so far, and holds later code against it. */
export class LaterWrites {
  private readonly sites = new Set<ts.Node>();
  private readonly ambient: Ambient[] = [];

  constructor(
    private readonly program: Program,
    private readonly build: Rerun,
  ) {}

  noteReads(nodes: readonly ts.Node[]): void {
    const { program, build } = this;
    for (const node of nodes) {
      const ambient = ambientAt(program, node);
      if (ambient) this.ambient.push(ambient);
      if (!isUseOfBinding(node) && !isAccess(node) && node.kind !== ts.SyntaxKind.ThisKeyword) continue;
      if (build.isOuterVariable(node) || program.flow.valuesOf(node).some((value) => value.node && !build.makes(value)))
        for (const site of writesTo(program, node))
          if (isReassignment(site) || !isOnlyPassedOn(program, node)) this.sites.add(site);
    }
  }

  /** The first write in this code that a second build would see or, with `countsLosses`, would undo. */
  firstIn(code: readonly ts.Node[], countsLosses: boolean): ts.Node | undefined {
    const { program, build } = this;
    const later = new Rerun(program);
    return code
      .filter((root) => !program.inTest(root))
      .flatMap((root) => later.run(bodyOf(root) ?? root))
      .flatMap((node) => {
        const ambient = ambientAt(program, node);
        const isRead = ({ store, key }: Ambient): boolean =>
          store === ambient!.store && (key === undefined || ambient!.key === undefined || key === ambient!.key);
        if (ambient?.isWrite && this.ambient.some(isRead)) return [ts.findAncestor(node, ts.isStatement)!];
        const write = writeAt(program, node);
        if (!write)
          return isUseOfBinding(node) &&
            isWritten(node) &&
            later.isOuterVariable(node) &&
            this.sites.has(node.parent) &&
            !isEmptied(node.parent)
            ? [node.parent]
            : [];
        const changed = program.flow.valuesOf(write.target).filter((value) => value.node && !later.makes(value));
        const isLost = (value: Value): boolean => countsLosses && value.kind !== 'modelled' && build.makes(value);
        return (changed.length > 0 && this.sites.has(write.site) && !build.nodes.has(node)) || changed.some(isLost)
          ? [write.site]
          : [];
      })[0];
  }
}

/** As shutdown code does. */
const isEmptied = (write: ts.Node): boolean => /=\s*(null|undefined)$/.test(write.getText());
