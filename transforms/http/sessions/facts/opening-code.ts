// The code of a host that runs only when a session opens, and the code that runs only within one.
import { Value } from '../../../../src/analysis/flow/cells.js';
import { objectChangedBy, stepsOfLocalWrite } from '../../../../src/analysis/local-writes.js';
import { closure, memoize, unique } from '../../../../src/engine/collections.js';
import { ts } from '../../../../src/engine/syntax/compiler.js';
import {
  bodyOf,
  descendants,
  fileOf,
  methodCall,
  ownerOf,
  valueOfMember,
} from '../../../../src/engine/syntax/nodes.js';
import { isLogCall } from '../../../../src/mcp/logging.js';
import { conditionsOf } from '../../../../src/mcp/origins.js';
import { Region } from '../../../../src/mcp/region.js';
import type { Host } from '../../facts/endpoints.js';
import {
  inSessionReachabilityOf,
  isLogical,
  sessionlessReachabilityOf,
  type Reachability,
} from '../../facts/reachability.js';
import { sessionSignsOf } from '../../facts/session-signs.js';
import { identitiesOf } from './changing-state.js';
import { effectsOf, unsafeStepsOf, type UnsafeStep } from './unsafe-steps.js';
import { isTimerStart, sessionUpkeepOf } from './session-upkeep.js';
import { ownTestsOf } from './opening-tests.js';

/** The outermost of some nodes, with a function's body in the place of the function. */
function rootsAmong(nodes: readonly ts.Node[], isIn: (node: ts.Node) => boolean): ts.Node[] {
  const isCode = (node: ts.Node): boolean =>
    ts.isStatement(node) || ts.isExpression(node) || ts.isFunctionLike(node) || ts.isObjectLiteralElement(node);
  return nodes
    .filter((node) => !ts.isSourceFile(node) && isCode(node) && isIn(node) && !isIn(node.parent))
    .flatMap((node) => bodyOf(node) ?? node);
}

const nodesOfSessions = memoize((host: Host): ts.Node[] =>
  host.nodes.filter((node) => sessionSignsOf(host).files.has(fileOf(node))),
);

/** What no request reaches once there are no sessions. */
function inSessionCodeOf(host: Host): ts.Node[] {
  const reachability = sessionlessReachabilityOf(host);
  const hooks = reachability.signs.options.flatMap((member) => host.program.flow.functionsOf(valueOfMember(member)));
  const dead = rootsAmong(nodesOfSessions(host), (node) => reachability.isDead(node));
  return unique([
    ...dead.filter((node) => !reachability.signs.isInOptions(node)),
    ...hooks.map((hook) => bodyOf(hook)!),
  ]);
}

export interface OpeningCode {
  /** A request within a session does not come here. */
  certain: ts.Node[];
  /** Code that depends on the session in a way that could not be worked out, and so may run only when one opens. */
  possible: ts.Node[];
}

/** The test by which a request within a session is kept from some code. */
function testBefore(reachability: Reachability, code: ts.Node): ts.Node | undefined {
  const { parent } = code;
  if (ts.isIfStatement(parent)) return parent.expression;
  if (ts.isConditionalExpression(parent)) return parent.condition;
  if (isLogical(parent)) return parent.left;
  const exit =
    ts.isBlock(parent) || ts.isCaseOrDefaultClause(parent)
      ? parent.statements.find((earlier) => reachability.exits(earlier))
      : undefined;
  return exit && (ts.isIfStatement(exit) ? exit.expression : exit);
}

