// Code that ran once for each session, and what it takes from the request that it runs in.
import { GLOBAL, Value } from '../../../../src/analysis/flow/cells.js';
import { closure, groupBy, memoize, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  descendants,
  isInlineFunction,
  isInvocation,
  isWritten,
  keyOf,
  outermost,
  ownerOf,
  parametersOf,
  rootOf,
  type Invocation,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { calleesOf, callersOf } from '../../../../src/mcp/call-graph.js';
import { realValuesOf } from '../../../../src/mcp/constants.js';
import { isOfClient } from '../../../../src/mcp/libraries.js';
import { isLogCall } from '../../../../src/mcp/logging.js';
import { conditionsOf } from '../../../../src/mcp/origins.js';
import type { Program } from '../../../../src/mcp/program.js';
import { Rerun } from '../../../stdio/facts/rerun.js';
import {
  chainSearchFor,
  isLogged,
  memberChainsOf,
  type ChainSearch,
  type MemberChain,
} from '../../facts/member-chains.js';
import { isPerRequest, isStartUp, readingAt, type Identity, type Reading } from './changing-state.js';
import { Execution } from './execution.js';
import { holdsMessage } from './opening-request.js';

const logCallsOf = memoize((program: Program) => program.invocations.filter(isLogCall));

export class RepeatedCode {
  readonly opening: Rerun;
  /** What loggers do, and what is worked out for them alone. */
  readonly logging: Rerun;
  /** What every request works out, and the opening code then uses. */
  readonly prepared: Rerun;
  /** The functions that are under way while the code runs. */
  private readonly around: Set<ts.Node>;
  private readonly fromRequest: ChainSearch;

  private skippedNames: ts.Node[] | undefined;
  private certain: Set<ts.Node> | undefined;
  private found: Reading[] | undefined;

  constructor(
    readonly program: Program,
    roots: readonly ts.Node[],
    private readonly skipped: ReadonlySet<ts.Node>,
    tests: readonly ts.Node[] = [],
  ) {
    // A listener on the request, or the executor of a promise, belongs to the function that it is written in.
    const callersOrHolder = (fn: ts.Node): ts.Node[] => {
      const callee = program.flow.handedOut.get(fn)?.callee;
      const isInner = callee && (callee.node ?? callee.module === GLOBAL) && isPerRequest(program, ownerOf(fn));
      return isInner ? [ownerOf(fn)] : callersOf(program, fn).map(ownerOf);
    };
    this.around = new Set(
      [...closure(roots.map(ownerOf), callersOrHolder)].filter((fn) => bodyOf(fn) && !isStartUp(program, fn)),
    );
    this.fromRequest = chainSearchFor(program, (root) => ts.isParameter(root) && this.around.has(root.parent));
    const unlogged = new Set([...skipped, ...logCallsOf(program).flatMap((call) => [...call.arguments])]);
    this.opening = new Execution(program, roots, unlogged).run;
    const logs = [...this.opening.nodes].filter(isLogCall);
    this.logging = new Execution(program, logs, skipped).run;
    this.prepared = new Execution(program, this.inputs(tests), unlogged).run;
  }

  /** The expressions that gave their values to the request's variables which the code reads. */
  private inputs(tests: readonly ts.Node[]): ts.Node[] {
    const { program, opening, around } = this;
    const givenTo = (declaration: ts.Node): ts.Node[] => {
      const variable = ts.findAncestor(
        declaration,
        (outer) => ts.isVariableDeclaration(outer) || ts.isParameter(outer),
      );
      if (!variable || opening.nodes.has(declaration) || !around.has(ownerOf(declaration))) return [];
      if (!ts.isParameter(variable)) return [(variable as ts.VariableDeclaration).initializer ?? []].flat();
      const position = parametersOf(variable.parent).indexOf(variable);
      return callersOf(program, variable.parent).flatMap((call) => (call as Invocation).arguments?.[position] ?? []);
    };
    const sourcesOf = (name: ts.Node): ts.Node[] => {
      const { declarations, references } = bindingOf(name)!;
      const isOfRequest = declarations.some((declaration) => around.has(ownerOf(declaration)));
      const writes = isOfRequest ? references.filter(isWritten).map((target) => outermost(target).parent) : [];
      return [
        ...declarations.flatMap(givenTo),
        ...writes.filter((write) => !opening.nodes.has(write)).flatMap((write) => [write, ...conditionsOf(write)]),
      ];
    };
    const sourcesIn = (nodes: readonly ts.Node[]): ts.Node[] =>
      nodes
        .filter((node) => isUseOfBinding(node) && !isWritten(node) && sourcesOf(node).length > 0)
        .filter((name) => !this.isSkipped(name) && !holdsMessage(program, name) && !this.isLogged(name))
        .flatMap(sourcesOf);
    const sources = closure([...tests, ...sourcesIn([...opening.nodes, ...this.enclosed])], (code) =>
      sourcesIn(descendants(code)),
    );
    return [...sources].filter((code) => !this.isSkipped(code));
  }

  private mayBeOfRequest(node: ts.Node): boolean {
    const values = realValuesOf(this.program, node);
    return values.length === 0 || values.some(({ kind }) => ['opaque', 'string', 'primitive'].includes(kind));
  }

  requestChainsOf(node: ts.Node): MemberChain[] {
    return this.mayBeOfRequest(node) ? this.fromRequest.chainsOf(node) : [];
  }

  /** A call on the request or the response, or on what such a call gave. */
  isOnRequest(node: ts.Node): boolean {
    return [node, rootOf(node)].some((part) => this.mayBeOfRequest(part) && this.fromRequest.hasChain(part));
  }

  /** Whether a variable or an object ends with the request. */
  isOwn(made: Identity): boolean {
    const runs = [this.opening, this.logging, this.prepared];
    return !(made instanceof Value)
      ? this.around.has(ownerOf(made)) || runs.some(({ nodes }) => nodes.has(made))
      : runs.some((run) => run.makes(made));
  }

  isSkipped(node: ts.Node): boolean {
    return ts.findAncestor(node, (outer) => this.skipped.has(outer)) !== undefined;
  }

  /** Whether a value goes no further than logs, and the code that is skipped. */
  isLogged(node: ts.Node): boolean {
    this.skippedNames ??= unique(
      [...this.skipped]
        .filter((code) => !this.isSkipped(code.parent))
        .flatMap((code) => descendants(code).filter(isUseOfBinding)),
    );
    return isLogged(this.program, node, this.skippedNames);
  }

  /** The functions that are under way, and those that the code calls beyond doubt: by a name that can mean no other. */
  get certainFunctions(): Set<ts.Node> {
    if (this.certain) return this.certain;
    const { program, opening } = this;
    const calls = groupBy([...opening.nodes].filter(isInvocation), ownerOf);
    const surelyCalled = (call: ts.Node): ts.Node[] => {
      const callees = calleesOf(program, [call]);
      const inline = ((call as Invocation).arguments ?? []).filter(isInlineFunction);
      return [...(callees.length === 1 ? callees : []), ...inline];
    };
    return (this.certain = closure<ts.Node>(this.around, (fn) => (calls.get(fn) ?? []).flatMap(surelyCalled)));
  }

  /** The nodes whose values matter to the code. */
  get evaluated(): ts.Node[] {
    return unique([...this.opening.nodes, ...this.prepared.nodes]);
  }

  /** What is inside the functions that the code only creates. They hold on to what they name. */
  get enclosed(): ts.Node[] {
    return [...this.opening.nodes].filter(bodyOf).flatMap((fn) => descendants(fn));
  }

  /** Where it reads state that changes. */
  get readings(): Reading[] {
    return (this.found ??= this.evaluated.flatMap(
      (node) => readingAt(this.program, node, (made) => this.isOwn(made)) ?? [],
    ));
  }

  configuresOwnClient(call: Invocation): boolean {
    const { program } = this;
    const client = realValuesOf(program, call.expression).find(isOfClient);
    const chains = client ? memberChainsOf(program)(call.expression) : [];
    return (
      chains.length > 0 &&
      chains.every(
        ({ root, steps }) =>
          this.isOwn(root) && /^(interceptors|defaults|use|setHeaders?)$/.test(keyOf(steps[0] ?? root) ?? ''),
      )
    );
  }
}
