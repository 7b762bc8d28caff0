// The code that gives a handler its server, and when that code may run.
import { narrowedIn } from '../../../../src/analysis/narrowing.js';
import { areVisibleAt } from '../../../../src/analysis/visibility.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  inTypeScript,
  isAccess,
  isAssignment,
  isWritten,
  keyOf,
  ownerOf,
  unwrap,
} from '../../../../src/engine/syntax/nodes.js';
import { bindingOf, isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { eagerNodesOf } from '../../../../src/mcp/call-graph.js';
import type { Program } from '../../../../src/mcp/program.js';
import { constructionsOf, serversIn } from '../../../../src/mcp/serving.js';
import { Rerun } from '../../../stdio/facts/rerun.js';
import { serversAt, type Endpoint, type Host } from '../../facts/endpoints.js';
import { legacyStepsOf } from './legacy-steps.js';

export interface ServerCode {
  text: string;
  /** The expressions of the route that the text repeats. */
  needs: ts.Node[];
  /** What runs when it is evaluated. */
  code: ts.Node[];
  isAsync: boolean;
}

export const codeOf = (expression: ts.Node): ServerCode => ({
  text: expression.getText(),
  needs: [expression],
  code: [expression],
  isAsync: descendants(expression, true).some(ts.isAwaitExpression),
});

/** A variable, a parameter or a function whose name means the same later. */
export const isNeverAssigned = (node: ts.Node): boolean =>
  bindingOf(node)?.references.every((reference) => !isWritten(reference)) ?? false;

export interface DeclaredBuild {
  statement: ts.Statement;
  value: ts.Node;
  /** The same statement, unless the variable is declared before it is assigned. */
  declaration: ts.Statement;
}

/** The statement `const server = build()`, if `build()` can be written elsewhere in the place of the name. */
export function declaredBuildOf(program: Program, name: ts.Node): DeclaredBuild | undefined {
  const { declarations: [declaration] = [], references = [] } = bindingOf(unwrap(name)) ?? {};
  const [write, ...others] = references.filter(isWritten);
  if (!declaration || !ts.isVariableDeclaration(declaration) || others.length > 0) return undefined;
  const { initializer, parent: list } = declaration;
  const assignment =
    write && !initializer && isAssignment(write.parent) && ts.isExpressionStatement(write.parent.parent)
      ? write.parent
      : undefined;
  const value = write ? assignment?.right : initializer;
  const isAlone =
    ts.isVariableDeclarationList(list) && list.declarations.length === 1 && ownerOf(list) === ownerOf(name);
  // Other features add to the construction, so it has to stay in one place.
  const constructs = (): boolean =>
    serversIn(program, name).some((server) => constructionsOf(program, server).some((made) => contains(value!, made)));
  const namesItself = (): boolean => descendants(value!).some((node) => references.includes(node as ts.Identifier));
  return value && isAlone && ts.isVariableStatement(list.parent) && !constructs() && !namesItself()
    ? { statement: (assignment?.parent ?? list.parent) as ts.Statement, value, declaration: list.parent }
    : undefined;
}

/** How a build can fail: by a `throw` of the project's, or only in a library. */
export function failureOf(program: Program, { code }: ServerCode): 'thrown' | 'library' | undefined {
  const run = new Rerun(program);
  if (code.flatMap((part) => run.run(part)).some(ts.isThrowStatement)) return 'thrown';
  return (run.firstWith('fallible') ?? run.firstWith('once')) && 'library';
}

/** The expressions whose types an earlier test or assignment has narrowed. */
function narrowedAmong(needs: readonly ts.Node[]): ts.Node[] {
  const isAssigned = (node: ts.Node): boolean =>
    inTypeScript(node) &&
    (isAccess(node) || isUseOfBinding(node)) &&
    eagerNodesOf(ownerOf(node)).some(
      (other) =>
        other.kind === node.kind && other.end <= node.pos && isWritten(other) && other.getText() === node.getText(),
    );
  return needs.flatMap((need) => [...narrowedIn([need], true), ...descendants(need, true).filter(isAssigned)]);
}

/** Whether the code keeps its types in a callback, which loses the narrowing of members and of reassigned variables. */
export const keepsTypes = ({ needs }: ServerCode): boolean =>
  narrowedAmong(needs).every((node) => !isAccess(node) && isNeverAssigned(node));

/** The statement before which one handler can be declared for all requests, if it needs nothing of theirs. */
export function sharedPlaceOf({ setUp }: Endpoint, step: ts.Node, needs: readonly ts.Node[]): ts.Statement | undefined {
  const place = ts.findAncestor(
    step,
    (outer) =>
      ts.isStatement(outer) && !setUp!.nodes.has(outer) && (ts.isSourceFile(outer.parent) || ts.isBlock(outer.parent)),
  );
  return place && narrowedAmong(needs).length === 0 && areVisibleAt(needs, place, true)
    ? (place as ts.Statement)
    : undefined;
}

export interface CloseHooks {
  onServer: boolean;
  /** The assignments of `transport.onclose` that do more than keep sessions. */
  onTransport: ts.Node[];
}

/** What has to run when a new client's request is over. */
export function closeHooksOf(host: Host, endpoint: Endpoint): CloseHooks {
  const { program } = host;
  const steps = legacyStepsOf(host);
  const hooks = host.nodes
    .filter(isAssignment)
    .flatMap((site) =>
      isAccess(site.left) && keyOf(site.left) === 'onclose' ? { site, owner: site.left.expression } : [],
    )
    .filter(({ site }) => {
      const functions = program.flow.functionsOf(site.right);
      return functions.length === 0 || !functions.every((fn) => steps.isQuiet(fn));
    });
  return {
    onServer: hooks.some(({ owner }) =>
      serversIn(program, owner).some((server) => serversAt(endpoint).includes(server)),
    ),
    onTransport: hooks
      .filter(({ owner }) => program.flow.valuesOf(owner).includes(endpoint.transport))
      .map(({ site }) => site),
  };
}
