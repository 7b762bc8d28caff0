// What would go wrong, unseen, if a host served requests with no session. It then stays on the old protocol.
import { ts } from 'ts-morph';
import { closure, memoize } from '../../engine/collections.js';
import {
  bodyOf,
  contains,
  descendants,
  excerpt,
  fileOf,
  isAccess,
  isAssignment,
  isEquality,
  isInvocation,
  isWritten,
  keyOf,
  methodCall,
  outermost,
  ownerOf,
  rootOf,
  unwrap,
} from '../../engine/syntax/nodes.js';
import { bindingOf } from '../../engine/syntax/scopes.js';
import { calleesOf, eagerNodesOf } from '../call-graph.js';
import { isLogCall, isOnlyLogged } from '../logging.js';
import { conditionsOf } from '../origins.js';
import type { Program } from '../program.js';
import type { Region } from '../region.js';
import { loadsTwoCopies } from '../sdk/lifting.js';
import { obstaclesOf } from '../sdk/obstacles.js';
import { hasRole, isServer } from '../sdk/roles.js';
import { constantTextOf } from '../sources.js';
import { frontsOf, hostsOf, type Endpoint, type Host } from './endpoints.js';
import { isTimerStart, isTimerStop, onlyReads } from './machinery.js';
import { inSessionOutlookOf, isLogical, sessionlessOutlookOf, type Outlook } from './outlook.js';
import { ANNOUNCERS } from './session-needs.js';
import { headerReadBy, insertionAt, messageTestedBy, sessionSignsOf } from './session-signs.js';
import { handlerNodesOf } from './session-state.js';

export interface Barrier {
  node: ts.Node;
  /** Finishes the sentence "This endpoint stays on the old protocol, because". */
  because: string;
}

const barrier = (node: ts.Node | undefined, because: (code: string) => string): Barrier | undefined =>
  node && { node, because: because(excerpt(node)) };

/** Whether an object is the request, the response or something else that a framework handed in. */
const isHandedIn = ({ program, endpoints }: Host, node: ts.Node): boolean =>
  bindingOf(rootOf(node))?.declarations.some((declaration) => {
    const parameter = ts.findAncestor(declaration, (outer) =>
      ts.isFunctionLike(outer) ? 'quit' : ts.isParameter(outer),
    );
    return (
      parameter &&
      (program.flow.handedOut.has(parameter.parent) ||
        endpoints.some(({ takers }) => takers.has(parameter.parent)) ||
        program.flow.valuesOf(parameter).some((value) => value.kind === 'opaque' && value.node))
    );
  }) ?? false;

/** A call of another package's that does no more than keep track of a request or a session. */
export function isBookkeeping(host: Host, call: ts.CallExpression | ts.NewExpression): boolean {
  const { program } = host;
  const method = methodCall(call);
  const isOfSdk = program.flow.valuesOf(call.expression).some((callee) => hasRole(callee, 'member'));
  const receiver = method?.receiver;
  return (
    ts.findAncestor(call, isLogCall) !== undefined ||
    onlyReads(program, call) ||
    isTimerStart(call) ||
    isTimerStop(call) ||
    /^(then|catch|finally|unref|refresh|delete|splice)$/.test(method?.name ?? '') ||
    (isOfSdk && /^(close|handleRequest|handlePostMessage)$/.test(method?.name ?? '')) ||
    (receiver !== undefined && sessionSignsOf(host).storesIn(receiver).length > 0) ||
    isHandedIn(host, call)
  );
}