export const openingCodeOf = memoize((host: Host): OpeningCode => {
  const [sessionless, inSession] = [sessionlessReachabilityOf(host), inSessionReachabilityOf(host)];
  const nodes = nodesOfSessions(host).filter((node) => !ts.isSourceFile(ownerOf(node)) && !sessionless.isDead(node));
  const mentionsSession = memoize((test: ts.Node): boolean =>
    descendants(test).some((part) => ts.isExpression(part) && sessionless.valueOf(part) !== undefined),
  );
  // A function is entered from its calls, and the code for other methods than POST opens nothing.
  const certain = rootsAmong(nodes, (node) => inSession.isDead(node)).filter((code) => {
    const test = testBefore(inSession, code);
    return test !== undefined && mentionsSession(test);
  });
  const isUnsettled = (test: ts.Node): boolean =>
    ts.isExpression(test) &&
    !sessionless.isDead(test) &&
    !inSession.isDead(test) &&
    !inSession.valueOf(test) &&
    mentionsSession(test);
  const mayBeOpening = memoize(
    (node: ts.Node): boolean => !ts.isFunctionLike(node) && conditionsOf(node).some(isUnsettled),
  );
  // Unless the new transport is shown to be made by that code alone, all of its route is in doubt.
  const reached = new Region(host.program, certain).nodes;
  const inDoubt = sessionless.signs.endpoints
    .filter(({ made }) => !reached.has(made) || !inSession.isDead(made))
    .flatMap(({ receivers, setUp }) =>
      [...receivers].map((fn) => bodyOf(fn)!).filter((body) => setUp?.nodes.has(body)),
    );
  return {
    certain,
    possible: [...rootsAmong(nodes, mayBeOpening).filter((node) => !inSession.isDead(node)), ...inDoubt],
  };
});

const onlyLogs = (code: ts.Node): boolean =>
  ts.isBlock(code)
    ? code.statements.every(onlyLogs)
    : isLogCall(ts.isExpressionStatement(code) ? code.expression : code);

/**
 * The steps that make the opening code unsafe to run for each request. `gone` is the code that goes with the sessions.
 */
export function unsafeOpeningStepsOf(host: Host, part: keyof OpeningCode, gone: Iterable<ts.Node>): UnsafeStep[] {
  const reachability = sessionlessReachabilityOf(host);
  const skipped = new Set([...gone, ...nodesOfSessions(host).filter((node) => reachability.isDead(node))]);

  const isLeft = (code: ts.Node): boolean => !ts.findAncestor(code, (outer) => skipped.has(outer));
  const code = openingCodeOf(host)[part].filter(isLeft);
  const tests = (part === 'certain' ? code : [])
    .filter((root) => !onlyLogs(root))
    .flatMap((root) => [testBefore(inSessionReachabilityOf(host), root)!, ...ownTestsOf(host, root)])
    .filter((test) => ts.isExpression(test) && isLeft(test) && !reachability.valueOf(test));
  return unsafeStepsOf(host.program, code, skipped, unique(tests));
}

/** Something that only a session brings about, and that is more than its upkeep. It would be deleted. */
export function effectWithinSessionOf(host: Host): ts.Node | undefined {
  const { program } = host;
  const reachability = sessionlessReachabilityOf(host);
  const records = closure(reachability.signs.stores.keys(), (value) =>
    value.kind === 'class'
      ? []
      : [...value.contents.values].filter(
          (part) => reachability.signs.stores.has(value) || reachability.signs.stores.has(part),
        ),
  );
  const changesRecord = (site: ts.Node): boolean => {
    const changed = objectChangedBy(program, site);
    const objects = changed ? identitiesOf(program, changed) : [];
    return (
      objects.length > 0 &&
      objects.every(
        (made) =>
          made instanceof Value &&
          records.has(made) &&
          (reachability.signs.stores.get(made)?.isForSessionsOnly ?? true),
      )
    );
  };
  const isLocal = (site: ts.Node): boolean =>
    !objectChangedBy(program, site) && stepsOfLocalWrite(program, site) !== undefined;
  const isTiming = (node: ts.Node): boolean =>
    isTimerStart(node) || /^(unref|refresh)$/.test(methodCall(node)?.name ?? '');
  const effectsAmong = (code: readonly ts.Node[]): ts.Node[] => effectsOf(program, code).map(({ node }) => node);
  const onTimeOut = (node: ts.Node): ts.Node[] =>
    isTimerStart(node)
      ? effectsAmong(program.flow.functionsOf(node.arguments[0] ?? node).map((fn) => bodyOf(fn)!))
      : [];
  return [...closure(effectsAmong(inSessionCodeOf(host)), onTimeOut)].find(
    (node) => !sessionUpkeepOf(host).isUpkeep(node) && !changesRecord(node) && !isLocal(node) && !isTiming(node),
  );
}
