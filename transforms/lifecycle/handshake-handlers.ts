// Hand-written handlers for the handshake, `ping` and `logging/setLevel`. A 2026-07-28 client sends none of these.
import { removeUnusedCode } from '../../src/analysis/unused-code-edits.js';
import { UnusedCode } from '../../src/analysis/unused-code.js';
import { loadsOf } from '../../src/analysis/loads.js';
import { unique } from '../../src/engine/collections.js';
import type { Edit } from '../../src/engine/edits.js';
import { defineMessages } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { bodyOf, contains, isInlineFunction, isRepeatable, returnedBy, unwrap } from '../../src/engine/syntax/nodes.js';
import {
  addOption,
  commentsWithin,
  insertAt,
  renameKey,
  replace,
  replaceRange,
} from '../../src/engine/syntax/rewrite.js';
import { indentOf, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, placeOf, review, type Fix, type Observation } from '../../src/engine/transform.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { clientReadsOf, handlerOf, hooksNear, serverHandlersOf } from '../../src/mcp/hooks.js';
import { loggingPlacesOf } from '../../src/mcp/notifications/sends.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { askingPlacesOf } from '../../src/mcp/question-sites.js';
import type { MethodHandler } from '../../src/mcp/sdk/registrations.js';
import { SERVER } from '../../src/mcp/sdk/routes.js';
import type { Migration } from '../../src/mcp/settings.js';
import { initializeResultOf, hasNoSideEffect, type InitializeResult } from './facts/initialize-result.js';
import { isOnV2 } from './facts/on-v2.js';
import { isListRootsByHand, rootsByHandOf } from './facts/roots.js';

const MESSAGES = defineMessages({
  moved: "The SDK now answers `initialize`. What this handler returned has moved to the server's options.",
  hook: 'This handler is now `oninitialized`, which can run for both old and 2026-07-28 clients.',
  redundant: (method: string | undefined) =>
    `\`mcp-migrate\` removed this handler, because the SDK answers \`${method}\` itself.`,
  'list-roots': 'This request is now a `listRoots` call, which can work for both old and 2026-07-28 clients.',
  'old-clients-only': (method: string | undefined) => {
    const instead =
      method === 'ping' ? '' : ' It sends a log level with each request, which applies in addition to your default.';
    return `This handler now runs only for old clients, because a 2026-07-28 client never sends \`${method}\`.${instead}`;
  },
  /** With no cause, it is the handler of `notifications/initialized`. */
  'unclear-handler': (because?: string) =>
    because
      ? `2026-07-28 clients send no \`initialize\`, and \`mcp-migrate\` cannot convert this handler, because ${because}. Pass what it returns to the \`Server\` constructor, and move the rest of its work to \`oninitialized\`.`
      : '2026-07-28 clients send no `notifications/initialized`, so this handler never runs for them. Move its work to `oninitialized`.',
  'mocked-server':
    'This test mocks a server that no longer sets its own handlers for the handshake, so the test may fail. Remove any assertions about those handlers, and give the mock a `use` method.',
});

const HIDES_CLIENT =
  "it hides the client's name and capabilities from the SDK, so removing it would change what other code does";

const unusedCodeIn = (program: Program): UnusedCode =>
  new UnusedCode(program, (code) => hasNoSideEffect(program, code));

const isInList = ({ parent }: ts.Node): boolean => ts.isBlock(parent) || ts.isSourceFile(parent);

const isOwnStatement = ({ call }: MethodHandler): boolean =>
  ts.isExpressionStatement(call.parent) && isInList(call.parent) && !ts.isOptionalChain(call);