/** A test of the session's own record: whose it is, which kind, or how old. With no session there is nothing to ask. */
function asksAboutSession(test: ts.Node, sessionless: Outlook, inSession: Outlook): boolean {
  const node = unwrap(test);
  if (inSession.valueOf(node)) return true;
  if (isLogical(node))
    return (
      [node.left, node.right].some(
        (side) => !inSession.valueOf(side) && asksAboutSession(side, sessionless, inSession),
      ) ||
      (!!inSession.valueOf(node.left) && !!inSession.valueOf(node.right))
    );
  if (ts.isPrefixUnaryExpression(node)) return asksAboutSession(node.operand, sessionless, inSession);
  const isOfSession = (part: ts.Node): boolean => sessionless.valueOf(part) !== undefined;
  if (!ts.isBinaryExpression(node)) return !isInvocation(node) && isOfSession(node);
  const isCompared =
    isEquality(node) ||
    node.operatorToken.kind === ts.SyntaxKind.InstanceOfKeyword ||
    /\bDate\b|\bnow\b/.test(node.getText());
  return isCompared && descendants(node).some(isOfSession);
}

/** A check or an effect that a request meets only within a session. A request with no session would slip past it. */
function sessionOnlyCode(host: Host): ts.Node | undefined {
  const [sessionless, inSession] = [sessionlessOutlookOf(host), inSessionOutlookOf(host)];
  const { files } = sessionless.signs;
  // What a handler does only within a session is its state.
  const inHandlers = new Set(handlerNodesOf(host.program, []));
  const nodes = host.nodes.filter(
    (node) =>
      files.has(fileOf(node)) &&
      !inHandlers.has(node) &&
      (isInvocation(node) || ts.isIfStatement(node) || ts.isSwitchStatement(node)),
  );
  const textOf = (node: ts.Node): string =>
    (ts.isIfStatement(node) ? node.expression : node).getText().replace(/\s+/g, '');
  const forAll = new Set(
    nodes
      .filter(
        (node) =>
          !sessionless.isDead(node) &&
          inSession.isDead(node) &&
          sessionless.signs.endpoints.some(({ setUp }) => setUp?.nodes.has(node)),
      )
      .map(textOf),
  );
  const isExcused = (node: ts.Node): boolean =>
    ts.findAncestor(node, (outer) => {
      if (!sessionless.isDead(outer)) return 'quit';
      if (ts.isIfStatement(outer) && !inSession.valueOf(outer.expression))
        return forAll.has(textOf(outer)) || asksAboutSession(outer.expression, sessionless, inSession);
      // Upkeep: a loop over the store, or what a timer does to it.
      const isLoop =
        ts.isIterationStatement(outer.parent, false) ||
        (ts.isFunctionLike(outer) && sessionless.valueOf(methodCall(outer.parent)?.receiver ?? outer));
      return Boolean(isLoop) || ts.isCatchClause(outer) || isTimerStart(outer);
    }) !== undefined;
  const isMet = (node: ts.Node, seen: ts.Node[] = []): boolean => {
    const owner = ownerOf(node);
    const calls = [...(host.program.flow.callers.get(owner) ?? [])];
    if (isExcused(node) || seen.includes(owner) || inSession.isDead(node)) return false;
    if (calls.length > 0 && !host.program.flow.handedOut.has(owner))
      return calls.some((call) => isMet(call, [...seen, owner]));
    return (owner as ts.SignatureDeclaration).parameters?.length > 0 && !ts.isSourceFile(owner)
      ? true
      : ts.isFunctionLike(owner) &&
          contains(owner.parent, owner) &&
          isInvocation(owner.parent) &&
          isMet(owner.parent, [...seen, owner]);
  };
  const isHarmless = (node: ts.Node): boolean => {
    if (forAll.has(textOf(node))) return true;
    if (!isInvocation(node))
      return (
        ts.isIfStatement(node) &&
        (inSession.valueOf(node.expression) !== undefined ||
          !descendants(node, true).some(
            (part) =>
              ts.isReturnStatement(part) || ts.isThrowStatement(part) || (isInvocation(part) && isHandedIn(host, part)),
          ))
      );
    const callees = calleesOf(host.program, [node]);
    // A callee in one of these files is looked at in its turn.
    return (
      isBookkeeping(host, node) ||
      (callees.length > 0 && callees.every((callee) => files.has(fileOf(callee)) && sessionless.isDead(callee))) ||
      (callees.length > 0 && inSession.valueOf(node) !== undefined)
    );
  };
  return nodes.find((node) => sessionless.isDead(node) && !inSession.isDead(node) && !isHarmless(node) && isMet(node));
}

