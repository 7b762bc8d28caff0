// Where a server sends a request to its client, or looks at whether it could.
import type { Cell, Value } from '../analysis/flow/cells.js';
import { literalsOf } from '../analysis/sources.js';
import { memoize, unique } from '../engine/collections.js';
import { ts } from '../engine/syntax/compiler.js';
import {
  accessOn,
  invocationOf,
  isAccess,
  isWritten,
  keyOf,
  literalText,
  methodCall,
  unwrap,
  valueUnder,
} from '../engine/syntax/nodes.js';
import { isInHelper } from './helper-inlined.js';
import { followsSessionOpening, isLegacyOnly } from './legacy-only.js';
import type { Program } from './program.js';
import { hasRole } from './sdk/roles.js';
import { isSdk } from './sdk/routes.js';
import { constructionsOf, serversOf } from './serving.js';

export const QUESTION_METHODS = new Set(['elicitation/create', 'sampling/createMessage', 'roots/list']);

const METHOD_OF_NAME = new Map([
  ['elicitInput', 'elicitation/create'],
  ['createMessage', 'sampling/createMessage'],
  ['requestSampling', 'sampling/createMessage'],
  ['listRoots', 'roots/list'],
  ['ping', 'ping'],
]);

/** These take the whole request. */
const SENDERS = ['request', 'send', 'sendRequest'];
const NAMES = [...METHOD_OF_NAME.keys(), ...SENDERS];

/** The methods of a server that the questions of a new client do not go through. */
const INTERCEPTED = ['elicitInput', 'createMessage', 'listRoots', 'request', 'getClientCapabilities'];

/** No other library has these, so they count even where the receiver cannot be traced. */
const DISTINCTIVE = new Set(['elicitInput', 'listRoots', 'requestSampling', 'getClientCapabilities']);

export interface ClientCall {
  /** The call, or the mention of a function that is passed to unknown code. */
  node: ts.Node;
  name: string;
}

export interface Request extends ClientCall {
  /** Empty when the code does not tell. */
  methods: string[];
  /** Undefined unless `node` is a plain call. */
  given: { params: ts.Expression | undefined; options: ts.Expression | undefined } | undefined;
}

export const isQuestion = ({ methods }: Request): boolean =>
  methods.length > 0 && methods.every((method) => QUESTION_METHODS.has(method));

const isOfContext = (owner: Value): boolean =>
  (hasRole(owner, 'context', 'flat-context') || owner.path[0] === 'mcpReq') && !/\/client\b/.test(owner.module ?? '');

/** Whether a request is sent with a method of the handler's context, and not of the server. */
export function isOnContext({ flow }: Program, { node, name }: ClientCall): boolean {
  const callee = ts.isCallExpression(node) ? unwrap(node.expression) : node;
  const owners = flow.valuesOf(callee).flatMap((value) => (hasRole(value, 'member') && value.owner) || []);
  if (owners.length > 0) return owners.every(isOfContext);
  return (
    /^(send|sendRequest|requestSampling)$/.test(name) || (isAccess(callee) && keyOf(callee.expression) === 'mcpReq')
  );
}

function memberNameOf(program: Program, node: ts.Node, names: readonly string[]): string | undefined {
  const traced = program.flow
    .valuesOf(node)
    .find(
      (value) =>
        hasRole(value, 'member') &&
        names.includes(value.path[0]!) &&
        value.owner &&
        (hasRole(value.owner, 'server') || isOfContext(value.owner)),
    );
  if (traced || !isAccess(node)) return traced?.path[0];
  const key = keyOf(node) ?? '';
  const isNamedLikeIt =
    DISTINCTIVE.has(key) ||
    (key === 'createMessage' && keyOf(node.expression) === 'server') ||
    (SENDERS.includes(key) &&
      QUESTION_METHODS.has(literalText(valueUnder(invocationOf(node)?.arguments?.[0], 'method')) ?? ''));
  if (!names.includes(key) || !isNamedLikeIt) return undefined;
  return program.flow.functionsOf(node).length > 0 || program.sdkNameOf(node) !== undefined ? undefined : key;
}

function clientCallsOf(program: Program, names: readonly string[]): ClientCall[] {
  const named = (node: ts.Node, callee: ts.Node): ClientCall[] => {
    const name = memberNameOf(program, callee, names);
    if (name === 'ping' && followsSessionOpening(program, node)) return [];
    // `answerToForm` asks an old client itself, and may have been copied into the file that uses it.
    return name && !program.inTest(node) && !isInHelper(node) && !isLegacyOnly(program, node) ? [{ node, name }] : [];
  };
  const calls = program.invocations.flatMap((call) => {
    const method = methodCall(call);
    return named(call, unwrap(method && /^(call|apply)$/.test(method.name) ? method.receiver : call.expression));
  });
  const handedOn = program.invocations
    .filter((call) => !program.flow.callees.has(call))
    .flatMap((call) => (call.arguments ?? []).flatMap((argument) => named(argument, argument)));
  return [...calls, ...handedOn];
}