function optionEdits({ construction, changed, built }: InitializeResult): Edit[] {
  const { serverInfo, instructions, protocolVersion } = changed;
  const textOf = (value: ts.Node): string =>
    ts.isObjectLiteralExpression(value)
      ? value.getText().replaceAll(`\n${indentOf(value)}`, `\n${indentOf(built.serverInfo!)}`)
      : value.getText();
  const member =
    instructions?.getText() === 'instructions' ? 'instructions' : `instructions: ${instructions?.getText()}`;
  const earlier = built.instructions?.parent;
  const replaces = instructions && earlier && contains(construction, earlier);
  const added = [
    ...(instructions && !replaces ? [member] : []),
    ...(protocolVersion ? [`supportedProtocolVersions: [${protocolVersion.getText()}]`] : []),
  ];
  return [
    ...(serverInfo ? [replace(built.serverInfo!, textOf(serverInfo))] : []),
    ...(replaces ? [replace(earlier, member)] : []),
    ...(added.length > 0 ? addOption(construction, 1, added.join(', ')) : []),
  ];
}

/** Whether nothing of the function runs after this statement. */
function isLast(statement: ts.Node, fn: ts.Node): boolean {
  const { parent } = statement;
  if (parent === fn) return true;
  const endsParent = ts.isBlock(parent) ? parent.statements.at(-1) === statement : ts.isTryStatement(parent);
  return endsParent && isLast(parent, fn);
}

function withoutInitialize(program: Program, found: MethodHandler, answer: InitializeResult): Fix {
  const { call, receiver, key } = found;
  const { fn, result, changed, built } = answer;
  const [statement, body, returning] = [call.parent, bodyOf(fn)!, result.parent];
  const sweepAround = (node: ts.Node, isRemoved: boolean): UnusedCode => {
    const unusedCode = unusedCodeIn(program);
    for (const moved of [receiver, ...Object.values(changed)]) unusedCode.spare(moved);
    if (isRemoved) unusedCode.remove(node);
    else unusedCode.drop(node);
    if (changed.serverInfo) unusedCode.drop(built.serverInfo!);
    if (fn.type) unusedCode.drop(fn.type);
    unusedCode.sweep();
    return unusedCode;
  };
  const declaring = changed.capabilities
    ? `${receiver.getText()}.registerCapabilities(${changed.capabilities.getText().replaceAll(`\n${indentOf(changed.capabilities)}`, `\n${indentOf(call)}`)})${styleAt(call).semicolon}`
    : undefined;
  const endsBody = ts.isBlock(body) && isLast(returning, fn);
  const rest = ts.isBlock(body) ? sweepAround(returning, endsBody) : undefined;
  if (!rest || (body as ts.Block).statements.every((step) => rest.isGone(step)))
    return [
      ...optionEdits(answer),
      ...removeUnusedCode(sweepAround(statement, !declaring), declaring ? [replace(statement, declaring)] : [], [call]),
    ];

  const helper = requestHelper(program.project, call, 'onInitialize');
  return [
    helper,
    ...optionEdits(answer),
    ...(declaring ? [insertAt(call, call.getStart(), `${declaring}\n${indentOf(call)}`)] : []),
    replaceRange(call, call.getStart(), key.end, `${helper.local}(${receiver.getText()}`),
    ...(fn.type ? [replaceRange(fn, fn.type.pos - 1, fn.type.end, '')] : []),
    ...removeUnusedCode(rest, endsBody ? [] : [replace(returning, `return${styleAt(call).semicolon}`)], [fn]),
  ];
}

function initialize(program: Program, found: MethodHandler): Observation[] {
  const { call, key, receiver } = found;
  const answer =
    isOwnStatement(found) && isRepeatable(receiver)
      ? initializeResultOf(program, found)
      : 'it is not set by a plain call';
  if (typeof answer === 'string') return [manual(key, MESSAGES['unclear-handler'](answer))];
  const readers = [...clientReadsOf(program).map(({ node }) => node), ...askingPlacesOf(program)];
  if (readers.some((node) => program.inGroupOf(call, node)))
    return [manual(key, MESSAGES['unclear-handler'](HIDES_CLIENT))];
  return [fixed(key, MESSAGES.moved(), withoutInitialize(program, found, answer))];
}