/** A test for the handshake whose outcome goes where it cannot be followed, or that cannot be widened. */
function untracedHandshake(host: Host): ts.Node | undefined {
  const { program } = host;
  const { handshakeTests, files, endpoints } = sessionSignsOf(host);
  const isFollowed = (node: ts.Node): boolean => {
    const { parent } = outermost(node);
    if (isLogical(parent) || ts.isPrefixUnaryExpression(parent)) return isFollowed(parent);
    return (
      ts.isStatement(parent) ||
      ts.isConditionalExpression(parent) ||
      ts.isVariableDeclaration(parent) ||
      ts.isArrowFunction(parent) ||
      isOnlyLogged(program, node)
    );
  };
  const isOtherTest = (node: ts.Node): boolean =>
    ts.isStringLiteralLike(node)
      ? node.text === 'initialize' &&
        !ts.isVariableDeclaration(node.parent) &&
        !ts.isTypeNode(node.parent) &&
        !isOnlyLogged(program, node) &&
        !(ts.isPropertyAssignment(node.parent) && keyOf(node.parent) === 'method')
      : ts.isIdentifier(node) &&
        !ts.findAncestor(node, ts.isImportDeclaration) &&
        bindingOf(node)?.references.includes(node) === true &&
        /^(isInitializeRequest|InitializeRequestSchema)$/.test(program.sdkNameOf(node) ?? '');
  const isInTest = (node: ts.Node): boolean =>
    ts.findAncestor(node, (outer) => handshakeTests.has(outer)) !== undefined;
  const near = (node: ts.Node): boolean =>
    files.has(fileOf(node)) || endpoints.some(({ setUp }) => setUp?.nodes.has(node));
  return (
    [...handshakeTests].find((test) => !isFollowed(test) || !messageTestedBy(program, test)) ??
    host.nodes.find((node) => near(node) && isOtherTest(node) && !isInTest(node))
  );
}

/** What a close hook does to something that outlives its server. It would now happen after each request. */
function lastingEffectOfClosing(host: Host, { transport, connections, setUp }: Endpoint): ts.Node | undefined {
  const { program } = host;
  const outlook = sessionlessOutlookOf(host);
  const isOwn = (node: ts.Node): boolean => {
    const root = rootOf(node);
    const declarations = bindingOf(root)?.declarations ?? [];
    return (
      declarations.some((declaration) => setUp?.nodes.has(declaration)) ||
      program.flow.valuesOf(root).some((value) => setUp?.makes(value))
    );
  };
  const closing = [
    transport,
    ...connections.flatMap(({ servers }) => servers).filter((server) => setUp?.makes(server)),
  ];
  const hooks = host.nodes
    .filter(isAssignment)
    .flatMap(({ left, right }) =>
      isAccess(left) &&
      keyOf(left) === 'onclose' &&
      program.flow
        .lineageOf(left.expression)
        .some((value) => closing.includes(isServer(value) ? (value.owner ?? value) : value))
        ? program.flow.functionsOf(right)
        : [],
    );
  const liveIn = (fn: ts.Node): ts.Node[] =>
    eagerNodesOf(fn).filter((node) => !outlook.isDeadWithin(node) && !ts.findAncestor(node.parent, isLogCall));
  const nodes = [
    ...closure<ts.Node>(hooks, (fn) =>
      calleesOf(
        program,
        liveIn(fn).filter((node) => !isLogCall(node)),
      ),
    ),
  ].flatMap(liveIn);
  const isLocal = (node: ts.Node): boolean =>
    bindingOf(rootOf(node))?.declarations.some((declaration) => ownerOf(declaration) === ownerOf(node)) ?? false;
  return nodes.find((node) => {
    if (isInvocation(node))
      return calleesOf(program, [node]).length === 0 && !isBookkeeping(host, node) && !isOwn(node);
    if (
      !(ts.isIdentifier(node) || isAccess(node)) ||
      !isWritten(node) ||
      isOwn(node) ||
      isLocal(node) ||
      ts.isDeleteExpression(outermost(node).parent)
    )
      return false;
    // A count that goes up in the set-up, and down here, stays in step.
    const isCounted = (other: ts.Node): boolean =>
      isWritten(other) && other.getText() === node.getText() && !outlook.isDead(other);
    return ![...(setUp?.nodes ?? [])].some((other) => (ts.isIdentifier(other) || isAccess(other)) && isCounted(other));
  });
}

