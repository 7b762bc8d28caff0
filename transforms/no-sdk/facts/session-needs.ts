// Why the old clients of a server with no SDK may still need their sessions.
import { derivationOf } from '../../../src/analysis/derivation.js';
import { writeAt } from '../../../src/analysis/writes.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import {
  contains,
  descendants,
  fileOf,
  isAssignment,
  keyOf,
  literalText,
  ownerOf,
  rootOf,
} from '../../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../../src/engine/syntax/parse.js';
import { bindingOf } from '../../../src/engine/syntax/scopes.js';
import { callsLeadingTo } from '../../../src/mcp/call-graph.js';
import { isLogged } from '../../http/facts/member-chains.js';
import { routesOf, type Route } from '../../http/facts/routes.js';
import { unsafeStepsOf } from '../../http/sessions/facts/unsafe-steps.js';
import { isTimerStart, isTimerStop } from '../../http/sessions/facts/session-upkeep.js';
import { nodesReachedFrom } from './branches.js';
import { mayTellCallersApart } from './lists.js';
import { outgoingOf } from './outgoing.js';
import type { RawServer } from './servers.js';
import { sessionCodeOf } from './session-code.js';
import type { SessionRemoval } from './session-removal.js';
import { SESSION_ID, sessionValuesOf } from './session-values.js';
import { requestPathsOf } from './request-paths.js';

export interface SessionNeed {
  node: ts.Node;
  kind: 'stream' | 'opening' | 'in-session' | 'shared' | 'client' | 'remaining-use';
}

/** A comparison of the number of open sessions, in the course of a POST. */
export function sessionLimitOf(server: RawServer): ts.Node | undefined {
  const { program, http } = server;
  const paths = requestPathsOf(server);
  const isCount = (operand: ts.Node): boolean =>
    paths.opening.valueOf(operand)?.value === 0 &&
    derivationOf(program, operand).some((source) => sessionValuesOf(server).isStore(source));
  return nodesReachedFrom(
    program,
    http.map(({ handler }) => handler),
  ).find(
    (node) =>
      ts.isBinaryExpression(node) &&
      /^([<>]=?|[=!]==?)$/.test(node.operatorToken.getText()) &&
      [node.left, node.right].some(isCount) &&
      !/^0$/.test(node.right.getText()) &&
      !paths.isForOtherVerbs(node) &&
      !isLogged(program, node),
  );
}

/** What is not proven to make no difference, of the code that opens a session and would go with it. */
function unsafeOpeningStepOf(server: RawServer, { unusedCode }: SessionRemoval): ts.Node | undefined {
  const { program } = server;
  const values = sessionValuesOf(server);
  const opening = [...requestPathsOf(server).handshake].filter(
    (node) => ts.isStatement(node) && unusedCode.isGone(node),
  );
  const roots = opening.filter((node) => !ts.findAncestor(node.parent, (outer) => opening.includes(outer)));
  const isUpkeep = (node: ts.Node): boolean => {
    const target = writeAt(program, node)?.target;
    if (isAssignment(node) && !target)
      return bindingOf(node.left)?.declarations.some((variable) => values.all.has(variable)) ?? false;
    if (target) return values.isStore(target) || values.all.has(rootOf(target));
    return values.echoes.has(node) || values.all.has(node) || isTimerStart(node) || isTimerStop(node);
  };
  const upkeep = server.nodes.filter(isUpkeep).map((node) => writeAt(program, node)?.site ?? node);
  const makers = upkeep.flatMap((node) => (ts.isVariableDeclaration(node) ? (node.initializer ?? []) : []));
  return unsafeStepsOf(program, roots, new Set([...upkeep, ...makers]))[0]?.node;
}

/** The session's header in a test or a client of the same package, which may insist on it. */
function otherMentionOf({ program: { project, graph }, files, place }: RawServer): ts.Node | undefined {
  const home = project.packageOf(fileOf(place));
  return graph.sources
    .filter(
      ({ fileName, text }) =>
        !files.has(fileName) && project.packageOf(fileName) === home && text.toLowerCase().includes(SESSION_ID),
    )
    .flatMap(nodesOf)
    .find((node) => literalText(node)?.toLowerCase() === SESSION_ID);
}

/** Code for another verb than POST that would go. The DELETE of a session is no longer sent. */
function lostRouteOf(server: RawServer, { unusedCode, routes }: SessionRemoval): ts.Node | undefined {
  const paths = requestPathsOf(server);
  const answersGet = (route: ts.Node): boolean =>
    descendants(route).some((node) => literalText(node) === 'GET') ||
    /^get$/i.test(
      keyOf(ts.isExpressionStatement(route) ? (route.expression as ts.CallExpression).expression : route) ?? '',
    );
  const ending = paths.withOwnCallees(routes);
  return (
    routes.find(answersGet) ??
    server.nodes.find(
      (node) => ts.isStatement(node) && unusedCode.isGone(node) && paths.isForOtherVerbs(node) && !ending.has(node),
    )
  );
}

/** A check of the session that may be all that guards something else, where it takes credentials to get a session. */
function sharedCheckOf(server: RawServer, { unusedCode }: SessionRemoval): ts.Node | undefined {
  const { program, http, nodes } = server;
  if (!mayTellCallersApart(server)) return undefined;
  const paths = requestPathsOf(server);
  const { upkeepCode, gates } = sessionCodeOf(server);
  const handlersOf = ({ call }: Route): ts.Node[] => call.arguments.flatMap((given) => program.flow.functionsOf(given));
  const others = routesOf(program).filter(
    (route) => !unusedCode.isGone(route.call) && !http.some(({ site }) => contains(route.call, site)),
  );
  const elsewhere = new Set(nodesReachedFrom(program, others.flatMap(handlersOf)));
  const forOtherVerbs = nodes.filter(
    (node) => ts.isStatement(node) && paths.isForOtherVerbs(node) && !unusedCode.isGone(node),
  );
  const precedesOtherVerb = (step: ts.Node): boolean =>
    paths.isForOtherVerbs(step) ||
    forOtherVerbs.some(
      (later) => later.pos >= step.pos && contains(ownerOf(step), later) && !ts.isSourceFile(ownerOf(step)),
    );
  return [...upkeepCode.flat(), ...gates.map(({ whole }) => whole)]
    .filter((check) => !paths.handshake.has(check))
    .find(
      (check) =>
        elsewhere.has(check) ||
        [...callsLeadingTo(program, [check])].some(
          (step) => (step === check || !unusedCode.isGone(step)) && precedesOtherVerb(step),
        ),
    );
}

export function sessionNeedOf(server: RawServer, removal: SessionRemoval): SessionNeed | undefined {
  const { opening } = requestPathsOf(server);
  const need = (kind: SessionNeed['kind'], node: ts.Node | undefined): SessionNeed | undefined =>
    node && { node, kind };
  // `initialize` would then meet what only a request in a session did.
  const skipped = sessionCodeOf(server).gates.find(
    ({ test, passes }) => !opening.isDead(test) && opening.truthOf(test) !== passes,
  );
  return (
    need('stream', lostRouteOf(server, removal) ?? outgoingOf(server).find(({ kind }) => kind === 'change')?.node) ??
    need('opening', sessionLimitOf(server) ?? unsafeOpeningStepOf(server, removal)) ??
    need('in-session', skipped?.test) ??
    need('shared', sharedCheckOf(server, removal)) ??
    need('client', otherMentionOf(server)) ??
    need('remaining-use', removal.blocker ?? removal.remainingUse)
  );
}