function initialized(program: Program, found: MethodHandler): Observation {
  const { call, key, receiver } = found;
  const handler = handlerOf(found);
  const hasHookAlready = hooksNear(program, call).some(({ name }) => name === 'oninitialized');
  const functions = program.flow.functionsOf(handler);
  if (
    hasHookAlready ||
    !isOwnStatement(found) ||
    !functions[0] ||
    functions.some(({ parameters }) => parameters.length > 0)
  )
    return manual(key, MESSAGES['unclear-handler']());
  return fixed(key, MESSAGES.hook(), [
    replaceRange(call, receiver.end, handler.getStart(), '.oninitialized = '),
    replaceRange(call, handler.end, call.end, ''),
  ]);
}

function onlyAcknowledges(found: MethodHandler): boolean {
  const fn = unwrap(handlerOf(found));
  const body = isInlineFunction(fn) ? fn.body : undefined;
  const [result] = returnedBy(fn);
  const isBare = body && (!ts.isBlock(body) || body.statements.length === 1);
  return Boolean(isBare && result && /^\{\s*\}$/.test(unwrap(result).getText())) && isOwnStatement(found);
}

function pingOrLevel(program: Program, found: MethodHandler): Observation {
  const { call, key, method } = found;
  // The SDK's own handler would hold back the logs below an old client's level, which this one let through.
  const keepsLogs = method !== 'ping' && loggingPlacesOf(program).some((place) => program.inGroupOf(call, place));
  if (keepsLogs || !onlyAcknowledges(found)) return review(key, MESSAGES['old-clients-only'](method));
  const unusedCode = unusedCodeIn(program);
  unusedCode.remove(call.parent, found.receiver);
  unusedCode.sweep();
  return fixed(key, MESSAGES.redundant(method), removeUnusedCode(unusedCode));
}

/** Turns the request into a `listRoots` call, which `handshake` then rewrites like any other. */
function asListRoots(program: Program, call: ts.CallExpression): Observation {
  const [request, schema, options] = call.arguments;
  const unusedCode = unusedCodeIn(program);
  unusedCode.drop(schema!);
  unusedCode.sweep();
  const given = options
    ? replaceRange(call, request!.getStart(), schema!.end, 'undefined')
    : replaceRange(call, call.arguments.pos, call.end - 1, '');
  return fixed(call, MESSAGES['list-roots'](), [
    renameKey(call.expression, 'listRoots'),
    given,
    ...removeUnusedCode(unusedCode),
  ]);
}

const mocksNear = ({ graph, project }: Program, file: string): ts.Node[] =>
  graph
    .groupOf(file)
    .flatMap((member) => project.sources.get(member) ?? [])
    .flatMap(loadsOf)
    .flatMap(({ kind, module, node }) => (kind === 'mock' && module === SERVER ? node : []));

const inTest = (mock: ts.Node): Observation => manual(mock, MESSAGES['mocked-server']());

export const handshakeHandlers: Migration = {
  id: 'handshake-handlers',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const handlers = (...methods: string[]): MethodHandler[] =>
      serverHandlersOf(program, ...methods).filter(({ call }) => isOnV2(program, call));
    const found = [
      ...handlers('initialize').flatMap((found) => initialize(program, found)),
      ...handlers('notifications/initialized').map((found) => initialized(program, found)),
      ...handlers('ping', 'logging/setLevel').map((found) => pingOrLevel(program, found)),
    ];
    const asks = rootsByHandOf(program)
      .filter((node) => isListRootsByHand(program, node))
      .filter((call) => isOnV2(program, call) && commentsWithin(call).length === 0);
    return [
      ...found,
      ...asks.map((call) => asListRoots(program, call)),
      ...unique(found.flatMap(({ at, fix }) => (fix ? mocksNear(program, placeOf(at).file) : []))).map(inTest),
    ];
  },
};