/** What a set-up leaves behind each time: a timer, or a listener on something that lasts. */
function residueOf(host: Host, setUp: Region): ts.Node | undefined {
  const { program } = host;
  const outlook = sessionlessOutlookOf(host);
  const isLazy = (node: ts.Node): boolean =>
    conditionsOf(node).some((test) =>
      descendants(test).some(
        (part) =>
          bindingOf(part)?.declarations.some(
            (declaration) => ts.isVariableDeclaration(declaration) && !setUp.nodes.has(declaration),
          ) && bindingOf(part)!.references.some(isWritten),
      ),
    );
  const undoes = (pattern: RegExp): boolean =>
    host.nodes.some(
      (node) => isInvocation(node) && pattern.test(node.expression.getText()) && !ts.isSourceFile(ownerOf(node)),
    );
  return [...setUp.nodes].find((node) => {
    if (!ts.isCallExpression(node) || outlook.isDead(node)) return false;
    if (node.expression.getText() === 'setInterval') return !isLazy(node);
    const method = methodCall(node);
    if (
      !method ||
      !/^(on|addListener|addEventListener|subscribe)$/.test(method.name) ||
      isHandedIn(host, node) ||
      calleesOf(program, [node]).length > 0
    )
      return false;
    const isLasting =
      !(bindingOf(rootOf(node))?.declarations ?? []).some((declaration) => setUp.nodes.has(declaration)) &&
      !program.flow.valuesOf(rootOf(node)).some((value) => setUp.makes(value));
    return isLasting && !isLazy(node) && !undoes(/\.(off|removeListener|removeEventListener|unsubscribe)$/);
  });
}

function barrierAt(host: Host, endpoint: Endpoint): Barrier | undefined {
  const { program } = host;
  const { made, transport, kind, hasSessions, connections, entries, requests, setUp } = endpoint;
  const outlook = sessionlessOutlookOf(host);
  const isTransport = (node: ts.Node): boolean => program.flow.lineageOf(node).includes(transport);
  const tap = program
    .readsOf('onmessage', 'send', 'start')
    .find(({ node, receiver }) => !program.inTest(node) && receiver.values.has(transport));
  const odd = connections.find(
    ({ call, receiver }) =>
      receiver.kind === ts.SyntaxKind.SuperKeyword || ts.isOptionalChain(call) || call.arguments.length > 1,
  );
  const slot =
    setUp && kind !== 'sse'
      ? [...setUp.nodes]
          .filter(isAssignment)
          .find(
            (site) =>
              !insertionAt(site) &&
              isTransport(site.right) &&
              !(bindingOf(rootOf(site.left))?.declarations ?? []).some((declaration) => setUp.nodes.has(declaration)) &&
              !program.flow
                .valuesOf(rootOf(site.left))
                .some((holder) => holder.kind !== 'modelled' && setUp.makes(holder)),
          )
      : undefined;
  const lateUse = program.callsOfMethod(ANNOUNCERS, 'mcp-server', 'server').find(({ call }) =>
    connections.some(
      (connection) =>
        ownerOf(connection.call) === ownerOf(call) &&
        contains(
          ts.findAncestor(connection.call, (outer) => ts.isBlock(outer) || ts.isSourceFile(outer))!,
          call,
        ) &&
        connection.call.end <= call.pos,
    ),
  );
  const params =
    hasSessions && setUp
      ? program
          .readsOf('clientInfo', 'capabilities', 'protocolVersion')
          .find(
            ({ node }) =>
              setUp.nodes.has(node) &&
              /\bparams\b/.test((isAccess(node) ? node : ts.findAncestor(node, ts.isStatement)!).getText()),
          )
      : undefined;
  const isOpen = !outlook.isDead(made) && (kind === 'sse' || requests.some(({ call }) => !outlook.isDead(call)));
  return (
    barrier(
      ts.isClassLike(transport.node!) ? made : undefined,
      () => 'its transport is a subclass, whose code new clients would bypass',
    ) ??
    barrier(tap?.node, (code) => `${code} sees its messages, and those of new clients would bypass it`) ??
    barrier(
      connections.length + entries.length === 0 ? made : undefined,
      () => 'no server of the SDK can be traced to its transport',
    ) ??
    barrier(
      kind !== 'sse' && requests.length === 0 ? made : undefined,
      () => 'no call of `handleRequest` can be traced to its transport',
    ) ??
    barrier(odd?.call, (code) => `${code} is not a plain \`server.connect(transport)\``) ??
    barrier(
      loadsTwoCopies(program, fileOf(made)) ? made : undefined,
      () => 'the SDK is loaded by both `require` and `import`, and its two copies do not mix',
    ) ??
    barrier(
      slot,
      (code) => `${code} keeps one transport for all callers, which each new client's request would replace`,
    ) ??
    barrier(
      kind === 'sse' ? undefined : lateUse?.call,
      (code) => `${code} needs the server connected before a request comes`,
    ) ??
    barrier(params?.node, (code) => `${code} reads the \`initialize\` request, which new clients do not send`) ??
    barrier(isOpen ? undefined : made, () => 'a request with no session cannot be shown to reach `handleRequest`') ??
    barrier(
      hasSessions && setUp ? lastingEffectOfClosing(host, endpoint) : undefined,
      (code) => `${code} runs when a session closes, and would run after each request`,
    ) ??
    barrier(
      hasSessions && setUp ? residueOf(host, setUp) : undefined,
      (code) => `${code} runs for each session, and would pile up with each request`,
    )
  );
}