function methodCellsOf({ flow }: Program, request: ts.Node): (Cell | undefined)[] {
  return flow
    .lineageOf(request)
    .filter(({ kind, module }) => kind !== 'shape' && !(kind === 'opaque' && isSdk(module)))
    .flatMap(({ kind, members }) => (kind === 'object' ? (members.get('method') ?? []) : undefined));
}

/** The requests from server to client, outside tests. */
export const requestsOf = memoize((program: Program): Request[] =>
  clientCallsOf(program, NAMES).map(({ node, name }): Request => {
    const isPlain =
      ts.isCallExpression(node) &&
      !node.arguments.some(ts.isSpreadElement) &&
      memberNameOf(program, unwrap(node.expression), NAMES) !== undefined;
    const [first, ...rest] = isPlain ? node.arguments : [];
    const isSender = SENDERS.includes(name);
    const literals =
      isSender && first ? methodCellsOf(program, first).map((cell) => cell && literalsOf(program, cell)) : [];
    const sent = literals.every(Boolean) ? unique(literals.flat().map((literal) => literal!.text)) : [];
    return {
      node,
      name,
      methods: isSender ? sent : [METHOD_OF_NAME.get(name)!],
      given: isPlain ? { params: first, options: rest[isSender ? 1 : 0] } : undefined,
    };
  }),
);

export const capabilityChecksOf = memoize((program: Program): ClientCall[] =>
  clientCallsOf(program, ['getClientCapabilities']),
);

/** Calls that ask in the way of 2026-07-28 already. An old client still needs its connection for them. */
export const returnedQuestionsOf = memoize((program: Program): ts.Node[] =>
  program.callsOfFunction('inputRequired').filter((call) => !program.inTest(call)),
);

/** Every place that asks the client, in the way of either era. */
export const askingPlacesOf = memoize((program: Program): ts.Node[] => [
  ...requestsOf(program).map(({ node }) => node),
  ...returnedQuestionsOf(program),
]);

const interceptedReadsOf = (program: Program): ts.Node[] =>
  program
    .readsOf(...INTERCEPTED)
    .filter(({ node, receiver }) => !program.inTest(node) && program.withRole(receiver, 'server').length > 0)
    .map(({ node }) => node);

/** `server.elicitInput.bind(server)`, which would keep the method that `askThroughContext` replaces. */
export const earlyBindingsOf = (program: Program): ts.CallExpression[] =>
  interceptedReadsOf(program).flatMap((node) => {
    const binding = isAccess(node) ? methodCall(accessOn(node)?.parent ?? node) : undefined;
    return binding?.name === 'bind' && binding.call.arguments.length === 1 ? binding.call : [];
  });

/** Code that changes how a server asks, and that the questions of new clients would go around. */
export function customAskingOf(program: Program): ts.Node[] {
  const { flow } = program;
  const bound = new Set(earlyBindingsOf(program).map((call) => unwrap(methodCall(call)!.receiver)));
  const reads = interceptedReadsOf(program).filter(
    (node) =>
      ts.isBindingElement(node) ||
      (isAccess(node) &&
        (isWritten(node) ||
          node.expression.kind === ts.SyntaxKind.SuperKeyword ||
          (keyOf(accessOn(node) ?? node) === 'bind' && !bound.has(node)) ||
          ts.isVariableDeclaration(node.parent))),
  );
  const overrides = program.nodes
    .filter(ts.isClassLike)
    .filter((node) => !program.inTest(node) && program.withRole(flow.slot('this', node), 'server').length > 0)
    .flatMap(({ members }) => members.filter((member) => INTERCEPTED.includes(keyOf(member) ?? '')));
  const validators = serversOf(program)
    .flatMap((server) => constructionsOf(program, server))
    .flatMap((call) => (call.arguments?.[1] ? flow.lineageOf(call.arguments[1]) : []))
    .flatMap(({ node }) => valueUnder(node, 'jsonSchemaValidator') ?? [])
    .filter((made) => !(ts.isNewExpression(made) && !made.arguments?.length && program.sdkNameOf(made.expression)));
  return [...reads, ...overrides, ...validators];
}

/** Where the completion of a URL question is announced. */
export const completionNoticesOf = (program: Program): ts.Node[] =>
  [
    ...program.readsOf('createElicitationCompletionNotifier').map(({ node }) => node),
    ...program.nodes.filter(
      (node) => ts.isStringLiteralLike(node) && node.text === 'notifications/elicitation/complete',
    ),
  ].filter((node) => !program.inTest(node));