/** A check of the protocol's version by hand, which knows only the old ones. */
function versionCheck({ program, nodes }: Host): ts.Node | undefined {
  const read = nodes.find(
    (node) => headerReadBy(program, node) === 'mcp-protocol-version' && !isOnlyLogged(program, node),
  );
  const knows = (pattern: RegExp): boolean =>
    nodes.some(
      (node) =>
        fileOf(node) === fileOf(read!) &&
        (ts.isIdentifier(node) || ts.isStringLiteralLike(node)) &&
        pattern.test(constantTextOf(program, node) ?? node.text),
    );
  return read && bodyOf(ownerOf(read)) && knows(/^202[45]-\d\d-\d\d$|^SUPPORTED_\w*VERSIONS$/) && !knows(/^2026-07-28$/)
    ? read
    : undefined;
}

export const barrierOf = memoize((host: Host): Barrier | undefined => {
  const { program } = host;
  const fronts = frontsOf(host);
  const inHost = new Set(host.nodes);
  const obstacles = obstaclesOf(program).filter(({ node }) => inHost.has(node));
  const names = [...new Set(obstacles.map(({ name }) => `\`${name}\``))].join(', ');
  const hasSessions = sessionSignsOf(host).endpoints.length > 0;
  return (
    barrier(obstacles.length > 0 ? fronts[0]?.made : undefined, () => `it relies on ${names}`) ??
    fronts.map((endpoint) => barrierAt(host, endpoint)).find(Boolean) ??
    barrier(versionCheck(host), (code) => `${code} is checked against versions from before 2026-07-28`) ??
    barrier(
      hasSessions ? untracedHandshake(host) : undefined,
      (code) => `${code} tests for \`initialize\` in a way that cannot be followed`,
    ) ??
    barrier(
      hasSessions ? sessionOnlyCode(host) : undefined,
      (code) => `${code} applies only within a session, and a request with none would slip past it`,
    )
  );
});

/** The hosts that can serve new clients. */
export const clearHostsOf = (program: Program): Host[] =>
  hostsOf(program).filter((host) => frontsOf(host).length > 0 && !barrierOf(host));
